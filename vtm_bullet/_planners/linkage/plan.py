"""Plans for the two-link mechanism that slides, clamps or rolls: one motor, and any pose in the plane."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._common import values
from ..._common.errors import FieldError, InputError, choices
from ..._common.files import PathLike, write_text
from ..._common.values import Array
from ..._model.model import Model
from ..._scenario.result import Result
from ..._scenario.scenario import Scenario
from ..scaling import scaled_urdf
from .flows import CLAMP, REGIMES, ROLL, SLIDE, Segment, poses
from .primitives import invert
from .scenario import MODEL, build_scenario, poses_in
from .search import Plans, Task, search

METHODS = ("search", "primitives")
JOINT_LIMIT = 2.6
ROLLING_LIMIT = 3.0  # On wheels the joint locks at π, where the inertia that it feels has a pole.
MOST_SPARE = 20
TORQUE_LIMIT, PAUSE = 10.0, 0.2


@dataclass(frozen=True, eq=False)
class LinkagePlan:
    """Moves from rest to rest that take the linkage to its goal.

    Attributes:
        segments: Each has a `regime` and a `joint_change` [rad].
        poses: (x, y, heading, joint angle) at the start and after each of the n segments (n + 1, 4).
        half_length: l [m]; each link is 2l long.
    """

    segments: tuple[Segment, ...]
    poses: Array = field(repr=False)
    half_length: float

    @property
    def joint_travel(self) -> float:
        """The sum of the joint's changes, without their signs [rad]."""
        return math.fsum(abs(segment.joint_change) for segment in self.segments)

    @property
    def peak_joint_angle(self) -> float:
        """The farthest that the joint bends [rad]."""
        return float(np.abs(self.poses[:, 3]).max())

    def scenario(self, *, torque_limit: float = TORQUE_LIMIT, pause: float = PAUSE) -> Scenario:
        """Return a scenario that runs the plan by joint torque and switches alone, on thin rods of 1 kg/m.

        Args:
            torque_limit: The most that the motor gives [N·m]; it sets how long each segment takes.
            pause: The rest before each segment [s]. The switches change a quarter of the way into it.
        """
        torque_limit = values.number(torque_limit, "torque_limit", positive=True)
        pause = values.number(pause, "pause", least=0.001)
        return build_scenario(self.segments, self.poses, self.half_length, torque_limit, pause)

    def save(self, path: PathLike, *, torque_limit: float = TORQUE_LIMIT, pause: float = PAUSE) -> None:
        """Write `scenario()` as a file. Links of another size than the bundled ones get a URDF beside it."""
        scenario = self.scenario(torque_limit=torque_limit, pause=pause)
        if scenario.model.source is None:
            urdf = Path(path).with_suffix(".urdf")
            write_text(urdf, scaled_urdf(MODEL, self.half_length, self.half_length))
            scenario = replace(scenario, model=Model.from_urdf(urdf))
        scenario.save(path)

    def miss(self, result: Result) -> float:
        """Return how far from the goal a run of `scenario()` ends: the largest of four errors [m or rad]."""
        error = poses_in(result, self.half_length)[-1] - self.poses[-1]
        error[2] = math.remainder(error[2], math.tau)
        return float(np.abs(error).max())


