"""The robot: an immutable tree of links."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError, choices, warn
from .._common.files import PathLike
from .._common.values import Array, Vector
from .._physics.dynamics import dynamics, kinematics
from .._physics.kernel import Work
from .._physics.tree import Tree, full_matrix, interpreted, numeric
from .lumping import Frame, lump
from .mounting import Base
from .parts import ORIGIN, Joint, Link

GRAVITY: Vector = (0.0, 0.0, -9.81)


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
    _links: tuple[Link, ...]  # depth first, the root first
    source: Path | None = field(default=None, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    _defects: tuple[str, ...] = field(default=(), compare=False)  # the warnings that forbid a run
    _package_path: tuple[Path, ...] = field(default=(), compare=False)

    @classmethod
    def from_urdf(cls, source: PathLike, *, package_path: Sequence[PathLike] = ()) -> Model:
        """Read a URDF or xacro file, or a bundled model by its name.

        `package_path` lists folders in which to look for `package://` files.
        """
        from .urdf.reader import read_urdf

        return read_urdf(source, package_path=package_path)

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {len(self.joints)} joints, {self.mass:g} kg>"

    @cached_property
    def joints(self) -> tuple[str, ...]:
        """The movable joints' names, depth first."""
        return tuple(joint.name for joint in self._movable)

    @cached_property
    def links(self) -> tuple[str, ...]:
        """The links' names, depth first."""
        return tuple(link.name for link in self._links)

    @property
    def mass(self) -> float:
        """The mass of all links [kg]."""
        return sum(link.mass for link in self._links)

    @property
    def limits(self) -> Array:
        """Each joint's lower and upper limit (n, 2), infinite where it has none."""
        return np.array([(joint.lower, joint.upper) for joint in self._movable]).reshape(-1, 2)

    def mass_matrix(self, q: ArrayLike, *, base: Base | None = None) -> Array:
        """Return M(q), such that the kinetic energy is vᵀ M v / 2."""
        s, batch = self._evaluate(q, None, base, ORIGIN)
        dynamics(s)
        return full_matrix(numeric(s.M[s.first :, s.first :], batch))

    def inverse_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, *, gravity: Vector = GRAVITY, base: Base | None = None
    ) -> Array:
        """Return the force M(q) a + bias(q, v) that gives the acceleration `a`, without damping or friction."""
        s, batch = self._evaluate(q, v, base, values.vector(gravity, "gravity"))
        dynamics(s)
        M = full_matrix(numeric(s.M[s.first :, s.first :], batch))
        acceleration = values.array(a, M.shape[:-1], "a")
        return (M @ acceleration[..., None])[..., 0] + numeric(s.bias[s.first :], batch)

    def link_pose(self, link: str, q: ArrayLike, *, base: Base | None = None) -> tuple[Array, Array]:
        """Return the position (3,) and rotation (3, 3) of a link's frame in the world."""
        frame = self._frame(link)
        s, batch = self._evaluate(q, None, base, ORIGIN)
        R = numeric(
            np.stack([s.x_axis[frame.body], s.y_axis[frame.body], s.z_axis[frame.body]], axis=1), batch
        )
        origin = numeric(s.origin[frame.body], batch) + (base or Base()).position
        return origin + R @ frame.position, R @ frame.rotation

    def _evaluate(
        self, q: ArrayLike, v: ArrayLike | None, base: Base | None, gravity: Vector
    ) -> tuple[Work, tuple[int, ...]]:
        """Run the kinematics as Python, with each number an array over the batch."""
        base = Base() if base is None else base
        if not isinstance(base, Base):
            raise FieldError(("base",), f"is {base!r}. Give Base(...).")
        n = len(self.joints)
        position = values.array(q, (None, n) if _depth(q) == 2 else (n,), "q")
        velocity = np.zeros_like(position) if v is None else values.array(v, position.shape, "v")
        s = interpreted(self._tree(floating=base.floating), gravity=gravity)
        kinematics(
            s,
            [*base.position, *base.orientation, *position.T],
            [*base.velocity, *base.angular_velocity, *velocity.T],
        )
        return s, position.shape[:-1]

    @cached_property
    def _movable(self) -> tuple[Joint, ...]:
        return tuple(link.joint for link in self._links if link.joint and link.joint.kind != "fixed")

    @cached_property
    def _lumped(self) -> tuple[Tree, tuple[Frame, ...]]:
        return lump(self._links, floating=False)

    def _issue_warnings(self) -> None:
        """Warn of what looks wrong in the file. Defects are left to whatever refuses them."""
        for message in self.warnings:
            if message not in self._defects:
                warn(message)

    def _tree(self, *, floating: bool) -> Tree:
        return replace(self._lumped[0], floating=floating)

    def _frame(self, link: str, *path: str | int) -> Frame:
        return self._lumped[1][self._link_index(link, *path)]

    def _link_index(self, name: str, *path: str | int) -> int:
        """Return a link's place in `links`; `path` names the argument that holds `name`."""
        if name not in self.links:
            problem = f'names "{name}", which is not a link of {self.name}. {choices(name, self.links)}'
            raise FieldError(path or ("link",), problem)
        return self.links.index(name)

    def _joint_index(self, name: str, *path: str | int) -> int:
        """Return a joint's place in `joints`; `path` names the argument that holds `name`."""
        if name not in self.joints:
            fixed = any(link.joint and link.joint.name == name for link in self._links)
            what = "a fixed joint" if fixed else "not a joint"
            problem = f'names "{name}", which is {what} of {self.name}. {choices(name, self.joints)}'
            raise FieldError(path or ("joint",), problem)
        return self.joints.index(name)


def _depth(q: ArrayLike) -> int:
    """Return the number of axes. Rows of unequal length count as one, and are refused later."""
    try:
        return np.ndim(q)
    except ValueError:
        return 1
