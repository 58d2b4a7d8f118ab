"""Mesh files as PyBullet needs them. It skips a text STL without a word, and crashes on some faulty files."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..._common.errors import InputError, listed
from ..._common.files import read_bytes
from ..._common.values import Array
from ..._model.meshes import MAX_BYTES, STL_HEADER, STL_TRIANGLE, read_mesh
from ..._model.robot import Robot

_COLLADA_PARTS = (b"<COLLADA", b"<library_geometries", b"<library_visual_scenes", b"</COLLADA")

# PyBullet keeps a mesh by its path for as long as the process lives, so an edited one needs a new path.
_first_content: dict[Path, int] = {}


def loadable_meshes(robot: Robot, folder: Path) -> dict[Path, Path | None]:
    """Return the file to load for each mesh: itself, a converted copy in `folder`, or None if faulty."""
    shapes = (shape for link in robot.links for shape in (*link.visuals, *link.collisions))
    paths = dict.fromkeys(shape.mesh for shape in shapes if shape.mesh)
    return {path: _loadable(path, folder / f"{k}{path.suffix}") for k, path in enumerate(paths)}


def mesh_warnings(meshes: Mapping[Path, Path | None]) -> list[str]:
    """Return a warning that names the faulty meshes, if there are any."""
    faulty = [str(path) for path, loadable in meshes.items() if loadable is None]
    message = (
        f"these files hold no mesh that PyBullet can read, so they are not drawn and touch nothing: "
        f"{listed(faulty)}. Export them again; in a Git clone, try git lfs pull."
    )
    return [message] if faulty else []


def _loadable(path: Path, copy: Path) -> Path | None:
    try:
        data = read_bytes(path, limit=MAX_BYTES)
        if path.suffix.lower() in (".dae", ".obj", ".stl"):
            usable = _usable(data, path.suffix.lower())
        else:
            mesh = read_mesh(path)
            usable, copy = _packed(mesh.vertices[mesh.faces].reshape(-1, 9)), copy.with_suffix(".stl")
    except (InputError, ValueError):
        return None
    # The file itself is better than a copy, since its materials and textures lie beside it.
    if usable == data and _first_content.setdefault(path, hash(data)) == hash(data):
        return path
    copy.write_bytes(usable)
    return copy


def _usable(data: bytes, suffix: str) -> bytes:
    """Return a mesh file's content as PyBullet can read it; ValueError if it is faulty."""
    if suffix == ".stl":
        return _binary_stl(data)
    if not (_is_obj(data) if suffix == ".obj" else all(part in data for part in _COLLADA_PARTS)):
        raise ValueError("no mesh")
    return data


def _is_obj(data: bytes) -> bool:
    """Tell whether there are faces, and every one names vertices that exist."""
    vertices = len(re.findall(rb"^[ \t]*v\s", data, re.MULTILINE))
    faces = b" ".join(re.findall(rb"^[ \t]*f(\s.*)", data, re.MULTILINE))
    corners = set(re.findall(rb"\s-?(\d+)", faces))
    return bool(corners) and max(map(int, corners)) <= vertices


def _binary_stl(data: bytes) -> bytes:
    """Return an STL file in binary, with nothing after its last triangle; ValueError if it has none."""
    count = int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
    if count and len(data) >= STL_HEADER + count * STL_TRIANGLE:
        return data[: STL_HEADER + count * STL_TRIANGLE]
    corners = re.findall(rb"vertex\s+(\S+)\s+(\S+)\s+(\S+)", data, re.IGNORECASE)
    return _packed(np.array(corners, dtype=float).reshape(-1, 9))


def _packed(triangles: Array) -> bytes:
    """Return the binary STL file of triangles (k, 9)."""
    if not triangles.size or not np.abs(triangles).max() < np.finfo(np.float32).max:
        raise ValueError("no triangles")
    records = (struct.pack("<12x9f2x", *triangle) for triangle in triangles.tolist())
    return struct.pack("<80xI", len(triangles)) + b"".join(records)
