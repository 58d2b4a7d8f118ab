"""The plugin: switches for a body in the user's own PyBullet world."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._common import values
from ..._common.errors import FieldError, InputError, choices
from ..._common.files import PathLike
from ..._common.values import Array, by_name
from ..._mechanism.actuators import Servo
from ..._mechanism.mechanism import Rule
from ..._model.commands import When
from ..._model.forest import MAIN, require_body_name
from ..._model.model import Model, model_of
from ..._model.mounting import Payload
from ..._model.start import JointValues
from ..._model.switches import Switch, restraint
from ..._scenario.result import Result
from ..bodies import FIRST_CLIENT, Client, client_number, require_body
from ..loading.readback import Reading, read_body
from ..quiet import p
from .attachment import Attachment
from .coupling import TIMINGS, Timing
from .members import Member, forest_of
from .names import Names, Part, label
from .saving import SavedState, restore_world

if TYPE_CHECKING:
    from ..._rig.rig import Rig

ByJoint = Mapping[Any, float] | None


class SwitchingController:
    """Gives a body brakes, clamps and wheels. The user's torques, motors, pushes and contacts keep working.

    Until it is closed, it simulates the body's joint limits, joint damping and joint friction itself, and
    owns the motor of a joint while a brake acts there. A second controller for a body closes the first.

    A joint or a link goes by its name, as text or bytes, or by PyBullet's index. That of a further body is
    called BODY.NAME, or (body, index).

    Args:
        body: From `load_urdf`, or any other body in the world.
        switches: By names of the user's choice.
        client: What `p.connect` returned, or a `BulletClient`.
        bodies: Further bodies, by names of the user's choice. A switch may join any two.
        payload: A load fixed to a link.
        rotor_inertia: By joint name: motor inertia times the gear ratio squared [kg·m², or kg].
        damping: By joint name, in place of the body's [N·m·s/rad, or N·s/m].
        friction: By joint name, in place of the body's [N·m, or N].
        stiffness: By joint name: a spring [N·m/rad, or N/m].
        rest: By joint name: where that spring is slack; 0 by default.
        balancer: By joint name: a counterbalance, as points (position, torque on the joint) [rad and N·m, or m
            and N] at rising positions. It is linear between them, and level beyond.
        restitution: By joint name, at its limits: from 0, the default, to 1.
        limits: By joint name, the lower and upper limit in place of the body's.
        rule: "naive" stops a locked joint and leaves the others, which is wrong. It is there for comparison.
        timing: "held" holds each force over the step, as a digital controller does. With "pybullet", a torque
            computed from the state acts as in plain PyBullet, so a spring made that way is as stable.
        rig: "mock", a serial port, a rig file or a `Rig`, which gets the same commands from the first step on.
        record_every: Keep every so many steps; 0 keeps only the start and the end. Events are always kept.
    """

    def __init__(
        self,
        body: int,
        switches: Mapping[str, Switch],
        *,
        client: Client = FIRST_CLIENT,
        bodies: Mapping[str, int] | None = None,
        payload: Payload | None = None,
        rotor_inertia: ByJoint = None,
        damping: ByJoint = None,
        friction: ByJoint = None,
        stiffness: ByJoint = None,
        rest: ByJoint = None,
        balancer: Mapping[Any, ArrayLike] | None = None,
        restitution: ByJoint = None,
        limits: Mapping[Any, tuple[float, float]] | None = None,
        rule: Rule = "consistent",
        timing: Timing = "held",
        rig: Rig | PathLike | None = None,
        record_every: int = 1,
    ) -> None:
        self._client = client  # A `BulletClient` disconnects once nothing refers to it.
        number = client_number(client, body)
        require_body(body, number)
        if timing not in TIMINGS:
            raise FieldError(("timing",), f"is {timing!r}. {choices(timing, TIMINGS)}")
        readings = {MAIN: read_body(body, number)}
        for name, other in by_name({} if bodies is None else bodies, "bodies").items():
            readings[name] = _further(name, other, number, [each.body for each in readings.values()])
        names = Names(readings)
        switches = by_name(names.switches(switches), "switches")
        laws = {
            "damping": damping,
            "friction": friction,
            "stiffness": stiffness,
            "rest": rest,
            "balancer": balancer,
        }
        stops = {"restitution": restitution, "limits": limits}
        equipment = names.equipment({"payload": payload, "rotor_inertia": rotor_inertia, **laws, **stops})
        members = [Member(name, reading, equipment[name]) for name, reading in readings.items()]
        self._attachment = Attachment(self, members, switches, rule, timing, record_every, rig)

    @property
    def time(self) -> float:
        """Simulated time since the controller was attached or reset [s]."""
        return self._attachment.mechanism.time

    @property
    def model(self) -> Model:
        """The main body as it is simulated, with its payload, its rotors and its true `limits`."""
        self._attachment.catch_up()
        return model_of(self._attachment.members[0].robot)

    @property
    def bodies(self) -> dict[str, int]:
        """The further bodies' ids, by name."""
        return {member.name: member.body for member in self._attachment.members[1:]}

    @property
    def engaged(self) -> tuple[str, ...]:
        """The switches that act now. One whose delay is still running does not."""
        return tuple(name for name, acting in self._attachment.mechanism.acting.items() if acting)

    @property
    def rig(self) -> Rig | None:
        """The rig, with each channel's requested, driven and confirmed state."""
        return self._attachment.mirror.rig if self._attachment.mirror else None

    def engage(
        self,
        switch: str | Sequence[str],
        *,
        at: float | None = None,
        when: When | None = None,
        repeat: bool = False,
    ) -> None:
        """Engage a switch, or a list of them, now or at the time `at`.

        With `when`, that happens as soon after that as a `Condition` holds, or a function of the `Moment` is true.
        With `repeat`, it happens again each time that this comes true anew.
        """
        self._attachment.command("engage", _listed(switch), at, self._attachment.names.within(when), repeat)

    def release(
        self,
        switch: str | Sequence[str],
        *,
        at: float | None = None,
        when: When | None = None,
        repeat: bool = False,
    ) -> None:
        """Release a switch, as in `engage`. A braked joint is left free, with no motor."""
        self._attachment.command("release", _listed(switch), at, self._attachment.names.within(when), repeat)

    def cancel(self, switch: str | Sequence[str] | None = None) -> None:
        """Withdraw the commands that wait for a time or a condition: those of these switches, or all.

        A command whose switch is only in its delay has been given already. Reverse it with the opposite one.
        """
        self._attachment.require_attached()
        for name in [None] if switch is None else [self._switch(each) for each in _listed(switch)]:
            self._attachment.mechanism.cancel(name)

    def reaction(self, switch: str) -> Array:
        """Return what a switch does to its link now (6,): the force, then the torque about the link's origin.

        Both are in world axes. The link of a brake, a clutch or a ratchet is the one that its joint moves.
        """
        mechanism = self._attachment.mechanism
        return np.array(mechanism.s.load[mechanism.loads.number[self._switch(switch)]])

    def servo(
        self,
        joint: Part,
        *,
        position: float | None = None,
        velocity: float | None = None,
        torque_limit: float | None = None,
        bandwidth: float = 30.0,
    ) -> None:
        """Drive a joint from now on, with a motor that knows the rotors, the payload and the switches.

        It holds a `position`, or keeps a `velocity`. With both, the target starts at the position and moves on at
        that velocity. With neither, the servo is off. It rests while a brake on the joint is fully closed.

        Args:
            joint: The joint, whose motor in PyBullet is switched off.
            position: The target [rad, or m].
            velocity: Its speed [rad/s, or m/s].
            torque_limit: The most that it gives [N·m, or N]. With none, nothing can stop it.
            bandwidth: How fast an error dies away [rad/s].
        """
        attachment, servo = self._attachment, None
        j = attachment.mechanism.robot.joint_index(attachment.names.part(joint, "joint", joint=True))
        if position is not None or velocity is not None:
            servo = Servo(
                self.time,
                None if position is None else values.number(position, "position"),
                0.0 if velocity is None else values.number(velocity, "velocity"),
                values.number(bandwidth, "bandwidth", positive=True),
                None if torque_limit is None else values.number(torque_limit, "torque_limit", least=0),
            )
        elif torque_limit is not None:
            raise FieldError(
                ("torque_limit",), "means nothing without a target. Give a position or a velocity."
            )
        attachment.servo(j, servo)

    def add_body(self, name: str, body: int, **equipment: Any) -> None:
        """Simulate a further body too, from now on.

        It takes the controller's `payload`, `rotor_inertia` and so on, by the body's own names or indices.
        """
        attachment = self._attachment
        attachment.require_between_steps()
        if name in self.bodies:
            raise FieldError(("name",), f'is "{name}", which another body has. Give a new one.')
        reading = _further(name, body, attachment.client, attachment.taken())
        member = Member(name, reading, Names({MAIN: reading}).equipment(equipment)[MAIN])
        attachment.restructure([*attachment.members, member], attachment.mechanism.switches.copy())

    def remove_body(self, name: str) -> None:
        """Hand a further body back to PyBullet. The switches that name it, none of which may act, go with it."""
        attachment = self._attachment
        if name not in self.bodies:
            raise FieldError(
                ("name",), f"is {name!r}, which is no further body. {choices(name, self.bodies)}"
            )
        members, mechanism = (
            [member for member in attachment.members if member.name != name],
            attachment.mechanism,
        )
        forest, kept = forest_of(members), {}
        for key, switch in mechanism.switches.items():
            try:
                restraint(switch, forest)
                kept[key] = switch
            except FieldError:
                if mechanism.acting[key] or attachment.mirror:
                    why = (
                        "acts. Release it first" if mechanism.acting[key] else "is on the rig. Keep the body"
                    )
                    raise InputError(f'"{key}" names body "{name}", and {why}.') from None
        mechanism.require_unwatched(forest, kept)
        attachment.restructure(members, kept)

    def add_switch(self, name: str, switch: Switch) -> None:
        """Add a switch. A rig that is running pauses for this, so its brakes apply and open again."""
        switches = self._attachment.mechanism.switches
        if label(name) in switches:
            raise FieldError(("name",), f'is "{label(name)}", which another switch has. Give a new one.')
        self._attachment.restructure(
            self._attachment.members, switches | self._attachment.names.switches({name: switch})
        )

    def save_state(self) -> SavedState:
        """Return the state of PyBullet's world, with that of every controller in it, for `restore_state`."""
        self._attachment.require_attached()
        self._attachment.drop_absent_peers()
        return SavedState(self._attachment.peers)

    def restore_state(self, state: SavedState) -> None:
        """Put the world and its controllers back: time, switches, commands, servos and the record.

        As with PyBullet's own `restoreState`, motors, masses and other settings stay as they are now.
        """
        self._attachment.require_attached()
        restore_world(state, self._attachment.peers)

    def step(self) -> None:
        """Step the world once, for this controller and every other one in it."""
        attachment = self._attachment
        if attachment.peers != [attachment]:
            attachment.step_all()
        elif attachment.mirror or type(self) is not SwitchingController:  # A subclass may extend these two.
            self.before_step()
            p.stepSimulation(attachment.client)
            self.after_step()
        else:
            attachment.step_alone()

    def before_step(self) -> None:
        """Call this before each `p.stepSimulation` of your own."""
        self._attachment.before_step()

    def after_step(self) -> None:
        """Call this after each `p.stepSimulation` of your own."""
        self._attachment.after_step()

    def result(self) -> Result:
        """Return the run so far. It stays available after `close`."""
        return self._attachment.result()

    def reset(self, *, q: JointValues = None, v: JointValues = None) -> None:
        """Start again at time 0 from the body's present state, or with the joints at `q` and moving at `v`.

        With `q` alone they start at rest. Switches return to how they began. Commands still to come,
        servos and the record are dropped.
        """
        self._attachment.reset(q, v)

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Wrap slow work between two steps in this: a rig applies its brakes meanwhile, and does not trip."""
        with self._attachment.pause():
            yield

    def close(self) -> None:
        """Apply a rig's brakes, and give the body back its limits and damping. Braked joints are left free.

        Raises:
            RigFault: The rig tripped, and no step has said so yet.
        """
        self._attachment.close()

    def __reduce__(self) -> NoReturn:
        raise InputError(
            "A controller cannot be copied, since its bodies are in PyBullet's world. To try something and come "
            "back, use save_state and restore_state."
        )

    def _switch(self, given: Any) -> str:
        switches = self._attachment.mechanism.switches
        if not isinstance(name := label(given), str) or name not in switches:
            raise FieldError(("switch",), f'names "{name}", which is not a switch. {choices(name, switches)}')
        return name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._attachment.detach()


def _listed(given: Any) -> list[Any]:
    return [*map(label, given)] if isinstance(given, list | tuple | set | frozenset) else [label(given)]


def _further(name: str, body: int, client: int, taken: Sequence[int]) -> Reading:
    require_body_name(name, "bodies", name)
    try:
        reading = read_body(body, client)
    except FieldError as error:
        raise FieldError(("bodies", name), error.problem) from None
    if body in taken:
        raise FieldError(
            ("bodies", name), f"is body {body}, which a controller has already. Close that, or give another."
        )
    return reading
