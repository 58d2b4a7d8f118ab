"""The motion between a program's rows, against closed forms."""

import math

import numpy as np
import pytest
from estop.cases import BALL, LENGTH, lever, run, write_trajectory
from motion.moves import KINDS, Sine, curve, notes, program, rows, through
from scipy.interpolate import CubicSpline

RISE = 3 * np.linspace(0, 1, 11) ** 2 - 2 * np.linspace(0, 1, 11) ** 3


def there_and_back(wait):
    """One radian in a second, a wait that has only its first and its last row, and the way back."""
    t = np.linspace(0, 1, 11)
    return np.r_[t, 1 + wait + t], np.r_[RISE, 1 - RISE]


@pytest.mark.parametrize("wait", [0.02, 0.1, 0.3, 5.0, 600.0])
def test_a_wait_of_two_rows_is_exactly_still(wait):
    t, q = there_and_back(wait)
    trajectory = through(t, np.c_[q, np.sin(t / t[-1])])
    position, speed, acceleration = trajectory.at(np.linspace(1, 1 + wait, 50)[:-1])
    assert (position[:, 0] == 1).all() and not speed[:, 0].any() and not acceleration[:, 0].any()
    assert speed[:, 1].all()
    u = np.linspace(0, 1, 301)
    assert trajectory.at(u)[1][:, 0] == pytest.approx(6 * u * (1 - u), abs=1e-9)


