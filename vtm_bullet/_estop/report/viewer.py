"""What `cell.html` shows, as plain data. The page draws it with the copy of plotly.js that it holds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from scipy.spatial import ConvexHull

from ..._common.values import Array
from ..cell.frames import body_frames
from ..cell.solids import Solid
from ..stops.program import motion_of
from ..stops.rows import stop_of
from ..study.forms import Form
from ..study.keys import zones_of
from ..study.safeguards import is_level
from ..validation import Validation, evidence_of
from . import words
from .layout import Layout, behind
from .plan import FAILED, GUARDS, rings

POSES, PROGRAM_POSES = 60, 400
# The envelope is drawn on so many nodes along its longest side.
NODES = 130
CURTAIN = 1.8  # m; how high an upright safeguard is drawn

Json = dict[str, Any]


def plotly_script() -> str:
    """Return the library's own viewer."""
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


def scene(validation: Validation, layout: Layout) -> Json:
    """Return the cell's fixed traces, the robot's meshes, and the motions that the slider goes through."""
    fixed, excess = [*_zones(layout), *_safeguards(layout)], None
    if envelope := layout.envelope:
        spacing = max(float(np.ptp(envelope.bounds, axis=0).max()) / NODES, 0.005)
        fixed.append(_mesh("envelope", *envelope.surface(spacing), "#f0a030", 0.22) | {"flatshading": False})
        excess = words.amount(envelope.offset(spacing) + spacing / 2, "m")
    if layout.reach:
        fixed.append(_lines("reach", layout.reach, _floor(layout), "#c9a26a"))
    loads: dict[tuple[Form, ...], int] = {}
    motions = [
        {
            "title": title,
            "text": text,
            "times": times.round(4).tolist(),
            "loads": [loads.setdefault(each, len(loads)) for each in forms],
            "frames": np.array(body_frames(layout.arm, q))
            .reshape(-1, 12, len(q))
            .transpose(2, 0, 1)
            .round(5)
            .tolist(),
            "tool": layout.arm.tool_point(q).T.round(4).tolist(),
        }
        for title, text, times, q, forms in _motions(validation, layout)
    ]
    robots = [
        [
            {"body": body, "load": name in ("tool", "payload"), **_mesh("", *_triangles(solid))}
            for body, name, solid in layout.parts(forms)
            if not solid.is_point
        ]
        for forms in loads
    ]
    low, high = _extent(layout)
    return {"fixed": fixed, "robots": robots, "motions": motions, "excess": excess, "low": low, "high": high}


def _motions(
    validation: Validation, layout: Layout
) -> Iterator[tuple[str, str, Array, Array, list[tuple[Form, ...]]]]:
    """Yield each deciding stop and then the program: its title, a sentence, times, poses and payload's shapes."""
    reasons: dict[str | None, list[str]] = {}
    failing_first = sorted(validation.checks, key=lambda check: check.passed)
    for check in (check for check in failing_first if check.name.partition(".")[0] in ("ends", "safeguard")):
        name = check.name.partition(".")[2]
        reasons.setdefault(check.stop, []).append(f"slowest for {name}" if name else "no proper end")
    nearest: list[tuple[str, str | None, bool]] = [
        (name, each.stop, each.passed) for name, each in validation.zones.items()
    ]
    nearest += [(name, each.nearest_stop, each.passed) for name, each in validation.safeguards.items()]
    for name, stop, _ in nearest:
        reasons.setdefault(stop, []).append(f"nearest to {name}")
    reasons.setdefault(validation.worst.id, []).append("farthest")
    for check in (check for check in validation.checks if check.name == "time"):
        reasons.setdefault(check.stop, []).append("slowest")
    failing = {check.stop for check in validation.checks if not check.passed} | {
        x for _, x, ok in nearest if not ok
    }
    rows, first = evidence_of(validation).rows, validation.worst.id
    for stop in sorted(filter(None, reasons), key=lambda each: (each not in failing, each != first)):
        poses = motion_of(layout.arm, stop_of(rows[stop]))
        steps = np.unique(np.linspace(0, len(poses) - 1, POSES).round().astype(int))
        title = f"{'✗ ' * (stop in failing)}{stop}: {', '.join(reasons[stop])}"
        forms = [layout.gauge.forms(rows[stop])] * len(steps)
        yield title, words.describe(rows[stop]), steps * layout.study.step, poses[steps], forms
    if layout.along:
        cycle = layout.along.cycle
        times = np.linspace(0, cycle.duration, PROGRAM_POSES)
        text = f"The program with no stop, at {words.percent(cycle.speed)} of its speed."
        poses = layout.arm.coupled(cycle.trajectory.at(times)[0])
        yield "The whole program", text, times, poses, [cycle.phase_at(time).forms for time in times.tolist()]


