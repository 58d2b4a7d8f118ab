"""Links, joints and shapes, in the frames that a URDF uses."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .._common.values import Vector

Matrix = tuple[Vector, Vector, Vector]
Curve = tuple[tuple[float, float], ...]

ORIGIN: Vector = (0.0, 0.0, 0.0)
IDENTITY: Matrix = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
NO_INERTIA: Matrix = (ORIGIN, ORIGIN, ORIGIN)
# Files give a mere frame up to this mass [kg], since some simulators drop a link that has none.
TOKEN_MASS = 0.01


@dataclass(frozen=True)
class Shape:
    """What a link looks like, or what it collides with.

    `size` is a box's three sides, a cylinder's or capsule's radius and length, a sphere's radius, or a
    mesh's three scale factors. `position` and `rotation` (by rows) place it in the link's frame.
    """

    kind: Literal["box", "cylinder", "capsule", "sphere", "mesh"]
    size: tuple[float, ...]
    position: Vector = ORIGIN
    rotation: Matrix = IDENTITY
    mesh: Path | None = None
    color: tuple[float, float, float, float] | None = None
    concave: bool = False


@dataclass(frozen=True)
class Mimic:
    """position = multiplier · (position of `joint`) + offset."""

    joint: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    """Joins a link to its parent. A continuous joint is a revolute one with infinite limits.

    `position` and `rotation` (by rows) place the link's frame in the parent's at zero; `axis` is a unit
    vector in the link's frame.
    """

    name: str
    kind: Literal["revolute", "prismatic", "fixed"]
    position: Vector = ORIGIN
    rotation: Matrix = IDENTITY
    axis: Vector = (1.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    effort: float = math.inf
    speed: float = math.inf
    deceleration: float = math.inf
    jerk: float = math.inf
    damping: float = 0.0
    friction: float = 0.0
    stiffness: float = 0.0
    rest: float = 0.0
    balancer: Curve = ()  # points of position and torque on the joint
    rotor_inertia: float = 0.0
    restitution: float = 0.0
    mimic: Mimic | None = None

    @property
    def limited(self) -> bool:
        return math.isfinite(self.lower) or math.isfinite(self.upper)


@dataclass(frozen=True)
class Link:
    """A rigid link. `inertia` is about `center`, in the link's axes; the root has no parent and no joint.

    `contact` holds the URDF's contact settings, such as ("lateral_friction", 0.8), for PyBullet.
    `unread` holds the shapes that had to be left out, each as "visual" or "collision" and the reason.
    """

    name: str
    parent: int = -1
    joint: Joint | None = None
    mass: float = 0.0
    center: Vector = ORIGIN
    inertia: Matrix = NO_INERTIA
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()
    contact: tuple[tuple[str, float], ...] = ()
    unread: tuple[tuple[str, str], ...] = field(default=(), compare=False)


def as_matrix(rows: object) -> Matrix:
    """Return a 3 by 3 array as the tuples that the parts hold."""
    x, y, z = ((float(a), float(b), float(c)) for a, b, c in rows)  # type: ignore[attr-defined]
    return x, y, z
