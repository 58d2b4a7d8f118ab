"""A bar from x = 0 to 1 m, as mesh files of many kinds. Each is read whole, or stops the check."""

import codecs
import json
import struct

import coal
import numpy as np
import pytest
import trimesh
from estop.test_clearance import BALL, WALL, collision, least, study_of

import vtm_bullet as vtm
from vtm_bullet._model.meshes import read_mesh

pytestmark = pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")

BAR = trimesh.creation.box(bounds=[(0, -0.1, -0.2), (1, 0.1, 0.2)])
HUB = trimesh.creation.box(bounds=[(0, -0.1, -0.2), (0.1, 0.1, 0.2)])
STL, TEXT = BAR.export(file_type="stl"), BAR.export(file_type="stl_ascii").encode()
HUB_TEXT = HUB.export(file_type="stl_ascii").encode() + b"\n"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


def words(array):
    return " ".join(map(str, np.ravel(array)))


def obj(mesh, first):
    lines = [f"v {words(v)}" for v in mesh.vertices] + [f"f {words(f + first)}" for f in mesh.faces]
    return "\n".join([*lines, ""]).encode()


OBJ = obj(BAR, 1)
QUADS = obj(BAR, 1).partition(b"f")[0] + b"f -8/1 -7/1 -5/1 -6/1\nf -4//2 -2//2 -1//2 -3//2\n"
USE = '<instance_geometry url="#bar"/>'


def dae(node=USE, vertices=BAR.vertices, tag="triangles", asset="", library=""):
    """Return a file with the hub, and the bar in `node`."""

    def geometry(name, points, tag):
        faces = ("</p><p>" if tag == "polygons" else " ").join(map(words, BAR.faces))
        counts = f"<vcount>{'3 ' * 12}</vcount>" * (tag == "polylist")
        axes = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
        return f"""<geometry id="{name}"><mesh><source id="{name}s">
        <float_array id="{name}a" count="24">{words(points)}</float_array><technique_common>
        <accessor source="#{name}a" count="8" stride="3">{axes}</accessor></technique_common></source>
        <vertices id="{name}v"><input semantic="POSITION" source="#{name}s"/></vertices><{tag} count="12">
        <input semantic="VERTEX" source="#{name}v" offset="0"/>{counts}<p>{faces}</p></{tag}></mesh></geometry>"""

    return f"""<?xml version="1.0"?><COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset>{asset}</asset><library_geometries>{geometry("bar", vertices, tag)}
    {geometry("world", HUB.vertices, "triangles")}</library_geometries>{library}<library_visual_scenes>
    <visual_scene id="all"><node id="h"><instance_geometry url="#world"/></node><node id="b">{node}</node>
    </visual_scene></library_visual_scenes><scene><instance_visual_scene url="#all"/></scene></COLLADA>""".encode()


def moved_scene():
    scene = trimesh.Scene(HUB)
    scene.add_geometry(HUB, transform=trimesh.transformations.translation_matrix((0.9, 0, 0)))
    return scene


