"""Conformance: edges scheduled on the device's clock."""

import numpy as np
import pytest
from device.host import ALL, MS

from vtm_bullet._rig import protocol as wire
from vtm_bullet._rig.mock.bench import Pins
from vtm_bullet._rig.protocol import EdgeKind, Outcome, Step


def history(host):
    return [pins.released for _, pins in host.bench.changes if pins.drives]


def scheduling_errors(host):
    """Schedule 8 edges by the host's clock. Return their errors [s] on the device's clock and on that one."""
    host.wait(0.4)
    host.arm()
    samples = []
    for _ in range(40):
        sent = host.bench.time
        host.plan(0)
        samples.append((sent, host.status.time))
    began, first = samples[0]
    slope, offset = np.polyfit([t for t, _ in samples], [wire.elapsed(s, first) for _, s in samples], 1)
    # A stamp is taken once its request has arrived. Time that journey on a pin.
    asked = host.bench.time
    host.plan(0, drives=False)
    transit = host.changed_at(asked, Pins("armed")) - asked
    times = host.bench.time + 0.05 + 0.0137 * np.arange(8)
    steps = [
        Step((first + round(slope * (t - transit) + offset)) % 2**32, 2 + n) for n, t in enumerate(times)
    ]
    host.hold(0, 0.2, *steps)
    assert first > steps[-1].at, "the clock should wrap on the way"
    logged = sorted({edge.time for edge in host.edges()}, key=lambda time: wire.elapsed(time, first))
    on_device = [wire.elapsed(time, step.at) * 1e-6 for time, step in zip(logged, steps, strict=True)]
    on_host = [host.changed_at(began, Pins("armed", step.released, True)) for step in steps] - times
    return np.array(on_device), on_host


def test_edges_fall_on_time_with_a_clock_half_a_percent_off(start):
    for rate in (0.995, 1.005):
        on_device, on_host = scheduling_errors(start(rate=rate))
        print(f"{on_device.max() / MS:.2f} ms by the device, {abs(on_host).max() / MS:.2f} ms by the host")
        assert on_device.min() >= 0 and on_device.max() <= 1 * MS
        assert abs(on_host).max() <= 2 * MS


def test_a_step_left_out_is_cancelled(start):
    host = start().arm()
    host.plan(0b1, Step(host.ahead(50 * MS), ALL))
    host.hold(0b1, 80 * MS)
    assert history(host) == [0b1]


def test_a_late_lock_is_applied_and_a_late_release_withheld(start):
    host = start().arm().hold(0b001, 20 * MS)
    late, later = Step(host.ahead(-5 * MS), 0b010), Step(host.ahead(40 * MS), 0b110)
    assert host.plan(0b001, late, later) is Outcome.LATE
    host.wait(50 * MS)
    assert history(host) == [0b001, 0b000, 0b100]
    host.query()
    assert host.plan(0b110) is Outcome.OK
    assert host.pins.released == 0b110


def test_a_plan_written_before_a_lock_does_not_undo_it(start):
    host = start().arm()
    host.plan(0b11, Step(host.ahead(40 * MS), 0b10))
    unaware = host.planning(0b11)
    host.wait(40 * MS)
    assert host.ask(unaware).outcome is Outcome.LATE
    assert history(host) == [0b11, 0b10]
    assert host.plan(0b11) is Outcome.OK


@pytest.mark.parametrize("start", ["mock", "native"], indirect=True)
def test_an_old_lock_does_not_look_new_after_half_a_turn_of_the_clock(start):
    host = start().arm(lease_ms=1000)
    host.plan(0b1, Step(host.ahead(30 * MS), 0))
    while host.bench.time < 2**31 * 1e-6 + 2:
        host.wait(0.9)
        host.query()
        host.plan(0)
    assert host.plan(0b1) is Outcome.OK


def test_unsound_plans_are_refused_whole(start):
    host = start().arm(deadlines=(wire.Deadlines(10, 10),) * 3, lease_ms=200)
    soon = host.ahead(150 * MS)
    for released, steps in (
        (0b1, [Step(soon, 0b1)] * 9),
        (0b1, [Step(soon, 0b1), Step(soon - 1, 0b1)]),
        (0b1, [Step(host.ahead(61), 0b1)]),
        (0b1, [Step(host.ahead(-61), 0b1)]),
        (0b1, [Step(soon, 0b1000)]),
        (0b1000, []),
    ):
        assert host.plan(released, *steps) is Outcome.BAD_PLAN
    assert host.plan(0, *[Step(soon, 0)] * 8, drives=False) is Outcome.OK
    assert [pins for _, pins in host.bench.changes] == [Pins("armed")]


def test_a_step_neither_extends_the_lease_nor_outlives_a_trip(start):
    host = start().arm()
    sent = host.bench.time
    host.plan(0b1, Step(host.ahead(150 * MS), ALL))
    host.wait(0.3)
    assert host.safe_after(sent) <= 101 * MS


def test_the_log_keeps_the_last_32_edges_and_shows_a_gap(start):
    host = start().arm()
    for count in range(1, 41):
        host.plan(count % 2)
    assert host.ask(wire.Query(3)).first_edge == 8
    assert host.ask(wire.Disarm()).first_edge == 40
    edges = host.edges()
    assert [edge.kind for edge in edges] == [EdgeKind.RELEASED, EdgeKind.APPLIED] * 16
    assert host.edges(39) == edges[-1:]
