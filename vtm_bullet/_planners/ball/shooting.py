"""Shooting: find the extremal that ends at a goal, from a polygon or from a random start.

The unknowns are (heading, c₀, r cos α, r sin α, length), in which the end pose is smooth.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import leastsq

from ..._common.values import Array
from .extremal import BallExtremal
from .kernels import shoot
from .polygon import Polygon

RANDOM_STARTS = 60
ROUGH_MISS, FINE_MISS = 1e-5, 1e-10


def fitted(polygon: Polygon) -> Array:
    """Return the unknowns of the extremal nearest to a polygon, by fitting c = c₀ + r (x sin α − y cos α)."""
    x, y = np.cumsum(polygon.sides, axis=0)[:-1].T
    reach = (polygon.lengths[1:] + polygon.lengths[:-1]) / 2
    columns = np.column_stack([reach, -y * reach, x * reach])
    c0, cosine, sine = np.linalg.lstsq(columns, polygon.turns)[0]
    heading = math.atan2(polygon.sides[0, 1], polygon.sides[0, 0]) - c0 * polygon.lengths[0] / 2
    return np.array([heading, c0, cosine, sine, polygon.length])


def random_shots(goal: Array, length: float, random: np.random.Generator) -> list[Array]:
    """Return rough extremals to the goal that may be shorter than `length`, which also scales the starts."""
    bend = 2 * np.pi / min(length, 2 * np.pi)
    count = int(RANDOM_STARTS * min(1, 10 / length))  # Long shots cost more and hit less.
    starts = random.normal(size=(count, 5)) * [np.pi, 1.5 * bend, bend**2, bend**2, 0.1 * length]
    starts[:, 4] += 0.9 * length
    shots = (_solve(start, goal, length, 40 + int(4 * length), ROUGH_MISS) for start in starts)
    return [shot for shot in shots if shot is not None and 0 < shot[4] < length * (1 - 1e-3)]


def polished(unknowns: Array, goal: Array) -> tuple[Array, Array] | None:
    """Return the unknowns to full accuracy and their track (N, 2), or None if shooting fails from here."""
    length = unknowns[4]
    steps = 2000 + int(100 * length)
    shot = _solve(unknowns, goal, length, steps, FINE_MISS)
    if shot is None or shot[4] <= 0:
        return None
    # An extremal that only the integrator's error brings to the goal does not survive a halved step.
    left, track = shoot(shot, goal, 2 * steps)
    return (shot, track) if np.linalg.norm(left / _scale(length)) < 10 * FINE_MISS else None


def extremal(unknowns: Array) -> BallExtremal:
    """Return the extremal with these unknowns."""
    heading, c0, cosine, sine, _ = unknowns
    alpha = math.atan2(sine, cosine)
    return BallExtremal(math.remainder(heading - alpha, math.tau), c0, math.hypot(cosine, sine), alpha)


def _scale(length: float) -> Array:
    """Return how far a track of this length can move each part of the remainder."""
    return min(length, 1.0) ** np.array([1, 1, 2, 2, 2])


def _solve(start: Array, goal: Array, length: float, steps: int, miss: float) -> Array | None:
    """Run Levenberg-Marquardt, on unknowns that are scaled to be of order 1."""
    unit, scale = min(length, 1.0) ** np.array([0.0, -1, -2, -2, 1]), _scale(length)

    def remainder(change: Array) -> Array:
        # The search runs about 1, not 0, where MINPACK's differences would vanish.
        return shoot(start + (change - 1) * unit, goal, steps)[0] / scale

    change, _, info, *_ = leastsq(remainder, np.ones(5), full_output=True, maxfev=100, xtol=1e-13, factor=1)
    return start + (change - 1) * unit if np.linalg.norm(info["fvec"]) < miss else None
