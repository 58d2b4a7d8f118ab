"""A robot that is only posed, never stepped, to be looked at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._common.values import Array, vector
from ..._model.lumping import axes_about
from ..._model.mounting import Base
from ..._model.parts import ORIGIN, Shape, as_matrix
from ..._model.robot import Robot
from ..._model.switches import Switch, restraint
from ..loading.load import joint_indices, load_robot
from ..quiet import p

# The colour of a link that a switch holds.
ENGAGED = (235, 90, 20)


class PosedRobot:
    """`robot` in a client's world, with the same shapes to see and to measure. One with none is a stick figure."""

    def __init__(self, robot: Robot, client: int) -> None:
        shapes = [link.visuals or link.collisions for link in robot.links]
        if not any(shapes):
            shapes = _sticks(robot)
        links = (
            replace(link, visuals=own, collisions=own) for link, own in zip(robot.links, shapes, strict=True)
        )
        self.robot, self.client = replace(robot, links=tuple(links)), client
        still = np.zeros(len(robot.joint_names))
        self.body = load_robot(self.robot, Base(), still, still, client=client)
        self._inertial = p.getDynamicsInfo(self.body, -1, client)[3:5]
        self._joints = joint_indices(robot)

    def pose(self, position: Sequence[float], orientation: Sequence[float], q: Sequence[float]) -> None:
        """Place the root link's frame and the joints. PyBullet places a base by its inertial frame."""
        inertial = p.multiplyTransforms(position, orientation, *self._inertial)
        p.resetBasePositionAndOrientation(self.body, *inertial, self.client)
        if self._joints:
            p.resetJointStatesMultiDof(self.body, self._joints, list(zip(q)), physicsClientId=self.client)

    def corners(self) -> Array:
        """Return opposite corners (links, 2, 3) of a box around each link."""
        return np.array(
            [p.getAABB(self.body, link, self.client) for link in range(-1, len(self.robot.link_names) - 1)]
        )


def held_link(robot: Robot, switch: Switch) -> int:
    """Return the place in `robot.links` of the link that a switch holds."""
    return robot.link_index(restraint(switch, robot).link)


def _sticks(robot: Robot) -> list[tuple[Shape, ...]]:
    """Return, for each link, a ball at its joint and rods to its children, or through its centre of mass."""
    ends = [
        [child.joint.position for child in robot.links if child.parent == k and child.joint]
        or [vector(np.multiply(link.center, 2))]
        for k, link in enumerate(robot.links)
    ]
    radius = 0.05 * (max(float(np.linalg.norm(end)) for own in ends for end in own) or 1.0)
    ball = Shape("sphere", (1.6 * radius,), color=(0.25, 0.27, 0.3, 1.0))

    def rod(end: Array) -> Shape:
        length = float(np.linalg.norm(end))
        rotation = as_matrix(axes_about(vector(end / length)))
        return Shape("cylinder", (radius, length), vector(end / 2), rotation, color=(0.3, 0.5, 0.75, 1.0))

    return [(ball, *(rod(np.array(end)) for end in own if end != ORIGIN)) for own in ends]
