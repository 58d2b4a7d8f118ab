"""One-axis stops against their closed forms."""

import math

import pytest
from estop.cases import GRAVITY, LENGTH, LEVEL_AXIS, LEVER, MASS, ONE_ROW, PAYLOAD, ROTOR, inertia, lever, run
from scipy.optimize import brentq

import vtm_bullet as vtm
from vtm_bullet._estop.validation import evidence_of

REACTION, DELAY, RISE, BRAKE, DRIVE, SPEED = 0.0171, 0.0313, 0.0207, 70.0, 90.0, 2.0
WEIGHT = (MASS + PAYLOAD) * GRAVITY * LENGTH


def exactly(value):
    return pytest.approx(value, abs=1e-8)


def braked(I, v):
    """Return angle and time: coasting, a linear rise of the torque, then an even slowing."""
    left = v - BRAKE * RISE / (2 * I)
    angle = v * (REACTION + DELAY + RISE) - BRAKE * RISE**2 / (6 * I) + I * left**2 / (2 * BRAKE)
    return angle, REACTION + DELAY + RISE + I * left / BRAKE


def driven(ramp, v):
    return v * (REACTION + ramp / 2), REACTION + ramp


def test_all_categories_at_each_speed_and_load(tmp_path):
    rows = run(lever(tmp_path, table={"extensions": [1.0]})).stops
    assert len(rows) == 27
    for row in rows:
        I, v = inertia(row.load), SPEED * row.speed
        angle, time = driven(I * v / DRIVE, v) if row.category else braked(I, v)
        assert (row.angle, row.time, row.rest_time) == exactly((angle, time, time)), row.id
        assert row.brake_energy["axis"] == exactly(0 if row.category else I * v**2 / 2)
        assert row.peak_torque["axis"] == exactly(DRIVE if row.category else BRAKE)
        # The path is a sum of chords of at most 2 mrad, each short by a 24th of that squared.
        assert row.tool_travel == pytest.approx(LENGTH * angle, rel=2e-7)
        assert (row.slip, row.slip_joint, row.holding_margin) == (0, None, None)


def test_the_table_shows_the_falling_direction_and_judges_both(tmp_path):
    found = run(lever(tmp_path, base=LEVEL_AXIS, axis={"brake": {"torque": BRAKE, "holding_torque": 99.0}}))
    start = SPEED * REACTION

    def energy_left(angle):
        fallen = WEIGHT * (math.sin(angle) - math.sin(start))
        return inertia() * SPEED**2 / 2 + fallen - BRAKE * (angle - start)

    angle = brentq(energy_left, start, 3, xtol=1e-14)
    # Gravity's torque is greatest as the ramp begins.
    ramp = inertia() * SPEED / (DRIVE - WEIGHT * math.cos(start))
    free, *ramps = found.stops
    assert [row.direction for row in found.stops] == [1, 1, 1]
    assert free.angle == exactly(angle)
    assert free.brake_energy["axis"] == exactly(BRAKE * (angle - start))
    assert free.holding_margin == exactly(99.0 / WEIGHT)  # Level, at the signal.
    for row in ramps:
        assert (row.angle, row.time) == exactly(driven(ramp, SPEED))
    # From below the level, the stop upwards ends nearer to it, where the brake has less in hand.
    lowered = {"table.poses": [{"position": {"axis": 0.5}}], "categories": [0], "limits.holding_margin": 2.0}
    found = run(found.study.with_values(lowered))
    (back,), margin = evidence_of(found).other_direction, found.checks[1]
    assert found.stops[0].holding_margin == exactly(99.0 / (WEIGHT * math.cos(0.5)))
    assert margin.worst == exactly(99.0 / (WEIGHT * math.cos(0.5 - back.angle)))
    assert (margin.passed, margin.stop) == (False, back.id)
    assert "+ (✗ −)" in vtm.write_estop_report(found, tmp_path).read_text(encoding="utf-8")


def test_a_ramp_through_the_heaviest_pose_keeps_within_the_drive(tmp_path):
    table = ONE_ROW | {"poses": [{"position": {"axis": -0.15}, "direction": "positive"}]}
    (row,) = run(lever(tmp_path, base=LEVEL_AXIS, table=table, categories=[2])).stops
    assert row.time == exactly(REACTION + inertia() * SPEED / (DRIVE - WEIGHT))
    assert DRIVE - 1e-3 < row.peak_torque["axis"] < DRIVE + 1e-6


