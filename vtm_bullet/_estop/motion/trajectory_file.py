"""How a study names its program's file, and how that is to be read."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from ..._common.errors import FieldError
from ..._formats.checked import Checked
from ..._formats.fields import Choice, FilePath, Named, Text


def _path(given: object, *path: str | int) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise FieldError(path, f"is {given!r}. Give the path of a file or a bag.")
    return Path(given).absolute()


@dataclass(frozen=True, kw_only=True)
class TrajectoryFile(Checked):
    """A program's file, with what the reader cannot tell from it."""

    file: Annotated[Path, FilePath("A table, a JointTrajectory in YAML, or a ROS bag.", check=_path)]
    columns: Annotated[
        Mapping[str, str],
        Named('What the file calls time or a joint, with any unit: {joint1: "A1 [deg]"}.', Text("")),
    ] = field(default_factory=dict)
    topic: Annotated[str | None, Text("The topic to read, where the file has several.")] = None
    smooth: Annotated[
        str, Choice("With auto, noise and rounding are taken out. By default, none.", ("none", "auto"))
    ] = "none"
