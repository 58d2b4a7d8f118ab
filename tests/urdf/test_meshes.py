"""Meshes are found where ROS would find them, and PyBullet gets only those that it can read."""

import struct

import pybullet as p
import pytest
from urdf.samples import edited, with_mesh

import vtm_bullet as vtm

ADDRESS = "package://arm/meshes/part.stl"
FACES = [(0, 0, 0, 1, 0, 0, 0, 1, 0), (0, 0, 0, 1, 0, 0, 0, 0, 1), (1, 0, 0, 0, 1, 0, 0, 0, 1)]
BINARY = struct.pack("<80xI", 3) + b"".join(struct.pack("<12x9f2x", *face) for face in FACES)
FACET = "facet normal 0 0 0\nouter loop\n" + "vertex {} {} {}\n" * 3 + "endloop\nendfacet\n"
TEXT = f"solid part\n{''.join(FACET.format(*face) for face in FACES)}endsolid part\n".encode()
OBJ = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\n"
OFF = b"OFF\n4 2 0\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 1 2\n3 0 1 3\n"
POINTER = b"version 1\noid sha256:" + b"a" * 64 + b"\nsize 1234\n"


def put(path, content=BINARY):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def found(urdf, **options):
    return [shape.mesh for shape in vtm.Model.from_urdf(urdf, **options)._robot.links[1].collisions]


@pytest.mark.parametrize(
    ("urdf", "address", "mesh"),
    [
        ("arm/urdf/robot.urdf", ADDRESS, "arm/meshes/part.stl"),
        ("src/cell/urdf/robot.urdf", ADDRESS, "src/arm/meshes/part.stl"),
        ("arm-main/urdf/robot.urdf", ADDRESS, "arm-main/meshes/part.stl"),
        ("robot.urdf", ADDRESS, "meshes/part.stl"),
        ("arm/robot.urdf", "file://$(find arm)/meshes/part.stl", "arm/meshes/part.stl"),
        ("robot.urdf", "meshes\\part.stl", "meshes/part.stl"),
        ("robot.urdf", "file://{}/far/part.stl", "far/part.stl"),
    ],
)
def test_meshes_near_the_file(tmp_path, urdf, address, mesh):
    expected = put(tmp_path / mesh)
    assert found(edited(tmp_path, with_mesh(address.format(tmp_path)), name=urdf)) == [expected]


def test_search_paths(tmp_path, monkeypatch):
    urdf = edited(tmp_path, with_mesh(ADDRESS), name="mine/robot.urdf")
    in_workspace = put(tmp_path / "workspace/vendor/arm/meshes/part.stl")
    chosen = put(tmp_path / "chosen/arm/meshes/part.stl")
    assert found(urdf) == []
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "workspace"))
    assert found(urdf) == [in_workspace]
    assert found(urdf, package_path=[tmp_path / "chosen"]) == [chosen]
    assert found(urdf, package_path=tmp_path / "chosen/arm") == [chosen]
    with pytest.raises(vtm.InputError, match="not a folder"):
        found(urdf, package_path=[tmp_path / "absent"])


@pytest.mark.parametrize("package", ["arm", "gripper"])
def test_a_manifest_decides_which_package_a_folder_is(tmp_path, package):
    put(tmp_path / "download/package.xml", f"<package><name>{package}</name></package>".encode())
    mesh = put(tmp_path / "download/meshes/part.stl")
    urdf = edited(tmp_path, with_mesh(ADDRESS), name="download/urdf/robot.urdf")
    assert found(urdf) == ([mesh] if package == "arm" else [])


def package(folder, name="arm"):
    put(folder / "package.xml", f"<package><!-- <name>old</name> --><name>{name}</name></package>".encode())
    return put(folder / "meshes/part.stl")


@pytest.mark.parametrize("folder", ["clone/Arm-Description", "clone/robots/small/description", "given/a/b/c"])
def test_a_package_is_found_by_its_manifest(tmp_path, folder):
    mesh = package(tmp_path / folder)
    package(tmp_path / "clone/cell", "cell")
    package(tmp_path / "clone/arm", "gripper")
    for made in ("clone/.git", "given"):
        (tmp_path / made).mkdir(exist_ok=True)
    urdf = edited(tmp_path, with_mesh(ADDRESS), name="clone/cell/urdf/robot.urdf")
    assert found(urdf, package_path=[tmp_path / "given"]) == [mesh]


def test_two_clones_of_one_package_are_named(tmp_path):
    _, new = (package(tmp_path / name) for name in ("2019", "2024"))
    urdf = edited(tmp_path, with_mesh(ADDRESS), name="cell/robot.urdf")
    assert "several folders hold one package" in vtm.Model.from_urdf(urdf).warnings[0]
    assert not vtm.Model.from_urdf(urdf, package_path=[tmp_path / "2024"]).warnings
    assert found(urdf, package_path=[tmp_path / "2024"]) == [new]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ü &.STL", BINARY),
        ("padded.stl", BINARY + b"\n"),
        ("text.stl", TEXT),
        ("part.obj", OBJ),
        ("part.off", OFF),
    ],
    ids=["binary", "padded", "text", "obj", "off"],
)
def test_a_mesh_collides(tmp_path, client, name, content):
    put(tmp_path / name, content)
    body = vtm.load_urdf(edited(tmp_path, with_mesh(name.replace("&", "&amp;"))), client=client)
    # The link sits at x = 0.4, and PyBullet adds a margin of a few millimetres.
    assert p.getAABB(body, 0, client)[1] == pytest.approx((1.4, 1, 1), abs=0.01)
    assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.stl", b""),
        ("cut.stl", BINARY[:150]),
        ("pointer.stl", POINTER),
        ("pointer.obj", POINTER),
        ("index.obj", OBJ + b"f 1 2 900000000\n"),
        ("bare.dae", b"<COLLADA/>"),
        ("part.glb", b"glTF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_mesh_is_named_and_left_out(tmp_path, client, name, content):
    put(tmp_path / name, content)
    with pytest.warns(vtm.ModelWarning, match=name):
        body = vtm.load_urdf(edited(tmp_path, with_mesh(name)), client=client)
    assert not p.getCollisionShapeData(body, 0, client)


def test_an_edited_mesh_is_read_again(tmp_path, client):
    urdf = edited(tmp_path, with_mesh("part.obj"))
    for height in (1, 2):
        put(tmp_path / "part.obj", OBJ.replace(b"v 0 0 1", b"v 0 0 %d" % height))
        body = vtm.load_urdf(urdf, client=client)
        assert p.getAABB(body, 0, client)[1][2] == pytest.approx(height, abs=0.01)
