"""Whole programs against served rigs in real time: the mock, and the shipped firmware under simavr."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from device.builds import ROOT
from host.benches import swing
from host.terminals import patient, served

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

ALL = range(6)

COMMAND = "import runpy; runpy.run_module('vtm_bullet', run_name='__main__')"
SCRIPT = """
import os, sys, time
import pybullet as p
import vtm_bullet as vtm

p.connect(p.DIRECT)
switches = {"a": vtm.Brake("joint1"), "b": vtm.Brake("joint2")}
controller = vtm.SwitchingController(vtm.load_urdf("pendulum_3r"), switches, rig=sys.argv[1])
controller.step()
if not (child := os.fork()):
    os.kill(os.getpid(), 15)
os.waitpid(child, 0)
for _ in range(24):
    controller.step()
controller.engage("a")
"""
LOOP = "while True: controller.step()"
WIRING = "switches: {a: {channel: 0, feedback: true}, b: {channel: 1, feedback: true}}"

# Every kind of switch, in contact with the ground, and a progress bar.
EVENTFUL = """
import sys
from numba.core import event
import vtm_bullet as vtm
from vtm_bullet._rig.firmware.link import FirmwareLink

def arm(link, arm=FirmwareLink.arm):
    arm(link)
    loaded.update(sys.modules)
    event.register("numba:compile", compiling)

