"""What `run` leaves after Ctrl-C or a failed write."""

import errno
import json
import os
import signal
import subprocess
import sys

import pytest
from files.samples import command
from host.benches import BenchRig
from matplotlib.figure import Figure

import vtm_bullet as vtm
from vtm_bullet._mechanism.mechanism import Mechanism
from vtm_bullet._scenario import result_file

RUN = ("run", "pendulum_locks", "--engine", "standalone")
SHORT = (*RUN, "--duration", "20ms")
RESULT = {"trajectory.csv", "events.json", "figure.png"}


@pytest.fixture(autouse=True)
def _as_in_a_terminal():
    """A background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def press_ctrl_c(monkeypatch, *, times=1):
    """Send the signal in the middle of a step: the brake is due at 0.8 s, and has not yet acted."""
    settle = Mechanism.settle

    def interrupted(self):
        for _ in range(times if 0.79 < self.time < 0.81 else 0):
            signal.raise_signal(signal.SIGINT)
        settle(self)

    monkeypatch.setattr(Mechanism, "settle", interrupted)


def held(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


@pytest.mark.parametrize("engine", ["pybullet", "standalone"])
def test_ctrl_c_saves_whole_steps(capfd, tmp_path, monkeypatch, engine):
    whole = vtm.simulate(vtm.Scenario.load("pendulum_locks"), engine=engine)
    press_ctrl_c(monkeypatch)
    status, out, err = command(capfd, "run", "pendulum_locks", "--engine", engine, "--out", tmp_path)
    assert status == 130 and err.endswith("interrupted\n") and "cut short at 0.8 s of 3 s" in out
    saved = vtm.Result.load(tmp_path)
    assert saved.interrupted and not whole.interrupted
    assert (saved.velocity == whole.velocity[: len(saved.time)]).all()
    assert [event.time for event in saved.events] == [0.8] and set(held(tmp_path)) == RESULT


def test_a_second_ctrl_c_does_not_wait_for_the_step(capfd, tmp_path, monkeypatch):
    press_ctrl_c(monkeypatch, times=2)
    assert command(capfd, *RUN, "--out", tmp_path / "out")[:2] == (130, "")
    assert not os.listdir(tmp_path)


def test_from_python_it_is_a_plain_keyboard_interrupt(monkeypatch):
    press_ctrl_c(monkeypatch)
    with pytest.raises(KeyboardInterrupt) as caught:
        vtm.simulate(vtm.Scenario.load("pendulum_locks"))
    assert caught.type is KeyboardInterrupt  # Python's exit status tells it from a subclass.


def test_the_brakes_come_first_and_an_earlier_result_stays(capfd, tmp_path, monkeypatch):
    command(capfd, *SHORT, "--out", tmp_path)
    earlier, rig, save, powered = held(tmp_path), BenchRig(), result_file.write_result, []

    def look():
        powered.append(bool(rig.bench.changes[-1][1].released))

    rig.cable.at(1.2, lambda: (look(), signal.raise_signal(signal.SIGINT)))
    monkeypatch.setattr("vtm_bullet._cli.run._rig", lambda _: rig)
    monkeypatch.setattr(result_file, "write_result", lambda *given: (look(), save(*given)))
    status, out, _ = command(capfd, *RUN, "--rig", "mock", "--out", tmp_path, "--json")
    assert (status, powered, json.loads(out)["interrupted"]) == (130, [True, False], True)
    assert vtm.Result.load(tmp_path / "interrupted").link_log and held(tmp_path) == earlier


def failing_figure(monkeypatch, error):
    def savefig(_, path):
        path.write_text("half a figure")
        raise error

    monkeypatch.setattr(Figure, "savefig", savefig)


def test_a_full_disk_leaves_the_earlier_run_whole(capfd, tmp_path, monkeypatch):
    command(capfd, *SHORT, "--out", tmp_path)
    (tmp_path / "link_log.json").write_text("the earlier run's")
    earlier = held(tmp_path)
    failing_figure(monkeypatch, OSError(errno.ENOSPC, "No space left on device"))
    for folder in (tmp_path, tmp_path / "new/folder"):
        assert command(capfd, *RUN, "--out", folder)[0] == 2
    assert held(tmp_path) == earlier and not (tmp_path / "new").exists()


def test_ctrl_c_while_drawing_keeps_the_numbers_and_no_stale_figure(capfd, tmp_path, monkeypatch):
    command(capfd, *SHORT, "--out", tmp_path)
    failing_figure(monkeypatch, KeyboardInterrupt)
    assert command(capfd, *RUN, "--out", tmp_path)[0] == 130
    assert set(held(tmp_path)) == RESULT - {"figure.png"} and vtm.Result.load(tmp_path).time[-1] == 3


def test_a_gif_goes_with_its_run_but_the_users_own_stays(capfd, tmp_path):
    (tmp_path / "animation.gif").write_text("with no result beside it")
    for _ in range(2):
        command(capfd, *SHORT, "--out", tmp_path)
        assert set(held(tmp_path)) == RESULT | {"animation.gif"}
    command(capfd, *SHORT, "--out", tmp_path, "--animate")
    command(capfd, *SHORT, "--out", tmp_path)
    assert set(held(tmp_path)) == RESULT


def test_saving_from_python_leaves_no_picture_of_an_earlier_run(capfd, tmp_path):
    command(capfd, *SHORT, "--out", tmp_path, "--animate")
    vtm.simulate(vtm.Scenario.load("pendulum_locks"), engine="standalone").save(tmp_path)
    assert set(held(tmp_path)) == {"trajectory.csv", "events.json"}


def test_the_run_is_saved_when_ctrl_c_also_ends_the_reader_of_its_messages(tmp_path):
    """As it does with `2>&1 | tee log`."""
    words = [*RUN, "--duration", "9000", "--record-every", "100", "--verbose", "--out", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-m", "vtm_bullet", *words], **pipes) as process:
        assert any(b"Simulating" in line for line in process.stdout)
        process.stdout.close()
        process.send_signal(signal.SIGINT)
    assert process.returncode in (130, 141) and vtm.Result.load(tmp_path).interrupted
