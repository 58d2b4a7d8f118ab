"""All that an arm can reach within its joint limits, seen from above.

From the hand inwards, each joint sweeps the convex hull of what it carries. The first joint's sweep is kept
concave, so the gap behind an arm that cannot turn all the way round stays free.
"""

from __future__ import annotations

import math

import numpy as np
import shapely
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ..._common.errors import FieldError
from ..._common.values import Array
from ..study.arm import StudiedArm
from .bodies import carried_solids
from .compiled.sweeps import outermost
from .frames import by_body
from .solids import hull_of, spread_directions

# No face of a hull lies deeper [m] in the true sweep. An edge may, so each hull is widened by the second.
DEPTH, WIDENING = 5e-4, 7.5e-4
ROUNDS = 12
TURN = 0.02  # rad, between two positions of the first joint


def reach_outline(arm: StudiedArm) -> shapely.Geometry:
    """Return the floor that the links, the tool and any payload can be above."""
    tree, base, ranges = arm.robot.tree(), arm.study.base, _ranges(arm)
    R = Rotation.from_quat(base.orientation).as_matrix()
    # Each body's convex pieces, in its frame, each with how much too small it may be.
    pieces: dict[int, list[tuple[Array, float]]] = {body: [] for body in range(1, len(ranges) + 1)}
    for body, solids in by_body(arm, carried_solids(arm)).items():
        pieces[body] += [(each.corners, 0.0) for each in solids]
    outlines = []
    for body in sorted(pieces, reverse=True):
        parent, mount, turned = tree.parent[body], tree.mount[body], tree.mount_rotation[body]
        sliding, span = bool(tree.prismatic[body]), ranges[body - 1]
        if parent == 0:
            view, origin = (R @ turned)[:2], (R @ mount + base.position)[:2]
            outlines += [_from_above(x, span, sliding, view, origin, short) for x, short in pieces[body]]
        elif pieces[body]:
            points = hull_of(np.vstack([points for points, _ in pieces[body]]))
            view = (R @ tree.mount_rotation[parent])[:2]
            # Where the first joint never tilts what it carries, only the outline from above counts.
            level = tree.parent[parent] == 0 and (tree.prismatic[parent] or np.abs(view[:, 2]).max() < 1e-9)
            if sliding:
                points = np.vstack([points + np.array([0.0, 0.0, end]) for end in span])
            else:
                points = _turned(points, span, view @ turned if level else np.eye(3))
            short = max(short for _, short in pieces[body]) + WIDENING * (not sliding)
            pieces[parent].append((points @ turned.T + mount, short))
    parts = shapely.get_parts(shapely.union_all(outlines))
    return shapely.union_all(shapely.polygons(shapely.get_exterior_ring(parts)))


def _ranges(arm: StudiedArm) -> Array:
    """Return (n, 2) the least and the greatest position of each joint."""
    robot, program = arm.robot, arm.study.program
    ranges, poses = robot.limits, arm.study.table.poses if arm.study.table else ()
    for j, name in enumerate(robot.joint_names):
        if arm.axes[name].given.rigid:
            used = [arm.at_rest.q[j], *(program.trajectory.positions[:1, j] if program else ())]
            used += [pose.position[name] for pose in poses if pose.position and name in pose.position]
            ranges[j] = min(used), max(used)
    leaders, matrix, offset = robot.coupling
    for j, joint in enumerate(robot.movable):
        if joint.mimic:
            k = int(np.abs(matrix[j]).argmax())
            ranges[j] = (
                np.sort(matrix[j, k] * ranges[leaders[k]] if matrix[j, k] else np.zeros(2)) + offset[j]
            )
        if joint.kind == "prismatic" and not np.isfinite(ranges[j]).all():
            raise FieldError(
                ("joints", joint.name, "limits"), "is missing, so the arm's reach has no end. Add it."
            )
        if joint.kind != "prismatic" and not ranges[j, 1] - ranges[j, 0] < 2 * math.pi:
            ranges[j] = -math.pi, math.pi
    return ranges


def _about_z(angle: float | Array) -> Array:
    return np.asarray(Rotation.from_rotvec(np.multiply.outer(angle, (0.0, 0.0, 1.0))).as_matrix())


def _turned(points: Array, span: Array, view: Array) -> Array:
    """Return corners of the hull of all that the points sweep about z, as far as `view` (2 or 3, 3) shows it."""
    points, half = np.ascontiguousarray(points @ _about_z(span.mean()).T), float(np.ptp(span)) / 2
    directions = spread_directions(1000)
    found = outermost(points, half, directions[:, : len(view)] @ view)
    settled: set[bytes] = set()
    for _ in range(ROUNDS):
        found = np.unique(found, axis=0)
        if len(found) <= len(view) + 1:
            break
        hull = ConvexHull(found @ view.T, qhull_options="QJ")
        keys = [each.tobytes() for each in hull.equations.round(5)]
        planes = hull.equations[[key not in settled for key in keys]]
        settled |= set(keys)
        normals = planes[:, :-1] @ view
        beyond = outermost(points, half, normals)
        deep = np.vecdot(beyond, normals) + planes[:, -1] > DEPTH
        found = np.vstack([found, beyond[deep]])
        if not deep.any():
            break
    return found


def _from_above(
    points: Array, span: Array, sliding: bool, view: Array, origin: Array, short: float
) -> shapely.Geometry:
    """Return the floor under a convex piece, over the whole range of the first joint."""
    if sliding:
        seen = [points @ view.T + end * view[:, 2] for end in span]
    else:
        short += float(np.linalg.norm(points[:, :2], axis=1).max()) * TURN**2 / 8
        if np.abs(view[:, 2]).max() < 1e-9:
            points = np.pad(hull_of(points[:, :2]), ((0, 0), (0, 1)))
        angles = np.linspace(span[0], span[1], math.ceil(np.ptp(span) / TURN) + 2)
        seen = [points @ (view @ turn).T for turn in _about_z(angles)]
    steps = shapely.convex_hull(shapely.linestrings(np.concatenate([seen[:-1], seen[1:]], axis=1) + origin))
    return shapely.union_all(steps).buffer(short + 2e-4).simplify(1e-4)
