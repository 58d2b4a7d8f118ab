"""PyBullet's contact points, solved again with our inertia, switches and drives.

Each point gives a one-sided row along its normal, and two across it within a cone of friction. Joints that rub,
rest on a limit or are tracked give a bounded row each. The impulses are found by projected Gauss–Seidel, among
the motions that the ideal rows allow, so those hold exactly. A *partner* is a free rigid body that is not ours,
but is pushed by ours.
"""

from __future__ import annotations

import numpy as np

from .balancer import balancer_torque
from .dynamics import BASE_V, add_wrench, world_origin
from .forces import applied, axis_row, errors_of_drive, friction, place
from .kernel import Number, Numbers, kernel
from .layout import Work
from .recovery import move_to_centers
from .rows import WORLD, fill_row
from .solver import add_rows, factor, inner, solve, unwhiten, whiten
from .steppers import ERROR, NOW
from .vectors import Vec, add, cross, dot, scale, sub, three

# Columns of `touch`. A side is a body of ours, WORLD, or FIRST_PARTNER − p. The point is on side A, the normal
# points towards A, FORCE acts on A, and SURFACE is the velocity of a side that is the world, of B less A.
A, B, POINT, NORMAL, GAP, FORCE, FRICTION, RESTITUTION, STIFFNESS, DAMPING, SURFACE, BOUNCE, TOUCH = (
    0, 1, 2, 5, 8, 9, 12, 13, 14, 15, 16, 19, 20,
)  # fmt: skip
FIRST_PARTNER = WORLD - 1
# Columns of `partner`: its centre, 1/√mass, three principal axes each over √moment, its twist without the
# contacts, and what they add to that.
CENTER, LIGHTNESS, AXES, TWIST, CHANGE, PARTNER = 0, 3, 4, 13, 19, 25

# PyBullet's defaults, which cannot be read back: the share of an overlap that a step takes out, the overlap
# that is left [m], and the speed below which nothing bounces [m/s].
PUSH_OUT, SLOP, SLOWEST_BOUNCE = 0.08, 1e-5, 0.2
# A point that bears no force takes part in a jump if it is this near [m], or if the jump closes it within a step.
TOUCHING, OUT_OF_REACH = 1e-4, 1e30
# A row that the ideal ones leave less than this share of is one of them.
FORBIDDEN = 1e-12
STEP_TOLERANCE, JUMP_TOLERANCE = 1e-7, 1e-12  # [m/s]
STEP_SWEEPS, JUMP_SWEEPS = 1000, 100_000


@kernel
def _across(normal: Vec) -> tuple[Vec, Vec]:
    first = cross(normal, (0.0, 1.0, 0.0) if abs(normal[1]) < 0.7 else (1.0, 0.0, 0.0))
    first = scale(first, 1.0 / np.sqrt(dot(first, first)))
    return first, cross(normal, first)


@kernel
def _spread(s: Work, c: int, force: Vec, table: Numbers, row: int, partners: Numbers) -> None:
    """Add a force at touch c to `table[row]`, and the partners' share, whitened, to `partners`."""
    touch = s.touch[c]
    point = three(touch, POINT)
    for side in range(2):
        b = int(touch[side])
        if b >= 0:
            add_wrench(s, b, force, cross(sub(point, world_origin(s, b)), force), table, row)
        elif b != WORLD:
            partner, i = s.partner[FIRST_PARTNER - b], s.columns + BASE_V * (FIRST_PARTNER - b)
            torque = cross(sub(point, three(partner, CENTER)), force)
            for k in range(3):
                partners[i + k] += partner[LIGHTNESS] * force[k]
                partners[i + 3 + k] += dot(three(partner, AXES + 3 * k), torque)
        point, force = sub(point, scale(three(touch, NORMAL), touch[GAP])), scale(force, -1.0)


@kernel
def sum_contacts(s: Work, h: float) -> None:
    """After `place`, fill `contact_force` from the touches' forces, and what they do to partners in a time h."""
    total = s.pushed[:]
    for i in range(s.columns + BASE_V * s.partners):
        total[i] = 0.0
    for i in range(s.columns):
        s.contact_force[0, i] = 0.0
    for c in range(s.touches):
        _spread(s, c, three(s.touch[c], FORCE), s.contact_force, 0, total)
    for p in range(s.partners):
        partner, i = s.partner[p], s.columns + BASE_V * p
        for k in range(3):
            partner[CHANGE + k] = h * partner[LIGHTNESS] * total[i + k]
            partner[CHANGE + 3 + k] = h * dot(
                (partner[AXES + k], partner[AXES + 3 + k], partner[AXES + 6 + k]), three(total, i + 3)
            )


