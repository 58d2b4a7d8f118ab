"""Running stops, and the figures that are kept of each."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from ..._common.errors import InputError, SimulationError
from ..._common.values import Array
from ..._simulate.sweep.general import StopError
from ..._simulate.sweep.general import run_stops as general_stops
from ..._simulate.sweep.job import Job
from ..cell.travel import tool_length
from ..study.arm import StudiedArm
from .followed import Stopped, followed_stops
from .lanes import lanes_of
from .stop import Along, StopCase, scenario_of

CHUNK = 128

# Why a stop has no figures, by its status.
FLAGS = {
    "moving": "never ends",
    "limit": "hits a joint limit",
    "overload": "is beyond the drives",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Row:
    """What came of a stop. All counts from the stop signal. Unless `status` is "rest", every figure is None.

    Attributes:
        id: Its name in reports, and for `Validation.scenario`.
        category: The stop category.
        joint: For the table: the axis that moves.
        speed: For the table: the share of that axis's speed.
        load: The share of the payload.
        extension: For the table: the share of the tool's greatest reach.
        direction: For the table: 1 or -1.
        trigger: For a program: the time into it [s].
        failed_brake: For a program: the joint whose brake gives no torque, if any.
        status: "rest"; "moving" if it never ends; "limit" if a joint meets its limit; or "overload" if the
            drives cannot stop along the path.
        angle: For the table: the farthest that the axis gets [rad, or m].
        time: For the table: until that axis stays at rest, with the settling time [s].
        rest_time: Until the whole arm stays at rest, likewise [s].
        slip: For the table: the farthest that another joint gets [rad, or m].
        slip_joint: That joint.
        tool_travel: The length of the tool point's path [m].
        travel: The longest path of any part of the arm: of a link's shapes, the payload's or the tool point [m].
        travel_link: The link that has it, or "tool" or "payload".
        joint_travel: By joint: the farthest that it gets.
        brake_energy: By joint: what its brake takes [J].
        peak_torque: By joint: of drive, brake and friction together [N·m, or N].
        holding_margin: The least ratio of holding torque to gravity's, in the poses at the signal and at rest;
            None if no brake is loaded.
        clearance: With keep-out zones: the least distance [m].
        clearance_link: The link that comes so near, or "tool" or "payload".
        clearance_zone: The zone that it comes near.
        clearances: By zone: the least distance [m].
    """

    _stop: StopCase = field(repr=False)
    id: str
    category: int
    joint: str | None
    speed: float | None
    load: float
    extension: float | None
    direction: int | None
    trigger: float | None
    failed_brake: str | None
    status: str
    angle: float | None = None
    time: float | None = None
    rest_time: float | None = None
    slip: float | None = None
    slip_joint: str | None = None
    tool_travel: float | None = None
    travel: float | None = None
    travel_link: str | None = None
    joint_travel: Mapping[str, float] | None = None
    brake_energy: Mapping[str, float] | None = None
    peak_torque: Mapping[str, float] | None = None
    holding_margin: float | None = None
    clearance: float | None = None
    clearance_link: str | None = None
    clearance_zone: str | None = None
    clearances: Mapping[str, float] | None = None
    _nearest: Mapping[Any, tuple[float, str]] = field(default_factory=dict, repr=False)
    _poses: Array | None = field(default=None, repr=False)
    _strays: bool = field(default=False, repr=False)


# Adds to a row what follows from its poses (N, n), one for each step.
Measure = Callable[[Row, Array], Row]


def amended(row: Row, **figures: Any) -> Row:
    """Do as `dataclasses.replace`, whose walk through all the fields was a twentieth of a stop's cost."""
    new = object.__new__(Row)
    vars(new).update(vars(row), **figures)
    return new


def stop_of(row: Row) -> StopCase:
    """Return the stop that was run for a row."""
    return row._stop  # noqa: SLF001


def nearest_of(row: Row) -> Mapping[Any, tuple[float, str]]:
    """Return a stop's least distance and the link that has it, by `Target`: a name, and whether it is a safeguard's."""
    return row._nearest  # noqa: SLF001


def nearest_row(rows: Sequence[Row], target: tuple[str, bool]) -> Row:
    """Return the stop that comes nearest to a target."""
    return min(rows, key=lambda row: nearest_of(row)[target][0])


def poses_of(row: Row) -> Array:
    """Return some poses (N, n) of a program's stop that counts and has ended, at even times."""
    assert row._poses is not None  # noqa: SLF001
    return row._poses  # noqa: SLF001


def strays(row: Row) -> bool:
    """Return whether such a stop leaves the program's path."""
    return row._strays  # noqa: SLF001


def origin(row: Row) -> str:
    """Return where a row is from: "table", "program" or "search"."""
    return "table" if row.joint is not None else "search" if row.trigger is None else "program"


def severity(row: Row) -> float:
    """Return the tool's travel, and infinity for a flagged stop."""
    return math.inf if row.tool_travel is None else row.tool_travel


def farthest_travel(row: Row) -> float:
    """Return the travel of the part that goes farthest, and infinity for a flagged stop."""
    return math.inf if row.travel is None else row.travel


