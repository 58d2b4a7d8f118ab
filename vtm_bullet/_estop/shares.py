"""Finds the greatest share of a speed that passes, in few rounds of a few trials each."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from .._common.values import Array

PARTS = 512  # A share is a whole number of these.
TOGETHER = 4
# Each of these is tried before any higher share counts, since a slower stop can be the worse one.
ALWAYS = (1, PARTS // 3, 2 * PARTS // 3, PARTS)
MOST_AT_ONCE = TOGETHER + len(ALWAYS)
# After so many rounds a straight line is no guide, and the range that is left is cut evenly.
GUIDED_ROUNDS = 4


def greatest_share(excess: Callable[[Array], Array], guess: float) -> float:
    """Return the greatest share, from 0 to 1, up to which all that were tried pass.

    `excess` takes up to `MOST_AT_ONCE` shares, and is at most 0 for those that pass. A good `guess` saves rounds.
    """
    low, high, known = 0, PARTS + 1, dict[int, float]()
    tried = _about(guess * PARTS) if guess < 1 else [PARTS]
    for rounds in count(1):
        wanted = {min(max(each, low + 1), high - 1) for each in tried}
        parts = sorted(wanted.union(each for each in ALWAYS if low < each < max(wanted)))
        known |= zip(parts, excess(np.array(parts) / PARTS).tolist(), strict=True)
        # Only shares below the lowest that fails count, so that none that was tried and is lower fails.
        high = next((each for each in parts if not known[each] <= 0), high)
        low = max((each for each in parts if each < high), default=low)
        if high - low == 1:
            break
        crossing = _crossing(known) if rounds < GUIDED_ROUNDS else math.nan
        tried = _about(crossing) if low <= crossing <= high else _evenly(low, high)
    return low / PARTS


def _about(part: float) -> list[int]:
    return [math.floor(part) + k for k in range(-1, TOGETHER - 1)]


def _evenly(low: int, high: int) -> list[int]:
    """Return parts between two, and the whole among them if nothing has failed yet."""
    gaps = TOGETHER + (high <= PARTS)
    return [low + math.ceil((high - low) * k / gaps) for k in range(1, TOGETHER + 1)]


def _crossing(known: dict[int, float]) -> float:
    """Return where the line through the two excesses that are nearest to 0 reaches it, or NaN."""
    nearest = sorted(known.items(), key=lambda each: abs(each[1]))
    (a, x), (b, y) = nearest[0], nearest[:2][-1]
    return a + (b - a) * x / (x - y) if x != y and math.isfinite(x - y) else math.nan
