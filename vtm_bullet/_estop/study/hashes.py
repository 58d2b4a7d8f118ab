"""The hashes of all that a result is made from."""

from __future__ import annotations

import hashlib
import json

from ..._common.files import digest
from ..._model.meshes import side_files
from ..._model.model import robot_of
from ..cell.bodies import all_forms
from ..motion.trajectory import origin_of
from .keys import StudyKeys, content, zones_of


def hashes(study: StudyKeys) -> dict[str, str]:
    """Return the SHA-256 of each input file, and of the values as run, which code may have changed."""
    robot = robot_of(study.model)
    files = {"study": study.source, "model": study.model.source}
    files |= {f"included {k}": file for k, (file, _) in enumerate(robot.digests[1:], start=1)}
    if study.program:
        read = origin_of(study.program.trajectory).files
        files |= {f"trajectory {k}".removesuffix(" 1"): file for k, file in enumerate(read, start=1)}
    moving = (link for link in robot.links if robot.frame(link.name).body)
    # Zones and safeguards are drawn with the base.
    links = robot.links if zones_of(study) or study.safeguards else moving
    meshes = sorted({shape.mesh for link in links for shape in link.collisions if shape.mesh})
    meshes += sorted({x.file for x in (*zones_of(study).values(), *all_forms(study)) if x.file} - {*meshes})
    for k, mesh in enumerate(meshes, start=1):
        files[f"mesh {k}"] = mesh
        buffers = side_files(mesh) if mesh.is_file() else ()
        files |= {f"mesh {k} buffer {j}": file for j, file in enumerate(buffers, start=1)}
    # The robot's files may have been edited since they were read.
    known = dict(robot.digests)
    found = {
        f"{kind}: {file.name}": known.get(file) or digest(file)
        for kind, file in files.items()
        if file and (file in known or file.is_file())
    }
    # These count only where they are given, so that a study without them keeps its hash.
    given = {
        k: x
        for k, x in content(study, defaults=True).items()
        if x or k not in ("strict", "accept", "safeguards")
    }
    given |= {"xacro_args": dict(robot.xacro_args)} if robot.xacro_args else {}
    values = json.dumps(given, sort_keys=True, default=lambda path: path.name)
    return found | {"values as run": hashlib.sha256(values.encode()).hexdigest()}
