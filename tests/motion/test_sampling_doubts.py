"""No program that is too coarse or too noisy goes without a doubt, and no sound one has any."""

import math
from pathlib import Path

import numpy as np
import pytest
from estop.cases import lever, run, write_trajectory
from motion.moves import Sine, curve, program, random_program, rows, through

import vtm_bullet as vtm
from vtm_bullet._estop.doubts.sampling import Stake, faults, sampling_doubts
from vtm_bullet._estop.study.arm import StudiedArm

EXAMPLES = Path(vtm.__file__).with_name("examples")
DELAY, BRAKING = 0.07, 10.0
PLAIN, FENCED = [Stake("axis", 1.0)], [Stake("axis", 1.0, delay=DELAY, braking=BRAKING)]


def slipped(slip, rng):
    """Return a sound program, the times of its rows, and the trajectory after one slip."""
    motion = random_program(rng)
    period = 10 ** rng.uniform(-1.6, -0.2) if "thinned" in slip else rng.choice([0.02, 0.008, 0.004])
    t = rows(motion, min(period, motion.x[-1] / 5), rng.random())
    q, size = motion(t).round(6), 10 ** rng.uniform(-5, -2.3)
    if "rounded" in slip:
        q = (q / size).round() * size
    if "noisy" in slip:
        q = q + rng.normal(0, size / 3, len(t))
    v = motion(t, 1) if "velocities" in slip else None
    return motion, t, through(t, q, v, smooth="auto" if "smoothed" in slip else "none")


def reach(q, v):
    """Return the least and the greatest end of a stop at an even deceleration."""
    ends = q + DELAY * v + v * np.abs(v) / (2 * BRAKING)
    return ends.min(), ends.max()


@pytest.mark.parametrize(
    "slip",
    ["thinned", "thinned with velocities", "rounded", "noisy", "rounded and smoothed", "noisy and smoothed"],
)
def test_no_slip_shortens_a_stop_without_a_doubt(slip):
    rng, trusted = np.random.default_rng(0), 0
    for case in range(60):
        motion, t, trajectory = slipped(slip, rng)
        times, q, v, _ = curve(trajectory)
        true_q, true_v = motion(times + t[0]), motion(times + t[0], 1)
        if not faults(trajectory, PLAIN):
            trusted += 1
            assert np.abs(v).max() ** 2 > 0.95 * np.abs(true_v).max() ** 2, case
        if not faults(trajectory, FENCED):
            (low, high), (true_low, true_high) = reach(q, v), reach(true_q, true_v)
            assert low < true_low + 0.005 and high > true_high - 0.005, case
    assert 8 < trusted < 58


@pytest.mark.parametrize("period", [0.02, 0.008, 0.001])
def test_a_sound_program_has_no_doubt(period):
    rng = np.random.default_rng(1)
    for case in range(40):
        motion = random_program(rng, quick=False)
        t = rows(motion, period, rng.random())
        stakes = [Stake("axis", 1.0, delay=DELAY, braking=BRAKING, acceleration=0.5)]
        assert not faults(through(t, motion(t).round(6)), stakes), case


def test_a_planners_points_with_velocities_have_no_doubt():
    rng = np.random.default_rng(2)
    for case in range(60):
        motion = random_program(rng, quick=False)
        t = rows(motion, 0.1, rng.random())
        if np.abs(motion(np.linspace(0, t[-1], 3000), 2)).max() < 8:
            assert not faults(through(t, motion(t).round(6), motion(t, 1).round(6)), FENCED), case


def test_a_quick_move_that_hides_among_slow_ones():
    motion = program(("cubic", 0.5, 6, 0, 1), ("minimum jerk", 1, 0.1, 0, 1), ("cubic", -0.5, 6, 0, 1))
    t = rows(motion, 0.18)
    trajectory = through(t, motion(t))
    assert np.abs(curve(trajectory)[2]).max() < 0.51
    assert "too far apart" in faults(trajectory, PLAIN)[0]


