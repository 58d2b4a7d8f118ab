"""How far the part of the arm goes that goes farthest.

A path's length is convex in the point that makes it, so the longest is that of a corner of a link's hull. A ball
counts by its centre, since its spin brings it no nearer to anything.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.forms import Form
from .bodies import TOOL, link_solids, tool_solids
from .frames import body_frames, in_world, on_bodies

# Poses that suffice to pick each link's corner.
FEW = 12
_OUTWARD = np.array([each for each in product((-1.0, 0.0, 1.0), repeat=3) if sum(map(abs, each)) in (1, 3)])


class Farthest:
    """The corners of an arm with a payload of the shapes `forms`.

    Attributes:
        lacking: The links without usable shapes. Each counts by its origin and its centre of mass.
    """

    def __init__(self, arm: StudiedArm, forms: Sequence[Form]) -> None:
        self._arm, (links, self.lacking) = arm, link_solids(arm)
        parts: dict[tuple[int, str], list[Array]] = {}
        for body, name, solid in on_bodies(arm, [*tool_solids(arm, forms), *links]):
            parts.setdefault((body, name), []).append(solid.core)
        for name in self.lacking:
            frame, link = arm.robot.frame(name), arm.robot.links[arm.robot.link_index(name)]
            parts[frame.body, name] = [np.array([frame.position, frame.point(link.center)])]
        self._corners = {key: np.vstack(each) for key, each in parts.items()}
        self._tool = next(iter(self._corners))

    def corners(self) -> Array:
        """Return them all (P, 3) but the tool point, each in its body's frame."""
        return np.vstack([*self._corners.values()])[1:]

    def along(self, poses: Array) -> tuple[float, str]:
        """Return the longest path [m] through the poses (N, n), and whose it is. The tool wins a tie."""
        frames, few = body_frames(self._arm, poses), np.linspace(0, len(poses) - 1, FEW).astype(int)
        longest, whose = 0.0, TOOL
        for (body, name), corners in self._corners.items():
            corner = corners[_lengths(in_world(corners, frames[body][..., few])).argmax()]
            if (length := float(_lengths(in_world(corner[None], frames[body]))[0])) > longest * (1 + 1e-9):
                longest, whose = length, name
        return longest, whose

    def beyond_tool(self, poses: Array) -> Array:
        """Return (N,) how much farther than the tool any part goes, in N motions through the poses (K, N, n).

        It is an estimate for many stops at once: from chords, and from the outermost corners alone.
        """
        K, N, n = poses.shape
        frames = body_frames(self._arm, poses.reshape(-1, n).astype(np.float32))
        lengths = {}
        for (body, name), corners in self._corners.items():
            outermost = corners[np.unique((corners @ _OUTWARD.T).argmax(axis=0))]
            steps = np.diff(frames[body].reshape(4, 3, K, N), axis=2)
            moved = in_world(outermost, steps.reshape(4, 3, -1))
            chords = np.sqrt(np.einsum("pik,pik->pk", moved, moved))
            lengths[body, name] = chords.reshape(-1, K - 1, N).sum(axis=1).max(axis=0)
        return np.asarray(np.max(list(lengths.values()), axis=0) - lengths[self._tool], dtype=float)


def _lengths(paths: Array) -> Array:
    return np.asarray(np.linalg.norm(np.diff(paths), axis=1).sum(axis=1))
