"""The curve through one joint's rows: a cubic spline that is still in waits and turns only where its rows do."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from .corners import corners_of
from .noise import ACCELERATION_GAIN, Mask, Noise, any_of, divided, runs

# One count of a rounded position that lasts longer than this [s] is a wait.
LONGEST_STAIR = 0.25
# Noise below the first [rad, or m] is that of the last digits, and may put the second into the acceleration.
LAST_DIGITS, QUIET = 1e-6, 0.2


@dataclass(frozen=True)
class Knots:
    """The times, positions and speeds (K,) of a cubic Hermite curve.

    Attributes:
        slack: (K − 1,) about how far the true speed may be from the curve's, between each two knots.
        logged: Whether the speeds are the file's.
    """

    t: Array
    q: Array
    v: Array
    slack: Array
    logged: bool

    def curve(self) -> Any:
        """Return the curve, as SciPy's piecewise polynomial."""
        from scipy.interpolate import CubicHermiteSpline  # Slow to import, and many studies have no program.

        return CubicHermiteSpline(self.t, self.q, self.v)

    def peaks(self) -> Array:
        """Return (K − 1,) the curve's greatest speed between each two knots."""
        a, b, c, _ = self.curve().c
        x = np.clip(np.divide(-b, 3 * a, out=np.zeros_like(a), where=a != 0), 0, np.diff(self.t))
        return np.asarray(np.abs([c, c + x * (2 * b + 3 * a * x), self.v[1:]]).max(axis=0))


def knots_of(t: Array, q: Array, noise: Noise, logged: Array | None = None) -> Knots:
    """Return the curve through the rows t and q (N,), with the `logged` speeds if there are any."""
    if not np.ptp(q):
        return Knots(t[[0, -1]], q[[0, -1]], np.zeros(2), np.zeros(1), logged=False)
    t, keep = _telling_rows(t, q, noise)
    t, q, logged = t[keep], q[keep], None if logged is None else logged[keep]
    turns = _turns(t, q)
    if logged is not None:
        turns = logged[:-1] * logged[1:] < -((0.01 * np.abs(logged).max()) ** 2)
    waits = (np.diff(q) == 0) & ~turns
    resting = np.append(waits, False) | np.append(False, waits)
    t = _with_true_edges(t, q, logged, waits)
    v = np.where(resting, 0.0, np.nan if logged is None else logged)
    corners = corners_of(t, q, None if logged is None else v, waits)
    if logged is None:
        v[corners.where], v[corners.where + 1] = corners.ends
        v, slack = _spline_speeds(t, q, v, turns), _spline_slack(t, q, waits)
        for offset in range(-2, 3):
            slack[corners.where + offset] = 0.0
    else:
        slack = _hermite_slack(t, q, v, waits, corners.where[corners.sure])
    at, inner = corners.where[corners.inside] + 1, corners.knots[:, corners.inside]
    t, q, v = np.insert([t, q, v], at, inner, axis=1)
    return Knots(t, q, v, np.insert(slack, at, slack[at - 1]), logged is not None)


def fitted_knots(t: Array, q: Array, v: Array) -> Knots:
    """Return the curve through rows (N,) that a smooth fit has given with their speeds."""
    return Knots(t, q, v, _spline_slack(t, q, np.diff(q) == 0), logged=False)


