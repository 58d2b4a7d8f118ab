"""Where the tool point is, in many poses at once."""

from __future__ import annotations

import numpy as np

from ..._common.values import Array
from ..._model.model import robot_of
from ..._scenario.scenario import Scenario, tool_link


def tool_points(scenario: Scenario, q: Array) -> Array:
    """Return the tool point (3, N) in the root link's frame, for the poses (N, n).

    Carrying one point inwards is ten times cheaper than `Model.link_pose`, which would outweigh the stop itself.
    """
    tree, frame = robot_of(scenario.model).tree(), robot_of(scenario.model).frame(tool_link(scenario))
    x, y, z = point = np.outer(frame.point(scenario.tool_point), np.ones(len(q)))
    body = frame.body
    while body > 0:
        position = q[:, body - 1]
        if tree.prismatic[body]:
            moved = [x, y, z + position]
        else:
            cos, sin = np.cos(position), np.sin(position)
            moved = [cos * x - sin * y, sin * x + cos * y, z]
        x, y, z = point = tree.mount_rotation[body] @ moved + tree.mount[body][:, None]
        body = tree.parent[body]
    return point
