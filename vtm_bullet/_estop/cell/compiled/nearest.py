"""The least distances from an arm's solids to fixed ones all along a motion, compiled.

A stretch of the motion is probed at its middle, which gives a distance there and a bound for the whole stretch.
Only a stretch whose bound lies under the least distance so far is halved, so far solids cost one probe each.
"""

from __future__ import annotations

import math

import numpy as np

from ...._common.jit import cached_njit
from ...._common.values import Array, Vector
from .distance import DEEPEST, Body, Place, added, compiled, dot, probe
from .paths import Chain, Indices, place_bodies

# The points (M, 3) of all hulls and trees. For each solid, its body and the four numbers of a `Body`; and its disc,
# its normal, the centre of its core, that core's reach from there, and its radius.
Solids = tuple[Array, Indices, Array]

# A stretch that may hide a distance this far [m] under the least one found is halved.
TOLERANCE = 1e-6
# After so many probes of one pair, a step's bound is taken instead: it is safe, and then nearly the same all along.
MOST_PROBES = 20_000


@compiled
def _body(solids: Solids, k: int) -> Body:
    points, index, figures = solids
    disc = figures[k, 0], figures[k, 1], figures[k, 2]
    return points, index[k, 1], index[k, 2], index[k, 3], index[k, 4], disc


@compiled
def _place(f: Array) -> Place:
    return (f[0], f[3], f[6]), (f[1], f[4], f[7]), (f[2], f[5], f[8]), (f[9], f[10], f[11])


@compiled
def _place_at(chain: Chain, poses: Array, frames: Array, spare: Array, body: int, at: float) -> Place:
    """Return a body's place at the pose of this number, which may lie between two."""
    k = int(at)
    if k == at:
        return _place(frames[k, body])
    place_bodies(chain, poses[k] + (at - k) * (poses[k + 1] - poses[k]), spare)
    return _place(spare[body])


@compiled
def _fill_ways(chain: Chain, poses: Array, body: int, reach: float, ways: Array, bows: Array) -> None:
    """Fill how far a body's points within `reach` can have gone at each pose, and stray from each step's chord."""
    parent, slides, mount = chain
    ways[:] = bows[:] = 0.0
    while body > 0:
        largest = 0.0
        for k in range(1, len(poses)):
            step = abs(poses[k, body - 1] - poses[k - 1, body - 1])
            ways[k] += step if slides[body] else step * reach
            bows[k] += 0.0 if slides[body] else step
            largest = max(largest, abs(poses[k, body - 1]), abs(poses[k - 1, body - 1]))
        reach += (
            math.sqrt(mount[body, 9] ** 2 + mount[body, 10] ** 2 + mount[body, 11] ** 2)
            + slides[body] * largest
        )
        body = parent[body]
    for k in range(1, len(poses)):
        # A point's acceleration over a step is at most 2 · turn · travel, and its sag an eighth of that.
        bows[k] *= ways[k] / 4
        ways[k] += ways[k - 1]


@compiled
def _sag(frames: Array, body: int, own: Array, ways: Array, first: int, last: int, normal: Vector) -> float:
    """Return how far a solid's points are from their chords, in the poses between two. `own` are its figures.

    With a `normal`, only the distance along that counts, so a link that turns above a floor has none.
    """
    most, plane = 0.0, dot(normal, normal) > 0
    for k in range(first + 1, last):
        share = (ways[k] - ways[first]) / (ways[last] - ways[first] + 1e-300)
        centre, turned = (0.0, 0.0, 0.0), 0.0
        for axis in range(4):
            j = 3 * axis
            off = (
                frames[k, body, j] - frames[first, body, j] * (1 - share) - frames[last, body, j] * share,
                frames[k, body, j + 1]
                - frames[first, body, j + 1] * (1 - share)
                - frames[last, body, j + 1] * share,
                frames[k, body, j + 2]
                - frames[first, body, j + 2] * (1 - share)
                - frames[last, body, j + 2] * share,
            )
            off = (dot(off, normal), 0.0, 0.0) if plane else off
            centre = added(centre, own[6 + axis] if axis < 3 else 1.0, off)
            turned += dot(off, off) if axis < 3 else 0.0
        most = max(most, math.sqrt(dot(centre, centre)) + math.sqrt(turned) * own[9])
    return most


