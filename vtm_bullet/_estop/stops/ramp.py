"""The driven stop of categories 1 and 2: an even ramp along the path.

It is the steepest that keeps to each drive's torque, deceleration, jerk and ramp time. It never outlasts the
program's own coming to rest.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ..._common.values import Array
from ..motion.trajectory import Trajectory, speeds_at, top_speed
from ..study.arm import StudiedArm
from .lanes import lanes_of
from .slowing import SAMPLES, SHORTEST, Slowing, drive_limits, least_ramps, trial_ramps
from .stop import Along, Steady, StopCase, longest_ramp

BATCH = 256
# A program whose speed dips to this share of its greatest is at rest.
AT_REST = 0.005


def with_ramps(arm: StudiedArm, stops: Sequence[StopCase], *, past_rests: bool = False) -> list[StopCase]:
    """Return the stops, those of categories 1 and 2 with their `ramp` and `lead`; `past_rests`, as if none cut it."""
    groups: dict[tuple[float, object], dict[Steady | Along, None]] = {}
    for stop in (stop for stop in stops if stop.category):
        groups.setdefault((stop.load, getattr(stop.motion, "trajectory", None)), {})[stop.motion] = None
    found: dict[tuple[Steady | Along, float], dict[str, Any]] = {}
    for (load, _), alike in groups.items():
        for start in range(0, len(alike), BATCH):
            batch = list(islice(alike, start, start + BATCH))
            slowing = Slowing.of(arm, load, batch)
            leads, ramps = np.zeros(len(batch)), slowing.shortest(_least_ramps(slowing))
            if not past_rests:
                leads, ramps = _or_own_rest(arm, load, batch, ramps)
            for motion, lead, ramp in zip(batch, leads.tolist(), ramps.tolist(), strict=True):
                found[motion, load] = {"lead": lead, "ramp": ramp}
    return [replace(stop, **found[stop.motion, stop.load]) if stop.category else stop for stop in stops]


def weakest_drive(arm: StudiedArm, stop: StopCase) -> str:
    """Return the joint whose drive is farthest beyond its limits, in the ramp that comes nearest to working."""
    arm = arm.with_values(stop.changes)
    ramps = trial_ramps(arm)
    u = np.tile(np.linspace(0, 1, SAMPLES), (len(ramps), 1))
    shares = (
        Slowing.of(arm, stop.load, [stop.motion]).shares(np.zeros(len(ramps), np.intp), ramps, u).max(axis=1)
    )
    return arm.driven[int(shares[shares.max(axis=1).argmin()].argmax()) % len(arm.columns)]


def needed_torques(arm: StudiedArm, load: float, motion: Steady | Along, ramp: float) -> Array:
    """Return (m,) the most that each drive must give for a stop with this ramp."""
    u, m = np.linspace(0, 1, 4 * SAMPLES)[None], len(arm.driven)
    shares = Slowing.of(arm, load, [motion]).shares(np.zeros(1, np.intp), np.array([ramp]), u)
    return np.asarray(shares[0, :, :m].max(axis=0) * drive_limits(arm)[:m])


def _least_ramps(slowing: Slowing) -> Array:
    """Return `least_ramps`, by the joints that move during the longest of the ramp times."""
    arm, rows = slowing.arm, np.arange(len(slowing.limits))
    times = np.array([arm.axes[name].ramp_time or 0.0 for name in arm.driven])
    # A ramp of length T covers T / 2 of the program.
    ahead = np.tile(np.linspace(0, times.max() / 2, SAMPLES if times.any() else 1), (len(rows), 1))
    v = slowing.path(rows, ahead)[1][..., arm.columns]
    return least_ramps(arm, v[:, 0], v.any(axis=1), times, slowing.limits[:, len(times) :])


def _or_own_rest(
    arm: StudiedArm, load: float, motions: Sequence[Steady | Along], ramps: Array
) -> tuple[Array, Array]:
    """Return leads and ramps (N,) [s]: 0 and `ramps`, or less where the program's next rest comes sooner.

    A ramp T ends T / 2 farther along the program. If the rest comes before that, after d, the stop ends there.
    If it comes between T / 2 and T, the stop keeps its end but takes only d:  lead = T − d,  ramp = 2 d − T.
    So travel and time change evenly with the trigger, and no stop is shorter than its ramp's up to that rest.
    """
    leads, ramps, longest = np.zeros(len(motions)), ramps.copy(), longest_ramp(arm)
    resting: dict[int, tuple[float, Along]] = {}
    for k, motion in enumerate(motions):
        if not isinstance(motion, Along) or ramps[k] <= SHORTEST:
            continue
        rest = _next_rest(arm, motion, min(ramps[k], longest))
        # Where no ramp is possible, the program itself may be beyond the drives.
        if (
            rest is None
            or rest >= ramps[k]
            or (ramps[k] == math.inf and not _can_follow(arm, load, motion, max(rest - SHORTEST, 0.0)))
        ):
            continue
        lead, ramp = ramps[k] - rest, 2 * rest - ramps[k]
        if ramp > SHORTEST and _can_ramp(arm, load, Along(motion.trajectory, motion.trigger + lead), ramp):
            leads[k], ramps[k] = lead, ramp
        else:
            resting[k] = rest, motion
    # What speed is left at that instant takes a ramp of its own. Just past a turn the next move may leave the
    # drives no torque for it, so then the instant before is tried.
    for early in (0.0, SHORTEST):
        starts = {k: max(rest - early, 0.0) for k, (rest, _) in resting.items()}
        late = [Along(motion.trajectory, motion.trigger + starts[k]) for k, (_, motion) in resting.items()]
        last = Slowing.of(arm, load, late).shortest(np.zeros(len(late))) if late else ()
        for (k, lead), ramp in zip(starts.items(), last, strict=True):
            if lead + ramp < min(ramps[k], longest):
                leads[k], ramps[k] = lead, ramp
                del resting[k]
    return leads, ramps


def departures(arm: StudiedArm, trajectory: Trajectory, times: Array) -> list[float]:
    """Return when the program has just left each rest, from close times along it.

    A stop whose drives react then has the whole of the next move to go, and so may be the slowest of all.
    """

    def speeds(at: Array) -> Array:
        return np.asarray(np.abs(speeds_at(trajectory, at)[:, arm.columns]).max(axis=1))

    speed = speeds(times)
    slow = np.append(speed[:-1] <= np.maximum(np.abs(np.diff(speed)), AT_REST * top_speed(trajectory)), True)
    found = []
    for k in np.flatnonzero(slow[:-1] & ~slow[1:]).tolist():
        first = k - np.append(slow[k::-1], False).argmin() + 1
        least = k - int(speed[first : k + 1][::-1].argmin())
        fine = np.linspace(times[max(least - 1, 0)], times[least + 1], 101)[::-1]
        found.append(float(fine[speeds(fine).argmin()] + 2 * (fine[0] - fine[1])))
    return found


def _next_rest(arm: StudiedArm, motion: Along, within: float) -> float | None:
    """Return how long after the drives react all joints of the program stand still [s], if it is `within` that."""
    times = np.arange(0.0, within + 2 * SHORTEST, SHORTEST)
    v = speeds_at(motion.trajectory, motion.trigger + (arm.study.reaction_time + times))
    speed = np.abs(v[:, arm.columns]).max(axis=1)
    before, now, after = speed[:-2], speed[1:-1], speed[2:]
    # A turn lies between two samples, of which the slower is within one step's change of zero.
    slow = now <= np.maximum(np.maximum(before, after) - now, AT_REST * top_speed(motion.trajectory))
    rests = np.concatenate([speed[:1] == 0, slow & (now <= before) & (now <= after)])
    return float(times[rests.argmax()]) if rests.any() else None


def _can_ramp(arm: StudiedArm, load: float, motion: Along, ramp: float) -> bool:
    """Return whether the drives have the torque for this ramp."""
    return bool(
        (needed_torques(arm, load, motion, ramp) <= [arm.axes[j].drive_torque for j in arm.driven]).all()
    )


def _can_follow(arm: StudiedArm, load: float, motion: Along, lead: float) -> bool:
    """Return whether the drives have the torque for the program's next `lead` seconds."""
    q, v, a = motion.at(arm.study.reaction_time + np.linspace(0, lead, 4 * SAMPLES))
    q, v, a = arm.coupled(q)[None], arm.moved(v)[None], arm.moved(a)[None]
    torque = lanes_of(arm).drive_torque(load, q, v, a, np.sign(v)) @ arm.coupling
    return bool((np.abs(torque) <= [arm.axes[name].drive_torque for name in arm.driven]).all())
