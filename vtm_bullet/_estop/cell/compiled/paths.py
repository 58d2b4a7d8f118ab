"""The longest path that any of an arm's points makes, compiled."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ...._common.jit import cached_njit
from ...._common.values import Array
from .distance import compiled

# Each chord of a straight motion spans at most this much of all joints' ways together [rad].
CHORD, MOST_PAIRS = 0.1, 128
SAMPLED = 0.005  # s between two samples of a cubic, and in a pair of chords along a trail

Indices = NDArray[np.int64]
# Each body's parent, whether it slides, and its mount (12,): three axes and an origin. The root's is in the world.
Chain = tuple[Indices, Indices, Array]


@compiled
def place_bodies(chain: Chain, q: Array, frames: Array) -> None:
    """Fill each body's three axes and origin (B, 12) in the world, for one pose."""
    parent, slides, mount = chain
    for k in range(12):
        frames[0, k] = mount[0, k]
    for b in range(1, len(parent)):
        p, position = parent[b], q[b - 1]
        cos, sin = (1.0, 0.0) if slides[b] else (math.cos(position), math.sin(position))
        for k in range(3):
            u, v, w = frames[p, k], frames[p, 3 + k], frames[p, 6 + k]
            x = u * mount[b, 0] + v * mount[b, 1] + w * mount[b, 2]
            y = u * mount[b, 3] + v * mount[b, 4] + w * mount[b, 5]
            z = u * mount[b, 6] + v * mount[b, 7] + w * mount[b, 8]
            origin = frames[p, 9 + k] + u * mount[b, 9] + v * mount[b, 10] + w * mount[b, 11]
            frames[b, k], frames[b, 3 + k], frames[b, 6 + k] = cos * x + sin * y, cos * y - sin * x, z
            frames[b, 9 + k] = origin + position * z if slides[b] else origin


@compiled
def _length(frames: Array, count: int, stride: int, body: int, point: Array) -> float:
    total, x, y, z = 0.0, 0.0, 0.0, 0.0
    for k in range(0, count, stride):
        a = frames[k, body, 0] * point[0] + frames[k, body, 3] * point[1] + frames[k, body, 6] * point[2]
        b = frames[k, body, 1] * point[0] + frames[k, body, 4] * point[1] + frames[k, body, 7] * point[2]
        c = frames[k, body, 2] * point[0] + frames[k, body, 5] * point[1] + frames[k, body, 8] * point[2]
        a, b, c = a + frames[k, body, 9], b + frames[k, body, 10], c + frames[k, body, 11]
        total += math.sqrt((a - x) ** 2 + (b - y) ** 2 + (c - z) ** 2) if k else 0.0
        x, y, z = a, b, c
    return total


@compiled
def _fill_form(frames: Array, count: int, body: int, spread: Array, form: Array, step: Array) -> None:
    """Fill Q (4, 4), such that no point p of a body has a path longer than  √([p 1] Q [p 1]ᵀ).

    That is the Cauchy–Schwarz inequality, with each chord weighted by its length at the points of the `spread`.
    """
    form[:] = 0.0
    total = 0.0
    for k in range(1, count):
        for j in range(12):
            step[j] = frames[k, body, j] - frames[k - 1, body, j]
        weight = 0.0
        for j in range(3):
            weight += (
                step[j] * spread[0] + step[3 + j] * spread[1] + step[6 + j] * spread[2] + step[9 + j]
            ) ** 2
            weight += (
                (step[j] * spread[3]) ** 2 + (step[3 + j] * spread[4]) ** 2 + (step[6 + j] * spread[5]) ** 2
            )
        weight = math.sqrt(weight) + 1e-14
        total, inverse = total + weight, 1 / weight
        for a in range(4):
            for b in range(a + 1):
                i, j = 3 * a, 3 * b
                form[a, b] += (
                    step[i] * step[j] + step[i + 1] * step[j + 1] + step[i + 2] * step[j + 2]
                ) * inverse
    form *= total


@cached_njit(nogil=True, fastmath={"contract"})
def lengthen(
    chain: Chain,
    parts: tuple[Array, Indices, Array],
    poses: Array,
    starts: Indices,
    paired: bool,
    longest: Array,
) -> Indices:
    """Raise `longest` (N,) to the longest path of any point in N motions, and return its part, or -1.

    Args:
        parts: The points (P, 3), each in its body's frame; each part's body, first point and end; and the
            middle and half the widths (6,) of each part.
        poses: Motion k has those from `starts[k]` to `starts[k + 1]`.
        paired: Whether they come at the ends and the middles of smooth pieces. Chords fall short by a share
            that goes with their length squared, so then  L = (4 L_fine − L_coarse) / 3.
    """
    (points, groups, spreads), whose = parts, np.full(len(longest), -1)
    frames = np.empty((np.diff(starts).max(), len(chain[0]), 12))
    form, step, bounds = np.empty((4, 4)), np.empty(12), np.empty(len(points))
    for m in range(len(longest)):
        count = starts[m + 1] - starts[m]
        for k in range(count):
            place_bodies(chain, poses[starts[m] + k], frames[k])
        for g in range(len(groups)):
            body, first, end = groups[g, 0], groups[g, 1], groups[g, 2]
            _fill_form(frames, count, body, spreads[g], form, step)
            for j in range(first, end):
                x, y, z = points[j, 0], points[j, 1], points[j, 2]
                mixed = y * form[1, 0] * x + z * (form[2, 0] * x + form[2, 1] * y)
                mixed += form[3, 0] * x + form[3, 1] * y + form[3, 2] * z
                bounds[j] = (
                    form[0, 0] * x * x + form[1, 1] * y * y + form[2, 2] * z * z + form[3, 3] + 2 * mixed
                )
            # The points are measured in the order of their bounds, until none is left that could be the longest.
            measured = longest[m] * (0.995 if paired else 1.0)
            while True:
                j = first + bounds[first:end].argmax()
                if bounds[j] <= (measured * (1 + 1e-7)) ** 2 + 1e-24:
                    break
                length, bounds[j] = _length(frames, count, 1, body, points[j]), 0.0
                measured = max(measured, length)
                if paired:
                    length = (4 * length - _length(frames, count, 2, body, points[j])) / 3
                if length > longest[m] * (1 + 1e-6):
                    longest[m], whose[m] = length, g
    return whose


