"""Drives: a joint's torque over time, or a reference for it to follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError
from .._common.values import Array, Takes, default
from .._formats.checked import Checked
from .._formats.fields import Choice, Flag, JointQuantity, ListOf, Quantity
from .._formats.units import ANGLE, ANGULAR_ACCELERATION, ANGULAR_SPEED, BANDWIDTH, TIME, TORQUE, Dimension

Samples = Takes[tuple[float, ...], ArrayLike]
OptionalSamples = Takes[tuple[float, ...] | None, ArrayLike | None]

_TIMES = ListOf("The time at each point, rising.", Quantity("", TIME), check=values.unchecked)
_INTERPOLATION = Choice(
    "Linear, the default, or cubic for one spline between each two steps.", ("linear", "cubic")
)


def _at_times(name: str, dimension: Dimension) -> ListOf:
    return ListOf(f"The {name} at each point.", JointQuantity("", dimension), check=values.unchecked)


class Pieces(NamedTuple):
    """A function of time: from `starts[k]` on it is  Σ coefficients[k, i] (t − starts[k])ⁱ."""

    starts: Array  # (K,), rising
    coefficients: Array  # (K, 6)


@dataclass(frozen=True)
class TorqueTable(Checked):
    """A torque over time, which is level before the first time and after the last.

    A time that is given twice makes a step.
    """

    times: Annotated[Samples, _TIMES] = default()
    torques: Annotated[Samples, _at_times("torque", TORQUE)] = default()
    _: KW_ONLY
    interpolation: Annotated[Literal["linear", "cubic"], _INTERPOLATION] = "linear"

    def __post_init__(self) -> None:
        times = _times(self.times, steps=True)
        values.store(self, times=times, torques=_column(self.torques, times, "torques"))
        super().__post_init__()

    @cached_property
    def _pieces(self) -> Pieces:
        t, y = np.array(self.times), np.array(self.torques)
        cuts = [0, *(np.flatnonzero(np.diff(t) == 0) + 1), len(t)]
        runs = [slice(start, end) for start, end in pairwise(cuts) if end - start > 1]
        if self.interpolation == "cubic":
            rows = [_spline(t[run], y[run]) for run in runs]
        else:
            rows = [np.column_stack([y[run][:-1], np.diff(y[run]) / np.diff(t[run])]) for run in runs]
        return _padded(t, y, [t[run][:-1] for run in runs], rows)


@dataclass(frozen=True)
class Track(Checked):
    """Makes a joint follow a reference, and hold its first and last position before and after it.

    The torque comes from inverse dynamics under the switches that act at that moment, for the acceleration

        a = r̈ + 2 ω (ṙ − v) + ω² (r − q),    ω = bandwidth.

    The reference r is a cubic spline; with `velocities` it is a cubic Hermite curve, and with
    `accelerations` too a quintic one. The drive is off while a brake on its joint is fully closed.
    """

    times: Annotated[Samples, _TIMES] = default()
    positions: Annotated[Samples, _at_times("position", ANGLE)] = default()
    _: KW_ONLY
    velocities: Annotated[OptionalSamples, _at_times("velocity", ANGULAR_SPEED)] = default(None)
    accelerations: Annotated[OptionalSamples, _at_times("acceleration", ANGULAR_ACCELERATION)] = default(None)
    bandwidth: Annotated[
        float,
        Quantity(
            "How fast an error dies away; 30 rad/s by default. 0 leaves the feed-forward alone.",
            BANDWIDTH,
            least=0,
        ),
    ] = 30.0
    torque_limit: Annotated[
        float | None, JointQuantity("The most that the drive gives.", TORQUE, least=0)
    ] = None
    until: Annotated[float | None, Quantity("When the drive's power is cut.", TIME, least=0)] = None
    breakaway: Annotated[
        bool, Flag("Whether it adds the torque of static friction, so that the joint never starts late.")
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        times = _times(self.times, steps=False)
        values.store(self, times=times, positions=_column(self.positions, times, "positions"))
        for name in ("velocities", "accelerations"):
            if getattr(self, name) is not None:
                values.store(self, **{name: _column(getattr(self, name), times, name)})
        if self.accelerations is not None and self.velocities is None:
            raise FieldError(("accelerations",), "are given without velocities. Give both.")

    @cached_property
    def _pieces(self) -> Pieces:
        t, y = np.array(self.times), np.array(self.positions)
        if len(t) == 1:
            return _padded(t, y, [], [])
        rows = (
            _spline(t, y) if self.velocities is None else _hermite(t, y, self.velocities, self.accelerations)
        )
        return _padded(t, y, [t[:-1]], [rows])


Drive = float | TorqueTable | Track


def ends_at(drive: Drive) -> float:
    """Return the time from which a drive gives no more torque [s], which may be never."""
    if isinstance(drive, Track):
        return math.inf if drive.until is None else drive.until
    table = drive if isinstance(drive, TorqueTable) else TorqueTable([0], [drive])
    starts, coefficients = pieces(table)
    ends = [*starts[1:].tolist(), math.inf]
    return max([0.0, *(end for end, piece in zip(ends, coefficients, strict=True) if piece.any())])


def pieces(drive: TorqueTable | Track) -> Pieces:
    """Return a drive's torque or reference as polynomials in time."""
    return drive._pieces  # noqa: SLF001


