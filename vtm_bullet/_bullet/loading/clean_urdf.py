"""A robot written as a URDF that holds nothing PyBullet could misread."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from numpy.typing import ArrayLike

from ..._common.values import Array, Vector
from ..._model.parts import Joint, Link, Shape
from ..._model.robot import Robot

NO_LIMIT = 1e30
GENERATED_FILE = "vtm-bullet-generated.urdf"


class Inertial(NamedTuple):
    """A link's mass [kg], principal moments (3,) [kg·m²] and principal axes (3, 3), as columns."""

    mass: float
    moments: Array
    axes: Array


def principal(link: Link) -> Inertial:
    """Diagonalise a link's inertia, which PyBullet would do only to 1e-8. A diagonal one keeps its axes."""
    inertia = np.array(link.inertia)
    if not np.triu(inertia, 1).any():
        return Inertial(link.mass, np.diag(inertia), np.eye(3))
    moments, axes = np.linalg.eigh(inertia)
    return Inertial(link.mass, moments, axes * np.sign(np.linalg.det(axes)))


def clean_urdf(
    robot: Robot, inertials: Sequence[Inertial], meshes: Mapping[Path, Path | None] | None
) -> bytes:
    """Return the file. `meshes` gives the file to load for each mesh; without it there are no shapes at all.

    Masses and moments are all 1, since PyBullet's reader alters some real ones: set them after loading.
    """
    root = Element("robot", name=robot.name)
    for link, inertial in zip(robot.links, inertials, strict=True):
        element = _add_link(root, link, inertial)
        if meshes is not None:
            _add_shapes(element, link, meshes)
        if link.joint:
            _add_joint(root, link.joint, robot.link_names[link.parent], link.name)
    indent(root)  # PyBullet breaks a line of over 8191 bytes wherever that falls.
    return tostring(root, encoding="unicode").encode(errors="xmlcharrefreplace")


def _words(numbers: Iterable[float]) -> str:
    return " ".join(repr(float(x)) for x in numbers)


def _add_origin(parent: Element, position: Vector, rotation: ArrayLike) -> None:
    R = np.array(rotation)
    # Undoing the yaw first stays exact at a pitch of 90°, where the usual formulas lose half their digits.
    yaw = math.atan2(R[1, 0], R[0, 0])
    c, s = math.cos(yaw), math.sin(yaw)
    x, y = c * R[0] + s * R[1], c * R[1] - s * R[0]
    rpy = math.atan2(-y[2], y[1]), math.atan2(-R[2, 0], x[0]), yaw
    SubElement(parent, "origin", xyz=_words(position), rpy=_words(rpy))


def _add_link(root: Element, link: Link, inertial: Inertial) -> Element:
    element = SubElement(root, "link", name=link.name)
    block = SubElement(element, "inertial")
    _add_origin(block, link.center, inertial.axes)
    SubElement(block, "mass", value="1")
    SubElement(block, "inertia", ixx="1", iyy="1", izz="1", ixy="0", ixz="0", iyz="0")
    if link.contact:
        contact = SubElement(element, "contact")
        for setting, value in link.contact:
            SubElement(contact, setting, value=_words([value]))
    return element


def _add_shapes(element: Element, link: Link, meshes: Mapping[Path, Path | None]) -> None:
    for tag, shapes in (("visual", link.visuals), ("collision", link.collisions)):
        for shape in shapes:
            if shape.mesh is None:
                _add_shape(SubElement(element, tag), shape)
            elif meshes[shape.mesh]:
                _add_shape(SubElement(element, tag), replace(shape, mesh=meshes[shape.mesh]))


def _add_shape(element: Element, shape: Shape) -> None:
    _add_origin(element, shape.position, shape.rotation)
    if shape.kind == "mesh":
        sizes = {"filename": str(shape.mesh), "scale": _words(shape.size)}
    elif shape.kind == "box":
        sizes = {"size": _words(shape.size)}
    else:
        sizes = {name: _words([x]) for name, x in zip(("radius", "length"), shape.size, strict=False)}
    SubElement(SubElement(element, "geometry"), shape.kind, sizes)
    if shape.concave:
        element.set("concave", "yes")
    if shape.color and element.tag == "visual":
        rgba = _words(shape.color)
        SubElement(SubElement(element, "material", name=rgba), "color", rgba=rgba)


def _add_joint(root: Element, joint: Joint, parent: str, child: str) -> None:
    kind = "continuous" if joint.kind == "revolute" and not joint.limited else joint.kind
    element = SubElement(root, "joint", name=joint.name, type=kind)
    SubElement(element, "parent", link=parent)
    SubElement(element, "child", link=child)
    _add_origin(element, joint.position, joint.rotation)
    if kind == "fixed":
        return
    SubElement(element, "axis", xyz=_words(joint.axis))
    SubElement(element, "dynamics", damping=_words([joint.damping]), friction=_words([joint.friction]))
    # In PyBullet, a lower limit above the upper one means no limits, and a rating of 0 means none.
    lower, upper = (max(joint.lower, -NO_LIMIT), min(joint.upper, NO_LIMIT)) if joint.limited else (0, -1)
    effort, speed = (rating if math.isfinite(rating) else 0.0 for rating in (joint.effort, joint.speed))
    limits = {"lower": lower, "upper": upper, "effort": effort, "velocity": speed}
    SubElement(element, "limit", {name: _words([value]) for name, value in limits.items()})
