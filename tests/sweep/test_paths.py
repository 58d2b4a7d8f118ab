"""The specialised path against the oracle and the general path, and which stops take which."""

import logging
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest
from oracle.robots import UR10
from oracle.run import solve
from sweep.robots import braked, gantry, gantry_starts, tables, wheel, with_brakes

import vtm_bullet as vtm
from vtm_bullet._simulate.sweep.fast import coverage


@pytest.fixture
def paths(caplog):
    """What the log says of the choice of path."""
    caplog.set_level(logging.DEBUG, "vtm_bullet")
    return caplog


def ur10(rotors, holding):
    model = vtm.Model.from_urdf(UR10)
    return braked(
        model,
        [330, 330, 150, 54, 54, 54],
        holding=holding,
        payload=vtm.Payload("tool0", mass=10, center=(0.02, 0, 0.05)),
        rotor_inertia=dict(zip(model.joints, rotors, strict=True)),
    )


def assert_same(one, other, rows=slice(None)):
    for name, table in tables(one).items():
        np.testing.assert_array_equal(table[rows], tables(other)[name], err_msg=name)


@pytest.mark.parametrize(("rotors", "holding"), [((6, 6, 2, 0.2, 0.2, 0.2), 1.0), ((0,) * 6, 1.25)])
def test_ur10_stops_match_the_oracle(rotors, holding):
    scenario = ur10(rotors, holding)
    Q, V = np.random.default_rng(1).uniform(-2, 2, (2, 3, 6))
    V[0] = 0, 0, 3, 0, 0, 0

    stops = vtm.sweep(scenario, positions=Q, velocities=V, specialize=True)

    for k in range(len(Q)):
        answer = solve(replace(scenario, q=Q[k], v=V[k]))
        # A step may be wrong by 1e-7; the promise is 1e-5.
        assert stops.position[k] == pytest.approx(answer.position, abs=1e-7)
        assert stops.stop_time[k] == pytest.approx(answer.rest_time, abs=1e-7)


def test_a_finer_step_brings_a_tilted_gantry_nearer_to_the_oracle():
    base = vtm.Base(orientation=(0.1, 0.2, 0.3, 0.927))
    scenario = gantry(base=base, q=(0.1, 1, 0, 2), v=(1, 3, -0.5, 6))
    answer = solve(scenario).position

    usual, fine = (vtm.sweep(replace(scenario, step=step), specialize=True) for step in (1e-3, 2.5e-4))

    assert np.abs(fine.position - answer).max() < np.abs(usual.position - answer).max() / 10 < 1e-8


@pytest.mark.parametrize("curve", [(), ((0.2, 1.1), (1, 0.8), (2, 0.9), (4, 0.5))], ids=["level", "curved"])
def test_the_paths_agree_when_everything_varies(curve):
    count, random = 100, np.random.default_rng(2)
    drives = {"slide": vtm.TorqueTable([0, 0.05, 0.05, 0.1], [40, 60, 20, 0]), "swing": 3.0}
    base = vtm.Base(position=(1, 2, 3), orientation=(0.1, 0.2, 0.3, 0.927))
    scenario = with_brakes(gantry(base=base, tool_point=(0.1, 0, 0.1), drives=drives), speed_curve=curve)
    # With commands at 0, the general path's peaks count the instant before them too.
    scenario = replace(scenario, commands=[replace(command, at=1e-3) for command in scenario.commands])

    def spread(low, high, zeros=0.0):
        return random.uniform(low, high, count) * (random.random(count) >= zeros)

    varied = gantry_starts(count) | {
        "payload_mass": spread(0, 4, 0.1),
        "payload_center": random.uniform(-0.1, 0.1, (count, 3)),
        "torque": {name: brake.torque * spread(0.5, 1.2, 0.03) for name, brake in scenario.switches.items()},
        "delay": {name: spread(0, 0.06, 0.3) for name in scenario.switches},
        "rise": {name: spread(0, 0.06, 0.3) for name in scenario.switches},
        "rotor_inertia": {"swing": spread(0, 1)},
        "friction": {"swing": spread(0, 3)},
        "damping": {"reach": spread(0, 30)},
    }
    general, special = (tables(vtm.sweep(scenario, **varied, specialize=each)) for each in (False, True))

    assert set(general["status"]) == {"rest", "moving", "limit"}
    assert list(special.pop("status")) == list(general["status"])
    # The general path reads paths, smooth peaks and the end of an unbraked motion from samples 1 ms apart.
    sampled = {"tool_travel": 1e-5, "peak_torque": 2e-2, "joint_stop_time": 1e-3}
    for name, table in special.items():
        np.testing.assert_allclose(
            table, general[name], rtol=1e-6, atol=sampled.get(name, 1e-6), err_msg=name
        )


def test_neither_workers_nor_chunks_nor_order_change_a_number():
    scenario, starts = gantry(), gantry_starts(5000)
    whole = vtm.sweep(scenario, **starts, workers=1)

    for workers in (2, 7, None):
        assert_same(whole, vtm.sweep(scenario, **starts, workers=workers))
    for rows in (slice(17, 20), slice(None, None, -1)):
        part = {name: table[rows] for name, table in starts.items()}
        assert_same(whole, vtm.sweep(scenario, **part, specialize=True), rows)


