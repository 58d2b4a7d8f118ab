"""The general path: one full run for each stop, summarised from its record."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..._common.errors import InputError, PlacedError, SimulationError
from ..._common.values import Array
from ..._mechanism.timeline import tick
from ..._scenario.result import BASE_COLUMNS, Result
from ..._scenario.scenario import Scenario, started_at
from .job import Job
from .stops import Stops, blank_stops, set_apart
from .tool import tool_points

# Slower than this [rad/s, or m/s] is rounding error in a joint that is held.
STILL = 1e-9


class StopError(PlacedError):
    """The stop whose number is `place` has a `problem`."""

    def __str__(self) -> str:
        return f"Stop {super().__str__()}"


class RefusedStop(StopError, InputError):
    """Its inputs are wrong."""


class FailedStop(StopError, SimulationError):
    """Its motion cannot be followed."""


def run_stops(jobs: Mapping[int, Job], paths: list[Array] | None = None) -> Stops:
    """Return the summaries of jobs of one stop each. Their keys name them in an error.

    `paths` gets each one's poses (N, n), one for each step.
    """
    from ..run import simulate  # Imports numba, which the fast path does without.

    stops = blank_stops(next(iter(jobs.values())).scenario, len(jobs), np.float64)
    for k, (number, job) in enumerate(jobs.items()):
        try:
            scenario = _scenario_of(job)
            result = simulate(scenario, engine="standalone", until_rest=True)
        except (InputError, SimulationError) as error:
            raise (RefusedStop if isinstance(error, InputError) else FailedStop)(number, str(error)) from None
        if paths is not None:
            paths.append(result.position)
        if any(event.kind == "limit" for event in result.events):
            set_apart(stops, k, "limit")
        elif result.rest_time is None:
            set_apart(stops, k, "moving")
        else:
            _summarise(scenario, result, k, stops)
    return stops


def _scenario_of(job: Job) -> Scenario:
    scenario, q, v = job.scenario, ("positions",), ("velocities",)
    if job.varied and job.varied.keys() <= {q, v}:
        return started_at(scenario, job.value(q, 0, scenario.q), job.value(v, 0, scenario.v))
    return job.variant(0)


def _summarise(scenario: Scenario, result: Result, k: int, stops: Stops) -> None:
    time, q, v = _motion(result)
    tool = _tool_path(scenario, q)
    joints = slice(-len(result.joints), None)
    stops.status[k], stops.position[k], stops.stop_time[k] = "rest", result.position[-1], result.rest_time
    stops.joint_stop_time[k] = np.maximum(_still_since(time, v[:, joints]), _last_slip_ends(result))
    stops.joint_travel[k] = _farthest(time, q[:, joints] - scenario.q, v[:, joints])
    stops.tool_travel[k] = np.linalg.norm(np.diff(tool, axis=0), axis=1).sum()
    stops.tool_displacement[k] = np.linalg.norm(tool[-1] - tool[0])
    stops.peak_torque[k] = result.peak_torque
    for name, energy in stops.absorbed.items():
        energy[k] = result.absorbed[name]


def _motion(result: Result) -> tuple[Array, Array, Array]:
    """Return times, positions and velocities of the samples and of both sides of each event, in order."""
    q, v = result.position, result.velocity
    if result.base is not None:
        pose = BASE_COLUMNS["orientation"].stop
        q, v = np.hstack([result.base[:, :pose], q]), np.hstack([result.base[:, pose:], v])
    if not (events := result.events):
        return result.time, q, v
    time = np.concatenate([np.array([e.time for e in events]).repeat(2), result.time])
    q = np.concatenate([np.array([e.position for e in events]).repeat(2, axis=0), q])
    v = np.concatenate(
        [np.array([side for e in events for side in (e.velocity_before, e.velocity_after)]), v]
    )
    order = time.argsort(kind="stable")
    return time[order], q.take(order, axis=0), v.take(order, axis=0)


def _still_since(time: Array, v: Array) -> Array:
    """Return for each joint the time that follows its last motion, or 0 if it never moved."""
    moving = (np.abs(v) > STILL)[::-1]
    after = len(time) - np.maximum(moving.argmax(axis=0), 1)
    return np.where(moving.any(axis=0), time[after], 0.0)


def _last_slip_ends(result: Result) -> list[float]:
    """Return when each joint last stuck after moving, which it may have done too briefly for any sample."""
    ends = dict.fromkeys(result.joints, 0.0)
    closings: dict[str | None, list[float]] = {}
    for event in result.events:
        if event.kind == "engage":
            closings.setdefault(event.joint, []).append(event.time)
    for event in result.events:
        if event.kind == "stick" and event.joint is not None:
            t = event.time
            # A brake that closes on a joint at rest sticks at once, but ends no motion.
            if all(abs(t - each) > tick(t) for each in closings.get(event.joint, ())):
                ends[event.joint] = max(ends[event.joint], t)
    return list(ends.values())


def _farthest(time: Array, offset: Array, v: Array) -> Array:
    """Return the largest |offset| (n,), with the turning points that lie between two samples.

    Friction changes sign at a turning point, so each side of it gets an acceleration of its own.
    """
    farthest: Array = np.abs(offset).max(axis=0)
    k, j = (v[:-1] * v[1:] < 0).nonzero()
    if len(k):
        before, after, h = v[k, j], v[k + 1, j], time[k + 1] - time[k]
        wait = (2 * (offset[k + 1, j] - offset[k, j]) - after * h) / (before - after)
        np.maximum.at(farthest, j, np.abs(offset[k, j] + before * np.clip(wait, 0.0, h) / 2))
    return farthest


def _tool_path(scenario: Scenario, q: Array) -> Array:
    """Return the tool point (N, 3), in the root link's frame unless that floats."""
    point = tool_points(scenario, q[:, -len(scenario.q) :]).T
    if not scenario.base.floating:
        return point
    from scipy.spatial.transform import Rotation  # Slow to import, and few sweeps float.

    turn = Rotation.from_quat(q[:, BASE_COLUMNS["orientation"]])
    return q[:, BASE_COLUMNS["position"]] + np.asarray(turn.apply(point), dtype=np.float64)
