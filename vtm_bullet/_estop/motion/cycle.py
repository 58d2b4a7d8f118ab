"""A program as it runs: at a share of its speed, and with its changing load."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.forms import Form, payload_forms
from ..study.program import LoadChange, Move, Program
from .idle import busy_spans, busy_time, even_times
from .moves import trajectory_of_moves
from .trajectory import slowed

MAX_PATH_SAMPLES = 200_000
DIGITS = 5  # Of a trigger's time [s].


class Phase(NamedTuple):
    """From `start` [s] on, the arm carries this share of the payload, which has these shapes."""

    start: float
    load: float
    forms: tuple[Form, ...]


class ProgramCycle:
    """One run of a program. Times count from its start, by the clock on the wall.

    Attributes:
        spans: (K, 2) the stretches between long waits.
        every: The time between triggers, which keeps them at the same places at any speed.
        phases: In order, the first from time 0.
    """

    def __init__(self, arm: StudiedArm, program: Program, speed: float | None = None) -> None:
        self.program, self.speed = program, speed or program.speed or 1.0
        written, changes = program.trajectory, list[tuple[float, Move | LoadChange]]()
        if program.moves:
            self.trajectory, stays = trajectory_of_moves(arm, program.moves, self.speed)
            at_full_speed = stays if self.speed == 1 else trajectory_of_moves(arm, program.moves)[1]
            self._clocks = stays.ravel(), at_full_speed.ravel()
            changes += zip(stays[:, 0].tolist(), program.moves, strict=True)
        else:
            self.trajectory = written if self.speed == 1 else slowed(written, self.speed)
            self._clocks = self.trajectory.times[[0, -1]], written.times[[0, -1]]
            changes += [(each.at / self.speed, each) for each in program.loads or ()]
        self.duration, self.every = float(self.trajectory.times[-1]), program.every / self.speed
        self.spans = self.on_the_wall(busy_spans(written))
        self._step = max(arm.study.step / self.speed, busy_time(self.spans) / MAX_PATH_SAMPLES)
        whole = payload_forms(arm.study.payload)
        phases = {0.0: (program.load, whole)}
        phases |= {
            round(t, DIGITS): (x.load, tuple(x.shape or whole)) for t, x in changes if x.load is not None
        }
        self.phases = [Phase(start, *carried) for start, carried in phases.items()]
        self._starts = list(phases)

    def phase_at(self, time: float) -> Phase:
        """Return what the arm carries at this instant."""
        return self.phases[max(bisect_right(self._starts, time) - 1, 0)]

    def path(self, phase: Phase, until: float = 0.0) -> Array:
        """Return close times from a phase's start to its end, or on to `until` if that is later."""
        later = [each.start for each in self.phases[bisect_right(self._starts, phase.start) :][:1]]
        end = max(min(later, default=self.duration), until)
        times = even_times(self.spans.clip(phase.start, end), self._step)
        inner = times[(phase.start < times) & (times < end)]
        return np.concatenate([[phase.start], inner, np.arange(self.duration, end, self._step)[1:], [end]])

    def as_written(self, time: float) -> float:
        """Return when the program is at the same place at its full speed."""
        return float(np.interp(time, *self._clocks))

    def on_the_wall(self, written: Array) -> Array:
        """Return the times that `as_written` turns into these."""
        return np.asarray(np.interp(written, *self._clocks[::-1]))
