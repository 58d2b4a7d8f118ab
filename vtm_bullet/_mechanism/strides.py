"""Takes and records all the steps up to the next event in one compiled call."""

from __future__ import annotations

from collections.abc import Callable

from .._physics.integrator import REACHED
from .mechanism import Mechanism
from .recorder import Recorder


class Strides:
    """Runs a mechanism from time 0, for a run in which nobody looks at it between two steps.

    `time_of` says when a step ends. That must be a multiple of the mechanism's step for all but the `last`.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        record: Recorder,
        time_of: Callable[[int], float],
        last: int,
        *,
        until_rest: bool,
    ) -> None:
        self._mechanism, self._record, self._until_rest = mechanism, record, until_rest
        self._time_of, self._width = time_of, record.width
        s = mechanism.s
        s.last_step, s.until_rest, s.sample_width = last - 1, until_rest, record.width
        s.keep_every = record.every if record.every < last else 0

    def take(self, done: int) -> int:
        """Go on after `done` steps, by at least one. Return how many are done then."""
        mechanism, record, s, status = self._mechanism, self._record, self._mechanism.s, REACHED
        if not mechanism.conditions.has_functions:
            s.steps = done
            status = s.stride(mechanism.next_time)
            if taken := s.steps - done:
                record.extend(taken, s.samples[: s.kept].reshape(-1, self._width))
                done += taken
                if status == REACHED and self._until_rest and mechanism.finished:
                    return done
        mechanism.advance(self._time_of(done + 1), None if status == REACHED else status)
        record.step()
        return done + 1
