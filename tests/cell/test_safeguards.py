"""Required and actual distances, against closed forms and the worked examples in makers' manuals."""

import json
import math

import numpy as np
import pytest
from cell.booms import (
    CORNER,
    DECELERATION,
    LENGTH,
    REACTION,
    SPEED,
    WIDTH,
    boom,
    braked,
    curtain,
    farthest_y,
    run,
)
from estop.cases import write_trajectory

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

CURTAIN, BEAMS = {"type": "light_curtain"}, {"type": "beams"}
# The device, its response and the machine's stopping time [ms], and the distance that the manual prints [mm].
MANUALS = {
    "Omron F3SG-SR, 5-1-2-1": (CURTAIN | {"resolution": 0.014}, 8, 50, 116),
    "Omron F3SG-4RA-25-02TS, 4-1-2-1": (CURTAIN | {"resolution": 0.025}, 8, 50, 204),
    "Panasonic SF4-AH, first": (CURTAIN | {"resolution": 0.03}, 11, 100, 350),
    "Panasonic SF4-AH, second": (CURTAIN | {"resolution": 0.03}, 11, 300, 626),
    "SICK C4000, 8009861": (CURTAIN | {"resolution": 0.014}, 30, 290, 512),
    "Schmersal SLC440COM": (CURTAIN | {"resolution": 0.014}, 10, 330, 544),
    "Schmersal SLG 422": (BEAMS, 10, 170, 1138),
    "Leuze MLC 510, 40 mm": (CURTAIN | {"resolution": 0.04}, 14, 250, 631),
    "Leuze MLC 510, 90 mm": (CURTAIN | {"resolution": 0.09}, 6, 250, 1260),
    "Leuze MLC 510, level": (CURTAIN | {"resolution": 0.04, "height": 0.0, "edition": 2010}, 23, 140, 1461),
}


def required(folder, device, response, stopping):
    """Return a device's distance from a boom whose driven stop takes this long."""
    guard = {"edge": [(5, -1), (5, 1)], "response": response} | device
    settings = {
        "ramp_time": stopping - REACTION,
        "axis": {"deceleration": 999.0, "drive_torque": 1e4},
        "categories": [2],
    }
    return run(boom(folder, safeguards={"guard": guard}, **settings)).safeguards["guard"]


@pytest.mark.parametrize("name", MANUALS)
def test_worked_examples_of_device_makers(tmp_path, name):
    device, response, stopping, printed = MANUALS[name]
    found = required(tmp_path, device, response / 1e3, stopping / 1e3)
    assert math.ceil(round(1e3 * found.required, 3)) == printed


@pytest.mark.parametrize(
    ("device", "stopping", "expected"),
    [
        (CURTAIN | {"resolution": 0.014}, 0.035, 0.1),
        (CURTAIN | {"resolution": 0.014}, 0.27, 0.5),
        (CURTAIN | {"resolution": 0.03, "margin": 0.05, "intrusion": 0.4}, 0.3, 1.6 * 0.31 + 0.45),
        ({"type": "scanner", "height": 0.3, "margin": 0.1}, 0.3, 1.6 * 0.31 + 1.3),
        ({"type": "scanner", "height": 0.3, "edition": 2010}, 0.3, 1.6 * 0.31 + 1.08),
        ({"type": "scanner", "height": 1.0, "edition": 2010}, 0.3, 1.6 * 0.31 + 0.85),
        ({"type": "scanner", "resolution": 0.03, "edition": 2010}, 0.3, 1.6 * 0.31 + 1.2),
    ],
)
def test_the_floors_the_editions_and_the_supplements(tmp_path, device, stopping, expected):
    assert required(tmp_path, device, 0.01, stopping).required == pytest.approx(expected, abs=1e-6)


def test_the_reach_ends_at_the_joints_limits(tmp_path):
    behind = -(LENGTH * math.cos(2.4) - WIDTH / 2 * math.sin(2.4))
    guards = {
        "front": curtain(3.0),
        "back": curtain(-2.0),
        "gap": curtain(edge=[(-1.0, -0.01), (-1.0, 0.01)]),
        "through": curtain(1.0),
    }
    found = run(boom(tmp_path, safeguards=guards)).safeguards
    gap = math.sin(2.4) + 0.01 * math.cos(2.4) - WIDTH / 2
    for name, actual in {"front": 3 - CORNER, "back": 2 - behind, "gap": gap, "through": 0}.items():
        assert actual - 0.002 <= found[name].actual <= actual
    assert found["front"].required == pytest.approx(1.6 * (0.015 + REACTION + 2 / DECELERATION) + 0.128)
    assert [name for name, each in found.items() if each.passed] == ["front"]


def test_the_program_counts_with_its_own_stops_alone(tmp_path):
    """The table's stop is faster, and sets only the distance from the reach."""
    side = {"edge": [(-4, 2.0), (4, 2.0)]}
    guards = {"own": curtain(hazard="program", **side), "any": curtain(**side)}
    table = {"speeds": [1.0], "extensions": [1.0]}
    found = run(boom(tmp_path, program={}, table=table, safeguards=guards))
    own, other = found.safeguards.values()
    assert (own.stopping, other.stopping) == pytest.approx(REACTION + np.array([SPEED, 2]) / DECELERATION)
    assert own.required == pytest.approx(own.K * (own.response + own.stopping) + own.D + own.Z)
    assert own.actual == pytest.approx(2 - farthest_y(0.5), abs=1e-5)
    assert (own.passed, other.passed, found.verdict) == (True, False, "fail")
    assert any("own counts from the program's own sweep" in note for note in found.notes)


