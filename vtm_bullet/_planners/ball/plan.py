"""The plate-ball problem: the shortest way to roll a ball between two poses, without slip or twist."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from ..._common import values
from ..._common.errors import FieldError, InputError
from ..._common.progress import progress_bar
from ..._common.values import Array, Quaternion
from ..._model.robot import GRAVITY
from ..._model.switches import RollingBall
from ..._physics.compiler import announcing
from ..._scenario.result import Result
from ..scaling import scaled_model
from .extremal import BallExtremal
from .search import UnitTrack, shortest_track

FARTHEST = 1e6  # In radii. Beyond it, rounding the distance would spoil the attitude.
UPRIGHT: Quaternion = (0.0, 0.0, 0.0, 1.0)
ROLLING_MASS = 7 / 5  # m + I/ρ² of a solid ball of 1 kg.
STEP = 1 / 240
LONGEST = 2000  # The longest path to simulate, in radii.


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
    _track: UnitTrack = field(repr=False)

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
        """Roll a solid ball of 1 kg along the track in PyBullet, from rest to rest, by forces alone.

        The forces are worked out beforehand, and nothing corrects them on the way.
        """
        # Planning alone needs no PyBullet.
        from ..._bullet.loading.load import load_urdf
        from ..._bullet.plugin.controller import SwitchingController
        from ..._bullet.quiet import own_client, p

        if self.length > LONGEST * self.radius:
            raise InputError(
                f"The path is longer than {LONGEST} radii, too long to simulate. Roll a part of it."
            )
        model, forces = scaled_model("ball", self.radius, 1.0), _forces(self._at(_pace(self._track)))
        with own_client() as client:
            p.setGravity(*GRAVITY, physicsClientId=client)
            p.setTimeStep(STEP, physicsClientId=client)
            center, attitude = (*self.start, self.radius), self.start_orientation
            body = load_urdf(model, fixed_base=False, position=center, orientation=attitude, client=client)
            grip = RollingBall("ball", radius=self.radius, twist=False, engaged=True)
            controller = SwitchingController(body, {"grip": grip}, client=client)
            with progress_bar(len(forces), "Rolling", unit=" steps") as bar:
                for x, y in forces.tolist():
                    center = p.getBasePositionAndOrientation(body, physicsClientId=client)[0]
                    p.applyExternalForce(body, -1, (x, y, 0), center, p.WORLD_FRAME, physicsClientId=client)
                    controller.step()
                    bar.update()
            return controller.result()

    def miss(self, result: Result) -> float:
        """Return how far from the goal a run of `roll()` ends: the larger of distance [m] and angle [rad]."""
        end = result.final["base"]
        turn = Rotation.from_quat(end["orientation"]) * Rotation.from_quat(self.orientation).inv()
        return max(math.dist(end["position"][:2], self.goal), float(turn.magnitude()))

    def _at(self, shares: Array) -> Array:
        """Return the points of contact (N, 2) at these shares (N,) of the length."""
        if not self.length:
            return np.tile(self.start, (len(shares), 1))
        distances, points, extremal = self._track
        curve = make_interp_spline(distances, points, k=3 if extremal and len(points) > 2 else 1)
        return np.asarray(self.start + self.radius * curve(shares * distances[-1]))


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
    last = values.quaternion(orientation, "orientation")
    first = values.quaternion(start_orientation, "start_orientation")
    radius = values.number(radius, "radius", positive=True)
    if (distance := math.hypot(x - x0, y - y0) / radius) > FARTHEST:
        raise FieldError(("goal",), f"is {distance:.3g} radii away. Give one within {FARTHEST:g}.")
    turn = Rotation.from_quat(last) * Rotation.from_quat(first).inv()
    with announcing("Compiling the ball planner; this happens once and takes a few seconds."):
        track = shortest_track(np.array([x - x0, y - y0]) / radius, turn)
    return BallPath(radius * float(track.distances[-1]), radius, (x0, y0), first, (x, y), last, track)


def _forces(points: Array) -> Array:
    """Return the force (N, 2) of each step that takes the ball through `points`, from rest to rest.

    Forces that are level within each step make the track a quadratic B-spline, and they are the second
    differences of its control points. These lie off the track by an eighth of that, so the spline lies on it.
    """
    points = np.pad(points, ((2, 2), (0, 0)), mode="edge")
    control = np.pad(points[1:-1] - np.diff(points, 2, axis=0) / 8, ((1, 1), (0, 0)), mode="edge")
    control[:2], control[-2:] = points[0], points[-1]
    return ROLLING_MASS * np.diff(control, 2, axis=0) / STEP**2


def _pace(track: UnitTrack) -> Array:
    """Return the share of the length that is done at each step: a radius a second, and slower in bends."""
    distances, points, _ = track
    sides = np.diff(points, axis=0) @ [1, 1j]
    turns = np.pad(np.abs(np.angle(sides[1:] * sides[:-1].conj())), 1)
    seconds = np.cumsum(np.append(0, np.abs(sides) + (turns[1:] + turns[:-1]) / 4))
    s = np.linspace(0, 1, round(max(seconds[-1], 2) / STEP))
    done: Array = np.interp(s**3 * (10 - 15 * s + 6 * s**2) * seconds[-1], seconds, distances)
    return done / float(distances[-1] or 1)
