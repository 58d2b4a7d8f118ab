"""A program gives the same result in one process, in several, and on a cluster that has none of its files."""

import logging

import loky
import numpy as np
import pytest
import trimesh
from cell.booms import boom, curtain

import vtm_bullet as vtm
from vtm_bullet._estop import spread
from vtm_bullet._estop.report.summary import summary
from vtm_bullet._estop.stops.rows import poses_of, stop_of


@pytest.fixture
def study(tmp_path):
    trimesh.creation.box((0.3, 0.3, 2.0)).apply_translation((0.4, 1.7, 1.0)).export(tmp_path / "post.stl")
    moves = [{"to": [-1.0], "acceleration": 3.0}, {"to": [0.0], "load": 0.5}, {"to": [0.5]}]
    program = {
        "moves": moves,
        "every": 0.015,
        "keep_out": {"post": {"type": "mesh", "file": tmp_path / "post.stl"}},
    }
    payload = vtm.Payload("boom", mass=5.0, center=(1.4, 0, 0))
    return boom(tmp_path, program=program, categories=[0, 1], payload=payload, safeguards={"gate": curtain()})


def assert_same(found, alone, log):
    assert any(each.startswith("Running") and "stops on a" in each for each in log.messages)
    assert summary(found) == summary(alone)
    for one, other in zip(found.program, alone.program, strict=True):
        np.testing.assert_array_equal(poses_of(one), poses_of(other))
        assert (stop_of(one).ramp, stop_of(one).forms) == (stop_of(other).ramp, stop_of(other).forms)
    np.testing.assert_array_equal(found.scenario("worst").v, alone.scenario("worst").v)


def test_processes(study, monkeypatch, caplog):
    alone = vtm.estop(study, progress=False)
    monkeypatch.setattr(spread, "WORTH_STARTING", 200)
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    with caplog.at_level(logging.INFO, "vtm_bullet"):
        assert_same(vtm.estop(study, progress=False), alone, caplog)


def test_a_cluster(study, tmp_path, caplog):
    distributed = pytest.importorskip("distributed")

    class HasNoFiles(distributed.WorkerPlugin):
        def setup(self, worker):
            import sys

            def refuse(event, arguments):
                if event == "open" and str(arguments[0]).endswith(("post.stl", "boom.urdf")):
                    raise FileNotFoundError(arguments[0])

            sys.addaudithook(refuse)

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2, "n_workers": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, caplog.at_level(logging.INFO, "vtm_bullet"):
        with distributed.Client(cluster, set_as_default=False) as client:
            client.register_plugin(HasNoFiles())
        found = vtm.estop(study, scheduler=cluster.scheduler_address, progress=False)
    assert_same(found, vtm.estop(study, progress=False), caplog)
