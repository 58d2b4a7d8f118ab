"""Runs the stops at points of a search's space, and gives each one's figures."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from ..._model.model import model_of, robot_of
from ..._model.switches import Brake
from ..._scenario.scenario import Scenario, equipped_robot
from ..._simulate.sweep import general
from ..._simulate.sweep.fast.coverage import unmodelled
from ..._simulate.sweep.job import Job
from ..._simulate.sweep.stops import Stops, blank_stops
from ..._simulate.sweep.tool import tool_points
from ..._simulate.sweep.trails import Starts, Trails, fast_trails, general_paths
from ..cell.gauge import Gauge
from ..cell.separation import minimum_distance
from ..checks import rules
from ..stops.ramp import with_ramps
from ..stops.rows import FLAGS
from ..stops.stop import Steady, StopCase, is_limited, longest_ramp, power_cut, scenario_of
from ..study.arm import StudiedArm
from ..study.forms import payload_forms
from .batches import Batch, sweepable
from .space import Space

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
        self.space, self.study, self.category, self.speed = space, space.arm.study, category, speed
        self.arm = space.arm.with_values(space.lifted)
        self.gauge = Gauge(self.arm)
        self.farthest = self.gauge.farthest(payload_forms(self.study.payload))
        self.power_cut = _without_grippers(self.arm, power_cut(self.arm))
        self.batched = category == 0 and all(sweepable(space.arm, each.key) for each in space.variables)
        self.compiled = self.batched and not unmodelled(self.power_cut)
        self.reported = _figures(space)
        # The share of the way to a joint limit that a stop takes. Climbing it leads to stops that meet one.
        limited = [j.name for j in equipped_robot(self.power_cut).movable if is_limited(j)]
        rooms = [f"room.{name}" for name in limited] if self.compiled else ["room"] * bool(limited)
        self.figures = [*self.reported, *(Figure(name, "") for name in rooms)]

    def stops(self, points: Array) -> list[StopCase]:
        """Return the stops at the points (N, d) as ordinary ones, without ids."""
        columns = self.space.columns(points, self.speed)
        stops = [
            StopCase(category=self.category, motion=Steady(q, v), changes=self.space.changes(columns, k))
            for k, (q, v) in enumerate(zip(*self._motion(columns), strict=True))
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
        if self.batched:
            status, found = self._together(points)
        else:
            each = [self._alone(stop) for stop in self.stops(points)]
            status = np.concatenate([status for status, _ in each])
            found = np.vstack([found for _, found in each])
        found[status > 0] = np.inf
        fails = (status > 0) | (found > [each.limit or np.inf for each in self.figures]).any(axis=1)
        if self.study.separation and self.study.limits.separation is not None:
            fails |= minimum_distance(self.study.separation, found[:, 1])[1] > self.study.limits.separation
        return Outcomes(status, found, fails)

    def _motion(self, columns: Mapping[str, Array]) -> tuple[Array, Array]:
        """Return poses and speeds (N, n) at the stop signal."""
        q, v = (
            np.column_stack([columns[f"{kind}.{name}"] for name in self.arm.driven])
            for kind in ("position", "velocity")
        )
        return self.arm.poses(q), v @ self.arm.coupling.T

    def _together(self, points: Array) -> tuple[NDArray[np.int8], Array]:
        """Run category 0. Until the power is cut the speeds are constant, so that part needs no dynamics."""
        study, columns = self.study, self.space.columns(points, self.speed)
        batch = Batch(self.arm, columns)
        q, v = self._motion(columns)
        reaction = np.broadcast_to(batch.reaction_time, len(q))
        cut = q + v * reaction[:, None]
        beyond = (cut != cut.clip(*self.arm.robot.limits.T)).any(axis=1) & (cut != q).any(axis=1)
        cut[beyond], v[beyond] = q[beyond], 0.0
        job = Job.checked(self.power_cut, positions=cut, velocities=v, **batch.arguments())
        if self.compiled:
            ran, trails, left = fast_trails(job)
        else:
            ran, left = blank_stops(job.scenario, len(q), float), list(range(len(q)))
            trails = Trails(np.empty((0, 2 + 6 * q.shape[1])), np.zeros(len(q) + 1, np.intp))
        paths = general_paths(job, ran, left)
        time = np.where(v.any(axis=1) | (ran.stop_time > 0), reaction + ran.stop_time, 0.0)
        status = _statuses(ran)
        status[(status == 0) & (time > study.duration)] = STATUSES.index("moving")
        status[beyond] = STATUSES.index("limit")
        longest = {x.key: x.high for x in self.space.variables}.get("reaction_time", study.reaction_time)
        reacting = np.linspace(q, cut, 2 * self._pairs(longest) + 1, axis=1)
        tool = _tool_length(self.arm, reacting) + ran.tool_travel
        travel = self.farthest.along_pieces(*_joined(reacting, trails), tool)
        for k, path in zip(left, paths, strict=True):
            travel[k] = self.farthest.along(np.vstack([np.linspace(q[k], cut[k], 64), path]), tool[k])[0]
        return status, self._measure(batch, q, v, ran, time, travel)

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
        return _statuses(ran), self._measure(Batch(arm, {}), q, v, ran, time, travel)

    def _measure(self, batch: Batch, q: Array, v: Array, ran: Stops, time: Array, travel: Array) -> Array:
        """Return the figures (N, F) of stops that start at `q`, `v`, and go `travel` in `time`."""
        study, time = self.study, time + batch.arm.settling_time(self.category, v)
        end = np.where(np.isnan(ran.position), q, ran.position)
        room = np.where(end > q, *self.arm.robot.limits.T[::-1]) - q
        taken = np.divide(end - q, room, out=np.zeros_like(q), where=room != 0)
        found = {
            "distance": travel,
            "time": time,
            "room": taken.max(axis=1),
            **{f"room.{name}": each for name, each in zip(ran.joints, taken.T, strict=True)},
            **{f"brake_energy.{name}": ran.absorbed[name] for name in self.arm.brakes},
        }
        if self.arm.brakes:
            found["brake_energy"] = np.max([ran.absorbed[name] for name in self.arm.brakes], axis=0)
        if study.limits.holding_margin is not None:
            found["holding_margin"] = np.maximum(batch.holding_share(q), batch.holding_share(end))
        if given := study.separation:
            poses = np.linspace(
                q - v * given.detection_time, q, 2 * self._pairs(given.detection_time) + 1, axis=1
            )
            before = _tool_length(batch.arm, poses)
            before = self.farthest.along_pieces(
                poses.reshape(-1, q.shape[1]), poses.shape[1] * np.arange(len(q) + 1), before
            )
            walk = given.approach_speed * (given.detection_time + np.maximum(time, batch.reaction_time))
            margins = given.intrusion + given.person_uncertainty + given.robot_uncertainty
            found["separation"] = walk + before + travel + margins
        return np.column_stack([found[each.name] for each in self.figures]).astype(float)

    def _pairs(self, time: float) -> int:
        """Return how many pairs of chords follow the tool's path for this time [s], at any searched speed."""
        speeds = (max(-x.low, x.high) for x in self.space.variables if x.key.startswith("velocity."))
        return min(max(1, math.ceil(time * sum(speeds) / (2 * CHORD))), MOST_PAIRS)