@cached_njit(nogil=True)
def lower_clearances(
    chain: Chain, moving: Solids, fixed: Solids, pairs: Indices, poses: Array, best: Array, found: Indices
) -> None:
    """Lower each target's `best` distance to its least along the poses (N, n), between which joints move evenly.

    Args:
        pairs: Each a moving solid, a fixed one and that one's target, in the order of the first.
        found: For each target that is lowered: the moving solid, and the last pose up to that instant.
    """
    count, bodies = len(poses), len(chain[0])
    frames, spare = np.empty((count, bodies, 12)), np.empty((bodies, 12))
    for k in range(count):
        place_bodies(chain, poses[k], frames[k])
    ways, bows, filled, end = np.empty(count), np.empty(count), -1, count - 1.0
    directions, whole = np.zeros((len(pairs), 3)), -1.0
    directions[:, 0], nodes = 1.0, np.empty((DEEPEST, 7))
    # The two ends come first, for all pairs, since a stop is most often nearest at one of them.
    for first, last in ((end, end), (0.0, 0.0), (0.0, end)):
        for p in range(len(pairs)):
            solid, other, target = pairs[p, 0], pairs[p, 1], pairs[p, 2]
            body, own, theirs = moving[1][solid, 0], moving[2][solid], fixed[2][other]
            normal: Vector = theirs[3], theirs[4], theirs[5]
            d: Vector = directions[p, 0], directions[p, 1], directions[p, 2]
            if first < last and filled != solid:
                _fill_ways(
                    chain,
                    poses,
                    body,
                    math.sqrt(own[6] ** 2 + own[7] ** 2 + own[8] ** 2) + own[9],
                    ways,
                    bows,
                )
                filled, whole = solid, -1.0
            radii, probes, waiting = own[10] + theirs[10], 0, [(first, last)]
            while len(waiting):
                a, b = waiting.pop()
                middle, sag = (a + b) / 2, 0.0
                if b - a > 1:
                    middle = float(
                        min(max(np.searchsorted(ways, (ways[int(a)] + ways[int(b)]) / 2), a + 1), b - 1)
                    )
                    # That of the whole motion serves each of a solid's pairs.
                    sag = whole if b - a == end else -1.0
                    if sag < 0:
                        along = (0.0, 0.0, 0.0) if b - a == end else normal
                        sag = _sag(frames, body, own, ways, int(a), int(middle), along)
                        sag = max(sag, _sag(frames, body, own, ways, int(middle), int(b), along))
                        sag += bows[int(a) + 1 : int(b) + 1].max()
                    whole = sag if b - a == end else whole
                elif b > a:
                    sag = bows[int(a) + 1] * ((b - a) / 2) ** 2
                places = (
                    _place_at(chain, poses, frames, spare, body, a),
                    _place_at(chain, poses, frames, spare, body, middle),
                    _place_at(chain, poses, frames, spare, body, b),
                )
                solids = _body(moving, solid), _body(fixed, other)
                gap, bound, d = probe(
                    solids[0], solids[1], normal, places, sag, best[target] + radii, d, nodes
                )
                probes += 1
                gap = min(gap, bound) if 0 < b - a <= (1.0 if probes > MOST_PROBES else 1e-6) else gap
                if gap - radii < best[target]:
                    best[target], found[target, 0], found[target, 1] = gap - radii, solid, int(middle)
                if b > a and bound - radii < best[target] - TOLERANCE:
                    waiting.append((a, middle))
                    waiting.append((middle, b))
            directions[p, 0], directions[p, 1], directions[p, 2] = d
