"""The hashes of all that a result is made from."""

from __future__ import annotations

import hashlib
import json

from ..._model.model import robot_of
from ..motion.trajectory import origin_of
from .keys import StudyKeys, content


def hashes(study: StudyKeys) -> dict[str, str]:
    """Return the SHA-256 of each input file, and of the values as run, which code may have changed."""
    files = {"study": study.source, "model": study.model.source}
    if study.program:
        read = origin_of(study.program.trajectory).files
        files |= {f"trajectory {k}".removesuffix(" 1"): file for k, file in enumerate(read, start=1)}
        links = robot_of(study.model).links if study.program.keep_out else ()
        meshes = {shape.mesh for link in links for shape in link.collisions if shape.mesh}
        files |= {f"mesh {k}": mesh for k, mesh in enumerate(sorted(meshes), start=1)}
    found = {
        f"{kind}: {file.name}": hashlib.sha256(file.read_bytes()).hexdigest()
        for kind, file in files.items()
        if file and file.is_file()
    }
    # These two count only where they are given, so that a study without them keeps its hash.
    given = {k: x for k, x in content(study, defaults=True).items() if x or k not in ("strict", "accept")}
    values = json.dumps(given, sort_keys=True, default=lambda path: path.name)
    return found | {"values as run": hashlib.sha256(values.encode()).hexdigest()}
