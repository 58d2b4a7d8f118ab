"""Shapes that can be read, but cannot be the link's. What they leave out could enter a zone unseen."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._common.errors import FieldError, listed
from ..._common.values import Array
from ..._model.meshes import stated_up
from ..._model.model import robot_of
from ..cell.bodies import PAYLOAD, Carried, all_forms, carried_solids, has_size, tool_radius
from ..cell.frames import box_about, by_body
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys, zones_of
from .doubt import Doubt
from .scale import Scale

DENSEST = 25_000.0  # kg/m³; three times steel
THINNEST = 1e-4  # m
SPECK = 0.003  # No mesh of a real part is smaller all over [m].
# A body's centre of mass lies within the box around its shapes. Simple shapes may miss it by this much [m].
OUTSIDE = 0.1


def shape_doubts(arm: StudiedArm, scale: Scale) -> Iterator[Doubt]:
    """Yield the doubts about what is measured against zones and safeguards."""
    urdf, far = robot_of(arm.study.model), max(2 * scale.size, 3.0)
    bodies: dict[int, list[Carried]] = {}
    try:
        carried = carried_solids(arm)
    except FieldError as error:  # A run has refused this already, but `check` goes on.
        yield Doubt("shape", ".".join(map(str, error.path[:2])), str(error))
        return
    for each in carried:
        if each.name == each.link and (each.zones or arm.study.safeguards):
            bodies.setdefault(urdf.frame(each.link).body, []).append(each)
    odd: dict[str, list[str]] = {}
    for solids in bodies.values():
        for link, fault in _faults(arm, solids, far):
            odd.setdefault(fault, []).append(link)
    for fault, links in odd.items():
        advice = "Check its size, scale and origin in the URDF; they are in metres."
        yield Doubt(
            "shape", "model", f"A collision shape of {listed([*dict.fromkeys(links)])} {fault}. {advice}"
        )
    if not odd:  # A load would seem to lie outside a link whose own shape is misplaced.
        yield from _of_payload(arm, carried, far)
    yield from _of_axes(arm.study)


def _of_axes(study: StudyKeys) -> Iterator[Doubt]:
    """Yield a doubt for each mesh that would lie on its side, if its file is right about which way is up."""
    zones = [(f"program.keep_out.{name}", zone) for name, zone in zones_of(study).items()]
    for key, form in [*zones, *(("payload.shape", form) for form in all_forms(study))]:
        if form.file and not form.up and (axis := stated_up(form.file)) != "z":
            advice = 'Give "up: y" to stand it upright' if axis == "y" else "Turn it upright with rpy"
            message = f"{key} is read with z up, but {form.file.name} is a file that has {axis} up."
            yield Doubt("shape", f"{key}.up", f'{message} {advice}, and "up: z" if it is right as it stands.')


def _of_payload(arm: StudiedArm, carried: list[Carried], far: float) -> Iterator[Doubt]:
    study, radius = arm.study, tool_radius(arm.study)
    if not (payload := study.payload):
        return
    frame = arm.robot.frame(payload.link)
    shapes = [each for each in carried if each.name == PAYLOAD != each.link]
    for each in shapes:
        if each.solid.reach > far or np.ptp(box_about([each.solid]), axis=0).max() < SPECK:
            fault = (
                f"reaches {each.solid.reach:.3g} m from its link"
                if each.solid.reach > far
                else "is only a speck"
            )
            yield Doubt(
                "shape", "payload.shape", f"A shape of the payload {fault}. Check its units and its scale."
            )
            return
    if shapes or (payload.mass and not radius):
        own = shapes or [
            x for x in carried if x.name == x.link and arm.robot.frame(x.link).body == frame.body
        ]
        box = box_about(by_body(arm, own)[frame.body]) if own else np.full((8, 3), np.inf)
        center = np.array(frame.point(payload.center))
        bare = not arm.robot.links[arm.robot.link_index(payload.link)].collisions
        if np.linalg.norm(center - center.clip(box[0], box[-1])) > OUTSIDE / 2 or (
            bare and not has_size(study)
        ):
            problem = "lies well away from its centre of mass" if has_size(study) else "is not given"
            advice = (
                "Give payload.shape, in the frame of its link, so that it encloses the tool and its load."
            )
            yield Doubt(
                "shape",
                "payload.shape",
                f"The payload's shape {problem}, so the hazard may be larger. {advice}",
            )
    elif (beyond := _load_beyond_tool(arm)) > radius > 0:
        yield Doubt(
            "shape",
            "tool_point",
            f"The payload's centre lies {1e3 * (beyond - radius):.0f} mm outside the tool's sphere, so "
            "the load could enter a zone unseen. Give a tool_point and a program.tool_radius that enclose it.",
        )


def _faults(arm: StudiedArm, solids: list[Carried], far: float) -> Iterator[tuple[str, str]]:
    """Yield links of one body with what is wrong with their shapes."""
    urdf, boxes, sound = robot_of(arm.study.model), [], True
    links = {each.link: urdf.links[urdf.link_index(each.link)] for each in solids}
    for solid, name, *_ in solids:
        _, position, R = urdf.frame(name)
        points, width = position + solid.vertices @ R.T, np.linalg.norm(solid.disc) + solid.radius
        boxes += [points.min(axis=0) - width, points.max(axis=0) + width]
        speck = (
            any(shape.mesh for shape in links[name].collisions)
            and 0 < np.ptp(boxes[-2:], axis=0).max() < SPECK
        )
        if speck or solid.reach > far:
            sound = False
            yield name, "is only a speck" if speck else f"reaches {solid.reach:.3g} m from its link"
    for name, link in links.items():
        if link.mass > 0.01 and any(k.kind != "mesh" and k.size[0] < THINNEST for k in link.collisions):
            sound = False
            yield name, "has no thickness"
    heaviest, low, high = (
        max(links.values(), key=lambda k: k.mass),
        np.min(boxes, axis=0),
        np.max(boxes, axis=0),
    )
    center = np.array(urdf.frame(heaviest.name).point(heaviest.center))
    if sound and heaviest.mass > max(0.05, DENSEST * np.prod(high - low)):
        yield heaviest.name, "is far too small for its mass"
    elif sound and heaviest.mass > 0.05 and np.linalg.norm(center - center.clip(low, high)) > OUTSIDE:
        yield heaviest.name, "lies well away from its centre of mass"


def _load_beyond_tool(arm: StudiedArm) -> float:
    """Return how far the payload's centre is from the line between the tool's link and its point [m]."""
    payload, tool = arm.study.payload, arm.robot.frame(arm.tool)
    if not payload or arm.robot.frame(payload.link).body != tool.body:
        return 0.0
    center: Array = np.array(arm.robot.frame(payload.link).point(payload.center)) - tool.position
    line = tool.rotation @ arm.study.tool_point
    along = np.clip(center @ line / (line @ line), 0, 1) if line.any() else 0.0
    return float(np.linalg.norm(center - along * line))
