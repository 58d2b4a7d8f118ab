"""The table of one-axis stops: each main axis at each speed, load and extension, in each category."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, product

from ..._common.values import Array
from ..._model.start import joint_values
from ..study.arm import StudiedArm
from ..study.grippers import held_positions
from ..study.sections import Pose, Table, extensions
from .ramp import with_ramps
from .reach import Reach
from .rows import Row, severity
from .stop import Steady, StopCase

SIGNS = {"positive": (1,), "negative": (-1,), "worse": (1, -1)}
# Two directions that differ by less than this share count as equal, and the table shows the positive one.
TIE = 1e-6


def table_stops(arm: StudiedArm, table: Table) -> list[StopCase]:
    """Return the stops to run. An axis's two directions come in a row, and share an id."""
    poses = table_poses(arm, table)

    @cache  # Stops that share a motion share its ramp too.
    def motion(joint: str, extension: float, share: float) -> Steady:
        speeds = share * arm.axes[joint].speed * arm.coupling[:, arm.driven.index(joint)]
        return Steady(poses[joint, extension], speeds)

    def signs(joint: str, extension: float) -> tuple[int, ...]:
        given = [p.direction for p in _overrides(table, joint, extension) if p.direction]
        return SIGNS[given[-1] if given else "worse"]

    grid = product(arm.study.categories, arm.table_joints, extensions(table), arm.table_loads, table.speeds)
    stops = [
        StopCase(
            id=f"c{category}-{joint}-e{100 * extension:.12g}-l{100 * load:.12g}-s{100 * speed:.12g}",
            category=category,
            motion=motion(joint, extension, sign * speed),
            load=load,
            joint=joint,
            speed=speed,
            extension=extension,
            direction=sign,
            backed=None if _given_positions(table, joint, extension) else 0.0,
        )
        for category, joint, extension, load, speed in grid
        if (joint, extension) in poses
        for sign in signs(joint, extension)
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
    return math.inf if row.angle is None else row.angle * (severity(row) + 1e-9)


def table_poses(arm: StudiedArm, table: Table) -> dict[tuple[str, float], Array]:
    """Return the pose (n,) for each joint and extension of the table: the user's, or else the geometry's.

    A default extension to which the arm does not fold has none.
    """
    reach, found, poses = Reach(arm, stated=table.extensions is not None), {}, {}
    for joint in arm.table_joints:
        for k, extension in enumerate(extensions(table)):
            if given := _given_positions(table, joint, extension):
                poses[joint, extension] = joint_values(
                    arm.robot, {**held_positions(arm.study), **given[-1]}, "q"
                )
                continue
            if extension not in found:
                found[extension] = reach.pose(extension, k)
            if (pose := found[extension]) is not None:
                poses[joint, extension] = pose
    return poses


def _overrides(table: Table, joint: str, extension: float) -> list[Pose]:
    """Return the user's poses for these rows. The last that says something counts."""
    return [p for p in table.poses if p.joint in (None, joint) and p.extension in (None, extension)]


def _given_positions(table: Table, joint: str, extension: float) -> list[Mapping[str, float]]:
    return [p.position for p in _overrides(table, joint, extension) if p.position is not None]
