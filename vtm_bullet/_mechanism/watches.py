"""Thresholds on the state at which the integrator must stop."""

from __future__ import annotations

import math

from .._common.errors import InputError
from .._model.commands import TESTS, Command
from .._physics.dynamics import BASE_Q, BASE_V
from .._physics.workspace import MAX_WATCHES, Workspace

# How far past its threshold an event may be found, relative to 1 + |threshold|.
POSITION_SLACK = 1e-12
SPEED_SLACK = 1e-11


class Watches:
    """Fills a workspace's watches. Each says that a joint's position or velocity stays on one `side` of a level."""

    def __init__(self, s: Workspace, joints: tuple[str, ...]) -> None:
        self._s, self._joints = s, joints
        self._speeds = s.columns + 1 + BASE_V
        self._list: list[tuple[int, float, float]] = []

    def position(self, joint: int, side: float, level: float) -> None:
        if math.isfinite(level):
            self._list.append((BASE_Q + joint, level, side / (POSITION_SLACK * (1 + abs(level) / 100))))

    def velocity(self, joint: int, side: float, level: float) -> None:
        self._list.append((self._speeds + joint, level, side / (SPEED_SLACK * (1 + abs(level)))))

    def condition(self, command: Command) -> None:
        """Watch for a command's condition, which is false now, to come true."""
        joint, test, level = self._threshold(command)
        if test.startswith("position"):
            self.position(joint, -1.0 if test == "position_above" else 1.0, level)
        elif test == "speed_above":
            self.velocity(joint, -1.0, level)
            self.velocity(joint, 1.0, -level)
        else:
            side = math.copysign(1.0, self._s.velocity[BASE_V + joint])
            self.velocity(joint, side, side * level)

    def load(self) -> None:
        """Replace the workspace's watches by those given since the last call."""
        s, count = self._s, len(self._list)
        if count > MAX_WATCHES:
            raise InputError(f"Limits, brakes and conditions need over {MAX_WATCHES} thresholds. Use fewer.")
        if count:
            s.watch_index[:count], s.watch_level[:count], s.watch_gain[:count] = zip(*self._list, strict=True)
        s.watches = count
        self._list.clear()

    def is_met(self, command: Command) -> bool:
        """Return whether the joint in a command's condition is at or beyond its threshold."""
        j, test, level = self._threshold(command)
        q, v = self._s.position[BASE_Q + j], self._s.velocity[BASE_V + j]
        value = q if test.startswith("position") else abs(v)
        return bool(value >= level if test.endswith("above") else value <= level)

    def _threshold(self, command: Command) -> tuple[int, str, float]:
        """Return the joint that a command watches, which of `TESTS` it makes, and at what level."""
        assert command.when is not None
        test = next(test for test in TESTS if getattr(command.when, test) is not None)
        return self._joints.index(command.when.joint), test, getattr(command.when, test)
