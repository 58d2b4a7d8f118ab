"""A fixed camera that keeps a whole motion in view."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from .._common.values import Array

FOCAL = 4.0  # The distance at which the picture is two units high: a mild perspective.
FILL = 0.84  # The share of the picture that the motion may take, leaving room for captions.

# Where the camera stands for a motion that is flat along x, y or z.
_FACING = ((1.0, 0.15, 0.1), (0.15, -1.0, 0.1), (0.0, -0.35, 1.0))


def _broadside(points: Array) -> Array:
    """Return a direction a little above the level one from which points (N, 3) spread widest."""
    x, y = np.linalg.eigh(np.cov(points[:, :2].T))[1][:, 0]
    return np.array([x, y, 0.35] if y < 0 else [-x, -y, 0.35])


@dataclass(frozen=True)
class Camera:
    """OpenGL's view and projection matrices (4, 4), for a picture of `size` pixels."""

    view: Array
    projection: Array
    size: tuple[int, int]

    @classmethod
    def framing(cls, boxes: Array, size: tuple[int, int]) -> Camera:
        """Return the camera for boxes (frames, links, 2, 3). It faces the plane of a planar motion."""
        travel = np.ptp(boxes.mean(axis=2), axis=0).max(axis=0)
        flat = np.flatnonzero(travel < 1e-3 * travel.max())
        back = np.array(_FACING[flat[0]]) if len(flat) else _broadside(boxes.mean(axis=2).reshape(-1, 3))
        right = np.cross((0.0, 0.0, 1.0), back)
        axes = np.array([right, np.cross(back, right), back])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)

        corners = np.concatenate([boxes[..., sides, (0, 1, 2)] for sides in product((0, 1), repeat=3)])
        points = corners.reshape(-1, 3) @ axes.T
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        x, y, z = (points - middle).T
        zoom = FOCAL * np.array([size[1] / size[0], 1.0])
        distance = max((z + np.maximum(abs(x) * zoom[0], abs(y) * zoom[1]) / FILL).max(), 1e-3)

        view = np.eye(4)
        view[:3, :3], view[:3, 3] = axes, -middle - (0.0, 0.0, distance)
        near, far = (distance - z.max()) / 2, 2 * (distance - z.min())
        projection = np.diag([*zoom, (near + far) / (near - far), 0.0])
        projection[2, 3], projection[3, 2] = 2 * near * far / (near - far), -1.0
        return cls(view, projection, size)

    @property
    def light(self) -> Array:
        """The direction towards a lamp above the viewer's left shoulder."""
        return np.array([-0.4, 0.6, 1.0]) @ self.view[:3, :3]

    def pixels(self, points: Array) -> Array:
        """Return where points (N, 3) appear (N, 2), from the top left corner."""
        clip = np.column_stack([points, np.ones(len(points))]) @ (self.projection @ self.view).T
        return (1 + clip[:, :2] / clip[:, 3:] * (1, -1)) / 2 * self.size
