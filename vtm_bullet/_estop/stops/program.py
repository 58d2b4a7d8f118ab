"""Stops all along a program, with all brakes working and with each one failed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from ..._common.values import Array
from ..._simulate.run import simulate
from ..motion.idle import busy_spans, busy_time, even_times
from ..motion.trajectory import Trajectory
from ..study.arm import StudiedArm
from ..study.sections import Program
from .ramp import with_ramps
from .rows import Row, run_stops, stop_of
from .stop import Along, StopCase, scenario_of

if TYPE_CHECKING:
    from ..cell.keep_out import KeepOut

Case = tuple[int, str | None]  # the category, and the joint whose brake has failed

# How often the time between triggers is halved about the worst instants.
REFINEMENTS = 3
MAX_PATH_SAMPLES = 200_000
# A peak of speed gets a trigger of its own unless another comes within this share of it.
CAUGHT = 0.98


def program_rows(arm: StudiedArm, program: Program, bar: tqdm[Any]) -> list[Row]:
    """Return the stops at even times and more about each case's worst instants, by case and time."""
    trajectory = program.trajectory
    faults = [] if program.failed_brakes == "skip" else list(arm.brakes)
    # Category 2 does not use the brakes.
    cases = [(c, failed) for c in arm.study.categories for failed in [None, *(faults if c < 2 else [])]]
    spans = busy_spans(trajectory)
    path = even_times(spans, max(arm.study.step, busy_time(spans) / MAX_PATH_SAMPLES))
    zones, triggers = None, even_times(spans, program.every).tolist()
    if program.keep_out:
        from ..cell.keep_out import KeepOut  # Slow to import, and only zones need it.

        zones = KeepOut(arm, program)
        # No even trigger need catch the program's own nearest approach.
        triggers.append(path[zones.least(arm.coupled(trajectory.at(path)[0])).pose])
    rows = _refined(arm, program, [], product(cases, triggers), zones, bar)
    peaks = _missed_peaks(arm, trajectory, path, by_case(rows))
    rows = _refined(arm, program, rows, peaks, zones, bar) if peaks else rows
    return [row for alike in by_case(rows).values() for row in sorted(alike, key=lambda r: r.trigger or 0.0)]


def by_case(rows: Iterable[Row]) -> dict[Case, list[Row]]:
    """Return a program's rows by category and failed brake."""
    cases: dict[Case, list[Row]] = {}
    for row in rows:
        cases.setdefault((row.category, row.failed_brake), []).append(row)
    return cases


def motion_of(arm: StudiedArm, stop: StopCase) -> Array:
    """Return the poses (N, n) of a stop, one for each step."""
    return simulate(scenario_of(arm, stop), engine="standalone", until_rest=True).position


def _stops(arm: StudiedArm, program: Program, wanted: Iterable[tuple[Case, float]]) -> list[StopCase]:
    motions: dict[float, Along] = {}
    stops = {}
    for (category, failed), instant in wanted:
        trigger = round(float(instant), 5)
        name = f"c{category}-t{trigger:.12g}" + (f"-without-{failed}" if failed else "")
        motion = motions.setdefault(trigger, Along(program.trajectory, trigger))
        stops[name] = StopCase(
            id=name, category=category, motion=motion, load=program.load, failed_brake=failed
        )
    return list(stops.values())


def _refined(
    arm: StudiedArm,
    program: Program,
    rows: list[Row],
    wanted: Iterable[tuple[Case, float]],
    zones: KeepOut | None,
    bar: tqdm[Any],
) -> list[Row]:
    """Return `rows` with the `wanted` stops, and with more about each case's worst instants."""
    end = program.trajectory.times[-1]
    for level in range(1, REFINEMENTS + 2):
        known = {row.id for row in rows}
        new = [stop for stop in _stops(arm, program, wanted) if stop.id not in known]
        rows = rows + _run(arm, with_ramps(arm, new), zones, bar)
        wanted = [
            (case, min(max(0.0, worst + side * program.every / 2**level), end))
            for case, alike in by_case(rows).items()
            if all(row.status == "rest" for row in alike)  # Nothing is worse than a flagged stop.
            for worst in {row.trigger or 0.0 for row in worst_by_figure(alike).values()}
            for side in (-1, 1)
        ]
    return rows


def _missed_peaks(
    arm: StudiedArm, trajectory: Trajectory, path: Array, tried: Mapping[Case, list[Row]]
) -> list[tuple[Case, float]]:
    """Return triggers among the times `path` for the top speed of the tool and of each main axis, if none is near."""

    def speeds(times: Array) -> Array:
        q, v, _ = trajectory.at(times + arm.study.reaction_time)
        tool = arm.tool_point(arm.coupled(q + 1e-6 * v)) - arm.tool_point(arm.coupled(q))
        axes = v[:, [arm.robot.joint_index(name) for name in arm.main_axes]]
        return np.column_stack([np.linalg.norm(tool, axis=1), np.abs(axes)])

    coarse = path[:: 1 + len(path) // 20_000]
    along = speeds(coarse)
    found = []
    for case, rows in tried.items():
        missed = speeds(np.array([row.trigger for row in rows])).max(axis=0) < CAUGHT * along.max(axis=0)
        found += [(case, float(time)) for time in coarse[along.argmax(axis=0)[missed]]]
    return found


def worst_by_figure(rows: Sequence[Row]) -> dict[str, Row]:
    """Return those with the longest path, the longest time and, if known, the least clearance."""
    signs = {"tool_travel": 1, "rest_time": 1, "clearance": -1}
    known = (name for name in signs if getattr(rows[0], name) is not None)
    return {name: max(rows, key=lambda row: signs[name] * getattr(row, name)) for name in known}


def _run(arm: StudiedArm, stops: list[StopCase], zones: KeepOut | None, bar: tqdm[Any]) -> list[Row]:
    bar.total = (bar.total or 0) + len(stops)
    rows = run_stops(arm, stops, bar)
    if zones is None:
        return rows
    ended = [k for k, row in enumerate(rows) if row.status == "rest"]
    bar.total += len(ended)
    for k in ended:
        distance, link, zone, _ = zones.least(motion_of(arm, stop_of(rows[k])))
        rows[k] = replace(rows[k], clearance=distance, clearance_link=link, clearance_zone=zone)
        bar.update()
    return rows
