"""Reading, changing and saving studies, and refusing wrong ones in words."""

import copy
import functools
import json
import operator
import re
import shutil

import jsonschema
import numpy as np
import pytest
import yaml
from files.samples import COMPAT, command
from files.test_mutations import outcomes

import vtm_bullet as vtm
from vtm_bullet._estop.study.arm import StudiedArm
from vtm_bullet._estop.study.inputs import inputs
from vtm_bullet._estop.study.keys import content

EVERY_KEY = (COMPAT / "study" / "every_key.yaml").read_text(encoding="utf-8")
MOVE = (COMPAT / "study" / "move.csv").read_text()


@pytest.fixture
def load(tmp_path):
    shutil.copy(COMPAT / "study" / "crane.urdf", tmp_path)

    def load(text=EVERY_KEY, move=MOVE, encoding="utf-8"):
        (tmp_path / "study.yaml").write_bytes(text.encode(encoding))
        (tmp_path / "move.csv").write_bytes(move.encode(encoding))
        return vtm.Study.load(tmp_path / "study.yaml")

    return load


def test_a_saved_study_reads_back_the_same(load, tmp_path):
    study = load()
    study.save(tmp_path / "elsewhere" / "copy.yaml")
    again = content(vtm.Study.load(tmp_path / "elsewhere" / "copy.yaml"), defaults=True)
    again["program"]["trajectory"] = again["program"]["trajectory"].resolve()
    assert again == content(study, defaults=True)


def test_the_schema_accepts_every_key(capfd):
    _, out, _ = command(capfd, "schema", "study")
    jsonschema.validate(yaml.safe_load(EVERY_KEY), json.loads(out))


def numbers(schema, given, path=()):
    """Yield the path and the schema of each number that a file's content gives."""
    for each in schema.get("anyOf", [schema]):
        if isinstance(given, dict) and each.get("type") == "object":
            for key, item in given.items():
                inner = each.get("properties", {}).get(key) or each["additionalProperties"]
                yield from numbers(inner, item, (*path, key))
        elif isinstance(given, list) and isinstance(each.get("items"), dict):
            yield from numbers(each["items"], given[0], (*path, 0))
        elif not isinstance(given, dict | list) and ("examples" in each or each.get("type") == "integer"):
            yield path, each


def test_the_schema_the_reader_and_python_agree_on_bounds(load, capfd):
    schema = json.loads(command(capfd, "schema", "study")[1])
    validator, study = jsonschema.Draft7Validator(schema), load()
    whole = yaml.safe_load(EVERY_KEY) | {
        "categories": [0],
        "search": {"samples": 9, "seed": 1, "confidence": 0.9},
    }
    refused = set()
    for path, field in numbers(schema, whole):
        key = ".".join(map(str, path))
        bounds = [field[name] for name in ("minimum", "maximum") if field.get(name, 2**53) < 2**53]
        for value in {-1, 0, 10**10, *(bound + step for bound in bounds for step in (-1, 0, 1))}:
            given = copy.deepcopy(whole)
            functools.reduce(operator.getitem, path[:-1], given)[path[-1]] = value
            attempts = [functools.partial(load, yaml.safe_dump(given))]
            if all(isinstance(part, str) for part in path):
                attempts.append(functools.partial(study.with_values, {key: value}))
            for attempt in attempts:
                # Rules between keys refuse other values too, but in other words.
                assert out_of_bounds(attempt, path) != validator.is_valid(given), (key, value)
            refused |= set() if validator.is_valid(given) else {key}
    assert refused >= {"separation.intrusion", "table.speeds.0", "joints.lift.brake.delay", "search.samples"}


def out_of_bounds(attempt, path):
    try:
        attempt()
    except vtm.InputError as error:
        name = re.escape(f"[{path[-1]}]" if isinstance(path[-1], int) else path[-1])
        return bool(re.search(rf"{name} is \S+ Give (a number|a whole number|1 to)", str(error)))
    return False


def test_with_values_checks_its_copy_and_leaves_the_original(load):
    study = load()
    weaker = study.with_values({"joints.slew.motor_brake.torque": 1.0, "payload.mass": np.float64(9)})
    assert [StudiedArm(each).brakes["slew"].torque for each in (weaker, study)] == [50, 100]
    assert weaker.payload.mass == 9
    for key, value, message in [
        (
            "joints.slew.motor_brake.torqe",
            1,
            r'joints.slew.motor_brake.torqe is not a known key. Did you mean "torque"',
        ),
        ("joints.lift.brake.delay", -1, "joints.lift.brake.delay is -1"),
        ("joints.lfit.speed", 1, 'Did you mean "lift"'),
        ("joints.slew.limits", (-1, 0.6), "move.csv:9: slew is at"),
        ("step.size", 1, "step has no keys under it"),
    ]:
        with pytest.raises(vtm.InputError, match=message):
            study.with_values({key: value})


