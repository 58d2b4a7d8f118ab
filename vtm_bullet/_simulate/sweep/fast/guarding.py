"""Traced code that finds the first event within a step, however brief it is.

A guard is a quartic in the share θ of the step, in units of its slack, plus one. It stays positive while a
moving joint keeps its direction and band of speeds, or a held joint's load stays within its capacity. From
θ the search advances only as far as a lower bound on every guard stays positive, so it cannot pass a root;
near a simple root it converges quadratically.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._lanes.assembly import Fields
from ...._lanes.tracing import Symbol, least, where
from .braking import is_held

# A moving joint has stopped once its speed is this far beyond zero [rad/s, or m/s].
SPEED_SLACK = 1e-10
# A guard has fired below this; `pivot` leaves none below 0.75.
FIRED = 0.5
# A search that takes longer ends the step where it has got to, which is safe.
MAX_ADVANCES = 24
CONSTANT = np.eye(5)[0]


def scratch(n: int) -> Fields:
    """Return the fields that the search uses."""
    return {"guards": (2 * n, 5), **dict.fromkeys(("share", "window", "advances"), ())}


def arm_guards(m: Any, accepted: Symbol) -> None:
    """Fill the guards from the step's polynomials. A step that is not accepted keeps the share 0."""
    for i, load in enumerate(m.reaction_curve):
        held, gain = is_held(m, i), 1.0 / m.slack[i]
        capacity = np.array([m.holding[i, 0], m.holding[i, 1] * m.h, 0.0, 0.0])
        above, below = [*(capacity - load) * gain, 0.0], [*(capacity + load) * gain, 0.0]
        slower, faster = m.speed_curve[i] * m.direction[i], np.zeros(5)
        if m.curve_corner.size:
            slower, faster = slower - m.band[i, 0] * CONSTANT, CONSTANT * m.band[i, 1] - slower
        for k, (at_rest, moving) in enumerate(((above, slower), (below, faster))):
            m.guards[2 * i + k] = [
                where(held, a, b / SPEED_SLACK) for a, b in zip(at_rest, moving, strict=True)
            ]
    m.guards[:, 0] += 1.0
    m.share, m.window, m.advances = 0.0, 1.0, where(accepted, 0.0, MAX_ADVANCES)


def _shifted(coefficients: Any, x: Symbol) -> list[Any]:
    """Return the coefficients of the same polynomial about x."""
    c = list(coefficients)
    for low in range(len(c) - 1):
        for k in reversed(range(low, len(c) - 1)):
            c[k] = c[k] + x * c[k + 1]
    return c


def _safe_advance(c: list[Any], window: Symbol) -> Any:
    """Return the first positive root of c₀ + c₁ s + bend s², which the guard exceeds within the window."""
    bend = c[2] + window * (least(0.0, c[3]) + window * least(0.0, c[4]))
    discriminant = c[1] * c[1] - 4.0 * bend * c[0]
    size = abs(c[1]) + np.sqrt(abs(discriminant))
    falling = c[1] < 0.0
    root = where(falling, 2.0 * c[0], size) / where(falling, size, -2.0 * bend)
    return where((discriminant >= 0.0) & (falling | (bend < 0.0)), root, window)


def advance(m: Any) -> Symbol:
    """Move `share` towards the first event, or to 1, and return whether to go on."""
    guards = [_shifted(guard, m.share) for guard in m.guards]
    searching = (m.advances < MAX_ADVANCES) & (least(*(c[0] for c in guards)) > FIRED)
    rest = 1.0 - m.share
    window = least(m.window, rest)
    step = least(window, *(_safe_advance(c, window) for c in guards))
    m.share = where(searching, where(step >= rest, 1.0, m.share + step), m.share)
    m.window = window * where(step >= window, 4.0, 0.5)
    again: Symbol = searching & (step < rest)
    m.advances = where(again, m.advances + 1.0, MAX_ADVANCES)
    return again
