"""The box that a search explores. A point of the unit cube, one axis for each varied input, is one stop."""

from __future__ import annotations

import numpy as np

from ..._common.errors import FieldError
from ..._common.values import Array
from ..._model.start import require_within_limits
from ..._model.switches import creeping_torque, following_holding_torque
from ..stops.stop import is_limited, lifted
from ..study.arm import StudiedArm, geared
from ..study.inputs import covers
from ..study.keys import searched_categories
from ..study.sections import Search
from .variables import AXES, VECTORS, is_motion, variables

Columns = dict[str, Array]


class Space:
    """The inputs of a study's search: all its `variables`, and the d of them that are `free`.

    A joint whose position the search does not name starts anywhere in its range. Next to a limit no brake
    could stop it in time, so it is `unbounded`: the changes in `lifted` let it run on, and the stop counts in full.
    """

    def __init__(self, arm: StudiedArm, search: Search) -> None:
        self.arm, self.search = arm, search
        self.variables = variables(arm.study)
        self.free = [each for each in self.variables if each.low < each.high]
        self.named = named = [j for j in arm.driven if any(covers(p, f"position.{j}") for p in search.vary)]
        limited = [j.name for j in arm.robot.movable if is_limited(j)]
        self.unbounded = [name for name in limited if name in arm.driven and name not in named]
        self.lifted = lifted(arm, self.unbounded)

    def columns(self, points: Array, speed: float = 1.0) -> Columns:
        """Return each input's values (N,) at the points (N, d), with all velocities scaled by `speed`."""
        found = {each.key: np.full(len(points), each.low) for each in self.variables}
        for each, x in zip(self.free, points.T, strict=True):
            found[each.key] = (1 - x) * each.low + x * each.high
        for joint in self.arm.driven:
            found[f"velocity.{joint}"] *= speed
        return found | self._holding_torques(found)

    def changes(self, columns: Columns, k: int) -> dict[str, object]:
        """Return stop k's inputs other than its motion, as `Study.with_values` takes them."""
        study = self.arm.study
        found: dict[str, object] = {key: float(x[k]) for key, x in columns.items() if not is_motion(key)}
        stated = (study.gravity, study.tool_point, study.payload.center if study.payload else None)
        for key, vector in zip(VECTORS, stated, strict=True):
            if vector and any(f"{key}.{axis}" in found for axis in AXES):
                found[key] = [found.pop(f"{key}.{axis}", x) for axis, x in zip(AXES, vector, strict=True)]
        if "payload.mass" in found and study.payload and study.payload.mass:
            share = float(columns["payload.mass"][k]) / study.payload.mass
            found["payload.inertia"] = (share * np.array(study.payload.inertia)).tolist()
        return found | self.lifted

    def _holding_torques(self, columns: Columns) -> Columns:
        """Return stated holding torques: unless varied they follow the sliding one, and are never below it."""
        found = {}
        for joint, axis in self.arm.axes.items():
            key, data = axis.brake_key, axis.given.motor_brake or axis.given.brake
            if data is None or data.torque is None or data.holding_torque is None:
                continue
            if f"{key}.torque" in columns or f"{key}.holding_torque" in columns:
                brake, torque = geared(data, joint), np.asarray(columns.get(f"{key}.torque", data.torque))
                holding = columns.get(f"{key}.holding_torque", following_holding_torque(brake, torque))
                # The margin keeps rounding in the gear ratio from putting it below.
                least = creeping_torque(brake, torque) * (1 + 1e-15)
                found[f"{key}.holding_torque"] = np.maximum(holding, least)
        return found


def check_search(arm: StudiedArm, search: Search) -> None:
    """Refuse a search that names what the study lacks, or whose ranges hold values that cannot be."""
    study, searched = arm.study, searched_categories(arm.study)
    if extra := sorted(set(searched) - set(study.categories)):
        problem = f"holds {extra[0]}, which is not among the study's categories. Add it there."
        raise FieldError(("search", "categories"), problem)
    if (left := sorted(set(study.categories) - set(searched))) and not (study.table or study.program):
        problem = (
            f"leaves out {left[0]}, and no table or program tries it. Add it, or drop it from the study's."
        )
        raise FieldError(("search", "categories"), problem)
    for key, used in (("samples", 0 in searched), ("driven_samples", max(searched) > 0)):
        if getattr(search, key) is not None and not used:
            problem = "is for a category that is not searched: samples is for 0, driven_samples for 1 and 2."
            raise FieldError(("search", key), problem)
    if not search.vary:
        return
    space = Space(arm, search)
    if not space.free:
        raise FieldError(
            ("search", "vary"), "fixes every input, so there is nothing to search. Give a range."
        )
    for end in (0.0, 1.0):
        _check_corner(space, space.columns(np.full((1, len(space.free)), end)))


def _check_corner(space: Space, columns: Columns) -> None:
    arm = space.arm
    q = arm.poses(np.array([columns[f"position.{name}"][0] for name in arm.driven]))
    try:
        require_within_limits(arm.robot, q)
        arm.with_values(space.changes(columns, 0))
    except FieldError as error:
        key = ".".join(map(str, error.path))
        key = f"position.{error.path[1]}" if error.path[0] == "q" else key
        naming = [pattern for pattern in space.search.vary if covers(pattern, key)]
        raise FieldError(("search", "vary", *naming[-1:]), f"goes too far: {key} {error.problem}") from None
