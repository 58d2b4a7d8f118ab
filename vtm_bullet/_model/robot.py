"""The robot as the package works with it: an immutable tree of links. Users hold it as a `Model`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._common.errors import FieldError, InputError, choices, warn
from .._common.values import Array, Vector
from .._physics.dynamics import dynamics, kinematics
from .._physics.joint_laws import (
    LAW_PARAMETERS,
    JointLaws,
    friction_capacity,
    friction_torque,
    passive_torque,
)
from .._physics.layout import TreeWork
from .._physics.tree import Tree, full_matrix, interpreted, numeric
from .lumping import Frame, lump
from .mounting import Base
from .parts import ORIGIN, Joint, Link
from .placing import moved_frame, place_tree

GRAVITY: Vector = (0.0, 0.0, -9.81)
UPRIGHT = Base()


class MimicCoupling(NamedTuple):
    """How the m joints that mimic none, the `leaders`, move all n:  q = matrix · q[leaders] + offset."""

    leaders: list[int]
    matrix: Array  # (n, m)
    offset: Array  # (n,)

    def positions(self, q: Array) -> Array:
        """Return the poses (..., n) with each mimic joint where its leader puts it."""
        return self.speeds(q) + self.offset

    def speeds(self, v: Array) -> Array:
        """Return the speeds or accelerations (..., n) with each mimic joint following its leader."""
        return v[..., self.leaders] @ self.matrix.T


@dataclass(frozen=True, repr=False)
class Robot:
    """Poses `q` are (n,) in the order of `movable`, or (N, n) for N poses at once."""

    name: str
    links: tuple[Link, ...]  # depth first, the root first
    source: Path | None = field(default=None, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    defects: tuple[str, ...] = field(default=(), compare=False)  # the warnings that forbid a run
    package_path: tuple[Path, ...] = field(default=(), compare=False)
    xacro_args: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    digests: tuple[tuple[Path, str], ...] = field(default=(), compare=False)  # SHA-256 of the files, as read
    further: tuple[
        tuple[str, bool], ...
    ] = ()  # In a forest, each further body's name, and whether it floats.

    @cached_property
    def movable(self) -> tuple[Joint, ...]:
        """The joints that are not fixed, depth first."""
        return tuple(link.joint for link in self.links if link.joint and link.joint.kind != "fixed")

    @cached_property
    def joint_names(self) -> tuple[str, ...]:
        """The names of `movable`."""
        return tuple(joint.name for joint in self.movable)

    @cached_property
    def link_names(self) -> tuple[str, ...]:
        return tuple(link.name for link in self.links)

    @property
    def mass(self) -> float:
        return sum(link.mass for link in self.links)

    @property
    def limits(self) -> Array:
        """Each joint's lower and upper limit (n, 2), infinite where it has none."""
        return np.array([(joint.lower, joint.upper) for joint in self.movable]).reshape(-1, 2)

    @cached_property
    def coupling(self) -> MimicCoupling:
        """A joint whose chain of leaders is broken or runs in a circle, which is a defect, leads itself."""
        n, places = len(self.movable), {name: j for j, name in enumerate(self.joint_names)}
        matrix, offset = np.eye(n), np.zeros(n)
        for j in range(n):
            k, ratio, shift = j, 1.0, 0.0
            for _ in range(n):
                if (mimic := self.movable[k].mimic) and mimic.joint in places:
                    k = places[mimic.joint]
                    ratio, shift = ratio * mimic.multiplier, shift + ratio * mimic.offset
                elif not mimic:
                    matrix[j, j] = 0.0
                    matrix[j, k], offset[j] = ratio, shift
                    break
        leaders = np.flatnonzero(matrix.diagonal()).tolist()
        return MimicCoupling(leaders, matrix[:, leaders], offset)

    @cached_property
    def laws(self) -> JointLaws:
        """The parameters (n,) of the joints' laws."""
        laws = JointLaws()
        for name in LAW_PARAMETERS:
            setattr(laws, name, np.array([getattr(joint, name) for joint in self.movable]))
        return laws

    @cached_property
    def balancers(self) -> dict[int, Array]:
        """The positions and torques (2, k) of each balancer's curve, by its joint's place in `movable`."""
        return {
            j: np.array(joint.balancer).T.copy() for j, joint in enumerate(self.movable) if joint.balancer
        }

    def balancer_torque(self, q: Array) -> Array:
        """Return the balancers' torques on the joints, shaped as `q`."""
        torque = np.zeros(np.shape(q))
        for j, (positions, torques) in self.balancers.items():
            torque[..., j] = np.interp(q[..., j], positions, torques)
        return torque

    @cached_property
    def _lumped(self) -> tuple[Tree, tuple[Frame, ...]]:
        return lump(self.links)

    def tree(self, *, floating: bool = False) -> Tree:
        """Return the bodies that the physics moves."""
        return self._trees[bool(floating)]

    @cached_property
    def _trees(self) -> tuple[Tree, ...]:
        further = tuple(floats for _, floats in self.further)
        return tuple(replace(self._lumped[0], floating=each, further=further) for each in (False, True))

    def frame(self, link: str, *path: str | int) -> Frame:
        """Return where a link sits on its body."""
        return self._lumped[1][self.link_index(link, *path)]

    def joint(self, name: str) -> Joint:
        """Return a movable joint."""
        return self.movable[self.joint_index(name)]

    def with_joints(self, joints: Iterable[Joint]) -> Robot:
        """Return this robot with `joints` in place of those of the same names."""
        new = {joint.name: joint for joint in joints}
        links = (
            replace(link, joint=new[link.joint.name]) if link.joint and link.joint.name in new else link
            for link in self.links
        )
        return replace(self, links=tuple(links))

    def link_index(self, name: str, *path: str | int) -> int:
        """Return a link's place in `links`; `path` names the argument that holds `name`."""
        if name not in self.link_names:
            problem = f'names "{name}", which is not a link of {self.name}. {choices(name, self.link_names)}'
            raise FieldError(path or ("link",), problem)
        return self.link_names.index(name)

    def joint_index(self, name: str, *path: str | int) -> int:
        """Return a joint's place in `movable`; `path` names the argument that holds `name`."""
        if name not in self.joint_names:
            fixed = any(link.joint and link.joint.name == name for link in self.links)
            what = "a fixed joint" if fixed else "not a joint"
            problem = f'names "{name}", which is {what} of {self.name}. {choices(name, self.joint_names)}'
            raise FieldError(path or ("joint",), problem)
        return self.joint_names.index(name)

    def issue_warnings(self) -> None:
        """Warn, on behalf of the caller's caller, of what looks wrong in the file. Defects are refused later."""
        for message in self.warnings:
            if message not in self.defects:
                warn(message, depth=2)

    def require_sound(self) -> None:
        """Refuse a robot whose file has a fault that was only a warning when it was read."""
        if self.defects:
            raise InputError(f"{self.defects[0]} The robot cannot be simulated until that is mended.")

    def mass_matrix(self, q: Array, *, base: Base = UPRIGHT) -> Array:
        """Return M(q)."""
        s = self._placed(q, np.zeros_like(q), base, ORIGIN)
        dynamics(s)
        return full_matrix(numeric(s.M[s.first :, s.first :], q.shape[:-1]))

    def inverse_dynamics(self, q: Array, v: Array, a: Array, *, gravity: Vector, base: Base) -> Array:
        """Return M(q) a + bias(q, v): rigid bodies and rotors, without the joints' laws."""
        s, batch = self._placed(q, v, base, gravity), q.shape[:-1]
        dynamics(s)
        M = full_matrix(numeric(s.M[s.first :, s.first :], batch))
        return (M @ a[..., None])[..., 0] + numeric(s.bias[s.first :], batch)

    def drive_torque(
        self, q: Array, v: Array, a: Array, sliding: Array, *, gravity: Vector, base: Base
    ) -> Array:
        """Return what drives must give for a motion on a fixed base. Friction acts against `sliding`: ±1, or 0."""
        own: Array = passive_torque(self.laws, ..., q, v)
        own += friction_torque(friction_capacity(self.laws, ...), sliding)
        if self.balancers:
            own += self.balancer_torque(q)
        return self.inverse_dynamics(q, v, a, gravity=gravity, base=base) - own

    def static_load(self, q: Array, *, gravity: Vector, base: Base) -> Array:
        """Return what brakes and friction must carry to hold the poses `q` on a fixed base."""
        still = np.zeros_like(q)
        return self.drive_torque(q, still, still, still, gravity=gravity, base=base)

    def link_pose(self, link: str, q: Array, *, base: Base = UPRIGHT) -> tuple[Array, Array]:
        """Return the position (..., 3) and rotation (..., 3, 3) of a link's frame in the world."""
        return self.link_poses([link], q, base=base)[0]

    def link_poses(self, links: Iterable[str], q: Array, *, base: Base) -> list[tuple[Array, Array]]:
        """Return `link_pose` for each of several links."""
        bodies, batch = place_tree(self.tree(), np.atleast_2d(q).astype(float), base), q.shape[:-1]
        frames = (moved_frame(bodies[b], position, R).T for b, position, R in map(self.frame, links))
        return [
            (x[..., 3].reshape(*batch, 3).copy(), x[..., :3].reshape(*batch, 3, 3).copy()) for x in frames
        ]

    def _placed(self, q: Array, v: Array, base: Base, gravity: Vector) -> TreeWork:
        """Run the kinematics as Python, with each number an array over the batch."""
        s = interpreted(self.tree(floating=base.floating), gravity=gravity)
        kinematics(
            s, [*base.position, *base.orientation, *q.T], [*base.velocity, *base.angular_velocity, *v.T]
        )
        return s
