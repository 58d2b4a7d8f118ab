"""Checks on the numbers that users pass, each failing with the argument's name."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import MISSING, field
from numbers import Integral, Real
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import FieldError

Array = NDArray[np.float64]
Amount = TypeVar("Amount", float, Array)
Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

# The largest number in a file. Far beyond any robot, yet products of several cannot overflow.
MAX_MAGNITUDE = 1e30

Stored = TypeVar("Stored", covariant=True)
Given = TypeVar("Given", contravariant=True)


class Takes(Protocol[Stored, Given]):
    """Tells a type checker that a dataclass's attribute reads as `Stored`, while its argument is a `Given`.

    It is only ever an annotation. Such an attribute needs `= default(...)`, or `= default()` if it is required.
    """

    def __get__(self, instance: object, owner: object) -> Stored: ...

    def __set__(self, instance: object, value: Given) -> None: ...


TakesVector = Takes[Vector, ArrayLike]


def default(value: object = MISSING, *, factory: Callable[[], object] | None = None) -> Any:
    """Return the default of a `Takes` attribute, which a type checker would want to be a descriptor."""
    return field(default_factory=factory) if factory else field(default=value)


def unchecked(value: Any, *path: str | int) -> Any:
    """Return `value` as it is, for a key that its class checks against the others."""
    return value


def number(
    value: Any, *path: str | int, least: float = -math.inf, most: float = math.inf, positive: bool = False
) -> float:
    """Return `value` as a finite float within the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise FieldError(path, f"is {value!r}. Give a finite number.")
    result = float(value)
    if positive and result <= 0:
        raise FieldError(path, f"is {result:g}. Give a number above 0.")
    if not least <= result <= most:
        wanted = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise FieldError(path, f"is {result:g}. Give a number {wanted}.")
    return result


def count(value: Any, *path: str | int) -> int:
    """Return a whole number that is not negative."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise FieldError(path, f"is {value!r}. Give a whole number, from 0 up.")
    return int(value)


def array(value: Any, shape: tuple[int | None, ...], *path: str | int) -> Array:
    """Return a finite copy of `value` with the given shape, where None stands for any length."""

    def wanted() -> str:
        return " by ".join("any number" if size is None else str(size) for size in shape)

    try:
        result = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise FieldError(path, f"is not made of numbers alone. Give {wanted()} of them.") from None
    if result.shape != shape and (
        result.ndim != len(shape) or any(a not in (None, b) for a, b in zip(shape, result.shape, strict=True))
    ):
        found = " by ".join(map(str, result.shape)) or "1"
        raise FieldError(path, f"has {found} values. Give {wanted()}.")
    if not np.isfinite(result).all():
        raise FieldError(path, "holds NaN or infinity. Give finite numbers.")
    return result


def vector(value: Any, *path: str | int) -> Vector:
    """Return three finite numbers."""
    x, y, z = array(value, (3,), *path).tolist()
    return x, y, z


def direction(value: Any, *path: str | int) -> Vector:
    """Return `value` scaled to unit length."""
    x, y, z = vector(value, *path)
    length = math.hypot(x, y, z)
    if length == 0:
        raise FieldError(path, "has no length. Give a direction, such as [0, 1, 0].")
    return x / length, y / length, z / length


def quaternion(value: Any, *path: str | int) -> Quaternion:
    """Return a unit quaternion [x, y, z, w], forgiving rounding but not another kind of list."""
    x, y, z, w = array(value, (4,), *path).tolist()
    length = math.hypot(x, y, z, w)
    if abs(length - 1) > 0.02:
        raise FieldError(path, f"has length {length:.3g}. Give a unit quaternion [x, y, z, w].")
    if abs(length - 1) < 1e-15:  # Scaling again would change the last digit at each save and load.
        return x, y, z, w
    return x / length, y / length, z / length, w / length


def rpy(value: Any, *path: str | int) -> Vector:
    """Return roll, pitch and yaw, refusing more than a turn, which is most likely in degrees."""
    angles = vector(value, *path)
    if abs(largest := max(angles, key=abs)) > math.tau + 1e-4:  # A turn may be rounded up, as 6.2832.
        raise FieldError(
            path,
            f"has {largest:g} rad, which is beyond a full turn of 360 degrees. A bare number is radians: "
            'write degrees as "90 deg" in a file, and as math.radians(90) in Python.',
        )
    return angles


def quaternion_from_rpy(angles: Vector) -> Quaternion:
    """Return [x, y, z, w] for a roll, a pitch and a yaw about the fixed axes x, y and z in turn, as in a URDF."""
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in angles)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def flag(value: Any, *path: str | int) -> bool:
    """Return a truth value, refusing text such as "no", which Python would take as true."""
    if not isinstance(value, bool | np.bool_):
        raise FieldError(path, f"is {value!r}. Give true or false.")
    return bool(value)


def instance(kind: type, example: str) -> Callable[..., Any]:
    """Return a check that takes only a `kind`, and otherwise asks for `example`."""

    def check(value: Any, *path: str | int) -> Any:
        if not isinstance(value, kind):
            raise FieldError(path, f"is {value!r}. Give {example}.")
        return value

    return check


def store(frozen: object, **values: Any) -> None:
    """Store checked values on a frozen dataclass, from its `__post_init__`."""
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


def by_name(given: Any, *path: str | int) -> dict[str, Any]:
    """Return a copy of a mapping whose keys are names."""
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise FieldError(path, f"is {given!r}. Give a dict whose keys are names.")
    return dict(given)
