"""How a robot stands in the world, and what it carries."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._common import values
from .._common.errors import FieldError
from .._common.values import Quaternion, Vector
from .parts import NO_INERTIA, ORIGIN, as_matrix


@dataclass(frozen=True, kw_only=True)
class Base:
    """Pose and motion of the root link's frame, in world axes. Only a floating base may move."""

    floating: bool = False
    position: Vector = ORIGIN
    orientation: Quaternion = (0.0, 0.0, 0.0, 1.0)
    velocity: Vector = ORIGIN
    angular_velocity: Vector = ORIGIN

    def __post_init__(self) -> None:
        values.store(
            self,
            floating=values.flag(self.floating, "floating"),
            position=values.vector(self.position, "position"),
            orientation=values.quaternion(self.orientation, "orientation"),
            velocity=values.vector(self.velocity, "velocity"),
            angular_velocity=values.vector(self.angular_velocity, "angular_velocity"),
        )
        for name in ("velocity", "angular_velocity"):
            if not self.floating and any(getattr(self, name)):
                raise FieldError((name,), "is not zero, but the base is fixed. Set floating to true.")


@dataclass(frozen=True)
class Payload:
    """A load of `mass` [kg] fixed to `link`, centred at `center` [m] in the link's frame.

    `inertia` [kg·m²] is about that centre, in the link's axes: three moments or a 3 by 3 matrix.
    Without it the load is a point mass.
    """

    link: str
    _: KW_ONLY
    mass: float
    center: Vector = ORIGIN
    inertia: Any = NO_INERTIA

    def __post_init__(self) -> None:
        if np.array(self.inertia, dtype=object).ndim == 1:
            inertia = np.diag(values.vector(self.inertia, "inertia"))
        else:
            inertia = values.array(self.inertia, (3, 3), "inertia")
        slack = 1e-9 * np.abs(inertia).max()
        if np.abs(inertia - inertia.T).max() > slack or np.linalg.eigvalsh(inertia)[0] < -slack:
            raise FieldError(("inertia",), "is not an inertia. Give a symmetric one with no negative moment.")
        values.store(
            self,
            mass=values.number(self.mass, "mass", least=0),
            center=values.vector(self.center, "center"),
            inertia=as_matrix(inertia),
        )
