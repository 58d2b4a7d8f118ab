"""Reference values of the plate-ball problem."""

import json
from pathlib import Path

from vtm_bullet._planners.ball.extremal import BallExtremal

REFERENCE = json.loads(Path(__file__).with_name("plate-ball.json").read_text())


def extremal(case):
    return BallExtremal(case["theta0"], case["c0"], case["r"], case["alpha"])


def quaternion(case):
    """The reference gives the inverse attitude, scalar first."""
    w, x, y, z = case["q"]
    return [-x, -y, -z, w]
