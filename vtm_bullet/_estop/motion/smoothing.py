"""`smooth: auto`: an even clock for jittered stamps, and a least-squares spline with knots where the rows ask."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from .knots import LAST_DIGITS, QUIET
from .noise import ACCELERATION_GAIN, FEWEST_ROWS, SPEED_GAIN, Noise, runs, scatter

SHORTEST_WAIT, WIDEST_SPAN = 0.08, 0.5  # s
# A mean residual of this many standard deviations is motion that the fit has missed.
SIGNIFICANT = 4.0
MOST_ROUNDS = 30


def even_clock(t: Array, q: Array) -> Array:
    """Return the times (N,) of an even clock if the positions (N, n) are much smoother on it, and else `t`."""
    from scipy.signal import savgol_filter

    def roughness(times: Array) -> float:
        return sum(float(np.abs(scatter(times, each, 4)).mean()) for each in q.T)

    h = np.diff(t)
    if len(t) < FEWEST_ROWS or np.ptp(h) < 1e-6 * h.min():
        return t
    period = np.mean(h[h < 2 * np.quantile(h, 0.75)])
    best, least = t, 0.8 * roughness(t)
    # A long step is a late stamp, or else rows were lost.
    for gap in (np.inf, 3.0, 1.5):
        ticks = np.append(0, np.cumsum(np.where(h > gap * period, np.rint(h / period), 1))).astype(int)
        if ticks[-1] > 10 * len(t):
            continue
        every = np.interp(np.arange(ticks[-1] + 1), ticks, t)
        even = savgol_filter(every, min(1001, len(every) - 1 + len(every) % 2), 1)[ticks]
        sound = np.diff(even).min() > 0 and np.abs(even - t).max() < 5 * period
        if sound and (rough := roughness(even)) < least:
            best, least = even - even[0], rough
    return best


def is_clean(t: Array, q: Array, noise: Noise) -> bool:
    """Return whether the noise is too small to show in the speed or the acceleration."""
    h, peak = np.median(np.diff(t)), np.abs(np.diff(q) / np.diff(t)).max()
    unseen = ACCELERATION_GAIN * noise.size / h**2 < QUIET and SPEED_GAIN * noise.size / h < 1e-3 * peak
    return bool(unseen or noise.size <= LAST_DIGITS)


def smoothed(t: Array, q: Array, noise: Noise) -> tuple[Array, Array, Array]:
    """Return one joint's positions and speeds (N,) without noise, and the speed (N,) that the noise could hide."""
    from scipy.interpolate import make_lsq_spline
    from scipy.ndimage import maximum_filter1d

    h, last = float(np.median(np.diff(t))), len(t) - 1
    target, still, edges = q.copy(), np.zeros(len(t), bool), []
    stride, unjudged = max(4, round(WIDEST_SPAN / h)), still.copy()
    for first, end, level in _waits(t, q, noise):
        target[first : end + 1], still[first : end + 1] = level, True
        edges += [first, end]
        # Just where a move starts is lost in the noise, and knots that chased it would give a jolt.
        beside = slice(max(first - stride // 2, 0), end + stride // 2)
        unjudged[beside] |= np.abs(q[beside] - level) < 2.5 * _band(noise)
    if still.all():
        return target, np.zeros_like(t), np.zeros_like(t)
    # A gap in a wait would only make the fit ill-conditioned.
    t = np.append(0, np.cumsum(np.where(still[1:] & still[:-1], h, np.diff(t))))
    # A knot that is given twice lets the acceleration step, as it may at the end of a wait.
    twice = np.setdiff1d(edges, [0, last]).astype(int)
    even = np.arange(stride, last - stride // 2, stride)
    rows = np.union1d([0, *twice, last], even[~maximum_filter1d(still, stride)[even]])
    weights = np.where(still, 1e4, 1.0) * noise.size / noise.rows
    for _ in range(MOST_ROUNDS):
        knots = t[np.sort(np.r_[0, 0, 0, rows, twice, last, last, last])]
        spline = make_lsq_spline(t, target, knots, w=weights, method="norm-eq")
        fit = np.where(still, target, spline(t))
        misfit = np.maximum.reduceat(
            np.where(still, 0.0, _misfit(np.where(unjudged, 0.0, target - fit), noise)), rows[:-1]
        )
        middles = (rows[:-1] + rows[1:]) // 2
        misfit[(np.diff(rows) < 2) | still[middles] | (middles < 2) | (middles > last - 2)] = 0.0
        # A corner spoils the fit of its neighbours too, which may need no knot once it has its own.
        if not (split := (misfit > 1) & (misfit > 0.5 * maximum_filter1d(misfit, 3))).any():
            break
        rows = np.union1d(rows, middles[split])
    return (
        fit,
        np.where(still, 0.0, spline(t, 1)),
        np.where(still, 0.0, _hidden_speed(t, spline, rows, noise)),
    )


def _misfit(residual: Array, noise: Noise) -> Array:
    """Return (N,) the greatest mean residual about each row, over what noise and rounding can explain."""
    from scipy.ndimage import uniform_filter1d

    worst = np.zeros_like(residual)
    for width in (1, 3, 9, 27, 81):
        mean = uniform_filter1d(residual / noise.rows, width, mode="constant")
        # Rounding errors need not average out: at an even speed they can stay alike for long.
        allowed = np.maximum((SIGNIFICANT + 1 / width) / math.sqrt(width), 0.6 * noise.step / noise.rows)
        worst = np.maximum(worst, np.abs(mean) / allowed)
    return worst


def _hidden_speed(t: Array, spline: Any, rows: NDArray[np.intp], noise: Noise) -> Array:
    """Return (N,) the fit's own scatter in speed, or the height of a corner that it could have rounded off.

    A corner rounded with the jerk j over the time w loses about j w² in speed and j w³ in position. The fit would
    have shown more than σ √(h / w) of that, which gives w.
    """
    h, sigma = np.gradient(t), np.maximum(noise.rows, noise.step)
    span = np.interp(t, (t[rows[1:]] + t[rows[:-1]]) / 2, np.diff(t[rows]))
    corner = np.abs(spline(t, 3)) ** (3 / 7) * (sigma**2 * h) ** (2 / 7)
    return np.asarray(np.maximum(1.6 * corner, 2 * noise.rows * np.sqrt(h / span**3)))


def _band(noise: Noise) -> float:
    """Return how far from its level the median of a few rows of a wait can lie."""
    return float(max(3 * noise.rows.min(), 1.1 * noise.step))


def _waits(t: Array, q: Array, noise: Noise) -> list[tuple[int, int, float]]:
    """Return the first row, the last row and the position of each stretch that is level within its noise."""
    from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

    calm, band = median_filter(q, 5, mode="mirror"), _band(noise)
    width = max(5, round(SHORTEST_WAIT / np.median(np.diff(t))))
    flat = maximum_filter1d(calm, width) - minimum_filter1d(calm, width) < 1.5 * band
    flat = np.convolve(flat, np.ones(width), "same") > 0
    reach, found = 12 * width, [(0, -3, 0.0)]
    for start, stop in runs(flat):
        level, low = float(np.median(q[start:stop])), max(start - reach, 0)
        times, away = t[low : stop + reach], np.abs(calm[low : stop + reach] - level) / band
        inside = runs(away[start - low : stop - low] <= 1) + start - low
        for k in inside[np.diff(inside)[:, 0] >= width].sum(axis=1) // 2:
            first = low + k - _still_for(-times[k::-1], away[k::-1])
            last = low + k + _still_for(times[k:], away[k:])
            if last - (first := max(first, found[-1][1] + 3)) >= 3:
                first, last = 0 if first < 3 else first, len(t) - 1 if last > len(t) - 4 else last
                found.append((first, last, float(np.median(q[first : last + 1]))))
    return found[1:]


def _still_for(t: Array, away: Array) -> int:
    """Return for how many rows a wait lasts, which is negative if the joint was already moving at the first.

    From rest at an even acceleration, the way to 4 bands takes twice as long as that to 1.
    """
    if away.max() <= 1:
        return len(t) - 1
    one, four = np.argmax(away > 1), np.argmax(away > 4) if away.max() > 4 else len(t) - 1
    near, far = (
        np.interp(root, np.sqrt(away[max(k - 1, 0) : k + 1]), t[max(k - 1, 0) : k + 1])
        for root, k in ((1, one), (2, four))
    )
    left = near - min(1.1 * (far - near), WIDEST_SPAN / 2)
    return min(int(np.searchsorted(t, left, "right")), int(one)) - 1 if left >= t[0] else -len(t)
