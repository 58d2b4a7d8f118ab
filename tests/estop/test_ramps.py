"""Ramp and settling times, and programs that come to rest by themselves, against closed forms."""

import numpy as np
import pytest
from estop.cases import LENGTH, LEVER, inertia, lever, run, write_trajectory

import vtm_bullet as vtm

REACTION, SPEED = 0.0171, 2.0


@pytest.mark.parametrize("share", [0.2, 1.0])
def test_a_driven_stop_takes_the_ramp_time_at_any_speed(tmp_path, share):
    study = lever(tmp_path, ramp_time=0.3, categories=[1, 2]).with_values({"table.speeds": [share]})
    for row in run(study).stops:
        assert row.rest_time == pytest.approx(REACTION + 0.3, abs=1e-6)
        assert row.angle == pytest.approx(share * SPEED * (REACTION + 0.15))


@pytest.mark.parametrize(
    ("study", "axis", "ramp"),
    [
        (0.3, {"ramp_time": 0.2}, 0.2),
        (None, {"ramp_time": 0.4}, 0.4),
        (0.3, {"deceleration": 4.0}, SPEED / 4),
        (0.6, {"deceleration": 4.0}, 0.6),
        (0.05, {}, inertia() * SPEED / 90),
    ],
)
def test_the_gentlest_of_ramp_time_deceleration_and_torque_counts(tmp_path, study, axis, ramp):
    (row,) = run(lever(tmp_path, ramp_time=study, axis=axis, categories=[1])).stops
    assert row.angle == pytest.approx(SPEED * (REACTION + ramp / 2))


def test_a_ramp_time_without_its_unit_is_refused(tmp_path):
    with pytest.raises(vtm.InputError, match=r"ramp_time is 300 s.*unit"):
        lever(tmp_path, ramp_time=300)


@pytest.mark.parametrize(
    ("study", "own", "added"),
    [(0.1, None, (0.1, 0.1, 0.1)), ({0: 0.1, 2: 0.2}, None, (0.1, 0, 0.2)), (0.1, {1: 0.3}, (0.1, 0.3, 0.1))],
)
def test_settling_adds_time_and_no_travel(tmp_path, study, own, added):
    plain = lever(tmp_path, ramp_time=0.3, separation={"detection_time": 0.02, "intrusion": 0.85})
    settled = plain.with_values({"settling_time": study, "joints.axis.settling_time": own})
    settled.save(tmp_path / "study.yaml")
    before, after = run(plain), run(tmp_path / "study.yaml")
    for a, b, more in zip(before.stops, after.stops, added, strict=True):
        assert (b.time, b.rest_time) == pytest.approx((a.time + more, a.rest_time + more))
        assert (b.angle, b.tool_travel) == (a.angle, a.tool_travel)
    for a, b, more in zip(before.separation, after.separation, added, strict=True):
        assert pytest.approx(1.6 * more) == b.iso_13855.S - a.iso_13855.S


def test_a_search_counts_ramp_and_settling(tmp_path):
    vary = {"position.axis": [-1, 1], "ramp_time": [0.2, 0.4]}
    search = {"vary": vary, "samples": 64, "driven_samples": 8, "highest_speed": False}
    plain = lever(tmp_path, ramp_time=0.3, categories=[0, 1], table=False, search=search)
    cut = run(plain).search[0]
    settled, driven = run(plain.with_values({"settling_time": 0.25})).search
    assert settled.odds["time"].sampled == pytest.approx(cut.odds["time"].sampled + 0.25)
    assert driven.odds["time"].worst == pytest.approx(REACTION + 0.4 + 0.25, abs=0.02)


def moves(folder, *, wait=1.0):
    """Two moves of 1 rad in a second, with least jerk, and a wait between them."""
    t = np.arange(0, round(100 * (2 + wait)) + 1) / 100
    u = np.clip([t, t - 1 - wait], 0, 1)
    return write_trajectory(
        folder / "moves.csv", t, {"axis": (10 * u**3 - 15 * u**4 + 6 * u**5).sum(axis=0) - 1}
    )


@pytest.mark.parametrize("slow", [{"axis": {"deceleration": 1.5}}, {"ramp_time": 0.6}])
def test_a_driven_stop_never_outlasts_the_programs_own_rest(tmp_path, slow):
    program = {"trajectory": moves(tmp_path), "every": 0.05, "failed_brakes": "skip"}
    result = run(lever(tmp_path, table=False, program=program, categories=[1, 2], duration=3, **slow))
    for row in (row for row in result.program if row.trigger < 1.9):
        assert row.rest_time <= max(1 - row.trigger, REACTION) + 0.01
    late = next(row for row in result.program if row.id == "c1-t0.75")
    assert late.tool_travel == pytest.approx(
        LENGTH * (1 - (10 * 0.75**3 - 15 * 0.75**4 + 6 * 0.75**5)), abs=1e-4
    )


