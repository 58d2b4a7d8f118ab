"""The cell for CAD: its floor plan as DXF, and its envelope as STL or GLB."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._common.errors import FieldError, InputError, listed
from ..._common.files import PathLike, as_path, replacing
from ..cell.bodies import link_solids
from ..stops.rows import FLAGS
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys
from ..validation import Validation

if TYPE_CHECKING:
    import shapely

    from .layout import Layout

# By suffix, the unit of a file's numbers.
UNITS = {".dxf": "millimetres", ".stl": "metres", ".glb": "metres"}
MM = 1e3
# DXF's own numbers for colours.
LAYERS = {"envelope": 30, "reach": 40, "robot": 8, "zones": 9, "safeguards": 5, "required": 4, "labels": 7}
RED = 1


def require_exportable(study: StudyKeys, path: Path) -> None:
    """Refuse, before any stop is run, a file that cannot be made for this study."""
    if path.suffix.lower() not in UNITS:
        raise InputError(
            f"{path} cannot hold an envelope. End its name in .dxf for the plan, or in .stl or .glb."
        )
    if not study.program and not (study.safeguards and path.suffix.lower() == ".dxf"):
        raise InputError(
            f"{path} cannot be written: an envelope is that of a program, and the study has none."
        )
    if lacking := link_solids(StudiedArm(study))[1]:
        problem = f"the envelope would leave out {listed(lacking)}, with no collision shape that can be used"
        raise InputError(f"{path} cannot be written: {problem}. Give the shapes in the URDF.")


def export_envelope(validation: Validation, path: PathLike) -> Path:
    """Write the floor plan as DXF in millimetres, or the envelope as STL or GLB in metres, and return the path.

    Args:
        validation: What `estop` returned.
        path: The file, whose suffix says which.
    """
    from .layout import layout_of  # Slow to import.

    if not isinstance(validation, Validation):
        raise FieldError(("validation",), f"is {validation!r}. Give what `estop` returned.")
    file = as_path(path, "path")
    require_exportable(validation.study, file)
    layout = layout_of(validation)
    if row := layout.flagged:
        problem = f"the stop {row.id} {FLAGS[row.status]}, so no envelope can hold it"
        raise InputError(f"{file} cannot be written: {problem}. Mend that first.")
    with replacing(file) as scratch:
        if file.suffix.lower() == ".dxf":
            _plan(layout).saveas(scratch)
        else:
            scratch.write_bytes(_solid(layout, file.suffix.lower()[1:]))
    return file


def _solid(layout: Layout, kind: str) -> bytes:
    import trimesh

    assert layout.envelope is not None
    return bytes(trimesh.Trimesh(*layout.envelope.surface(), process=False).export(file_type=kind))


def _plan(layout: Layout) -> Any:
    import shapely
    from ezdxf import zoom
    from ezdxf.filemanagement import new
    from ezdxf.units import MM as MILLIMETRES

    from .plan import rings

    drawing = new("R2010", units=MILLIMETRES)
    for name, color in LAYERS.items():
        drawing.layers.add(name, color=color)
    space, (zones, frame) = drawing.modelspace(), layout.footprints([0, 1])

    def look(layer: str, passed: bool) -> dict[str, Any]:
        return {"layer": layer} | ({} if passed else {"color": RED})

    def outline(shape: shapely.Geometry | None, layer: str, passed: bool = True) -> None:
        for ring in rings(shape) if shape else ():
            space.add_lwpolyline(MM * np.array(ring.coords[:-1]), close=True, dxfattribs=look(layer, passed))

    def label(name: str, at: shapely.Point, passed: bool) -> None:
        text = space.add_text(
            _plain(name), height=round(MM * frame.length / 350), dxfattribs=look("labels", passed)
        )
        text.set_placement((MM * at.x, MM * at.y))

    # With no program, all that the arm can reach is its envelope.
    outline(layout.envelope.outline if layout.envelope else layout.reach, "envelope")
    outline(layout.reach, "reach")
    outline(layout.robot([0, 1]), "robot")
    for name, shape in zones.items():
        outline(shape, "zones", layout.zones[name].passed)
        label(name, shape.representative_point(), layout.zones[name].passed)
    for name, found in layout.safeguards.items():
        edge = np.array(layout.study.safeguards[name].edge)
        space.add_lwpolyline(MM * edge, dxfattribs=look("safeguards", found.passed))
        if contour := layout.contours.get(name):
            outline(contour, "required", found.passed)
            top = max(shapely.get_coordinates(contour).tolist(), key=lambda point: point[1])
            label(f"{name}: required", shapely.Point(top), found.passed)
        label(name, shapely.LineString(edge).interpolate(0.5, normalized=True), found.passed)
    zoom.window(space, MM * np.array(frame.bounds[:2]), MM * np.array(frame.bounds[2:]))
    return drawing


def _plain(name: str) -> str:
    """Return a name with none of it taken for one of DXF's control codes."""
    line = "".join(letter if letter.isprintable() else " " for letter in name).replace("^", "^ ")
    line = re.sub("%{2,}|%(?=<)", lambda found: "%%%" * len(found[0]), line)
    return re.sub(r"\\(?=[UuMm]\+)", r"\\U+005C", line)
