"""The shortest even ramps that an arm's drives can give, for many motions at once.

The path stays the same, and the program's clock s slows evenly over a ramp of length T:

    s = T (u − u²/2),    v = q′ (1 − u),    a = q″ (1 − u)² − q′ / T,    and friction acts against q′.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.optimize.elementwise import find_root

from ..._common.values import Array
from ..study.arm import StudiedArm
from .lanes import lanes_of
from .stop import Along, Steady, longest_ramp

Rows = NDArray[np.intp]
Way = Callable[[Rows, Array], tuple[Array, Array, Array]]

SHORTEST = 1e-3  # s
GROWTH = 1.4
SAMPLES = 49
# So many motions' samples stay in the processor's cache.
AT_ONCE = 128
# The end comes twice: while slowing, and at rest.
_SHARES, _SLOWS = np.append(np.linspace(0, 1, SAMPLES), 1.0), np.append(np.ones(SAMPLES), 0.0)


@dataclass(frozen=True)
class Slowing:
    """N motions of one arm, with m driven joints among its n.

    Attributes:
        path: From some rows (M,) and times (M, K) after the drives react, to q, q′ and q″ (M, K, n).
        torque: From rows, and q, v, a and the signs of sliding (M, K, n), to what the drives give.
        limits: (N, 2 m) each drive's torque, and then its deceleration.
        longest: (N,) the longest ramp that each may have [s].
    """

    arm: StudiedArm
    path: Way
    torque: Callable[[Rows, Array, Array, Array, Array], Array]
    limits: Array
    longest: Array

    @classmethod
    def of(cls, arm: StudiedArm, load: float, motions: Sequence[Steady | Along]) -> Slowing:
        """Return it for motions that are all steady, or all along one trajectory."""
        first, steady = motions[0], [(each.q, each.v) for each in motions if isinstance(each, Steady)]
        if isinstance(first, Steady):
            return cls.steady(arm, load, *np.array(steady).swapaxes(0, 1))
        starts = arm.study.reaction_time + np.array(
            [each.trigger for each in motions if isinstance(each, Along)]
        )

        def path(rows: Rows, times: Array) -> tuple[Array, Array, Array]:
            q, v, a = first.trajectory.at(starts[rows, None] + times)
            return arm.coupled(q), arm.moved(v), arm.moved(a)

        return cls._with_path(arm, load, path, len(motions))

    @classmethod
    def steady(cls, arm: StudiedArm, load: float, q: Array, v: Array) -> Slowing:
        """Return it for the poses and the constant speeds (N, n) at the signal."""
        path = steady_path(arm.coupled(q + arm.study.reaction_time * v), arm.moved(v))
        return cls._with_path(arm, load, path, len(q))

    @classmethod
    def _with_path(cls, arm: StudiedArm, load: float, path: Way, count: int) -> Slowing:
        lanes, limits = lanes_of(arm), drive_limits(arm)[None].repeat(count, axis=0)
        longest = np.full(count, longest_ramp(arm))
        return cls(arm, path, lambda _, *motion: lanes.drive_torque(load, *motion), limits, longest)

    def shares(self, rows: Rows, ramps: Array, u: Array, slows: Array | float = 1.0) -> Array:
        """Return (M, K, 2 m) each drive's torque and deceleration over its limit, at the ramps' shares u (M, K)."""
        q, slope, bend = self.path(rows, ramps[:, None] * (u - u**2 / 2))
        rate, braking = (1 - u)[..., None], slope * (slows / ramps[:, None])[..., None]
        torque = self.torque(rows, q, slope * rate, bend * rate**2 - braking, np.sign(braking))
        both = np.concatenate([torque @ self.arm.coupling, braking[..., self.arm.columns]], axis=2)
        return np.asarray(np.abs(both, out=both) / self.limits[rows, None])

    def demand(self, rows: Rows, ramps: Array) -> Array:
        """Return (M,) the greatest share of any drive's torque or deceleration that each ramp takes."""
        if len(rows) > AT_ONCE:
            parts = (slice(k, k + AT_ONCE) for k in range(0, len(rows), AT_ONCE))
            return np.concatenate([self.demand(rows[each], ramps[each]) for each in parts])
        shares = self.shares(rows, ramps, np.broadcast_to(_SHARES, (len(rows), SAMPLES + 1)), _SLOWS)
        highest, y = shares.max(axis=(1, 2)), shares[:, :SAMPLES]
        # A peak between samples lies near the top of the parabola through its neighbours.
        motion, k, j = np.nonzero((y[:, 1:-1] > y[:, :-2]) & (y[:, 1:-1] >= y[:, 2:]))
        rise, fall = y[motion, k + 1, j] - y[motion, k, j], y[motion, k + 1, j] - y[motion, k + 2, j]
        offset = (rise - fall) / (2 * (rise + fall))
        if (near := y[motion, k + 1, j] + (rise + fall) / 2 > highest[motion]).any():
            motion, crest = motion[near], (k + 1 + offset)[near, None] / (SAMPLES - 1)
            np.maximum.at(highest, motion, self.shares(rows[motion], ramps[motion], crest).max(axis=(1, 2)))
        return np.asarray(highest)

    def shortest(self, least: Array, *, few: bool = False) -> Array:
        """Return each motion's shortest ramp (N,) [s] from `least` up, infinite where none fits the duration.

        For a `few`, the roots are found one by one, since SciPy takes milliseconds to set out on them together.
        """
        ramps = np.maximum(least, SHORTEST)
        left = np.flatnonzero(self.demand(np.arange(len(ramps)), ramps) > 1)
        if left.size:
            ramps[left] = self._longer(left, ramps[left], few)
        return np.where((ramps > np.maximum(self.longest, SHORTEST)) | (least > self.longest), np.inf, ramps)

    def _longer(self, rows: Rows, least: Array, few: bool) -> Array:
        """Return the ramps of motions for which the `least` will not do."""
        # A longer ramp is not always easier, since it may reach a heavier pose: take the first that works.
        trials = np.maximum(trial_ramps(self.arm), least[:, None])
        # A ramp that asks too much at its very start needs no closer look.
        q, slope, bend = (
            np.repeat(x, trials.shape[1], axis=1) for x in self.path(rows, np.zeros((len(rows), 1)))
        )
        braking = slope / trials[..., None]
        torque = self.torque(rows, q, slope, bend - braking, np.sign(braking)) @ self.arm.coupling
        start = (
            np.abs(np.concatenate([torque, braking[..., self.arm.columns]], axis=2)) / self.limits[rows, None]
        )
        open_ = (start.max(axis=2) <= 1) & (trials > least[:, None])
        first, left = np.full(len(rows), -1), np.arange(len(rows))
        while (left := left[open_[left].any(axis=1)]).size:
            k = open_[left].argmax(axis=1)
            works = self.demand(rows[left], trials[left, k]) <= 1
            first[left[works]], open_[left, k], left = k[works], False, left[~works]
        ramps, found = np.full(len(rows), np.inf), np.flatnonzero(first >= 0)
        if found.size:
            shorter = np.where(first[found] > 0, trials[found, first[found] - 1], least[found])
            rates = 1 / trials[found, first[found]], 1 / shorter
            ramps[found] = 1 / self._fastest(rows[found], *rates, few)
        return ramps

    def _fastest(self, rows: Rows, low: Array, high: Array, few: bool) -> Array:
        """Return the rates 1 / T at which the drives just cope, between some at which they do and do not."""

        def excess(rates: Array, own: Array) -> Array:
            return self.demand(own.astype(np.intp), 1 / rates) - 1

        if few:
            return np.array(
                [
                    brentq(lambda rate, own: excess(np.array([rate]), own)[0], a, b, (row,), rtol=1e-10)
                    for a, b, row in zip(low, high, rows[:, None], strict=True)
                ]
            )
        tolerances = {"xrtol": 1e-12, "fatol": 1e-12}
        return np.asarray(find_root(excess, (low, high), args=(rows,), tolerances=tolerances).x)


