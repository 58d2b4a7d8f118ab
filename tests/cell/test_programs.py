"""Lists of moves, changing loads, a balancer, and a program's speed, against closed forms."""

import json
import math

import numpy as np
import pytest
from cell.booms import (
    ACCELERATION,
    CORNER,
    DECELERATION,
    DELAY,
    INERTIA,
    LENGTH,
    REACTION,
    SPEED,
    SWING,
    SWING_TIME,
    TORQUE,
    boom,
    braked,
    curtain,
    farthest_y,
    run,
)
from estop.cases import write_trajectory
from scipy.optimize import brentq

import vtm_bullet as vtm
from vtm_bullet._estop.report.summary import summary

LOAD = {"link": "boom", "mass": 10.0, "center": (LENGTH, 0, 0)}
BALL = {"type": "sphere", "center": (LENGTH, 0, 0), "radius": 0.3}


def steady(folder):
    """A file in which the boom turns at its full speed from the first row to the last."""
    times = np.linspace(0, 1, 21)
    return write_trajectory(folder / "steady.csv", times, {"slew": SPEED * times - 1})


def test_all_joints_share_one_trapezoid():
    start = {"to": [0, 0, 0, 0, 0, 0], "acceleration": "200 deg/s^2", "speed": "50%"}
    moves = [
        start,
        {"to": {"joint1": "90 deg", "joint2": "-30 deg"}, "wait": 0.5},
        {"to": {"joint3": "2 deg"}},
    ]
    path = vtm.Study.load("arm_stopping_table").with_values({"program": {"moves": moves}}).program.trajectory
    first = 90 / 75 + 75 / 200
    assert path.times[-1] == pytest.approx(first + 0.5 + 2 * math.sqrt(2 / 200), rel=1e-6)
    q, v, a = np.degrees(path.at(np.array([0.2, first / 2, first + 0.25, first + 0.6])))
    assert q[:, :3] == pytest.approx(
        np.array([[4, -4 / 3, 0], [45, -15, 0], [90, -30, 0], [90, -30, 1]]), abs=1e-4
    )
    assert v[:, :3] == pytest.approx(
        np.array([[40, -40 / 3, 0], [75, -25, 0], [0, 0, 0], [0, 0, 20]]), abs=1e-3
    )
    assert a[:3, 0] == pytest.approx([200, 0, 0], abs=1e-6)


def test_a_share_of_the_speed_slows_the_moves_and_not_the_waits(tmp_path):
    moves = [SWING[0] | {"wait": 0.4}, SWING[1]]
    found = run(boom(tmp_path, program={"moves": moves, "speed": 0.4}, categories=[0]))
    assert found.cycle_time == pytest.approx(0.4 + SWING_TIME / 0.4)
    assert found.worst.joint_travel["slew"] == pytest.approx(braked(0.4 * SPEED)[0], rel=1e-6)


def test_a_file_and_its_loads_are_slowed_alike(tmp_path):
    program = {"trajectory": steady(tmp_path), "speed": 0.5, "load": 0.0, "loads": [{"at": 0.4, "load": 1.0}]}
    found = run(boom(tmp_path, program=program, payload=LOAD, categories=[0]))
    assert found.cycle_time == pytest.approx(2.0)
    assert {0.79999, 0.8} <= {row.trigger for row in found.program}
    for row in found.program:
        load = float(row.trigger >= 0.8)
        time = braked(SPEED / 2, inertia=INERTIA + load * 10 * LENGTH**2)[1]
        assert (row.load, row.rest_time) == (load, pytest.approx(time, rel=1e-6))


def test_a_load_has_its_shape_only_while_it_is_carried(tmp_path):
    """The boom takes the ball at -1 rad and puts it down at 0, before it goes on to the wall."""
    speck = BALL | {"radius": 0.01}
    moves = [SWING[0], {"to": [0.0], "load": 0.1, "shape": speck}, {"to": [0.5]}]
    walls = {
        "left": {"type": "plane", "point": (0, 1, 0), "normal": (0, -1, 0)},
        "right": {"type": "plane", "point": (0, -2, 0), "normal": (0, 1, 0)},
    }
    study = boom(tmp_path, program={"moves": moves, "keep_out": walls}, payload=LOAD | {"shape": BALL})
    left, right = run(study).zones.values()
    assert (left.clearance, left.link) == (pytest.approx(1 - farthest_y(0.5), abs=1e-5), "boom")
    assert (right.clearance, right.link) == (pytest.approx(1.7 - LENGTH * math.sin(1), abs=1e-5), "payload")


