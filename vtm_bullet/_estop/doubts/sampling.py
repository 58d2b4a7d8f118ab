"""Doubts about a program whose rows do not fix its speed."""

from __future__ import annotations

import numpy as np

from ..study.arm import StudiedArm
from .doubt import Doubt


def sampling_doubts(arm: StudiedArm) -> list[Doubt]:
    """Return a doubt if the program is too coarse to fix its speed."""
    if not arm.study.program:
        return []
    trajectory = arm.study.program.trajectory
    t, q = trajectory.times, arm.coupled(trajectory.positions)
    speed = np.linalg.norm(np.diff(arm.tool_point(q), axis=0), axis=1) / np.diff(t)
    if (jumps := np.abs(np.diff(speed))).max() <= 0.4 * speed.max():
        return []
    k = int(jumps.argmax())
    message = (
        f"The rows of {trajectory.source.name} are too far apart to fix its speed: at {t[k + 1]:.3g} s the tool "
        f"goes from {speed[k]:.3g} to {speed[k + 1]:.3g} m/s within one row. Export it at 100 Hz or more."
    )
    return [Doubt("sampling", "program.trajectory", message)]
