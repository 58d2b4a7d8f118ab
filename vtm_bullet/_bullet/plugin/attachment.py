"""What is behind a `SwitchingController`: attaching to a body, stepping in turn with others, and letting go."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from ..._common.errors import InputError, SimulationError, warn
from ..._common.files import PathLike
from ..._mechanism.actuators import Servo
from ..._mechanism.mechanism import Mechanism, Rule
from ..._mechanism.recorder import Recorder
from ..._model.commands import Command, When, checked_command
from ..._model.start import JointValues
from ..._model.switches import Switch, checked_switches
from ..._rig.fault import RigFault
from ..._scenario.result import Result
from ..bodies import Mark
from ..loading.concerns import loading_warnings
from ..quiet import p
from .coupling import Coupling, Timing
from .members import Member, forest_of, state_of, within_limits
from .mounted import couple
from .names import Names
from .starting import NextRun, mechanism_for, put_joints

if TYPE_CHECKING:
    from ..._rig.rig import Rig
    from ..._rig.run.mirror import Mirror

# The open attachments of each client.
_ATTACHED: defaultdict[int, list[Attachment]] = defaultdict(list)


class Stepped(Protocol):
    """The user's side of an attachment."""

    def before_step(self) -> None: ...

    def after_step(self) -> None: ...


