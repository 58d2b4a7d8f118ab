"""The least distance between a robot's collision shapes and keep-out zones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..._bullet.loading.load import load_robot
from ..._bullet.quiet import p
from ..._common.errors import FieldError
from ..._common.values import Array, Vector
from ..._model.mounting import Base
from ..._model.robot import Robot
from ..study.sections import Zone

# Poses are first checked this far apart, summed over the joints [rad, or m]; then all about each dip.
STRIDE = 0.01
# A dip this far above the least [m] may hide a lower one: half a stride at the end of a 5 m arm.
DEPTH = 0.025
FAR = 1e4  # m
TOOL = "tool"


class Clearance(NamedTuple):
    """A distance [m], negative inside the zone; between what it lies, and the index of the pose."""

    distance: float
    link: str
    zone: str
    pose: int


def _dips(distances: Array) -> set[int]:
    """Return the place of the least distance, and of each local minimum that comes close to it."""
    around = np.pad(distances, 1, constant_values=np.inf)
    sides = np.array([around[:-2], around[2:]])
    # The micrometre passes over rounding error in a distance that stays the same.
    lowest = (distances <= sides.min(axis=0)) & (distances < sides.max(axis=0) - 1e-6)
    return {int(distances.argmin()), *np.flatnonzero(lowest & (distances < distances.min() + DEPTH)).tolist()}


class KeepOut:
    """Measures the moving links and the tool against the zones. A mesh counts as its convex hull.

    Args:
        tool: The link, the centre in its frame, and the radius of a sphere that stands for the tool.
        client: An empty world.
    """

    def __init__(
        self,
        robot: Robot,
        base: Base,
        zones: Mapping[str, Zone],
        tool: tuple[str, Vector, float],
        client: int,
    ) -> None:
        self._robot, self._base, self._tool, self._client = robot, base, tool, client
        start = np.clip(0.0, *robot.limits.T)
        self._body = load_robot(robot, base, start, 0 * start, client=client)
        # PyBullet numbers the links depth first too, with the root as -1.
        links = list(enumerate(robot.links, start=-1))
        self._joints = [k for k, link in links if link.joint and link.joint.kind != "fixed"]
        moving = {k: link.name for k, link in links if robot.frame(link.name).body > 0}
        self._watched = {
            name: {k: link for k, link in moving.items() if link not in zone.ignore}
            for name, zone in zones.items()
        }
        self._zones = {name: self._zone(zone) for name, zone in zones.items()}
        self._tool_watched = {name for name, zone in zones.items() if tool[0] not in zone.ignore}
        self._ball = self._place(p.GEOM_SPHERE, (0.0, 0.0, 0.0), radius=max(tool[2], 1e-6))
        self._require_shapes()

    def least(self, poses: Array) -> Clearance:
        """Return the least clearance over a motion's poses (N, n)."""
        origin, R = self._robot.link_pose(self._tool[0], poses, base=self._base)
        tool = origin + R @ self._tool[1]
        travelled = np.append(0.0, np.cumsum(np.abs(np.diff(poses, axis=0)).sum(axis=1)))
        coarse = sorted({*np.unique(travelled // STRIDE, return_index=True)[1].tolist(), len(poses) - 1})
        found = [Clearance(*self._at(poses[k], tool[k]), k) for k in coarse]
        last = len(coarse) - 1
        dips = _dips(np.array([each.distance for each in found]))
        between = np.concatenate([np.arange(coarse[max(k - 1, 0)], coarse[min(k + 1, last)]) for k in dips])
        # An arm that stands still repeats its pose.
        fine = between[np.unique(travelled[between].round(6), return_index=True)[1]]
        return min(found + [Clearance(*self._at(poses[k], tool[k]), k) for k in fine.tolist()])

    def _at(self, q: Array, tool: Array) -> tuple[float, str, str]:
        client = self._client
        p.resetJointStatesMultiDof(self._body, self._joints, q[:, None].tolist(), physicsClientId=client)
        p.resetBasePositionAndOrientation(self._ball, tool.tolist(), (0, 0, 0, 1), physicsClientId=client)
        found = []
        for name, zone in self._zones.items():
            links = self._watched[name]
            points = p.getClosestPoints(self._body, zone, FAR, physicsClientId=client)
            found += [(point[8], links[point[3]], name) for point in points if point[3] in links]
            if name in self._tool_watched:
                points = p.getClosestPoints(self._ball, zone, FAR, physicsClientId=client)
                found += [(point[8], TOOL, name) for point in points]
        return min(found)

    def _zone(self, zone: Zone) -> int:
        if zone.type == "plane":
            return self._place(p.GEOM_PLANE, zone.point, planeNormal=zone.normal)
        if zone.type == "sphere":
            return self._place(p.GEOM_SPHERE, zone.center, radius=zone.radius)
        halves = [side / 2 for side in zone.size or ()]
        return self._place(p.GEOM_BOX, zone.center, zone.orientation, halfExtents=halves)

    def _place(
        self, kind: int, at: Vector | None, orientation: Sequence[float] | None = None, **sizes: object
    ) -> int:
        client, turn = self._client, orientation or (0, 0, 0, 1)
        shape = p.createCollisionShape(kind, **sizes, physicsClientId=client)
        return int(p.createMultiBody(0, shape, basePosition=at, baseOrientation=turn, physicsClientId=client))

    def _require_shapes(self) -> None:
        """Refuse to measure a robot of which a part could pass through a zone unseen."""
        if lost := self._robot.lost_collision_meshes:
            raise FieldError(("program", "keep_out"), f"needs every collision shape. {lost[0]}")
        for zone, links in self._watched.items():
            path = ("program", "keep_out", zone)
            shaped = {
                k for k in links if p.getCollisionShapeData(self._body, k, physicsClientId=self._client)
            }
            for k, name in links.items():
                link = self._robot.links[k + 1]
                # The tool's sphere may stand for a bare frame that carries the payload.
                sphere = name == self._tool[0] and not (link.visuals or link.collisions)
                solid = link.mass or link.visuals or link.collisions
                if k not in shaped and solid and not (sphere and self._tool[2]):
                    problem = (
                        f'cannot be checked against "{name}", which has no collision shape that PyBullet can '
                        f"read. Give it one in the URDF{', or give its size as program.tool_radius' * sphere}."
                    )
                    raise FieldError(path, problem)
                if any(shape.concave for shape in link.collisions):
                    problem = f'cannot be checked against the concave mesh of "{name}". Delete `concave` in the URDF.'
                    raise FieldError(path, problem)
            if not shaped and zone not in self._tool_watched:
                raise FieldError((*path, "ignore"), "leaves nothing to check. Take a link off the list.")
