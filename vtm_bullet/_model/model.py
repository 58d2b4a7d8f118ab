"""`Model`: what users see of a robot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError
from .._common.files import PathLike
from .._common.values import Array, Vector
from .mounting import Base
from .robot import GRAVITY, UPRIGHT, Robot
from .urdf.reader import read_urdf


@dataclass(frozen=True, repr=False)
class Model:
    """A robot as its file describes it. Get one from `Model.from_urdf`.

    Wherever a method takes `q`, it is (n,) in the order of `joints`, or (N, n) for N poses at once.
    With a floating `base`, six coordinates come before the joints': the velocity of the root link's
    origin and its angular velocity, in world axes.

    Attributes:
        name: The robot's name.
        source: The file it was read from, if any.
        warnings: What was repaired in that file, and what looks wrong.
    """

    name: str
    _robot: Robot
    source: Path | None = field(default=None, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        # `dataclasses.replace` may have changed these.
        robot = replace(self._robot, name=self.name, source=self.source, warnings=self.warnings)
        values.store(self, _robot=robot)

    @classmethod
    def from_urdf(
        cls,
        source: PathLike,
        *,
        package_path: Sequence[PathLike] = (),
        xacro_args: Mapping[str, object] | None = None,
    ) -> Model:
        """Read a URDF or xacro file, or a bundled model by its name.

        `package_path` lists folders in which to look for `package://` files, and `xacro_args` gives a xacro
        file's arguments by name.
        """
        return model_of(read_urdf(source, package_path=package_path, xacro_args=xacro_args))

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {len(self.joints)} joints, {self.mass:g} kg>"

    @property
    def joints(self) -> tuple[str, ...]:
        """The movable joints' names, depth first."""
        return self._robot.joint_names

    @property
    def links(self) -> tuple[str, ...]:
        """The links' names, depth first."""
        return self._robot.link_names

    @property
    def mass(self) -> float:
        """The mass of all links [kg]."""
        return self._robot.mass

    @property
    def limits(self) -> Array:
        """Each joint's lower and upper limit (n, 2), infinite where it has none."""
        return self._robot.limits

    def mass_matrix(self, q: ArrayLike, *, base: Base | None = None) -> Array:
        """Return M(q), such that the kinetic energy is vᵀ M v / 2."""
        return self._robot.mass_matrix(self._poses(q), base=_base(base))

    def inverse_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, *, gravity: Vector = GRAVITY, base: Base | None = None
    ) -> Array:
        """Return the force M(q) a + bias(q, v) that gives the acceleration `a`, without damping or friction."""
        base, q = _base(base), self._poses(q)
        v = np.zeros_like(q) if v is None else values.array(v, q.shape, "v")
        a = values.array(a, (*q.shape[:-1], q.shape[-1] + 6 * base.floating), "a")
        return self._robot.inverse_dynamics(q, v, a, gravity=values.vector(gravity, "gravity"), base=base)

    def link_pose(self, link: str, q: ArrayLike, *, base: Base | None = None) -> tuple[Array, Array]:
        """Return the position (3,) and rotation (3, 3) of a link's frame in the world."""
        return self._robot.link_pose(link, self._poses(q), base=_base(base))

    def _poses(self, q: ArrayLike) -> Array:
        n = len(self.joints)
        try:
            several = np.ndim(q) == 2
        except ValueError:  # Rows of unequal length, which are refused below.
            several = False
        return values.array(q, (None, n) if several else (n,), "q")


def model_of(robot: Robot) -> Model:
    """Return a robot as users see it."""
    return Model(robot.name, robot, robot.source, robot.warnings)


def robot_of(model: Model) -> Robot:
    """Return the robot behind a model."""
    return model._robot  # noqa: SLF001


def _base(given: object) -> Base:
    if not isinstance(given, Base | None):
        raise FieldError(("base",), f"is {given!r}. Give Base(...).")
    return given or UPRIGHT
