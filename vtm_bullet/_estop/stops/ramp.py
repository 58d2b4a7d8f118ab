"""The driven stop of categories 1 and 2: an even ramp along the path.

It is the steepest that keeps to each drive's torque, deceleration, jerk and ramp time. It never outlasts the
program's own coming to rest.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root

from ..._common.values import Array
from ..motion.trajectory import Trajectory, top_speed
from ..study.arm import StudiedArm
from .stop import Along, Steady, StopCase, longest_ramp, ramp_state

SHORTEST = 1e-3  # s
GROWTH = 1.4
SAMPLES = 49
BATCH, AT_ONCE = 256, 48
# A program whose speed dips to this share of its greatest is at rest.
AT_REST = 0.005


def with_ramps(arm: StudiedArm, stops: Sequence[StopCase]) -> list[StopCase]:
    """Return the stops, those of categories 1 and 2 with their `ramp` and `lead`."""
    found: dict[tuple[Steady | Along, float], dict[str, Any]] = {}
    for load in {stop.load for stop in stops}:
        motions = list(dict.fromkeys(stop.motion for stop in stops if stop.category and stop.load == load))
        for start in range(0, len(motions), BATCH):
            batch = motions[start : start + BATCH]
            ramps = _shortest(arm, load, batch, np.array([_least_ramp(arm, each) for each in batch]))
            leads, ramps = _or_own_rest(arm, load, batch, ramps)
            for motion, lead, ramp in zip(batch, leads.tolist(), ramps.tolist(), strict=True):
                found[motion, load] = {"lead": lead, "ramp": ramp}
    return [replace(stop, **found[stop.motion, stop.load]) if stop.category else stop for stop in stops]


def weakest_drive(arm: StudiedArm, stop: StopCase) -> str:
    """Return the joint whose drive is farthest beyond its limits, in the ramp that comes nearest to working."""
    arm = arm.with_values(stop.changes)
    ramps = _trials(arm)
    u = np.tile(np.linspace(0, 1, SAMPLES), (len(ramps), 1))
    along = _shares(arm, stop.load, [stop.motion] * len(ramps), ramps, u, slowing=np.ones(SAMPLES))
    shares = along.max(axis=1)
    return arm.driven[int(shares[shares.max(axis=1).argmin()].argmax()) % len(arm.columns)]


def needed_torques(arm: StudiedArm, load: float, motion: Steady | Along, ramp: float) -> Array:
    """Return (m,) the most that each drive must give for a stop with this ramp."""
    u = np.linspace(0, 1, 4 * SAMPLES)
    shares = _shares(arm, load, [motion], np.array([ramp]), u[None], slowing=np.ones_like(u))
    return np.asarray(
        shares[0, :, : len(arm.driven)].max(axis=0) * [arm.axes[j].drive_torque for j in arm.driven]
    )


def _trials(arm: StudiedArm) -> Array:
    """Return ramps [s] from the shortest to the longest that the study allows."""
    longest = max(longest_ramp(arm), SHORTEST)
    return np.geomspace(SHORTEST, longest, math.ceil(math.log(longest / SHORTEST, GROWTH)) + 1)


def _least_ramp(arm: StudiedArm, motion: Steady | Along) -> float:
    """Return the longest ramp time [s] among the joints that move during it, or what their jerk limits ask."""
    axes = [arm.axes[name] for name in arm.driven]
    times = np.array([axis.ramp_time or 0.0 for axis in axes])
    if not times.any() and all(axis.jerk == math.inf for axis in axes):
        return 0.0
    # A ramp of length T covers T / 2 of the program.
    v = motion.at(arm.study.reaction_time + np.linspace(0, times.max() / 2, SAMPLES))[1][:, arm.columns]
    least = [float(times.max(where=v.any(axis=0), initial=0.0))]
    for axis, speed in zip(axes, np.abs(v[0]).tolist(), strict=True):
        if speed and axis.jerk < math.inf:
            # An S-curve goes as far as an even ramp of the same length:  T = v / a + a / j,  with a² ≤ v j.
            peak = min(axis.deceleration, math.sqrt(speed * axis.jerk))
            least.append(speed / peak + peak / axis.jerk)
    return max(least)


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
        for (k, lead), ramp in zip(
            starts.items(), _shortest(arm, load, late, np.zeros(len(late))), strict=True
        ):
            if lead + ramp < min(ramps[k], longest):
                leads[k], ramps[k] = lead, ramp
                del resting[k]
    return leads, ramps


def departures(arm: StudiedArm, trajectory: Trajectory, times: Array) -> list[float]:
    """Return when the program has just left each rest, from close times along it.

    A stop whose drives react then has the whole of the next move to go, and so may be the slowest of all.
    """

    def speeds(at: Array) -> Array:
        return np.asarray(np.abs(trajectory.at(at)[1][:, arm.columns]).max(axis=1))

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
    v = motion.at(arm.study.reaction_time + times)[1]
    speed = np.abs(v[:, arm.columns]).max(axis=1)
    before, now, after = speed[:-2], speed[1:-1], speed[2:]
    # A turn lies between two samples, of which the slower is within one step's change of zero.
    slow = now <= np.maximum(np.maximum(before, after) - now, AT_REST * top_speed(motion.trajectory))
    rests = np.append(speed[0] == 0, slow & (now <= before) & (now <= after))
    return float(times[rests.argmax()]) if rests.any() else None


def _can_ramp(arm: StudiedArm, load: float, motion: Along, ramp: float) -> bool:
    """Return whether the drives have the torque for this ramp."""
    return bool(
        (needed_torques(arm, load, motion, ramp) <= [arm.axes[j].drive_torque for j in arm.driven]).all()
    )


def _can_follow(arm: StudiedArm, load: float, motion: Along, lead: float) -> bool:
    """Return whether the drives have the torque for the program's next `lead` seconds."""
    q, v, a = motion.at(arm.study.reaction_time + np.linspace(0, lead, 4 * SAMPLES))
    v, a = (each[:, arm.columns] @ arm.coupling.T for each in (v, a))
    torque = arm.drive_torque(load, arm.coupled(q), v, a, np.sign(v)) @ arm.coupling
    return bool((np.abs(torque) <= [arm.axes[name].drive_torque for name in arm.driven]).all())


