"""Driven stops of which nothing says how gently the controller makes them."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..._common.errors import listed
from ..study.arm import StudiedArm
from .doubt import Doubt


def ramp_doubts(arm: StudiedArm) -> Iterator[Doubt]:
    """Yield a doubt if a joint that is stopped by its drive has neither a ramp time nor a deceleration."""
    axes = {name: arm.axes[name] for name in arm.stopped((1, 2))}
    bare = [name for name, axis in axes.items() if not axis.ramp_time and axis.deceleration == math.inf]
    if bare:
        yield Doubt(
            "ramp",
            "ramp_time",
            f"No ramp_time or deceleration is given for {listed(bare)}, so a driven stop is as hard as the drives "
            "can make it. Real controllers stop far more gently. Give ramp_time, or each joint's deceleration, "
            "or fit them to the maker's stopping table with: vtm-bullet fit STUDY --published TABLE",
        )
