"""For a body that the user loaded: the file it came from, and what PyBullet made of it wrongly."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._common.errors import InputError, listed
from ..._common.files import read_text
from ..._model.robot import Robot
from ..._model.urdf.elements import MAX_BYTES, Element, parse
from ..._model.urdf.reader import read_urdf
from ..bodies import Mark
from .loaded_files import loaded_files
from .losses import ROUNDING, Losses, differing, moving_links, quoted
from .mjcf_losses import mjcf_losses
from .sdf_losses import sdf_losses
from .urdf_losses import in_order_of, same_limits, urdf_losses

_FORMATS = {"robot": "URDF", "sdf": "SDF", "mujoco": "MJCF"}
_KNOWN_LOSSES = {
    "URDF": "From URDF, PyBullet loses inertias (by default), mimic joints, and which joints are continuous.",
    "SDF": "From SDF, PyBullet loses inertias, joints' poses, springs and mimic joints.",
    "MJCF": "From MJCF, PyBullet loses inertias, armature, stiffness, damping, friction and equalities.",
}
_ANY_LOSSES = "PyBullet may lose inertias, mimic joints, springs, armature and joints' poses."


class Source(NamedTuple):
    """What is known of a body's file.

    Attributes:
        described: A URDF's robot, if it has the body's tree and geometry, with its links in the body's order.
        concerns: What the body lacks of the file, or why that is unknown, as sentences.
        idle_limits: The joints whose limits PyBullet reports but does not enforce.
        untraced: Whether the file was looked for in vain.
    """

    described: Robot | None = None
    concerns: tuple[str, ...] = ()
    idle_limits: frozenset[str] = frozenset()
    untraced: bool = False


class _File(NamedTuple):
    path: Path
    kind: str
    root: Element
    robot: Robot | None  # Only a URDF has one.


# A traced body keeps its file, whatever then happens to the file, the working folder or the world.
_traced: dict[tuple[int, int], tuple[Mark, _File]] = {}


def is_built(in_bullet: Robot, body: int) -> bool:
    """Return whether the body has the names that `p.createMultiBody` gives."""
    return in_bullet.name == f"body {body}" and in_bullet.link_names[0] == "link0"


def find_source(body: int, client: int, in_bullet: Robot, floating: bool) -> Source:
    """Compare a body, as it is now, with the file that it came from."""
    if is_built(in_bullet, body) or not (floating or in_bullet.movable):
        return Source(concerns=_inertia_concerns(in_bullet, floating, None, Losses()))
    mark, file = _traced.get((client, body), (None, None))
    if not (file and mark and mark.holds()):
        file, doubts = _trace(body, client, in_bullet, floating)
        if file is None:
            return Source(
                concerns=(doubts, *_inertia_concerns(in_bullet, floating, None, Losses())), untraced=True
            )
        mark = Mark(body, client, "vtm-bullet.source")
        mark.put()
        _traced[client, body] = mark, file
    losses = _losses(file, in_bullet, floating) or Losses()
    concerns = *losses.sentences(file.path.name), *_inertia_concerns(in_bullet, floating, file.kind, losses)
    return Source(file.robot and in_order_of(in_bullet, file.robot), concerns, _idle(in_bullet, losses))


def _trace(body: int, client: int, in_bullet: Robot, floating: bool) -> tuple[_File | None, str]:
    """Return the body's file, or None and what stood in the way.

    A file counts if it has the body's names, and no other such file tells a different story.
    """
    paths, lost = loaded_files(body, client)
    matches, errors = list[tuple[_File, Losses]](), []
    for path in paths:
        try:
            if (file := _read(path, in_bullet)) and (losses := _losses(file, in_bullet, floating)):
                matches.append((file, losses))
        except InputError as error:
            errors.append(str(error))
    exact = [(file, losses) for file, losses in matches if file.robot and in_order_of(in_bullet, file.robot)]
    matches = exact or matches
    kinds = {file.kind for file, _ in matches}
    if lost := {name: kind for name, kind in lost.items() if kind in kinds or not matches}:
        obstacle = f"{listed(list(lost), most=3)} cannot be found now; load it by its full path"
        return None, _unchecked(obstacle, set(lost.values()))
    if not matches:
        obstacle = f"PyBullet may have misread it: {errors[0]}" if errors else "it is not known which that is"
        return None, _unchecked(obstacle.removesuffix("."), set())
    if len({_story(file, losses) for file, losses in matches}) > 1:
        rivals = listed([str(file.path) for file, _ in matches], most=3)
        return None, _unchecked(f"it may be any of {rivals}, whose settings or mimic joints differ", kinds)
    return min(matches, key=lambda match: len(differing(in_bullet.links, match[1].written)))[0], ""


def _unchecked(obstacle: str, kinds: set[str]) -> str:
    known = _KNOWN_LOSSES[min(kinds)] if len(kinds) == 1 else _ANY_LOSSES
    return f"It could not be checked against its file: {obstacle}. {known}"


def _read(path: Path, in_bullet: Robot) -> _File | None:
    """Go by the content, since saveWorld guesses the format from the name."""
    text = read_text(path, limit=MAX_BYTES)
    root = parse(text, str(path), keep_text="<sdf" in text)
    if root.tag not in _FORMATS or (root.tag == "robot" and root.attributes.get("name") != in_bullet.name):
        return None
    return _File(path, _FORMATS[root.tag], root, read_urdf(path) if root.tag == "robot" else None)


def _losses(file: _File, in_bullet: Robot, floating: bool) -> Losses | None:
    """Return None if the file does not hold this body."""
    if file.robot:
        same_joints = set(file.robot.joint_names) == set(in_bullet.joint_names)
        return urdf_losses(file.root, file.robot, in_bullet) if same_joints else None
    return (sdf_losses if file.kind == "SDF" else mjcf_losses)(file.root, in_bullet, floating)


def _story(file: _File, losses: Losses) -> tuple[object, ...]:
    """Return all that depends on which file is the body's, but for the masses."""
    joints = file.robot.movable if file.robot else ()
    laws = frozenset((joint.name, joint.lower, joint.upper, joint.mimic) for joint in joints)
    return laws, frozenset(losses.idle_limits.items()), *losses.sentences("")


