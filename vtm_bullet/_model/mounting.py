"""How a robot stands in the world, and what it carries."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError
from .._common.values import Quaternion, Takes, TakesVector, default
from .._formats.checked import Checked
from .._formats.fields import Either, Flag, ListOf, Quantity, Text, quaternion, vector
from .._formats.units import ANGULAR_SPEED, INERTIA, LENGTH, MASS, SPEED
from .parts import NO_INERTIA, ORIGIN, Matrix, as_matrix


@dataclass(frozen=True, kw_only=True)
class Base(Checked):
    """Pose and motion of the root link's frame, in world axes. Only a floating base may move."""

    floating: Annotated[bool, Flag("Whether the root link is free to move; false by default.")] = False
    position: Annotated[TakesVector, vector("Where the frame is.", LENGTH)] = default(ORIGIN)
    orientation: Annotated[Takes[Quaternion, ArrayLike], quaternion("A unit quaternion [x, y, z, w].")] = (
        default((0.0, 0.0, 0.0, 1.0))
    )
    velocity: Annotated[TakesVector, vector("Of the frame's origin, if it floats.", SPEED)] = default(ORIGIN)
    angular_velocity: Annotated[TakesVector, vector("Of the frame, if it floats.", ANGULAR_SPEED)] = default(
        ORIGIN
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("velocity", "angular_velocity"):
            if not self.floating and any(getattr(self, name)):
                raise FieldError((name,), "is not zero, but the base is fixed. Set floating to true.")


def _inertia(given: Any, *path: str | int) -> Matrix:
    if np.array(given, dtype=object).ndim == 1:
        inertia = np.diag(values.vector(given, *path))
    else:
        inertia = values.array(given, (3, 3), *path)
    slack = 1e-9 * np.abs(inertia).max()
    if np.abs(inertia - inertia.T).max() > slack or np.linalg.eigvalsh(inertia)[0] < -slack:
        raise FieldError(path, "is not an inertia. Give a symmetric one with no negative moment.")
    return as_matrix(inertia)


_INERTIA = ListOf(
    "About that centre, in the link's axes: three moments or three rows. A point mass by default.",
    Either("", single=Quantity("", INERTIA), listed=vector("", INERTIA)),
    length=3,
    check=_inertia,
)


@dataclass(frozen=True)
class Payload(Checked):
    """A load fixed to a link."""

    link: Annotated[str, Text("The link that carries it.")]
    _: KW_ONLY
    mass: Annotated[float, Quantity("The load's mass.", MASS, least=0)]
    center: Annotated[TakesVector, vector("Its centre of mass, in the link's frame.", LENGTH)] = default(
        ORIGIN
    )
    inertia: Annotated[Takes[Matrix, ArrayLike], _INERTIA] = default(NO_INERTIA)
