"""The shortest track of a unit ball from the origin to a goal (x, y, qx, qy, qz, qw), by both methods."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..._common.errors import SimulationError
from ..._common.values import Array
from . import shooting
from .extremal import BallExtremal
from .polygon import detour, refine, shortest_polygons

STRAIGHT = 1e-9  # A straight roll that misses by less [rad] is taken; a shorter one must miss by less still.
# Sizes in radii. A smaller goal drowns in rounding, and is magnified. Of a longer roll only the end is
# steered: a detour over the last L radii costs about 30/L, so this loses under 0.01%.
SMALLEST, LONGEST = 0.015, 400.0


class Track(NamedTuple):
    """Points (N, 2) at the distances (N,) along a track: an extremal's samples, or a polygon's corners."""

    distances: Array
    points: Array
    extremal: BallExtremal | None


def rolled(offset: Array) -> Rotation:
    """Return the turn of a unit ball that rolls straight by `offset` (2,) or (N, 2)."""
    return Rotation.from_rotvec(offset @ np.array([[0.0, 1, 0], [-1, 0, 0]]))


def shortest_track(position: Array, attitude: Rotation) -> Track:
    """Return the shortest track found."""
    distance = math.hypot(*position)
    goal = np.concatenate([position, attitude.as_quat()])
    if (attitude * rolled(-position)).magnitude() <= 1e-15 + STRAIGHT * min(distance, 1):
        line = BallExtremal(0, 0, 0, math.atan2(position[1], position[0]))
        return Track(np.array([0, distance]), np.array([[0, 0], position]), line)
    if distance > LONGEST + 1:
        return _after_straight_roll(position, attitude, position * (1 - LONGEST / distance))
    if (size := distance + detour(goal)) < SMALLEST:
        return _magnified(position, attitude, SMALLEST / size)
    return _search(goal)


def _after_straight_roll(position: Array, attitude: Rotation, lead: Array) -> Track:
    rest = _search(np.append(position - lead, (attitude * rolled(-lead)).as_quat()), smooth=False)
    return _polygon(np.vstack([lead, np.diff(rest.points, axis=0)]))


def _magnified(position: Array, attitude: Rotation, factor: float) -> Track:
    """Scale a tiny goal up and its track down: twist goes as size², tilt beyond plain rolling as size³."""
    plain = rolled(position).as_rotvec()
    turn = factor * plain + (attitude.as_rotvec() - plain) * factor ** np.array([3, 3, 2])
    distances, points, extremal = _search(np.append(factor * position, Rotation.from_rotvec(turn).as_quat()))
    if extremal:
        extremal = replace(extremal, c0=extremal.c0 * factor, r=extremal.r * factor**2)
    return Track(distances / factor, points / factor, extremal)


def _polygon(sides: Array) -> Track:
    return Track(np.cumsum(np.append(0, np.hypot(*sides.T))), np.cumsum(np.vstack([[0, 0], sides]), 0), None)


def _search(goal: Array, *, smooth: bool = True) -> Track:
    random = np.random.default_rng(0)  # The same goal always gets the same track.
    polygons = shortest_polygons(goal, random)
    if not polygons:
        raise SimulationError("No rolling path to this goal was found. Move the goal slightly and try again.")
    polygon = refine(polygons[0], goal, 3e-7)
    best = _polygon(polygon.sides)
    if not smooth:
        return best
    starts = [shooting.fitted(each) for each in (polygon, *polygons[1:3])]
    rough = sorted(shooting.random_shots(goal, polygon.length, random), key=lambda shot: shot[4])
    for start in starts + rough[:3]:
        found = shooting.polished(start, goal)
        if found and found[0][4] < best.distances[-1] * (1 + 1e-12):
            unknowns, points = found
            best = Track(np.linspace(0, unknowns[4], len(points)), points, shooting.extremal(unknowns))
    return best
