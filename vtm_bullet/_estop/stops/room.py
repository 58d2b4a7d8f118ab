"""Room to stop. Where the table's own pose is too near a limit, the axis starts earlier and passes through it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..study.arm import StudiedArm
from .ramp import with_ramps
from .rows import Measure, Row, run_stops, stop_of
from .stop import Steady, StopCase, lifted

# The room that is tried, over the travel from the pose itself. From an earlier start the travel may be longer.
ROOMS = (1.05, 1.25, 1.6, 2.5)


def with_room(arm: StudiedArm, rows: Sequence[Row], measure: Measure | None = None) -> list[Row]:
    """Return the table's rows, with those run again that meet a limit only for want of room."""
    return [_again(arm, row, measure) if row.status == "limit" else row for row in rows]


def _again(arm: StudiedArm, row: Row, measure: Measure | None) -> Row:
    stop = stop_of(row)
    if stop.backed is None or stop.joint is None:
        return row
    (free,) = run_stops(arm, [replace(stop, changes=lifted(arm, [stop.joint]))], measure=measure)
    # An arm that falls through its brakes is not short of room.
    if free.angle is None or (free.holding_margin or 1.0) < 1:
        return row
    for room in ROOMS:
        if (earlier := _backed(arm, stop, room * free.angle)) is None:
            continue
        (again,) = run_stops(arm, with_ramps(arm, [earlier]), measure=measure)
        if again.status == "rest":
            # Where gravity has a say, an earlier start may shorten the stop. Then the one that runs on counts.
            shorter = any(
                getattr(again, name) < 0.999 * getattr(free, name) for name in ("angle", "tool_travel")
            )
            return free if shorter else again
    return row


def _backed(arm: StudiedArm, stop: StopCase, room: float) -> StopCase | None:
    """Return the stop with this much room before its axis, or all that there is; None if it has that already."""
    assert isinstance(stop.motion, Steady) and stop.joint
    q, v = stop.motion.q, stop.motion.v
    way = v / abs(v[arm.robot.joint_index(stop.joint)])
    ends = (arm.robot.limits - q[:, None])[way != 0] / way[way != 0, None]
    behind, ahead = -ends.min(axis=1).max(), ends.max(axis=1).min()
    back = float(np.minimum(room - ahead, 0.99 * behind))
    return replace(stop, motion=Steady(q - back * way, v), backed=back) if back > 0 else None
