"""The signed distance between a moving convex solid A and a fixed one B, compiled.

Along any unit direction d, the gap  s(d) = min d·(a − b)  is at most the signed distance, and the largest gap
equals it. GJK (Gilbert, Johnson and Keerthi) seeks that direction for solids that are apart, and EPA (van den
Bergen) for those that overlap. Only gaps are returned, so a search that ends early errs on the safe side.
"""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

from ..._common.jit import cached_njit
from ..._common.values import Array, Vector

# A's vertices and disc, its rotation and position, then B's vertices and disc. Their balls are left to the caller.
Pair = tuple[Array, Array, Array, Array, Array, Array]

PRECISION = 1e-9  # m
MAX_STEPS = 100
MAX_FACES = 4 * MAX_STEPS
# The first pass takes one pose in so many, to learn what can be skipped.
STRIDE = 32

F = TypeVar("F")


def _compiled(function: F) -> F:
    """Let compiled code call a function."""
    register_jitable(function)
    return function


@_compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_compiled
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_compiled
def _add(a: Vector, factor: float, b: Vector) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@_compiled
def _unit(a: Vector) -> Vector:
    length = math.sqrt(_dot(a, a))
    return (a[0] / length, a[1] / length, a[2] / length) if length > 0 else (1.0, 0.0, 0.0)


@_compiled
def _minus(a: Vector) -> Vector:
    return -a[0], -a[1], -a[2]


@_compiled
def _at(x: Array) -> Vector:
    return x[0], x[1], x[2]


@_compiled
def _lowest_of(vertices: Array, disc: Array, d: Vector) -> Vector:
    """Return the point of one solid that lies lowest along d."""
    lowest, least = 0, math.inf
    for k in range(len(vertices)):
        height = d[0] * vertices[k, 0] + d[1] * vertices[k, 1] + d[2] * vertices[k, 2]
        if height < least:
            lowest, least = k, height
    normal = _at(disc)
    rim = _cross(normal, _cross(normal, d))
    if _dot(rim, rim) <= 1e-24 * _dot(normal, normal) ** 2:
        return _at(vertices[lowest])
    return _add(_at(vertices[lowest]), math.sqrt(_dot(normal, normal)), _unit(rim))


@_compiled
def _lowest(pair: Pair, d: Vector) -> Vector:
    """Return the point of A − B that lies lowest along d."""
    vertices, disc, R, position, fixed, fixed_disc = pair
    a = _lowest_of(vertices, disc, (_dot(_at(R[:, 0]), d), _dot(_at(R[:, 1]), d), _dot(_at(R[:, 2]), d)))
    placed = _add(_at(position), 1.0, (_dot(_at(R[0]), a), _dot(_at(R[1]), a), _dot(_at(R[2]), a)))
    return _add(placed, -1.0, _lowest_of(fixed, fixed_disc, _minus(d)))


@_compiled
def _nearest(simplex: list[Vector], w: Vector) -> tuple[Vector, list[Vector]]:
    """Return the point of the simplex and its new corner w that is nearest the origin, and the corners it needs."""
    best, kept = w, [w]
    for i in range(len(simplex)):
        a = _add(simplex[i], -1.0, w)
        if 0 < -_dot(w, a) < _dot(a, a):
            point = _add(w, -_dot(w, a) / _dot(a, a), a)
            if _dot(point, point) < _dot(best, best):
                best, kept = point, [w, simplex[i]]
        for j in range(i):
            b = _add(simplex[j], -1.0, w)
            n = _cross(a, b)
            s, t = _dot(_cross(b, w), n), _dot(_cross(w, a), n)
            if s > 0 and t > 0 and s + t < _dot(n, n):
                point = _add((0.0, 0.0, 0.0), _dot(w, n) / _dot(n, n), n)
                if _dot(point, point) < _dot(best, best):
                    best, kept = point, [w, simplex[i], simplex[j]]
    if len(simplex) == 3:
        a, b, c = _add(simplex[0], -1.0, w), _add(simplex[1], -1.0, w), _add(simplex[2], -1.0, w)
        volume = -_dot(a, _cross(b, c))
        r, s, t = _dot(w, _cross(b, c)), _dot(w, _cross(c, a)), _dot(w, _cross(a, b))
        if min(r * volume, s * volume, t * volume) >= 0 and abs(r + s + t) < abs(volume):
            best = (0.0, 0.0, 0.0)
    return best, kept


@_compiled
def _apart(pair: Pair, d: Vector) -> tuple[float, Vector]:
    """Return the largest gap that GJK finds from the direction d, and its direction."""
    v = _lowest(pair, d)
    gap, simplex = _dot(v, d), [v]
    for _ in range(MAX_STEPS):
        length, toward = math.sqrt(_dot(v, v)), _unit(v)
        if length < PRECISION or length - gap < PRECISION:
            break
        w = _lowest(pair, toward)
        if _dot(w, toward) > gap:
            gap, d = _dot(w, toward), toward
        v, simplex = _nearest(simplex, w)
        if _dot(v, v) >= length * length:
            break
    return gap, d


