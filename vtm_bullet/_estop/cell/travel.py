"""How far the part of the arm goes that goes farthest.

A path's length is convex in the point that makes it, so the longest is that of a corner of a link's hull. A ball
counts by its centre, since its spin brings it no nearer to anything.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.forms import Form
from .bodies import link_solids, tool_solids
from .frames import chain_of, on_bodies


class Farthest:
    """The corners of an arm with a payload of the shapes `forms`.

    Attributes:
        lacking: The links without usable shapes. Each counts by its origin and its centre of mass.
    """

    def __init__(self, arm: StudiedArm, forms: Sequence[Form]) -> None:
        links, self.lacking = link_solids(arm)
        parts: dict[tuple[int, str], list[Array]] = {}
        for body, name, solid in on_bodies(arm, [*tool_solids(arm, forms), *links]):
            parts.setdefault((body, name), []).append(solid.core)
        for name in self.lacking:
            frame, link = arm.robot.frame(name), arm.robot.links[arm.robot.link_index(name)]
            parts[frame.body, name] = [np.array([frame.position, frame.point(link.center)])]
        corners = [np.vstack(each) for each in parts.values()]
        self._names, ends = [name for _, name in parts], np.cumsum([0, *map(len, corners)])
        groups = np.column_stack([[body for body, _ in parts], ends[:-1], ends[1:]]).astype(np.int64)
        spreads = np.array([[*(x.max(axis=0) + x.min(axis=0)) / 2, *np.ptp(x, axis=0) / 2] for x in corners])
        self._chain, self._parts = chain_of(arm), (np.vstack(corners), groups, spreads)

    def corners(self) -> Array:
        """Return them all (P, 3) but the tool point, each in its body's frame."""
        return self._parts[0][1:]

    def along(self, poses: Array, known: float = 0.0) -> tuple[float, str]:
        """Return the longest path [m] through close poses (N, n), and whose it is. The tool's may be `known`."""
        longest = np.array([known])
        (part,) = self._lengthen(poses, np.array([0, len(poses)]), False, longest)
        return float(longest[0]), self._names[max(part, 0)]

    def along_pieces(self, poses: Array, starts: NDArray[np.intp], known: Array) -> Array:
        """Return (N,) the longest paths of N motions, in which the tool's are `known`.

        Motion k has the poses from `starts[k]` to `starts[k + 1]`: the ends and the middles of smooth pieces.
        """
        longest = np.array(known, dtype=float)
        self._lengthen(poses, starts, True, longest)
        return longest

    def _lengthen(
        self, poses: Array, starts: NDArray[np.intp], paired: bool, longest: Array
    ) -> NDArray[np.int64]:
        from .compiled.paths import lengthen  # Imports numba, which reading a study does without.

        ordered = np.array(poses, order="C")
        return lengthen(self._chain, self._parts, ordered, starts.astype(np.int64), paired, longest)
