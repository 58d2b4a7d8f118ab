"""Thresholds on the state at which the integrator must stop.

Each says that a joint's position or velocity stays on one `side` of a level. Those that find no room are
still counted in `watches`, for the caller to refuse.
"""

from __future__ import annotations

import numpy as np

from .dynamics import BASE_V
from .kernel import Number, kernel
from .layout import Work
from .sticking import axis_speed, brake_acts

# How far past its threshold an event may be found, relative to 1 + |threshold|.
POSITION_SLACK = 1e-12
SPEED_SLACK = 1e-11


@kernel
def _watch(s: Work, index: int, leader: int, ratio: float, level: float, gain: float) -> None:
    k = s.watches
    if k < len(s.watch_index):
        s.watch_index[k], s.watch_leader[k], s.watch_ratio[k] = index, leader, ratio
        s.watch_level[k], s.watch_gain[k] = level, gain
    s.watches = k + 1


@kernel
def watch_position(s: Work, i: int, side: float, level: Number) -> None:
    """Watch the position of the joint in column i."""
    if abs(level) < np.inf:
        _watch(s, i + 1, 0, 0.0, level, side / (POSITION_SLACK * (1 + abs(level) / 100)))


@kernel
def watch_velocity(s: Work, i: int, side: float, level: Number) -> None:
    """Watch the speed in column i, or a clutch's slip."""
    start, leader, ratio = s.positions, 0, 0.0
    if i >= s.columns:
        i, leader, ratio = s.clutch_joint[i], s.clutch_leader[i], s.clutch_ratio[i]
    _watch(s, start + i, start + leader, ratio, level, side / (SPEED_SLACK * (1 + abs(level))))


@kernel
def watch_axes(s: Work) -> None:
    """Replace all watches by those that limits, friction and brakes need, after a choice of sticking joints."""
    s.watches = 0
    for i in range(BASE_V, s.axes_end):
        if s.locked[i] or not (i < s.joints_end or s.rubbing[i]):
            continue
        if not s.held[i]:
            if i < s.joints_end:
                watch_position(s, i, 1.0, s.lower[i])
                watch_position(s, i, -1.0, s.upper[i])
            if s.rubbing[i]:
                watch_velocity(s, i, s.direction[i], 0.0)
        elif s.loops:
            watch_velocity(s, i, 1.0, 0.0)
            watch_velocity(s, i, -1.0, 0.0)
    for b in range(s.brakes):
        i = s.brake_column[b]
        # A step across a corner of the torque curve would lose the order.
        for k in range(s.curve_count[b] if brake_acts(s, b) else 0):
            level = s.curve_corner[b, k] * s.direction[i]
            if level != 0.0:
                watch_velocity(s, i, 1.0 if axis_speed(s, i) >= level else -1.0, level)
