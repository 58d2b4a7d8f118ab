"""The published rows as stops of a study's ordinary table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ...._common.errors import FieldError
from ...._formats.fields import MAX_LEVELS
from ...stops.room import with_room
from ...stops.rows import Row, run_stops
from ...stops.stop import StopCase
from ...stops.table import by_direction, table_stops
from ...study.arm import StudiedArm
from ...study.sections import Table, extensions
from ...study.study import Study
from .paper import Paper, PaperRow

# The model is made this much longer than the paper, whose figures are rounded.
MARGIN = 1.005
# A model that is this much longer than the paper is a poor one.
NOTABLE = 1.25

Cases = Mapping[PaperRow, Sequence[StopCase]]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Modelled:
    """The model's stop for a published row. Travel and time are infinite if it has no proper end."""

    row: Row
    angle: float
    time: float


def with_rows(study: Study, paper: Paper) -> Study:
    """Return the study with only a table, which holds every published row that the arm can take up."""
    table = study.table or Table()
    arm, changes = StudiedArm(study), dict[str, object]()
    for joint, speed in paper.speeds.items():
        if speed != arm.axes[joint].speed:
            changes[f"joints.{joint}.speed"] = speed
    levels: dict[str, tuple[Sequence[Any], list[Any]]] = {
        "categories": (study.categories, [row.category for row in paper.rows]),
        "table.joints": (arm.table_joints, [row.joint for row in paper.rows]),
        "table.speeds": (table.speeds, [row.speed for row in paper.rows]),
        "table.loads": (arm.table_loads, [row.load for row in paper.rows]),
        "table.extensions": (extensions(table), [row.extension for row in paper.rows]),
    }
    for key, (own, published) in levels.items():
        if len(both := _distinct([*own, *published])) > MAX_LEVELS:
            problem = f"the rows need {len(both)} different {key}; the limit is {MAX_LEVELS}. Leave some out."
            raise paper.table.error(None, problem)
        if len(both) > len(own):
            changes[key] = both if key == "table.joints" else sorted(both)
    bare: dict[str, object] = {
        "table": table,
        "program": None,
        "search": None,
        "separation": None,
        "safeguards": {},
        "limits": {},
    }
    return _within_reach(study.with_values(bare | changes), stated=table.extensions or ())


def _within_reach(study: Study, *, stated: Sequence[float]) -> Study:
    """Return the study without the extensions that were added to it, but to which the arm does not fold."""
    assert study.table
    if study.table.extensions in (None, stated):
        return study
    try:
        table_stops(StudiedArm(study), study.table)
    except FieldError as error:
        if error.path[:2] != ("table", "extensions"):
            raise
        beyond = extensions(study.table)[int(error.path[2])]
        if beyond in stated:
            raise FieldError(("table", "extensions", stated.index(beyond)), error.problem) from None
        kept = [each for each in extensions(study.table) if each != beyond]
        return _within_reach(study.with_values({"table.extensions": kept}), stated=stated)
    return study


def cases_for(arm: StudiedArm, rows: Iterable[PaperRow]) -> dict[PaperRow, list[StopCase]]:
    """Return the table's stops for each row, one for each direction. A row without a pose is left out."""
    assert arm.study.table
    stops: dict[object, list[StopCase]] = {}
    for stop in table_stops(arm, arm.study.table):
        stops.setdefault(_place(stop), []).append(stop)
    cases = {row: stops[_place(row)] for row in rows if _place(row) in stops}
    for row, each in cases.items():
        if row.direction not in (None, *(stop.direction for stop in each)):
            problem = (
                f"moves {row.joint} the other way than line {row.line} of the maker's table. Allow both ways."
            )
            raise FieldError(("table", "poses"), problem)
    return cases


def modelled(arm: StudiedArm, cases: Cases) -> dict[PaperRow, Modelled]:
    """Run the stops. A row counts the direction that the table shows, and its own too if it states one."""
    stops = _distinct(stop for each in cases.values() for stop in each)
    ran, found = dict(zip(stops, with_room(arm, run_stops(arm, stops)), strict=True)), {}
    for row, each in cases.items():
        both = [ran[stop] for stop in each]
        counted = [*by_direction(both)[0], *(one for one in both if one.direction == row.direction)]
        angle = min(math.inf if one.angle is None else one.angle for one in counted)
        time = min(math.inf if one.time is None else one.time for one in counted)
        found[row] = Modelled(counted[0], angle, time)
    return found


def _place(stop: StopCase | PaperRow) -> object:
    return stop.category, stop.joint, stop.load, stop.extension, stop.speed


def _distinct(items: Iterable[_T]) -> list[_T]:
    return list(dict.fromkeys(items))
