"""Thresholds on the state at which the integrator must stop."""

from __future__ import annotations

import math

from .._common.errors import InputError
from .._model.commands import Condition, threshold
from .._physics.dynamics import BASE_Q, BASE_V
from .._physics.workspace import MAX_WATCHES, Workspace

# How far past its threshold an event may be found, relative to 1 + |threshold|.
POSITION_SLACK = 1e-12
SPEED_SLACK = 1e-11


class Watches:
    """Fills a workspace's watches. Each says that a joint's position or velocity stays on one `side` of a level."""

    def __init__(self, s: Workspace) -> None:
        self._s = s
        self._speeds = s.columns + 1 + BASE_V
        self._list: list[tuple[int, float, float]] = []

    def position(self, joint: int, side: float, level: float) -> None:
        if math.isfinite(level):
            self._list.append((BASE_Q + joint, level, side / (POSITION_SLACK * (1 + abs(level) / 100))))

    def velocity(self, joint: int, side: float, level: float) -> None:
        self._list.append((self._speeds + joint, level, side / (SPEED_SLACK * (1 + abs(level)))))

    def condition(self, joint: int, condition: Condition) -> None:
        """Watch for a condition that is false now to come true."""
        test, level = threshold(condition)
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


def is_met(condition: Condition, position: float, velocity: float) -> bool:
    """Return whether a joint is at or beyond the condition's threshold."""
    test, level = threshold(condition)
    value = position if test.startswith("position") else abs(velocity)
    return value >= level if test.endswith("above") else value <= level
