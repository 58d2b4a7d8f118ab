"""Checks a study's parts against each other, and against its robot."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..._common import values
from ..._common.errors import FieldError, InputError, choices
from ..._model.model import robot_of
from ..._model.start import joint_values, require_within_limits
from ..cell.bodies import PAYLOAD, all_forms
from ..motion.idle import busy_spans, busy_time
from ..motion.moves import trajectory_of_moves
from ..motion.program_reader import JointRoles, is_read_for, read_trajectory
from ..motion.trajectory import Trajectory, origin_of
from ..motion.trajectory_file import TrajectoryFile
from ..search.space import check_search
from ..stops.stop import longest_ramp
from .arm import StudiedArm
from .grippers import gripping_joints, held_positions, stated_ranges
from .inputs import check_sources
from .keys import StudyKeys, zones_of
from .program import Program, load_changes
from .sections import Table

MAX_TRIGGERS = 5_000
MAX_STEPS = 200_000
ABSURD = 1e6


def check_study(study: StudyKeys) -> None:
    """Refuse a study that cannot be run as written, and read its trajectory."""
    _check_joints(study)
    _check_sizes(study)
    arm = StudiedArm(study)
    _check_stops(arm)
    _check_strokes(arm)
    if study.table:
        _check_table(arm, study.table)
    if study.program:
        _check_program(arm, study.program)
    _check_safeguards(study)
    _check_limits(arm)
    check_sources(study)
    if study.search:
        check_search(arm, study.search)


def _check_joints(study: StudyKeys) -> None:
    for name, axis in study.joints.items():
        robot_of(study.model).joint_index(name, "joints", name)
        brake = axis.brake or axis.motor_brake
        if brake and brake.torque is None and not study.ideal_locks:
            problem = (
                "has no torque, so it is an ideal lock, and those understate a stop several times over. "
                'Give its torque, or ask for "ideal_locks: true".'
            )
            raise FieldError(("joints", name, "brake" if axis.brake else "motor_brake"), problem)
        for key in ("speed", "drive_torque", "deceleration", "ramp_time", "settling_time", "rigid"):
            if getattr(axis, key) and robot_of(study.model).joint(name).mimic:
                problem = "means nothing for a joint that mimics another. Give it for its leader."
                raise FieldError(("joints", name, key), problem)
    if study.base.floating:
        raise FieldError(("base", "floating"), "is true, but a study is for a fixed arm. Leave it out.")


def _check_sizes(study: StudyKeys) -> None:
    """Refuse what no robot has, before it overflows or swamps the arm's own inertia."""
    given: dict[tuple[str, ...], ArrayLike] = {("base", "position"): study.base.position}
    given |= {(name,): getattr(study, name) for name in ("gravity", "tool_point")}
    if study.payload:
        given |= {("payload", name): getattr(study.payload, name) for name in ("mass", "center", "inertia")}
    for path, value in given.items():
        if (size := np.abs(value).max()) > ABSURD:
            raise FieldError(
                path, f"reaches {size:g} in SI units, and the limit is {ABSURD:g}. Check its unit."
            )


def _check_stops(arm: StudiedArm) -> None:
    study = arm.study
    if not arm.chain:
        problem = f'is "{arm.tool}", which no driven joint moves. Name the arm\'s last link.'
        raise FieldError(("tool",), problem)
    if not (study.table or study.program or study.search):
        problem = "is false and there is no program or search, so nothing stops. Give one of them."
        raise FieldError(("table",), problem)
    if study.duration < (least := 2 * (study.reaction_time + arm.closing_time) + 10 * study.step):
        problem = f"is {study.duration:g} s, too short for the brakes to act. Give at least {least:g} s."
        raise FieldError(("duration",), problem)
    if study.duration / study.step > MAX_STEPS:
        problem = f"gives more than the limit of {MAX_STEPS:,} steps a stop. Give a longer one."
        raise FieldError(("step",), problem)
    for name in arm.driven if max(study.categories) > 0 else ():
        if arm.axes[name].drive_torque == math.inf:
            problem = "is missing, and the URDF gives no effort. Categories 1 and 2 need it."
            raise FieldError(("joints", name, "drive_torque"), problem)
        if (ramp := arm.axes[name].ramp_time or 0.0) > longest_ramp(arm):
            path = ("ramp_time",) if arm.axes[name].given.ramp_time is None else ("joints", name, "ramp_time")
            problem = (
                f"is {ramp:g} s, which does not fit within the duration of {study.duration:g} s. "
                "Check its unit, or give a longer duration."
            )
            raise FieldError(path, problem)


def _gripping(arm: StudiedArm) -> tuple[str, ...]:
    return gripping_joints(arm.study, arm.robot, arm.driven, arm.tool)


def _check_strokes(arm: StudiedArm) -> None:
    for name, (low, high) in stated_ranges(arm.study).items():
        path, joint = ("joints", name, "position"), arm.robot.joint(name)
        if low < high and name not in _gripping(arm):
            problem = (
                "is a range, which only a finger beyond the tool and the payload can have. Give one position."
            )
            raise FieldError(path, problem)
        if not joint.lower <= low <= high <= joint.upper:
            raise FieldError(
                path, f"goes beyond the joint's limits, {joint.lower:g} to {joint.upper:g}. Check its unit."
            )


