"""What a sweep keeps of each stop."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._common.values import Array
from ..._scenario.scenario import Scenario

STATUSES = ("rest", "moving", "limit")

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stops:
    """Summaries of N stops of a robot with n joints. Times count from the scenario's start.

    A stop whose `status` is not "rest" has no figures: its `position` is NaN and all else is infinite,
    so that it fails any comparison with a limit.

    Attributes:
        joints: The names of the n columns.
        status: (N,): "rest"; "moving" if it has not ended within the scenario's duration; or "limit"
            if a joint met its limit on the way.
        position: (N, n): the pose at full rest.
        stop_time: (N,): since when nothing moves [s].
        joint_stop_time: (N, n): since when each joint stays still [s]; 0 if it never moves.
        joint_travel: (N, n): the farthest that each joint gets from its start [rad, or m].
        tool_travel: (N,): the length of the tool point's path [m].
        tool_displacement: (N,): the straight distance from its start to its end [m].
        peak_torque: (N, n): the largest magnitude of drive, brake and friction together [N·m, or N].
        absorbed: By switch name, (N,): the energy that it took [J].
    """

    joints: tuple[str, ...]
    status: NDArray[np.str_]
    position: Array
    stop_time: Array
    joint_stop_time: Floats
    joint_travel: Floats
    tool_travel: Floats
    tool_displacement: Floats
    peak_torque: Floats
    absorbed: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.status)

    def __repr__(self) -> str:
        counts = ", ".join(f"{np.count_nonzero(self.status == status)} {status}" for status in STATUSES)
        return f"<Stops: {counts}>"


def blank_stops(scenario: Scenario, count: int, precision: DTypeLike) -> Stops:
    """Return room for `count` stops; all but pose and time are kept in `precision`."""
    n = len(scenario.model.joints)
    return Stops(
        joints=scenario.model.joints,
        status=np.empty(count, dtype=np.array(STATUSES).dtype),
        position=np.empty((count, n)),
        stop_time=np.empty(count),
        joint_stop_time=np.empty((count, n), precision),
        joint_travel=np.empty((count, n), precision),
        tool_travel=np.empty(count, precision),
        tool_displacement=np.empty(count, precision),
        peak_torque=np.empty((count, n), precision),
        absorbed={name: np.empty(count, precision) for name in scenario.switches},
    )


def _magnitudes(stops: Stops) -> Iterator[Floats]:
    yield from (stops.stop_time, stops.joint_stop_time, stops.joint_travel, stops.peak_torque)
    yield from (stops.tool_travel, stops.tool_displacement)
    yield from (stops.absorbed[name] for name in sorted(stops.absorbed))


def copy_stops(stops: Stops, rows: Sequence[int], part: Stops) -> None:
    """Copy another's stops into these rows."""
    index = list(rows)
    stops.status[index], stops.position[index] = part.status, part.position
    for table, source in zip(_magnitudes(stops), _magnitudes(part), strict=True):
        table[index] = source


def set_apart(stops: Stops, rows: Any, status: str) -> None:
    """Give these stops a status other than "rest", and no figures."""
    stops.status[rows], stops.position[rows] = status, np.nan
    for table in _magnitudes(stops):
        table[rows] = np.inf
