"""Decides which resting joints stay at rest.

That is one box-constrained least-squares problem over all of them. It is solved by Murty's least-index
method: hold them all, then change the first joint that is wrong until none is. A clutch that can slip
counts as a joint, and masks go by column from the first joint's on. The steps are in `_physics/sticking.py`.
"""

from __future__ import annotations

import numpy as np

from .._common.errors import SimulationError
from .._common.values import Array
from .._physics.dynamics import BASE_V
from .._physics.integrator import REST_ACCELERATION
from .._physics.jump import free_motions
from .._physics.layout import Mask
from .._physics.sticking import CHANGED, CLUTCH_RESTS, NONE_RESTS, RIGHT
from .._physics.workspace import Workspace

ACCELERATION_SLACK = 1e-9
ROUNDING = 1e-6  # The greatest share of the largest acceleration that may be put down to it.


def speeds(s: Workspace) -> Array:
    """Return the speed of each column from the first joint's on, and then each clutch's slip."""
    if s.axes_end == s.columns:
        return s.velocity[BASE_V:]
    return np.concatenate([s.velocity[BASE_V:], _slips(s) @ s.velocity])


def _slips(s: Workspace) -> Array:
    clutches, unit = slice(s.columns, s.axes_end), np.eye(s.columns)
    return unit[s.clutch_joint[clutches]] - s.clutch_ratio[clutches, None] * unit[s.clutch_leader[clutches]]


def _axes(s: Workspace) -> Array:
    return np.vstack([np.eye(s.columns)[BASE_V:], _slips(s)])


def decide(s: Workspace, tracking: bool) -> None:
    """Set the workspace's rows and slip directions, and leave it evaluated. `tracking` says if a drive may track.

    Its `held` joints have a row, and its `stuck` ones stay at rest. The two differ in a closed loop, where a
    joint can be loaded to its capacity and still be kept from moving by another.
    """
    rests, end = s.begin_choice(), s.axes_end
    if rests == CLUTCH_RESTS:
        rows = _axes(s)[s.axis_mask(s.resting), s.first :]
        s.velocity[s.first :] -= np.linalg.lstsq(rows, rows @ s.velocity[s.first :], rcond=1e-10)[0]
        s.joint_v[s.joint_mask(s.resting)] = 0.0
    coupled = tracking and s.loops and s.tracked.any()
    slack, tried = ACCELERATION_SLACK, set[bytes]()
    for _ in range(200 + 50 * (end - BASE_V)):
        if coupled:
            s.carried_along[BASE_V:end] = _driven_along(s, s.axis_mask(s.held), s.axis_mask(s.tracked))
        s.try_choice()
        if rests == NONE_RESTS:
            return
        if (choice := s.direction[:end].tobytes() + s.stuck[:end].tobytes()) in tried:
            # The method cannot go in a circle, unless rounding in a loop passes for an acceleration.
            slack, tried = min(10 * slack, ROUNDING * (1 + np.abs(s.a[: s.columns]).max())), set()
        tried.add(choice)
        if (found := s.change_first_wrong(slack)) == RIGHT or (found != CHANGED and not _break_away(s)):
            return
    raise SimulationError(
        f"At {s.time:.6g} s no consistent choice of sticking and slipping joints was found. "
        "Check for switches or limits that work against each other."
    )


def _break_away(s: Workspace) -> bool:
    """Let the freed joints slide, and return whether any does. Their capacity falls, so the others carry more."""
    axes, held = slice(BASE_V, s.axes_end), s.axis_mask(s.held)
    breaking = (s.stuck[axes] != 0) & ~held
    if s.loops:
        # At a dead point a joint has no first-order motion, and still accelerates.
        breaking &= _mobile(s, held) | (np.abs(s.a[axes]) > REST_ACCELERATION)
    s.stuck[axes][breaking] = False
    return bool(breaking.any())


def _driven_along(s: Workspace, held: Mask, tracked: Mask) -> Mask:
    """Return the tracked joints, and the held ones that would have to move with them.

    Their rows come after the drives', or a drive would find itself held and give no torque.
    """
    s.tracking_start = s.tracking_end = s.rows = s.ideal_end
    s.refresh()
    axes, along = _axes(s)[:, s.first :], tracked.copy()
    free = free_motions(np.vstack([s.J[: s.ideal_end, s.first : s.columns], axes[tracked]]))
    for j in np.flatnonzero(held & ~tracked)[::-1].tolist():  # Clutches first, as they pass a drive on.
        if np.linalg.norm(row := axes[j] @ free) < 1e-8:
            along[j] = True
        else:
            free = free @ free_motions(row[None] / np.linalg.norm(row))
    return along


def _mobile(s: Workspace, held: Mask) -> Mask:
    """Return the joints that the ideal rows and the held joints leave some motion."""
    free = slice(s.first, s.columns)
    axes = _axes(s)[:, free]
    rows = np.vstack([s.J[: s.ideal_end, free], axes[held]])
    return np.asarray(np.linalg.norm(axes @ free_motions(rows), axis=1) > 1e-8)
