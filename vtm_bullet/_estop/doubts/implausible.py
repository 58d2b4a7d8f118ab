"""Figures that this robot can hardly have. Nearly always a unit was forgotten, and the number was read as SI."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ..._common.errors import InputError
from ..._model.model import robot_of
from ..cell.solids import form_solid
from ..motion.trajectory import joint_motions
from ..search.space import Space
from ..study.arm import StudiedArm
from ..study.forms import Zone, turn_of
from ..study.program import Program
from .doubt import Doubt
from .scale import Scale

# The unit that people most often leave off, by the SI unit in which the bare number is then read.
MEANT = {
    "s": "ms",
    "m": "mm",
    "m/s": "mm/s",
    "m/s^2": "mm/s^2",
    "rad": "deg",
    "rad/s": "deg/s",
    "rad/s^2": "deg/s^2",
    "kg": "g",
    "kg m^2": "kg cm^2",
    "Nm": "Ncm",
}
# No controller ramps down from full speed faster [s]. 45 deg/s² that is read as rad/s² does.
QUICKEST_RAMP = 0.055
SMALLEST_ZONE = 0.01  # m
QUICKEST, LONGEST_WAIT = 5e-4, 5.0  # s


def implausible_doubts(arm: StudiedArm, scale: Scale) -> list[Doubt]:
    """Return the doubts about the study's figures, and about the ends of the ranges that it searches."""
    study = arm.study
    found = [
        *_of_robot(arm, scale),
        *_of_limits(arm, scale),
        *_of_poses(arm),
        *_of_safeguards(arm, scale),
        *_of_balancers(arm),
    ]
    if study.program:
        found += _of_program(arm, scale, study.program)
    if study.search and study.search.vary:
        space = Space(arm, study.search)
        for end in (0.0, 1.0):
            changes = space.changes(space.columns(np.full((1, len(space.free)), end)), 0)
            corner = arm.with_values({key: x for key, x in changes.items() if key not in space.lifted})
            known = {each.key for each in found}
            new = (each for each in _of_robot(corner, Scale(corner)) if each.key not in known)
            found += [Doubt(each.kind, each.key, f"At an end of search.vary, {each.message}") for each in new]
    return found


def _doubt(key: str, value: float, unit: str, why: str, *, meant: str = "", other: str = "") -> Doubt:
    meant = meant or MEANT.get(unit, "")
    advice = f'If you meant {meant}, write "{value:g} {meant}".' if meant else "Check its unit."
    amount = f"{value:g} {unit}".strip()
    return Doubt("implausible", key, f"{key} is {amount}, {why}. {advice} {other}".strip())


def _above(key: str, given: ArrayLike | None, most: float, unit: str, why: str) -> Iterator[Doubt]:
    """Yield a doubt if a figure, or a vector's largest part, is greater than `most`."""
    if given is not None and abs(value := max(np.ravel(given).tolist(), key=abs)) > most:
        yield _doubt(key, value, unit, why)


def _larger(scale: Scale) -> str:
    return f"and the whole robot reaches at most {scale.size:.2g} m"


def _of_robot(arm: StudiedArm, scale: Scale) -> Iterator[Doubt]:
    study, longest = arm.study, max(2 * scale.size, 3.0)
    yield from _above("tool_point", study.tool_point, longest, "m", _larger(scale))
    if payload := study.payload:
        yield from _above("payload.center", payload.center, longest, "m", _larger(scale))
        heavy = f"and the moving links weigh {scale.mass:.3g} kg"
        yield from _above("payload.mass", payload.mass, max(10 * scale.mass, 50.0), "kg", heavy)
        if 0 < payload.mass < 2e-4 * scale.mass:
            yield _doubt("payload.mass", 1e3 * payload.mass, "g", heavy, meant="kg")
        most, wide = (payload.mass or math.inf) * max(scale.size, 1.0) ** 2, "far too much for its mass"
        yield from _above("payload.inertia", payload.inertia, most, "kg m^2", wide)
    yield from _above("gravity", study.gravity, 30.0, "m/s^2", "several times the earth's")
    if 0 < study.reaction_time < QUICKEST:
        yield _doubt(
            "reaction_time", 1e3 * study.reaction_time, "ms", "quicker than any controller", meant="s"
        )
    yield from _of_times("", study.ramp_time, study.settling_time)
    for name in arm.driven:
        given = arm.axes[name].given
        yield from _of_times(f"joints.{name}.", given.ramp_time, given.settling_time)
        yield from _of_motion(arm, name)
        yield from _of_drive(arm, scale, name)
        yield from _of_brake(arm, scale, name)


