"""Rolls a ball along a planned track in PyBullet, by forces at its centre and a `RollingBall` switch."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._bullet.loading.load import load_urdf
from ..._bullet.plugin.controller import SwitchingController
from ..._bullet.quiet import p, silenced
from ..._common.errors import InputError
from ..._common.progress import progress_bar
from ..._common.values import Array
from ..._model.model import GRAVITY
from ..._model.switches import RollingBall
from ..._scenario.result import Result
from ..scaling import scaled_model

if TYPE_CHECKING:
    from .plan import BallPath

ROLLING_MASS = 7 / 5  # m + I/ρ² of a solid ball of 1 kg.
STEP = 1 / 240
LONGEST = 2000  # In radii.


def roll(path: BallPath) -> Result:
    """Return the run. The forces are worked out beforehand, and nothing corrects them on the way."""
    if path.length > LONGEST * path.radius:
        raise InputError(f"The path is longer than {LONGEST} radii, too long to simulate. Roll a part of it.")
    model = scaled_model("ball", path.radius, 1.0)
    with silenced():
        client = p.connect(p.DIRECT)
    try:
        p.setGravity(*GRAVITY, physicsClientId=client)
        p.setTimeStep(STEP, physicsClientId=client)
        center = (*path.start, path.radius)
        body = load_urdf(
            model, fixed_base=False, position=center, orientation=path.start_orientation, client=client
        )
        grip = RollingBall("ball", radius=path.radius, twist=False, engaged=True)
        controller = SwitchingController(body, {"grip": grip}, client=client)
        forces = _forces(path)
        with progress_bar(len(forces), "Rolling", unit=" steps") as bar:
            for x, y in forces.tolist():
                center = p.getBasePositionAndOrientation(body, physicsClientId=client)[0]
                p.applyExternalForce(body, -1, (x, y, 0), center, p.WORLD_FRAME, physicsClientId=client)
                controller.step()
                bar.update()
        return controller.result()
    finally:
        p.disconnect(physicsClientId=client)


def _forces(path: BallPath) -> Array:
    """Return the force (N, 2) of each step, from rest to rest.

    Forces that are level within each step make the track a quadratic B-spline, and they are the second
    differences of its control points. These lie off the track by an eighth of that, so the spline lies on it.
    """
    points = np.pad(path._at(_pace(path)), ((2, 2), (0, 0)), mode="edge")
    control = np.pad(points[1:-1] - np.diff(points, 2, axis=0) / 8, ((1, 1), (0, 0)), mode="edge")
    control[:2], control[-2:] = points[0], points[-1]
    return ROLLING_MASS * np.diff(control, 2, axis=0) / STEP**2


def _pace(path: BallPath) -> Array:
    """Return the share of the length that is done at each step: a radius a second, and slower in bends."""
    distances, points, _ = path._track
    sides = np.diff(points, axis=0) @ [1, 1j]
    turns = np.pad(np.abs(np.angle(sides[1:] * sides[:-1].conj())), 1)
    seconds = np.cumsum(np.append(0, np.abs(sides) + (turns[1:] + turns[:-1]) / 4))
    s = np.linspace(0, 1, round(max(seconds[-1], 2) / STEP))
    return np.interp(s**3 * (10 - 15 * s + 6 * s**2) * seconds[-1], seconds, distances) / (distances[-1] or 1)
