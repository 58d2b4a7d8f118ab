"""Runs the stops at points of a search's space, and gives each one's figures."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from ..._model.model import model_of, robot_of
from ..._model.switches import Brake
from ..._scenario.scenario import Scenario, equipped_robot
from ..._simulate.sweep.fast import runner as fast
from ..._simulate.sweep.sweep import Stops, sweep
from ..cell.separation import minimum_distance
from ..checks import rules
from ..stops.ramp import with_ramps
from ..stops.rows import FLAGS
from ..stops.stop import Steady, Stop, longest_ramp, scenario_of
from ..study.arm import Arm
from .batches import Batch, sweepable
from .chords import path_length
from .space import FAR, Space

STATUSES = ("rest", *FLAGS)
# Each chord of the tool's path spans at most this much of all joints' motion together [rad].
CHORD = 0.25
MOST_PAIRS = 64
BRAKES_ONLY = ("brake.torque", "brake.holding_torque", "brake.delay", "brake.rise")


@dataclass(frozen=True)
class Figure:
    """What a search measures of a stop. Larger is worse, so a holding margin is kept as its inverse."""

    name: str
    unit: str
    limit: float | None = None

    @property
    def inverted(self) -> bool:
        """Whether users see the inverse of what is kept."""
        return self.name == "holding_margin"


@dataclass(frozen=True)
class Outcomes:
    """N stops: `status` indexes `STATUSES`; `figures` (N, F) are infinite for a flagged one, which `fails`."""

    status: NDArray[np.int8]
    figures: Array
    fails: NDArray[np.bool_]


class Trials:
    """The stops of one category, with every velocity scaled by `speed`. Threads may share it."""

    def __init__(self, space: Space, category: int, speed: float = 1.0) -> None:
        self.space, self.study, self.category, self.speed = space, space.study, category, speed
        self.arm = Arm(self.study).with_values(space.lifted)
        # The inputs that `sweep` cannot vary from stop to stop.
        self.awkward = [each.key for each in space.variables if not sweepable(self.study, each.key)]
        self.batched = category == 0 and not self.awkward
        self.compiled = self.batched and fast.models(self.power_cut)
        self.reported = _figures(space)
        # The share of the way to a joint limit that a stop takes. Climbing it leads to stops that meet one.
        limited = [j.name for j in equipped_robot(self.power_cut).movable if min(-j.lower, j.upper) < FAR]
        rooms = [f"room.{name}" for name in limited] if self.compiled else ["room"] * bool(limited)
        self.figures = [*self.reported, *(Figure(name, "") for name in rooms)]

    @cached_property
    def power_cut(self) -> Scenario:
        """Category 0 from the instant at which the drives lose power."""
        study = self.arm.study
        # Compiled code takes neither a mimic joint nor a start on a limit, and a rigid gripper often has both.
        # As it never moves, each of its joints may as well be free of them, and locked.
        still = [
            name for name, row in zip(study.model.joints, self.arm.coupling, strict=True) if not row.any()
        ]
        links = tuple(
            replace(link, joint=replace(link.joint, mimic=None, lower=-math.inf, upper=math.inf))
            if link.joint and link.joint.name in still
            else link
            for link in robot_of(study.model).links
        )
        switches = study._brakes | {name: Brake(name, engaged=True) for name in still}
        return replace(
            study._standing,
            model=model_of(replace(robot_of(study.model), links=links)),
            switches=switches,
            commands=[(0.0, "engage", name) for name in study._brakes if name not in still],
        )

    def stops(self, points: Array) -> list[Stop]:
        """Return the stops at the points (N, d) as ordinary ones, without ids."""
        columns = self.space.columns(points, self.speed)
        stops = [
            Stop(
                id="",
                category=self.category,
                motion=Steady(q, v),
                load=1.0,
                changes=self.space.changes(columns, k),
            )
            for k, (q, v) in enumerate(zip(*self._motion(columns), strict=True))
        ]
        return self._with_ramps(stops) if self.category else stops

    def _with_ramps(self, stops: list[Stop]) -> list[Stop]:
        """Ramps are slow to find one by one, so stops that differ only in motion and brakes find them together."""
        groups: dict[str, tuple[dict[str, Any], list[Stop]]] = {}
        for stop in stops:
            changes = {key: x for key, x in stop.changes.items() if not key.endswith(BRAKES_ONLY)}
            groups.setdefault(repr(changes), (changes, []))[1].append(stop)
        ramps = {
            stop.motion: stop.ramp
            for changes, alike in groups.values()
            for stop in with_ramps(self.arm.with_values(changes), alike)
        }
        # Slower brakes leave less of the duration for the ramp.
        fits = [ramps[stop.motion] <= longest_ramp(self.arm.with_values(stop.changes)) for stop in stops]
        return [
            replace(stop, ramp=ramps[stop.motion] if ok else math.inf)
            for stop, ok in zip(stops, fits, strict=True)
        ]

    def run(self, points: Array) -> Outcomes:
        """Return what comes of the stops at the points (N, d)."""
        if self.batched:
            status, found = self._together(points)
        else:
            each = [self._alone(stop) for stop in self.stops(points)]
            status = np.concatenate([status for status, _ in each])
            found = np.vstack([found for _, found in each])
        found[status > 0] = np.inf
        fails = (status > 0) | (found > [each.limit or np.inf for each in self.figures]).any(axis=1)
        if self.study.limits.separation is not None:
            fails |= minimum_distance(self.study.separation, found[:, 1])[1] > self.study.limits.separation
        return Outcomes(status, found, fails)

    def _motion(self, columns: Mapping[str, Array]) -> tuple[Array, Array]:
        """Return poses and speeds (N, n) at the stop signal."""
        driven = self.study._driven
        speeds = np.column_stack([columns[f"velocity.{name}"] for name in driven])
        q = np.tile(self.study._standing.q, (len(speeds), 1))
        q[:, self.arm.driven] = np.column_stack([columns[f"position.{name}"] for name in driven])
        return self.arm.coupled(q), speeds @ self.arm.coupling.T

    def _together(self, points: Array) -> tuple[NDArray[np.int8], Array]:
        """Run category 0. Until the power is cut the speeds are constant, so that part needs no dynamics."""
        study, columns = self.study, self.space.columns(points, self.speed)
        batch = Batch(self.arm, columns)
        q, v = self._motion(columns)
        reaction = columns.get("reaction_time", np.full(len(q), study.reaction_time))
        cut = q + v * reaction[:, None]
        beyond = (cut != cut.clip(*self.arm.model.limits.T)).any(axis=1) & (cut != q).any(axis=1)
        cut[beyond], v[beyond] = q[beyond], 0.0
        ran = sweep(
            self.power_cut,
            positions=cut,
            velocities=v,
            **batch.arguments(),
            workers=1,
            specialize=True,
            progress=False,
        )
        time = np.where(v.any(axis=1) | (ran.stop_time > 0), reaction + ran.stop_time, 0.0)
        status = _statuses(ran)
        status[(status == 0) & (time > study.duration)] = STATUSES.index("moving")
        status[beyond] = STATUSES.index("limit")
        longest = next(
            (x.high for x in self.space.variables if x.key == "reaction_time"), study.reaction_time
        )
        travel = path_length(study, q, cut, self._pairs(longest)) + ran.tool_travel
        return status, self._measure(batch, q, v, ran, time, travel)

    def _alone(self, stop: Stop) -> tuple[NDArray[np.int8], Array]:
        arm = self.arm.with_values(stop.changes)
        if math.isinf(stop.ramp):
            return np.array([STATUSES.index("overload")], np.int8), np.zeros((1, len(self.figures)))
        ran = sweep([scenario_of(arm, replace(stop, changes={}))], workers=1, progress=False)
        q, v, _ = stop.motion.at(np.zeros(1))
        return _statuses(ran), self._measure(Batch(arm, {}), q, v, ran, ran.stop_time, ran.tool_travel)

    def _measure(self, batch: Batch, q: Array, v: Array, ran: Stops, time: Any, travel: Any) -> Array:
        """Return the figures (N, F) of stops that start at `q`, `v`, and whose tool goes `travel` in `time`."""
        study = self.study
        end = np.where(np.isnan(ran.position), q, ran.position)
        room = np.where(end > q, *self.arm.model.limits.T[::-1]) - q
        taken = np.divide(end - q, room, out=np.zeros_like(q), where=room != 0)
        found = {
            "distance": travel,
            "time": time,
            "room": taken.max(axis=1),
            **{f"room.{name}": each for name, each in zip(ran.joints, taken.T, strict=True)},
            **{f"brake_energy.{name}": ran.absorbed[name] for name in study._brakes},
        }
        if study._brakes:
            found["brake_energy"] = np.max([ran.absorbed[name] for name in study._brakes], axis=0)
        if study.limits.holding_margin is not None:
            found["holding_margin"] = np.maximum(batch.holding_share(q), batch.holding_share(end))
        if given := study.separation:
            before = path_length(
                batch.study, q - v * given.detection_time, q, self._pairs(given.detection_time)
            )
            walk = given.approach_speed * (given.detection_time + np.maximum(time, batch.reaction_time))
            margins = given.intrusion + given.person_uncertainty + given.robot_uncertainty
            found["separation"] = walk + before + travel + margins
        return np.column_stack([found[each.name] for each in self.figures]).astype(float)

    def _pairs(self, time: float) -> int:
        """Return how many pairs of chords follow the tool's path for this time [s], at any searched speed."""
        speeds = (max(-x.low, x.high) for x in self.space.variables if x.key.startswith("velocity."))
        return min(max(1, math.ceil(time * sum(speeds) / (2 * CHORD))), MOST_PAIRS)


def _statuses(ran: Stops) -> NDArray[np.int8]:
    return (ran.status[:, None] == np.array(STATUSES)).argmax(axis=1).astype(np.int8)


def _figures(space: Space) -> list[Figure]:
    """Return distance, time, brake energy, and whatever else the study limits or asks for."""
    study = space.study
    found = {"distance": Figure("distance", "m"), "time": Figure("time", "s")}
    if study._brakes:
        found["brake_energy"] = Figure("brake_energy", "J")
    for rule in rules(study):
        if rule.name != "clearance" and not rule.implied:
            limit = rule.limit if rule.bound == "at most" else 1 / rule.limit
            found[rule.name] = Figure(rule.name, rule.unit, limit)
    if study.separation:
        found["separation"] = Figure("separation", "m", study.limits.separation)
    return list(found.values())
