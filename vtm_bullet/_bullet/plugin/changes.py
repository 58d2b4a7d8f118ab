"""Follows what a user changes in the world under a controller, or refuses it in words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import starmap
from operator import itemgetter
from typing import Any

import numpy as np

from ..._common.errors import SimulationError
from ..._common.values import Vector
from ..._mechanism.mechanism import Mechanism
from ..._physics.dynamics import BASE_Q
from ..._physics.joint_laws import passive_torque
from ..._physics.tree import JointRow, load_tree
from ..._physics.workspace import Workspace
from ..bodies import constraint_ids, refresh_joint_info
from ..loading.readback import read_body
from ..quiet import p
from .known_forces import KnownForces
from .members import MOVED, Member, forest_of, state_of, within_limits
from .state import Raw

_MASS_AND_MOMENTS = itemgetter(0, 2)


class Changes:
    """Keeps a mechanism, and the tree `bullet` with which forces are recovered, the same as the bodies in PyBullet."""

    def __init__(
        self,
        members: Sequence[Member],
        mechanism: Mechanism,
        bullet: Workspace,
        known_forces: KnownForces,
        verify: Callable[[], None],
    ) -> None:
        self._members, self._client, self._verify = members, members[0].client, verify
        self._mechanism, self._bullet_work, self._known_forces = mechanism, bullet, known_forces
        self._links = [(x.body, index, self._client) for x in members for index in x.reading.link_indices]
        welded = [mechanism.robot.frame(name).body == 0 for name in mechanism.robot.link_names]
        self._moving = [link for link, still in zip(self._links, welded, strict=True) if not still]
        self._note_inertias()
        self.tied = False  # whether a constraint of the user's holds a body

    def inertias_differ(self) -> bool:
        return _inertias(self._links) != self._inertias

    def moving_inertias_differ(self) -> bool:
        """Leave out the main base and the links fixed to it. While it stands still, they cause no force."""
        return _inertias(self._moving) != self._moving_inertias

    def ties(self) -> list[int]:
        """Return the user's constraints on the bodies."""
        client, bodies = self._client, {member.body for member in self._members}
        # Entries 0 and 2 are the two bodies.
        users = sorted(constraint_ids(client) - self._known_forces.constraints)
        return [tie for tie in users if bodies.intersection(p.getConstraintInfo(tie, client)[:3:2])]

    def review(self) -> bool:
        """Look at inertias, damping, limits and constraints, and return whether a robot has changed."""
        self._verify()
        self.tied = bool(self.ties())
        self._known_forces.withdraw()  # Or its limits would pass for the user's.
        refresh_joint_info(self._client)
        joints = ((member, index) for member in self._members for index in member.state.indices)
        back = (x.takeover.is_back(p.getJointInfo(x.body, index, self._client)) for x, index in joints)
        return any(back) or self.inertias_differ()

    def follow(self) -> bool:
        """Review the bodies, adopt them if they have changed, and return whether they had."""
        if changed := self.review():
            self.adopt_robot()
        return changed

    def adopt_robot(self, *, step: float | None = None) -> None:
        """Read the bodies again. If PyBullet has just taken a `step`, recover its force again too."""
        self._known_forces.withdraw()
        s = self._mechanism.s
        for member in self._members:
            reading = read_body(member.body, self._client)
            if reading.floating != member.state.floating:
                raise SimulationError(
                    f"The base of {reading.in_bullet.name} was {'set free' if reading.floating else 'fixed'} by a "
                    "change of its mass. Call the controller's reset(), or hold a floating base with a Clamp."
                )
            member.adopt(reading)
        in_bullet = forest_of(self._members, in_bullet=True)
        load_tree(self._bullet_work, in_bullet.tree(floating=self._mechanism.floating))
        if step:
            # PyBullet has already applied any damping that it was given.
            self._bullet_work.external_force[s.joints] += passive_torque(
                in_bullet.laws, ..., s.joint_q, s.joint_v
            )
            s.recover(self._bullet_work, step)
        self._mechanism.set_robot(forest_of(self._members))
        for member in self._members:
            member.takeover.take(member.reading)
        self._note_inertias()

    def adopt_parameters(self, parameters: dict[str, Any]) -> None:
        """Take the world's time step, sub-steps and gravity."""
        if parameters["useRealTimeSimulation"]:
            raise SimulationError("The world steps by itself. Call setRealTimeSimulation(0), then step().")
        s = self._mechanism.s
        if parameters["fixedTimeStep"] != s.step:
            self._mechanism.set_step(parameters["fixedTimeStep"])
        self._bullet_work.substep = s.step / max(parameters["numSubSteps"], 1)
        s.gravity[:] = self._bullet_work.gravity[:] = gravity_of(parameters)
        s.evaluated = False

    def is_as_built(self, parameters: dict[str, Any], raws: Sequence[Raw]) -> bool:
        """Before a run's first step, return whether `adopt_state` would only settle again what is settled."""
        mechanism, s = self._mechanism, self._mechanism.s
        return (
            not mechanism.holds.active
            and (parameters["fixedTimeStep"], *gravity_of(parameters)) == (s.step, *s.gravity.tolist())
            and state_of(self._members, mechanism.robot, raws) == (s.position.tolist(), s.velocity.tolist())
        )

    def adopt_state(self, raws: Sequence[Raw]) -> None:
        """Take a state that was set from outside."""
        mechanism, s = self._mechanism, self._mechanism.s
        position, velocity = state_of(self._members, mechanism.robot, raws)
        joints = slice(BASE_Q, BASE_Q + len(s.joint_q))
        position[joints] = within_limits(mechanism.robot, np.array(position[joints]))
        s.position[:], s.velocity[:] = position, velocity
        s.refresh()
        if s.time == 0:
            mechanism.start_here()
        if hold := mechanism.holds.broken(MOVED):
            if hold.switch is None and isinstance(hold.row, JointRow):
                raise SimulationError(
                    f'Joint "{mechanism.robot.joint_names[hold.row.joint]}" mimics another, but is not where that one '
                    "puts it. Reset both joints together."
                )
            raise SimulationError(
                f'What "{hold.switch}" holds was moved from outside: by resetJointState or restoreState, or by a '
                "step without before_step and after_step. Release it first, or call the controller's reset() or "
                "restore_state()."
            )
        mechanism.catch_up()

    def _note_inertias(self) -> None:
        self._inertias, self._moving_inertias = _inertias(self._links), _inertias(self._moving)


def _inertias(links: Sequence[tuple[int, int, int]]) -> list[Any]:
    return [*map(_MASS_AND_MOMENTS, starmap(p.getDynamicsInfo, links))]


def gravity_of(parameters: dict[str, Any]) -> Vector:
    """Return the gravity among what `getPhysicsEngineParameters` gives."""
    return (
        parameters["gravityAccelerationX"],
        parameters["gravityAccelerationY"],
        parameters["gravityAccelerationZ"],
    )
