"""Extremals of the plate-ball problem: strata, exponential map, closed forms, symmetries and Maxwell times."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import OdeSolution, solve_ivp
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation
from scipy.special import ellipeinc, ellipj, ellipk, ellipkinc, elliprf, elliprj

from ..._common import values
from ..._common.errors import FieldError
from ..._common.values import Array

BOUNDARY = 1e-12  # How near to a stratum's edge, as a share of the energy 2r, counts as on it.
LINES = ("C4", "C5", "C7")
POLE = 1e-9  # Within this of r = 1 the formulas for r = 1 are the more accurate ones.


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

    Attributes:
        theta0: The pendulum's angle θ at the start [rad].
        c0: The track's curvature c there, per radius.
        r: The pendulum's stiffness, at least 0.
        alpha: The track's direction where θ = 0 [rad].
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

    def exp(self, t: ArrayLike) -> BallState:
        """Return the exponential map at a time `t` or at several, by integrating the equations."""
        times = _times(t)
        state = self._flow(times.max(initial=0))(times).T
        return BallState(state[..., 2:4], state[..., 4:], state[..., 0], state[..., 1])

    def closed_form(self, t: ArrayLike) -> BallState:
        """Return the same as `exp` from Jacobi's functions; it loses digits very near r = 1 and C3."""
        if self.stratum in (*LINES, "C6"):
            return _circle(self, self.c0 if self.stratum == "C6" else 0.0, _times(t))
        return _elastica(self, _times(t))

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

        def twist(t: Array) -> Array:
            return np.asarray(flow(t)[6] / flow(t / 2)[1])

        def tilt(t: Array) -> Array:
            _, _, x, y, qx, qy, _, _ = flow(t)
            return np.asarray((x * qx + y * qy) / np.sin(flow(t / 2)[0]))

        # Both numerators start very flat, so the scan begins where they rise above rounding.
        grid = np.append(np.arange(unit, until, unit / 50), until)
        return _first_root(twist, grid), None if self.stratum == "C6" else _first_root(tilt, grid)

    def _flow(self, until: float) -> OdeSolution:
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


def _times(t: ArrayLike) -> Array:
    times = values.array(t, () if np.isscalar(t) else (None,), "t")
    if not times.size or times.min() < 0:
        raise FieldError(("t",), "is empty or negative. Give one or more times of at least 0.")
    return times


def _first_root(function: Callable[[Array], Array], grid: Array) -> float | None:
    changes = np.flatnonzero(np.diff(np.sign(function(grid))))
    return brentq(function, *grid[changes[0] : changes[0] + 2], xtol=1e-13) if changes.size else None


class Pendulum(NamedTuple):
    """The pendulum, the track before it is turned by α, and the first Euler angle f₁ of the attitude."""

    theta: Array
    c: Array
    track: Array  # X + iY
    precession: Array | None  # None at r = 1
    near_f2: Array | float  # Continuous, and within π of f₂ at r = 1, where f₂ goes round


def _circle(curve: BallExtremal, c: float, t: Array) -> BallState:
    """Return the state on a circle of curvature `c`, or on a line where that is 0."""
    heading = curve.theta0 + curve.alpha
    z = t * np.sinc(c * t / (2 * np.pi)) * np.exp(1j * (heading + c * t / 2))
    spin = Rotation.from_rotvec(np.multiply.outer(t, [-np.sin(heading), np.cos(heading), -c]))
    position, q = np.stack([z.real, z.imag], axis=-1), (_about("z", c * t) * spin).as_quat()
    return BallState(position, q, curve.theta0 + c * t, np.full_like(t, c))


def _elastica(curve: BallExtremal, t: Array) -> BallState:
    """Return the state in C1, C2 or C3.

    The attitude is the inverse of  Rz(α − f₃(0)) Ry(−f₂(0)) Rz(f₁) Ry(f₂) Rz(f₃ − α),  with
    f₂ = atan2(√(N − c²), c),  f₃ = atan2(r − cos θ, −sin θ)  and  N = 1 + r² + 2H.
    """
    theta0, c0, r, alpha = curve.theta0, curve.c0, curve.r, curve.alpha
    start, times = np.angle(np.exp(1j * theta0)), np.append(0.0, t)
    N = 1 + r**2 + c0**2 - 2 * r * np.cos(start)
    motion = {"C1": _oscillating, "C2": _rotating, "C3": _critical}[curve.stratum]
    theta, c, track, f1, near = motion(start, c0, r, N, times)
    if f1 is None:
        f1, f3 = np.sqrt(N) * times / 2, np.pi - theta / 2
        f2 = near + np.angle((c + 2j * np.sin(theta / 2)) * np.exp(-1j * near))
    else:
        f2 = np.arctan2(np.hypot(r - np.cos(theta), np.sin(theta)), c)
        # The same f₃, written so that it has no jumps.
        around = np.exp(1j * theta)
        f3 = np.pi / 2 + (np.angle(r - around.conj()) if r > 1 else np.pi - theta + np.angle(1 - r * around))
    frame = _about("z", f1) * _about("y", f2) * _about("z", f3 - alpha)
    z = (track - track[0]) * np.exp(1j * alpha)
    state = np.column_stack([z.real, z.imag]), (frame.inv() * frame[0]).as_quat(), theta + theta0 - start, c
    return BallState(*(each[1:] if t.ndim else each[1] for each in state))


