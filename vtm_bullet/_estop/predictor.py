"""Where an arm would stop from its present state, and how fast it may go, quickly enough for a control loop."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError, InputError, listed, warn
from .._common.files import PathLike
from .._common.values import Array
from .._model.model import robot_of
from .._simulate.sweep.fast.runner import FastPath
from .._simulate.sweep.job import Job
from .cell.bodies import all_forms
from .cell.gauge import Gauge
from .cell.separation import minimum_distance, protective_distances
from .checks import rules
from .doubts.gather import doubts, still_open
from .shares import MOST_AT_ONCE, TOGETHER, greatest_share
from .stops.followed import Stopped
from .stops.lanes import lanes_of
from .stops.rows import simulated
from .stops.slowing import Slowing, least_ramps
from .stops.steady import STATUSES, SteadyStops, steady_stops
from .stops.stop import HAIR, Steady, StopCase
from .study.arm import StudiedArm
from .study.study import Study
from .validation import require_inertia

# A joint that is farther past a limit than this [rad, or m] is taken for a mistake in units.
OVERRUN = 0.1


@dataclass(frozen=True, eq=False)
class Prediction:
    """One stop, from a signal that comes now. Unless `status` is "rest", `position` is NaN and all else infinite.

    Attributes:
        status: "rest"; "moving" if it never ends; "limit" if a joint meets its limit; or "overload" if the
            drives cannot stop along the path.
        position: (n,) the pose at rest.
        stop_time: Until the whole arm stays at rest, with the reaction time and any settling time [s].
        tool_travel: The length of the tool point's path [m].
    """

    status: str
    position: Array
    stop_time: float
    tool_travel: float


def _flagged(status: str, joints: int) -> Prediction:
    return Prediction(status, np.full(joints, np.nan), math.inf, math.inf)


class StopPredictor:
    """Predicts the stops of a study's arm, with its full payload, from any pose and speed.

    It is a research tool and no safety function. The arm is taken to keep its speeds until its drives react.

        predictor = StopPredictor(study, category=0)
        v *= predictor.speed_limit(q, v)

    Args:
        study: A `Study`, a study file, or a bundled study's name.
        category: The stop category, which must be among the study's.
    """

    def __init__(self, study: Study | PathLike, category: int = 0) -> None:
        study = study if isinstance(study, Study) else Study.load(study)
        if isinstance(category, bool) or category not in study.categories:
            problem = f"is {category!r}. Give one of the study's: {listed([*map(str, study.categories)])}."
            raise FieldError(("category",), problem)
        robot_of(study.model).require_sound()
        self._arm = arm = StudiedArm(study)
        category = int(category)
        require_inertia(arm)
        self._lanes, self._category, self._gauge = lanes_of(arm), category, Gauge(arm)
        if self._lanes.obstacles:
            problem = (
                "a predictor needs compiled code, which cannot model an ideal lock or a moving mimic joint"
            )
            raise InputError(f"{study.source or 'The study'}: {problem}, or more than 16 joints.")
        for doubt in still_open(study, doubts(arm)):
            warn(doubt.message, depth=1)
        self._forms, self._rules = tuple(all_forms(study)), rules(study)
        self._farthest, self._zoned = self._gauge.farthest(self._forms), any(x.zones for x in self._rules)
        job = Job(self._lanes.power_cut, MOST_AT_ONCE, {})
        self._one, self._several = (FastPath(job, announce=True, lanes=k) for k in (1, TOGETHER))
        self._rows = self._one.table(job).view(float).reshape(MOST_AT_ONCE, -1)
        self._ramp_times = np.array([arm.axes[name].ramp_time or 0.0 for name in arm.driven])
        self._settles = any(axis.settling_times[category] for axis in arm.axes.values())
        self._capacity = arm.holding_capacity(arm.holding_torques())
        self._still = ~arm.coupling.any(axis=1)
        # Everything compiles now, and not in the user's loop.
        q = np.where(
            np.isfinite(arm.limits).all(axis=0), np.nan_to_num(arm.limits / 2).sum(axis=0), arm.at_rest.q
        )
        v = arm.coupling.sum(axis=1) * 1e-3
        self._last_size = math.inf  # of the speeds at the last limit
        self.speed_limit(q, v)
        self._farthest.straight(q[None], q[None])
        simulated(arm, StopCase(category=0, motion=Steady(q, v)))

    def predict(self, q: ArrayLike, v: ArrayLike) -> Prediction:
        """Return the stop for a signal that comes in this state.

        Args:
            q: The joints' positions (n,), in the order of the model's `joints`.
            v: Their speeds (n,).
        """
        q, v, beyond = self._state(q, v)
        if beyond:
            return _flagged("limit", q.size)
        ran, exact = self._stops(q, v, with_trails=False)
        if ran.status[0]:
            return _flagged(STATUSES[ran.status[0]], q.size)
        tool = exact[0].tool_travel if exact else self._tool_travel(q, ran)[0]
        return Prediction("rest", ran.position[0].copy(), float(self._time(v, ran)[0]), float(tool or 0.0))

    def speed_limit(self, q: ArrayLike, v: ArrayLike, *, separation: float | None = None) -> float:
        """Return the greatest share of `v`, from 0 to 1, up to which a stop ends properly and meets the study's limits.

        The stop at that share was run, and one that is 0.002 faster fails. It is 0 if the slowest stop fails.

        Args:
            q: The joints' positions (n,), in the order of the model's `joints`.
            v: The speeds (n,) that are wanted.
            separation: How far the nearest person is from the arm [m]. The protective separation distance Sp
                must be no greater. It needs the study's `separation`.
        """
        (q, v, beyond), study = self._state(q, v), self._arm.study
        if separation is not None and not study.separation:
            raise FieldError(
                ("separation",), "needs the study's own \"separation\", for the person's speed. Add it."
            )
        nobody = separation is None or (isinstance(separation, float) and separation == math.inf)
        room = math.inf if nobody else values.number(separation, "separation")
        if beyond:
            return 0.0
        # In a control loop the last limit, as a speed, is nearly this one.
        size = float(np.abs(v).sum())
        share = greatest_share(
            lambda shares: self._excess(q.repeat(len(shares), axis=0), shares[:, None] * v, room),
            guess=self._last_size / size if size else math.inf,
        )
        self._last_size = share * size if share < 1 else math.inf
        return share

    def _state(self, q: ArrayLike, v: ArrayLike) -> tuple[Array, Array, bool]:
        """Return a checked pose within the limits and its speeds, each (1, n), and whether it lay beyond them."""
        lower, upper = self._lanes.limits
        q, v = values.array(q, self._still.shape, "q"), values.array(v, self._still.shape, "v")
        inside = np.minimum(np.maximum(q, lower), upper)
        overrun = np.abs(q - inside)
        if (most := overrun.max()) > OVERRUN:
            j = int(overrun.argmax())
            problem = f"is {q[j]:g}, outside the limits of {lower[j]:g} to {upper[j]:g}. Give it in SI."
            raise FieldError(("q", self._arm.robot.joint_names[j]), problem)
        return inside[None], np.where(self._still, 0.0, v)[None], bool(most > HAIR)

    def _stops(self, q: Array, v: Array, *, with_trails: bool) -> tuple[SteadyStops, dict[int, Stopped]]:
        """Return the stops from the states (N, n), and those of them that took the general path."""
        arm, category = self._arm, self._category
        ramps = np.zeros(len(q))
        if category:
            slowing, speeds = Slowing.steady(arm, 1.0, q, v), v[:, arm.columns]
            limits = slowing.limits[:, len(arm.columns) :]
            ramps = slowing.shortest(
                least_ramps(arm, speeds, speeds != 0, self._ramp_times, limits), few=True
            )
        path, reaction, exact = self._one if len(q) == 1 else self._several, arm.study.reaction_time, {}
        table = np.ndarray(len(q), path.template.dtype, self._rows[: len(q)].copy())
        ran = steady_stops(arm, category, table, q, v, reaction, ramps, path=path, with_trails=with_trails)
        for k in ran.unanswered.nonzero()[0].tolist():
            exact[k] = stop = simulated(
                arm, StopCase(category=category, motion=Steady(q[k], v[k]), ramp=ramps[k])
            )
            ran.status[k], ran.time[k], ran.position[k] = (
                STATUSES.index(stop.status),
                stop.stop_time,
                stop.poses[-1],
            )
            ran.absorbed[k] = stop.absorbed
        return ran, exact

    def _time(self, v: Array, ran: SteadyStops) -> Array:
        return ran.time + self._arm.settling_time(self._category, v) if self._settles else ran.time

    def _tool_travel(self, q: Array, ran: SteadyStops) -> Array:
        return self._farthest.straight(q, ran.released, tool_only=True) + ran.tool_travel

    def _excess(self, q: Array, v: Array, room: float) -> Array:
        """Return (N,) by how much each stop is beyond the limit that it meets least well; infinite if it is flagged."""
        arm, study = self._arm, self._arm.study
        apart = study.separation and (room < math.inf or study.limits.separation)
        ran, exact = self._stops(q, v, with_trails=bool(study.limits.distance or apart or self._zoned))
        ended = ran.status == 0
        time, travel = np.where(ended, self._time(v, ran), 0.0), np.zeros(len(q))
        if study.limits.distance or apart:
            travel = self._farthest.onwards(q, ran.released, ran.trails, self._tool_travel(q, ran))
            for k, stop in exact.items():
                travel[k] = self._farthest.along(stop.poses)[0]
        found = [np.where(ended, -1.0, np.inf)]
        if apart and (given := study.separation):
            stopping = np.maximum(time, study.reaction_time)
            before = self._farthest.straight(q - v * given.detection_time, q)
            Sp = protective_distances(given, stopping, before, travel)
            found += [Sp - room]
            if study.limits.separation:
                found += [np.maximum(Sp, minimum_distance(given, stopping)[1]) - study.limits.separation]
        nearest = self._clearances(q, ran, exact) if self._zoned else []
        for rule in self._rules:
            kind, _, joint = rule.name.partition(".")
            if rule.zones:
                found += [
                    rule.limit
                    - np.array([min(each[name, False][0] for name in rule.zones) for each in nearest])
                ]
            elif kind == "holding_margin":
                margin = self._holding_margin(q, np.where(ended[:, None], ran.position, q))
                found += [np.where(margin < rule.limit, np.inf, -1.0)]
            elif kind == "brake_energy":
                energy = ran.absorbed[:, arm.robot.joint_index(joint)] if joint else ran.absorbed.max(axis=1)
                found += [energy / rule.limit - 1]
            else:
                found += [{"time": time, "distance": travel}[kind] - rule.limit]
        return np.asarray(np.max(found, axis=0))

    def _holding_margin(self, q: Array, end: Array) -> Array:
        poses, arm = np.concatenate([q[:1], end])[None], self._arm
        still = np.zeros(poses.shape)
        margins = arm.holding_margin(
            self._capacity, self._lanes.torques(self._lanes.masses(1.0), poses, still, still)[0]
        )
        return np.asarray(np.minimum(margins[0], margins[1:]))

    def _clearances(self, q: Array, ran: SteadyStops, exact: dict[int, Stopped]) -> list[Any]:
        from .cell.compiled.paths import poses_at  # Imports numba.

        keep_out, step, found = self._gauge.keep_out(self._forms), self._arm.study.step, []
        # Distances well above every limit need not be known.
        within = dict.fromkeys(
            self._gauge.targets, max(rule.limit for rule in self._rules if rule.zones) + 0.05
        )
        for k in range(len(q)):
            pieces = ran.trails.of(k)
            later = poses_at(
                pieces, np.array(ran.released[k]), step, math.ceil(pieces[-1:, :2].sum() / step) + 1
            )
            poses = exact[k].poses if k in exact else np.vstack([q[k], later])
            found.append(keep_out.least(poses, within=within))
        return found
