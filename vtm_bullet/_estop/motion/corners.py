"""Corners of a trapezoid speed profile between two rows, which a spline would round off and ring about."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from .noise import Mask, any_of, divided

# The two sides must meet this closely, as a share of (the step in acceleration) · (the time between the rows)².
MATCH = 0.002
BRIEF = 0.11  # s


@dataclass(frozen=True)
class Corners:
    """C steps in one joint's acceleration.

    Attributes:
        where: (C,) the row before each.
        ends: (2, C) the speeds at that row and at the next.
        knots: (3, C) each one's time, position and speed.
        inside: (C,) whether it is between the rows, and not at one.
        sure: (C,) whether the rows leave it no other place.
    """

    where: NDArray[np.intp]
    ends: Array
    knots: Array
    inside: Mask
    sure: Mask


def corners_of(t: Array, q: Array, v: Array | None, waits: Mask) -> Corners:
    """Return where the even accelerations before and after two rows, carried on, meet in speed and position."""
    h, s = np.diff(t), divided(t, q, 1)
    if v is None:
        a = np.pad(np.where(any_of(waits, 2), np.nan, 2 * divided(t, q, 2)), 2, constant_values=np.nan)
        before, after = a[:-3], a[3:]
        v0, v1 = np.roll(s, 1) + before * np.roll(h, 1) / 2, np.roll(s, -1) - after * np.roll(h, -1) / 2
        sides = [(before, after)]
    else:
        v0, v1 = v[:-1], v[1:]
        even = np.abs(s - (v0 + v1) / 2) <= MATCH * np.abs(v).max()
        a = np.pad(np.where(even & ~waits, (v1 - v0) / h, np.nan), 1, constant_values=np.nan)
        # A cruise, or a ramp from rest, may be too short to fill the time between two rows.
        before, after, level = a[:-2], a[2:], np.zeros_like(h)
        sides = [(before, after), (before, level), (level, after)]
        # Beside a cruise, the way between the rows gives the acceleration on the other side.
        cruise = np.abs(a) * np.pad(h, 1) <= MATCH * np.abs(v).max()
        with np.errstate(divide="ignore", invalid="ignore"):
            into, out_of = ((v1 - v0) ** 2 / (2 * h * gap) for gap in (v1 - s, v0 - s))
        sides += [
            (np.where(cruise[2:], into, np.nan), level),
            (level, np.where(cruise[:-2], -out_of, np.nan)),
        ]
    found, share, speed = np.zeros(len(h), bool), np.zeros_like(h), np.zeros_like(h)
    sure = (v0 * v1 > 0) & (h < BRIEF)
    for rank, (before, after) in enumerate(sides):
        with np.errstate(divide="ignore", invalid="ignore"):
            x = (v1 - v0 - after * h) / ((before - after) * h)
            top = v0 + before * x * h
            miss = np.abs((top + v0 * x + v1 * (1 - x)) / 2 - s) / np.abs((before - after) * h)
            # Smaller steps are rounding error, or too small to matter.
            new = ~found & ~waits & (np.abs(before - after) * h > 1e-3 * np.abs(s).max())
            new &= (np.abs(x - 0.5) < (0.501 if v is None else 0.499)) & (miss < MATCH)
        # A ramp that was only inferred may also have been steeper, if there is a rest or much time beside it.
        sure |= new & (rank < 3)
        found, share, speed = found | new, np.where(new, x, share), np.where(new, top, speed)
    k = np.flatnonzero(found)
    x, top = share[k], speed[k]
    # Each side takes its share of what little they miss by.
    mean = (top + v0[k] * x + v1[k] * (1 - x)) / 2
    position = q[k] + x * h[k] * ((v0[k] + top) / 2 + s[k] - mean)
    return Corners(
        k,
        np.array([v0[k], v1[k]]),
        np.array([t[k] + x * h[k], position, top]),
        np.abs(x - 0.5) < 0.48,
        sure[k],
    )
