"""Switches as data: each lists the motions it forbids, and both engines do the rest."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError
from .._common.values import Amount, Array, Takes, TakesVector, Vector, by_name, default
from .._formats.checked import Checked, section
from .._formats.fields import (
    Choice,
    Flag,
    Integer,
    JointQuantity,
    Levels,
    ListOf,
    Pair,
    Quantity,
    Tagged,
    Text,
    direction,
    vector,
)
from .._formats.units import ANGULAR_SPEED, FORCE, FRACTION, LENGTH, TIME, TORQUE
from .._physics.rows import FIXED, WITH_BODY, WITH_OTHER, WORLD
from .._physics.tree import BodyRow, ConstraintRow, JointRow
from .._physics.workspace import MAX_CURVE_POINTS
from .lumping import Frame, axes_about
from .parts import IDENTITY, ORIGIN
from .parts import Curve as Curve
from .robot import Robot

# Each kind of switch in this file, by its `type` in a scenario file: KnifeEdge is "knife_edge".
SWITCHES: dict[str, type[Switch]] = {}

POINT = vector("The point, in the link's frame; its origin by default.", LENGTH)
_LINK = Text("The link that it acts on.")
_TO = Text("The link to hold on to, of any body. By default it holds on to the world.")
_JOINT = Text("The joint that it acts on.")
AXES = ("x", "y", "z", "rx", "ry", "rz")


class Tie(NamedTuple):
    """A link is held to the link `to`, or to the world: wholly, or at its point `pivot`. PyBullet can do that too."""

    to: str | None
    pivot: Vector | None


class Restraint(NamedTuple):
    """What a switch does to one robot. Every kind answers with this, so no engine asks which kind it has."""

    rows: Sequence[ConstraintRow]  # the motions that it forbids, or resists
    link: str  # the link that it holds
    joint: int | None = None  # the joint, if it acts on one
    friction: Slipping | None = None  # the figures with which it can slip; without them it is ideal
    tie: Tie | None = None
    side: float = 0.0  # ±1 if it forbids only the motion against that direction
    meets: Vector | None = (
        None  # the point that it holds, on the other body, if that is not where it finds it
    )
    untold: bool = (
        False  # whether contacts are solved again for it, as PyBullet's solver cannot be told of it
    )


@dataclass(frozen=True, kw_only=True)
class Switch(Checked, ABC):
    """What all switches share."""

    delay: Annotated[float, Quantity("From the command to engage until it acts.", TIME, least=0)] = 0.0
    release_time: Annotated[
        float, Quantity("From the command to release until it lets go.", TIME, least=0)
    ] = 0.0
    engaged: Annotated[bool, Flag("Whether it already acts in full at the start.")] = False
    channel: Annotated[
        int | None, Integer("Its channel on a rig, from 0. By default channels go in the order listed.")
    ] = None

    break_force: Annotated[
        float | None, Quantity("It lets go under a greater force.", FORCE, positive=True)
    ] = None
    break_torque: Annotated[
        float | None, Quantity("Or under a greater torque, about its link's origin.", TORQUE, positive=True)
    ] = None

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__ and "_restraint" in vars(cls):
            SWITCHES[re.sub("(?<=.)(?=[A-Z])", "_", cls.__name__).lower()] = cls

    @abstractmethod
    def _restraint(self, robot: Robot) -> Restraint:
        """Return what the switch does to this robot."""


def _curve(given: Any, *path: str | int) -> Curve:
    if isinstance(given, list | tuple) and not given:
        return ()
    speed, share = values.array(given, (None, 2), *path).T
    if (
        not 0 < len(speed) <= MAX_CURVE_POINTS
        or speed[0] < 0
        or (np.diff(speed) <= 0).any()
        or share.min() < 0
    ):
        problem = (
            f"needs up to {MAX_CURVE_POINTS} pairs of speed and share, none negative, with rising speeds."
        )
        raise FieldError(path, problem)
    return tuple(zip(speed.tolist(), share.tolist(), strict=True))


_SPEED_CURVE = ListOf(
    "The share of the torque at rising speeds of the joint: linear between them, and level beyond them.",
    Pair("A speed, and the share of the torque.", JointQuantity("", ANGULAR_SPEED), Quantity("", FRACTION)),
    check=_curve,
)


@dataclass(frozen=True, kw_only=True)
class Slipping(Switch):
    """What brakes and clutches share."""

    torque: Annotated[
        float | None,
        JointQuantity(
            "The sliding torque. Without it the switch is ideal, and never slips.", TORQUE, least=0
        ),
    ] = None
    holding_torque: Annotated[
        float | None,
        JointQuantity(
            "The static torque: at least the sliding one, its default.", TORQUE, check=values.unchecked
        ),
    ] = None
    rise: Annotated[float, Quantity("From first contact to full torque.", TIME, least=0)] = 0.0
    speed_curve: Annotated[Sequence[tuple[float, float]], _SPEED_CURVE] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        holding = self.holding_torque
        if self.torque is None:
            given = {
                "holding_torque": holding is not None,
                "rise": self.rise,
                "speed_curve": self.speed_curve,
            }
            for name, is_given in given.items():
                if is_given:
                    raise FieldError((name,), "means nothing for an ideal lock. Give it a torque too.")
        elif holding is not None:
            holding = values.number(holding, "holding_torque")
            if holding < (least := creeping_torque(self, self.torque)):
                problem = f"is {holding:g}, less than the sliding torque. Give at least {least:g}."
                raise FieldError(("holding_torque",), problem)
            values.store(self, holding_torque=holding)


@dataclass(frozen=True)
class Brake(Slipping):
    """A brake on a joint. Without `torque` it is an ideal lock, which stops the joint in an instant.

    With it, the capacity grows linearly from 0 over `rise`, once `delay` has passed. A moving joint feels
    `torque` against its motion; one at rest stays there exactly until it needs more than `holding_torque`.
    """

    joint: Annotated[str, _JOINT]

    def _restraint(self, robot: Robot) -> Restraint:
        j, friction = robot.joint_index(self.joint), None if self.torque is None else self
        return Restraint([JointRow(j)], _link_of(robot, self.joint), joint=j, friction=friction)


@dataclass(frozen=True)
class Clutch(Slipping):
    """Couples two joints, of any bodies, so that  v[joint] = ratio · v[to].

    With `torque` it can slip, as a `Brake` does. Torques and speeds are then those seen at `joint`.
    """

    joint: Annotated[str, _JOINT]
    _: KW_ONLY
    to: Annotated[str, Text("The joint that it couples that one to.")]
    ratio: Annotated[
        float, Quantity("The first joint's speed over the other's, in SI; 1 by default.", FRACTION)
    ] = 1.0

    def _restraint(self, robot: Robot) -> Restraint:
        j, leader = robot.joint_index(self.joint), robot.joint_index(self.to, "to")
        if j == leader:
            raise FieldError(("to",), f'names "{self.to}", which is the joint itself. Choose another.')
        if not self.ratio:
            raise FieldError(("ratio",), "is 0, which couples nothing. Give another, or use a Brake.")
        rows, friction = [JointRow(j, leader, self.ratio)], None if self.torque is None else self
        return Restraint(rows, _link_of(robot, self.joint), joint=j, friction=friction, untold=True)


def _sign(given: Any, *path: str | int) -> int:
    if isinstance(given, bool) or given not in (1, -1):
        raise FieldError(path, f"is {given!r}. Give 1 or -1, the sign of the speed that stays free.")
    return int(given)


@dataclass(frozen=True)
class Ratchet(Switch):
    """Lets a joint move in one direction only. It has no teeth, and so no backlash."""

    joint: Annotated[str, _JOINT]
    _: KW_ONLY
    direction: Annotated[
        int, Integer("The sign of the speed that stays free; 1 by default.", least=-1, most=1, check=_sign)
    ] = 1

    def _restraint(self, robot: Robot) -> Restraint:
        j = robot.joint_index(self.joint)
        return Restraint(
            [JointRow(j)], _link_of(robot, self.joint), joint=j, side=self.direction, untold=True
        )


_AXES = Levels(
    "What it holds, all six by default: motion along and about the axes of the link `to`, or of the world.",
    Choice("", AXES),
)


@dataclass(frozen=True)
class Clamp(Switch):
    """Fixes a link where it is, or only some of its motions."""

    link: Annotated[str, _LINK]
    _: KW_ONLY
    to: Annotated[str | None, _TO] = None
    axes: Annotated[Sequence[str], _AXES] = AXES

    def _restraint(self, robot: Robot) -> Restraint:
        frame, other = robot.frame(self.link), _other_body(robot, self.link, self.to)
        if len(self.axes) == len(AXES):
            rows = clamp_rows(frame, other, AXES, IDENTITY, FIXED)
            return Restraint(rows, self.link, tie=Tie(self.to, pivot=None))
        axes = IDENTITY if self.to is None else [robot.frame(self.to).direction(each) for each in IDENTITY]
        rows = clamp_rows(frame, other, self.axes, axes, FIXED if self.to is None else WITH_OTHER)
        return Restraint(rows, self.link, untold=True)


def clamp_rows(
    frame: Frame, other: int, held: Sequence[str], axes: Sequence[Vector], turns: int
) -> list[BodyRow]:
    """Return the rows that forbid some of `AXES` at a link's origin."""
    row = BodyRow(frame.body, other, frame.point(ORIGIN), turns=turns)
    free = [axis for name, axis in zip(AXES[3:], axes, strict=True) if name not in held]
    # With two turns free, what is forbidden of the third depends on the way taken, so it holds no pose.
    turning = replace(row, hinge=free[0] if len(free) == 1 else ORIGIN, holonomic=len(free) < 2)
    rows = [*(replace(row, linear=axis) for axis in axes), *(replace(turning, angular=axis) for axis in axes)]
    return [row for name, row in zip(AXES, rows, strict=True) if name in held]


