"""A study's arm, for sums that need no simulation: where the tool is, and what torque a motion takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._common.values import Array
from ..._model.start import joint_values
from ..._model.switches import holding_torque
from ..._scenario.scenario import Scenario, equipped_robot, tool_link
from ..search.space import variant
from .study import Study


class Arm:
    """The arm of one study, with n joints of which m are driven. `step` replaces the study's.

    Attributes:
        model: With rotors, limits and the full payload.
        up: The unit vector against gravity, or z where there is none.
        driven: The driven joints' columns (m,).
        coupling: G (n, m), such that v = G · (the driven joints' speeds).
    """

    def __init__(self, study: Study, *, step: float | None = None) -> None:
        self.study = study
        self.model = equipped_robot(study._standing)
        weight = np.linalg.norm(study.gravity)
        self.up = -np.array(study.gravity) / weight if weight else np.array([0.0, 0.0, 1.0])
        self.driven = [self.model.joint_names.index(name) for name in study._driven]
        # Column j holds all speeds when joint j moves at 1 with its followers; a follower's own is 0.
        self._following = np.column_stack(
            [joint_values(self.model, {} if j.mimic else {j.name: 1.0}, "v") for j in self.model.movable]
        )
        self.coupling = self._following[:, self.driven]
        self._loaded = {1.0: replace(study._standing, step=step) if step else study._standing}

    def with_values(self, changes: Mapping[str, Any]) -> Arm:
        """Return the arm with other values of the study's inputs, by dotted key, at the same step."""
        if not changes:
            return self
        return Arm(variant(self.study, {**changes, "step": self._loaded[1.0].step}))

    def loaded(self, load: float) -> Scenario:
        """Return the standing arm with this share of the payload."""
        if load not in self._loaded:
            full = self.study.payload
            assert full is not None
            payload = replace(full, mass=load * full.mass, inertia=load * np.array(full.inertia))
            self._loaded[load] = replace(self._loaded[1.0], payload=payload)
        return self._loaded[load]

    def coupled(self, q: Array) -> Array:
        """Return poses (..., n) in which each mimic joint is where its leader puts it."""
        rest = self.study._standing.q
        follows = [joint.mimic is not None for joint in self.model.movable]
        return np.where(follows, rest + (q - rest) @ self._following.T, q)

    def tool(self, q: Array) -> Array:
        """Return the tool point (N, 3) in the world, for poses (N, n)."""
        origin, R = self.model.link_pose(tool_link(self.study._standing), q, base=self.study.base)
        return origin + R @ self.study.tool_point

    def rigid_body_torque(self, load: float, q: Array, v: Array, a: Array) -> Array:
        """Return M a + bias (N, n), rotors and gravity included."""
        model = equipped_robot(self.loaded(load))
        return model.inverse_dynamics(q, v, a, gravity=self.study.gravity, base=self.study.base)

    def holding_margin(self, load: float, q: Array, failed: str | None) -> Array:
        """Return (N,) the least ratio of a working brake's holding torque to gravity's, or infinity."""
        # An ideal lock has no margin to run out of.
        brakes = self.study._brakes.items()
        torques = {name: holding_torque(b) for name, b in brakes if name != failed and b.torque is not None}
        return self.margin(torques, self.rigid_body_torque(load, q, 0 * q, 0 * q))

    def margin(self, torques: Mapping[str, Any], gravity: Array) -> Array:
        """Return (N,) the least ratio of holding `torques`, one or (N,) by joint, to `gravity`'s (N, n)."""
        shares, joints = np.abs(self.coupling), self.model.joint_names
        braked = [name in torques for name in joints] @ shares > 0
        holding = (
            np.stack(np.broadcast_arrays(*(torques.get(name, 0.0) for name in joints)), axis=-1) @ shares
        )
        weight = np.abs(gravity @ self.coupling)
        loaded = braked & (weight > 1e-9 * holding)
        return np.divide(holding, weight, out=np.full_like(weight, np.inf), where=loaded).min(axis=1)
