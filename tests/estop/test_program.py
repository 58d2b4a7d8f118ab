"""Stops along a program: the worst instant, failed brakes and keep-out zones."""

import math

import numpy as np
import pytest
from estop.cases import BALL, LENGTH, LEVER, inertia, lever, run, swing, write_trajectory
from oracle.robots import PANDA, UR10
from scipy.spatial.transform import Rotation

import vtm_bullet as vtm
from vtm_bullet._estop.cell.keep_out import KeepOut, Target, targets_of
from vtm_bullet._estop.report.summary import summary
from vtm_bullet._estop.study.arm import StudiedArm
from vtm_bullet._estop.study.forms import Zone


def along(folder, *, urdf=LEVER, axis=None, limits=None, categories=(0,), **program):
    program = {"trajectory": swing(folder), "every": 0.2, "failed_brakes": "skip"} | program
    settings = {"table": False, "program": program, "limits": limits or {}, "categories": categories}
    return lever(folder, urdf=urdf, axis=axis, **settings)


def test_the_worst_instant_is_found_between_the_triggers(tmp_path):
    found = run(along(tmp_path, axis={"brake": {"torque": 70.0}}))

    def travel(t):
        cut = t + 0.0171
        moved = 6 * (cut**2 - t**2) - 4 * (cut**3 - t**3)
        return LENGTH * (moved + inertia() * (12 * cut * (1 - cut)) ** 2 / (2 * 70))

    for row in found.program[:-1]:
        assert row.tool_travel == pytest.approx(travel(row.trigger), rel=1e-6)
    truly = travel(np.linspace(0, 0.98, 981)).max()
    assert max(travel(0.4), travel(0.6)) < 0.96 * truly
    assert found.worst.tool_travel == pytest.approx(truly, rel=2e-3)
    assert summary(found)["program"]["worst"][0]["tool_travel"] == found.worst.id


@pytest.mark.parametrize(("mode", "passed"), [("judge", False), ("report", True)])
def test_a_failed_brake_leaves_only_friction(tmp_path, mode, passed):
    axis = {"friction": 25.0}
    study = along(
        tmp_path, axis=axis, limits={"distance": 0.6}, failed_brakes=mode, categories=[0, 2], every=0.5
    )
    found = run(study)
    assert {(row.category, row.failed_brake) for row in found.program} == {(0, None), (0, "axis"), (2, None)}
    (row,) = (row for row in found.program if row.id == "c0-t0.5-without-axis")
    speed = 12 * 0.5171 * (1 - 0.5171)
    assert row.rest_time == pytest.approx(0.0171 + inertia() * speed / 25, abs=1e-8)
    assert row.brake_energy == {"axis": 0}
    assert found.passed is passed


TURNED = Rotation.from_euler("z", 0.3)
# Each is nearest to the ball at 0.3 rad, which lies between two even triggers, and 0.2 m from its circle.
ZONES = {
    "plane": {"point": TURNED.apply([1.1, 0, 0]), "normal": TURNED.apply([-2, 0, 0])},
    "sphere": {"center": TURNED.apply([1.4, 0, 0]), "radius": 0.3},
    "box": {"center": TURNED.apply([1.3, 0, 0]), "size": (0.4, 0.6, 1), "orientation": TURNED.as_quat()},
}


@pytest.mark.parametrize("kind", ZONES)
def test_clearance_from_each_kind_of_zone(tmp_path, kind):
    zones = {
        "far": {"type": "sphere", "center": (9, 9, 9), "radius": 1},
        "near": {"type": kind, **ZONES[kind]},
    }
    found = run(along(tmp_path, keep_out=zones, every=1.0, limits={"clearance": 0.21}))
    row = min(found.program, key=lambda row: row.clearance)
    # The search between two steps ends within a micrometre.
    assert row.clearance == pytest.approx(1.1 - LENGTH - BALL, abs=2e-6)
    assert (row.clearance_link, row.clearance_zone) == ("arm", "near")
    assert [check.name for check in found.checks if not check.passed] == ["clearance"]


def test_a_stop_that_overruns_into_a_zone_fails_without_any_limit(tmp_path):
    # The program itself ends at 1 rad, 30 mm short of the wall; a weak brake lets the arm coast past that.
    wall = {"type": "plane", "point": (0, LENGTH * math.sin(1) + BALL + 0.03, 0), "normal": (0, -1, 0)}
    study = along(tmp_path, keep_out={"wall": wall}, every=0.25)
    assert run(study).passed
    found = run(study.with_values({"joints.axis.brake.torque": 20.0}))
    row = min(found.program, key=lambda row: row.clearance)
    end = -1 + 6 * row.trigger**2 - 4 * row.trigger**3 + row.joint_travel["axis"]
    assert row.clearance == pytest.approx(
        wall["point"][1] - BALL - LENGTH * math.sin(min(end, math.pi / 2)), abs=1e-5
    )
    assert row.clearance < 0
    assert not found.passed


