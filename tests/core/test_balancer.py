"""A counterbalance on a joint, against closed forms."""

import json
import math
from dataclasses import replace

import numpy as np
import pybullet as p
import pytest
from core.robots import ENGINES, box, flywheel, joint, lift, link, robot
from core.test_mechanisms import G, bar
from core.worlds import run
from files.samples import HEAD, command, write
from scipy.optimize import brentq

import vtm_bullet as vtm
from vtm_bullet._model.holding import weak_brakes
from vtm_bullet._scenario.scenario import equipped_robot
from vtm_bullet._simulate.sweep.fast.coverage import unmodelled

LINEAR = [(-1, 220), (1, -180)]  # A spring of 200 N·m/rad that is slack at 0.1 rad.
CORNER = [(0.1, -1), (0.4, -4), (0.6, -3)]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("points", [2, 128])
def test_a_linear_balancer_swings_with_the_period_of_a_spring(tmp_path, engine, points):
    curve = np.linspace(*LINEAR, points)
    scenario = vtm.Scenario(flywheel(tmp_path), duration=math.tau / 10, q=[0.5], balancer={"spin": curve})
    result = vtm.simulate(scenario, engine=engine)
    assert result.position[:, 0] == pytest.approx(0.1 + 0.4 * np.cos(10 * result.time), abs=1e-8)
    assert result.kinetic_energy + result.potential_energy == pytest.approx(15, abs=1e-7)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_braked_boom_stops_where_its_energy_is_spent(tmp_path, engine):
    scenario = vtm.Scenario(
        bar(tmp_path),
        duration=0.6,
        v=[4],
        balancer={"hinge": CORNER},
        switches={"b": vtm.Brake("hinge", torque=5, engaged=True)},
    )

    def potential(q):  # Beyond the last point.
        return 0.1 + 0.3 * 2.5 + 0.2 * 3.5 + 3 * (q - 0.6) - G / 2 * math.sin(q)

    end = brentq(lambda q: potential(q) + 5 * q - 16 / 6, 0.6, 2, xtol=1e-14)
    result = vtm.simulate(scenario, engine=engine)
    assert result.position[-1, 0] == pytest.approx(end, abs=1e-8) and result.velocity[-1, 0] == 0
    assert result.potential_energy[-1] == pytest.approx(potential(end), abs=1e-7)
    total = result.kinetic_energy + result.potential_energy + 5 * result.position[:, 0]
    assert total == pytest.approx(16 / 6, abs=1e-7)
    assert vtm.sweep(scenario, specialize=True).position[0] == pytest.approx([end], abs=1e-8)
    assert not unmodelled(scenario)


@pytest.mark.parametrize(
    ("curve", "work"),
    [([(0.1003, 0), (0.1004, -5000), (0.1005, 0)], 0.5), ([(0.1003, 0), (0.1003 + 1e-9, -2)], None)],
    ids=["peak", "step"],
)
def test_what_is_narrower_than_a_step_is_not_stepped_over(tmp_path, curve, work):
    result = vtm.simulate(vtm.Scenario(flywheel(tmp_path), duration=0.1, v=[2], balancer={"spin": curve}))
    work = work or 2 * (result.position[-1, 0] - 0.1003)
    assert result.velocity[-1, 0] == pytest.approx(math.sqrt(4 - work), abs=1e-7)


def test_it_creeps_as_the_closed_form_under_stiff_damping(tmp_path):
    scenario = vtm.Scenario(
        flywheel(tmp_path, 1e-3), duration=0.2, q=[0.5], damping={"spin": 50}, balancer={"spin": LINEAR}
    )
    fast, slow = sorted(np.roots([1e-3, 50, 200]))
    expected = 0.1 + 0.4 * fast / (fast - slow) * math.exp(slow * 0.2)
    assert vtm.simulate(scenario).position[-1, 0] == pytest.approx(expected, abs=1e-8)


def test_it_counts_in_the_static_load_and_in_what_a_brake_must_hold(tmp_path):
    scenario = vtm.Scenario(bar(tmp_path), duration=1, balancer={"hinge": CORNER})
    q, world = np.array([[-1], [0.25], [0.5], [2]]), {"gravity": scenario.gravity, "base": scenario.base}
    load = equipped_robot(scenario).static_load(q, **world)
    assert load == pytest.approx([[1], [2.5], [3.5], [3]] - G / 2 * np.cos(q))
    assert equipped_robot(scenario).static_load(q[1], **world) == pytest.approx(load[1])
    # The curve counts in full, though it reaches further than a turn.
    wound = equipped_robot(
        vtm.Scenario(flywheel(tmp_path), duration=1, balancer={"spin": [(0, 0), (20, -20)]})
    )
    (warning,) = weak_brakes(wound, {"b": vtm.Brake("spin", torque=15)}, np.zeros(1), **world)
    assert "gravity and balancers ask 0 N·m at the start and up to 20 N·m" in warning


