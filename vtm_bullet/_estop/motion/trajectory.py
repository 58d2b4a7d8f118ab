"""A program's joint trajectory: its rows, and the motion between them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..._common.values import Array
from .trajectory_file import TrajectoryFile


@dataclass(frozen=True)
class Origin:
    """How a trajectory was read."""

    named: TrajectoryFile
    files: tuple[Path, ...]  # all that were read
    notes: tuple[str, ...]  # what was left out or changed
    conditions: tuple[object, ...]  # what of the robot the reading depends on


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A program's joint positions, joined by a cubic spline. Beyond its ends it keeps its speed.

    Attributes:
        source: The file that it was read from.
        times: (N,) [s], from 0.
        positions: (N, n) [rad, or m].
        velocities: (N, n) as logged, and NaN for a joint that has none; None if the file has none.
    """

    source: Path
    times: Array
    positions: Array
    velocities: Array | None
    _origin: Origin

    def at(self, time: Array) -> tuple[Array, Array, Array]:
        """Return position, velocity and acceleration (..., n) at the times (...)."""
        inside = np.clip(time, 0.0, self.times[-1])
        beyond = (time - inside)[..., None]
        q, v, a = (self._spline(inside, order) for order in range(3))
        return q + v * beyond, v, np.where(beyond == 0, a, 0.0)

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline  # Slow to import, and many studies have no program.

        # Offsets keep a joint that stands still exactly still.
        spline = CubicSpline(self.times, self.positions - self.positions[0])
        spline.c[-1] += self.positions[0]
        return spline


def origin_of(trajectory: Trajectory) -> Origin:
    """Return how a trajectory was read."""
    return trajectory._origin  # noqa: SLF001


def trajectory_of(times: Array, positions: Array, velocities: Array | None, origin: Origin) -> Trajectory:
    """Return the trajectory through a file's rows."""
    return Trajectory(origin.named.file, times, positions, velocities, origin)