def run_stops(
    arm: StudiedArm,
    stops: Sequence[StopCase],
    bar: tqdm[Any] | None = None,
    measure: Measure | None = None,
    *,
    general: bool = False,
) -> list[Row]:
    """Return a row for each stop; those of categories 1 and 2 must have their ramps.

    Without `measure`, a row knows only its tool's travel. With `general`, none takes the vector lanes.
    """
    rows = {stop: _blank(stop, "overload") for stop in stops if math.isinf(stop.ramp)}
    if bar is not None:
        bar.update(len(rows))
    groups: dict[str, list[StopCase]] = {}
    for stop in (stop for stop in stops if stop not in rows):
        groups.setdefault(repr(stop.changes), []).append(stop)
    for alike in groups.values():
        own = arm.with_values(alike[0].changes)
        for start in range(0, len(alike), CHUNK):
            chunk, ended = alike[start : start + CHUNK], {}
            for stop, ran in zip(
                chunk, [None] * len(chunk) if general else followed_stops(own, chunk), strict=True
            ):
                ended[stop] = ran or simulated(arm, stop)
                if bar is not None and ran is None:
                    bar.update()
            margins = _holding_margins(
                own, {stop: ran for stop, ran in ended.items() if ran.status == "rest"}
            )
            for stop, ran in ended.items():
                row = _row(own, stop, ran, margins.get(stop))
                rows[stop] = measure(row, ran.poses) if measure and row.status == "rest" else row
            if bar is not None:
                bar.update(sum(ran.tool_travel is None for ran in ended.values()))
    return [rows[stop] for stop in stops]


def simulated(arm: StudiedArm, stop: StopCase) -> Stopped:
    """Run a stop on the general path. An error names the study and the stop."""
    paths: list[Array] = []
    try:
        ran = general_stops({0: Job(scenario_of(arm, stop), 1, {})}, paths)
    except (InputError, SimulationError) as error:
        problem = f"stop {stop.id}: {error.problem}" if isinstance(error, StopError) else error
        kind = InputError if isinstance(error, InputError) else SimulationError
        raise kind(f"{arm.study.source or 'The study'}: {problem}") from None
    absorbed = np.array([ran.absorbed[name][0] if name in arm.brakes else 0.0 for name in ran.joints])
    return Stopped(
        str(ran.status[0]),
        float(ran.stop_time[0]),
        ran.joint_stop_time[0],
        ran.joint_travel[0],
        float(ran.tool_travel[0]),
        ran.peak_torque[0],
        absorbed,
        paths[0],
    )


def _holding_margins(arm: StudiedArm, ended: Mapping[StopCase, Stopped]) -> dict[StopCase, float]:
    """Return the margins of the stops in which a brake is loaded."""
    groups: dict[tuple[float, str | None], list[StopCase]] = {}
    for stop in ended:
        groups.setdefault((stop.load, stop.failed_brake), []).append(stop)
    found: dict[StopCase, float] = {}
    for (load, failed), alike in groups.items():
        # The pose at rest alone would flatter a brake that lets the arm sink until it hangs.
        q = np.concatenate([ended[stop].poses[[0, -1]] for stop in alike])[None]
        weight = lanes_of(arm).drive_torque(load, q, *[np.zeros_like(q)] * 3)[0]
        capacity = arm.holding_capacity(arm.holding_torques(failed))
        margins = arm.holding_margin(capacity, weight).reshape(-1, 2).min(axis=1).tolist()
        found |= {stop: margin for stop, margin in zip(alike, margins, strict=True) if margin < math.inf}
    return found


def _blank(stop: StopCase, status: str, **figures: Any) -> Row:
    names = ("id", "category", "joint", "speed", "load", "extension", "direction", "failed_brake")
    trigger = stop.motion.trigger if isinstance(stop.motion, Along) else None
    return Row(
        _stop=stop, trigger=trigger, status=status, **{name: getattr(stop, name) for name in names}, **figures
    )


def _row(arm: StudiedArm, stop: StopCase, ran: Stopped, margin: float | None) -> Row:
    if ran.status != "rest":
        return _blank(stop, ran.status)
    joints, settling = arm.robot.joint_names, 0.0
    travel = dict(zip(joints, ran.joint_travel.tolist(), strict=True))
    if any(axis.settling_times[stop.category] for axis in arm.axes.values()):
        # At the signal and at the reaction, since a program may start or end between them.
        speeds = np.abs(stop.motion.at(np.array([0.0, arm.study.reaction_time]))[1]).max(axis=0)
        settling = float(arm.settling_time(stop.category, speeds))
    tool = tool_length(arm, ran.poses) if ran.tool_travel is None else ran.tool_travel
    energies = dict(zip(joints, ran.absorbed.tolist(), strict=True))
    figures: dict[str, Any] = {
        "rest_time": ran.stop_time + settling,
        "tool_travel": tool,
        "travel": tool,
        "travel_link": "tool",
        "joint_travel": travel,
        "brake_energy": {name: energies[name] for name in arm.brakes},
        "peak_torque": dict(zip(joints, ran.peak_torque.tolist(), strict=True)),
        "holding_margin": margin,
    }
    if stop.joint is not None:
        # Less than a nanoradian is rounding error in a joint that is held.
        others = {name: travel[name] for name in arm.driven if name != stop.joint and travel[name] > 1e-9}
        figures |= {
            "angle": travel[stop.joint],
            # A joint that a drive stops has no event, so its own time is only known to a step.
            "time": min(float(ran.joint_stop_time[joints.index(stop.joint)]), ran.stop_time) + settling,
            "slip": max(others.values(), default=0.0),
            "slip_joint": max(others, key=others.__getitem__, default=None),
        }
    return _blank(stop, "rest", **figures)
