"""Which joints are a gripper's, and where a study's rigid joints stand."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..._model.robot import Robot
from ..motion.trajectory import origin_of
from .keys import StudyKeys

# Turning joints that mimic each other are fingers only after so many others. Nearer the base they are a linkage.
ARM = 3


def fingers(robot: Robot) -> set[str]:
    """Return the joints of grippers: two on one link, of which one mimics the other, and all that mimic it too."""
    parents, found = robot.tree().parent, set[str]()
    for j, joint in enumerate(robot.movable):
        group = _with_followers(robot, joint.name)
        paired = any(
            k != j and parents[k + 1] == parents[j + 1] and robot.movable[k].kind == joint.kind for k in group
        )
        at_end = len(_before(robot, j + 1)) > ARM and moved_bodies(robot, joint.name) == {
            k + 1 for k in group
        }
        if paired and (joint.kind == "prismatic" or at_end):
            found |= {robot.joint_names[k] for k in group}
    return found


def outermost_link(robot: Robot) -> str:
    """Return the last link with the most joints before it, fingers aside. A URDF's last may be on the base."""
    gripping, depths = fingers(robot), [0.0]
    for link in robot.links[1:]:
        assert link.joint is not None
        step = -0.5 if link.joint.name in gripping else link.joint.kind != "fixed"
        depths.append(depths[link.parent] + step)
    return robot.link_names[max(range(len(depths)), key=lambda k: (depths[k], k))]


def moved_bodies(robot: Robot, name: str) -> set[int]:
    """Return the bodies that a joint moves, by itself or through those that mimic it. Joint j carries body j + 1."""
    own = {k + 1 for k in _with_followers(robot, name)}
    return {body for body in range(1, len(robot.movable) + 1) if own & _before(robot, body)}


def gripping_joints(study: StudyKeys, robot: Robot, driven: Collection[str], tool: str) -> tuple[str, ...]:
    """Return the rigid joints on the tool's link that carry no drive, tool or payload. They move only shapes."""
    links = [tool, *([study.payload.link] if study.payload else [])]
    needed = {robot.frame(link).body for link in links} | {robot.joint_index(name) + 1 for name in driven}
    return tuple(
        name
        for name, axis in study.joints.items()
        if axis.rigid
        and robot.frame(tool).body in _before(robot, robot.joint_index(name) + 1)
        and not needed & moved_bodies(robot, name)
    )


def stated_ranges(study: StudyKeys) -> dict[str, tuple[float, float]]:
    """Return the least and the greatest `position` of the rigid joints that have one."""
    given = {
        name: np.ravel(axis.position) for name, axis in study.joints.items() if axis.position is not None
    }
    return {name: (float(each.min()), float(each.max())) for name, each in given.items()}


def held_positions(study: StudyKeys) -> dict[str, float]:
    """Return where those joints stand in a simulation."""
    return {name: max(ends, key=abs) for name, ends in stated_ranges(study).items()}


def known_ranges(study: StudyKeys) -> dict[str, tuple[float, float]]:
    """Return `stated_ranges`, and those of the rigid joints in the program's file."""
    return stated_ranges(study) | dict(origin_of(study.program.trajectory).ranges if study.program else {})


def _with_followers(robot: Robot, name: str) -> list[int]:
    return [k for k, x in enumerate(robot.movable) if name in (x.name, x.mimic and x.mimic.joint)]


def _before(robot: Robot, body: int) -> set[int]:
    """Return a body and all between it and the base."""
    return {body, *_before(robot, int(robot.tree().parent[body]))} if body else set()
