"""From a URDF file to a `Robot`: one tree, or one clear error."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..._common.cache import PACKAGE
from ..._common.errors import FieldError, InputError, choices, listed
from ..._common.files import PathLike, digest, read_text
from ..parts import TOKEN_MASS, Link
from ..robot import Robot
from .elements import MAX_BYTES, Element, Findings, parse
from .joints import Version, read_joint
from .links import check_masses, read_link
from .packages import RIVALS, Packages
from .shapes import ShapeReader
from .slips import check_spelling, check_units
from .xacro import as_text, expanded

VERSIONS = {"1.0": (1, 0), "1.1": (1, 1), "1.2": (1, 2)}
MAX_LINKS = 1000
# At four bytes a character, this fits PyBullet's buffers.
MAX_NAME = 250

# A wheel holds the models inside the package; a checkout keeps them beside it.
BUNDLED = PACKAGE / "urdf" if (PACKAGE / "urdf").is_dir() else PACKAGE.parent / "urdf"


def bundled_models() -> dict[str, Path]:
    """Return the file of each bundled model, by its name."""
    return {path.stem: path for path in sorted(BUNDLED.glob("*.urdf"))}


def read_urdf(
    source: PathLike, *, package_path: Sequence[PathLike] = (), xacro_args: Mapping[str, object] | None = None
) -> Robot:
    """Read a URDF or xacro file, or a bundled model by its name."""
    path = _locate(source)
    packages = Packages(path, package_path)
    findings = Findings()
    arguments = as_text(xacro_args)
    written, digests = parse(read_text(path, limit=MAX_BYTES), str(path)), {path.absolute(): digest(path)}
    robot, included = expanded(written, path, packages, arguments, findings)
    digests |= {file: digest(file) for file in included}
    if robot.tag != "robot":
        raise robot.error(
            f"the file holds <{robot.tag}>, not <robot>, so it is not a URDF. Convert it to one."
        )
    check_spelling(robot, findings)
    links = _tree(robot, ShapeReader(robot, packages, findings), findings)
    check_masses(_named(robot, "link"), links, findings)
    _check_mimics(robot, links, findings)
    check_units(robot, findings)
    name = _name(robot) if robot.attributes.get("name", "").strip() else path.stem
    for rivals in packages.rivals:
        findings.add(robot, RIVALS, rivals)
    return Robot(
        name,
        links,
        path.absolute(),
        findings.warnings,
        findings.defects,
        package_path=tuple(packages.given),
        xacro_args=tuple(arguments.items()),
        digests=tuple(digests.items()),
    )


def _version(robot: Element, findings: Findings) -> Version:
    given = robot.attributes.get("version", "1.0").strip()
    if given in VERSIONS:
        return VERSIONS[given]
    message = 'the <robot> has version="{}", and URDF is known up to 1.2. What a later one adds is not read.'
    findings.add(robot, message, given[:40])
    return max(VERSIONS.values())


def _locate(source: PathLike) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise FieldError(("source",), f"is {source!r}. Give a URDF's path, or a bundled model's name.")
    path, bundled = Path(source), bundled_models()
    if os.path.isfile(path) or path.suffix or len(path.parts) != 1:
        return path
    if path.name in bundled:
        return bundled[path.name]
    raise InputError(f"{path} is neither a file nor a bundled model. {choices(path.name, bundled)}")


def _name(element: Element) -> str:
    name = element.text("name")
    if len(name) > MAX_NAME:
        raise element.error(f"this {element.tag}'s name has over {MAX_NAME} characters, which is the limit.")
    return name


def _named(robot: Element, tag: str) -> dict[str, Element]:
    """Return the links or the joints by name."""
    elements: dict[str, Element] = {}
    for element in robot.all(tag):
        name = _name(element)
        if name in elements:
            raise element.error(
                f'duplicate {tag} name "{name}", first used at {elements[name].place}. Rename one.'
            )
        if len(elements) == MAX_LINKS:
            raise element.error(f"the robot has more than {MAX_LINKS} {tag}s, which is the limit.")
        elements[name] = element
    return elements


def _end(joint: Element, tag: str, links: dict[str, Element]) -> str:
    """Return the name of a joint's "parent" or "child"."""
    end = joint.required(tag)
    name = end.text("link")
    if name not in links:
        raise end.error(
            f'the {tag} of joint "{joint.text("name")}" is "{name}", not a link. ' + choices(name, links)
        )
    return name


