"""Which column of a table holds a joint's position, and which its velocity."""

from __future__ import annotations

import re
from dataclasses import replace

from ...._formats.table_file import Column, CsvTable
from ...._formats.units import quoted
from .request import with_unit

_GAPS = "_ ./"
# How a position's title turns into its velocity's: UR, libfranka, ROS, and by hand.
_SIBLINGS = (
    (r"(?<=_q)(?=_\d$)", "d"),
    (r"(?<![a-z])(?=q_?(d?\[\d+\]|\d+)$)", "d"),
    ("positions", "velocities"),
    ("position", "velocity"),
    (r"(?<![a-z])pos(?![a-z])", "vel"),
)


def mapped(table: CsvTable, title: str) -> Column:
    """Return the column that a map names. The map may add the unit that the header lacks: "A1 [deg]"."""
    name, unit = with_unit(title)
    if not unit or any(column.title == title for column in table.columns):
        return table.column(title.strip())
    column = table.column(name)
    if column.unit not in ("", unit):
        problem = f"{quoted(column.title)} states its unit, but the map says {quoted(unit)}. Drop either."
        raise table.error(None, problem)
    return replace(column, unit=unit)


def position_column(table: CsvTable, joint: str) -> Column | None:
    """Return the column that is called after a joint: "joint1", or else "joint1_pos" and the like."""
    return table.find(joint) or table.find(*_titled(joint, "position", "pos", "angle"))


def velocity_column(table: CsvTable, position: Column) -> Column | None:
    """Return the column of the velocity that goes with a position's."""
    name = position.title if re.search(r"\[\d+\]$", position.title) else position.name
    siblings = [
        new for old, word in _SIBLINGS if (new := re.sub(old, word, name, flags=re.IGNORECASE)) != name
    ]
    return table.find(*siblings, *_titled(name, "velocity", "vel", "speed"))


def _titled(name: str, *words: str) -> list[str]:
    return [f"{name}{gap}{word}" for word in words for gap in _GAPS]
