"""The usual step of one body on a fixed base, written out flat.

Such a step is so short that `Coupling`'s calls and loops would be a quarter of it. Here are the same checks and the
same arithmetic without them, and any step that is not usual goes to `Coupling`.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Collection, Sequence

from ..._mechanism.mechanism import Mechanism
from ..._physics.dynamics import BASE_V
from ..quiet import p
from .coupling import CALM_STEPS, REVIEW_STEPS, SPEED_CLAMP, Coupling, Timing, reads_base
from .members import MOVED, Member
from .state import Raw


def couple(
    members: Sequence[Member],
    mechanism: Mechanism,
    timing: Timing = "held",
    verify: Callable[[], None] = lambda: None,
    taken: Callable[[], Collection[int]] = tuple,
) -> Coupling:
    """Return the fastest `Coupling` that fits."""
    fits = timing == "held" and members[0].state.indices and not reads_base(members, mechanism)
    return (MountedCoupling if fits else Coupling)(members, mechanism, timing, verify, taken)


class MountedCoupling(Coupling):
    """For one body with joints, on a fixed base, with no switch on a link, and with held forces."""

    def __init__(
        self,
        members: Sequence[Member],
        mechanism: Mechanism,
        timing: Timing,
        verify: Callable[[], None],
        taken: Callable[[], Collection[int]],
    ) -> None:
        super().__init__(members, mechanism, timing, verify, taken)
        self._state, self._takeover, (self._motors,) = members[0].state, members[0].takeover, self.motors
        self._body, self._indices = self._state.body, self._state.indices
        # NumPy takes several times as long as these to move a few numbers.
        numbers = struct.Struct(f"{len(self._indices)}d")
        self._pack, self._unpack = numbers.pack_into, numbers.unpack
        self._q, self._v = self._s.joint_q.data, self._s.joint_v.data
        self._speeds, self._torques = self._outcome[BASE_V:].data, self._known[BASE_V:].data
        self._no_torques = (0.0,) * len(self._indices)

    def sync(self) -> bool:
        if self._written and p.getPhysicsEngineParameters(self._client) == self._parameters:
            q, v, _, _ = zip(*p.getJointStates(self._body, self._indices, self._client))  # noqa: B905
            written = self._written[0]
            if q == written[0] and v == written[1]:
                return False
        return super().sync()

    def before(self) -> None:
        if self._informed or self._fresh:
            return super().before()
        if self._told:
            self._pack(self._torques, 0, *self._no_torques)
        self._takeover.keep_awake(self.step_size)
        self._motors.command(p.getNumBodies(self._client) > 1, self._substeps)
        self._told = bool(self._motors.pushing)

    def after(self, until: float) -> None:
        if self._informed or self._touching or self._known_forces.told:
            return super().after(until)
        state, mechanism, step, last = self._state, self._mechanism, self.step_size, self._written[0]
        q, v, sensors, torques = zip(*p.getJointStates(self._body, self._indices, self._client))  # noqa: B905
        one_step = abs(sum(q) - sum(last[0]) - step * sum(v)) < MOVED
        if not one_step or sensors != state.no_sensors or (self._foreign and SPEED_CLAMP in map(abs, v)):
            return super().after(until)

        state.motor_torques = torques
        self._pack(self._speeds, 0, *v)
        for j in self._motors.pushing:
            self._torques[j] += self._substeps * torques[j]
        pushed = self._s.recover(self._bullet_work, step)
        raws: list[Raw] = [(q, v, last[2], None)]
        plain = self._unreviewed < REVIEW_STEPS and mechanism.next_time > until + step
        if plain and pushed:
            plain = (
                self._calm < CALM_STEPS
                and p.getBasePositionAndOrientation(self._body, self._client) == last[2]
                and not self.changes.moving_inertias_differ()
                and not self._world.look(closely=self.exact)
            )
        if plain:
            self._unreviewed += 1
            self._calm = 0 if pushed else self._calm + 1
        else:
            raws = self._look_around(raws, pushed, until)
        if self._touching or self.changes.tied or self._motors.have_changed():
            return self._redo(raws, pushed, until)

        contacts = mechanism.contacts
        contacts.stepping = True
        try:
            mechanism.advance(until)
        finally:
            contacts.stepping = False
        if pushed:
            assert self._pumping
            self._pumping.watch(until, step)
        if self._version == mechanism.version:
            q, v = self._unpack(self._q), self._unpack(self._v)
            p.resetJointStatesMultiDof(self._body, self._indices, [*zip(q)], [*zip(v)], self._client)
            self._written[0] = q, v, raws[0][2], None
        else:
            self.publish(raws)
        self._world.recent.append(self._world.latest)
        if mechanism.conditions.has_touches:
            self._follow_touches(until)
