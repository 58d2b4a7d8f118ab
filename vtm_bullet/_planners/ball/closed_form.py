"""The plate-ball extremals in closed form. Attitudes are quaternions [x, y, z, w], continuous in time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import ellipeinc, ellipj, ellipk, ellipkinc, elliprf, elliprj

from ..._common.values import Array

POLE = 1e-9  # Within this of r = 1 the formulas for r = 1 are the more accurate ones.


class Swing(NamedTuple):
    """The pendulum, the track before it is turned by α, and the first Euler angle f₁ of the attitude."""

    theta: Array
    c: Array
    track: Array  # X + iY
    precession: Array | None  # None at r = 1
    near_f2: Array | float  # Continuous, and within π of f₂ at r = 1, where f₂ goes round


def circle(heading: float, c: float, t: Array) -> tuple[Array, Array]:
    """Return position and attitude on a circle of curvature `c`, or on a line where that is 0."""
    z = t * np.sinc(c * t / (2 * np.pi)) * np.exp(1j * (heading + c * t / 2))
    spin = Rotation.from_rotvec(np.multiply.outer(t, [-np.sin(heading), np.cos(heading), -c]))
    return np.stack([z.real, z.imag], axis=-1), (_about("z", c * t) * spin).as_quat()


def elastica(
    stratum: str, theta0: float, c0: float, r: float, alpha: float, t: Array
) -> tuple[Array, Array, Array, Array]:
    """Return position, attitude, θ and curvature in C1, C2 or C3.

    The attitude is the inverse of  Rz(α − f₃(0)) Ry(−f₂(0)) Rz(f₁) Ry(f₂) Rz(f₃ − α),  with
    f₂ = atan2(√(N − c²), c),  f₃ = atan2(r − cos θ, −sin θ)  and  N = 1 + r² + 2H.
    """
    start, times = np.angle(np.exp(1j * theta0)), np.append(0.0, t)
    N = 1 + r**2 + c0**2 - 2 * r * np.cos(start)
    swing = {"C1": _swinging, "C2": _whirling, "C3": _looping}[stratum]
    theta, c, track, f1, near = swing(start, c0, r, N, times)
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
    position, q, theta, c = (each[1:] if t.ndim else each[1] for each in state)
    return position, q, theta, c


def _swinging(theta0: float, c0: float, r: float, N: float, t: Array) -> Swing:
    """C1: sin(θ/2) = k sn v, with k² = (H + r)/2r and v' = √r."""
    w = np.sqrt(r)
    k = np.hypot(np.sin(theta0 / 2), c0 / (2 * w))
    am = _amplitude(ellipkinc(np.arctan2(np.sin(theta0 / 2), c0 / (2 * w)), k**2) + w * t, k**2)
    track = 2 * ellipeinc(am, k**2) / w - t - 2j * k * np.cos(am) / w
    return Swing(2 * np.arcsin(k * np.sin(am)), 2 * k * w * np.cos(am), track, _f1(am, k, w, r, N, t), am)


def _whirling(theta0: float, c0: float, r: float, N: float, t: Array) -> Swing:
    """C2: θ = ±2 am v, with k² = 2r/(H + r) and v' = √r/k."""
    w, sign = np.sqrt(r), np.sign(c0)
    k = 1 / np.hypot(np.sin(theta0 / 2), c0 / (2 * w))
    am = _amplitude(ellipkinc(sign * theta0 / 2, k**2) + w * t / k, k**2)
    dn = np.sqrt(1 - (k * np.sin(am)) ** 2)
    track = 2 * ellipeinc(am, k**2) / (k * w) - (2 - k**2) * t / k**2 - 2j * sign * dn / (k * w)
    return Swing(2 * sign * am, 2 * sign * w / k * dn, track, _f1(am, k, w / k, r, N, t), np.arccos(sign))


def _looping(theta0: float, c0: float, r: float, N: float, t: Array) -> Swing:
    """C3: sin(θ/2) = ±tanh v, with v' = √r."""
    w, sign = np.sqrt(r), np.sign(c0)
    v = np.arcsinh(sign * np.tan(theta0 / 2)) + w * t
    tanh, sech = np.tanh(v), 2 * np.exp(-np.logaddexp(v, -v))
    f1 = None if abs(r - 1) < POLE else t + np.arctan(2 * w * tanh / (1 - r))
    track = 2 * (tanh - 1j * sign * sech) / w - t
    return Swing(2 * sign * np.arctan2(tanh, sech), 2 * sign * w * sech, track, f1, np.arccos(sign))


def _f1(am: Array, k: float, rate: float, r: float, N: float, t: Array) -> Array | None:
    """Return (√N/2) (t + (1 + r) Π(n; am, k) / (v' (1 − r))), where `rate` is v'."""
    if abs(r - 1) < POLE:
        return None
    n = -4 * (k * rate / (1 - r)) ** 2
    return np.sqrt(N) / 2 * (t + (1 + r) / (rate * (1 - r)) * _third_kind(n, am, k**2))


def _amplitude(v: Array, m: float) -> Array:
    """Return Jacobi's am, unwrapped. SciPy's is sound near m = 1 only within a quarter period."""
    halves = np.round(v / (2 * ellipk(m)))
    return halves * np.pi + ellipj(v - 2 * halves * ellipk(m), m)[3]


def _third_kind(n: float, am: Array, m: float) -> Array:
    """Return Π(n; am) = ∫ da / ((1 − n sin² a) √(1 − m sin² a)) from Carlson's forms."""

    def within_quarter(a: Array | float) -> Array:
        s = np.sin(a)
        x, y = np.cos(a) ** 2, 1 - m * s**2
        return s * elliprf(x, y, 1) + n / 3 * s**3 * elliprj(x, y, 1, 1 - n * s**2)

    halves = np.round(am / np.pi)
    return 2 * halves * within_quarter(np.pi / 2) + within_quarter(am - halves * np.pi)


def _about(axis: str, angle: Array) -> Rotation:
    return Rotation.from_rotvec(np.multiply.outer(angle, np.eye(3)["xyz".index(axis)]))
