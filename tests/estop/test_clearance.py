"""Distances from solids to zones, against closed forms and coal, at poses and between them."""

import math
from itertools import product

import coal
import numpy as np
import pytest
from estop.cases import LEVER, lever, write_trajectory
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import vtm_bullet as vtm
from vtm_bullet._estop.cell.compiled.nearest import lower_clearances
from vtm_bullet._estop.cell.keep_out import KeepOut, packed, targets_of
from vtm_bullet._estop.cell.solids import Solid, solid_of
from vtm_bullet._estop.study.arm import StudiedArm
from vtm_bullet._model.parts import Shape

BALL = '<collision><origin xyz="0.8 0 0"/><geometry><sphere radius="0.1"/></geometry></collision>'
WALL = {"type": "plane", "point": (1.1, 0, 0), "normal": (-1, 0, 0)}
pytestmark = pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")


def collision(geometry, origin=""):
    return f"<collision><origin {origin}/><geometry>{geometry}</geometry></collision>"


def study_of(folder, zones, shapes=BALL, more="", radius=0.0, **settings):
    """Return a study of the lever with other shapes, in which it swings slowly through 0."""
    times = np.linspace(0, 0.4, 5)
    path = write_trajectory(folder / "slow.csv", times, {"axis": (times - 0.2) / 10})
    program = {"trajectory": path, "keep_out": zones, "tool_radius": radius, "failed_brakes": "skip"}
    urdf = LEVER.replace(BALL, shapes).replace("</robot>", f"{more}</robot>")
    settings = {"tool_point": (0, 0, 0), "table": False, "categories": [0]} | settings
    return lever(folder, urdf=urdf, program=program | {"every": 1.0}, **settings)


def least(study, *angles):
    found = KeepOut(StudiedArm(study), targets_of(study)).least(np.array(angles or [0.0])[:, None])
    return min(found.values())


def distance(a, b, R, position):
    chain = np.array([-1]), np.array([0]), np.array([[*R.T.flat, *position]], dtype=float)
    best, solids = np.array([math.inf]), (packed([(0, each, np.zeros(3))]) for each in (a, b))
    lower_clearances(chain, *solids, np.zeros((1, 3), int), np.zeros((1, 0)), best, np.zeros((1, 2), int))
    return best[0]


def test_polytopes_against_the_hull_of_their_differences():
    """Inside, the depth is that of the nearest face of A − B. Coordinates on a grid make faces parallel."""
    rng, overlapping = np.random.default_rng(1), 0
    for k in range(400):
        a, b = (solid_of(Shape("box", tuple(rng.integers(1, 5, 3) / 4))) for _ in "ab")
        R, position = np.eye(3), rng.integers(-3, 4, 3) / 8
        if k % 2:
            a, R = Solid(rng.normal(size=(40, 3)) / 4, np.zeros(3), 0.0), Rotation.random(rng=rng).as_matrix()
        differences = ((a.vertices @ R.T + position)[:, None] - b.vertices).reshape(-1, 3)
        if (depth := ConvexHull(differences).equations[:, 3].max()) <= 1e-12:
            overlapping += 1
            assert distance(a, b, R, position) == pytest.approx(depth, abs=1e-8)
    assert overlapping > 300


@pytest.mark.parametrize(
    ("shape", "same"),
    [
        (Shape("box", (0.2, 0.5, 0.9)), coal.Box(0.2, 0.5, 0.9)),
        (Shape("cylinder", (0.3, 0.7)), coal.Cylinder(0.3, 0.7)),
        (Shape("capsule", (0.1, 0.7)), coal.Capsule(0.1, 0.7)),
        (Shape("sphere", (0.2,)), coal.Sphere(0.2)),
    ],
    ids=lambda each: getattr(each, "kind", ""),
)
def test_primitives_against_coal(shape, same):
    rng, request = np.random.default_rng(2), coal.DistanceRequest()
    request.gjk_tolerance = request.epa_tolerance = 1e-9
    zones = (Shape("box", (0.4, 0.6, 1)), coal.Box(0.4, 0.6, 1)), (Shape("sphere", (0.3,)), coal.Sphere(0.3))
    errors = []
    for (zone, other), _ in product(zones, range(200)):
        R, position = Rotation.random(rng=rng).as_matrix(), rng.normal(size=3) / 2
        placed = coal.Transform3s(R, position), other, coal.Transform3s()
        expected = coal.distance(same, *placed, request, coal.DistanceResult())
        if expected > 0 or shape.kind != "cylinder":  # coal fails on a few overlaps of a cylinder.
            errors.append(distance(solid_of(shape), solid_of(zone), R, position) - expected)
    assert len(errors) > 150
    assert np.abs(errors).max() < 1e-6


