"""Even times along a program, which pass over its long waits."""

from __future__ import annotations

import numpy as np

from ..._common.values import Array
from .reading.waits import waits
from .trajectory import Trajectory

MARGIN = 2.0  # How much of each end of a wait counts as busy [s].


def busy_spans(trajectory: Trajectory) -> Array:
    """Return the start and end (K, 2) [s] of each stretch between long waits."""
    idle = np.reshape(waits(trajectory.times, trajectory.positions), (-1, 2)) + np.array([MARGIN, -MARGIN])
    return np.concatenate([[0.0], idle.ravel(), trajectory.times[-1:]]).reshape(-1, 2)


def busy_time(trajectory: Trajectory) -> float:
    """Return how long the program takes without its long waits [s]."""
    return float(np.diff(busy_spans(trajectory)).sum())


def even_times(trajectory: Trajectory, every: float) -> Array:
    """Return the multiples of `every` outside the long waits, and the program's end [s]."""
    counts = [np.arange(*np.ceil(span / every)) for span in busy_spans(trajectory)]
    return np.append(np.concatenate(counts) * every, trajectory.times[-1])
