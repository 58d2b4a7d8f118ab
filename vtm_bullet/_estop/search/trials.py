"""Runs the stops at points of a search's space, and gives each one's figures."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from ..._scenario.scenario import equipped_robot
from ..._simulate.sweep import general
from ..._simulate.sweep.job import Job
from ..._simulate.sweep.stops import Stops
from ..cell.gauge import Gauge
from ..cell.separation import minimum_distance, protective_distances
from ..cell.travel import Farthest
from ..checks import rules
from ..stops.lanes import lanes_of
from ..stops.ramp import with_ramps
from ..stops.steady import STATUSES as STATUSES
from ..stops.steady import steady_stops
from ..stops.stop import Steady, StopCase, is_limited, longest_ramp, scenario_of
from ..study.forms import payload_forms
from .batches import Batch, sweepable
from .space import Space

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
        self.space, self.study, self.category, self.speed = space, space.arm.study, category, speed
        self.arm = space.arm.with_values(space.lifted)
        self.gauge = Gauge(self.arm)
        self.farthest = self.gauge.farthest(payload_forms(self.study.payload))
        lanes = lanes_of(self.arm)
        self.compiled = not lanes.obstacles and all(
            sweepable(space.arm, each.key) for each in space.variables
        )
        self.reported = _figures(space)
        # The share of the way to a joint limit that a stop takes. Climbing it leads to stops that meet one.
        limited = [j.name for j in equipped_robot(lanes.power_cut).movable if is_limited(j)]
        rooms = [f"room.{name}" for name in limited] if self.compiled else ["room"] * bool(limited)
        self.figures = [*self.reported, *(Figure(name, "") for name in rooms)]

    def stops(self, points: Array) -> list[StopCase]:
        """Return the stops at the points (N, d) as ordinary ones, without ids."""
        columns = self.space.columns(points, self.speed)
        stops = [
            StopCase(category=self.category, motion=Steady(q, v), changes=self.space.changes(columns, k))
            for k, (q, v) in enumerate(zip(*self.motion(columns), strict=True))
        ]
        return self._with_ramps(stops) if self.category else stops

    def _with_ramps(self, stops: list[StopCase]) -> list[StopCase]:
        """Ramps are slow to find one by one, so stops that differ only in motion and brakes find them together."""
        groups: dict[str, tuple[dict[str, object], list[StopCase]]] = {}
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
        if self.compiled:
            status, found, left = self._together(points)
            for k, stop in zip(left, self.stops(points[left]) if left else (), strict=True):
                (status[k],), (found[k],) = self._alone(stop)
        else:
            each = [self._alone(stop) for stop in self.stops(points)]
            status = np.concatenate([status for status, _ in each])
            found = np.vstack([found for _, found in each])
        found[status > 0] = np.inf
        fails = (status > 0) | (found > [each.limit or np.inf for each in self.figures]).any(axis=1)
        if self.study.separation and self.study.limits.separation is not None:
            fails |= minimum_distance(self.study.separation, found[:, 1])[1] > self.study.limits.separation
        return Outcomes(status, found, fails)

    def motion(self, columns: Mapping[str, Array]) -> tuple[Array, Array]:
        """Return poses and speeds (N, n) at the stop signal."""
        q, v = (
            np.column_stack([columns[f"{kind}.{name}"] for name in self.arm.driven])
            for kind in ("position", "velocity")
        )
        return self.arm.poses(q), v @ self.arm.coupling.T

    def _together(self, points: Array) -> tuple[NDArray[np.int8], Array, list[int]]:
        """Run stops in the vector lanes. Return their statuses, their figures, and those that need the general path."""
        arm, columns = self.arm, self.space.columns(points, self.speed)
        batch, lanes, (q, v) = Batch(arm, columns), lanes_of(arm), self.motion(columns)
        job = Job.checked(lanes.power_cut, positions=q, **batch.arguments())
        table = lanes.path.table(job)
        ramps = batch.ramps(job, table, q, v) if self.category else 0.0
        ran = steady_stops(arm, self.category, table, q, v, batch.reaction_time, ramps)
        tool = self.farthest.straight(q, ran.released, tool_only=True) + ran.tool_travel
        travel = self.farthest.onwards(q, ran.released, ran.trails, tool)
        end = np.where(ran.status[:, None] > 0, q, ran.position)
        found = self._measure(batch, q, v, end, ran.absorbed, ran.time, travel)
        return ran.status, found, np.flatnonzero(ran.unanswered).tolist()

    def _alone(self, stop: StopCase) -> tuple[NDArray[np.int8], Array]:
        arm = self.arm.with_values(stop.changes)
        if math.isinf(stop.ramp):
            return np.array([STATUSES.index("overload")], np.int8), np.zeros((1, len(self.figures)))
        paths: list[Array] = []
        ran = general.run_stops({0: Job(scenario_of(arm, replace(stop, changes={})), 1, {})}, paths)
        q, v, _ = stop.motion.at(np.zeros(1))
        time, travel = (
            ran.stop_time.astype(float),
            np.maximum(ran.tool_travel, self.farthest.along(paths[0])[0]),
        )
        absorbed = np.array([[ran.absorbed[name][0] if name in arm.brakes else 0.0 for name in ran.joints]])
        end = np.where(np.isnan(ran.position), q, ran.position)
        return _statuses(ran), self._measure(Batch(arm, {}), q, v, end, absorbed, time, travel)

    def _measure(
        self, batch: Batch, q: Array, v: Array, end: Array, absorbed: Array, time: Array, travel: Array
    ) -> Array:
        """Return the figures (N, F) of stops that start at `q`, `v`, and go `travel` in `time`."""
        study, time = self.study, time + batch.arm.settling_time(self.category, v)
        energies = dict(zip(self.arm.robot.joint_names, absorbed.T, strict=True))
        room = np.where(end > q, *self.arm.robot.limits.T[::-1]) - q
        taken = np.divide(end - q, room, out=np.zeros_like(q), where=room != 0)
        found = {
            "distance": travel,
            "time": time,
            "room": taken.max(axis=1),
            **{f"room.{name}": each for name, each in zip(energies, taken.T, strict=True)},
            **{f"brake_energy.{name}": energies[name] for name in self.arm.brakes},
        }
        if self.arm.brakes:
            found["brake_energy"] = absorbed.max(axis=1)
        if study.limits.holding_margin is not None:
            found["holding_margin"] = np.maximum(batch.holding_share(q), batch.holding_share(end))
        if given := study.separation:
            moved = batch.arm.study.tool_point != study.tool_point
            farthest = Farthest(batch.arm, payload_forms(study.payload)) if moved else self.farthest
            before = farthest.straight(q - v * given.detection_time, q)
            found["separation"] = protective_distances(
                given, np.maximum(time, batch.reaction_time), before, travel
            )
        return np.column_stack([found[each.name] for each in self.figures]).astype(float)


def _statuses(ran: Stops) -> NDArray[np.int8]:
    return np.asarray((ran.status[:, None] == np.array(STATUSES)).argmax(axis=1).astype(np.int8))


def _figures(space: Space) -> list[Figure]:
    """Return distance, time, brake energy, and whatever else the study limits or asks for."""
    study = space.arm.study
    found = {"distance": Figure("distance", "m"), "time": Figure("time", "s")}
    if space.arm.brakes:
        found["brake_energy"] = Figure("brake_energy", "J")
    for rule in rules(study):
        if not rule.zones and not rule.implied:
            limit = rule.limit if rule.bound == "at most" else 1 / rule.limit
            found[rule.name] = Figure(rule.name, rule.unit, limit)
    if study.separation:
        found["separation"] = Figure("separation", "m", study.limits.separation)
    return list(found.values())
