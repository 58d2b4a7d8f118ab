"""Many stops of one scenario, each with its own start, payload and brakes."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..._common import values
from ..._scenario.scenario import Scenario
from .fast.coverage import unmodelled
from .job import Job, alike
from .stops import Stops as Stops
from .stops import blank_stops
from .workers import core_count, run_fast, run_general

# Fewer stops than this do not wait the second that it takes to compile for their robot.
SMALL_JOB = 8

log = logging.getLogger(__name__)

ByName = Mapping[str, ArrayLike] | None


def sweep(
    scenario: Scenario | Sequence[Scenario],
    *,
    positions: ArrayLike | None = None,
    velocities: ArrayLike | None = None,
    payload_mass: ArrayLike | None = None,
    payload_center: ArrayLike | None = None,
    torque: ByName = None,
    holding_torque: ByName = None,
    delay: ByName = None,
    rise: ByName = None,
    rotor_inertia: ByName = None,
    friction: ByName = None,
    damping: ByName = None,
    workers: int | None = None,
    specialize: bool | None = None,
    progress: bool = True,
) -> Stops:
    """Run N variants of a scenario on the standalone engine, each until rest, and return their summaries.

    Each input has one row for each stop, or a single one for all. What is left out stays as in `scenario`.
    In place of all that, `scenario` may be a list of N scenarios with the same joints and switch names.

    Args:
        positions: Starting positions (N, n), in the order of `scenario.model.joints`.
        velocities: Starting speeds (N, n).
        payload_mass: (N,) [kg]. The payload's inertia scales with it.
        payload_center: (N, 3) [m, link frame].
        torque: By brake name, (N,): its sliding torque. 0 is a brake that has failed.
        holding_torque: By brake name, (N,). Without it, the holding torque scales with `torque`.
        delay: By switch name, (N,) [s].
        rise: By brake name, (N,) [s].
        rotor_inertia: By joint name, (N,).
        friction: By joint name, (N,).
        damping: By joint name, (N,).
        workers: How many cores to use; by default all. It changes no result.
        specialize: Whether to compile code for this robot, where that can model the scenario. By default
            all but small jobs do. With True or False, a stop's numbers do not depend on the rest of the job.
        progress: Whether to say on standard error what takes time.
    """
    given = {
        "positions": positions,
        "velocities": velocities,
        "payload_mass": payload_mass,
        "payload_center": payload_center,
        "torque": torque,
        "holding_torque": holding_torque,
        "delay": delay,
        "rise": rise,
        "rotor_inertia": rotor_inertia,
        "friction": friction,
        "damping": damping,
    }
    cores, show = core_count(workers), values.flag(progress, "progress")
    if specialize is not None:
        values.flag(specialize, "specialize")
    if isinstance(scenario, list | tuple):
        jobs = [Job(each, 1, {}) for each in alike(scenario, given)]
        stops = blank_stops(jobs[0].scenario, len(jobs), np.float64)
        run_general(jobs.__getitem__, range(len(jobs)), stops, cores, show)
        return stops
    job = Job.checked(scenario, **given)
    wanted = job.count >= SMALL_JOB if specialize is None else specialize
    obstacles = (
        unmodelled(job.scenario) if wanted else ["a small job" if specialize is None else "specialize=False"]
    )
    fast = not obstacles
    path = "fast path" if fast else f"general path, for {', '.join(obstacles)}"
    level = logging.DEBUG if specialize else logging.INFO  # A search asks for it thousands of times.
    log.log(level, "%d stops take the %s; cores: %d.", job.count, path, cores)
    # Single precision holds the digits that the lesser summaries have, and a million stops in 200 MB.
    stops = blank_stops(job.scenario, job.count, np.float32 if fast else np.float64)
    left = run_fast(job, stops, cores, show) if fast else range(job.count)
    if fast and left:
        log.log(level, "%d of them are handed over to the general path.", len(left))
    run_general(job.alone, left, stops, cores, show)
    return stops
