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

# A solid among many points (M, 3): where its hull's corners start and end, where its tree's start, that tree's
# number of leaves, and its disc.
Body = tuple[Array, int, int, int, int, Vector]
# A rotation's rows, and a position.
Place = tuple[Vector, Vector, Vector, Vector]
# A and a node of its tree, A's place, and B with a node. Their balls are left to the caller.
Pair = tuple[Body, int, Place, Body, int]
Simplex = tuple[Vector, Vector, Vector]

# Meshes that cut each other are at least this deep [m], so that their distance is never 0.
GRAZE = 1e-6
PRECISION = 1e-9  # m
ROUGH, SMALL = 0.2, 0.01
DEEPEST = 128  # More than the levels of two trees together.
MAX_STEPS = 100
MAX_FACES = 4 * MAX_STEPS

F = TypeVar("F")


def compiled(function: F) -> F:
    """Let compiled code call a function."""
    register_jitable(fastmath={"contract"})(function)
    return function


def _lean(function: F) -> F:
    """Do as `compiled` for a function that neither makes nor returns an array, and so need not count references."""
    register_jitable(_nrt=False, fastmath={"contract"})(function)
    return function


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def added(a: Vector, factor: float, b: Vector) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@compiled
def _unit(a: Vector) -> Vector:
    length = math.sqrt(dot(a, a))
    return (a[0] / length, a[1] / length, a[2] / length) if length > 0 else (1.0, 0.0, 0.0)


@compiled
def _minus(a: Vector) -> Vector:
    return -a[0], -a[1], -a[2]


@_lean
def _lowest_of(solid: Body, node: int, d: Vector) -> Vector:
    """Return the point of a node of a solid's tree that lies lowest along d. The root is the solid's hull."""
    points, first, end, tree, leaves, normal = solid
    if node > 1:
        first, end = tree + 8 * node, tree + 8 * node + (3 if node >= leaves else 8)
    lowest, least = first, math.inf
    for k in range(first, end):
        height = d[0] * points[k, 0] + d[1] * points[k, 1] + d[2] * points[k, 2]
        if height < least:
            lowest, least = k, height
    corner = points[lowest, 0], points[lowest, 1], points[lowest, 2]
    rim = _cross(normal, _cross(normal, d))
    if dot(rim, rim) <= 1e-24 * dot(normal, normal) ** 2:
        return corner
    return added(corner, math.sqrt(dot(normal, normal)), _unit(rim))


@_lean
def _lowest(pair: Pair, d: Vector) -> Vector:
    """Return the point of A − B that lies lowest along d."""
    moving, i, place, fixed, j = pair
    return added(_placed_lowest(moving, i, place, d), -1.0, _lowest_of(fixed, j, _minus(d)))


@_lean
def _placed_lowest(solid: Body, node: int, place: Place, d: Vector) -> Vector:
    x, y, z, position = place
    a = _lowest_of(solid, node, added(added((d[0] * x[0], d[0] * x[1], d[0] * x[2]), d[1], y), d[2], z))
    return added(position, 1.0, (dot(x, a), dot(y, a), dot(z, a)))


@compiled
def _nearest(simplex: Simplex, count: int, w: Vector) -> tuple[Vector, Simplex, int]:
    """Return the point of the simplex and its new corner w that is nearest the origin, and the corners it needs."""
    best, kept, needed = w, (w, w, w), 1
    for i in range(count):
        a = added(simplex[i], -1.0, w)
        if 0 < -dot(w, a) < dot(a, a):
            point = added(w, -dot(w, a) / dot(a, a), a)
            if dot(point, point) < dot(best, best):
                best, kept, needed = point, (w, simplex[i], w), 2
        for j in range(i):
            b = added(simplex[j], -1.0, w)
            n = _cross(a, b)
            s, t = dot(_cross(b, w), n), dot(_cross(w, a), n)
            if s > 0 and t > 0 and s + t < dot(n, n):
                point = added((0.0, 0.0, 0.0), dot(w, n) / dot(n, n), n)
                if dot(point, point) < dot(best, best):
                    best, kept, needed = point, (w, simplex[i], simplex[j]), 3
    if count == 3:
        a, b, c = added(simplex[0], -1.0, w), added(simplex[1], -1.0, w), added(simplex[2], -1.0, w)
        volume = -dot(a, _cross(b, c))
        r, s, t = dot(w, _cross(b, c)), dot(w, _cross(c, a)), dot(w, _cross(a, b))
        if min(r * volume, s * volume, t * volume) >= 0 and abs(r + s + t) < abs(volume):
            best = (0.0, 0.0, 0.0)
    return best, kept, needed


