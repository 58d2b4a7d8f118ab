"""Whether the velocities in a file agree with its positions."""

from __future__ import annotations

import numpy as np

from ..._common.values import Array
from .knots import LAST_DIGITS, Knots
from .noise import divided

# Beyond what the rows leave open, they may differ by this share of the peak speed, and by no more than would put
# about this [rad/s², or m/s²] into the acceleration.
SHARE, ACCELERATION = 0.005, 0.5


def disagreement(t: Array, q: Array, logged: Array, plain: Knots) -> str | None:
    """Return what is wrong with one joint's `logged` velocities (N,), given the curve through its positions alone."""
    from scipy.ndimage import maximum_filter1d

    if not np.isfinite(logged).all():
        return "have gaps"
    if not logged.any():
        return "are all zero" if np.ptp(q) else None
    if not np.ptp(q):
        return "are not zero, though the position stays the same"
    h, s = np.diff(t), divided(t, q, 1)
    mean = (logged[:-1] + logged[1:]) / 2
    # The trapezoid rule misses by up to a quarter of the speed's second differences, where a corner lies between.
    bends = [_bends(each) for each in (logged, s)]
    room = (bends[0][:-1] + bends[0][1:]) / 3
    if len(h) > 3:
        # Noise in the velocities must not make its own room.
        room = np.minimum(room, maximum_filter1d(bends[1], 3))
    room += np.minimum(SHARE * np.abs(s).max(), ACCELERATION * h / 3) + 2 * LAST_DIGITS / h
    # A wrong scale is small in each row, but adds up over many.
    off, way = np.abs(mean - s), float(np.abs(s) @ h)
    correction = h * np.diff(np.gradient(logged, t, edge_order=2 if len(h) > 1 else 1)) / 12
    unsure = SHARE * way + np.abs(correction) @ h / 2 + plain.slack @ np.diff(plain.t) / 2
    if (off <= room).all() and abs(np.abs(mean - correction) @ h - way) <= unsure:
        return None
    terms = np.array([s, np.gradient(mean, t[:-1] + h / 2) if len(h) > 1 else 0 * s]).T
    scale, lag = np.linalg.lstsq(terms * np.sqrt(h)[:, None], mean * np.sqrt(h))[0]
    if abs(scale - 1) > 0.03:
        return f"are {scale:.3g} times what the positions give"
    if np.linalg.norm(lag * terms[:, 1]) > 0.7 * np.linalg.norm(off):
        return f"{'lag behind' if lag < 0 else 'run ahead of'} the positions by {1e3 * abs(lag):.2g} ms"
    return f"differ from what the positions give by up to {100 * off.max() / np.abs(logged).max():.2g}% of their peak"


def _bends(speeds: Array) -> Array:
    """Return the size of the second difference at each speed. An end has at least its neighbour's."""
    bends = np.abs(np.diff(np.pad(speeds, 1, mode="edge"), 2))
    bends[0], bends[-1] = bends[:2].max(), bends[-2:].max()
    return bends