def test_the_most_specific_source_marks_an_input(load):
    marks = {each.key: each.source for each in inputs(load())}
    assert marks["joints.slew.motor_brake.torque"] == "data sheet"
    assert marks["joints.slew.motor_brake.delay"] == "measured"
    assert marks["joints.lift.brake.torque"] == marks["joints.lift.drive_torque"] == "assumed"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{torque: 400 N, ", "{", r":32:12: joints.lift.brake has no torque.*ideal_locks: true"),
        ("400 N", "400 Nm", r':32:21: .* a torque, but "lift" is prismatic'),
        ("    gear_ratio: 50\n", "", "motor_brake is a figure at the motor. Give gear_ratio"),
        ("speed: 500 mm/s", "gear_ratio: 9", "gear_ratio acts only on motor_brake and motor_inertia"),
        ("friction: 30 Nm", "rotor_inertia: 1", "motor_inertia is given beside rotor_inertia"),
        ("    speed: 90 deg/s\n", "", "joints.slew.speed is missing, and the URDF gives no velocity"),
        ("    drive_torque: 80 Nm\n", "", "drive_torque is missing, and the URDF gives no effort"),
        ("rigid: true", "rigid: true, speed: 1", "speed means nothing for a rigid joint"),
        ("speeds: [50%]", "speeds: [50]", r"table.speeds\[0\] is 50. Give a number from 0 to 1"),
        ("speeds: [50%]", "speeds: [50%, 0.5]", "different values"),
        ("[slew, lift]", "[slew, latch]", '"latch", which has no drive'),
        ("lift: 100 mm", "lift: 1 m", r"poses\[0\].position.lift is 1 m, outside the joint's limits"),
        ("{extension: 100%", "{extension: 66%", "Give one of the table's"),
        ("normal: [0, 0, 1]", "radius: 1", "normal is missing. A plane needs point and normal"),
        ("ignore: [jib]", "ignore: [jibb]", 'Did you mean "jib"'),
        ("{slew: 60 J}", "{latch: 60 J}", "is not a joint with a brake"),
        ("joints.*.motor_brake", "joints.*.motor_break", "is not an input of this study"),
        ("duration: 1 s", "duration: 50 ms", "too short for the brakes to act"),
        ("reaction_time: 12 ms\n", "", "reaction_time is missing"),
        ("version: 1", "version: 2", "Upgrade vtm-bullet"),
    ],
)
def test_a_wrong_study_is_refused_at_its_line(load, old, new, message):
    assert old in EVERY_KEY
    with pytest.raises(vtm.InputError, match=message) as error:
        load(EVERY_KEY.replace(old, new))
    assert "study.yaml:" in str(error.value)


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (MOVE.replace(" [deg]", ""), r"move.csv:4: slew is at 5.2 rad.*slew \[deg\]"),
        (MOVE.replace("lift", "lfit"), 'move.csv:1: .*no column for the joint "lift"'),
        (MOVE.replace("0.3,", "0.2,"), "move.csv:5: the time 0.2 s follows 0.2 s"),
        (MOVE.replace("[s]", "[min]").replace("1.0,50.00", "120.0,-160.00"), "triggers"),
        ("t,slew,lift\n0,0,0\n1,0,0\n", "has 2 rows"),
    ],
)
def test_a_wrong_trajectory_is_refused_at_its_line(load, move, message):
    with pytest.raises(vtm.InputError, match=message):
        load(move=move)


def test_a_rigid_joint_may_move_in_the_file_only_as_a_gripper(load):
    study = load(move="t,slew,lift,latch\n0,0,0,0\n1,0,0,0\n2,0,0,1\n3,0,0,1\n")
    for carried in ("tool", "payload.link"):
        with pytest.raises(vtm.InputError, match=r"move\.csv:4: latch moves"):
            study.with_values({carried: "catch"})


def test_files_as_windows_and_a_spreadsheet_save_them(load):
    clean = load()
    move = "Programm 7\n\n" + MOVE.replace(",", ";").replace(".", ",").replace("time", "Time")
    text = EVERY_KEY.replace("reaction_time: 12 ms", "Reaction Time: 1.2e-2").replace("90 deg/s", "15 RPM")
    saved = load(text.replace("\n", "\r\n"), move.replace("\n", "\r\n"), encoding="utf-16")
    assert (saved.reaction_time, saved.joints["slew"].speed) == pytest.approx((0.012, np.pi / 2))
    assert saved.description == clean.description
    assert (saved.program.trajectory.positions == clean.program.trajectory.positions).all()


def test_mutated_studies_are_read_or_refused(load):
    outcomes(EVERY_KEY, 150, load, "study.yaml")


def test_mutated_trajectories_are_read_or_refused(load):
    outcomes(MOVE, 80, lambda move: load(move=move), "study.yaml")
