"""Files are read as written, warned about, or refused with the line and the cause."""

import math
import re

import numpy as np
import pinocchio as pin
import pytest
from urdf.samples import (
    ELBOW_CHILD,
    GOOD,
    LIMIT,
    MISTAKES,
    TRAPS,
    UPPER,
    UPPER_INERTIA,
    UPPER_MASS,
    chain,
    edited,
    joint,
    pinocchio,
)

import vtm_bullet as vtm

read = vtm.Model.from_urdf
END = "</robot>"
AXIS = '<axis xyz="0 0 1"/>'
MOUNT = '<origin xyz="0.4 0 0" rpy="0 0 0"/>'


def assert_refused(path, line, cause):
    with pytest.raises(vtm.InputError, match=f"^{re.escape(str(path))}:{line}: .*{cause}"):
        read(path)


@pytest.mark.parametrize("path", sorted(TRAPS.glob("*.urdf")), ids=lambda path: path.stem)
def test_dynamics_match_pinocchio(path):
    model = read(path)
    q, v, a = np.random.default_rng(1).uniform(-1, 1, (3, len(model.joints)))
    oracle, data, pose = pinocchio(path, q)
    # Rounding only, on torques of up to 1000 N·m.
    assert model.mass_matrix(q) == pytest.approx(pin.crba(oracle, data, pose), abs=1e-12)
    assert model.inverse_dynamics(q, v, a) == pytest.approx(pin.rnea(oracle, data, pose, v, a), abs=1e-11)
    assert bool(model.warnings) == (path.stem == "missing_package_mesh")


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("decimal_comma", 14, '"2,5".*point'),
        ("dup_joint", 32, 'duplicate joint name "shoulder"'),
        ("fourbar_two_parents", 50, "two parents"),
        ("truncated", 15, "truncated"),
        ("two_roots", 37, '"stray" is a second root'),
        ("typo_parent", 33, 'Did you mean "upper"'),
        ("xacro_macro", 11, "xacro"),
        ("xacro_mass", 14, "xacro"),
        ("zero_axis", 35, '"elbow" is zero'),
    ],
)
def test_common_mistakes_are_refused(name, line, cause):
    assert_refused(MISTAKES / f"{name}.urdf", line, cause)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        (END, '<link name="a"/><link name="b"/>' + joint("c", "a", "b") + END, 38, "second root"),
        (
            END,
            '<link name="a"/><link name="b"/>' + joint("c", "a", "b") + joint("d", "b", "a") + END,
            38,
            "loop",
        ),
        (END, joint("back", "lower", "base") + END, 38, "loop"),
        (ELBOW_CHILD, '<child link="upper"/>', 32, "to itself"),
        (ELBOW_CHILD, "", 32, "no <child>"),
        ('<link name="lower">', UPPER, 18, "duplicate link"),
        (LIMIT, "", 25, "no <limit>"),
        ('type="revolute"', 'type="revolve"', 25, 'Did you mean "revolute"'),
        ('type="revolute"', 'type="planar"', 25, "planar"),
        ('type="revolute"', 'type="floating"', 25, "set the base floating"),
        ('xyz="0.4 0 0"', 'xyz="0.4 0"', 28, "Give 3 numbers"),
        ('xyz="0.4 0 0"', 'xyz="0,4 0"', 28, "point"),
        ('xyz="0.4 0 0"', 'xyz="${L / 2} 0 0.3"', 28, "xacro"),
        (MOUNT, '<origin quat_xyzw="0 0 0 0"/>', 28, "unit quaternion"),
        (MOUNT, MOUNT + '<origin xyz="1 0 0"/>', 28, "second <origin>"),
        *[('"2.5"', f'"{bad}"', 14, "plain numbers") for bad in ("nan", "inf", "2.5 kg", "2_5", "0x10")],
        ('"2.5"', '"1e400"', 14, "below"),
        (UPPER_MASS, "", 12, "no <mass>"),
        ("</inertial>", "", 10, "<inertial> of line 5"),
        (GOOD, "", 1, "empty"),
        (GOOD, '<robot name="r"/>', 1, "no <link>"),
        (GOOD, '<sdf version="1.6"><model/></sdf>', 1, "not a URDF"),
        (GOOD, "model: arm.urdf", 1, "not valid XML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_faults_are_refused(tmp_path, old, new, line, cause):
    assert_refused(edited(tmp_path, (old, new)), line, cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE robot [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><robot name="&b;"/>', "entities"),
        ('<!DOCTYPE robot SYSTEM "robot.dtd"><robot name="r"/>', "entities"),
        ("<robot>" + "<a>" * 100, "64 deep"),
        ("<robot>" + "<a/>" * 200_000, "200,000 elements"),
        (" " * (17 << 20), "limit .* 16 MB"),
        (chain(1000), "1000 links"),
        (GOOD.replace('"lower"', f'"{"x" * 251}"'), "250 characters"),
    ],
    ids=["entities", "dtd", "depth", "elements", "size", "links", "name"],
)
def test_limits(tmp_path, text, cause):
    with pytest.raises(vtm.InputError, match=cause):
        read(edited(tmp_path, text=text))


def test_what_is_not_a_file_is_refused(tmp_path):
    for source, cause in [
        (tmp_path, "not a file"),
        (tmp_path / "absent.urdf", "does not exist"),
        ("pendulum3r", 'Did you mean "pendulum_3r"'),
        (None, "Give a URDF's path"),
    ]:
        with pytest.raises(vtm.InputError, match=cause):
            read(source)


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16"), ("utf-16", "UTF-8"), ("cp1252", "ISO-8859-1")],
)
def test_encodings_and_line_ends_do_not_matter(tmp_path, encoding, declared):
    text = GOOD.replace("elbow", "coudé").replace('"1.0"', f'"1.0" encoding="{declared}"')
    path = tmp_path / "größe.urdf"
    path.write_text("\n" + text, encoding=encoding, newline="\r\n")
    assert read(path) == read(edited(tmp_path, ("elbow", "coudé")))
    assert read(path).joints == ("shoulder", "coudé")


