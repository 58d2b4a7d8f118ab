"""Pieces of HTML. Plain strings are always escaped, so users' names stay text."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence


class Html(str):
    """Markup, which is not escaped again."""


def join(parts: Iterable[str]) -> Html:
    """Return the parts one after the other."""
    return Html("".join(part if isinstance(part, Html) else html.escape(part) for part in parts))


def tag(name: str, *children: str, **attributes: object) -> Html:
    """Return an element. The attribute `class_` stands for class, and empty ones are left out."""
    written = "".join(f' {key.rstrip("_")}="{html.escape(str(v))}"' for key, v in attributes.items() if v)
    end = "\n" if name in ("p", "tr", "li", "section", "h2", "h3") else ""
    return Html(f"<{name}{written}>{join(children)}</{name}>{end}")


def cell(text: str, kind: str = "", *, span: int = 0) -> Html:
    """Return a table's cell, of the CSS class `kind`."""
    return tag("td", text, class_=kind, colspan=span)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, align: str, kind: str = "") -> Html:
    """Return a table whose columns are aligned by `align`: `<` or `>`. A cell is text, or comes from `cell`."""
    sides = ["text" if side == "<" else "" for side in align]
    head = tag("tr", *(tag("th", title, class_=side) for title, side in zip(header, sides, strict=True)))
    body = (
        tag("tr", *(c if isinstance(c, Html) else cell(c, side) for c, side in zip(row, sides, strict=False)))
        for row in rows
    )
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body), class_=kind), class_="wide")


def figure(svg: str, caption: str) -> Html:
    """Return a picture that is held in the page itself."""
    data = base64.b64encode(svg.encode()).decode()
    image = Html(f'<img alt="{html.escape(caption)}" src="data:image/svg+xml;base64,{data}">')
    return tag("figure", image, tag("figcaption", caption))


def page(title: str, style: str, body: Iterable[str]) -> str:
    """Return a whole document, which loads nothing from elsewhere."""
    head = Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">')
    parts = tag("head", head, tag("title", title), tag("style", Html(style))), tag("body", *body)
    return f"<!DOCTYPE html>\n{tag('html', *parts, lang='en')}\n"
