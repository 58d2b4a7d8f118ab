"""The cell's floor plan and its view from the side, to scale, as SVG text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from shapely.ops import nearest_points, polylabel

from ..study.keys import zones_of
from .layout import Layout
from .plots import WIDTH, Look, svg_text
from .words import amount

FAILED = "#c4001a"
GUARDS = ("#0072B2", "#007a55", "#6A3D9A", "#8a6100")
ENVELOPE: Look = {"facecolor": "#fbd9a5", "edgecolor": "#c96a00", "lw": 0.8, "zorder": 2}
REACH: Look = {"facecolor": "#fdf3e1", "edgecolor": "#c9a26a", "lw": 0.8, "zorder": 1}
ROBOT: Look = {"facecolor": "#57606a", "edgecolor": "#24292f", "lw": 0.6, "zorder": 4}
ZONE: Look = {"facecolor": "#8c959f55", "edgecolor": "#424a53", "lw": 1.0, "zorder": 3}
FAILING_ZONE: Look = ZONE | {"facecolor": f"{FAILED}33", "edgecolor": FAILED, "hatch": "///"}
SIDE_NODES = 0.01  # m

# The boxes of the labels in each picture.
_TAKEN: WeakKeyDictionary[Axes, list[shapely.Geometry]] = WeakKeyDictionary()


def floor_plan(layout: Layout) -> str:
    """Return the cell from above."""
    outline = layout.envelope.outline if layout.envelope else None
    axes, keys = _view(layout, [0, 1], outline, tallest=7.2)
    if layout.reach:
        _fill(axes, layout.reach, REACH)
        keys.insert(1, Patch(label="reach", **REACH))
    for k, (name, found) in enumerate(layout.safeguards.items()):
        color = GUARDS[k % len(GUARDS)] if found.passed else FAILED
        edge = shapely.LineString(layout.study.safeguards[name].edge)
        axes.plot(*edge.xy, color=color, lw=3.5, solid_capstyle="butt", zorder=5)
        if name in layout.contours:
            _fill(
                axes,
                layout.contours[name],
                {"fill": False, "edgecolor": color, "ls": "--", "lw": 1.1, "zorder": 5},
            )
        hazard = layout.reach if found.hazard == "reach" else outline
        assert hazard is not None
        there, here = (each.coords[0] for each in nearest_points(hazard, edge))
        if found.actual:
            arrow = {"arrowstyle": "<->", "color": color, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", there, here, arrowprops=arrow, zorder=6)
        needs = "unbounded" if found.required is None else amount(found.required, "m")
        text = f"{name}{'' if found.passed else ' ✗'}\n{amount(found.actual, 'm', down=True)}, needs {needs}"
        _label(
            axes,
            text,
            np.array(here) if not found.actual else (np.array(here) + there) / 2,
            color,
            aside=True,
        )
    if layout.safeguards:
        keys += [Line2D([], [], color="k", lw=3.5, label="safeguard")]
        keys += [Line2D([], [], color="k", ls="--", lw=1.1, label="its required distance")]
    return _finished(layout, axes, keys)


def side_view(layout: Layout) -> str:
    """Return the cell from the side on which the envelope is wider."""
    assert layout.envelope is not None
    view = [int(np.ptp(layout.envelope.bounds[:, :2], axis=0).argmax()), 2]
    return _finished(layout, *_view(layout, view, layout.envelope.shadow(view, SIDE_NODES), tallest=4.6))


def _view(
    layout: Layout, view: list[int], envelope: shapely.Geometry | None, *, tallest: float
) -> tuple[Axes, list[Any]]:
    """Draw robot, envelope and zones on two world axes."""
    zones, frame = layout.footprints(view)
    left, bottom, right, top = frame.bounds
    height = min(max(0.9 * WIDTH * (top - bottom) / (right - left), 2.5), tallest)
    axes = Figure(figsize=(WIDTH, height + 1.1)).subplots()
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set(xlabel=f"{'xyz'[view[0]]} [m]", ylabel=f"{'xyz'[view[1]]} [m]")
    _fill(axes, layout.robot(view), ROBOT)
    keys: list[Any] = [Patch(label="robot", **ROBOT)]
    if envelope:
        _fill(axes, envelope, ENVELOPE)
        keys.append(Patch(label="envelope", **ENVELOPE))
    for name, shape in zones.items():
        passed = layout.zones[name].passed
        _fill(axes, shape, ZONE if passed else FAILING_ZONE)
        free = (shape - envelope if envelope else shape) or shape
        spot = polylabel(max(shapely.get_parts(free), key=lambda part: part.area), (right - left) / 200)
        width, depth = np.subtract(shape.bounds[2:], shape.bounds[:2])
        upright = bool(zones_of(layout.study)[name].normal) and depth > 3 * width
        spot = (
            shape.centroid if free.buffer(-(right - left) / 40).contains(shape.centroid) or upright else spot
        )
        _label(
            axes,
            _zone_text(layout, name, upright),
            np.array(spot.coords[0]),
            None if passed else FAILED,
            upright,
            aside=max(width, depth) < (right - left) / 10,
        )
    if unseen := [_zone_text(layout, name, True) for name in layout.zones if name not in zones]:
        axes.set_title(f"Seen face on: {'; '.join(unseen)}", fontsize=8, wrap=True)
    return axes, [*keys, *([Patch(label="keep-out zone", **ZONE)] if zones else [])]


def _zone_text(layout: Layout, name: str, one_line: bool) -> str:
    found = layout.zones[name]
    clearance = "unknown" if found.clearance is None else amount(found.clearance, "m", down=True)
    return f"{name}{'' if found.passed else ' ✗'}{', ' if one_line else chr(10)}{clearance}"


def _label(
    axes: Axes, text: str, at: Any, color: str | None, upright: bool = False, *, aside: bool = False
) -> None:
    """Write on a white ground, as near to a point as the frame and the other labels allow; or `aside` of it."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    assert isinstance(axes.figure, Figure)
    room = np.array([0.9 * WIDTH, axes.figure.get_figheight() - 1.1]) * 72
    scale, lines = min(room / (right - left, top - bottom)), text.splitlines()
    half = np.array([2.6 * max(map(len, lines)) + 3, 5.2 * len(lines) + 2])[:: -1 if upright else 1] / scale
    taken = _TAKEN.setdefault(axes, [])
    for step in (0, 1, -1, 2, -2, 3, -3, 4, -4)[int(aside) :]:
        place = np.minimum(
            np.maximum(at + half * (0, 1.3 * step), np.add((left, bottom), half)),
            np.subtract((right, top), half),
        )
        box = shapely.box(*place - half, *place + half)
        if not any(box.intersects(each) for each in taken):
            break
    axes.annotate(
        text,
        at,
        place,
        color=color or "#24292f",
        ha="center",
        va="center",
        rotation=90 * upright,
        fontsize=8,
        weight="bold" if color == FAILED else "normal",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1.5},
        arrowprops={"arrowstyle": "-", "lw": 0.5, "color": color or "#24292f"} if abs(step) > 1 else None,
        zorder=7,
    )
    taken.append(box)


def _fill(axes: Axes, shape: shapely.Geometry, look: Look) -> None:
    paths = [Path(np.array(ring.coords), closed=True) for ring in rings(shape)]
    axes.add_patch(PathPatch(Path.make_compound_path(*paths), **look))


def rings(shape: shapely.Geometry) -> Iterator[shapely.LinearRing]:
    """Yield the outline of each part of an area, and then those of its holes, which run the other way round."""
    for part in shapely.get_parts(shapely.orient_polygons(shape)):
        yield from shapely.get_rings(part)


def _finished(layout: Layout, axes: Axes, keys: list[Any]) -> str:
    if not (
        all(x.passed for x in layout.zones.values()) and all(x.passed for x in layout.safeguards.values())
    ):
        keys.append(Patch(label="✗ too near", **FAILING_ZONE))
    assert isinstance(axes.figure, Figure)
    return svg_text(axes.figure, keys)