def plan_linkage(
    goal: ArrayLike,
    *,
    start: ArrayLike = (0.0, 0.0, 0.0),
    regimes: Sequence[str] = ("slide", "clamp"),
    joint_limit: float | None = None,
    half_length: float = 1.0,
    spare_segments: int = 0,
    method: Literal["search", "primitives"] = "search",
) -> LinkagePlan:
    """Return a plan from `start` to `goal`, both at rest. It holds for any two identical links.

    Args:
        goal: (x, y, heading) of the centre of mass [m] and of link 1 [rad, modulo 2π]. A fourth number is
            the joint angle; without it the joint is straight.
        start: Likewise.
        regimes: Those that the plan may use, from "slide", "clamp" and "roll".
        joint_limit: How far the joint may bend either way [rad]. By default 2.6, or none for the primitives.
        half_length: l [m]; each link is 2l long.
        spare_segments: How many segments beyond the fewest may be spent to cut the joint's travel.
        method: "search" finds few segments and little travel; "primitives" is Bullo and Žefran's planner.

    Raises:
        InputError: An argument is wrong, or the goal cannot be reached; the message says why.
    """
    first, last = _pose(start, "start"), _pose(goal, "goal")
    l = values.number(half_length, "half_length", positive=True)
    allowed = _regimes(regimes)
    if method not in METHODS:
        raise FieldError(("method",), f"is {method!r}. {choices(method, METHODS)}")
    if isinstance(spare_segments, bool) or not isinstance(spare_segments, Integral):
        raise FieldError(("spare_segments",), f"is {spare_segments!r}. Give a whole number.")
    values.number(spare_segments, "spare_segments", least=0, most=MOST_SPARE)
    if joint_limit is None:
        limit = JOINT_LIMIT if method == "search" else math.inf
    else:
        limit = values.number(joint_limit, "joint_limit", positive=True)
    # Seen from the start's axis of symmetry, which sliding and rolling leave as it is.
    axes = first[2] + first[3] / 2, last[2] + last[3] / 2
    task = Task(
        offset=complex(*(last - first)[:2]) * cmath.exp(-1j * axes[0]) / l,
        turn=math.remainder(axes[1] - axes[0], math.tau),
        angles=(first[3], last[3]),
        regimes=allowed,
        limit=min(limit, ROLLING_LIMIT) if ROLL in allowed else limit,
    )
    for name, angle in zip(("start", "goal"), task.angles, strict=True):
        if abs(angle) > task.limit:
            raise FieldError((name,), f"bends the joint by {angle:g} rad. Keep it within ±{task.limit:g}.")
    segments = _searched(task, spare_segments) if method == "search" else _by_primitives(task, spare_segments)
    plan = LinkagePlan(tuple(segments), poses(first, segments, l), l)
    if plan.peak_joint_angle > limit + 1e-9:
        raise InputError(
            f"The primitives bend the joint by {plan.peak_joint_angle:.4g} rad on the way to this goal, "
            f"beyond the limit of {limit:g}. Use the search method."
        )
    return plan


def _searched(task: Task, spare: int) -> list[Segment]:
    if max(abs(task.offset), abs(task.turn), abs(task.angles[1] - task.angles[0])) < task.tolerance:
        return []
    if len(task.regimes) == 1:
        name = REGIMES[task.regimes[0]]
        if not task.reached(Plans(np.array(task.regimes), np.array(task.angles))):
            raise InputError(
                f"The goal cannot be reached with {name} alone: from rest, one regime keeps the mechanism "
                "on one curve, and the goal is not on it. Allow clamp together with slide or roll."
            )
        return [Segment(name, task.angles[1] - task.angles[0])]
    if CLAMP not in task.regimes and max(abs(task.turn), abs(task.offset.real)) > task.tolerance:
        raise InputError(
            "The goal cannot be reached with slide and roll alone. Both treat the two links alike, so the "
            "direction halfway between the links never turns, and the centre of mass never moves along it. "
            f"This goal needs {task.turn:.4g} rad and {task.offset.real:.4g} half-lengths. Allow clamp too."
        )
    return search(task, spare)


def _by_primitives(task: Task, spare: int) -> list[Segment]:
    if task.regimes != (SLIDE, CLAMP):
        raise FieldError(("regimes",), "must be slide and clamp for the primitives. Use the search method.")
    if spare:
        raise FieldError(("spare_segments",), "means nothing for the primitives. Use the search method.")
    steps = invert(task.offset.real, task.offset.imag, task.turn)
    segments = [Segment("slide", -task.angles[0]), *steps, Segment("slide", task.angles[1])]
    return [Segment(regime, float(change)) for regime, change in segments if change]


def _pose(given: Any, name: str) -> Array:
    pose = values.array(given, (None,), name)
    if len(pose) not in (3, 4):
        raise FieldError(
            (name,), f"has {len(pose)} values. Give x, y, heading and, if bent, the joint angle."
        )
    return np.append(pose, 0.0)[:4]


def _regimes(given: Any) -> tuple[int, ...]:
    if not isinstance(given, list | tuple | set | frozenset) or not given:
        raise FieldError(("regimes",), f'is {given!r}. Give a list, such as ["slide", "clamp"].')
    for name in given:
        if name not in REGIMES:
            raise FieldError(("regimes",), f"holds {name!r}. {choices(name, REGIMES)}")
    return tuple(k for k, name in enumerate(REGIMES) if name in given)
