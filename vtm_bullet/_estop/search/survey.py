"""One pass of a search: sample, then climb from the worst. And the highest speed at which a pass finds no fault."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

from ..._common.progress import progress_bar
from ..._common.values import Array
from .running import Runner
from .sampling import CHUNK, Arrays, Sample, chunk_sizes, gathered, run_chunk, sample_count
from .trials import STATUSES, Trials

# Each stage's climbers and gradients: in compiled code, and one by one. A figure has many hills, and the
# worst samples need not lie on the highest, so many set out and the best go on.
STAGES = {True: ((48, 8), (12, 14), (1, 40)), False: ((1, 10),)}
# A step of the differences, as a share of an input's range: well above single-precision noise.
STEP = 1e-3
# For a lone climber: at this scale its first step takes every input that matters to an end of its range.
STRIDE = 100.0
# Less is rounding error, like the energy in a brake that closes at rest.
FLAT = 1e-9
# The highest speed is sought in whole percent. So many times the next trial is just below the lowest known
# failure, which is usually the answer; after that it is halfway.
BOLD_TRIALS = 3


@dataclass(frozen=True)
class Survey:
    """A `sample`; the `worst` point by figure, or by flag if there are any; and points that fail."""

    sample: Sample
    worst: dict[str, Array]
    failing: list[Array]
    refined: int


def survey(runner: Runner, trials: Trials, count: int, *, verdict_only: bool = False) -> Survey:
    """Sample `count` stops, and refine the worst. With `verdict_only`, figures without a limit are not refined."""
    title = f"Category {trials.category}" + (f" at {trials.speed:.0%} speed" if verdict_only else "")
    sizes = chunk_sizes(trials, count)
    tasks = {f"{k}-{size}": partial(run_chunk, trials, k, size) for k, size in enumerate(sizes)}
    with progress_bar(count, f"{title}: sampling", unit=" stops", show=runner.show) as bar:
        sample = gathered(trials, count, _counted(runner.results(trials, tasks), sizes, bar))
    flagged = {name: point for name, point in sample.examples.items() if name in STATUSES[1:]}
    failing = [sample.examples["fails"], *flagged.values()] if sample.failures else []
    if flagged:
        return Survey(sample, flagged, [*failing, *sample.worst[0, : CHUNK[False]]], 0)
    # The longest stop leads to those that never end, and the room that a joint takes to those that meet a limit.
    wanted = {
        each.name: k
        for k, each in enumerate(trials.figures)
        if not verdict_only or each.limit or each.name == "time" or each not in trials.reported
    }
    tasks = {f"{count}-worst-{k}": partial(refine, trials, k, sample.worst[k]) for k in wanted.values()}
    with progress_bar(len(tasks), f"{title}: refining", unit=" figures", show=runner.show) as bar:
        found = dict(zip(wanted, _counted(runner.results(trials, tasks), [1] * len(tasks), bar), strict=True))
    flagged = {STATUSES[int(each["status"])]: each["point"] for each in found.values() if each["status"]}
    # The climb for one figure may have ended higher on another's than that one's own.
    tops = np.array([each["point"] for each in found.values()])
    best = np.array([each["figures"] for each in found.values()]).argmax(axis=0)
    worst = {each.name: tops[best[k]] for k, each in enumerate(trials.reported)}
    failing += [each["fails"] for each in found.values() if "fails" in each]
    return Survey(sample, flagged or worst, failing, sum(int(each["runs"]) for each in found.values()))


def highest_speed(runner: Runner, trials: Trials, failing: Sequence[Array]) -> float | None:
    """Return the highest share of the speeds at which the whole search finds no failure, or None.

    Points that fail are cheap to try again, so they bound the answer from above before any new search.
    """
    known, count = list(failing), sample_count(trials)
    quick = min(count, 2 * CHUNK[trials.compiled])
    passing, fails_at, tried = -1, 100, 0

    def at(percent: int) -> Trials:
        return Trials(trials.space, trials.category, percent / 100)

    while True:
        points = np.array(known)
        fails_at = bisect_left(range(fails_at), True, key=lambda k: bool(at(k).run(points).fails.any()))
        if fails_at == 0:
            return None
        passing = passing if passing < fails_at else -1
        trial = fails_at - 1 if tried < BOLD_TRIALS else min((passing + fails_at + 1) // 2, fails_at - 1)
        last, tried = trial == fails_at - 1, tried + 1
        found = survey(runner, at(trial), quick, verdict_only=True).failing
        if last and not found and quick < count:
            found = survey(runner, at(trial), count, verdict_only=True).failing
        if found:
            known, fails_at = known + found, trial
        elif last:
            return trial / 100
        else:
            passing = trial


def _counted(results: Iterator[Arrays], sizes: Sequence[int], bar: tqdm[Any]) -> Iterator[Arrays]:
    for result, size in zip(results, sizes, strict=True):
        bar.update(size)
        yield result


class _Flagged(Exception):
    """Ends a climb: nothing is worse than a flagged stop."""


class _Climb:
    """One figure's height over the cube. It remembers the highest point, and one that fails."""

    def __init__(self, trials: Trials, figure: int) -> None:
        self.trials, self.figure = trials, figure
        self.height, self.runs = -np.inf, 0
        self.found: Arrays = {}

    def __call__(self, points: Array) -> Array:
        outcomes = self.trials.run(points)
        heights, self.runs = outcomes.figures[:, self.figure], self.runs + len(points)
        if outcomes.fails.any():
            self.found["fails"] = points[np.where(outcomes.fails, heights, -np.inf).argmax()]
        if heights[k := heights.argmax()] > self.height:
            self.height = heights[k]
            self.found |= {"point": points[k], "status": outcomes.status[k], "figures": outcomes.figures[k]}
        if self.height == np.inf:
            raise _Flagged
        return heights

    def ascend(self, starts: Array, gradients: int) -> Array:
        """Return where L-BFGS-B takes the points (K, d), the highest first.

        It climbs the sum of their heights, so that all their differences run in one batch.
        """
        K, d = starts.shape
        scale = -(STRIDE if K == 1 else 1.0) / self.height
        best, tops = starts.copy(), np.full(K, -np.inf)

        def with_slope(flat: Array) -> tuple[float, Array]:
            points = flat.reshape(K, d).clip(0, 1)
            steps = np.where(points + STEP <= 1, STEP, -STEP)
            stencil = points[:, None] + steps[:, None] * np.eye(d + 1, d, -1)
            heights = self(stencil.reshape(-1, d)).reshape(K, d + 1)
            higher = heights[:, 0] > tops
            best[higher], tops[higher] = points[higher], heights[higher, 0]
            return scale * heights[:, 0].sum(), scale * ((heights[:, 1:] - heights[:, :1]) / steps).ravel()

        cube, options = [(0, 1)] * (K * d), {"maxfun": gradients, "maxls": 5}
        minimize(with_slope, starts.ravel(), method="L-BFGS-B", jac=True, bounds=cube, options=options)
        return best[np.argsort(-tops, kind="stable")]


def refine(trials: Trials, figure: int, starts: Array) -> Arrays:
    """Return the worst "point" found from `starts` (K, d), its "status" and "figures".

    With them come the "runs" that it took, and a point that "fails" if any did.
    """
    climb, stages = _Climb(trials, figure), STAGES[trials.compiled]
    points = starts[:: max(1, len(starts) // stages[0][0])]
    with suppress(_Flagged):
        climb(points[:1])
        for climbers, gradients in stages if climb.height > FLAT else ():
            points = climb.ascend(points[:climbers], gradients)
    return {**climb.found, "runs": np.array(climb.runs)}
