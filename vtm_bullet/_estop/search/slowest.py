"""A quick look for the slowest stop that an arm can make, from full speed and in any pose."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._common.values import Array
from ..stops.rows import run_stops
from ..study.arm import StudiedArm
from ..study.keys import searched_faults
from .space import Space
from .trials import STATUSES, Trials
from .variables import is_motion, variables

# The stops in a round, where they run together and where they do not; and how many follow each of the slowest.
TOGETHER, ONE_BY_ONE, OFFSPRING = 256, 16, 16
# Each round after the first scatters about the slowest stops so far, by this share of every range.
SCATTER = (0.3, 0.2, 0.1, 0.05)
# A controller plans no motion of several joints that needs more of a drive's torque; assumed. Nearer to the
# limit, a ramp would be as long as one likes.
PLANNED = 0.8
PLACES = 6  # along a stop, at which that is checked


class SlowStop(NamedTuple):
    """A stop's time until rest [s], which is infinite if it never ends, and what is particular about it."""

    time: float
    category: int
    failed_brake: str | None = None
    varied: bool = False  # whether it has the inputs of the study's search


def slowest_stop(arm: StudiedArm, category: int) -> SlowStop:
    """Return the slowest found: with the study's inputs, with its search's, and with each failure that it judges."""
    study, own = arm.study, _trials(arm, category, {})
    found = [SlowStop(_longest(own), category)]
    inputs = [x for x in variables(study) if not is_motion(x.key)] if study.search else []
    if vary := {
        x.key: [x.low, x.high] if x.low < x.high else x.low for x in inputs if "tool_point." not in x.key
    }:
        found.append(SlowStop(_longest(_trials(arm, category, vary)), category, varied=True))
    if category < 2 and "judge" in (searched_faults(study), study.program and study.program.failed_brakes):
        found += [SlowStop(_longest(own, joint), category, joint) for joint in arm.brakes]
    return max(found, key=lambda each: round(each.time, 6))


def _trials(arm: StudiedArm, category: int, vary: Mapping[str, object]) -> Trials:
    free = arm.with_values({"search": {"vary": vary}})
    assert free.study.search is not None
    return Trials(Space(free, free.study.search), category)


def _longest(trials: Trials, failed: str | None = None) -> float:
    """Driven stops of one joint are sought apart, since they count however much torque they take."""
    ways = (True, False) if trials.category and len(trials.arm.driven) > 1 else (bool(trials.category),)
    return max(_climbed(trials, failed, alone=alone) for alone in ways)


def _climbed(trials: Trials, failed: str | None, *, alone: bool) -> float:
    def times_at(points: Array) -> Array:
        moved = _at_extremes(trials, points, alone=alone)
        times = _times(trials, moved, failed)
        return times if alone or not trials.category else np.where(_planned(trials, moved, times), times, 0.0)

    count, random = TOGETHER if trials.compiled and not failed else ONE_BY_ONE, np.random.default_rng(0)
    points = random.random((count, len(trials.space.free)))
    times = times_at(points)
    for scatter in SCATTER:
        if times.max() == math.inf:
            break
        best = points[np.argsort(-times, kind="stable")[: count // OFFSPRING]].repeat(OFFSPRING, axis=0)
        new = (best + scatter * random.standard_normal(best.shape)).clip(0, 1)
        points, times = np.vstack([points, new]), np.append(times, times_at(new))
    return float(times.max())


def _at_extremes(trials: Trials, points: Array, *, alone: bool) -> Array:
    """Return the points with all but the pose at an end of its range. In a driven stop, a joint may stand too."""
    keys = [each.key for each in trials.space.free]
    moved = np.where([key.startswith("position.") for key in keys], points, points.round())
    if trials.category:
        speeds = [keys.index(f"velocity.{name}") for name in trials.arm.driven]
        shares = np.abs(points[:, speeds] - 0.5)
        fastest = np.eye(len(speeds), dtype=bool)[shares.argmax(axis=1)]
        moved[:, speeds] = np.where(fastest if alone else fastest | (shares > 0.25), moved[:, speeds], 0.5)
    return moved


def _planned(trials: Trials, points: Array, times: Array) -> Array:
    """Return (N,) whether a controller could run each motion on, at its speed, as far as its driven stop goes."""
    arm, (q, v) = trials.space.arm, trials.motion(trials.space.columns(points))
    ahead = np.linspace(0, np.nan_to_num(times, posinf=0.0) / 2, PLACES)[..., None]
    poses, speeds = (q + ahead * v).reshape(-1, q.shape[1]), np.tile(v, (PLACES, 1))
    torque = np.abs(arm.drive_torque(1.0, poses, speeds, 0 * speeds, np.sign(speeds)) @ arm.coupling)
    over = torque > [PLANNED * arm.axes[name].drive_torque for name in arm.driven]
    outside = ((poses < arm.limits[0]) | (poses > arm.limits[1]))[:, arm.columns]
    return np.asarray(~(over | outside).reshape(PLACES, len(q), -1).any(axis=(0, 2)))


def _times(trials: Trials, points: Array, failed: str | None) -> Array:
    """Return the times until rest. A motion that the drives could not stop gets 0: they could hardly reach it."""
    if not failed:
        ran = trials.run(points)
        return np.where(ran.status == STATUSES.index("overload"), 0.0, ran.figures[:, 1])
    rows = run_stops(
        trials.arm, [replace(stop, failed_brake=failed, changes={}) for stop in trials.stops(points)]
    )
    return np.array([math.inf if row.status == "moving" else row.rest_time or 0.0 for row in rows])
