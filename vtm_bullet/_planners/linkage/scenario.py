"""From a linkage plan to a scenario: timed joint torques from rest to rest, and switches in the pauses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._common.errors import InputError
from ..._common.values import Array
from ..._model.commands import Command
from ..._model.drives import TorqueTable
from ..._model.mounting import Base
from ..._model.switches import Clamp, KnifeEdge
from ..._scenario.result import Result
from ..._scenario.scenario import MAX_STEPS, Scenario
from ..scaling import scaled_model
from .flows import Segment, joint_inertia

MODEL = "planar_linkage"
HOLDS = {"slide": (), "clamp": ("foot",), "roll": ("wheel1", "wheel2")}
STEP = 0.005
FEWEST_STEPS = 200  # In one segment, however much torque there is.
MOST_PIECES, SPLINE_ERROR = 4096, 1e-8  # Of one segment's torque spline; the error is a share of its peak.


def build_scenario(
    segments: Sequence[Segment], poses: Array, half_length: float, torque_limit: float, pause: float
) -> Scenario:
    """Return the scenario that runs `segments` between `poses` (n + 1, 4), on thin rods of 1 kg/m."""
    times, torques, commands, now = [0.0], [0.0], [], 0.0
    held: tuple[str, ...] = ()
    for segment, angle in zip(segments, poses[:, 3], strict=False):
        wanted = HOLDS[segment.regime]
        at = round(now + pause / 4, 9)
        if wanted != held:
            commands += [Command(at, "engage", name) for name in wanted]
            commands += [Command(at, "release", name) for name in held]
        duration, torque = _timed_torque(segment, angle, half_length, torque_limit)
        knots = np.linspace(now + pause, now + pause + duration, len(torque)).round(12).tolist()
        # A time given twice ends a spline, so that the torque is exactly 0 in a pause.
        times += [knots[0], *knots, knots[-1]]
        torques += [0.0, *torque.tolist(), 0.0]
        now, held = knots[-1], wanted
    if now + pause > MAX_STEPS * STEP:
        raise InputError(f"The run would last {now + pause:.3g} s. Give more torque or a shorter pause.")
    x, y, heading, angle = poses[0]
    first_link = complex(x, y) - _center_from_first_link(heading, angle, half_length)
    return Scenario(
        scaled_model(MODEL, half_length, half_length),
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
            "wheel2": KnifeEdge("link2", point=(half_length, 0.0, 0.0)),
        },
        commands=commands,
        drives={"joint2": TorqueTable(times, torques, interpolation="cubic")},
        regimes=HOLDS,
        actuated=["joint2"],
        plane="xy",
    )


def poses_in(result: Result, half_length: float) -> Array:
    """Return the pose (N, 4) at each sample of a run of the linkage."""
    assert result.base is not None
    angle = result.position[:, 0]
    heading = np.unwrap(2 * np.arctan2(result.base[:, 5], result.base[:, 6]))
    center = result.base[:, :2] @ [1, 1j] + _center_from_first_link(heading, angle, half_length)
    return np.column_stack([center.real, center.imag, heading, angle])


def _center_from_first_link(heading: Any, angle: Any, half_length: float) -> Any:
    return half_length / 2 * (np.exp(1j * heading) + np.exp(1j * (heading + angle)))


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
