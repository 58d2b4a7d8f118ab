"""Masses that are missing or made up. Less inertia gives a shorter stop."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..._common.errors import listed
from ..._model.model import robot_of
from ..._model.parts import Link, Shape
from ..._model.robot import Robot
from ..study.arm import StudiedArm
from ..study.grippers import fingers
from .doubt import Doubt
from .scale import Scale

SMALL = 0.03  # A link of less than this size [m] may be a mere frame.
LIGHTEST = 0.3  # No link of length L [m] weighs less than this times L² [kg].
MATTERS = 0.05  # A share of an axis's inertia.
WIDEST = 0.3  # The radius of gyration [m] of a compact link.


def mass_doubts(arm: StudiedArm, scale: Scale) -> Iterator[Doubt]:
    """Yield the doubts about the masses of the links that move, and of the payload."""
    urdf, payload = robot_of(arm.study.model), arm.study.payload
    finger_joints = fingers(urdf)
    gripping = {urdf.frame(k.name).body for k in urdf.links if k.joint and k.joint.name in finger_joints}
    links = [k for k in urdf.links if urdf.frame(k.name).body not in (0, *gripping)]
    file = urdf.source.name if urdf.source else urdf.name
    if missing := [link.name for link in links if _lacks_mass(arm, urdf, link)]:
        message = (
            f"These links move but have no mass, or next to none: {listed(missing)}. The stops come out too "
            f"short. Give each its <inertial> in {file}."
        )
        yield Doubt("mass", "model", message)
    if made_up := _placeholders(
        arm, scale, [link for link in links if link.mass > 1e-3 and link.name not in missing]
    ):
        message = (
            f"The mass, centre or inertia of {listed(made_up)} looks like a placeholder, or is left out. Take the real "
            f"figures from the maker or from CAD, into {file}."
        )
        yield Doubt("mass", "model", message)
    if payload and not payload.mass:
        message = (
            "payload.mass is 0. Give the mass of the tool and its load; with neither, leave the payload out."
        )
        yield Doubt("mass", "payload.mass", message)


def _lacks_mass(arm: StudiedArm, urdf: Robot, link: Link) -> bool:
    """Return whether a link is a solid part, and not just a frame, and yet has no mass to speak of."""
    assert link.joint is not None
    frame, index = urdf.frame(link.name), urdf.link_index(link.name)
    body = [each for each in urdf.links if urdf.frame(each.name).body == frame.body]
    if link.joint.kind == "fixed":
        # Shapes for self-collision share their link's frame, and have nothing to look at.
        solid = any(map(_is_large, link.collisions)) and (link.visuals or any(link.joint.position))
        payload = arm.study.payload
        is_payload = (
            payload and payload.link == link.name and not any(k.mass for k in urdf.links if k.parent == index)
        )
        return bool(solid and not (link.mass or is_payload or _inertial_links(urdf, index)))
    members = {urdf.link_index(each.name) for each in body}
    onward = [k.joint for k in urdf.links if k.joint and k.parent in members]
    length = max((math.hypot(*joint.position) for joint in onward), default=0.0)
    shaped = any(map(_is_large, (*link.collisions, *link.visuals)))
    if sum(each.mass for each in body) < max(1e-3, LIGHTEST * min(length, 2.0) ** 2):
        last = all(joint.kind == "fixed" for joint in onward)
        return shaped or length > SMALL or (last and link.joint.name in arm.main_axes)
    return link.mass < 1e-3 and shaped and not _inertial_links(urdf, index)


def _inertial_links(urdf: Robot, index: int) -> bool:
    """Return whether a link's mass stands in a shapeless one that is fixed to it, as some URDFs have it."""
    fixed = (k for k in urdf.links if k.parent == index and k.joint and k.joint.kind == "fixed")
    return any(k.mass > 0.01 and not (k.visuals or k.collisions) for k in fixed)


def _is_large(shape: Shape) -> bool:
    return shape.kind == "mesh" or max(shape.size) > SMALL


def _placeholders(arm: StudiedArm, scale: Scale, links: list[Link]) -> list[str]:
    """Return the links whose figures are made up, where that matters."""
    doubted = []
    chain = {link.name for link in arm.to_tool if link.joint and link.joint.kind != "fixed"}
    own = {link.name: link for link in links if link.name in chain}
    uniform = [name for name, link in own.items() if _is_uniform(link)]
    alike = len({(link.mass, None if _is_round(link.mass) else link.inertia) for link in own.values()}) == 1
    if len(own) > 3 and (alike or not any(any(link.center) for link in own.values())):
        return list(own)
    if len(uniform) > max(len(own) / 2, 1):
        return uniform
    for link in links:
        moving = [name for name in _joints_before(arm, link) if name in arm.main_axes]
        matters = MATTERS * min((scale.inertia[name] for name in moving), default=math.inf)
        # What a rod has about its middle, if that is as far from its end as this link's centre.
        moment, rod = np.trace(link.inertia) / 3, link.mass * math.hypot(*link.center) ** 2 / 3
        too_large = moment > max(matters, link.mass * WIDEST**2)
        unit_mass = link.name in own and _is_round(link.mass) and link.mass <= 1
        left_out = rod > matters and moment < 1e-3 * rod
        if left_out or (_is_uniform(link) and (rod > matters or too_large or unit_mass)):
            doubted.append(link.name)
    return doubted


def _is_uniform(link: Link) -> bool:
    """Return whether the inertia is one power of ten about every axis."""
    moment = link.inertia[0][0]
    return _is_round(moment) and np.allclose(link.inertia, moment * np.eye(3), rtol=0, atol=1e-9 * moment)


def _joints_before(arm: StudiedArm, link: Link) -> Iterator[str]:
    links = robot_of(arm.study.model).links
    while link.joint:
        if link.joint.kind == "revolute":
            yield link.joint.name
        link = links[link.parent]


def _is_round(value: float) -> bool:
    """Return whether a figure is a power of ten."""
    return value > 0 and math.isclose(value, 10.0 ** round(math.log10(value)))
