"""Where a gripper, a varied tool point and a CAD file put their shapes, against closed forms."""

import math
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
import trimesh
from cell.booms import BOOM, CORNER, LENGTH, boom, curtain, run
from estop.cases import write_trajectory

import vtm_bullet as vtm
from vtm_bullet._estop.report.layout import layout_of
from vtm_bullet._estop.study.grippers import fingers, outermost_link
from vtm_bullet._model.model import robot_of

# Two fingers of 20 mm slide up and down at the boom's tip, each up to STROKE from its middle.
STROKE, TIP = 0.2, LENGTH + 0.1
TINY_MOVE = [{"to": [0.0], "acceleration": 3.0}, {"to": [1e-5]}]
CEILING = {"type": "plane", "point": (0, 0, 1.3), "normal": (0, 0, -1), "clearance": 0.1}


def gripper(*, open_at_zero=False):
    start, sign = (STROKE, -1) if open_at_zero else (0.0, 1)
    links = (
        f"""<link name="{name}"><inertial><mass value="0.02"/>
        <inertia ixx="1e-6" iyy="1e-6" izz="1e-6" ixy="0" ixz="0" iyz="0"/></inertial>
        <collision><geometry><box size="0.2 0.02 0.02"/></geometry></collision></link>
        <joint name="{name}" type="prismatic"><parent link="boom"/><child link="{name}"/>
        <origin xyz="{LENGTH} 0 {side * start}"/><axis xyz="0 0 {side * sign}"/>{mimic}
        <limit lower="0" upper="{STROKE}" effort="20" velocity="0.2"/></joint>"""
        for name, side, mimic in (("lower", -1, ""), ("upper", 1, '<mimic joint="lower"/>'))
    )
    return BOOM.replace("</robot>", "".join(links) + "</robot>")


def gripping(folder, finger=None, urdf=None, **settings):
    joints = dict(boom(folder).joints) | {"lower": {"rigid": True} | (finger or {})}
    return boom(folder, urdf=urdf or gripper(), joints=joints, tool="boom", **settings)


def closing(folder, finger="lower"):
    times = np.linspace(0, 1, 21)
    return write_trajectory(folder / "grip.csv", times, {"slew": 0 * times, finger: STROKE * times})


def test_a_gripper_that_may_be_open_is_a_doubt_until_its_position_is_given(tmp_path):
    program = {"keep_out": {"ceiling": CEILING}, "every": 1.0}
    closed = run(gripping(tmp_path, program=program))
    assert [(each.kind, each.key) for each in closed.doubts] == [("shape", "joints.lower.position")]
    opened = run(closed.study.with_values({"joints.lower.position": STROKE}))
    assert opened.zones["ceiling"].clearance == pytest.approx(0.3 - STROKE - 0.01)
    assert (opened.verdict, opened.doubts) == ("fail", ())
    roomy = run(closed.study.with_values({"program.keep_out.ceiling.clearance": 0.0}))
    assert roomy.verdict == "pass" and any("taken to stand at 0 m" in note for note in roomy.notes)


def test_a_rigid_joint_keeps_its_position_in_every_stop(tmp_path):
    times = np.linspace(0, 1, 21)
    program = {"trajectory": write_trajectory(tmp_path / "p.csv", times, {"slew": 0.1 * times}), "every": 1.0}
    for table in ({"extensions": [1.0]}, {"extensions": [1.0], "poses": [{"position": {"slew": 0.1}}]}):
        found = run(gripping(tmp_path, {"position": 0.03}, program=program, table=table))
        for row in (found.stops[0], found.program[0]):
            assert found.scenario(row.id).q[1:] == pytest.approx([0.03, 0.03])


@pytest.mark.parametrize(("open_at_zero", "logged"), [(False, "lower"), (True, "lower"), (False, "upper")])
def test_fingers_that_move_in_the_file_take_up_their_whole_stroke(tmp_path, open_at_zero, logged):
    between = {"type": "sphere", "center": (TIP + 0.05, 0, 1 + STROKE / 2), "radius": 0.01}
    program = {
        "trajectory": closing(tmp_path, logged),
        "keep_out": {"ceiling": CEILING, "pin": between},
        "every": 1.0,
    }
    zones = run(gripping(tmp_path, urdf=gripper(open_at_zero=open_at_zero), program=program)).zones
    assert (zones["ceiling"].clearance, zones["pin"].clearance) == pytest.approx(
        (0.29 - STROKE, 0.04), abs=2e-6
    )


@pytest.mark.parametrize(
    ("finger", "message"),
    [
        ({"position": 0.3}, r"joints\.lower\.position .*limits"),
        ({"position": [-0.01, 0.1]}, r"joints\.lower\.position .*limits"),
        ({"position": 0.1, "rigid": False}, "where a rigid joint stands"),
        ({"position": 0.1}, "the file says where lower stands"),
    ],
)
def test_a_position_that_cannot_hold_is_refused(tmp_path, finger, message):
    with pytest.raises(vtm.InputError, match=message):
        gripping(tmp_path, finger, program={"trajectory": closing(tmp_path)})


