"""The least distance between a robot's collision shapes and keep-out zones, all along a motion."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.sections import Program
from .bodies import carried_solids
from .distance import along
from .solids import zone_solid

# A step that may hide a distance this far [m] under the least one found is cut into so many pieces.
TOLERANCE = 1e-6
PIECES = 8
# Of more steps than this, the bound is taken instead: it is safe, and then nearly the same all along.
MAX_CUT = 2000
# Poses that are placed at once.
BATCH = 20_000


class Clearance(NamedTuple):
    """A distance [m], negative inside the zone; between what it lies, and the last pose up to that instant."""

    distance: float
    link: str
    zone: str
    pose: int


class KeepOut:
    """Measures the moving links and the tool against the zones. A mesh counts as its convex hull."""

    def __init__(self, arm: StudiedArm, program: Program) -> None:
        self._robot, self._base = arm.robot, arm.study.base
        self._carried = carried_solids(arm, program)
        self._zones = {
            name: (zone_solid(zone), np.array(zone.normal or (0.0, 0.0, 0.0)))
            for name, zone in program.keep_out.items()
        }

    def least(self, poses: Array) -> Clearance:
        """Return the least clearance of a motion, whose joints move evenly between its poses (N, n)."""
        best = Clearance(math.inf, "", "", 0)
        # An arm that stands still repeats its pose.
        moved = np.flatnonzero(np.append(np.diff(poses, axis=0).any(axis=1), True))
        for start in range(0, max(len(moved) - 1, 1), BATCH):
            index = moved[start : start + BATCH + 1]
            best = self._refined(poses[index], index, best)
        return best

    def _refined(self, q: Array, index: NDArray[np.intp], best: Clearance) -> Clearance:
        """Return the least clearance, cutting up each step whose bound lies under it until none does."""
        joined = np.ones(len(q) - 1, dtype=bool)  # Which neighbours are the two ends of a step.
        while True:
            best, bounds, pairs = self._measured(q, index, best)
            bounds[:, ~joined] = math.inf
            (steps,) = np.nonzero(bounds.min(axis=0) < best.distance - TOLERANCE)
            if not len(steps):
                return best
            if len(steps) > MAX_CUT:
                pair, step = np.unravel_index(bounds.argmin(), bounds.shape)
                return Clearance(float(bounds[pair, step]), *pairs[pair], int(index[step]))
            q = np.linspace(q[steps], q[steps + 1], PIECES + 1, axis=1).reshape(-1, q.shape[1])
            index = np.repeat(index[steps], PIECES + 1)
            joined = np.arange(1, len(q)) % (PIECES + 1) > 0

    def _measured(
        self, q: Array, index: NDArray[np.intp], best: Clearance
    ) -> tuple[Clearance, Array, list[tuple[str, str]]]:
        """Return the least clearance at the poses, and bounds (pairs, N − 1) for each solid's name and zone."""
        links = list(dict.fromkeys(each.link for each in self._carried))
        placed = dict(zip(links, self._robot.link_poses(links, q, base=self._base), strict=True))
        steps, bounds, pairs = np.abs(np.diff(q, axis=0)), [], []
        # The outer links are likeliest to come near, and what they find spares work on the others.
        for solid, link, name, zones in reversed(self._carried):
            position, R = (np.array(each, order="C") for each in placed[link])
            levers, turning = self._levers(link, solid.reach, np.abs(q).max(axis=0))
            travel = steps @ levers
            # A point's acceleration over a step is at most 2 · turn · travel, and its sag an eighth of that.
            sag, travelled = travel * (steps @ turning) / 4, np.append(0.0, travel.cumsum())
            for zone in zones:
                fixed, normal = self._zones[zone]
                radii = solid.radius + fixed.radius
                gap, k, under = along(
                    solid[:2], fixed[:2], normal, R, position, travelled, sag, best.distance + radii
                )
                if k >= 0:
                    best = Clearance(gap - radii, name, zone, int(index[k]))
                bounds.append(under - radii)
                pairs.append((name, zone))
        return best, np.array(bounds), pairs

    def _levers(self, name: str, reach: float, largest: Array) -> tuple[Array, Array]:
        """Return (n,) how far a unit of each joint's motion can move a link's solid, and which joints turn it."""
        robot = self._robot
        levers, turning = np.zeros((2, len(largest)))
        link = robot.links[robot.link_index(name)]
        while joint := link.joint:
            if joint.kind == "revolute":
                j = robot.joint_index(joint.name)
                levers[j], turning[j] = reach, 1.0
            elif joint.kind == "prismatic":
                j = robot.joint_index(joint.name)
                levers[j], reach = 1.0, reach + largest[j]
            reach, link = reach + math.hypot(*joint.position), robot.links[link.parent]
        return levers, turning
