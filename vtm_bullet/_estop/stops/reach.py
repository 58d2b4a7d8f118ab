"""Poses of a given extension: the tool's distance from the arm's own first axis, as a share of the greatest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from ..._common.errors import FieldError
from ..._common.values import Array
from ..study.arm import StudiedArm
from ..study.grippers import held_positions

Cost = Callable[[Array], Array]  # of poses (N, n)

# A pose stays this far from each limit, so that there is room to stop: a share of the range, or an angle.
ROOM_SHARE, ROOM_ANGLE = 0.12, np.pi / 4
EXTENSION_TOLERANCE = 0.005
CANDIDATES, STARTS = 512, 4
# SLSQP's first step is the slope itself, and a long one would leave the start's valley.
SOFTER = 0.02


class Reach:
    """Finds the stretched pose, and folds it. An extension out of reach is refused if the study `stated` it."""

    def __init__(self, arm: StudiedArm, *, stated: bool) -> None:
        self.arm, self.stated = arm, stated
        weight = np.linalg.norm(arm.study.gravity)
        self.up = -np.array(arm.study.gravity) / weight if weight else np.array([0.0, 0.0, 1.0])
        lower, upper = arm.robot.limits.T
        turning = np.array([joint.kind == "revolute" for joint in arm.robot.movable])
        room = np.minimum(ROOM_SHARE * (upper - lower), np.where(turning, ROOM_ANGLE, 1.0))
        # A slide's zero is often an end of its stroke, and its middle has most room.
        stroke = ~turning & np.isfinite(upper - lower)
        middle = np.where(stroke, arm.robot.limits.T, 0.0).mean(axis=0)
        self.neutral = np.clip(middle, lower + room, upper - room)
        for name, position in held_positions(arm.study).items():
            self.neutral[arm.robot.joint_index(name)] = position
        span = np.where(stroke, np.inf, np.pi)
        self.lower = np.maximum(lower + room, self.neutral - span)
        self.upper = np.minimum(upper - room, self.neutral + span)
        self.grid = np.where(turning, np.radians(0.1), 1e-4)
        self.links = {link.joint.name: link for link in arm.robot.links if link.joint}
        self.axes = arm.own_axes
        # A gantry whose wrist only spins the tool has no extension but that of its slides.
        if self._greatest() < 1e-6:
            self.axes = arm.chain
        self.main_axes = [name for name in self.axes if name in arm.main_axes]

    def pose(self, extension: float, index: int) -> Array | None:
        """Return a pose with that extension; `index` is its place in the study's list."""
        stretched = self._stretched
        if extension == 1:
            return stretched
        (tip,), (spoke,) = self.arm.tool_point(stretched[None]), self._spoke(stretched[None])[1]
        full = float(np.linalg.norm(spoke)) or 1.0
        target = tip - (1 - extension) * spoke

        def cost(q: Array, weight: float = 1e3) -> Array:
            # The distance counts most; then that the tool keeps its height, or else rises; then elbow up.
            tool, spoke = self._spoke(q)
            miss = np.linalg.norm(spoke, axis=1) / full - extension
            elbow = self._frame(self.main_axes[-1], q)[0] @ self.up
            off = (tool - target) / full
            sunk = np.minimum(off @ self.up, 0.0)
            return np.asarray(weight * miss**2 + np.sum(off**2, axis=1) + 4 * sunk**2 - 0.05 * elbow / full)

        pose = self._least(cost, stretched, self._places(self.main_axes[1:]), rough=lambda q: cost(q, 50.0))
        reached = np.linalg.norm(self._spoke(pose[None])[1]) / full
        if abs(reached - extension) > EXTENSION_TOLERANCE:
            if not self.stated:
                return None
            problem = (
                f"is {extension:.0%}, but the main axes fold the arm only to {reached:.0%} within their "
                "limits. Leave that extension out, or give its pose under table.poses."
            )
            raise FieldError(("table", "extensions", index), problem)
        return pose

    @cached_property
    def _stretched(self) -> Array:
        """The pose of greatest extension; of equal ones, the most level."""
        scale = self._greatest() or 1.0

        def cost(q: Array) -> Array:
            spoke = self._spoke(q)[1] / scale
            return np.asarray(0.1 * (spoke @ self.up) ** 2 - np.linalg.norm(spoke, axis=1))

        return self._least(cost, self.neutral, self._places(self.axes), rough=cost)

    def _greatest(self) -> float:
        """Return roughly the greatest extension [m]."""
        poses = self._candidates(self.neutral, self._places(self.axes))
        return float(np.linalg.norm(self._spoke(poses)[1], axis=1).max())

    def _places(self, joints: Sequence[str]) -> list[int]:
        return [self.arm.robot.joint_index(name) for name in joints]

    def _frame(self, joint: str, q: Array) -> tuple[Array, Array]:
        """Return a point on a joint's axis, and its direction, both (N, 3)."""
        link = self.links[joint]
        assert link.joint is not None
        origin, rotation = self.arm.robot.link_pose(link.name, q, base=self.arm.study.base)
        return origin, rotation @ link.joint.axis

    def _spoke(self, q: Array) -> tuple[Array, Array]:
        """Return the tool point, and the perpendicular to it from the first axis, both (N, 3)."""
        (origin, axis), tool = self._frame(self.axes[0], q), self.arm.tool_point(q)
        return tool, tool - origin - axis * np.sum(axis * (tool - origin), axis=1, keepdims=True)

    def _candidates(self, start: Array, free: list[int]) -> Array:
        poses = np.tile(start, (CANDIDATES, 1))
        spread = np.random.default_rng(0).random((CANDIDATES, len(free)))
        poses[:, free] = self.lower[free] + spread * (self.upper - self.lower)[free]
        return self.arm.coupled(poses)

    def _least(self, cost: Cost, start: Array, free: list[int], *, rough: Cost) -> Array:
        """Return `start` with the `free` joints set for the least cost, from the best starts by `rough`."""
        if not free:
            return self.arm.coupled(start)
        steps = 1e-5 * np.eye(len(start))[free]

        def placed(x: Array) -> Array:
            pose = start.copy()
            pose[free] = x
            return pose

        def with_slopes(x: Array) -> tuple[float, Array]:
            q = placed(x)
            costs = cost(self.arm.coupled(np.vstack([q, q + steps, q - steps])))
            return SOFTER * costs[0], SOFTER * np.subtract(*np.split(costs[1:], 2)) / 2e-5

        candidates = self._candidates(start, free)
        bounds = list(zip(self.lower[free], self.upper[free], strict=True))
        found = [
            minimize(with_slopes, x, jac=True, method="SLSQP", bounds=bounds, tol=1e-12)
            for x in candidates[np.argsort(rough(candidates))[:STARTS]][:, free]
        ]
        poses = [self._tidied(cost, placed(each.x), free) for each in found]
        # Mirror images are as good as each other: take the one nearest to zero, and then the positive one.
        return min(
            poses, key=lambda q: (cost(q[None])[0].round(4), np.abs(q - start).sum().round(2), -q.sum())
        )

    def _tidied(self, cost: Cost, pose: Array, free: list[int]) -> Array:
        """Return a pose with round numbers, and zeros where it does not matter: the same on every machine."""
        pose[free] = (np.round(pose / self.grid) * self.grid + 0.0)[free]
        pose = np.clip(pose, *self.arm.robot.limits.T)
        for j in free:
            plain = np.where(np.arange(len(pose)) == j, self.neutral, pose)
            before, after = cost(self.arm.coupled(np.array([pose, plain])))
            pose = plain if after <= before + 1e-6 else pose
        return self.arm.coupled(pose)
