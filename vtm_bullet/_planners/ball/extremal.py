"""Extremals of the plate-ball problem: strata, exponential map, symmetries and Maxwell times."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from ..._common import values
from ..._common.errors import FieldError
from ..._common.values import Array
from . import closed_form as ball_closed_form

BOUNDARY = 1e-12  # How near to a stratum's edge, as a share of the energy 2r, counts as on it.
LINES = ("C4", "C5", "C7")


class BallState(NamedTuple):
    """Points of an extremal. For N times each field gains a first axis of N.

    Attributes:
        position: The point of contact (2,), in radii.
        orientation: The attitude (4,) as PyBullet reports it, with a sign that is continuous in time.
        theta: The pendulum's angle, not wrapped.
        curvature: The track's curvature, which is the pendulum's speed.
    """

    position: Array
    orientation: Array
    theta: Array
    curvature: Array


@dataclass(frozen=True)
class BallExtremal:
    """A unit ball's track that is shortest over short stretches, from the origin and the identity attitude.

        θ' = c,    c' = −r sin θ,    (x', y') = (cos(θ + α), sin(θ + α))        (Sachkov)

    The speed is 1, so a time is also a length.
    """

    theta0: float
    c0: float
    r: float
    alpha: float

    def __post_init__(self) -> None:
        values.store(self, **{f.name: values.number(getattr(self, f.name), f.name) for f in fields(self)})
        values.number(self.r, "r", least=0)

    @property
    def stratum(self) -> str:
        """C1 (with inflections), C2 (without), C3 (one loop), C6 (circle), or a line: C4, C5, C7."""
        if self.r == 0:
            return "C6" if self.c0 else "C7"
        # The energy H above the bottom and above the top, each without cancelling against r.
        kinetic, half = self.c0**2 / (4 * self.r), self.theta0 / 2
        if kinetic + math.sin(half) ** 2 < BOUNDARY**2:
            return "C4"
        if kinetic + math.cos(half) ** 2 < BOUNDARY**2:
            return "C5"
        if abs(kinetic - math.cos(half) ** 2) < BOUNDARY * min(1, 1e6 * kinetic):
            return "C3"
        return "C1" if kinetic < math.cos(half) ** 2 else "C2"

    def exp(self, t: Any) -> BallState:
        """Return the exponential map at a time or at several, by integrating the equations."""
        times = _times(t)
        state = self._flow(times.max(initial=0))(times).T
        return BallState(state[..., 2:4], state[..., 4:], state[..., 0], state[..., 1])

    def closed_form(self, t: Any) -> BallState:
        """Return the same as `exp` from Jacobi's functions; it loses digits very near r = 1 and C3."""
        times = _times(t)
        if self.stratum in (*LINES, "C6"):
            c = self.c0 if self.stratum == "C6" else 0.0
            position, q = ball_closed_form.circle(self.theta0 + self.alpha, c, times)
            return BallState(position, q, self.theta0 + c * times, np.full_like(times, c))
        return BallState(
            *ball_closed_form.elastica(self.stratum, self.theta0, self.c0, self.r, self.alpha, times)
        )

    def rotated(self, angle: float) -> BallExtremal:
        """Return the extremal whose track is this one turned by `angle` [rad] about the start."""
        return replace(self, alpha=self.alpha + values.number(angle, "angle"))

    def reflected(self, which: int, t: float) -> BallExtremal:
        """Return the image of the arc from 0 to `t` under the reflection ε₁, ε₂ or ε₃.

        They take the end (x, y) to (−x, −y), (−x, y) and (x, −y); the first two run the arc backwards.
        """
        if which not in (1, 2, 3):
            raise FieldError(("which",), f"is {which!r}. Give 1, 2 or 3.")
        end = self.exp(values.number(t, "t"))
        theta, c = float(end.theta), float(end.curvature)
        if which == 1:
            return BallExtremal(theta, -c, self.r, self.alpha + math.pi)
        if which == 2:
            return BallExtremal(-theta, c, self.r, math.pi - self.alpha)
        return BallExtremal(-self.theta0, -self.c0, self.r, -self.alpha)

    def maxwell_times(self, *, until: float | None = None) -> tuple[float | None, float | None]:
        """Return the first times at which ε₁ and ε₂, with a rotation, give another arc to the same pose.

        Past either, the extremal is not shortest. They are the first roots of qz(t) / c(t/2) and of
        (x qx + y qy)(t) / sin θ(t/2); the divisors remove the roots at which the image is the same arc.
        ε₃ needs two equations at once, and is not searched. None means no root up to `until`, which is
        by default 40, or less for a track that bends tightly.
        """
        unit = 1 / math.sqrt(1 + self.c0**2 + 4 * self.r)  # No bend has a smaller radius.
        until = min(40, 200 * unit) if until is None else values.number(until, "until", positive=True)
        if self.stratum in LINES:
            return None, None
        flow = self._flow(until)

        def twist(t: Any) -> Any:
            return flow(t)[6] / flow(t / 2)[1]

        def tilt(t: Any) -> Any:
            _, _, x, y, qx, qy, _, _ = flow(t)
            return (x * qx + y * qy) / np.sin(flow(t / 2)[0])

        # Both numerators start very flat, so the scan begins where they rise above rounding.
        grid = np.append(np.arange(unit, until, unit / 50), until)
        return _first_root(twist, grid), None if self.stratum == "C6" else _first_root(tilt, grid)

    def _flow(self, until: float) -> Callable[[Any], Array]:
        """Return (θ, c, x, y, qx, qy, qz, qw) as a function of time."""
        r = 0.0 if self.stratum in LINES else self.r  # Rounding would topple the upright pendulum.

        def rates(_: float, state: Array) -> list[float]:
            theta, c, _x, _y, qx, qy, qz, qw = state
            u1, u2 = math.cos(theta + self.alpha), math.sin(theta + self.alpha)
            spin = u1 * qz - u2 * qw, u1 * qw + u2 * qz, -u1 * qx - u2 * qy, u2 * qx - u1 * qy
            return [c, -r * math.sin(theta), u1, u2, *(each / 2 for each in spin)]

        start = [self.theta0, self.c0, 0, 0, 0, 0, 0, 1]
        span = (0, max(until, 1e-9))
        return solve_ivp(rates, span, start, "DOP853", rtol=1e-13, atol=1e-15, dense_output=True).sol


def _times(t: Any) -> Array:
    times = values.array(t, () if np.isscalar(t) else (None,), "t")
    if not times.size or times.min() < 0:
        raise FieldError(("t",), "is empty or negative. Give one or more times of at least 0.")
    return times


def _first_root(function: Callable[[Any], Any], grid: Array) -> float | None:
    changes = np.flatnonzero(np.diff(np.sign(function(grid))))
    return brentq(function, *grid[changes[0] : changes[0] + 2], xtol=1e-13) if changes.size else None
