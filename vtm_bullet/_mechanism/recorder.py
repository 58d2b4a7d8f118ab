"""Collects a run's samples, and makes its `Result`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._common import values
from .._physics.dynamics import BASE_Q, BASE_V
from .._scenario.result import Result
from .mechanism import Mechanism

BLOCK = 1024


class Recorder:
    """Keeps the start, every `every`-th step (none if 0) and the present."""

    def __init__(self, mechanism: Mechanism, every: int) -> None:
        self._mechanism, self._every, self._steps = mechanism, values.count(every, "record_every"), 0
        base = BASE_Q + BASE_V if mechanism.floating else 0
        self._sample = mechanism.s.sample[: 3 + 5 * len(mechanism.robot.joint_names) + base]
        # Blocks, so that growing never copies what is there.
        self._blocks = [np.empty((BLOCK, len(self._sample)))]
        self._filled = 0
        self._keep()

    def step(self) -> None:
        """Note that a step has ended."""
        self._steps += 1
        if self._every and self._steps % self._every == 0:
            self._keep()

    def amend(self) -> None:
        """Bring the last sample up to date if it is of this instant, after a switch between two steps."""
        last = self._blocks[-1][self._filled - 1]
        if last[0] == self._sample[0]:
            last[:] = self._sample

    def result(self, engine: str, link_log: Sequence[Mapping[str, Any]] = ()) -> Result:
        """Return the run so far."""
        mechanism = self._mechanism
        kept = [*self._blocks[:-1], self._blocks[-1][: self._filled]]
        if kept[-1][-1, 0] < self._sample[0]:
            kept.append(self._sample[None])
        n = len(mechanism.robot.joint_names)
        widths = np.cumsum([1, 1, 1, n, n, n, n, n])
        time, kinetic, potential, q, v, momentum, drive, brake, base = np.hsplit(np.vstack(kept), widths)
        return Result(
            joints=mechanism.robot.joint_names,
            prismatic=tuple(joint.name for joint in mechanism.robot.movable if joint.kind == "prismatic"),
            engine=engine,
            rule=mechanism.rule,
            time=time[:, 0],
            position=q,
            velocity=v,
            momentum=momentum,
            drive_torque=drive,
            brake_torque=brake,
            peak_torque=mechanism.s.peak[BASE_V : BASE_V + n].copy(),
            kinetic_energy=kinetic[:, 0],
            potential_energy=potential[:, 0],
            base=base if mechanism.floating else None,
            events=tuple(mechanism.events.all),
            absorbed=mechanism.absorbed(),
            rest_time=mechanism.s.rest_since if mechanism.at_rest else None,
            link_log=tuple(link_log),
        )

    def _keep(self) -> None:
        if self._filled == BLOCK:
            self._blocks.append(np.empty_like(self._blocks[0]))
            self._filled = 0
        self._blocks[-1][self._filled] = self._sample
        self._filled += 1
