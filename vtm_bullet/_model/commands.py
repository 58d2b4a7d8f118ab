"""Commands: what is asked of a switch, and when."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from .._common import values
from .._common.errors import FieldError, choices
from .robot import Robot

ACTIONS = ("engage", "release")
TESTS = ("position_above", "position_below", "speed_above", "speed_below")


@dataclass(frozen=True)
class Condition:
    """True while `joint` is beyond one threshold. A position has a sign; a speed is a magnitude."""

    joint: str
    _: KW_ONLY
    position_above: float | None = None
    position_below: float | None = None
    speed_above: float | None = None
    speed_below: float | None = None

    def __post_init__(self) -> None:
        given = [test for test in TESTS if getattr(self, test) is not None]
        if len(given) != 1:
            raise FieldError(("joint",), f"needs exactly one threshold beside it: {', '.join(TESTS)}.")
        test = given[0]
        level = values.number(getattr(self, test), test, positive=test.startswith("speed"))
        values.store(self, **{test: level})


def threshold(condition: Condition) -> tuple[str, float]:
    """Return which of `TESTS` a condition makes, and at what level."""
    return next((test, getattr(condition, test)) for test in TESTS if getattr(condition, test) is not None)


@dataclass(frozen=True)
class Command:
    """Engage or release `switch` at the time `at` [s]; with `when`, at the first instant from then that it holds."""

    at: float
    action: Literal["engage", "release"]
    switch: str
    _: KW_ONLY
    when: Condition | None = None

    def __post_init__(self) -> None:
        values.store(self, at=values.number(self.at, "at", least=0))
        if self.action not in ACTIONS:
            raise FieldError(("action",), f"is {self.action!r}. {choices(self.action, ACTIONS)}")
        if not isinstance(self.when, Condition | None):
            raise FieldError(("when",), f'is {self.when!r}. Give Condition("joint", position_above=...).')


def checked_command(given: Any, switches: Mapping[str, object], robot: Robot) -> Command:
    """Return a `Command` from itself or from (at, action, switch), after checking the names in it."""
    if isinstance(given, list | tuple) and len(given) == 3:
        given = Command(*given)
    if not isinstance(given, Command):
        raise FieldError((), f'is {given!r}. Give a Command, or a triple such as (0.8, "engage", "elbow").')
    if not isinstance(given.switch, str) or given.switch not in switches:
        problem = f'names "{given.switch}", which is not a switch. {choices(given.switch, switches)}'
        raise FieldError((given.action,), problem)
    if given.when:
        robot.joint_index(given.when.joint, "when", "joint")
    return given