def _check_table(arm: StudiedArm, table: Table) -> None:
    for k, name in enumerate(arm.table_joints):
        arm.robot.joint_index(name, "table", "joints", k)
        if name not in arm.driven:
            problem = f'names "{name}", which has no drive. {choices(name, arm.driven)}'
            raise FieldError(("table", "joints", k), problem)
        if arm.axes[name].speed == math.inf:
            raise FieldError(("joints", name, "speed"), "is missing, and the URDF gives no velocity. Add it.")
    if arm.study.payload is None and tuple(arm.table_loads) != (1.0,):
        raise FieldError(("table", "loads"), "are shares of the payload, but there is none. Give one.")
    held = held_positions(arm.study)
    for k, pose in enumerate(table.poses):
        if pose.joint not in (None, *arm.table_joints):
            valid = choices(pose.joint, arm.table_joints)
            problem = f'names "{pose.joint}", which is not an axis of the table. {valid}'
            raise FieldError(("table", "poses", k, "joint"), problem)
        try:
            if pose.position is not None:
                require_within_limits(arm.robot, joint_values(arm.robot, {**held, **pose.position}, "q"))
        except FieldError as error:
            raise FieldError(("table", "poses", k, "position", *error.path[1:]), error.problem) from None


def _check_program(arm: StudiedArm, program: Program) -> None:
    trajectory: Trajectory | TrajectoryFile = program.trajectory
    joints = JointRoles(arm.driven, held_positions(arm.study), _gripping(arm))
    if program.moves is not None:
        trajectory, _ = trajectory_of_moves(arm, program.moves)
        values.store(arm.study, program=replace(program, trajectory=trajectory))
    elif isinstance(trajectory, Trajectory) and not is_read_for(trajectory, arm.robot, joints):
        trajectory = origin_of(trajectory).named or trajectory
    if not isinstance(trajectory, Trajectory):
        try:
            trajectory = read_trajectory(trajectory, arm.robot, joints)
        except InputError as error:
            raise FieldError(("program", "trajectory"), f"cannot be used: {error}") from None
        values.store(arm.study, program=replace(program, trajectory=trajectory))
    if (count := busy_time(busy_spans(trajectory)) / program.every) > MAX_TRIGGERS:
        problem = (
            f"gives {count:.3g} triggers in {trajectory.times[-1]:g} s; the limit is {MAX_TRIGGERS:,}. "
            'Give a longer time, or name the unit of the time column: "time [ms]".'
        )
        raise FieldError(("program", "every"), problem)
    if arm.study.payload is None and program.load != 1:
        raise FieldError(("program", "load"), "is a share of the payload, but there is none. Give one.")
    if arm.study.payload is None and load_changes(program):
        path = ("program", "moves" if program.moves else "loads")
        raise FieldError(path, "gives shares of the payload, but there is none. Give one.")
    for k, change in enumerate(program.loads or ()):
        if change.at > trajectory.times[-1]:
            problem = (
                f"is {change.at:g} s, after the program's end at {trajectory.times[-1]:g} s. Check its unit."
            )
            raise FieldError(("program", "loads", k, "at"), problem)
    for name, zone in program.keep_out.items():
        for k, link in enumerate(zone.ignore):
            if link != PAYLOAD or not all_forms(arm.study):
                arm.robot.link_index(link, "program", "keep_out", name, "ignore", k)


def _check_safeguards(study: StudyKeys) -> None:
    for name, guard in study.safeguards.items():
        if guard.category not in (None, *study.categories):
            problem = f"is {guard.category}, which is not among the study's categories. Add it there."
            raise FieldError(("safeguards", name, "category"), problem)
        if guard.hazard == "program" and not study.program:
            problem = 'is "program", but the study has none. Give one, or leave hazard out.'
            raise FieldError(("safeguards", name, "hazard"), problem)


def _check_limits(arm: StudiedArm) -> None:
    study = arm.study
    needs = {
        "clearance": (study.program and study.program.keep_out, "program.keep_out"),
        "separation": (study.separation, "separation"),
        "brake_energy": (arm.brakes, "a brake"),
        "holding_margin": (arm.brakes, "a brake"),
    }
    for key, (present, needed) in needs.items():
        if getattr(study.limits, key) is not None and not present:
            raise FieldError(("limits", key), f"has nothing to judge. Give {needed}, or leave it out.")
    zones = zones_of(study).values()
    if study.limits.clearance is not None and all(zone.clearance is not None for zone in zones):
        raise FieldError(
            ("limits", "clearance"), "has nothing to judge, as every zone has its own. Leave it out."
        )
    if isinstance(study.limits.brake_energy, Mapping):
        for name in study.limits.brake_energy.keys() - arm.brakes:
            problem = f"is not a joint with a brake. {choices(name, arm.brakes)}"
            raise FieldError(("limits", "brake_energy", name), problem)
