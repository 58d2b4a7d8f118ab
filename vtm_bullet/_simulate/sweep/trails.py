"""Many stops with their whole paths, each a chain of polynomials in time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from . import general
from .fast.runner import FastPath
from .job import Job
from .stops import Stops, blank_stops, copy_stops

Starts = NDArray[np.intp]
# Room for the steps of one stop: first for all at once, then for each that needs more.
USUAL_STEPS, MOST_STEPS = 96, 4096
CHUNK = 256


class Trails(NamedTuple):
    """The paths of N stops, in S pieces. Stop k has the pieces from `starts[k]` to `starts[k + 1]`.

    Attributes:
        pieces: (S, 2 + 6 n): each one's start and length in time, and then for each joint the coefficients
            of its position, as a polynomial in the share of that length.
    """

    pieces: Array
    starts: Starts

    def at_shares(self, shares: Array) -> Array:
        """Return the poses (S, K, n) at these shares (K,) of each piece."""
        return np.asarray(np.vander(shares, 6, increasing=True) @ _curves(self.pieces))

    def at_times(self, k: int, times: Array) -> Array:
        """Return stop k's poses (K, n) at these times. It must have a piece, and stays where the last ends."""
        pieces = self.pieces[self.starts[k] : self.starts[k + 1]]
        own = pieces[(pieces[:, 0].searchsorted(times, side="right") - 1).clip(0)]
        shares = np.minimum((times - own[:, 0]) / own[:, 1], 1.0)
        return np.asarray((np.vander(shares, 6, increasing=True)[:, None] @ _curves(own))[:, 0])


def _curves(pieces: Array) -> Array:
    return pieces[:, 2:].reshape(len(pieces), 6, (pieces.shape[1] - 2) // 6)


def fast_trails(job: Job) -> tuple[Stops, Trails, list[int]]:
    """Return the stops of a job that the fast path models, and the numbers of those that it leaves unanswered.

    Those, and the stops that are not at rest in the end, have no pieces.
    """
    path, stops = FastPath(job, announce=False), blank_stops(job.scenario, job.count, np.float64)
    width, pieces, counts, left = 2 + 6 * len(stops.joints), [], [], []
    room = np.empty((min(job.count, CHUNK), USUAL_STEPS, width))
    for start in range(0, job.count, CHUNK):
        rows = slice(start, min(start + CHUNK, job.count))
        unanswered, taken = path.run_with_trails(stops, rows, room)
        taken[(stops.status[rows] != "rest") | unanswered] = 0
        unanswered |= taken > MOST_STEPS
        taken[unanswered] = 0
        kept = room[: len(taken)][np.arange(USUAL_STEPS) < taken[:, None]]
        ends = np.minimum(taken, USUAL_STEPS).cumsum()
        parts = np.split(kept, ends[long := np.flatnonzero(taken > USUAL_STEPS)])
        for k, part in zip(long.tolist(), parts, strict=False):
            more = np.empty((1, taken[k], width))
            path.run_with_trails(stops, slice(start + k, start + k + 1), more)
            pieces += [part, more[0, USUAL_STEPS:]]
        pieces.append(parts[-1])
        counts.append(taken)
        left += (start + np.flatnonzero(unanswered)).tolist()
    return stops, Trails(np.vstack(pieces), np.append(0, np.concatenate(counts).cumsum())), left


def general_paths(job: Job, stops: Stops, rows: list[int]) -> list[Array]:
    """Fill these rows of `stops` from the general path, and return each one's poses (N, n), one for each step."""
    paths: list[Array] = []
    if rows:
        copy_stops(stops, rows, general.run_stops({k: job.alone(k) for k in rows}, paths))
    return paths
