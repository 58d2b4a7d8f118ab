"""Shortest rolling paths against the best known lengths, and the ball in PyBullet."""

import numpy as np
import pytest
from planners.ball_cases import REFERENCE, extremal, quaternion
from scipy.spatial.transform import Rotation

import vtm_bullet as vtm
from vtm_bullet._planners.ball import kernels as ball_kernels
from vtm_bullet._planners.ball import polygon as ball_polygon

turn = Rotation.from_rotvec
UPRIGHT = Rotation.identity()


def rolled_along(points, radius=1.0):
    """Roll along the chords between `points`, with SciPy alone."""
    turns = turn(np.diff(points, axis=0) @ [[0, 1, 0], [-1, 0, 0]] / radius)
    while len(turns) > 1:
        turns = Rotation.concatenate([turns, Rotation.identity(2)])[: (len(turns) + 1) // 2 * 2]
        turns = turns[1::2] * turns[::2]
    return turns[0]


def assert_reaches(path, goal, attitude, start=UPRIGHT):
    points = path.track(20001)
    assert points[-1] == pytest.approx(goal, abs=1e-8)
    # The chords cut the bends: by about (bend × chord)², and more at the corners of a tiny loop.
    assert (rolled_along(points, path.radius) * start * attitude.inv()).magnitude() < 2e-6
    assert np.hypot(*np.diff(points, axis=0).T).sum() == pytest.approx(path.length, rel=1e-5)


@pytest.mark.parametrize("case", REFERENCE["shortest_paths"], ids=lambda case: case["name"])
def test_reference_paths(case):
    goal, attitude = (case["x"], case["y"]), turn(case["attitude_rotation_vector"])
    path = vtm.plan_ball(goal, quaternion(case))
    assert path.length == pytest.approx(case["length"], abs=1e-6)
    assert_reaches(path, goal, attitude)
    assert path.extremal.stratum == case["one_extremal"]["stratum"]
    assert path.extremal.r == pytest.approx(case["one_extremal"]["r"], abs=1e-6)
    for curve in (path.extremal, extremal(case["one_extremal"])):
        end = curve.closed_form(case["length"])
        assert end.position == pytest.approx(goal, abs=1e-8)
        assert (Rotation.from_quat(end.orientation) * attitude.inv()).magnitude() < 1e-8

    # The polygon method alone, with 80 equal sides.
    target = np.append(goal, attitude.as_quat())
    sides, mesh = np.diff(path.track(81), axis=0), np.tile([path.length / 80, 1], (80, 1))
    ball_kernels.close(sides, mesh, target, np.zeros(5), 0.0, 40)
    polygon = ball_polygon.Polygon(*ball_kernels.shorten(sides, mesh, target, np.zeros(5), 60))
    assert polygon.length == pytest.approx(case["polygon_length_80_sides"], abs=1e-6)


def after_rolling(x, rotation):
    return turn(rotation) * turn([0, x, 0])


# The lengths are IPOPT's on chains of arcs, from `peer_length` in scripts/benchmark_planners.py.
HARD = {
    "roll, then twist": ((3, 0), after_rolling(3, [0, 0, 0.1]), 3.588879),
    "roll, then twist a little": ((4, 0), after_rolling(4, [0, 0, 0.01]), 4.087875),
    "roll, then twist very little": ((2, 0), after_rolling(2, [0, 0, 1e-3]), 2.034483),
    "roll a little too far": ((1, 0), after_rolling(1, [0, 1e-3, 0]), 1.364029),
    "roll not quite far enough": ((1, 0), after_rolling(1, [0, -1e-3, 0]), 1.075989),
    "tiny twist": ((0, 0), turn([0, 0, 1e-3]), 0.1378338),
    "tiny shift": ((1e-4, 0), turn([0, 0, 0]), 0.2956888),
    "distant": ((20, 0), turn([1, 0, 1]), 20.3305),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_families_match_an_independent_search(name):
    goal, attitude, best = HARD[name]
    path = vtm.plan_ball(goal, attitude.as_quat())
    assert path.length == pytest.approx(best, rel=2e-4)
    assert_reaches(path, goal, attitude)


def test_the_length_of_a_tiny_twist_goes_as_its_square_root():
    small, tiny = (vtm.plan_ball((0, 0), turn([0, 0, angle]).as_quat()) for angle in (1e-4, 1e-10))
    assert tiny.length == pytest.approx(small.length * 1e-3, rel=1e-5)
    assert rolled_along(tiny.track(2000)).as_rotvec() == pytest.approx([0, 0, 1e-10], abs=1e-14)


def test_a_very_distant_goal_costs_almost_no_detour():
    attitude = turn([1, 2, 1])
    path = vtm.plan_ball((3000, 4000), attitude.as_quat())
    assert 5000 < path.length < 5000.1
    assert (rolled_along(path._track.points) * attitude.inv()).magnitude() < 1e-9


@pytest.mark.parametrize("distance", [0, 1e-3, 7])
def test_a_straight_roll_is_taken_as_it_is(distance):
    path = vtm.plan_ball((0, distance), turn([-distance, 0, 0]).as_quat())
    assert (path.length, path.extremal.stratum) == (distance, "C7")
    assert path.track(3) == pytest.approx(np.outer([0, 0.5, 1], [0, distance]))


def test_any_radius_start_and_sign_of_quaternion():
    case, start, radius = REFERENCE["shortest_paths"][3], turn([0.4, 1.9, -0.6]), 0.05
    goal, attitude = np.array([case["x"], case["y"]]) * radius + [3, -2], turn([0.3, -0.8, 1.1]) * start
    path = vtm.plan_ball(
        goal, -attitude.as_quat(), radius=radius, start=(3, -2), start_orientation=start.as_quat()
    )
    assert path.length == pytest.approx(case["length"] * radius, rel=1e-9)
    assert_reaches(path, goal, attitude, start)
    assert path.miss(path.roll()) < 1e-7


@pytest.mark.parametrize(("goal", "attitude"), [((1, 0), turn([0, 0, 0])), HARD["roll, then twist"][:2]])
def test_forces_roll_the_ball_to_its_goal_in_pybullet(goal, attitude):
    end = vtm.plan_ball(goal, attitude.as_quat()).roll().final["base"]
    assert end["position"] == pytest.approx([*goal, 1], abs=1e-7)
    assert (Rotation.from_quat(end["orientation"]) * attitude.inv()).magnitude() < 1e-7
    assert end["velocity"] + end["angular_velocity"] == pytest.approx(6 * [0], abs=1e-7)


@pytest.mark.parametrize("engine", ["pybullet", "standalone"])
def test_a_skidding_ball_that_grips_keeps_five_sevenths_of_its_speed(engine):
    end = vtm.simulate(vtm.Scenario.load("ball_grips"), engine=engine).final["base"]
    assert end["velocity"] + end["angular_velocity"] == pytest.approx([5, 0, 0, 0, 5, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("words", "goal", "orientation", "radius"),
    [
        ("goal has 3 values", (1, 2, 3), (0, 0, 0, 1), 1),
        ("orientation has 3 values", (1, 2), (0, 0, 1), 1),
        ("unit quaternion", (1, 2), (0, 0, 0, 0), 1),
        ("radius is -1", (1, 2), (0, 0, 0, 1), -1),
        ("radii away", (1, 2), (0, 0, 0, 1), 1e-9),
    ],
)
def test_bad_arguments(words, goal, orientation, radius):
    with pytest.raises(vtm.InputError, match=words):
        vtm.plan_ball(goal, orientation, radius=radius)
