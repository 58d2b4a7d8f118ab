"""What makes a study fail, and that a stop without a proper end never gets a number."""

import re

import pytest
from estop.cases import (
    GRAVITY,
    LENGTH,
    LEVEL_AXIS,
    LEVER,
    MASS,
    ONE_ROW,
    PAYLOAD,
    lever,
    run,
    write_trajectory,
)

import vtm_bullet as vtm
from vtm_bullet._estop.report.summary import summary

FIGURES = (
    "angle",
    "time",
    "rest_time",
    "slip",
    "tool_travel",
    "brake_energy",
    "peak_torque",
    "holding_margin",
)


def failed(found):
    return [check.name for check in found.checks if not check.passed]


@pytest.mark.parametrize(
    ("category", "settings", "status"),
    [
        (0, {"axis": {"brake": None, "limits": (-9, 9)}}, "moving"),
        (0, {"axis": {"limits": (-1, 0.2)}}, "limit"),
        (2, {"axis": {"limits": (-0.1, 1)}}, "limit"),
        # The drive stops the arm, but the brake then cannot hold it.
        (1, {"axis": {"brake": {"torque": 10.0}, "limits": (-1, 1)}, "base": LEVEL_AXIS}, "limit"),
        (2, {"axis": {"drive_torque": 1.0}}, "overload"),
    ],
)
def test_a_flagged_stop_has_no_figures_and_fails_every_limit(tmp_path, category, settings, status):
    limits = {"time": 99.0, "distance": 99.0, "separation": 99.0}
    separation = {"detection_time": 0.0, "intrusion": 0.0}
    found = run(lever(tmp_path, categories=[category], limits=limits, separation=separation, **settings))
    (record,) = summary(found)["stops"]
    assert (record["status"], record["fails"]) == (status, ["ends"])
    assert [record[name] for name in FIGURES] == [None] * len(FIGURES)
    assert failed(found) == ["ends", "time", "distance", "separation"]
    assert [check.worst for check in found.checks[1:4]] == [None] * 3
    assert found.separation[0].iso_ts_15066 is None
    assert not found.passed
    cause = {"moving": "axis still moves", "limit": "axis meets its limit", "overload": "no ramp"}[status]
    assert found.notes[-1].startswith(f"In {record['id']}, {cause}")


def test_an_arm_that_the_drive_can_stop_but_not_hold_is_flagged(tmp_path):
    table = ONE_ROW | {"poses": [{"position": {}, "direction": "negative"}], "speeds": [0.2]}
    study = lever(tmp_path, base=LEVEL_AXIS, axis={"drive_torque": 50.0}, categories=[2], table=table)
    assert run(study).stops[0].status == "overload"


def test_a_stop_beyond_the_drives_names_the_one_that_falls_short():
    table = {
        "joints": ["joint1"],
        "speeds": [1],
        "loads": [1],
        "extensions": [1],
        "poses": [{"position": {"joint2": 1}}],
    }
    changes = {"joints.joint3.drive_torque": 20.0, "categories": [2], "table": table}
    found = run(vtm.Study.load("arm_stopping_table").with_values(changes))
    assert found.notes[-1].endswith("joint3 falls shortest.")


@pytest.mark.parametrize("limits", [{}, {"holding_margin": 1.1}])
def test_a_brake_that_lets_the_arm_sink_until_it_hangs_fails(tmp_path, limits):
    axis = {"brake": {"torque": 35.0}}
    table = ONE_ROW | {"poses": [{"position": {}, "direction": "positive"}]}
    found = run(lever(tmp_path, base=LEVEL_AXIS, axis=axis, categories=[0], table=table, limits=limits))
    (row,) = found.stops
    assert row.status == "rest" and row.angle > 1.3
    assert row.holding_margin == pytest.approx(35 / ((MASS + PAYLOAD) * GRAVITY * LENGTH))
    assert failed(found) == summary(found)["stops"][0]["fails"] == ["holding_margin"]


