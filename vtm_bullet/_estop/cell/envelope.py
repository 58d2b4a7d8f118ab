"""The swept envelope: all that the links, the tool and the payload pass through.

The distance to the nearest of many poses is taken on a grid, and the envelope is where that equals an offset.
Between nodes h apart, a point of a body gets a distance of at most  √(¾ h² + ε²),  where ε is how far it is from
the poses that were tried. With that offset no point is left outside, and a flat face lies that much too far out.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
import shapely

from ..._common.errors import InputError
from ..._common.values import Array
from ..._model.meshes import Mesh
from ..study.arm import StudiedArm
from ..study.forms import Form
from .bodies import link_solids, tool_solids
from .field import POINTS_APART, SPACING, BodyField, SweptBody
from .frames import body_frames, by_body, in_world

# Poses (K, T, n) of K neighbouring motions. All poses between them belong to it too.
Sheet = Array

# Between two poses that are tried, and the nodes of the outline and of the surface [m].
POSES_APART, OUTLINE_NODES, SURFACE_NODES = 0.003, 0.004, 0.005
# Poses as near to each other as this share of the nodes' spacing count as one.
ALIKE = 0.15
# An outline may be straightened by this much [m].
STRAIGHTENED = 3e-4
# The grid holds bytes: 0 well inside, and this well outside. The envelope lies halfway.
OUTSIDE = 255
TOP_LEVEL, SLAB = 64, 48
MAX_NODES = 4e9
BATCH = 100_000


class Envelope:
    """What an arm sweeps in the `sheets`, by its payload's shapes. True poses lie within `slack` [m] of those."""

    def __init__(
        self, arm: StudiedArm, sheets: Mapping[tuple[Form, ...], Sequence[Sheet]], slack: float
    ) -> None:
        self._slack, self._bodies, links = slack, [], link_solids(arm)[0]
        everything: Sequence[Sheet] = [sheet for each in sheets.values() for sheet in each]
        groups = [(body, solids, everything) for body, solids in by_body(arm, links).items()]
        for forms, own in sheets.items():
            groups += [(body, solids, own) for body, solids in by_body(arm, tool_solids(arm, forms)).items()]
        for body, solids, own in groups:
            field = BodyField(solids)
            poses = np.vstack([_filling(arm, body, field.box, sheet) for sheet in own])
            frames = [body_frames(arm, poses[k : k + BATCH])[body] for k in range(0, len(poses), BATCH)]
            self._bodies.append(SweptBody(field, np.concatenate(frames, axis=2)))
        # The outer bodies sweep most, and what they cover the others need not look at.
        self._bodies.reverse()
        every = np.vstack([each.bounds for each in self._bodies])
        self.bounds = np.array([every.min(axis=0), every.max(axis=0)])

    def offset(self, spacing: float) -> float:
        """Return how far outside of a flat face [m] the envelope lies, on a grid of this spacing."""
        meshed = any(each.field.has_mesh for each in self._bodies)
        along = POSES_APART / math.sqrt(2) + ALIKE * spacing + meshed * POINTS_APART / math.sqrt(2)
        return math.sqrt(0.75 * (spacing**2 + meshed * SPACING**2) + along**2 + self._slack**2)

    @cached_property
    def outline(self) -> shapely.Geometry:
        """The floor under it."""
        return self.shadow([0, 1], OUTLINE_NODES)

    def shadow(self, view: Sequence[int], spacing: float) -> shapely.Geometry:
        """Return it as it is seen on two world axes."""
        from contourpy import contour_generator

        low, grid = self._grid(spacing, view)
        x, y = (low[k] + spacing * np.arange(grid.shape[k]) for k in range(2))
        filled: Any = contour_generator(x, y, grid[..., 0].T, fill_type="OuterOffset").filled(-1, OUTSIDE / 2)
        rings = (np.split(points, starts[1:-1]) for points, starts in zip(*filled, strict=True))
        whole = shapely.union_all([shapely.Polygon(outer, holes) for outer, *holes in rings])
        return whole.simplify(STRAIGHTENED).buffer(STRAIGHTENED, join_style="mitre", mitre_limit=1.5)

    def surface(self, spacing: float = SURFACE_NODES) -> Mesh:
        """Return it as a closed mesh."""
        from skimage.measure import marching_cubes

        low, grid = self._grid(spacing)
        vertices, faces, count = [], [], 0
        for start in range(0, len(grid) - 1, SLAB):
            slab = grid[start : start + SLAB + 1]
            if slab.min() < OUTSIDE / 2:
                points, corners = marching_cubes(slab, OUTSIDE / 2)[:2]
                vertices.append(points + np.array([start, 0.0, 0.0]))
                faces.append(corners + count)
                count += len(points)
        # Neighbouring slabs share the corners on their common layer.
        every, place = np.vstack(vertices), np.arange(count)
        (seam,) = np.nonzero(every[:, 0] % SLAB == 0)
        _, first, same = np.unique(every[seam], axis=0, return_index=True, return_inverse=True)
        place[seam] = seam[first][same]
        used, index = np.unique(place, return_inverse=True)
        return Mesh(low + spacing * every[used], index[np.vstack(faces)])

    def _grid(self, spacing: float, view: Sequence[int] = ()) -> tuple[Array, Any]:
        """Return the first node, and the grid of distances as bytes.

        With a `view`, those two axes come first, and the grid keeps the least value along the third.
        """
        offset, flat = self.offset(spacing), bool(view)
        order = [*view, *(k for k in range(3) if k not in view)]
        bounds, back = self.bounds[:, order], np.argsort(order)
        deep, far = offset - spacing, offset + spacing
        low = bounds[0] - far - spacing
        shape = np.ceil((bounds[1] + far + spacing - low) / spacing).astype(int) + 1
        kept = (*shape[:2], 1) if flat else tuple(shape)
        if math.prod(map(int, kept)) > MAX_NODES:
            sides = " by ".join(f"{side:.3g}" for side in np.ptp(self.bounds, axis=0))
            raise InputError(
                f"The envelope measures {sides} m, which is too large to draw. Check the shapes' units."
            )
        grid = np.full(kept, OUTSIDE, np.uint8)
        # Cubes of nodes are cut into eight, until each is wholly inside or outside, or is one node.
        size, cubes = TOP_LEVEL, np.array(list(product(*(range(0, n, TOP_LEVEL) for n in shape))))
        while size > 1:
            reach = (size - 1) * spacing / 2 * math.sqrt(3)
            inside = deep - reach * (math.sqrt(2 / 3) if flat else 1.0)
            outside = far + 1.5 * reach
            centers = low + (cubes + (size - 1) / 2) * spacing
            found = self._distances(centers[:, back], outside, inside, spacing, reach / 2)
            for x, y, z in cubes[found <= inside].tolist() if size > 2 else ():
                grid[x : x + size, y : y + size, slice(None) if flat else slice(z, z + size)] = 0
            if size == 2:
                nodes = _halved(cubes[found <= inside], 1, shape)
                grid[nodes[:, 0], nodes[:, 1], 0 if flat else nodes[:, 2]] = 0
            size //= 2
            cubes = _halved(cubes[(inside < found) & (found < outside)], size, shape)
            if flat:
                starts = (np.arange(0, n, size) for n in kept[:2])
                covered = (
                    np.maximum.reduceat(np.maximum.reduceat(grid[..., 0], next(starts)), next(starts), 1) == 0
                )
                cubes = cubes[~covered[cubes[:, 0] // size, cubes[:, 1] // size]]
        found = self._distances((low + cubes * spacing)[:, back], far, deep, spacing, 0.0)
        levels = (OUTSIDE * ((found - deep) / (far - deep)).clip(0, 1)).astype(np.uint8)
        np.minimum.at(grid, tuple(cubes.T * [[1], [1], [not flat]]), levels)
        return low, grid

    def _distances(self, points: Array, far: float, deep: float, spacing: float, slack: float) -> Array:
        """Return each point's distance, up to `slack` too great, where it lies between `deep` and `far`."""
        found, points = np.full(len(points), far), np.ascontiguousarray(points)
        for body in self._bodies:
            body.lower(points, found, leaf=ALIKE * spacing, slack=slack, deep=deep)
        return found


def _halved(cubes: Any, size: int, shape: Any) -> Any:
    """Return the first nodes of the cubes of this size that fill those of twice the size."""
    halves = (cubes[:, None] + size * np.array(list(product((0, 1), repeat=3)))).reshape(-1, 3)
    return halves[(halves < shape).all(axis=1)]


def _filling(arm: StudiedArm, body: int, box: Array, sheet: Sheet) -> Array:
    """Return poses (N, n) all over a sheet, from one to the next of which a body's `box` moves `POSES_APART`."""
    K, T, n = sheet.shape
    corners = in_world(box, body_frames(arm, sheet.reshape(-1, n))[body]).reshape(8, 3, K, T)
    ahead = np.linalg.norm(np.diff(corners, axis=3), axis=1).max(axis=0)
    apart = np.linalg.norm(np.diff(corners, axis=2), axis=1).max(axis=(0, 2))
    found = []
    for a, b in pairwise(range(K)) if K > 1 else [(0, 0)]:
        way = np.append(0.0, np.maximum(ahead[a], ahead[b]).cumsum())
        even = np.linspace(0, way[-1], math.ceil(way[-1] / POSES_APART) + 1)
        first, last = (np.column_stack([np.interp(even, way, x) for x in sheet[k].T]) for k in (a, b))
        count = math.ceil(apart[a] / POSES_APART) + 1 if K > 1 else 1
        found.append(np.linspace(first, last, count).reshape(-1, n))
    return np.vstack(found)
