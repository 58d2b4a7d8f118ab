"""A study's inputs, one value for each of N stops, as `sweep` and the holding margin need them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._common.values import Array
from ..._model.switches import creeping_torque, holding_torque
from ..._scenario.scenario import equipped_robot
from ..._simulate.sweep.job import BRAKE_FIGURES, JOINT_FIGURES
from ..study.arm import Arm
from ..study.study import Study
from .space import brake_key
from .variables import AXES, DRIVEN_ONLY, is_motion


def sweepable(study: Study, key: str) -> bool:
    """Return whether stops of category 0 that differ in this input can run in one `sweep`."""
    by_joint = (each for each, *_ in _by_joint(study))
    return (
        is_motion(key)
        or key.startswith(("payload", "reaction_time"))
        or key.endswith(DRIVEN_ONLY)
        or key in by_joint
    )


def _by_joint(study: Study) -> Iterator[tuple[str, str, str, float]]:
    """Yield the study's key, the argument of `sweep`, the joint, and the factor from one to the other."""
    for joint in study.model.joints:
        axis = study._axis(joint)
        ratio = axis.gear_ratio or 1.0
        yield f"joints.{joint}.motor_inertia", "rotor_inertia", joint, ratio**2
        for figure in JOINT_FIGURES:
            yield f"joints.{joint}.{figure}", figure, joint, 1.0
        for figure in BRAKE_FIGURES:
            geared = axis.motor_brake and figure.endswith("torque")
            yield f"{brake_key(study, joint)}.{figure}", figure, joint, ratio if geared else 1.0


class Batch:
    """The values (N,) in `columns`, by key. What they leave out is as in the arm's study."""

    def __init__(self, arm: Arm, columns: Mapping[str, Array]) -> None:
        self.arm, self.study, self.columns = arm, arm.study, columns
        self.reaction_time = columns.get("reaction_time", arm.study.reaction_time)

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `sweep`, without the start."""
        found: dict[str, Any] = {}
        for key, argument, joint, factor in _by_joint(self.study):
            if key in self.columns:
                found.setdefault(argument, {})[joint] = factor * self.columns[key]
        if any(key.startswith("payload") for key in self.columns):
            mass, center = self._payload()
            found |= {"payload_mass": mass, "payload_center": np.stack(np.broadcast_arrays(*center), axis=-1)}
        return found

    def holding_share(self, q: Array) -> Array:
        """Return (N,) the inverse of the holding margin in the poses (N, n); 0 where no brake is loaded."""
        given = self.arguments()
        holding: dict[str, Any] = {
            j: holding_torque(b) for j, b in self.study._brakes.items() if b.torque is not None
        }
        # A stated holding torque has a column of its own whenever the sliding one has.
        for joint, torque in given.get("torque", {}).items():
            holding[joint] = creeping_torque(self.study._brakes[joint], torque)
        margin = self.arm.margin(holding | given.get("holding_torque", {}), self._weight(q))
        return 1 / margin.clip(1e-9)

    def _payload(self) -> tuple[Any, list[Any]]:
        payload = self.study.payload
        assert payload is not None
        center = [
            self.columns.get(f"payload.center.{a}", x) for a, x in zip(AXES, payload.center, strict=True)
        ]
        return self.columns.get("payload.mass", payload.mass), center

    def _weight(self, q: Array) -> Array:
        """Return gravity's torques (N, n). They are linear in the payload's mass m and in its moment m c."""
        study, payload = self.study, self.study.payload

        def torque(**figures: Any) -> Array:
            model = equipped_robot(replace(study._standing, payload=payload and replace(payload, **figures)))
            return model.inverse_dynamics(q, 0 * q, 0 * q, gravity=study.gravity, base=study.base)

        if payload is None or not any(key.startswith("payload") for key in self.columns):
            return torque()
        mass, center = self._payload()
        bare, unit = torque(mass=0.0), torque(mass=1.0)
        each_kg = unit - bare
        for axis, step, own, stated in zip(AXES, np.eye(3), center, payload.center, strict=True):
            if f"payload.center.{axis}" in self.columns:
                each_kg += (own - stated)[:, None] * (torque(mass=1.0, center=payload.center + step) - unit)
        return bare + np.reshape(mass, (-1, 1)) * each_kg
