"""From a body in a PyBullet world back to a `Robot`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..._common import values
from ..._common.errors import InputError
from ..._common.values import Array
from ..._model.parts import Joint, Link, as_matrix
from ..._model.robot import Robot
from ..bodies import MAX_JOINTS, recall, refresh_joint_info, require_body
from ..quiet import p
from .clean_urdf import NO_LIMIT
from .source_file import Source, find_source

_KINDS: dict[int, Literal["revolute", "prismatic", "fixed"]] = {
    p.JOINT_REVOLUTE: "revolute",
    p.JOINT_PRISMATIC: "prismatic",
    p.JOINT_FIXED: "fixed",
}
_MULTIBODY = 2
AXIS_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Reading:
    """A body as it is now.

    Attributes:
        body: Its id in the world of `client`.
        in_bullet: What PyBullet's stepper uses, in the link frames. A fixed root has no mass.
        floating: Whether the root is free.
        joint_indices: PyBullet's index for each of `in_bullet.joint_names`.
        link_indices: PyBullet's index for each of `in_bullet.link_names`; the root's is -1.
        inertial_frames: For each of `in_bullet.link_names`, the position (3,) and rotation (3, 3), in the link's
            frame, of the frame whose state PyBullet reports.
        described: The file's robot, if it is known, with the same links and joints in the same order.
        ours: Whether `load_urdf` loaded the body.
        concerns: For another body: what will spoil the result, and how to mend it.
        idle_limits: The continuous joints whose limits in `in_bullet` PyBullet reports but does not enforce.
        untraced: Whether the body's file was looked for in vain.
    """

    body: int
    client: int
    in_bullet: Robot
    floating: bool
    joint_indices: tuple[int, ...]
    link_indices: tuple[int, ...]
    inertial_frames: tuple[tuple[Array, Array], ...]
    described: Robot | None
    ours: bool
    concerns: tuple[str, ...]
    idle_limits: frozenset[str] = frozenset()
    untraced: bool = False


def read_body(body: int, client: int) -> Reading:
    """Read a body with today's masses, limits and damping, or refuse one that cannot be modelled."""
    require_body(body, client)
    refresh_joint_info(client)
    root, robot = map(_text, p.getBodyInfo(body, physicsClientId=client))
    name = robot or f"body {body}"
    joints = [p.getJointInfo(body, k, physicsClientId=client) for k in range(p.getNumJoints(body, client))]
    _require_supported(name, joints, p.getDynamicsInfo(body, -1, physicsClientId=client))

    order = _depth_first(joints)
    dynamics = {k: p.getDynamicsInfo(body, k, physicsClientId=client) for k in order}
    frames = {k: (np.array(each[3]), _rotation(each[4])) for k, each in dynamics.items()}
    link_names = _distinct([root, *(_text(info[12]) for info in joints)], "link")
    joint_names = _distinct([_text(info[1]) for info in joints], "joint")
    links = []
    for k in order:
        center, axes = frames[k]
        parent = joints[k][16] if k >= 0 else None
        links.append(
            Link(
                link_names[k + 1],
                parent=-1 if parent is None else order.index(parent),
                joint=None if parent is None else _joint(joint_names[k], joints[k], frames[parent], axes),
                mass=dynamics[k][0],
                center=values.vector(center),
                inertia=as_matrix(axes * dynamics[k][2] @ axes.T),
            )
        )
    in_bullet, floating = Robot(name, tuple(links)), dynamics[-1][0] > 0
    own = recall(body, client)
    source = Source(own) if own else find_source(body, client, in_bullet, floating)
    return Reading(
        body,
        client,
        in_bullet=in_bullet,
        floating=floating,
        joint_indices=tuple(k for k in order[1:] if joints[k][2] != p.JOINT_FIXED),
        link_indices=tuple(order),
        inertial_frames=tuple(frames[k] for k in order),
        described=source.described,
        ours=own is not None,
        concerns=source.concerns,
        idle_limits=source.idle_limits,
        untraced=source.untraced,
    )


def _text(name: bytes) -> str:
    return name.decode(errors="replace")


def _rotation(quaternion: Sequence[float]) -> Array:
    return np.reshape(p.getMatrixFromQuaternion(quaternion), (3, 3))


def _require_supported(name: str, joints: Sequence[Any], root: Sequence[Any]) -> None:
    if root[10] != _MULTIBODY:
        raise InputError(
            f"{name} is soft, or uses maximal coordinates. Load it without useMaximalCoordinates."
        )
    if len(joints) > MAX_JOINTS:
        raise InputError(
            f"{name} has {len(joints)} joints, fixed ones included, and PyBullet reports the state of "
            f"{MAX_JOINTS} at most. Delete frames that you do not need."
        )
    for info in joints:
        subject = f'joint "{_text(info[1])}" of {name}'
        if info[2] not in _KINDS:
            kind = "spherical" if info[2] == p.JOINT_SPHERICAL else "planar"
            raise InputError(f"{subject} is {kind}, which cannot be simulated. Use joints of one axis.")
        length = math.hypot(*info[13])
        if info[2] != p.JOINT_FIXED and not abs(length - 1) <= AXIS_TOLERANCE:
            raise InputError(
                f"the axis of {subject} has length {length:.10g}, so PyBullet's speeds and torques are "
                "wrong. Give it unit length in the file, or load the URDF with load_urdf."
            )


def _depth_first(joints: Sequence[Any]) -> list[int]:
    order, waiting = [], [-1]
    while waiting:
        order.append(waiting.pop())
        waiting += [info[0] for info in reversed(joints) if info[16] == order[-1]]
    return order


def _distinct(names: Sequence[str], kind: str) -> list[str]:
    """Give a name that is empty or already taken its place in the list as a suffix."""
    result: list[str] = []
    for place, given in enumerate(names):
        name = given or f"{kind}{place}"
        while name in result or (name != given and name in names):
            name = f"{name}_{place}"
        result.append(name)
    return result


def _joint(name: str, info: Sequence[Any], parent_frame: tuple[Array, Array], axes: Array) -> Joint:
    """Convert from PyBullet's inertial frames. Its quaternion turns the parent's axes into the child's."""
    parent_center, parent_axes = parent_frame
    position = values.vector(parent_center + parent_axes @ info[14])
    rotation = as_matrix(parent_axes @ _rotation(info[15]).T @ axes.T)
    if info[2] == p.JOINT_FIXED:
        return Joint(name, "fixed", position, rotation)
    damping, friction, lower, upper, effort, speed = info[6:12]
    return Joint(
        name,
        _KINDS[info[2]],
        position,
        rotation,
        values.direction(axes @ info[13]),
        lower=lower if -NO_LIMIT < lower <= upper else -math.inf,
        upper=upper if lower <= upper < NO_LIMIT else math.inf,
        effort=effort if effort > 0 else math.inf,
        speed=speed if speed > 0 else math.inf,
        damping=damping,
        friction=friction,
    )
