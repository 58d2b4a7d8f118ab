"""Real brakes and drives: the piece of each one's course that applies now."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from .._common.errors import InputError
from .._model.drives import Drive, TorqueTable, Track, pieces
from .._model.robot import Robot
from .._model.switches import Restraint, holding_torque
from .._physics.dynamics import BASE_V
from .._physics.joint_laws import curve_lines
from .._physics.steppers import NOW
from .._physics.workspace import MAX_BRAKES, Workspace
from .timeline import tick

UNLIMITED = 1e100
# Each stick rounds a speed off. Where a reference ends, no feedback may be there to take out what that left.
LEFT_OVER = 1e-6


class Brakes:
    """The brakes that have a torque. Each has a slot in the workspace, and a level from 0 to 1."""

    def __init__(self, s: Workspace, restraints: Mapping[str, Restraint]) -> None:
        self._s = s
        self.real = {name: each.friction for name, each in restraints.items() if each.friction}
        if len(self.real) > MAX_BRAKES:
            raise InputError(f"There are {len(self.real)} brakes with a torque; the limit is {MAX_BRAKES}.")
        self.slot = {name: b for b, name in enumerate(self.real)}
        self.joint = {name: each.joint for name, each in restraints.items() if each.joint is not None}
        self.full_at: dict[str, float] = {}  # for those that act
        s.brakes = len(self.real)
        for name, brake in self.real.items():
            b = self.slot[name]
            s.brake_column[b] = BASE_V + self.joint[name]
            s.brake_torque[b], s.brake_holding[b] = brake.torque, holding_torque(brake)
            corners, lines = curve_lines(brake.speed_curve)
            count = s.curve_count[b] = len(corners)
            s.curve_corner[b, :count], s.curve_line[b, :count] = corners, lines

    def engage(self, name: str, time: float, *, at_once: bool) -> None:
        self._s.brake_start[self.slot[name]] = time
        self.full_at[name] = time if at_once else time + self.real[name].rise

    def release(self, name: str) -> None:
        del self.full_at[name]
        self._s.brake_level[self.slot[name]] = self._s.brake_rate[self.slot[name]] = 0.0

    def update(self, now: float) -> float:
        """Set each acting brake rising or full, and return when the next becomes full."""
        s, soonest = self._s, math.inf
        for name, full_at in self.full_at.items():
            b, rising = self.slot[name], full_at > now + tick(now)
            s.brake_level[b], s.brake_rate[b] = (0.0, 1 / self.real[name].rise) if rising else (1.0, 0.0)
            soonest = min(soonest, full_at) if rising else soonest
        return soonest

    def closed_joints(self, now: float) -> set[int]:
        """Return the joints on which a working brake is full."""
        full = (name for name, full_at in self.full_at.items() if full_at <= now + tick(now))
        return {self.joint[name] for name in full if self.grips(name)}

    def grips(self, name: str) -> bool:
        """Return whether a brake has any torque; one that has failed has none."""
        return bool(self._s.brake_holding[self.slot[name]] > 0)

    def on(self, joint: int) -> str | None:
        """Return the first of the brakes that act on a joint."""
        return next((name for name in self.full_at if self.joint[name] == joint), None)

    def work(self) -> dict[str, float]:
        """Return the energy that each brake's friction has taken [J]."""
        start = 2 * self._s.columns + 1
        return {name: float(self._s.Y[NOW, start + b]) for name, b in self.slot.items()}


class Drives:
    """The joints' drives."""

    def __init__(self, s: Workspace, robot: Robot, drives: Mapping[str, Drive]) -> None:
        self._s = s
        self._drives = {
            robot.joint_names.index(name): each
            if isinstance(each, TorqueTable | Track)
            else TorqueTable([0], [each])
            for name, each in drives.items()
        }
        self.tracked = np.zeros(len(robot.joint_names), dtype=bool)
        for j, drive in self._drives.items():
            s.driven[BASE_V + j] = isinstance(drive, TorqueTable)
            if isinstance(drive, Track):
                s.bandwidth[BASE_V + j] = drive.bandwidth
                s.breakaway[BASE_V + j] = drive.breakaway
                s.torque_limit[BASE_V + j] = UNLIMITED if drive.torque_limit is None else drive.torque_limit

    def cut(self) -> None:
        """Take the power off all drives, for good."""
        self._drives.clear()
        self._s.driven[:] = self.tracked[:] = False

    def update(self, now: float, braked: set[int]) -> float:
        """Load each drive's present piece, and return when the next one starts."""
        s, soonest, moment = self._s, math.inf, now + tick(now)
        for j, drive in self._drives.items():
            if isinstance(drive, Track):
                until = math.inf if drive.until is None else drive.until
                self.tracked[j] = until > moment and j not in braked
                if not self.tracked[j]:
                    continue
                soonest = min(soonest, until)
            starts, coefficients = pieces(drive)
            k = int(starts.searchsorted(moment, side="right"))
            s.piece_start[BASE_V + j], s.piece[BASE_V + j] = starts[k - 1], coefficients[k - 1]
            if k < len(starts):
                soonest = min(soonest, float(starts[k]))
            elif self.tracked[j] and s.breakaway[BASE_V + j] and abs(s.velocity[BASE_V + j]) < LEFT_OVER:
                s.velocity[BASE_V + j] = 0.0
        return soonest