@kernel
def take_out_contacts(s: Work, h: float) -> None:
    """Take the touches' forces, as PyBullet had them for a step h from the present state, out of `external_force`."""
    place(s, NOW)
    sum_contacts(s, h)
    move_to_centers(s, s.contact_force[0], 1.0)
    for i in range(s.first, s.columns):
        s.external_force[i] -= s.contact_force[0, i]
    for p in range(s.partners):
        for k in range(BASE_V):
            s.partner[p, TWIST + k] -= s.partner[p, CHANGE + k]


@kernel
def _partners_speed(s: Work, c: int, direction: Vec, share: float) -> Number:
    """Return what is not ours of the speed at a touch, with a `share` of the contacts' effect on partners."""
    touch = s.touch[c]
    speed = -dot(three(touch, SURFACE), direction)
    for side in range(2):
        if touch[side] <= FIRST_PARTNER:
            partner = s.partner[FIRST_PARTNER - int(touch[side])]
            linear = add(three(partner, TWIST), scale(three(partner, CHANGE), share))
            angular = add(three(partner, TWIST + 3), scale(three(partner, CHANGE + 3), share))
            lever = sub(three(touch, POINT), three(partner, CENTER))
            speed += (1 - 2 * side) * dot(add(linear, cross(angular, lever)), direction)
    return speed


@kernel
def _finish_row(s: Work, r: int, free: Numbers) -> Number:
    """Row r holds J. Make it `push_row`, start `push_free`, and return its speed now."""
    row = s.push_row[r]
    now, s.push_free[r] = inner(s, row, s.v[:]), inner(s, row, free)
    whiten(s, row)
    whole = inner(s, row, row)
    for k in range(s.rank):
        unit = s.B[s.basis[k]]
        share = inner(s, row, unit)
        for i in range(s.first, s.columns):
            row[i] -= share * unit[i]
    size = 0.0
    for i in range(s.first, s.columns + BASE_V * s.partners):
        size += row[i] * row[i]
    s.push_size[r], s.push_give[r], s.push[r] = size if size > FORBIDDEN * whole else 0.0, 0.0, 0.0
    return now


@kernel
def _normal_target(s: Work, c: int, before: float, free: float, h: float) -> tuple[float, float]:
    """Return the least speed at which a touch must open, and how much it yields."""
    touch = s.touch[c]
    gap, spring, force = touch[GAP] + SLOP, s.step * touch[STIFFNESS], three(touch, FORCE)
    give = 1.0 / ((h or s.step) * (spring + touch[DAMPING])) if spring > 0.0 else 0.0
    if h == 0.0:
        if gap > s.step * (before - free) and gap > TOUCHING and dot(force, force) == 0.0:
            return -OUT_OF_REACH, 0.0
        # A landing that is under way is no part of the jump.
        return (before if give > 0.0 or before < min(free - before, 0.0) else 0.0), give
    if before < -SLOWEST_BOUNCE:
        touch[BOUNCE] = max(touch[BOUNCE], -touch[RESTITUTION] * before)
    push_out = spring / (spring + touch[DAMPING]) if spring > 0.0 else PUSH_OUT
    return touch[BOUNCE] - (gap / h if gap > 0.0 else push_out * gap / s.step), give


@kernel
def _touch_rows(s: Work, c: int, free: Numbers, h: float) -> None:
    normal = three(s.touch[c], NORMAL)
    first, second = _across(normal)
    for k in range(3):
        r, direction = 3 * c + k, (normal, first, second)[k]
        for i in range(s.columns + BASE_V * s.partners):
            s.push_row[r, i] = 0.0
        _spread(s, c, direction, s.push_row, r, s.push_row[r])
        ours = _finish_row(s, r, free)
        s.push_change[r] = s.push_free[r] - ours
        s.push_free[r] += _partners_speed(s, c, direction, 1.0 * (h == 0.0))
        if k == 0:
            before = ours + _partners_speed(s, c, direction, 1.0 * (h == 0.0))
            target, s.push_give[r] = _normal_target(s, c, before, s.push_free[r], h)
            s.push_free[r] -= target
            s.push_least[r], s.push_most[r] = 0.0, np.inf
        if s.push_size[r] > 0.0:
            s.push[r] = h * dot(three(s.touch[c], FORCE), direction)


