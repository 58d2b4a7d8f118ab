"""The predictor against closed forms and ordinary stops, and its example."""

import math
import re
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from estop.cases import BALL, LENGTH, LEVEL_AXIS, inertia, lever, swing
from estop.seeded import SEEDS, seeded_study
from scipy.optimize import brentq
from search.studies import REACTION, level_stop

import vtm_bullet as vtm
from vtm_bullet._estop.shares import greatest_share
from vtm_bullet._estop.stops.ramp import with_ramps
from vtm_bullet._estop.stops.rows import simulated
from vtm_bullet._estop.stops.stop import Steady, StopCase
from vtm_bullet._estop.study.arm import StudiedArm

ROOT = Path(__file__).parents[2]
PART = 1 / 512


def predictor(folder, category=0, **settings):
    return vtm.StopPredictor(lever(folder, **{"ramp_time": 0.3} | settings), category)


def assert_limit(found, exact):
    assert exact - PART < found <= exact


def test_a_braked_stop(tmp_path):
    stop, (travel, time) = predictor(tmp_path).predict([0.3], [-2.0]), level_stop(2.0)
    assert stop.status == "rest"
    assert [*stop.position, stop.tool_travel, stop.stop_time] == pytest.approx(
        [0.3 - travel / LENGTH, travel, time], abs=1e-7
    )


@pytest.mark.parametrize("category", [1, 2])
@pytest.mark.parametrize(
    ("ramp_time", "ramp"), [(0.3, 0.3), (0.01, 2 * inertia() / 90)], ids=["time", "torque"]
)
def test_a_driven_stop(tmp_path, category, ramp_time, ramp):
    stop = predictor(tmp_path, category, ramp_time=ramp_time, settling_time=0.05).predict([0.0], [2.0])
    angle = 2 * (REACTION + ramp / 2)
    assert [*stop.position, stop.tool_travel, stop.stop_time] == pytest.approx(
        [angle, LENGTH * angle, REACTION + ramp + 0.05], abs=1e-6
    )


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
def test_a_stop_that_does_not_end_well_has_no_figures(tmp_path):
    weak = {"brake": {"torque": 20.0}, "limits": (-100, 100), "drive_torque": 20.0}
    for status, stop in (
        ("limit", predictor(tmp_path).predict([2.9], [2.0])),
        ("moving", predictor(tmp_path, axis=weak | {"brake": {"torque": 1.0}}).predict([0.0], [2.0])),
        ("overload", predictor(tmp_path, 1, axis=weak, base=LEVEL_AXIS).predict([0.0], [1.0])),
    ):
        assert stop.status == status and np.isnan(stop.position).all()
        assert stop.stop_time == stop.tool_travel == math.inf


def test_each_limit_sets_the_speed(tmp_path):
    def limit(q=0.0, **settings):
        return predictor(tmp_path, **settings).speed_limit([q], [2.0])

    def share(excess):
        return brentq(excess, 0.3, 2.0) / 2

    assert limit() == 1.0
    assert_limit(limit(limits={"distance": 0.15}), share(lambda v: level_stop(v)[0] - 0.15))
    assert_limit(limit(limits={"time": 0.15}), share(lambda v: level_stop(v)[1] - 0.15))
    assert_limit(limit(limits={"brake_energy": 5.0}), math.sqrt(10 / inertia()) / 2)
    assert_limit(limit(2.85), share(lambda v: level_stop(v)[0] / LENGTH - 0.15))
    wall = {"wall": {"type": "plane", "point": (0, 0.3, 0), "normal": (0, -1, 0)}}
    program = {"trajectory": swing(tmp_path), "keep_out": wall}
    assert_limit(
        limit(program=program, limits={"clearance": 0.05}),
        share(lambda v: LENGTH * math.sin(level_stop(v)[0] / LENGTH) + BALL - 0.25),
    )
    assert limit(base=LEVEL_AXIS, limits={"holding_margin": 2.0}) == 0.0


def test_a_person_sets_the_speed_whatever_was_asked_before(tmp_path):
    given = {"detection_time": 0.05, "intrusion": 0.1, "robot_uncertainty": 0.02}
    own = predictor(tmp_path, separation=given)

    def needed(v):
        travel, time = level_stop(v)
        return 1.6 * (0.05 + time) + 0.05 * LENGTH * v + travel + 0.12

    for gap in (0.8, 0.799, 0.795, 0.5, 0.501, 0.85, 0.48):
        exact = brentq(lambda v, gap=gap: needed(v) - gap, 0.2, 2.0) / 2
        assert_limit(own.speed_limit([0.0], [2.0], separation=gap), exact)
    assert [own.speed_limit([0.0], [2.0], separation=gap) for gap in (5.0, 0.1, -0.2, 5.0)] == [1, 0, 0, 1]
    assert own.speed_limit([0.0], [0.0], separation=0.5) == 1.0


