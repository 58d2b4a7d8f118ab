"""What a solid sweeps, compiled: about one joint's axis, and through a set of poses."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ...._common.jit import cached_njit
from ...._common.values import Array
from .distance import compiled

BOX, CYLINDER, CAPSULE = 0, 1, 2
# Each level of a tree of poses halves one of 24 widths, down to a micrometre, so none is as deep as this.
STACK = 2048


@cached_njit()
def outermost(points: Array, half: float, directions: Array) -> Array:
    """Return (D, 3) the farthest that the points (P, 3) get along each direction, as they turn ±`half` about z."""
    found, cos, sin = np.empty_like(directions), math.cos(half), math.sin(half)
    radii = np.sqrt(points[:, 0] ** 2 + points[:, 1] ** 2)
    for k in range(len(directions)):
        dx, dy, dz = directions[k, 0], directions[k, 1], directions[k, 2]
        across, highest, which = math.hypot(dx, dy), -math.inf, 0
        for j in range(len(points)):
            x, y, free = points[j, 0], points[j, 1], radii[j] * across
            toward = dx * x + dy * y
            level = free if toward >= free * cos else toward * cos + abs(dy * x - dx * y) * sin
            height = level + dz * points[j, 2]
            if height > highest:
                highest, which = height, j
        x, y = points[which, 0], points[which, 1]
        turn = min(max(math.atan2(dy * x - dx * y, dx * x + dy * y), -half), half)
        found[k, 0] = x * math.cos(turn) - y * math.sin(turn)
        found[k, 1] = x * math.sin(turn) + y * math.cos(turn)
        found[k, 2] = points[which, 2]
    return found


@cached_njit()
def pose_tree(corners: Array) -> tuple[NDArray[np.int64], NDArray[np.int64], Array]:
    """Return a tree over N poses, from where each puts a box's corners (N, 24).

    Node k is the pose `order[k]`, with the `children[k]`, which are 0 where there are none. No pose below it
    moves a corner farther from it than `radius[k]`.
    """
    count = len(corners)
    order, children, radius = np.arange(count), np.zeros((count, 2), np.int64), np.zeros(count)
    low, high = np.empty(24), np.empty(24)
    waiting = [(0, count)]
    while len(waiting):
        start, end = waiting.pop()
        low[:], high[:] = math.inf, -math.inf
        for k in range(start, end):
            for j in range(24):
                low[j], high[j] = min(low[j], corners[order[k], j]), max(high[j], corners[order[k], j])
        widest, central, least = 0, start, math.inf
        for j in range(24):
            widest = j if high[j] - low[j] > high[widest] - low[widest] else widest
        for k in range(start, end):
            offset = 0.0
            for j in range(24):
                offset += (2 * corners[order[k], j] - low[j] - high[j]) ** 2
            if offset < least:
                central, least = k, offset
        order[start], order[central] = order[central], order[start]
        own, most = corners[order[start]], 0.0
        for k in range(start + 1, end):
            x = corners[order[k]]
            for j in range(0, 24, 3):
                most = max(
                    most, (x[j] - own[j]) ** 2 + (x[j + 1] - own[j + 1]) ** 2 + (x[j + 2] - own[j + 2]) ** 2
                )
        radius[start] = math.sqrt(most)
        # One half goes to each side of the middle. A split at the median could cut a dense cluster again and again.
        middle, cut = start + 1, (low[widest] + high[widest]) / 2
        for k in range(start + 1, end):
            if corners[order[k], widest] < cut:
                order[middle], order[k] = order[k], order[middle]
                middle += 1
        if radius[start] > 1e-6:
            for side, (first, last) in enumerate(((start + 1, middle), (middle, end))):
                if first < last:
                    children[start, side] = first
                    waiting.append((first, last))
    return order, children, radius


@compiled
def _to_piece(piece: Array, x: float, y: float, z: float) -> float:
    """Return the signed distance to a primitive: its kind, its centre, its three axes and its half sizes."""
    x, y, z = x - piece[1], y - piece[2], z - piece[3]
    a = abs(piece[4] * x + piece[5] * y + piece[6] * z)
    b = abs(piece[7] * x + piece[8] * y + piece[9] * z)
    c = abs(piece[10] * x + piece[11] * y + piece[12] * z) - piece[15]
    if piece[0] == CAPSULE:
        return math.sqrt(a * a + b * b + max(c, 0.0) ** 2) - float(piece[13])
    a, b = (
        (a - piece[13], b - piece[14])
        if piece[0] == BOX
        else (math.sqrt(a * a + b * b) - piece[13], -math.inf)
    )
    return math.sqrt(max(a, 0.0) ** 2 + max(b, 0.0) ** 2 + max(c, 0.0) ** 2) + float(min(max(a, b, c), 0.0))


@compiled
def _to_grid(grid: Array, place: Array, x: float, y: float, z: float) -> float:
    """Return the distance that a grid holds; `place` is its first node and its spacing."""
    x, y, z = (x - place[0]) / place[3], (y - place[1]) / place[3], (z - place[2]) / place[3]
    u = min(max(x, 0.0), grid.shape[0] - 1.001)
    v = min(max(y, 0.0), grid.shape[1] - 1.001)
    w = min(max(z, 0.0), grid.shape[2] - 1.001)
    beyond = ((x - u) ** 2 + (y - v) ** 2 + (z - w) ** 2) * place[3] ** 2
    i, j, k = int(u), int(v), int(w)
    u, v, w, found = u - i, v - j, w - k, 0.0
    for a in range(2):
        for b in range(2):
            line = grid[i + a, j + b, k] * (1 - w) + grid[i + a, j + b, k + 1] * w
            found += line * (u if a else 1 - u) * (v if b else 1 - v)
    return math.sqrt(found * found + beyond) if beyond else found


@cached_njit(fastmath={"contract", "reassoc", "arcp", "nsz"})
def lower_distances(
    points: Array,
    best: Array,
    tree: tuple[Array, NDArray[np.int64], Array],
    body: tuple[Array, Array, Array],
    leaf: float,
    slack: float,
    deep: float,
) -> None:
    """Lower `best` (M,) to the signed distance from the points (M, 3) to a body in the nearest of its poses.

    Args:
        tree: The frames (N, 12) in the order of their `pose_tree`, its children and its radii.
        body: Its primitives, the grid of distances to its meshes, and that grid's place.
        leaf: Poses this near to another are passed over.
        slack: So are those that cannot gain more than this.
        deep: A distance under this is low enough.
    """
    (frames, children, radius), (pieces, grid, place) = tree, body
    nodes, bounds, last = np.zeros(STACK, np.int64), np.zeros(STACK), 0
    for m in range(len(points)):
        # The pose that was nearest to the point before is a good first guess.
        first, second, count, guessing, least = last, 0, 0, True, best[m]
        while least > deep:
            before = count
            for side in range(2):
                node = second if side else first
                if node == 0 and not (guessing and side):
                    continue
                f = frames[node]
                dx, dy, dz = points[m, 0] - f[9], points[m, 1] - f[10], points[m, 2] - f[11]
                x = f[0] * dx + f[1] * dy + f[2] * dz
                y = f[3] * dx + f[4] * dy + f[5] * dz
                z = f[6] * dx + f[7] * dy + f[8] * dz
                distance = _to_grid(grid, place, x, y, z) if grid.size > 1 else math.inf
                for k in range(len(pieces)):
                    distance = min(distance, _to_piece(pieces[k], x, y, z))
                if distance < least:
                    least, last = distance, node
                if radius[node] > leaf and (side or not guessing):
                    nodes[count], bounds[count] = node, distance - radius[node] + slack
                    count += 1
            if count == before + 2 and bounds[before] < bounds[before + 1]:  # The nearer goes first.
                nodes[before], nodes[before + 1] = nodes[before + 1], nodes[before]
                bounds[before], bounds[before + 1] = bounds[before + 1], bounds[before]
            while count and bounds[count - 1] >= least:
                count -= 1
            if not count:
                break
            count, guessing = count - 1, False
            first, second = children[nodes[count], 0], children[nodes[count], 1]
        best[m] = least