def _idle(in_bullet: Robot, losses: Losses) -> frozenset[str]:
    """Limits other than the file's come from changeDynamics, and those PyBullet does enforce."""
    return frozenset(
        joint.name
        for joint in in_bullet.movable
        if joint.limited and joint.name in losses.idle_limits
        if same_limits((joint.lower, joint.upper), losses.idle_limits[joint.name])
    )


def _inertia_concerns(in_bullet: Robot, floating: bool, kind: str | None, losses: Losses) -> tuple[str, ...]:
    """Return what is wrong with the masses that PyBullet uses. `kind` is the file's format, if it is known."""
    moving, written = moving_links(in_bullet, floating), losses.written
    changed = [link for link in moving if differing([link], written)]
    zeroed = [
        link.name for link in (changed if kind else moving) if link.mass > 0 and not np.any(link.inertia)
    ]
    if kind:
        phantoms = [link.name for link in changed if link.mass == 1 and written[link.name].mass == 0]
    else:
        phantoms = [
            link.name for link in moving if link.mass == 1 and np.array_equal(link.inertia, np.eye(3))
        ]
    # Another mass was set on purpose, with changeDynamics.
    reshaped = [
        link.name
        for link in changed
        if link.name not in zeroed and abs(link.mass - written[link.name].mass) < ROUNDING * link.mass
    ]
    mend = "use flags=p.URDF_USE_INERTIA_FROM_FILE" if kind == "URDF" else "set it with changeDynamics"
    found = {
        "PyBullet seems to have given 1 kg to {}, for lack of an <inertial>.": phantoms,
        "PyBullet has no inertia for {}; set it with changeDynamics, or use load_urdf.": zeroed,
        f"The inertia of {{}} is not the file's but from the collision shapes; {mend}.": reshaped,
    }
    return tuple(message.format(quoted(names)) for message, names in found.items() if names)
