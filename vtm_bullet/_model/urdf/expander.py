"""The process that expands one xacro file: JSON on standard input, JSON on standard output.

It replaces xacro's evaluator, XML reader and package search with ours. Each element carries its
"file:line" as its namespace, the one thing that survives xacro's copying and that xacro never reads.
"""

from __future__ import annotations

import difflib
import glob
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

from ..._common.errors import InputError, choices, listed
from ..._common.files import read_text
from .elements import MAX_BYTES, TEXT, Element, parse, require_within_limits
from .expressions import REFUSED_FUNCTIONS, evaluate
from .packages import ADVICE, Packages

_GIVE = "Give {0} with --xacro-arg {1}=VALUE, or as xacro_args: {{{1}: VALUE}}."


class _Arguments(dict[str, str]):
    """Xacro's arguments. It asks whether one is here when a file declares it, and takes it when a file uses it."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.declared: set[str] = set()
        self.used: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.declared.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        value = super().__getitem__(name)
        self.used.add(name)
        return value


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

    root = parse(read_text(path, limit=MAX_BYTES), path, keep_text=True)
    # Xacro would evaluate the root's attributes before it has read the defaults of their arguments.
    for name in [name for name, value in root.attributes.items() if "$" in value and ":" not in name]:
        late = {"name": name, "value": root.attributes.pop(name)}
        root.children.append(Element("xacro:attribute", late, root.place))
    document.appendChild(node(root))
    return document


def _confine(path: str, packages: Packages) -> None:
    def read(_text: str | None, included: str | None = None) -> minidom.Document:
        if included and not os.path.exists(included):
            xacro.filestack.pop()  # As xacro's own reader does, for an optional include.
            raise xacro.XacroException(f"{included} does not exist.", exc=FileNotFoundError(0, "", included))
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


def _described(error: Exception, path: str, arguments: _Arguments) -> str:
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
    if isinstance(causes[-1], substitution_args.ArgException):
        name = str(causes[-1])
        return f'{place}: the xacro argument "{name}" has no value here. {_GIVE.format("it", name)}'
    problem = " ".join(str(error).split())[:400].rstrip(".")
    if isinstance(causes[-1], FileNotFoundError) and (missing := causes[-1].filename):
        problem = f"{missing} does not exist{_blame(missing, arguments)}"
    return f"{place}: xacro cannot expand this: {problem.rstrip('.')}."


def _blame(missing: str, arguments: _Arguments) -> str:
    """Name the argument whose value is part of a missing file's path, with the values that lead to a file."""
    values = [(name, value) for name, value in arguments.items() if value and name in arguments.used]
    for name, value in sorted(values, key=lambda pair: len(pair[1])):
        if found := re.fullmatch(rf"(.*(?<![a-zA-Z0-9])){re.escape(value)}((?![a-zA-Z0-9]).*)", missing):
            before, after = found.groups()
            files = sorted(glob.glob(f"{glob.escape(before)}*{glob.escape(after)}"))
            others = [file.removeprefix(before).removesuffix(after) for file in files]
            if others or value == missing:
                # The nearest name would be another robot, so none is suggested.
                offer = f"Choose from {listed(others, most=20)}." if before else ""
                return f'. The argument {name} is "{value}". {_GIVE.format("another", name)} {offer}'.rstrip()
    return ""


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Return the expanded robot, the files that it took in and what to warn of, or an error's message."""
    path, given, printed = request["path"], request["arguments"], io.StringIO()
    packages, arguments = Packages(Path(path), request["folders"]), _Arguments(given)
    _confine(path, packages)
    _limit(request["seconds"], request["bytes"])
    problem, robot = "", None
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            document = XacroDoc.from_string("", subargs=arguments, resolve_packages=False).dom
        robot = _packed(document.documentElement, 1, itertools.count(1))
    except InputError as error:
        return {"error": str(error)}
    except Exception as error:  # A file's expressions can raise anything.
        problem = _described(error, path, arguments)
    known = arguments.declared | arguments.used
    unknown = [name for name in given if name not in known]
    if problem:
        # A misspelt argument leaves the real one at its default, which may be the cause.
        slips = [(name, near) for name in unknown for near in difflib.get_close_matches(name, known, 1, 0.8)]
        return {
            "error": problem + "".join(f' You gave "{name}": did you mean "{near}"?' for name, near in slips)
        }
    if unknown:
        offer = choices(unknown[0], sorted(known))
        return {"error": f'{path}: has no xacro argument "{unknown[0]}". {offer}'}
    warnings = re.findall(r"^warning: (.{1,300})", printed.getvalue(), re.MULTILINE)
    return {
        "robot": robot,
        "warnings": [each for each in warnings if "directly is deprecated" not in each],
        "unused": [name for name in given if name not in arguments.used],
        "rivals": packages.rivals,
        "files": [os.path.realpath(file) for file in xacro.all_includes if os.path.isfile(file)],
    }


if __name__ == "__main__":
    json.dump(answer(json.load(sys.stdin)), sys.stdout)
