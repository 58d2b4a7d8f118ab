"""The signed distance between a moving solid A and a fixed one B, compiled.

Along any unit direction d, the gap  s(d) = min d·(a − b)  is at most the signed distance, and the largest gap
equals it. GJK (Gilbert, Johnson and Keerthi) seeks that direction for solids that are apart, and EPA (van den
Bergen) for those that overlap. Only gaps are returned, so a search that ends early errs on the safe side.
A mesh is searched part by part, through its tree of boxes.
"""

from __future__ import annotations

import math
from typing import TypeVar

from numba.extending import register_jitable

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
ROUGH, SMALL = 0.2, 0.01
MAX_STEPS = 100
MAX_FACES = 4 * MAX_STEPS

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
def _swept(
    moving: Body, i: int, fixed: Body, j: int, places: tuple[Place, Place, Place], gap: float, d: Vector
) -> float:
    """Return the least gap along d in three places, of which the middle one has `gap`.

    Along one direction, points that move straight are lowest at either end.
    """
    for k in (0, 2):
        gap = min(gap, _dot(_lowest(_pair(moving, i, places[k], fixed, j), d), d))
    return gap


@compiled
def _in_parts(
    moving: Body, fixed: Body, places: tuple[Place, Place, Place], sag: float, best: float, d: Vector
) -> tuple[float, float]:
    """Return the distance and the bound of `probe`, from the solids' trees."""
    found = bound = math.inf
    waiting = [(-math.inf, -math.inf, 1, 1, d)]
    while len(waiting):
        gap, swept, i, j, d = waiting.pop()
        own, other = _width(moving[2], i), _width(fixed[2], j)
        if max(own, other) < 0 and gap <= PRECISION:
            # A triangle has no depth, so that of the moving solid's hull counts.
            pair = _pair(moving, 1, places[1], fixed, j)
            gap, d = _apart(pair, d, math.inf, True)
            return min(_overlapping(pair, min(gap, 0.0), d)[0], -GRAZE), math.inf
        if max(own, other) < 0:
            found, bound = min(found, gap), min(bound, swept)
        elif swept >= min(best, found) or (
            gap >= max(min(best, found), PRECISION) and (gap - swept) ** 2 > SMALL * max(own, other)
        ):
            # A box that is far enough off here, and small beside its motion, is left to a shorter stretch.
            bound = min(bound, swept)
        else:
            for side in range(2):
                a, b = (2 * i + side, j) if own > other else (i, 2 * j + side)
                leaves = 2 * a >= len(moving[2]) and 2 * b >= len(fixed[2])
                gap, toward = _apart(_pair(moving, a, places[1], fixed, b), d, min(best, found), leaves)
                waiting.append((gap, _swept(moving, a, fixed, b, places, gap, toward) - sag, a, b, toward))
            if waiting[-1][0] > waiting[-2][0]:  # The nearer goes first.
                waiting[-1], waiting[-2] = waiting[-2], waiting[-1]
    return found, bound


@compiled
def probe(
    moving: Body,
    fixed: Body,
    normal: Vector,
    places: tuple[Place, Place, Place],
    sag: float,
    best: float,
    d: Vector,
) -> tuple[float, float, Vector]:
    """Return the distance in the middle one of three places, a bound under it all along them, and its direction.

    Args:
        moving: A's vertices, disc and tree; `fixed` has B's.
        normal: If not zero, B is all that lies behind the plane with this normal through its vertex.
        sag: No point of A leaves the straight lines from one place to the next by more than this.
        best: Only distances under this matter. Others may come out too small, down to it, or infinite.
    """
    plane = _dot(normal, normal) > 0
    convex = plane or len(moving[2]) + len(fixed[2]) == 4
    pair = _pair(moving, 1, places[1], fixed, 1)
    gap, d = (_dot(_lowest(pair, normal), normal), normal) if plane else _apart(pair, d, best, convex)
    if gap <= 0 and convex and not plane:
        gap, d = _overlapping(pair, gap, d)
    if convex or gap >= max(best, PRECISION):
        return gap, _swept(moving, 1, fixed, 1, places, gap, d) - sag, d
    found, bound = _in_parts(moving, fixed, places, sag, best, d)
    return found, bound, d
