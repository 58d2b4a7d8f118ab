"""Real brakes, clutches and drives: the piece of each one's course that applies now."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from .._common.errors import InputError
from .._model.drives import Drive, TorqueTable, Track, pieces
from .._model.robot import Robot
from .._model.switches import Restraint, holding_torque
from .._physics.dynamics import BASE_V
from .._physics.joint_laws import curve_lines
from .._physics.steppers import NOW
from .._physics.tree import JointRow
from .._physics.workspace import MAX_AXES, MAX_BRAKES, Workspace
from .timeline import tick

UNLIMITED = 1e100
# Each stick rounds a speed off. Where a reference ends, no feedback may be there to take out what that left.
LEFT_OVER = 1e-6

SavedBrakes = tuple[dict[str, float], dict[str, tuple[float, float]]]


class Brakes:
    """The brakes and clutches that have a torque. Each has a slot in the workspace, and a level from 0 to 1.

    Its `axis` is its joint, or for a clutch the column of its slip, counted from the first joint's.
    """

    def __init__(self, s: Workspace, restraints: Mapping[str, Restraint]) -> None:
        self._s = s
        self.real = {name: each.friction for name, each in restraints.items() if each.friction}
        if len(self.real) > MAX_BRAKES:
            raise InputError(f"There are {len(self.real)} brakes with a torque; the limit is {MAX_BRAKES}.")
        self.slot = {name: b for b, name in enumerate(self.real)}
        self.axis = {name: self._axis(restraints[name]) for name in self.real}
        self.full_at: dict[str, float] = {}  # for those that act
        self._rising: dict[str, float] = {}  # the same, for those that `update` has yet to find full
        s.brakes = len(self.real)
        for name, brake in self.real.items():
            b = self.slot[name]
            s.brake_column[b] = BASE_V + self.axis[name]
            s.brake_torque[b], s.brake_holding[b] = brake.torque, holding_torque(brake)
            corners, lines = curve_lines(brake.speed_curve)
            count = s.curve_count[b] = len(corners)
            s.curve_corner[b, :count], s.curve_line[b, :count] = corners, lines

    def _axis(self, acts: Restraint) -> int:
        s, (row,) = self._s, acts.rows
        assert isinstance(row, JointRow)
        if row.leader is None:
            return row.joint
        if (i := s.axes_end) == BASE_V + MAX_AXES:
            raise InputError(
                f"The joints and the clutches that can slip are more than {MAX_AXES}. Use fewer."
            )
        s.clutch_joint[i], s.clutch_leader[i], s.clutch_ratio[i] = (
            BASE_V + row.joint,
            BASE_V + row.leader,
            row.ratio,
        )
        s.axes_end = i + 1
        return i - BASE_V

    def saved(self) -> SavedBrakes:
        """Return what `restore` takes."""
        return self.work(), {
            name: (self._s.brake_start[self.slot[name]], at) for name, at in self.full_at.items()
        }

    def restore(self, saved: SavedBrakes) -> None:
        """Take up the work done, and the brakes that act."""
        (work, acting), s = saved, self._s
        s.brake_level[: s.brakes] = s.brake_rate[: s.brakes] = 0.0
        self.full_at = {name: times[1] for name, times in acting.items() if name in self.slot}
        self._rising = dict(self.full_at)
        for name, b in self.slot.items():
            s.Y[NOW, s.positions + s.columns + b] = work.get(name, 0.0)
            s.brake_start[b] = acting[name][0] if name in acting else 0.0

    def engage(self, name: str, time: float, *, at_once: bool) -> None:
        self._s.brake_start[self.slot[name]] = time
        self._rising[name] = self.full_at[name] = time if at_once else time + self.real[name].rise

    def release(self, name: str) -> None:
        del self.full_at[name]
        self._rising.pop(name, None)
        self._s.brake_level[self.slot[name]] = self._s.brake_rate[self.slot[name]] = 0.0

    def update(self, now: float) -> float:
        """Set each acting brake rising or full, and return when the next becomes full."""
        if not self._rising:
            return math.inf
        s, soonest, moment = self._s, math.inf, now + tick(now)
        for name, full_at in list(self._rising.items()):
            b = self.slot[name]
            if full_at > moment:
                s.brake_level[b], s.brake_rate[b] = 0.0, 1 / self.real[name].rise
                soonest = min(soonest, full_at)
            else:
                s.brake_level[b], s.brake_rate[b] = 1.0, 0.0
                del self._rising[name]
        return soonest

    def closed_joints(self, now: float) -> set[int]:
        """Return the joints on which a working brake is full."""
        full = (name for name, full_at in self.full_at.items() if full_at <= now + tick(now))
        return {self.axis[name] for name in full if self.grips(name)}

    def grips(self, name: str) -> bool:
        """Return whether a brake has any torque; one that has failed has none."""
        return bool(self._s.brake_holding[self.slot[name]] > 0)

    def on(self, joint: int) -> str | None:
        """Return the first of the brakes that act on a joint."""
        return next((name for name in self.full_at if self.axis[name] == joint), None)

    def work(self) -> dict[str, float]:
        """Return the energy that each brake's friction has taken [J]."""
        start = self._s.positions + self._s.columns
        return {name: float(self._s.Y[NOW, start + b]) for name, b in self.slot.items()}