@kernel
def _axis_push(s: Work, i: int, free: Numbers, target: float, least: float, most: float) -> None:
    r, spare = s.pushes, s.rows
    axis_row(s, spare, i)
    for k in range(s.columns + BASE_V * s.partners):
        s.push_row[r, k] = s.J[spare, k] if s.first <= k < s.columns else 0.0
    _finish_row(s, r, free)
    s.push_free[r] -= target
    s.push_least[r], s.push_most[r] = least, most
    if s.push_size[r] > 0.0:
        s.pushes = r + 1


@kernel
def _axis_rows(s: Work, free: Numbers, h: float) -> None:
    for i in range(BASE_V, s.axes_end):
        most, least = h * s.capacity[i] + s.stop_below[i], -h * s.capacity[i] - s.stop_above[i]
        if most > least:
            _axis_push(s, i, free, 0.0, least, most)
    for r in range(s.tracking_start, s.tracking_end if h > 0.0 else 0):
        i = s.row_column[r]
        behind, slower, acceleration = errors_of_drive(s, i, s.time)
        w = s.bandwidth[i]
        # The error's own solution, which holds for any bandwidth.
        left = np.exp(-w * h) * (slower - (0.0 if s.speed_only[i] else w * h * (slower + w * behind)))
        most = h * s.torque_limit[i]
        _axis_push(s, i, free, s.v[i] + slower + h * acceleration - left, -most, most)


@kernel
def _speed(s: Work, r: int, width: int) -> Number:
    total, row, x = s.push_free[r] + s.push_give[r] * s.push[r], s.push_row[r], s.pushed
    for i in range(s.first, width):
        total += row[i] * x[i]
    return total


@kernel
def _set(s: Work, r: int, impulse: float, width: int) -> Number:
    """Give a row another impulse, and return by how much that changes its speed."""
    change, row, x = impulse - s.push[r], s.push_row[r], s.pushed
    s.push[r] = impulse
    if change != 0.0:
        for i in range(s.first, width):
            x[i] += change * row[i]
    return abs(change) * s.push_size[r]


@kernel
def _relax(s: Work, r: int, width: int, share: float) -> Number:
    if s.push_size[r] == 0.0:
        return 0.0
    wanted = s.push[r] - share * _speed(s, r, width) / (s.push_size[r] + s.push_give[r])
    return _set(s, r, min(max(wanted, s.push_least[r]), s.push_most[r]), width)


@kernel
def _relax_friction(s: Work, c: int, width: int) -> Number:
    """Both rows take one step size, or a sliding force would not lie against the sliding."""
    r, most = 3 * c + 1, s.touch[c, FRICTION] * s.push[3 * c]
    if s.push_size[r] + s.push_size[r + 1] == 0.0 or most == s.push[r] == s.push[r + 1] == 0.0:
        return 0.0
    size = s.push_size[r] + s.push_size[r + 1]
    x = s.push[r] - _speed(s, r, width) / size if s.push_size[r] > 0.0 else 0.0
    y = s.push[r + 1] - _speed(s, r + 1, width) / size if s.push_size[r + 1] > 0.0 else 0.0
    length = np.sqrt(x * x + y * y)
    share = most / length if length > most else 1.0
    return max(_set(s, r, share * x, width), _set(s, r + 1, share * y, width))


@kernel
def _iterate(s: Work, sweeps: int, tolerance: float, cones: bool, width: int) -> Number:
    for i in range(s.first, width):
        s.pushed[i] = 0.0
    for r in range(s.pushes):
        start, s.push[r] = s.push[r], 0.0
        _set(s, r, start, width)
    worst = 0.0
    for sweep in range(sweeps):
        # With much friction, full steps can go round in a circle.
        worst, share = 0.0, 1.0 if 4 * sweep < sweeps or not cones else 0.25
        for r in range(3 * s.touches if cones else 0, s.pushes):
            worst = max(worst, _relax(s, r, width, share) / share)
        for c in range(s.touches if cones else 0):
            worst = max(worst, _relax(s, 3 * c, width, share) / share, _relax_friction(s, c, width))
        if worst < tolerance:
            break
    return worst