class Attachment:
    """One controller's hold on its bodies, its rig and its record, among the `peers` in the same world."""

    mechanism: Mechanism
    recorder: Recorder
    _coupling: Coupling

    def __init__(
        self,
        owner: Stepped,
        members: list[Member],
        switches: Mapping[str, Switch],
        rule: Rule,
        timing: Timing,
        record_every: int,
        rig: Rig | PathLike | None,
    ) -> None:
        self.owner, self.members, self.client = owner, members, members[0].client
        self.peers = _ATTACHED[self.client]
        self._switches, self._rule, self._timing, self._record_every = switches, rule, timing, record_every
        self.mirror: Mirror | None = None
        self._next_run: NextRun | None = None
        self._busy = threading.RLock()  # A window's stop button may close this from another thread.
        self._open = self._reused = self._mirroring = self.stepping = self.first = False
        self.drop_absent_peers()
        if rivals := self._holding({member.body for member in members}):
            self._prepare(rig)  # What is refused must not cost the user the first controller.
            for other in rivals:
                other.detach()
            self.members = [member.afresh() for member in members]
        self._attach(rig)
        for member in self.members:
            for concern in loading_warnings(member.reading):
                warn(concern, depth=2)

    @property
    def marks(self) -> list[Mark]:
        return [member.mark for member in self.members]

    @property
    def names(self) -> Names:
        return Names({member.name: member.reading for member in self.members})

    def step_alone(self) -> None:
        """Do as `before_step`, `stepSimulation` and `after_step`, in fewer calls. There is no peer and no rig."""
        with self._busy:
            coupling = self._coupling
            try:
                self.sync()
                coupling.before()
                self.stepping = True
                p.stepSimulation(self.client)
                self.stepping = False
                self._steps += 1
                coupling.after(self._since + self._steps * self._step_size)
                self.recorder.step()
            except BaseException as error:
                self.fail(error)
                raise

    def step_all(self) -> None:
        """Step a world that has several controllers."""
        self.require_attached()
        self.drop_absent_peers()
        for peer in self.peers:
            peer.sync()  # Any refusal comes before the first of them has begun its step.
        for peer in self.peers:
            peer.owner.before_step()
        p.stepSimulation(self.client)
        for peer in self.peers:
            peer.owner.after_step()

    def before_step(self) -> None:
        with self._busy:
            try:
                self.sync()
                if self.mirror and not self._mirroring:
                    self._mirroring = True
                    self.mirror.start(self._step_size)
                self._coupling.before()
            except BaseException as error:
                self.fail(error)
                raise
            self.stepping = self.first = True

    def after_step(self) -> None:
        with self._busy:
            if not self.stepping:
                self.require_attached()
                raise InputError(
                    "after_step has no before_step. Call before_step, stepSimulation, then after_step."
                )
            self.stepping = False
            self._steps += 1
            try:
                if len(self.peers) > 1 and self.first:
                    self._look_for_idle_peers()
                self._coupling.after(self._since + self._steps * self._step_size)
                self.recorder.step()
                if self.mirror:
                    self.mirror.step()
            except BaseException as error:
                self.fail(error)
                raise

    def result(self) -> Result:
        looks = {member.name: member.reading.described for member in self.members}
        return self.recorder.result("pybullet", self.mirror.log if self.mirror else (), looks)

    def reset(self, q: JointValues, v: JointValues) -> None:
        self.require_attached()
        if self.mirror:
            raise InputError("A controller with a rig cannot be reset. Close it, and attach a new one.")
        if q is not None or v is not None:
            put_joints(self.members, self.mechanism, self.names, q, v)
        state = state_of(
            self.members, self.mechanism.robot
        )  # One that is refused leaves the controller open.
        try:
            self._reused = bool(self._next_run and not self.stepping and self._next_run.start(*state))
        except BaseException:
            self.detach()  # It is neither at the old run's end nor at the new one's start.
            raise
        if self._reused:
            self.peers.remove(self)
            self.recorder = Recorder(self.mechanism, self._record_every)
            self._begin()
        else:
            self.detach()
            self.members = [member.afresh() for member in self.members]
            self._attach(None)

    def catch_up(self) -> None:
        """Take up the damping and the limits that a reset has left to the first step."""
        unread = self._reused and not self._step_size
        if unread and self._open and all(member.mark.holds() for member in self.members):
            self._coupling.changes.follow()

    def restructure(self, members: list[Member], switches: Mapping[str, Switch]) -> None:
        """Go on with other bodies or switches. What is refused changes nothing."""
        self.require_between_steps()
        self.sync()
        forest, new = forest_of(members), [member for member in members if member not in self.members]
        switches = checked_switches(switches, forest)
        for member in new:
            member.require_mass()
            within_limits(member.robot, np.array(member.state.read()[0]))
        rewires, refusal = self.mirror and switches.keys() != self._switches.keys(), None
        before = self.members, self._switches
        with self.pause() if rewires else nullcontext():
            try:
                self._rebuild(members, switches)
                if self.mirror and rewires:
                    self.mirror.rewire()
            except (InputError, SimulationError) as error:
                refusal = error
                self._rebuild(*before)
        if refusal:
            raise refusal
        for concern in (each for member in new for each in loading_warnings(member.reading)):
            warn(concern, depth=2)

    def _rebuild(self, members: list[Member], switches: Mapping[str, Switch]) -> None:
        record, told, forest = self.recorder.saved(), self._coupling.saved(), forest_of(members)
        self._coupling.close()
        self._next_run = None
        self.mechanism.rebuild(forest, switches, *state_of(members, forest))
        for member in self.members:
            if member not in members:
                member.takeover.give_back()
        new = [member for member in members if member not in self.members]
        self.members, self._switches = members, switches
        self._couple(new)
        self._coupling.restore(told)
        self.recorder.restore(record)

    def saved(self) -> Any:
        """See `saving.Saved`."""
        self.require_between_steps()
        self.sync()
        clock = self._since, self._steps, self._step_size
        return self._coupling.saved(), self.mechanism.snapshot(), self.recorder.saved(), clock

    def require_restorable(self) -> None:
        self.require_between_steps()
        if self.mirror:
            raise InputError(
                "A controller with a rig cannot go back in time. Close it, or use one with no rig."
            )

    def restore(self, saved: Any) -> None:
        told, snapshot, record, (self._since, self._steps, self._step_size) = saved
        self._coupling.saved()
        self.mechanism.restore(snapshot)
        self._coupling.restore(told)
        self.recorder.restore(record)

    def servo(self, joint: int, servo: Servo | None) -> None:
        self.require_attached()
        if self.mechanism.set_servo(joint, servo):
            self._coupling.exact = True
            for motors, span in zip(self._coupling.motors, self.mechanism.spans, strict=True):
                if span.joints.start <= joint < span.joints.stop:
                    motors.free([joint - span.joints.start])
            if not self.stepping:
                self.sync()
                self._act_now()

    def require_between_steps(self) -> None:
        self.require_attached()
        if self.stepping:
            raise InputError("That cannot be done between before_step and after_step. Do it after the step.")

    @contextmanager
    def pause(self) -> Iterator[None]:
        try:
            with self.mirror.pause(self._busy) if self.mirror and self._mirroring else nullcontext():
                yield
        except RigFault as fault:
            self.fail(fault)
            raise

    def close(self) -> None:
        if not self._busy.acquire(blocking=False):
            if self.mirror:
                self.mirror.interrupt()
            self._busy.acquire()
        try:
            if self.mirror and self._mirroring and self._open and self.is_present():
                self.mirror.finish()
        except RigFault as fault:
            self.fail(fault)
            raise
        finally:
            try:
                self.detach()
            finally:
                self._busy.release()

    def _prepare(self, rig: Rig | PathLike | None) -> tuple[Mechanism, Recorder, Mirror | None]:
        """Do all that can be refused, without touching the bodies."""
        mechanism = mechanism_for(self.members, self._switches, self._rule)
        record = Recorder(mechanism, self._record_every)
        if rig is None:
            return mechanism, record, None
        from ..._rig.run.mirror import Mirror

        return mechanism, record, Mirror(rig, mechanism)

    def _attach(self, rig: Rig | PathLike | None) -> None:
        self.mechanism, self.recorder, self.mirror = self._prepare(rig)
        self._couple(self.members)
        self._next_run = NextRun(self.members, self.mechanism, self._coupling)
        self._begin()

    def _begin(self) -> None:
        self._since, self._steps, self._step_size, self._open = 0.0, 0, 0.0, True
        self.peers.append(self)
        if any(acts.meets for acts in self.mechanism.restraints.values()):
            self._coupling.publish()

    def _couple(self, new: Sequence[Member]) -> None:
        for member in new:
            member.takeover.take(member.reading)
            member.mark.put()
        self._coupling = couple(self.members, self.mechanism, self._timing, self.require_attached, self.taken)

    def taken(self) -> list[int]:
        """Return the bodies that any controller in the world has."""
        return [member.body for peer in self.peers for member in peer.members]

    def _holding(self, bodies: set[int]) -> list[Attachment]:
        return [peer for peer in self.peers if any(member.body in bodies for member in peer.members)]

    def is_present(self) -> bool:
        return self.members[0].mark.holds()

    def detach(self) -> None:
        if self.mirror:
            self.mirror.close()
        if self._open:
            self._open = self.stepping = False
            self.peers.remove(self)
            self._coupling.close()
            for member in self.members:
                if member.mark.holds():
                    member.takeover.give_back()

    def drop_absent_peers(self) -> None:
        for peer in [peer for peer in self.peers if not peer.is_present()]:
            peer.detach()

    def _look_for_idle_peers(self) -> None:
        """At the first `after_step` of a step, every other controller in the world should be waiting for its own."""
        for peer in self.peers:
            peer.first = False
            if peer is not self and not peer.stepping and peer.is_present():
                warn(
                    f"The world was stepped without the controller of body {peer.members[0].body}, so that body moved "
                    "with no switches, limits or damping. Call before_step and after_step on each controller, or close "
                    "it."
                )

    def command(
        self,
        action: Literal["engage", "release"],
        switches: Sequence[str],
        at: float | None,
        when: When | None,
        repeat: bool,
    ) -> None:
        self.require_attached()
        mechanism, start = self.mechanism, self.mechanism.time if at is None else at
        given = (Command(start, action, switch, when=when, repeat=repeat) for switch in switches)
        commands = [checked_command(command, mechanism.switches, mechanism.robot) for command in given]
        # Between before_step and after_step the state is PyBullet's, and the redone step begins with the command.
        at_once = any(command.at <= mechanism.time for command in commands) and not self.stepping
        if at_once:
            self.sync()
        for command in commands:
            mechanism.schedule(command)
        if at_once:
            self._act_now()

    def _act_now(self) -> None:
        if self._coupling.changes.inertias_differ():
            self._coupling.changes.adopt_robot()
        self.mechanism.advance(self.mechanism.time)
        self._coupling.publish()
        self.recorder.amend()

    def sync(self) -> None:
        if self.stepping:
            raise InputError("before_step came twice. Call before_step, stepSimulation, then after_step.")
        if not self._open:
            self.require_attached()
        if self._coupling.sync():
            self.recorder.amend()
            if self._coupling.step_size != self._step_size:
                self._since, self._steps, self._step_size = self.mechanism.time, 0, self._coupling.step_size

    def require_attached(self) -> None:
        if not self._open:
            raise InputError("This controller is closed. Attach a new one to the body.")
        self.members[0].mark.require()
        for member in self.members[1:]:
            if not member.mark.holds():
                raise SimulationError(
                    f'Body "{member.name}" was removed from the world. Call remove_body before that, or attach a new '
                    "controller."
                )

    def fail(self, error: BaseException) -> None:
        """Whatever interrupts a step applies the rig's brakes at once."""
        if self.mirror:
            self.mirror.close()
        if isinstance(error, RigFault):
            self._act_now()  # The switches take the rig's safe state.
            error.result = self.result()
        if isinstance(error, p.error):
            self.require_attached()
