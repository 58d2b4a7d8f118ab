import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files.samples import HEAD, URDF, command, contents, write
from host.benches import BenchRig
from PIL import Image

import vtm_bullet as vtm
from vtm_bullet._plots.animation import ENGAGED
from vtm_bullet._plots.playback import engaged_spans
from vtm_bullet._plots.trajectory import with_jumps

# From an integrator built on Pinocchio, for the same pendulum.
PENDULUM_END = [0.9082363940027909, -0.2033635767578453, 0.3044108905029222]
PENDULUM_LOSSES = [0.5538407608526086, 32.18922907110192]
SHORT = ("arm_estop", "--engine", "standalone", "--duration", "50ms")


def run_json(capfd, *words):
    status, out, err = command(capfd, "run", *words, "--json")
    assert status == 0, err
    return json.loads(out)


@pytest.mark.parametrize("engine", ["pybullet", "standalone"])
def test_json_gives_the_end_and_every_event(capfd, engine):
    content = run_json(capfd, "pendulum_locks", "--engine", engine)
    assert content["engine"] == engine
    assert list(content["final"]["position"].values()) == pytest.approx(PENDULUM_END, abs=1e-7)
    assert [event["energy_lost"] for event in content["events"]] == pytest.approx(PENDULUM_LOSSES, rel=1e-6)
    first = content["events"][0]
    stated = {"time": 0.8, "commanded": 0.8, "kind": "engage", "switch": "brake_joint2", "joint": "joint2"}
    assert {key: first[key] for key in stated} == stated
    # A plastic impact takes half the impulse times the speed that it stops.
    assert -first["impulse"][0] * first["velocity_before"][1] / 2 == pytest.approx(first["energy_lost"])
    assert first["velocity_after"][1] == 0


def test_the_table_the_files_and_the_comparison(capfd, tmp_path):
    status, out, _ = command(capfd, "run", "pendulum_locks", "--compare", "naive", "--out", tmp_path)
    assert status == 0
    assert out.splitlines()[2].split() == [
        "1.3000",
        "1.3000",
        "engage",
        "brake_joint3",
        "joint3",
        "31.58",
        "Nm",
        "s",
        "32.1892",
    ]
    scenario = vtm.Scenario.load("pendulum_locks")
    saved, naive = vtm.Result.load(tmp_path), vtm.simulate(scenario, rule="naive")
    assert contents(saved) == contents(vtm.simulate(scenario))
    tips = [np.exp(1j * np.cumsum(result.position[-1])).sum() for result in (saved, naive)]  # Links of 1 m.
    assert f"ends {1000 * abs(tips[0] - tips[1]):.1f} mm away" in out and "None does" not in out
    with Image.open(tmp_path / "figure.png") as figure:
        assert len(figure.getcolors(10**6)) > 100


def test_a_comparison_with_no_jump_says_so(capfd):
    assert "None does in this run" in command(capfd, "run", *SHORT, "--compare", "naive")[1]


def test_the_arm_comes_to_rest_inside_its_limits():
    scenario = vtm.Scenario.load("arm_estop")
    result = vtm.simulate(scenario)
    assert result.rest_time < scenario.duration
    assert {event.kind for event in result.events} == {"engage", "stick"}
    assert (abs(result.position) < scenario.model.limits[:, 1]).all()


@pytest.mark.parametrize("engine", ["pybullet", "standalone"])
def test_the_linkage_walks_as_far_as_the_closed_form_says(capfd, engine):
    base = run_json(capfd, "linkage_gait", "--engine", engine)["final"]["base"]
    # Two cycles of l (1 − cos a) each, with a = 60°.
    assert base["position"] == pytest.approx([2 * (1 - math.cos(math.pi / 3)), 0, 0], abs=1e-6)
    assert base["orientation"] == pytest.approx([0, 0, 0, 1], abs=1e-6)


def test_the_mock_rig_leaves_a_log_of_the_link(capfd, tmp_path):
    content = run_json(capfd, "arm_estop", "--rig", "mock", "--out", tmp_path)
    assert content["rig"] and content["fault"] is None
    assert vtm.Result.load(tmp_path).link_log and Path(content["files"]["link_log"]).is_file()


