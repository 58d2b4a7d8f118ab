"""The stops between two triggers. Where stops leave the path, triggers are added until those lie between too."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..._common.values import Array
from ..cell.bodies import carried_solids
from ..cell.frames import body_frames, box_about, by_body, in_world
from ..study.arm import StudiedArm
from .rows import Row, amended, poses_of, stop_of, strays
from .stop import ramp_state

# A stop between two others may lie this far [m] from where theirs put it.
BETWEEN = 0.002
# Triggers come no closer together than the first [s], and no farther apart than the second while the arm moves.
CLOSEST, FARTHEST = 0.004, 0.15
# A stop's poses are kept this far apart [s].
KEPT_APART = 0.004
# A driven stop that ends this near to its ramp's end [rad, or m] has kept to the path.
ON_PATH = 2e-5
# How many peaks of a figure are looked into at once, and a slope that stands for an unknown one.
PEAKS, STEEPEST = 3, 1e6


def with_poses(arm: StudiedArm, row: Row, poses: Array) -> Row:
    """Return a row that keeps some of its poses (N, n), and knows whether they leave the program's path."""
    stop, stride = stop_of(row), max(1, int(KEPT_APART / arm.study.step + 1e-9))
    off = not stop.category
    if stop.category:
        planned = ramp_state(arm.with_values(stop.changes), stop.motion, stop.ramp, np.ones(1), stop.lead)[0]
        off = bool(np.abs(poses[-1] - planned).max() > ON_PATH)
    return amended(row, _poses=np.concatenate([poses[:-1:stride], poses[-1:]]), _strays=off)


def sheet_of(rows: Sequence[Row]) -> Array:
    """Return the poses (K, T, n) of stops at the same times after their signals."""
    paths = [poses_of(row) for row in rows]
    sheet = np.empty((len(paths), max(map(len, paths)), paths[0].shape[1]))
    for own, path in zip(sheet, paths, strict=True):
        own[: len(path)], own[len(path) :] = path, path[-1]
    return sheet


class Gaps:
    """Finds where neighbouring stops of one arm differ too much."""

    def __init__(self, arm: StudiedArm) -> None:
        self._arm = arm
        self._boxes = {body: box_about(each) for body, each in by_body(arm, carried_solids(arm)).items()}

    def triggers(self, rows: Sequence[Row], speed: float) -> list[float]:
        """Return the triggers to add among stops of one case and one load, which are in order."""
        times = np.array([row.trigger for row in rows])
        spans, sheet = np.diff(times), sheet_of(rows)
        wide = np.zeros(len(spans), dtype=bool)
        for k in np.flatnonzero(spans > FARTHEST / speed).tolist():
            wide[k] = np.ptp(stop_of(rows[k]).motion.at(np.linspace(0, spans[k], 64))[0], axis=0).max() > 1e-4
        if len(rows) > 2:
            share = (spans[:-1] / (spans[:-1] + spans[1:]))[:, None, None]
            off = self._apart(sheet[1:-1], (1 - share) * sheet[:-2] + share * sheet[2:])
            # The change of slope at each trigger. One corner between two of them would put the middle this far off;
            # an even bend puts it a quarter as far.
            bends = np.pad(off * (1 / spans[:-1] + 1 / spans[1:]), 1, mode="edge")
            wide |= spans * bends[:-1] * bends[1:] > BETWEEN * (bends[:-1] + bends[1:])
        else:
            wide |= self._apart(sheet[:-1], sheet[1:]) > BETWEEN
        wide &= np.array([strays(a) or strays(b) for a, b in pairwise(rows)], dtype=bool)
        return list((times[:-1] + spans / 2)[wide & (spans > CLOSEST)])

    def _apart(self, first: Array, second: Array) -> Array:
        """Return (K,) the farthest that any part of the arm is apart in two sets of motions (K, T, n)."""
        K, T, n = first.shape
        a, b = (body_frames(self._arm, each.reshape(-1, n).astype(np.float32)) for each in (first, second))
        apart = [
            np.linalg.norm(in_world(box, a[body] - b[body]), axis=1) for body, box in self._boxes.items()
        ]
        return np.asarray(np.max(apart, axis=(0, 1)).reshape(K, T).max(axis=1), dtype=float)


def hidden_peaks(times: Array, heights: Array, above: float, among: Array) -> list[float]:
    """Return a few times, `among` the gaps between these, at which a figure may rise `above` a height.

    Under a peak, a curve stays below the straight lines that lead into it from either side.
    """
    if len(times) < 3:
        return []
    spans, slopes = np.diff(times), np.diff(heights) / np.diff(times)
    shares = np.linspace(0, 1, 17)[:, None] * spans
    from_left = heights[:-1] + np.append(np.inf, slopes[:-1]).clip(max=STEEPEST) * shares
    from_right = heights[1:] - np.append(slopes[1:], -np.inf).clip(min=-STEEPEST) * (spans - shares)
    tops = np.where(
        (spans > CLOSEST / 8) & (among > 0), np.minimum(from_left, from_right).max(axis=0), -np.inf
    )
    return [float(times[k] + spans[k] / 2) for k in np.argsort(-tops)[:PEAKS] if tops[k] > above]