@pytest.mark.parametrize(
    "shape", [lambda x: x, lambda x: x**9, np.sign, lambda x: np.where(x > 0, np.inf, -1.0)]
)
def test_the_share_is_the_same_from_any_guess(shape):
    for edge, guess in product(
        (-1, 0.001, 0.003, 0.3, 0.5, 0.999, 1, 2), (0, 0.29, 0.5, 0.9999, 1, math.inf)
    ):
        found = greatest_share(lambda shares, edge=edge: shape(shares - edge), guess)
        assert found == min(max(math.floor(edge / PART) * PART, 0), 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_agrees_with_the_general_path(seed):
    study, random = seeded_study(seed), np.random.default_rng(seed)
    arm, errors = StudiedArm(study), []
    for category in (0, 1, 2):
        own = vtm.StopPredictor(study, category)
        for move in study.program.moves:
            q, v = (
                np.array(move.to),
                random.uniform(-0.7, 0.7, len(move.to)) * [x.speed for x in arm.axes.values()],
            )
            fast, (stop,) = (
                own.predict(q, v),
                with_ramps(arm, [StopCase(category=category, motion=Steady(q, v))]),
            )
            slow = simulated(arm, stop) if stop.ramp < math.inf else None
            assert fast.status == (slow.status if slow else "overload")
            if fast.status == "rest":
                errors.append(np.abs(fast.position - slow.poses[-1]).max())
                assert fast.stop_time == pytest.approx(slow.stop_time, abs=1e-6)
                assert fast.tool_travel == pytest.approx(slow.tool_travel, abs=1e-5)
    print(f"{len(errors)} predictions within {max(errors):.1e} rad")
    assert max(errors) < 1e-6


def test_a_slow_stop_that_fails_rules_out_the_faster_ones(tmp_path):
    """Rising fast, the lever is clear of the floor when its brake closes. From rest it drops onto it."""
    floor = {"floor": {"type": "plane", "point": (0, 0, -BALL - 0.002), "normal": (0, 0, 1)}}
    own = predictor(tmp_path, base=LEVEL_AXIS, program={"trajectory": swing(tmp_path), "keep_out": floor})
    assert own.predict([0.0], [-2.0]).position < 0 < own.predict([0.0], [0.0]).position * LENGTH - 0.002
    assert [own.speed_limit([q], [-2.0]) for q in (0.0, -0.5, 0.0)] == [0, 1, 0]


def test_a_load_that_the_program_takes_up_counts(tmp_path):
    wall = {"wall": {"type": "plane", "point": (0, 0.4, 0), "normal": (0, -1, 0)}}
    ball = {"type": "sphere", "center": (LENGTH, 0, 0), "radius": 0.25}
    moves = [{"to": [-1.0], "acceleration": 3.0}, {"to": [-0.5], "load": 1.0, "shape": ball}]
    found = predictor(tmp_path, program={"moves": moves, "keep_out": wall}).speed_limit([0.0], [2.0])
    assert_limit(found, brentq(lambda v: LENGTH * math.sin(level_stop(v)[0] / LENGTH) - 0.15, 0.3, 2) / 2)


def test_states_on_and_just_past_a_limit(tmp_path):
    own = predictor(
        tmp_path,
        0.0,
        base=LEVEL_AXIS,
        axis={"limits": (-1, 0)},
        separation={"detection_time": 0.02, "intrusion": 0.1},
    )
    assert [own.predict([q], [0.0]).status for q in (-1.001, -1 - 1e-9, -1, 0, 1e-9)] == [
        "limit",
        "rest",
        "rest",
        "limit",
        "limit",
    ]
    assert [own.speed_limit([q], [0.5], separation=math.inf) for q in (-1.001, -1)] == [0, 1]


def test_bad_input_is_named(tmp_path):
    own = predictor(tmp_path)
    for call, message in (
        (lambda: own.predict([0, 0], [1]), "q"),
        (lambda: own.predict([0], [math.nan]), "v"),
        (lambda: own.speed_limit([90], [1]), "outside the limits"),
        (lambda: own.speed_limit([0], [1], separation=1.0), "needs the study's own"),
        (lambda: predictor(tmp_path, 1, categories=[0]), "Give one of the study's: 0"),
        (lambda: predictor(tmp_path, axis={"brake": {"delay": 0.01}}), "ideal lock"),
    ):
        with pytest.raises(vtm.InputError, match=message):
            call()


def test_a_doubt_is_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="ramp"):
        vtm.StopPredictor(lever(tmp_path), 1)


def test_the_manuals_example_prints_what_it_says(capsys):
    code, output = re.search(
        r"```python\n(.*?)```\s*```text\n(.*?)```", (ROOT / "docs/predictor.md").read_text("utf-8"), re.DOTALL
    ).groups()
    exec(code, {})
    assert capsys.readouterr().out == output


def test_stops_end_in_time_only_if_the_arm_slows_for_the_person():
    example = runpy.run_path(str(ROOT / "scripts/person_example.py"))
    frames = []

    def look(cell, samples):
        frames.extend([example["picture"](cell, samples)] if len(samples) == 1 else [])

    slowing = example["run"](every=0.25, look=look)
    heedless = example["run"](slowing=False, every=0.4)

    assert min(each.left for each in slowing if each.share) >= example["INTRUSION"]
    assert min(each.left for each in heedless) < 0
    assert slowing[0].share == slowing[-1].share == 1 and any(0 < each.share < 0.5 for each in slowing)
    assert len(frames[0].getcolors(10_000)) > 50
