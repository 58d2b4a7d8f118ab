"""The <link> elements of a URDF. A mass or inertia that no real body has is named, and kept as written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..parts import Link, as_matrix
from .elements import Element, Findings
from .shapes import ShapeReader

CONTACT_NUMBERS = (
    "lateral_friction",
    "rolling_friction",
    "spinning_friction",
    "restitution",
    "stiffness",
    "damping",
)


def read_link(element: Element, shapes: ShapeReader, findings: Findings) -> Link:
    """Return a link, not yet joined to its parent. One with no <inertial> weighs nothing."""
    link = replace(shapes.link(element), contact=_contact(element, findings))
    inertial = element.optional("inertial")
    if inertial is None:
        return link
    center, rotation = inertial.origin()
    R, tensor = np.array(rotation), _tensor(inertial.required("inertia"))
    turned = R @ tensor @ R.T
    mass = inertial.required("mass").number("value")
    return replace(link, mass=mass, center=center, inertia=as_matrix((turned + turned.T) / 2))


def _tensor(inertia: Element) -> np.ndarray:
    xx, yy, zz = (inertia.number(name) for name in ("ixx", "iyy", "izz"))
    xy, xz, yz = (inertia.number(name, 0.0) for name in ("ixy", "ixz", "iyz"))
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def _contact(link: Element, findings: Findings) -> tuple[tuple[str, float], ...]:
    settings = {}
    for contact in link.all("contact"):
        for setting in contact.children:
            if setting.tag in CONTACT_NUMBERS:
                settings[setting.tag] = setting.number("value")
            elif setting.tag == "friction_anchor":
                settings[setting.tag] = 1.0
            elif setting.tag == "inertia_scaling" and setting.number("value") != 1:
                message = "<inertia_scaling> is ignored in {}, and the inertia is used as written."
                findings.add(setting, message, f'"{link.text("name")}"')
    return tuple(settings.items())


# Moments typed with three digits can miss the triangle inequality by this share of the largest.
ROUNDING = 5e-3

_NEGATIVE_MASS = "the mass of {} is negative. Give the real mass, or 0 for a frame."
_NEGATIVE_MOMENT = (
    "the inertia of {} is impossible, with a negative principal moment. It is used as written. "
    "Check the products of inertia."
)
_TRIANGLE = (
    "the inertia of {} is impossible: one principal moment exceeds the sum of the others (the triangle "
    "inequality). It is used as written. Check it in CAD."
)
_POINT_MASS = "there is mass but no inertia in {}: each counts as a point mass."
_TOO_LARGE = "the inertia of {} is very large for the mass. It is used as written. Check that it is in kg·m²."
_PLACEHOLDER = (
    "the inertia of {} looks like a placeholder: one round number about every axis. It is used as written. "
    "Take the real one from CAD."
)
_NO_MASS = "these links move but have no mass: {}. Unless they only join two joints, give each an <inertial>."


def check_masses(elements: Mapping[str, Element], links: Sequence[Link], findings: Findings) -> None:
    """Note each link whose mass or inertia looks wrong."""
    placeholders = {link.name for link in links if _is_placeholder(link)}
    if len(links) > 1 and placeholders == {links[0].name}:
        placeholders = set()  # A pedestal's inertia is often made up, and plays no part.
    carried = [link.mass for link in links]
    for index, link in reversed(list(enumerate(links))):
        if link.joint and link.joint.kind == "fixed":
            carried[link.parent] += carried[index]
    for link, mass in zip(links, carried, strict=True):
        message = _PLACEHOLDER if link.name in placeholders else _fault(link)
        if mass == 0 and link.joint and link.joint.kind != "fixed" and link.mass >= 0:
            message = _NO_MASS
        if message:
            element = elements[link.name].optional("inertial") or elements[link.name]
            findings.add(element, message, f'"{link.name}"', defect=link.mass < 0)


def _fault(link: Link) -> str | None:
    least, middle, most = np.linalg.eigvalsh(link.inertia)
    if link.mass < 0:
        return _NEGATIVE_MASS
    if least < -1e-12 * abs(most):
        return _NEGATIVE_MOMENT
    if least + middle < most * (1 - ROUNDING):
        return _TRIANGLE
    if link.mass > 0 and most == 0:
        return _POINT_MASS
    # A radius of gyration above 1 m for the first kilogram, growing as a solid's would, means wrong units.
    if link.mass > 0 and most > link.mass * max(link.mass, 1.0) ** (2 / 3):
        return _TOO_LARGE
    return None


def _is_placeholder(link: Link) -> bool:
    """Tell whether the inertia is a power of ten about every axis, and too large for a ball of that mass."""
    moment = link.inertia[0][0]
    # A ball of wood, 500 kg/m³, has 0.4 m r² = 0.0024 m^(5/3). Frames are often given a harmless 1e-6.
    if link.mass < 0 or moment <= max(0.0024 * link.mass ** (5 / 3), 1.001e-4):
        return False
    round_number = 10.0 ** round(np.log10(moment))
    return bool(np.abs(link.inertia - round_number * np.eye(3)).max() < 1e-12 * moment)
