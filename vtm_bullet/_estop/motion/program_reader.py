"""From a program's file to its trajectory, for one robot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._common.errors import choices
from ..._formats.table_file import read_table
from ..._formats.units import ANGLE, TIME, at_joint
from ..._model.robot import Robot
from ..._model.start import SLACK
from .trajectory import Origin, Trajectory, origin_of, trajectory_of
from .trajectory_file import TrajectoryFile

MIN_ROWS = 4


def is_read_for(trajectory: Trajectory, robot: Robot, needed: Sequence[str]) -> bool:
    """Return whether reading its file for this robot would give the same trajectory."""
    return origin_of(trajectory).conditions == _conditions(robot, needed)


def _conditions(robot: Robot, needed: Sequence[str]) -> tuple[object, ...]:
    return robot.joint_names, robot.limits.tolist(), tuple(needed)


def read_trajectory(named: TrajectoryFile, robot: Robot, needed: Sequence[str]) -> Trajectory:
    """Read a time column and a column of positions for each joint; only the `needed` ones must be there."""
    table = read_table(named.file)
    times = table.numbers(table.column("time", "t", "timestamp"), TIME)
    if len(times) < MIN_ROWS:
        raise table.error(None, f"the trajectory has {len(times)} rows. Give at least {MIN_ROWS}.")
    if (wrong := np.flatnonzero(np.diff(times) <= 0)).size:
        k = int(wrong[0]) + 1
        raise table.error(k, f"the time {times[k]:g} s follows {times[k - 1]:g} s. Give rising times.")
    positions = np.tile(np.clip(0.0, *robot.limits.T), (len(times), 1))
    for j, joint in enumerate(robot.movable):
        if (column := table.find(joint.name)) is None:
            if joint.name in needed:
                found = choices(joint.name, (each.name for each in table.columns))
                raise table.error(None, f'the header has no column for the joint "{joint.name}". {found}')
            continue
        dimension = at_joint(ANGLE, prismatic=joint.kind == "prismatic")
        q = positions[:, j] = table.numbers(column, dimension)
        if (wrong := np.flatnonzero((q < joint.lower - SLACK) | (q > joint.upper + SLACK))).size:
            problem = (
                f"{joint.name} is at {q[wrong[0]]:g} {dimension.si}, beyond its limits of {joint.lower:g} to "
                f'{joint.upper:g}. If the column is in another unit, name it: "{joint.name} [deg]".'
            )
            raise table.error(int(wrong[0]), problem)
        if joint.name not in needed and not joint.mimic and (wrong := np.flatnonzero(q != q[0])).size:
            problem = f"{joint.name} moves, but the study calls it rigid. Keep it still, or give it a brake."
            raise table.error(int(wrong[0]), problem)
    origin = Origin(named, (named.file,), (), _conditions(robot, needed))
    return trajectory_of(times - times[0], positions, None, origin)
