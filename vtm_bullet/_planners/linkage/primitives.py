"""Bullo and Žefran's motion primitives for sliding and clamping, and their inversion planner.

Each primitive starts and ends with a straight joint. Its displacement is (along, across) link 1, for l = 1.
"""

from __future__ import annotations

import math

from scipy.optimize import brentq

from ..._common.errors import InputError
from .flows import Segment

WIDEST = 2 * math.pi / 3  # The angle of the widest sidestep.
FARTHEST = 10_000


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
