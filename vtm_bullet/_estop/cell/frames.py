"""Where an arm's bodies are, in many poses at once, and the solids that each one carries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from ..._common.values import Array
from ..._model.placing import place_tree
from ..study.arm import StudiedArm
from .bodies import Carried
from .solids import Solid

if TYPE_CHECKING:
    from .compiled.paths import Chain


def body_frames(arm: StudiedArm, q: Array) -> list[Array]:
    """Return each body's x, y and z axis and its origin (4, 3, N) in the world, for the poses (N, n)."""
    return place_tree(arm.robot.tree(), q, arm.study.base)


def chain_of(arm: StudiedArm) -> Chain:
    """Return the arm as compiled code takes it."""
    tree, base = arm.robot.tree(), arm.study.base
    mounts = np.column_stack([tree.mount_rotation.mT.reshape(-1, 9), tree.mount])
    mounts[0] = *Rotation.from_quat(base.orientation).as_matrix().T.flat, *base.position
    return np.array(tree.parent, np.int64), np.array(tree.prismatic, np.int64), mounts


def in_world(points: Array, frame: Array) -> Array:
    """Return (P, 3, N) where a body's points (P, 3) are, from its frames (4, 3, N)."""
    weights = np.column_stack([points, np.ones(len(points))]).astype(frame.dtype)
    return np.asarray(weights @ frame.reshape(4, -1)).reshape(len(points), 3, -1)


def on_bodies(arm: StudiedArm, carried: Iterable[Carried]) -> Iterator[tuple[int, str, Solid]]:
    """Yield each solid in its body's frame, after that body and its own name."""
    for solid, link, name, _ in carried:
        body, position, R = arm.robot.frame(link)
        yield body, name, solid.placed(position, R)


def by_body(arm: StudiedArm, carried: Iterable[Carried]) -> dict[int, list[Solid]]:
    """Return the solids of each body that has any, in its frame."""
    found: dict[int, list[Solid]] = {}
    for body, _, solid in on_bodies(arm, carried):
        found.setdefault(body, []).append(solid)
    return found


def box_about(solids: Iterable[Solid]) -> Array:
    """Return the corners (8, 3) of the box that holds these solids. None of their points moves farther."""
    points = np.vstack([each.core + side * each.radius for each in solids for side in (-1, 1)])
    return np.array(list(product(*zip(points.min(axis=0), points.max(axis=0), strict=True))))
