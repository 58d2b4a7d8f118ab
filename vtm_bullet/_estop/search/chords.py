"""The tool's path while every joint keeps its speed, for millions of stops."""

from __future__ import annotations

import numpy as np

from ..._common.values import Array
from ..._simulate.sweep.tool import tool_points
from ..study.study import Study


def path_length(study: Study, start: Array, end: Array, pairs: int) -> Array:
    """Return the length (N,) of the tool's path from the poses `start` to `end` (N, n), from 2 · `pairs` chords.

    Chords fall short by a share that goes with their length squared, so  L = (4 L_fine − L_coarse) / 3.
    """
    tool = np.array(
        [tool_points(study._standing, start + u * (end - start)) for u in np.linspace(0, 1, 2 * pairs + 1)]
    )
    fine, coarse = (np.linalg.norm(np.diff(each, axis=0), axis=1).sum(axis=0) for each in (tool, tool[::2]))
    return (4 * fine - coarse) / 3
