"""The driven stop of categories 1 and 2: the steepest even ramp along the path that every drive can hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root

from ..._common.values import Array
from ..study.arm import StudiedArm
from .stop import Along, Steady, StopCase, longest_ramp, ramp_state

SHORTEST = 1e-3  # s
GROWTH = 1.4
SAMPLES = 49
BATCH = 256


def with_ramps(arm: StudiedArm, stops: Sequence[StopCase]) -> list[StopCase]:
    """Return the stops, those of categories 1 and 2 with their `ramp`."""
    ramps: dict[tuple[Steady | Along, float], float] = {}
    for load in {stop.load for stop in stops}:
        motions = list(dict.fromkeys(stop.motion for stop in stops if stop.category and stop.load == load))
        for start in range(0, len(motions), BATCH):
            batch = motions[start : start + BATCH]
            found = _shortest(arm, load, batch).tolist()
            ramps.update({(motion, load): ramp for motion, ramp in zip(batch, found, strict=True)})
    return [replace(stop, ramp=ramps[stop.motion, stop.load]) if stop.category else stop for stop in stops]


def weakest_drive(arm: StudiedArm, stop: StopCase) -> str:
    """Return the joint whose drive is farthest beyond its limits, in the ramp that comes nearest to working."""
    arm = arm.with_values(stop.changes)
    ramps = _trials(arm)
    u = np.tile(np.linspace(0, 1, SAMPLES), (len(ramps), 1))
    along = _shares(arm, stop.load, [stop.motion] * len(ramps), ramps, u, slowing=np.ones(SAMPLES))
    shares = along.max(axis=1)
    return arm.driven[int(shares[shares.max(axis=1).argmin()].argmax()) % len(arm.columns)]


def _trials(arm: StudiedArm) -> Array:
    """Return ramps [s] from the shortest to the longest that the study allows."""
    longest = max(longest_ramp(arm), SHORTEST)
    return np.geomspace(SHORTEST, longest, math.ceil(math.log(longest / SHORTEST, GROWTH)) + 1)


def _shortest(arm: StudiedArm, load: float, motions: Sequence[Steady | Along]) -> Array:
    """Return each motion's shortest ramp (N,) [s], infinite where none fits the study's duration."""

    def excess(rate: Array, rows: NDArray[np.int_]) -> Array:
        return _demand(arm, load, [motions[int(k)] for k in rows], 1 / rate) - 1

    # A longer ramp is not always easier, since it may reach a heavier pose: take the first that works.
    trials = _trials(arm)
    first, left = np.full(len(motions), -1), np.arange(len(motions))
    for k, ramp in enumerate(trials):
        if left.size:
            works = excess(np.full(left.size, 1 / ramp), left) <= 0
            first[left[works]], left = k, left[~works]
    ramps = np.where(first < 0, np.inf, trials[first])
    if (rows := np.flatnonzero(first > 0)).size:
        bracket = (1 / trials[first[rows]], 1 / trials[first[rows] - 1])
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
    limits = [axis.drive_torque for axis in axes] + [axis.given.deceleration or math.inf for axis in axes]
    return np.asarray(
        np.abs(np.concatenate([torque @ arm.coupling, braking[..., arm.columns]], axis=2)) / limits
    )
