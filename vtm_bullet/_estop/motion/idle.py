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


def busy_time(spans: Array) -> float:
    """Return how long the program takes without its long waits [s], from its `busy_spans`."""
    return float(np.diff(spans).sum())


def even_times(spans: Array, every: float) -> Array:
    """Return the multiples of `every` within the `busy_spans`, and the program's end [s]."""
    counts = [np.arange(*np.ceil(span / every)) for span in spans]
    return np.append(np.concatenate(counts) * every, spans[-1, 1])
