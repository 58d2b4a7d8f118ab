"""Tells PyBullet's solver about the switches, so that it finds the right contact and motor forces.

A robot whose locks the solver does not know sinks into the floor. Nothing here decides the motion: each
force is subtracted again, or lies along a motion that a switch forbids anyway.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ..._common.values import Array, Quaternion
from ..._mechanism.mechanism import Mechanism
from ..._model.parts import Mimic
from ..._model.switches import Tie
from ..._physics.dynamics import BASE_Q, BASE_V
from ..._physics.joint_laws import friction_capacity, passive_torque
from ..._physics.vectors import quaternion_axes
from ..._physics.workspace import Workspace
from ..loading.readback import Reading
from ..quiet import p
from .state import compose, inverse
from .takeover import set_limits

UNYIELDING = 1e12
# Forces below this [N·m, or N] are not worth a call.
NEGLIGIBLE = 1e-9
# A joint that has touched its limit leans on it until it is this far away [rad, or m].
LEANING = 1e-4


class Motors:
    """The motors of the joints on which a brake acts."""

    def __init__(self, reading: Reading, mechanism: Mechanism) -> None:
        self._body, self._client, self._all = reading.body, reading.client, reading.joint_indices
        self._mechanism = mechanism
        self.joints: list[int] = []
        self.pushing: list[int] = []  # A motor without force goes on reporting its last torque.
        self._indices: list[int] = []
        self._forces: list[float] = []
        self._real: list[tuple[int, int]] = []

    def follow(self) -> None:
        """Switch off the motors of the joints whose brakes have begun to act, or have let go."""
        brakes, locked = self._mechanism.brakes, self._mechanism.holds.locked
        joints = sorted({*locked.nonzero()[0].tolist(), *(brakes.joint[name] for name in brakes.full_at)})
        self._free({*joints} ^ {*self.joints})
        self.joints, self.pushing = joints, [j for j in self.pushing if j in joints]
        self._indices = [self._all[j] for j in joints]
        self._forces = [UNYIELDING] * len(joints)
        self._real = [(place, BASE_V + j) for place, j in enumerate(joints) if not locked[j]]

    def command(self, needed: bool) -> None:
        """Make them hold for one step. A joint has one motor, which the user may have set since the last one."""
        if self._real:
            capacity = self._mechanism.s.capacity
            for place, column in self._real:
                self._forces[place] = capacity[column] if capacity[column] > NEGLIGIBLE else 0.0
            self.pushing = [j for j, force in zip(self.joints, self._forces, strict=True) if force]
        elif needed and self.joints:
            self.pushing = self.joints
        else:
            if self.pushing:
                self._free(self.pushing)
                self.pushing = []
            return
        p.setJointMotorControlArray(
            self._body, self._indices, p.VELOCITY_CONTROL, forces=self._forces, physicsClientId=self._client
        )

    def release(self) -> None:
        self._free(self.joints)
        self.joints = self.pushing = []

    def _free(self, joints: Iterable[int]) -> None:
        for j in joints:
            p.setJointMotorControl2(
                self._body, self._all[j], p.VELOCITY_CONTROL, force=0, physicsClientId=self._client
            )


class KnownForces:
    """Clamps, pins, mimic joints, limits and known forces. They cost accuracy, so they are given only when needed."""

    def __init__(self, reading: Reading, mechanism: Mechanism) -> None:
        self._body, self._client = reading.body, reading.client
        self._reading, self._mechanism = reading, mechanism
        self._holds: object = None
        self.constraints: set[int] = set()
        self._stops: dict[int, tuple[float, float]] = {}

    def give(self, bullet: Workspace, braked: Sequence[int]) -> None:
        """Inform PyBullet for its next step, and put the forces applied in `bullet.external_force`."""
        mechanism = self._mechanism
        if self._holds is not mechanism.holds.active:
            self._remove_constraints()
            self._holds = mechanism.holds.active
            joints = mechanism.robot.movable
            self.constraints = {self._gear(j, joint.mimic) for j, joint in enumerate(joints) if joint.mimic}
            for name, acts in mechanism.restraints.items():
                if mechanism.acting[name] and acts.tie:
                    self.constraints.add(self._joint(acts.link, acts.tie))
        self._set_stops(self._leaning())
        self._apply_known_forces(bullet, braked)

    def withdraw(self) -> None:
        self._remove_constraints()
        self._set_stops({})

    def _remove_constraints(self) -> None:
        self._holds = None
        while self.constraints:
            p.removeConstraint(self.constraints.pop(), physicsClientId=self._client)

    def _leaning(self) -> dict[int, tuple[float, float]]:
        """Return stops for the joints that lean on a limit. PyBullet's act only once reached, so they are put at q.

        A stop takes the load off our own limit, and the solver's noise then lifts the joint a little. If that
        ended the stop, the joint would strike again in every other step.
        """
        limits, q = self._mechanism.limits, self._mechanism.s.position[BASE_Q:]
        low, high = limits.touching()
        for j, (below, above) in self._stops.items():
            low[j] |= below > -math.inf and q[j] < limits.lower[j] + LEANING
            high[j] |= above < math.inf and q[j] > limits.upper[j] - LEANING
        leaning = np.flatnonzero((low | high) & ~self._mechanism.holds.locked).tolist()
        return {j: (q[j] if low[j] else -math.inf, q[j] if high[j] else math.inf) for j in leaning}

    def _set_stops(self, stops: dict[int, tuple[float, float]]) -> None:
        for j in {*stops, *self._stops}:
            if stops.get(j) != self._stops.get(j):
                lower, upper = stops.get(j, (-math.inf, math.inf))
                set_limits(self._body, self._reading.joint_indices[j], lower, upper, self._client)
        self._stops = stops
        self._mechanism.limits.carried[:] = False
        self._mechanism.limits.carried[list(stops)] = True

    def _gear(self, follower: int, mimic: Mimic) -> int:
        robot, indices = self._mechanism.robot, self._reading.joint_indices
        ends = self._body, indices[follower], self._body, indices[robot.joint_names.index(mimic.joint)]
        made: int = p.createConstraint(
            *ends, p.JOINT_GEAR, [1, 0, 0], [0] * 3, [0] * 3, physicsClientId=self._client
        )
        p.changeConstraint(
            made, gearRatio=-mimic.multiplier, maxForce=UNYIELDING, physicsClientId=self._client
        )
        return made

    def _joint(self, held: str, tie: Tie) -> int:
        link, center, turn = self._inertial_frame(held)
        other, other_center, other_turn = self._inertial_frame(tie.to)
        axes, other_axes = (np.column_stack(quaternion_axes(*each)) for each in (turn, other_turn))
        local_center, local_axes = self._reading.inertial_frames[self._mechanism.robot.link_names.index(held)]
        point = np.zeros(3) if tie.pivot is None else (tie.pivot - local_center) @ local_axes
        made: int = p.createConstraint(
            self._body,
            link,
            -1 if tie.to is None else self._body,
            other,
            p.JOINT_FIXED if tie.pivot is None else p.JOINT_POINT2POINT,
            [0, 0, 0],
            point.tolist(),
            ((center + axes @ point - other_center) @ other_axes).tolist(),
            childFrameOrientation=compose(inverse(other_turn), turn),
            physicsClientId=self._client,
        )
        p.changeConstraint(made, maxForce=UNYIELDING, physicsClientId=self._client)
        return made

    def _inertial_frame(self, link: str | None) -> tuple[int, Array, Quaternion]:
        """Return a link's index in PyBullet, and the pose of the frame that constraints are given in."""
        if link is None:
            return -1, np.zeros(3), (0.0, 0.0, 0.0, 1.0)
        index = self._reading.link_indices[self._mechanism.robot.link_names.index(link)]
        if index < 0:
            state = p.getBasePositionAndOrientation(self._body, physicsClientId=self._client)
        else:
            state = p.getLinkState(
                self._body, index, computeForwardKinematics=1, physicsClientId=self._client
            )
        return index, np.array(state[0]), state[1]

    def _apply_known_forces(self, bullet: Workspace, braked: Sequence[int]) -> None:
        """Apply what we simulate and PyBullet does not: the payload's weight, drives, and the joints' laws."""
        s = self._mechanism.s
        s.place_other(bullet)
        n = s.columns
        capacity = friction_capacity(s, slice(n))
        friction = np.clip(s.reaction[:n], -capacity, capacity)
        friction[[BASE_V + j for j in (*braked, *self._stops)]] = 0.0
        passive = passive_torque(s, slice(n), s.position[1:], s.velocity)
        known = bullet.external_force[:n]
        known[:] = bullet.bias[:n] - s.bias[:n] + s.drive[:n] + passive + friction
        known[np.abs(known) < NEGLIGIBLE] = 0.0
        if known[BASE_V:].any():
            p.setJointMotorControlArray(
                self._body,
                self._reading.joint_indices,
                p.TORQUE_CONTROL,
                forces=known[BASE_V:].tolist(),
                physicsClientId=self._client,
            )
        if self._reading.floating and known[:BASE_V].any():
            at_origin = s.position[:3].tolist()
            p.applyExternalForce(self._body, -1, known[:3].tolist(), at_origin, p.WORLD_FRAME, self._client)
            p.applyExternalTorque(self._body, -1, known[3:6].tolist(), p.WORLD_FRAME, self._client)
