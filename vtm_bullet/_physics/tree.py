"""A tree and its constraint rows as plain arrays, and the workspace in which kernels run as Python."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._common.values import Array, Vector
from .dynamics import BASE_Q, BASE_V
from .layout import TreeWork, layout
from .rows import FIXED, WORLD
from .vectors import ZERO


@dataclass(frozen=True)
class Tree:
    """Bodies in the conventions of `dynamics.py`; links on fixed joints are already lumped into them."""

    floating: bool
    parent: tuple[int, ...]
    prismatic: tuple[bool, ...]
    mount: Array  # (bodies, 3): the body's origin in its parent at q = 0
    mount_rotation: Array  # (bodies, 3, 3)
    mass: Array  # (bodies,)
    center: Array  # (bodies, 3)
    inertia: Array  # (bodies, 3, 3), about the centre of mass
    rotor: Array  # (bodies,): inertia added to the body's joint
    further: tuple[bool, ...] = ()  # whether each further root floats; those are the last bodies


@dataclass(frozen=True)
class BodyRow:
    """Forbids  linear · (velocity at point + reach) + angular · (angular velocity)  of `body` against `other`.

    `point` is in the body's frame and `reach` in world axes. `turns` says in whose axes the directions
    are: see `rows.py`. A `holonomic` row also holds a position, which keeps it from drifting.
    A row that holds an attitude leaves it free about `hinge`, if that is given.
    """

    body: int
    other: int = WORLD
    point: Vector = ZERO
    reach: Vector = ZERO
    linear: Vector = ZERO
    angular: Vector = ZERO
    turns: int = FIXED
    holonomic: bool = True
    hinge: Vector = ZERO


@dataclass(frozen=True)
class JointRow:
    """Forbids  v[joint] − ratio v[leader],  or any motion of `joint` if it has no leader."""

    joint: int
    leader: int | None = None
    ratio: float = 0.0


ConstraintRow = BodyRow | JointRow


def load_tree(s: TreeWork, tree: Tree) -> None:
    """Write a tree into a workspace."""
    n = len(tree.parent)
    _load_addresses(s, tree)
    s.parent[:n], s.prismatic[:n] = tree.parent, tree.prismatic
    s.mass[:n], s.rotor[:n], s.mount[:n], s.center[:n] = tree.mass, tree.rotor, tree.mount, tree.center
    s.mount_x[:n], s.mount_y[:n], s.mount_z[:n] = tree.mount_rotation.transpose(2, 0, 1)
    s.moments[:n] = tree.inertia[:, (0, 1, 2), (0, 1, 2)]
    s.products[:n] = tree.inertia[:, (1, 0, 0), (2, 2, 1)]


def sizes_of(tree: Tree) -> dict[str, int]:
    """Return how many bodies, roots, positions and columns a tree has."""
    joints, further = len(tree.parent) - 1 - len(tree.further), tree.further
    return {
        "bodies": len(tree.parent),
        "roots": 1 + len(further),
        "positions": BASE_Q * (1 + len(further)) + joints,
        "columns": BASE_V * (1 + sum(further)) + joints,
    }


def _load_addresses(s: TreeWork, tree: Tree) -> None:
    for name, size in sizes_of(tree).items():
        setattr(s, name, size)
    joints = len(tree.parent) - 1 - len(tree.further)
    s.first = first = 0 if tree.floating else BASE_V
    s.joints_end = column = BASE_V + joints
    s.root_v[0], s.band[:column] = 0 if tree.floating else -1, first
    if not tree.further:
        return
    roots = {0: 0} | {joints + k: k for k in range(1, 1 + len(tree.further))}
    starts = {0: first}
    for b in range(1, joints + 1):
        roots[b] = roots[tree.parent[b]]
        s.band[BASE_V - 1 + b] = starts.setdefault(roots[b], BASE_V - 1 + b)
    s.root[: len(roots)] = [roots[b] for b in range(len(roots))]
    for k, floating in enumerate(tree.further, 1):
        s.root_body[k], s.root_q[k], s.root_v[k] = joints + k, BASE_Q * k + joints, column if floating else -1
        if floating:
            s.band[column : column + BASE_V] = starts.get(k, column)
            column += BASE_V


def load_row(s: TreeWork, r: int, row: ConstraintRow) -> None:
    """Write a row's definition into a workspace."""
    if isinstance(row, JointRow):
        s.row_column[r], s.row_ratio[r], s.row_holonomic[r] = BASE_V + row.joint, row.ratio, True
        s.row_leader[r] = 0 if row.leader is None else BASE_V + row.leader
        return
    s.row_column[r], s.row_body[r], s.row_other[r] = 0, row.body, row.other
    s.row_turns[r], s.row_holonomic[r] = row.turns, row.holonomic
    s.row_point[r], s.row_reach[r] = row.point, row.reach
    s.row_linear[r], s.row_angular[r] = row.linear, row.angular


def interpreted(tree: Tree, *, gravity: Vector = ZERO, rows: Sequence[ConstraintRow] = ()) -> TreeWork:
    """Return a workspace whose numbers may be anything with arithmetic: floats, arrays or symbols."""
    s = TreeWork()
    for name, (kind, shape) in layout(TreeWork, **sizes_of(tree), rows=len(rows)).items():
        setattr(s, name, np.full(shape, kind(), dtype=object))
    load_tree(s, tree)
    s.gravity[:] = gravity
    for r, row in enumerate(rows):
        load_row(s, r, row)
    return s


def numeric(table: Any, batch: tuple[int, ...] = ()) -> Array:
    """Return part of an interpreted workspace as floats, with the batch's axes first."""
    result = np.empty((*batch, *table.shape))
    for index, value in np.ndenumerate(table):
        result[(..., *index)] = value
    return result


def full_matrix(lower: Array) -> Array:
    """Return the symmetric matrices (..., n, n) that have this lower triangle."""
    return np.tril(lower) + np.swapaxes(np.tril(lower, -1), -1, -2)