def test_the_highest_speed_for_a_curtain(tmp_path):
    guards = {"door": curtain(2.1, hazard="program")}
    study = boom(tmp_path, program={"highest_speed": True}, safeguards=guards)
    found = run(study)
    exact = ((2.1 - CORNER - 0.128) / 1.6 - 0.015 - REACTION) * DECELERATION / SPEED
    limit = found.speed_limit
    assert (found.verdict, limit.highest_speed) == ("fail", math.floor(100 * exact) / 100)
    assert limit.cycle_time == pytest.approx(SWING_TIME / limit.highest_speed)
    assert limit.limited_by == ("safeguard.door",) and 0.45 < limit.trigger < 1.0
    assert summary(found)["program"]["highest_speed"] == limit.highest_speed
    for speed, passed in ((limit.highest_speed, True), (limit.highest_speed + 0.01, False)):
        again = run(study.with_values({"program.speed": speed}))
        assert (again.passed, again.speed_limit.highest_speed) == (passed, limit.highest_speed)


def test_a_bare_speed_by_name_is_a_share_too(tmp_path):
    def top(speed):
        moves = [{"to": [-1.0], "speed": speed, "acceleration": ACCELERATION}, {"to": [1.0]}]
        return boom(tmp_path, program={"moves": moves}).program.trajectory.velocities.max()

    assert [top(0.8), top({"slew": 0.8}), top({"slew": "0.8 rad/s"})] == pytest.approx([1.6, 1.6, 0.8])


def test_the_highest_speed_for_a_limit_on_travel(tmp_path):
    program = {"trajectory": steady(tmp_path), "highest_speed": True}
    limit = run(boom(tmp_path, program=program, categories=[0], limits={"distance": 0.12})).speed_limit
    exact = brentq(lambda share: CORNER * braked(share * SPEED)[0] - 0.12, 0, 1)
    assert (limit.highest_speed, limit.limited_by, limit.link) == (
        math.floor(100 * exact) / 100,
        ("distance",),
        "boom",
    )


def test_the_highest_speed_for_a_zone_that_only_a_stop_reaches(tmp_path):
    """The boom passes its program's end farthest when it loses power just as that begins to slow."""
    wall = {"type": "plane", "point": (0, farthest_y(0.6), 0), "normal": (0, -1, 0)}
    program = {"highest_speed": True, "keep_out": {"wall": wall}}
    axis = {"brake": {"torque": 60.0, "delay": DELAY}}
    limit = run(boom(tmp_path, program=program, axis=axis, categories=[0])).speed_limit
    last = 0.5 - SPEED**2 / ACCELERATION / 2
    exact = brentq(lambda s: last + braked(s * SPEED, 60.0)[0] - s * SPEED * REACTION - 0.6, 0.1, 1)
    assert (limit.highest_speed, limit.zone, limit.link) == (math.floor(100 * exact) / 100, "wall", "boom")


@pytest.mark.parametrize(("x", "expected"), [(9.0, 1.0), (LENGTH + 0.05, None)])
def test_full_speed_and_none(tmp_path, x, expected):
    found = run(
        boom(tmp_path, program={"highest_speed": True}, safeguards={"door": curtain(x, hazard="program")})
    )
    assert found.speed_limit.highest_speed == expected
    assert json.loads(json.dumps(summary(found)))["program"]["highest_speed"] == expected


