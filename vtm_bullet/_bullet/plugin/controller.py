"""The plugin: switches for a body in the user's own PyBullet world."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from ..._common.files import PathLike
from ..._common.values import by_name
from ..._mechanism.mechanism import Rule
from ..._model.commands import Condition
from ..._model.equipment import Equipment
from ..._model.model import Model, model_of
from ..._model.mounting import Payload
from ..._model.start import JointValues
from ..._model.switches import Switch
from ..._scenario.result import Result
from ..bodies import require_body
from ..quiet import p
from .attachment import Attachment

if TYPE_CHECKING:
    from ..._rig.rig import Rig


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
        require_body(body, client)
        switches = by_name(switches, "switches")
        equipment = Equipment(
            payload=payload,
            rotor_inertia={} if rotor_inertia is None else rotor_inertia,
            damping={} if damping is None else damping,
            friction={} if friction is None else friction,
            restitution={} if restitution is None else restitution,
            limits={} if limits is None else limits,
        )
        self._attachment = Attachment(self, body, client, switches, equipment, rule, record_every, rig)

    @property
    def time(self) -> float:
        """Simulated time since the controller was attached or reset [s]."""
        return self._attachment.mechanism.time

    @property
    def model(self) -> Model:
        """The body as it is simulated, with its payload and rotors."""
        return model_of(self._attachment.mechanism.robot)

    @property
    def engaged(self) -> tuple[str, ...]:
        """The switches that act now. One whose delay is still running does not."""
        return tuple(name for name, acting in self._attachment.mechanism.acting.items() if acting)

    @property
    def rig(self) -> Rig | None:
        """The rig, with each channel's requested, driven and confirmed state."""
        return self._attachment.mirror.rig if self._attachment.mirror else None

    def engage(self, switch: str, *, at: float | None = None, when: Condition | None = None) -> None:
        """Engage a switch now, or at the time `at`; with `when`, as soon after that as the condition holds."""
        self._attachment.command("engage", switch, at, when)

    def release(self, switch: str, *, at: float | None = None, when: Condition | None = None) -> None:
        """Release a switch, as in `engage`. A braked joint is left free, with no motor."""
        self._attachment.command("release", switch, at, when)

    def step(self) -> None:
        """Step the world once, for this controller and every other one in it."""
        attachment = self._attachment
        if attachment.peers == [attachment]:
            self.before_step()
            p.stepSimulation(attachment.client)
            self.after_step()
        else:
            attachment.step_all()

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

        With `q` alone they start at rest. Switches return to how they began. Commands still to come and the
        record are dropped.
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._attachment.detach()
