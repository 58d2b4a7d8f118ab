"""The table's poses, measured with Pinocchio."""

from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
from estop.cases import LEVER, ONE_ROW, lever, run
from oracle.robots import PANDA, UR5

import vtm_bullet as vtm
from vtm_bullet._estop.stops.table import table_poses
from vtm_bullet._estop.study.arm import StudiedArm
from vtm_bullet._estop.study.template import template
from vtm_bullet._model.model import robot_of


def test_extensions_are_shares_of_the_greatest_reach():
    study = vtm.Study(vtm.Model.from_urdf(UR5), reaction_time=0, joints={})
    model = pin.buildModelFromUrdf(str(UR5))
    data = model.createData()

    def reach(q):
        pin.framesForwardKinematics(model, data, q)
        return np.hypot(*data.oMf[model.getFrameId("tool0")].translation[:2])

    poses = table_poses(StudiedArm(study), study.table)
    reaches = [reach(poses["elbow_joint", share]) for share in (0.33, 0.66, 1.0)]
    assert np.divide(reaches, reaches[-1]) == pytest.approx([0.33, 0.66, 1.0], abs=0.005)
    assert max(map(reach, np.random.default_rng(0).uniform(-np.pi, np.pi, (5000, 6)))) < reaches[-1]


def test_an_arm_on_a_level_axis_is_held_out_level():
    joints = {f"joint{k}": {"speed": 1.0} for k in (1, 2, 3)}
    model = vtm.Model.from_urdf("pendulum_3r")
    study = vtm.Study(model, reaction_time=0, joints=joints, categories=[0], table={"extensions": [1.0]})
    assert table_poses(StudiedArm(study), study.table)["joint1", 1.0] == pytest.approx([np.pi / 2, 0, 0])


def test_an_extension_out_of_reach_is_refused_at_its_line(tmp_path):
    lever(tmp_path, table={"extensions": [1.0, 0.5]}).save(tmp_path / "study.yaml")
    with pytest.raises(
        vtm.InputError, match=r"study.yaml:\d+:\d+: table.extensions\[1\] is 50%.*table.poses"
    ):
        run(tmp_path / "study.yaml")


def test_default_extensions_out_of_reach_are_left_out_with_a_note(tmp_path):
    found = run(lever(tmp_path, categories=[0], table={"speeds": [1.0], "loads": [1.0]}))
    assert [row.extension for row in found.stops] == [1.0]
    assert any("leaves out 33% and 66% extension" in note for note in found.notes)


def test_a_slide_stops_from_the_middle_of_its_stroke(tmp_path):
    urdf = LEVER.replace("revolute", "prismatic").replace('lower="-3" upper="3"', 'lower="0" upper="1.2"')
    found = run(lever(tmp_path, urdf=urdf, categories=[2], gravity=(0, 0, 0), table=ONE_ROW | {"poses": []}))
    assert found.passed
    assert found.scenario("worst").q == pytest.approx([0.6])


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
def test_a_rigid_gripper_with_a_mimic_finger_stays_put():
    model = vtm.Model.from_urdf(PANDA)
    joints = {
        name: {"rotor_inertia": 0.3, "brake": {"torque": 150.0, "delay": 0.02}} for name in model.joints[:7]
    }
    table = {"joints": ["panda_joint2"], "speeds": [0.5], "extensions": [1.0]}
    joints["panda_finger_joint1"] = {"rigid": True}
    found = run(vtm.Study(model, reaction_time=0.01, joints=joints, table=table))
    usual = StudiedArm(found.study.with_values({"table.joints": None}))
    assert usual.table_joints == model.joints[:4]  # with the elbow
    assert found.scenario("worst").tool == "panda_hand_tcp"
    assert "panda_finger_joint1:\n    rigid: true" in template(robot_of(model), Path("study.yaml"))
    assert found.passed
    for row in found.stops:
        assert row.angle > 0.01
        assert [row.joint_travel[name] for name in model.joints[7:]] == pytest.approx([0, 0], abs=1e-12)
