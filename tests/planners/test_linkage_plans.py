"""The linkage's flows, primitives and searches against reference values, and its plans in PyBullet."""

import json
from pathlib import Path

import numpy as np
import pytest

import vtm_bullet as vtm
from vtm_bullet._planners.linkage import flows
from vtm_bullet._planners.linkage.flows import REGIMES, Segment, poses
from vtm_bullet._planners.linkage.plan import LinkagePlan

REFERENCE = json.loads(Path(__file__).with_name("linkage.json").read_text())
EXAMPLE = REFERENCE["example"]


def segment(regime, amount):
    """The reference counts a slide by the turn of link 1."""
    return Segment(regime, -2 * amount if regime == "slide" else amount)


def plan_of(segments, q, l):
    return LinkagePlan(tuple(segments), poses(np.array(q, float), segments, l), l)


def simulated_end(scenario):
    """Run in PyBullet, and work out the pose from the model's own links, not from the planner's formulas."""
    result = vtm.simulate(scenario)
    end, q = result.final["base"], result.position[-1]
    base = vtm.Base(position=end["position"], orientation=end["orientation"])
    (first, R1), (joint, R2) = (scenario.model.link_pose(link, q, base=base) for link in ("link1", "link2"))
    second = joint + R2[:, 0] * np.linalg.norm(joint - first)
    return np.array([*(first + second)[:2] / 2, np.arctan2(R1[1, 0], R1[0, 0]), q[0]]), result


def gap(pose, goal):
    error = np.subtract(pose, [*goal, 0][:4])
    error[2] = np.angle(np.exp(1j * error[2]))
    return np.abs(error).max()


def reference_moves():
    for case in REFERENCE["flows"]:
        for regime in REGIMES:
            yield pytest.param(case, [segment(regime, case["amount"])], regime, id=regime)
    for case in REFERENCE["primitives"]:
        for name in ("turn", "forward", "backward", "sidestep"):
            yield pytest.param(case, getattr(flows, name)(case["angle"]), name, id=name)


@pytest.mark.parametrize(("case", "segments", "name"), list(reference_moves()))
def test_flows_and_primitives_by_formula_and_from_a_urdf_of_that_size(case, segments, name):
    plan = plan_of(segments, case["q"], case["l"])
    assert plan.poses[-1] == pytest.approx(case[f"{name}_end"], abs=1e-9)
    assert gap(simulated_end(plan.scenario(pause=0.01))[0], case[f"{name}_end"]) < 1e-6


def test_the_papers_example_takes_its_14_segments():
    plan, expected = vtm.plan_linkage(EXAMPLE["goal"], method="primitives"), EXAMPLE["primitive_planner"]
    assert len(plan.segments) == expected["segment_count"] == 14
    for ours, (regime, amount) in zip(plan.segments, expected["segments_regime_amount"], strict=True):
        assert ours == (regime, pytest.approx(segment(regime, amount).joint_change, abs=1e-9))
    assert plan.poses == pytest.approx(np.array(expected["waypoints"]), abs=1e-9)
    assert plan.joint_travel == pytest.approx(expected["joint_travel"], abs=1e-9)
    assert plan.peak_joint_angle == pytest.approx(expected["peak_abs_theta2"], abs=1e-9)


@pytest.mark.parametrize(
    ("name", "limit", "spare"),
    [
        ("three_segments_no_limit", np.pi, 0),
        ("four_segments_within_2p6", 2.6, 0),
        ("five_segments_within_2p6_found", 2.6, 1),
        ("six_segments_within_2p6_found", 2.6, 2),
    ],
)
def test_search_equals_the_best_known_plans_for_the_example(name, limit, spare):
    known = EXAMPLE[name]
    theirs = plan_of([segment(*each) for each in known["segments_regime_amount"]], [0, 0, 0, 0], 1)
    assert gap(theirs.poses[-1], EXAMPLE["goal"]) < 1e-9
    assert theirs.peak_joint_angle == pytest.approx(known["peak_abs_theta2"], abs=1e-9)

    plan = vtm.plan_linkage(EXAMPLE["goal"], joint_limit=limit, spare_segments=spare)
    assert gap(plan.poses[-1], EXAMPLE["goal"]) < 1e-9
    assert len(plan.segments) <= known["segment_count"]
    assert plan.joint_travel <= known["joint_travel"] + 1e-6
    assert plan.peak_joint_angle <= limit + 1e-12


@pytest.mark.parametrize("case", REFERENCE["random_goals_within_2p6"])
def test_search_equals_or_beats_the_reference_searches(case):
    goal = case["goal_x_y_theta1"]
    for spare, travel in ((0, "joint_travel_at_that_count"), (2, "joint_travel_with_two_more")):
        plan = vtm.plan_linkage(goal, spare_segments=spare)
        assert gap(plan.poses[-1], goal) < 1e-9
        assert len(plan.segments) <= case["fewest_segments_found"] + spare
        assert plan.joint_travel <= case[travel] + 1e-6
    primitives = vtm.plan_linkage(goal, method="primitives")
    assert gap(primitives.poses[-1], goal) < 1e-9
    assert primitives.joint_travel == pytest.approx(case["primitive_planner_joint_travel"], abs=1e-6)