@pytest.mark.parametrize(
    ("axis", "ramp"),
    [
        ({"deceleration": 5.0}, SPEED / 5),
        ({"drive_torque": 40.0}, inertia() * SPEED / 40),
        # Damping gives no help at the ramp's end, so it cannot steepen an even ramp.
        ({"friction": 6.0, "damping": 2.0}, inertia() * SPEED / (DRIVE + 6)),
    ],
)
def test_what_sets_the_ramp(tmp_path, axis, ramp):
    for row in run(lever(tmp_path, axis=axis, categories=[1, 2])).stops:
        assert (row.angle, row.time) == exactly(driven(ramp, SPEED))


def test_a_brake_at_the_motor_that_fades_with_speed(tmp_path):
    ratio, fade = 50, 0.1  # at the joint, the torque is BRAKE (1 - fade v)
    curve = [(0, 1), (4 * ratio, 1 - 4 * fade)]
    axis = {
        "gear_ratio": ratio,
        "motor_inertia": ROTOR / ratio**2,
        "motor_brake": {"torque": BRAKE / ratio, "delay": DELAY, "speed_curve": curve},
    }
    (row,) = run(lever(tmp_path, joints={"axis": axis}, categories=[0])).stops
    slowing = -inertia() / (BRAKE * fade) * math.log(1 - fade * SPEED)
    angle = SPEED * (REACTION + DELAY) + (slowing - inertia() * SPEED / BRAKE) / fade
    assert (row.angle, row.time) == exactly((angle, REACTION + DELAY + slowing))


def test_a_vertical_slide_falls_until_its_brake_closes(tmp_path):
    axis = {"brake": {"torque": 300.0, "delay": DELAY}, "drive_torque": 200.0, "rotor_inertia": ROTOR}
    free, ramp, _ = run(lever(tmp_path, urdf=LEVER.replace("revolute", "prismatic"), axis=axis)).stops
    mass, weight = MASS + PAYLOAD + ROTOR, (MASS + PAYLOAD) * GRAVITY
    fastest, slowing = SPEED + DELAY * weight / mass, (300 - weight) / mass
    drop = SPEED * REACTION + (SPEED + fastest) / 2 * DELAY + fastest**2 / (2 * slowing)
    assert (free.direction, free.angle, free.tool_travel) == exactly((-1, drop, drop))
    assert free.time == exactly(REACTION + DELAY + fastest / slowing)
    assert (ramp.angle, ramp.time) == exactly(driven(mass * SPEED / (200 - weight), SPEED))


def test_separation_terms(tmp_path):
    given = {"detection_time": 0.05, "intrusion": 0.2, "person_uncertainty": 0.03, "robot_uncertainty": 0.01}
    found = run(lever(tmp_path, categories=[0], separation=given, limits={"separation": 0.9}))
    angle, time = braked(inertia(), SPEED)
    Sh, Sr = 1.6 * (0.05 + time), LENGTH * SPEED * (0.05 + REACTION)
    Ss = LENGTH * (angle - SPEED * REACTION)
    near, far = found.separation[0].iso_ts_15066, found.separation[0].iso_13855
    # Paths are sums of chords.
    assert (near.Sh, near.Sr, near.Ss, near.Sp) == pytest.approx((Sh, Sr, Ss, Sh + Sr + Ss + 0.24), rel=1e-5)
    assert exactly((1.6, 0.05 + time, 1.6 * (0.05 + time) + 0.24)) == (far.K, far.T, far.S)
    assert near.Sp > 0.9
    assert [check.name for check in found.checks if not check.passed] == ["separation"]


@pytest.mark.parametrize(
    ("speed", "detection", "K", "least"), [(0.1, 0.0, 2.0, 0.1), (0.1, 0.1, 2.0, 0.0), (1.0, 0.12, 1.6, 0.5)]
)
def test_the_bands_of_iso_13855(tmp_path, speed, detection, K, least):
    given = {"detection_time": detection, "intrusion": 0.0}
    study = lever(tmp_path, categories=[2], table=ONE_ROW | {"speeds": [speed]}, separation=given)
    far = run(study).separation[0].iso_13855
    T = detection + REACTION + inertia() * SPEED * speed / DRIVE
    assert exactly((K, least or K * T)) == (far.K, far.S)
