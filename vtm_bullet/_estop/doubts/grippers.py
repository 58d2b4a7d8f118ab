"""Rigid joints whose position the study does not give, such as a gripper that may be open or closed."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ..cell.bodies import carried_solids
from ..cell.frames import body_frames, box_about, in_world, on_bodies
from ..cell.standoff import Standoff, ZoneClearance
from ..study.arm import StudiedArm
from ..study.grippers import known_ranges
from .doubt import Doubt

POSITIONS = 17  # of such a joint's range that are tried


def gripper_doubts(
    arm: StudiedArm, zones: Mapping[str, ZoneClearance], guards: Mapping[str, Standoff]
) -> tuple[list[Doubt], list[str]]:
    """Return doubts where another position could use up what a zone or a safeguard has to spare; else notes."""
    study, doubts, notes = arm.study, list[Doubt](), list[str]()
    known = known_ranges(study)
    to_tool = {link.joint.name for link in arm.to_tool if link.joint}
    for name, axis in study.joints.items() if zones or guards else ():
        if not axis.rigid or name in known:
            continue
        q = arm.at_rest.q[arm.robot.joint_index(name)]
        text = (
            f"{name} is rigid, and is taken to stand at {q:g} {'m' if arm.axes[name].prismatic else 'rad'}."
        )
        advice = f"Give joints.{name}.position; for a gripper, the two ends of its stroke."
        shifts = [] if name in to_tool else _shifts(arm, name)
        near = [
            zone
            for zone, x in zones.items()
            if x.passed
            and any(zone in own and shift > (x.clearance or 0.0) - x.limit for own, shift in shifts)
        ] + [
            guard
            for guard, x in guards.items()
            if x.passed and any(shift > (x.actual or 0.0) - (x.required or 0.0) for _, shift in shifts)
        ]
        if near:
            message = f"{text} In another position it could be too near to {', '.join(near)}. {advice}"
            doubts.append(Doubt("shape", f"joints.{name}.position", message))
        else:
            notes.append(f"{text} {advice}")
    return doubts, notes


def _shifts(arm: StudiedArm, name: str) -> list[tuple[tuple[str, ...], float]]:
    """Return each solid's zones, and the farthest [m] that this joint can take it from where it is measured."""
    j, carried = arm.robot.joint_index(name), carried_solids(arm)
    poses = np.tile(arm.at_rest.q, (POSITIONS + 1, 1))
    lower, upper = arm.limits[:, j].clip(-2 * math.pi, 2 * math.pi)
    poses[1:, j] = np.linspace(lower, upper, POSITIONS)
    frames = body_frames(arm, arm.coupled(poses))
    corners = (in_world(box_about([solid]), frames[body]) for body, _, solid in on_bodies(arm, carried))
    return [
        (each.zones, float(np.linalg.norm(x - x[..., :1], axis=1).max()))
        for each, x in zip(carried, corners, strict=True)
    ]
