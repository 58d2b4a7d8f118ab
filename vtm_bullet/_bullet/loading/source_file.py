"""For a body that the user loaded: the URDF it came from, and what PyBullet made of it wrongly."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet_data

from ..._common.errors import InputError, listed
from ..._common.files import read_bytes
from ..._model.robot import Robot
from ..._model.urdf.elements import MAX_BYTES
from ..._model.urdf.reader import read_urdf
from ..quiet import p
from .clean_urdf import GENERATED_FILE

# saveWorld writes each load's file name, then one position for each joint, fixed ones included.
_ENTRY = re.compile(rb'p\.loadURDF\("(.*)", .*\n(?:ob = .*\njointPositions=\[(.*)\])?')
_MEND = "Load it with vtm_bullet.load_urdf"
_PHANTOM = "PyBullet gives 1 kg to a link with no <inertial>, and so it seems to have done for {}. " + _MEND
_ZEROED = "PyBullet has no inertia for {}, as happens when it finds a file's impossible. " + _MEND
_RESHAPED = (
    "the inertia of {} is not the file's: by default PyBullet takes it from the collision shapes. "
    f"{_MEND}, or with flags=p.URDF_USE_INERTIA_FROM_FILE"
)


def find_description(in_bullet: Robot, client: int) -> tuple[Robot | None, list[str]]:
    """Return the robot of the file that `in_bullet` came from, or None and what stood in the way.

    PyBullet tells only which files its world has loaded, not which body came from which. A file counts if its
    names, tree and geometry are the body's, and no other such file gives different limits or mimic joints.
    """
    matches, obstacles = [], []
    files, lost = _loaded_files(len(in_bullet.link_names) - 1, client)
    if lost:
        return None, [
            f"{listed(lost)} cannot be found now. If {in_bullet.name} came from there, its mimic joints are lost, "
            f"and its inertias may come from its collision shapes. {_MEND}, or by its full path."
        ]
    for path in _naming(in_bullet.name, files):
        try:
            robot = read_urdf(path)
        except InputError as error:
            obstacles.append(f"PyBullet may have misread the file of {in_bullet.name}: {error}")
            continue
        if set(robot.joint_names) != set(in_bullet.joint_names):
            continue
        if ordered := _in_order_of(in_bullet, robot):
            matches.append(ordered)
        else:
            obstacles.append(
                f"the links or lengths of {in_bullet.name} are not those in {path}. With globalScaling the masses "
                f"keep their size, and URDF_MERGE_FIXED_LINKS misplaces them. {_MEND}."
            )
    if len({tuple((j.lower, j.upper, j.mimic) for j in robot.movable) for robot in matches}) > 1:
        rivals = listed([str(robot.source) for robot in matches])
        return None, [
            f"{in_bullet.name} may come from any of {rivals}, whose limits or mimic joints differ. {_MEND}."
        ]
    if matches:
        return min(matches, key=lambda robot: len(_differing(in_bullet, robot))), []
    return None, obstacles[:1]


def inertia_concerns(in_bullet: Robot, described: Robot | None, floating: bool) -> list[str]:
    """Return what is wrong with the masses that PyBullet uses, and how to mend it."""
    moving = [link for link in in_bullet.links if floating or in_bullet.frame(link.name).body]
    zeroed = {link.name for link in moving if link.mass > 0 and not np.any(link.inertia)}
    if described:
        written = {link.name: link for link in described.links}
        phantoms = {link.name for link in moving if link.mass == 1 and written[link.name].mass == 0}
        differing = _differing(in_bullet, described)
        zeroed &= differing
        # Another mass was set on purpose, with changeDynamics.
        reshaped = {link.name for link in moving if link.mass == written[link.name].mass > 0}
        reshaped = (reshaped & differing) - zeroed
    else:
        phantoms = {k.name for k in moving if k.mass == 1 and np.array_equal(k.inertia, np.eye(3))}
        reshaped = set()
    found = {_PHANTOM: phantoms, _ZEROED: zeroed, _RESHAPED: reshaped}
    concerns = (message.format(_quoted(in_bullet, names)) for message, names in found.items() if names)
    return [f"{in_bullet.name}: {concern}." for concern in concerns]


def _quoted(robot: Robot, names: set[str]) -> str:
    return listed([f'"{name}"' for name in robot.link_names if name in names])


def _differing(in_bullet: Robot, described: Robot) -> set[str]:
    """Return the links whose mass or inertia differs by more than PyBullet's diagonalising explains."""
    return {
        a.name
        for a, b in zip(in_bullet.links, described.links, strict=True)
        if a.mass != b.mass
        or np.abs(np.subtract(a.inertia, b.inertia)).max() > 1e-5 * np.abs(b.inertia).max()
    }


def _naming(robot: str, files: list[Path]) -> Iterator[Path]:
    """Yield the files in which the robot has this name, without the cost of reading each as a URDF."""
    tag = re.compile(rb"<robot\s[^>]*\bname\s*=\s*[\"']" + re.escape(robot.encode()) + rb"[\"']")
    for path in files:
        with suppress(InputError):
            if tag.search(read_bytes(path, limit=MAX_BYTES)):
                yield path


def _loaded_files(joints: int, client: int) -> tuple[list[Path], list[str]]:
    """Return the user's URDFs that a body with so many joints may come from, and the names of lost ones."""
    # The search path cannot be read back, but it is nearly always PyBullet's own folder.
    folders = (Path.cwd(), Path(pybullet_data.getDataPath()))
    places = {
        name: [folder / name for folder in folders if os.path.isfile(folder / name)]
        for name in _loaded_names(joints, client)
        if os.path.basename(name) != GENERATED_FILE
    }
    found = dict.fromkeys(path for paths in places.values() for path in paths)
    return list(found), [name for name, paths in places.items() if not paths]


def _loaded_names(joints: int, client: int) -> list[str]:
    """Return the names given to loadURDF, from the script that saveWorld writes. It is read, never run."""
    if p.getConnectionInfo(client)["connectionMethod"] not in (p.DIRECT, p.GUI):
        return []  # The server is another process, perhaps on another machine.
    with tempfile.TemporaryDirectory(prefix="vtm-bullet-") as folder:
        script = Path(folder, "world.txt")
        p.saveWorld(str(script), physicsClientId=client)
        entries = _ENTRY.findall(script.read_bytes())
    return [os.fsdecode(name) for name, positions in entries if len(positions.split()) == joints]


def _in_order_of(in_bullet: Robot, robot: Robot) -> Robot | None:
    """Return `robot` with its links in the order of `in_bullet`, if it has the same tree and geometry."""
    written = {link.name: link for link in robot.links}
    if written.keys() != set(in_bullet.link_names):
        return None
    for link in in_bullet.links[1:]:
        a, b = link.joint, written[link.name].joint
        assert a is not None
        parent = robot.link_names[written[link.name].parent]
        if b is None or (a.name, a.kind, in_bullet.link_names[link.parent]) != (b.name, b.kind, parent):
            return None
        if not np.allclose([a.position, a.axis, *a.rotation], [b.position, b.axis, *b.rotation], 0, 1e-8):
            return None
    return replace(robot, links=tuple(replace(written[k.name], parent=k.parent) for k in in_bullet.links))
