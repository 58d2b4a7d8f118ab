"""A table's columns: the name and the unit in a title. A joint's name, or any part of it, is never a unit."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from .._common.errors import FieldError
from .node import folded
from .units import Dimension, dimension_of, quoted

_TITLE = re.compile(r"(.*?)\s?(?:\[([^\[\]]*)\]|\(([^()]*)\))", re.DOTALL)
_QUANTITY = re.compile(r"(?<![a-z])(angle|pos|position|q\d*|in)$", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """A column whose header reads `title`, such as "angle [deg]". `unit` is empty where it states none."""

    index: int
    title: str
    name: str
    unit: str


def column_of(index: int, title: str, unit_below: str = "", joints: Collection[str] = ()) -> Column:
    """Return the column under a title. `joints` are folded names."""
    match = None if folded(title) in joints else _TITLE.fullmatch(title)
    name, unit = (match[1], match[2] or match[3] or "") if match else (title, "")
    if re.search(r"\S\[\d+\]$", title):  # An index, as in "q[3]".
        unit = ""
    # Two units that disagree make one that is not known, which is refused if the column is used.
    stated = dict.fromkeys(
        each for each in (unit.strip(), unit_below.strip("[]() ")) if each not in ("", "-", "1")
    )
    return Column(index, title, name.strip(), " or ".join(stated))


def unit_in_name(name: str, dimension: Dimension, joints: Collection[str]) -> str:
    """Return the unit in a name such as "q_deg", "qDeg", "q°" or "q [deg] raw".

    Degrees and rpm count even where they do not fit.
    """
    if _ends_in_joint(name, joints):
        return ""
    for unit in re.findall(r"[\[({<]([^\[\](){}<>]+)[\])}>]", name):
        if dimension_of(unit):
            return str(unit)
    end = name[-20:]
    for gap in re.finditer("[ _/:]|(?=°)|(?<=[a-z0-9])(?=[A-Z][a-z]|DEG|RPM)", end):
        unit, stem = re.sub("_(per_)?", "/", end[gap.end() :]).strip(), name[:-20] + end[: gap.start()]
        fits = unit and unit.lower() != "in" and dimension.size_of(unit)
        # A log may have its own names for joints, and "base_turn" is likelier one of those than revolutions.
        if (
            fits
            and unit.lower() in ("turn", "rev")
            and not (_QUANTITY.search(stem) or _ends_in_joint(stem, joints))
        ):
            advice = f'Add the unit: "{name} [{dimension.si}]", or [rev].'
            raise FieldError((), f"is in doubt, as {quoted(unit)} may be part of the name. {advice}")
        if fits or re.match("(deg|rpm)(/|$)", unit, re.IGNORECASE):
            return unit
    return ""


def as_named(column: Column, name: str, joints: Collection[str]) -> Column | None:
    """Return the column if it bears `name`, alone or before a unit: "time_ms", "time / ms", "time in ms"."""
    if column.title[:1].casefold() != name.strip()[:1].casefold():  # Logs have hundreds of columns.
        return None
    if folded(name) in (folded(column.name), folded(column.title)):
        return column
    match = re.fullmatch(rf"{re.escape(name)}(?: in | ?/ ?|[ _])(.+)", column.name, re.IGNORECASE)
    if not match or column.unit or folded(column.name) in joints:
        return None
    unit = re.sub("_(per_)?", "/", match[1])
    return replace(column, name=name, unit=unit) if dimension_of(unit) else None


def _ends_in_joint(name: str, joints: Collection[str]) -> bool:
    return any(re.search(rf"(?<![a-z0-9]){re.escape(joint)}$", folded(name)) for joint in joints)