def steady_path(q: Array, v: Array) -> Way:
    """Return `Slowing.path` for motions that are at `q` (N, n) when the drives react, at the speeds `v`."""

    def path(rows: Rows, times: Array) -> tuple[Array, Array, Array]:
        poses = q[rows, None] + v[rows, None] * times[..., None]
        return poses, np.broadcast_to(v[rows, None], poses.shape), np.broadcast_to(0.0, poses.shape)

    return path


def drive_limits(arm: StudiedArm) -> Array:
    """Return (2 m,) each drive's torque, and then its deceleration."""
    axes = [arm.axes[name] for name in arm.driven]
    return np.array([axis.drive_torque for axis in axes] + [axis.deceleration for axis in axes])


def trial_ramps(arm: StudiedArm) -> Array:
    """Return ramps [s] from the shortest to the longest that the study allows."""
    longest = max(longest_ramp(arm), SHORTEST)
    return np.geomspace(SHORTEST, longest, math.ceil(math.log(longest / SHORTEST, GROWTH)) + 1)


def least_ramps(arm: StudiedArm, v: Array, moving: Any, times: Array, decelerations: Array) -> Array:
    """Return (N,) the longest of the ramp `times` among the `moving` joints, or what their other limits ask [s].

    All is (N, m), or (m,) for every motion. `v` are the speeds when the drives react.
    """
    speed, jerk = np.abs(v), np.array([arm.axes[name].jerk for name in arm.driven])
    # The hair's breadth keeps rounding from putting it over the limit.
    least = np.maximum(times * moving, speed / decelerations * (1 + 1e-14))
    if (jerk < math.inf).any():
        # An S-curve goes as far as an even ramp of the same length:  T = v / a + a / j,  with a² ≤ v j.
        peak = np.minimum(decelerations, np.sqrt(speed * jerk.clip(max=1e100))).clip(1e-100)
        least = np.maximum(least, np.where((jerk < math.inf) & (speed > 0), speed / peak + peak / jerk, 0.0))
    return np.asarray(least.max(axis=1))