@compiled
def _fill_pose(piece: Array, share: float, pose: Array) -> None:
    n = len(pose)
    for j in range(n):
        position = 0.0
        for power in range(5, -1, -1):
            position = position * share + piece[2 + power * n + j]
        pose[j] = position


@cached_njit(nogil=True)
def poses_at(pieces: Array, start: Array, step: float, count: int) -> Array:
    """Return (count, n) the poses along one stop's `Trails` at even times. It stays where a piece ends."""
    poses, own = np.empty((count, len(start)), np.float64), 0
    for k in range(count):
        while own + 1 < len(pieces) and pieces[own + 1, 0] <= k * step:
            own += 1
        if len(pieces):
            _fill_pose(
                pieces[own], min(max((k * step - pieces[own, 0]) / pieces[own, 1], 0.0), 1.0), poses[k]
            )
        else:
            poses[k] = start
    return poses


@compiled
def _chords(span: float) -> int:
    """Return how many a piece gets. However smooth the joints' motion is, a point may turn sharply within it."""
    return 2 * max(math.ceil(span / SAMPLED), 1)


@cached_njit(nogil=True)
def paired_poses(first: Array, last: Array, pieces: Array, starts: Indices) -> tuple[Array, Indices]:
    """Return the poses of N motions as `lengthen` takes them in pairs, and where each motion starts.

    Each goes straight from its `first` pose (N, n) to its `last`, and then along its `Trails`.
    """
    N, n = first.shape
    places, straights = np.zeros(N + 1, np.int64), np.empty(N, np.int64)
    for m in range(N):
        way = 0.0
        for j in range(n):
            way += abs(last[m, j] - first[m, j])
        straights[m] = 1 + 2 * min(max(math.ceil(way / (2 * CHORD)), 1), MOST_PAIRS)
        places[m + 1] = places[m] + straights[m]
        for piece in range(starts[m], starts[m + 1]):
            places[m + 1] += _chords(pieces[piece, 1])
    poses = np.empty((places[N], n))
    for m in range(N):
        for k in range(straights[m]):
            for j in range(n):
                poses[places[m] + k, j] = first[m, j] + (last[m, j] - first[m, j]) * k / (straights[m] - 1)
        filled = places[m] + straights[m]
        for piece in range(starts[m], starts[m + 1]):
            chords = _chords(pieces[piece, 1])
            for k in range(chords):
                _fill_pose(pieces[piece], (k + 1) / chords, poses[filled + k])
            filled += chords
    return poses, places


@cached_njit(nogil=True)
def cubic_pieces(
    times: Array, q: Array, v: Array, slowest: float, gentlest: float
) -> tuple[Array, Array, Array, Array]:
    """Return the cubics through positions and speeds (K, n) as the pieces of `Trails`.

    With them come samples (3, S, n) of position, speed and acceleration, on both sides of each knot and between;
    the least and the greatest positions (2, n); and since when each joint is slower than `slowest`, and speeds
    up less than `gentlest`.
    """
    K, n = q.shape
    counts = [math.ceil((times[k + 1] - times[k]) / SAMPLED) + 1 for k in range(K - 1)]
    pieces, samples, filled = np.zeros((K - 1, 2 + 6 * n)), np.empty((3, sum(counts), n)), 0
    bounds, still_since = np.empty((2, n)), np.zeros(n)
    bounds[0], bounds[1] = q[0], q[0]
    for k in range(K - 1):
        h = times[k + 1] - times[k]
        pieces[k, 0], pieces[k, 1] = times[k], h
        for j in range(n):
            way, first, last = q[k + 1, j] - q[k, j], v[k, j] * h, v[k + 1, j] * h
            b, c = 3 * way - 2 * first - last, first + last - 2 * way
            pieces[k, 2 + j], pieces[k, 2 + n + j] = q[k, j], first
            pieces[k, 2 + 2 * n + j], pieces[k, 2 + 3 * n + j] = b, c
            for m in range(counts[k]):
                u = m / (counts[k] - 1)
                speed, acceleration = (first + u * (2 * b + 3 * c * u)) / h, (2 * b + 6 * c * u) / (h * h)
                samples[0, filled + m, j] = q[k, j] + u * (first + u * (b + u * c))
                samples[1, filled + m, j], samples[2, filled + m, j] = speed, acceleration
                if abs(speed) > slowest or abs(acceleration) > gentlest:
                    still_since[j] = times[k + 1]
            # A joint goes farthest at an end, or where its speed is zero.
            root = -(b + math.copysign(math.sqrt(max(b * b - 3 * c * first, 0.0)), b))
            for u in (1.0, first / root if root else 0.0, root / (3 * c) if c else 0.0):
                if 0 < u <= 1:
                    position = q[k, j] + u * (first + u * (b + u * c))
                    bounds[0, j], bounds[1, j] = min(bounds[0, j], position), max(bounds[1, j], position)
        filled += counts[k]
    return pieces, samples, bounds, still_since
