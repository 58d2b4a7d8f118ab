"""The right-hand side of the motion, for one set of rows and one direction of slip at each joint.

A state is one row of `Y`: q, then v, then the work done on each real brake. Constraint rows come in four
groups: ideal switches, resting joints, tracking drives, and the resting joints that those move. A
clutch that can slip counts as a joint of its own: see `Work.axes_end`.
"""

from __future__ import annotations

import numpy as np

from .balancer import balancer_torque
from .dynamics import BASE_V, body_axes, dynamics, kinematics
from .joint_laws import friction_capacity, friction_torque, passive_torque, ramp, sliding_torque
from .kernel import Number, Numbers, kernel
from .layout import Work
from .reduced import reduce_columns, solve_reduced
from .rows import fill_row, joint_row
from .solver import add_rows, holds_joint, require_factor, solve
from .vectors import add, cross, get, rotate, scale

DEGREE = 5
# A reference that accelerates by less than this is at rest.
BREAKAWAY = 1e-7


@kernel
def _fill_clutches(s: Work, rates: Numbers) -> None:
    for i in range(s.columns, s.axes_end):
        rates[i] = rates[s.clutch_joint[i]] - s.clutch_ratio[i] * rates[s.clutch_leader[i]]


@kernel
def place(s: Work, state: int) -> None:
    """Run the kinematics and dynamics at `Y[state]`."""
    for i in range(s.positions):
        s.q[i] = s.Y[state, i]
    for i in range(s.columns):
        s.v[i] = s.Y[state, s.positions + i]
    _fill_clutches(s, s.v[:])
    kinematics(s, s.q, s.v)
    dynamics(s)


@kernel
def _polynomial(s: Work, i: int, t: float) -> tuple[float, float, float]:
    """Return joint i's drive table or reference, and its first two derivatives."""
    x = t - s.piece_start[i]
    value = slope = bend = 0.0
    for k in range(DEGREE, -1, -1):
        value, slope, bend = value * x + s.piece[i, k], slope * x + value, bend * x + 2.0 * slope
    return value, slope, bend


@kernel
def errors_of_drive(s: Work, i: int, t: float) -> tuple[float, float, float]:
    """Return how far joint i's position and speed are behind their reference, and its acceleration."""
    position, speed, acceleration = _polynomial(s, i, t)
    return position - s.q[i + 1], speed - s.v[i], acceleration


@kernel
def axis_row(s: Work, r: int, i: int) -> None:
    """Make row `r` the speed of a joint, or the slip of a clutch."""
    joint_row(s, r, i if i < s.columns else s.clutch_joint[i])
    if i >= s.columns:
        s.J[r, s.clutch_leader[i]] = -s.clutch_ratio[i]


@kernel
def _sliding(s: Work, b: int, speed: float) -> Number:
    """Return the full torque of brake b at a speed."""
    k = s.curve_count[b] - 1
    while k > 0 and not speed >= s.curve_corner[b, k]:
        k -= 1
    return sliding_torque(s.brake_torque[b], s.curve_line[b, k, 0], s.curve_line[b, k, 1], speed)


@kernel
def friction(s: Work, t: float, rate: int) -> None:
    """Fill each joint's `capacity`, and the power going into each brake."""
    for i in range(BASE_V, s.axes_end):
        s.capacity[i] = friction_capacity(s, i)
    for b in range(s.brakes):
        i = s.brake_column[b]
        speed = s.direction[i] * s.v[i]
        full = s.brake_holding[b] if s.stuck[i] else _sliding(s, b, speed)
        torque = full * ramp(s.brake_level[b], s.brake_rate[b], t - s.brake_start[b])
        s.capacity[i] += torque
        s.brake_capacity[b] = torque
        s.Y[rate, s.positions + s.columns + b] = torque * speed


@kernel
def applied(s: Work, t: float, rubbing: float) -> None:
    """Fill `force` with all but the constraints' and the tracking drives' share. Friction counts `rubbing` times."""
    for i in range(s.first, s.columns):
        s.force[i] = s.external_force[i] - s.bias[i]
    for root in range(s.roots):
        c, f = s.root_v[root], s.external_force
        if c >= 0:
            # PyBullet's force acts at the base's centre of mass, which turns during the step.
            lever = rotate(body_axes(s, s.root_body[root]), get(s.external_point, root))
            torque = cross(lever, (f[c], f[c + 1], f[c + 2]))
            for k in range(3):
                s.force[c + 3 + k] += torque[k]
    for i in range(BASE_V, s.joints_end):
        s.drive[i] = _polynomial(s, i, t)[0] if s.driven[i] else 0.0
        s.reaction[i] = rubbing * friction_torque(s.capacity[i], s.direction[i])
        s.force[i] += s.drive[i] + s.reaction[i] + passive_torque(s, i, s.q[i + 1], s.v[i])
        if s.balanced and s.balancer_points[i]:
            s.force[i] += balancer_torque(s, i, s.q[i + 1])
    for i in range(s.columns, s.axes_end):
        s.reaction[i] = rubbing * friction_torque(s.capacity[i], s.direction[i])
        _add_on_axis(s, i, s.reaction[i])


