"""Switches as data: each lists the motions it forbids, and both engines do the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from .._common import values
from .._common.errors import FieldError
from .._common.values import Amount, Array, Vector, by_name
from .._physics.rows import WORLD
from .._physics.tree import BodyRow, ConstraintRow, JointRow
from .._physics.workspace import MAX_CURVE_POINTS
from .lumping import axes_about
from .parts import IDENTITY, ORIGIN
from .robot import Robot


class Tie(NamedTuple):
    """A link is held to the link `to`, or to the world: wholly, or at its point `pivot`. PyBullet can do that too."""

    to: str | None
    pivot: Vector | None


class Restraint(NamedTuple):
    """What a switch does to one robot. Every kind answers with this, so no engine asks which kind it has."""

    rows: Sequence[ConstraintRow]  # the motions that it forbids, or resists
    link: str  # the link that it holds
    joint: int | None = None  # the joint, if it acts on one
    friction: Brake | None = None  # the figures with which it can slip; without them it is ideal
    tie: Tie | None = None


@dataclass(frozen=True, kw_only=True)
class Switch(ABC):
    """What all switches share.

    Attributes:
        delay: From the command to engage until the switch acts [s].
        release_time: From the command to release until it lets go [s].
        engaged: Whether it already acts in full when the run starts.
        channel: Its channel on a rig, counted from 0. Without it, channels go in the order listed.
    """

    delay: float = 0.0
    release_time: float = 0.0
    engaged: bool = False
    channel: int | None = None

    def __post_init__(self) -> None:
        values.store(
            self,
            delay=values.number(self.delay, "delay", least=0),
            release_time=values.number(self.release_time, "release_time", least=0),
            engaged=values.flag(self.engaged, "engaged"),
            channel=None if self.channel is None else values.count(self.channel, "channel"),
        )

    @abstractmethod
    def _restraint(self, robot: Robot) -> Restraint:
        """Return what the switch does to this robot."""


@dataclass(frozen=True)
class Brake(Switch):
    """A brake on `joint`. Without `torque` it is an ideal lock, which stops the joint in an instant.

    With it, the capacity grows linearly from 0 over `rise`, once `delay` has passed. A moving joint feels
    `torque` against its motion; one at rest stays there exactly until it needs more than `holding_torque`.

    Attributes:
        torque: Sliding torque at the joint [N·m, or N on a prismatic joint].
        holding_torque: Static torque, at least `torque`, which is its default.
        rise: From first contact to full torque [s].
        speed_curve: Pairs of joint speed, from 0 upwards, and the share of `torque` at that speed.
            It is linear between them and level beyond them.
    """

    joint: str
    _: KW_ONLY
    torque: float | None = None
    holding_torque: float | None = None
    rise: float = 0.0
    speed_curve: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        values.store(
            self, rise=values.number(self.rise, "rise", least=0), speed_curve=_curve(self.speed_curve)
        )
        if self.torque is None:
            given = {
                "holding_torque": self.holding_torque is not None,
                "rise": self.rise,
                "speed_curve": self.speed_curve,
            }
            for name, is_given in given.items():
                if is_given:
                    raise FieldError((name,), "means nothing for an ideal lock. Give the brake a torque too.")
            return
        values.store(self, torque=values.number(self.torque, "torque", least=0))
        if self.holding_torque is not None:
            holding = values.number(self.holding_torque, "holding_torque")
            if holding < (least := creeping_torque(self, self.torque)):
                problem = f"is {holding:g}, less than the sliding torque. Give at least {least:g}."
                raise FieldError(("holding_torque",), problem)
            values.store(self, holding_torque=holding)

    def _restraint(self, robot: Robot) -> Restraint:
        j = robot.joint_index(self.joint)
        link = next(link.name for link in robot.links if link.joint and link.joint.name == self.joint)
        return Restraint([JointRow(j)], link, joint=j, friction=self if is_friction_brake(self) else None)


@dataclass(frozen=True)
class Clamp(Switch):
    """Fixes `link` where it is: to the world, or to the link `to` of the same body, closing a loop."""

    link: str
    _: KW_ONLY
    to: str | None = None

    def _restraint(self, robot: Robot) -> Restraint:
        frame, other = robot.frame(self.link), _other_body(robot, self.link, self.to)
        point = frame.point(ORIGIN)
        rows = [
            *(BodyRow(frame.body, other, point, linear=axis) for axis in IDENTITY),
            *(BodyRow(frame.body, other, point, angular=axis) for axis in IDENTITY),
        ]
        return Restraint(rows, self.link, tie=Tie(self.to, pivot=None))


@dataclass(frozen=True)
class Pin(Switch):
    """A ball joint: `point` [m, link frame] of `link` stays where it is in the world, or on the link `to`."""

    link: str
    _: KW_ONLY
    point: Vector = ORIGIN
    to: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        values.store(self, point=values.vector(self.point, "point"))

    def _restraint(self, robot: Robot) -> Restraint:
        frame, other = robot.frame(self.link), _other_body(robot, self.link, self.to)
        rows = [BodyRow(frame.body, other, frame.point(self.point), linear=axis) for axis in IDENTITY]
        return Restraint(rows, self.link, tie=Tie(self.to, pivot=self.point))


@dataclass(frozen=True)
class KnifeEdge(Switch):
    """A skate blade on `link`: `point` [m] cannot move along `normal` (both in the link frame)."""

    link: str
    _: KW_ONLY
    point: Vector = ORIGIN
    normal: Vector = (0.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        values.store(
            self, point=values.vector(self.point, "point"), normal=values.direction(self.normal, "normal")
        )

    def _restraint(self, robot: Robot) -> Restraint:
        frame = robot.frame(self.link)
        normal = frame.direction(self.normal)
        row = BodyRow(frame.body, point=frame.point(self.point), linear=normal, turns=True, holonomic=False)
        return Restraint([row], self.link)


@dataclass(frozen=True)
class RollingBall(Switch):
    """`link` is a ball that rolls without slip on the plane under it, and stays on that plane.

    Attributes:
        radius: The ball's radius [m].
        center: Its centre in the link's frame [m].
        up: The plane's normal, in world axes.
        twist: Whether the ball may spin about that normal.
    """

    link: str
    _: KW_ONLY
    radius: float
    center: Vector = ORIGIN
    up: Vector = (0.0, 0.0, 1.0)
    twist: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        values.store(
            self,
            radius=values.number(self.radius, "radius", positive=True),
            center=values.vector(self.center, "center"),
            up=values.direction(self.up, "up"),
            twist=values.flag(self.twist, "twist"),
        )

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


def restraint(switch: Switch, robot: Robot) -> Restraint:
    """Return what a switch does to a robot, refusing names that the robot does not have."""
    return switch._restraint(robot)  # noqa: SLF001


def is_friction_brake(switch: Switch) -> TypeGuard[Brake]:
    """Return whether a switch is a brake with a finite torque."""
    return isinstance(switch, Brake) and switch.torque is not None


def creeping_torque(brake: Brake, torque: Amount) -> Amount:
    """Return what a brake gives as its speed tends to zero, if its sliding torque is `torque`."""
    return torque * (brake.speed_curve[0][1] if brake.speed_curve else 1.0)


def holding_torque(brake: Brake) -> float:
    """Return the most that a friction brake holds at rest."""
    assert brake.torque is not None
    return creeping_torque(brake, brake.torque) if brake.holding_torque is None else brake.holding_torque


def following_holding_torque(brake: Brake, torque: float | Array) -> Array:
    """Return what a friction brake holds when its sliding torque becomes `torque`: the two keep their ratio."""
    following = holding_torque(brake) / brake.torque * torque if brake.torque else holding_torque(brake)
    return np.maximum(following, creeping_torque(brake, np.asarray(torque, dtype=float)))


def checked_switches(given: Any, robot: Robot) -> dict[str, Switch]:
    """Return a copy of a user's switches, after checking each against the model."""
    switches: Mapping[str, Any] = by_name(given, "switches")
    for name, switch in switches.items():
        if not isinstance(switch, Switch):
            problem = f"is {switch!r}. Give a Brake, Clamp, Pin, KnifeEdge or RollingBall."
            raise FieldError(("switches", name), problem)
        try:
            restraint(switch, robot)
        except FieldError as error:
            raise error.under("switches", name) from None
    return dict(switches)


def _other_body(robot: Robot, link: str, to: str | None) -> int:
    if to is None:
        return WORLD
    other = robot.frame(to, "to").body
    if other == robot.frame(link).body:
        raise FieldError(("to",), f'names "{to}", which cannot move against "{link}". Choose another link.')
    return other


def _curve(given: Any) -> tuple[tuple[float, float], ...]:
    if isinstance(given, list | tuple) and not given:
        return ()
    speed, share = values.array(given, (None, 2), "speed_curve").T
    if (
        not 0 < len(speed) <= MAX_CURVE_POINTS
        or speed[0] < 0
        or (np.diff(speed) <= 0).any()
        or share.min() < 0
    ):
        problem = (
            f"needs up to {MAX_CURVE_POINTS} pairs of speed and share, none negative, with rising speeds."
        )
        raise FieldError(("speed_curve",), problem)
    return tuple(zip(speed.tolist(), share.tolist(), strict=True))
