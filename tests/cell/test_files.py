"""Mistakes in a cell's file and on its command line get one message, before any long work."""

import shutil
from pathlib import Path

import pytest

import vtm_bullet as vtm
from vtm_bullet._cli.main import main
from vtm_bullet._estop.study.hashes import hashes

COMPAT = Path(__file__).parents[1] / "compat"


@pytest.fixture
def file(tmp_path):
    shutil.copytree(COMPAT / "study", tmp_path / "study")
    return shutil.copytree(COMPAT / "cell", tmp_path / "cell") / "every_key.yaml"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("resolution: 30 mm, ", "", "door.resolution is missing"),
        ("[[1.2, -2], [1.2, 2]]", "[[1.2, -2]]", "edge is no line"),
        ("[[1.2, -2], [1.2, 2]]", "[[1.2, -2, 0], [1.2, 2, 0]]", "has 3 values"),
        ("category: 1", "category: 0", "not among the study's categories"),
        ("edition: 2010", "edition: 2016", "Give 2024 or 2010"),
        ("response: 20 ms", "response: 20 ms, height: 1 m", "means nothing for separate beams"),
        ("radius: 100 mm, height: 2 m", "radius: 100 mm", "height is missing"),
        ("scale: 1 cm", "center: [0, 0, 0]", "means nothing for a mesh.*position"),
        ("file: wedge.obj, scale: 1 cm", "file: gone.stl", "ramp.file cannot be used.*gone.stl"),
        ("file: wedge.obj, scale: 1 mm", "file: gone.stl", "payload has a shape that cannot be read"),
        ("rpy: [0, 0, 45 deg]", "rpy: [0, 0, 45]", "beyond a full turn"),
        ("{slew: 0, lift: 50 mm}", "{slew: 0}", "leaves out lift"),
        ("[40 deg, 100 mm]", "[40, 100 mm]", "beyond the limits of slew"),
        ("[40 deg, 100 mm]", "[40 deg]", "has 1 values. Give 2"),
        ("[40 deg, 100 mm]", "{latch: 0}", "not a joint with a drive"),
        ("[40 deg, 100 mm]", "[0, 50 mm]", "never leaves its starting pose"),
        ("{slew: 200 deg/s^2, lift: 1 m/s^2}", "200 deg/s^2", "but lift slides"),
        ("{slew: 200 deg/s^2, lift: 1 m/s^2}", "{slew: 1}", "leaves out lift, which moves"),
        ("{slew: 80%, lift: 200 mm/s}", "80", "Give a share up to 100%"),
        ("{slew: 80%, lift: 200 mm/s}", "0", "above 0"),
        ("      load: 50%\n", "", "shape belongs to a load"),
        ("  speed: 90%", "  speed: 90", "program.speed"),
        ("  speed: 90%", "  trajectory: ../study/move.csv", "moves is given beside trajectory"),
        ("  speed: 90%", "  loads: [{at: 0, load: 1}]", "Give load in the moves"),
        ("  speed: 90%", "  load: 20%", "replaced at the very start"),
    ],
)
def test_a_mistake_is_refused_at_its_line(file, old, new, message):
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1
    file.write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(vtm.InputError, match=rf"every_key.yaml:\d+:\d+: .*{message}"):
        vtm.estop(file, progress=False)


@pytest.mark.parametrize(
    ("study", "name", "message"),
    [
        ("arm_cell", "plan.dwg", "End its name in .dxf"),
        ("arm_stopping_table", "plan.dxf", "the study has none"),
    ],
)
def test_an_export_that_cannot_be_made_is_refused_at_once(tmp_path, capsys, study, name, message):
    assert main(["estop", study, "--export-envelope", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err


def test_a_zones_mesh_is_hashed(file):
    before = hashes(vtm.Study.load(file))
    (file.parent / "wedge.obj").write_text((file.parent / "wedge.obj").read_text().replace("50", "60"))
    assert [key for key, each in hashes(vtm.Study.load(file)).items() if each != before[key]] == [
        "mesh 1: wedge.obj"
    ]