def _telling_rows(t: Array, q: Array, noise: Noise) -> tuple[Array, Mask]:
    """Return the times, and which rows to keep: not those that differ from their neighbours only by rounding."""
    t, keep, equal = t.copy(), np.ones(len(t), bool), np.diff(q) == 0
    first, last = runs(equal).T
    before, after = q[first] - q[np.maximum(first - 1, 0)], q[np.minimum(last + 1, len(q) - 1)] - q[last]
    stairs = (before * after > 0) & (np.abs(before + after) < 2.5 * noise.step)
    # A stair step is not much longer than those beside it.
    changes = np.flatnonzero(~equal) + 1
    lengths, level = (
        np.pad(np.diff(np.r_[0, changes, len(q)]), 1),
        np.searchsorted(changes, first, "right") + 1,
    )
    stairs &= lengths[level] <= 2 * (lengths[level - 1] + lengths[level + 1])
    stairs &= t[last] - t[first] < LONGEST_STAIR
    if 0 < noise.size <= LAST_DIGITS:
        spacing = math.sqrt(ACCELERATION_GAIN * noise.size / QUIET)
        stride = math.ceil(spacing / np.median(np.diff(t)))
        keep = (np.arange(len(t)) % stride == 0) | (np.append(np.diff(t), np.inf) > spacing)
        keep[1:] |= np.diff(t) > spacing
    # A stair step becomes one knot at its middle, and a wait two at its ends.
    keep[1:-1] &= ~(equal[1:] & equal[:-1])
    keep[first], keep[last] = True, ~stairs
    t[first[stairs]] = (t[first] + t[last])[stairs] / 2
    # The middle of a wait tells it from two rows that straddle a turn.
    keep[((first + last) // 2)[~stairs]] = True
    return t, keep


def _turns(t: Array, q: Array) -> Mask:
    """Return (N − 1,) between which rows the joint may turn back, and so pass beyond both of them."""
    h, s = np.diff(t), np.pad(np.sign(np.diff(q)), 2)
    widths, bend = np.pad(h, 1, mode="reflect"), np.pad(divided(t, q, 2), 2, constant_values=np.nan)
    long = h > 1.5 * np.minimum(widths[:-2], widths[2:])
    # A turn bends as much at its own two rows as at the next ones. Before a wait the bend dies away.
    inner, outer = np.array([bend[1:-2], bend[2:-1]]), np.array([bend[:-3], bend[3:]])
    inner, outer = (
        np.abs(np.nansum(np.where(np.isnan(outer), np.nan, each), axis=0)) for each in (inner, outer)
    )
    bending = (inner >= 0.75 * outer) & (~long | (inner < 1.5 * outer))
    far_left, left, own, right, far_right = (s[k : k + len(h)] for k in range(5))
    plain = ~long & (own != 0)
    turns = (left * right < 0) & (
        plain | (bending & (far_left != -left) & (far_right != -right) & (inner > 0))
    )
    turns &= (own != 0) | (far_left != 0) | (far_right != 0)
    # At a turn the joint also reaches each of the two rows at speed.
    arrival = _arrival(t, q) * left - _arrival(-t[::-1], q[::-1])[::-1] * right
    turns &= (own != 0) | ~(arrival < outer * h / 2)
    turns[[0, -1]] = ((own != 0) & bending)[[0, -1]]
    return np.asarray(turns)


def _arrival(t: Array, q: Array) -> Array:
    """Return (N − 1,) the speed at each row but the last, by the cubic through it and the three before, or NaN."""
    speeds, h = np.full(len(t), np.nan), np.diff(t)
    if len(t) > 3:
        bend = divided(t, q, 2)[1:] + divided(t, q, 3) * (h[1:-1] + h[2:])
        speeds[3:] = divided(t, q, 1)[2:] + bend * h[2:]
    return speeds[:-1]


def _with_true_edges(t: Array, q: Array, v: Array | None, waits: Mask) -> Array:
    """Return the times with each wait's ends moved to where the joint leaves it, which is seldom at a row.

    It leaves as (t − t₀)² after a step in acceleration and as (t − t₀)³ after one in jerk. The better fit counts.
    """
    t, moved = t.copy(), t.copy()
    for edges, side in zip(runs(waits).T, (-1, 1), strict=True):
        rows = edges + side * np.arange(4 if v is None else 3)[:, None]
        rows = rows[:, (rows[-1] >= 0) & (rows[-1] < len(t))]
        steps = np.diff(q[rows], axis=0)
        rows = rows[:, (steps * steps[0] > 0).all(axis=0)]
        x, y = np.abs(t[rows[1:]] - t[rows[0]]), np.abs(q[rows[1:]] - q[rows[0]])
        power = np.array([2.0, 3.0])[:, None, None]
        if v is None:
            root = y ** (1 / power)
            starts = x[:-1] - root[:, :-1] * np.diff(x, axis=0) / np.maximum(np.diff(root, axis=1), 1e-300)
        else:
            starts = x - power * y / np.maximum(np.abs(v[rows[1:]]), 1e-300)
        misfit = np.abs(starts[:, 0] - starts[:, 1])
        start = np.where(misfit[0] <= misfit[1], starts[0, 0], starts[1, 0])
        moved[rows[0]] += side * np.where(start > 1e-6 * x[0], np.minimum(start, 0.999 * x[0]), 0.0)
    return moved


def _spline_speeds(t: Array, q: Array, given: Array, turns: Mask) -> Array:
    """Return the speeds (N,) of the not-a-knot spline that has the `given` ones, where those are not NaN.

    A cubic is monotone if its end speeds are 0 to 3 times its mean speed (Fritsch and Carlson 1980). Outside
    `turns`, speeds are held to that, and the rest of the spline is solved again so that it does not ring.
    """
    from scipy.linalg import solve_banded

    h, s = np.diff(t), divided(t, q, 1)
    if len(h) < 3:
        return np.where(np.isnan(given), np.gradient(q, t), given)
    low, high = (
        np.where(turns, edge, pick(3 * s, 0)) for edge, pick in ((-np.inf, np.minimum), (np.inf, np.maximum))
    )
    low = np.maximum(np.append(low, -np.inf), np.append(-np.inf, low))
    high = np.minimum(np.append(high, np.inf), np.append(np.inf, high))
    # Each row is: below · v[k − 1] + middle · v[k] + above · v[k + 1] = right.
    start, end = h[0] + h[1], h[-1] + h[-2]
    below, above = np.r_[0, h[1:], end], np.r_[start, h[:-1], 0]
    middle = np.r_[h[1], 2 * (h[:-1] + h[1:]), h[-2]]
    right = np.r_[
        ((h[0] + 2 * start) * h[1] * s[0] + h[0] ** 2 * s[1]) / start,
        3 * (h[1:] * s[:-1] + h[:-1] * s[1:]),
        ((h[-1] + 2 * end) * h[-2] * s[-1] + h[-1] ** 2 * s[-2]) / end,
    ]
    given = given.copy()
    for _ in range(3):
        free = np.isnan(given)
        bands = [np.roll(above * free, 1), np.where(free, middle, 1.0), np.roll(below * free, -1)]
        v = np.where(free, solve_banded((1, 1), bands, np.where(free, right, given)), given)
        held = np.where(free, np.clip(v, low, high), v)
        if not (beyond := held != v).any():
            break
        given[beyond] = held[beyond]
    return held


def _spline_slack(t: Array, q: Array, waits: Mask) -> Array:
    """Return the speed (N − 1,) that a corner could hide between rows with these 4th and 6th differences."""
    h, each = np.diff(t), []
    for order, share in ((4, 0.3), (6, 0.15)):
        at_rows = np.full(len(t), np.nan)
        if len(t) > order:
            size = share * math.factorial(order) * np.abs(divided(t, q, order))
            at_rows[order // 2 : -order // 2] = np.where(any_of(waits, order), np.nan, size)
        each.append(np.fmax(at_rows[:-1], at_rows[1:]) * h ** (order - 1))
    slack = np.nan_to_num(np.fmin(*each))
    # A move of a few rows has no differences to go by, but for its change of speed.
    speed = np.pad(divided(t, q, 1), 1, mode="edge")
    change = np.abs(np.diff(speed))
    for first, last in runs(~waits)[np.diff(runs(~waits))[:, 0] < 5]:
        slack[first:last] = change[first : last + 1].max()
    return np.asarray(slack)


def _hermite_slack(t: Array, q: Array, v: Array, waits: Mask, corners: NDArray[np.intp]) -> Array:
    """Return the speed (N − 1,) that a corner could hide, by how the acceleration jumps from piece to piece."""
    h, s = np.diff(t), divided(t, q, 1)
    start, end = (6 * s - 4 * v[:-1] - 2 * v[1:]) / h, (2 * v[:-1] + 4 * v[1:] - 6 * s) / h
    known = waits.copy()
    known[corners] = True
    jumps = np.pad(
        np.where(any_of(known, 2), np.nan, np.abs(start[1:] - end[:-1])), 1, constant_values=np.nan
    )
    jump = np.fmax(jumps[:-1], jumps[1:])
    # A piece of even acceleration hides nothing, unless it is even because a wait's edge was put where it makes it so.
    uneven = np.where(any_of(np.pad(waits, 1), 3) & ~np.isnan(jump), np.inf, np.abs(s - (v[:-1] + v[1:]) / 2))
    return np.where(known, 0.0, np.fmin(0.3 * jump * h, 2 * uneven))
