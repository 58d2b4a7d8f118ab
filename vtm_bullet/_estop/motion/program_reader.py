"""From a program's file to its trajectory, for one robot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..._model.robot import Robot
from ..._model.start import SLACK
from .reading.motion import LoggedMotion, read_motion
from .reading.request import Request, checked_map, counted, position_dimension
from .reading.waits import thinned
from .trajectory import Origin, Trajectory, origin_of, trajectory_of
from .trajectory_file import TrajectoryFile

MIN_ROWS = 4
# How far the logged readings of a rigid joint may scatter, and those of an undriven one pass a limit [rad, or m].
RIGID_SLACK, UNDRIVEN_SLACK = 2e-4, 1e-3


class JointRoles(NamedTuple):
    """The joints that the file must have; the rigid ones that the study places, and those that may move in it."""

    needed: Sequence[str]
    held: Mapping[str, float]
    gripping: Sequence[str]


def is_read_for(trajectory: Trajectory, robot: Robot, roles: JointRoles) -> bool:
    """Return whether reading its file for this robot would give the same trajectory."""
    return origin_of(trajectory).conditions == _conditions(robot, roles)


def _conditions(robot: Robot, roles: JointRoles) -> tuple[object, ...]:
    kinds = [(joint.kind, joint.speed) for joint in robot.movable]
    return robot.joint_names, robot.limits.tolist(), kinds, roles


def read_trajectory(named: TrajectoryFile, robot: Robot, roles: JointRoles) -> Trajectory:
    """Read the positions of each joint, and any velocities."""
    needed, held, gripping = roles
    columns = checked_map(named.columns, ("time", *robot.joint_names))
    request = Request(named.file, robot, robot.movable, needed, columns, named.topic, measured=False)
    motion = read_motion(request)
    times, positions, velocities = motion.time, motion.position, motion.velocity
    driven = [robot.joint_index(name) for name in needed]
    least = MIN_ROWS if velocities is None or np.isnan(velocities[:, driven]).any() else 2
    if len(times) < least:
        advice = f"Give at least {MIN_ROWS}, or 2 with the joints' velocities."
        raise request.error(motion.header, f"the trajectory has {counted(len(times))}. {advice}")
    for joint, q in zip(robot.movable, positions.T, strict=True):  # A log may have either of two fingers.
        if (
            (mimic := joint.mimic)
            and mimic.multiplier
            and np.isnan(positions[0, j := robot.joint_index(mimic.joint)])
        ):
            positions[:, j] = (q - mimic.offset) / mimic.multiplier
    _keep_within_limits(motion, request, gripping)
    ranges = {}
    for j, joint in enumerate(robot.movable):
        if np.isnan(positions[0, j]):
            positions[:, j] = held.get(joint.name, np.clip(0.0, joint.lower, joint.upper))
        elif joint.name in held:
            problem = f"the file says where {joint.name} stands. Leave out joints.{joint.name}.position."
            raise request.error(motion.header, problem)
        elif joint.name not in needed and not joint.mimic:
            q = positions[:, j]
            if np.ptp(q) > RIGID_SLACK:
                request.note(
                    f"{joint.name} is a rigid finger, so it is held still, and takes up its whole stroke."
                )
            elif np.ptp(q):
                request.note(f"{joint.name} is rigid, so the scatter of its readings is left out.")
            ends = (q.min(), q.max()) if np.ptp(q) > RIGID_SLACK else (q[0], q[0])
            ranges[joint.name], q[:] = (float(ends[0]), float(ends[1])), max(ends, key=abs)
            if velocities is not None:
                velocities[:, j] = np.nan
    keep, waiting = thinned(times, positions)
    if not keep.all():
        request.note(
            f"left out {counted(int((~keep).sum()))} in which the arm only waits. The clock is kept."
        )
        if velocities is not None:
            velocities[waiting] *= 0
        times, positions, velocities = (
            times[keep],
            positions[keep],
            None if velocities is None else velocities[keep],
        )
    origin = Origin(
        named,
        motion.files,
        tuple(request.notes),
        _conditions(robot, roles),
        robot.movable,
        tuple(request.unitless),
        motion.start,
        ranges,
    )
    return trajectory_of(times, positions, velocities, origin)


def _keep_within_limits(motion: LoggedMotion, request: Request, gripping: Sequence[str]) -> None:
    """Refuse a joint that is beyond its limits, or rigid and moving."""
    for joint, q in zip(request.joints, motion.position.T, strict=True):
        beyond = np.maximum(joint.lower - q, q - joint.upper)
        if (
            wrong := np.flatnonzero(beyond > (SLACK if joint.name in request.needed else UNDRIVEN_SLACK))
        ).size:
            unit = position_dimension(joint).si
            problem = (
                f"{joint.name} is at {q[wrong[0]]:g} {unit}, beyond its limits of {joint.lower:g} to {joint.upper:g}. "
                f'If the column is in another unit, name it: "{joint.name} [{"deg" if unit == "rad" else "mm"}]".'
            )
            raise request.error(motion.lines[wrong[0]], problem)
        if (beyond > SLACK).any():  # An open gripper often reads a little more than its stroke.
            request.note(f"{joint.name} is read a little beyond its limit, and is put on it.")
            q.clip(joint.lower, joint.upper, out=q)
        rigid = joint.name not in (*request.needed, *gripping) and not joint.mimic
        if rigid and (wrong := np.flatnonzero(np.abs(q - q[0]) > RIGID_SLACK)).size:
            problem = f"{joint.name} moves, but the study calls it rigid. Keep it still, or give it a brake."
            problem += " If it is a finger, put the tool and the payload on a link before it."
            raise request.error(motion.lines[wrong[0]], problem)
