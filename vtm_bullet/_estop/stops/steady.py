"""Stops from constant speeds, many at once and in the vector lanes: those of a search, and of the predictor."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from ..._simulate.sweep.fast.runner import FastPath
from ..._simulate.sweep.fast.stepping import LIMIT, MOVING
from ..._simulate.sweep.trails import Trails, no_trails, run_with_trails
from ..study.arm import StudiedArm
from .lanes import lanes_of
from .rows import FLAGS

STATUSES = ("rest", *FLAGS)
_BY_OUTCOME = np.zeros(5, np.int8)
_BY_OUTCOME[MOVING], _BY_OUTCOME[LIMIT] = STATUSES.index("moving"), STATUSES.index("limit")


class SteadyStops(NamedTuple):
    """N stops. Only those whose `status`, an index of `STATUSES`, is 0 have figures.

    Attributes:
        unanswered: Which need the general path, and have neither a status nor figures.
        position: (N, n) at rest.
        time: From the signal until then, without any settling time [s].
        released: (N, n) the pose in which the drives' straight motion ends. The `trails` go on from there.
        tool_travel: The tool's path along the trails alone [m].
        absorbed: (N, n) by each joint's brake [J].
    """

    status: NDArray[np.int8]
    unanswered: NDArray[np.bool_]
    position: Array
    time: Array
    released: Array
    trails: Trails
    tool_travel: Array
    absorbed: Array


def steady_stops(
    arm: StudiedArm,
    category: int,
    table: Any,
    q: Array,
    v: Array,
    reaction: Array | float,
    ramps: Array | float,
    *,
    path: FastPath | None = None,
    with_trails: bool = True,
) -> SteadyStops:
    """Return the stops from the poses and speeds (N, n) at the signal.

    Args:
        table: A row of the arm's lanes for each, with its masses and brakes. It is used up.
        reaction: The reaction times.
        ramps: How long the drives take to stop: 0 in category 0, and infinite where they cannot.
        path: The arm's code for fewer lanes, if there are few stops.
    """
    lanes, overloaded = lanes_of(arm), np.isinf(ramps)
    path = path or lanes.path
    ramps = np.where(overloaded, 0.0, ramps) if category else 0.0
    driven = reaction + ramps + np.zeros(len(q))
    released = q + v * (driven - ramps / 2)[:, None]
    beyond = (((released < lanes.limits[0]) | (released > lanes.limits[1])) & (v != 0)).any(axis=1)
    released[beyond] = q[beyond]
    speeds = np.where(beyond[:, None] | bool(category), 0.0, v)
    path.start(table, released, speeds)
    table["duration"] -= driven
    if category:
        path.hold(table, math.inf if category == 2 else None)
    if with_trails:
        trails = run_with_trails(path, table)
    else:
        trails = no_trails(*q.shape)
        path.execute(table)
    later, status = table["joint_stop_time"].max(axis=1), _BY_OUTCOME[table["outcome"].astype(np.intp)]
    unanswered = path.unanswered(table, speeds) & ~beyond & ~overloaded
    status[beyond] = STATUSES.index("limit")
    status[overloaded] = STATUSES.index("overload")
    time = np.where(v.any(axis=1) | (later > 0), driven + later, 0.0)
    return SteadyStops(
        status, unanswered, table["q"], time, released, trails, table["tool_travel"], table["absorbed"]
    )
