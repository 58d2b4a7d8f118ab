"""The table of one-axis stops: each main axis at each speed, load and extension, in each category."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, product

from ..study.arm import Arm
from .poses import table_poses
from .ramp import with_ramps
from .rows import Row
from .stop import Steady, Stop

SIGNS = {"positive": (1,), "negative": (-1,), "worse": (1, -1)}
# Two directions that differ by less than this share count as equal, and the table shows the positive one.
TIE = 1e-6


def table_stops(arm: Arm) -> list[Stop]:
    """Return the stops to run. An axis's two directions come in a row, and share an id."""
    study, table = arm.study, arm.study.table
    poses = table_poses(arm)

    @cache  # Stops that share a motion share its ramp too.
    def motion(joint: str, extension: float, share: float) -> Steady:
        speeds = share * study._speed(joint) * arm.coupling[:, study._driven.index(joint)]
        return Steady(poses[joint, extension], speeds)

    grid = product(study.categories, study._table_joints, table.tried, study._loads, table.speeds)
    stops = [
        Stop(
            id=f"c{category}-{joint}-e{100 * extension:.12g}-l{100 * load:.12g}-s{100 * speed:.12g}",
            category=category,
            motion=motion(joint, extension, sign * speed),
            load=load,
            joint=joint,
            speed=speed,
            extension=extension,
            direction=sign,
        )
        for category, joint, extension, load, speed in grid
        if (joint, extension) in poses
        for sign in SIGNS[study._override("direction", joint, extension) or "worse"]
    ]
    return with_ramps(arm, stops)


def by_direction(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """Return each id's worse row; and the others, renamed ID-back."""
    shown, others = [], []
    for _, group in groupby(rows, key=lambda row: row.id):
        both = list(group)
        shown.append(both.pop(_badness(both[-1]) > _badness(both[0]) * (1 + TIE)))
        others += [replace(row, id=f"{row.id}-back") for row in both]
    return shown, others


def _badness(row: Row) -> float:
    """Where one direction has the larger angle and the other the longer tool path, the larger ratio decides."""
    # The nanometre lets the angle decide for a tool on the axis itself.
    return math.inf if row.angle is None else row.angle * (row._severity + 1e-9)
