"""What of an arm is measured against its cell. Nothing that could enter a zone unseen is passed over."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..._common.errors import FieldError, InputError
from ..._model.model import robot_of
from ..._model.parts import TOKEN_MASS, Link
from ..search.variables import AXES, variables
from ..study.arm import StudiedArm
from ..study.forms import Form, payload_forms
from ..study.grippers import known_ranges, moved_bodies
from ..study.keys import StudyKeys, zones_of
from ..study.program import load_changes
from .solids import Solid, form_solid, solid_of, swept

TOOL, PAYLOAD = "tool", "payload"
# A finger is placed at these steps [rad]. Between them, one of 100 mm bulges by about a micrometre.
TURN = 0.01


class Carried(NamedTuple):
    """A solid in the frame of `link`, what results call it, and the zones that it must keep out of."""

    solid: Solid
    link: str
    name: str
    zones: tuple[str, ...]


def link_solids(arm: StudiedArm) -> tuple[list[Carried], list[str]]:
    """Return the collision shapes of the moving links, and the links that lack theirs.

    A link that a zone or a safeguard needs may not lack them.
    """
    study, found, lacking = arm.study, [], []
    strokes = {arm.robot.joint_index(name): x for name, x in known_ranges(study).items() if x[0] < x[1]}
    for link in robot_of(study.model).links:
        if arm.robot.frame(link.name).body == 0:
            continue
        zones = _watching(study, link.name)
        try:
            solids = [_with_strokes(arm, link, each, strokes) for each in _solids(arm, link, zones)]
            found += [Carried(each, link.name, link.name, zones) for each in solids]
        except FieldError:
            if zones or study.safeguards:
                raise
            lacking.append(link.name)
    return found, lacking


def tool_solids(arm: StudiedArm, forms: Sequence[Form], *, varied: bool = True) -> list[Carried]:
    """Return the tool's sphere, and a payload of these shapes. If `varied`, it is wherever a search may put it."""
    study = arm.study
    ends = [{each} for each in study.tool_point]
    for each in variables(study) if varied and study.search and study.search.vary else ():
        if each.key.startswith("tool_point."):
            ends[AXES.index(each.key[-1])] |= {each.low, each.high}
    corners = np.array([*product(*((min(each), max(each)) for each in ends))])
    # A point and a line have solids of their own; all else is a box.
    distinct = np.unique(corners, axis=0)
    sphere = Solid(distinct if len(distinct) <= 2 else corners, np.zeros(3), tool_radius(study))
    found = [Carried(sphere, arm.tool, TOOL, sphere_zones(arm))]
    for form in forms:
        assert study.payload is not None
        try:
            solid = form_solid(form)
        except InputError as error:
            raise FieldError(("payload",), f"has a shape that cannot be read. {error}") from None
        found.append(Carried(solid, study.payload.link, PAYLOAD, _watching(study, PAYLOAD)))
    return found


def carried_solids(arm: StudiedArm, forms: Sequence[Form] | None = None) -> list[Carried]:
    """Return all that the arm moves, with a payload of these shapes, or of all that it ever has."""
    found = link_solids(arm)[0] + tool_solids(arm, all_forms(arm.study) if forms is None else forms)
    for name in zones_of(arm.study):
        if not any(name in each.zones for each in found):
            path = ("program", "keep_out", name, "ignore")
            raise FieldError(path, "leaves nothing to check. Take a link off the list.")
    return found


def all_forms(study: StudyKeys) -> list[Form]:
    """Return every shape that the payload has at some time."""
    changes = load_changes(study.program) if study.program else ()
    return [
        *dict.fromkeys([*payload_forms(study.payload), *(x for each in changes for x in each.shape or ())])
    ]


def tool_radius(study: StudyKeys) -> float:
    """Return that of the sphere about the tool point [m]."""
    return study.program.tool_radius if study.program else 0.0


def has_size(study: StudyKeys) -> bool:
    """Return whether the study says how large the payload is, all through its program."""
    if tool_radius(study) or payload_forms(study.payload):
        return True
    if not study.program or not (changes := load_changes(study.program)):
        return False
    first = changes[0] is study.program.moves[0] if study.program.moves else not getattr(changes[0], "at", 1)
    return first and all(each.shape for each in changes)