def test_other_spellings_of_the_same_robot(tmp_path):
    good = read(MISTAKES / "good.urdf")
    assert read(MISTAKES / "utf16.urdf") == good
    assert read(edited(tmp_path, ('"0.4 0 0"', '" +4E-1, .0,\n 0. "'))) == good
    assert read(MISTAKES / "tabs.urdf").link_pose("upper", [0, 0])[0] == pytest.approx([0.4, 0.1, 0.2])
    turned = read(edited(tmp_path, (MOUNT, '<origin quat_xyzw="0 0 0.7071 0.7071"/>')))
    assert turned.link_pose("lower", [0, 0])[0] == pytest.approx([0, 0.4, 0])


def test_joints_come_depth_first(tmp_path):
    branch = '<link name="side"/>' + joint("branch", "base", "side")
    path = edited(tmp_path, ('<joint name="elbow"', branch + '<joint name="elbow"'))
    assert read(path).joints == ("shoulder", "elbow", "branch")


@pytest.mark.parametrize(
    ("old", "new", "cause", "forbids_run"),
    [
        ('"2.5"', '"-2.5"', 'mass of "upper" is negative', True),
        ('"2.5"', '"0"', 'move but have no mass: "upper"', False),
        (UPPER_INERTIA, 'ixx="0.02" iyy="0.03" izz="0.09" ixy="0"', "triangle", False),
        (UPPER_INERTIA, 'ixx="0.02" iyy="0.03" izz="0.04" ixy="0.03"', "negative principal moment", False),
        (UPPER_INERTIA, 'ixx="0.1" iyy="0.1" izz="0.1" ixy="0"', "placeholder", False),
        (UPPER_INERTIA, 'ixx="20000" iyy="30000" izz="40000" ixy="0"', "kg·m²", False),
        (UPPER_INERTIA, 'ixx="0" iyy="0" izz="0" ixy="0"', "point mass", False),
        (UPPER, UPPER + '<contact><inertia_scaling value="3"/></contact>', "inertia_scaling", False),
        (UPPER, UPPER + "<collision><geometry><cone/></geometry></collision>", "<cone>", False),
        (ELBOW_CHILD, ELBOW_CHILD + '<mimic joint="sholder"/>', '"elbow" mimics "sholder"', True),
        (ELBOW_CHILD, ELBOW_CHILD + '<mimic joint="elbow"/>', "circle", True),
        (LIMIT, LIMIT + '<dynamics damping="-1"/>', "negative", True),
        (LIMIT, LIMIT + '<dynamic damping="1"/>', 'did you mean "dynamics"', False),
        (LIMIT, LIMIT + '<dynamics dampng="1"/>', 'did you mean "damping"', False),
        ('xyz="0.4 0 0"', 'pos="0.4 0 0"', "pos in <origin>", False),
        (UPPER, UPPER + UPPER_MASS, "<mass> in <link>", False),
        ('lower="-3" upper="3"', 'lower="-170" upper="170"', "degrees", False),
        ('lower="-3" upper="3"', 'lower="1" upper="1"', "no travel", False),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_doubtful_values_get_one_warning(tmp_path, old, new, cause, forbids_run):
    model = read(edited(tmp_path, (old, new)))
    (warning,) = model.warnings
    assert re.search(rf"robot\.urdf:\d+: .*{cause}", warning)
    assert bool(model._robot.defects) == forbids_run


def test_an_impossible_inertia_is_kept(tmp_path):
    model = read(edited(tmp_path, (UPPER_INERTIA, 'ixx="0.02" iyy="0.03" izz="0.09" ixy="0"')))
    gained = model.mass_matrix([0, 0]) - read(MISTAKES / "good.urdf").mass_matrix([0, 0])
    assert gained == pytest.approx(np.diag([0.05, 0]))


def test_an_axis_is_scaled_to_unit_length(tmp_path):
    model = read(edited(tmp_path, (AXIS, '<axis xyz="0 0 2"/>')))
    assert model == read(MISTAKES / "good.urdf")
    assert "unit length" in model.warnings[0]


@pytest.mark.parametrize(
    "limit",
    ['effort="1" velocity="1"', 'lower="0" upper="-1"', 'lower="0" upper="0" effort="0" velocity="0"'],
)
def test_limits_that_were_not_filled_in_mean_none(tmp_path, limit):
    model = read(edited(tmp_path, (LIMIT, f"<limit {limit}/>")))
    assert model.limits[0].tolist() == [-math.inf, math.inf]
    assert "unlimited" in model.warnings[0]
