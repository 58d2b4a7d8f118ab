"""Constrained accelerations:  M a = f + Jᵀ λ,  J a + drift = 0.

With M = L Lᵀ, the rows of J L⁻ᵀ are made orthonormal by Gram–Schmidt. Rows are added in groups, and one
that depends on those before it carries no force.
"""

from __future__ import annotations

import numpy as np

from .balancer import balancer_stiffness
from .kernel import Number, Numbers, kernel
from .layout import Work

# A row is dependent when this share of it is left, or no more than rounding in J would leave.
DEPENDENT = 1e-8
ROUNDING = 1e-12


@kernel
def implicit_inertia(s: Work, i: int, implicit: float) -> Number:
    """Return what damping and springs add to M[i, i], if they are taken implicitly over a time `implicit`."""
    stiffness = s.stiffness[i]
    if implicit > 0.0 and s.balanced and s.balancer_points[i]:
        stiffness += balancer_stiffness(s, i, s.q[i + 1])
    return implicit * (s.damping[i] + implicit * stiffness)


@kernel
def factor(s: Work, implicit: float) -> None:
    """Fill L from M, with the damping and the springs over a time `implicit`.

    Its diagonal is stored inverted, and is NaN if M is singular.
    """
    L, M = s.L, s.M
    for i in range(s.first, s.columns):
        band = s.band[i]
        for k in range(band, i + 1):
            total = M[i, k]
            for m in range(max(band, s.band[k]), k):
                total -= L[i, m] * L[k, m]
            if k < i:
                L[i, k] = total * L[k, k]
            else:
                L[i, i] = 1.0 / np.sqrt(total + implicit_inertia(s, i, implicit))


@kernel
def require_factor(s: Work) -> None:
    """Make L that of the last evaluation, which may have done without it."""
    if not s.factored:
        factor(s, s.implicit)
        s.factored = True


@kernel
def whiten(s: Work, x: Numbers) -> None:
    """x ← L⁻¹ x."""
    L = s.L
    for i in range(s.first, s.columns):
        total = x[i]
        for k in range(s.band[i], i):
            total -= L[i, k] * x[k]
        x[i] = total * L[i, i]


@kernel
def unwhiten(s: Work, x: Numbers) -> None:
    """x ← L⁻ᵀ x."""
    L = s.L
    for i in range(s.columns - 1, s.first - 1, -1):
        x[i] *= L[i, i]
        for k in range(s.band[i], i):
            x[k] -= L[i, k] * x[i]


@kernel
def inner(s: Work, x: Numbers, y: Numbers) -> float:
    total = 0.0
    for i in range(s.first, s.columns):
        total += x[i] * y[i]
    return total


@kernel
def _remove(s: Work, r: int, k: int) -> None:
    """Take the k-th basis vector out of row r."""
    row, unit = s.B[r], s.B[s.basis[k]]
    share = inner(s, row, unit)
    s.C[r, k] = share
    for i in range(s.first, s.columns):
        row[i] -= share * unit[i]


@kernel
def _largest_row(s: Work, start: int, end: int) -> int:
    """Return the unused row with most left of it, or -1 if all are dependent."""
    floor = 0.0
    for i in range(s.first, s.columns):
        floor = max(floor, ROUNDING * s.L[i, i])
    best, most = -1, floor * floor
    for r in range(start, end):
        if not s.used[r]:
            left = inner(s, s.B[r], s.B[r])
            if left > most and left > DEPENDENT * DEPENDENT * s.size[r]:
                best, most = r, left
    return best


@kernel
def add_rows(s: Work, start: int, end: int, choose: bool) -> None:
    """Extend the basis, which has `rank` vectors, by these rows.

    Unless `choose`, the rows chosen last time are used again: a Runge–Kutta stage lies a little off the
    constraints, where the redundant rows of a closed loop would look independent and jam it.
    """
    for r in range(start, end):
        row = s.B[r]
        for i in range(s.first, s.columns):
            row[i] = s.J[r, i]
        whiten(s, row)
        s.size[r], s.used[r], s.multiplier[r] = inner(s, row, row), False, 0.0
        for k in range(s.rank):
            _remove(s, r, k)
    for place in range(start, end):
        if choose:
            s.order[place] = _largest_row(s, start, end)
        r, k = s.order[place], s.rank
        if r < 0:
            break
        row = s.B[r]
        s.C[r, k] = 1.0 / np.sqrt(inner(s, row, row))
        for i in range(s.first, s.columns):
            row[i] *= s.C[r, k]
        s.basis[k], s.used[r], s.rank = r, True, k + 1
        for other in range(start, end):
            if not s.used[other]:
                _remove(s, other, k)


@kernel
def solve(s: Work, a: Numbers) -> None:
    """Fill `a` and `multiplier` from `force` and `drift`."""
    C = s.C
    for i in range(s.first, s.columns):
        a[i] = s.force[i]
    whiten(s, a)
    for k in range(s.rank):
        r = s.basis[k]
        wanted = -s.drift[r]
        for m in range(k):
            wanted -= C[r, m] * s.along[m]
        s.along[k] = wanted * C[r, k]
        unit = s.B[r]
        s.multiplier[r] = missing = s.along[k] - inner(s, unit, a)
        for i in range(s.first, s.columns):
            a[i] += missing * unit[i]
    for k in range(s.rank - 1, -1, -1):
        r = s.basis[k]
        s.multiplier[r] *= C[r, k]
        for m in range(k):
            s.multiplier[s.basis[m]] -= C[r, m] * s.multiplier[r]
    unwhiten(s, a)


@kernel
def holds_joint(s: Work, r: int) -> bool:
    """Return whether row r keeps one joint still: a lock, or friction or a limit that carries the load."""
    if s.row_column[r] == 0 or s.row_leader[r] > 0 or s.tracking_start <= r < s.tracking_end:
        return False
    return r < s.ideal_end or bool(s.used[r] == 1)
