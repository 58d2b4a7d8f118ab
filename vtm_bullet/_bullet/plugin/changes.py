"""Follows what a user changes in the world under a controller, or refuses it in words."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._common.errors import FieldError, InputError, SimulationError, warn
from ..._common.values import Array, Vector
from ..._mechanism.mechanism import Mechanism
from ..._model.robot import Robot
from ..._model.start import require_within_limits
from ..._physics.dynamics import BASE_Q, BASE_V
from ..._physics.joint_laws import passive_torque
from ..._physics.tree import JointRow, load_tree
from ..._physics.workspace import Workspace
from ..bodies import refresh_joint_info
from ..loading.readback import Reading, read_body
from ..quiet import p
from .known_forces import KnownForces
from .state import BodyState, Raw
from .takeover import Takeover

# PyBullet's own limits give way by about this much [rad, or m], so a body that it has moved may be past them.
OVERRUN = 0.01
# A pose that is off by more than this [rad, or m] was moved from outside.
MOVED = 1e-7


class Changes:
    """Keeps a mechanism, and the tree `bullet` with which forces are recovered, the same as a body in PyBullet."""

    def __init__(
        self,
        state: BodyState,
        reading: Reading,
        mechanism: Mechanism,
        bullet: Workspace,
        known_forces: KnownForces,
        equip: Callable[[Robot], Robot],
        verify: Callable[[], None],
    ) -> None:
        self._state, self._body, self._client = state, state.body, state.client
        self._links = reading.link_indices
        self._mechanism, self._bullet_work, self._known_forces = mechanism, bullet, known_forces
        self._equip, self._verify = equip, verify
        self.takeover = Takeover(self._body, self._client)
        self.takeover.take(reading)
        self._inertias = self._read_inertias()
        self.tied = False  # whether a constraint of the user's holds the body

    def inertias_differ(self) -> bool:
        return self._read_inertias() != self._inertias

    def review(self) -> bool:
        """Look at inertias, damping, limits and constraints, and return whether the robot has changed."""
        self._verify()
        client = self._client
        ties = {p.getConstraintUniqueId(k, client) for k in range(p.getNumConstraints(client))}
        # Entries 0 and 2 are the two bodies.
        self.tied = any(
            self._body in p.getConstraintInfo(tie, client)[:3:2]
            for tie in ties - self._known_forces.constraints
        )
        self._known_forces.withdraw()  # Or its limits would pass for the user's.
        refresh_joint_info(client)
        infos = (p.getJointInfo(self._body, index, client) for index in self._state.indices)
        return any(self.takeover.is_back(info) for info in infos) or self.inertias_differ()

    def adopt_robot(self, *, step: float | None = None) -> None:
        """Read the body again. If PyBullet has just taken a `step`, recover its force again too."""
        self._known_forces.withdraw()
        reading, s = read_body(self._body, self._client), self._mechanism.s
        if reading.floating != self._state.floating:
            raise SimulationError(
                f"The base of {reading.in_bullet.name} was {'set free' if reading.floating else 'fixed'} by a change "
                "of its mass. Call the controller's reset(), or hold a floating base with a Clamp."
            )
        load_tree(self._bullet_work, reading.in_bullet.tree(floating=reading.floating))
        if step:
            # PyBullet has already applied any damping that it was given.
            own = passive_torque(reading.in_bullet.laws, ..., s.position[BASE_Q:], s.velocity[BASE_V:])
            self._bullet_work.external_force[BASE_V : s.columns] += own
            s.recover(self._bullet_work, step)
        self._mechanism.set_robot(self._equip(self.takeover.robot(reading)))
        self.takeover.take(reading)
        self._inertias = self._read_inertias()

    def adopt_parameters(self, parameters: dict[str, Any]) -> None:
        """Take the world's time step and gravity."""
        if parameters["numSubSteps"] > 1:
            raise SimulationError(
                f"The world takes {parameters['numSubSteps']} sub-steps, which hide the forces of a step. "
                "Set numSubSteps=0, and shorten the step with setTimeStep."
            )
        if parameters["useRealTimeSimulation"]:
            raise SimulationError("The world steps by itself. Call setRealTimeSimulation(0), then step().")
        s = self._mechanism.s
        if parameters["fixedTimeStep"] != s.step:
            self._mechanism.set_step(parameters["fixedTimeStep"])
        s.gravity[:] = self._bullet_work.gravity[:] = gravity_of(parameters)
        s.evaluated = False

    def adopt_state(self, raw: Raw) -> None:
        """Take a state that was set from outside."""
        mechanism, s = self._mechanism, self._mechanism.s
        position, velocity = self._state.convert(raw)
        position[BASE_Q:] = _within_limits(mechanism.robot, np.array(raw[0]))
        s.position[:], s.velocity[:] = position, velocity
        s.refresh()
        if s.time == 0:
            mechanism.holds.anchor_here()
        if hold := mechanism.holds.broken(MOVED):
            if hold.switch is None and isinstance(hold.row, JointRow):
                raise SimulationError(
                    f'Joint "{mechanism.robot.joint_names[hold.row.joint]}" mimics another, but is not where that one '
                    "puts it. Reset both joints together."
                )
            raise SimulationError(
                f'What "{hold.switch}" holds was moved from outside: by resetJointState or restoreState, or by a '
                "step without before_step and after_step. Release it first, or call the controller's reset()."
            )
        mechanism.catch_up()

    def _read_inertias(self) -> list[Any]:
        # Entries 0 and 2 are the mass and the principal moments.
        return [p.getDynamicsInfo(self._body, index, self._client)[:3:2] for index in self._links]


def gravity_of(parameters: dict[str, Any]) -> Vector:
    """Return the gravity among what `getPhysicsEngineParameters` gives."""
    x, y, z = (parameters[f"gravityAcceleration{axis}"] for axis in "XYZ")
    return x, y, z


def _within_limits(robot: Robot, q: Array) -> Array:
    inside = np.clip(q, *robot.limits.T)
    overrun = np.abs(q - inside)
    try:
        require_within_limits(robot, np.where(overrun <= OVERRUN, inside, q))
    except FieldError as error:
        raise InputError(f'Joint "{error.path[-1]}" of {robot.name} {error.problem}') from None
    if overrun.max(initial=0) > MOVED:
        warn(
            f'Joint "{robot.joint_names[overrun.argmax()]}" was {overrun.max():.2g} past its limit, and is put on it.'
        )
    return inside
