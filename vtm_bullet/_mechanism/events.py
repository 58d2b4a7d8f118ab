"""The log of what a mechanism did."""

from __future__ import annotations

import numpy as np

from .._common.values import Array
from .._physics.dynamics import BASE_Q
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
    ) -> None:
        """Add an event. `before` is the velocity before a jump, whose energy goes to this event if it `counts`."""
        s = self._s
        M, after = s.mass_matrix(), s.velocity[s.first :].copy()
        before = after if before is None else before[s.first :]
        self.all.append(
            Event(
                time=time,
                kind=kind,
                commanded=commanded,
                switch=switch,
                joint=joint,
                impulse=np.zeros(1) if impulse is None else impulse,
                energy_lost=energy_lost(M, before, after) if counts else 0.0,
                position=s.position[BASE_Q if s.first else 0 :].copy(),
                velocity_before=before,
                velocity_after=after,
                momentum_before=M @ before,
                momentum_after=M @ after,
            )
        )

    def impact(self, striking: list[int], before: Array, impulses: Array) -> None:
        """Add an event for each joint that strikes its limit. One jump serves all, so the first has its energy."""
        for k, j in enumerate(striking):
            joint = self._joints[j]
            self.add("limit", self._s.time, joint=joint, before=before, impulse=impulses[[j]], counts=k == 0)

    def slip(self, j: int, brake: str | None) -> None:
        self.add("slip", self._s.time, switch=brake, joint=self._joints[j])

    def stick(self, j: int, brake: str | None) -> None:
        """Add the event, or take back a slip that came to nothing: any jolt, however slight, starts one."""
        s, joint, column = self._s, self._joints[j], j - len(self._joints)
        for event in reversed(self.all):
            if event.time < s.time - s.step:
                break
            if (event.kind, event.joint) == ("slip", joint):
                if abs(event.position[column] - s.position[column]) < NO_SLIP:
                    self.all.remove(event)
                    return
                break
        self.add("stick", s.time, switch=brake, joint=joint)