@_lean
def _apart(pair: Pair, d: Vector, best: float, exact: bool) -> tuple[float, Vector]:
    """Return the largest gap that GJK finds from the direction d, and its direction.

    A gap well above `best` need only be rough. So need one under it, unless it is to be `exact`.
    """
    v = _lowest(pair, d)
    gap, simplex, count, enough = dot(v, d), (v, v, v), 1, max(best, 0.0)
    for _ in range(MAX_STEPS):
        length = math.sqrt(dot(v, v))
        if length < PRECISION or length - gap < max(PRECISION, ROUGH * (gap - enough)):
            break
        if length < best and not exact and length - gap < ROUGH * length:
            break
        toward = _unit(v)
        w = _lowest(pair, toward)
        if dot(w, toward) > gap:
            gap, d = dot(w, toward), toward
        v, simplex, count = _nearest(simplex, count, w)
        if dot(v, v) >= length * length:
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
            edge = _unit(added(points[1], -1.0, points[0]))
            spare = (1.0, 0.0, 0.0) if abs(edge[0]) < 0.7 else (0.0, 1.0, 0.0)
            across = _unit(_cross(edge, spare if count == 2 else added(points[2], -1.0, points[0])))
        low, high = _lowest(pair, across), _lowest(pair, _minus(across))
        bottom, middle, top = dot(low, across), dot(points[0], across), dot(high, across)
        if top - bottom < PRECISION:  # A − B is flat, so the solids cannot do more than touch.
            return (bottom, across) if bottom > gap else (gap, d)
        points.append(low if middle - bottom > top - middle else high)
    center = (0.0, 0.0, 0.0)
    for point in points:
        center = added(center, 0.25, point)

    # Each face has its corners, and its inward normal with its height along that.
    faces, planes = [(0, 0, 0)][:0], [(d, gap)][:0]
    new = [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)]
    for _ in range(MAX_STEPS):
        for i, j, k in new:
            n = _unit(_cross(added(points[j], -1.0, points[i]), added(points[k], -1.0, points[i])))
            n = n if dot(n, center) > dot(n, points[i]) else _minus(n)
            faces.append((i, j, k))
            planes.append((n, dot(n, points[i])))
        n, height = planes[0]
        for plane in planes:
            if plane[1] > height:
                n, height = plane
        w = _lowest(pair, n)
        if dot(w, n) > gap:
            gap, d = dot(w, n), n
        if height - gap < PRECISION or len(faces) > MAX_FACES:
            break
        # The faces that w sees make way for a cone from their rim to w. Corners stay in rising order.
        new.clear()
        for f in range(len(faces) - 1, -1, -1):
            if dot(w, planes[f][0]) < planes[f][1] - 0.1 * PRECISION:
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


@_lean
def _width(solid: Body, node: int) -> float:
    """Return the square of a box's diagonal, or -1 for a leaf."""
    points, _, _, tree, leaves, _ = solid
    if node >= leaves:
        return -1.0
    k = tree + 8 * node
    return float(
        (points[k + 7, 0] - points[k, 0]) ** 2
        + (points[k + 7, 1] - points[k, 1]) ** 2
        + (points[k + 7, 2] - points[k, 2]) ** 2
    )