def _of_times(
    prefix: str, ramp: float | None, settling: float | Mapping[int, float] | None
) -> Iterator[Doubt]:
    if ramp and ramp < 0.01:
        yield _doubt(f"{prefix}ramp_time", 1e3 * ramp, "ms", "shorter than any controller's ramp", meant="s")
    times = {f".{k}": x for k, x in settling.items()} if isinstance(settling, Mapping) else {"": settling}
    for suffix, time in times.items():
        yield from _above(
            f"{prefix}settling_time{suffix}", time, LONGEST_WAIT, "s", "longer than any arm rings"
        )


def _of_motion(arm: StudiedArm, name: str) -> Iterator[Doubt]:
    axis, joint, key = arm.axes[name], robot_of(arm.study.model).joint(name), f"joints.{name}"
    unit, rated = "m" if axis.prismatic else "rad", joint.speed or math.inf
    # A URDF's velocity is often a placeholder, and a low one. So both must be exceeded, unless it is absurd.
    fastest = min(max(3 * rated, 8.0), 15.0 if name in arm.main_axes else 100.0)
    yield from _above(
        f"{key}.speed", axis.given.speed, fastest, f"{unit}/s", "far beyond what this joint does"
    )
    if axis.given.speed and axis.speed < 0.02 * min(rated, 4.0) and rated < math.inf:
        size, shown = (1e3, "mm/s") if axis.prismatic else (180 / math.pi, "deg/s")
        yield _doubt(f"{key}.speed", size * axis.speed, shown, "a crawl beside the URDF's", meant=f"{unit}/s")
    ramp = min(axis.speed, 10.0) / axis.deceleration
    if max(arm.study.categories) and 25 <= axis.deceleration < math.inf and ramp < QUICKEST_RAMP:
        origin = "" if axis.given.deceleration else "The figure is the URDF's; one in the study replaces it."
        why = f"which stops the joint from full speed in {1e3 * ramp:.2g} ms"
        yield _doubt(f"{key}.deceleration", axis.deceleration, f"{unit}/s^2", why, other=origin)
    own = max(abs(joint.lower), abs(joint.upper))
    farthest = max(3 * own, 50.0) if axis.prismatic else min(max(1.5 * own, 13.0), 26.0)
    if (
        axis.given.limits and max(map(abs, axis.given.limits)) < 1000 + 9000 * axis.prismatic
    ):  # More means none.
        yield from _above(f"{key}.limits", axis.given.limits, farthest, unit, "far beyond the URDF's limits")


def _of_drive(arm: StudiedArm, scale: Scale, name: str) -> Iterator[Doubt]:
    axis, key, strength = arm.axes[name], f"joints.{name}", scale.strength[name]
    given, unit = axis.given, "N" if axis.prismatic else "Nm"
    torque = min(axis.drive_torque, strength)
    if given.drive_torque and _too_strong(given.drive_torque, scale, name):
        yield _doubt(f"{key}.drive_torque", given.drive_torque, unit, _than_drive(strength, unit))
    most = max(axis.drive_torque if axis.drive_torque < math.inf else strength, 0.5 * scale.weight[name])
    yield from _above(f"{key}.friction", given.friction, 0.6 * most, unit, "most of what the drive gives")
    if axis.speed < math.inf:
        why = "more than the drive can overcome at full speed"
        per_speed = f"{unit} s/{'m' if axis.prismatic else 'rad'}"
        yield from _above(f"{key}.damping", given.damping, most / axis.speed, per_speed, why)
    torque = max(torque if torque < math.inf else 0.0, (axis.brake and axis.brake.torque) or 0.0)
    if torque and (time := axis.rotor_inertia * min(axis.speed, 3.0) / torque) > LONGEST_WAIT:
        part, why = (
            "motor_inertia" if given.motor_inertia else "rotor_inertia",
            f"which takes {time:.3g} s to stop",
        )
        unit = "kg" if axis.prismatic and not given.motor_inertia else "kg m^2"
        yield _doubt(f"{key}.{part}", getattr(given, part), unit, why)


def _too_strong(torque: float, scale: Scale, name: str) -> bool:
    """Return whether a torque is far above the drive's, and would stop the joint almost at once too."""
    ratio, deceleration = torque / scale.strength[name], torque / max(scale.inertia[name], 1e-12)
    return (ratio > 8 and deceleration > 100) or (ratio > 4 and deceleration > 1000)


def _than_drive(strength: float, unit: str) -> str:
    return f"many times the {strength:.3g} {unit} that such a joint's drive gives"


