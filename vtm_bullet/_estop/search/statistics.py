"""What a sample says of all stops: quantiles and shares with their bounds, and which inputs matter."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # It loads `stats`, which is slow, only when a search uses it.
from numpy.typing import NDArray

from ..._common.values import Array

LEVELS = (0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999)
# Slices of an input are merged until they hold about this many stops.
SLICE = 32
# An influence that chance alone would give more often than this counts as none.
FLUKE = 1e-4


@dataclass(frozen=True)
class Quantile:
    """A figure that a share of all stops does not exceed. None is unbounded: a flagged stop.

    Attributes:
        level: That share.
        value: The estimate.
        best: With the study's confidence, the quantile is no better than this.
        bound: Nor worse than this.
    """

    level: float
    value: float | None
    best: float | None
    bound: float | None


@dataclass(frozen=True)
class Share:
    """How many stops are of some kind.

    Attributes:
        count: Among the samples.
        share: That count over all samples.
        lower: With the study's confidence, the true share is no less than this.
        upper: Nor more than this.
    """

    count: int
    share: float
    lower: float
    upper: float


def quantiles(ordered: NDArray[Any], confidence: float) -> list[Quantile]:
    """Return the `LEVELS` that a sorted sample is large enough to bound, each with a one-sided bound on either side.

    The number of samples below the true quantile is binomial, whatever the figure's distribution.
    """
    count = len(ordered)

    def ranked(rank: float) -> float | None:
        value = float(ordered[int(rank) - 1]) if rank >= 1 else 0.0
        return value if math.isfinite(value) else None

    return [
        Quantile(
            level,
            ranked(math.ceil(level * count - 1e-6)),
            ranked(scipy.stats.binom.ppf(1 - confidence, count, level)),
            ranked(min(scipy.stats.binom.ppf(confidence, count, level) + 1, count)),
        )
        for level in LEVELS
        if level**count <= 1 - confidence
    ]


def share(count: int, total: int, confidence: float) -> Share:
    """Return a share with Clopper and Pearson's exact one-sided bounds."""
    lower = scipy.stats.beta.ppf(1 - confidence, count, total - count + 1) if count else 0.0
    upper = scipy.stats.beta.ppf(confidence, count + 1, total - count) if count < total else 1.0
    return Share(count, count / total, float(lower), float(upper))


def influences(counts: Array, sums: Array, variance: float) -> Array:
    """Return (d,) the share of a figure's variance that each input explains alone:  Var E[y | x] / Var y.

    `counts` and `sums` (d, bins) are of the stops in each slice of each input. This is the first-order
    Sobol' index, less the (bins − 1) / N that an input without effect would show by chance.
    """
    total = counts[0].sum()
    while counts.shape[1] > 2 and total < SLICE * counts.shape[1]:
        counts, sums = (each[:, ::2] + each[:, 1::2] for each in (counts, sums))
    if total < 2 * SLICE or variance <= 0:
        return np.zeros(len(counts))
    offsets = sums - counts * sums[0].sum() / total
    explained = (offsets**2 / counts.clip(1)).sum(axis=1) / (total * variance)
    freedom = (counts > 0).sum(axis=1) - 1
    chance, real = freedom / (total - 1), explained * (total - 1) > scipy.stats.chi2.isf(FLUKE, freedom)
    return np.where(real, (explained - chance) / (1 - chance), 0.0).clip(0, 1)
