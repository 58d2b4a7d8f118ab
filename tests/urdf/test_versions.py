"""What URDF 1.1 and 1.2 added is used or named, and so are frames on floating joints."""

import math

import pytest
from urdf.samples import LIMIT, edited, joint

import vtm_bullet as vtm
from vtm_bullet._model.model import robot_of

RANGE = 'lower="-3" upper="3" '


def read(folder, limit, version="1.2"):
    changes = ("<robot ", f'<robot version="{version}" '), (LIMIT, f"<limit {limit}/>")
    model = vtm.Model.from_urdf(edited(folder, *changes))
    return robot_of(model).movable[0], " ".join(model.warnings)


@pytest.mark.parametrize(
    ("given", "expected", "warning"),
    [
        ('acceleration="9" deceleration="5"', 5, ""),
        ('acceleration="5" deceleration="9"', 9, ""),
        ('acceleration="9"', 9, ""),
        ("", math.inf, ""),
        ('deceleration="inf" jerk="inf"', math.inf, ""),
        ('deceleration="5" jerk="50"', 5, ""),
        ('acceleration="9" deceleration="0"', math.inf, "is 0"),
        ('acceleration="9" decelleration="5"', 9, 'did you mean "deceleration"'),
        ('effort="-1"', math.inf, "negative"),
    ],
)
def test_deceleration(tmp_path, given, expected, warning):
    found, warnings = read(tmp_path, RANGE + given)
    assert found.deceleration == expected
    assert warning in warnings and bool(warning) == bool(warnings)


def test_a_signed_deceleration_is_refused(tmp_path):
    with pytest.raises(vtm.InputError, match="without a sign"):
        read(tmp_path, RANGE + 'deceleration="-5"')


@pytest.mark.parametrize(("version", "warning"), [("1.0", 'Add version="1.2"'), ("1.3", "known up to 1.2")])
def test_limits_count_in_other_versions_with_a_warning(tmp_path, version, warning):
    found, warnings = read(tmp_path, RANGE + 'deceleration="5"', version)
    assert found.deceleration == 5 and warning in warnings


def test_an_omitted_limit_is_zero_only_before_1_2(tmp_path):
    assert read(tmp_path, 'upper="3"', "1.1")[0].lower == 0
    found, warnings = read(tmp_path, 'upper="3"')
    assert (found.lower, found.upper) == (-math.inf, 3) and "only one of" in warnings


def test_a_driven_stop_keeps_to_the_files_deceleration(tmp_path):
    text = (
        vtm.Model.from_urdf("rx130l_like").source.read_text().replace("<limit ", '<limit acceleration="5" ')
    )
    model = vtm.Model.from_urdf(edited(tmp_path, ("<robot ", '<robot version="1.2" '), text=text))
    table = {"joints": ["joint1"], "speeds": [1.0], "extensions": [1.0]}
    study = vtm.Study(model, reaction_time=0, joints={"joint1": {"speed": 2.0}}, categories=[2], table=table)
    # v² / 2a; the ramp is found to a thousandth.
    assert vtm.estop(study, progress=False).worst.angle == pytest.approx(0.4, rel=2e-3)


def with_marker(folder, content="", kind="fixed"):
    marker = f'<link name="marker">{content}</link>{joint("free", "lower", "marker", "floating")}'
    tip = f'<link name="tip"/>{joint("to_tip", "marker", "tip", kind)}'
    return vtm.Model.from_urdf(edited(folder, ("</robot>", f"{marker}{tip}</robot>")))


def test_a_frame_on_a_floating_joint_is_left_out(tmp_path):
    model = with_marker(tmp_path)
    assert model == vtm.Model.from_urdf(edited(tmp_path, name="plain.urdf"))
    assert '"marker", "tip"' in model.warnings[0]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ('<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>', "fixed"),
        ('<collision><geometry><sphere radius="1"/></geometry></collision>', "fixed"),
        ("", "continuous"),
    ],
)
def test_a_body_on_a_floating_joint_is_refused(tmp_path, content, kind):
    with pytest.raises(vtm.InputError, match=r'"free" is floating.*Make it type="fixed"'):
        with_marker(tmp_path, content, kind)
