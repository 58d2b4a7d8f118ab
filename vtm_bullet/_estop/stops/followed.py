"""Stops in the vector lanes. The drives follow their reference exactly, so until they let go no dynamics is needed.

A stop that the drives might not follow, or that comes near a limit while they do, is left to the general path.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._common.values import Array
from ..._model.start import SLACK
from ..._model.switches import holding_torque
from ..._physics.integrator import REST_ACCELERATION, REST_SPEED
from ..._simulate.sweep.fast.stepping import LIMIT, MOVING
from ..._simulate.sweep.job import Job, Key
from ..._simulate.sweep.trails import Trails, run_with_trails
from ..study.arm import StudiedArm
from .lanes import lanes_of
from .stop import BRIEF, StopCase, longest_ramp, reference_of

# Rows are few beside a search's samples, so they can afford this share of the lanes' usual tolerance.
FINER = 0.01


class Stopped(NamedTuple):
    """One stop's summary, as in `Stops`, with its figures by joint (n,) and its poses (N, n), one for each step."""

    status: str
    stop_time: float = math.inf
    joint_stop_time: Array = np.zeros(0)
    joint_travel: Array = np.zeros(0)
    tool_travel: float | None = None  # None if it is still to be measured from the poses
    peak_torque: Array = np.zeros(0)
    absorbed: Array = np.zeros(0)
    poses: Array = np.zeros((0, 0))


class _Driven(NamedTuple):
    """What the drives do: their `pieces` as in `Trails`, and their `end` in time, pose and speed."""

    pieces: Array
    end: tuple[float, Array, Array]
    still_since: Array
    bounds: Array
    peak_torque: Array
    sticks: bool


def followed_stops(arm: StudiedArm, stops: Sequence[StopCase]) -> list[Stopped | None]:
    """Return the summaries of stops with no changes of their own; None for those that need the general path."""
    from ..cell.compiled.paths import poses_at  # Imports numba.

    lanes = lanes_of(arm)
    if lanes.obstacles:
        return [None] * len(stops)
    shared: dict[object, _Driven] = {}  # A failed brake changes nothing while the drives act.
    for stop in stops:
        if (key := (stop.motion, stop.ramp, stop.lead, stop.load)) not in shared:
            shared[key] = _driven(arm, stop)
    drivens = [shared[stop.motion, stop.ramp, stop.lead, stop.load] for stop in stops]
    table = lanes.path.table(_afterwards(arm, stops, drivens))
    categories, ends = (
        np.array([stop.category for stop in stops]),
        np.array([each.end[0] for each in drivens]),
    )
    table["duration"] -= ends
    table["tolerance"] *= FINER
    lanes.path.hold(table, np.array([0.0, arm.closing_time, math.inf])[categories])
    speeds = table["v"].copy()
    trails = run_with_trails(lanes.path, table)
    unanswered, found = lanes.path.unanswered(table, speeds).tolist(), list[Stopped | None]()
    low, high = np.array([each.bounds for each in drivens]).swapaxes(0, 1)
    near = ((low < lanes.limits[0] + SLACK) | (high > lanes.limits[1] - SLACK)).any(axis=1).tolist()
    columns = (table[name] for name in ("outcome", "joint_stop_time", "peak_torque", "absorbed"))
    for k, (stop, driven, outcome, stopped, peak, absorbed) in enumerate(
        zip(stops, drivens, *columns, strict=True)
    ):
        if unanswered[k] or near[k] or (driven.sticks and stop.category < 2):
            found.append(None)
        elif outcome in (MOVING, LIMIT):
            found.append(Stopped("moving" if outcome == MOVING else "limit"))
        else:
            times = np.where(stopped > 0, ends[k] + stopped, driven.still_since)
            pieces, start = _joined(driven, trails, k, times.max() > ends[k])
            poses = poses_at(pieces, start, arm.at_rest.step, math.ceil(times.max() / arm.at_rest.step) + 1)
            # Once the drives let go, a joint turns back only where one piece meets the next.
            reached = np.concatenate([driven.bounds, pieces[:, 2 : 2 + len(start)], poses[-1:]])
            travel = np.abs(reached - start).max(axis=0)
            torque = np.maximum(driven.peak_torque, peak)
            found.append(Stopped("rest", float(times.max()), times, travel, None, torque, absorbed, poses))
    return found


def _joined(driven: _Driven, trails: Trails, k: int, moves_on: bool) -> tuple[Array, Array]:
    """Return all of a stop's pieces, and its first pose."""
    later = trails.of(k) if moves_on else trails.pieces[:0]
    later[:, 0] += driven.end[0]
    n = len(driven.end[1])
    start = driven.pieces[0, 2 : 2 + n] if len(driven.pieces) else driven.end[1]
    return np.concatenate([driven.pieces, later]), np.array(start)


def _afterwards(arm: StudiedArm, stops: Sequence[StopCase], drivens: Sequence[_Driven]) -> Job:
    """Return the stops from the instant at which their brakes are commanded."""
    lanes = lanes_of(arm)
    varied: dict[Key, Array] = lanes.loaded(np.array([stop.load for stop in stops]))
    varied["positions",], varied["velocities",] = (
        np.array([each.end[k] for each in drivens]) for k in (1, 2)
    )
    for name in {stop.failed_brake for stop in stops if stop.failed_brake}:
        works, brake = np.array([stop.failed_brake != name for stop in stops]), arm.brakes[name]
        varied["torque", name], varied["holding_torque", name] = (
            works * brake.torque,
            works * holding_torque(brake),
        )
    return Job(lanes.power_cut, len(stops), varied)


def _driven(arm: StudiedArm, stop: StopCase) -> _Driven:
    from ..cell.compiled.paths import cubic_pieces

    lanes = lanes_of(arm)
    times, q, v = reference_of(arm, stop, min(stop.ramp, longest_ramp(arm)))
    pieces, samples, bounds, still_since = cubic_pieces(times, q, v, REST_SPEED, REST_ACCELERATION)
    torque = lanes.torques(lanes.masses(stop.load), *samples[:, None])[0]
    # Over so short a time the drives do not add what static friction takes, so a joint that is at rest may stick.
    rubbing = (arm.robot.laws.friction > 0) & (bounds[1] > bounds[0])
    sticks = bool(times[-1] <= BRIEF and (rubbing & (samples[1, :-1] * v[0] <= 0).any(axis=0)).any())
    peak = np.abs(torque).max(axis=0, initial=0.0)
    speeds = np.where(np.abs(v[-1]) > REST_SPEED, v[-1], 0.0)
    return _Driven(pieces, (float(times[-1]), q[-1], speeds), still_since, bounds, peak, sticks)
