"""A link's shapes, and zones, as convex solids."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ..._common.values import Array
from ..._model.meshes import read_mesh
from ..._model.parts import ORIGIN, Shape, as_matrix
from ..study.sections import Zone

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


class Solid(NamedTuple):
    """The convex hull of `vertices` (m, 3), widened by a disc and then by a ball of `radius`.

    `disc` (3,) is the disc's normal, as long as its radius; so a cylinder is two vertices and a disc.
    """

    vertices: Array
    disc: Array
    radius: float

    @property
    def reach(self) -> float:
        """No point lies farther than this from the frame's origin."""
        return float(np.linalg.norm(self.vertices, axis=1).max() + np.linalg.norm(self.disc) + self.radius)

    @property
    def is_point(self) -> bool:
        return not (np.ptp(self.vertices, axis=0).any() or self.disc.any() or self.radius)


def solid_of(shape: Shape) -> Solid:
    """Return a shape in its link's frame. A mesh becomes its convex hull, with every corner kept."""
    R, disc, radius = np.array(shape.rotation), 0.0, 0.0
    if shape.mesh:
        vertices = _hull(read_mesh(shape.mesh).vertices) * shape.size
    elif shape.kind == "box":
        vertices = _CORNERS * shape.size
    elif shape.kind == "sphere":
        vertices, radius = np.zeros((1, 3)), shape.size[0]
    else:
        vertices = np.outer((-0.5, 0.5), (0.0, 0.0, shape.size[1]))
        disc, radius = (shape.size[0], 0.0) if shape.kind == "cylinder" else (0.0, shape.size[0])
    return Solid(vertices @ R.T + shape.position, disc * R[:, 2], float(radius))


def zone_solid(zone: Zone) -> Solid:
    """Return a zone in the world; of a plane, only its point."""
    if zone.size:
        R = as_matrix(Rotation.from_quat(zone.orientation or (0, 0, 0, 1)).as_matrix())
        return solid_of(Shape("box", zone.size, zone.center or ORIGIN, R))
    return solid_of(Shape("sphere", (zone.radius or 0.0,), zone.center or zone.point or ORIGIN))


def _hull(points: Array) -> Array:
    points = np.unique(points, axis=0)
    # Joggling, by some 1e-10 of the size, lets Qhull take a flat mesh.
    return points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 8 else points
