"""The plugin: switches for a body in the user's own PyBullet world."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from ..._common.errors import InputError, RigFault, warn
from ..._common.files import PathLike
from ..._common.values import by_name
from ..._mechanism.mechanism import Mechanism, Rule
from ..._mechanism.recorder import Recorder
from ..._model.commands import Command, Condition
from ..._model.equipment import Equipment, equip
from ..._model.model import Model, model_of
from ..._model.mounting import Payload
from ..._model.start import JointValues, joint_values, require_within_limits
from ..._model.switches import Switch
from ..._scenario.result import Result
from ..bodies import Claim
from ..loading.readback import Reading, read_body
from ..quiet import p
from .attaching import concerns_about, mechanism_for
from .coupling import Coupling

if TYPE_CHECKING:
    from ..._rig.rig import Rig
    from ..._rig.run.mirror import Mirror

# The open controllers of each client.
_ATTACHED: defaultdict[int, list[SwitchingController]] = defaultdict(list)


class SwitchingController:
    """Gives a body brakes, clamps and wheels. The user's torques, motors, pushes and contacts keep working.

    Until it is closed, it simulates the body's joint limits, joint damping and joint friction itself, and
    owns the motor of a joint while a brake acts there. A second controller for a body closes the first.

    Args:
        body: From `load_urdf`, or any other body in the world.
        switches: By names of the user's choice.
        client: What `p.connect` returned.
        payload: A load fixed to a link.
        rotor_inertia: By joint name: motor inertia times the gear ratio squared [kg·m², or kg].
        damping: By joint name, in place of the body's [N·m·s/rad, or N·s/m].
        friction: By joint name, in place of the body's [N·m, or N].
        restitution: By joint name, at its limits: from 0, the default, to 1.
        limits: By joint name, the lower and upper limit in place of the body's.
        rule: "naive" stops a locked joint and leaves the others, which is wrong. It is there for comparison.
        rig: "mock", a serial port, a rig file or a `Rig`, which gets the same commands from the first step on.
        record_every: Keep every so many steps; 0 keeps only the start and the end. Events are always kept.
    """

    def __init__(
        self,
        body: int,
        switches: Mapping[str, Switch],
        *,
        client: int = 0,
        payload: Payload | None = None,
        rotor_inertia: Mapping[str, float] | None = None,
        damping: Mapping[str, float] | None = None,
        friction: Mapping[str, float] | None = None,
        restitution: Mapping[str, float] | None = None,
        limits: Mapping[str, tuple[float, float]] | None = None,
        rule: Rule = "consistent",
        rig: Rig | PathLike | None = None,
        record_every: int = 1,
    ) -> None:
        self._claim, self._peers = Claim(body, client), _ATTACHED[client]
        self._body, self._client, self._switches = body, client, by_name(switches, "switches")
        self._rule, self._record_every = rule, record_every
        self._equipment = Equipment(
            payload=payload,
            rotor_inertia={} if rotor_inertia is None else rotor_inertia,
            damping={} if damping is None else damping,
            friction={} if friction is None else friction,
            restitution={} if restitution is None else restitution,
            limits={} if limits is None else limits,
        )
        self._mirror: Mirror | None = None
        self._open = self._mirroring = self._stepping = self._first = False
        self._drop_absent_peers()
        for other in [peer for peer in self._peers if peer._body == body]:
            self._prepare(rig)  # What is refused must not cost the user the first controller.
            other._detach()
        for concern in concerns_about(self._attach(rig)):
            warn(concern)

    @property
    def time(self) -> float:
        """Simulated time since the controller was attached or reset [s]."""
        return self._mechanism.time

    @property
    def model(self) -> Model:
        """The body as it is simulated, with its payload and rotors."""
        return model_of(self._mechanism.robot)

    @property
    def engaged(self) -> tuple[str, ...]:
        """The switches that act now. One whose delay is still running does not."""
        return tuple(name for name, acting in self._mechanism.acting.items() if acting)

    @property
    def rig(self) -> Rig | None:
        """The rig, with each channel's requested, driven and confirmed state."""
        return self._mirror.rig if self._mirror else None

    def engage(self, switch: str, *, at: float | None = None, when: Condition | None = None) -> None:
        """Engage a switch now, or at the time `at`; with `when`, as soon after that as the condition holds."""
        self._command("engage", switch, at, when)

    def release(self, switch: str, *, at: float | None = None, when: Condition | None = None) -> None:
        """Release a switch, as in `engage`. A braked joint is left free, with no motor."""
        self._command("release", switch, at, when)

    def step(self) -> None:
        """Step the world once, for this controller and every other one in it."""
        peers = self._peers
        if len(peers) == 1 and peers[0] is self:
            self.before_step()
            p.stepSimulation(self._client)
            self.after_step()
            return
        self._require_attached()
        self._drop_absent_peers()
        for peer in peers:
            peer._sync()  # Any refusal comes before the first of them has begun its step.
        for peer in peers:
            peer.before_step()
        p.stepSimulation(self._client)
        for peer in peers:
            peer.after_step()

    def before_step(self) -> None:
        """Call this before each `p.stepSimulation` of your own."""
        try:
            self._sync()
            if self._mirror and not self._mirroring:
                self._mirroring = True
                self._mirror.start(self._step_size)
            self._coupling.before()
        except BaseException as error:
            self._fail(error)
            raise
        self._stepping = self._first = True

    def after_step(self) -> None:
        """Call this after each `p.stepSimulation` of your own."""
        if not self._stepping:
            raise InputError(
                "after_step has no before_step. Call before_step, stepSimulation, then after_step."
            )
        self._stepping = False
        self._steps += 1
        try:
            if len(self._peers) > 1 and self._first:
                self._look_for_idle_peers()
            self._coupling.after(self._since + self._steps * self._step_size)
            self._record.step()
            if self._mirror:
                self._mirror.step()
        except BaseException as error:
            self._fail(error)
            raise

    def result(self) -> Result:
        """Return the run so far. It stays available after `close`."""
        return self._record.result("pybullet", self._mirror.log if self._mirror else ())

    def reset(self, *, q: JointValues = None, v: JointValues = None) -> None:
        """Start again at time 0 from the body's present state, or with the joints at `q` and moving at `v`.

        With `q` alone they start at rest. Switches return to how they began. Commands still to come and the
        record are dropped.
        """
        self._require_attached()
        if self._mirror:
            raise InputError("A controller with a rig cannot be reset. Close it, and attach a new one.")
        state, robot = self._coupling.state, self._mechanism.robot
        if q is not None or v is not None:
            position = np.array(state.read()[0])
            if q is not None:
                position = joint_values(robot, q, "q")
                require_within_limits(robot, position)
            state.set_joints(position, joint_values(robot, v, "v"))
        state.convert(state.read())  # A state that is refused leaves the controller open.
        self._detach()
        self._attach(None)

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Wrap slow work between two steps in this: a rig applies its brakes meanwhile, and does not trip."""
        try:
            with self._mirror.pause() if self._mirror and self._mirroring else nullcontext():
                yield
        except RigFault as fault:
            self._fail(fault)
            raise

    def close(self) -> None:
        """Apply a rig's brakes, and give the body back its limits and damping. Braked joints are left free.

        Raises:
            RigFault: The rig tripped, and no step has said so yet.
        """
        try:
            if self._mirror and self._mirroring and self._open and self._claim.holds():
                self._mirror.finish()
        except RigFault as fault:
            self._fail(fault)
            raise
        finally:
            self._detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._detach()

    def _prepare(self, rig: Rig | PathLike | None) -> tuple[Reading, Mechanism, Recorder, Mirror | None]:
        """Do all that can be refused, without touching the body."""
        reading = read_body(self._body, self._client)
        mechanism = mechanism_for(
            self._body, self._client, reading, self._equipment, self._switches, self._rule
        )
        record = Recorder(mechanism, self._record_every)
        if rig is None:
            return reading, mechanism, record, None
        from ..._rig.run.mirror import Mirror

        return reading, mechanism, record, Mirror(rig, mechanism)

    def _attach(self, rig: Rig | PathLike | None) -> Reading:
        reading, self._mechanism, self._record, self._mirror = self._prepare(rig)
        self._coupling = Coupling(
            self._body,
            self._client,
            reading,
            self._mechanism,
            partial(equip, equipment=self._equipment),
            self._require_attached,
        )
        self._claim.stake()
        self._since, self._steps, self._step_size, self._open = 0.0, 0, 0.0, True
        self._peers.append(self)
        return reading

    def _detach(self) -> None:
        if self._mirror:
            self._mirror.close()
        if self._open:
            self._open = self._stepping = False
            self._peers.remove(self)
            if self._claim.holds():
                self._coupling.close()

    def _drop_absent_peers(self) -> None:
        for peer in [peer for peer in self._peers if not peer._claim.holds()]:
            peer._detach()

    def _look_for_idle_peers(self) -> None:
        """At the first `after_step` of a step, every other controller in the world should be waiting for its own."""
        for peer in self._peers:
            peer._first = False
            if peer is not self and not peer._stepping and peer._claim.holds():
                warn(
                    f"The world was stepped without the controller of body {peer._body}, so that body moved with no "
                    "switches, limits or damping. Call before_step and after_step on each controller, or close it."
                )

    def _command(
        self, action: Literal["engage", "release"], switch: str, at: float | None, when: Condition | None
    ) -> None:
        self._require_attached()
        command = Command(self.time if at is None else at, action, switch, when=when)
        # Between before_step and after_step the state is PyBullet's, and the redone step begins with the command.
        at_once = command.at <= self.time and not self._stepping
        if at_once:
            self._sync()
        self._mechanism.schedule(command)
        if at_once:
            self._act_now()

    def _act_now(self) -> None:
        if self._coupling.changes.inertias_differ():
            self._coupling.changes.adopt_robot()
        self._mechanism.advance(self.time)
        self._coupling.publish()
        self._record.amend()

    def _sync(self) -> None:
        if self._stepping:
            raise InputError("before_step came twice. Call before_step, stepSimulation, then after_step.")
        if not self._open:
            self._require_attached()
        if self._coupling.sync():
            self._record.amend()
            if self._coupling.step_size != self._step_size:
                self._since, self._steps, self._step_size = self.time, 0, self._coupling.step_size

    def _require_attached(self) -> None:
        if not self._open:
            raise InputError("This controller is closed. Attach a new one to the body.")
        self._claim.require()

    def _fail(self, error: BaseException) -> None:
        """Whatever interrupts a step applies the rig's brakes at once."""
        if self._mirror:
            self._mirror.close()
        if isinstance(error, RigFault):
            self._act_now()  # The switches take the rig's safe state.
            error.result = self.result()
        if isinstance(error, p.error):
            self._require_attached()
