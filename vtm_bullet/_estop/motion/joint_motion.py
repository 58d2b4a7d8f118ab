"""From one joint's rows to its curve: smoothed if that is asked for, and with its logged velocities if they fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._common.values import Array
from .knots import LAST_DIGITS, Knots, fitted_knots, knots_of
from .logged_speeds import disagreement
from .noise import Noise, noise_of, stale_rows
from .smoothing import is_clean, smoothed

# A joint whose rows all lie this close together [rad, or m], and within their noise, stands still.
DITHER = 0.002
MENDINGS = 3
SPARSE = 0.025  # s between rows


@dataclass(frozen=True)
class JointMotion:
    """One joint's part of a program.

    Attributes:
        positions: (N,) its rows, after any smoothing.
        noise: That of its rows as they were read.
        hidden: (N,) the speed that the noise could still hide after smoothing; None if it was not smoothed.
        stale: When its rows repeat in the middle of a move [s].
        unused: Why its logged velocities are not used.
        excess: Those velocities' size over that of the curve's, and `logged_peak` the greatest of them.
    """

    knots: Knots
    positions: Array
    noise: Noise
    hidden: Array | None = None
    stale: Sequence[float] = ()
    unused: str | None = None
    excess: float = 0.0
    logged_peak: float = 0.0


def motion_of(t: Array, q: Array, logged: Array, *, smooth: bool) -> JointMotion:
    """Return the motion through the rows t, q and `logged` (N,), of which the last is NaN if there are none."""
    from scipy.interpolate import CubicSpline

    noise, exact = noise_of(t, q), Noise(np.zeros_like(q))
    # In a planner's sparse points, corners can look like noise. Velocities that agree show that they are not.
    if (
        noise.size > LAST_DIGITS
        and np.median(np.diff(t)) > SPARSE
        and not disagreement(t, q, logged, knots_of(t, q, exact))
    ):
        noise = exact
    stale, mended = stale_rows(t, q, noise), np.zeros(len(t), bool)
    # Many repeats look like noise, under which those in slow motion show only once the others are mended.
    for _ in range(MENDINGS):
        if smooth and stale.any():
            mended |= stale
            q = np.where(mended, CubicSpline(t[~mended], q[~mended])(t), q)
            noise = noise_of(t, q)
            stale = stale_rows(t, q, noise)
    if 0 < np.ptp(q) < min(DITHER, 10 * noise.size):
        level = np.full_like(q, np.median(q))
        return JointMotion(knots_of(t, level, exact), level, noise)
    if smooth and not is_clean(t, q, noise):
        q, v, hidden = smoothed(t, q, noise)
        motion = JointMotion(fitted_knots(t, q, v), q, noise, hidden)
    else:
        motion = JointMotion(knots_of(t, q, noise), q, noise, stale=t[stale].tolist())
    if np.isnan(logged).all() or not (np.ptp(q) or np.nan_to_num(logged).any()):
        return motion
    if not (problem := disagreement(t, q, logged, motion.knots)):
        return replace(motion, knots=knots_of(t, q, noise if noise.size <= LAST_DIGITS else exact, logged))
    logged, own = np.abs(np.nan_to_num(logged)), np.abs(motion.knots.curve()(t, 1))
    # Weighed by the speeds themselves, noise in a wait counts for little.
    excess = (
        logged @ own / (own @ own)
        if logged @ own > 0.5 * (own @ own)
        else logged.max() / max(own.max(), 1e-12)
    )
    return replace(motion, unused=problem, excess=float(excess), logged_peak=float(logged.max()))
