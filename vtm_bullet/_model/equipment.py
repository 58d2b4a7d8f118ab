"""What a URDF leaves out or a user overrides: rotors, payload, damping, friction and limits."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._common import values
from .._common.errors import FieldError
from .._common.values import by_name
from .lumping import combine
from .mounting import Payload
from .parts import Link, as_matrix
from .robot import Robot


@dataclass(frozen=True, eq=False, kw_only=True)
class Equipment:
    """Additions to a model. Each mapping is by joint name, and its values are seen at the joint.

    Attributes:
        payload: A load fixed to a link.
        rotor_inertia: Motor inertia times the gear ratio squared [kg·m², or kg].
        damping: Viscous friction [N·m·s/rad, or N·s/m], in place of the file's.
        friction: Coulomb friction [N·m, or N], in place of the file's.
        restitution: At the joint's limits, from 0 (the default) to 1.
        limits: Lower and upper limit [rad, or m], in place of the file's; infinite for none.
    """

    payload: Payload | None = None
    rotor_inertia: Mapping[str, float] = field(default_factory=dict)
    damping: Mapping[str, float] = field(default_factory=dict)
    friction: Mapping[str, float] = field(default_factory=dict)
    restitution: Mapping[str, float] = field(default_factory=dict)
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)


def equip(robot: Robot, equipment: Equipment) -> Robot:
    """Return `robot` with the equipment built in."""
    changes: dict[str, dict[str, Any]] = {name: {} for name in robot.joint_names}
    for setting in ("rotor_inertia", "damping", "friction", "restitution", "limits"):
        for name, value in by_name(getattr(equipment, setting), setting).items():
            robot.joint_index(name, setting, name)
            if setting == "limits":
                changes[name].update(_limits(value, name))
            else:
                most = 1.0 if setting == "restitution" else math.inf
                changes[name][setting] = values.number(value, setting, name, least=0, most=most)
    links = [
        replace(link, joint=replace(link.joint, **changes[link.joint.name]))
        if link.joint and changes.get(link.joint.name)
        else link
        for link in robot.links
    ]
    if equipment.payload is not None:
        if not isinstance(equipment.payload, Payload):
            raise FieldError(("payload",), f'is {equipment.payload!r}. Give Payload("link", mass=...).')
        index = robot.link_index(equipment.payload.link, "payload", "link")
        links[index] = _loaded(links[index], equipment.payload)
    return replace(robot, links=tuple(links))


def _limits(given: Any, name: str) -> dict[str, float]:
    try:
        lower, upper = map(float, () if isinstance(given, str) else given)
    except (TypeError, ValueError):
        lower = upper = math.nan
    if not (lower <= upper and lower < math.inf and upper > -math.inf):
        raise FieldError(("limits", name), f"is {given!r}. Give the lower limit, then the upper one.")
    return {"lower": lower, "upper": upper}


def _loaded(link: Link, payload: Payload) -> Link:
    mass, center, inertia = combine(
        np.array([link.mass, payload.mass]),
        np.array([link.center, payload.center]),
        np.array([link.inertia, payload.inertia]),
    )
    return replace(link, mass=mass, center=values.vector(center), inertia=as_matrix(inertia))
