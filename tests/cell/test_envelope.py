"""The swept envelope and concave zones, against the boom's closed forms."""

import math

import ezdxf
import numpy as np
import pytest
import shapely
import trimesh
from cell.booms import BEAM, BOOM, LENGTH, REACTION, SPEED, WIDTH, boom, braked, curtain, farthest_y, run

import vtm_bullet as vtm

SHORT = [{"to": [0.0], "acceleration": 3.0}, {"to": [0.2]}]


def swept(outline, low, high):
    turned = [
        shapely.affinity.rotate(outline, q, (0, 0), use_radians=True) for q in np.linspace(low, high, 3000)
    ]
    return shapely.union_all(turned)


def layer(path, name):
    lines = ezdxf.readfile(path).modelspace().query(f'LWPOLYLINE[layer=="{name}"]')
    return [np.array(line.get_points("xy")) / 1000 for line in lines]


def boxes(path, *bounds):
    parts = [trimesh.creation.box(bounds=np.reshape(each, (2, 3)).astype(float)) for each in bounds]
    trimesh.util.concatenate(parts).export(path)
    return path


def test_the_plan_holds_the_program_and_every_stop(tmp_path):
    """The stops that overshoot are not needed for this verdict, so only the envelope seeks them."""
    axis = {"brake": {"torque": 60.0, "delay": 0.03}}
    found = run(boom(tmp_path, program={"every": 0.37}, axis=axis, categories=[0]))
    path = vtm.export_envelope(found, tmp_path / "plan.dxf")
    end = 0.125 + braked(SPEED, 60.0)[0] - SPEED * REACTION
    true = swept(shapely.box(0, -WIDTH / 2, LENGTH, WIDTH / 2), -1.0, end)
    (outline,) = map(shapely.Polygon, layer(path, "envelope"))
    assert outline.contains(true) and true.buffer(0.01).contains(outline)
    assert ezdxf.readfile(path).units == ezdxf.units.MM


def test_a_concave_link_keeps_its_notch_in_the_plan_and_in_the_solid(tmp_path):
    parts = (0, -0.05, -0.05, 0.6, 0.05, 0.05), (0.5, 0.05, -0.05, 0.6, 0.5, 0.05)
    boxes(tmp_path / "hook.stl", *parts)
    urdf = BOOM.replace(BEAM, '<geometry><mesh filename="hook.stl"/></geometry>')
    pin = {"pin": {"type": "sphere", "center": (0.3, 0.2, 1), "radius": 0.01}}
    found = run(boom(tmp_path, urdf=urdf, program={"moves": SHORT, "keep_out": pin}, tool_point=(0.55, 0, 0)))
    assert 0 < 0.2 * math.cos(0.2) - 0.3 * math.sin(0.2) - 0.06 - found.zones["pin"].clearance < 1e-4
    true = swept(shapely.union_all([shapely.box(*x[:2], *x[3:5]) for x in parts]), 0.0, 0.2)
    (outline,) = map(shapely.Polygon, layer(vtm.export_envelope(found, tmp_path / "plan.dxf"), "envelope"))
    assert outline.contains(true) and true.buffer(0.01).contains(outline)
    solid = trimesh.load_mesh(vtm.export_envelope(found, tmp_path / "envelope.stl"))
    assert solid.is_watertight and solid.body_count == 1
    assert 0.1 * true.area < solid.volume < 0.12 * true.buffer(0.01).area
    points = np.vstack([solid.vertices, solid.triangles_center])
    beyond = np.hypot(
        shapely.distance(true.simplify(2e-4), shapely.points(points[:, :2])),
        (np.abs(points[:, 2] - 1) - 0.05).clip(0),
    )
    assert beyond.min() > 0 and beyond.max() < 0.01


def test_the_contour_lies_at_the_required_distance(tmp_path):
    found = run(boom(tmp_path, program={"moves": SHORT}, safeguards={"door": curtain(hazard="program")}))
    path = vtm.export_envelope(found, tmp_path / "plan.dxf")
    (contour,), (edge,) = layer(path, "required"), layer(path, "safeguards")
    assert 0 < contour[:, 1].max() - farthest_y(0.2) - found.safeguards["door"].required < 0.01
    assert edge.tolist() == [[3, -4], [3, 4]]


def clearance(folder, zone, **settings):
    return run(boom(folder, program={"moves": SHORT, "keep_out": {"zone": zone}}, **settings)).zones["zone"]


def test_a_boom_in_the_throat_of_a_press(tmp_path):
    jaws = (1, -1, 0, 2, 1, 0.875), (1, -1, 1.2, 2, 1, 2), (1.8, -1, 0.875, 2, 1, 1.2)
    found = clearance(tmp_path, {"type": "mesh", "file": boxes(tmp_path / "press.stl", *jaws)})
    assert found.clearance == pytest.approx(0.075, abs=1e-6)


