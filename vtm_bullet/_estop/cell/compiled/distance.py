"""The signed distance between a moving solid A and a fixed one B, compiled.

Along any unit direction d, the gap  s(d) = min d·(a − b)  is at most the signed distance, and the largest gap
equals it. GJK (Gilbert, Johnson and Keerthi) seeks that direction for solids that are apart, and EPA (van den
Bergen) for those that overlap. Only gaps are returned, so a search that ends early errs on the safe side.
A mesh is searched part by part, through its tree of boxes.
"""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

from ...._common.jit import cached_njit
from ...._common.values import Array, Vector

# A's vertices and disc, its place, then B's vertices and disc. Their balls are left to the caller.
Pair = tuple[Array, Vector, "Place", Array, Vector]

# A solid's vertices, its disc and its tree; and a rotation's rows with a position.
Body = tuple[Array, Array, Array]
Place = tuple[Vector, Vector, Vector, Vector]
Simplex = tuple[Vector, Vector, Vector]

# Meshes that cut each other are at least this deep [m], so that their distance is never 0.
GRAZE = 1e-6
PRECISION = 1e-9  # m
ROUGH = 0.2
MAX_STEPS = 100
MAX_FACES = 4 * MAX_STEPS
# The first pass takes one pose in so many, to learn what can be skipped.
STRIDE = 32

F = TypeVar("F")


def compiled(function: F) -> F:
    """Let compiled code call a function."""
    register_jitable(function)
    return function


@compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def _add(a: Vector, factor: float, b: Vector) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@compiled
def _unit(a: Vector) -> Vector:
    length = math.sqrt(_dot(a, a))
    return (a[0] / length, a[1] / length, a[2] / length) if length > 0 else (1.0, 0.0, 0.0)


@compiled
def _minus(a: Vector) -> Vector:
    return -a[0], -a[1], -a[2]


@compiled
def _at(x: Array) -> Vector:
    return x[0], x[1], x[2]


@compiled
def _lowest_of(vertices: Array, normal: Vector, d: Vector) -> Vector:
    """Return the point of one solid that lies lowest along d."""
    lowest, least = 0, math.inf
    for k in range(len(vertices)):
        height = d[0] * vertices[k, 0] + d[1] * vertices[k, 1] + d[2] * vertices[k, 2]
        if height < least:
            lowest, least = k, height
    corner = vertices[lowest, 0], vertices[lowest, 1], vertices[lowest, 2]
    rim = _cross(normal, _cross(normal, d))
    if _dot(rim, rim) <= 1e-24 * _dot(normal, normal) ** 2:
        return corner
    return _add(corner, math.sqrt(_dot(normal, normal)), _unit(rim))


@compiled
def _lowest(pair: Pair, d: Vector) -> Vector:
    """Return the point of A − B that lies lowest along d."""
    vertices, disc, (x, y, z, position), fixed, fixed_disc = pair
    a = _lowest_of(vertices, disc, _add(_add((d[0] * x[0], d[0] * x[1], d[0] * x[2]), d[1], y), d[2], z))
    placed = _add(position, 1.0, (_dot(x, a), _dot(y, a), _dot(z, a)))
    return _add(placed, -1.0, _lowest_of(fixed, fixed_disc, _minus(d)))


@compiled
def _nearest(simplex: Simplex, count: int, w: Vector) -> tuple[Vector, Simplex, int]:
    """Return the point of the simplex and its new corner w that is nearest the origin, and the corners it needs."""
    best, kept, needed = w, (w, w, w), 1
    for i in range(count):
        a = _add(simplex[i], -1.0, w)
        if 0 < -_dot(w, a) < _dot(a, a):
            point = _add(w, -_dot(w, a) / _dot(a, a), a)
            if _dot(point, point) < _dot(best, best):
                best, kept, needed = point, (w, simplex[i], w), 2
        for j in range(i):
            b = _add(simplex[j], -1.0, w)
            n = _cross(a, b)
            s, t = _dot(_cross(b, w), n), _dot(_cross(w, a), n)
            if s > 0 and t > 0 and s + t < _dot(n, n):
                point = _add((0.0, 0.0, 0.0), _dot(w, n) / _dot(n, n), n)
                if _dot(point, point) < _dot(best, best):
                    best, kept, needed = point, (w, simplex[i], simplex[j]), 3
    if count == 3:
        a, b, c = _add(simplex[0], -1.0, w), _add(simplex[1], -1.0, w), _add(simplex[2], -1.0, w)
        volume = -_dot(a, _cross(b, c))
        r, s, t = _dot(w, _cross(b, c)), _dot(w, _cross(c, a)), _dot(w, _cross(a, b))
        if min(r * volume, s * volume, t * volume) >= 0 and abs(r + s + t) < abs(volume):
            best = (0.0, 0.0, 0.0)
    return best, kept, needed


@compiled
def _apart(pair: Pair, d: Vector, best: float, exact: bool) -> tuple[float, Vector]:
    """Return the largest gap that GJK finds from the direction d, and its direction.

    A gap well above `best` need only be rough. So need one under it, unless it is to be `exact`.
    """
    v = _lowest(pair, d)
    gap, simplex, count, enough = _dot(v, d), (v, v, v), 1, max(best, 0.0)
    for _ in range(MAX_STEPS):
        length = math.sqrt(_dot(v, v))
        if length < PRECISION or length - gap < max(PRECISION, ROUGH * (gap - enough)):
            break
        if length < best and not exact and length - gap < ROUGH * length:
            break
        toward = _unit(v)
        w = _lowest(pair, toward)
        if _dot(w, toward) > gap:
            gap, d = _dot(w, toward), toward
        v, simplex, count = _nearest(simplex, count, w)
        if _dot(v, v) >= length * length:
            break
    return gap, d


