"""Inverse dynamics in the vector lanes: what an arm's joints must be given, for many poses at once."""

from __future__ import annotations

from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...._common.values import Array
from ...._lanes.assembly import Fields, assemble, blank_memory, size
from ...._lanes.machine_code import machine_code
from ...._scenario.scenario import Scenario
from ..job import Job
from .arm import CompiledArm
from .runner import fill_arm, fill_varied

# Poses in one row, which share the copying of its masses.
TOGETHER = 5
_SCRATCH: Fields = {"piece_place": (), "piece": (1,)}


class Torques:
    """The torques of a scenario's arm, with at most `MAX_JOINTS` joints on a fixed base. Threads may share it."""

    def __init__(self, scenario: Scenario) -> None:
        self._arm = arm = CompiledArm.of(scenario, drive_ramps=0, curve_corners=0)
        head: Fields = {"outcome": (), **arm.masses}
        row = {**head, "poses": (TOGETHER, 3, arm.n)}
        self._width, self._head = size(row) + size(_SCRATCH), size(head)
        schedule = [partial(_next_pose, arm)] * TOGETHER
        self._code = machine_code(
            f"torques {arm.key}", lambda: assemble(schedule, row, _SCRATCH), announce=False
        )
        self._template = np.zeros(1, [(name, float, shape) for name, shape in head.items()])
        fill_arm(self._template, scenario)

    def masses(self, job: Job) -> Array:
        """Return (N, P) the masses and the joints' laws of each of a job's stops."""
        table = np.tile(self._template.view(float), job.count).view(self._template.dtype)
        fill_varied(table, job, slice(None))
        return table.view(float).reshape(job.count, -1)

    def __call__(self, masses: Array, q: Array, v: Array, a: Array) -> Array:
        """Return (N, K, n) what drives, brakes and friction give together in the motions (N, K, n).

        `masses` has a row for each motion, or one for all.
        """
        N, K, n = q.shape
        whole, rest = divmod(K, TOGETHER)
        rows = np.zeros((N, whole + bool(rest), self._head + TOGETHER * 3 * n))
        rows[..., : self._head] = masses[:, None]
        poses = rows[..., self._head :].reshape(*rows.shape[:2], TOGETHER, 3, n)
        for k, each in enumerate((q, v, a)):
            poses[:, :whole, :, k] = each[:, : K - rest].reshape(N, whole, TOGETHER, n)
            poses[:, whole:, :rest, k] = each[:, None, K - rest :]
        memory = blank_memory(self._width)
        self._code(rows.ctypes.data, N * rows.shape[1], memory.ctypes.data, 0)
        return poses[..., 0, :].reshape(N, rows.shape[1] * TOGETHER, n)[:, :K]


def _next_pose(arm: CompiledArm, m: Any) -> None:
    """Put the first pose's torques in place of its positions, and move it to the end of the row."""
    (q, v, a), n = m.poses[0], arm.n
    s = SimpleNamespace(**vars(m), stage_q=q, stage_v=v, tool_point=np.zeros(3), M=np.zeros((n, n), object))
    arm.evaluate(s)
    torque = [sum((s.M[max(i, k), min(i, k)] * a[k] for k in range(n)), s.bias[i]) for i in range(n)]
    m.poses = [*m.poses[1:], [torque, v, a]]
    m.outcome, m.piece_place = 1.0, -1.0
