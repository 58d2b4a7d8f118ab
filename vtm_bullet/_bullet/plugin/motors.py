"""The motors of the joints on which a brake acts, by which PyBullet's solver learns of the brake."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from operator import itemgetter

from ..._common.values import Array
from ..._mechanism.mechanism import Mechanism
from ..._model.forest import BodySpan
from ..._physics.dynamics import BASE_V
from ..quiet import p
from .members import Member

UNYIELDING = 1e12
# Forces below this [N·m, or N] are not worth a call.
NEGLIGIBLE = 1e-9


class Motors:
    """Those of one body. Joints count from that body's first."""

    def __init__(self, member: Member, span: BodySpan, mechanism: Mechanism) -> None:
        self._body, self._client, self._all = member.body, member.client, member.reading.joint_indices
        self._mechanism, self._span, self._state = mechanism, span.joints, member.state
        self.first_column = BASE_V + span.joints.start
        self.begin()

    def begin(self) -> None:
        """Start a run, with none of them ours."""
        self.joints: list[int] = []
        self.pushing: list[int] = []  # A motor without force goes on reporting its last torque.
        self._indices: list[int] = []
        self._forces: list[float] = []
        self._real: list[tuple[int, int]] = []
        self._torques = self._state.motor_torques
        self._others_of: object = None  # The `pushing` for which `_others` picks the other joints.
        self._others: Callable[[Sequence[float]], object] = tuple

    def follow(self) -> None:
        """Switch off the motors of the joints whose brakes have begun to act, or have let go."""
        brakes, locked = self._mechanism.brakes, self._mechanism.holds.locked[self._span]
        rubbing = {brakes.axis[name] - self._span.start for name in brakes.full_at}
        joints = sorted({*locked.nonzero()[0].tolist(), *rubbing.intersection(range(len(locked)))})
        self.free({*joints} ^ {*self.joints})
        self.joints, self.pushing = joints, [j for j in self.pushing if j in joints]
        self._indices = [self._all[j] for j in joints]
        self._forces = [UNYIELDING] * len(joints)
        self._real = [(place, self.first_column + j) for place, j in enumerate(joints) if not locked[j]]

    def command(self, needed: bool, substeps: int) -> None:
        """Make them hold for one step. A joint has one motor, which the user may have set since the last one.

        PyBullet gives a motor a whole step's impulse in each sub-step, and reports only the last of them.
        """
        if self._real and (needed or substeps == 1):
            capacity = self._mechanism.s.capacity
            for place, column in self._real:
                self._forces[place] = capacity[column] / substeps if capacity[column] > NEGLIGIBLE else 0.0
            self.pushing = self.joints if all(self._forces) else [*compress(self.joints, self._forces)]
        elif needed and self.joints:
            self.pushing = self.joints
        else:
            if self.pushing:
                self.free(self.pushing)
                self.pushing = []
            return
        p.setJointMotorControlArray(
            self._body, self._indices, p.VELOCITY_CONTROL, forces=self._forces, physicsClientId=self._client
        )

    def add_torques(self, known: Array, substeps: int) -> None:
        """Add what they gave in the last step to a generalised force."""
        torques, first = self._state.motor_torques, self.first_column
        for j in self.pushing:
            known[first + j] += substeps * torques[j]

    def have_changed(self) -> bool:
        """Return whether `users` would find any. If it would not, this counts as asking it."""
        last, now = self._torques, self._state.motor_torques
        if now != last:
            if self._others_of is not self.pushing:
                others = [j for j in range(len(now)) if j not in self.pushing]
                self._others_of, self._others = self.pushing, itemgetter(*others) if others else len
            if self._others(now) != self._others(last):
                return True
            self._torques = now
        return False

    def users(self) -> list[int]:
        """Return the columns of the joints on which a motor of the user's has changed its torque since last asked."""
        last, now = self._torques, self._state.motor_torques
        self._torques = now
        if now == last or len(self.pushing) == len(now):
            return []
        return [
            self.first_column + j for j, each in enumerate(last) if now[j] != each and j not in self.pushing
        ]

    def release(self) -> None:
        self.free(self.joints)
        self.joints = self.pushing = []

    def free(self, joints: Iterable[int]) -> None:
        for j in joints:
            p.setJointMotorControl2(
                self._body, self._all[j], p.VELOCITY_CONTROL, force=0, physicsClientId=self._client
            )
