"""The box that a search explores. A point of the unit cube, one axis for each varied input, is one stop."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._common.errors import FieldError
from ..._common.values import Array
from ..._model.start import joint_values, require_within_limits
from ..._scenario.scenario import equipped_robot
from ..study.inputs import covers
from .variables import AXES, VECTORS, is_motion, searched_categories, variables

if TYPE_CHECKING:
    from ..study.study import Study

Columns = dict[str, Array]

# A limit that no stop reaches [rad, or m].
FAR = 1e4


class Space:
    """The inputs of a study's search: all its `variables`, and the d of them that are `free`.

    A joint whose position the search does not name starts anywhere in its range. Next to a limit no brake
    could stop it in time, so it is `unbounded`: the changes in `lifted` let it run on, and the stop counts in full.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        self.variables = variables(study)
        self.free = [each for each in self.variables if each.low < each.high]
        named = [j for j in study._driven if any(covers(p, f"position.{j}") for p in study.search.vary)]
        limited = [j for j in equipped_robot(study._standing).movable if min(-j.lower, j.upper) < FAR]
        self.unbounded = [j.name for j in limited if j.name in study._driven and j.name not in named]
        self.lifted = {
            f"joints.{j.name}.limits": (-FAR, FAR)
            for j in limited
            if (j.mimic.joint if j.mimic else j.name) in self.unbounded
        }

    def columns(self, points: Array, speed: float = 1.0) -> Columns:
        """Return each input's values (N,) at the points (N, d), with all velocities scaled by `speed`."""
        found = {each.key: np.full(len(points), each.low) for each in self.variables}
        for each, x in zip(self.free, points.T, strict=True):
            found[each.key] = (1 - x) * each.low + x * each.high
        for joint in self.study._driven:
            found[f"velocity.{joint}"] *= speed
        return found | self._holding_torques(found)

    def changes(self, columns: Columns, k: int) -> dict[str, Any]:
        """Return stop k's inputs other than its motion, as `Study.with_values` takes them."""
        study = self.study
        found: dict[str, Any] = {key: float(x[k]) for key, x in columns.items() if not is_motion(key)}
        stated = (study.gravity, study.tool_point, study.payload.center if study.payload else None)
        for key, vector in zip(VECTORS, stated, strict=True):
            if vector and any(f"{key}.{axis}" in found for axis in AXES):
                found[key] = [found.pop(f"{key}.{axis}", x) for axis, x in zip(AXES, vector, strict=True)]
        if "payload.mass" in found and study.payload and study.payload.mass:
            share = found["payload.mass"] / study.payload.mass
            found["payload.inertia"] = (share * np.array(study.payload.inertia)).tolist()
        return found | self.lifted

    def _holding_torques(self, columns: Columns) -> Columns:
        """Return stated holding torques: unless varied they follow the sliding one, and are never below it."""
        found = {}
        for joint, axis in self.study.joints.items():
            key, brake = brake_key(self.study, joint), axis.motor_brake or axis.brake
            if brake is None or brake.holding_torque is None:
                continue
            if f"{key}.torque" in columns or f"{key}.holding_torque" in columns:
                torque = columns.get(f"{key}.torque", brake.torque)
                following = brake.holding_torque * (torque / brake.torque if brake.torque else 1.0)
                # The margin keeps rounding in the gear ratio from putting it below.
                least = torque * (brake.speed_curve[0][1] if brake.speed_curve else 1.0) * (1 + 1e-15)
                holding = columns.get(f"{key}.holding_torque", following)
                found[f"{key}.holding_torque"] = np.maximum(holding, least)
        return found


def brake_key(study: Study, joint: str) -> str:
    """Return the key under which a joint's brake is given."""
    return f"joints.{joint}.{'motor_brake' if study._axis(joint).motor_brake else 'brake'}"


def variant(study: Study, changes: Mapping[str, Any]) -> Study:
    """Return the study's arm with other values, without the parts that only choose which stops to try."""
    bare: dict[str, Any] = {"table": False, "program": None, "search": {}, "limits": {}, "sources": {}}
    return study.with_values({**bare, **changes})


def check_search(study: Study) -> None:
    """Refuse a search that names what the study lacks, or whose ranges hold values that cannot be."""
    searched = searched_categories(study)
    if extra := sorted(set(searched) - set(study.categories)):
        problem = f"holds {extra[0]}, which is not among the study's categories. Add it there."
        raise FieldError(("search", "categories"), problem)
    if (left := sorted(set(study.categories) - set(searched))) and not (study.table or study.program):
        problem = (
            f"leaves out {left[0]}, and no table or program tries it. Add it, or drop it from the study's."
        )
        raise FieldError(("search", "categories"), problem)
    for key, used in (("samples", 0 in searched), ("driven_samples", max(searched) > 0)):
        if getattr(study.search, key) is not None and not used:
            problem = "is for a category that is not searched: samples is for 0, driven_samples for 1 and 2."
            raise FieldError(("search", key), problem)
    if not study.search.vary:
        return
    space = Space(study)
    if not space.free:
        raise FieldError(
            ("search", "vary"), "fixes every input, so there is nothing to search. Give a range."
        )
    for end in (0.0, 1.0):
        _check_corner(space, space.columns(np.full((1, len(space.free)), end)))


def _check_corner(space: Space, columns: Columns) -> None:
    study, model = space.study, equipped_robot(space.study._standing)
    pose = dict(zip(model.joint_names, study._standing.q.tolist(), strict=True))
    leaders = {j.name: pose[j.name] for j in model.movable if not j.mimic}
    leaders |= {name: float(columns[f"position.{name}"][0]) for name in study._driven}
    try:
        require_within_limits(model, joint_values(model, leaders, "q"))
        variant(study, space.changes(columns, 0))
    except FieldError as error:
        key = ".".join(map(str, error.path))
        key = f"position.{error.path[1]}" if error.path[0] == "q" else key
        naming = [pattern for pattern in study.search.vary if covers(pattern, key)]
        raise FieldError(("search", "vary", *naming[-1:]), f"goes too far: {key} {error.problem}") from None
