"""Joins a mechanism to its bodies in PyBullet.

PyBullet takes its step. The force that acted is recovered from the change in velocity, the step is done
again with that force and the switches, and the state is written back.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal

from ..._common.errors import SimulationError, warn
from ..._common.values import Array
from ..._mechanism.mechanism import Mechanism
from ..._physics.dynamics import BASE_V
from ..._physics.integrator import REST_ACCELERATION, REST_SPEED
from ..._physics.workspace import Workspace
from ..quiet import p
from .changes import Changes
from .known_forces import KnownForces
from .members import MOVED, Member, forest_of, state_of
from .motors import Motors
from .pumping import Pumping
from .state import Raw
from .touching import Touching

Timing = Literal["held", "pybullet"]
TIMINGS = ("held", "pybullet")

# PyBullet's default clamp on every speed.
SPEED_CLAMP = 100.0
# Steps for which PyBullet stays informed after a contact or a motor last acted.
INFORMED_STEPS = 100
# A full review costs ten steps. It comes this often, and when the force changes after a calm of this many.
REVIEW_STEPS = 500
CALM_STEPS = 20
# With its default gains, a position motor overshoots on a joint this many times heavier than it believes.
HEAVIER = 4.0
# In contact, rest is a speed below the solver's noise [m/s, or rad/s] for this long [s].
CONTACT_NOISE, CONTACT_REST = 5e-4, 0.1


class Coupling:
    """Call `sync` and `before`, step the world, and call `after`. The members have been taken over.

    Args:
        verify: Raises if a body is no longer the one that was attached.
        taken: Gives the bodies that any controller has.

    Attributes:
        exact: Whether contacts are solved again, since the mechanism is not what PyBullet takes it for.
    """

    def __init__(
        self,
        members: Sequence[Member],
        mechanism: Mechanism,
        timing: Timing = "held",
        verify: Callable[[], None] = lambda: None,
        taken: Callable[[], Collection[int]] = tuple,
    ) -> None:
        self._members, self._client, self._mechanism = members, members[0].client, mechanism
        self._s = s = mechanism.s
        self._bullet_work = bullet = Workspace(
            forest_of(members, in_bullet=True).tree(floating=mechanism.floating)
        )
        s.external_point[: len(members)] = bullet.external_point[: len(members)] = [
            x.state.center for x in members
        ]
        self._outcome, self._known = bullet.outcome[: s.columns], bullet.external_force[: s.columns]
        self.motors = [Motors(x, span, mechanism) for x, span in zip(members, mechanism.spans, strict=True)]
        self._parts = [
            (x.state, span, self._outcome[BASE_V:][span.joints], motors, x.takeover)
            for x, span, motors in zip(members, mechanism.spans, self.motors, strict=True)
        ]
        for member, span in zip(members, mechanism.spans, strict=True):
            member.state.follow(s, span)
        self._only = members[0].state if len(members) == 1 else None  # Loops would add a tenth to its step.
        self._known_forces = KnownForces(members, mechanism)
        self.changes = Changes(members, mechanism, bullet, self._known_forces, verify)
        self._world = Touching(members, mechanism, self.changes.ties, taken, self._write)
        mechanism.conditions.pressed = self._world.pressed
        self._timing = timing
        self._reads_base = reads_base(members, mechanism)
        self._foreign = [member.reading.in_bullet.name for member in members if not member.reading.ours]
        self._untold = _is_untold(members, mechanism)
        self.begin()

    def begin(self) -> None:
        """Start a run, at first or after `close`. All that a run changes is set here."""
        mechanism, s, bullet = self._mechanism, self._s, self._bullet_work
        mechanism.contacts.world = self._world
        self._world.forget()
        for motors in self.motors:
            motors.begin()
        self._pumping = Pumping(mechanism) if self._timing == "held" else None
        self._parameters: dict[str, Any] = {}
        self._written: list[Raw] = []
        self._touching = self._told = False
        self._known.fill(0.0)
        self._behind: tuple[object, Sequence[Array]] = None, ()
        self._fresh = True  # A force sensor shows itself only after a step.
        self._version, self._informed, self._unreviewed, self._calm = -1, 0, 0, CALM_STEPS
        self.step_size, self._substeps = math.nan, 1
        s.refresh()
        s.place_other(bullet)
        heavier = s.M.diagonal()[s.joints] > HEAVIER * bullet.M.diagonal()[s.joints]
        self._heavier = set((heavier.nonzero()[0] + BASE_V).tolist())
        self.exact = self._untold

    def sync(self) -> bool:
        """Take up what was changed from outside since the last step, and return whether anything was."""
        parameters = p.getPhysicsEngineParameters(self._client)
        if parameters == self._parameters and self._written and self._read(self._reads_base) == self._written:
            return False
        raws = self._read(True)
        as_built = not (self._written or self._parameters) and self.changes.is_as_built(parameters, raws)
        if parameters["fixedTimeStep"] != self._s.step:
            for motors in self.motors:
                motors.users()  # An idle motor goes on reporting its last impulse, over the new step.
        self.changes.adopt_parameters(parameters)
        self._parameters, self.step_size = parameters, parameters["fixedTimeStep"]
        self._substeps = self._world.substeps = max(parameters["numSubSteps"], 1)
        adopted = self.changes.follow()
        if raws != self._written and (adopted or not as_built):
            self.changes.adopt_state(raws)
        self._mechanism.advance(self._s.time)
        self.publish(raws)
        return True

    def before(self) -> None:
        """Tell PyBullet what it must know for its step."""
        # Alone in its world and with no motor of the user's, the body gives PyBullet's solver nothing to do.
        needed = self._fresh or self._informed > 0 or p.getNumBodies(self._client) > 1
        if self._told:
            self._known.fill(0.0)
        self._told, self._fresh = self._informed > 0, False
        for _, _, _, motors, takeover in self._parts:
            takeover.keep_awake(self.step_size)
            motors.command(needed, self._substeps)
            if motors.pushing:
                self._told = True
        if self._informed:
            self._informed -= 1
            if self._informed:
                stops = not (self.exact and self._touching)
                self._known_forces.give(self._bullet_work, self._braked, stops=stops)
            else:
                self._known_forces.withdraw()

    def after(self, until: float) -> None:
        """Do PyBullet's step again, ending at the time `until`."""
        raws = self._read(False)
        pushed = self._recover(raws)
        self._redo(self._look_around(raws, pushed, until), pushed, until)

    def _look_around(self, raws: list[Raw], pushed: bool, until: float) -> list[Raw]:
        """Find what is behind a changed force: a moved base, a changed body or a contact. Return the true state."""
        moved = False
        if pushed and not self._reads_base:
            pose = p.getBasePositionAndOrientation(self._members[0].body, self._client)
            if moved := pose != raws[0][2]:
                raws = self._follow_base(raws[0], pose)
        self._look_for_changes(pushed, until, moved or self._reads_base)
        look = pushed or (self.exact and self._touching)
        if look and self._touching != self._world.look(closely=self.exact):
            self._set_touching(not self._touching)
        return raws

    def _redo(self, raws: Sequence[Raw], pushed: bool, until: float) -> None:
        mechanism = self._mechanism
        driven = self._users_motor_acts()
        if driven or self._touching or self.changes.tied:
            self._informed = INFORMED_STEPS
        if self._touching or not self._pumping:
            self._advance_with_care(until, raws)
        else:
            mechanism.contacts.stepping = True
            try:
                mechanism.advance(until)
            finally:
                mechanism.contacts.stepping = False
            if pushed and not driven:
                self._pumping.watch(until, self.step_size)
        self.publish(raws)
        self._world.recent.append(self._world.latest)
        if mechanism.conditions.has_touches:
            self._follow_touches(until)

    def _follow_touches(self, until: float) -> None:
        mechanism = self._mechanism
        if mechanism.conditions.have_turned(lambda when: not callable(when)):
            mechanism.settle()
            mechanism.advance(until)
            self.publish()

    def publish(self, last: Sequence[Raw] = ()) -> None:
        """Write the mechanism's state to PyBullet, whose state was `last`."""
        if self._version != self._mechanism.version:
            self._version = self._mechanism.version
            for motors in self.motors:
                motors.follow()
        if self._only and last:
            self._written = [self._only.write(last[0])]
        else:
            self._write(last)

    def _write(self, last: Sequence[Raw] = ()) -> None:
        raws = zip(self._members, last or self._read(True), strict=True)
        self._written = [member.state.write(raw) for member, raw in raws]

    def saved(self) -> tuple[Any, ...]:
        """Take back what PyBullet was told, and return what `restore` takes."""
        self._known_forces.withdraw()
        return self.exact, self._informed, self._touching, tuple(self._world.recent), self._world.latest

    def restore(self, saved: tuple[Any, ...]) -> None:
        """Go on as from `saved`, once the mechanism and the world have been put back."""
        self._known_forces.withdraw()
        exact, self._informed, touching, recent, self._world.latest = saved
        self.exact = exact or self._untold
        self._world.recent.clear()
        self._world.recent.extend(recent)
        self._set_touching(touching)
        self._unreviewed, self._calm, self._fresh = 0, CALM_STEPS, True
        self._pumping = self._pumping and Pumping(self._mechanism)
        self._mechanism.advance(self._s.time)
        self.publish()
        self._users_motor_acts()

    def close(self) -> None:
        """Take back all that PyBullet was told. A braked joint is left free."""
        self._mechanism.contacts.world = None
        present = [member.body for member in self._members if member.mark.holds()]
        if present:
            self._known_forces.withdraw(present)
        for member, motors in zip(self._members, self.motors, strict=True):
            if member.body in present:
                motors.release()

    def rewind(self) -> None:
        """Close, and leave the mechanism as it was before it was coupled."""
        self.close()
        self._set_touching(False)

    def _read(self, fixed_bases: bool) -> list[Raw]:
        if self._only:
            return [self._only.read(None if fixed_bases else self._written[0])]
        return [part[0].read() for part in self._parts]

    def _braked(self) -> list[int]:
        return [motors.first_column - BASE_V + j for motors in self.motors for j in motors.joints]

    def _recover(self, raws: Sequence[Raw]) -> bool:
        """Find the force of PyBullet's step, and return whether it differs from the last one."""
        for k, (state, span, joints, motors, _) in enumerate(self._parts):
            self._require_one_step(self._written[k], raw := raws[k])
            _, joints[:], _, twist = raw
            if twist:
                self._outcome[span.twist] = twist[0] + twist[1]
            if motors.pushing:
                motors.add_torques(self._known, self._substeps)
            if state.sensors != state.no_sensors:
                self._informed = INFORMED_STEPS
        if self._known_forces.told:
            self._known_forces.collect(self._known if self.exact else None, self._substeps)
        if self._foreign and SPEED_CLAMP in map(abs, self._outcome.tolist()):
            warn(
                f"PyBullet clipped a speed of {' or '.join(self._foreign)} to {SPEED_CLAMP:g}, so the result is "
                "wrong. Call changeDynamics(body, -1, maxJointVelocity=1e30), or load it with load_urdf."
            )
        return self._s.recover(self._bullet_work, self.step_size)

    def _follow_base(self, raw: Raw, pose: Any) -> list[Raw]:
        """Return the one body's state with its fixed base's new pose, and recover the force again."""
        state, span = self._parts[0][:2]
        now = *raw[:2], pose, None
        self._s.position[span.pose] = state.convert(now)[0][span.pose]
        self._s.evaluated = False
        self._s.recover(self._bullet_work, self.step_size)
        return [now]

    def _look_for_changes(self, pushed: bool, until: float, base_moves: bool) -> None:
        """A changed body shows as a changed force, or else matters only once something switches."""
        self._unreviewed += 1
        if self._unreviewed > REVIEW_STEPS or (pushed and self._calm >= CALM_STEPS):
            self._unreviewed, changed = 0, self.changes.review()
        elif self._mechanism.next_time <= until + self.step_size or (pushed and base_moves):
            changed = self.changes.inertias_differ()
        else:
            changed = pushed and self.changes.moving_inertias_differ()
        self._calm = 0 if pushed else self._calm + 1
        if changed:
            self.changes.adopt_robot(step=self.step_size)
            self._told = True

    def _set_touching(self, touching: bool) -> None:
        self._touching, s = touching, self._s
        s.rest_speed, s.rest_acceleration = (
            (CONTACT_NOISE, math.inf) if touching else (REST_SPEED, REST_ACCELERATION)
        )
        self._mechanism.rest_proof = CONTACT_REST * touching

    def _users_motor_acts(self) -> bool:
        driven: list[int] = []
        for motors in self.motors:
            driven += motors.users()
        if self._heavier and (heavier := self._heavier.intersection(driven)):
            self._heavier -= heavier
            names = ", ".join(self._mechanism.robot.joint_names[i - BASE_V] for i in sorted(heavier))
            warn(
                f"Rotors or the payload outweigh the links at {names}. PyBullet's motors do not know of them, so "
                "they answer slowly there and overshoot. Drive such a joint with TORQUE_CONTROL, or with servo()."
            )
        return bool(driven)

    def _require_one_step(self, before: Raw, after: Raw) -> None:
        """PyBullet's step gives q1 = q0 + h v1. Anything else would be taken for a force."""
        q, v, pose, twist = after
        moved, speed = sum(q) - sum(before[0]), sum(v)
        if twist:
            moved, speed = moved + sum(pose[0]) - sum(before[2][0]), speed + sum(twist[0])
        if abs(moved - self.step_size * speed) < MOVED:
            return
        if not math.isfinite(moved + speed):
            raise SimulationError(
                "PyBullet's step gave NaN. Check the torques and forces applied to the body."
            )
        if self._substeps == 1 or after == before:
            raise SimulationError(
                "The body did not take exactly one step between before_step and after_step. "
                "Call stepSimulation once there, and reset states or change the time step before them."
            )

    def _advance_with_care(self, until: float, raws: Sequence[Raw]) -> None:
        """Contact forces are made for q1 = q0 + h v1. Moved any other way, a body digs in or lifts off.

        That is also the exact motion under a held force, seen half a step ahead. So it is PyBullet's timing.
        """
        mechanism, s = self._mechanism, self._s
        start, lead = s.position.copy(), 0.0 if self._pumping else self.step_size / (2 * self._substeps)
        try:
            mechanism.contacts.begin(until, touching=self._touching, solve=self.exact)
            if lead:
                self._fall_back(lead)
            mechanism.advance(until)
        finally:
            shift = mechanism.contacts.end()
        if lead:
            behind = s.position.copy(), s.velocity.copy(), mechanism.version
            self._move(s.velocity, lead)
            self._behind = (behind[2], lead, s.position.tobytes(), s.velocity.tobytes()), behind[:2]
        elif shift is not None:
            self._move(shift, 1.0)
        elif self._substeps == 1:
            self._move(s.velocity, self.step_size, start)
        else:
            position, velocity = state_of(self._members, mechanism.robot, raws)
            self._move(s.velocity - velocity, self.step_size / 2, position)
        mechanism.advance(until)

    def _fall_back(self, lead: float) -> None:
        """Go to the exact state behind the one shown. Finding it anew in each step would drain a closed loop."""
        s, (shown, exact) = self._s, self._behind
        if shown == (self._mechanism.version, lead, s.position.tobytes(), s.velocity.tobytes()):
            (s.position[:], s.velocity[:]), s.evaluated = exact, False
        else:
            self._move(s.velocity, -lead)

    def _move(self, along: Array, time: float, start: Sequence[float] | Array | None = None) -> None:
        """Move the pose from `start`, or from where it is, as far as the switches and the limits allow."""
        mechanism, s = self._mechanism, self._s
        locked = mechanism.holds.locked
        still = locked | mechanism.held
        held = s.joint_q[still]
        if start is not None:
            s.position[:] = start
        s.displace(along, time)
        s.joint_q[still] = held
        mechanism.limits.clip(~locked)
        if not self._pumping and mechanism.limits.striking().any():
            mechanism.next_time = s.time
        for _ in range(2 if s.loops else 0):
            s.correct_drift()
        s.evaluated = False


def reads_base(members: Sequence[Member], mechanism: Mechanism) -> bool:
    """Return whether the bases' poses are read in every step.

    Where a fixed base stands matters only to a switch on a link, and how it is turned shows as a force.
    """
    on_links = any(each.joint is None for each in mechanism.restraints.values())
    return mechanism.floating or on_links or len(members) > 1


def _is_untold(members: Sequence[Member], mechanism: Mechanism) -> bool:
    joints = mechanism.robot.movable
    heavier = any(joint.rotor_inertia for joint in joints) or any(x.equipment.payload for x in members)
    switches = any(each.untold for each in mechanism.restraints.values()) or mechanism.loads.strength
    return bool(
        heavier
        or switches
        or len(members) > 1
        or mechanism.plane
        or any(x.stiffness or x.balancer for x in joints)
    )