loaded, compiling, FirmwareLink.arm = set(), event.RecordingListener(), arm
switches = {
    "lock": vtm.Brake("joint2"), "brake": vtm.Brake("joint3", torque=1), "wheel": vtm.KnifeEdge("link2"),
    "pin": vtm.Pin("link2"), "clamp": vtm.Clamp("link3"),
}
commands = [(0.02 * k, "engage", name) for k, name in enumerate(switches, 1)]
model = vtm.Model.from_urdf("pendulum_3r")
scenario = vtm.Scenario(model, q=[0.5] * 3, duration=0.15, ground=0, switches=switches, commands=commands)
vtm.simulate(scenario, rig="mock", progress=True)
assert loaded and not compiling.buffer
assert loaded == set(sys.modules), set(sys.modules) - loaded
"""


def as_json(capsys, *words, status=0):
    assert main([*map(str, words), "--json"]) == status
    return json.loads(capsys.readouterr().out)


@pytest.mark.realtime
@pytest.mark.parametrize("kind", ["mock", "emulated"])
def test_arm_estop_drives_the_pins_in_order_with_no_rig_file(kind, program):
    with served(kind) as rig:
        status, output = program(COMMAND, "run", "arm_estop", "--rig", rig.port).finish()
        assert status == 0 and "lateness median" in output, output
        lines = rig.until("disarmed")
    assert [(each["state"], each["released"]) for each in lines] == [
        ("armed", []),
        ("armed", [*ALL]),
        ("armed", []),
        ("disarmed", []),
    ]


@pytest.mark.realtime
def test_a_follow_run_with_a_slow_brake_is_saved_and_replayed(tmp_path, capsys):
    with served("emulated", "--closing-delay", "0.12") as rig:
        words = ["run", "arm_estop", "--rig", patient(tmp_path, rig.port), "--rig-mode", "follow"]
        slow = as_json(capsys, *words, "--out", tmp_path / "out")
    log = vtm.Result.load(tmp_path / "out").link_log
    driven = next(each["time"] for each in log if each["record"] == "driven" and each["engaged"])
    assert slow["events"][0]["time"] - driven == pytest.approx(0.12, abs=0.03)
    assert (
        slow["final"]["position"]["joint1"]
        > as_json(capsys, "run", "arm_estop")["final"]["position"]["joint1"] + 0.1
    )
    assert as_json(capsys, "run", "arm_estop", "--rig", tmp_path / "out")["final"] == slow["final"]


@pytest.mark.realtime
def test_the_button_gives_status_3_a_saved_stop_and_a_fault_that_stays_until_cleared(tmp_path, capsys):
    swing([(0.1, "engage", "wrist")], duration=100).save(tmp_path / "swing.yaml")
    with served("mock") as rig, ThreadPoolExecutor() as pool:
        file = patient(tmp_path, rig.port, "mode: follow")
        words = ["run", str(tmp_path / "swing.yaml"), "--rig", file]
        pool.submit(lambda: rig.until("armed", [0, 1]) and rig.process.send_signal(signal.SIGUSR1))
        assert "emergency button" in as_json(capsys, *words, "--out", tmp_path / "out", status=3)["fault"]
        speeds = vtm.Result.load(tmp_path / "out").velocity
        assert speeds.any() and not speeds[-1].any()
        assert main(["rig", "clear", file]) == 3
        rig.process.send_signal(signal.SIGUSR2)
        assert main(words) == 3 and f"`vtm-bullet rig clear {file}`" in capsys.readouterr().err
        status = as_json(capsys, "rig", "status", file)
        assert (status["state"], status["estop_open"], status["released"]) == ("fault", False, [])
        assert main(["rig", "clear", file]) == 0
        assert [each["state"] for each in rig.until("disarmed")[-2:]] == ["fault", "disarmed"]


@pytest.mark.realtime
def test_killing_or_freezing_a_run_applies_the_brakes_for_good(tmp_path, program):
    with served("emulated") as rig:
        file = patient(tmp_path, rig.port)
        for number in (signal.SIGKILL, signal.SIGSTOP):
            process = program(COMMAND, "run", "pendulum_locks", "--duration", "100", "--rig", file)
            rig.until("armed", [0, 1])
            process.send_signal(number)
            rig.until("fault")
            if number == signal.SIGSTOP:
                process.send_signal(signal.SIGCONT)
            status, output = process.finish()
            assert (status, "lease ran out" in output) == (
                (3, True) if number == signal.SIGSTOP else (-9, False)
            )
            time.sleep(0.1)
            assert rig.is_quiet() and main(["rig", "clear", file]) == 0
            rig.until("disarmed")


@pytest.mark.realtime
def test_a_script_that_never_closes_its_controller_still_disarms(tmp_path, program):
    """Had the lease run out instead, the state would be "fault". A forked child's end changes nothing."""
    with served("mock") as rig:
        file = patient(tmp_path, rig.port, WIRING)
        for ending, status in (("", 0), ("1 / 0", 1), (LOOP, -signal.SIGTERM), (LOOP, -signal.SIGINT)):
            process = program(SCRIPT + ending, file)
            lines = rig.until("armed", [0, 1])
            if status < 0:
                lines += rig.until("armed", [1])
                process.send_signal(-status)
            assert process.finish()[0] == status
            *before, last = [each["released"] for each in lines + rig.until("disarmed")]
            assert before[:2] == [[], [0, 1]] and before[-1] and not last


@pytest.mark.realtime
def test_a_script_that_sleeps_and_ends_is_told_of_the_trip(tmp_path, program):
    with served("mock") as rig:
        status, output = program(SCRIPT + "time.sleep(1.1)", patient(tmp_path, rig.port, WIRING)).finish()
        rig.until("fault")
    assert status == 0 and "lease ran out" in output and "rig clear" in output


def test_nothing_is_imported_or_compiled_once_the_rig_is_armed(program):
    status, output = program(EVENTFUL).finish()
    assert status == 0, output


@pytest.mark.realtime
def test_the_round_trip_script(tmp_path, program):
    script = (ROOT / "scripts" / "rig_round_trip.py").read_text()
    with served("mock") as rig:
        status, output = program(script, patient(tmp_path, rig.port), "--seconds", "0.2").finish()
    (line,) = (each for each in output.splitlines() if each.startswith("round trip"))
    median, p99, worst = map(float, line.split()[-3:])
    assert status == 0 and 0 < median <= p99 <= worst