def _tree(robot: Element, shapes: ShapeReader, findings: Findings) -> tuple[Link, ...]:
    """Return the links depth first, with a link's children in the order of their joints in the file."""
    elements = _named(robot, "link")
    if not elements:
        raise robot.error("the robot has no <link>. Add one.")
    mounts: dict[str, Element] = {}
    children: dict[str, list[str]] = {name: [] for name in elements}
    for name, joint in _named(robot, "joint").items():
        parent, child = _end(joint, "parent", elements), _end(joint, "child", elements)
        if parent == child:
            raise joint.error(f'joint "{name}" joins link "{child}" to itself. Give it another parent.')
        if child in mounts:
            raise joint.error(
                f'link "{child}" has two parents, through "{mounts[child].text("name")}" and "{name}". '
                "A URDF cannot hold a closed loop. Delete one joint, and close the loop with a clamp."
            )
        mounts[child] = joint
        children[parent].append(child)

    links: list[Link] = []
    version, markers = _version(robot, findings), _markers(elements, children, mounts, findings)
    waiting = [(root, -1) for root in _root(elements, children, mounts)]
    while waiting:
        name, index = waiting.pop()
        link = read_link(elements[name], shapes, findings)
        waiting += [(child, len(links)) for child in reversed(children[name]) if child not in markers]
        mount = read_joint(mounts[name], version, findings) if links else None
        links.append(replace(link, parent=index, joint=mount))
    reached = {link.name for link in links} | markers
    if stray := [name for name in elements if name not in reached]:
        names = listed([f'"{name}"' for name in stray])
        raise mounts[stray[0]].error(
            f"the joints of {names} form a loop. A URDF must be a tree: delete one joint."
        )
    return tuple(links)


def _markers(
    elements: dict[str, Element],
    children: dict[str, list[str]],
    mounts: dict[str, Element],
    findings: Findings,
) -> set[str]:
    """Return the mere frames that hang on floating joints. They do not load the robot, and may be anywhere."""
    kinds = {name: joint.text("type") for name, joint in mounts.items()}
    markers: set[str] = set()
    if set(kinds.values()) <= {"fixed", "floating"}:
        return markers  # What floats is the robot itself.
    for name in (name for name, kind in kinds.items() if kind == "floating"):
        frames = [name]
        for frame in frames:
            frames += [child for child in children[frame] if child != name]
        parts = [part for frame in frames for part in elements[frame].walk()]
        if (
            all(kinds[frame] in ("fixed", "floating") for frame in frames)
            and not any(part.tag == "collision" for part in parts)
            and sum(part.number("value") for part in parts if part.tag == "mass") <= TOKEN_MASS
        ):
            markers.update(frames)
            message = (
                "these frames hang on a floating joint, so they have no fixed place and are left out: {}."
            )
            findings.add(mounts[name], message, listed([f'"{frame}"' for frame in frames]))
    return markers


def _root(
    elements: dict[str, Element], children: dict[str, list[str]], mounts: dict[str, Element]
) -> list[str]:
    """Return the link that has no parent; there is none if the joints form a loop."""
    roots = sorted((name for name in elements if name not in mounts), key=lambda name: not children[name])
    if len(roots) > 1:
        raise elements[roots[1]].error(
            f'link "{roots[1]}" is a second root: no joint connects it to "{roots[0]}". '
            "Add a joint, or delete it."
        )
    return roots


def _check_mimics(robot: Element, links: Sequence[Link], findings: Findings) -> None:
    """Note each mimic joint whose chain of leaders does not end at a joint that moves by itself."""
    movable = {link.joint.name: link.joint for link in links if link.joint and link.joint.kind != "fixed"}
    for element in robot.all("joint"):
        joint = movable.get(element.text("name"))
        if joint is None or joint.mimic is None:
            continue
        subject, tag = f'"{joint.name}" mimics "{joint.mimic.joint}"', element.required("mimic")
        if joint.mimic.joint not in movable:
            message = "a <mimic> names no movable joint: {}. Correct the name, or delete the tag."
            findings.add(tag, message, subject, defect=True)
        leader, seen = joint, set()
        while leader.mimic and leader.mimic.joint in movable and leader.name not in seen:
            seen.add(leader.name)
            leader = movable[leader.mimic.joint]
        if leader is joint and seen:
            message = "<mimic> tags form a circle: {}. Delete the tag of the joint that leads."
            findings.add(tag, message, subject, defect=True)