def test_a_cylinder_overlaps_a_box_as_a_fine_prism_does():
    rng, turn = np.random.default_rng(3), np.linspace(0, 2 * math.pi, 400)
    prism = np.array([(0.3 * math.cos(a), 0.3 * math.sin(a), z) for a in turn for z in (-0.35, 0.35)])
    cylinder, box = solid_of(Shape("cylinder", (0.3, 0.7))), solid_of(Shape("box", (0.4, 0.6, 1)))
    for R, position in zip(
        Rotation.random(30, rng=rng).as_matrix(), rng.uniform(-0.2, 0.2, (30, 3)), strict=True
    ):
        depth = (
            ConvexHull(((prism @ R.T + position)[:, None] - box.vertices).reshape(-1, 3))
            .equations[:, 3]
            .max()
        )
        # The prism's sides lie 0.01 mm inside the cylinder.
        assert depth - 2e-5 < distance(cylinder, box, R, position) < depth + 1e-9


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (Shape("sphere", (0.2,)), -0.5),
        (Shape("capsule", (0.1, 1)), -0.4),
        (Shape("box", (1, 1, 0)), -0.3),
        (Shape("cylinder", (0.2, 1)), -0.5),
        (Shape("cylinder", (0.6, 0.2)), -0.4),
    ],
)
def test_a_sphere_at_the_very_centre(shape, expected):
    found = distance(solid_of(shape), solid_of(Shape("sphere", (0.3,))), np.eye(3), (0, 0, 0))
    assert found == pytest.approx(expected, abs=1e-8)


def test_corners_are_sharp(tmp_path):
    cube = collision('<box size="0.2 0.2 0.2"/>', 'xyz="0.8 0 0"')
    zones = {"press": {"type": "box", "center": (1.1, 0.3, 0.3), "size": (0.2, 0.2, 0.2)}}
    assert least(study_of(tmp_path, zones, cube)).distance == pytest.approx(0.1 * math.sqrt(3), abs=1e-8)


@pytest.mark.parametrize("count", [2, 7, 1000])
@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        (WALL, 0.1),
        ({"type": "sphere", "center": (1, 0, 0), "radius": 1e-4}, -1e-4),
        ({"type": "box", "center": (1, 0, 0), "size": (0.1, 2e-4, 0.1)}, -1e-4),
    ],
)
def test_nothing_is_missed_between_poses(tmp_path, count, zone, expected):
    study = study_of(tmp_path, {"zone": zone}, tool_point=(1, 0, 0))
    angles = np.linspace(-0.9, 1.234, count)
    found = least(study, *angles)
    assert (found.distance, found.link) == (pytest.approx(expected, abs=1e-6), "tool")
    assert angles[found.pose] <= 0.002 and angles[found.pose + 1] >= -0.002


def test_a_distance_that_never_changes_errs_on_the_safe_side(tmp_path):
    """The face of the box stays 0.2 m from a post on the axis, so no step can be ruled out."""
    zones = {"post": {"type": "sphere", "center": (0, 0, 0), "radius": 0.1}}
    study = study_of(tmp_path, zones, collision('<box size="1 1 1"/>', 'xyz="0.8 0 0"'), tool_point=(1, 0, 0))
    # A step of 1 mrad moves the face's edges by 0.5 mm.
    assert 0.2 - 6e-4 < least(study, *np.linspace(0, 1, 1001)).distance <= 0.2