def test_a_swing_that_is_seen_once_in_each_period():
    t = np.arange(40) * 0.97
    assert "whole swing" in faults(through(t, Sine(2, 1, 40)(t)), PLAIN)[0]


@pytest.mark.parametrize("stale", [slice(200, 201), slice(1, None, 2)])
def test_rows_that_repeat_in_the_middle_of_a_move(stale):
    motion = program(("minimum jerk", 2, 1, 0, 0.3))
    t = rows(motion, 0.004)
    q = motion(t)
    q[stale] = np.roll(q, 1)[stale]
    assert "repeats its position" in " ".join(faults(through(t, q), PLAIN))
    mended = through(t, q, smooth="auto")
    assert not faults(mended, PLAIN)
    assert curve(mended)[2].max() == pytest.approx(2, rel=0.005)


def test_velocities_that_are_faster_than_the_positions():
    motion = program(("cubic", 2, 1, 0, 0.3))
    t = rows(motion, 0.01)
    (message,) = faults(through(t, motion(t), 2 * motion(t, 1)), PLAIN)
    assert "are 2 times what the positions give" in message
    assert not faults(through(t, motion(t), 0 * t), PLAIN)


def test_noise_that_smoothing_cannot_mend():
    motion = program(("triangle", 1, 0.5, 0.5, 0.5))
    t = rows(motion, 0.008)
    q = motion(t) + np.random.default_rng(0).normal(0, 3e-3, len(t))
    assert "smooth: auto" in faults(through(t, q), PLAIN)[0]
    (message,) = faults(through(t, q, smooth="auto"), PLAIN)
    assert "even when smoothed" in message and "smooth: auto" not in message


def example(folder, change, *, rate=125, smooth="none", **values):
    """Return the sampling doubts about the bundled program, resampled and changed."""
    study = vtm.Study.load(EXAMPLES / "arm_program_stops.study.yaml")
    t = np.arange(0, 2.4, 1 / rate)
    columns = dict(zip(study.model.joints, change(study.program.trajectory.at(t)[0]).T, strict=True))
    named = {"file": write_trajectory(folder / "p.csv", t, columns), "smooth": smooth}
    return sampling_doubts(StudiedArm(study.with_values({"program.trajectory": named, **values})))


def test_rounding_is_named_where_a_driven_stop_depends_on_it(tmp_path):
    def rounded(q):
        return np.radians(np.degrees(q).round(3))

    assert not sampling_doubts(StudiedArm(vtm.Study.load(EXAMPLES / "arm_program_stops.study.yaml")))
    (doubt,) = example(tmp_path, rounded, rate=500)
    assert (doubt.kind, doubt.key) == ("sampling", "program.trajectory")
    assert "acceleration" in doubt.message and "rounded to 0.001°" in doubt.message
    assert not example(tmp_path, rounded, rate=500, categories=[0])
    assert not example(tmp_path, rounded, rate=500, smooth="auto")
    assert not example(tmp_path, lambda q: np.radians(np.degrees(q).round(2)), smooth="auto")


def test_a_wrists_dither_is_no_doubt(tmp_path):
    def dithering(q):
        q[:, 3] += math.radians(0.01) * np.random.default_rng(0).integers(-1, 2, len(q))
        return q

    assert not example(tmp_path, dithering, rate=500)


@pytest.mark.parametrize(("period", "doubted"), [(1.0, True), (1 / 3, True), (0.01, False)])
def test_one_move_at_three_rates(tmp_path, period, doubted):
    motion = program(("triangle", 2, 1, 0.5, 1.001), lead=1)
    t = rows(motion, period)
    file = write_trajectory(tmp_path / "move.csv", t, {"axis": motion(t)})
    settings = {"trajectory": file, "every": 1.5, "failed_brakes": "skip"}
    found = run(lever(tmp_path, table=False, categories=[0], program=settings, limits={"distance": 2.0}))
    assert [doubt.kind for doubt in found.doubts] == ["sampling"] * doubted
    assert found.verdict == ("inconclusive" if doubted else "pass")