@kernel
def _keep_forces(s: Work, h: float) -> None:
    for c in range(s.touches):
        normal = three(s.touch[c], NORMAL)
        first, second = _across(normal)
        along = add(scale(first, s.push[3 * c + 1]), scale(second, s.push[3 * c + 2]))
        force = add(scale(normal, s.push[3 * c]), along)
        for k in range(3):
            s.touch[c, FORCE + k] = force[k] / h


@kernel
def _find_shift(s: Work, h: float) -> None:
    """The impulses are made for q1 = q0 + h v1. Find the least move that gives that at the contacts alone.

    Without it a landing would dig in by half a step. Moving all so would damp every spring.
    """
    touched = 3 * s.touches
    for r in range(s.pushes):
        c, impulse = r // 3, s.push[r]
        if r >= touched:
            holds, change = s.push_least[r] < impulse < s.push_most[r], 0.0
        else:
            across = np.sqrt(s.push[3 * c + 1] ** 2 + s.push[3 * c + 2] ** 2)
            holds = s.push[3 * c] > 0.0 and (
                r == 3 * c or across < 0.999 * s.touch[c, FRICTION] * s.push[3 * c]
            )
            change = s.push_change[r] + inner(s, s.push_row[r], s.pushed[:])
        s.push_free[r], s.push_give[r] = -change, 0.0
        s.push_least[r], s.push_most[r] = -np.inf, np.inf
        size = inner(s, s.push_row[r], s.push_row[r])
        s.push_size[r] = size if holds and size > FORBIDDEN * s.push_size[r] > 0.0 else 0.0
    for r in range(s.pushes):
        s.push[r] = 0.0
    _iterate(s, 50, 100 * STEP_TOLERANCE, False, s.columns)
    for i in range(s.first, s.columns):
        s.contact_shift[i] = 0.5 * h * s.pushed[i]
    unwhiten(s, s.contact_shift[:])


@kernel
def solve_contacts(s: Work, h: float) -> None:
    """Find the touches' even forces over a time h, and add them to `external_force`.

    For h = 0, find their impulses in a jump onto the ideal rows, and leave those in `contact_force`.
    """
    place(s, NOW)
    factor(s, 0.5 * h)
    friction(s, s.time + 0.5 * h, ERROR)
    applied(s, s.time + 0.5 * h, 0.0)
    rows, s.rows, s.rank, free = s.rows, s.ideal_end, 0, s.outcome[:]
    for r in range(s.rows):
        fill_row(s, r)
    add_rows(s, 0, s.rows, True)
    if h > 0.0:
        for i in range(BASE_V, s.joints_end):
            s.force[i] -= 0.5 * h * s.stiffness[i] * s.v[i]
            if s.balanced and s.balancer_points[i]:
                q = s.q[i + 1]
                s.force[i] += balancer_torque(s, i, q + 0.5 * h * s.v[i]) - balancer_torque(s, i, q)
    else:
        for r in range(s.rows):
            s.drift[r] = inner(s, s.J[r], s.v[:])
        for i in range(s.first, s.columns):
            s.force[i] = 0.0
    solve(s, s.a[:])
    for i in range(s.first, s.columns):
        free[i] = s.v[i] + (h if h > 0.0 else 1.0) * s.a[i]
    s.rows, s.pushes, s.evaluated = rows, 3 * s.touches, False
    for c in range(s.touches):
        _touch_rows(s, c, free, h)
    _axis_rows(s, free, h)
    width = s.columns + BASE_V * s.partners
    if h == 0.0:
        s.contact_error = _iterate(s, JUMP_SWEEPS, JUMP_TOLERANCE, True, width)
        _keep_forces(s, 1.0)
        sum_contacts(s, 1.0)
        return
    s.contact_error = _iterate(s, STEP_SWEEPS, STEP_TOLERANCE, True, width)
    _keep_forces(s, h)
    _find_shift(s, h)
    sum_contacts(s, h)
    move_to_centers(s, s.contact_force[0], 1.0)
    for i in range(s.first, s.columns):
        s.external_force[i] += s.contact_force[0, i]