def sphere_zones(arm: StudiedArm) -> tuple[str, ...]:
    """Return the zones that the tool's sphere must keep out of: those that do not ignore the tool's link.

    If all ignore a link without a shape, the radius would be given for nothing. Then only the frame is ignored.
    """
    study, bare = arm.study, not arm.robot.links[arm.robot.link_index(arm.tool)].collisions
    return _watching(study, arm.tool) or (tuple(zones_of(study)) if bare and tool_radius(study) else ())


def _watching(study: StudyKeys, link: str) -> tuple[str, ...]:
    return tuple(name for name, zone in zones_of(study).items() if link not in zone.ignore)


def _with_strokes(
    arm: StudiedArm, link: Link, solid: Solid, strokes: Mapping[int, tuple[float, float]]
) -> Solid:
    """Return all that a link's solid passes through as grippers open and close, seen from where it is held."""
    study, robot, held = arm.study, arm.robot, arm.at_rest.q.copy()
    held[[*strokes]] = [max(ends, key=abs) for ends in strokes.values()]
    for j in sorted(strokes, reverse=True):  # The outer joint's sweep is carried by the inner one.
        if robot.frame(link.name).body in moved_bodies(robot, robot.joint_names[j]):
            (low, high), turns = strokes[j], robot.movable[j].kind != "prismatic"
            poses = np.tile(held, (math.ceil(min(high - low, 2 * math.pi) / TURN) + 2 if turns else 3, 1))
            poses[1:, j] = np.linspace(low, high, len(poses) - 1)
            origins, R = robot.link_pose(link.name, arm.coupled(poses), base=study.base)
            solid = swept(solid, (origins - origins[0]) @ R[0], R[0].T @ R)
    return solid


def _solids(arm: StudiedArm, link: Link, zones: tuple[str, ...]) -> Iterator[Solid]:
    key = ("program", "keep_out") if zones else ("safeguards",)

    def unread(reason: object) -> FieldError:
        return FieldError(
            key, f'needs every collision shape, and one of "{link.name}" cannot be read. {reason}'
        )

    for tag, reason in link.unread:
        if tag == "collision":
            raise unread(reason)
    drawn = bool(link.visuals or link.unread)
    if not link.collisions and (advice := _lacking(arm, link, drawn, zoned=bool(zones))):
        problem = f'cannot be checked against "{link.name}", which has no collision shape. {advice}'
        raise FieldError((*key, *zones[:1]), problem)
    for shape in link.collisions:
        try:
            solid = solid_of(shape)
        except InputError as error:
            raise unread(error) from None
        if (shape.mesh and 0 in shape.size) or (solid.is_point and (drawn or link.mass > TOKEN_MASS)):
            size = "scale" if shape.mesh else "size"
            raise unread(f"Its {shape.kind} has a {size} of 0. Give the real one in the URDF.")
        yield solid


def _lacking(arm: StudiedArm, link: Link, drawn: bool, *, zoned: bool) -> str:
    """Return what to do about a link without collision shapes, or nothing if it needs none."""
    robot, payload = arm.robot, arm.study.payload
    body = robot.frame(link.name).body
    loaded = bool(payload and payload.mass and payload.link == link.name)
    shaped = any(other.collisions and robot.frame(other.name).body == body for other in robot.links)
    frame = not drawn and (link.mass == 0 or (link.mass <= TOKEN_MASS and shaped))
    # Where only safeguards ask, a payload without a size is a doubt.
    if frame and not (loaded and zoned):
        return ""
    # The tool's sphere or the payload's shape stands for a bare tool link, and for a frame that is loaded.
    if (link.name == arm.tool and not drawn) or (frame and robot.frame(arm.tool).body == body):
        advice = "Give it one in the URDF, or give its size as payload.shape or program.tool_radius."
        return "" if has_size(arm.study) else advice
    return "" if frame and payload_forms(payload) else "Give it one in the URDF."
