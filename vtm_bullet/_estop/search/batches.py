"""A study's inputs, one value for each of N stops, as `sweep` and the holding margin need them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._common import values
from ..._common.values import Array
from ..._model.switches import following_holding_torque
from ..._physics.joint_laws import friction_torque
from ..._simulate.sweep.fast.arm import END
from ..._simulate.sweep.job import BRAKE_FIGURES, JOINT_FIGURES, Job
from ..stops.lanes import lanes_of
from ..stops.slowing import Rows, Slowing, least_ramps, steady_path
from ..stops.stop import longest_ramp
from ..study.arm import StudiedArm, static_load
from .variables import AXES, DRIVEN_ONLY, is_motion


def sweepable(arm: StudiedArm, key: str) -> bool:
    """Return whether stops that differ in this input can run in the vector lanes together."""
    if is_motion(key) or key.startswith(("payload", "reaction_time")) or key.endswith(DRIVEN_ONLY):
        return True
    return any(key == each for each, *_ in _by_joint(arm))


def _by_joint(arm: StudiedArm) -> Iterator[tuple[str, str, str, float]]:
    """Yield the study's key, the argument of `sweep`, the joint, and the factor from one to the other."""
    for joint, axis in arm.axes.items():
        ratio = axis.given.gear_ratio or 1.0
        yield f"joints.{joint}.motor_inertia", "rotor_inertia", joint, ratio**2
        for figure in JOINT_FIGURES:
            yield f"joints.{joint}.{figure}", figure, joint, 1.0
        for figure in BRAKE_FIGURES:
            geared = axis.given.motor_brake and figure.endswith("torque")
            yield f"{axis.brake_key}.{figure}", figure, joint, ratio if geared else 1.0


class Batch:
    """The values (N,) in `columns`, by key. What they leave out is as in the arm's study."""

    def __init__(self, arm: StudiedArm, columns: Mapping[str, Array]) -> None:
        self.arm, self.columns = arm, columns
        self.reaction_time = columns.get("reaction_time", arm.study.reaction_time)

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `sweep`, without the start."""
        found: dict[str, Any] = {}
        for key, argument, joint, factor in _by_joint(self.arm):
            if key in self.columns:
                found.setdefault(argument, {})[joint] = factor * self.columns[key]
        if any(key.startswith("payload") for key in self.columns):
            mass, center = self._payload()
            found |= {"payload_mass": mass, "payload_center": np.stack(np.broadcast_arrays(*center), axis=-1)}
        return found

    def ramps(self, job: Job, table: Any, q: Array, v: Array) -> Array:
        """Return (N,) the driven ramps of a job's stops, from the poses and speeds (N, n) at the signal."""
        arm, lanes, N = self.arm, lanes_of(self.arm), len(q)

        def by_joint(key: str, stated: list[float | Array]) -> Array:
            own = (
                self.columns.get(f"joints.{name}.{key}", x)
                for name, x in zip(arm.driven, stated, strict=True)
            )
            return np.column_stack([np.broadcast_to(each, N) for each in own])

        axes, common = (
            [arm.axes[name] for name in arm.driven],
            self.columns.get("ramp_time", arm.study.ramp_time or 0.0),
        )
        times = by_joint(
            "ramp_time", [common if x.given.ramp_time is None else x.given.ramp_time for x in axes]
        )
        torques = by_joint("drive_torque", [axis.drive_torque for axis in axes])
        decelerations = by_joint("deceleration", [axis.deceleration for axis in axes])
        masses, friction = lanes.torques.masses(job), table["friction"]

        def torque(rows: Rows, q: Array, v: Array, a: Array, sliding: Array) -> Array:
            rubbing: Array = friction_torque(friction[rows, None], sliding)
            return lanes.torques(masses[rows], q, v, a) - rubbing

        # A slower reaction or slower brakes leave less of the duration for the ramp.
        closing = table["brake_ramp"][..., END].max(axis=1)
        longest = (
            longest_ramp(arm) + arm.study.reaction_time - self.reaction_time + arm.closing_time - closing
        )
        path = steady_path(q + v * np.reshape(self.reaction_time, (-1, 1)), v)
        slowing, speeds = (
            Slowing(arm, path, torque, np.hstack([torques, decelerations]), longest),
            v[:, arm.columns],
        )
        return slowing.shortest(least_ramps(arm, speeds, speeds != 0, times, decelerations))

    def holding_share(self, q: Array) -> Array:
        """Return (N,) the inverse of the holding margin in the poses (N, n); 0 where no brake is loaded."""
        given, brakes = self.arguments(), self.arm.brakes
        following = {j: following_holding_torque(brakes[j], x) for j, x in given.get("torque", {}).items()}
        holding = {**self.arm.holding_torques(), **following, **given.get("holding_torque", {})}
        margin = self.arm.holding_margin(self.arm.holding_capacity(holding), self._static_load(q))
        return np.asarray(1 / margin.clip(1e-9))

    def _payload(self) -> tuple[float | Array, list[float | Array]]:
        payload = self.arm.study.payload
        assert payload is not None
        center = [
            self.columns.get(f"payload.center.{a}", x) for a, x in zip(AXES, payload.center, strict=True)
        ]
        return self.columns.get("payload.mass", payload.mass), center

    def _static_load(self, q: Array) -> Array:
        """Return what must be held (N, n). It is linear in the payload's mass m and in its moment m c."""
        at_rest, payload = self.arm.at_rest, self.arm.study.payload
        if payload is None or not any(key.startswith("payload") for key in self.columns):
            return static_load(at_rest, q)

        def torque(mass: float, step: Array | float = 0.0) -> Array:
            center = values.vector(np.add(payload.center, step))
            return static_load(replace(at_rest, payload=replace(payload, mass=mass, center=center)), q)

        mass, center = self._payload()
        bare, unit = torque(0.0), torque(1.0)
        each_kg = unit - bare
        for axis, step, own, stated in zip(AXES, np.eye(3), center, payload.center, strict=True):
            if f"payload.center.{axis}" in self.columns:
                each_kg += np.reshape(own - stated, (-1, 1)) * (torque(1.0, step) - unit)
        return np.asarray(bare + np.reshape(mass, (-1, 1)) * each_kg)