LOST_MATERIAL = """<instance_geometry url="#bar"><bind_material><technique_common>
<instance_material symbol="paint" target="#gone"/></technique_common></bind_material></instance_geometry>"""
ALONG_Y = BAR.vertices[:, [1, 0, 2]]
COLLADA = {
    "plain.dae": dae(),
    "polygons.dae": dae(tag="polygons"),
    "polylist.dae": dae(tag="polylist"),
    "turned_then_moved.dae": dae(
        f"<rotate>0 0 1 -90</rotate><translate>0 2 0</translate>{USE}", ALONG_Y - (0, 2, 0)
    ),
    "turned_then_scaled.dae": dae(
        f"<rotate>0 0 1 -90</rotate><scale>1 4 1</scale>{USE}", ALONG_Y / (1, 4, 1)
    ),
    "nested.dae": dae(f"<scale>-1 1 1</scale><node><translate>-1 0 0</translate>{USE}</node>"),
    "instanced.dae": dae(
        '<instance_node url="#n"/>', library=f'<library_nodes><node id="n">{USE}</node></library_nodes>'
    ),
}
SOUND = COLLADA | {
    "millimetres.dae": dae(vertices=1000 * BAR.vertices, asset='<unit meter="0.001"/>'),
    "y_up.dae": dae(asset="<up_axis>Y_UP</up_axis>"),
    "x_up.dae": dae(asset="<up_axis>X_UP</up_axis>"),
    "lost_material.dae": dae(LOST_MATERIAL),
    "version_1_5.dae": dae().replace(b"2005/11", b"2008/03"),
    "binary.STL": STL,
    "named_solid.stl": b"solid" + STL[5:] + b"\r\n",
    "two_solids.stl": HUB_TEXT + TEXT.upper(),
    "latin.stl": TEXT.replace(b"solid", b"solid vertex_tr\xe4ger"),
    "plain.obj": OBJ,
    "relative.obj": obj(BAR, -8) + b"o hub\n" + obj(HUB, -8),
    "relative_quads.obj": QUADS + b"o hub\n" + obj(HUB, -8),
    "materials.obj": b"mtllib gone.mtl\nusemtl a\n" + obj(HUB, 1) + b"usemtl b\n" + obj(BAR, 9),
    "typed.obj": codecs.BOM_UTF8 + OBJ.replace(b" ", b"\t").replace(b"\n", b" # \xe4\r  "),
    "bar.ply": BAR.export(file_type="ply"),
    "bar.off": BAR.export(file_type="off").encode(),
    "moved.glb": moved_scene().export(file_type="glb"),
}


def with_mesh(folder, name, content, more="", zone=WALL):
    (folder / name).write_bytes(content)
    return study_of(folder, {"wall": zone}, BALL + collision(f'<mesh filename="{name}" {more}/>'))


@pytest.mark.parametrize("name", SOUND)
def test_the_whole_mesh_counts(tmp_path, name):
    # Some formats hold single precision.
    assert least(with_mesh(tmp_path, name, SOUND[name])).distance == pytest.approx(0.1, abs=1e-6)
    assert read_mesh(tmp_path / name).vertices.max(axis=0) == pytest.approx((1, 0.1, 0.2), abs=1e-6)
    # Against anything but a plane, only the vertices of faces count.
    vertices, faces = read_mesh(tmp_path / name)
    assert vertices[faces].max(axis=(0, 1)) == pytest.approx((1, 0.1, 0.2), abs=1e-6)


@pytest.mark.parametrize("name", COLLADA)
def test_assimp_reads_the_same(tmp_path, name):
    (tmp_path / name).write_bytes(COLLADA[name])
    theirs, ours = (
        coal.MeshLoader().load(str(tmp_path / name)).vertices(),
        read_mesh(tmp_path / name).vertices,
    )
    assert np.linalg.norm(theirs[:, None] - ours, axis=2).min(axis=1).max() < 1e-6


def test_a_scale_may_mirror_and_stretch(tmp_path):
    corner = {"type": "sphere", "center": (-3.3, 0.6, 0.1), "radius": 0.1}
    assert least(with_mesh(tmp_path, "bar.stl", STL, 'scale="-3 2 0.5"', corner)).distance == pytest.approx(
        0.4
    )


def test_every_corner_of_a_fine_hull_counts(tmp_path):
    ball = trimesh.creation.icosphere(4, radius=1.05).apply_transform(
        trimesh.transformations.euler_matrix(1, 2, 3)
    )
    found = least(with_mesh(tmp_path, "ball.obj", obj(ball, 1)))
    assert found.distance == pytest.approx(1.1 - ball.vertices[:, 0].max(), abs=1e-9)


def test_a_flat_mesh(tmp_path):
    plate = trimesh.Trimesh([(x / 4, y, 0) for x in range(5) for y in (0, 1)], [(0, 8, 9)], process=False)
    assert least(with_mesh(tmp_path, "plate.obj", obj(plate, 1))).distance == pytest.approx(0.1)


@pytest.mark.parametrize("start", range(8))
@pytest.mark.parametrize("turn", [1, -1])
def test_a_concave_polygon_keeps_its_notch_and_its_side(tmp_path, start, turn):
    ring = np.roll([(0, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)], start, axis=0)[::turn]
    (tmp_path / "u.obj").write_text("".join(f"v {x} 7 {z}\n" for x, z in ring) + "f 1 2 3 4 5 6 7 8\n")
    plate = trimesh.Trimesh(*read_mesh(tmp_path / "u.obj"))
    assert plate.area == pytest.approx(5) and plate.face_normals[:, 1] == pytest.approx(-turn)