def _zones(layout: Layout) -> Iterator[Json]:
    solids, (low, high) = layout.solid_zones(), np.array(_extent(layout))
    for name, zone in zones_of(layout.study).items():
        passed = layout.zones[name].passed
        title, color = f"{name}{'' if passed else ' ✗'}", "#6e7781" if passed else FAILED
        if name in solids:
            yield _mesh(title, *_triangles(solids[name]), color, 0.25)
        elif len(corners := _cut(np.array(zone.point), np.array(zone.normal), low, high)) > 2:
            fan = np.array([(0, k, k + 1) for k in range(1, len(corners) - 1)])
            yield _mesh(title, corners, fan, color, 0.15)


def _safeguards(layout: Layout) -> Iterator[Json]:
    floor = _floor(layout)
    for k, (name, found) in enumerate(layout.safeguards.items()):
        guard, color = layout.study.safeguards[name], GUARDS[k % len(GUARDS)] if found.passed else FAILED
        top = floor + (max(guard.height or 0.0, 0.05) if is_level(guard) else CURTAIN)
        corners = np.array([(x, y, z) for x, y in guard.edge for z in (floor, top)])
        strip = np.arange(len(corners) - 2)[:, None] + np.arange(3)
        yield _mesh(f"{name}{'' if found.passed else ' ✗'}", corners, strip, color, 0.35)
        if name in layout.contours:
            yield _lines(f"{name}: required", layout.contours[name], floor, color)


def _floor(layout: Layout) -> float:
    return min(0.0, layout.study.base.position[2])


def _extent(layout: Layout) -> tuple[list[float], list[float]]:
    """Return two corners of a box about the whole cell."""
    (left, front, right, back), side = (layout.footprints(view)[1].bounds for view in ([0, 1], [0, 2]))
    reach = max(
        np.linalg.norm(np.subtract(each, layout.study.base.position[:2]))
        for each in ((left, front), (right, back))
    )
    room = 0.0 if layout.envelope else float(reach) / 2
    return [left, front, min(side[1], _floor(layout) - 0.01)], [right, back, max(side[3], CURTAIN, room)]


def _cut(point: Array, normal: Array, low: Array, high: Array) -> Array:
    """Return the corners of a plane within a box, in order."""
    across, size = (
        np.linalg.svd(normal[None])[2][1:],
        np.linalg.norm(np.abs([high - point, low - point]).max(axis=0)),
    )
    sheet = shapely.box(-size, -size, size, size)
    for axis in range(3):
        for side, end in ((1, high[axis]), (-1, low[axis])):
            slope, room = side * across[:, axis], side * (end - point[axis])
            if (steepness := np.linalg.norm(slope)) > 1e-6:
                out = slope / steepness
                sheet &= behind(out * min(room / steepness, 2 * size), out, 8 * size)
    return np.asarray(point + shapely.get_coordinates(sheet)[:-1] @ across)


def _triangles(solid: Solid) -> tuple[Array, Any]:
    if solid.surface:
        return solid.surface.vertices, solid.surface.faces
    corners = solid.corners
    return corners, ConvexHull(corners, qhull_options="QJ").simplices


def _mesh(name: str, vertices: Array, faces: Any, color: str = "", opacity: float = 1.0) -> Json:
    columns = [*vertices.T.round(4).tolist(), *np.transpose(faces).tolist()]
    look = {"type": "mesh3d", "name": name, "color": color, "opacity": opacity, "flatshading": True}
    return look | dict(zip("xyzijk", columns, strict=True))


def _lines(name: str, shape: shapely.Geometry, z: float, color: str) -> Json:
    points = [
        (*point, z)
        for ring in rings(shape.simplify(0.002))
        for point in (*np.round(ring.coords, 4).tolist(), (None, None))
    ]
    look = {"type": "scatter3d", "mode": "lines", "name": name, "line": {"color": color, "width": 4}}
    return look | dict(zip("xyz", map(list, zip(*points, strict=True)), strict=True))
