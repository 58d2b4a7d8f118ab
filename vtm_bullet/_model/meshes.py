"""Mesh files, read by trimesh: whole, or not at all.

trimesh and pycollada pass over what they do not understand. Here a file is first reduced to its geometry,
so that a lost texture does no harm, and then anything that they would drop is a fault.
"""

from __future__ import annotations

import io
import json
import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np

from .._common.errors import InputError
from .._common.files import MEGABYTE, read_bytes
from .._common.values import Array

MESH_FORMATS = (".dae", ".glb", ".gltf", ".obj", ".off", ".ply", ".stl")
MAX_BYTES = 256 * MEGABYTE
STL_HEADER, STL_TRIANGLE = 84, 50

_Part = tuple[Array, Any, Array]  # vertices (m, 3), faces (k, 3), and the transform (4, 4) that places them

_APPEARANCE = re.compile(
    r"asset|extra|bind_material|instance_(camera|light)|library_(images|effects|materials|cameras|lights|anim.*)"
)
_DROPPED = ("instance_controller", "lookat", "ph")


class Mesh(NamedTuple):
    """All parts of a file in their places: `vertices` (m, 3), and triangular `faces` (k, 3) that index them."""

    vertices: Array
    faces: Any


def read_mesh(path: Path) -> Mesh:
    """Return a file's mesh. As in ROS, COLLADA's unit counts and its up axis does not."""
    data, kind = read_bytes(path, limit=MAX_BYTES), path.suffix.lower()[1:]
    if re.match(rb"version \S+\s+oid sha256:", data):
        raise InputError(f"{path} is a Git LFS pointer, not a mesh. Run git lfs pull in its clone.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _joined(list(_collada(data) if kind == "dae" else _scene(data, kind, path)))
    except InputError:
        raise
    except Exception as error:  # The libraries raise all kinds on a damaged file.
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"{path} cannot be read in full: {cause}. Export it again, as binary STL.") from None


def side_files(path: Path) -> list[Path]:
    """Return the other files that hold a mesh's geometry. Only glTF has any; materials are never read."""
    if path.suffix.lower() not in (".glb", ".gltf"):
        return []
    try:
        return list(_buffers(_gltf_header(read_bytes(path, limit=MAX_BYTES)), path).values())
    except (ValueError, TypeError, AttributeError):  # `read_mesh` says what is wrong.
        return []


def _joined(parts: list[_Part]) -> Mesh:
    vertices, faces, count = [], [], 0
    for points, corners, transform in parts:
        if np.shape(points)[1:] != (3,) or not np.isfinite(points).all():
            raise ValueError("a vertex is not three numbers")
        if len(corners) and not 0 <= np.min(corners) <= np.max(corners) < len(points):
            raise ValueError("a face names a vertex that is not there")
        vertices.append(np.asarray(points, dtype=float) @ transform[:3, :3].T + transform[:3, 3])
        faces.append(np.reshape(corners, (-1, 3)).astype(int) + count)
        count += len(points)
    if not sum(map(len, faces)):
        raise ValueError("it holds no faces, or is cut short")
    if not 0 < np.ptp(np.vstack(vertices), axis=0).max() < math.inf:
        raise ValueError("it has no size")
    return Mesh(np.vstack(vertices), np.vstack(faces))


def _scene(data: bytes, kind: str, path: Path) -> Iterator[_Part]:
    import trimesh  # Slow to import, and few runs need it.

    expected, buffers = 0, {}
    if kind in ("obj", "stl"):
        data, expected = _obj(data) if kind == "obj" else _stl(data)
    elif kind in ("glb", "gltf"):
        header = _gltf_header(data)
        if packed := [name for name in header.get("extensionsRequired", ()) if "compression" in name]:
            raise ValueError(f"it needs {packed[0]}")
        buffers = {uri: read_bytes(file, limit=MAX_BYTES) for uri, file in _buffers(header, path).items()}
    # maintain_order keeps every vertex of an OBJ, whichever its faces are taken to name.
    options = {"process": False, "skip_materials": True, "maintain_order": True}
    scene = trimesh.load_scene(io.BytesIO(data), kind, resolver=buffers, **options)
    placed = [
        (scene.geometry[name], matrix) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)
    ]
    found = sum(part.faces.size if kind == "stl" else len(part.vertices) for part, _ in placed)
    if 0 < found < expected:
        raise ValueError(f"only {found} of its {expected} vertices can be made out")
    for part, matrix in placed:
        yield part.vertices, getattr(part, "faces", ()), matrix