@dataclass(frozen=True)
class Pin(Switch):
    """Fixes one point of a link, as a ball joint does: where it is, or on `to_point`."""

    link: Annotated[str, _LINK]
    _: KW_ONLY
    point: Annotated[TakesVector, POINT] = default(ORIGIN)
    to: Annotated[str | None, _TO] = None
    to_point: Annotated[
        Takes[Vector | None, ArrayLike | None],
        vector(
            "The point that it meets, in the frame of `to` or of the world. At the start it is brought there.",
            LENGTH,
        ),
    ] = default(None)

    def _restraint(self, robot: Robot) -> Restraint:
        frame, other = robot.frame(self.link), _other_body(robot, self.link, self.to)
        rows = [BodyRow(frame.body, other, frame.point(self.point), linear=axis) for axis in IDENTITY]
        meets = robot.frame(self.to).point(self.to_point) if self.to and self.to_point else self.to_point
        return Restraint(rows, self.link, tie=Tie(self.to, pivot=self.point), meets=meets)


@dataclass(frozen=True)
class KnifeEdge(Switch):
    """A wheel or a skate: a point of a link cannot move along the normal."""

    link: Annotated[str, _LINK]
    _: KW_ONLY
    point: Annotated[TakesVector, POINT] = default(ORIGIN)
    normal: Annotated[
        TakesVector, direction("Across the blade, in the link's frame; [0, 1, 0] by default.")
    ] = default((0.0, 1.0, 0.0))

    def _restraint(self, robot: Robot) -> Restraint:
        frame = robot.frame(self.link)
        normal = frame.direction(self.normal)
        row = BodyRow(
            frame.body, point=frame.point(self.point), linear=normal, turns=WITH_BODY, holonomic=False
        )
        return Restraint([row], self.link)