def test_the_plugin_takes_it_by_index_and_on_a_further_body(tmp_path, client):
    p.setGravity(0, 0, -G, client)
    wheel, car = vtm.load_urdf(flywheel(tmp_path), q=[0.5], client=client), lift(tmp_path)
    with vtm.SwitchingController(wheel, {}, client=client, balancer={0: LINEAR}) as controller:
        body = vtm.load_urdf(car, position=(5, 0, 0), q=[1], client=client)
        controller.add_body("car", body, balancer={"lift": [(2, 2 * G + 4), (3, 0)]})
        result = run(controller, 0.5)
    assert result.position[:, 0] == pytest.approx(0.1 + 0.4 * np.cos(10 * result.time), abs=1e-6)
    assert result.position[:, 1] == pytest.approx(1 + result.time**2, abs=1e-8)


def test_on_the_ground_it_acts_as_the_spring_that_it_equals(tmp_path):
    parts = link("foot", 1, shape=box((0.4, 0.4, 0.1))), link("car", 2)
    hopper = robot(tmp_path, *parts, joint("lift", "foot", "car", (0, 0, 1), kind="prismatic"))
    base = vtm.Base(floating=True, position=(0, 0, 0.05))
    scenario = vtm.Scenario(hopper, duration=0.4, step=1 / 240, ground=0, base=base, q=[-0.3])
    sprung = vtm.simulate(replace(scenario, stiffness={"lift": 200}, rest={"lift": 0.1}))
    balanced = vtm.simulate(replace(scenario, balancer={"lift": LINEAR}))
    assert sprung.base[:, 2].max() > 0.1
    assert balanced.position == pytest.approx(sprung.position, abs=1e-8)
    assert balanced.base == pytest.approx(sprung.base, abs=1e-8)


def test_an_empty_curve_is_none_and_keeps_the_fast_path(tmp_path):
    scenario = vtm.Scenario(flywheel(tmp_path), duration=1, balancer={"spin": ()})
    assert not equipped_robot(scenario).balancers and not unmodelled(scenario)


def test_the_analysis_and_check_name_it(tmp_path, capfd):
    scenario = vtm.Scenario(flywheel(tmp_path), duration=1, actuated=["spin"], balancer={"spin": LINEAR})
    with pytest.warns(vtm.ModelWarning, match="The verdicts leave out: joint balancer"):
        vtm.analyze(scenario)
    file = write(tmp_path, HEAD + "joints: {swing: {balancer: [[0, 1], [90 deg, 2]]}}")
    assert "balancer from 0 to 90 deg" in command(capfd, "check", file)[1]
    facts = json.loads(command(capfd, "check", file, "--json")[1])
    assert facts["balancers"] == {"swing": [[0, 1], [math.pi / 2, 2]]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"spin": [(0, 1)]}, "has 1 point. Give 2 to 128"),
        ({"spin": np.linspace(*LINEAR, 129)}, "has 129 points"),
        ({"spin": LINEAR[::-1]}, "point 2 .* strictly rising"),
        ({"spin": [(0, 1), (1, 1), (1, 2)]}, "point 3 .* strictly rising"),
        ({"spin": [(0, 1), (1, math.nan)]}, "NaN"),
        ({"spin": [(0, 1e308), (1, -1e308)]}, "too large"),
        ({"spin": [0, 1]}, "any number by 2"),
        ({"spin": 0}, "any number by 2"),
        ({"spun": LINEAR}, "not a joint"),
        (LINEAR, "Give a dict"),
    ],
)
def test_a_bad_curve_is_refused(tmp_path, given, message):
    with pytest.raises(vtm.InputError, match=f"balancer.*{message}"):
        vtm.Scenario(flywheel(tmp_path), duration=1, balancer=given)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("swing: {balancer: [[0, 1 kN], [1, 0]]}", "is revolute"),
        ("slide: {balancer: [[0 deg, 1], [1, 0]]}", "is prismatic"),
        ("swing: {balancer: [[1 kNm, 0 deg], [2 kNm, 9 deg]]}", "Give an angle"),
        ("swing: {balancer: [[9 deg, 1], [0, 2]]}", "strictly rising"),
        ("swing: {balancer: [0, 1]}", "two values"),
    ],
)
def test_a_bad_curve_in_a_file_is_refused_at_its_line(tmp_path, text, message):
    with pytest.raises(vtm.InputError, match=rf":4:.*joints\.\w+\.balancer.*{message}"):
        vtm.Scenario.load(write(tmp_path, f"{HEAD}joints:\n  {text}"))