def _shortest(arm: StudiedArm, load: float, motions: Sequence[Steady | Along], least: Array) -> Array:
    """Return each motion's shortest ramp (N,) [s] from `least` up, infinite where none fits the duration."""

    def excess(rate: Array, rows: NDArray[np.int_]) -> Array:
        return _demand(arm, load, [motions[int(k)] for k in rows], 1 / rate) - 1

    # A longer ramp is not always easier, since it may reach a heavier pose: take the first that works.
    trials = np.maximum(_trials(arm)[:, None], least)
    first, left = np.full(len(motions), -1), np.arange(len(motions))
    done = 0
    while left.size and done < len(trials):
        # A few motions try several ramps at once, since each call costs as much as dozens of them.
        levels = np.arange(done, min(done + max(AT_ONCE // len(left), 1), len(trials)))
        k, rows = np.repeat(levels, len(left)), np.tile(left, len(levels))
        if (new := (k == 0) | (trials[k, rows] > trials[k - 1, rows])).any():
            new[new] = excess(1 / trials[k, rows][new], rows[new]) <= 0
        works = new.reshape(len(levels), -1)
        first[left] = np.where(works.any(axis=0), levels[works.argmax(axis=0)], -1)
        left, done = left[first[left] < 0], done + len(levels)
    ramps = np.where(
        (first < 0) | (least > longest_ramp(arm)), np.inf, trials[first, np.arange(len(motions))]
    )
    if (rows := np.flatnonzero(first > 0)).size:
        bracket = (1 / ramps[rows], 1 / trials[first[rows] - 1, rows])
        ramps[rows] = 1 / find_root(excess, bracket, args=(rows,), tolerances={"xrtol": 1e-12}).x
    return ramps


def _demand(arm: StudiedArm, load: float, motions: Sequence[Steady | Along], ramps: Array) -> Array:
    """Return (N,) the greatest share of any drive's torque or deceleration that each ramp takes."""
    # The end comes twice: while slowing, and at rest.
    u = np.tile(np.append(np.linspace(0, 1, SAMPLES), 1.0), (len(motions), 1))
    shares = _shares(arm, load, motions, ramps, u, slowing=np.append(np.ones(SAMPLES), 0.0))
    # A peak between samples lies near the top of the parabola through its neighbours.
    y = shares[:, :SAMPLES]
    rise, fall = y[:, 1:-1] - y[:, :-2], y[:, 1:-1] - y[:, 2:]
    peak = (rise > 0) & (fall >= 0)
    offset = np.divide(rise - fall, 2 * (rise + fall), out=np.zeros_like(rise), where=peak)
    heights = np.where(peak, y[:, 1:-1] + offset * (rise - fall) / 4, 0.0).reshape(len(u), -1)
    places = (u[:, 1 : SAMPLES - 1, None] + offset / (SAMPLES - 1)).reshape(len(u), -1)
    crest = np.take_along_axis(places, heights.argmax(axis=1, keepdims=True), axis=1)
    at_crest = _shares(arm, load, motions, ramps, crest, slowing=np.ones(1))
    return np.asarray(np.hstack([shares, at_crest]).max(axis=(1, 2)))


def _shares(
    arm: StudiedArm, load: float, motions: Sequence[Steady | Along], ramps: Array, u: Array, *, slowing: Array
) -> Array:
    """Return (N, K, 2 m) each drive's torque and deceleration over its limit, at the shares u (N, K) of the ramps.

    v = q′ ṡ,    a = q″ ṡ² − q′ / T,    and friction acts against q′
    """
    states = [ramp_state(arm, *each) for each in zip(motions, ramps, u, strict=True)]
    q, slope, bend = (np.array(each) for each in zip(*states, strict=True))
    rate = (1 - u)[..., None]
    v, braking = slope * rate, slope * slowing[:, None] / ramps[:, None, None]
    flat = (each.reshape(-1, q.shape[-1]) for each in (q, v, bend * rate**2 - braking, np.sign(braking)))
    torque, axes = arm.drive_torque(load, *flat).reshape(q.shape), [arm.axes[name] for name in arm.driven]
    limits = [axis.drive_torque for axis in axes] + [axis.deceleration for axis in axes]
    return np.asarray(
        np.abs(np.concatenate([torque @ arm.coupling, braking[..., arm.columns]], axis=2)) / limits
    )
