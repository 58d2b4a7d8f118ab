"""What a result was made from: hashes of its inputs, and versions of the software."""

from __future__ import annotations

import hashlib
import json
import platform
from importlib.metadata import version
from pathlib import Path

from ..._common.version import __version__
from ..._model.model import robot_of
from ..study.inputs import content
from ..study.study import Study

LIBRARIES = ("numpy", "scipy", "numba", "pybullet")


def hashes(study: Study) -> dict[str, str]:
    """Return the SHA-256 of each input file, and of the values as run, which code may have changed."""
    trajectory = study.program.trajectory if study.program else None
    files = {
        "study": study.source,
        "model": study.model.source,
        "trajectory": trajectory and trajectory.source,
    }
    if study.program and study.program.keep_out:
        meshes = {
            shape.mesh for link in robot_of(study.model).links for shape in link.collisions if shape.mesh
        }
        files |= {f"mesh {k}": mesh for k, mesh in enumerate(sorted(meshes), start=1)}
    found = {
        f"{kind}: {file.name}": hashlib.sha256(file.read_bytes()).hexdigest()
        for kind, file in files.items()
        if isinstance(file, Path) and file.is_file()
    }
    values = json.dumps(content(study, defaults=True), sort_keys=True, default=lambda path: path.name)
    return found | {"values as run": hashlib.sha256(values.encode()).hexdigest()}


def versions() -> dict[str, str]:
    """Return the versions of the software that made the figures."""
    return {"vtm-bullet": __version__, "python": platform.python_version()} | {
        n: version(n) for n in LIBRARIES
    }
