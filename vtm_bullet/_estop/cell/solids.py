"""The shapes of links, loads, zones and safeguards, in the form in which distances are measured."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ..._common.files import digest
from ..._common.values import Array
from ..._model.meshes import read_mesh, side_files
from ..._model.parts import ORIGIN, Shape, as_matrix
from ..study.forms import Form, Zone, turn_of
from .trees import NO_TREE, box_tree, odd_share, solid_angles, winding

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
# A mesh that wraps around a point this often holds it: a closed one, even with a few holes.
ENCLOSED = 0.9
# A safeguard's edge counts at any height, up to this [m].
WALL = 1000.0
# A polygon of so many sides about a circle is larger by an eighth of a percent.
SIDES = 64


class Surface:
    """The `vertices` and `faces` of a mesh, which may be concave."""

    def __init__(self, vertices: Array, faces: Array) -> None:
        self.vertices, self.faces = vertices, faces

    @cached_property
    def triangles(self) -> Array:
        return np.asarray(self.vertices[np.asarray(self.faces, dtype=int)])

    @property
    def tree(self) -> Array:
        return self._tree

    @cached_property
    def _tree(self) -> Array:
        return box_tree(self.triangles)

    @cached_property
    def parts(self) -> Array:
        """(p, 3) a point of each part that touches no other."""
        return np.asarray(self.triangles[np.unique(self._labels, return_index=True)[1], 0])

    @cached_property
    def _labels(self) -> Array:
        """(k,) the number of each triangle's part."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        points, index = np.unique(self.triangles.reshape(-1, 3), axis=0, return_inverse=True)
        corners = index.reshape(-1, 3)
        edges = corners[:, :2].ravel(), corners[:, 1:].ravel()
        labels = connected_components(coo_array((np.ones(len(edges[0])), edges), (len(points),) * 2))[1]
        return np.asarray(labels[corners[:, 0]])

    @cached_property
    def _once(self) -> Array:
        """The triangles, without the second of a pair that shows both sides of one."""
        index = np.unique(self.triangles.reshape(-1, 3), axis=0, return_inverse=True)[1].reshape(-1, 3)
        return np.asarray(self.triangles[np.unique(np.sort(index), axis=0, return_index=True)[1]])

    def holds(self, points: Array) -> bool:
        """Return whether any of the points (N, 3) is inside."""
        boxed = ((self.vertices.min(axis=0) < points) & (points < self.vertices.max(axis=0))).all(axis=1)
        # The first measure fails where triangles are flipped, and the second where solids overlap.
        return any(
            winding(self.triangles, point) > ENCLOSED
            or odd_share(self._once, point, spread_directions(40)) > ENCLOSED
            or self._crossing_about(point)
            for point in points[boxed]
        )

    def _crossing_about(self, point: Array) -> bool:
        """Return whether two parts enclose a point, of which neither is a cavity in the other."""
        wraps = np.abs(np.bincount(self._labels, solid_angles(self.triangles, point))) > ENCLOSED
        about = [self.triangles[self._labels == k] for k in np.flatnonzero(wraps)]

        def sticks_out(part: Array, other: Array) -> bool:
            corners = part.reshape(-1, 3)
            outermost = corners[(corners @ spread_directions(40).T).argmax(axis=0)]
            return any(winding(other, each) < 1 - ENCLOSED for each in outermost)

        return any(sticks_out(a, b) and sticks_out(b, a) for a, b in combinations(about, 2))


class _Placed(Surface):
    """A surface in another frame. Its tree and its parts are slow to find, so they are the original's, moved."""

    def __init__(self, original: Surface, position: Array, R: Array) -> None:
        super().__init__(original.vertices @ R.T + position, original.faces)
        self._original, self._position, self._R = original, position, R

    @property
    def tree(self) -> Array:
        return (self._original.tree.reshape(-1, 3) @ self._R.T + self._position).reshape(-1, 8, 3)

    @cached_property
    def parts(self) -> Array:
        return self._original.parts @ self._R.T + self._position


