"""Whether the commands' conditions hold, and stopping the integrator where that changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

from .._common.values import Array
from .._model.commands import Command, Condition
from .._model.robot import Robot
from .._physics.dynamics import BASE_V
from .._physics.integrator import FIRED, REACHED
from .._physics.steppers import NOW
from .._physics.watches import watch_position, watch_velocity
from .._physics.workspace import Workspace
from .moment import Moment
from .timeline import Timeline
from .waiting import Gauge, Waiting

# The pairs of links that pressed on each other in the last step, both ways round. What is not ours is "".
Pressed = Collection[tuple[str, str]]

_FOUND = 1e-12  # How closely the instant at which a function turns is found, relative to 1 + time.


class _Instant(NamedTuple):
    state: Array
    peak: Array
    time: float
    rest_since: float


class Conditions:
    """Fires a timeline's watched commands, and arms again those that repeat.

    Attributes:
        pressed: Gives None until the world has taken a step.
        has_functions, has_touches: Whether such conditions were waiting at the last `watch`.
    """

    def __init__(self, s: Workspace, robot: Robot, timeline: Timeline) -> None:
        self._s, self._robot, self._timeline = s, robot, timeline
        self.pressed: Callable[[], Pressed | None] = lambda: None
        self.has_functions = self.has_touches = False

    def fire(self) -> bool:
        """Issue the commands whose conditions hold, and return whether there were any."""
        timeline = self._timeline
        if timeline.spent:
            for number in self._found(timeline.spent, holding=False):
                timeline.rearm(number)
        if not timeline.watched:
            return False
        met = self._found(timeline.watched, holding=True)
        for number in met:
            timeline.fire(number, self._s.time)
        return bool(met)

    def have_turned(self, kind: Callable[[object], bool]) -> bool:
        """Return whether a condition of some kind has come true, or a spent one false.

        Only functions and contacts count, as the integrator watches the joints.
        """
        watched, spent = self._timeline.watched.others.values(), self._timeline.spent.others.values()
        return any(self._holds(each) for each in watched if kind(each.when)) or any(
            not self._holds(each) for each in spent if kind(each.when)
        )

    def watch(self) -> None:
        """Have the integrator also stop where a joint crosses a condition's threshold."""
        self.has_functions = self.has_touches = False
        for waiting, sign in ((self._timeline.watched, 1.0), (self._timeline.spent, -1.0)):
            for command in waiting.others.values():
                if isinstance(command.when, Condition):
                    self.has_touches = True
                else:
                    self.has_functions = True
            for (joint, test), levels in waiting.levels.items():
                side = sign * (-1.0 if test.endswith("above") else 1.0)
                # No other threshold can be reached without crossing the nearest.
                self._watch(joint, test, side, levels[0 if side < 0 else -1][0])

    def advance(self, until: float) -> int:
        """Do as `Workspace.advance`, but stop where a function's answer turns. That is found by halving."""
        s, early = self._s, self._instant()
        status = s.advance(until)
        if status not in (REACHED, FIRED) or not self.have_turned(callable):
            return status
        late = self._instant()
        while late.time - early.time > _FOUND * (1 + late.time):
            self._go_to(early)
            status = s.advance((early.time + late.time) / 2)
            if self.have_turned(callable):
                late = self._instant()
            elif status != REACHED:
                return status
            else:
                early = self._instant()
        self._go_to(late)
        return FIRED

    def _instant(self) -> _Instant:
        s = self._s
        return _Instant(s.Y[NOW].copy(), s.peak.copy(), s.time, s.rest_since)

    def _go_to(self, instant: _Instant) -> None:
        s = self._s
        s.Y[NOW], s.peak[:], s.time, s.rest_since = instant
        s.evaluated = False

    def _watch(self, joint: str, test: str, side: float, level: float) -> None:
        s, i = self._s, BASE_V + self._robot.joint_names.index(joint)
        if test.startswith("position"):
            watch_position(s, i, side, level)
        elif test.startswith("velocity"):
            watch_velocity(s, i, side, level)
        elif side < 0:
            watch_velocity(s, i, -1.0, level)
            watch_velocity(s, i, 1.0, -level)
        else:
            side = math.copysign(1.0, s.velocity[i])
            watch_velocity(s, i, side, side * level)

    def _found(self, waiting: Waiting, *, holding: bool) -> list[int]:
        """Return, in order, the numbers of the commands whose conditions hold, or else of those whose do not."""
        numbers = [number for number, each in waiting.others.items() if self._holds(each) == holding]
        for gauge in waiting.levels:
            numbers += waiting.numbers(gauge, self._value(gauge), holding=holding)
        return sorted(numbers)

    def _value(self, gauge: Gauge) -> float:
        s, j, test = self._s, self._robot.joint_names.index(gauge[0]), gauge[1]
        value = float(s.joint_q[j] if test.startswith("position") else s.joint_v[j])
        return abs(value) if test.startswith("speed") else value

    def _holds(self, command: Command) -> bool:
        """Return whether a function or a contact does."""
        when = command.when
        assert when is not None
        if isinstance(when, Condition):
            return self._touch_holds(when)
        return bool(when(Moment(self._s, self._robot)))

    def _touch_holds(self, when: Condition) -> bool:
        if (pressed := self.pressed()) is None:
            return False
        others = (other for link, other in pressed if link == (when.touching or when.not_touching))
        touches = any(
            when.against in (None, other) or other.startswith(f"{when.against}.") for other in others
        )
        return touches == (when.touching is not None)
