"""Arms on rails and gantries, and the room that the table's own poses leave."""

import numpy as np
import pytest
from estop.cases import LEVEL_AXIS, LEVER, lever, run, ur10
from oracle.robots import UR10

import vtm_bullet as vtm

CARRIAGE = """<link name="{name}"><inertial><mass value="80"/>
  <inertia ixx="4" iyy="5" izz="6" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="{name}" type="prismatic"><parent link="{parent}"/><child link="{name}"/><axis xyz="{axis}"/>
  <limit lower="0" upper="4" effort="9000" velocity="1"/></joint>"""
SLIDE = {"rotor_inertia": 50, "brake": {"torque": 12000, "delay": 0.0, "rise": 0.0}}


def carried(folder, study, root, axes):
    """Return the study with its robot on slides, which lock before its own brakes act."""
    names = ["floor", *(f"slide{k}" for k in range(len(axes)))]
    slides = [
        CARRIAGE.format(name=b, parent=a, axis=x) for a, b, x in zip(names, names[1:], axes, strict=False)
    ]
    mount = f'<joint name="mount" type="fixed"><parent link="{names[-1]}"/><child link="{root}"/></joint>'
    added = f'<link name="floor"/>{"".join(slides)}{mount}</robot>'
    (folder / "carried.urdf").write_text(study.model.source.read_text().replace("</robot>", added))
    model = vtm.Model.from_urdf(folder / "carried.urdf", package_path=[UR10.parents[4]])
    return study.with_values({"model": model, "joints": {**study.joints, **dict.fromkeys(names[1:], SLIDE)}})


@pytest.mark.parametrize("axes", [["0 1 0"], ["0 0 1"], ["1 0 0", "0 1 0", "0 0 1"]])
def test_an_arm_on_slides_stops_as_it_does_on_the_floor(tmp_path, axes):
    floor = ur10(rotors=1, table={"speeds": [1.0], "loads": [1.0]})
    expected = {row.id: row for row in run(floor).stops}
    rows = {row.id: row for row in run(carried(tmp_path, floor, "world", axes)).stops}
    assert {row.joint for row in rows.values()} == {
        *floor.model.joints[:3],
        *(f"slide{k}" for k in range(len(axes))),
    }
    for name, row in expected.items():
        assert (rows[name].angle, rows[name].tool_travel) == pytest.approx(
            (row.angle, row.tool_travel), rel=1e-4
        )


def test_a_gantry_that_only_spins_its_tool_keeps_its_extensions(tmp_path):
    spindle = lever(tmp_path, tool_point=(0, 0, 0.1), categories=[0], table={"speeds": [1.0], "loads": [1.0]})
    result = run(carried(tmp_path, spindle, "base", ["1 0 0", "0 1 0"]))
    assert {row.extension for row in result.stops} == {0.33, 0.66, 1.0}


def test_the_tables_own_poses_leave_room_to_stop():
    table = {"speeds": [1.0], "loads": [0.1], "joints": ["elbow_joint"]}
    result = run(ur10(rotors=1, categories=[1], ramp_time=0.8, table=table))
    assert result.passed
    assert [row.angle for row in result.stops] == pytest.approx([np.pi * 0.4] * 3)
    assert any("starts earlier" in note and "c1-elbow_joint-e33-l10-s100" in note for note in result.notes)
    for name in ("c1-elbow_joint-e33-l10-s100", "c1-elbow_joint-e33-l10-s100-back"):
        assert np.abs(vtm.simulate(result.scenario(name), engine="standalone").position[:, 2]).max() < np.pi


@pytest.mark.parametrize(
    "settings",
    [
        {"categories": [1], "ramp_time": 0.8, "table": {"speeds": [1.0], "poses": [{"position": {}}]}},
        {"categories": [1], "ramp_time": 1.3},
        {"categories": [0], "base": LEVEL_AXIS, "axis": {"brake": {"torque": 25.0}}},
    ],
    ids=["the user's pose", "a stop longer than the range", "a brake that does not hold"],
)
def test_a_limit_that_no_room_mends_still_fails(tmp_path, settings):
    urdf = LEVER.replace('lower="-3" upper="3"', 'lower="-0.6" upper="0.6"')
    result = run(lever(tmp_path, urdf=urdf, **{"table": {"speeds": [1.0], "loads": [1.0]}} | settings))
    assert not result.passed and result.worst.status == "limit"


def test_room_to_stop_never_shortens_a_stop(tmp_path):
    """Gravity pulls hardest on a level arm, so a start above it would be the easier one."""
    settings = {"categories": [0], "base": LEVEL_AXIS, "table": {"speeds": [1.0], "loads": [1.0]}}
    free = run(lever(tmp_path, **settings)).worst
    tight = run(lever(tmp_path, urdf=LEVER.replace('"-3" upper="3"', '"-1.5" upper="0.4"'), **settings))
    assert free.angle > 0.4 and tight.passed and tight.worst.angle >= 0.999 * free.angle
    assert any("would meet its limit" in note for note in tight.notes)