def test_a_stop_that_overshoots_the_program_is_part_of_the_hazard(tmp_path):
    """A weak brake carries the boom farthest from the last instant at full speed, which no even trigger hits."""
    guard = curtain(hazard="program", edge=[(-4, 3.0), (4, 3.0)], category=0)
    axis = {"brake": {"torque": 60.0, "delay": 0.03}}
    study = boom(tmp_path, program={"every": 0.37}, axis=axis, categories=[0, 1], safeguards={"door": guard})
    found = run(study).safeguards["door"]
    angle, time = braked(SPEED, 60.0)
    actual = 3 - farthest_y(0.125 + angle - SPEED * REACTION)
    assert actual - 0.003 <= found.actual <= actual
    assert (found.category, found.stopping) == (0, pytest.approx(time, abs=1e-6))


def test_without_a_category_the_slowest_counts(tmp_path):
    guards = {"cut": curtain(category=0), "either": curtain()}
    cut, either = run(boom(tmp_path, categories=[0, 1], safeguards=guards)).safeguards.values()
    assert (cut.stopping, either.stopping) == pytest.approx((braked(2.0)[1], REACTION + 0.5), abs=1e-6)


def test_a_stop_without_an_end_fails_every_safeguard(tmp_path):
    guards = {"own": curtain(30.0, hazard="program"), "any": curtain(30.0)}
    found = run(
        boom(tmp_path, program={"failed_brakes": "judge", "every": 1}, categories=[0], safeguards=guards)
    )
    assert [(each.required, each.passed) for each in found.safeguards.values()] == [(None, False)] * 2
    assert found.safeguards["own"].actual is None
    assert "INCOMPLETE" in vtm.write_estop_report(found, tmp_path).read_text()
    with pytest.raises(vtm.InputError, match="no envelope can hold it"):
        vtm.export_envelope(found, tmp_path / "plan.dxf")


def test_a_curtain_beside_the_tool_fails_on_the_command_line(tmp_path, capsys):
    boom(tmp_path, safeguards={"door": curtain(LENGTH + 0.1)}).save(tmp_path / "study.yaml")
    assert main(["estop", str(tmp_path / "study.yaml"), "--json"]) == 1
    door = json.loads(capsys.readouterr().out)["safeguards"]["door"]
    assert (door["actual"], door["passed"]) == (pytest.approx(0.099, abs=0.002), False)


@pytest.mark.parametrize(
    ("guard", "kind", "key"),
    [
        (curtain(3000.0), "implausible", "edge"),
        (curtain(response=0.0), "device", "response"),
        (curtain(resolution=30e-6), "device", "resolution"),
        (curtain(intrusion=0.05), "device", "intrusion"),
        (curtain(9.0, type="scanner", height=1.2), "device", "height"),
        (curtain(9.0, type="scanner", height=0.1, resolution=0.07), "device", "height"),
    ],
)
def test_a_doubtful_device_does_not_pass(tmp_path, guard, kind, key):
    found = run(boom(tmp_path, safeguards={"door": guard}))
    assert found.verdict == "inconclusive"
    assert [(each.kind, each.key) for each in found.doubts] == [(kind, f"safeguards.door.{key}")]


def test_the_payload_is_part_of_the_hazard(tmp_path):
    load = {"link": "boom", "mass": 2.0, "center": (1.8, 0, 0)}
    found = run(boom(tmp_path, payload=load, safeguards={"door": curtain()}))
    assert [each.key for each in found.doubts] == ["payload.shape"]
    ball = {"type": "sphere", "center": (1.8, 0, 0), "radius": 0.3}
    found = run(found.study.with_values({"payload.shape": ball}))
    assert not found.doubts and 0.897 < found.safeguards["door"].actual <= 0.9


def test_the_part_that_goes_farthest_sets_travel_and_separation(tmp_path):
    separation = {"detection_time": 0.01, "intrusion": 0.85}
    limits = {"distance": 0.3}
    found = run(boom(tmp_path, tool_point=(0.2, 0, 0), categories=[0], separation=separation, limits=limits))
    (row,), (angle, time) = found.stops, braked(2.0)
    assert (row.tool_travel, row.travel) == pytest.approx((0.2 * angle, CORNER * angle), rel=1e-5)
    assert (row.travel_link, found.verdict) == ("boom", "fail")
    expected = 1.6 * (0.01 + time) + CORNER * (2.0 * 0.01 + angle) + 0.85
    assert found.separation[0].iso_ts_15066.Sp == pytest.approx(expected, rel=1e-5)


def test_a_short_peak_of_speed_sets_the_time(tmp_path):
    times = np.linspace(0, 2, 401)
    path = write_trajectory(tmp_path / "move.csv", times, {"slew": 0.5 * np.tanh(3 * (times - 0.93))})
    guards = {"door": curtain(hazard="program")}
    found = run(boom(tmp_path, program={"trajectory": path, "every": 0.7}, categories=[0], safeguards=guards))
    assert found.safeguards["door"].stopping == pytest.approx(braked(1.5)[1], rel=1e-3)


def test_a_settling_time_that_leaves_out_a_category_is_noted(tmp_path):
    found = run(boom(tmp_path, categories=[1, 2], settling_time={1: 0.25}))
    assert sum("settling_time leaves out category 2," in note for note in found.notes) == 1
