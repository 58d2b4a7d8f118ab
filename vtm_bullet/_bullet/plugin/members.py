"""The PyBullet bodies that one controller simulates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._common.errors import FieldError, InputError, warn
from ..._common.values import Array
from ..._model.equipment import Equipment, equip
from ..._model.forest import join, joined_state
from ..._model.robot import Robot
from ..._model.singular import generic_pose, singular_joints
from ..._model.start import require_within_limits
from ..bodies import Mark
from ..loading.readback import Reading, read_body
from .state import BodyState, Raw
from .takeover import Takeover

# PyBullet's own limits give way by about this much [rad, or m], so a body that it has moved may be past them.
OVERRUN = 0.01
# A pose that is off by more than this [rad, or m] was moved from outside.
MOVED = 1e-7
_MARK = "vtm_bullet.controller"


class Member:
    """One body. Making this changes nothing in the world. `robot` is the body as it is simulated."""

    def __init__(self, name: str, reading: Reading, equipment: Equipment) -> None:
        self.name, self.body, self.client, self.equipment = name, reading.body, reading.client, equipment
        self.mark = Mark(self.body, self.client, _MARK)
        self.takeover, self.state = Takeover(self.body, self.client), BodyState(reading)
        self.adopt(reading)

    def adopt(self, reading: Reading) -> None:
        self.reading, self.robot = reading, equip(self.takeover.robot(reading), self.equipment)

    def afresh(self) -> Member:
        """Return the same body, read again after it was given back."""
        return Member(self.name, read_body(self.body, self.client), self.equipment)

    def renew(self) -> None:
        """Begin another run with a body that is unchanged. The new mark voids the states that were saved."""
        self.mark = Mark(self.body, self.client, _MARK)
        self.mark.put()
        self.takeover.wake()

    def require_mass(self) -> None:
        """Refuse a body whose forces cannot be recovered."""
        reading = self.reading
        if massless := singular_joints(
            reading.in_bullet, generic_pose(self.robot), floating=reading.floating
        ):
            mend = (
                " ".join(reading.concerns) or "Give its links an inertia, or load the robot with load_urdf."
            )
            raise InputError(
                f"In PyBullet, {massless[-1]} of {self.robot.name} moves no mass, "
                f"so the forces on it cannot be found. {mend}"
            )


def forest_of(members: Sequence[Member], *, in_bullet: bool = False) -> Robot:
    """Return the bodies as they are simulated, or as PyBullet has them."""
    robots = {x.name: (x.reading.in_bullet if in_bullet else x.robot, x.reading.floating) for x in members}
    return join(robots.pop(members[0].name)[0], robots)


def state_of(
    members: Sequence[Member], forest: Robot, raws: Sequence[Raw] = ()
) -> tuple[list[float], list[float]]:
    """Return the forest's q and v, from what PyBullet has now or had in `raws`."""
    raws = raws or [member.state.read() for member in members]
    return joined_state(
        forest, [member.state.convert(raw) for member, raw in zip(members, raws, strict=True)]
    )


def within_limits(robot: Robot, q: Array) -> Array:
    """Return joint positions that were set from outside, put onto a limit that they have just overrun."""
    inside = np.clip(q, *robot.limits.T)
    overrun = np.abs(q - inside)
    try:
        require_within_limits(robot, np.where(overrun <= OVERRUN, inside, q))
    except FieldError as error:
        raise InputError(f'Joint "{error.path[-1]}" of {robot.name} {error.problem}') from None
    if overrun.max(initial=0) > MOVED:
        warn(
            f'Joint "{robot.joint_names[overrun.argmax()]}" was {overrun.max():.2g} past its limit, and is put on it.'
        )
    return inside