def gltf(edit):
    header = json.loads(moved_scene().export(file_type="gltf", embed_buffers=True)["model.gltf"])
    edit(header, header["nodes"][-1], header["meshes"][-1]["primitives"][0])
    return json.dumps(header).encode()


UNREAD = {
    "fan of triangles": lambda header, node, part: part.update(mode=6),
    "camera": lambda header, node, part: node.update(camera=0),
    "skinned": lambda header, node, part: node.update(skin=0),
    "morphed": lambda header, node, part: node.update(weights=[0.5]),
    "sparse": lambda header, node, part: header["accessors"][part["attributes"]["POSITION"]].update(
        sparse={}
    ),
    "instancing": lambda header, node, part: header.update(extensionsUsed=["EXT_mesh_gpu_instancing"]),
    "quantization": lambda header, node, part: header.update(extensionsRequired=["KHR_mesh_quantization"]),
}


@pytest.mark.parametrize("cause", UNREAD)
def test_gltf_geometry_that_would_be_dropped_is_refused(tmp_path, cause):
    (tmp_path / "part.gltf").write_bytes(gltf(UNREAD[cause]))
    with pytest.raises(vtm.InputError, match=f"cannot be read in full: .*{cause}"):
        read_mesh(tmp_path / "part.gltf")


FAULTY = {
    "surface.obj": OBJ + b"cstype bezier\ndeg 1 1\nsurf 0 1 0 1 1 2 3 4\nend\n",
    "before_the_first.obj": OBJ + b"f -9 -2 -1\n",
    "empty.stl": b"",
    "cut.stl": STL[:-60],
    "miscounted.stl": STL[:80] + struct.pack("<I", 2) + STL[84:],
    "nan.stl": STL[:96] + struct.pack("<f", np.nan) + STL[100:],
    "second_cut.stl": HUB_TEXT + TEXT[:-200],
    "second_nan.stl": HUB_TEXT + TEXT.replace(b"vertex 1.0", b"vertex nan", 1),
    "commas.stl": TEXT.replace(b".", b","),
    "commas.obj": OBJ.replace(b".", b","),
    "no_faces.obj": OBJ[: OBJ.index(b"f")],
    "index.obj": OBJ + b"f 1 2 99\n",
    "short.obj": b"v 1 2\n" + OBJ,
    "merged.obj": b"<<<<<<< HEAD\n" + OBJ,
    "cut.dae": dae()[:-40],
    "lost_part.dae": dae(USE.replace("bar", "gone")),
    "lost_node.dae": dae('<instance_node url="#gone"/>'),
    "skinned.dae": dae('<instance_controller url="#bar"/>'),
    "skewed.dae": dae(f"<skew>45 0 1 0 1 0 0</skew>{USE}"),
    "axis.dae": dae(f"<rotate>0 0 2 90</rotate>{USE}"),
    "unit.dae": dae(asset='<unit meter="0,001"/>'),
    "nan.dae": dae(vertices=np.where(BAR.vertices == 1, np.nan, BAR.vertices)),
    "miscounted.dae": dae().replace(b'count="12"', b'count="14"', 1),
    "cut.ply": SOUND["bar.ply"][:-30],
    "cut.off": SOUND["bar.off"][:60],
    "cut.glb": SOUND["moved.glb"][:-30],
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_mesh_stops_the_check(tmp_path, name):
    with pytest.raises(vtm.InputError, match=f'"arm" cannot be read.*{name} cannot be read in full'):
        least(with_mesh(tmp_path, name, FAULTY[name]))


@pytest.mark.parametrize(
    ("content", "more", "cause"),
    [
        (POINTER, "", "git lfs pull"),
        (STL, 'scale="0 1 1"', "scale of 0"),
        (STL, 'scal="2 2 2"', "scal in <mesh>"),
    ],
    ids=["pointer", "zero", "misspelt"],
)
def test_the_cause_is_named(tmp_path, content, more, cause):
    with pytest.raises(vtm.InputError, match=cause):
        vtm.estop(with_mesh(tmp_path, "bar.stl", content, more), progress=False)