@dataclass(frozen=True)
class RollingBall(Switch):
    """The link is a ball that rolls without slip on the plane under it, and stays on that plane."""

    link: Annotated[str, _LINK]
    _: KW_ONLY
    radius: Annotated[float, Quantity("The ball's radius.", LENGTH, positive=True)]
    center: Annotated[TakesVector, vector("The ball's centre, in the link's frame.", LENGTH)] = default(
        ORIGIN
    )
    up: Annotated[TakesVector, direction("The plane's normal, in world axes; [0, 0, 1] by default.")] = (
        default((0.0, 0.0, 1.0))
    )
    twist: Annotated[bool, Flag("Whether the ball may spin about that normal; true by default.")] = True

    def _restraint(self, robot: Robot) -> Restraint:
        frame = robot.frame(self.link)
        center, down = frame.point(self.center), values.vector(np.multiply(self.up, -self.radius))
        # Impulses come out along x, y and z when the plane is level.
        tangents = IDENTITY[:2] if self.up == IDENTITY[2] else map(values.vector, axes_about(self.up).T[:2])
        rows = [
            *(BodyRow(frame.body, point=center, reach=down, linear=t, holonomic=False) for t in tangents),
            BodyRow(frame.body, point=center, linear=self.up),
        ]
        if not self.twist:
            rows.append(BodyRow(frame.body, angular=self.up, holonomic=False))
        return Restraint(rows, self.link)


