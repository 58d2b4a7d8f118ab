"""Velocity jumps of a whole mechanism, with joint limits and ratchets as one-sided constraints."""

from __future__ import annotations

import numpy as np

from .._common.values import Array
from .._model.robot import Robot
from .._physics.dynamics import BASE_V
from .._physics.integrator import REST_SPEED
from .._physics.jump import catch, least_norm_impulse
from .._physics.layout import Mask
from .._physics.sticking import TOUCH
from .._physics.workspace import Workspace


class JointLimits:
    """The joints' limits, and the jumps that they take part in."""

    def __init__(self, s: Workspace, robot: Robot) -> None:
        self._s = s
        self.lower, self.upper = s.lower[s.joints], s.upper[s.joints]
        self.lower[:], self.upper[:] = robot.limits.T
        self.restitution = np.array([joint.restitution for joint in robot.movable])
        # The joints whose limit another solver holds for this step. What is left of their impacts is its noise.
        self.carried = np.zeros(len(robot.joint_names), dtype=bool)
        # A ratchet is a limit that its joint always touches.
        self.forward, self.backward = s.joint_mask(s.forward), s.joint_mask(s.backward)
        self._q, self._v = s.joint_q, s.joint_v

    def reached(self) -> tuple[Mask, Mask]:
        """Return the joints on their lower and on their upper limit."""
        return self._q <= self.lower + TOUCH, self._q >= self.upper - TOUCH

    def touching(self) -> tuple[Mask, Mask]:
        """Return the joints that cannot move down, and those that cannot move up."""
        low, high = self.reached()
        return low | self.forward, high | self.backward

    def clip(self, movable: Mask) -> None:
        """Put back a joint that the search for an event left just past its limit."""
        self._q[movable] = np.clip(self._q, self.lower, self.upper)[movable]

    def striking(self) -> Mask:
        """Return the joints that move into a limit that they touch."""
        low, high = self.touching()
        return low & (self._v < -REST_SPEED) | high & (self._v > REST_SPEED)

    def rebound(self, striking: Mask) -> float | None:
        """Return the restitution of an impact, or None for one too slight to resolve.

        Bounces shrink without end, so they are cut off at a height of about `TOUCH`. Joints that strike in
        the same instant share the least of their restitutions, since unequal ones can add energy. One that
        is on both its limits has no room to bounce.
        """
        if self.carried[striking].all():
            return None
        low, high = self.touching()
        e = float((self.restitution * ~(low & high | self.forward | self.backward))[striking].min())
        v, a = self._v[striking], self._s.a[self._s.joints][striking]
        height = TOUCH / max(1 - e * e, 0.01)
        return None if (v * v <= 2 * height * a * np.sign(v)).all() else e

    def jump(
        self, M: Array, J: Array, *, restitution: float | None, naive: bool, push: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """Return v⁺, and the impulses on the ideal rows `J` and on each joint's limit.

            v⁺ = P v + e (P v − v),    P v = the nearest allowed velocity in the metric M.

        The naive rule measures nearness without M, which sets a locked joint's speed to zero and leaves the rest.
        With no `restitution`, the limits catch all that is slow, or joints would chatter against them in turn.
        `push` is the impulse of the contacts on the way to P v.
        """
        first = self._s.first
        v, unit = self._s.velocity[first:], np.eye(len(M))[BASE_V - first :][: len(self._v)]
        low, high = self.touching()
        caught = np.zeros_like(low)
        if restitution is None:
            caught = (low | high) & (np.abs(self._v) <= 10 * np.abs(self._v[self.striking()]).max())
        elif restitution:
            # A bounce would reverse a joint that is leaving its limit; if it is turned back, it strikes in its turn.
            low, high = low & (self._v <= REST_SPEED), high & (self._v >= -REST_SPEED)
        stops = np.vstack([unit[low & ~caught], -unit[high & ~caught]])
        pushed = v if push is None else v + np.linalg.solve(M, push)
        plastic = catch(np.eye(len(M)) if naive else M, np.vstack([J, unit[caught]]), stops, pushed)
        after = plastic + (restitution or 0.0) * (plastic - v)

        pushing = (low | high) & (np.abs(unit @ plastic) <= REST_SPEED)
        impulse = least_norm_impulse(
            np.vstack([J, unit[pushing]]), M @ (after - v - (1 + (restitution or 0.0)) * (pushed - v))
        )
        on_limits = np.zeros(len(low))
        on_limits[pushing] = impulse[len(J) :]
        return after, impulse[: len(J)], on_limits
