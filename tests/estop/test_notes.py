"""A figure that covers less than a reader would think comes with a note."""

import pytest
from estop.cases import lever, swing

import vtm_bullet as vtm
from vtm_bullet._estop.notes import notes as notes_on
from vtm_bullet._estop.study.arm import StudiedArm


def notes(study):
    return notes_on(StudiedArm(study))


@pytest.mark.parametrize(
    ("name", "changes", "note"),
    [
        ("arm_stopping_table", {"tool_point": [0, 0, 0]}, "the payload reaches farther out"),
        ("arm_stopping_table", {"payload.link": "link3"}, "is on link3, and the arm goes on through joint4"),
        ("arm_program_stops", {"program.tool_radius": 0}, "The payload has no shape"),
    ],
)
def test_a_tool_that_stands_for_too_little(name, changes, note):
    study = vtm.Study.load(name)
    assert note not in " ".join(notes(study))
    assert note in " ".join(notes(study.with_values(changes)))


def test_a_tool_point_on_a_main_axis(tmp_path):
    assert "on the axis" not in " ".join(notes(lever(tmp_path)))
    assert "lies on the axis of axis" in " ".join(notes(lever(tmp_path, tool_point=(0, 0, 0.3))))


def test_ignoring_the_tools_link_hides_the_tool_too(tmp_path):
    zone = {"type": "sphere", "center": (2, 0, 0), "radius": 0.1, "ignore": ["arm"]}
    study = lever(
        tmp_path, program={"trajectory": swing(tmp_path), "keep_out": {"lamp": zone}, "tool_radius": 0.1}
    )
    assert "The zone lamp is not checked against arm, nor against the tool." in notes(study)
