"""A mesh's triangles in a tree of boxes, so that a distance need not look at each of them."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from ..._common.values import Array

# The tree of a convex solid, which is its own only leaf.
NO_TREE = np.zeros((2, 8, 3))
_CORNERS = np.array(list(product((0.0, 1.0), repeat=3)))


def box_tree(triangles: Array) -> Array:
    """Return (2 L, 8, 3) the corners of each node for the triangles (k, 3, 3).

    Node 1 is the root, and node i has the children 2 i and 2 i + 1. The last L are the triangles, some of
    them twice; the others are boxes along the principal axes of all that they hold.
    """
    leaves = 2 ** max(math.ceil(math.log2(len(triangles))), 1)
    held = triangles[np.arange(leaves) * len(triangles) // leaves]
    tree, count = np.zeros((2 * leaves, 8, 3)), 1
    while count < leaves:
        points = held.reshape(count, -1, 3)
        middle = points.mean(axis=1, keepdims=True)
        offsets = points - middle
        axes = np.linalg.eigh(offsets.mT @ offsets)[1]
        along = offsets @ axes
        low, high = along.min(axis=1, keepdims=True), along.max(axis=1, keepdims=True)
        tree[count : 2 * count] = middle + (low + _CORNERS * (high - low)) @ axes.mT
        centers = along.reshape(count, -1, 3, 3).mean(axis=2)
        widest = centers[np.arange(count), :, centers.var(axis=1).argmax(axis=1)]
        order = widest.argsort(axis=1) + np.arange(count)[:, None] * (leaves // count)
        held, count = held[order.ravel()], 2 * count
    tree[leaves:] = held[:, [0, 1, 2, 2, 2, 2, 2, 2]]
    return tree


def winding(triangles: Array, point: Array) -> float:
    """Return how often the triangles (k, 3, 3) wrap around a point: 1 inside a closed mesh, and 0 outside."""
    return abs(float(solid_angles(triangles, point).sum()))


def solid_angles(triangles: Array, point: Array) -> Array:
    """Return (k,) the signed share of all directions from a point that each triangle takes up."""
    a, b, c = corners = np.moveaxis(triangles - point, 1, 0)
    la, lb, lc = np.linalg.norm(corners, axis=2)
    # After Van Oosterom and Strackee.
    across = la * lb * lc + np.vecdot(a, b) * lc + np.vecdot(b, c) * la + np.vecdot(c, a) * lb
    return np.asarray(np.arctan2(np.vecdot(a, np.cross(b, c)), across) / (2 * math.pi))


def odd_share(triangles: Array, point: Array, directions: Array) -> float:
    """Return the share of rays from a point that cross the triangles an odd number of times.

    It is 1 inside a closed mesh, whichever way each triangle faces.
    """
    a, b, c = np.moveaxis(triangles - point, 1, 0)
    across = np.array([np.cross(a, b), np.cross(b, c), np.cross(c, a)])
    # A ray crosses a triangle if it lies within the cone of its corners.
    across *= np.sign(np.vecdot(across[0], c))[:, None]
    return float(np.mean([(across @ each > 0).all(axis=0).sum() % 2 for each in directions]))
