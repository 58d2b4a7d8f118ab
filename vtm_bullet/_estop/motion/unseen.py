"""How much faster than its curve a joint may have moved between its rows."""

from __future__ import annotations

import numpy as np

from ..._common.values import Array
from .knots import Knots
from .noise import divided

# No arm is taken to accelerate harder than this [rad/s², or m/s²].
HARDEST = 100.0
# Rows do not show the shape of a burst of speed that is narrower than this many of them, at half its height.
FEWEST_IN_BURST = 2.7


def speed_bounds(knots: Knots, noise: float) -> Array:
    """Return (K − 1,) about the greatest speed that the rows allow between each two knots."""
    h, s = np.diff(knots.t), divided(knots.t, knots.q, 1)
    bounds = np.minimum(knots.peaks() + knots.slack, _concave_bound(knots))
    bursts = _bursts(knots, noise)
    # A move over the way d from rest to rest can reach √(a d), however long the rows leave for it.
    quickest = np.abs(s) + np.minimum(np.sqrt(HARDEST * bursts * h), HARDEST * h / 2)
    return np.asarray(np.maximum(bounds, quickest))


def _concave_bound(knots: Knots) -> Array:
    """Return (K − 1,) the top of the tent that the speed's trends on both sides make over each span.

    About its peak a speed is concave, so it stays below both. That tells a cruise from a hidden corner.
    """
    h, s = np.diff(knots.t), divided(knots.t, knots.q, 1)
    if knots.logged:
        starts, ends = knots.v[:-1], knots.v[1:]
        rise, fall = np.roll(2 * (ends - s) / h, 1), np.roll(2 * (s - starts) / h, -1)
    else:
        a = np.pad(2 * divided(knots.t, knots.q, 2), 2)
        rise, fall = a[:-3], a[3:]
        starts, ends = np.roll(s, 1) + rise * np.roll(h, 1) / 2, np.roll(s, -1) - fall * np.roll(h, -1) / 2
    x = np.divide(ends - starts - fall * h, rise - fall, out=np.zeros_like(h), where=rise != fall)
    x = np.array([0 * h, np.clip(x, 0, h), h])
    left, right = np.sign(s) * (starts + rise * x), np.sign(s) * (ends - fall * (h - x))
    # At either end of the program, only one side has a trend.
    blind = 1 if knots.logged else 2
    left[:, :blind], right[:, -blind:] = np.inf, np.inf
    if knots.logged:
        # A side that does not even reach the span's own speeds is not concave, and bounds nothing.
        for side, far, end in ((left, ends, 2), (right, starts, 0)):
            side[:, (side[end] < 0.99 * np.sign(s) * far) | (side[0] + side[2] < 1.98 * np.abs(s))] = np.inf
    return np.asarray(np.minimum(left, right).max(axis=0))


def _bursts(knots: Knots, noise: float) -> Array:
    """Return (K − 1,) the height of each burst of speed that is too narrow for its rows, and 0 elsewhere."""
    from scipy.signal import find_peaks

    h, s = np.diff(knots.t), divided(knots.t, knots.q, 1)
    heights = np.zeros_like(s)
    if knots.logged:
        above = np.abs(s) - np.maximum(np.abs(knots.v[:-1]), np.abs(knots.v[1:]))
        return np.where((above > 0.3 * np.abs(s)) & (knots.slack > 0), above, 0.0)
    for signed in (s, -s):
        # The program may start or end in a burst, so it is mirrored there.
        padded = np.pad(np.maximum(signed, 0).round(9), (min(3, len(s) - 1),) * 2, mode="reflect")
        k, found = find_peaks(
            padded, plateau_size=(1, 3), prominence=0, width=(None, FEWEST_IN_BURST), wlen=15
        )
        k = k - (len(padded) - len(s)) // 2
        k, height = (each[(k >= 0) & (k < len(s))] for each in (k, found["prominences"]))
        real = (height > 0.1 * signed[k]) & (height * h[k] > 10 * noise) & (knots.slack[k] > 0.01 * height)
        heights[k[real]] = height[real]
    return heights
