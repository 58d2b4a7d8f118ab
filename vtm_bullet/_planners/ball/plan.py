"""The plate-ball problem: the shortest way to roll a ball between two poses, without slip or twist."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from ..._common import values
from ..._common.errors import FieldError
from ..._common.values import Array, Quaternion
from ..._physics.compiler import announcing
from ..._scenario.result import Result
from .extremal import BallExtremal
from .search import Track, shortest_track

FARTHEST = 1e6  # In radii. Beyond it, rounding the distance would spoil the attitude.
UPRIGHT: Quaternion = (0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class BallPath:
    """The shortest track found between two poses of a ball. It is not proved to be the shortest there is.

    Attributes:
        length: Of the track of the point of contact [m].
        radius: The ball's [m].
        start: The point of contact (x, y) at the start [m].
        start_orientation: The attitude there, as PyBullet reports it.
        goal: The point of contact at the goal [m].
        orientation: The attitude there.
    """

    length: float
    radius: float
    start: tuple[float, float]
    start_orientation: Quaternion
    goal: tuple[float, float]
    orientation: Quaternion
    _track: Track = field(repr=False)

    @property
    def extremal(self) -> BallExtremal | None:
        """The track for a unit ball from the origin; None if shooting failed and it is a polygon."""
        return self._track.extremal

    def track(self, count: int) -> Array:
        """Return `count` points of contact (count, 2) [m], evenly spaced from the start to the goal."""
        if isinstance(count, bool) or not isinstance(count, Integral) or count < 2:
            raise FieldError(("count",), f"is {count!r}. Give a whole number of at least 2.")
        return self._at(np.linspace(0, 1, count))

    def roll(self) -> Result:
        """Roll a solid ball of 1 kg along the track in PyBullet, from rest to rest, by forces alone."""
        from .rolling import roll  # Planning alone needs no PyBullet.

        return roll(self)

    def miss(self, result: Result) -> float:
        """Return how far from the goal a run of `roll()` ends: the larger of distance [m] and angle [rad]."""
        end = result.final["base"]
        turn = Rotation.from_quat(end["orientation"]) * Rotation.from_quat(self.orientation).inv()
        return max(math.dist(end["position"][:2], self.goal), float(turn.magnitude()))

    def _at(self, shares: Array) -> Array:
        """Return the points of contact (N, 2) at these shares (N,) of the length."""
        if not self.length:
            return np.tile(self.start, (len(shares), 1))
        return self.start + self.radius * self._curve(shares * self._track.distances[-1])

    @cached_property
    def _curve(self) -> Any:
        distances, points, extremal = self._track
        return make_interp_spline(distances, points, k=3 if extremal and len(points) > 2 else 1)


def plan_ball(
    goal: ArrayLike,
    orientation: ArrayLike,
    *,
    radius: float = 1.0,
    start: ArrayLike = (0.0, 0.0),
    start_orientation: ArrayLike = UPRIGHT,
) -> BallPath:
    """Return the shortest path found that rolls a ball on a level plane (z up) to a pose.

    Args:
        goal: Where the ball is to touch the plane, (x, y) [m].
        orientation: Its attitude there as PyBullet reports it, [x, y, z, w].
        radius: The ball's [m].
        start: Where it touches the plane at first [m].
        start_orientation: Its attitude there.
    """
    (x, y), (x0, y0) = values.array(goal, (2,), "goal").tolist(), values.array(start, (2,), "start").tolist()
    last, first = (
        values.quaternion(orientation, "orientation"),
        values.quaternion(start_orientation, "start_orientation"),
    )
    radius = values.number(radius, "radius", positive=True)
    if (distance := math.hypot(x - x0, y - y0) / radius) > FARTHEST:
        raise FieldError(("goal",), f"is {distance:.3g} radii away. Give one within {FARTHEST:g}.")
    turn = Rotation.from_quat(last) * Rotation.from_quat(first).inv()
    with announcing("Compiling the ball planner; this happens once and takes a few seconds."):
        track = shortest_track(np.array([x - x0, y - y0]) / radius, turn)
    return BallPath(radius * float(track.distances[-1]), radius, (x0, y0), first, (x, y), last, track)
