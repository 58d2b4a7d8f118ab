"""Stops that the arm can make and the study does not try, against closed forms."""

import math
import re

import pytest
from cell.booms import (
    ACCELERATION,
    BOOM,
    CORNER,
    DECELERATION,
    DELAY,
    INERTIA,
    LENGTH,
    REACTION,
    TORQUE,
    boom,
    braked,
    curtain,
    run,
)

from vtm_bullet._estop.report.cell_words import speed_limit, standoff_cells

WORN = {"joints.slew.brake.torque": ["50 %", "100 %"]}
SLOW_TABLE = {"speeds": [0.25], "extensions": [1.0]}
SLOW_SEARCH = {"vary": {"velocity.slew": [-0.5, 0.5]}, "samples": 16, "highest_speed": False}
# A disc at the boom's tip, which turns about an upright axis too.
DISC, DISC_MASS = 3.0, 12.0
WITH_DISC = BOOM.replace(
    "</robot>",
    f"""<link name="disc"><inertial><mass value="{DISC_MASS}"/>
    <inertia ixx="1.6" iyy="1.6" izz="{DISC}" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><cylinder radius="0.05" length="0.1"/></geometry></collision></link>
    <joint name="spin" type="continuous"><parent link="boom"/><child link="disc"/>
    <origin xyz="{LENGTH} 0 0"/><axis xyz="0 0 1"/><limit effort="200" velocity="6"/></joint></robot>""",
)


def needed(stopping):
    return 1.6 * (0.015 + stopping) + 0.128


def milliseconds(text):
    return int(re.search(r"takes (\d+) ms", text)[1])


def with_disc(folder, spin, **settings):
    study = boom(folder, table=SLOW_TABLE)
    joints = dict(study.joints) | {"spin": {"rotor_inertia": 0.0, "deceleration": 6.0} | spin}
    return boom(folder, urdf=WITH_DISC, joints=joints, tool="boom", **settings)


@pytest.mark.parametrize(
    "settings",
    [{"table": SLOW_TABLE}, {"program": {"speed": 0.3}}, {"table": False, "search": SLOW_SEARCH}],
    ids=["table", "program", "search"],
)
def test_slow_stops_do_not_clear_a_curtain_against_the_reach(tmp_path, settings):
    """It passes the study's stops, and is 10 mm too near or 10 mm far enough for one from full speed."""
    time = braked(2.0)[1]
    guards = {
        name: curtain(CORNER + needed(time) + spare) for name, spare in {"near": -0.01, "far": 0.01}.items()
    }
    found = run(boom(tmp_path, categories=[0], safeguards=guards, **settings))
    (doubt,) = found.doubts
    assert (found.verdict, doubt.kind, doubt.key) == ("inconclusive", "untried", "safeguards.near")
    assert milliseconds(doubt.message) == pytest.approx(1e3 * time, abs=1)
    assert [standoff_cells(found, name)[-1] for name in guards] == ["inconclusive", "pass"]
    assert sum("far needs" in note for note in found.notes) == 1


@pytest.mark.parametrize(
    ("settings", "torque", "how"),
    [
        ({"search": SLOW_SEARCH | {"vary": SLOW_SEARCH["vary"] | WORN}}, 0.5 * TORQUE + 60, "worst inputs"),
        ({"program": {"speed": 0.1, "every": 1.0, "failed_brakes": "judge"}}, 60.0, "brake of slew failed"),
    ],
    ids=["worn", "failed"],
)
def test_a_worn_or_failed_brake_is_tried_at_full_speed_too(tmp_path, settings, torque, how):
    """The joint's friction of 60 Nm helps from the cut of power on."""
    guards = {"door": curtain(CORNER + needed(braked(2.0)[1]))}
    found = run(boom(tmp_path, axis={"friction": 60.0}, categories=[0], safeguards=guards, **settings))
    (doubt,) = found.doubts
    time = REACTION + DELAY + (2.0 * INERTIA - 60 * DELAY) / torque
    assert how in doubt.message and milliseconds(doubt.message) == pytest.approx(1e3 * time, abs=1)


def test_a_search_with_a_light_load_does_not_stand_for_the_full_one(tmp_path):
    load = {"link": "boom", "mass": 20.0, "center": (LENGTH, 0, 0)}
    search = {"vary": {"payload.mass": 1.0}, "samples": 16, "highest_speed": False}
    time = braked(2.0, inertia=INERTIA + 20 * LENGTH**2)[1]
    settings = {
        "table": False,
        "search": search,
        "safeguards": {"door": curtain(CORNER + needed(time) - 0.01)},
    }
    (doubt,) = run(boom(tmp_path, payload=load, categories=[0], **settings)).doubts
    assert milliseconds(doubt.message) == pytest.approx(1e3 * time, abs=1)


