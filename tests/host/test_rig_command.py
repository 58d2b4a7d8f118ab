"""`vtm-bullet rig`."""

import io
import json

import pytest
import yaml
from host.terminals import LockStep, patient

import vtm_bullet as vtm
from vtm_bullet._cli.main import main
from vtm_bullet._rig.mock.device import MockDevice


@pytest.fixture
def device():
    device = MockDevice(channels=3)
    device.brakes[0].closing, device.brakes[0].opening = 0.043, 0.011
    device.stick(2, True)  # As with no switch wired.
    device.advance(0.01)
    return device


def test_list_gives_one_json_object(capsys):
    assert main(["rig", "list", "--json"]) == 0
    ports = json.loads(capsys.readouterr().out)["ports"]
    assert main(["rig"]) == 0
    text = capsys.readouterr().out
    assert all(port["port"] in text for port in ports) if ports else "No serial ports" in text


def test_status_changes_nothing(device, capsys):
    with LockStep(device.exchange) as terminal:
        assert main(["rig", "status", terminal.path]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"state disarmed", "channels 3", "released none", "sensed 2"} <= set(lines)
    assert device.changes == []


def test_test_asks_first_and_prints_delays_that_a_scenario_takes(device, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n\nyes\n"))
    with LockStep(device.exchange) as terminal:
        assert main(["rig", "test", patient(tmp_path, terminal.path), "--cycles", "1"]) == 0
    assert [pins.released for _, pins in device.changes if pins.released] == [0b001, 0b100]
    assert device.pins.state == "disarmed" and not any(pins.drives for _, pins in device.changes)
    output = capsys.readouterr()
    assert output.err.count("[y/N]") == 3 and "# channel2: cycled, but with no feedback" in output.out
    entry = yaml.safe_load(output.out)["switches"]["channel0"] | {"type": "brake", "joint": "joint1"}
    file = tmp_path / "scenario.yaml"
    file.write_text(
        yaml.dump({"version": 1, "model": "pendulum_3r", "duration": 1, "switches": {"a": entry}})
    )
    brake = vtm.Scenario.load(file).switches["a"]
    assert (brake.delay, brake.release_time) == pytest.approx((0.043, 0.011), abs=1e-3)


def test_with_no_answer_nothing_moves(device, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with LockStep(device.exchange) as terminal:
        assert main(["rig", "test", terminal.path]) == 2
    assert "--yes" in capsys.readouterr().err and device.changes == []


def test_test_as_json(capsys):
    assert main(["rig", "test", "mock", "--channel", "4", "--yes", "--json"]) == 0
    times = {"delay": 0.02, "release_time": 0.02, "closing": [0.02] * 3, "opening": [0.02] * 3}
    assert json.loads(capsys.readouterr().out) == {"switches": {"channel4": {"channel": 4, **times}}}


@pytest.mark.parametrize("option", [("--channel", "16"), ("--cycles", "0")])
def test_a_wrong_option_is_named(option, capsys):
    assert main(["rig", "test", "mock", "--yes", *option]) == 2
    assert option[0] in capsys.readouterr().err
