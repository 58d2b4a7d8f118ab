"""From a list of moves to a trajectory: in each, all joints share one trapezoid of speed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..._common.errors import FieldError, choices
from ..._common.values import Array
from ..._formats import units
from ..._model.start import SLACK
from ..study.amounts import Amount
from ..study.arm import StudiedArm
from ..study.program import Move
from .joint_motion import JointMotion
from .knots import Knots
from .noise import Noise
from .trajectory import Origin, Trajectory

ROW_SPACING = 0.01  # s
LONGEST = 36_000.0  # s
# A shorter part of a move [s] is left out, since a cubic over it would be rounding error.
INSTANT = 1e-7

Key = tuple[str | int, ...]
Setting = tuple[Amount | Mapping[str, Amount] | None, Key]


def trajectory_of_moves(
    arm: StudiedArm, moves: Sequence[Move], speed: float = 1.0
) -> tuple[Trajectory, Array]:
    """Return the trajectory at a share of its speed, and (K, 2) when it reaches and leaves each pose [s].

    Waits keep their length, as they do under a controller's override.
    """
    if len(moves) < 2 or moves[0].to is None:
        raise FieldError(("program", "moves"), "needs a starting pose, as {to: ...}, and a move after it.")
    q, time = np.full(len(arm.driven), np.nan), 0.0
    knots: list[tuple[float, Array, Array]] = []
    speeds: Setting = "100 %", ("program", "moves", 0, "speed")
    accelerations: Setting = None, ()
    stays = []
    for k, move in enumerate(moves):
        key: Key = ("program", "moves", k)
        speeds = speeds if move.speed is None else (move.speed, (*key, "speed"))
        accelerations = (
            accelerations if move.acceleration is None else (move.acceleration, (*key, "acceleration"))
        )
        goal = _pose(arm, move, q, (*key, "to"))
        if not k:
            knots.append((0.0, goal, 0 * goal))
        elif (way := goal - q).any():
            if accelerations[0] is None:
                raise FieldError(
                    (*key, "acceleration"), "is missing. Give it here or before, as 300 deg/s^2."
                )
            most = _least_ratio(arm, way, speeds, units.ANGULAR_SPEED) * speed
            steepest = _least_ratio(arm, way, accelerations, units.ANGULAR_ACCELERATION) * speed**2
            knots += [(time + t, q + s * way, rate * way) for t, s, rate in _trapezoid(most, steepest)]
            time = knots[-1][0]
        q = goal
        stays.append((time, time := time + (move.wait or 0.0)))
        if time > knots[-1][0] + INSTANT:
            knots.append((time, q, 0 * q))
    if not any(v.any() for _, _, v in knots):
        raise FieldError(("program", "moves"), "never leaves its starting pose. Add a move.")
    if time > LONGEST / speed:
        raise FieldError(
            ("program", "moves"), f"takes {time:.3g} s. Check the units of speeds and accelerations."
        )
    return _through(arm, *(np.array(each) for each in zip(*knots, strict=True))), np.array(stays)


def _trapezoid(most: float, steepest: float) -> list[tuple[float, float, float]]:
    """Return the time, the share of the way and its rate at each corner after the start."""
    top = min(most, math.sqrt(steepest))
    rise, whole = top / steepest, top / steepest + 1 / top
    cruise = [(whole - rise, 1 - top * rise / 2, top)] if whole - 2 * rise > INSTANT else []
    return [(rise, top * rise / 2, top), *cruise, (whole, 1.0, 0.0)]


def _through(arm: StudiedArm, t: Array, q: Array, v: Array) -> Trajectory:
    """Return the trajectory through the driven joints' knots. Cubics hold its parabolas exactly."""
    q, v = arm.poses(q), v @ arm.coupling.T
    curves = [Knots(t, *each, np.zeros(len(t) - 1), logged=True) for each in zip(q.T, v.T, strict=True)]
    times = np.linspace(0, t[-1], min(math.ceil(t[-1] / ROW_SPACING), 200_000) + 4)
    positions, velocities = (
        np.column_stack([each.curve()(times, order) for each in curves]) for order in (0, 1)
    )
    joints = tuple(
        JointMotion(knots, rows, Noise(np.zeros(1))) for knots, rows in zip(curves, positions.T, strict=True)
    )
    origin = Origin(None, (), (), (), arm.robot.movable)
    return Trajectory(arm.study.source or Path("moves"), times, positions, velocities, origin, joints)


