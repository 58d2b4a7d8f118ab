"""The log of what a mechanism did."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._common.values import Array
from .._physics.dynamics import BASE_Q, BASE_V
from .._physics.jump import energy_lost
from .._physics.workspace import Workspace
from .._scenario.result import Event, Kind

# A joint that sticks again within a step, and within this [rad, or m] of where it broke away, has not slipped.
NO_SLIP = 1e-9


class Events:
    """Makes events from a workspace's present state, after its evaluation."""

    def __init__(self, s: Workspace, joints: tuple[str, ...]) -> None:
        self._s, self._joints = s, joints
        self.all: list[Event] = []
        self._slips: dict[int, tuple[Event, float]] = {}  # By axis: the last, and where it began.
        moving = np.ones(s.positions, dtype=bool)
        for k in range(s.roots):
            moving[s.root_q[k] : s.root_q[k] + BASE_Q] = s.root_v[k] >= 0
        self._moving, self._velocity = moving.nonzero()[0], s.velocity[s.first :]

    def restore(self, events: Sequence[Event]) -> None:
        self.all, self._slips = list(events), {}

    def add(
        self,
        kind: Kind,
        time: float,
        *,
        commanded: float | None = None,
        switch: str | None = None,
        joint: str | None = None,
        before: Array | None = None,
        impulse: Array | None = None,
        counts: bool = True,
        beyond: float = 0.0,
    ) -> None:
        """Add an event. `before` is the velocity before a jump, whose energy goes to this event if it `counts`.

        `beyond` is what the jump took from bodies that it only touches.
        """
        s = self._s
        M, after = s.mass_matrix(), self._velocity.copy()
        momentum = M @ after
        if before is None:
            before, momentum_before, lost = after, momentum.copy(), 0.0
        else:
            before = before[s.first :]
            momentum_before, lost = M @ before, energy_lost(M, before, after)
        self.all.append(
            Event(
                time=time,
                kind=kind,
                commanded=commanded,
                switch=switch,
                joint=joint,
                impulse=np.zeros(1) if impulse is None else impulse,
                energy_lost=lost + beyond if counts else 0.0,
                position=s.position[self._moving],
                velocity_before=before,
                velocity_after=after,
                momentum_before=momentum_before,
                momentum_after=momentum,
            )
        )

    def impact(self, striking: dict[int, str | None], before: Array, impulses: Array, beyond: float) -> None:
        """Add an event for each joint that strikes its limit, or the ratchet named.

        One jump serves all, so the first has its energy.
        """
        for k, (j, ratchet) in enumerate(striking.items()):
            self.add(
                "limit",
                self._s.time,
                switch=ratchet,
                joint=self._joints[j],
                before=before,
                impulse=impulses[[j]],
                counts=k == 0,
                beyond=beyond,
            )

    def slip(self, axis: int, switch: str | None) -> None:
        joint, place = self._place(axis)
        self.add("slip", self._s.time, switch=switch, joint=joint)
        self._slips[axis] = self.all[-1], place

    def stick(self, axis: int, switch: str | None) -> None:
        """Add the event, or take back a slip that came to nothing: any jolt, however slight, starts one."""
        s, (joint, place), (slip, start) = self._s, self._place(axis), self._slips.pop(axis, (None, 0.0))
        if slip and slip.time >= s.time - s.step and abs(start - place) < NO_SLIP:
            self.all.remove(slip)
        else:
            self.add("stick", s.time, switch=switch, joint=joint)

    def _place(self, axis: int) -> tuple[str, float]:
        """Return an axis's joint, and its position or a clutch's slip."""
        s, i = self._s, BASE_V + axis
        if i < s.columns:
            return self._joints[axis], s.joint_q[axis]
        j, leader = s.clutch_joint[i] - BASE_V, s.clutch_leader[i] - BASE_V
        return self._joints[j], s.joint_q[j] - s.clutch_ratio[i] * s.joint_q[leader]
