"""Where the two-link mechanism goes from rest, in each regime, and Bullo and Žefran's primitives.

A pose is (x, y, θ₁, θ₂): the centre of mass, the heading of link 1 and the joint angle. Each link is 2l long.
From rest, any torque keeps the mechanism on one line for each regime, whatever the links' mass.
The primitives slide and clamp from a straight joint to a straight joint. Each moves by (along, across)
link 1, for l = 1.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from ..._common.errors import InputError
from ..._common.values import Array

REGIMES = ("slide", "clamp", "roll")
SLIDE, CLAMP, ROLL = range(3)
WIDEST = 2 * math.pi / 3  # The angle of the widest sidestep.
FARTHEST = 10_000

Indices = NDArray[np.intp]
Points = NDArray[np.complex128]  # x + iy


class Segment(NamedTuple):
    """A move from rest to rest.

    Attributes:
        regime: "slide", "clamp" or "roll".
        joint_change: How far the joint turns [rad].
    """

    regime: str
    joint_change: float


class Moves(NamedTuple):
    """What each of n segments does for l = 1.

    Attributes:
        shift: How far the centre of mass moves.
        axis: φ = θ₁ + θ₂/2 after the segment. Only a clamped segment turns it, by half the joint's change.
        by_start: The derivative of `shift` by the joint angle before the segment, at constant φ before it.
        by_end: Likewise by the joint angle after it.
    """

    shift: Points
    axis: Array
    by_start: Points
    by_end: Points


def moves(regimes: Indices, angles: Array, axis: float) -> Moves:
    """Return the moves of `regimes` (..., n) between the joint `angles` (..., n + 1), from φ = `axis`.

    With e(a) = exp(ia), and the joint going from a to b:

        slide   0
        clamp   (e(φ + b − a/2) − e(φ + a/2)) / 2
        roll    −i e(φ) (g(b) − g(a)),    g(b) = atanh(sin(b/2)) − sin(b/2),    |b| < π
    """
    clamped, rolling = regimes == CLAMP, regimes == ROLL
    turn = clamped * np.diff(angles) / 2
    after = axis + np.cumsum(turn, axis=-1)
    half = np.exp(0.5j * angles)
    facing = np.exp(1j * (after - turn))
    tip_before = clamped * facing * half[..., :-1] / 2
    tip_after = tip_before * (half[..., 1:] * half[..., :-1].conj()) ** 2
    shift, by_start, by_end = tip_after - tip_before, -0.5j * (tip_after + tip_before), 1j * tip_after
    if rolling.any():
        g, slope = np.arcsinh(half.imag / half.real) - half.imag, half.imag**2 / (2 * half.real)
        across = -1j * rolling * facing
        shift += across * np.diff(g)
        by_start -= across * slope[..., :-1]
        by_end += across * slope[..., 1:]
    return Moves(shift, after, by_start, by_end)


def poses(start: Array, segments: Sequence[Segment], half_length: float) -> Array:
    """Return the pose (n + 1, 4) at the start and after each of n segments."""
    angles = np.cumsum([start[3], *(segment.joint_change for segment in segments)])
    regimes = np.array([REGIMES.index(segment.regime) for segment in segments])
    made = moves(regimes, angles, start[2] + start[3] / 2)
    position = complex(*start[:2]) + half_length * np.cumsum(made.shift)
    return np.vstack(
        [start, np.column_stack([position.real, position.imag, made.axis - angles[1:] / 2, angles[1:]])]
    )


def joint_inertia(regime: str, angle: Array, half_length: float) -> tuple[Array, Array]:
    """Return the inertia I [kg·m²] that the joint feels and dI/dθ₂, for thin rods of 1 kg/m.

    The torque along the regime's line is  τ = I θ₂'' + (dI/dθ₂) θ₂'² / 2.
    """
    m, l = 2 * half_length, half_length
    J, tangent = m * l**2 / 3, np.tan(angle / 2)
    if regime == "slide":
        return J / 2 + m * l**2 * (1 - np.cos(angle)) / 4, m * l**2 * np.sin(angle) / 4
    if regime == "clamp":
        return np.full_like(angle, J + m * l**2), np.zeros_like(angle)
    return J / 2 + m * l**2 * tangent**2 / 2, m * l**2 * tangent * (1 + tangent**2) / 2


def turn(a: float) -> list[Segment]:
    """Turn by `a`, which moves the mechanism by (0, sin a)."""
    return [Segment("slide", -2 * a), Segment("clamp", 2 * a)]


def forward(a: float) -> list[Segment]:
    """Move by (1 − cos a, 0)."""
    return [Segment("slide", 2 * a), Segment("clamp", -a), Segment("slide", -2 * a), Segment("clamp", a)]


def backward(a: float) -> list[Segment]:
    """Move by (cos a − 1, 0)."""
    return [Segment("clamp", -a), Segment("slide", 2 * a), Segment("clamp", a), Segment("slide", -2 * a)]


def sidestep(a: float) -> list[Segment]:
    """Move by (cos a − cos 2a, 2 sin a (1 − cos a))."""
    return turn(a) + forward(a) + turn(-a)


def invert(x: float, y: float, heading: float) -> list[Segment]:
    """Return a sidestep, steps along the axis and a turn that reach (x, y, heading) from the origin."""

    def across(a: float) -> float:
        return 4 * math.sin(a) * math.sin(a / 2) ** 2

    wanted = y - math.sin(heading)
    if abs(wanted) > across(WIDEST) or abs(x) > FARTHEST:
        raise InputError(
            f"The primitives cannot reach this goal. It is {abs(wanted):.4g} half-lengths to the side and "
            f"{abs(x):.4g} along; they reach {across(WIDEST):.4g} and {FARTHEST}. Use the search method."
        )
    a = brentq(lambda a: across(a) - wanted, -WIDEST, WIDEST, xtol=1e-15, maxiter=500) if wanted else 0.0
    along = x - math.cos(a) + math.cos(2 * a)
    count = math.ceil(abs(along) / 2)
    stride = 2 * math.asin(math.sqrt(abs(along) / (2 * count))) if count else 0.0
    return sidestep(a) + count * (forward if along > 0 else backward)(stride) + turn(heading)
