"""Finding the motions of a robot that no mass resists."""

from __future__ import annotations

import numpy as np

from .._common.errors import InputError
from .._common.values import Array
from .mounting import Base
from .robot import Robot

# Rounding leaves about 1e-16 in a singular matrix; a 1 g link that carries 100 kg has 1e-9.
TOLERANCE = 1e-13
BASE = "the floating base"
BASE_MOTIONS = tuple(f"the base's motion {how} {axis}" for how in ("along", "about") for axis in "xyz")


def generic_pose(robot: Robot) -> Array:
    """Return a pose with no two axes aligned by chance, at which M is singular only if it always is."""
    return np.asarray(0.3 + 0.6 * np.sin(np.arange(len(robot.movable)) + 1.0) ** 2)


def massless_motions(M: Array) -> list[int]:
    """Return the coordinates that take part in a motion v with vᵀ M v ≤ 0, to rounding."""
    diagonal = np.diag(M)
    if not diagonal.size:
        return []
    # Nearly always there is none, which the eigenvalues alone show.
    if diagonal.min() > max(1e-16 * diagonal.max(), 0.0):
        scale = np.sqrt(diagonal)
        if np.linalg.eigvalsh(M / scale / scale[:, None])[0] > 1e3 * TOLERANCE:
            return []
    empty = diagonal <= 1e-16 * np.abs(diagonal).max()
    rest = np.flatnonzero(~empty)
    # Scaling to a unit diagonal keeps a finger beside a torso from looking singular.
    scale = np.sqrt(diagonal[rest])
    values, vectors = np.linalg.eigh(M[np.ix_(rest, rest)] / np.outer(scale, scale))
    empty[rest] = (np.abs(vectors[:, values < TOLERANCE]) > 0.1).any(axis=1)
    return np.flatnonzero(empty).tolist()


def singular_joints(robot: Robot, q: Array, *, floating: bool = False) -> list[str]:
    """Return the joints, and `BASE`, that can move at `q` without moving any mass."""
    names = [BASE] * (6 * floating) + list(robot.joint_names)
    if not names:
        return []
    M = robot.mass_matrix(q, base=Base(floating=floating))
    return list(dict.fromkeys(names[k] for k in massless_motions(M)))


def require_inertia(robot: Robot, M: Array) -> None:
    """Refuse a mass matrix of `robot` in which some motion has no inertia."""
    if massless := massless_motions(M):
        names = [*BASE_MOTIONS, *(f'joint "{joint}"' for joint in robot.joint_names)]
        names += [f'body "{name}"' for name, floats in robot.further if floats for _ in BASE_MOTIONS]
        name = names[massless[-1] - len(M)]
        raise InputError(
            f"{robot.source or robot.name}: the mass matrix is singular: {name} has no inertia of its own. "
            "Give the links that it moves a mass and an inertia, or give the joint a rotor_inertia."
        )
