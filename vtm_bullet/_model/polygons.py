"""A mesh's polygons as triangles. A fan would fill in the notch of a concave one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from .._common.values import Array


def triangles_of(vertices: Array, polygons: Sequence[Sequence[int]]) -> Any:
    """Return (k, 3) the triangles of polygons that index the vertices (m, 3)."""
    found = [np.zeros((0, 3), dtype=int)]
    for size, group in groupby(sorted(polygons, key=len), key=len):
        corners = np.array([*group])
        fans = corners[:, [(0, k, k + 1) for k in range(1, size - 1)]]
        a, b, c = np.moveaxis(vertices[fans], 2, 0)
        areas = np.cross(b - a, c - a)
        # A fan is exact unless one of its triangles faces the other way.
        folded = (np.vecdot(areas, areas.sum(axis=1, keepdims=True)) < 0).any(axis=1)
        found += [fans[~folded].reshape(-1, 3)]
        found += [
            _concave(vertices, each, fan) for each, fan in zip(corners[folded], fans[folded], strict=True)
        ]
    return np.vstack(found)


def _concave(vertices: Array, corners: Any, fan: Any) -> Any:
    """Return a polygon's triangles. For one that touches itself that is its `fan`, which covers more."""
    import shapely  # Slow to import, and few meshes need it.

    points = vertices[corners]
    normal = np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0)
    flat = np.delete(points, np.abs(normal).argmax(), axis=1)
    if not (polygon := shapely.Polygon(flat)).is_valid:
        return fan
    index = dict(zip(map(tuple, flat.tolist()), corners.tolist(), strict=True))
    parts = shapely.get_parts(shapely.constrained_delaunay_triangles(polygon))
    # They face the way that the polygon does.
    parts = shapely.orient_polygons(parts, exterior_cw=not polygon.exterior.is_ccw)
    return np.array([[index[point] for point in part.exterior.coords[:3]] for part in parts])
