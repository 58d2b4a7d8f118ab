"""What a URDF leaves out or a user overrides: rotors, payload, damping, friction, springs, balancers and limits."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError
from .._common.values import MAX_MAGNITUDE, Takes, default, instance
from .._formats.checked import Checked, declared, section
from .._formats.fields import Choice, Either, Field, JointQuantity, Json, ListOf, Named, Pair, Quantity
from .._formats.node import Node
from .._formats.units import ANGLE, ANGULAR_DAMPING, ANGULAR_STIFFNESS, FRACTION, INERTIA, TORQUE
from .._physics.workspace import MAX_BALANCER_POINTS
from .lumping import combine
from .mounting import Payload
from .parts import Curve, as_matrix
from .robot import Robot

ByJoint = Mapping[str, float]
LimitsByJoint = Takes[Mapping[str, tuple[float, float]], Mapping[str, ArrayLike]]
CurvesByJoint = Takes[Mapping[str, Curve], Mapping[str, ArrayLike]]

NO_LIMIT = "none"

_recent: deque[tuple[Robot, object, Robot]] = deque(maxlen=4)


@dataclass(frozen=True)
class _Limit(Field):
    """A joint limit, or "none", which reads as `infinity`."""

    infinity: float

    def read(self, node: Node) -> Any:
        unlimited = str(node.value).casefold() == NO_LIMIT
        return self.infinity if unlimited else JointQuantity("", ANGLE).read(node)

    def shape(self) -> Json:
        return {"anyOf": [JointQuantity("", ANGLE).schema(), {"const": NO_LIMIT}]}


def _limits(given: Any, *path: str | int) -> tuple[float, float]:
    try:
        lower, upper = map(float, () if isinstance(given, str) else given)
    except (TypeError, ValueError):
        lower = upper = math.nan
    if not (lower <= upper and lower < math.inf and upper > -math.inf):
        raise FieldError(path, f"is {given!r}. Give the lower limit, then the upper one.")
    return lower, upper


_LIMITS = Either(
    "In place of the URDF's.",
    single=Choice("No limits.", [NO_LIMIT]),
    listed=Pair("The lower and the upper limit.", _Limit("", -math.inf), _Limit("", math.inf)),
    check=_limits,
)


def _balancer(given: Any, *path: str | int) -> Curve:
    if isinstance(given, list | tuple) and not given:
        return ()
    points = values.array(given, (None, 2), *path)
    if not 2 <= len(points) <= MAX_BALANCER_POINTS:
        found = "1 point" if len(points) == 1 else f"{len(points)} points"
        raise FieldError(path, f"has {found}. Give 2 to {MAX_BALANCER_POINTS}, each as [position, torque].")
    if np.abs(points).max() > MAX_MAGNITUDE:
        raise FieldError(path, f"holds {np.abs(points).max():g}, which is too large. Check the units.")
    rising = np.diff(points[:, 0]) > 1 / MAX_MAGNITUDE  # Closer still, a slope could overflow.
    if not rising.all():
        k = int(rising.argmin()) + 1
        raise FieldError(
            path,
            f"has point {k + 1} at a position that is not above that of point {k}. "
            "Give each point as [position, torque], with the positions strictly rising.",
        )
    return tuple((position, torque) for position, torque in points.tolist())


_BALANCER = ListOf(
    "A counterbalance: its torque on the joint against the joint's position, at two or more rising positions. "
    "It is linear between them, and level beyond.",
    Pair("A position, and the torque there.", JointQuantity("", ANGLE), JointQuantity("", TORQUE)),
    check=_balancer,
)
_PAYLOAD = section(
    "A load fixed to a link.", Payload, build=Payload, check=instance(Payload, 'Payload("link", mass=...)')
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Equipment(Checked):
    """Additions to a model. Each mapping is by joint name, and its values are seen at the joint."""

    payload: Annotated[Payload | None, _PAYLOAD] = None
    # Each of these is a key under a scenario file's joints, and sets the attribute of its name on a `Joint`.
    rotor_inertia: Annotated[
        ByJoint,
        Named("", JointQuantity("The motor's inertia times the gear ratio squared.", INERTIA, least=0)),
    ] = field(default_factory=dict)
    damping: Annotated[
        ByJoint,
        Named("", JointQuantity("Viscous friction, in place of the URDF's.", ANGULAR_DAMPING, least=0)),
    ] = field(default_factory=dict)
    friction: Annotated[
        ByJoint, Named("", JointQuantity("Coulomb friction, in place of the URDF's.", TORQUE, least=0))
    ] = field(default_factory=dict)
    stiffness: Annotated[
        ByJoint, Named("", JointQuantity("Of a spring on the joint.", ANGULAR_STIFFNESS, least=0))
    ] = field(default_factory=dict)
    rest: Annotated[ByJoint, Named("", JointQuantity("Where that spring is slack; 0 by default.", ANGLE))] = (
        field(default_factory=dict)
    )
    balancer: Annotated[CurvesByJoint, Named("", _BALANCER)] = default(factory=dict)
    restitution: Annotated[
        ByJoint, Named("", Quantity("At the limits, from 0 (the default) to 1.", FRACTION, least=0, most=1))
    ] = field(default_factory=dict)
    limits: Annotated[LimitsByJoint, Named("", _LIMITS)] = default(factory=dict)


@cache
def joint_settings() -> Mapping[str, Field]:
    """Return the settings that go by joint name, each with the field of one joint's value."""
    return {name: key.item for name, key in declared(Equipment).items() if isinstance(key, Named)}


def equip(robot: Robot, equipment: Equipment) -> Robot:
    """Return `robot` with the equipment built in.

    The variants of a scenario mostly keep its equipment. They then share one robot, and all that it has cached.
    """
    given = equipment.payload, [dict(getattr(equipment, setting)) for setting in joint_settings()]
    for bare, known, equipped in tuple(_recent):
        if bare is robot and known == given:
            return equipped
    equipped = _equip(robot, equipment)
    _recent.appendleft((robot, given, equipped))
    return equipped


def _equip(robot: Robot, equipment: Equipment) -> Robot:
    changes: dict[str, dict[str, Any]] = defaultdict(dict)
    for setting in joint_settings():
        for name, value in getattr(equipment, setting).items():
            robot.joint_index(name, setting, name)
            if setting == "limits":
                changes[name]["lower"], changes[name]["upper"] = value
            else:
                changes[name][setting] = value
    for name, changed in changes.items():
        if "rest" in changed and "stiffness" not in changed and not robot.joint(name).stiffness:
            raise FieldError(
                ("rest", name), "means nothing without a spring. Give the joint a stiffness too."
            )
    robot = robot.with_joints(replace(robot.joint(name), **changed) for name, changed in changes.items())
    return robot if equipment.payload is None else _loaded(robot, equipment.payload)


def _loaded(robot: Robot, payload: Payload) -> Robot:
    index = robot.link_index(payload.link, "payload", "link")
    links, link = list(robot.links), robot.links[index]
    mass, center, inertia = combine(
        np.array([link.mass, payload.mass]),
        np.array([link.center, payload.center]),
        np.array([link.inertia, payload.inertia]),
    )
    links[index] = replace(link, mass=mass, center=values.vector(center), inertia=as_matrix(inertia))
    return replace(robot, links=tuple(links))
