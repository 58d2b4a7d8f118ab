"""Checks a study's parts against each other, and against its robot."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._common import values
from ..._common.errors import FieldError, InputError, choices
from ..._model.model import robot_of
from ..._model.start import joint_values, require_within_limits
from ..._scenario.scenario import equipped_robot, tool_link
from ..motion.trajectory import Trajectory, conditions, read_trajectory
from ..search.space import check_search
from .inputs import check_sources
from .sections import CATEGORIES

if TYPE_CHECKING:
    from .study import Study

MAX_TRIGGERS = 5_000
MAX_STEPS = 200_000
ABSURD = 1e6


def check_study(study: Study) -> None:
    """Refuse a study that cannot be run as written, and settle the values that need its robot to be read."""
    _check_joints(study)
    _check_sizes(study)
    shared = ("gravity", "tool_point", "duration", "step")
    values.store(study, **{name: getattr(study._standing, name) for name in shared})
    _check_stops(study)
    if study.table:
        _check_table(study)
    if study.program:
        _check_program(study)
    _check_limits(study)
    values.store(study, sources=check_sources(study))
    if study.search:
        check_search(study)


def _check_joints(study: Study) -> None:
    for name, axis in study.joints.items():
        robot_of(study.model).joint_index(name, "joints", name)
        brake = axis.brake_on(name)
        if brake and brake.torque is None and not study.ideal_locks:
            problem = (
                "has no torque, so it is an ideal lock, and those understate a stop several times over. "
                'Give its torque, or ask for "ideal_locks: true".'
            )
            raise FieldError(("joints", name, "brake" if axis.brake else "motor_brake"), problem)
        for key in ("speed", "drive_torque", "deceleration", "rigid"):
            if getattr(axis, key) and robot_of(study.model).joint(name).mimic:
                problem = "means nothing for a joint that mimics another. Give it for its leader."
                raise FieldError(("joints", name, key), problem)
    if study.base.floating:
        raise FieldError(("base", "floating"), "is true, but a study is for a fixed arm. Leave it out.")


def _check_sizes(study: Study) -> None:
    """Refuse what no robot has, before it overflows or swamps the arm's own inertia."""
    given: dict[tuple[str, ...], Any] = {("base", "position"): study.base.position}
    given |= {(name,): values.vector(getattr(study, name), name) for name in ("gravity", "tool_point")}
    if study.payload:
        given |= {("payload", name): getattr(study.payload, name) for name in ("mass", "center", "inertia")}
    for path, value in given.items():
        if (size := np.abs(value).max()) > ABSURD:
            raise FieldError(
                path, f"reaches {size:g} in SI units, and the limit is {ABSURD:g}. Check its unit."
            )


def _check_stops(study: Study) -> None:
    for k, category in enumerate(study.categories):
        if isinstance(category, bool) or category not in CATEGORIES:
            raise FieldError(("categories", k), f"is {category!r}. Give 0, 1 or 2.")
    values.store(study, categories=tuple(sorted(map(int, study.categories))))
    if not study._chain:
        problem = (
            f'is "{tool_link(study._standing)}", which no driven joint moves. Name the arm\'s last link.'
        )
        raise FieldError(("tool",), problem)
    if not (study.table or study.program or study.search):
        problem = "is false and there is no program or search, so nothing stops. Give one of them."
        raise FieldError(("table",), problem)
    if study.duration < (least := 2 * (study.reaction_time + study._closing_time) + 10 * study.step):
        problem = f"is {study.duration:g} s, too short for the brakes to act. Give at least {least:g} s."
        raise FieldError(("duration",), problem)
    if study.duration / study.step > MAX_STEPS:
        problem = f"gives more than the limit of {MAX_STEPS:,} steps a stop. Give a longer one."
        raise FieldError(("step",), problem)
    for name in study._driven if max(study.categories) > 0 else ():
        if study._drive_torque(name) == math.inf:
            problem = "is missing, and the URDF gives no effort. Categories 1 and 2 need it."
            raise FieldError(("joints", name, "drive_torque"), problem)


def _check_table(study: Study) -> None:
    for k, name in enumerate(study._table_joints):
        robot_of(study.model).joint_index(name, "table", "joints", k)
        if name not in study._driven:
            problem = f'names "{name}", which has no drive. {choices(name, study._driven)}'
            raise FieldError(("table", "joints", k), problem)
        if study._speed(name) == math.inf:
            raise FieldError(("joints", name, "speed"), "is missing, and the URDF gives no velocity. Add it.")
    if study.payload is None and tuple(study._loads) != (1.0,):
        raise FieldError(("table", "loads"), "are shares of the payload, but there is none. Give one.")
    for k, pose in enumerate(study.table.poses):
        if pose.joint not in (None, *study._table_joints):
            valid = choices(pose.joint, study._table_joints)
            problem = f'names "{pose.joint}", which is not an axis of the table. {valid}'
            raise FieldError(("table", "poses", k, "joint"), problem)
        try:
            if pose.position is not None:
                model = equipped_robot(study._standing)
                require_within_limits(model, joint_values(model, pose.position, "q"))
        except FieldError as error:
            raise FieldError(("table", "poses", k, "position", *error.path[1:]), error.problem) from None


def _check_program(study: Study) -> None:
    trajectory, model = study.program.trajectory, equipped_robot(study._standing)
    if isinstance(trajectory, Trajectory) and trajectory.checked_for != conditions(model, study._driven):
        trajectory = trajectory.source
    if not isinstance(trajectory, Trajectory):
        if not isinstance(trajectory, str | os.PathLike):
            raise FieldError(("program", "trajectory"), f"is {trajectory!r}. Give a CSV file's path.")
        try:
            trajectory = read_trajectory(trajectory, model, study._driven)
        except InputError as error:
            raise FieldError(("program", "trajectory"), f"cannot be used: {error}") from None
        values.store(study, program=replace(study.program, trajectory=trajectory))
    if (count := trajectory.times[-1] / study.program.every) > MAX_TRIGGERS:
        problem = (
            f"gives {count:.3g} triggers in {trajectory.times[-1]:g} s; the limit is {MAX_TRIGGERS:,}. "
            'Give a longer time, or name the unit of the time column: "time [ms]".'
        )
        raise FieldError(("program", "every"), problem)
    if study.payload is None and study.program.load != 1:
        raise FieldError(("program", "load"), "is a share of the payload, but there is none. Give one.")
    for name, zone in study.program.keep_out.items():
        for k, link in enumerate(zone.ignore):
            robot_of(study.model).link_index(link, "program", "keep_out", name, "ignore", k)


def _check_limits(study: Study) -> None:
    needs = {
        "clearance": (study.program and study.program.keep_out, "program.keep_out"),
        "separation": (study.separation, "separation"),
        "brake_energy": (study._brakes, "a brake"),
        "holding_margin": (study._brakes, "a brake"),
    }
    for key, (present, needed) in needs.items():
        if getattr(study.limits, key) is not None and not present:
            raise FieldError(("limits", key), f"has nothing to judge. Give {needed}, or leave it out.")
    if isinstance(study.limits.brake_energy, Mapping):
        for name in study.limits.brake_energy.keys() - study._brakes:
            problem = f"is not a joint with a brake. {choices(name, study._brakes)}"
            raise FieldError(("limits", "brake_energy", name), problem)
