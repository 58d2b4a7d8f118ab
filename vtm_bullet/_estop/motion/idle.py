"""Even times along a program, which pass over its long waits."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..._common.values import Array
from .trajectory import Trajectory

# A span of a second is idle if no joint moves farther [rad, or m] in it and in the two spans on each side.
SPAN, AROUND, WANDER = 1.0, 5, 5e-4
MOST_SPANS = 100_000


def busy_spans(trajectory: Trajectory) -> Array:
    """Return the start and end (K, 2) [s] of each stretch between long waits. The program's ends are in one."""
    times, end = trajectory.times, trajectory.times[-1]
    edges = np.append(np.arange(0, end, max(SPAN, end / MOST_SPANS)), end)
    # Each span is judged by its rows, and by the pose at its start.
    places = np.searchsorted(times, edges[:-1])
    q = np.insert(trajectory.positions, places, trajectory.at(edges[:-1])[0], axis=0)
    starts = places + np.arange(len(places))
    high = maximum_filter1d(np.maximum.reduceat(q, starts), AROUND, axis=0)
    low = minimum_filter1d(np.minimum.reduceat(q, starts), AROUND, axis=0)
    busy = (high - low > WANDER).any(axis=1)
    busy[[0, -1]] = True
    return np.asarray(edges[np.diff(busy, prepend=False, append=False)].reshape(-1, 2))


def busy_time(trajectory: Trajectory) -> float:
    """Return how long the program takes without its long waits [s]."""
    return float(np.diff(busy_spans(trajectory)).sum())


def even_times(trajectory: Trajectory, every: float) -> Array:
    """Return the multiples of `every` outside the long waits, and the program's end [s]."""
    counts = [np.arange(*np.ceil(span / every)) for span in busy_spans(trajectory)]
    return np.append(np.concatenate(counts) * every, trajectory.times[-1])
