"""The forms of a maker's table that are read, and those that are refused."""

import math

import pytest
from estop.cases import LEVER, lever

import vtm_bullet as vtm
from vtm_bullet._estop.calibration.published.paper import read_paper
from vtm_bullet._estop.study.arm import StudiedArm

ON_A_RAIL = LEVER.replace(
    '<link name="base"/>',
    """<link name="floor"/><link name="base"/>
<joint name="rail" type="prismatic"><parent link="floor"/><child link="base"/><axis xyz="1 0 0"/>
  <limit lower="-3" upper="3" effort="900" velocity="1"/></joint>""",
)
PLAIN = "category,joint,angle [deg],time [ms]"


def read(folder, text, **settings):
    (folder / "table.csv").write_text(text, encoding="utf-8")
    return read_paper(folder / "table.csv", StudiedArm(lever(folder, **settings)))


@pytest.mark.parametrize(
    "text",
    [
        "# Page 3\ncategory,joint,load [%],extension [%],speed [%],angle [deg],time [ms]\n1,1,25,100,50,18,400",
        "Category;Axis;Load (%);Override (%);Stopping distance (°);Stopping time (s)\n1,0;axis;25;50;18,0;0,4",
        f"robot,category,joint,payload_kg,speed_pct,angle_rad,time_ms\nA,1,1,0.5,50,{math.pi / 10},400",
        f"category,joint,speed_deg_s,load_pct,angle_deg,time,note\n1,1,{math.degrees(1)},25,18,0.4,text",
        "category,joint,speed_limit_rad_s,speed_pct,payload [g],angle_deg,time_s\n1,1,1.25,80,500,18,0.4",
    ],
)
def test_the_makers_forms_read_alike(tmp_path, text):
    (row,) = read(tmp_path, text).rows
    assert (row.category, row.joint, row.load, row.extension, row.speed) == (1, "axis", 0.25, 1, 0.5)
    assert (row.angle, row.time) == pytest.approx((math.pi / 10, 0.4))


def test_what_is_left_out_is_said(tmp_path):
    paper = read(tmp_path, "joint,angle [deg],time [ms]\n1,18,400", categories=[2])
    (row,) = paper.rows
    assert (row.category, row.load, row.extension, row.speed) == (2, 1, 1, 1)
    assert all(words in " ".join(paper.notes) for words in ("no category", "no load or extension or speed"))


def test_a_row_faster_than_the_joint_becomes_its_full_speed(tmp_path):
    paper = read(tmp_path, f"{PLAIN},speed [rad/s]\n0,1,18,400,4\n0,1,9,300,1")
    assert paper.speeds == {"axis": 4} and [row.speed for row in paper.rows] == [1, 0.25]


def test_a_rail_has_no_number_and_a_column_of_its_own(tmp_path):
    rows = read(tmp_path, f"{PLAIN},distance [mm]\n0,1,18,400,\n0,rail,,300,150", urdf=ON_A_RAIL).rows
    assert [(row.joint, row.angle) for row in rows] == [("axis", pytest.approx(math.pi / 10)), ("rail", 0.15)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"robot,{PLAIN}\nUR5,0,1,18,400\nUR3,0,1,9,200", ':1: the table holds several robots: "UR5", "UR3"'),
        ("category,joint,angle,time [ms]\n0,1,0.3,400", '"angle" has no unit'),
        (f"{PLAIN},speed\n0,1,18,400,100", '"speed" has no unit'),
        (f"{PLAIN},load\n0,1,18,400,1", '"load" has no unit'),
        (f"{PLAIN},velocity [%]\n0,1,18,400,33", '"velocity [%]" is not known'),
        (f"{PLAIN},speed [%],speed [deg/s]\n0,1,18,400,33,100", 'could both be "speed"'),
        (f"{PLAIN},speed [%]\n0,1,18,400,0.33", "never above 1%"),
        (f"{PLAIN},speed [%]\n0,1,18,400,120", ":2: the speed is 120.0%"),
        (f"{PLAIN},payload [kg]\n0,1,18,400,5", "the study's payload is 2 kg"),
        (f"{PLAIN},direction\n0,1,18,400,up", 'the direction is "up"'),
        ("joint,angle [deg],time [ms]\n1,18,400", 'no column "category"'),
        ("category,joint,distance [mm],time [ms]\n0,1,180,400", "does not suit axis"),
        ("category,joint,angle [deg],time\n0,1,18,400", "the time is 400 s"),
        (f"{PLAIN}\n0,1,18,0.4", "the time is 0.0004 s"),
        (f"{PLAIN}\n0,1,0.31,400", "Check the units in the header"),
        (f"{PLAIN}\n0,1,18,400\n0,1,-18,400", ":3: the angle is below 0"),
        (f"{PLAIN}\n0,0,18,400", "a number from 1 to 1"),
        (f"{PLAIN}\n0,axes,18,400", 'Did you mean "axis"'),
        (f"{PLAIN}\n3,1,18,400", 'the category is "3"'),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(vtm.InputError) as refusal:
        read(tmp_path, text)
    assert message in str(refusal.value)
