"""Seeded random studies that use all that the vector lanes model. Their figures are made up."""

import os
from pathlib import Path

import numpy as np
from oracle.robots import UR10
from scipy.spatial.transform import Rotation

import vtm_bullet as vtm

SEEDS = range(60 if os.environ.get("VTM_LONG") else 3)
# The robot, the link that carries the load, and by joint: the torque of brake and drive, a rotor, and half a range.
ARMS = (
    ("rx130l_like", "link6", (1500, 2000, 900, 150, 120, 50), (14, 14, 5, 0.5, 0.4, 0.1), (0.7,) * 6),
    (
        Path(__file__).parents[1] / "sweep/gantry.urdf",
        "flange",
        (400, 90, 200, 9),
        (3, 0.2, 1, 0.02),
        (0.3, 2, 0.1, 2),
    ),
    (UR10, "tool0", (330, 330, 150, 54, 54, 54), (6, 6, 2, 0.2, 0.2, 0.2), (1.2,) * 6),
)


def seeded_study(seed, **settings):
    """Return a study with a table, and a program whose load changes. Each joint has some of the laws."""
    random, (robot, link, torques, rotors, ranges) = np.random.default_rng(seed), ARMS[seed % len(ARMS)]
    model, joints = vtm.Model.from_urdf(robot), {}
    for name, torque, rotor, half in zip(model.joints, torques, rotors, ranges, strict=True):
        sliding, corners = torque * random.uniform(0.7, 1.3), np.sort(random.uniform(-half, half, 3))
        brake = {"torque": sliding, "holding_torque": sliding * random.choice([1, 1.3])}
        brake |= {"delay": random.uniform(0, 0.05), "rise": random.choice([0, random.uniform(0, 0.04)])}
        laws = (
            {"friction": 0.03 * torque},
            {"damping": 0.02 * torque / half},
            {"stiffness": 0.1 * torque / half, "rest": random.uniform(-half, half)},
            {"balancer": np.column_stack([corners, random.uniform(-0.15, 0.15, 3) * torque]).tolist()},
        )
        joints[name] = {"brake": brake, "rotor_inertia": rotor, "drive_torque": torque, "speed": 1.5 * half}
        for law in laws:
            joints[name] |= law if random.random() < 0.35 else {}
    first, *others = (random.uniform(-1, 1, (3, len(ranges))) * ranges).tolist()
    moves = [{"to": first, "acceleration": 2.0}, {"to": others[0], "load": 0.3}, {"to": others[1]}]
    defaults = {
        "payload": vtm.Payload(link, mass=random.uniform(0.5, 3), center=random.uniform(-0.05, 0.05, 3)),
        "base": {"orientation": Rotation.from_rotvec(random.uniform(-0.4, 0.4, 3)).as_quat()},
        "reaction_time": random.choice([0.0, 0.013, 0.04]),
        "ramp_time": random.choice([0.1, 0.25]),
        "categories": [0, 1, 2],
        "table": {"speeds": [1.0], "loads": [0.5], "extensions": [1.0], "poses": [{"position": {}}]},
        "program": {"moves": moves, "every": 0.5},
    }
    return vtm.Study(model, joints=joints, **defaults | settings)
