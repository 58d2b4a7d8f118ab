"""How large, heavy and strong a robot is: the yardsticks by which a figure counts as plausible."""

from __future__ import annotations

import math

import numpy as np

from ..._model.model import robot_of
from ..._model.parts import Link
from ..._model.singular import generic_pose
from ..study.arm import StudiedArm

G = 9.81
# No real drive gives more than this many times what holds its links out level. A greater effort is a placeholder.
STRONGEST = 10


class Scale:
    """The yardsticks of one arm. Those by joint are for the driven ones.

    Attributes:
        size: At least as far as any link reaches from the root, the slides' strokes included [m].
        mass: Of the links that move, without the payload [kg].
        inertia: By joint, in an ordinary pose, with rotor and payload.
        strength: By joint, what its drive may be expected to give [N·m, or N]; infinite if nothing tells.
        weight: By joint, what holds its links and the payload out level, or lifts them.
    """

    def __init__(self, arm: StudiedArm) -> None:
        urdf, payload = robot_of(arm.study.model), arm.study.payload
        self._links = urdf.links
        self._along = [0.0]
        for link in urdf.links[1:]:
            self._along.append(self._along[link.parent] + _step(link))
        self._masses = [link.mass for link in urdf.links]
        self.size = max(
            along + 2 * math.hypot(*k.center) for along, k in zip(self._along, urdf.links, strict=True)
        )
        self.mass = sum(link.mass for link in urdf.links if urdf.frame(link.name).body)
        if payload:
            self._masses[urdf.link_index(payload.link)] += payload.mass
        M = arm.coupling.T @ arm.robot.mass_matrix(generic_pose(arm.robot)) @ arm.coupling
        self.inertia = dict(zip(arm.driven, np.diag(M).tolist(), strict=True))
        places = {link.joint.name: k for k, link in enumerate(urdf.links) if link.joint}
        self.weight = {name: self._weight(places[name]) for name in arm.driven}
        self.strength = {name: urdf.joint(name).effort or math.inf for name in arm.driven}
        for name in arm.main_axes:
            # A short last link says little: it may be there to turn a long tool.
            if name != arm.chain[-1] or len(arm.chain) == 1:
                self.strength[name] = min(self.strength[name], STRONGEST * self.weight[name] or math.inf)

    def _weight(self, first: int) -> float:
        joint, carried, total = self._links[first].joint, {first}, 0.0
        for k in range(first, len(self._links)):
            if k == first or self._links[k].parent in carried:
                carried.add(k)
                lever = self._along[k] - self._along[first] + math.hypot(*self._links[k].center)
                total += G * self._masses[k] * (1.0 if joint and joint.kind == "prismatic" else lever)
        return total


def _step(link: Link) -> float:
    """Return how far a link's frame can be from its parent's [m]."""
    assert link.joint is not None
    ends = [abs(end) for end in (link.joint.lower, link.joint.upper) if abs(end) < math.inf]
    return math.hypot(*link.joint.position) + (
        max(ends, default=0.0) if link.joint.kind == "prismatic" else 0.0
    )
