"""Mirror mode on simulated time. Answers come from the board's pins, not from what the host believes."""

import json
from dataclasses import replace

import numpy as np
import pybullet as p
import pytest
from host.benches import LOCKS, BenchRig, rig_file, run, swing, switching

import vtm_bullet as vtm
from vtm_bullet._rig.mock.device import MockDevice

DELAYED = {name: replace(each, delay=0.01) for name, each in LOCKS.items()}


def assert_edges(rig, expected, within):
    times, masks = zip(*rig.edges(), strict=True)
    assert list(masks) == [*(mask for _, mask in expected), 0]
    assert times[:-1] == pytest.approx([time for time, _ in expected], abs=within)


@pytest.mark.parametrize("engine", ["pybullet", "standalone"])
def test_a_mirrored_run_is_the_same_run(engine):
    scenario = vtm.Scenario.load("arm_estop")
    alone, mirrored = (vtm.simulate(scenario, engine=engine, rig=rig) for rig in (None, "mock"))
    assert np.array_equal(alone.position, mirrored.position)
    at = scenario.commands[0].at
    for record, time in (("requested", at), ("driven", at), ("confirmed", at + 0.02)):
        found = [each for each in mirrored.link_log if each["record"] == record and each["engaged"]]
        assert [each["switch"] for each in found[:6]] == list(scenario.switches)
        assert [each["time"] for each in found[:6]] == pytest.approx([time] * 6, abs=2e-6)
    json.dumps(mirrored.link_log, allow_nan=False)


@pytest.mark.parametrize("rate", [0.995, 1.005])
def test_planned_edges_fall_within_2_ms_of_host_time_on_a_clock_half_a_percent_off(new_bench, rate):
    rig = BenchRig(new_bench(rate=rate))
    times = [0.0, *np.arange(0.0513, 1.3, 0.0611)]  # Across the wrap of the device's clock.
    commands = [(t, ("engage", "release")[k % 2], "elbow") for k, t in enumerate(times)]
    run(swing(commands, duration=1.3, switches=DELAYED), rig)
    assert_edges(rig, [(t, (0b101, 0b111)[k % 2]) for k, t in enumerate(times)], within=0.002)


def test_a_delayed_engage_at_time_zero_finds_the_brakes_open_and_applies_them_in_order(new_bench):
    rig = BenchRig(new_bench())
    run(swing([(0, "engage", "wrist"), (0.004, "engage", "shoulder")], duration=0.05, switches=DELAYED), rig)
    (opened, mask), *_ = rig.edges(since=-1)
    assert mask == 0b111 and opened < -rig.bench.brakes[0].opening
    assert_edges(rig, [(0, 0b011), (0.004, 0b010)], within=0.001)


def test_a_brake_that_holds_from_time_zero_is_never_opened():
    rig = BenchRig()
    run(swing([(0, "engage", "wrist")], duration=0.05), rig)
    assert [mask for _, mask in rig.edges(since=-1)] == [0b011, 0]


def test_a_brake_engaged_before_the_first_step_or_in_a_pause_is_not_opened(client):
    rig = BenchRig()
    body = vtm.load_urdf("pendulum_3r", client=client)
    with vtm.SwitchingController(body, LOCKS, client=client, rig=rig) as controller:
        controller.engage("wrist")
        controller.step()
        with controller.pause():
            controller.engage("elbow")
        controller.step()
        controller.release("elbow")
        controller.step()
    assert [mask for _, mask in rig.edges(since=-1)] == [0b011, 0, 0b001, 0b011, 0]


def test_a_release_that_no_step_follows_opens_nothing(client):
    rig = BenchRig()
    body = vtm.load_urdf("pendulum_3r", client=client)
    with vtm.SwitchingController(
        body, {"a": vtm.Brake("joint1", engaged=True)}, client=client, rig=rig
    ) as controller:
        controller.step()
        controller.release("a")
    assert rig.edges(since=-1) == []


def test_more_commands_than_the_queue_holds_all_reach_the_pins():
    rig = BenchRig()
    times = np.arange(0.01, 0.0695, 0.002)
    run(swing([(t, ("engage", "release")[k % 2], "elbow") for k, t in enumerate(times)], duration=0.1), rig)
    assert_edges(rig, [(t, (0b101, 0b111)[k % 2]) for k, t in enumerate(times)], within=2e-6)


def test_a_condition_reaches_the_pins_at_its_instant():
    rig = BenchRig()
    when = vtm.Condition("joint2", speed_above=0.1)
    result = run(swing([vtm.Command(0, "engage", "elbow", when=when), (0.29, "engage", "wrist")]), rig)
    assert_edges(rig, [(switching(result)[0][0], 0b101), (0.29, 0b001)], within=2e-6)


def test_a_step_longer_than_the_lease_does_not_trip():
    rig = BenchRig()
    run(swing([(0.3, "engage", "elbow")], duration=0.5, step=0.25), rig)
    assert_edges(rig, [(0.3, 0b101)], within=2e-6)


def test_commands_from_code_and_the_three_states(client, new_bench):
    rig = BenchRig(new_bench())
    body = vtm.load_urdf("pendulum_3r", client=client)
    with vtm.SwitchingController(body, LOCKS, client=client, rig=rig) as controller:
        assert controller.rig is rig and rig.state == "disarmed"
        controller.engage("wrist", at=0.03)
        controller.step()
        controller.engage("elbow")  # This overtakes the one that is already queued on the board.
        for _ in range(3):
            controller.step()
        assert (rig.requested["elbow"], rig.driven["elbow"], rig.confirmed["elbow"]) == (True, True, False)
        assert rig.state == "armed" and rig.bench.pins.drives
        for _ in range(15):
            controller.step()
        assert rig.confirmed == {"shoulder": False, "elbow": True, "wrist": True}
    # A command from code waits for the wire: one frame ahead of it, and its own.
    assert_edges(rig, [(1 / 240, 0b101), (0.03, 0b001)], within=0.006)
    assert rig.state == "disarmed" and rig.bench.pins == ("disarmed", 0, False)