class Solid(NamedTuple):
    """The convex hull of `vertices` (m, 3), widened by a disc and then by a ball of `radius`.

    `disc` (3,) is the disc's normal, as long as its radius; so a cylinder is two vertices and a disc.
    Of a mesh that is only the hull, and `surface` has its triangles.
    """

    vertices: Array
    disc: Array
    radius: float
    surface: Surface | None = None

    @property
    def reach(self) -> float:
        """No point lies farther than this from the frame's origin."""
        return float(np.linalg.norm(self.vertices, axis=1).max() + np.linalg.norm(self.disc) + self.radius)

    @property
    def is_point(self) -> bool:
        return not (np.ptp(self.vertices, axis=0).any() or self.disc.any() or self.radius)

    @property
    def tree(self) -> Array:
        return self.surface.tree if self.surface else NO_TREE

    @property
    def core(self) -> Array:
        """(k, 3) points whose hull holds the solid without its ball."""
        if not (radius := float(np.linalg.norm(self.disc))):
            return self.vertices
        across = np.linalg.svd(self.disc[None])[2][1:] * radius / math.cos(math.pi / SIDES)
        angles = np.arange(SIDES) * 2 * math.pi / SIDES
        rim = np.column_stack([np.cos(angles), np.sin(angles)]) @ across
        return np.asarray(self.vertices[:, None] + rim).reshape(-1, 3)

    @property
    def corners(self) -> Array:
        """(k, 3) points whose hull holds the whole solid, with less than 0.5% of any radius to spare."""
        return (self.core[:, None] + self.radius * _ball()).reshape(-1, 3) if self.radius else self.core

    def placed(self, position: Array, R: Array) -> Solid:
        """Return the solid in the frame in which its own has this pose."""
        surface = self.surface and _Placed(self.surface, position, R)
        return Solid(self.vertices @ R.T + position, R @ self.disc, self.radius, surface)


def solid_of(shape: Shape) -> Solid:
    """Return a shape in its link's frame."""
    disc, radius, surface = 0.0, 0.0, None
    if shape.mesh:
        vertices, surface = _mesh(shape.mesh, shape.size)
    elif shape.kind == "box":
        vertices = _CORNERS * shape.size
    elif shape.kind == "sphere":
        vertices, radius = np.zeros((1, 3)), shape.size[0]
    else:
        vertices = np.outer((-0.5, 0.5), (0.0, 0.0, shape.size[1]))
        disc, radius = (shape.size[0], 0.0) if shape.kind == "cylinder" else (0.0, shape.size[0])
    solid = Solid(vertices, np.array([0.0, 0.0, disc]), float(radius), surface)
    return solid.placed(np.array(shape.position), np.array(shape.rotation))


def form_solid(form: Form) -> Solid:
    """Return a zone in the world, or a load in its link's frame; of a plane, only its point."""
    upright = Rotation.from_euler("x", 90 * (form.up == "y"), degrees=True)
    R = as_matrix((Rotation.from_quat(turn_of(form)) * upright).as_matrix())
    place = form.center or form.position or (form.point if isinstance(form, Zone) else None) or ORIGIN
    if form.file:
        return solid_of(Shape("mesh", (form.scale or 1.0,) * 3, place, R, form.file))
    if form.size:
        return solid_of(Shape("box", form.size, place, R))
    if form.height:
        return solid_of(Shape("cylinder", (form.radius or 0.0, form.height), place, R))
    return solid_of(Shape("sphere", (form.radius or 0.0,), place))


def swept(solid: Solid, positions: Array, R: Array) -> Solid:
    """Return a convex solid that holds this one in each of the poses (N, 3) and (N, 3, 3)."""
    if solid.is_point:
        return solid
    points = hull_of((solid.corners @ R.mT + positions[:, None]).reshape(-1, 3))
    return Solid(points, np.zeros(3), 0.0, Surface(points, ConvexHull(points, qhull_options="QJ").simplices))


def wall_solids(edge: Sequence[tuple[float, float]]) -> list[Solid]:
    """Return an upright sheet on each piece of a line on the floor."""
    return [
        Solid(np.array([(*end, z) for end in ends for z in (-WALL, WALL)]), np.zeros(3), 0.0)
        for ends in pairwise(edge)
    ]


def hull_of(points: Array) -> Array:
    """Return the corners of the convex hull of points in the plane or in space."""
    points = np.unique(points, axis=0)
    # Joggling, by some 1e-10 of the size, lets Qhull take a flat mesh.
    return points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 8 else points


def _mesh(path: Path, scale: tuple[float, ...]) -> tuple[Array, Surface]:
    """Return a file's hull and its surface. Many parts of a study need them, so they are kept by content."""
    try:
        content = tuple(digest(file) for file in (path, *side_files(path)) if file.is_file())
    except OSError:  # `read_mesh` says what is wrong.
        content = ()
    return _read(path, scale, content)


@lru_cache(maxsize=64)
def _read(path: Path, scale: tuple[float, ...], _content: tuple[str, ...]) -> tuple[Array, Surface]:
    mesh = read_mesh(path)
    return hull_of(mesh.vertices) * scale, Surface(mesh.vertices * scale, mesh.faces)


def spread_directions(count: int) -> Array:
    """Return unit vectors (count, 3) that lie evenly all round."""
    k = np.arange(count) + 0.5
    z, angle = 1 - 2 * k / count, k * math.pi * (3 - math.sqrt(5))
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])


@lru_cache(maxsize=1)
def _ball() -> Array:
    """Return points whose hull holds the unit ball."""
    points = spread_directions(900)
    return np.asarray(points / -ConvexHull(points).equations[:, 3].max())
