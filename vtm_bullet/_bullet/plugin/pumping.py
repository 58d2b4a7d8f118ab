"""Notices a spring of the user's that gains energy because its torque is held over each step.

Held, a torque −k q lags by half a step, which is a damping of −k h / 2. In each half swing of length T, the
energy then grows by the share π² h / (2 T), less what the true damping takes.
"""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from ..._common.errors import warn
from ..._mechanism.mechanism import Mechanism
from ..._physics.dynamics import BASE_V

_GROWTH = math.log(1.4)  # Of the energy, before it is called pumping.
_SWINGS = 3  # The fewest growths in a row.
# A reference that is ramped up grows ever more slowly, and a free swing keeps its period.
_STEADY, _SAME_PERIOD, _EXPLAINED = 0.95, 0.1, 1.3
_NOISE = 1e-9  # [rad, or m]
_LONGEST = 4000


class _Turn(NamedTuple):
    time: float
    position: float
    force: float


class Pumping:
    """Call `watch` after each step in which the user's force has changed, and nothing but it acted."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._s = s = mechanism.s
        self._named = {
            BASE_V + j: (BASE_V + j + 1, f'joint "{x}"') for j, x in enumerate(mechanism.robot.joint_names)
        }
        for span in mechanism.spans:
            for k in range(3 if span.twist else 0):
                assert span.twist
                self._named[span.twist.start + k] = (
                    span.pose.start + k,
                    f'body "{span.name or mechanism.robot.name}"',
                )
        self._velocity: list[float] = s.velocity.tolist()
        self._turns: defaultdict[int, list[_Turn]] = defaultdict(list)
        self._time, self._warned = s.time, False

    def watch(self, now: float, step: float) -> None:
        """Note the turning points, and warn once if their swings grow as holding makes them."""
        before, after = self._velocity, self._s.velocity.tolist()
        for i in self._named:
            a, b = before[i], after[i]
            if a != b and a * b <= 0 and (a > 0, a < 0) != (b > 0, b < 0) and not self._warned:
                # A force that is renewed less often than each step has a longer hold, and more to gain.
                self._note(i, now - self._time, step)
        self._velocity, self._time = after, now

    def _note(self, i: int, span: float, step: float) -> None:
        s, (place, name), turns = self._s, self._named[i], self._turns[i]
        if not (speed := s.velocity[i]):
            turns.clear()
            return
        ago = span * speed / (speed - self._velocity[i])
        turns.append(_Turn(s.time - ago, s.position[place] - speed * ago / 2, s.external_force[i]))
        if len(turns) < 3:
            return
        if not _is_pumped(turns[-3:], max(span, step)) or len(turns) > _LONGEST:
            del turns[:-2]
            return
        swings = [abs(b.position - a.position) for a, b in pairwise(turns)]
        if len(swings) > _SWINGS and 2 * math.log(swings[-1] / swings[0]) > _GROWTH:
            half = (len(swings) - 1) // 2
            if math.log(swings[-1] / swings[-1 - half]) < _STEADY * math.log(swings[half] / swings[0]):
                del turns[0]
                return
            self._warned = True
            warn(
                f"The swing of {name} is growing because your torque is held over each step, as a digital controller's "
                'is. If it stands for a spring, give the joint a stiffness. With timing="pybullet" your loop is as '
                "stable as in plain PyBullet."
            )


def _is_pumped(turns: list[_Turn], hold: float) -> bool:
    a, b, c = turns
    first, second, period = abs(b.position - a.position), abs(c.position - b.position), c.time - b.time
    restoring = (c.force - b.force) * (c.position - b.position) < 0
    regular = period > 2 * hold and abs(period - (b.time - a.time)) < _SAME_PERIOD * period
    if not (restoring and regular and second > first > _NOISE):
        return False
    return 2 * math.log(second / first) < _EXPLAINED * math.pi**2 * hold / (2 * period)