def test_a_long_wait_whose_rows_differ_in_the_last_digit_does_not_swing():
    t, q = there_and_back(5.0)
    q[11] += 1e-6
    _, position, speed, _ = curve(through(t, q))
    assert position.max() <= q.max() + 1e-12
    assert np.abs(speed).max() == pytest.approx(1.5, rel=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("period", [0.002, 0.02, 0.05])
@pytest.mark.parametrize("logged", [False, True])
def test_nothing_overshoots_or_rings_beside_a_wait(kind, period, logged):
    motion = program((kind, 2, 1.2, 0.3, 0.7), (kind, 1, 1.2, 0.3, 0.5))
    for phase in (0, 0.13, 0.5, 0.94):
        t = rows(motion, period, phase)
        times, _, speed, acceleration = curve(through(t, motion(t), motion(t, 1) if logged else None))
        times += t[0]
        assert speed.min() > -1e-9
        assert not speed[(times > 1.5 + period) & (times < 2.2 - period)].any()
        assert speed.max() == pytest.approx(2, rel=0.005)
        # Any cubic spline rings by about a third of a step in acceleration that it does not recognise.
        assert np.abs(acceleration).max() < 1.5 * np.abs(motion(times, 2)).max()


@pytest.mark.parametrize("logged", [False, True])
def test_two_equal_rows_about_a_turn_are_no_wait(logged):
    t = np.arange(-9.5, 10) / 10
    trajectory = through(t, np.cos(3 * np.abs(t)), -3 * np.sin(3 * t) if logged else None)
    assert trajectory.positions[9] == trajectory.positions[10] < 0.989
    assert curve(trajectory)[1].max() == pytest.approx(1, abs=5e-5)


def test_a_smooth_program_keeps_scipys_spline():
    t = np.sort(np.linspace(0.1, 4, 150) + np.random.default_rng(0).uniform(-0.002, 0.002, 150))
    q = np.sin(3 * t) + 0.3 * np.sin(7 * t)
    times, *state = curve(through(t, q))
    for order, values in enumerate(state):
        assert values == pytest.approx(CubicSpline(t - t[0], q)(times, order), abs=1e-8)


@pytest.mark.parametrize("logged", [False, True])
def test_the_corners_of_a_trapezoid_are_exact(logged):
    motion = program(("trapezoid", 2, 2, 0.25, 0.5), ("triangle", -2, 1.3, 0.45, 0.5))
    t = rows(motion, 0.1, 0.37)
    times, *state = curve(through(t, motion(t), motion(t, 1) if logged else None), step=0.00173)
    for order, values in enumerate(state):
        assert values == pytest.approx(motion(times + t[0], order), abs=1e-8)


def test_the_stair_steps_of_rounding_are_no_waits():
    t = np.arange(0, 4, 0.01)
    times, _, speed, _ = curve(through(t, (0.02 * t).round(3)))
    assert speed[(times > 0.5) & (times < 3.5)] == pytest.approx(0.02, rel=0.35)


def test_the_last_digits_of_a_quick_log_stay_out_of_the_acceleration():
    motion = Sine(2, 0.5, 3)
    t = rows(motion, 0.001)
    times, _, _, acceleration = curve(through(t, motion(t).round(6)))
    assert np.abs(CubicSpline(t, motion(t).round(6))(times, 2) - motion(times, 2)).max() > 4
    assert acceleration[20:-20] == pytest.approx(motion(times, 2)[20:-20], abs=0.6)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_few_points_with_velocities_fix_a_cubic(count):
    t = np.linspace(0.1, 0.9, count)
    trajectory = through(t, 3 * t**2 - 2 * t**3, 6 * t * (1 - t))
    if count > 2:
        assert curve(trajectory)[2].max() == pytest.approx(1.5, rel=1e-5)
    assert ("not used" in notes(trajectory)) is (count == 2)


@pytest.mark.parametrize("kind", KINDS)
def test_the_true_velocities_of_a_quick_log_are_used(kind):
    motion = program((kind, 2, 1.2, 0.3, 0.5))
    t = rows(motion, 0.002, 0.3)
    trajectory = through(t, motion(t).round(6), motion(t, 1).round(6))
    times, _, speed, _ = curve(trajectory)
    assert not notes(trajectory)
    # Most of this is the rounded corner of a trapezoid, between two rows.
    assert speed == pytest.approx(motion(times + t[0], 1), abs=0.005)


WRONG = {
    "are all zero": lambda motion, t: 0 * t,
    "are -": lambda motion, t: -motion(t, 1),
    "are 57.": lambda motion, t: np.degrees(motion(t, 1)),
    "are 0.017": lambda motion, t: np.radians(motion(t, 1)),
    "are 0.9": lambda motion, t: 0.95 * motion(t, 1),
    "lag behind the positions by 30 ms": lambda motion, t: motion(t - 0.03, 1),
    "differ from": lambda motion, t: motion(t, 1) + np.random.default_rng(0).normal(0, 0.05, len(t)),
    "have gaps": lambda motion, t: np.where(t > 1, np.nan, motion(t, 1)),
}


@pytest.mark.parametrize("said", WRONG)
@pytest.mark.parametrize("period", [0.002, 0.05])
def test_velocities_that_belie_the_positions_are_set_aside(said, period):
    motion = program(("minimum jerk", 2, 2, 0, 0.5))
    t = rows(motion, period)
    trajectory = through(t, motion(t), WRONG[said](motion, t))
    assert "not used" in notes(trajectory) and said in notes(trajectory)
    assert curve(trajectory)[2].max() == pytest.approx(2, rel=1e-4)


def test_the_arm_does_not_swing_into_a_zone_during_a_wait(tmp_path):
    t, q = there_and_back(5.0)
    wall = {"type": "plane", "point": (0, 0, 0), "normal": (math.sin(1.3), -math.cos(1.3), 0)}
    file = write_trajectory(tmp_path / "wait.csv", t, {"axis": q})
    settings = {"trajectory": file, "every": 1.0, "failed_brakes": "skip", "keep_out": {"wall": wall}}
    found = run(lever(tmp_path, table=False, categories=[0], program=settings))
    # Coasting until the brake closes, a stop can end up to 0.012 rad beyond where the program turns.
    angle = math.asin((min(row.clearance for row in found.program) + BALL) / LENGTH)
    assert 0.3 - 0.012 < angle <= 0.3
    assert not found.doubts
