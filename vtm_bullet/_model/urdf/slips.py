"""Slips that leave a URDF valid: <inertail> makes a link weightless, and degrees are read as radians."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Iterator
from functools import lru_cache

from ..parts import ORIGIN
from .elements import Element, Findings

_CHILDREN = {
    "robot": ("link", "joint"),
    "link": ("inertial", "visual", "collision", "contact"),
    "inertial": ("origin", "mass", "inertia"),
    "joint": ("parent", "child", "origin", "axis", "limit", "dynamics", "mimic"),
    "collision": ("origin", "geometry"),
    "geometry": ("mesh",),
}
_ATTRIBUTES = {
    "origin": ("xyz", "rpy", "quat_xyzw"),
    "inertia": ("ixx", "iyy", "izz", "ixy", "ixz", "iyz"),
    "limit": ("lower", "upper", "effort", "velocity", "acceleration", "deceleration", "jerk"),
    "dynamics": ("damping", "friction"),
    "mimic": ("joint", "multiplier", "offset"),
    "mesh": ("filename", "scale"),
}
# Vendors add attributes of their own to the other tags, but never to these.
_CLOSED = ("origin", "inertia")
_PHYSICAL = {tag for tags in _CHILDREN.values() for tag in tags}
_MESSAGE = "these are not part of a URDF where they stand, and are ignored: {}. Correct or delete them."


def check_spelling(robot: Element, findings: Findings) -> None:
    """Note what looks like a tag or an attribute that matters, but would be skipped."""
    for element, subject in skipped(robot):
        findings.add(element, _MESSAGE, subject)


def skipped(element: Element) -> Iterator[tuple[Element, str]]:
    """Yield each element in this one that is misspelt or misplaced, or has such an attribute, and its description."""
    names = _ATTRIBUTES.get(element.tag, ())
    absent = tuple(name for name in names if name not in element.attributes)
    for name in element.attributes:
        if name not in names and ((hint := _hint(name, absent)) or element.tag in _CLOSED):
            yield element, f"{name} in <{element.tag}>{hint}"
    tags = _CHILDREN.get(element.tag, ())
    for child in element.children:
        if child.tag in tags:
            yield from skipped(child)
        elif tags and ((hint := _hint(child.tag, tags)) or child.tag in _PHYSICAL):
            yield child, f"<{child.tag}> in <{element.tag}>{hint}"


@lru_cache(maxsize=256)
def _hint(name: str, known: Collection[str]) -> str:
    near = difflib.get_close_matches(name.lower()[:40], known, n=1, cutoff=0.75)
    return f' (did you mean "{near[0]}"?)' if near else ""


# More than a turn [rad], with room for rounding: nobody means such an angle in radians.
DEGREES_SUSPECTED = 10.0
# From one joint to the next, or to a centre of mass [m].
MILLIMETRES_SUSPECTED = 50.0

_DEGREES = "the rpy of {} looks like degrees, but is read as radians. Convert it."
_MILLIMETRES = "the xyz of {} looks like millimetres, but is read as metres. Convert it."


def check_units(robot: Element, findings: Findings) -> None:
    """Note each origin of a joint or an inertia that is too large for radians or metres."""
    holders = [(joint, joint) for joint in robot.all("joint")]
    holders += [(link, inertial) for link in robot.all("link") for inertial in link.all("inertial")]
    for part, holder in holders:
        for origin in holder.all("origin"):
            subject = f'{part.tag} "{part.text("name")}"'
            if max(map(abs, origin.vector("rpy", ORIGIN))) >= DEGREES_SUSPECTED:
                findings.add(origin, _DEGREES, subject)
            if math.hypot(*origin.vector("xyz", ORIGIN)) >= MILLIMETRES_SUSPECTED:
                findings.add(origin, _MILLIMETRES, subject)