def _of_brake(arm: StudiedArm, scale: Scale, name: str) -> Iterator[Doubt]:
    axis = arm.axes[name]
    brake, data, key = axis.brake, axis.given.brake or axis.given.motor_brake, axis.brake_key
    if not (brake and brake.torque and data and data.torque):
        return
    at_joint = "N" if axis.prismatic else "Nm"
    unit = "Nm" if axis.given.motor_brake else at_joint
    for part in ("torque", "holding_torque"):
        if (torque := getattr(brake, part)) and _too_strong(
            torque / (1 if part == "torque" else 3), scale, name
        ):
            why, other = _than_drive(scale.strength[name], at_joint), ""
            if axis.given.motor_brake:
                why = f"so {torque:.4g} {at_joint} at the joint, {why}"
                other = "A figure at the joint goes under brake, not motor_brake."
            yield _doubt(f"{key}.{part}", getattr(data, part), unit, why, other=other)
    if 0 < data.delay < QUICKEST:
        yield _doubt(f"{key}.delay", 1e3 * data.delay, "ms", "quicker than any brake", meant="s")
    if brake.torque < 0.02 * min(scale.strength[name], scale.weight[name]):
        other = "" if axis.given.motor_brake else "A figure at the motor goes under motor_brake."
        yield _doubt(
            f"{key}.torque", data.torque, unit, "too little for this joint", meant=f"k{unit}", other=other
        )
    # A data sheet's curve may well go beyond the joint's speed. But its rpm or deg/s are no whole number in SI.
    bare = data.speed_curve and float(data.speed_curve[-1][0]).is_integer()
    if data.speed_curve and brake.speed_curve[-1][0] > (3 if bare else 30) * axis.speed:
        last, unit = data.speed_curve[-1][0], "m/s" if unit == "N" else "rad/s"
        meant = "rpm" if axis.given.motor_brake else ""
        yield _doubt(f"{key}.speed_curve", last, unit, "at its end, far above the full speed", meant=meant)
    if data.speed_curve and (share := max(share for _, share in data.speed_curve)) > 3:
        yield _doubt(f"{key}.speed_curve", share, "", "as a share of the torque", meant="%")


def _of_limits(arm: StudiedArm, scale: Scale) -> Iterator[Doubt]:
    limits, separation, far = arm.study.limits, arm.study.separation, max(10.0, 5 * scale.size)
    never = "so no stop can fail it"
    yield from _above("limits.time", limits.time, max(10.0, arm.study.duration), "s", never)
    yield from _above("limits.distance", limits.distance, 2 * far, "m", _larger(scale))
    yield from _above("limits.separation", limits.separation, 2 * far, "m", _larger(scale))
    yield from _above("limits.clearance", limits.clearance, far / 2, "m", _larger(scale))
    if separation:
        slow = "slower than any device"
        yield from _above("separation.detection_time", separation.detection_time, 3.0, "s", slow)
        yield from _above(
            "separation.approach_speed", separation.approach_speed, 12.0, "m/s", "faster than a sprint"
        )
        for part in ("intrusion", "resolution", "person_uncertainty", "robot_uncertainty"):
            yield from _above(
                f"separation.{part}", getattr(separation, part), 3.0, "m", "more than a body's length"
            )


def _of_poses(arm: StudiedArm) -> Iterator[Doubt]:
    for k, pose in enumerate(arm.study.table.poses if arm.study.table else ()):
        for name, q in (pose.position or {}).items():
            if not arm.axes[name].prismatic:
                yield from _above(f"table.poses.{k}.position.{name}", q, 13.0, "rad", "over two turns")


def _of_program(arm: StudiedArm, scale: Scale, program: Program) -> Iterator[Doubt]:
    base, far = np.array(arm.study.base.position), max(10.0, 5 * scale.size)
    yield from _above("program.every", program.every, LONGEST_WAIT, "s", "so whole moves go unstopped")
    yield from _above("program.tool_radius", program.tool_radius, max(scale.size, 3.0), "m", _larger(scale))
    if program.moves:
        yield from _of_moves(arm, program)
    for name, zone in program.keep_out.items():
        key = f"program.keep_out.{name}"
        size = max(zone.size or (zone.height or 0.0, 2 * (zone.radius or 0.0)))
        if zone.file:
            yield from _of_mesh(key, zone, base, far)
        elif (zone.size or zone.height) and size < SMALLEST_ZONE:
            yield Doubt("implausible", key, f"{key} is only {1e3 * size:g} mm across. Check its unit.")
        elif (distance := abs(_distance(zone, base))) > far:
            parts = {
                f"{key}.{part}": getattr(zone, part)
                for part in ("point", "center", "size", "radius", "height")
            }
            sizes = {part: x for part, x in (parts | {"base.position": base}).items() if x is not None}
            largest = max(sizes, key=lambda part: float(np.abs(sizes[part]).max()))
            why = f"which puts the edge of the zone {name} {distance:.4g} m from the robot's base"
            yield from _above(largest, sizes[largest], 0.0, "m", f"{why}, {_larger(scale)}")


