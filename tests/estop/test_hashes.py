"""Every file that a result is made from has a hash of its own."""

import hashlib

import pytest
from estop.cases import LEVER
from estop.test_clearance import BALL, WALL, collision, least, study_of
from estop.test_clearance_meshes import STL, moved_scene

import vtm_bullet as vtm
from vtm_bullet._estop.study.hashes import hashes

pytestmark = pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
ROBOT = '<robot name="lever" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


def sha(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_included_files_of_one_name_as_they_were_read(tmp_path):
    files = {
        "cell.xacro": ROBOT.format(
            '<xacro:arg name="n" default="1"/><xacro:include filename="a/part.xacro"/>'
        ),
        "a/part.xacro": ROBOT.format('<xacro:include filename="../b/part.xacro"/>'),
        "b/part.xacro": LEVER.replace('"5"', "\"${xacro.load_yaml('mass.yaml').mass * $(arg n)}\""),
        "b/mass.yaml": "mass: 5",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    digests = [sha(tmp_path / name) for name in files]
    keys = ["model: cell.xacro", "included 1: part.xacro", "included 2: part.xacro", "included 3: mass.yaml"]
    plain, doubled = (
        vtm.Study(
            vtm.Model.from_urdf(tmp_path / "cell.xacro", xacro_args=given),
            reaction_time=0,
            joints={},
            categories=[2],
        )
        for given in ({}, {"n": 2})
    )
    (tmp_path / "b/mass.yaml").write_text("mass: 6")
    found = hashes(plain)
    assert found.pop("values as run") != hashes(doubled)["values as run"]
    assert found == dict(zip(keys, digests, strict=True))


def test_meshes_and_their_buffers(tmp_path):
    scene = moved_scene().export(file_type="gltf", merge_buffers=True)
    files = {"a/bar.stl": STL, "b/bar.stl": STL + b"\n"} | {f"c/{name}": data for name, data in scene.items()}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    meshes = "".join(collision(f'<mesh filename="{name}"/>') for name in files if not name.endswith(".bin"))
    study = study_of(tmp_path, {"wall": WALL}, BALL + meshes)
    found = hashes(study)
    assert {sha(tmp_path / name) for name in [*files, "lever.urdf", "slow.csv"]} < set(found.values())
    assert {"mesh 1: bar.stl", "mesh 2: bar.stl", "trajectory: slow.csv"} < set(found)
    assert not any("/" in key for key in found)
    assert least(study).distance == pytest.approx(0.1)
    next(tmp_path.glob("c/*.bin")).unlink()
    with pytest.raises(vtm.InputError, match=r"\.bin does not exist"):
        least(study)