@compiled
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


@compiled
def _place(R: Array, position: Array) -> Place:
    return _at(R[0]), _at(R[1]), _at(R[2]), _at(position)


@compiled
def _node(solid: Body, node: int) -> Array:
    """Return the corners of a node of a solid's tree. The root is the solid's hull."""
    vertices, _, tree = solid
    return vertices if node == 1 else tree[node, : 3 if 2 * node >= len(tree) else 8]


@compiled
def _pair(moving: Body, i: int, place: Place, fixed: Body, j: int) -> Pair:
    return _node(moving, i), _at(moving[1]), place, _node(fixed, j), _at(fixed[1])


@compiled
def _width(tree: Array, node: int) -> float:
    """Return the square of a box's diagonal, or -1 for a leaf."""
    diagonal = _add(_at(tree[node, 7]), -1.0, _at(tree[node, 0]))
    return -1.0 if 2 * node >= len(tree) else _dot(diagonal, diagonal)


@compiled
def _in_parts(
    moving: Body, fixed: Body, here: Place, there: Place, sag: float, best: float, d: Vector
) -> tuple[float, float, float]:
    """Return the distance `here`, a bound under it, and one for the step to `there`, from the solids' trees.

    Parts that cannot come under `best` are passed over, so the first and the last may be infinite.
    """
    found = lower = bound = math.inf
    waiting = [(-math.inf, -math.inf, 1, 1, d)]
    while len(waiting):
        gap, swept, i, j, d = waiting.pop()
        own, other = _width(moving[2], i), _width(fixed[2], j)
        if swept >= min(best, found) or max(own, other) < 0:
            lower = min(lower, gap)
            if max(own, other) < 0 and gap <= PRECISION:
                # A triangle has no depth, so that of the moving solid's hull counts.
                pair = _pair(moving, 1, here, fixed, j)
                gap, d = _apart(pair, d, math.inf, True)
                gap = min(_overlapping(pair, min(gap, 0.0), d)[0], -GRAZE)
                return gap, gap, math.inf
            if max(own, other) < 0:
                found, bound = min(found, gap), min(bound, swept)
            continue
        for side in range(2):
            a, b = (2 * i + side, j) if own > other else (i, 2 * j + side)
            leaves = 2 * a >= len(moving[2]) and 2 * b >= len(fixed[2])
            gap, toward = _apart(_pair(moving, a, here, fixed, b), d, min(best, found), leaves)
            ahead = _dot(_lowest(_pair(moving, a, there, fixed, b), toward), toward)
            waiting.append((gap, min(gap, ahead) - sag, a, b, toward))
        if waiting[-1][0] > waiting[-2][0]:  # The nearer goes first.
            waiting[-1], waiting[-2] = waiting[-2], waiting[-1]
    return found, lower, bound


@cached_njit()
def along(
    moving: Body,
    fixed: Body,
    normal: Array,
    R: Array,
    position: Array,
    travel: Array,
    sag: Array,
    best: float,
) -> tuple[float, int, Array]:
    """Return the least distance at N poses with its pose, and (N − 1,) a bound under it between each two.

    Args:
        moving: A's vertices, disc and tree; `fixed` has B's.
        normal: If not zero, B is all that lies behind the plane with this normal through its vertex.
        R: A's rotations (N, 3, 3), and `position` its positions (N, 3).
        travel: (N,) no point of A goes farther between two poses than the difference of these.
        sag: (N − 1,) nor leaves the straight line between two neighbours by more than this.
        best: Only distances under this matter. Without one, the pose is -1; other bounds may be infinite.
    """
    count, pose = len(R), -1
    plane = _dot(_at(normal), _at(normal)) > 0
    convex = plane or len(moving[2]) + len(fixed[2]) == 4
    d, bounds = _unit(_at(normal)), np.full(count - 1, math.inf)
    for stride in (STRIDE, 1):
        k = 0
        while True:
            stepping = stride == 1 and k < count - 1
            later, bow = (k + 1, sag[k]) if stepping else (k, 0.0)
            here, there = _place(R[k], position[k]), _place(R[later], position[later])
            pair = _pair(moving, 1, here, fixed, 1)
            gap, d = (_dot(_lowest(pair, d), d), d) if plane else _apart(pair, d, best, convex)
            if gap <= 0 and convex and not plane:
                gap, d = _overlapping(pair, gap, d)
            # Along one direction, points that move straight are lowest at either end.
            found, bound = gap, min(gap, _dot(_lowest(_pair(moving, 1, there, fixed, 1), d), d)) - bow
            if bound < best and not convex:
                found, lower, bound = _in_parts(moving, fixed, here, there, bow, best, d)
                gap = max(gap, lower)
            if found < best:
                best, pose = found, k
            if k == count - 1:
                break
            ahead = k
            while ahead < count - 1 and travel[ahead + 1] - travel[k] <= gap - best:
                ahead += 1
            if ahead == k and stepping:
                bounds[k] = bound
            k = min(max(ahead, k + stride), count - 1)
    return best, pose, bounds
