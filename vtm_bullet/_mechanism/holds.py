"""The ideal constraints that act: their rows, and the poses they found when they engaged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from .._common.errors import InputError, warn
from .._common.values import Array
from .._model.robot import Robot
from .._model.switches import Restraint
from .._physics.rows import WORLD
from .._physics.tree import BodyRow, ConstraintRow, JointRow, load_row
from .._physics.workspace import MAX_IDEAL_ROWS, Workspace
from .jams import jammed_joints


class Hold(NamedTuple):
    """A row, and what it holds: a point and three axes in the other body's frame (4, 3), or a position at [0, 0]."""

    switch: str | None  # None for a mimic joint, or for a plane
    row: ConstraintRow
    anchor: Array
    implied: bool = False  # by the switch at a singular pose: see `jams.py`


class Holds:
    """Keeps the first group of a workspace's rows."""

    def __init__(self, s: Workspace, robot: Robot, restraints: Mapping[str, Restraint]) -> None:
        self._s, self._joints, self._restraints = s, robot.joint_names, restraints
        self._numbers = {name: k for k, name in enumerate(restraints)}
        self.active: list[Hold] = []  # a new list at each change
        self.locked = s.joint_mask(s.locked)
        for j, joint in enumerate(robot.movable):
            if joint.mimic:
                row = JointRow(j, robot.joint_names.index(joint.mimic.joint), joint.mimic.multiplier)
                self.active.append(Hold(None, row, np.full((4, 3), joint.mimic.offset)))
        self._load()

    def engage(self, switch: str) -> None:
        """Add a switch's rows at the pose of the last evaluation."""
        self._set([*self.active, *self.holds_of(switch)])

    def holds_of(self, switch: str) -> list[Hold]:
        """Return what a switch would hold if it engaged at the pose of the last evaluation."""
        return [self._held(switch, row) for row in self._restraints[switch].rows]

    def keep(self, rows: Sequence[ConstraintRow]) -> list[Hold]:
        """Return holds of no switch, at the pose of the last evaluation."""
        return [Hold(None, row, self._anchor(row)) for row in rows]

    def release(self, switch: str) -> None:
        self._set([hold for hold in self.active if hold.switch != switch])

    def anchor_here(self) -> None:
        """Make the switches hold the pose of the last evaluation."""
        self._set([self._held(hold.switch, hold.row) if hold.switch else hold for hold in self.active])

    def anchors(self) -> dict[str, list[Array]]:
        """Return what each ideal switch that acts holds, in the order in which they engaged."""
        found: dict[str, list[Array]] = {}
        for hold in self.active:
            if hold.switch is not None and not hold.implied:
                found.setdefault(hold.switch, []).append(hold.anchor)
        return found

    def restore(self, anchors: Mapping[str, Sequence[Array]]) -> None:
        """Make the switches act as `anchors` gave them."""
        holds = [hold for hold in self.active if hold.switch is None]
        for name in filter(self._restraints.__contains__, anchors):
            holds += map(Hold, repeat(name), self._restraints[name].rows, anchors[name])
        self._set(holds)

    def use(self, holds: list[Hold]) -> None:
        """Make just these act, whatever the pose."""
        self.active = holds
        self._load()

    def _held(self, switch: str, row: ConstraintRow) -> Hold:
        hold = Hold(switch, row, self._anchor(row))
        if meets := self._restraints[switch].meets:
            hold.anchor[0] = meets
        return hold

    def jacobian(self) -> Array:
        """Return J of all ideal rows at the last evaluation."""
        s = self._s
        return s.J[: s.ideal_end, s.first : s.columns].copy()

    def rows_of(self, switch: str) -> list[int]:
        return [r for r, hold in enumerate(self.active) if hold.switch == switch and not hold.implied]

    def broken(self, tolerance: float) -> Hold | None:
        """Return a hold that the pose of the last evaluation is not on, if there is one."""
        for hold in self.active:
            row, gap = hold.row, self._anchor(hold.row) - hold.anchor
            if isinstance(row, JointRow):
                error = gap[0, 0]
            elif any(row.angular):
                error = np.abs(gap[1:]).max() * row.holonomic
            else:
                error = gap[0] @ row.linear * row.holonomic
            if not abs(error) <= tolerance:
                return hold
        return None

    def _anchor(self, row: ConstraintRow) -> Array:
        s = self._s
        if isinstance(row, JointRow):
            q = s.joint_q
            return np.full((4, 3), q[row.joint] - (0 if row.leader is None else row.ratio * q[row.leader]))
        axes, root = s.axes(row.body), s.root_origin[s.root[row.body]]
        point = s.origin[row.body] + axes @ row.point
        if row.other == WORLD:
            anchor = np.vstack([point + root, axes.T])
        else:
            point += root - s.root_origin[s.root[row.other]] - s.origin[row.other]
            anchor = np.vstack([point, axes.T]) @ s.axes(row.other)
        if any(row.hinge):  # With these in place of the axes, `drift.py` measures only how the hinge tilts.
            anchor[1:] = 2 * np.outer(anchor[1:] @ row.hinge, row.hinge)
        return anchor

    def _set(self, holds: list[Hold]) -> None:
        """Make these act, with the locks that they imply."""
        self.active = [hold for hold in holds if not hold.implied]
        self._load()
        closing = (hold for hold in self.active if isinstance(hold.row, BodyRow) and hold.row.holonomic)
        loops = [hold.switch for hold in closing if hold.switch]
        if not loops or (jammed := jammed_joints(self._s)) is None:
            return
        self.active += [Hold(loops[-1], row, self._anchor(row), True) for row in map(JointRow, jammed)]
        self._load()
        effect = (
            f"{', '.join(self._joints[j] for j in jammed)} cannot move and are locked. The true forces have no bound"
            if jammed
            else "several motions branch off, and which one follows is not determined"
        )
        warn(f'"{loops[-1]}" holds a singular pose, where {effect}. Engage it a little away from there.')

    def _load(self) -> None:
        s = self._s
        if len(self.active) > MAX_IDEAL_ROWS:
            raise InputError(
                f"The engaged switches forbid over {MAX_IDEAL_ROWS} motions. Engage fewer at once."
            )
        self.locked[:] = False
        loops = s.axes_end > s.columns
        for r, (switch, row, anchor, implied) in enumerate(self.active):
            load_row(s, r, row)
            s.row_switch[r] = -1 if implied or switch is None else self._numbers[switch]
            s.anchor[r], s.anchor_x[r], s.anchor_y[r], s.anchor_z[r] = anchor
            if isinstance(row, JointRow) and row.leader is None:
                self.locked[row.joint] = True
            else:
                loops = True
        s.ideal_end = s.tracking_start = s.tracking_end = s.rows = len(self.active)
        s.loops = loops
