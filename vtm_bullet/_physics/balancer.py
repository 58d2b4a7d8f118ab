"""A counterbalance: a torque on a joint, linear in its position between points and level beyond them.

It searches a table, so unlike the laws of `joint_laws.py` it runs on floats only. The kernels are for a
column `i` whose `balancer_points` is not 0.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .kernel import Number, kernel
from .layout import Work


@kernel
def _point_before(s: Work, i: int, q: float) -> int:
    """Return the last point at or below q, or -1."""
    low, high = -1, s.balancer_points[i]
    while high - low > 1:
        middle = (low + high) // 2
        if s.balancer_position[i, middle] <= q:
            low = middle
        else:
            high = middle
    return low


@kernel
def _slope(s: Work, i: int, k: int) -> Number:
    """Return the slope after point k."""
    if not 0 <= k < s.balancer_points[i] - 1:
        return 0.0
    rise = s.balancer_torque[i, k + 1] - s.balancer_torque[i, k]
    return rise / (s.balancer_position[i, k + 1] - s.balancer_position[i, k])


@kernel
def balancer_torque(s: Work, i: int, q: float) -> Number:
    """Return the torque on the joint [N·m, or N]."""
    k = _point_before(s, i, q)
    start = max(k, 0)
    return s.balancer_torque[i, start] + _slope(s, i, k) * (q - s.balancer_position[i, start])


@kernel
def balancer_stiffness(s: Work, i: int, q: float) -> Number:
    """Return how stiffly it pulls back. Where it pushes away, 0 keeps an implicit mass matrix positive."""
    return max(-_slope(s, i, _point_before(s, i, q)), 0.0)


@kernel
def balancer_energy(s: Work, i: int, q: float) -> Number:
    """Return the work done against it from position 0 [J]."""
    k = max(_point_before(s, i, q), 0)
    mean = 0.5 * (s.balancer_torque[i, k] + balancer_torque(s, i, q))
    return s.balancer_energy[i, k] - mean * (q - s.balancer_position[i, k])


@kernel
def balancer_bend(s: Work, i: int, start: float, end: float) -> float:
    """Return how far the torque strays from a straight line between two positions: 0 with no point between."""
    low, high = min(start, end), max(start, end)
    first, last, most = _point_before(s, i, low), _point_before(s, i, high), 0.0
    if first < last:
        at_low = balancer_torque(s, i, low)
        slope = (balancer_torque(s, i, high) - at_low) / (high - low)
        for k in range(first + 1, last + 1):
            most = max(
                most, abs(s.balancer_torque[i, k] - at_low - slope * (s.balancer_position[i, k] - low))
            )
    return most


def load_balancer(s: Work, i: int, curve: Sequence[tuple[float, float]]) -> None:
    """Write a joint's curve, which may be empty, into a workspace."""
    s.balancer_points[i] = count = len(curve)
    if count:
        position, torque = np.array(curve).T
        s.balancer_position[i, :count], s.balancer_torque[i, :count] = position, torque
        work = np.diff(position) * (torque[1:] + torque[:-1]) / 2
        s.balancer_energy[i, :count] = np.append(0.0, -np.cumsum(work))
        s.balancer_energy[i, :count] -= balancer_energy(s, i, 0.0)
