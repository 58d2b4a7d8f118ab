"""Figures and stops in words, alike in the report and on the command line."""

from __future__ import annotations

import math

from ..._model.model import robot_of
from ..checks import Check
from ..notes import ideal_locks
from ..stops.rows import FLAGS, Row
from ..study.study import Study
from ..validation import Validation

NONE = "–"
# The unit in which a reader expects each SI one, its size, and the decimals shown.
SHOWN = {
    "s": ("ms", 1e3, 0),
    "m": ("mm", 1e3, 0),
    "rad": ("deg", 180 / math.pi, 1),
    "J": ("J", 1.0, 0),
    "Nm": ("Nm", 1.0, 0),
    "share": ("%", 100.0, 3),
    "stops": ("", 1.0, 0),
    "": ("", 1.0, 2),
}
TITLES = {
    "ends": "Stops without a proper end",
    "time": "Time until all is at rest",
    "distance": "Tool travel",
    "clearance": "Clearance from keep-out zones",
    "brake_energy": "Energy in one brake",
    "holding_margin": "Holding margin",
    "separation": "Separation distance",
    "search": "Searched stops that fail",
    "finer_step": "Change with a finer step",
}


def number(value: float | None, unit: str, *, down: bool = False) -> str:
    """Return an SI value in its usual unit, rounded to the safe side: up, or `down` for a margin."""
    if value is None:
        return NONE
    _, size, decimals = SHOWN[unit]
    digits = round(value * size * 10**decimals, 4)
    return f"{(math.floor(digits) if down else math.ceil(digits)) / 10**decimals:.{decimals}f}"


def amount(value: float | None, unit: str, *, down: bool = False) -> str:
    """Return `number` with its unit."""
    return NONE if value is None else f"{number(value, unit, down=down)} {SHOWN[unit][0]}".strip()


def percent(share: float | None) -> str:
    """Return a share of 1 in percent."""
    return NONE if share is None else f"{100 * share:g}%"


def travel_unit(study: Study, joint: str | None) -> str:
    """Return the SI unit of a joint's position."""
    return (
        "m"
        if any(j.name == joint and j.kind == "prismatic" for j in robot_of(study.model).movable)
        else "rad"
    )


def stated_unit(unit: str) -> tuple[str, float]:
    """Return the unit in which a reader expects an input, and how many of it make the SI one."""
    if unit.startswith("rad"):
        return unit.replace("rad", "deg").replace("^2", "²"), 180 / math.pi
    return SHOWN[unit][:2] if unit in ("s", "m") else (unit.replace("^2", "²"), 1.0)


def check_title(name: str) -> str:
    """Return a check's name for a reader."""
    kind, _, joint = name.partition(".")
    return f"Energy in the brake of {joint}" if joint else TITLES[kind]


def check_cells(check: Check) -> list[str]:
    """Return a check's title, limit, worst value, stop and outcome."""
    least = check.bound == "at least"
    unit, size, _ = SHOWN[check.unit]
    unknown = NONE if check.passed else "unbounded"
    return [
        check_title(check.name),
        f"{check.bound} {check.limit * size:g} {unit}".strip(),
        unknown if check.worst is None else amount(check.worst, check.unit, down=least),
        check.stop or NONE,
        "pass" if check.passed else "FAIL",
    ]


def longest_cells(validation: Validation) -> list[list[str]]:
    """Return the stop with the longest tool path for each category, and each axis or failed brake."""
    groups: dict[tuple[int, str], list[Row]] = {}
    for row in (row for row in validation._rows.values() if row._kind != "search"):
        program = f"program without {row.failed_brake}" if row.failed_brake else "program"
        groups.setdefault((row.category, row.joint or program), []).append(row)
    lines = []
    for (category, name), rows in groups.items():
        row = max(rows, key=lambda each: round(each._severity, 9))
        angle = amount(row.angle, travel_unit(validation.study, row.joint))
        tool = FLAGS.get(row.status) or amount(row.tool_travel, "m")
        lines.append([str(category), name, row.id, angle, tool, amount(row.rest_time, "s")])
    return lines


def verdict(validation: Validation) -> str:
    """Return PASS or FAIL, never without the caution that ideal locks call for."""
    word = "PASS" if validation.passed else "FAIL"
    return (
        f"{word} with ideal locks: these distances are not safe ones"
        if ideal_locks(validation.study)
        else word
    )


def describe(row: Row) -> str:
    """Return a sentence on which stop this is, and what came of it."""
    if row._kind == "search":
        which = "found by the search"
    elif row._kind == "table":
        which = (
            f"{row.joint} at {percent(row.speed)} speed, {percent(row.load)} load "
            f"and {percent(row.extension)} extension"
        )
    else:
        failed = f", with the brake of {row.failed_brake} failed" if row.failed_brake else ""
        which = f"{row.trigger:g} s into the program{failed}"
    if row.status != "rest":
        return f"Category {row.category}, {which}: the stop {FLAGS[row.status]}."
    figures = f"travels {amount(row.tool_travel, 'm')}, and all is at rest after {amount(row.rest_time, 's')}"
    return f"Category {row.category}, {which}: the tool {figures}."
