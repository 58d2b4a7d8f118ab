"""Where a tree's bodies are in the world, for many poses at once.

The kinematics of `_physics` also finds speeds, a number at a time, and so takes several times as long.
"""

from __future__ import annotations

import numpy as np

from .._common.values import Array
from .._physics.tree import Tree
from .._physics.vectors import quaternion_axes
from .mounting import Base


def place_tree(tree: Tree, q: Array, base: Base) -> list[Array]:
    """Return each body's x, y and z axis and its origin (4, 3, N) in the world, for the poses (N, n)."""
    root = np.array([*quaternion_axes(*base.orientation), base.position], dtype=q.dtype)
    frames = [np.broadcast_to(root[..., None], (4, 3, len(q)))]
    for body, position in enumerate(np.ascontiguousarray(q.T), start=1):
        frame = moved_frame(frames[tree.parent[body]], tree.mount[body], tree.mount_rotation[body])
        if tree.prismatic[body]:
            frame[3] += position * frame[2]
        else:
            cos, sin = np.cos(position), np.sin(position)
            frame[0], frame[1] = cos * frame[0] + sin * frame[1], cos * frame[1] - sin * frame[0]
        frames.append(frame)
    return frames


def moved_frame(frame: Array, position: Array, rotation: Array) -> Array:
    """Return (4, 3, N) a frame that has this position and rotation in another."""
    mount = np.eye(4, dtype=frame.dtype)
    mount[:3, :3], mount[3, :3] = rotation.T, position
    return (mount @ frame.reshape(4, -1)).reshape(frame.shape)