def _oscillating(theta0: float, c0: float, r: float, N: float, t: Array) -> Pendulum:
    """C1: sin(θ/2) = k sn v, with k² = (H + r)/2r and v' = √r."""
    w = np.sqrt(r)
    k = np.hypot(np.sin(theta0 / 2), c0 / (2 * w))
    am = _amplitude(ellipkinc(np.arctan2(np.sin(theta0 / 2), c0 / (2 * w)), k**2) + w * t, k**2)
    track = 2 * ellipeinc(am, k**2) / w - t - 2j * k * np.cos(am) / w
    return Pendulum(2 * np.arcsin(k * np.sin(am)), 2 * k * w * np.cos(am), track, _f1(am, k, w, r, N, t), am)


def _rotating(theta0: float, c0: float, r: float, N: float, t: Array) -> Pendulum:
    """C2: θ = ±2 am v, with k² = 2r/(H + r) and v' = √r/k."""
    w, sign = np.sqrt(r), np.sign(c0)
    k = 1 / np.hypot(np.sin(theta0 / 2), c0 / (2 * w))
    am = _amplitude(ellipkinc(sign * theta0 / 2, k**2) + w * t / k, k**2)
    dn = np.sqrt(1 - (k * np.sin(am)) ** 2)
    track = 2 * ellipeinc(am, k**2) / (k * w) - (2 - k**2) * t / k**2 - 2j * sign * dn / (k * w)
    return Pendulum(2 * sign * am, 2 * sign * w / k * dn, track, _f1(am, k, w / k, r, N, t), np.arccos(sign))


def _critical(theta0: float, c0: float, r: float, N: float, t: Array) -> Pendulum:
    """C3: sin(θ/2) = ±tanh v, with v' = √r."""
    w, sign = np.sqrt(r), np.sign(c0)
    v = np.arcsinh(sign * np.tan(theta0 / 2)) + w * t
    tanh, sech = np.tanh(v), 2 * np.exp(-np.logaddexp(v, -v))
    f1 = None if abs(r - 1) < POLE else t + np.arctan(2 * w * tanh / (1 - r))
    track = 2 * (tanh - 1j * sign * sech) / w - t
    return Pendulum(2 * sign * np.arctan2(tanh, sech), 2 * sign * w * sech, track, f1, np.arccos(sign))


def _f1(am: Array, k: float, rate: float, r: float, N: float, t: Array) -> Array | None:
    """Return (√N/2) (t + (1 + r) Π(n; am, k) / (v' (1 − r))), where `rate` is v'."""
    if abs(r - 1) < POLE:
        return None
    n = -4 * (k * rate / (1 - r)) ** 2
    return math.sqrt(N) / 2 * (t + (1 + r) / (rate * (1 - r)) * _third_kind(n, am, k**2))


def _amplitude(v: Array, m: float) -> Array:
    """Return Jacobi's am, unwrapped. SciPy's is sound near m = 1 only within a quarter period."""
    halves = np.round(v / (2 * ellipk(m)))
    return np.asarray(halves * np.pi + ellipj(v - 2 * halves * ellipk(m), m)[3])


def _third_kind(n: float, am: Array, m: float) -> Array:
    """Return Π(n; am) = ∫ da / ((1 − n sin² a) √(1 − m sin² a)) from Carlson's forms."""

    def within_quarter(a: Array | float) -> Array:
        s = np.sin(a)
        x, y = np.cos(a) ** 2, 1 - m * s**2
        return np.asarray(s * elliprf(x, y, 1) + n / 3 * s**3 * elliprj(x, y, 1, 1 - n * s**2))

    halves = np.round(am / np.pi)
    return 2 * halves * within_quarter(np.pi / 2) + within_quarter(am - halves * np.pi)


def _about(axis: str, angle: Array) -> Rotation:
    return Rotation.from_rotvec(np.multiply.outer(angle, np.eye(3)["xyz".index(axis)]))