def any_switch() -> Tagged:
    """Return the field for a switch of any kind, which the first line of its docstring describes."""
    return Tagged(
        "", {name: section(str(kind.__doc__).split("\n")[0], kind) for name, kind in SWITCHES.items()}
    )


def restraint(switch: Switch, robot: Robot) -> Restraint:
    """Return what a switch does to a robot, refusing names that the robot does not have."""
    acts = switch._restraint(robot)  # noqa: SLF001
    for key, turning in (("break_force", False), ("break_torque", True)):
        if getattr(switch, key) is not None and not any(_resists(robot, row, turning) for row in acts.rows):
            other = "break_force" if turning else "break_torque"
            raise FieldError((key,), f"can never be reached, since this switch carries none. Give {other}.")
    return acts


def _resists(robot: Robot, row: ConstraintRow, turning: bool) -> bool:
    if isinstance(row, JointRow):
        return (robot.movable[row.joint].kind == "revolute") == turning
    return any(row.angular if turning else row.linear)


def is_friction_brake(switch: Switch) -> TypeGuard[Brake]:
    """Return whether a switch is a brake with a finite torque."""
    return isinstance(switch, Brake) and switch.torque is not None


def creeping_torque(brake: Slipping, torque: Amount) -> Amount:
    """Return what a brake gives as its speed tends to zero, if its sliding torque is `torque`."""
    return torque * (brake.speed_curve[0][1] if brake.speed_curve else 1.0)


def holding_torque(brake: Slipping) -> float:
    """Return the most that a friction brake holds at rest."""
    assert brake.torque is not None
    return creeping_torque(brake, brake.torque) if brake.holding_torque is None else brake.holding_torque


def following_holding_torque(brake: Brake, torque: float | Array) -> Array:
    """Return what a friction brake holds when its sliding torque becomes `torque`: the two keep their ratio."""
    following = holding_torque(brake) / brake.torque * torque if brake.torque else holding_torque(brake)
    return np.maximum(following, creeping_torque(brake, np.asarray(torque, dtype=float)))


def checked_switches(given: Any, robot: Robot) -> dict[str, Switch]:
    """Return a copy of a user's switches, after checking each against the model."""
    switches = by_name(given, "switches")
    for name, switch in switches.items():
        if not isinstance(switch, Switch):
            *kinds, last = (kind.__name__ for kind in SWITCHES.values())
            raise FieldError(("switches", name), f"is {switch!r}. Give a {', '.join(kinds)} or {last}.")
        try:
            restraint(switch, robot)
        except FieldError as error:
            raise error.under("switches", name) from None
    return switches


def _link_of(robot: Robot, joint: str) -> str:
    return next(link.name for link in robot.links if link.joint and link.joint.name == joint)


def _other_body(robot: Robot, link: str, to: str | None) -> int:
    if to is None:
        return WORLD
    other = robot.frame(to, "to").body
    if other == robot.frame(link).body:
        raise FieldError(("to",), f'names "{to}", which cannot move against "{link}". Choose another link.')
    return other
