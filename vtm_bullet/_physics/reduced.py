"""Accelerations of a tree whose rows each keep another joint still: those joints drop out of  M a = f + Jᵀ λ.

This is every braked arm without loops or drives. `solver.py` gives the same answer, but pays n² for each row.
"""

from __future__ import annotations

import numpy as np

from .kernel import kernel
from .layout import Work
from .solver import implicit_inertia


@kernel
def reduce_columns(s: Work) -> int:
    """Fill `free_column`, and return how many there are. Return -1 if the rows need the general solver."""
    # A forest's bands, which that solver knows, save more than this does.
    if s.loops or s.roots > 1 or s.tracking_end > s.tracking_start:
        return -1
    held = s.free_column[:]
    for i in range(s.first, s.columns):
        held[i] = 0
    for r in range(s.rows):
        if held[s.row_column[r]]:
            return -1
        held[s.row_column[r]] = 1
    count = 0
    for i in range(s.first, s.columns):
        if not held[i]:
            s.free_column[count] = i
            count += 1
    return count


@kernel
def solve_reduced(s: Work, count: int) -> None:
    """Fill `a` and `multiplier` from `force`, after `reduce_columns`.

    `F` gets the factor in both its triangles. The inner loops then run along rows and carry no sum, so they
    become vector code.
    """
    F, M, free, x = s.F, s.M, s.free_column, s.scratch[:]
    for i in range(count):
        column = free[i]
        for k in range(i + 1):
            F[i, k] = M[column, free[k]]
        diagonal, total = F[i, i], s.force[column]
        for k in range(i):
            F[k, i] = share = F[i, k] * F[k, k]
            F[i, k] = share
            # Unsigned, or numba would test each index for counting from the end.
            for m in range(np.uint64(k + 1), np.uint64(i)):
                F[i, m] -= share * F[k, m]
            diagonal -= share * share
            total -= share * x[k]
        F[i, i] = 1.0 / np.sqrt(diagonal + implicit_inertia(s, column, s.implicit))
        x[i] = total * F[i, i]
    for i in range(count - 1, -1, -1):
        s.a[free[i]] = found = x[i] * F[i, i]
        x[i] = found
        for k in range(i):
            x[k] -= F[i, k] * found
    for r in range(s.rows):
        column = s.row_column[r]
        total = -s.force[column]
        for k in range(count):
            total += M[max(column, free[k]), min(column, free[k])] * x[k]
        s.a[column], s.multiplier[r], s.used[r] = 0.0, total, True
