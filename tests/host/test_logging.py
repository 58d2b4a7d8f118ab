"""A handler may block, so no line is logged while a brake is released."""

import logging

import pytest
from host.benches import LOCKS, BenchRig, run, swing

import vtm_bullet as vtm
from vtm_bullet._rig import exits


@pytest.fixture
def rig():
    return BenchRig()


@pytest.fixture
def lines(rig, caplog):
    """Return a function that gives the first word of each line, having checked the outputs at its time."""
    caplog.set_level(logging.INFO, "vtm_bullet._rig")
    seen = []

    class Watcher(logging.Handler):
        def emit(self, record):
            seen.append((record.getMessage().split()[0], rig.bench.pins.released))

    def first_words():
        assert any(pins.released for _, pins in rig.bench.changes), "no brake was ever released"
        assert not any(released for _, released in seen)
        return [word for word, _ in seen]

    logger, watcher = logging.getLogger("vtm_bullet._rig"), Watcher()
    logger.addHandler(watcher)
    yield first_words
    logger.removeHandler(watcher)


def attached(client, rig):
    body = vtm.load_urdf("pendulum_3r", client=client)
    controller = vtm.SwitchingController(body, LOCKS, client=client, rig=rig)
    controller.step()
    return controller


def test_a_run_with_a_pause(client, rig, lines):
    with attached(client, rig) as controller:
        with controller.pause():
            pass
        controller.step()
    assert lines() == ["Opened", "Armed", "Disarmed", "Armed", "Disarmed", "Closed"]


def test_an_interrupted_run(client, rig, lines):
    with pytest.raises(KeyboardInterrupt), attached(client, rig):
        raise KeyboardInterrupt
    assert lines() == ["Opened", "Armed", "Closed"]


def test_a_trip(rig, lines, caplog):
    rig.cable.at(0.2, lambda: rig.bench.set_estop(True))
    with pytest.raises(vtm.RigFault):
        run(swing(), rig)
    assert lines() == ["Opened", "Armed", "Closed"] and "emergency button" in caplog.messages[-1]


def test_the_end_of_the_process_logs_nothing_since_another_rig_may_be_next(client, rig, lines):
    with attached(client, rig):
        exits._make_all_safe()
        assert rig.bench.pins.state == "disarmed" and lines() == ["Opened", "Armed"]