def test_search_about_halves_the_primitives_travel_on_random_goals():
    goals = np.random.default_rng(1).uniform(-1, 1, (9, 3)) * [1, 1, np.pi]
    ours = [vtm.plan_linkage(goal) for goal in goals]
    theirs = [vtm.plan_linkage(goal, method="primitives").joint_travel for goal in goals]
    assert np.median([plan.joint_travel for plan in ours]) <= 0.55 * np.median(theirs)
    assert np.median([len(plan.segments) for plan in ours]) <= 7
    assert max(plan.peak_joint_angle for plan in ours) <= 2.6 + 1e-12


@pytest.mark.parametrize(
    ("goal", "options"),
    [
        (EXAMPLE["goal"], {}),
        ((-0.4, 0.3, -2, 0.5), {"method": "primitives", "start": (0.2, 0.1, 1, -0.7)}),
        ((1, -0.8, 1.3), {"regimes": ["clamp", "roll"]}),
        ((-1, 2, 3, -1), {"regimes": REGIMES, "start": (1, 1, -2, 2), "half_length": 0.8}),
        ((0, 3, 0), {"regimes": ["slide", "roll"]}),
        ((0, 0, -0.5, 1), {"regimes": ["slide"]}),
        ((0, 0, 2 * np.pi), {}),
    ],
)
def test_torque_and_switches_alone_reach_the_goal_in_pybullet(goal, options):
    plan = vtm.plan_linkage(goal, **options)
    assert {each.regime for each in plan.segments} <= set(options.get("regimes", REGIMES[:2]))
    end, result = simulated_end(plan.scenario(torque_limit=5))
    assert gap(end, goal) < 1e-6
    assert plan.miss(result) == pytest.approx(gap(end, goal), abs=1e-9)
    assert np.abs(result.drive_torque).max() <= 5
    assert all(np.abs(event.velocity_before).max() < 1e-6 for event in result.events)


@pytest.mark.parametrize(
    ("goal", "options", "most"),
    [
        ((0, 40, 0), {}, 150),
        ((150, 40, -2), {"regimes": REGIMES}, 180),
        ((0.3, 0.2, 3), {"joint_limit": 1}, 50),
    ],
)
def test_far_goals_and_tight_limits(goal, options, most):
    plan = vtm.plan_linkage(goal, **options)
    assert gap(plan.poses[-1], goal) < 1e-8
    assert len(plan.segments) <= most
    assert plan.peak_joint_angle <= options.get("joint_limit", 2.6) + 1e-9


def test_a_plan_is_mirrored_to_the_mock_rig():
    plan = vtm.plan_linkage((0, 0.5, np.pi / 6))
    result = vtm.simulate(plan.scenario(), rig="mock")
    assert result.link_log
    assert plan.miss(result) < 1e-6


@pytest.mark.parametrize(
    ("goal", "options", "words"),
    [
        ((1, 0, 0), {"regimes": ["slide", "roll"]}, "never moves along it.*1 half-lengths"),
        ((0, 0, 0.3), {"regimes": ["slide", "roll"]}, "never turns.*0.3 rad"),
        ((0, 1, 0), {"regimes": ["clamp"]}, "clamp alone"),
        ((1e5, 0, 0), {}, "Widen the joint limit"),
        ((0, 9, 0), {"regimes": ["slide", "roll"], "joint_limit": 0.01}, "Widen the joint limit"),
        ((1e300, 0, 0), {}, "nearer goal"),
        ((1, 0, 0), {"joint_limit": 1e-9}, "Widen the joint limit"),
        ((0, 4, 0), {"method": "primitives"}, "to the side"),
        ((0, 0, 3), {"method": "primitives", "joint_limit": 2.6}, "beyond the limit"),
        ((0, 0, 0, 2.7), {}, "goal bends the joint"),
        ((1, 0), {}, "goal has 2 values"),
        ((1, 0, np.nan), {}, "NaN"),
        ((1, 0, 0), {"regimes": ["slid"]}, 'Did you mean "slide"'),
        ((1, 0, 0), {"regimes": "slide"}, "Give a list"),
        ((1, 0, 0), {"regimes": REGIMES, "method": "primitives"}, "must be slide and clamp"),
        ((1, 0, 0), {"spare_segments": 1, "method": "primitives"}, "means nothing"),
        ((1, 0, 0), {"spare_segments": 1.5}, "whole number"),
        ((1, 0, 0), {"half_length": 0}, "above 0"),
    ],
)
def test_what_cannot_be_planned_is_refused_with_the_reason(goal, options, words):
    with pytest.raises(vtm.InputError, match=words):
        vtm.plan_linkage(goal, **options)
