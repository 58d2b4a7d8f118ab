"""Plans for the two-link mechanism that slides, clamps or rolls: one motor, and any pose in the plane."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._common import values
from ..._common.errors import FieldError, InputError, choices
from ..._common.files import PathLike, writing_together
from ..._common.values import Array
from ..._model.commands import Command
from ..._model.drives import TorqueTable
from ..._model.mounting import Base
from ..._model.switches import Clamp, KnifeEdge
from ..._scenario.result import Result
from ..._scenario.scenario import MAX_STEPS, Scenario
from ..scaling import save_scaled, scaled_model
from .flows import CLAMP, REGIMES, ROLL, SLIDE, Points, Segment, invert, joint_inertia, poses
from .search import Task, search

METHODS = ("search", "primitives")
JOINT_LIMIT = 2.6
ROLLING_LIMIT = 3.0  # On wheels the joint locks at π, where the inertia that it feels has a pole.
MOST_SPARE = 20
TORQUE_LIMIT, PAUSE = 10.0, 0.2
MODEL = "planar_linkage"
HOLDS = {"slide": (), "clamp": ("foot",), "roll": ("wheel1", "wheel2")}
STEP = 0.005
FEWEST_STEPS = 200  # In one segment, however much torque there is.
MOST_PIECES, SPLINE_ERROR = 4096, 1e-8  # Of one segment's torque spline; the error is a share of its peak.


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
        l = self.half_length
        times, torques, commands, now = [0.0], [0.0], [], 0.0
        held: tuple[str, ...] = ()
        for segment, angle in zip(self.segments, self.poses[:, 3], strict=False):
            wanted = HOLDS[segment.regime]
            at = round(now + pause / 4, 9)
            if wanted != held:
                commands += [Command(at, "engage", name) for name in wanted]
                commands += [Command(at, "release", name) for name in held]
            duration, torque = _timed_torque(segment, angle, l, torque_limit)
            knots = np.linspace(now + pause, now + pause + duration, len(torque)).round(12).tolist()
            # A time given twice ends a spline, so that the torque is exactly 0 in a pause.
            times += [knots[0], *knots, knots[-1]]
            torques += [0.0, *torque.tolist(), 0.0]
            now, held = knots[-1], wanted
        if now + pause > MAX_STEPS * STEP:
            raise InputError(f"The run would last {now + pause:.3g} s. Give more torque or a shorter pause.")
        x, y, heading, angle = self.poses[0]
        first_link = complex(x, y) - _center_from_first_link(heading, angle, l).item()
        return Scenario(
            scaled_model(MODEL, l, l),
            description="A planned gait of the two-link mechanism, driven by joint torque and switches alone.",
            duration=round(now + pause, 9),
            step=STEP,
            gravity=(0.0, 0.0, 0.0),
            base=Base(
                floating=True,
                position=(first_link.real, first_link.imag, 0.0),
                orientation=(0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2)),
            ),
            q=[angle],
            switches={
                "foot": Clamp("link1"),
                "wheel1": KnifeEdge("link1"),
                "wheel2": KnifeEdge("link2", point=(l, 0.0, 0.0)),
            },
            commands=commands,
            drives={"joint2": TorqueTable(times, torques, interpolation="cubic")},
            regimes=HOLDS,
            actuated=["joint2"],
            plane="xy",
        )

    def save(self, path: PathLike, *, torque_limit: float = TORQUE_LIMIT, pause: float = PAUSE) -> None:
        """Write `scenario()` as a file. Links of another size than the bundled ones get a URDF beside it."""
        scenario = self.scenario(torque_limit=torque_limit, pause=pause)
        with writing_together():
            if scenario.model.source is None:
                save_scaled(scenario, Path(path), MODEL, self.half_length, self.half_length)
            else:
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
    segments = search(task, spare_segments) if method == "search" else _by_primitives(task, spare_segments)
    plan = LinkagePlan(tuple(segments), poses(first, segments, l), l)
    if plan.peak_joint_angle > limit + 1e-9:
        raise InputError(
            f"The primitives bend the joint by {plan.peak_joint_angle:.4g} rad on the way to this goal, "
            f"beyond the limit of {limit:g}. Use the search method."
        )
    return plan


def _by_primitives(task: Task, spare: int) -> list[Segment]:
    if task.regimes != (SLIDE, CLAMP):
        raise FieldError(("regimes",), "must be slide and clamp for the primitives. Use the search method.")
    if spare:
        raise FieldError(("spare_segments",), "means nothing for the primitives. Use the search method.")
    steps = invert(task.offset.real, task.offset.imag, task.turn)
    segments = [Segment("slide", -task.angles[0]), *steps, Segment("slide", task.angles[1])]
    return [Segment(regime, float(change)) for regime, change in segments if change]


def _pose(given: ArrayLike, name: str) -> Array:
    pose = values.array(given, (None,), name)
    if len(pose) not in (3, 4):
        problem = f"has {len(pose)} values. Give x, y, heading and, if bent, the joint angle."
        raise FieldError((name,), problem)
    return np.append(pose, 0.0)[:4]


def _regimes(given: object) -> tuple[int, ...]:
    if not isinstance(given, list | tuple | set | frozenset) or not given:
        raise FieldError(("regimes",), f'is {given!r}. Give a list, such as ["slide", "clamp"].')
    for name in given:
        if name not in REGIMES:
            raise FieldError(("regimes",), f"holds {name!r}. {choices(name, REGIMES)}")
    return tuple(k for k, name in enumerate(REGIMES) if name in given)


def poses_in(result: Result, half_length: float) -> Array:
    """Return the pose (N, 4) at each sample of a run of the linkage."""
    assert result.base is not None
    angle = result.position[:, 0]
    heading = np.unwrap(2 * np.arctan2(result.base[:, 5], result.base[:, 6]))
    center = result.base[:, :2] @ [1, 1j] + _center_from_first_link(heading, angle, half_length)
    return np.column_stack([center.real, center.imag, heading, angle])


def _center_from_first_link(heading: Array, angle: Array, half_length: float) -> Points:
    return np.asarray(half_length / 2 * (np.exp(1j * heading) + np.exp(1j * (heading + angle))))


def _timed_torque(segment: Segment, start: float, half_length: float, limit: float) -> tuple[float, Array]:
    """Return the duration [s] of a least-jerk move within `limit`, and its torque at evenly spaced knots.

    The torque of a given move falls with the square of its duration.
    """
    s = np.linspace(0, 1, 2 * MOST_PIECES + 1)
    change = segment.joint_change
    angle = start + change * s**3 * (10 - 15 * s + 6 * s**2)
    speed, acceleration = change * 30 * (s * (1 - s)) ** 2, change * 60 * s * (1 - s) * (1 - 2 * s)
    inertia, slope = joint_inertia(segment.regime, angle, half_length)
    torque = inertia * acceleration + slope * speed**2 / 2
    peak = np.abs(torque).max() * (1 + 1e-5)  # It may top out between two samples.
    duration = STEP * max(FEWEST_STEPS, math.ceil(math.sqrt(peak / limit) / STEP))
    # A cubic spline errs by 1/384 of the fourth difference. Nothing corrects that later, so it must be tiny.
    stride = MOST_PIECES // 4
    while stride > 2 and np.abs(np.diff(torque[::stride], 4)).max() / 384 > SPLINE_ERROR * peak:
        stride //= 2
    return duration, torque[::stride] / duration**2
