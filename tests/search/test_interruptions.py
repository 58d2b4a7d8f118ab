"""A search gives the same result on a cluster that loses a worker, and when it is killed and resumed."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys

import pytest
from estop.cases import LOCKED, failing
from search.studies import result, searched

import vtm_bullet as vtm
from vtm_bullet._cli.main import main
from vtm_bullet._estop.search import running

CHUNKS = 10
PATIENCE = 300  # s
KILLED = """
import os, signal, sys
from vtm_bullet._cli.main import main

left = int(sys.argv[1])

def watch(event, arguments):
    global left
    name = os.path.basename(arguments[1]) if event == "os.rename" else ""
    if name.startswith("c0-") and (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
main(sys.argv[2:])
"""


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A study's file, and what it gives when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("study")
    study = searched(folder, search={"samples": CHUNKS * 8192 - 100}, limits={"distance": 0.25})
    study.save(folder / "study.yaml")
    expected = json.loads(json.dumps(result(folder / "study.yaml")))
    assert 0 < expected["search"]["categories"][0]["highest_speed"] < 1
    return folder / "study.yaml", expected


def killed(file, folder, chunks):
    """Run the command in a process that is killed as it saves one more than so many chunks. Return those."""
    program = [sys.executable, "-c", KILLED, str(chunks), "estop", str(file), "--checkpoint", str(folder)]
    assert subprocess.run(program, capture_output=True, timeout=PATIENCE).returncode == -signal.SIGKILL
    return sorted(folder.glob("c*.npz"))


def tasks_run(caplog):
    """Return how many tasks each stage of a search handed to its pool."""
    return [each.args[0] for each in caplog.records if each.msg.startswith("Running %d tasks")]


def test_a_cluster_that_loses_a_worker(case, tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    (file, expected), mark = case, tmp_path / "lost"

    class DiesOnce(distributed.WorkerPlugin):
        """The first worker to start its third task kills itself."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3 and not mark.exists():
                mark.mkdir()  # Fails if the other worker has just made it.
                os.kill(os.getpid(), signal.SIGKILL)

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "n_workers": 2}
    # Without its own address, the scheduler's HTTP server would take a fixed port.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        with distributed.Client(cluster, set_as_default=False) as client:
            client.register_plugin(DiesOnce())
        before = set(cluster.scheduler.workers)
        words = ["estop", str(file), "--json", "--scheduler", cluster.scheduler_address]
        assert main([*words, "--checkpoint", str(tmp_path / "chunks")]) == 1
        assert mark.exists() and len(before - set(cluster.scheduler.workers)) == 1
    assert json.loads(capsys.readouterr().out) == expected


def test_killed_and_resumed(case, tmp_path, caplog, capsys):
    (file, expected), folder = case, tmp_path / "chunks"
    saved = killed(file, folder, 4)
    assert len(saved) == 4

    changed = vtm.Study.load(file).with_values({"joints.axis.rotor_inertia": 1.3, "search.seed": 1})
    with pytest.raises(vtm.InputError, match=r"inputs have changed: joints, search\."):
        vtm.estop(changed, checkpoint=folder)
    assert sorted(folder.glob("c*.npz")) == saved

    saved[0].write_bytes(saved[0].read_bytes()[:1000])
    with caplog.at_level(logging.INFO, "vtm_bullet"):
        assert main(["estop", str(file), "--json", "--checkpoint", str(folder)]) == 1
    assert json.loads(capsys.readouterr().out) == expected
    assert tasks_run(caplog)[0] == CHUNKS - len(saved)
    assert not folder.exists()


def test_another_robot_is_refused_but_another_description_is_not(tmp_path):
    file, folder = tmp_path / "study.yaml", tmp_path / "chunks"
    searched(tmp_path).save(file)
    study = vtm.Study.load(file)
    killed(file, folder, 1)
    heavier = (tmp_path / "lever.urdf").read_text().replace('mass value="5"', 'mass value="6"')
    (tmp_path / "lever.urdf").write_text(heavier)
    with pytest.raises(vtm.InputError, match=r"have changed: model\."):
        vtm.estop(file, checkpoint=folder)
    (folder / "mine.txt").write_text("kept")
    assert vtm.estop(study.with_values({"description": "New"}), checkpoint=folder).passed
    assert [file.name for file in folder.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("error", [LOCKED, KeyboardInterrupt()], ids=["locked", "interrupted"])
def test_a_finished_search_outlives_a_report_that_fails(tmp_path, caplog, error):
    searched(tmp_path).save(tmp_path / "study.yaml")
    out = tmp_path / "out"
    words = ["estop", str(tmp_path / "study.yaml"), "--out", str(out)]
    with failing("stops.csv", error):
        assert main(words) not in (0, 1)
    assert [file.name for file in out.iterdir()] == ["checkpoint"]
    with caplog.at_level(logging.INFO, "vtm_bullet"):
        assert main(words) == 0
    assert set(tasks_run(caplog)) == {0}
    assert sorted(file.name for file in out.iterdir()) == ["report.html", "results.json", "stops.csv"]


def test_a_run_that_is_refused_binds_no_checkpoint(tmp_path):
    with pytest.raises(vtm.InputError, match="fold the arm"):
        vtm.estop(searched(tmp_path, table={"extensions": [0.5]}), checkpoint=tmp_path / "chunks")
    assert not (tmp_path / "chunks").exists()


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": 2, "inputs": {}}'])
def test_a_foreign_checkpoint_is_left_alone(tmp_path, text):
    (tmp_path / "checkpoint.json").write_text(text)
    with pytest.raises(vtm.InputError, match="name another checkpoint"):
        vtm.estop(searched(tmp_path), checkpoint=tmp_path)
    assert (tmp_path / "checkpoint.json").read_text() == text


def test_options_that_cannot_be_served(tmp_path, monkeypatch):
    with pytest.raises(vtm.InputError, match="serves only a search"):
        vtm.estop("arm_stopping_table", checkpoint=tmp_path)
    with pytest.raises(vtm.InputError, match="serves only a search or a program"):
        vtm.estop("arm_stopping_table", scheduler="tcp://127.0.0.1:0")
    with pytest.raises(vtm.InputError, match="Give an address"):
        vtm.estop(searched(tmp_path), scheduler="")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(vtm.InputError, match=r'needs Dask.*pip install "dask\[distributed\]'):
        vtm.estop(searched(tmp_path), scheduler="tcp://127.0.0.1:0")


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(running, "CONNECT_TIMEOUT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(vtm.InputError, match="No Dask scheduler answers"):
            vtm.estop(searched(tmp_path), scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
