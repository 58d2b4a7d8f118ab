"""The process that expands one xacro file: JSON on standard input, JSON on standard output.

It replaces xacro's evaluator, XML reader and package search with ours. Each element carries its
"file:line" as its namespace, the one thing that survives xacro's copying and that xacro never reads.
"""

from __future__ import annotations

import io
import itertools
import json
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from xml.dom import minidom

import xacro
from xacro import _global_symbols, substitution_args
from xacro.substitution_args import _eval_dict
from xacrodoc import XacroDoc

from ..._common.errors import InputError
from ..._common.files import read_text
from .elements import MAX_BYTES, TEXT, Element, parse, require_within_limits
from .expressions import REFUSED_FUNCTIONS, evaluate
from .packages import ADVICE, Packages


def _document(path: str) -> minidom.Document:
    document = minidom.Document()

    def node(element: Element) -> Any:
        if element.tag == TEXT:
            return document.createTextNode(element.attributes[TEXT])
        result = document.createElementNS(element.place, element.tag)
        for name, value in element.attributes.items():
            result.setAttribute(name, value)
        for child in element.children:
            result.appendChild(node(child))
        return result

    document.appendChild(node(parse(read_text(path, limit=MAX_BYTES), path, keep_text=True)))
    return document


def _confine(path: str, packages: Packages) -> None:
    def read(_text: str | None, included: str | None = None) -> minidom.Document:
        if included and not os.path.exists(included):
            xacro.filestack.pop()  # As xacro's own reader does, for an optional include.
            raise xacro.XacroException(f"{included} does not exist.", exc=FileNotFoundError())
        return _document(included or path)

    def find(package: str) -> str:
        for folder in packages.folders(package):
            return str(folder)
        raise substitution_args.SubstitutionException(f'package "{package}" was not found. {ADVICE}')

    xacro.safe_eval = substitution_args.eval = evaluate
    xacro.parse = read
    substitution_args._eval_find = _eval_dict["find"] = find  # noqa: SLF001 (xacro has no public hook)
    for name in REFUSED_FUNCTIONS:
        dict.pop(_global_symbols["python"], name, None)
    # $(eval) sees all of vars(math), which includes its loader.
    for name in [name for name in _eval_dict if name.startswith("__")]:
        del _eval_dict[name]
    _eval_dict.update(str=str, float=float, int=int, list=list, dict=dict, map=map)
    xacro.substitution_args_context["filename"] = path
    xacro.init_stacks(path)


def _limit(seconds: int, memory: int) -> None:
    if sys.platform != "win32":
        import resource

        for kind, most in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_DATA, memory)):
            with suppress(ValueError):  # The limit in force is lower already.
                resource.setrlimit(kind, (most, most))


def _packed(node: Any, depth: int, counter: Iterator[int]) -> list[Any]:
    require_within_limits(node.namespaceURI, depth, next(counter))
    children = [
        _packed(each, depth + 1, counter) for each in node.childNodes if isinstance(each, minidom.Element)
    ]
    return [node.tagName, dict(node.attributes.items()), node.namespaceURI, children]


def _described(error: Exception, path: str) -> str:
    """Return the message for a failure, at the element that xacro was working on."""
    place = f"{path}:1"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        node = frame.f_locals.get("node")
        node = node.parentNode if isinstance(node, minidom.Text) else node
        place = getattr(node, "namespaceURI", None) or place
    causes: list[Any] = [error]
    while isinstance(getattr(causes[-1], "exc", None), Exception):
        causes.append(causes[-1].exc)
    if isinstance(causes[-1], RecursionError):
        return f"{place}: xacro's macros or includes nest too deeply. Look for one that calls itself."
    if isinstance(causes[-1], MemoryError):
        return f"{place}: expanding this xacro takes more memory than the limit allows."
    advice = (
        ". Give it a default with <xacro:arg>"
        if isinstance(causes[-1], substitution_args.ArgException)
        else ""
    )
    return f"{place}: xacro cannot expand this: {' '.join(str(error).split())[:400].rstrip('.')}{advice}."


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Return the expanded robot and xacro's warnings, or an error's message."""
    path, printed = request["path"], io.StringIO()
    _confine(path, Packages(Path(path), request["folders"]))
    _limit(request["seconds"], request["bytes"])
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            document = XacroDoc.from_string("", resolve_packages=False).dom
        robot = _packed(document.documentElement, 1, itertools.count(1))
    except InputError as error:
        return {"error": str(error)}
    except Exception as error:  # A file's expressions can raise anything.
        return {"error": _described(error, path)}
    warnings = re.findall(r"^warning: (.{1,300})", printed.getvalue(), re.MULTILINE)
    return {"robot": robot, "warnings": [each for each in warnings if "directly is deprecated" not in each]}


if __name__ == "__main__":
    json.dump(answer(json.load(sys.stdin)), sys.stdout)
