"""How noisy one joint's rows are, told from their high differences, in which smooth motion leaves little."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array

Mask = NDArray[np.bool_]

# In fewer rows, or in rows farther apart [s], noise cannot be told from motion.
FEWEST_ROWS, WIDEST_ROWS = 30, 0.06
LONGEST_STALE = 0.06  # s
COARSEST_STEP = 0.02  # rad or m
# A spline through rows h apart with the noise σ has about these times σ/h in its speed, and σ/h² in its acceleration.
SPEED_GAIN, ACCELERATION_GAIN = 1.4, 5.5


@dataclass(frozen=True)
class Noise:
    """One joint's noise [rad, or m].

    Attributes:
        rows: (N,) each row's standard deviation. It grows with the speed where time stamps jitter.
        step: What the positions are rounded to, or 0.
    """

    rows: Array
    step: float = 0.0

    @property
    def size(self) -> float:
        """The standard deviation at speed."""
        return float(self.rows.max())


def divided(t: Array, q: Array, order: int) -> Array:
    """Return the divided differences (N − order,), which are about q⁽ᵒʳᵈᵉʳ⁾ / order!."""
    for k in range(1, order + 1):
        q = np.diff(q) / (t[k:] - t[:-k])
    return q


def any_of(flags: Mask, count: int) -> Mask:
    """Return whether any of each `count` flags in a row is set."""
    total = np.append(0, np.cumsum(flags))
    return total[count:] > total[:-count]


def runs(flags: Mask) -> NDArray[np.intp]:
    """Return (K, 2) where each run of set flags starts, and where the first flag after it is."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def scatter(t: Array, q: Array, order: int) -> Array:
    """Return differences (N − order,), scaled so that white noise keeps its standard deviation."""
    gain = np.abs(divided(t, np.resize([1.0, -1.0], len(t)), order))
    return divided(t, q, order) / gain * 2.0**order / math.sqrt(math.comb(2 * order, order))


def noise_of(t: Array, q: Array) -> Noise:
    """Return the noise in the positions q (N,) at the times t (N,)."""
    from scipy.ndimage import uniform_filter1d

    moves = np.diff(q) != 0
    if any_of(moves, 6).sum() < FEWEST_ROWS or np.median(np.diff(t)[moves]) > WIDEST_ROWS:
        return Noise(np.zeros_like(q))
    step, floor, jitter = _step(q), 0.0, 0.0
    mean_t, mean_q = (np.gradient(uniform_filter1d(each, 9, mode="nearest")) for each in (t, q))
    speed = np.abs(mean_q / mean_t)
    for order in (4, 6):
        moving = any_of(moves, order)
        d, v = scatter(t, q, order)[moving], speed[order // 2 : -order // 2][moving]
        # The differences of noise change their sign four times in five, and those of motion seldom do.
        if np.mean(d[1:] * d[:-1] < 0) < 1.5 * np.mean(d[1:] * d[:-1] > 0):
            continue
        floor, ranks = _deviation(d), np.argsort(v)
        third = max(len(d) // 3, FEWEST_ROWS)
        (low, slow), (high, fast) = (
            (_deviation(d[k]), np.median(v[k])) for k in (ranks[:third], ranks[-third:])
        )
        if high > 1.7 * max(low, step / math.sqrt(12)) and fast > 1.5 * slow:
            jitter = math.sqrt((high**2 - low**2) / (fast**2 - slow**2))
            floor = math.sqrt(max(low**2 - (jitter * slow) ** 2, (high / 10) ** 2))
        break
    return Noise(np.hypot(max(floor, step / math.sqrt(12)), jitter * speed), step)


def stale_rows(t: Array, q: Array, noise: Noise) -> Mask:
    """Return (N,) the rows that repeat the one before in the middle of a move, which did not slow down for them."""
    stale, s, way = np.zeros(len(t), bool), np.pad(divided(t, q, 1), 2), np.pad(np.diff(q), 1)
    first, last = runs(np.diff(q) == 0).T
    earlier, before, after, later = s[first], s[first + 1], s[last + 2], s[last + 3]
    sudden = (
        (before * after > 0)
        & (np.abs(before) > 0.8 * np.abs(earlier))
        & (np.abs(after) > 0.8 * np.abs(later))
    )
    sudden &= t[last] - t[first] <= LONGEST_STALE
    sudden &= np.abs(way[first]) > max(2.5 * noise.step, 6 * noise.rows.min(), 1e-5)
    for start, end in zip(first[sudden], last[sudden], strict=True):
        stale[start + 1 : end + 1] = True
    return stale


def _deviation(d: Array) -> float:
    """Return a normal sample's standard deviation. The quartile keeps a clean move's many corners out of it."""
    quartile, median = np.quantile(np.abs(d), [0.25, 0.5])
    return float(min(median / 0.674, 1.5 * quartile / 0.319))


def _step(q: Array) -> float:
    """Return the grid that the positions were rounded to. Neat numbers that lie on one by design give 0."""
    for order in (1, 2):
        sizes = np.abs(np.diff(q, order))
        sizes = sizes[sizes > 1e-11]
        if not sizes.size or (step := float(sizes.min())) > COARSEST_STEP:
            continue
        counts = sizes[sizes < 30 * step] / step
        if len(counts) >= 8 and np.abs(counts - counts.round()).max() < 0.2:
            rough = np.abs(np.diff(q, 4))[any_of(np.diff(q) != 0, 4)] > step / 2
            return step if rough.mean() > 0.4 else 0.0
    return 0.0
