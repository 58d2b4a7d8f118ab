"""Where a tree's bodies are in the world, for many poses at once.

The kinematics of `_physics` also finds speeds, a number at a time. Pose searches call this thousands of times.
"""

from __future__ import annotations

import numpy as np

from .._common.values import Array
from .._physics.tree import Tree
from .._physics.vectors import quaternion_axes
from .lumping import Frame
from .mounting import Base


def place_frames(tree: Tree, frames: list[Frame], q: Array, base: Base) -> list[tuple[Array, Array]]:
    """Return each frame's position (..., 3) and rotation (..., 3, 3), for the joints at `q` (..., n)."""
    needed = set()
    for body, _, _ in frames:
        while body and body not in needed:
            needed.add(body)
            body = tree.parent[body]
    batch, cos, sin = q.shape[:-1], np.cos(q)[..., None], np.sin(q)[..., None]
    upright: Array = np.broadcast_to(np.transpose(quaternion_axes(*base.orientation)), (*batch, 3, 3))
    origins, axes = {0: np.zeros((*batch, 3))}, {0: upright}
    for b in sorted(needed):
        parent, j = tree.parent[b], b - 1
        origins[b] = origins[parent] + _times(axes[parent], tree.mount[b])
        axes[b] = R = _times(axes[parent], tree.mount_rotation[b])
        if tree.prismatic[b]:
            origins[b] += R[..., 2] * q[..., j, None]
        else:
            x, y, c, s = R[..., 0], R[..., 1], cos[..., j, :], sin[..., j, :]
            R[..., 0], R[..., 1] = x * c + y * s, y * c - x * s
    return [
        (origins[b] + base.position + _times(axes[b], at), _times(axes[b], turn)) for b, at, turn in frames
    ]


def _times(rotations: Array, right: Array) -> Array:
    """Return `rotations @ right` as one product, which is quicker than one for each pose."""
    return (rotations.reshape(-1, 3) @ right).reshape(*rotations.shape[:-1], *right.shape[1:])