def _text(data: bytes) -> str:
    """Return a text mesh in ASCII, which is all that its numbers need, with plain line ends and spaces."""
    text = data.decode("utf-8-sig", errors="replace").replace("\xa0", " ")
    lines = text.encode("ascii", errors="replace").decode().splitlines()
    return "".join(" ".join(line.split()) + "\n" for line in lines)


def _obj(data: bytes) -> tuple[bytes, int]:
    """Return only the vertices and the faces, and the number of vertices."""
    text = re.sub(r"#.*", "", _text(data)).replace("\\\n", " ")
    vertices, faces = re.findall(r"(?m)^v\b.*\n", text), re.findall(r"(?m)^f\b.*\n", text)
    if stray := re.search(r"(?m)^(?![a-z][a-z_0-9]*( |$)|$).{1,40}", text):
        raise ValueError(f'the line "{stray[0]}" is not OBJ')
    return ("".join(vertices) + re.sub(r"/\S*", "", "".join(faces))).encode(), len(vertices)


def _stl(data: bytes) -> tuple[bytes, int]:
    """Return the file without padding, and the number of vertices."""
    count = int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
    end = STL_HEADER + count * STL_TRIANGLE
    if count and len(data) >= end:
        if len(data[end:].strip(b"\0 \r\n")) >= STL_TRIANGLE:
            raise ValueError(f"it goes on after the {count} triangles that its header counts")
        return data[:end], 3 * count
    # A solid's name may hold any of the keywords.
    text = re.sub(r"(?m)^((end)?solid).*", r"\1", _text(data).lower().replace("end solid", "endsolid"))
    return text.encode(), max(text.count("vertex"), 3 * text.count("endfacet"))


def _gltf_header(data: bytes) -> Any:
    binary = data.startswith(b"glTF")
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if binary else data)


def _buffers(header: Any, path: Path) -> dict[str, Path]:
    addresses = (buffer.get("uri", "data:") for buffer in header.get("buffers", ()))
    return {uri: path.parent / unquote(uri) for uri in addresses if not uri.startswith("data:")}


def _collada(data: bytes) -> Iterator[_Part]:
    from trimesh.exchange.dae import load_collada

    root = ElementTree.fromstring(data.lstrip())
    unit = root.find("{*}asset/{*}unit")
    metres = 1.0 if unit is None else float(unit.get("meter", "1"))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for element in root.iter():
        element[:] = [child for child in element if not _APPEARANCE.fullmatch(child.tag)]
        _require_readable(element)
    if root.find("scene/instance_visual_scene") is None:
        raise ValueError("it has no <scene>")
    root.set("xmlns", "http://www.collada.org/2005/11/COLLADASchema")
    loaded = load_collada(io.BytesIO(ElementTree.tostring(root)), ignore_broken=False)
    for node in loaded["graph"]:
        part = loaded["geometry"][node["geometry"]]
        yield part["vertices"], part["faces"], metres * node["matrix"]


def _require_readable(element: ElementTree.Element) -> None:
    """Refuse an element of COLLADA that pycollada would misread without a word."""
    tag = element.tag
    if tag in _DROPPED:
        raise ValueError(f"<{tag}> is not read")
    if tag == "rotate":
        *axis, angle = map(float, (element.text or "").split())
        if angle and abs(math.hypot(*axis) - 1) > 1e-4:
            raise ValueError("the axis of a <rotate> is not of unit length")
    elif tag == "mesh":
        for name in element.iterfind("vertices/input[@semantic='POSITION']"):
            for source in (
                each for each in element.iterfind("source") if name.get("source") == f"#{each.get('id')}"
            ):
                layouts = {
                    (each.get("stride", "3"), each.get("offset", "0")) for each in source.iter("accessor")
                }
                if layouts != {("3", "0")} or "nan" in source.findtext("float_array", "").lower():
                    raise ValueError("a vertex is not three numbers")
    elif tag in ("triangles", "polylist"):
        lists = [(each.text or "").split() for each in element.iterfind("p")]
        width = 1 + max(int(each.get("offset", "0")) for each in element.iterfind("input"))
        if len(lists) > 1 or sum(map(len, lists)) < 3 * width * int(element.get("count", "0")):
            raise ValueError(f"a <{tag}> does not list the faces that it counts in one <p>")