def test_pause_applies_the_brakes_and_the_run_goes_on_after_it(client, new_bench):
    rig = BenchRig(new_bench())
    body = vtm.load_urdf("pendulum_3r", client=client)
    with vtm.SwitchingController(body, LOCKS, client=client, rig=rig) as controller:
        controller.engage("shoulder", at=0.002)
        controller.engage("elbow", at=0.03)
        controller.step()
        with controller.pause():
            rig.cable.advance(rig.bench.time + 0.5)
            assert rig.bench.pins == ("disarmed", 0, False)
        assert rig.bench.pins == ("armed", 0b110, True)
        for _ in range(12):
            controller.step()
    assert_edges(rig, [(0.03, 0b100)], within=0.001)


@pytest.mark.parametrize("step_inside", [False, True])
def test_an_error_in_a_pause_leaves_the_brakes_applied(client, step_inside):
    rig = BenchRig()
    controller = vtm.SwitchingController(
        vtm.load_urdf("pendulum_3r", client=client), LOCKS, rig=rig, client=client
    )
    controller.step()
    with pytest.raises((vtm.SimulationError, ZeroDivisionError)), controller.pause():
        controller.step() if step_inside else 1 / 0
    with pytest.raises(vtm.SimulationError, match="let go"):
        controller.step()
    controller.close()
    assert rig.bench.pins == ("disarmed", 0, False)


def test_switches_take_free_channels_in_order_unless_they_name_one():
    switches = {
        "a": vtm.Brake("joint1"),
        "b": vtm.Brake("joint2", channel=0),
        "c": vtm.Brake("joint3", channel=5),
    }
    rig = BenchRig()
    run(swing([(0.01, "engage", "a"), (0.02, "engage", "b")], switches=switches, duration=0.03), rig)
    assert_edges(rig, [(0.01, 0b100001), (0.02, 0b100000)], within=2e-6)


def test_a_rig_with_too_few_channels_is_refused_before_anything_moves():
    rig = BenchRig(MockDevice(channels=2))
    with pytest.raises(vtm.InputError, match=r'channels 0 to 1.*"wrist" \(channel 2\)'):
        run(swing(), rig)
    assert rig.bench.changes == []


def test_each_kind_of_clamp_takes_its_unpowered_state_after_a_trip(tmp_path):
    text = """
    port: mock
    simulated_only: [shoulder]
    switches:
      spring: {channel: 0, unpowered: engaged}
      magnet: {channel: 1, unpowered: released}
      latch: {channel: 2, unpowered: unchanged}
      spare: {channel: 3}
    """
    pins = {"spring": vtm.Pin("link3"), "magnet": vtm.Pin("link2", engaged=True), "latch": vtm.Clamp("link1")}
    rig = BenchRig(source=rig_file(tmp_path, text))
    rig.cable.at(0.7, lambda: rig.bench.set_estop(True))
    with pytest.raises(vtm.RigFault) as caught:
        run(swing(switches={**pins, "shoulder": LOCKS["shoulder"]}), rig)
    assert [mask for _, mask in rig.edges(since=-1)] == [0b0111, 0]
    after = {(kind, name) for time, kind, name in switching(caught.value.result) if time > 0}
    assert after == {("engage", "spring"), ("release", "magnet"), ("engage", "shoulder")}
    assert rig.confirmed["latch"] is None


@pytest.mark.parametrize("confirms", [True, False])
def test_a_hand_over_keeps_the_old_hold_until_the_new_one_confirms(tmp_path, new_bench, confirms):
    wire = "handover: true, closing_deadline: 50 ms"
    text = f"port: mock\nswitches: {{old: {{channel: 0, {wire}}}, new: {{channel: 1, {wire}}}}}"
    rig = BenchRig(new_bench(), rig_file(tmp_path, text))
    switches = {"old": vtm.Brake("joint1", engaged=True), "new": vtm.Brake("joint2")}
    scenario = swing([(0.05, "release", "old"), (0.05, "engage", "new")], switches=switches, duration=0.15)
    if confirms:
        run(scenario, rig)
        assert_edges(rig, [(0.05, 0b00), (0.05 + 0.02 + 0.008, 0b01)], within=0.002)  # Closing and debounce.
    else:
        rig.bench.brakes[1].closing = 60
        with pytest.raises(vtm.RigFault, match=r'"new" \(channel 1\).*may not hold'):
            run(scenario, rig)
        assert not any(pins.released & 1 for _, pins in rig.bench.changes)


def test_one_rig_serves_one_run_at_a_time(client):
    rig = BenchRig()
    body = vtm.load_urdf("pendulum_3r", client=client)
    with vtm.SwitchingController(body, LOCKS, client=client, rig=rig) as controller:
        controller.step()
        with pytest.raises(vtm.InputError, match="Another run"):
            run(swing(), rig)
        controller.step()
        assert rig.bench.pins.released == 0b111 and p.isConnected(client)
    run(swing(duration=0.01), rig)  # At once, while the brakes are still closing.
    assert rig.fault is None
