"""The least distance from a robot's shapes to each zone and safeguard, all along a motion."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._common.errors import FieldError, InputError
from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.forms import Form
from ..study.keys import StudyKeys, zones_of
from .bodies import Carried, carried_solids
from .compiled.distance import GRAZE, along
from .solids import Solid, form_solid, wall_solids

# A step that may hide a distance this far [m] under the least one found is cut into so many pieces.
TOLERANCE = 1e-6
PIECES = 8
# Of more steps than this, the bound is taken instead: it is safe, and then nearly the same all along.
MAX_CUT = 2000
# Poses that are placed at once.
BATCH = 20_000


class Target(NamedTuple):
    """A zone, or the edge of a safeguard."""

    name: str
    is_edge: bool = False


class Clearance(NamedTuple):
    """A distance [m], negative inside; the link that comes so near, and the last pose up to that instant."""

    distance: float
    link: str
    pose: int


Nearest = dict[Target, Clearance]
Within = Mapping[Target, float]
# Each target's solids, each with the normal that makes it a plane, or zeros.
Targets = dict[Target, list[tuple[Solid, Array]]]


def targets_of(study: StudyKeys) -> Targets:
    """Return the zones, and the edges of the safeguards whose hazard is the program."""
    found: Targets = {}
    for name, zone in zones_of(study).items():
        try:
            found[Target(name)] = [(form_solid(zone), np.array(zone.normal or (0.0, 0.0, 0.0)))]
        except InputError as error:
            raise FieldError(("program", "keep_out", name, "file"), f"cannot be used: {error}") from None
    for name, guard in study.safeguards.items():
        if guard.hazard == "program":
            found[Target(name, True)] = [(wall, np.zeros(3)) for wall in wall_solids(guard.edge)]
    return found


class KeepOut:
    """Measures the moving links, the tool and a payload of the shapes `forms` against the `targets`."""

    def __init__(self, arm: StudiedArm, targets: Targets, forms: Sequence[Form] | None = None) -> None:
        self._robot, self._base = arm.robot, arm.study.base
        self._carried, self._targets = carried_solids(arm, forms), targets
        self._links = list(dict.fromkeys(each.link for each in self._carried))

    def least(self, poses: Array, *, may_start_inside: bool = True, within: Within | None = None) -> Nearest:
        """Return the least clearances of a motion, whose joints move evenly between its poses (N, n).

        A target that is not `within` its distance gets that distance, and no link. That saves much time.
        """
        best = {target: Clearance(within[target] if within else math.inf, "", 0) for target in self._targets}
        # An arm that stands still repeats its pose.
        moved = np.flatnonzero(np.append(np.diff(poses, axis=0).any(axis=1), True))
        for start in range(0, max(len(moved) - 1, 1), BATCH):
            index = moved[start : start + BATCH + 1]
            self._refine(poses[index], index, best)
        if may_start_inside:
            self._look_inside(poses[0], best)
        return best

    def _refine(self, q: Array, index: NDArray[np.intp], best: Nearest) -> None:
        """Lower the `best` clearances, cutting up each step whose bound lies under one until none does."""
        joined = np.ones(len(q) - 1, dtype=bool)  # Which neighbours are the two ends of a step.
        unsettled = list(best)
        while unsettled:
            cut = np.zeros_like(joined)
            for target, (bounds, names) in self._measured(q, index, best, unsettled).items():
                bounds[:, ~joined] = math.inf
                hiding = bounds.min(axis=0, initial=math.inf) < best[target].distance - TOLERANCE
                if hiding.sum() > MAX_CUT:
                    pair, step = np.unravel_index(bounds.argmin(), bounds.shape)
                    best[target] = Clearance(float(bounds[pair, step]), names[pair], int(index[step]))
                if 0 < hiding.sum() <= MAX_CUT:
                    cut |= hiding
                else:
                    unsettled.remove(target)
            (steps,) = np.nonzero(cut)
            q = np.linspace(q[steps], q[steps + 1], PIECES + 1, axis=1).reshape(-1, q.shape[1])
            index = np.repeat(index[steps], PIECES + 1)
            joined = np.arange(1, len(q)) % (PIECES + 1) > 0

    def _measured(
        self, q: Array, index: NDArray[np.intp], best: Nearest, targets: Sequence[Target]
    ) -> dict[Target, tuple[Array, list[str]]]:
        """Lower `best` to what the poses have. Return each target's bounds (pairs, N − 1), and the pairs' links."""
        placed, steps = self._placed(q), np.abs(np.diff(q, axis=0))
        bounds: dict[Target, list[Array]] = {target: [] for target in targets}
        names: dict[Target, list[str]] = {target: [] for target in targets}
        # The outer links are likeliest to come near, and what they find spares work on the others.
        for carried in reversed(self._carried):
            solid, (position, R) = carried.solid, placed[carried.link]
            levers, turning = self._levers(carried.link, solid.reach, np.abs(q).max(axis=0))
            travel = steps @ levers
            # A point's acceleration over a step is at most 2 · turn · travel, and its sag an eighth of that.
            motion = R, position, np.append(0.0, travel.cumsum()), travel * (steps @ turning) / 4
            for target, fixed, normal in self._facing(carried, targets):
                radii = solid.radius + fixed.radius
                pair = (*solid[:2], solid.tree), (*fixed[:2], fixed.tree)
                gap, k, under = along(*pair, normal, *motion, best[target].distance + radii)
                if k >= 0:
                    best[target] = Clearance(gap - radii, carried.name, int(index[k]))
                bounds[target].append(under - radii)
                names[target].append(carried.name)
        return {target: (np.array(bounds[target]), names[target]) for target in targets}

    def _look_inside(self, q: Array, best: Nearest) -> None:
        """Give a negative clearance to a solid that lies wholly within a mesh. It cannot get there unseen."""
        placed = None
        for carried in self._carried:
            solid = carried.solid
            for target, fixed, normal in self._facing(carried, [*best]):
                if target.is_edge or normal.any() or best[target].distance < 0:
                    continue
                if solid.surface or fixed.surface:
                    placed = placed or self._placed(q[None])
                    (position,), (R,) = placed[carried.link]
                    own, other = (x.surface.parts if x.surface else x.vertices[:1] for x in (solid, fixed))
                    if (fixed.surface and fixed.surface.holds(own @ R.T + position)) or (
                        solid.surface and solid.surface.holds((other - position) @ R)
                    ):
                        best[target] = Clearance(-max(best[target].distance, GRAZE), carried.name, 0)

    def _facing(self, carried: Carried, targets: Sequence[Target]) -> list[tuple[Target, Solid, Array]]:
        watching = (each for each in targets if each.is_edge or each.name in carried.zones)
        return [(target, *each) for target in watching for each in self._targets[target]]

    def _placed(self, q: Array) -> dict[str, tuple[Array, ...]]:
        poses = self._robot.link_poses(self._links, q, base=self._base)
        ordered = (tuple(np.array(each, order="C") for each in pose) for pose in poses)
        return dict(zip(self._links, ordered, strict=True))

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
