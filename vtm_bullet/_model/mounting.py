"""How a robot stands in the world, and what it carries."""

from __future__ import annotations

from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError
from .._common.values import Quaternion, Takes, TakesVector, Vector, default
from .._formats.checked import Checked
from .._formats.fields import Either, Flag, ListOf, Quantity, Text, quaternion, rpy, vector
from .._formats.units import ANGULAR_SPEED, INERTIA, LENGTH, MASS, SPEED
from .parts import NO_INERTIA, ORIGIN, Matrix, as_matrix

_UNTURNED: Quaternion = (0.0, 0.0, 0.0, 1.0)
_RPY = rpy("In place of orientation: roll, pitch and yaw about the fixed axes x, y and z, as in a URDF.")


@dataclass(frozen=True, kw_only=True)
class Base(Checked):
    """Pose and motion of the root link's frame, in world axes. Only a floating base may move.

    `rpy` is another way to give `orientation`: roll, pitch and yaw [rad] about the fixed axes x, y and z, as in
    a URDF. Only the quaternion is kept, so `rpy` reads as None. `dataclasses.replace` takes either.
    """

    floating: Annotated[bool, Flag("Whether the root link is free to move; false by default.")] = False
    position: Annotated[TakesVector, vector("Where the frame is.", LENGTH)] = default(ORIGIN)
    orientation: Annotated[Takes[Quaternion, ArrayLike], quaternion("A unit quaternion [x, y, z, w].")] = (
        default(_UNTURNED)
    )
    rpy: Annotated[Takes[Vector | None, ArrayLike | None], _RPY] = default(None)
    velocity: Annotated[TakesVector, vector("Of the frame's origin, if it floats.", SPEED)] = default(ORIGIN)
    angular_velocity: Annotated[TakesVector, vector("Of the frame, if it floats.", ANGULAR_SPEED)] = default(
        ORIGIN
    )
    # The very object that `orientation` is when the caller gave none: the default, or what `replace` carries over.
    _inherited: InitVar[object] = _UNTURNED

    def __post_init__(self, _inherited: object) -> None:
        if self.rpy is not None and self.orientation is not _inherited:
            raise FieldError(("rpy",), "is given beside an orientation. Keep one of the two.")
        super().__post_init__()
        if self.rpy is not None:
            values.store(self, orientation=values.quaternion_from_rpy(self.rpy), rpy=None)
        values.store(self, _inherited=self.orientation)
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
