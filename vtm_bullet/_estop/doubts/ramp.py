"""Driven stops of which nothing says how gently the controller makes them."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..._common.errors import listed
from ..search.variables import searched_categories
from ..study.arm import StudiedArm
from .doubt import Doubt


def ramp_doubts(arm: StudiedArm) -> Iterator[Doubt]:
    """Yield a doubt if a joint that is stopped by its drive has neither a ramp time nor a deceleration."""
    study = arm.study
    moved = set(arm.table_joints if study.table else ())
    if study.search and max(searched_categories(study)) > 0:
        moved |= set(arm.driven)
    if study.program:
        travel = np.ptp(study.program.trajectory.positions, axis=0)
        moved |= {name for name, each in zip(arm.robot.joint_names, travel, strict=True) if each > 1e-3}
    axes = {name: arm.axes[name] for name in arm.driven if name in moved}
    bare = [name for name, axis in axes.items() if not axis.ramp_time and axis.deceleration == math.inf]
    if bare and max(study.categories) > 0:
        yield Doubt(
            "ramp",
            "ramp_time",
            f"No ramp_time or deceleration is given for {listed(bare)}, so a driven stop is as hard as the drives "
            "can make it. Real controllers stop far more gently. Give ramp_time, or each joint's deceleration, "
            "or fit them to the maker's stopping table with: vtm-bullet fit STUDY --published TABLE",
        )
