"""Takes a mechanism back to time 0 from another state, which is far cheaper than building a new one."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._common.values import Vector
from .._model.singular import require_inertia
from .._physics.joint_laws import friction_capacity
from .mechanism import Mechanism
from .snapshot import Snapshot

# What a run leaves by column in the workspace, and a snapshot does not replace.
_LEFT_OVER = (
    *("peak", "external_force", "reaction", "capacity", "direction", "stuck", "stop_below", "stop_above"),
    *(
        "drive",
        "piece_start",
        "bandwidth",
        "speed_only",
        "breakaway",
        "torque_limit",
        "wanted",
        "unsaturated",
    ),
)
# Far above what `singular.py` takes for no inertia, and far above rounding.
_CLEAR = 1e-10


class Restart:
    """For a mechanism with no drives and no plane, for as long as it has the same robot and switches."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism, s = mechanism, mechanism.s
        self._left_over = [getattr(s, name) for name in _LEFT_OVER] + [s.carried[: s.switches]]
        rubs = (friction_capacity(s, s.joints) > 0).tolist()
        self.rubs = dict(zip(mechanism.robot.joint_names, rubs, strict=True))
        self._clutches = {(True, name): False for name in mechanism.brakes.axis}
        self._queues = len(mechanism.timeline.saved()[1])
        self._M = s.M[s.first : s.columns, s.first : s.columns]  # Its lower triangle.

    def __call__(
        self, position: Sequence[float], velocity: Sequence[float], gravity: Vector, step: float
    ) -> None:
        """Leave the mechanism as a new one with these arguments would be."""
        mechanism, s = self._mechanism, self._mechanism.s
        for each in self._left_over:
            each.fill(0)
        s.position[:], s.velocity[:], s.gravity[:] = position, velocity, gravity
        mechanism.set_step(step)
        s.refresh()
        if not self._is_well_conditioned():
            require_inertia(mechanism.robot, s.mass_matrix())
        joints = zip(self.rubs.items(), s.joint_v.tolist(), strict=True)
        stuck = {(False, name): rubs and speed == 0 for (name, rubs), speed in joints}
        mechanism.restore(
            Snapshot(
                0.0,
                -1.0,
                step,
                bodies={},
                stuck=stuck | self._clutches,
                timeline=({}, [[]] * self._queues),
                acting={},  # So each switch starts afresh.
                anchors={},
                brakes=({}, {}),
                drives={},
                events=(),
            )
        )

    def _is_well_conditioned(self) -> bool:
        """Return True only if `require_inertia` would pass, at a fraction of its cost.

        Scaled to a unit diagonal, M has no eigenvalue below its determinant over e, and its factor gives that.
        """
        try:
            pivots = np.linalg.cholesky(self._M).diagonal().tolist()
        except np.linalg.LinAlgError:
            return False
        masses = self._M.diagonal().tolist()
        determinant = math.prod([pivot * pivot / mass for pivot, mass in zip(pivots, masses, strict=True)])
        return determinant > _CLEAR and min(masses, default=1) > _CLEAR * max(masses, default=1)
