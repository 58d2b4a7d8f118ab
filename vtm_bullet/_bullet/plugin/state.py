"""A body's state in PyBullet, in our coordinates: its base is the root's inertial frame, ours the link frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..._common.errors import SimulationError
from ..._common.values import Array, Quaternion, Vector
from ..._model.forest import BodySpan
from ..._physics.vectors import ZERO, add, cross, quaternion_axes, rotate, sub
from ..._physics.workspace import Workspace
from ..loading.readback import Reading
from ..quiet import p

# Joint positions, joint speeds, the base's pose and its twist, as PyBullet gives them.
Raw = tuple[Sequence[float], Sequence[float], Any, Any]


class BodyState:
    """Reads and writes one body."""

    def __init__(self, reading: Reading) -> None:
        self.body, self.client, self.floating = reading.body, reading.client, reading.floating
        self.indices = list(reading.joint_indices)
        self.center: Vector
        self.center, self._turn = p.getDynamicsInfo(self.body, -1, physicsClientId=self.client)[3:5]
        self.motor_torques: Sequence[float] = ()
        self.sensors: Sequence[Any] = ()
        self.no_sensors = ((0.0,) * 6,) * len(self.indices)
        self.read()

    def read(self, last: Raw | None = None) -> Raw:
        """Return the state, and note what the joints' motors report. A fixed base is taken to be as it was `last`."""
        q: Sequence[float] = ()
        v: Sequence[float] = ()
        if self.indices:
            states = p.getJointStates(self.body, self.indices, self.client)
            q, v, self.sensors, self.motor_torques = zip(*states)  # noqa: B905 (the keyword nearly doubles its cost)
        if last and not self.floating:
            return q, v, last[2], None
        pose = p.getBasePositionAndOrientation(self.body, self.client)
        return q, v, pose, p.getBaseVelocity(self.body, self.client) if self.floating else None

    def set_joints(self, q: Array, v: Array) -> None:
        """Put the joints somewhere else, as a user would."""
        if self.indices:
            p.resetJointStatesMultiDof(
                self.body, self.indices, q[:, None].tolist(), v[:, None].tolist(), self.client
            )

    def convert(self, raw: Raw) -> tuple[list[float], list[float]]:
        """Return q and v as in `_physics/dynamics.py`."""
        q, v, (center, attitude), twist = raw
        orientation = compose(attitude, inverse(self._turn))
        lever = rotate(quaternion_axes(*orientation), self.center)
        linear, angular = twist or (ZERO, ZERO)
        position = [*sub(center, lever), *orientation, *q]
        velocity = [*sub(linear, cross(angular, lever)), *angular, *v]
        if not math.isfinite(sum(position) + sum(velocity)):
            raise SimulationError(
                f"The state of body {self.body} holds NaN or infinity. Reset it to finite numbers."
            )
        return position, velocity

    def follow(self, s: Workspace, span: BodySpan) -> None:
        """Say where in a workspace `write` finds the body."""
        self._q, self._v, self._pose = s.joint_q[span.joints], s.joint_v[span.joints], s.position[span.pose]
        self._twist = s.velocity[span.twist or slice(0)]

    def write(self, last: Raw) -> Raw:
        """Set the state, and return what `read` will give. A fixed base is never written: it would drift off."""
        _, _, pose, twist = last
        if self.floating:
            q, v = self._pose.tolist(), self._twist.tolist()
            orientation, angular = (q[3], q[4], q[5], q[6]), (v[3], v[4], v[5])
            lever = rotate(quaternion_axes(*orientation), self.center)
            center, attitude = add((q[0], q[1], q[2]), lever), compose(orientation, self._turn)
            twist = add((v[0], v[1], v[2]), cross(angular, lever)), angular
            p.resetBasePositionAndOrientation(self.body, center, attitude, self.client)
            p.resetBaseVelocity(self.body, *twist, self.client)
            pose = p.getBasePositionAndOrientation(self.body, self.client)
        q, v = self._q.tolist(), self._v.tolist()
        if q:
            p.resetJointStatesMultiDof(self.body, self.indices, [*zip(q)], [*zip(v)], self.client)
        return tuple(q), tuple(v), pose, twist


def inverse(turn: Quaternion) -> Quaternion:
    x, y, z, w = turn
    return -x, -y, -z, w


def compose(a: Quaternion, b: Quaternion) -> Quaternion:
    """Return the product a b. PyBullet's own `multiplyTransforms` works in single precision."""
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )
