"""How far the part of the arm goes that goes farthest.

A path's length is convex in the point that makes it, so the longest is that of a corner of a link's hull. A ball
counts by its centre, since its spin brings it no nearer to anything.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from ..._simulate.sweep.trails import Trails, no_trails
from ..study.arm import StudiedArm
from ..study.forms import Form
from .bodies import TOOL, link_solids, tool_solids
from .frames import chain_of, on_bodies


class Farthest:
    """The corners of an arm with a payload of the shapes `forms`.

    Attributes:
        lacking: The links without usable shapes. Each counts by its origin and its centre of mass.
    """

    def __init__(self, arm: StudiedArm, forms: Sequence[Form]) -> None:
        links, self.lacking = link_solids(arm)
        parts: dict[tuple[int, str], list[Array]] = {}
        (body, _, point), *others = on_bodies(arm, [*tool_solids(arm, forms, varied=False), *links])
        for other, name, solid in others:
            parts.setdefault((other, name), []).append(solid.core)
        for name in self.lacking:
            frame, link = arm.robot.frame(name), arm.robot.links[arm.robot.link_index(name)]
            parts[frame.body, name] = [np.array([frame.position, frame.point(link.center)])]
        keys, corners = [(body, TOOL), *parts], [point.core, *map(np.vstack, parts.values())]
        self._names, ends = [name for _, name in keys], np.cumsum([0, *map(len, corners)])
        groups = np.column_stack([[each for each, _ in keys], ends[:-1], ends[1:]]).astype(np.int64)
        spreads = np.array([[*(x.max(axis=0) + x.min(axis=0)) / 2, *np.ptp(x, axis=0) / 2] for x in corners])
        self._chain, self._parts = chain_of(arm), (np.vstack(corners), groups, spreads)

    def corners(self) -> Array:
        """Return them all (P, 3) but the tool point, each in its body's frame."""
        return self._parts[0][1:]

    def along(self, poses: Array, known: float = 0.0) -> tuple[float, str]:
        """Return the longest path [m] through close poses (N, n), and whose it is. The tool's may be `known`."""
        longest = np.array([known])
        (part,) = self._lengthen(
            np.require(poses, requirements=("C", "W")), np.array([0, len(poses)]), False, longest
        )
        return float(longest[0]), self._names[max(part, 0)]

    def straight(self, first: Array, last: Array, *, tool_only: bool = False) -> Array:
        """Return (N,) the longest paths, as the joints go evenly from the `first` poses (N, n) to the `last`."""
        return self.onwards(first, last, no_trails(*first.shape), np.zeros(len(first)), tool_only=tool_only)

    def onwards(
        self, first: Array, last: Array, trails: Trails, known: Array, *, tool_only: bool = False
    ) -> Array:
        """Return `straight` for motions that then go on along their `trails`. The tool's lengths are `known`."""
        from .compiled.paths import paired_poses

        longest = np.array(known, dtype=float)
        poses, starts = paired_poses(np.array(first, order="C"), np.array(last, order="C"), *trails)
        self._lengthen(poses, starts, True, longest, tool_only=tool_only)
        return longest

    def _lengthen(
        self,
        poses: Array,
        starts: NDArray[np.int64],
        paired: bool,
        longest: Array,
        *,
        tool_only: bool = False,
    ) -> NDArray[np.int64]:
        from .compiled.paths import lengthen  # Imports numba, which reading a study does without.

        points, groups, spreads = self._parts
        parts = points, groups[:1] if tool_only else groups, spreads
        return lengthen(self._chain, parts, poses, starts, paired, longest)


class _ToolPath:
    """An arm's tool point alone, which needs no shapes."""

    def __init__(self, arm: StudiedArm) -> None:
        frame = arm.robot.frame(arm.tool)
        point = np.array([frame.point(arm.study.tool_point)])
        self.chain, self.parts = (
            chain_of(arm),
            (point, np.array([[frame.body, 0, 1]]), np.hstack([point, 0 * point])),
        )


def tool_length(arm: StudiedArm, poses: Array) -> float:
    """Return the length of the tool point's path [m] through close poses (N, n)."""
    from .compiled.paths import lengthen

    tool, length = arm.kept.get(_ToolPath) or arm.kept.setdefault(_ToolPath, _ToolPath(arm)), np.zeros(1)
    lengthen(tool.chain, tool.parts, poses, np.array([0, len(poses)]), False, length)
    return float(length[0])
