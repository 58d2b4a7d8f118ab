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
from .polygons import triangles_of

MESH_FORMATS = (".dae", ".glb", ".gltf", ".obj", ".off", ".ply", ".stl")
MAX_BYTES = 256 * MEGABYTE
STL_HEADER, STL_TRIANGLE = 84, 50
TRIANGLE_FAN = 6  # glTF's number for it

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
            reader = {"dae": _collada, "obj": _obj}.get(kind)
            return _joined(list(reader(data) if reader else _scene(data, kind, path)))
    except InputError:
        raise
    except Exception as error:  # The libraries raise all kinds on a damaged file.
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"{path} cannot be read in full: {cause}. Export it again, as binary STL.") from None


def stated_up(path: Path) -> str:
    """Return the axis that points up by a file's own word: glTF's is y, and COLLADA may name one. Else it is z."""
    kind = path.suffix.lower()
    if kind != ".dae" or not path.is_file():
        return "y" if kind in (".glb", ".gltf") else "z"
    named = re.search(rb"up_axis>\s*([XY])_UP", read_bytes(path, limit=MAX_BYTES))
    return named[1].decode().lower() if named else "z"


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
    if kind == "stl":
        data, expected = _stl(data)
    elif kind in ("glb", "gltf"):
        header = _gltf_header(data)
        _require_plain(header)
        buffers = {uri: read_bytes(file, limit=MAX_BYTES) for uri, file in _buffers(header, path).items()}
    scene = trimesh.load_scene(io.BytesIO(data), kind, resolver=buffers, process=False, skip_materials=True)
    placed = [
        (scene.geometry[name], matrix) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)
    ]
    found = sum(part.faces.size for part, _ in placed) if expected else 0
    if 0 < found < expected:
        raise ValueError(f"only {found} of its {expected} vertices can be made out")
    for part, matrix in placed:
        yield part.vertices, getattr(part, "faces", ()), matrix


def _text(data: bytes) -> str:
    """Return a text mesh in ASCII, which is all that its numbers need, with plain line ends and spaces."""
    text = data.decode("utf-8-sig", errors="replace").replace("\xa0", " ")
    lines = text.encode("ascii", errors="replace").decode().splitlines()
    return "".join(" ".join(line.split()) + "\n" for line in lines)


def _obj(data: bytes) -> Iterator[_Part]:
    """trimesh counts a negative index back from the end of the file, and not from its own line."""
    text = re.sub(r"#.*", "", _text(data)).replace("\\\n", " ")
    if stray := re.search(r"(?m)^(?![a-z][a-z_0-9]*( |$)|$).{1,40}", text):
        raise ValueError(f'the line "{stray[0]}" is not OBJ')
    if re.search(r"(?m)^surf ", text):
        raise ValueError("a free-form surface is not read")
    points, polygons = list[list[str]](), []
    for kind, line in re.findall(r"(?m)^([vf])\b(.*)", re.sub(r"/\S*", "", text)):
        if len(words := line.split()) < 3:
            raise ValueError(f'the line "{kind}{line}" is cut short')
        if kind == "v":
            points.append(words[:3])
        else:
            polygons.append([k + len(points) if k < 0 else k - 1 for k in map(int, words)])
    if any(min(each) < 0 or max(each) >= len(points) for each in polygons):
        raise ValueError("a face names a vertex that is not there")
    vertices = np.array(points, dtype=float).reshape(-1, 3)
    yield vertices, triangles_of(vertices, polygons), np.eye(4)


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


def _require_plain(header: Any) -> None:
    """Refuse what of a glTF file's geometry trimesh would drop or misplace without a word."""
    needed = [x for x in header.get("extensionsRequired", ()) if not re.search("material|texture|light", x)]
    if needed := needed + [x for x in header.get("extensionsUsed", ()) if "instancing" in x]:
        raise ValueError(f"it needs {needed[0]}")
    nodes, meshes = header.get("nodes", ()), header.get("meshes", ())
    parts = [part for mesh in meshes for part in mesh["primitives"]]
    unread = {
        "a fan of triangles": any(part.get("mode") == TRIANGLE_FAN for part in parts),
        "a sparse accessor": any("sparse" in header["accessors"][x["attributes"]["POSITION"]] for x in parts),
        "a part on a camera's node": any("camera" in x and ("mesh" in x or x.get("children")) for x in nodes),
        "a skinned or morphed part": any("skin" in x or any(x.get("weights", ())) for x in (*nodes, *meshes)),
    }
    for what in (what for what, present in unread.items() if present):
        raise ValueError(f"{what} is not read")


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