def _times(given: Any, *, steps: bool) -> tuple[float, ...]:
    times = values.array(given, (None,), "times")
    if not len(times):
        raise FieldError(("times",), "is empty. Give at least one time.")
    if times[0] < 0:
        raise FieldError(("times", 0), f"is {times[0]:g}. Give a time of at least 0.")
    gaps = np.diff(times)
    if (wrong := np.flatnonzero(gaps < 0 if steps else gaps <= 0)).size:
        k = int(wrong[0]) + 1
        raise FieldError(("times", k), f"is {times[k]:g} and follows {times[k - 1]:g}. Give rising times.")
    return tuple(times.tolist())


def _column(given: Any, times: Sequence[float], name: str) -> tuple[float, ...]:
    return tuple(values.array(given, (len(times),), name).tolist())


def _spline(t: Array, y: Array) -> Array:
    from scipy.interpolate import CubicSpline  # Slow to import, and most runs have no spline.

    return np.asarray(CubicSpline(t, y).c[::-1].T)


def _hermite(t: Array, y: Array, *derivatives: Sequence[float] | None) -> Array:
    """Return the polynomials that meet the value and the given derivatives at both ends of each interval."""
    known = np.array([y, *(each for each in derivatives if each is not None)]).T
    order = np.arange(known.shape[1])
    powers = np.diff(t)[:, None] ** np.arange(2 * len(order))
    # With time scaled to [0, 1], every interval has the same matrix.
    at_end = np.array([[math.perm(i, d) for i in range(2 * len(order))] for d in order], dtype=float)
    low = known[:-1] * powers[:, order] / np.diag(at_end)
    missing = known[1:] * powers[:, order] - low @ at_end[:, order].T
    high = np.linalg.solve(at_end[:, len(order) :], missing.T).T
    return np.asarray(np.hstack([low, high]) / powers)


def _padded(t: Array, y: Array, starts: list[Array], rows: list[Array]) -> Pieces:
    """Add the level pieces before and after a table."""
    if t[0] > 0:
        starts, rows = [np.zeros(1), *starts], [y[:1, None], *rows]
    starts, rows = [*starts, t[-1:]], [*rows, y[-1:, None]]
    table, k = np.zeros((sum(map(len, rows)), 6)), 0
    for part in rows:
        table[k : k + len(part), : part.shape[1]] = part
        k += len(part)
    return Pieces(np.concatenate(starts), table)
