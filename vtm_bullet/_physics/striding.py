"""The bookkeeping for taking many steps in one call, while nothing happens."""

from __future__ import annotations

from .integrator import TRIES
from .kernel import kernel
from .layout import Work


@kernel
def tick(time: float) -> float:
    """Return the span within which two instants near `time` are one: 0.8 s and 800 steps of 1 ms, say."""
    return 1e-13 * (1.0 + time)


@kernel
def may_stride(s: Work, due: float) -> bool:
    """Return whether the next step ends before `due`, has room for its sample, and keeps Ctrl-C waiting little."""
    until = (s.steps + 1) * s.step
    room = s.kept + s.sample_width <= len(s.samples)
    return s.steps < s.last_step and due > until + tick(until) and room and s.tries < TRIES


@kernel
def note_step(s: Work) -> None:
    """Count a step that has ended, and keep its sample if that is wanted."""
    s.steps += 1
    if s.keep_every > 0 and s.steps % s.keep_every == 0:
        for k in range(s.sample_width):
            s.samples[s.kept + k] = s.sample[k]
        s.kept += s.sample_width