@pytest.mark.parametrize("balancer", [None, [(-1.0, -300.0), (0.1, -250.0), (1.0, 100.0)]])
def test_a_balanced_stop_keeps_the_energy_balance(tmp_path, balancer):
    """The boom's axis lies level, and it falls from the level pose into a brake without delay."""
    table = {"speeds": [1.0], "extensions": [1.0], "poses": [{"position": {}, "direction": "positive"}]}
    axis = {"brake": {"torque": 2 * TORQUE}, "balancer": balancer}
    settings = {
        "base": {"rpy": (-math.pi / 2, 0, 0)},
        "reaction_time": 0.0,
        "categories": [0],
        "table": table,
    }
    (row,) = run(boom(tmp_path, axis=axis, **settings)).stops

    def energy(q):
        way = np.linspace(0, q, 20_001)
        lifted = np.trapezoid(np.interp(way, *np.transpose(balancer)), way) if balancer else 0.0
        return INERTIA * 2**2 / 2 + 40 * 9.81 * 0.75 * math.sin(q) + lifted - 2 * TORQUE * q

    assert row.angle == pytest.approx(brentq(energy, 0.01, 1), rel=1e-6)


def test_a_balancer_relieves_the_drive_and_the_brake(tmp_path):
    weight = 40 * 9.81 * 0.75
    axis = {"drive_torque": 200.0, "brake": {"torque": 100.0}}
    settings = {"base": {"rpy": (-math.pi / 2, 0, 0)}, "limits": {"holding_margin": 1.5}}
    assert run(boom(tmp_path, axis=axis, **settings)).stops[0].status == "overload"
    curve = [(q, -weight * math.cos(q)) for q in np.linspace(-1, 1, 41)]
    assert run(boom(tmp_path, axis=axis | {"balancer": curve}, **settings)).verdict == "pass"


def test_degrees_written_as_bare_numbers_are_doubted(tmp_path):
    moves = [SWING[0] | {"acceleration": 300}, SWING[1]]
    found = run(boom(tmp_path, program={"moves": moves, "every": 2}, axis={"balancer": [(-90, 1), (90, -1)]}))
    assert {each.key for each in found.doubts} == {"program.moves", "joints.slew.balancer"}


def test_the_slowest_driven_stop_begins_as_a_move_does(tmp_path):
    """The long ramp is cut short by the next rest, so the longest is the whole of the second move."""
    moves = [{"to": [0.0], "acceleration": 3.0}, {"to": [0.1]}, {"to": [-0.17]}]
    settings = {"ramp_time": 1.0, "safeguards": {"door": curtain(hazard="program")}}
    found = run(boom(tmp_path, program={"moves": moves, "every": 0.29}, **settings))
    assert found.safeguards["door"].stopping == pytest.approx(REACTION + 2 * math.sqrt(0.27 / 3), abs=2e-3)


def test_a_stop_just_before_a_turn_ends_there_even_if_the_next_move_is_beyond_the_drive(tmp_path):
    moves = [{"to": [0.0], "acceleration": 3.0}, {"to": [0.1]}, {"to": [-0.5], "acceleration": 10.0}]
    study = boom(
        tmp_path, program={"moves": moves, "every": 0.0047}, axis={"drive_torque": 200.0}, ramp_time=0.3
    )
    found, turn = run(study), 2 * math.sqrt(0.1 / 3)
    before = [row for row in found.program if 0.25 < row.trigger < turn - REACTION - 0.002]
    assert [row.rest_time for row in before] == pytest.approx(
        [turn - row.trigger for row in before], abs=3e-3
    )
    assert any("more than the drive_torque of slew" in note for note in found.notes)


def test_loads_by_a_clock_that_does_not_start_at_zero_are_doubted(tmp_path):
    times = np.linspace(1, 3, 21)
    path = write_trajectory(tmp_path / "late.csv", times, {"slew": times / 2 - 1})
    program = {"trajectory": path, "every": 2, "loads": [{"at": 1.9, "load": 0.5}]}
    assert [each.key for each in run(boom(tmp_path, program=program, payload=LOAD)).doubts] == [
        "program.loads"
    ]


def test_the_reach_with_slow_stops_alone_is_noted(tmp_path):
    found = run(boom(tmp_path, program={"speed": 0.2, "every": 1}, safeguards={"door": curtain()}))
    assert any("At full speed" in note and "door needs 984 mm" in note for note in found.notes)
    assert not any("full speed" in note for note in run(boom(tmp_path, safeguards={"door": curtain()})).notes)
