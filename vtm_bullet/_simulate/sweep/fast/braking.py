"""Traced code for the forces of one step, and for which resting joints slip.

    M a + bias = drive + reaction

A joint's `direction` is ±1 while it moves, and its reaction is then −direction · capacity. It is 0 while
the joint is held: then a = 0, and the reaction is whatever that takes. No ramp starts or ends within a
step, so capacities and drives are lines in time, each kept as its value and its slope. Nor does a
speed leave its `band` between two corners of its brake's curve, in which the curve is a line too.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._lanes.assembly import Fields
from ...._lanes.tracing import Symbol, either, least, most, polynomial, where
from ...._physics.joint_laws import friction_capacity, friction_torque, ramp, sliding_torque
from .arm import END, SLOPE, START

# A held joint slips once its load is this far beyond its capacity: first as an acceleration [rad/s²], then
# as a share of the capacity. Both are far above rounding error.
SLIP_ACCELERATION, SLIP_SHARE = 1e-8, 1e-11
# A pivot below this share of its diagonal entry means that M is singular.
SINGULAR = 1e-10
MAX_PIVOTS = 200
# Stands for a speed or torque without bound; its square is still finite.
BOUNDLESS = 1e100


def scratch(n: int) -> Fields:
    """Return the fields that these blocks and `CompiledArm.evaluate` use."""
    return {
        **dict.fromkeys(("stage_time", "horizon", "last_change", "pivots"), ()),
        **dict.fromkeys(("tool", "tool_velocity"), (3,)),
        **dict.fromkeys(("stage_q", "stage_v", "bias", "a", "reaction", "broken"), (n,)),
        **dict.fromkeys(("braking", "holding", "drive", "curve", "band"), (n, 2)),
        "M": (n, n),
    }


def slip_slack(m: Any, i: int) -> Any:
    """Return the overload [N·m, or N] that counts as none."""
    return SLIP_ACCELERATION * m.M[i, i] + SLIP_SHARE * m.holding[i, 0]


def is_held(m: Any, i: int) -> Symbol:
    """Return whether joint i is held."""
    direction: Symbol = m.direction[i]
    return abs(direction) <= 0.0


def _line(knots: Any, time: Symbol) -> Any:
    """Return a ramp's value and slope just after `time`."""
    ended = time >= knots[END]
    slope = where((time >= knots[START]) & ~ended, knots[SLOPE], 0.0)
    return np.array([where(ended, 1.0, ramp(0.0, slope, time - knots[START])), slope])


def _choose_band(m: Any, i: int) -> None:
    if not m.curve_corner.size:
        return
    m.curve[i], m.band[i] = (1.0, 0.0), (0.0, BOUNDLESS)
    for corner, line in zip(m.curve_corner[i], m.curve_line[i], strict=True):
        passed = abs(m.v[i]) >= corner
        m.curve[i] = [where(passed, new, old) for new, old in zip(line, m.curve[i], strict=True)]
        m.band[i] = where(passed, corner, m.band[i, 0]), where(passed, BOUNDLESS, least(corner, m.band[i, 1]))


def brake_torque(m: Any, time: Any, v: Any) -> Any:
    """Return what each brake (n,) gives while it slides at the speeds `v`, at `time` into the step."""
    torque = ramp(m.braking[:, 0], m.braking[:, 1], time)
    if not m.curve_corner.size:
        return torque
    return sliding_torque(torque, m.curve[:, 0], m.curve[:, 1], m.direction * v)