class Servo(NamedTuple):
    """Follows  position + velocity · (t − start),  or with no position the velocity alone."""

    start: float
    position: float | None
    velocity: float
    bandwidth: float
    torque_limit: float | None


class Drives:
    """The joints' drives. `tracked` goes by column from the first joint's on."""

    def __init__(self, s: Workspace, robot: Robot, drives: Mapping[str, Drive | Servo]) -> None:
        self._s, self._joints = s, robot.joint_names
        self._drives: dict[int, TorqueTable | Track | Servo] = {}
        self.tracked = s.axis_mask(s.tracked)
        self.restore(drives)

    @property
    def any(self) -> bool:
        return bool(self._drives)

    def saved(self) -> dict[str, Drive | Servo]:
        """Return the drives by joint name."""
        return {self._joints[j]: drive for j, drive in self._drives.items()}

    def restore(self, drives: Mapping[str, Drive | Servo]) -> None:
        """Have just these drives."""
        self.cut()
        for name in filter(self._joints.__contains__, drives):
            self.put(self._joints.index(name), drives[name])

    def put(self, j: int, drive: Drive | Servo | None) -> bool:
        """Give a joint a drive, or none. Return whether the equations of motion must be chosen anew."""
        s, i, before = self._s, BASE_V + j, self._drives.pop(j, None)
        if drive is None:
            s.driven[i] = self.tracked[j] = False
            return before is not None
        self._drives[j] = (
            drive if isinstance(drive, TorqueTable | Track | Servo) else TorqueTable([0], [drive])
        )
        s.driven[i] = not isinstance(drive, Track | Servo)
        if isinstance(drive, Track | Servo):
            s.bandwidth[i], s.breakaway[i] = drive.bandwidth, not isinstance(drive, Track) or drive.breakaway
            s.torque_limit[i] = UNLIMITED if drive.torque_limit is None else drive.torque_limit
        if isinstance(drive, Servo):
            s.speed_only[i], s.piece_start[i], s.force_changed = drive.position is None, drive.start, True
            s.piece[i, :2], s.piece[i, 2:] = (drive.position or 0.0, drive.velocity), 0.0
        return not isinstance(before, Servo)

    def cut(self) -> None:
        """Take the power off all drives, for good."""
        self._drives.clear()
        self._s.driven[:] = self.tracked[:] = False

    def update(self, now: float, braked: set[int]) -> float:
        """Load each drive's present piece, and return when the next one starts."""
        s, soonest, moment = self._s, math.inf, now + tick(now)
        for j, drive in self._drives.items():
            if isinstance(drive, Servo):
                self.tracked[j] = j not in braked
                continue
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