@pytest.mark.parametrize(
    "parts",
    [[(1, 0.2, 0, 1.01, 0.21, 2)], [(-3, -3, 0, 3, 3, 3)], [(5, 5, 5, 6, 6, 6), (-3, -3, 0, 3, 3, 3)]],
    ids=["a rod that is hit", "a block about the whole arm", "the same as a second part"],
)
def test_a_mesh_that_is_entered_has_a_negative_clearance(tmp_path, parts):
    found = clearance(tmp_path, {"type": "mesh", "file": boxes(tmp_path / "zone.stl", *parts)})
    assert found.clearance < 0 and not found.passed


def test_a_zone_within_a_links_mesh_is_entered(tmp_path):
    boxes(tmp_path / "drum.stl", (-1, -1, -0.5, 1, 1, 0.5))
    urdf = BOOM.replace(BEAM, '<geometry><mesh filename="drum.stl"/></geometry>')
    assert (
        clearance(tmp_path, {"type": "sphere", "center": (0.1, 0, 1), "radius": 0.05}, urdf=urdf).clearance
        < 0
    )


def test_a_fence_of_single_sheets_is_no_solid(tmp_path):
    fence = trimesh.creation.box(bounds=[(-2, -2, 0), (2, 2, 2.0)])
    fence.update_faces(np.abs(fence.face_normals[:, 2]) < 0.5)
    fence.export(tmp_path / "fence.obj")
    found = clearance(tmp_path, {"type": "mesh", "file": tmp_path / "fence.obj"})
    assert found.clearance == pytest.approx(2 - math.hypot(LENGTH, WIDTH / 2), abs=1e-4)


def test_each_zone_has_its_own_clearance_and_limit(tmp_path):
    zones = {
        "pipe": {
            "type": "cylinder",
            "center": (1, 0, 1.5),
            "radius": 0.2,
            "height": 3,
            "rpy": (math.pi / 2, 0, 0),
        },
        "post": {"type": "cylinder", "center": (2.5, 0, 1), "radius": 0.3, "height": 2, "clearance": 0.8},
    }
    found = run(boom(tmp_path, program={"moves": SHORT, "keep_out": zones}, limits={"clearance": 0.2}))
    pipe, post = found.zones.values()
    assert (pipe.clearance, post.clearance) == pytest.approx(
        (0.25, 2.2 - math.hypot(LENGTH, WIDTH / 2)), abs=1e-5
    )
    assert [check.name for check in found.checks if not check.passed] == ["clearance.post"]


def test_a_mesh_in_millimetres_does_not_pass_unnoticed(tmp_path):
    zone = {"type": "mesh", "file": boxes(tmp_path / "press.stl", (1000, -500, 0, 2000, 500, 2000))}
    found = run(boom(tmp_path, program={"moves": SHORT, "keep_out": {"press": zone}}))
    assert found.verdict == "inconclusive" and "scale: 1 mm" in found.doubts[0].message
    assert run(found.study.with_values({"program.keep_out.press.scale": 0.001})).verdict == "fail"


@pytest.mark.parametrize("doubled", [False, True])
def test_a_closed_mesh_with_flipped_triangles_is_solid(tmp_path, doubled):
    block = trimesh.creation.box(bounds=[(-3, -3, 0), (3, 3, 3.0)])
    block.faces[::3] = block.faces[::3, ::-1]
    block.faces = np.vstack([block.faces, block.faces[:, ::-1]]) if doubled else block.faces
    block.export(tmp_path / "block.obj")
    assert clearance(tmp_path, {"type": "mesh", "file": tmp_path / "block.obj"}).clearance < 0


def test_the_payload_enters_a_zone_only_if_it_is_named(tmp_path):
    load = {"link": "boom", "mass": 1.0, "center": (1.7, 0, 0)}
    load["shape"] = {"type": "sphere", "center": (1.7, 0, 0), "radius": 0.2}
    wall = {"type": "plane", "point": (1.8, 0, 0), "normal": (-1, 0, 0)}
    assert clearance(tmp_path, wall | {"ignore": ["boom"]}, payload=load).clearance == pytest.approx(-0.1)
    assert clearance(tmp_path, wall | {"ignore": ["payload"]}, payload=load).link == "boom"


def test_the_nearest_stop_is_found_between_coarse_triggers(tmp_path):
    wall = {"wall": {"type": "plane", "point": (0, 3, 0), "normal": (0, -1, 0)}}
    axis = {"brake": {"torque": 60.0, "delay": 0.03}}
    found = run(boom(tmp_path, program={"every": 0.37, "keep_out": wall}, axis=axis, categories=[0]))
    nearest = 3 - farthest_y(0.125 + braked(SPEED, 60.0)[0] - SPEED * REACTION)
    assert found.zones["wall"].clearance == pytest.approx(nearest, abs=3e-4)