@_lean
def _swept(
    moving: Body, i: int, fixed: Body, j: int, places: tuple[Place, Place, Place], gap: float, d: Vector
) -> float:
    """Return the least gap along d in three places, of which the middle one has `gap`.

    Along one direction, points that move straight are lowest at either end.
    """
    first, last = (
        dot(_placed_lowest(moving, i, places[0], d), d),
        dot(_placed_lowest(moving, i, places[2], d), d),
    )
    return min(gap, min(first, last) - dot(_lowest_of(fixed, j, _minus(d)), d))


@_lean
def _in_parts(
    moving: Body,
    fixed: Body,
    places: tuple[Place, Place, Place],
    sag: float,
    best: float,
    d: Vector,
    waiting: Array,
) -> tuple[float, float, int]:
    """Return the distance and the bound of `probe` from the solids' trees, and B's leaf that is cut, or 0."""
    found = bound = math.inf
    gap, swept, i, j, count = -math.inf, -math.inf, 1, 1, 0
    while True:
        own, other, least = _width(moving, i), _width(fixed, j), min(best, found)
        if max(own, other) < 0:
            if gap <= PRECISION:
                return 0.0, math.inf, j
            found, bound = min(found, gap), min(bound, swept)
        elif swept >= least or (
            gap >= max(least, PRECISION) and (gap - swept) ** 2 > SMALL * max(own, other)
        ):
            # A box that is far enough off here, and small beside its motion, is left to a shorter stretch.
            bound = min(bound, swept)
        else:
            for side in range(2):
                a, b = (2 * i + side, j) if own > other else (i, 2 * j + side)
                leaves = a >= moving[4] and b >= fixed[4]
                gap, toward = _apart((moving, a, places[1], fixed, b), d, least, leaves)
                waiting[count, 0], waiting[count, 1] = (
                    gap,
                    _swept(moving, a, fixed, b, places, gap, toward) - sag,
                )
                waiting[count, 2], waiting[count, 3] = a, b
                waiting[count, 4], waiting[count, 5], waiting[count, 6] = toward
                count += 1
            for k in range(
                7 if waiting[count - 1, 0] > waiting[count - 2, 0] else 0
            ):  # The nearer goes first.
                waiting[count - 1, k], waiting[count - 2, k] = waiting[count - 2, k], waiting[count - 1, k]
        if not count:
            return found, bound, 0
        count -= 1
        gap, swept, i, j = (
            waiting[count, 0],
            waiting[count, 1],
            int(waiting[count, 2]),
            int(waiting[count, 3]),
        )
        d = waiting[count, 4], waiting[count, 5], waiting[count, 6]


@compiled
def probe(
    moving: Body,
    fixed: Body,
    normal: Vector,
    places: tuple[Place, Place, Place],
    sag: float,
    best: float,
    d: Vector,
    waiting: Array,
) -> tuple[float, float, Vector]:
    """Return the distance in the middle one of three places, a bound under it all along them, and its direction.

    Args:
        normal: If not zero, B is all that lies behind the plane with this normal through its vertex.
        sag: No point of A leaves the straight lines from one place to the next by more than this.
        best: Only distances under this matter. Others may come out too small, down to it, or infinite.
        waiting: Room (`DEEPEST`, 7) for the nodes that are still to be looked at.
    """
    plane, root = dot(normal, normal) > 0, 1
    convex = plane or moving[4] + fixed[4] == 2
    pair = moving, root, places[1], fixed, root
    gap, d = (dot(_lowest(pair, normal), normal), normal) if plane else _apart(pair, d, best, convex)
    if gap <= 0 and convex and not plane:
        gap, d = _overlapping(pair, gap, d)
    if convex or gap >= max(best, PRECISION):
        return gap, _swept(moving, root, fixed, root, places, gap, d) - sag, d
    found, bound, cut = _in_parts(moving, fixed, places, sag, best, d, waiting)
    if cut:
        # A triangle has no depth, so that of the moving solid's hull counts.
        pair = moving, root, places[1], fixed, cut
        gap, d = _apart(pair, d, math.inf, True)
        found = min(_overlapping(pair, min(gap, 0.0), d)[0], -GRAZE)
    return found, bound, d
