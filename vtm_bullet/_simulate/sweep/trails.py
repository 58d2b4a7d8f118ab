"""Many stops with their whole paths, each a chain of polynomials in time."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from .fast.runner import FastPath
from .fast.stepping import REST

Starts = NDArray[np.intp]
# Room for the pieces of one stop. One that needs more is run again.
USUAL_PIECES = 128
CHUNK = 256
_PLACES = np.arange(USUAL_PIECES)


class Trails(NamedTuple):
    """The paths of N stops, in S pieces. Stop k has the pieces from `starts[k]` to `starts[k + 1]`.

    Attributes:
        pieces: (S, 2 + 6 n): each one's start and length in time, and then for each power from 0 to 5 the
            joints' coefficients, in a polynomial of the share of that length.
    """

    pieces: Array
    starts: Starts

    def of(self, k: int) -> Array:
        """Return stop k's pieces."""
        return self.pieces[self.starts[k] : self.starts[k + 1]]


def no_trails(count: int, joints: int) -> Trails:
    """Return those of stops that go nowhere."""
    return Trails(np.empty((0, 2 + 6 * joints)), np.zeros(count + 1, np.intp))


def run_with_trails(path: FastPath, table: Any) -> Trails:
    """Run the rows of a fast path's `table`, and return their paths. One that does not end at rest has none."""
    width, pieces, counts = 2 + 6 * path.arm.n, [], []
    room = np.empty((min(len(table), CHUNK), USUAL_PIECES, width))
    for start in range(0, len(table), CHUNK):
        rows = table[start : start + CHUNK]
        fresh = rows.view(float).copy().view(rows.dtype)
        path.execute(rows, room)
        taken = (rows["pieces"] * (rows["outcome"] == REST)).astype(np.intp)
        kept, done = room[: len(rows)][taken[:, None] > _PLACES], 0
        for k in np.flatnonzero(taken > USUAL_PIECES).tolist():
            more, end = np.empty((1, taken[k], width)), int(np.minimum(taken[: k + 1], USUAL_PIECES).sum())
            path.execute(fresh[k : k + 1], more)
            pieces += [kept[done:end], more[0, USUAL_PIECES:]]
            done = end
        pieces.append(kept[done:])
        counts.append(taken)
    return Trails(np.concatenate(pieces), np.concatenate([[0], *counts]).cumsum())