def _without_grippers(arm: StudiedArm, scenario: Scenario) -> Scenario:
    """Return the scenario with each joint that never moves locked, and free of its leader and its limits.

    Compiled code takes neither a mimic joint nor a start on a limit, and a rigid gripper often has both.
    """
    robot = robot_of(scenario.model)
    still = [name for name, row in zip(robot.joint_names, arm.coupling, strict=True) if not row.any()]
    freed = (replace(robot.joint(name), mimic=None, lower=-math.inf, upper=math.inf) for name in still)
    return replace(
        scenario,
        model=model_of(robot.with_joints(freed)),
        switches={**scenario.switches, **{name: Brake(name, engaged=True) for name in still}},
        commands=[command for command in scenario.commands if command.switch not in still],
    )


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


def _tool_length(arm: StudiedArm, poses: Array) -> Array:
    """Return the length (N,) of the tool's path through the poses (N, K, n), of which there is an odd number.

    Chords fall short by a share that goes with their length squared, so  L = (4 L_fine − L_coarse) / 3.
    """
    tool = np.array([tool_points(arm.at_rest, each) for each in poses.swapaxes(0, 1)])
    fine, coarse = (np.linalg.norm(np.diff(each, axis=0), axis=1).sum(axis=0) for each in (tool, tool[::2]))
    return np.asarray((4 * fine - coarse) / 3)


def _joined(first: Array, trails: Trails) -> tuple[Array, Starts]:
    """Return each stop's `first` poses (N, K, n) and then its pieces' middles and ends, with where each stop starts."""
    N, K, n = first.shape
    later = trails.at_shares(np.array([0.5, 1.0])).reshape(-1, n)
    starts = 2 * trails.starts + K * np.arange(N + 1)
    early = np.zeros(starts[-1], dtype=bool)
    early[starts[:-1, None] + np.arange(K)] = True
    poses = np.empty((starts[-1], n))
    poses[early], poses[~early] = first.reshape(-1, n), later
    return poses, starts