def _of_balancers(arm: StudiedArm) -> Iterator[Doubt]:
    for name, axis in arm.axes.items():
        if axis.given.balancer:
            ends, most = [x for x, _ in axis.given.balancer], 50.0 if axis.prismatic else 13.0
            unit, why = ("m", "longer than any slide") if axis.prismatic else ("rad", "over two turns")
            yield from _above(f"joints.{name}.balancer", ends, most, unit, why)


def _of_moves(arm: StudiedArm, program: Program) -> Iterator[Doubt]:
    for name, j in zip(arm.driven, arm.columns, strict=True):
        knots = joint_motions(program.trajectory)[j].knots
        steepest = np.abs(np.diff(knots.v) / np.diff(knots.t)).max()
        if name in arm.main_axes and steepest * QUICKEST_RAMP / 2 > min(arm.axes[name].speed, 10.0):
            message = (
                f"In program.moves, {name} speeds up at {steepest:.3g} in SI units, faster than a controller does. "
                'Write the acceleration with its unit, as "300 deg/s^2".'
            )
            yield Doubt("implausible", "program.moves", message)
            return
        if not arm.axes[name].prismatic and (largest := np.abs(knots.q).max()) > 13.0:
            message = f'In program.moves, {name} goes to {largest:g} rad, over two turns. Write degrees as "30 deg".'
            yield Doubt("implausible", "program.moves", message)
            return


def _of_mesh(key: str, zone: Zone, base: np.ndarray, far: float) -> Iterator[Doubt]:
    """Yield a doubt if a zone's file seems to be in another unit."""
    try:
        points = form_solid(zone).vertices
    except InputError as error:  # A run has refused this already, but `check` goes on.
        yield Doubt("shape", f"{key}.file", f"{key}.file cannot be used: {error}")
        return
    low, high = points.min(axis=0), points.max(axis=0)
    size, distance = (high - low).max(), np.linalg.norm(base - base.clip(low, high))
    small = size < SMALLEST_ZONE * (15 if zone.scale else 1)
    if size > 5 * far or distance > far or small:
        advice = 'If its file is in millimetres, give "scale: 1 mm"; and check its position.'
        advice = "Check its scale." if small else advice
        message = f"{key} is {size:.4g} m across, and {distance:.4g} m from the robot's base. {advice}"
        yield Doubt("implausible", f"{key}.scale", message)


def _of_safeguards(arm: StudiedArm, scale: Scale) -> Iterator[Doubt]:
    far, base = max(15.0, 5 * scale.size), np.array(arm.study.base.position[:2])
    for name, guard in arm.study.safeguards.items():
        key, edge = f"safeguards.{name}", np.array(guard.edge)
        starts, sides = edge[:-1] - base, np.diff(edge, axis=0)
        along = (-np.vecdot(starts, sides) / np.vecdot(sides, sides).clip(1e-18)).clip(0, 1)
        if (distance := np.linalg.norm(starts + along[:, None] * sides, axis=1).min()) > far:
            why = f"which puts {name} {distance:.4g} m from the robot's base, {_larger(scale)}"
            part, given = (
                (f"{key}.edge", edge) if np.abs(edge).max() > np.abs(base).max() else ("base.position", base)
            )
            yield from _above(part, given, 0.0, "m", why)
        yield from _above(f"{key}.response", guard.response, 3.0, "s", "slower than any device")
        for part in ("intrusion", "resolution", "margin"):
            yield from _above(f"{key}.{part}", getattr(guard, part), 3.0, "m", "more than a body's length")


def _distance(zone: Zone, point: np.ndarray) -> float:
    """Return how far a point is from a zone's surface [m], negative inside."""
    if zone.point and zone.normal:
        return float((point - zone.point) @ zone.normal)
    offset = Rotation.from_quat(turn_of(zone)).inv().apply(point - np.array(zone.center))
    if zone.size:
        beyond = np.abs(offset) - np.array(zone.size) / 2
    elif zone.height:
        beyond = np.array([np.hypot(*offset[:2]) - zone.radius, abs(offset[2]) - zone.height / 2])
    else:
        beyond = np.array([np.linalg.norm(offset) - (zone.radius or 0.0)])
    return float(np.linalg.norm(beyond.clip(0)) + min(beyond.max(), 0))
