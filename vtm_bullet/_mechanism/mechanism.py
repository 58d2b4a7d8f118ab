"""The state machine that turns commands into events. Both engines drive it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from .._common.errors import FieldError, SimulationError, choices
from .._common.values import Array, Vector
from .._model.commands import checked_command
from .._model.drives import Drive
from .._model.robot import Robot
from .._model.singular import require_inertia
from .._model.switches import Switch, restraint
from .._physics.dynamics import BASE_V
from .._physics.integrator import DIVERGED, FIRED, REACHED, SINGULAR, UNFINISHED, tolerance_for
from .._physics.joint_laws import LAW_PARAMETERS, friction_capacity
from .._physics.layout import Mask
from .._physics.tree import load_tree
from .._physics.workspace import Workspace
from . import friction
from .actuators import Brakes, Drives
from .events import Events
from .holds import Holds
from .impacts import JointLimits
from .timeline import Change, Timeline, tick
from .watches import Watches

Rule = Literal["consistent", "naive"]
RULES = ("consistent", "naive")

# A run is given up when one step takes this many events, or a hundredth as many rounds of tries.
PATIENCE = 20_000
COST = {REACHED: 0, FIRED: 1, UNFINISHED: 100}


class Mechanism:
    """A robot with its switches and drives, moving through time.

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
    ) -> None:
        if rule not in RULES:
            raise FieldError(("rule",), f"is {rule!r}. {choices(rule, RULES)}")
        robot.require_sound()
        self.robot, self.switches, self.floating, self.rule = robot, switches, floating, rule
        self.s = s = Workspace(robot.tree(floating=floating))
        s.position[:], s.velocity[:], s.gravity[:], s.rest_since = position, velocity, gravity, -1.0
        self.set_step(step)
        self.timeline = Timeline(switches)
        self.requested, self.issued = self.timeline.requested, self.timeline.issued
        self.external, self.planned = self.timeline.external, self.timeline.planned
        self.cancel_commands = self.timeline.cancel_commands
        self.restraints = {name: restraint(switch, robot) for name, switch in switches.items()}
        self.holds, self.brakes = Holds(s, robot), Brakes(s, self.restraints)
        self.acting = dict.fromkeys(switches, False)
        self.events = Events(s, robot.joint_names)
        self.version = 0  # rises whenever the equations of motion may have changed
        self.next_time = math.inf
        self._drives, self._watches = Drives(s, robot, drives), Watches(s, robot.joint_names)
        self._load_joints()
        self.held = np.zeros(len(robot.joint_names), dtype=bool)
        self._stuck = (s.velocity[BASE_V:] == 0) & self._rubbing()
        s.refresh()
        require_inertia(robot, s.mass_matrix())
        for name, switch in switches.items():
            if switch.engaged:
                self._change(Change(0.0, 0, name, True, 0.0), at_once=True)
        self.settle()

    @property
    def time(self) -> float:
        return self.s.time

    @property
    def at_rest(self) -> bool:
        return self.s.rest_since >= 0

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
                energy[event.switch] += event.energy_lost
        return energy

    def set_step(self, step: float) -> None:
        self.s.step = self.s.substep = step
        self.s.tolerance = tolerance_for(step)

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

    def cut_drives(self) -> None:
        self._drives.cut()
        self.next_time = self.time

    def advance(self, until: float) -> None:
        """Move to the time `until`, and carry out all that is due up to and including it."""
        s, moment, patience = self.s, tick(until), PATIENCE
        while patience > 0:
            due = self.next_time
            status = s.advance(due if due < until - moment else until)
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
        self.limits.clip(~self.holds.locked)
        for _ in range(PATIENCE):
            if not (self._carry_out_changes() or self._fire_conditions() or self._strike_limits()):
                break
        else:
            raise SimulationError(
                f"At {self.time:.6g} s the joints bounce without end. Lower their restitution."
            )
        now = self.time
        if now == 0:
            s.peak[:] = 0.0  # What came before the commands at 0 lasted no time.
        braked = self.brakes.closed_joints(now) | set(self.holds.locked.nonzero()[0].tolist())
        self.next_time = min(
            self.timeline.next_time, self.brakes.update(now), self._drives.update(now, braked)
        )

        joints = slice(BASE_V, s.columns)
        low, high = self.limits.touching()
        s.stop_below[joints], s.stop_above[joints] = np.where(low, np.inf, 0.0), np.where(high, np.inf, 0.0)
        rubbing = self._rubbing()
        self.held, stuck = friction.decide(
            s, (rubbing | low | high) & ~self.holds.locked, self._drives.tracked
        )
        for j in np.flatnonzero(rubbing & (stuck != self._stuck)).tolist():
            (self.events.stick if stuck[j] else self.events.slip)(j, self.brakes.on(j))
        self._stuck = stuck & rubbing | self.holds.locked
        self._set_watches(rubbing)
        s.evaluated = False
        self.version += 1

    def catch_up(self) -> None:
        """Take a velocity that was set from outside onto the motions that are allowed."""
        self.s.refresh()
        if self.holds.active:
            self._jump(0.0)
        self.settle()

    def _load_joints(self) -> None:
        s = self.s
        for name in LAW_PARAMETERS:
            getattr(s, name)[BASE_V : s.columns] = getattr(self.robot.laws, name)
        s.damped = bool(self.robot.laws.damping.any())
        self.limits = JointLimits(s, self.robot)

    def _rubbing(self) -> Mask:
        """Return the joints on which friction or a real brake acts, and no lock."""
        rubbing: Mask = friction_capacity(self.s, slice(BASE_V, self.s.columns)) > 0
        for name in self.brakes.full_at:
            rubbing[self.brakes.joint[name]] |= self.brakes.grips(name)
        return rubbing & ~self.holds.locked

    def _carry_out_changes(self) -> bool:
        changed = False
        for change in self.timeline.due(self.time):
            if self.acting[change.switch] != change.engage:
                self._change(change)
                changed = True
        return changed

    def _change(self, change: Change, *, at_once: bool = False) -> None:
        name, acts, before, impulse = change.switch, self.restraints[change.switch], None, None
        self.acting[name] = change.engage
        self.s.refresh()
        if acts.friction:
            if change.engage:
                self.brakes.engage(name, change.time, at_once=at_once)
            else:
                self.brakes.release(name)
        elif change.engage:
            self.holds.engage(name, acts.rows)
            self.s.refresh()
            before = self.s.velocity.copy()
            impulse = self._jump(0.0)[0][self.holds.rows_of(name)]
        else:
            self.holds.release(name)
        self.events.add(
            "engage" if change.engage else "release",
            change.time,
            commanded=change.commanded,
            switch=name,
            joint=None if acts.joint is None else self.robot.joint_names[acts.joint],
            before=before,
            impulse=np.zeros(len(acts.rows)) if impulse is None else impulse,
        )

    def _fire_conditions(self) -> bool:
        met = [command for command in self.timeline.watched if self._watches.is_met(command)]
        for command in met:
            self.timeline.fire(command, self.time)
        return bool(met)

    def _strike_limits(self) -> bool:
        striking = self.limits.striking()
        if not striking.any():
            return False
        self.s.refresh()
        before, restitution = self.s.velocity.copy(), self.limits.rebound(striking)
        on_limits = self._jump(restitution)[1]
        if restitution is not None:
            self.events.impact(striking.nonzero()[0].tolist(), before, on_limits)
        return True

    def _jump(self, restitution: float | None) -> tuple[Array, Array]:
        s = self.s
        s.velocity[s.first :], on_rows, on_limits = self.limits.jump(
            s.mass_matrix(), self.holds.jacobian(), restitution=restitution, naive=self.rule == "naive"
        )
        s.velocity[BASE_V:][self.holds.locked] = 0.0
        return on_rows, on_limits

    def _set_watches(self, rubbing: Mask) -> None:
        s, watches = self.s, self._watches
        for j in np.flatnonzero(~self.holds.locked).tolist():
            if not self.held[j]:
                watches.position(j, 1.0, self.limits.lower[j])
                watches.position(j, -1.0, self.limits.upper[j])
                if rubbing[j]:
                    watches.velocity(j, s.direction[BASE_V + j], 0.0)
            elif s.loops:
                watches.velocity(j, 1.0, 0.0)
                watches.velocity(j, -1.0, 0.0)
        for name in self.brakes.full_at:
            j = self.brakes.joint[name]
            # A step across a corner of the torque curve would lose the order.
            for corner, _ in self.brakes.real[name].speed_curve:
                level = corner * s.direction[BASE_V + j]
                if level:
                    watches.velocity(j, math.copysign(1.0, s.velocity[BASE_V + j] - level), level)
        for command in self.timeline.watched:
            watches.condition(command)
        watches.load()
