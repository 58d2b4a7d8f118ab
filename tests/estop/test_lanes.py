"""A study's stops in the vector lanes, against the general path and the oracle."""

from dataclasses import replace

import numpy as np
import pytest
from estop.seeded import SEEDS, seeded_study
from oracle.run import solve

import vtm_bullet as vtm
from vtm_bullet._estop.cell.gauge import Gauge
from vtm_bullet._estop.search.space import Space
from vtm_bullet._estop.search.trials import Trials
from vtm_bullet._estop.stops.followed import followed_stops
from vtm_bullet._estop.stops.program import ProgramStops
from vtm_bullet._estop.stops.ramp import with_ramps
from vtm_bullet._estop.stops.rows import simulated
from vtm_bullet._estop.stops.stop import Steady, StopCase, power_cut
from vtm_bullet._estop.stops.table import table_stops
from vtm_bullet._estop.study.arm import StudiedArm


def stops_of(arm, seed, count):
    """Return the table's stops, and so many of the program's, with failed brakes among them."""
    random, along = np.random.default_rng(seed), ProgramStops.of(Gauge(arm), arm.study.program)
    cases = along.cases()
    cases += [case for case in cases if not case.failed_brake] * 4
    wanted = [
        (cases[random.integers(len(cases))], random.uniform(0, along.cycle.duration)) for _ in range(count)
    ]
    stops = [*table_stops(arm, arm.study.table), *with_ramps(arm, along.stops(wanted))]
    return [stop for stop in stops if stop.ramp < np.inf]


@pytest.mark.parametrize("seed", SEEDS)
def test_tables_and_programs_agree_with_the_general_path(seed):
    arm = StudiedArm(seeded_study(seed))
    stops, errors = stops_of(arm, seed, 24), []

    for stop, fast in zip(stops, followed_stops(arm, stops), strict=True):
        if fast is None:
            continue
        slow = simulated(arm, stop)
        assert fast.status == slow.status, stop.id
        if fast.status == "rest":
            common = min(len(fast.poses), len(slow.poses))
            errors.append(np.abs(fast.poses[-1] - slow.poses[-1]).max())
            errors.append(np.abs(fast.poses[:common] - slow.poses[:common]).max())
            assert fast.stop_time == pytest.approx(slow.stop_time, abs=1e-6), stop.id
            assert fast.joint_travel == pytest.approx(slow.joint_travel, abs=1e-6), stop.id
            assert fast.absorbed == pytest.approx(slow.absorbed, rel=1e-6, abs=1e-4), stop.id

    print(f"{len(errors) // 2} of {len(stops)} stops end in the lanes, within {max(errors):.1e} rad")
    assert len(errors) > len(stops) and max(errors) < 1e-6


@pytest.mark.parametrize("seed", SEEDS)
def test_searches_agree_with_the_general_path(seed):
    vary = {"position.*": ["-30 %", "30 %"], "velocity.*": ["-60 %", "60 %"], "payload.mass": [0, 3]}
    vary |= {"reaction_time": [0, 0.03], "joints.*.brake.torque": ["70 %", "130 %"]}
    vary |= {"joints.*.drive_torque": ["50 %", "100 %"], "ramp_time": [0, 0.1]}
    study = seeded_study(seed, table=False, program=None, search={"vary": vary})
    space = Space(StudiedArm(study), study.search)
    points = np.random.default_rng(seed).random((6, len(space.free)))

    for category in (0, 1, 2):
        trials = Trials(space, category)
        assert trials.compiled
        fast, trials.compiled = trials.run(points), False
        slow = trials.run(points)

        assert list(fast.status) == list(slow.status) and 0 in fast.status
        for k, figure in enumerate(trials.figures):
            # The general path measures a length from poses 1 ms apart. The shares of room tell the pose at rest.
            allowed = {"distance": 1e-5, "time": 1e-6, "brake_energy": 1e-4}.get(figure.name, 1e-7)
            assert fast.figures[:, k] == pytest.approx(slow.figures[:, k], rel=1e-6, abs=allowed), figure.name


@pytest.mark.parametrize("seed", SEEDS)
def test_the_lanes_and_the_predictor_agree_with_the_oracle(seed):
    study = seeded_study(seed, reaction_time=0.0)
    arm, random = StudiedArm(study), np.random.default_rng(seed)
    q = np.array(study.program.moves[0].to)
    v = random.uniform(-0.6, 0.6, len(q)) * [axis.speed for axis in arm.axes.values()]
    predicted = vtm.StopPredictor(study).predict(q, v)
    (row,) = followed_stops(arm, [StopCase(category=0, motion=Steady(q, v))])

    answer = solve(replace(power_cut(arm), q=q, v=v, duration=row.stop_time + 0.1))

    print(f"Within {np.abs([row.poses[-1], predicted.position] - answer.position).max():.1e} rad")
    assert row.poses[-1] == pytest.approx(answer.position, abs=1e-6)
    assert predicted.position == pytest.approx(answer.position, abs=1e-6)
    assert [row.stop_time, predicted.stop_time] == pytest.approx([answer.rest_time] * 2, abs=1e-6)
