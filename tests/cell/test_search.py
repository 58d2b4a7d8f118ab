"""A search over zones, failed brakes and a program's tolerances, against closed forms."""

import pytest
from cell.booms import CORNER, REACTION, SPEED, boom, braked, curtain, farthest_y, run

WALL = {"wall": {"type": "plane", "point": (0, 1.0, 0), "normal": (0, -1, 0)}}
WORN = {"joints.slew.brake.torque": ["20 %", "100 %"]}


def search(**vary):
    return {"vary": vary, "samples": 64, "highest_speed": False}


def test_the_search_finds_the_stop_that_enters_a_zone(tmp_path):
    ranges = {"position.slew": [-0.5, 0.55], "velocity.slew": [-2.0, 2.0]}
    study = boom(tmp_path, program={"keep_out": WALL}, categories=[0], search=search(**ranges))
    found = run(study)
    assert min(row.clearance for row in found.program) > 0
    assert found.zones["wall"].stop == "c0-search-clearance" and found.verdict == "fail"
    assert found.zones["wall"].clearance == pytest.approx(1 - farthest_y(0.55 + braked(2.0)[0]), abs=1e-5)
    assert found.scenario("c0-search-clearance").q == pytest.approx([0.55])


def test_poses_that_may_lie_anywhere_are_not_held_against_the_zones(tmp_path):
    found = run(boom(tmp_path, program={"keep_out": WALL}, categories=[0], search=search()))
    assert found.passed and any("not checked against the keep-out zones" in note for note in found.notes)


@pytest.mark.parametrize(("how", "verdict"), [("judge", "fail"), ("report", "pass")])
def test_the_search_fails_each_brake(tmp_path, how, verdict):
    """With only its friction, the boom coasts farthest from its full speed."""
    settings = {"axis": {"friction": 60.0}, "categories": [0], "table": False, "limits": {"distance": 1.0}}
    found = run(boom(tmp_path, search=search() | {"failed_brakes": how}, **settings))
    (row,) = found.further_stops
    assert (row.id, found.verdict) == ("c0-search-without-slew", verdict)
    assert row.travel == pytest.approx(CORNER * (2 * REACTION + 2**2 * 30 / 60 / 2), rel=1e-4)


def test_the_program_is_stopped_with_the_worst_searched_inputs_too(tmp_path):
    guards = {"door": curtain(hazard="program", edge=[(-4, 3.0), (4, 3.0)])}
    found = run(boom(tmp_path, program={}, categories=[0], search=search(**WORN), safeguards=guards))
    door, (angle, time) = found.safeguards["door"], braked(SPEED, 60.0)
    assert door.stopping == pytest.approx(time, abs=1e-6) and "varied" in door.stop
    actual = 3 - farthest_y(0.125 + angle - SPEED * REACTION)
    assert actual - 0.003 <= door.actual <= actual
    assert found.scenario(door.stop).switches["slew"].torque == pytest.approx(60.0)


def test_the_odds_count_the_part_that_goes_farthest(tmp_path):
    found = run(boom(tmp_path, tool_point=(0.1, 0, 0), categories=[0], table=False, search=search()))
    odds = found.search[0].odds["distance"]
    assert odds.worst == pytest.approx(CORNER * braked(2.0)[0], rel=1e-4)
    assert 0.9 * odds.worst < odds.sampled <= odds.worst
