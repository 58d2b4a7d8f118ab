"""Putting one publisher's rows in order, without those that only repeat another."""

from __future__ import annotations

import numpy as np

from ...._common.values import Array
from ...._formats.table_rows import Indices
from .request import Request, counted
from .samples import Mask

# The longest time [s] by which a message may be overtaken, and which rows that are left out may span.
SHORT = 0.15
# Two readings at one time are both left out, unless more than this share of the rows would go.
MOST_CLASHES = 0.25
# A reading that is held for up to this long [s] within a move was published again before it was read again.
HELD = 0.05
# So was one that is held for up to this long [s], if the arm then turns out to have kept its speed.
FROZEN = 0.5
# No encoder's step is larger than this, and no joint jumps this far and straight back [rad, or m].
COARSEST_STEP, JUMP = 2e-3, 0.05


def in_order(time: Array, q: Array, lines: Indices, streamed: bool, request: Request) -> Indices:
    """Return the rows to keep of times (K,) and positions (K, m), such that the times rise."""
    rows = np.arange(len(time))
    if (np.diff(time) <= 0).any():
        rows = _without_repeats(time, q, lines, streamed, request)
        time, q, lines = time[rows], q[rows], lines[rows]
    if streamed:
        _refuse_two_sources(time, q, lines, request)
    if (held := _held(time, q)).any():
        request.note(
            f"left out {counted(int(held.sum()))} in which a moving arm's last reading is only repeated."
        )
    return rows[~held]


def _without_repeats(time: Array, q: Array, lines: Indices, streamed: bool, request: Request) -> Indices:
    def refusal(row: int, before: int) -> Exception:
        if request.measured:
            problem = (
                "the time is not later than in the row before. Give rising times, with all their digits."
            )
        else:
            problem = f"the time {time[row]:g} s follows {time[before]:g} s. Give rising times, with all their digits."
        return request.error(lines[row], problem)

    rows = np.argsort(time, kind="stable")
    copy = np.append(False, (np.diff(time[rows]) == 0) & (q[rows[1:]] == q[rows[:-1]]).all(axis=1))
    if copy.any():
        request.note(f"left out {counted(int(copy.sum()), 'repeated row')}.")
    rows = rows[~copy]
    written = np.sort(rows)
    late = np.maximum.accumulate(time[written]) - time[written]
    if (wrong := np.flatnonzero(late > (SHORT if streamed else 0))).size:
        raise refusal(written[wrong[0]], written[wrong[0] - 1])
    if late.any():
        request.note(f"put {counted(int((late > 0).sum()), 'late message')} in the order of the stamps.")
    second = np.append(False, np.diff(time[rows]) == 0)
    clash = second | np.append(second[1:], False)
    if not clash.any():
        return np.asarray(rows)
    if streamed:
        _refuse_two_sources(time[rows], q[rows], lines[rows], request)
    kept = time[rows[~clash]]
    around = np.concatenate([time[rows[:1]], kept, time[rows[-1:]]])
    wide = np.diff(around)[np.searchsorted(kept, time[rows[second]])] > SHORT
    if wide.any() or clash.mean() > MOST_CLASHES:
        k = np.flatnonzero(second)[wide.argmax()]
        raise refusal(rows[k], rows[k - 1])
    first = lines[rows[clash.argmax()]]
    request.note(
        f"left out {counted(int(clash.sum()))} with other positions at the same time, from line {first}."
    )
    return np.asarray(rows[~clash])


def _refuse_two_sources(time: Array, q: Array, lines: Indices, request: Request) -> None:
    """A joint_state_publisher that runs beside the driver gives the same joints other positions."""
    quick = time[2:] - time[:-2] < HELD
    for column in q.T:
        step = (np.diff(column) + np.pi) % (2 * np.pi) - np.pi  # A wrapped angle may flicker by a turn.
        back = quick & (step[1:] * step[:-1] < 0) & (np.minimum(np.abs(step[1:]), np.abs(step[:-1])) > JUMP)
        if back.sum() > 2:
            problem = (
                "a joint jumps to and fro from here on, as when two nodes publish it. "
                "Record one of them alone; or, if the angles are in degrees, name that unit."
            )
            raise request.error(lines[back.argmax() + 1], problem)


def _held(time: Array, q: Array) -> Mask:
    """Return (K,) the rows that repeat the last one's positions between two clear steps in one direction."""
    fresh = np.flatnonzero(np.append(True, (q[1:] != q[:-1]).any(axis=1)))
    if len(fresh) in (1, 2, len(time)):
        return np.zeros(len(time), bool)
    moving, frozen = np.zeros((2, len(fresh) - 2), bool)
    spans = np.diff(time[fresh])
    for column in q.T:
        step = np.diff(column[fresh])
        size = np.abs(step)
        clear = size > min(COARSEST_STEP, 2.5 * size.min(initial=np.inf, where=size > 0))
        onward = clear[1:] & clear[:-1] & (step[1:] * step[:-1] > 0)
        speed = np.append(size / spans, np.inf)
        moving |= onward
        frozen |= onward & (speed[1:-1] > np.maximum(speed[:-2], speed[2:]) / 2)
    brief = np.concatenate(
        [[False], (moving & (spans[1:] <= HELD)) | (frozen & (spans[1:] <= FROZEN)), [False]]
    )
    held = np.repeat(brief, np.diff(fresh, append=len(time)))
    held[fresh] = False
    return held
