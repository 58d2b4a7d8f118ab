"""The distance to all that one body sweeps: to its shapes, in the nearest of many poses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from .compiled.sweeps import BOX, CAPSULE, CYLINDER, lower_distances, pose_tree
from .frames import box_about, in_world
from .solids import Solid

# A mesh is held as a grid of distances this far apart [m], to points on it that are this far apart.
SPACING, POINTS_APART = 0.004, 0.002
# Up to this distance [m] the grid is exact. Beyond it, it holds a bound from below.
BAND = 0.018
# A hole in a mesh that is no wider than twice this [m] does not make it hollow.
SKIN = 0.006


class BodyField:
    """The signed distance to one body's solids, in its frame."""

    def __init__(self, solids: Sequence[Solid]) -> None:
        self.box = box_about(solids)
        meshes = [each.surface.triangles for each in solids if each.surface]
        pieces = np.reshape([_piece(each) for each in solids if not each.surface], (-1, 16))
        grid: tuple[Any, Array] = (
            _grid(np.vstack(meshes)) if meshes else (np.zeros((1, 1, 1), np.float32), np.zeros(4))
        )
        self.shapes, self.has_mesh = (pieces, grid[0], grid[1]), bool(meshes)


class SweptBody:
    """A body in each of the frames (4, 3, N).

    Attributes:
        bounds: (2, 3) the corners of a box about it all.
    """

    def __init__(self, field: BodyField, frames: Array) -> None:
        corners = in_world(field.box, frames)
        self.field, self.bounds = field, np.array([corners.min(axis=(0, 2)), corners.max(axis=(0, 2))])
        order, children, radius = pose_tree(np.ascontiguousarray(corners.reshape(24, -1).T))
        self._tree = np.ascontiguousarray(frames.reshape(12, -1).T[order]), children, radius

    def lower(self, points: Array, best: Array, *, leaf: float, slack: float, deep: float) -> None:
        """Do as `lower_distances` says."""
        lower_distances(points, best, self._tree, self.field.shapes, leaf, slack, deep)


def _piece(solid: Solid) -> Array:
    """Return a primitive's kind, centre, axes and half sizes."""
    vertices = solid.vertices
    if len(vertices) == 8:
        sides = vertices[[4, 2, 1]] - vertices[0]
        half = np.linalg.norm(sides, axis=1) / 2 + solid.radius
        # The nearest rotation gives a flat box its missing axis.
        u, _, v = np.linalg.svd(sides)
        return np.hstack([BOX, vertices.mean(axis=0), (u @ v).ravel(), half])
    length, radius = vertices[-1] - vertices[0], float(np.linalg.norm(solid.disc))
    axes = np.linalg.svd((solid.disc if radius else length)[None])[2][::-1]
    half = np.array([radius or solid.radius, 0.0, np.linalg.norm(length) / 2])
    return np.hstack([CYLINDER if radius else CAPSULE, vertices.mean(axis=0), axes.ravel(), half])


def _grid(triangles: Array) -> tuple[Array, Array]:
    """Return the signed distances to a mesh on a grid about it, and its first node with its spacing."""
    from scipy import ndimage
    from scipy.spatial import KDTree

    points = _scattered(triangles)
    low = points.min(axis=0) - BAND - 2 * SPACING
    empty = np.ones(np.ceil((points.max(axis=0) + BAND - low) / SPACING).astype(int) + 3, dtype=bool)
    empty[*np.rint((points - low) / SPACING).astype(int).T] = False
    rough = ndimage.distance_transform_edt(empty).astype(np.float32) * SPACING
    labels = ndimage.label(rough > SKIN)[0]
    outside = labels == labels[0, 0, 0]
    depth = ndimage.distance_transform_cdt(~outside).astype(np.float32) * SPACING - SKIN - SPACING
    grid = np.where(depth > 0, -depth, rough - 0.87 * SPACING).astype(np.float32)
    near = (depth <= 0) & (grid < BAND)
    tree = KDTree(points, leafsize=32, balanced_tree=False)
    grid[near] = tree.query(low + SPACING * np.argwhere(near))[0]
    return grid, np.append(low, SPACING)


def _scattered(triangles: Array) -> Array:
    """Return points all over the triangles (k, 3, 3), in rows along each one's shortest side."""
    sides = np.linalg.norm(np.roll(triangles, 1, axis=1) - np.roll(triangles, 2, axis=1), axis=2)
    order = (sides.argmin(axis=1)[:, None] + np.arange(3)) % 3
    apex, left, right = np.moveaxis(np.take_along_axis(triangles, order[..., None], axis=1), 1, 0)
    own, share = _shares(sides.max(axis=1))
    starts, ends = (apex[own] + share * (each - apex)[own] for each in (left, right))
    row, share = _shares(np.linalg.norm(ends - starts, axis=1))
    return np.asarray(starts[row] + share * (ends - starts)[row])


def _shares(lengths: Array) -> tuple[NDArray[np.intp], Array]:
    """Return, for even points along each of these lines, the line (M,) and the share of its length (M, 1)."""
    counts = np.ceil(lengths / POINTS_APART).astype(int) + 1
    line = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(line)) - (counts.cumsum() - counts)[line]
    return line, (place / np.maximum(counts - 1, 1)[line])[:, None]
