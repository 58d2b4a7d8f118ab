"""Where an arm moves and where it waits, so that idle minutes neither cost time nor hide its sensors' noise."""

from __future__ import annotations

import numpy as np

from ...._common.values import Array
from .repeats import COARSEST_STEP
from .samples import Mask

LEAST_NOISE = 1e-5  # [rad, or m]
# A row is near motion if a joint goes `CLEAR` [rad, or m] from `NEAR` [s] before it to as long after.
NEAR, CLEAR = 0.15, 0.01
# The shortest wait, and how much of each of its ends keeps all its rows [s].
LONG_WAIT, MARGIN = 5.0, 1.0


def near_motion(time: Array, q: Array) -> Mask:
    """Return (K,) whether the arm clearly moves at about each row; all rows, if it hardly ever does."""
    before, after = np.searchsorted(time, time - NEAR), np.searchsorted(time, time + NEAR, "right") - 1
    near = np.zeros(len(time), bool)
    for column in q.T:
        near |= np.abs(column[after] - column[before]) > CLEAR
    return near if near.sum() > 10 else ~np.zeros_like(near)


def noise_of(time: Array, q: Array) -> Array:
    """Return (m,) each joint's noise, from fourth differences (variance 70 σ²) and from its encoder's step.

    Only rows near motion count, since the readings of an idle arm may be frozen or quieter.
    """
    near, noise = near_motion(time, q)[2:-2], []
    for column in q.T:
        scatter = 1.4826 * np.median(np.abs(np.diff(column, 4))[near]) / np.sqrt(70)
        step = np.diff(np.unique(column)).min(initial=np.inf)
        noise.append(max(scatter, step / np.sqrt(12) if step <= COARSEST_STEP else 0, LEAST_NOISE))
    return np.array(noise)


def wander(noise: Array) -> Array:
    """Return (m,) how far the readings of a joint at rest may lie apart."""
    return np.maximum(8 * noise, 2e-4)


def waits(time: Array, q: Array) -> list[tuple[float, float]]:
    """Return the start and end [s] of each long stretch in which no joint leaves its sensor's wander."""
    if len(time) < 5:
        return []
    # Minutes of noise stray further than a moment's.
    band = np.minimum(1.5 * wander(noise_of(time, q)), COARSEST_STEP)
    firsts = np.flatnonzero(np.diff(np.floor(4 * time), prepend=-np.inf))
    lows, highs = np.minimum.reduceat(q, firsts), np.maximum.reduceat(q, firsts)
    lasts, found = np.append(firsts[1:], len(time)) - 1, []
    k = 0
    while k < len(firsts):
        end, low, high = k, lows[k], highs[k]
        while (
            end < len(firsts)
            and ((high := np.maximum(high, highs[end])) - (low := np.minimum(low, lows[end])) <= band).all()
        ):
            end += 1
        if end > k and time[lasts[end - 1]] - time[firsts[k]] >= LONG_WAIT:
            found.append((float(time[firsts[k]]), float(time[lasts[end - 1]])))
        k = max(end, k + 1)
    return found


def thinned(time: Array, q: Array) -> tuple[Mask, Mask]:
    """Return (K,) the rows to keep, and those deep in a wait.

    There the rows that stay lie ever further apart, so that no curve through them can carry noise far.
    """
    keep, deep = np.ones(len(time), bool), np.zeros(len(time), bool)
    for start, end in waits(time, q):
        first, last = np.searchsorted(time, [start + MARGIN, end - MARGIN])
        if last - first > 100:
            steps = 2 ** np.arange(int(np.log2(last - first)))
            keep[first:last], deep[first:last] = False, True
            keep[first + steps - 1] = keep[last - steps] = True
    return keep, deep
