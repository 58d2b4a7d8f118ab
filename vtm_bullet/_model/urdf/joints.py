"""The <joint> elements of a URDF."""

from __future__ import annotations

import math
from dataclasses import replace

from ..._common.errors import choices
from ..._common.values import Vector
from ..parts import Joint, Mimic
from .elements import Element, Findings

Version = tuple[int, int]

# The version of URDF that brought acceleration, deceleration and jerk, and made an omitted limit infinite.
EXTENDED_LIMITS: Version = (1, 2)
_RATINGS = ("effort", "velocity")
KINDS = ("revolute", "continuous", "prismatic", "fixed")
_UNSUPPORTED = {
    "floating": 'Make it type="fixed". For a robot that moves freely, also set the base floating in the scenario '
    "or in load_urdf.",
    "planar": "Use two prismatic joints and a continuous one, with massless links between them.",
    "spherical": "Use three revolute joints, with massless links between them.",
}
# An axis such as 0.707 0.707 0 was meant to have unit length.
AXIS_ROUNDING = 1e-3
# No stop lets a joint turn this far [rad], while limits in degrees nearly always exceed it.
DEGREES_SUSPECTED = 8 * math.pi


def read_joint(element: Element, version: Version, findings: Findings) -> Joint:
    """Return a joint; a continuous one is revolute with no limits, whatever its <limit> says."""
    name, kind = element.text("name"), element.text("type")
    if kind in _UNSUPPORTED:
        raise element.error(f'joint "{name}" is {kind}, which cannot be simulated. {_UNSUPPORTED[kind]}')
    if kind not in KINDS:
        raise element.error(f'joint "{name}" has type "{kind}". {choices(kind, KINDS)}')
    position, rotation = element.origin()
    if kind == "fixed":
        return Joint(name, "fixed", position, rotation)
    joint = Joint(
        name,
        "prismatic" if kind == "prismatic" else "revolute",
        position,
        rotation,
        _axis(element, name, findings),
        mimic=_mimic(element),
    )
    return _with_dynamics(_with_limits(joint, element, version, findings), element, findings)


def _axis(joint: Element, name: str, findings: Findings) -> Vector:
    axis = joint.optional("axis")
    if axis is None:
        return 1.0, 0.0, 0.0
    x, y, z = axis.vector("xyz")
    length = math.hypot(x, y, z)
    if length < 1e-12:
        raise axis.error(f'the axis of joint "{name}" is zero. Give a direction, such as xyz="0 0 1".')
    if abs(length - 1) > AXIS_ROUNDING:
        findings.add(axis, "the axis of {} was scaled to unit length.", f'"{name}"')
    return x / length, y / length, z / length


def _mimic(joint: Element) -> Mimic | None:
    mimic = joint.optional("mimic")
    if mimic is None:
        return None
    return Mimic(mimic.text("joint"), mimic.number("multiplier", 1.0), mimic.number("offset", 0.0))


def _with_limits(joint: Joint, element: Element, version: Version, findings: Findings) -> Joint:
    subject, continuous = f'"{joint.name}"', element.text("type") == "continuous"
    limit = element.optional("limit")
    if limit is None:
        if continuous:
            return joint
        other = ', or make it type="continuous"' if joint.kind == "revolute" else ""
        raise element.error(f"joint {subject} is {joint.kind} but has no <limit>. Add one{other}.")
    # CAD exporters write 0 for a rating that was not filled in.
    effort, speed = (max(limit.number(n, 0.0, unbounded=True), 0.0) or math.inf for n in _RATINGS)
    if version >= EXTENDED_LIMITS and min(limit.number(n, 0.0, unbounded=True) for n in _RATINGS) < 0:
        findings.add(limit, "the effort or velocity of {} is negative: each is taken as unlimited.", subject)
    deceleration, jerk = _slowing(limit, subject, version, findings)
    joint = replace(joint, effort=effort, speed=speed, deceleration=deceleration, jerk=jerk)
    if continuous:
        return joint
    lower, upper = (limit.number(n, 0.0, unbounded=True) for n in ("lower", "upper"))
    if "lower" not in limit.attributes and "upper" not in limit.attributes:
        findings.add(limit, "no lower or upper limit is given for {}: each is taken as unlimited.", subject)
        return joint
    if version >= EXTENDED_LIMITS and not {"lower", "upper"} <= limit.attributes.keys():
        findings.add(
            limit, "only one of lower and upper is given for {}: the other side is unlimited.", subject
        )
        lower, upper = (
            limit.number(n, x, unbounded=True) for n, x in (("lower", -math.inf), ("upper", math.inf))
        )
    if lower > upper or lower == math.inf or upper == -math.inf:
        message = "the lower limit of {} is above the upper one: each is taken as unlimited, as in PyBullet."
        findings.add(limit, message, subject)
        return joint
    if lower == upper == 0 and effort == speed == math.inf:
        message = "the <limit> of {} is all zeros, as CAD exporters leave it: each is taken as unlimited."
        findings.add(limit, message, subject)
        return joint
    if lower == upper:
        message = "the limits of {} are equal, which leaves no travel. Give the real limits."
        findings.add(limit, message, subject)
    elif joint.kind == "revolute" and DEGREES_SUSPECTED < max(-lower, upper) <= 720:
        message = "the limits of {} look like degrees, but are read as radians. Convert them."
        findings.add(limit, message, subject)
    return replace(joint, lower=lower, upper=upper)


def _slowing(limit: Element, subject: str, version: Version, findings: Findings) -> tuple[float, float]:
    """Return the limits on deceleration and jerk. As in urdfdom, acceleration serves for a missing deceleration."""
    names = [name for name in ("deceleration", "acceleration", "jerk") if name in limit.attributes]
    given = {name: limit.number(name, unbounded=True) for name in names}
    for name, value in given.items():
        if value < 0:
            raise limit.bad(name, "Give its size, without a sign.")
    jerk = given.pop("jerk", 0.0) or math.inf
    if names and version < EXTENDED_LIMITS:
        message = (
            'the acceleration limits of {} are used, though ROS ignores them. Add version="1.2" to <robot>.'
        )
        findings.add(limit, message, subject)
    deceleration = next(iter(given.values()), math.inf)
    if deceleration == 0:
        findings.add(
            limit, "the deceleration of {} is 0, and is taken as not given. Give the real one.", subject
        )
    return deceleration or math.inf, jerk


def _with_dynamics(joint: Joint, element: Element, findings: Findings) -> Joint:
    dynamics = element.optional("dynamics")
    if dynamics is None:
        return joint
    damping, friction = dynamics.number("damping", 0.0), dynamics.number("friction", 0.0)
    if min(damping, friction) < 0:
        message = "the damping or friction of {} is negative, which would add energy. Give 0 or more."
        findings.add(dynamics, message, f'"{joint.name}"', defect=True)
    return replace(joint, damping=damping, friction=friction)
