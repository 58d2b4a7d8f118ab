"""Commands: what is asked of a switch, and when."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal

from .._common.errors import FieldError, choices
from .._common.values import instance
from .._formats.checked import Checked, section
from .._formats.fields import Choice, JointQuantity, Quantity, Text
from .._formats.units import ANGLE, ANGULAR_SPEED, TIME
from .robot import Robot

ACTIONS = ("engage", "release")
TESTS = ("position_above", "position_below", "speed_above", "speed_below")

_POSITION = JointQuantity("A position, with its sign.", ANGLE)
_SPEED = JointQuantity("A speed, in either direction.", ANGULAR_SPEED, positive=True)


@dataclass(frozen=True)
class Condition(Checked):
    """True while a joint is beyond a threshold. Give exactly one of the four."""

    joint: Annotated[str, Text("The joint that is watched.")]
    _: KW_ONLY
    position_above: Annotated[float | None, _POSITION] = None
    position_below: Annotated[float | None, _POSITION] = None
    speed_above: Annotated[float | None, _SPEED] = None
    speed_below: Annotated[float | None, _SPEED] = None

    def __post_init__(self) -> None:
        if sum(getattr(self, test) is not None for test in TESTS) != 1:
            raise FieldError(("joint",), f"needs exactly one threshold beside it: {', '.join(TESTS)}.")
        super().__post_init__()


_WHEN = section(
    "A joint and one threshold. The command is given once, as soon as this holds.",
    Condition,
    check=instance(Condition, 'Condition("joint", position_above=...)'),
)


@dataclass(frozen=True)
class Command(Checked):
    """Engages or releases a switch, at a time or on a condition.

    Attributes:
        switch: The switch's name.
    """

    at: Annotated[float, Quantity("When; with a condition, from when it is watched.", TIME, least=0)]
    action: Annotated[Literal["engage", "release"], Choice("Engage or release.", ACTIONS)]
    switch: str
    _: KW_ONLY
    when: Annotated[Condition | None, _WHEN] = None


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
