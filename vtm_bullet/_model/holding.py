"""Whether each brake can hold its joint against gravity."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from .._common.values import Array, Vector
from .._physics.joint_laws import friction_capacity
from .mounting import Base
from .robot import Robot
from .switches import Switch, holding_torque, is_friction_brake

POSES = 256
ROUNDS = 5


def weak_brakes(
    robot: Robot, switches: Mapping[str, Switch], q: Array, base: Base, gravity: Vector
) -> list[str]:
    """Return a warning for each joint whose brakes and friction hold less than gravity asks.

    The load is taken with the rest of the robot held, at the start `q` and in the worst pose that a seeded
    search finds within the limits. A floating robot's load depends on what it stands on, and is not judged.
    """
    brakes = {name: each for name, each in switches.items() if is_friction_brake(each)}
    if base.floating or robot.defects or not brakes:
        return []
    free, C, offset = robot.coupling

    def loads(x: Array) -> Array:
        return np.abs(robot.static_load(offset + x @ C.T, gravity=gravity, base=base) @ C)

    holding = np.array(friction_capacity(robot.laws, ...))
    for brake in brakes.values():
        holding[robot.joint_names.index(brake.joint)] += holding_torque(brake)
    at_start, warnings = loads(q[None, free])[0], []
    others = ["springs"] * bool(robot.laws.stiffness.any()) + ["balancers"] * bool(robot.balancers)
    asks = f"{', '.join(['gravity', *others[:-1]])} and {others[-1]} ask" if others else "gravity asks"
    for k, j in enumerate(free):
        names = [f'"{name}"' for name, brake in brakes.items() if C[robot.joint_names.index(brake.joint), k]]
        if not names:
            continue
        capacity = holding @ np.abs(C[:, k])
        worst = max(at_start[k], _largest(loads, k, *_ranges(robot, q)[free].T))
        if worst > capacity * (1 + 1e-9) + 1e-12:
            unit = "N" if robot.movable[j].kind == "prismatic" else "N·m"
            warnings.append(
                f'brake {" and ".join(names)} is too weak to hold its load: joint "{robot.joint_names[j]}" holds '
                f"{capacity:.4g} {unit}, but {asks} {at_start[k]:.4g} {unit} at the start and up to "
                f"{worst:.4g} {unit} within the limits, so it will slip. Give it more torque, or less load."
            )
    return warnings


def _ranges(robot: Robot, q: Array) -> Array:
    """Return the limits (n, 2), cut to a turn each way; a slider or a spring with no limit goes no further than `q`.

    A balancer does not repeat with each turn, so all of its curve that lies within the limits counts.
    """
    sliding = np.array([[joint.kind == "prismatic" or joint.stiffness > 0] for joint in robot.movable])
    limits, start = robot.limits, q[:, None]
    turned = np.clip(limits, start - 2 * np.pi, start + 2 * np.pi)
    ranges = np.where(sliding, np.where(np.isfinite(limits), limits, start), turned)
    for j, (positions, _) in robot.balancers.items():
        first, last = np.clip(positions[[0, -1]], *limits[j])
        ranges[j] = min(ranges[j, 0], first), max(ranges[j, 1], last)
    return ranges


def _largest(loads: Callable[[Array], Array], k: int, lower: Array, upper: Array) -> float:
    """Return the largest load k in a box, by random search ever closer to the best pose so far."""
    random = np.random.default_rng(0)
    best, reach = (lower + upper) / 2, (upper - lower) / 2
    for _ in range(ROUNDS):
        poses = np.clip(best + reach * random.uniform(-1, 1, (POSES, best.size)), lower, upper)
        poses[0] = best
        found = loads(poses)[:, k]
        best, reach = poses[found.argmax()], reach / 3
    return float(found.max())
