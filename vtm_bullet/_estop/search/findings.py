"""From a study's `search` to what it found in each category."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..._common.values import Array
from ..cell.separation import protective
from ..checks import Check, row_figure
from ..stops.rows import Row, run_stops
from ..study.keys import searched_categories
from .running import Runner
from .sampling import Sample, sample_count
from .space import Space
from .statistics import Quantile, Share, influences, quantiles, share
from .survey import highest_speed, survey
from .trials import STATUSES, Figure, Trials

CURVE_POINTS = 200

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Odds:
    """How one figure is spread over the sampled stops. None is unbounded, or for a margin, unknown.

    Attributes:
        unit: The figure's SI unit.
        worst: The worst found.
        sampled: The worst before refining.
        quantiles: Those that the sample is large enough to bound.
        influence: By input: the share of the figure's variance that it explains alone, among stops that end.
    """

    unit: str
    worst: float | None
    sampled: float | None
    quantiles: Sequence[Quantile]
    influence: Mapping[str, float]
    _tail: Array = field(repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """What a search found in one category.

    Attributes:
        category: The stop category.
        samples: How many stops were sampled.
        refined: How many more were run to refine the worst.
        compiled: Whether they ran in code compiled for the robot.
        worst: By figure, the worst stop found. If there are flagged ones: by status, one of those.
        inputs: By the id of each of those rows, its value of every input of the search.
        flagged: The sampled stops that have no proper end.
        failing: Those, and the ones beyond a limit.
        odds: By figure.
        failure_influence: By input: the share of the variance of failing that it explains alone.
        passed: Whether no stop that was tried fails.
        highest_speed: The greatest share of the velocities, in whole percent, at which none does. None if
            there is none, or if the study does not ask.
    """

    category: int
    samples: int
    refined: int
    compiled: bool
    worst: Mapping[str, Row]
    inputs: Mapping[str, Mapping[str, float]]
    flagged: Share
    failing: Share
    odds: Mapping[str, Odds]
    failure_influence: Mapping[str, float]
    passed: bool
    highest_speed: float | None


def search(space: Space, runner: Runner) -> list[Finding]:
    """Search each category, going on from what the runner's checkpoint holds."""
    return [_finding(runner, Trials(space, each)) for each in searched_categories(space.arm.study)]


def tail_of(odds: Odds) -> Array:
    """Return (2, K) values of a figure, and the share of the sampled stops that are at least as bad."""
    return odds._tail  # noqa: SLF001


def worst_rows(findings: Sequence[Finding]) -> list[Row]:
    """Return the worst stops of every category."""
    return [row for each in findings for row in each.worst.values()]


def with_search(checks: Sequence[Check], findings: Sequence[Finding], further: int) -> list[Check]:
    """Return the rows' checks with every flagged sample counted in the first, and that no searched stop fails.

    `further` is how many fail of those with a failed brake or near a zone.
    """
    ends, *others = checks
    # Of each flag, one stop is a row already.
    flagged = ends.failures + sum(max(each.flagged.count - len(each.worst), 0) for each in findings)
    failing = further + sum(max(each.failing.count, int(not each.passed)) for each in findings)
    own = replace(ends, name="search", worst=failing, stop=None, failures=failing)
    return [replace(ends, worst=flagged, failures=flagged), *others, own]


def _finding(runner: Runner, trials: Trials) -> Finding:
    search, count = trials.space.search, sample_count(trials)
    path = "in compiled code" if trials.compiled else "one by one"
    _log.info("Searching category %d with %d samples, %s", trials.category, count, path)
    found = survey(runner, trials, count)
    sample, speed = found.sample, None
    if search.highest_speed:
        speed = highest_speed(runner, trials, found.failing) if found.failing else 1.0
    # The worst run again as ordinary stops, so that an exported one gives its row's very figures.
    points = np.array(list(found.worst.values()))
    named = zip(found.worst, trials.stops(points), strict=True)
    stops = [replace(stop, id=f"c{trials.category}-search-{name}") for name, stop in named]
    values = trials.space.columns(points)
    keys = [each.key for each in trials.space.variables]
    failing = share(sample.failures, count, search.confidence)
    rows = dict(
        zip(
            found.worst,
            run_stops(trials.arm, stops, measure=trials.gauge.with_travel, general=True),
            strict=True,
        )
    )
    variance = failing.share * (1 - failing.share)
    return Finding(
        category=trials.category,
        samples=count,
        refined=found.refined,
        compiled=trials.compiled,
        worst=rows,
        inputs={stop.id: {key: float(values[key][k]) for key in keys} for k, stop in enumerate(stops)},
        flagged=share(count - int(sample.statuses[STATUSES.index("rest")]), count, search.confidence),
        failing=failing,
        odds={
            each.name: _odds(trials, sample, k, rows.get(each.name)) for k, each in enumerate(trials.reported)
        },
        failure_influence=_ranked(trials, influences(sample.counts[1], sample.sums[-1], variance)),
        passed=not found.failing,
        highest_speed=speed,
    )


def _odds(trials: Trials, sample: Sample, k: int, worst: Row | None) -> Odds:
    figure = trials.figures[k]

    def shown(value: float | None) -> float | None:
        if value is None or not np.isfinite(value) or (figure.inverted and value == 0):
            return None
        return 1 / value if figure.inverted else value

    ordered = np.sort(sample.figures[k])
    ended = ordered[: sample.statuses[STATUSES.index("rest")]]
    variance = float(ended.var(dtype=float)) if ended.size else 0.0
    beyond = np.unique(np.geomspace(1, len(ordered), CURVE_POINTS).round().astype(int))
    curve = np.array([ordered[-beyond], beyond / len(ordered)])
    curve = curve[:, np.isfinite(curve[0]) & (curve[0] > 0)]
    return Odds(
        unit=figure.unit,
        worst=None if worst is None else _figure(trials, figure, worst),
        sampled=shown(float(ordered[-1])),
        quantiles=[
            replace(each, value=shown(each.value), best=shown(each.best), bound=shown(each.bound))
            for each in quantiles(ordered, trials.space.search.confidence)
        ],
        influence=_ranked(trials, influences(sample.counts[0], sample.sums[k], variance)),
        _tail=np.array([1 / curve[0], curve[1]]) if figure.inverted else curve,
    )


def _figure(trials: Trials, figure: Figure, row: Row) -> float | None:
    """Return a row's value of a figure, or None if it has none."""
    if row.status != "rest":
        return None
    if figure.name == "separation":
        return protective(trials.gauge, [row]).Sp
    return row_figure(row, figure.name)


def _ranked(trials: Trials, shares: Array) -> dict[str, float]:
    return {trials.space.free[k].key: float(shares[k]) for k in np.argsort(-shares, kind="stable")}