@_compiled
def _overlapping(pair: Pair, gap: float, d: Vector) -> tuple[float, Vector]:
    """Return the largest gap that EPA finds, if it is above the one along d, and its direction."""
    # Each corner of the first tetrahedron lies as far as it can from the span of those before it.
    points = [_lowest(pair, d)]
    for count in range(1, 4):
        across = d
        if count > 1:
            edge = _unit(_add(points[1], -1.0, points[0]))
            spare = (1.0, 0.0, 0.0) if abs(edge[0]) < 0.7 else (0.0, 1.0, 0.0)
            across = _unit(_cross(edge, spare if count == 2 else _add(points[2], -1.0, points[0])))
        low, high = _lowest(pair, across), _lowest(pair, _minus(across))
        bottom, middle, top = _dot(low, across), _dot(points[0], across), _dot(high, across)
        if top - bottom < PRECISION:  # A − B is flat, so the solids cannot do more than touch.
            return (bottom, across) if bottom > gap else (gap, d)
        points.append(low if middle - bottom > top - middle else high)
    center = (0.0, 0.0, 0.0)
    for point in points:
        center = _add(center, 0.25, point)

    # Each face has its corners, and its inward normal with its height along that.
    faces, planes = [(0, 0, 0)][:0], [(d, gap)][:0]
    new = [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)]
    for _ in range(MAX_STEPS):
        for i, j, k in new:
            n = _unit(_cross(_add(points[j], -1.0, points[i]), _add(points[k], -1.0, points[i])))
            n = n if _dot(n, center) > _dot(n, points[i]) else _minus(n)
            faces.append((i, j, k))
            planes.append((n, _dot(n, points[i])))
        n, height = planes[0]
        for plane in planes:
            if plane[1] > height:
                n, height = plane
        w = _lowest(pair, n)
        if _dot(w, n) > gap:
            gap, d = _dot(w, n), n
        if height - gap < PRECISION or len(faces) > MAX_FACES:
            break
        # The faces that w sees make way for a cone from their rim to w. Corners stay in rising order.
        new.clear()
        for f in range(len(faces) - 1, -1, -1):
            if _dot(w, planes[f][0]) < planes[f][1] - 0.1 * PRECISION:
                (i, j, k), _plane = faces.pop(f), planes.pop(f)
                for face in ((i, j, len(points)), (i, k, len(points)), (j, k, len(points))):
                    if face in new:
                        new.remove(face)
                    else:
                        new.append(face)
        if len(new) == 0:
            break
        points.append(w)
    return gap, d


@cached_njit()
def along(
    moving: tuple[Array, Array],
    fixed: tuple[Array, Array],
    normal: Array,
    R: Array,
    position: Array,
    travel: Array,
    sag: Array,
    best: float,
) -> tuple[float, int, Array]:
    """Return the least distance at N poses with its pose, and (N − 1,) a bound under it between each two.

    Args:
        moving: A's vertices and disc; `fixed` has B's.
        normal: If not zero, B is all that lies behind the plane with this normal through its vertex.
        R: A's rotations (N, 3, 3), and `position` its positions (N, 3).
        travel: (N,) no point of A goes farther between two poses than the difference of these.
        sag: (N − 1,) nor leaves the straight line between two neighbours by more than this.
        best: Only distances under this matter. Without one, the pose is -1; other bounds may be infinite.
    """
    count, pose = len(R), -1
    plane = _dot(_at(normal), _at(normal)) > 0
    d, bounds = _unit(_at(normal)), np.full(count - 1, math.inf)
    for stride in (STRIDE, 1):
        k = 0
        while True:
            pair = (moving[0], moving[1], R[k], position[k], fixed[0], fixed[1])
            gap, d = (_dot(_lowest(pair, d), d), d) if plane else _apart(pair, d)
            if gap <= 0 and not plane:
                gap, d = _overlapping(pair, gap, d)
            if gap < best:
                best, pose = gap, k
            if k == count - 1:
                break
            ahead = k
            while ahead < count - 1 and travel[ahead + 1] - travel[k] <= gap - best:
                ahead += 1
            if ahead == k and stride == 1:
                # Along one direction, points that move straight are lowest at either end.
                pair = (moving[0], moving[1], R[k + 1], position[k + 1], fixed[0], fixed[1])
                bounds[k] = min(gap, _dot(_lowest(pair, d), d)) - sag[k]
            k = min(max(ahead, k + stride), count - 1)
    return best, pose, bounds
