"""One axis braking while the rest of the arm stays rigid: the closed form from which a brake's fit starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...._common.values import Array
from ...stops.stop import StopCase
from ...study.arm import StudiedArm


@dataclass(frozen=True)
class RigidStops:
    """N stops of one axis: its speed v, inertia M and gravity's load G, each (N,), all taken as constant.

    With the brake's torque τ after the reaction time t and its own dead time d, and gravity along the motion,

        v₁ = v + G d / M,    travel = v t + (v + v₁) d / 2 + M v₁² / (2 (τ − G))
    """

    v: Array
    M: Array
    G: Array
    reaction: float

    @classmethod
    def of(cls, arm: StudiedArm, joint: str, stops: Sequence[StopCase]) -> RigidStops:
        """Return the figures of a joint in the poses of these stops, at its own speed."""
        along = arm.coupling[:, arm.driven.index(joint)]
        still, a = np.zeros((2, len(along))), np.array([0 * along, along])
        G, both = np.transpose(
            [arm.drive_torque(s.load, s.motion.at(np.zeros(2))[0], still, a, still) @ along for s in stops]
        )
        v = np.array([stop.speed for stop in stops], dtype=float) * arm.axes[joint].speed
        return cls(v, both - G, np.abs(G), arm.study.reaction_time)

    def torque(self, braking: Array, dead: float = 0.0) -> Array:
        """Return (N,) the torque that stops each within the travel `braking` (N,) once it acts."""
        return self.G + self.M * self._onset(dead) ** 2 / (2 * braking)

    def coasting(self, dead: float) -> Array:
        """Return (N,) the travel until the brake acts."""
        return self.v * self.reaction + (self.v + self._onset(dead)) * dead / 2

    def travel(self, torque: float, dead: float) -> Array:
        """Return (N,) the whole travel, which is vast where the torque cannot hold."""
        net = np.maximum(torque - self.G, 1e-9 * torque)
        return np.asarray(self.coasting(dead) + self.M * self._onset(dead) ** 2 / (2 * net))

    def _onset(self, dead: float) -> Array:
        return self.v + self.G * dead / self.M
