"""A study's arm in the vector lanes: its inverse dynamics, and what it does once its drives let go."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._common.values import Array
from ..._model.model import model_of, robot_of
from ..._model.switches import Brake
from ..._physics.joint_laws import friction_capacity, friction_torque
from ..._scenario.scenario import Scenario, equipped_robot
from ..._simulate.sweep.fast.coverage import MAX_JOINTS, unmodelled
from ..._simulate.sweep.fast.runner import FastPath
from ..._simulate.sweep.fast.torques import Torques
from ..._simulate.sweep.job import Job, Key
from ..study.arm import StudiedArm
from .stop import power_cut


class ArmLanes:
    """The compiled code for one arm. Each part is compiled when it is first needed."""

    def __init__(self, arm: StudiedArm) -> None:
        self._arm = arm
        self._masses: dict[float, Array] = {}

    @cached_property
    def power_cut(self) -> Scenario:
        """Category 0 from the cut of power, with each joint that never moves locked and free of its leader and limits.

        Compiled code takes neither a mimic joint nor a start on a limit, and a rigid gripper often has both.
        """
        scenario = power_cut(self._arm)
        robot = robot_of(scenario.model)
        still = [
            name for name, row in zip(robot.joint_names, self._arm.coupling, strict=True) if not row.any()
        ]
        freed = (replace(robot.joint(name), mimic=None, lower=-math.inf, upper=math.inf) for name in still)
        return replace(
            scenario,
            model=model_of(robot.with_joints(freed)),
            switches={**scenario.switches, **{name: Brake(name, engaged=True) for name in still}},
            commands=[command for command in scenario.commands if command.switch not in still],
            limits={name: each for name, each in scenario.limits.items() if name not in still},
        )

    @cached_property
    def obstacles(self) -> list[str]:
        """What of the arm the lanes cannot model. With any, its stops take the general path."""
        return unmodelled(self.power_cut)

    @cached_property
    def path(self) -> FastPath:
        return FastPath(Job(self.power_cut, 1, {}), announce=True)

    @cached_property
    def limits(self) -> Array:
        """(2, n) the lower and the upper limits of the joints that can move."""
        return equipped_robot(self.power_cut).limits.T

    @cached_property
    def torques(self) -> Torques:
        return Torques(self._arm.at_rest)

    def masses(self, load: float) -> Array:
        """Return (1, P) what `torques` takes, with this share of the payload."""
        if load not in self._masses:
            self._masses[load] = self.torques.masses(Job(self._arm.at_rest, 1, self.loaded(np.array([load]))))
        return self._masses[load]

    def loaded(self, loads: Array) -> dict[Key, Array]:
        """Return what a `Job` varies, for these shares (N,) of the payload."""
        payload = self._arm.at_rest.payload
        return {("payload_mass",): loads * payload.mass} if payload else {}

    def drive_torque(self, load: float, q: Array, v: Array, a: Array, sliding: Array) -> Array:
        """Return `StudiedArm.drive_torque` for motions (N, K, n)."""
        if (n := q.shape[-1]) > MAX_JOINTS:
            flat = (each.reshape(-1, n) for each in (q, v, a, sliding))
            return self._arm.drive_torque(load, *flat).reshape(q.shape)
        rubbing: Array = friction_torque(friction_capacity(self._arm.robot.laws, ...), sliding)
        return self.torques(self.masses(load), q, v, a) - rubbing


def lanes_of(arm: StudiedArm) -> ArmLanes:
    """Return an arm's compiled code, which it keeps."""
    if (found := arm.kept.get(ArmLanes)) is None:
        found = arm.kept[ArmLanes] = ArmLanes(arm)
    assert isinstance(found, ArmLanes)
    return found
