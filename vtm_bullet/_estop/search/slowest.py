"""A quick look for the slowest stop that an arm can make, from full speed and in any pose."""

from __future__ import annotations

import math

import numpy as np

from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.sections import Search
from .space import Space
from .trials import STATUSES, Trials

# The stops in a round, by whether they run in compiled code.
ROUND = {True: 256, False: 16}
# Each round after the first scatters about the slowest stops so far, by this share of every range.
SCATTER = (0.3, 0.2, 0.1, 0.05)


def slowest_time(arm: StudiedArm, category: int) -> float:
    """Return the longest time until rest that was found [s], or infinity for a stop that never ends.

    In category 0 all joints move. In a driven stop only one does: with all at full speed the drives have next
    to no torque left for a ramp, and no controller plans such a motion. Nor one that they could not stop at all.
    """
    bare = arm.with_values({"categories": [category]})
    trials, random = Trials(Space(bare, Search()), category), np.random.default_rng(0)
    speeds = np.array([each.key.startswith("velocity.") for each in trials.space.free])
    count = ROUND[trials.compiled]

    def times_at(points: Array) -> Array:
        shares, tried = points[:, speeds] - 0.5, points.copy()
        moving = np.eye(shares.shape[1])[np.abs(shares).argmax(axis=1)] if category else 1.0
        tried[:, speeds] = 0.5 + 0.5 * np.sign(shares) * moving
        ran = trials.run(tried)
        return np.where(ran.status == STATUSES.index("overload"), 0.0, ran.figures[:, 1])

    points = random.random((count, len(speeds)))
    times = times_at(points)
    for scatter in SCATTER:
        if times.max() == math.inf:
            break
        best = points[np.argsort(-times, kind="stable")[: count // 16]].repeat(16, axis=0)
        new = (best + scatter * random.standard_normal(best.shape)).clip(0, 1)
        points, times = np.vstack([points, new]), np.append(times, times_at(new))
    return float(times.max())
