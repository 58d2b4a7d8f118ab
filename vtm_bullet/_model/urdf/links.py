"""The <link> elements of a URDF: mass, inertia and contact settings."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..parts import Link, as_matrix
from .elements import Element
from .findings import Findings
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
    link = Link(
        element.text("name"),
        visuals=shapes.shapes(element, "visual"),
        collisions=shapes.shapes(element, "collision"),
        contact=_contact(element, findings),
    )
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
