"""A run's start: building its mechanism, and beginning again with the same one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..._mechanism.mechanism import Mechanism, Rule
from ..._mechanism.restart import Restart
from ..._model.start import JointValues, joint_values, require_within_limits
from ..._model.switches import Switch, checked_switches
from ..._physics.dynamics import BASE_Q, BASE_V
from ..._physics.integrator import REST_SPEED
from ..quiet import p
from .changes import gravity_of
from .coupling import Coupling
from .members import MOVED, Member, forest_of, state_of
from .names import Names


def mechanism_for(members: Sequence[Member], switches: Mapping[str, Switch], rule: Rule) -> Mechanism:
    """Return the mechanism at time 0, or refuse a body or what the user has added to it."""
    forest = forest_of(members)
    position, velocity = state_of(members, forest)
    for member in members:
        member.require_mass()
    parameters = p.getPhysicsEngineParameters(members[0].client)
    mechanism = Mechanism(
        forest,
        checked_switches(switches, forest),
        floating=members[0].reading.floating,
        position=position,
        velocity=velocity,
        gravity=gravity_of(parameters),
        step=parameters["fixedTimeStep"],
        drives={},
        rule=rule,
    )
    mechanism.advance(0.0)
    return mechanism


def put_joints(
    members: Sequence[Member], mechanism: Mechanism, names: Names, q: JointValues, v: JointValues
) -> None:
    """Set the joints in PyBullet. Without `q` they stay where they are, and without `v` they are at rest."""
    robot = mechanism.robot
    if q is None:
        position = np.array([x for member in members for x in member.state.read()[0]])
    else:
        position = joint_values(robot, names.by_joint(q, "q"), "q")
        require_within_limits(robot, position)
    speeds = joint_values(robot, names.by_joint(v, "v"), "v")
    for member, span in zip(members, mechanism.spans, strict=True):
        member.state.set_joints(position[span.joints], speeds[span.joints])


class NextRun:
    """Starts again with a mechanism and a coupling that were just built, as if both were new."""

    def __init__(self, members: Sequence[Member], mechanism: Mechanism, coupling: Coupling) -> None:
        self._members, self._mechanism, self._coupling = members, mechanism, coupling
        self._robot, self._restart = mechanism.robot, Restart(mechanism)
        self._limits = mechanism.robot.limits.tolist()
        self._rubbing = [BASE_V + j for j, rubs in enumerate(self._restart.rubs.values()) if rubs]
        self._held = any(switch.engaged for switch in mechanism.switches.values()) or any(
            joint.mimic for joint in mechanism.robot.movable
        )
        # A file that was not found may be found at the next reading.
        self._lasting = not any(member.reading.untraced for member in members)

    def start(self, position: Sequence[float], velocity: Sequence[float]) -> bool:
        """Go to time 0 in this state. Return False if the bodies have changed, so that all must be built anew."""
        mechanism, coupling = self._mechanism, self._coupling
        if not self._lasting or mechanism.robot is not self._robot or coupling.changes.inertias_differ():
            return False
        # Reading damping and limits is the dearest part, and the first step does it anyway. So it is left to
        # that, unless they could decide what happens in this instant.
        if not self._is_unhindered(position, velocity) and coupling.changes.review():
            return False
        coupling.rewind()
        parameters = p.getPhysicsEngineParameters(self._members[0].client)
        self._restart(position, velocity, gravity_of(parameters), parameters["fixedTimeStep"])
        mechanism.advance(0.0)
        for member in self._members:
            member.renew()
        coupling.begin()
        return True

    def _is_unhindered(self, position: Sequence[float], velocity: Sequence[float]) -> bool:
        """Return whether nothing holds a joint in this state: no switch, mimic joint, static friction or limit."""
        if self._held or any(abs(velocity[i]) <= REST_SPEED for i in self._rubbing):
            return False
        joints = zip(position[BASE_Q:], self._limits, strict=False)
        return all(lower + MOVED < q < upper - MOVED for q, (lower, upper) in joints)
