"""A program's joint trajectory: its rows, and the motion between them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..._common.values import Array
from ..._model.parts import Joint
from .changes import about_smoothing, about_velocities
from .joint_motion import JointMotion, motion_of
from .smoothing import even_clock
from .trajectory_file import TrajectoryFile

LAST_MOMENT = 0.1  # s


@dataclass(frozen=True)
class Origin:
    """How a trajectory was read."""

    named: TrajectoryFile | None  # None if it was made from moves
    files: tuple[Path, ...]  # all that were read
    notes: tuple[str, ...]  # what was left out or changed
    conditions: tuple[object, ...]  # what of the robot the reading depends on
    joints: tuple[Joint, ...]  # one for each column
    unitless: tuple[str, ...] = ()  # joints whose column has no unit, beside others that are not in SI
    start: float = 0.0  # the first row's time in the file, unless its clock is a long-running one
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of the rigid joints in the file


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A program's joint positions, joined by cubics that stand still in waits. Beyond its ends it keeps its speed.

    Attributes:
        source: The file that it was read from, or that lists its moves.
        times: (N,) [s], from 0.
        positions: (N, n) [rad, or m]. With `smooth: auto`, these and the times are the smoothed ones.
        velocities: (N, n) as logged, and NaN for a joint that has none; None if the file has none.
    """

    source: Path
    times: Array
    positions: Array
    velocities: Array | None
    _origin: Origin
    _joints: tuple[JointMotion, ...]

    def at(self, time: Array) -> tuple[Array, Array, Array]:
        """Return position, velocity and acceleration (..., n) at the times (...)."""
        inside = np.minimum(np.maximum(time, 0.0), self.times[-1])
        beyond = (time - inside)[..., None]
        q, v, a = (self._spline(inside, order) for order in range(3))
        if not beyond.any():
            return q, v, a
        v = np.where((beyond > 0) & self._ends_still, 0.0, v)
        return q + v * beyond, v, np.where(beyond == 0, a, 0.0)

    @cached_property
    def _ends_still(self) -> Any:
        """(n,) the joints whose last speed is only noise: their rows of the last moment stay within it."""
        last = self.positions[max(np.searchsorted(self.times, self.times[-1] - LAST_MOMENT) - 1, 0) :]
        return np.ptp(last, axis=0) < [10 * each.noise.size for each in self._joints]

    @cached_property
    def _top_speed(self) -> float:
        return max(float(each.knots.peaks().max()) for each in self._joints)

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import PPoly  # Slow to import, and many studies have no program.

        # One polynomial on all the joints' knots is much quicker to evaluate than one for each.
        t = np.unique(np.concatenate([each.knots.t for each in self._joints]))
        curves = [each.knots.curve() for each in self._joints]
        terms = [[curve(t[:-1], order) / math.factorial(order) for curve in curves] for order in (3, 2, 1, 0)]
        return PPoly(np.transpose(terms, (0, 2, 1)), t)


def origin_of(trajectory: Trajectory) -> Origin:
    """Return how a trajectory was read."""
    return trajectory._origin  # noqa: SLF001


def speeds_at(trajectory: Trajectory, time: Array) -> Array:
    """Return the velocities of `Trajectory.at` alone."""
    v = trajectory._spline(np.clip(time, 0.0, trajectory.times[-1]), 1)  # noqa: SLF001
    return np.where((time > trajectory.times[-1])[..., None] & trajectory._ends_still, 0.0, v)  # noqa: SLF001


def top_speed(trajectory: Trajectory) -> float:
    """Return the greatest speed of any joint [rad/s, or m/s]."""
    return trajectory._top_speed  # noqa: SLF001


def joint_motions(trajectory: Trajectory) -> tuple[JointMotion, ...]:
    """Return each joint's curve, with how well the rows fix it."""
    return trajectory._joints  # noqa: SLF001


def is_smoothed(trajectory: Trajectory) -> bool:
    """Return whether its file is read with `smooth: auto`."""
    named = origin_of(trajectory).named
    return named is not None and named.smooth == "auto"


def slowed(trajectory: Trajectory, speed: float) -> Trajectory:
    """Return the same path at a share of its speed."""
    joints = tuple(
        replace(each, knots=replace(each.knots, t=each.knots.t / speed, v=each.knots.v * speed))
        for each in joint_motions(trajectory)
    )
    velocities = None if trajectory.velocities is None else trajectory.velocities * speed
    slower = replace(trajectory, times=trajectory.times / speed, velocities=velocities, _joints=joints)
    # In a slow enough run, every joint's last moment would look like noise.
    vars(slower)["_ends_still"] = trajectory._ends_still  # noqa: SLF001
    return slower


def trajectory_of(times: Array, positions: Array, velocities: Array | None, origin: Origin) -> Trajectory:
    """Return the trajectory through a file's rows, whose origin's notes also say what was made of them."""
    assert origin.named is not None
    file, smooth = origin.named.file, origin.named.smooth == "auto"
    clock = even_clock(times, positions) if smooth else times
    logged = np.full_like(positions, np.nan) if velocities is None else velocities
    joints = tuple(motion_of(clock, *each, smooth=smooth) for each in zip(positions.T, logged.T, strict=True))
    notes = about_velocities(joints, origin.joints)
    if smooth:
        notes += about_smoothing(times, clock, positions, joints, origin.joints)
        positions = np.column_stack([each.positions for each in joints])
    origin = replace(origin, notes=(*origin.notes, *notes))
    return Trajectory(file, clock, positions, velocities, origin, joints)