def test_a_slide_on_a_turning_arm(tmp_path):
    slide = f"""<link name="ram">{BALL}</link><joint name="out" type="prismatic"><parent link="arm"/>
    <child link="ram"/><limit lower="0" upper="3" effort="99" velocity="1"/></joint>"""
    (tmp_path / "ram.urdf").write_text(LEVER.replace("</robot>", f"{slide}</robot>"))
    moves = [{"to": [0, 0], "acceleration": 1}, {"to": [1, 1]}]
    program = {"moves": moves, "keep_out": {"wall": WALL}}
    study = vtm.Study(vtm.Model.from_urdf(tmp_path / "ram.urdf"), reaction_time=0, joints={}, program=program)
    share = np.linspace(0, 1, 10**5)
    expected = 1.0 - ((0.8 + 3 * share) * np.cos(2 * share - 0.5)).max()
    (found,) = KeepOut(StudiedArm(study), targets_of(study)).least(np.array([[-0.5, 0], [1.5, 3]])).values()
    assert found.distance == pytest.approx(expected, abs=1e-6)


def frame(name, content=""):
    joint = f'<parent link="arm"/><child link="{name}"/><origin xyz="1 0 0"/>'
    return f'<link name="{name}">{content}</link><joint name="to_{name}" type="fixed">{joint}</joint>'


def weighing(mass):
    return f'<inertial><mass value="{mass}"/><inertia ixx="1e-6" iyy="1e-6" izz="1e-6"/></inertial>'


@pytest.mark.parametrize("tool", ["tool0", "tcp"])
def test_the_sphere_is_the_shape_of_a_payload_on_a_frame(tmp_path, tool):
    frames = frame("tool0") + frame("tcp") + frame("token", weighing(0.001))
    settings = {"more": frames, "payload": vtm.Payload("tool0", mass=2), "tool": tool}
    found = least(study_of(tmp_path, {"wall": WALL}, radius=0.2, **settings))
    assert (found.distance, found.link) == (pytest.approx(-0.1), "tool")
    ignoring = least(study_of(tmp_path, {"wall": WALL | {"ignore": ["tool0"]}}, radius=0.2, **settings))
    assert ignoring == found
    with pytest.raises(vtm.InputError, match="tool_radius") as refusal:
        least(study_of(tmp_path, {"wall": WALL}, **settings))
    assert "ignore" not in str(refusal.value)


@pytest.mark.parametrize(
    "content", [weighing(1), '<visual><geometry><mesh filename="gone.stl"/></geometry></visual>']
)
def test_a_real_part_needs_a_shape(tmp_path, content):
    with pytest.raises(vtm.InputError, match='"camera", which has no collision shape'):
        least(study_of(tmp_path, {"wall": WALL}, more=frame("camera", content), radius=0.2))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (collision('<box size="1,0 0,1 0,1"/>'), "Write decimals with a point"),
        (collision('<box size="1 0.1"/>'), "Give 3 numbers"),
        (collision('<box size="0 0 0"/>'), "size of 0"),
        (collision('<cone radius="1" length="1"/>'), "<cone> is not a box"),
        (collision(""), "is not a box"),
        (collision('<sphere radius="0.1"/><box size="9 9 9"/>'), "several shapes"),
        (collision('<sphere radius="0.1"/>', 'xzy="1 0 0"'), "xzy in <origin>"),
        (collision('<sphere radius="0.1"/>', 'xyz="1 0"'), "Give 3 numbers"),
        (collision('<mesh filename="gone.stl"/>'), "gone.stl was not found"),
        (collision('<mesh filename="lever.urdf"/>'), "format that is not read"),
        (BALL.replace("collision", "colision"), "<colision> in <link>"),
        (BALL.replace("origin", "orign"), "<orign> in <collision>"),
        (f"<visual>{BALL}</visual>", "inside another element"),
    ],
)
def test_one_faulty_shape_of_two_stops_the_check(tmp_path, second, cause):
    with pytest.raises(vtm.InputError, match=f'one of "arm" cannot be read.*{cause}'):
        least(study_of(tmp_path, {"wall": WALL}, BALL + second))
