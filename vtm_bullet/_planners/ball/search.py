"""The shortest track of a unit ball from the origin to a goal (x, y, qx, qy, qz, qw).

Shooting looks for an extremal that ends there, from the best polygons and from random starts. Its unknowns
are (heading, c₀, r cos α, r sin α, length), in which the end pose is smooth.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.spatial.transform import Rotation

from ..._common.errors import SimulationError
from ..._common.values import Array
from .extremal import BallExtremal
from .kernels import shoot
from .polygon import Polygon, detour, refine, shortest_polygons

STRAIGHT = 1e-9  # A straight roll that misses by less [rad] is taken; a shorter one must miss by less still.
# Sizes in radii. A smaller goal drowns in rounding, and is magnified. Of a longer roll only the end is
# steered: a detour over the last L radii costs about 30/L, so this loses under 0.01%.
SMALLEST, LONGEST = 0.015, 400.0
RANDOM_STARTS = 60
ROUGH_MISS, FINE_MISS = 1e-5, 1e-10


class UnitTrack(NamedTuple):
    """Points (N, 2) at the distances (N,) along a track: an extremal's samples, or a polygon's corners."""

    distances: Array
    points: Array
    extremal: BallExtremal | None


def _rolled(offset: Array) -> Rotation:
    """Return the turn of a unit ball that rolls straight by `offset` (2,) or (N, 2)."""
    return Rotation.from_rotvec(offset @ np.array([[0.0, 1, 0], [-1, 0, 0]]))


def shortest_track(position: Array, attitude: Rotation) -> UnitTrack:
    """Return the shortest track found."""
    distance = math.hypot(*position)
    goal = np.concatenate([position, attitude.as_quat()])
    if (attitude * _rolled(-position)).magnitude() <= 1e-15 + STRAIGHT * min(distance, 1):
        line = BallExtremal(0, 0, 0, math.atan2(position[1], position[0]))
        return UnitTrack(np.array([0, distance]), np.array([[0, 0], position]), line)
    if distance > LONGEST + 1:
        lead = position * (1 - LONGEST / distance)  # This much is rolled straight.
        rest = _search(np.append(position - lead, (attitude * _rolled(-lead)).as_quat()), smooth=False)
        return _polygon(np.vstack([lead, np.diff(rest.points, axis=0)]))
    if (size := distance + detour(goal)) < SMALLEST:
        return _magnified(position, attitude, SMALLEST / size)
    return _search(goal)


def _magnified(position: Array, attitude: Rotation, factor: float) -> UnitTrack:
    """Scale a tiny goal up and its track down: twist goes as size², tilt beyond plain rolling as size³."""
    plain = _rolled(position).as_rotvec()
    turn = factor * plain + (attitude.as_rotvec() - plain) * factor ** np.array([3, 3, 2])
    distances, points, extremal = _search(np.append(factor * position, Rotation.from_rotvec(turn).as_quat()))
    if extremal:
        extremal = replace(extremal, c0=extremal.c0 * factor, r=extremal.r * factor**2)
    return UnitTrack(distances / factor, points / factor, extremal)


def _polygon(sides: Array) -> UnitTrack:
    return UnitTrack(
        np.cumsum(np.append(0, np.hypot(*sides.T))), np.cumsum(np.vstack([[0, 0], sides]), 0), None
    )


def _search(goal: Array, *, smooth: bool = True) -> UnitTrack:
    random = np.random.default_rng(0)  # The same goal always gets the same track.
    polygons = shortest_polygons(goal, random)
    if not polygons:
        raise SimulationError("No rolling path to this goal was found. Move the goal slightly and try again.")
    polygon = refine(polygons[0], goal, 3e-7)
    best = _polygon(polygon.sides)
    if not smooth:
        return best
    starts = [_fitted(each) for each in (polygon, *polygons[1:3])]
    rough = sorted(_random_shots(goal, polygon.length, random), key=lambda shot: shot[4])
    for start in starts + rough[:3]:
        found = _polished(start, goal)
        if found and found[0][4] < best.distances[-1] * (1 + 1e-12):
            unknowns, points = found
            best = UnitTrack(np.linspace(0, unknowns[4], len(points)), points, _extremal(unknowns))
    return best


def _fitted(polygon: Polygon) -> Array:
    """Return the unknowns of the extremal nearest to a polygon, by fitting c = c₀ + r (x sin α − y cos α)."""
    x, y = np.cumsum(polygon.sides, axis=0)[:-1].T
    reach = (polygon.lengths[1:] + polygon.lengths[:-1]) / 2
    columns = np.column_stack([reach, -y * reach, x * reach])
    c0, cosine, sine = np.linalg.lstsq(columns, polygon.turns)[0]
    heading = math.atan2(polygon.sides[0, 1], polygon.sides[0, 0]) - c0 * polygon.lengths[0] / 2
    return np.array([heading, c0, cosine, sine, polygon.length])


def _random_shots(goal: Array, length: float, random: np.random.Generator) -> list[Array]:
    """Return rough extremals to the goal that may be shorter than `length`, which also scales the starts."""
    bend = 2 * np.pi / min(length, 2 * np.pi)
    count = int(RANDOM_STARTS * min(1, 10 / length))  # Long shots cost more and hit less.
    starts = random.normal(size=(count, 5)) * [np.pi, 1.5 * bend, bend**2, bend**2, 0.1 * length]
    starts[:, 4] += 0.9 * length
    shots = (_solve(start, goal, length, 40 + int(4 * length), ROUGH_MISS) for start in starts)
    return [shot for shot in shots if shot is not None and 0 < shot[4] < length * (1 - 1e-3)]


def _polished(unknowns: Array, goal: Array) -> tuple[Array, Array] | None:
    """Return the unknowns to full accuracy and their track (N, 2), or None if shooting fails from here."""
    length = unknowns[4]
    steps = 2000 + int(100 * length)
    shot = _solve(unknowns, goal, length, steps, FINE_MISS)
    if shot is None or shot[4] <= 0:
        return None
    # An extremal that only the integrator's error brings to the goal does not survive a halved step.
    left, track = shoot(shot, goal, 2 * steps)
    return (shot, track) if np.linalg.norm(left / _scale(length)) < 10 * FINE_MISS else None


def _extremal(unknowns: Array) -> BallExtremal:
    """Return the extremal with these unknowns."""
    heading, c0, cosine, sine, _ = unknowns
    alpha = math.atan2(sine, cosine)
    return BallExtremal(math.remainder(heading - alpha, math.tau), c0, math.hypot(cosine, sine), alpha)


def _scale(length: float) -> Array:
    """Return how far a track of this length can move each part of the remainder."""
    return np.power(min(length, 1.0), [1, 1, 2, 2, 2])


def _solve(start: Array, goal: Array, length: float, steps: int, miss: float) -> Array | None:
    """Run Levenberg-Marquardt, on unknowns that are scaled to be of order 1."""
    unit, scale = min(length, 1.0) ** np.array([0.0, -1, -2, -2, 1]), _scale(length)

    def remainder(change: Array) -> Array:
        # The search runs about 1, not 0, where MINPACK's differences would vanish.
        return np.asarray(shoot(start + (change - 1) * unit, goal, steps)[0] / scale)

    change, _, info, *_ = leastsq(remainder, np.ones(5), full_output=True, maxfev=100, xtol=1e-13, factor=1)
    return start + (change - 1) * unit if np.linalg.norm(info["fvec"]) < miss else None
