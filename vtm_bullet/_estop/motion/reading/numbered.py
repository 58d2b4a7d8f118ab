"""Controllers that number their joints from the base outward: UR's RTDE, and libfranka."""

from __future__ import annotations

from dataclasses import replace

from ...._formats.table_file import Column, CsvTable
from ...._formats.units import FRACTION
from .clock import ClockColumns
from .request import Request

UR_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
# A title, the number of joints, and whether it was measured.
LAYOUTS = (
    ("actual_q_{}", 6, True),
    ("state.q[{}]", 7, True),
    ("q[{}]", 7, True),
    ("target_q_{}", 6, False),
)


def numbered_columns(table: CsvTable, request: Request) -> dict[str, Column]:
    """Return the columns by joint, if the table has such a layout and the robot such an arm."""
    for title, count, measured in LAYOUTS:
        columns = [table.find(title.format(k)) for k in range(count + 1)]
        if any(columns) and not columns.pop() and (measured or not request.measured):
            names = _arm(request, count)
            return {name: column for name, column in zip(names, columns, strict=False) if column}
    return {}


def is_franka(table: CsvTable) -> bool:
    """Whether a table has libfranka's titles."""
    return bool(table.find("state.q[6]") or table.find("q[6]"))


def franka_clock(table: CsvTable, request: Request) -> ClockColumns | None:
    """Return the clock of `logToCSV`, which counts whole milliseconds and does not say so."""
    if not (is_franka(table) and table.find("success_rate")):
        return None
    column = table.find("time") or table.find("duration")
    if column is None or column.unit or request.columns.get("time", column.name) != column.name:
        return None
    table.load([column])
    if (table.numbers(column, FRACTION, gaps=True) % 1 > 0).any():  # Someone's own writer, in seconds.
        return None
    return ClockColumns((), (replace(column, unit="ms"),))


def _arm(request: Request, count: int) -> list[str]:
    """Return the names of the arm's `count` joints, without its rail, turntable or gripper; or none, if in doubt."""
    paths: list[list[str]] = []
    for link in request.robot.links:
        turns = link.joint and link.joint.kind == "revolute" and not link.joint.mimic
        paths.append(
            [
                *(paths[link.parent] if link.joint else []),
                *([link.joint.name] if link.joint and turns else []),
            ]
        )
    path = max(paths, key=lambda names: (sum(name in request.needed for name in names), len(names)))
    if len(path) == count:
        return path
    for endings in ([f"{name}_joint" for name in UR_JOINTS], [f"joint{k + 1}" for k in range(7)]):
        found = [name for name in path if name.endswith(tuple(endings))]
        if len(found) == len(endings) == count:
            return found
    if len(driven := [name for name in path if name in request.needed]) != count:
        return []
    request.note(f"the numbered joints are taken to be {', '.join(driven)}, which are the driven ones.")
    return driven
