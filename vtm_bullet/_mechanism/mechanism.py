"""The state machine that turns commands into events. Both engines drive it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from .._common.errors import Error, FieldError, InputError, SimulationError, choices
from .._common.values import Array, Vector
from .._model.commands import checked_command
from .._model.drives import Drive
from .._model.forest import spans
from .._model.parts import IDENTITY
from .._model.robot import Robot
from .._model.singular import require_inertia
from .._model.switches import Switch, clamp_rows, restraint
from .._physics.balancer import load_balancer
from .._physics.dynamics import BASE_V
from .._physics.integrator import DIVERGED, FIRED, REACHED, SINGULAR, UNFINISHED, tolerance_for
from .._physics.joint_laws import LAW_PARAMETERS, friction_capacity
from .._physics.rows import FIXED, WORLD
from .._physics.tree import load_tree
from .._physics.workspace import MAX_WATCHES, Workspace
from .._scenario.result import Kind
from . import friction
from .actuators import Brakes, Drives, Servo
from .assembly import assemble
from .conditions import Conditions
from .contacts import Contacts
from .events import Events
from .holds import Holds
from .impacts import JointLimits
from .loads import Loads
from .snapshot import Snapshot, restore_bodies, saved_bodies
from .timeline import Change, Timeline, tick

Rule = Literal["consistent", "naive"]
RULES = ("consistent", "naive")

# A run is given up when one step takes this many events, or a hundredth as many rounds of tries.
PATIENCE = 20_000
COST = {REACHED: 0, FIRED: 1, UNFINISHED: 100}
# Springs and light bodies swing faster than the motion that a step's tolerance is made for.
FINER = 30.0
# What a base cannot do in each plane.
OUT_OF_PLANE = {"xy": ("z", "rx", "ry"), "xz": ("y", "rx", "rz"), "yz": ("x", "ry", "rz")}
# A change of velocity that is this small a share of it is rounding.
NO_JUMP = 1e-9


class Mechanism:
    """A robot, or a forest of them, with its switches and drives, moving through time.

    `position` and `velocity` are in the coordinates of `_physics/dynamics.py`, base included.
    """

    def __init__(
        self,
        robot: Robot,
        switches: Mapping[str, Switch],
        *,
        floating: bool,
        position: Sequence[float],
        velocity: Sequence[float],
        gravity: Vector,
        step: float,
        drives: Mapping[str, Drive],
        rule: Rule,
        plane: str | None = None,
    ) -> None:
        if rule not in RULES:
            raise FieldError(("rule",), f"is {rule!r}. {choices(rule, RULES)}")
        self.switches, self.floating, self.rule = dict(switches), floating, rule
        self.timeline = Timeline(self.switches)
        self.requested, self.issued = self.timeline.requested, self.timeline.issued
        self.external, self.planned = self.timeline.external, self.timeline.planned
        self.cancel_commands = self.timeline.cancel_commands
        self.version = 0  # rises whenever the equations of motion may have changed
        self.next_time = math.inf
        self.rest_proof = 0.0  # how long nothing must have moved, for that to count as rest [s]
        self.plane = plane if floating else None
        self._build(robot, position, velocity, gravity, step, drives)
        if plane := self.plane:
            rows = clamp_rows(robot.frame(robot.link_names[0]), WORLD, OUT_OF_PLANE[plane], IDENTITY, FIXED)
            self.holds.use([*self.holds.active, *self.holds.keep(rows)])
            self.s.refresh()
        self._engage_from_start(self.switches)

    def _build(
        self,
        robot: Robot,
        position: Sequence[float],
        velocity: Sequence[float],
        gravity: Sequence[float],
        step: float,
        drives: Mapping[str, Drive],
    ) -> None:
        robot.require_sound()
        self.robot, self.spans = robot, spans(robot, self.floating)
        self.s = s = Workspace.recycled(robot.tree(floating=self.floating))
        s.position[:], s.velocity[:], s.gravity[:], s.rest_since = position, velocity, gravity, -1.0
        self.set_step(step)
        self.restraints = {name: restraint(switch, robot) for name, switch in self.switches.items()}
        self.brakes = Brakes(s, self.restraints)
        self.holds = Holds(s, robot, self.restraints)
        self.loads = Loads(s, robot, self.switches, self.restraints, self.brakes.slot)
        self.acting = dict.fromkeys(self.switches, False)
        self.events, self.contacts = Events(s, robot.joint_names), Contacts(s)
        self.drives, self.conditions = Drives(s, robot, drives), Conditions(s, robot, self.timeline)
        self._beyond = 0.0
        self._load_joints()
        self.held, self._stuck = s.joint_mask(s.held), s.axis_mask(s.was_stuck)
        self._stuck[:] = (friction.speeds(s) == 0) & (friction_capacity(s, slice(BASE_V, s.axes_end)) > 0)
        s.refresh()
        require_inertia(robot, s.mass_matrix())

    def _engage_from_start(self, switches: Mapping[str, Switch]) -> None:
        """Close the loops first, as the other switches hold the pose that they find."""
        first = [name for name, switch in switches.items() if switch.engaged]
        self._close_loops(first)
        for name in first:
            self._change(Change(self.time, 0, name, True, self.time), at_once=True)
        self.settle()

    def _close_loops(self, names: Iterable[str]) -> None:
        """Bring the pins among these switches, which are about to engage, to the points that they name."""
        if pins := [
            hold for name in names if self.restraints[name].meets for hold in self.holds.holds_of(name)
        ]:
            assemble(self.s, self.holds, self.limits, pins)

    def snapshot(self) -> Snapshot:
        """Return all that `restore` needs."""
        s = self.s
        return Snapshot(
            s.time,
            s.rest_since,
            s.substep,
            bodies=saved_bodies(s, self.spans),
            stuck={name: bool(self._stuck[axis]) for axis, name in self._axis_names().items()},
            timeline=self.timeline.saved(),
            acting=dict(self.acting),
            anchors=self.holds.anchors(),
            brakes=self.brakes.saved(),
            drives=self.drives.saved(),
            events=tuple(self.events.all),
        )

    def restore(self, saved: Snapshot) -> None:
        """Go on from a snapshot. Switches and bodies that it does not have start afresh."""
        s = self.s
        s.time, s.rest_since, s.substep = saved.time, saved.rest_since, saved.substep
        restore_bodies(s, self.spans, saved.bodies)
        self.timeline.restore(saved.timeline)
        self.acting = {name: saved.acting.get(name, False) for name in self.switches}
        self.brakes.restore(saved.brakes)
        self.drives.restore(saved.drives)
        self.events.restore(saved.events)
        self.holds.restore(saved.anchors)
        self._set_ratchets()
        for axis, name in self._axis_names().items():
            self._stuck[axis] = saved.stuck.get(name, self._stuck[axis])
        s.refresh()
        self._engage_from_start(
            {name: each for name, each in self.switches.items() if name not in saved.acting}
        )

    def rebuild(
        self,
        robot: Robot,
        switches: Mapping[str, Switch],
        position: Sequence[float],
        velocity: Sequence[float],
    ) -> None:
        """Go on with other bodies or switches. Of the state given, only that of new bodies counts."""
        saved, s = self.snapshot(), self.s
        before = self.robot, dict(self.switches)
        try:
            self._rebuild(robot, switches, position, velocity, saved)
        except Error:
            self.s = s
            self._rebuild(*before, s.position.tolist(), s.velocity.tolist(), saved)
            raise

    def _rebuild(
        self,
        robot: Robot,
        switches: Mapping[str, Switch],
        position: Sequence[float],
        velocity: Sequence[float],
        saved: Snapshot,
    ) -> None:
        switches = dict(switches)
        self.switches.clear()
        self.switches.update(switches)
        self._build(robot, position, velocity, self.s.gravity.tolist(), self.s.step, {})
        self.restore(saved)

    def _axis_names(self) -> dict[int, tuple[bool, str]]:
        """Return, by axis, whether it is a clutch's and the name of that or of its joint."""
        names = {j: (False, name) for j, name in enumerate(self.robot.joint_names)}
        return {axis: (True, name) for name, axis in self.brakes.axis.items()} | names

    @property
    def time(self) -> float:
        return self.s.time

    @property
    def at_rest(self) -> bool:
        return 0 <= self.s.rest_since <= self.s.time - self.rest_proof

    @property
    def finished(self) -> bool:
        """Whether nothing moves, nothing more is due, and no answer from a rig is awaited."""
        if self.next_time < math.inf or not self.at_rest:
            return False
        return all(self.acting[name] == self.requested[name] for name in self.external)

    def absorbed(self) -> dict[str, float]:
        """Return the energy that each switch has taken [J]."""
        energy = dict.fromkeys(self.switches, 0.0) | self.brakes.work()
        for event in self.events.all:
            if event.switch is not None:
                energy[event.switch] = energy.get(event.switch, 0.0) + event.energy_lost
        return energy

    def set_step(self, step: float) -> None:
        self.s.step = self.s.substep = step
        fine = self.robot.further or self.robot.laws.stiffness.any() or self.robot.balancers
        self.s.tolerance = max(tolerance_for(step) / FINER, 1e-13) if fine else tolerance_for(step)

    def set_robot(self, robot: Robot) -> None:
        """Go on with other masses, damping or limits on the same tree."""
        self.robot = robot
        load_tree(self.s, robot.tree(floating=self.floating))
        self._load_joints()
        self.s.refresh()
        require_inertia(robot, self.s.mass_matrix())
        self.settle()

    def schedule(self, given: Any) -> None:
        """Add a command. It is carried out by `advance`."""
        command = checked_command(given, self.switches, self.robot)
        if command.at < self.time - tick(self.time):
            raise FieldError(
                ("at",), f"is {command.at:g} s, but the time is {self.time:g} s. Give a later time."
            )
        self.timeline.add(command)
        self.next_time = min(self.next_time, command.at)

    def force(self, name: str, engage: bool, *, at: float | None = None) -> None:
        """Make a switch act or let go without its delay, at the time `at` or now."""
        time = self.time if at is None else max(at, self.time)
        self.timeline.force(name, engage, time)
        self.next_time = min(self.next_time, time)

    def cancel(self, switch: str | None) -> None:
        """Withdraw the commands that are still to be issued: all, or those of one switch."""
        self.timeline.cancel_commands(switch)
        self.next_time = self.time

    def require_unwatched(self, robot: Robot, switches: Mapping[str, Switch]) -> None:
        """Refuse to go on with a robot that lacks what a command of these switches is waiting for."""
        for command in self.timeline.waiting():
            if command.switch in switches:
                try:
                    checked_command(command, switches, robot)
                except FieldError:
                    raise InputError(
                        f'A command of "{command.switch}" watches that body. Cancel it first.'
                    ) from None

    def set_servo(self, joint: int, servo: Servo | None) -> bool:
        """Give a joint a servo, or take it away. Return whether that has made something due."""
        if changed := self.drives.put(joint, servo):
            self.next_time = self.time
        return changed

    def cut_drives(self) -> None:
        self.drives.cut()
        self.next_time = self.time

    def advance(self, until: float, begun: int | None = None) -> None:
        """Move to the time `until`, and carry out all that is due up to and including it.

        `begun` is what the integrator answered, if it has been sent there already.
        """
        s, moment, patience = self.s, tick(until), PATIENCE
        while patience > 0:
            due = self.next_time
            if begun is None:
                status = (self.conditions if self.conditions.has_functions else s).advance(
                    due if due < until - moment else until
                )
            else:
                status, begun = begun, None
            if status == REACHED and due > until + moment:
                return
            if status == SINGULAR:
                raise SimulationError(
                    f"At {self.time:.6g} s a closed loop meets a singular pose, such as one where its links line up, "
                    "and its motion cannot be followed. Keep it away from there, or try another step."
                )
            if status == DIVERGED:
                break
            patience -= COST[status]
            if status != UNFINISHED:
                self.settle()
        s.refresh()
        require_inertia(self.robot, s.mass_matrix())
        raise SimulationError(
            f"At {self.time:.6g} s the motion cannot be followed: it runs away or switches without end "
            f"(the highest speed is {np.abs(s.velocity).max():.3g}). Check the torques, inertias and switches."
        )

    def settle(self) -> None:
        """Carry out what is due or has come true, and choose the equations that hold from now on."""
        s = self.s
        if s.load_stops():
            self.limits.clip(~self.holds.locked)
        changed = False
        for _ in range(PATIENCE):
            if self._carry_out_changes() or self.conditions.fire() or self._strike_limits():
                changed = True
                continue
            self._choose_equations()
            if self.contacts.follow(changed=changed):
                self._choose_equations()
            if not (s.breakable and (name := self.loads.overloaded())):
                break
            self._break(name)
            changed = True
        else:
            raise SimulationError(
                f"At {self.time:.6g} s the joints bounce without end. Lower their restitution."
            )
        for axis in s.end_choice():
            switch = self.brakes.on(axis) or self._ratchet_on(axis)
            (self.events.stick if self._stuck[axis] else self.events.slip)(axis, switch)
        self.conditions.watch()
        if s.watches > MAX_WATCHES:
            s.watches = MAX_WATCHES  # The integrator must not read beyond its tables.
            raise InputError(f"Limits, brakes and conditions need over {MAX_WATCHES} thresholds. Use fewer.")
        self.version += 1

    def catch_up(self) -> None:
        """Take a velocity that was set from outside onto the motions that are allowed."""
        self.s.refresh()
        if self.holds.active:
            self._jump(0.0)
        self.settle()

    def start_here(self) -> None:
        """At time 0, make the switches hold a pose that was set from outside."""
        self.s.refresh()
        anchors = self.holds.anchors()
        if any(self.restraints[name].meets for name in anchors):
            self.holds.restore({})
            self._close_loops(anchors)
            for name in anchors:
                self.holds.engage(name)
        self.holds.anchor_here()

    def _choose_equations(self) -> None:
        s, now, driven = self.s, self.time, self.drives.any
        if now == 0:
            s.peak[:] = 0.0  # What came before the commands at 0 lasted no time.
        self.next_time = min(self.timeline.next_time, self.brakes.update(now))
        if driven:
            braked = self.brakes.closed_joints(now) | set(self.holds.locked.nonzero()[0].tolist())
            self.next_time = min(self.next_time, self.drives.update(now, braked))
        friction.decide(s, driven)

    def _load_joints(self) -> None:
        s = self.s
        for name in LAW_PARAMETERS:
            getattr(s, name)[s.joints] = getattr(self.robot.laws, name)
        s.damped, s.balanced = bool(self.robot.laws.damping.any()), bool(self.robot.balancers)
        if s.balanced:
            for i, joint in enumerate(self.robot.movable, s.joints.start):
                load_balancer(s, i, joint.balancer)
        self.limits = JointLimits(s, self.robot)
        self._set_ratchets()

    def _set_ratchets(self) -> None:
        self.limits.forward[:] = self.limits.backward[:] = False
        for name, acts in self.restraints.items():
            if acts.side:
                self.s.switch_side[self.loads.number[name]] = acts.side * self.acting[name]
                (self.limits.forward if acts.side > 0 else self.limits.backward)[acts.joint] |= self.acting[
                    name
                ]
        self.s.breakable = any(self.acting[name] for name in self.loads.strength)

    def _ratchet_on(self, joint: int) -> str | None:
        ratchets = (name for name, acts in self.restraints.items() if acts.side and acts.joint == joint)
        return next(filter(self.acting.get, ratchets), None)

    def _carry_out_changes(self) -> bool:
        changed = False
        for change in self.timeline.due(self.time):
            if self.acting[change.switch] != change.engage:
                self._change(change)
                changed = True
        return changed

    def _break(self, name: str) -> None:
        self.requested[name] = False
        self._change(Change(self.time, 0, name, False, None), kind="break")
        self.contacts.take_over()

    def _change(self, change: Change, *, at_once: bool = False, kind: Kind | None = None) -> None:
        name, acts, before, impulse = change.switch, self.restraints[change.switch], None, None
        self.s.refresh()
        if change.engage:
            self._close_loops([name])
        self.acting[name], self._beyond = change.engage, 0.0
        self.s.carried[self.loads.number[name]] = 0.0
        if acts.side or name in self.loads.strength:
            self._set_ratchets()
        if acts.friction:
            if change.engage:
                self.brakes.engage(name, change.time, at_once=at_once)
            else:
                self.brakes.release(name)
        elif change.engage:
            if not acts.side:
                self.holds.engage(name)
                self.s.refresh()
            before = self.s.velocity.copy()
            on_rows, on_limits = self._jump(0.0, name)
            impulse = self._impulse(name, on_rows, on_limits)
        else:
            self.holds.release(name)
        self.events.add(
            kind or ("engage" if change.engage else "release"),
            change.time,
            commanded=change.commanded,
            switch=name,
            joint=None if acts.joint is None else self.robot.joint_names[acts.joint],
            before=before,
            impulse=np.zeros(len(acts.rows)) if impulse is None else impulse,
            beyond=self._beyond,
        )

    def _strike_limits(self) -> bool:
        if not (self.s.load_stops() and (striking := self.limits.striking()).any()):
            return False
        self.s.refresh()
        before, restitution = self.s.velocity.copy(), self.limits.rebound(striking)
        on_limits = self._jump(restitution)[1]
        if restitution is not None:
            reached = np.logical_or(*self.limits.reached())
            struck = {j: None if reached[j] else self._ratchet_on(j) for j in striking.nonzero()[0].tolist()}
            self.events.impact(struck, before, on_limits, self._beyond)
        return True

    def _jump(self, restitution: float | None, cause: str | None = None) -> tuple[Array, Array]:
        s, naive, self._beyond = self.s, self.rule == "naive", 0.0
        M, J, v = s.mass_matrix(), self.holds.jacobian(), s.velocity[s.first :]
        after, on_rows, on_limits = self.limits.jump(M, J, restitution=restitution, naive=naive)
        if self.contacts.world and restitution is not None and not naive and _differ(after, v):
            s.load_stops()
            if found := self.contacts.jump():
                push, self._beyond = found
                after, on_rows, on_limits = self.limits.jump(
                    M, J, restitution=restitution, naive=False, push=push
                )
            s.refresh()
        v[:] = after
        s.joint_v[self.holds.locked] = 0.0
        for name in self.loads.strength:
            if name != cause and self.acting[name]:
                self.loads.doubt_jump(name, self._impulse(name, on_rows, on_limits))
        return on_rows, on_limits

    def _impulse(self, name: str, on_rows: Array, on_limits: Array) -> Array:
        acts = self.restraints[name]
        return on_limits[[acts.joint or 0]] if acts.side else on_rows[self.holds.rows_of(name)]


def _differ(after: Array, before: Array) -> bool:
    return bool(np.abs(after - before).max() > NO_JUMP * (1 + np.abs(before).max()))