def test_options_replace_the_files_values(capfd):
    content = run_json(capfd, *SHORT, "--step", "5 ms", "--record-every", 2)
    assert (content["end_time"], content["samples"]) == (0.05, 6)
    content = run_json(capfd, "arm_estop", "--engine", "standalone", "--until-rest")
    assert content["end_time"] == pytest.approx(content["rest_time"], abs=2e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pendulum_lock"], 'Did you mean "pendulum_locks"'),
        (["arm_stopping_table"], "vtm-bullet estop arm_stopping_table"),
        (["no/such.yaml"], "no/such.yaml does not exist"),
        (["gantry.urdf"], "gantry.urdf is a robot, not a scenario"),
        ([*SHORT, "--out", "."], "trajectory.csv has no events.json beside it"),
        ([*SHORT, "--step", "5 Nm"], '--step is "5 Nm", a torque'),
        ([*SHORT, "--step", "0"], "--step is 0"),
        (["pendulum_locks", "--step", "1ns"], "with this --step, the duration takes"),
        ([*SHORT, "--record-every", "-1"], "--record-every"),
        ([*SHORT, "--record-every", "0", "--animate"], "--animate needs the samples"),
        ([*SHORT, "--rig-mode", "follow"], "Give --rig too"),
        ([*SHORT, "--animate", "case.yaml"], "ends in .gif"),
        ([*SHORT, "--out", "case.yaml/out"], "case.yaml is not a folder"),
        ([*SHORT, "--package-path", "nowhere"], "error: --package-path"),
        (["case.yaml", "--engine", "standalone"], "case.yaml"),
    ],
)
def test_bad_options_are_refused(capfd, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(write(tmp_path, HEAD + "ground: 0").parent)
    write(tmp_path, "time,torque\n0,1\n", "trajectory.csv")
    status, out, err = command(capfd, "run", *words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_what_looks_wrong_in_the_model_is_said_once(capfd, tmp_path):
    path = write(tmp_path, "model: odd.urdf\nduration: 10 ms")
    write(tmp_path, URDF.replace('izz="0.12"', 'izz="0.5"'), "odd.urdf")
    (warning,) = vtm.Scenario.load(path).model.warnings
    assert command(capfd, "run", path)[2].count(f"warning: {warning}") == 1


def test_a_rig_fault_is_saved_beside_an_earlier_result(capfd, tmp_path, monkeypatch):
    run_json(capfd, *SHORT, "--out", tmp_path)
    earlier = (tmp_path / "events.json").read_text()
    rig = BenchRig()  # The mock in simulated time, so that the button is pressed in mid-run on any machine.
    rig.cable.at(1.5, lambda: rig.bench.set_estop(True))
    monkeypatch.setattr("vtm_bullet._cli.run._rig", lambda _: rig)
    status, out, err = command(capfd, "run", "pendulum_locks", "--rig", "mock", "--out", tmp_path, "--json")
    assert status == 3 and json.loads(out)["fault"] in err
    assert vtm.Result.load(tmp_path / "fault").final == json.loads(out)["final"]
    assert (tmp_path / "events.json").read_text() == earlier


def test_a_plain_run_imports_neither_matplotlib_nor_scipys_splines():
    code = f"import sys; from vtm_bullet._cli.main import main; main(['run', *{SHORT}]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "numba" in loaded and not {"matplotlib", "scipy.interpolate", "pybullet"} & set(loaded)


CYCLED = """
model: gantry.urdf
description: Costs $5, or $\\frac{ more
duration: 0.2
ground: -0.5
base: {floating: true, velocity: [0, 0, 1]}
joints: {swing: {velocity: 3}, slide: {velocity: 1}}
switches: {_$x^$: {type: brake, joint: swing}}
commands: [{at: 0.0805, engage: _$x^$}, {at: 0.12, release: _$x^$}]
"""


def test_the_gif_colours_a_part_while_it_is_held(capfd, tmp_path):
    """The gantry has no shapes, and names that matplotlib could take for formulas."""
    files = run_json(capfd, write(tmp_path, CYCLED), "--animate", "--out", tmp_path)["files"]
    with Image.open(files["animation"]) as gif:
        held = []
        for frame in (0, 20, gif.n_frames - 1):
            gif.seek(frame)
            pixels = np.array(gif.convert("RGB"), dtype=float)[30:-30]  # Without the captions.
            assert (pixels.min(axis=2) < 190).sum() > 2000 and (pixels[:, [0, -1]] > 190).all()
            hue = pixels / pixels.max(axis=2, keepdims=True).clip(1) - np.divide(ENGAGED, max(ENGAGED))
            held.append((abs(hue).max(axis=2) < 0.1).sum() > 300)
    assert held == [False, True, False]


def test_the_figure_has_both_sides_of_a_jump(tmp_path):
    scenario = vtm.Scenario.load(write(tmp_path, CYCLED))
    result = vtm.simulate(scenario, record_every=20)
    assert engaged_spans(scenario, result) == {"_$x^$": [(0.0805, 0.12)]}
    time, speed = with_jumps(result, "velocity")
    assert speed[time == 0.0805, 1].tolist() == [result.events[0].velocity_before[7], 0]
    time, energy = with_jumps(result, "kinetic_energy")
    assert -np.diff(energy[time == 0.0805]) == pytest.approx(result.events[0].energy_lost)
    assert (np.diff(time) >= 0).all()