def _pose(arm: StudiedArm, move: Move, before: Array, key: Key) -> Array:
    given = {} if move.to is None else move.to
    if not isinstance(given, Mapping) and len(given) != len(arm.driven):
        problem = f"has {len(given)} values. Give {len(arm.driven)}, for {', '.join(arm.driven)}."
        raise FieldError(key, problem)
    q = before.copy()
    for name, amount in given.items() if isinstance(given, Mapping) else enumerate(given):
        j = name if isinstance(name, int) else _place(arm, name, key)
        joint = arm.robot.joint(arm.driven[j])
        q[j] = _read(arm, joint.name, amount, units.ANGLE, (*key, name))
        if not joint.lower - SLACK <= q[j] <= joint.upper + SLACK:
            unit = "m" if joint.kind == "prismatic" else "rad"
            raise FieldError(
                (*key, name),
                f"is {q[j]:g} {unit}, beyond the limits of {joint.name}, {joint.lower:g} to {joint.upper:g}. "
                f'A bare number is SI; write others as "30 {"mm" if unit == "m" else "deg"}".',
            )
    if missing := [name for name, x in zip(arm.driven, q, strict=True) if np.isnan(x)]:
        raise FieldError(key, f"leaves out {', '.join(missing)}. The starting pose needs every driven joint.")
    return q


def _place(arm: StudiedArm, name: str, key: Key) -> int:
    if name not in arm.driven:
        raise FieldError((*key, name), f"is not a joint with a drive. {choices(name, arm.driven)}")
    return arm.driven.index(name)


def _least_ratio(arm: StudiedArm, way: Array, setting: Setting, dimension: units.Dimension) -> float:
    """Return the least ratio of a joint's speed, or acceleration, to the way (m,) that it has to go."""
    (given, key), ratios = setting, []
    for name in given if isinstance(given, Mapping) else ():
        _place(arm, name, key)
    for name, distance in zip(arm.driven, np.abs(way).tolist(), strict=True):
        if not distance:
            continue
        amount, path = (given.get(name), (*key, name)) if isinstance(given, Mapping) else (given, key)
        if amount is None:
            raise FieldError(key, f"leaves out {name}, which moves. Add it.")
        bare = not isinstance(amount, str) or not units.unit_of(amount)
        # A bare speed is a share, as it is in `program.speed`.
        if dimension is units.ANGULAR_SPEED and (str(amount).endswith("%") or bare):
            value = _share_of_speed(arm, name, amount, path)
        else:
            value = _read(arm, name, amount, dimension, path)
        if value <= 0:
            raise FieldError(path, f"is {amount}. Give a figure above 0.")
        ratios.append(value / distance)
    return float(min(ratios))


def _share_of_speed(arm: StudiedArm, name: str, amount: Amount, key: Key) -> float:
    if (share := _quantity(amount, units.FRACTION, key)) > 1:
        raise FieldError(
            key, f'is {amount}. Give a share up to 100%, or a speed with its unit, as "60 deg/s".'
        )
    if arm.axes[name].speed == math.inf:
        raise FieldError(("joints", name, "speed"), "is missing, and the URDF gives no velocity. Add it.")
    return share * arm.axes[name].speed


def _read(arm: StudiedArm, name: str, amount: Amount, dimension: units.Dimension, key: Key) -> float:
    """Return an amount in SI, for a joint that turns or slides."""
    sliding = arm.axes[name].prismatic
    other = units.at_joint(dimension, prismatic=not sliding)
    if isinstance(amount, str) and other.size_of(units.unit_of(amount)) is not None:
        problem = (
            f'is "{amount}", but {name} {"slides" if sliding else "turns"}. Give each joint its own, by name.'
        )
        raise FieldError(key, problem)
    return _quantity(amount, units.at_joint(dimension, prismatic=sliding), key)


def _quantity(amount: Amount, dimension: units.Dimension, key: Key) -> float:
    try:
        return units.quantity(amount, dimension) if isinstance(amount, str) else amount
    except FieldError as error:
        raise error.under(*key) from None
