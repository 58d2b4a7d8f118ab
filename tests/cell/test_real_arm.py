"""A UR10 with its vendor's meshes, against Pinocchio's kinematics and coal's distances. Its brakes are assumed."""

import math
from dataclasses import replace

import coal
import ezdxf
import numpy as np
import pinocchio as pin
import pytest
import shapely
import trimesh
from oracle.robots import UR10
from scipy.optimize import minimize
from scipy.spatial import KDTree

import vtm_bullet as vtm
from vtm_bullet._estop.report.layout import layout_of

PACKAGES = next(folder for folder in UR10.parents if folder.name == "example-robot-data").parent
BRAKES = {
    "shoulder_pan": 150,
    "shoulder_lift": 330,
    "elbow": 150,
    "wrist_1": 40,
    "wrist_2": 40,
    "wrist_3": 40,
}
MOVES = [
    {"to": [0, -1.2, 1.3, -1.6, -1.5, 0], "acceleration": "400 deg/s^2"},
    {"to": [0.5, -1.0, 1.0, -1.2, -1.2, 0.6]},
]
# A window that the forearm passes through, so that it lies within the window's convex hull.
WINDOW = trimesh.creation.annulus(0.42, 0.5, 0.1, sections=40)
PLACE, TURN = (0.55, 0.25, 0.62), (0.0, math.pi / 2, 0.35)
ZONES = {
    "crook": {"type": "sphere", "center": (0.03, 0.07, 0.4), "radius": 0.01},
    "post": {"type": "cylinder", "center": (1.2, 0.9, 0.5), "radius": 0.1, "height": 1.0, "rpy": (0.3, 0, 0)},
    "table": {"type": "box", "center": (0.9, 0.3, 0.0), "size": (0.6, 1.0, 0.2)},
}
pytestmark = [pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")]


class Oracle:
    def __init__(self):
        self.model = pin.buildModelFromUrdf(str(UR10))
        shapes = pin.buildGeomFromUrdf(self.model, str(UR10), pin.COLLISION, package_dirs=[str(PACKAGES)])
        self.data, self.shapes = self.model.createData(), [x for x in shapes.geometryObjects if x.parentJoint]

    def placed(self, q):
        pin.forwardKinematics(self.model, self.data, q)
        return [(x.geometry, self.data.oMi[x.parentJoint] * x.placement) for x in self.shapes]

    def vertices(self, q):
        meshes = ((shape, at) for shape, at in self.placed(q) if isinstance(shape, coal.BVHModelBase))
        return np.vstack([shape.vertices() @ at.rotation.T + at.translation for shape, at in meshes])

    def distance(self, q, zone, place):
        pairs = ((shape, coal.Transform3s(at.rotation, at.translation)) for shape, at in self.placed(q))
        return min(
            coal.distance(*x, zone, place, coal.DistanceRequest(), coal.DistanceResult()) for x in pairs
        )


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    window = tmp_path_factory.mktemp("cell") / "window.stl"
    WINDOW.copy().apply_scale(1000).export(window)
    zones = ZONES | {
        "window": {"type": "mesh", "file": window, "scale": 0.001, "position": PLACE, "rpy": TURN}
    }
    joints = {
        f"{name}_joint": {"rotor_inertia": 1.0, "brake": {"torque": x, "delay": 0.04}}
        for name, x in BRAKES.items()
    }
    study = vtm.Study(
        vtm.Model.from_urdf(UR10),
        reaction_time=0.02,
        joints=joints,
        categories=[0],
        table=False,
        step=0.002,
        program={"moves": MOVES, "every": 0.2, "failed_brakes": "skip", "keep_out": zones},
        safeguards={"door": {"type": "beams", "edge": [(4, -9), (4, 9)], "response": 0.01}},
    )
    return vtm.estop(study, progress=False)


def poses(found, row, finer=1):
    scenario = found.scenario(row.id)
    return vtm.simulate(
        replace(scenario, step=scenario.step / finer), engine="standalone", until_rest=True
    ).position


def check_clearances(found, oracle):
    window = coal.BVHModelOBBRSS()
    window.beginModel(len(WINDOW.faces), len(WINDOW.vertices))
    window.addVertices(np.array(WINDOW.vertices))
    window.addTriangles(np.array(WINDOW.faces))
    window.endModel()
    zones = {
        "crook": (coal.Sphere(0.01), ZONES["crook"]["center"], (0, 0, 0)),
        "post": (coal.Cylinder(0.1, 1.0), ZONES["post"]["center"], (0.3, 0, 0)),
        "table": (coal.Box(0.6, 1.0, 0.2), ZONES["table"]["center"], (0, 0, 0)),
        "window": (window, PLACE, TURN),
    }
    errors = []
    for name, (zone, at, turn) in zones.items():
        place = coal.Transform3s(pin.rpy.rpyToMatrix(*map(float, turn)), np.array(at))
        for row in (found.worst, next(x for x in found.program if x.id == found.zones[name].stop)):
            expected = min(oracle.distance(q, zone, place) for q in poses(found, row))
            assert expected > 0, name
            errors.append(row.clearances[name] - expected)
    assert min(errors) > -1e-6 and max(errors) < 1e-6
    return errors


def check_reach(found, oracle):
    """No pose that an optimiser finds is beyond the reach, and its best comes within 10 mm."""
    outline, rng = shapely.get_coordinates(layout_of(found).reach), np.random.default_rng(0)
    starts = np.array([-0.1, 0, 0, -1.5, 0, 0]) + 0.5 * rng.normal(size=(4, 6))
    best = max(-minimize(lambda q: -oracle.vertices(q)[:, 0].max(), q, method="Powell").fun for q in starts)
    assert best <= outline[:, 0].max() < best + 0.01
    assert found.safeguards["door"].actual == pytest.approx(4 - outline[:, 0].max())
    return outline[:, 0].max() - best


def check_envelope(found, oracle, folder):
    """The vertices are those of the program, and of stops between the triggers, at a tenth of the step."""
    program = found.study.program
    others = vtm.estop(
        found.study.with_values({"program.every": 0.0371, "program.keep_out": {}, "safeguards": {}})
    )
    motions = [poses(others, row, finer=10) for row in others.program[::3]]
    motions.append(program.trajectory.at(np.arange(0, found.cycle_time, 2e-4))[0])
    drawing = ezdxf.readfile(vtm.export_envelope(found, folder / "plan.dxf"))
    (line,) = drawing.modelspace().query('LWPOLYLINE[layer=="envelope"]')
    outline = shapely.Polygon(np.array(line.get_points("xy")) / 1000)
    shapely.prepare(outline)
    solid = trimesh.load_mesh(vtm.export_envelope(found, folder / "envelope.glb"))
    assert solid.is_watertight and solid.volume > 0
    # A point is inside if it is behind the nearest of many small faces.
    nearest = KDTree(solid.triangles_center)
    for motion in motions:
        for k, q in enumerate(motion):
            vertices = oracle.vertices(q)
            assert shapely.contains_xy(outline, *vertices[:, :2].T).all()
            if k % 100 == 0 or k == len(motion) - 1:
                distance, face = nearest.query(vertices, distance_upper_bound=0.02)
                near = np.isfinite(distance)
                offsets = vertices[near] - solid.triangles_center[face[near]]
                assert (np.vecdot(offsets, solid.face_normals[face[near]]) < 0).all()
    return outline, solid


def test_clearances_reach_and_envelope(found, tmp_path):
    oracle = Oracle()
    check_clearances(found, oracle)
    check_reach(found, oracle)
    check_envelope(found, oracle, tmp_path)
