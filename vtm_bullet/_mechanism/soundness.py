"""Refuses a model or a state that cannot be simulated."""

from __future__ import annotations

from .._common.errors import InputError
from .._model.robot import Robot
from .._model.singular import massless_motions
from .._physics.workspace import Workspace

BASE_MOTIONS = tuple(f"the base's motion {how} {axis}" for how in ("along", "about") for axis in "xyz")


def require_inertia(s: Workspace, robot: Robot) -> None:
    """Refuse a mass matrix, at the last evaluation, in which some motion has no inertia."""
    massless = massless_motions(s.mass_matrix())
    if not massless:
        return
    name = [*BASE_MOTIONS, *(f'joint "{joint}"' for joint in robot.joint_names)][s.first + massless[-1]]
    raise InputError(
        f"{robot.source or robot.name}: the mass matrix is singular: {name} has no inertia of its own. "
        "Give the links that it moves a mass and an inertia, or give the joint a rotor_inertia."
    )
