"""Joint limits and joint damping: taken from PyBullet while we simulate them, or they would act twice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._model.parts import Joint
from ..._model.robot import Robot
from ..bodies import refresh_joint_info
from ..loading.clean_urdf import NO_LIMIT
from ..loading.readback import Reading
from ..quiet import p

# PyBullet lets a slow body sleep 2 s after it was last woken [s].
WAKE_INTERVAL = 1.0
# What a joint keeps in PyBullet in place of its damping. It does nothing, and can be told from a user's 0.
TOKEN_DAMPING = 2.0**-100


class Takeover:
    """Remembers what each joint had, to simulate it and to give it back."""

    def __init__(self, body: int, client: int) -> None:
        self._body, self._client = body, client
        self._taken: dict[int, Joint] = {}
        self._idle: dict[int, tuple[float, float]] = {}  # Limits that PyBullet reports but does not enforce.
        self._since_woken = 0.0

    def robot(self, reading: Reading) -> Robot:
        """Return the body as it would be without us."""
        files = (reading.described or reading.in_bullet).movable
        joints = []
        for index, reported, file in zip(
            reading.joint_indices, reading.in_bullet.movable, files, strict=True
        ):
            idle = reported.name in reading.idle_limits and not self._was_limited(index)
            now = replace(reported, lower=-math.inf, upper=math.inf) if idle else reported
            before = self._taken.get(index, now)
            limits = now if now.limited else before
            joint = replace(
                now,
                lower=limits.lower,
                upper=limits.upper,
                damping=before.damping if now.damping == TOKEN_DAMPING else now.damping,
                friction=file.friction,
                mimic=file.mimic,
            )
            joints.append(joint)
        defects = reading.described.defects if reading.described else ()
        return replace(reading.in_bullet.with_joints(joints), defects=defects)

    def take(self, reading: Reading) -> None:
        self.wake()
        self._idle.clear()
        self._taken = dict(zip(reading.joint_indices, self.robot(reading).movable, strict=True))
        for (index, joint), reported in zip(self._taken.items(), reading.in_bullet.movable, strict=True):
            self._set(index, joint, damping=TOKEN_DAMPING, lower=-math.inf, upper=math.inf)
            if reported.limited and not joint.limited:
                self._idle[index] = reported.lower, reported.upper

    def keep_awake(self, step: float) -> None:
        """Call before each step, of `step` seconds: a body that falls asleep loses its speed.

        Whether a body may sleep cannot be read, and so could not be given back if it were switched off.
        """
        if self._since_woken + step > WAKE_INTERVAL:
            self.wake()
        self._since_woken += step

    def is_back(self, info: Sequence[Any]) -> bool:
        """Return whether a joint, as `getJointInfo` gives it, has been given damping or limits since."""
        return info[6] != (TOKEN_DAMPING if self._taken[info[0]].damping else 0) or self._has_new_limits(info)

    def give_back(self) -> None:
        """What the user has set meanwhile stands, even if no review has seen it yet."""
        refresh_joint_info(self._client)
        for index, joint in self._taken.items():
            info = p.getJointInfo(self._body, index, self._client)
            lower, upper = info[8:10] if self._has_new_limits(info) else (joint.lower, joint.upper)
            damping = joint.damping if info[6] == TOKEN_DAMPING else info[6]
            self._set(index, joint, damping=damping, lower=lower, upper=upper)
        self._taken.clear()
        refresh_joint_info(self._client)

    def _has_new_limits(self, info: Sequence[Any]) -> bool:
        index, lower, upper = info[0], info[8], info[9]
        limits = lower if lower > -NO_LIMIT else -math.inf, upper if upper < NO_LIMIT else math.inf
        return bool(lower <= upper and limits not in ((-math.inf, math.inf), self._idle.get(index)))

    def _was_limited(self, index: int) -> bool:
        """Once limits were taken from a joint, any that it has are the user's, even if they equal the file's."""
        return index in self._taken and self._taken[index].limited

    def wake(self) -> None:
        p.changeDynamics(
            self._body, -1, activationState=p.ACTIVATION_STATE_WAKE_UP, physicsClientId=self._client
        )
        self._since_woken = 0.0

    def _set(self, index: int, joint: Joint, *, damping: float, lower: float, upper: float) -> None:
        if joint.damping:
            p.changeDynamics(self._body, index, jointDamping=damping, physicsClientId=self._client)
        if joint.limited:
            set_limits(self._body, index, lower, upper, self._client)


def set_limits(body: int, index: int, lower: float, upper: float, client: int) -> None:
    """Set a joint's limits in PyBullet, which takes huge ones for none."""
    p.changeDynamics(
        body,
        index,
        jointLowerLimit=max(lower, -NO_LIMIT),
        jointUpperLimit=min(upper, NO_LIMIT),
        physicsClientId=client,
    )