def test_a_limited_speed_or_a_reason_closes_the_doubt(tmp_path):
    study = boom(tmp_path, table=SLOW_TABLE, safeguards={"door": curtain(2.1)})
    assert milliseconds(run(study).doubts[0].message) == pytest.approx(
        1e3 * (REACTION + 2 / DECELERATION), abs=1
    )
    limited = study.with_values({"joints.slew.speed": 0.5, "table.speeds": [1.0]})
    accepted = study.with_values({"accept": {"untried": "A safety-rated limit holds it to 0.5 rad/s"}})
    assert (run(limited).verdict, run(accepted).verdict) == ("pass", "pass")


def test_the_table_stops_every_joint_for_a_curtain_against_the_reach(tmp_path):
    study = with_disc(tmp_path, {"brake": {"torque": 50.0, "delay": 0.03}}, safeguards={"door": curtain(3.0)})
    door = run(study).safeguards["door"]
    assert (door.stopping, door.passed) == (pytest.approx(REACTION + 6 / 6.0, abs=1e-6), False)


def test_joints_that_move_together_take_longer_than_either(tmp_path):
    """The disc's brake hands its momentum to the boom, whose brake must take that too."""
    spin = {"brake": {"torque": 150.0, "delay": 0.03}}
    inertia = 30.0 + DISC_MASS * LENGTH**2 + DISC
    alone, together = braked(2.0, inertia=inertia)[1], braked(2.0 + 6 * DISC / inertia, inertia=inertia)[1]
    assert together - alone == pytest.approx(6 * DISC / TORQUE)
    guards = {"door": curtain(LENGTH + 0.05 + needed(alone) + 0.02)}
    found = run(with_disc(tmp_path, spin, categories=[0], safeguards=guards))
    assert found.safeguards["door"].stopping == pytest.approx(alone, abs=1e-5)
    (doubt,) = (each for each in found.doubts if each.kind == "untried")
    assert milliseconds(doubt.message) == pytest.approx(1e3 * together, abs=1)


def test_a_driven_stop_of_two_joints_shares_the_first_drives_torque(tmp_path):
    spin = {"brake": {"torque": 150.0, "delay": 0.03}, "deceleration": 60.0}
    study = with_disc(tmp_path, spin, categories=[2], safeguards={"door": curtain(9.0)})
    found = run(study.with_values({"joints.slew.drive_torque": 150.0}))
    momentum = 2.0 * (INERTIA + DISC_MASS * LENGTH**2 + DISC)
    assert found.safeguards["door"].stopping == pytest.approx(REACTION + momentum / 150, abs=1e-3)
    (note,) = (note for note in found.notes if "does not try" in note)
    assert milliseconds(note) == pytest.approx(1e3 * (REACTION + (momentum + 6 * DISC) / 150), abs=2)


def test_a_short_move_takes_longer_to_stop_when_it_is_slowed(tmp_path):
    """The move takes 0.4 s, and cuts the ramp of 0.8 s short unless it runs at half its speed or less."""
    moves = [{"to": [0.0], "acceleration": ACCELERATION, "wait": 0.1}, {"to": [ACCELERATION * 0.2**2]}]
    guards = {"door": curtain(CORNER + needed(0.6), hazard="program")}
    program = {"moves": moves, "highest_speed": True}
    found = run(boom(tmp_path, program=program, ramp_time=0.8, duration=2.0, safeguards=guards))
    assert found.safeguards["door"].stopping == pytest.approx(REACTION + 0.4, abs=0.003)
    (doubt,) = found.doubts
    assert (found.verdict, doubt.kind) == ("inconclusive", "untried")
    assert re.match(
        rf"At (49|50)% .* needs {math.ceil(1e3 * needed(REACTION + 0.8) - 1e-6)} mm", doubt.message
    )
    assert found.speed_limit.highest_speed is None and "cut its stops short" in speed_limit(found)


def test_the_highest_speed_lies_below_a_band_that_fails(tmp_path):
    """At a share s the whole ramp takes 1.5 s · s, and the move leaves 0.6 s / s for it."""
    moves = [{"to": [0.0], "speed": "1.5 rad/s", "acceleration": 15.0}, {"to": [0.9]}]
    settings = {"axis": {"deceleration": 1.0}, "duration": 3.0, "limits": {"time": REACTION + 0.8}}
    found = run(boom(tmp_path, program={"moves": moves, "highest_speed": True}, **settings))
    assert all(check.passed for check in found.checks)
    highest = found.speed_limit.highest_speed
    assert highest <= 0.8 / 1.5
    for speed, passed in ((highest, True), (highest + 0.01, False)):
        slowed = found.study.with_values({"program.speed": speed, "program.highest_speed": None})
        assert run(slowed).passed is passed
