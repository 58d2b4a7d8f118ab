"""Angles that a logger has wrapped into one turn."""

from __future__ import annotations

import numpy as np

from ...._common.values import Array
from ...._formats.table_rows import Indices
from ...._model.parts import Joint
from .request import Request, counted

TURN = 2 * np.pi
# Between rows up to this far apart [s], a jump that is within `SMALL` [rad] of a turn needs no more evidence.
CLOSE, SMALL = 0.11, 1.0


def unwrapped(time: Array, q: Array, lines: Indices, joint: Joint, request: Request) -> Array:
    """Return a joint's positions (K,) without the jumps that can only be wraps. Any other stays a move."""
    jumps = np.flatnonzero(np.abs(np.diff(q)) > np.pi)
    if joint.kind != "revolute" or not jumps.size or np.ptp(q) > TURN + 0.01 or np.abs(q).max() > TURN + 0.01:
        return q
    step, dt = np.diff(q), np.diff(time)
    short = step - TURN * np.round(step / TURN)
    speed = np.pad(short / dt, 1, constant_values=np.nan)
    before, across, after = speed[jumps], speed[jumps + 1], speed[jumps + 2]
    # Between rows that are further apart, the short way round must carry on the motion on both sides.
    steady = (np.abs(across - before) < np.abs(before) / 2) & (np.abs(across - after) < np.abs(after) / 2)
    close = (dt[jumps] <= CLOSE) & (np.abs(short[jumps]) <= SMALL)
    too_fast = np.abs(step / dt)[jumps] > 1.2 * joint.speed
    wraps = too_fast & (close | steady) if np.isfinite(joint.speed) else close
    if not wraps.all():
        request.note(
            f"{joint.name} moves by over half a turn from one row to the next, first at line "
            f"{lines[jumps[wraps.argmin()] + 1]}. That is read as a real move; if the angle wraps there, unwrap it."
        )
    if not wraps.any():
        return q
    turns = np.zeros(len(q))
    turns[jumps[wraps] + 1] = -np.sign(step[jumps[wraps]])
    q = q + TURN * np.cumsum(turns)
    request.note(f"{joint.name} is unwrapped at {counted(int(wraps.sum()), 'jump')} of a whole turn.")
    # Wrapping also hides in which turn the joint starts.
    beyond = {
        k: max(0.0, joint.lower - q.min() - k * TURN, q.max() + k * TURN - joint.upper) for k in (0, -1, 1)
    }
    return np.asarray(q + TURN * min(beyond, key=beyond.__getitem__))
