"""Tells PyBullet's solver about the switches, so that it finds the right contact and motor forces.

A robot whose locks the solver does not know sinks into the floor. Nothing here decides the motion: each
force is subtracted again, or lies along a motion that a switch forbids anyway.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..._common.values import Array, Quaternion
from ..._mechanism.mechanism import Mechanism
from ..._model.switches import Tie
from ..._physics.dynamics import BASE_V
from ..._physics.joint_laws import LAW_PARAMETERS, friction_capacity, passive_torque
from ..._physics.tree import JointRow
from ..._physics.vectors import quaternion_axes
from ..._physics.workspace import Workspace
from ..bodies import constraint_ids
from ..quiet import p
from .members import Member
from .motors import NEGLIGIBLE, UNYIELDING
from .state import compose, inverse
from .takeover import set_limits

# A joint that has touched its limit leans on it until it is this far away [rad, or m].
LEANING = 1e-4
_INERTIA = ("mass", "center", "moments", "products")


class KnownForces:
    """Clamps, pins, gears, limits and known forces. They cost accuracy, so they are given only when needed."""

    def __init__(self, members: Sequence[Member], mechanism: Mechanism) -> None:
        self._members, self._client, self._mechanism = members, members[0].client, mechanism
        self._joints = [(x.body, index) for x in members for index in x.reading.joint_indices]
        links = (
            (x.body, *link)
            for x in members
            for link in zip(x.reading.link_indices, x.reading.inertial_frames, strict=True)
        )
        self._links = dict(zip(mechanism.robot.link_names, links, strict=True))
        self._holds: object = None
        self._robot: object = None
        self._differs = True
        self._rubbing: set[str] = set()
        self.constraints: set[int] = set()
        self.told: dict[str, int] = {}  # The constraint that stands for each switch.
        self._stops: dict[int, tuple[float, float]] = {}

    def give(self, bullet: Workspace, braked: Callable[[], list[int]], *, stops: bool) -> None:
        """Inform PyBullet for its next step, and put the forces applied in `bullet.external_force`."""
        mechanism = self._mechanism
        if self._holds is not mechanism.holds.active or self._rubbing != mechanism.brakes.full_at.keys():
            self._make_constraints()
        for name in self._rubbing.intersection(self.told):
            capacity = (
                mechanism.s.brake_capacity[mechanism.brakes.slot[name]] * bullet.substep / mechanism.s.step
            )
            p.changeConstraint(self.told[name], maxForce=capacity, physicsClientId=self._client)
        self._set_stops(self._leaning() if stops else {})
        if self._robot is not mechanism.robot:
            self._robot, self._differs = mechanism.robot, self._has_own_forces(bullet)
        if self._differs or mechanism.drives.any:
            self._apply_known_forces(bullet, braked())

    def _has_own_forces(self, bullet: Workspace) -> bool:
        s = self._mechanism.s
        inertias = (np.array_equal(getattr(s, key), getattr(bullet, key)) for key in _INERTIA)
        return s.balanced or any(getattr(s, law).any() for law in LAW_PARAMETERS) or not all(inertias)

    def collect(self, known: Array | None, substeps: int) -> None:
        """Find what the constraints carried in PyBullet's step. Add it to a `known` force, or else to the loads."""
        mechanism, s = self._mechanism, self._mechanism.s
        for name, constraint in self.told.items():
            acts, load = (
                mechanism.restraints[name],
                np.multiply(p.getConstraintState(constraint, self._client), substeps),
            )
            if isinstance(row := acts.rows[0], JointRow):
                assert known is not None and row.leader is not None
                known[BASE_V + row.joint] += load[0]
                known[BASE_V + row.leader] -= row.ratio * load[0]
                continue
            frame, (center, inertial) = mechanism.robot.frame(acts.link), self._links[acts.link][2]
            axes = s.axes(frame.body) @ frame.rotation
            assert acts.tie
            if acts.tie.pivot is None:  # About the centre of mass, and in its axes.
                force, torque = load[:3], axes @ inertial @ load[3:] + np.cross(axes @ center, load[:3])
            else:
                force, torque = -load, np.cross(axes @ acts.tie.pivot, -load)
            wrench = np.concatenate([force, torque])
            if known is None:
                s.carried[mechanism.loads.number[name]] = wrench
            else:
                rows = mechanism.holds.rows_of(name)
                known[s.first :] += wrench[: len(rows)] @ s.J[rows, s.first : s.columns]

    def withdraw(self, present: Collection[int] | None = None) -> None:
        """Take it all back, from the bodies that are still `present` if some are gone."""
        if present is not None:
            self._stops = {j: stop for j, stop in self._stops.items() if self._joints[j][0] in present}
            self.constraints &= constraint_ids(self._client)
        self._remove_constraints()
        self._set_stops({})

    def _make_constraints(self) -> None:
        self._remove_constraints()
        mechanism = self._mechanism
        self._holds, self._rubbing = mechanism.holds.active, set(mechanism.brakes.full_at)
        mimics = (hold.row for hold in mechanism.holds.active if hold.switch is None)
        self.constraints = {self._gear(row) for row in mimics if isinstance(row, JointRow)}
        for name, acts in mechanism.restraints.items():
            if mechanism.acting[name] and acts.tie:
                self.told[name] = self._joint(acts.link, acts.tie)
            elif (
                mechanism.acting[name]
                and isinstance(row := acts.rows[0], JointRow)
                and row.leader is not None
            ):
                self.told[name] = self._gear(row)
        self.constraints.update(self.told.values())

    def _remove_constraints(self) -> None:
        self._holds = None
        for name in self.told:
            self._mechanism.s.carried[self._mechanism.loads.number[name]] = 0.0
        self.told = {}
        while self.constraints:
            p.removeConstraint(self.constraints.pop(), physicsClientId=self._client)

    def _leaning(self) -> dict[int, tuple[float, float]]:
        """Return stops for the joints that lean on a limit. PyBullet's act only once reached, so they are put at q.

        A stop takes the load off our own limit, and the solver's noise then lifts the joint a little. If that
        ended the stop, the joint would strike again in every other step.
        """
        limits, q = self._mechanism.limits, self._mechanism.s.joint_q
        if self._mechanism.holds.locked.all():
            return {}
        low, high = limits.reached()
        for j, (below, above) in self._stops.items():
            low[j] |= below > -math.inf and q[j] < limits.lower[j] + LEANING
            high[j] |= above < math.inf and q[j] > limits.upper[j] - LEANING
        leaning = np.flatnonzero((low | high) & ~self._mechanism.holds.locked).tolist()
        return {j: (q[j] if low[j] else -math.inf, q[j] if high[j] else math.inf) for j in leaning}

    def _set_stops(self, stops: dict[int, tuple[float, float]]) -> None:
        if not (stops or self._stops):
            return
        for j in {*stops, *self._stops}:
            if stops.get(j) != self._stops.get(j):
                lower, upper = stops.get(j, (-math.inf, math.inf))
                set_limits(*self._joints[j], lower, upper, self._client)
        self._stops = stops
        self._mechanism.limits.carried[:] = False
        self._mechanism.limits.carried[list(stops)] = True

    def _gear(self, row: JointRow) -> int:
        assert row.leader is not None
        ends = *self._joints[row.joint], *self._joints[row.leader]
        made: int = p.createConstraint(
            *ends, p.JOINT_GEAR, [1, 0, 0], [0] * 3, [0] * 3, physicsClientId=self._client
        )
        p.changeConstraint(made, gearRatio=-row.ratio, maxForce=UNYIELDING, physicsClientId=self._client)
        return made

    def _joint(self, held: str, tie: Tie) -> int:
        body, link, (local_center, local_axes) = self._links[held]
        other = (-1, -1) if tie.to is None else self._links[tie.to][:2]
        (center, turn), (other_center, other_turn) = (
            self._inertial_frame(body, link),
            self._inertial_frame(*other),
        )
        axes, other_axes = (np.column_stack(quaternion_axes(*each)) for each in (turn, other_turn))
        point = np.zeros(3) if tie.pivot is None else (tie.pivot - local_center) @ local_axes
        made: int = p.createConstraint(
            body,
            link,
            *other,
            p.JOINT_FIXED if tie.pivot is None else p.JOINT_POINT2POINT,
            [0, 0, 0],
            point.tolist(),
            ((center + axes @ point - other_center) @ other_axes).tolist(),
            childFrameOrientation=compose(inverse(other_turn), turn),
            physicsClientId=self._client,
        )
        p.changeConstraint(made, maxForce=UNYIELDING, physicsClientId=self._client)
        return made

    def _inertial_frame(self, body: int, link: int) -> tuple[Array, Quaternion]:
        """Return the pose of the frame that constraints are given in."""
        if body < 0:
            return np.zeros(3), (0.0, 0.0, 0.0, 1.0)
        if link < 0:
            state = p.getBasePositionAndOrientation(body, physicsClientId=self._client)
        else:
            state = p.getLinkState(body, link, computeForwardKinematics=1, physicsClientId=self._client)
        return np.array(state[0]), state[1]

    def _apply_known_forces(self, bullet: Workspace, braked: Sequence[int]) -> None:
        """Apply what we simulate and PyBullet does not: the payload's weight, drives, and the joints' laws."""
        s, client = self._mechanism.s, self._client
        s.place_other(bullet)
        n, joints = s.columns, s.joints
        capacity = friction_capacity(s, joints)
        friction = np.minimum(np.maximum(s.reaction[joints], -capacity), capacity)
        friction[[*braked, *self._stops]] = 0.0
        known = bullet.external_force[:n]
        np.subtract(bullet.bias[:n], s.bias[:n], out=known)
        known[joints] = (
            known[joints] + s.drive[joints] + passive_torque(s, joints, s.joint_q, s.joint_v) + friction
        )
        if (robot := self._mechanism.robot).balancers:
            known[joints] += robot.balancer_torque(s.joint_q)
        known[np.abs(known) < NEGLIGIBLE] = 0.0
        for member, span in zip(self._members, self._mechanism.spans, strict=True):
            if any(torques := known[joints][span.joints].tolist()):
                indices = member.reading.joint_indices
                p.setJointMotorControlArray(
                    member.body, indices, p.TORQUE_CONTROL, forces=torques, physicsClientId=client
                )
            if span.twist and any(wrench := known[span.twist].tolist()):
                at_origin = s.position[span.pose][:3].tolist()
                p.applyExternalForce(member.body, -1, wrench[:3], at_origin, p.WORLD_FRAME, client)
                p.applyExternalTorque(member.body, -1, wrench[3:], p.WORLD_FRAME, client)
