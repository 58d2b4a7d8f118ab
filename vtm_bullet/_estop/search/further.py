"""The parts of a search that need each stop's whole path: zones, failed brakes, and the program with other inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy
from tqdm import tqdm

from ..._common.values import Array
from ..cell.gauge import Gauge
from ..checks import rules
from ..stops.program import Case, Changes, ProgramStops, by_case, deciding
from ..stops.rows import Row, farthest_travel, nearest_of, run_stops, stop_of
from ..stops.stop import StopCase
from ..study.keys import searched_categories, searched_faults, zones_of
from .findings import Finding
from .space import Space
from .trials import Trials
from .variables import is_motion

# Stops that are sampled for the zones, and for each failed brake.
ZONE_SAMPLES, BRAKE_SAMPLES = 64, 8
# A climb moves one input at a time, by these shares of its range.
STRIDES = (1.0, 0.25, 0.06)
# Along a program, so many stops besides the worst tell which end of a range is the worse.
SPREAD = 4

Badness = Callable[[Row], float]


def covers_zones(space: Space) -> bool:
    """Return whether the search's own stops are measured against the zones: if it names every joint's range."""
    return bool(zones_of(space.arm.study)) and set(space.arm.chain) <= set(space.named)


def further_rows(gauge: Gauge, space: Space, findings: Sequence[Finding], bar: tqdm[Any]) -> list[Row]:
    """Return the worst stops found with each brake failed, and the nearest to a zone."""
    study, rows = space.arm.study, []
    limits = [rule for rule in rules(study) if rule.zones]

    def intrusion(row: Row) -> float:
        return max(rule.excess(row) for rule in limits) if row.status == "rest" else math.inf

    for finding in findings:
        faults = list(space.arm.brakes) if searched_faults(study) != "skip" and finding.category < 2 else []
        runs = _Runs(gauge, space, finding.category, bar)
        # A stop that is the worst with all brakes working is a good guess.
        known = [stop_of(row) for row in finding.worst.values()]
        best = {}
        for joint in faults:
            again = runs.rows([replace(stop, failed_brake=joint) for stop in known])
            best[joint] = runs.sampled(BRAKE_SAMPLES, joint, farthest_travel, again)
        if best:
            joint = max(best, key=lambda name: farthest_travel(best[name][1]))
            best[joint] = runs.climbed(*best[joint], farthest_travel)
        rows += [
            replace(row, id=f"c{row.category}-search-without-{joint}") for joint, (_, row) in best.items()
        ]
        if covers_zones(space):
            counting = faults if searched_faults(study) == "judge" else []
            found = [runs.sampled(ZONE_SAMPLES, None, intrusion, runs.rows(known))]
            found += [runs.sampled(BRAKE_SAMPLES, joint, intrusion) for joint in counting]
            _, row = runs.climbed(*max(found, key=lambda each: intrusion(each[1])), intrusion)
            rows.append(replace(row, id=f"c{row.category}-search-clearance"))
    return rows


class _Runs:
    """Runs one category's stops one by one. A flagged stop ends a search, since nothing is worse."""

    def __init__(self, gauge: Gauge, space: Space, category: int, bar: tqdm[Any]) -> None:
        self._trials, self._bar, self._space = Trials(space, category), bar, space
        self._measure = gauge.with_clearances if covers_zones(space) else gauge.with_travel

    def rows(self, stops: Sequence[StopCase]) -> list[Row]:
        found: list[Row] = []
        for stop in stops:
            if not found or found[-1].status == "rest":
                self._bar.total = (self._bar.total or 0) + 1
                found += run_stops(self._trials.arm, [stop], self._bar, self._measure, general=True)
        return found

    def sampled(
        self, count: int, failed: str | None, badness: Badness, known: Sequence[Row] = ()
    ) -> tuple[Array, Row]:
        """Return the worst of some points, and the worst of their rows and the `known` ones."""
        sobol = scipy.stats.qmc.Sobol(
            len(self._space.free), rng=np.random.default_rng(self._space.search.seed)
        )
        points = sobol.random(count)
        rows = self._at(points, failed) if all(row.status == "rest" for row in known) else []
        point = points[max(range(len(rows)), key=lambda k: badness(rows[k]), default=0)]
        return point, max([*rows, *known], key=badness)

    def climbed(self, point: Array, worst: Row, badness: Badness) -> tuple[Array, Row]:
        """Return where a climb from `point` ends, and the worse of its row and `worst`."""
        height = -math.inf
        for stride in STRIDES:
            for axis in np.eye(len(point)):
                if worst.status != "rest":
                    return point, worst
                steps = np.unique((point + stride * np.outer((-1, 1), axis)).clip(0, 1), axis=0)
                steps = (
                    np.vstack([point, steps]) if height == -math.inf else steps[(steps != point).any(axis=1)]
                )
                for step, row in zip(steps, self._at(steps, worst.failed_brake), strict=False):
                    if badness(row) > height:
                        point, height, worst = step, badness(row), max(worst, row, key=badness)
        return point, worst

    def _at(self, points: Array, failed: str | None) -> list[Row]:
        return self.rows([replace(stop, failed_brake=failed) for stop in self._trials.stops(points)])


def varied_inputs(space: Space, stops: ProgramStops) -> dict[int, tuple[int, Changes]]:
    """Return the searched inputs that make the program's stops longest, slowest and nearest, with their category.

    Each input goes to the end of its range that is the worse on some of the stops that were run.
    """
    if all(is_motion(each.key) for each in space.variables):
        return {}
    free, found = [k for k, each in enumerate(space.free) if not is_motion(each.key)], []
    middle = np.full(len(space.free), 0.5)
    for category in searched_categories(space.arm.study):
        rows = by_case(stops.rows)[Case(category)]
        if any(row.status != "rest" for row in rows):
            continue
        spread = [rows[k] for k in np.linspace(0, len(rows) - 1, SPREAD + 2).astype(int)[1:-1]]
        tried = [stop_of(row) for row in dict.fromkeys([*deciding(rows), *spread])]
        figures = np.array(
            [
                _figures(
                    stops.tried([replace(stop, changes=changes) for stop in tried]), [*nearest_of(rows[0])]
                )
                for point in (middle, *(middle + 0.5 * np.eye(len(middle))[free]))
                for changes in [_inputs(space, point)]
            ]
        )
        with np.errstate(invalid="ignore"):
            gains = np.nan_to_num(figures[1:] - figures[0])
        # An input that a figure does not depend on follows the travel.
        higher = np.where(np.abs(gains) > 1e-6, gains > 0, gains[:, :1] > 0)
        corners = np.tile(middle, (figures.shape[1], 1))
        corners[:, free] = higher.T if np.isfinite(figures[0]).all() else 0.5
        found += [(category, _inputs(space, each)) for each in np.unique(corners, axis=0)]
    return dict(enumerate(found, start=1))


def _inputs(space: Space, point: Array) -> Changes:
    """Return the inputs at a point of the search. A program keeps its joints' limits."""
    changes = space.changes(space.columns(point[None]), 0)
    return {key: value for key, value in changes.items() if key not in space.lifted}


def _figures(rows: Sequence[Row], targets: Sequence[object]) -> list[float]:
    """Return the sums of the rows' travels and times, and their nearness to each zone and safeguard."""
    if any(row.status != "rest" for row in rows):
        return [math.inf] * (2 + len(targets))
    nearness = [-min(nearest_of(row)[target][0] for row in rows) for target in targets]
    return [sum(map(farthest_travel, rows)), sum(row.rest_time or 0.0 for row in rows), *nearness]