def test_friction_does_not_hold_back_a_joint_that_starts_during_a_driven_stop(tmp_path):
    program = {"trajectory": moves(tmp_path), "every": 0.05, "failed_brakes": "skip"}
    free = lever(tmp_path, table=False, program=program, categories=[1, 2], ramp_time=0.3, reaction_time=0.08)
    free = free.with_values({"joints.axis.drive_torque": 200})
    expected = {row.id: row for row in run(free).program}
    for row in run(free.with_values({"joints.axis.friction": 25})).program:
        assert row.status == "rest"
        if row.id in expected:
            assert row.tool_travel == pytest.approx(expected[row.id].tool_travel, abs=1e-6)


def test_sparse_triggers_do_not_miss_a_short_quick_move(tmp_path):
    t = np.arange(1001) / 100
    slow, quick = np.clip(t / 4, 0, 1), np.clip((t - 6.3) / 0.4, 0, 1)
    q = sum(size * (3 * u**2 - 2 * u**3) for size, u in ((1.0, slow), (0.5, quick)))
    program = {"trajectory": write_trajectory(tmp_path / "p.csv", t, {"axis": q}), "failed_brakes": "skip"}
    study = lever(tmp_path, table=False, program=program, categories=[0])
    sparse, dense = (run(study.with_values({"program.every": every})).worst for every in (1.0, 0.02))
    assert sparse.tool_travel == pytest.approx(dense.tool_travel, rel=0.01)


def test_a_long_wait_costs_no_triggers_and_keeps_the_clock(tmp_path):
    def stops(wait):
        program = {"trajectory": moves(tmp_path, wait=wait), "failed_brakes": "skip"}
        return run(lever(tmp_path, table=False, program=program, categories=[0])).program

    short, long = stops(1.0), stops(600.0)
    assert len(long) < 3 * len(short)
    second = [{row.trigger: row for row in rows}[at] for rows, at in ((short, 2.5), (long, 601.5))]
    assert second[1].tool_travel == pytest.approx(second[0].tool_travel)


def test_the_urdfs_deceleration_counts_unless_the_study_gives_one(tmp_path):
    urdf = LEVER.replace("<robot ", '<robot version="1.2" ').replace("<limit ", '<limit deceleration="5" ')
    for axis, deceleration in (({}, 5), ({"deceleration": 4.0}, 4)):
        result = run(lever(tmp_path, urdf=urdf, axis=axis, categories=[1]))
        assert result.worst.angle == pytest.approx(SPEED * REACTION + SPEED**2 / (2 * deceleration))
        assert result.verdict == "pass"


@pytest.mark.parametrize(("jerk", "ramp"), [(50, SPEED / 5 + 5 / 50), (8, 2 * (SPEED / 8) ** 0.5)])
def test_the_urdfs_jerk_lengthens_a_driven_stop_to_an_s_curve(tmp_path, jerk, ramp):
    limits = f'<limit deceleration="5" jerk="{jerk}" '
    urdf = LEVER.replace("<robot ", '<robot version="1.2" ').replace("<limit ", limits)
    (row,) = run(lever(tmp_path, urdf=urdf, categories=[1])).stops
    assert (row.angle, row.time) == pytest.approx((SPEED * (REACTION + ramp / 2), REACTION + ramp))


@pytest.mark.parametrize("rest", [0.35, 0.45, 0.55, 0.65])
def test_a_rest_just_before_the_ramps_end_cuts_its_time_and_not_its_way(tmp_path, rest):
    program = {"trajectory": moves(tmp_path), "every": 0.05, "failed_brakes": "skip"}
    result = run(
        lever(tmp_path, table=False, program=program, categories=[2], ramp_time=0.6, reaction_time=0.0)
    )
    row = next(row for row in result.program if row.trigger == round(1 - rest, 2))
    u = np.array([1 - rest, 1 - rest + 0.3])
    assert row.tool_travel == pytest.approx(LENGTH * np.ptp(10 * u**3 - 15 * u**4 + 6 * u**5), abs=1e-4)
    assert row.rest_time == pytest.approx(min(rest, 0.6), abs=0.01)


def test_noise_in_the_last_rows_is_no_motion(tmp_path):
    t = np.arange(201) / 125
    u = np.clip(t / 0.4, 0, 1)
    q = 0.3 * (10 * u**3 - 15 * u**4 + 6 * u**5) + np.random.default_rng(1).normal(0, 1e-5, len(t))
    program = {"trajectory": write_trajectory(tmp_path / "p.csv", t, {"axis": q}), "failed_brakes": "skip"}
    result = run(
        lever(
            tmp_path, table=False, program=program, categories=[1], ramp_time=0.6, axis={"drive_torque": 200}
        )
    )
    assert max(row.rest_time for row in result.program) < 0.45
