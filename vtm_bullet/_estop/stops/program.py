"""Stops all along a program, with all brakes working and with each one failed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from ..._common.values import Array
from ..._scenario.scenario import tool_link
from ..._simulate.run import simulate
from ..study.arm import Arm
from .ramp import with_ramps
from .rows import Row, run_stops
from .stop import Along, Stop, scenario_of

if TYPE_CHECKING:
    from ..cell.keep_out import KeepOut

Case = tuple[int, str | None]  # the category, and the joint whose brake has failed

# How often the time between triggers is halved about the worst instants.
REFINEMENTS = 3
MAX_PATH_SAMPLES = 200_000


def program_rows(arm: Arm, bar: tqdm[Any]) -> list[Row]:
    """Return the stops at even times and more about each case's worst instants, by case and time."""
    study, program = arm.study, arm.study.program
    end = program.trajectory.times[-1]
    faults = [] if program.failed_brakes == "skip" else list(study._brakes)
    # Category 2 does not use the brakes.
    cases = [(c, failed) for c in study.categories for failed in [None, *(faults if c < 2 else [])]]
    with _zones(arm) as zones:
        triggers = [
            *np.arange(0, end, program.every),
            end,
            *([_nearest_approach(arm, zones)] if zones else []),
        ]
        rows = _run(arm, _stops(arm, product(cases, triggers)), zones, bar)
        for level in range(1, REFINEMENTS + 1):
            near = [
                (case, min(max(0.0, worst + side * program.every / 2**level), end))
                for case, alike in by_case(rows).items()
                for worst in _worst_instants(alike)
                for side in (-1, 1)
            ]
            known = {row.id for row in rows}
            rows += _run(arm, [stop for stop in _stops(arm, near) if stop.id not in known], zones, bar)
    return [row for alike in by_case(rows).values() for row in sorted(alike, key=lambda r: r.trigger or 0.0)]


def by_case(rows: Iterable[Row]) -> dict[Case, list[Row]]:
    """Return a program's rows by category and failed brake."""
    cases: dict[Case, list[Row]] = {}
    for row in rows:
        cases.setdefault((row.category, row.failed_brake), []).append(row)
    return cases


def motion_of(arm: Arm, stop: Stop) -> Array:
    """Return the poses (N, n) of a stop, one for each step."""
    return simulate(scenario_of(arm, stop), engine="standalone", until_rest=True).position


def _stops(arm: Arm, wanted: Iterable[tuple[Case, float]]) -> list[Stop]:
    program = arm.study.program
    motions: dict[float, Along] = {}
    stops = {}
    for (category, failed), instant in wanted:
        trigger = round(float(instant), 5)
        name = f"c{category}-t{trigger:.12g}" + (f"-without-{failed}" if failed else "")
        motion = motions.setdefault(trigger, Along(program.trajectory, trigger))
        stops[name] = Stop(id=name, category=category, motion=motion, load=program.load, failed_brake=failed)
    return with_ramps(arm, list(stops.values()))


def _nearest_approach(arm: Arm, zones: KeepOut) -> float:
    """Return when the program itself comes nearest to a zone, which no even trigger need catch."""
    trajectory = arm.study.program.trajectory
    end = trajectory.times[-1]
    times = np.linspace(0, end, min(math.ceil(end / arm.study.step), MAX_PATH_SAMPLES) + 1)
    return times[zones.least(arm.coupled(trajectory.at(times)[0])).pose]


def _worst_instants(rows: Sequence[Row]) -> set[float]:
    """Return the triggers of the longest path, the longest time and the least clearance."""
    if any(row.status != "rest" for row in rows):
        return set()  # Nothing is worse than that.
    keys = [lambda row: row.tool_travel, lambda row: row.rest_time]
    if rows[0].clearance is not None:
        keys.append(lambda row: -row.clearance)
    return {max(rows, key=key).trigger or 0.0 for key in keys}


@contextmanager
def _zones(arm: Arm) -> Iterator[KeepOut | None]:
    study = arm.study
    if not study.program.keep_out:
        yield None
        return
    from ..cell.keep_out import keep_out  # Only zones need PyBullet.

    tool = (tool_link(study._standing), study.tool_point, study.program.tool_radius)
    with keep_out(arm.model, study.base, study.program.keep_out, tool) as zones:
        yield zones


def _run(arm: Arm, stops: list[Stop], zones: KeepOut | None, bar: tqdm[Any]) -> list[Row]:
    bar.total = (bar.total or 0) + len(stops)
    rows = run_stops(arm, stops, bar)
    if zones is None:
        return rows
    ended = [k for k, row in enumerate(rows) if row.status == "rest"]
    bar.total += len(ended)
    for k in ended:
        distance, link, zone, _ = zones.least(motion_of(arm, rows[k]._stop))
        rows[k] = replace(rows[k], clearance=distance, clearance_link=link, clearance_zone=zone)
        bar.update()
    return rows
