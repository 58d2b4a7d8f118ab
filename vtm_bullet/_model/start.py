"""A robot's starting positions and speeds, from what a user gives."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError
from .._common.values import Array
from .robot import Robot

JointValues = Mapping[str, float] | ArrayLike | None

# Limits and mimic ratios are often typed with few digits, or converted from degrees.
SLACK = 1e-9


def joint_values(robot: Robot, given: JointValues, name: str) -> Array:
    """Return positions (`name` is "q") or speeds ("v") in the order of `model.joint_names`.

    What a mapping leaves out is 0, except that a mimic joint follows its leader.
    """
    result = np.zeros(len(robot.joint_names))
    stated = set(robot.joint_names)
    if given is None or isinstance(given, Mapping):
        stated = set(given or ())
        for joint, value in (given or {}).items():
            result[robot.joint_index(joint, name, joint)] = values.number(value, name, joint)
    else:
        result = values.array(given, result.shape, name)
    if not any(joint.mimic for joint in robot.movable):
        return result
    right = robot.coupling.positions(result) if name == "q" else robot.coupling.speeds(result)
    for j, each in enumerate(robot.movable):
        if each.name not in stated:
            result[j] = right[j]
        elif each.mimic and abs(result[j] - right[j]) > SLACK:
            advice = f"Give {right[j]:.12g}, or leave it out."
            raise FieldError(
                (name, each.name), f'is {result[j]:g}, but the joint mimics "{each.mimic.joint}". {advice}'
            )
    return result


def require_within_limits(robot: Robot, q: Array) -> None:
    """Refuse a pose outside the joint limits, naming the joint."""
    for joint, position in zip(robot.movable, q, strict=True):
        if not joint.lower - SLACK <= position <= joint.upper + SLACK:
            unit = "m" if joint.kind == "prismatic" else "rad"
            problem = (
                f"is {position:g} {unit}, outside the joint's limits. "
                f"Start it between {joint.lower:g} and {joint.upper:g} {unit}."
            )
            raise FieldError(("q", joint.name), problem)