@pytest.mark.parametrize("in_file", [False, True])
def test_a_turning_finger_reaches_farthest_in_the_middle_of_its_stroke(tmp_path, in_file):
    urdf = gripper().replace('"prismatic"', '"revolute"').replace('<axis xyz="0 0 ', '<axis xyz="0 ')
    urdf = urdf.replace('xyz="0 -1"', 'xyz="0 -1 0"').replace('xyz="0 1"', 'xyz="0 1 0"')
    wall = {"type": "plane", "point": (2, 0, 0), "normal": (-1, 0, 0)}
    program = {"keep_out": {"wall": wall}, "every": 1.0}
    program |= {"trajectory": closing(tmp_path)} if in_file else {"moves": TINY_MOVE}
    found = run(gripping(tmp_path, {} if in_file else {"position": [0, STROKE]}, urdf=urdf, program=program))
    assert found.zones["wall"].clearance == pytest.approx(0.5 - math.hypot(0.1, 0.01), abs=3e-6)


def test_only_a_gripper_has_a_stroke(tmp_path):
    with pytest.raises(vtm.InputError, match="is a range, which only a finger"):
        gripping(tmp_path, {"position": [0, 0.1]}).with_values({"tool": "upper"})


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
def test_a_vendors_turning_fingers_are_not_the_tool():
    robot = robot_of(vtm.Model.from_urdf(Path(pybullet_data.getDataPath(), "xarm/xarm6_with_gripper.urdf")))
    assert fingers(robot) == set(robot.joint_names[6:])
    assert robot.frame(outermost_link(robot)).body == 6


def test_the_reach_holds_a_rigid_joint_in_the_tables_pose(tmp_path):
    urdf = gripper().replace('<axis xyz="0 0 -1"/>', '<axis xyz="1 0 0"/>')
    table = {"speeds": [1.0], "extensions": [1.0], "poses": [{"position": {"lower": STROKE}}]}
    door = run(gripping(tmp_path, urdf=urdf, table=table, safeguards={"door": curtain(4.0)})).safeguards[
        "door"
    ]
    assert -0.002 < door.actual - (4 - math.hypot(TIP + STROKE, 0.01)) <= 0


@pytest.mark.parametrize("more", [{}, {"tool_point.z": [0.0, 0.2]}], ids=["line", "box"])
def test_a_searched_tool_point_is_part_of_the_hazard(tmp_path, more):
    wall = {"type": "plane", "point": (2.5, 0, 0), "normal": (-1, 0, 0)}
    search = {"vary": {"tool_point.x": [1.0, 2.0], **more}, "samples": 2, "highest_speed": False}
    guards = {"own": curtain(hazard="program"), "any": curtain()}
    program = {"keep_out": {"wall": wall}, "tool_radius": 0.1, "every": 1.0}
    found = run(boom(tmp_path, program=program, categories=[0], search=search, safeguards=guards))
    assert found.zones["wall"].clearance == pytest.approx(0.4, abs=1e-5)
    assert all(0.897 < each.actual <= 0.9 for each in found.safeguards.values())
    assert layout_of(found).envelope.outline.bounds[2] == pytest.approx(2.105, abs=0.005)


@pytest.mark.parametrize("name", ["press.glb", "press.dae"])
def test_a_file_that_has_y_up_is_a_doubt_until_the_study_says_which_way_is_up(tmp_path, name):
    """Upright, the post stands 1.2 m tall in the boom's way."""
    trimesh.creation.box(bounds=[(1, 0, -0.1), (1.2, 1.2, 0.1)]).export(tmp_path / name)
    study = boom(
        tmp_path, program={"keep_out": {"post": {"type": "mesh", "file": tmp_path / name}}, "every": 1.0}
    )
    found = {up: run(study.with_values({"program.keep_out.post.up": up})) for up in (None, "y", "z")}
    assert [each.verdict for each in found.values()] == ["inconclusive", "fail", "pass"]
    assert found[None].doubts[0].key == "program.keep_out.post.up"
    assert found["z"].zones["post"].clearance == pytest.approx(0.85, abs=1e-6)


@pytest.mark.parametrize(("end", "inside"), [(2.9, False), (4.0, True)])
def test_an_inside_out_solid_is_a_cavity_only_within_another(tmp_path, end, inside):
    outer, inner = (trimesh.creation.box(bounds=x) for x in ([(-3,) * 3, (3,) * 3], [(-2,) * 3, (end, 2, 2)]))
    inner.invert()
    (outer + inner).export(tmp_path / "housing.stl")
    zone = {"type": "mesh", "file": tmp_path / "housing.stl"}
    found = run(boom(tmp_path, program={"keep_out": {"housing": zone}, "every": 1.0}))
    assert (found.zones["housing"].clearance < 0) is inside


def test_a_load_beyond_its_link_needs_a_shape_against_zones_too(tmp_path):
    load = {"link": "boom", "mass": 2.0, "center": (CORNER + 0.3, 0, 0)}
    program = {"keep_out": {"ceiling": CEILING}, "every": 1.0}
    found = run(boom(tmp_path, payload=load, tool_point=(CORNER + 0.4, 0, 0), program=program))
    assert [each.key for each in found.doubts] == ["payload.shape"]