def test_processes_give_the_numbers_of_one(tmp_path):
    speeds = np.linspace(-0.1, 0.1, 300)[:, None]
    one, two = (vtm.sweep(wheel(tmp_path), velocities=speeds, specialize=False, workers=n) for n in (1, 2))
    assert_same(one, two)


def _changed(scenario, **switches):
    return replace(scenario, switches=scenario.switches | switches)


def _also(scenario, *commands):
    return replace(scenario, commands=[*scenario.commands, *commands])


UNMODELLED = {
    "ideal lock": lambda s: _changed(s, swing=vtm.Brake("swing", delay=0.01)),
    "lock at speed": lambda s: _changed(s, swing=vtm.Brake("swing", engaged=True)),
    "second brake": lambda s: _also(_changed(s, b=vtm.Brake("swing", torque=9)), (0, "engage", "b")),
    "pin": lambda s: _also(_changed(s, pin=vtm.Pin("flange")), (0.01, "engage", "pin")),
    "release": lambda s: _also(s, (0.04, "release", "swing"), (0.05, "engage", "swing")),
    "condition": lambda s: replace(
        s,
        commands=[
            *s.commands[1:],
            vtm.Command(0, "engage", "slide", when=vtm.Condition("swing", speed_below=1)),
        ],
    ),
    "track": lambda s: replace(s, drives={"hinge": vtm.Track([0, 0.02], [0, 0.01], until=0.02)}),
    "cubic table": lambda s: replace(
        s, drives={"hinge": vtm.TorqueTable([0, 0.01, 0.03], [0, 2, 0], interpolation="cubic")}
    ),
    "start on a limit": lambda s: replace(s, q={"reach": 0.3}, v={"swing": 2}),
}


@pytest.mark.parametrize("change", UNMODELLED.values(), ids=UNMODELLED)
def test_what_the_specialised_code_does_not_model_is_simulated_in_full(change):
    scenario = change(gantry(v=(0.5, 2, 0.2, 1), duration=1))

    stops = vtm.sweep(scenario, specialize=True)

    result = vtm.simulate(scenario, engine="standalone")
    assert stops.position[0] == pytest.approx(result.position[-1], abs=1e-12)
    assert stops.stop_time[0] == pytest.approx(result.rest_time, abs=1e-12)


def test_a_joint_that_is_locked_at_rest_stays_on_the_specialised_path(paths):
    scenario = _changed(gantry(v=(0.5, 2, 0, 1)), reach=vtm.Brake("reach", engaged=True))
    assert vtm.sweep(scenario, specialize=True).position[0] == pytest.approx(
        solve(scenario).position, abs=1e-7
    )
    assert "fast path" in paths.text and "general path" not in paths.text


def test_a_stiff_stop_is_handed_over(tmp_path, paths):
    scenario = wheel(
        tmp_path, v=[1.0], damping={"axle": 2e5}, drives={"axle": vtm.TorqueTable([1, 1], [2e4, 0])}
    )
    np.testing.assert_array_equal(*(vtm.sweep(scenario, specialize=each).position for each in (True, False)))
    assert "1 of them are handed over" in paths.text


@pytest.mark.parametrize("kind", coverage.MODELLED, ids=lambda kind: kind.__name__)
def test_every_field_is_listed_as_modelled_or_not(kind):
    listed = f"{coverage.MODELLED[kind]} {coverage.GENERAL_ONLY.get(kind, '')}".split()
    assert sorted(listed) == sorted(each.name for each in fields(kind))


def test_a_field_on_neither_list_takes_the_general_path_once_it_is_used(paths):
    @dataclass(frozen=True, eq=False, kw_only=True)
    class Windy(vtm.Scenario):
        wind: float = 0.0

    calm = Windy(**{each.name: getattr(gantry(), each.name) for each in fields(vtm.Scenario)})
    vtm.sweep(calm, specialize=True)
    vtm.sweep(replace(calm, wind=1.0), specialize=True)

    first, second = (line for line in paths.messages if "take the" in line)
    assert "fast path" in first and "general path, for Scenario.wind" in second


def test_a_floating_base_carries_the_tool_along():
    model, base = gantry().model, vtm.Base(floating=True, velocity=(0.3, 0, 0.4))
    switches = {joint: vtm.Brake(joint, engaged=True) for joint in model.joints} | {"foot": vtm.Clamp("base")}
    scenario = vtm.Scenario(
        model, duration=1, gravity=(0, 0, 0), base=base, switches=switches, commands=[(0.2, "engage", "foot")]
    )
    stops = vtm.sweep(
        replace(scenario, payload=vtm.Payload("base", mass=1, inertia=(1, 1, 1)), tool="flange")
    )
    assert [stops.tool_travel[0], stops.tool_displacement[0], stops.stop_time[0]] == pytest.approx(
        [0.1, 0.1, 0.2]
    )


def test_a_list_of_scenarios_gives_one_row_for_each():
    scenarios = [gantry(v=(0.5, 2, 0.2, 1)), gantry(v=(0, -1, 0, 0), delay=0.05)]
    scenarios[1] = replace(scenarios[1], switches=dict(reversed(scenarios[1].switches.items())))

    stops = vtm.sweep(scenarios)

    for k, scenario in enumerate(scenarios):
        result = vtm.simulate(scenario, engine="standalone")
        assert list(stops.position[k]) == pytest.approx(result.position[-1], abs=1e-12)
        assert {name: each[k] for name, each in stops.absorbed.items()} == pytest.approx(result.absorbed)
