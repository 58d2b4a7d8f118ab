"""Expanding xacro in a process of its own, which bounds its time and memory and holds its global state."""

from __future__ import annotations

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..._common.errors import FieldError, InputError, missing_extra
from ..._common.values import by_name
from .elements import XACRO_ADVICE, Element, Findings
from .packages import Packages

MAX_CPU_SECONDS = 10
MAX_MEMORY = 1 << 30
# For a process that waits and uses no CPU, and for systems without resource limits.
MAX_SECONDS = 90


def as_text(xacro_args: Mapping[str, object] | None) -> dict[str, str]:
    """Return arguments as they would be typed on xacro's command line."""
    arguments = {}
    for name, value in by_name({} if xacro_args is None else xacro_args, "xacro_args").items():
        if not isinstance(value, str | os.PathLike | Real | np.bool_):
            raise FieldError(("xacro_args", name), f"is {value!r}. Give text, a number, True or False.")
        arguments[name] = str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
    return arguments


def expanded(
    robot: Element, path: Path, packages: Packages, arguments: Mapping[str, str], findings: Findings
) -> tuple[Element, list[Path]]:
    """Return `robot`, expanded if its file is named as xacro or declares and uses it, and the files it took in."""
    macro = next((each for each in robot.walk() if each.tag.startswith("xacro:")), None)
    declared = "xmlns:xacro" in robot.attributes
    if path.suffix.lower() == ".xacro" or (declared and (macro or arguments or any(_substitutions(robot)))):
        return _expand(robot, path, packages, arguments, findings)
    if macro:
        raise macro.error(f"<{macro.tag}> is not expanded. {XACRO_ADVICE}")
    if arguments:
        raise robot.error(
            f'this is a plain URDF, so it has no xacro argument "{next(iter(arguments))}". '
            "Leave out --xacro-arg and xacro_args, or name the xacro file that it was made from."
        )
    return robot, []


def _substitutions(robot: Element) -> Iterator[bool]:
    yield "$(" in robot.attributes.get("name", "")
    for part in robot.all("link") + robot.all("joint"):
        for element in part.walk():
            for name, value in element.attributes.items():
                yield "${" in value or ("$(" in value and name != "filename")


def _expand(
    robot: Element, path: Path, packages: Packages, arguments: Mapping[str, str], findings: Findings
) -> tuple[Element, list[Path]]:
    if importlib.util.find_spec("xacrodoc") is None:
        raise robot.error(str(missing_extra("xacro", 'this is xacro, which needs the "xacro" extra')))
    request = {
        "path": path,
        "folders": packages.given,
        "arguments": arguments,
        "seconds": MAX_CPU_SECONDS,
        "bytes": MAX_MEMORY,
    }
    search = os.pathsep.join(filter(os.path.isabs, sys.path))
    try:
        # -P keeps the working folder, which may hold a download, off the import path.
        process = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.expander"],
            input=json.dumps(request, default=str).encode(),
            capture_output=True,
            timeout=MAX_SECONDS,
            env={**os.environ, "PYTHONPATH": search, "OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        process = None
    if process is None or process.returncode < 0:
        raise robot.error(
            f"expanding this xacro takes more than {MAX_CPU_SECONDS} s, which is the limit. "
            "Look for a macro that calls itself."
        )
    if process.returncode:
        cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise robot.error(f"xacrodoc could not be run: {cause}")
    answer = json.loads(process.stdout)
    if "error" in answer:
        raise InputError(answer["error"])
    for message in answer["warnings"]:
        findings.add(robot, "xacro warns: {}", message)
    for name in answer["unused"]:
        findings.add(
            robot, "these xacro arguments are declared but not used, so they change nothing: {}.", name
        )
    packages.rivals += answer["rivals"]
    return _element(answer["robot"]), [Path(file) for file in answer["files"]]


def _element(packed: list[Any]) -> Element:
    tag, attributes, place, children = packed
    return Element(tag, attributes, place, [_element(child) for child in children])