@pytest.mark.parametrize(
    ("key", "value"),
    [("payload.center", [1e300, 0, 0]), ("payload.mass", 1e20), ("gravity", [0, 0, -1e300])],
)
def test_absurd_sizes_are_refused_by_their_key(tmp_path, key, value):
    with pytest.raises(vtm.InputError, match=f"{key} .*1e"):
        lever(tmp_path).with_values({key: value})


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
@pytest.mark.parametrize(
    ("payload", "message"),
    [
        ({"center": (0, 0, 1)}, r"study.yaml:\d+:\d+: joints.axis has no inertia.*lever.urdf"),
        # Only the rows without a load have no inertia.
        ({"center": (1, 0, 0)}, r"study.yaml: stop c0-axis-e100-l0-s100: .*singular"),
    ],
)
def test_a_singular_mass_matrix_names_the_study(tmp_path, payload, message):
    urdf = re.sub(r'(value|ixx|iyy|izz)="[\d.]+"', r'\1="0"', LEVER)
    settings = {"payload": {"link": "arm", "mass": 1.0, **payload}, "table": ONE_ROW | {"loads": [1.0, 0.0]}}
    lever(tmp_path, urdf=urdf, axis={"rotor_inertia": 0.0}, categories=[0], **settings).save(
        tmp_path / "study.yaml"
    )
    with pytest.raises(vtm.InputError, match=message):
        run(tmp_path / "study.yaml")


def test_each_limit_fails_just_past_its_figure(tmp_path):
    study = lever(tmp_path, base=LEVEL_AXIS, axis={"brake": {"torque": 120.0}}, categories=[0])
    study = study.with_values({"table.poses": [{"position": {}, "direction": "positive"}]})
    (row,) = run(study).stops
    exact = {
        "time": row.rest_time,
        "distance": row.tool_travel,
        "brake_energy": row.brake_energy["axis"],
        "holding_margin": row.holding_margin,
    }
    assert run(study.with_values({"limits": exact})).passed
    for name, value in exact.items():
        tighter = value * (1.0001 if name == "holding_margin" else 0.9999)
        assert failed(run(study.with_values({"limits": exact | {name: tighter}}))) == [name]
    by_joint = {"limits.brake_energy.axis": 0.9999 * exact["brake_energy"]}
    assert failed(run(study.with_values(by_joint))) == ["brake_energy.axis"]


def test_a_step_that_is_too_coarse_fails(tmp_path):
    # Chords of 0.6 rad fall well short of the arc.
    study = lever(tmp_path, axis={"speed": 12.0, "limits": (-9, 9)}, categories=[0])
    assert run(study).passed
    assert failed(run(study.with_values({"step": 0.1}))) == ["finer_step"]


def test_a_urdfs_friction_does_not_shorten_a_stop_unasked(tmp_path):
    plain = run(lever(tmp_path, categories=[0]))
    rubbing = LEVER.replace("<limit", '<dynamics friction="30" damping="9"/><limit')
    found = run(lever(tmp_path, urdf=rubbing, categories=[0]))
    assert found.stops[0].angle == plain.stops[0].angle
    assert any("friction and damping of axis are left out" in note for note in found.notes)


@pytest.mark.parametrize("category", [0, 1])
def test_a_joint_that_is_parked_on_its_limit_may_not_lean_on_it(tmp_path, category):
    parked = write_trajectory(tmp_path / "parked.csv", [0, 0.1, 0.2, 0.3], {"axis": [0.0] * 4})

    def statuses(limits):
        axis = {"limits": limits, "brake": {"torque": 70.0 if category == 0 else 30.0, "delay": 0.03}}
        program = {"trajectory": parked, "failed_brakes": "skip"}
        settings = {"base": LEVEL_AXIS, "categories": [category], "ramp_time": 0.1, "table": False}
        study = lever(tmp_path, axis=axis, program=program, **settings)
        return {row.status for row in run(study).program}

    assert statuses((-1.0, 0.0)) == {"limit"}
    assert "limit" not in statuses((0.0, 100.0))  # Its weight takes it away from this one.