@kernel
def _add_on_axis(s: Work, i: int, torque: float) -> None:
    if i < s.columns:
        s.force[i] += torque
    else:
        s.force[s.clutch_joint[i]] += torque
        s.force[s.clutch_leader[i]] -= s.clutch_ratio[i] * torque


@kernel
def _break_away_along(s: Work) -> None:
    """Add to `wanted` what the static friction takes of the other joints that the drives are about to move."""
    _fill_clutches(s, s.a[:])
    rubs = s.scratch[:]
    for r in range(s.tracking_end, s.rows):
        i = s.row_column[r]
        rubs[i] = -np.sign(s.a[i]) * s.capacity[i] if abs(s.a[i]) > BREAKAWAY else 0.0
    for r in range(s.tracking_start, s.tracking_end):
        rubs[s.row_column[r]] = 0.0
    for r in range(s.tracking_end, s.rows):
        _add_on_axis(s, s.row_column[r], rubs[s.row_column[r]])
    solve(s, s.a[:])
    for r in range(s.tracking_end, s.rows):
        _add_on_axis(s, s.row_column[r], -rubs[s.row_column[r]])
    for r in range(s.tracking_start, s.tracking_end):
        i = s.row_column[r]
        s.wanted[i] += s.breakaway[i] * (s.multiplier[r] - s.wanted[i])


@kernel
def _track(s: Work, t: float, choose: bool) -> None:
    """Add the tracking drives' torques: the multipliers of rows that prescribe their accelerations."""
    rank = s.rank
    for r in range(s.tracking_start, s.tracking_end):
        i = s.row_column[r]
        behind, slower, acceleration = errors_of_drive(s, i, t)
        w = s.bandwidth[i]
        s.drift[r] = -(w * slower if s.speed_only[i] else acceleration + 2.0 * w * slower + w * w * behind)
    add_rows(s, s.tracking_start, s.tracking_end, choose)
    solve(s, s.a[:])
    for r in range(s.tracking_start, s.tracking_end):
        s.wanted[s.row_column[r]] = s.multiplier[r]
    if s.loops and s.rows > s.tracking_end:
        _break_away_along(s)
    for r in range(s.tracking_start, s.tracking_end):
        i = s.row_column[r]
        if s.stuck[i] and s.direction[i] == 0.0 and abs(s.drift[r]) > BREAKAWAY:
            s.wanted[i] += s.breakaway[i] * (s.capacity[i] if s.drift[r] < 0.0 else -s.capacity[i])
        s.drive[i] = min(max(s.wanted[i], -s.torque_limit[i]), s.torque_limit[i])
        s.force[i] += s.drive[i]
    s.rank = rank


@kernel
def evaluate(s: Work, t: float, state: int, rate: int, choose: bool, implicit: float) -> None:
    """Write the rate of change of `Y[state]` to `Y[rate]`. Damping is implicit over a step of `implicit`."""
    place(s, state)
    s.implicit, s.factored = implicit, False
    accelerate(s, t, rate, choose)


@kernel
def accelerate(s: Work, t: float, rate: int, choose: bool) -> None:
    """Do the part of `evaluate` that depends on the forces."""
    friction(s, t, rate)
    applied(s, t, 1.0)
    free = reduce_columns(s)
    # The reduced solver reads no rows, but jumps and the plugin read the ideal ones.
    for r in range(s.rows if free < 0 else s.ideal_end):
        if s.row_column[r] < s.columns:
            fill_row(s, r)
        else:
            axis_row(s, r, s.row_column[r])
    s.rank = 0
    if free >= 0:
        solve_reduced(s, free)
    else:
        require_factor(s)
        add_rows(s, 0, s.ideal_end, choose)
        add_rows(s, s.ideal_end, s.tracking_start, choose)
        if s.tracking_end > s.tracking_start:
            _track(s, t, choose)
            add_rows(s, s.tracking_end, s.rows, choose)
        solve(s, s.a[:])
    _fill_clutches(s, s.a[:])
    for r in range(s.rows):
        if holds_joint(s, r):
            s.a[s.row_column[r]] = 0.0
            s.reaction[s.row_column[r]] += s.multiplier[r]

    Y, q, v = s.Y, s.q, s.v
    for root in range(s.roots):
        i, c = s.root_q[root], s.root_v[root]
        if c >= 0:
            w, vector, scalar = (v[c + 3], v[c + 4], v[c + 5]), (q[i + 3], q[i + 4], q[i + 5]), q[i + 6]
            Y[rate, i], Y[rate, i + 1], Y[rate, i + 2] = v[c], v[c + 1], v[c + 2]
            Y[rate, i + 3], Y[rate, i + 4], Y[rate, i + 5] = scale(
                add(scale(w, scalar), cross(w, vector)), 0.5
            )
            Y[rate, i + 6] = -0.5 * (w[0] * vector[0] + w[1] * vector[1] + w[2] * vector[2])
    for i in range(BASE_V, s.joints_end):
        Y[rate, i + 1] = v[i]
    for i in range(s.first, s.columns):
        Y[rate, s.positions + i] = s.a[i]