def begin(m: Any) -> None:
    """Fill the lines of the coming step, and its `horizon`: the time at which one of them bends."""
    for i, rise in enumerate(m.brake_ramp):
        closed = _line(rise, m.time)
        m.braking[i] = closed * m.torque[i]
        m.holding[i] = closed * m.holding_torque[i] + [friction_capacity(m, i), 0.0]
        m.holding[i, 0] = where(m.time < m.held_until[i], BOUNDLESS, m.holding[i, 0])
        _choose_band(m, i)
        m.drive[i] = m.first_drive[i], 0.0
        for change, each in zip(m.drive_change[i], m.drive_ramp[i], strict=True):
            m.drive[i] += _line(each, m.time) * change
    changes = [
        *m.drive_ramp[..., :SLOPE].flat,
        *(where(each < BOUNDLESS, each, 0.0) for each in m.held_until),
    ]
    knots = [*m.brake_ramp[:, :SLOPE].flat, *changes]
    m.horizon = least(m.duration, *(where(knot > m.time, knot, m.duration) for knot in knots))
    m.last_change = most(0.0, *changes)
    m.stage_q, m.stage_v = m.q, m.v
    m.broken[:], m.pivots = 0.0, 0.0


def _solve(m: Any, drive: Any, capacity: Any) -> Symbol:
    """Fill `a` and `reaction` through M = L D Lᵀ, and return whether M is singular.

    A held joint is one of infinite inertia, so its entry of D⁻¹ is zero.
    """
    n = len(m.a)
    left, L = m.M.copy(), np.zeros_like(m.M)
    force = drive - m.bias + friction_torque(capacity, m.direction)
    for k in range(n):
        inverse = abs(m.direction[k]) / left[k, k]
        m.a[k] = force[k] * inverse
        for i in range(k + 1, n):
            L[i, k] = left[i, k] * inverse
            left[i, k + 1 : i + 1] -= left[k + 1 : i + 1, k] * L[i, k]
            force[i] -= L[i, k] * force[k]
    for k in reversed(range(n)):
        for i in reversed(range(k + 1, n)):
            m.a[k] -= L[i, k] * m.a[i]
    for i in range(n):
        m.reaction[i] = sum((m.M[max(i, k), min(i, k)] * m.a[k] for k in range(n)), m.bias[i] - drive[i])
    return either(~(left[k, k] > SINGULAR * m.M[k, k]) for k in range(n))


def accelerate(m: Any) -> None:
    """Fill `a` and `reaction` at `stage_time` into the step, after `CompiledArm.evaluate`."""
    capacity = brake_torque(m, m.stage_time, m.stage_v) + friction_capacity(m, ...)
    _solve(m, polynomial(m.drive.T, m.stage_time), capacity)


def pivot(m: Any) -> Symbol:
    """Take one pivot towards the directions of the resting joints, and return whether more are needed.

    This is the box-constrained problem, solved by always changing the first joint that breaks its
    condition (Murty's rule). It is solved with the holding torques; then the joints that slip are
    `broken`, which leaves them their sliding torques, and it is solved again.
    """
    joints = range(len(m.a))
    sliding = brake_torque(m, 0.0, m.v) + friction_capacity(m, ...)
    resting = [abs(speed) <= 0.0 for speed in m.v]
    bound = np.array([where(resting[i] & (m.broken[i] <= 0.0), m.holding[i, 0], sliding[i]) for i in joints])
    singular = _solve(m, m.drive[:, 0], bound)

    wrong: list[Symbol] = []
    for i in joints:
        overloaded = is_held(m, i) & (abs(m.reaction[i]) > bound[i] + slip_slack(m, i) / 4)
        wrong.append(overloaded | (resting[i] & (m.direction[i] * m.a[i] < 0.0)))
        turned = where(overloaded, where(m.reaction[i] > 0.0, -1.0, 1.0), 0.0)
        first = wrong[i] & ~either(wrong[:i]) if i else wrong[i]
        m.direction[i] = where(first, turned, m.direction[i])
    breaking = [~either(wrong) & ~is_held(m, i) & (bound[i] > sliding[i]) for i in joints]
    m.broken = [where(breaking[i], 1.0, m.broken[i]) for i in joints]
    unsettled = either([*wrong, *breaking])
    m.pivots = where(singular, MAX_PIVOTS, m.pivots + where(unsettled, 1.0, 0.0))
    again: Symbol = unsettled & (m.pivots < MAX_PIVOTS)
    return again