def test_a_graze_between_two_checked_poses_is_not_hidden_by_another_zone(tmp_path):
    """The tool point passes 1 mm from one zone at a checked pose, and through another between two."""

    def ball(angle, distance):
        center = (distance * math.cos(angle), distance * math.sin(angle), 0)
        return Zone(type="sphere", center=center, radius=0.001)

    zones = {"near": ball(0.1002, 2.002), "hit": ball(0.3052, 2.0)}
    poses = np.append(0, np.arange(0.0002, 0.4, 0.001))[:, None]
    study = along(tmp_path, keep_out=zones).with_values({"tool_point": (2, 0, 0)})
    least = KeepOut(StudiedArm(study), targets_of(study)).least(poses)
    assert least[Target("hit")].distance == pytest.approx(-0.001, abs=1e-5)


def test_the_tool_has_its_own_sphere(tmp_path):
    zones = {"wall": {"type": "plane", **ZONES["plane"]}}
    row = min(
        run(along(tmp_path, keep_out=zones, tool_radius=0.25, every=1.0)).program, key=lambda r: r.clearance
    )
    assert (row.clearance, row.clearance_link) == (pytest.approx(0.05, abs=1e-5), "tool")


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
@pytest.mark.parametrize(
    ("old", "new", "ignore", "message"),
    [
        ("collision>", "visual>", [], '"arm", which has no collision shape'),
        ('<sphere radius="0.1"/>', '<mesh filename="gone.stl"/>', [], "needs every collision shape"),
        ("", "", ["arm"], "leaves nothing to check"),
    ],
)
def test_a_link_that_could_pass_unseen_is_refused(tmp_path, old, new, ignore, message):
    zones = {"wall": {"type": "plane", **ZONES["plane"], "ignore": ignore}}
    with pytest.raises(vtm.InputError, match=message):
        run(along(tmp_path, urdf=LEVER.replace(old, new), keep_out=zones))


def test_a_real_robots_meshes_count(tmp_path):
    model = vtm.Model.from_urdf(UR10)
    columns = {name: np.zeros(4) for name in model.joints} | {"shoulder_lift_joint": np.full(4, -math.pi / 2)}
    program = {
        "trajectory": write_trajectory(tmp_path / "upright.csv", np.arange(4) / 100, columns),
        "keep_out": {"roof": {"type": "plane", "point": (0, 0, 2), "normal": (0, 0, -1)}},
    }
    row = run(
        vtm.Study(model, reaction_time=0, joints={}, categories=[2], table=False, program=program)
    ).program[0]
    # The first wrist axis is 1.3116 m up, and the wrist's housing has a radius of 4 to 6 cm.
    assert 2 - 1.3116 - 0.06 < row.clearance < 2 - 1.3116 - 0.04
    assert row.clearance_link in ("forearm_link", "wrist_1_link", "wrist_2_link")


def test_the_sphere_stands_for_a_bare_frame_that_carries_the_payload(tmp_path):
    flange = (
        '<link name="flange"/><joint name="f" type="fixed"><parent link="arm"/><child link="flange"/></joint>'
    )
    study = lever(
        tmp_path,
        urdf=LEVER.replace("</robot>", f"{flange}</robot>"),
        payload=vtm.Payload("flange", mass=1, center=(0.8, 0, 0)),
        program={"trajectory": swing(tmp_path), "keep_out": {"wall": {"type": "plane", **ZONES["plane"]}}},
    )
    with pytest.raises(vtm.InputError, match=r"give its size as payload\.shape or program\.tool_radius"):
        run(study)
    rows = run(study.with_values({"program.tool_radius": 0.25, "program.every": 1.0})).program
    assert min(row.clearance for row in rows if row.status == "rest") == pytest.approx(0.05, abs=1e-5)


def test_readings_that_freeze_in_a_move_are_left_out(tmp_path):
    t = np.arange(126) / 125
    q = -np.cos(np.pi * t)
    frozen = np.where((t > 0.4) & (t < 0.52), q[50], q)
    found = []
    for each in (q, frozen):
        program = {
            "trajectory": write_trajectory(tmp_path / "p.csv", t, {"axis": each}),
            "failed_brakes": "skip",
        }
        found.append(run(lever(tmp_path, table=False, program=program, categories=[0])).worst.tool_travel)
    assert found[1] == pytest.approx(found[0], rel=0.005)


def test_a_gripper_that_closes_is_held_open(tmp_path):
    model, t = vtm.Model.from_urdf(PANDA), np.arange(21) / 100
    columns = dict.fromkeys(model.joints[:7], 0 * t) | {
        "panda_joint4": -1 - t,
        "panda_finger_joint1": 0.03 - t / 10,
    }
    program = {"trajectory": write_trajectory(tmp_path / "p.csv", t, columns)}
    study = vtm.Study(
        model, reaction_time=0.02, joints={"panda_finger_joint1": {"rigid": True}}, program=program
    )
    assert study.program.trajectory.positions[:, 7] == pytest.approx(0.03)
