"""What of an arm is measured against each zone. Nothing that could enter one unseen is passed over."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._common.errors import FieldError, InputError
from ..._model.model import robot_of
from ..._model.parts import TOKEN_MASS, Link, Shape
from ..study.arm import StudiedArm
from ..study.sections import Program
from .solids import Solid, solid_of

TOOL = "tool"


class Carried(NamedTuple):
    """A solid in the frame of `link`, what results call it, and the zones that it must keep out of."""

    solid: Solid
    link: str
    name: str
    zones: tuple[str, ...]


def carried_solids(arm: StudiedArm, program: Program) -> list[Carried]:
    """Return the collision shapes of the moving links, and the tool's sphere."""

    def zones(link: str) -> tuple[str, ...]:
        return tuple(name for name, zone in program.keep_out.items() if link not in zone.ignore)

    found = [
        Carried(solid, link.name, link.name, zones(link.name))
        for link in robot_of(arm.study.model).links
        if arm.robot.frame(link.name).body > 0 and zones(link.name)
        for solid in _solids(arm, program, link, zones(link.name)[0])
    ]
    sphere = solid_of(Shape("sphere", (program.tool_radius,), arm.study.tool_point))
    found += [Carried(sphere, arm.tool, TOOL, kept)] if (kept := sphere_zones(arm, program)) else []
    for name in program.keep_out:
        if not any(name in each.zones for each in found):
            path = ("program", "keep_out", name, "ignore")
            raise FieldError(path, "leaves nothing to check. Take a link off the list.")
    return found


def sphere_zones(arm: StudiedArm, program: Program) -> tuple[str, ...]:
    """Return the zones that the tool's sphere must keep out of: those that do not ignore the tool's link.

    If all ignore a link without a shape, the radius would be given for nothing. Then only the frame is ignored.
    """
    zones = tuple(name for name, zone in program.keep_out.items() if arm.tool not in zone.ignore)
    bare = not arm.robot.links[arm.robot.link_index(arm.tool)].collisions
    return zones or (tuple(program.keep_out) if bare and program.tool_radius else ())


def _solids(arm: StudiedArm, program: Program, link: Link, zone: str) -> Iterator[Solid]:
    def unread(reason: object) -> FieldError:
        problem = f'needs every collision shape, and one of "{link.name}" cannot be read. {reason}'
        return FieldError(("program", "keep_out"), problem)

    for tag, reason in link.unread:
        if tag == "collision":
            raise unread(reason)
    drawn = bool(link.visuals or link.unread)
    if not link.collisions and (advice := _lacking(arm, program, link, drawn)):
        problem = f'cannot be checked against "{link.name}", which has no collision shape. {advice}'
        raise FieldError(("program", "keep_out", zone), problem)
    for shape in link.collisions:
        try:
            solid = solid_of(shape)
        except InputError as error:
            raise unread(error) from None
        if (shape.mesh and 0 in shape.size) or (solid.is_point and (drawn or link.mass > TOKEN_MASS)):
            size = "scale" if shape.mesh else "size"
            raise unread(f"Its {shape.kind} has a {size} of 0. Give the real one in the URDF.")
        yield solid


def _lacking(arm: StudiedArm, program: Program, link: Link, drawn: bool) -> str:
    """Return what to do about a link without collision shapes, or nothing if it needs none."""
    robot, payload = arm.robot, arm.study.payload
    body = robot.frame(link.name).body
    loaded = bool(payload and payload.mass and payload.link == link.name)
    shaped = any(other.collisions and robot.frame(other.name).body == body for other in robot.links)
    frame = not drawn and (link.mass == 0 or (link.mass <= TOKEN_MASS and shaped))
    if frame and not loaded:
        return ""
    # The tool's sphere stands for a bare tool link, and for a payload on a frame that moves with it.
    if (link.name == arm.tool and not drawn) or (frame and robot.frame(arm.tool).body == body):
        return (
            "" if program.tool_radius else "Give it one in the URDF, or give its size as program.tool_radius."
        )
    return "Give it one in the URDF."
