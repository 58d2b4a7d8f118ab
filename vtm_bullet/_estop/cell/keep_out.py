"""The least distance from a robot's shapes to each zone and safeguard, all along a motion."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..._common.errors import FieldError, InputError
from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.forms import Form
from ..study.keys import StudyKeys, zones_of
from .bodies import carried_solids
from .compiled.distance import GRAZE
from .compiled.nearest import Solids, lower_clearances
from .frames import body_frames, chain_of, on_bodies
from .solids import Solid, form_solid, wall_solids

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
        self._arm, self._chain, self._targets = arm, chain_of(arm), list(targets)
        # The outer links are likeliest to come near, and what they find spares work on the others.
        carried = carried_solids(arm, forms)[::-1]
        self._moving = list(on_bodies(arm, carried))
        self._fixed = [(target, *each) for target, solids in targets.items() for each in solids]
        self._pairs = np.array(
            [
                (k, j, self._targets.index(target))
                for k, each in enumerate(carried)
                for j, (target, _, _) in enumerate(self._fixed)
                if target.is_edge or target.name in each.zones
            ],
            np.int64,
        ).reshape(-1, 3)
        self._packed = (
            packed([(body, solid, np.zeros(3)) for body, _, solid in self._moving]),
            packed([(0, solid, normal) for _, solid, normal in self._fixed]),
        )

    def least(self, poses: Array, *, may_start_inside: bool = True, within: Within | None = None) -> Nearest:
        """Return the least clearances of a motion, whose joints move evenly between its poses (N, n).

        A target that is not `within` its distance gets that distance, and no link. That saves much time.
        """
        best = {target: Clearance(within[target] if within else math.inf, "", 0) for target in self._targets}
        distances = np.array([each.distance for each in best.values()])
        for start in range(0, max(len(poses) - 1, 1), BATCH):
            found, batch = (
                np.full((len(best), 2), -1),
                np.array(poses[start : start + BATCH + 1], float, order="C"),
            )
            lower_clearances(
                self._chain, self._packed[0], self._packed[1], self._pairs, batch, distances, found
            )
            for target, distance, (solid, pose) in zip(
                self._targets, distances.tolist(), found.tolist(), strict=True
            ):
                if solid >= 0:
                    best[target] = Clearance(distance, self._moving[solid][1], start + pose)
        if may_start_inside:
            self._look_inside(poses[0], best)
        return best

    def _look_inside(self, q: Array, best: Nearest) -> None:
        """Give a negative clearance to a solid that lies wholly within a mesh. It cannot get there unseen."""
        frames = None
        for k, j, _ in self._pairs.tolist():
            (body, name, solid), (target, fixed, normal) = self._moving[k], self._fixed[j]
            if (
                not (solid.surface or fixed.surface)
                or target.is_edge
                or normal.any()
                or best[target].distance < 0
            ):
                continue
            frames = frames or body_frames(self._arm, np.array(q[None], dtype=float))
            axes, origin = frames[body][:3, :, 0], frames[body][3, :, 0]
            own, other = (x.surface.parts if x.surface else x.vertices[:1] for x in (solid, fixed))
            if (fixed.surface and fixed.surface.holds(own @ axes + origin)) or (
                solid.surface and solid.surface.holds((other - origin) @ axes.T)
            ):
                best[target] = Clearance(-max(best[target].distance, GRAZE), name, 0)


def packed(solids: Sequence[tuple[int, Solid, Array]]) -> Solids:
    """Return solids, each after its body and before its normal, as compiled code takes them."""
    points = [each for _, solid, _ in solids for each in (solid.vertices, solid.tree.reshape(-1, 3))]
    starts, figures = np.cumsum([0, *map(len, points)]), []
    leaves = [len(tree) // 16 for tree in points[1::2]]  # Two nodes of eight corners for each.
    index = np.column_stack(
        [[body for body, _, _ in solids], starts[:-1:2], starts[1::2], starts[1::2], leaves]
    )
    for _, solid, normal in solids:
        center = (solid.vertices.min(axis=0) + solid.vertices.max(axis=0)) / 2
        reach = np.linalg.norm(solid.vertices - center, axis=1).max() + np.linalg.norm(solid.disc)
        figures.append([*solid.disc, *normal, *center, reach, solid.radius])
    return np.array(np.concatenate(points), float, order="C"), index.astype(np.int64), np.array(figures)
