"""The emergency-stop report's plots, each as SVG text."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from scipy.spatial import ConvexHull

from ..._common.figures import COLORS, STYLE
from ..._common.values import Array
from ..checks import rules
from ..search.findings import Finding, tail_of
from ..stops.program import by_case, motion_of
from ..stops.rows import Row, severity, stop_of
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys
from ..study.sections import Table
from .words import NEGLIGIBLE, SHOWN, figure_title, percent, travel_unit

Look = dict[str, Any]  # matplotlib's keyword arguments

DASHES = ("-", "--", ":", "-.")
# A title at a fixed height spares matplotlib from measuring every panel.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "vtm-bullet", "axes.titley": 1.0}
WIDTH = 9.0  # inches
PATH_POINTS = 40

PLOTTED = ("distance", "time")
BARS = 6
SAMPLED: dict[str, Any] = {"color": COLORS[0]}
WORST: dict[str, Any] = {"color": "k", "ls": "--"}
LIMIT: dict[str, Any] = {"color": "#a40e26"}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the report's style. The browser sets the text, so a glyph that matplotlib lacks is no loss."""
    with style.context(["default", STYLE, SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def table_plot(arm: StudiedArm, table: Table, rows: Sequence[Row]) -> str:
    """Return one category's figures against speed: a column for each axis, a line for each load and extension."""
    joints, loads = list(dict.fromkeys(row.joint for row in rows)), sorted(arm.table_loads, reverse=True)
    extensions = sorted({row.extension or 0.0 for row in rows}, reverse=True)
    figure = Figure(figsize=(WIDTH, 5.6))
    grid = figure.subplots(3, len(joints), sharex=True, squeeze=False)
    for joint, column in zip(joints, grid.T, strict=True):
        figures = (("angle", "Axis", travel_unit(arm.study, joint)), ("rest_time", "Until rest", "s"))
        for axes, (name, title, unit) in zip(column, (*figures, ("tool_travel", "Tool", "m")), strict=True):
            for (i, load), (k, extension) in product(enumerate(loads), enumerate(extensions)):
                line = [r for r in rows if (r.joint, r.load, r.extension) == (joint, load, extension)]
                look = {"color": _nth(COLORS, i), "ls": _nth(DASHES, k), "marker": ".", "lw": 1.1}
                _curve(axes, line, "speed", name, unit, look)
            axes.set(ylabel=f"{title} [{SHOWN[unit][0]}]", ylim=(0, None))
            axes.locator_params(axis="y", nbins=4)
            axes.xaxis.set_label_coords(0.5, -0.2)  # Cheaper than measuring the ticks.
        column[0].set_title(joint)
        column[-1].set(xlabel="Speed [%]", xticks=[100 * speed for speed in table.speeds])
    keys = [Line2D([], [], color=_nth(COLORS, i), label=f"load {percent(x)}") for i, x in enumerate(loads)]
    keys += [
        Line2D([], [], color="k", ls=_nth(DASHES, k), label=f"extension {percent(x)}")
        for k, x in enumerate(extensions)
    ]
    return svg_text(figure, keys, hspace=0.15, wspace=0.36)


def program_plot(study: StudyKeys, rows: Sequence[Row]) -> str:
    """Return the figures against the trigger's time: a column for each category, a line for each failed brake."""
    figures = [("travel", "Travel", "m"), ("rest_time", "Until rest", "s")]
    figures += [("clearance", "Clearance", "m")] if study.program and study.program.keep_out else []
    figure = Figure(figsize=(WIDTH, 1.1 + 1.6 * len(figures)))
    grid = figure.subplots(len(figures), len(study.categories), sharex=True, sharey="row", squeeze=False)
    failed = list(dict.fromkeys(row.failed_brake for row in rows if row.failed_brake))
    looks: dict[str | None, Look] = {None: {"color": "k", "lw": 2, "zorder": 3}}
    looks |= {joint: {"color": _nth(COLORS, k), "lw": 1} for k, joint in enumerate(failed)}
    for (category, joint, varied), line in by_case(rows).items():
        column = grid[:, study.categories.index(category)]
        for axes, (name, _, unit) in zip(column, figures, strict=True):
            height = 0.97 - 0.04 * list(looks).index(joint)
            _curve(
                axes,
                line,
                "trigger",
                name,
                unit,
                looks[joint] | ({"ls": ":", "lw": 1} if varied else {}),
                height,
            )
        column[0].set_title(f"Category {category}")
        column[-1].set_xlabel("Trigger [s]")
    for axes, (_, title, unit) in zip(grid[:, 0], figures, strict=True):
        low, high = axes.get_ylim()
        # The crosses of flagged stops go above the curves.
        room = 1.4 if any(row.status != "rest" for row in rows) else 1.0
        axes.set(
            ylabel=f"{title} [{SHOWN[unit][0]}]", ylim=(min(low, 0), high + (room - 1) * (high - min(low, 0)))
        )
    keys = [
        Line2D([], [], label=f"without {j}" if j else "all brakes work", **look) for j, look in looks.items()
    ]
    if any(stop_of(row).varied for row in rows):
        keys.append(Line2D([], [], label="with varied inputs", color="k", ls=":", lw=1))
    return svg_text(figure, keys, hspace=0.15, wspace=0.08)


def envelope_plot(arm: StudiedArm, rows: Sequence[Row]) -> str:
    """Return these stops from above and from the side: the tool's paths, and all that the arm's skeleton sweeps."""
    figure = Figure(figsize=(WIDTH, 4.8))
    motions = [motion_of(arm, stop_of(row)) for row in rows]
    thinned = [q[np.linspace(0, len(q) - 1, PATH_POINTS).round().astype(int)] for q in motions]
    skeletons = np.split(_skeleton(arm, np.vstack(thinned)), len(rows))
    worst = skeletons[max(range(len(rows)), key=lambda k: severity(rows[k]))]
    points = np.vstack(skeletons).reshape(-1, 3)
    # From the side, look along the horizontal axis on which the arm spreads least.
    side = int(np.ptp(points[:, :2], axis=0).argmax())
    for axes, view, title in zip(
        figure.subplots(1, 2), ([0, 1], [side, 2]), ("above", "the side"), strict=True
    ):
        axes.add_patch(_hull(points[:, view], facecolor="#e9eef4"))
        for row, skeleton in zip(rows, skeletons, strict=True):
            look = {"color": COLORS[row.category], "lw": 3 - row.category, "zorder": 3 + row.category / 9}
            axes.plot(*skeleton[0][:, view].T, color="#b6bec8", lw=0.8, zorder=2)
            axes.plot(*skeleton[:, -1, view].T, **look)
        for pose, dash in ((worst[0], "-"), (worst[-1], "--")):
            axes.plot(*pose[:, view].T, "k", ls=dash, marker="o", ms=3, lw=1.3, zorder=4)
        axes.set(title=f"From {title}", xlabel=f"{'xyz'[view[0]]} [m]", ylabel=f"{'xyz'[view[1]]} [m]")
        _frame(axes, points[:, view])
    keys: list[Any] = [
        Line2D([], [], color=COLORS[c], label=f"tool, category {c}")
        for c in sorted({r.category for r in rows})
    ]
    keys += [
        Line2D([], [], color="k", ls=ls, label=f"longest, {t}")
        for ls, t in (("-", "at signal"), ("--", "at rest"))
    ]
    keys.append(Patch(facecolor="#e9eef4", label="centre lines"))
    return svg_text(figure, keys, wspace=0.2)


def _nth(choices: Sequence[str], k: int) -> str:
    return choices[k % len(choices)]


def _curve(
    axes: Axes, rows: Sequence[Row], along: str, name: str, unit: str, look: Look, height: float = 0.97
) -> None:
    """Draw a figure of some rows. A flagged one leaves a gap, and a cross at `height` in the panel."""
    rows = sorted(rows, key=lambda row: getattr(row, along))
    x = (100 if along == "speed" else 1) * np.array([getattr(row, along) for row in rows])
    y = SHOWN[unit][1] * np.array([getattr(row, name) for row in rows], dtype=float)
    axes.plot(x, y, **look)
    if (flagged := x[np.isnan(y)]).size:
        top = np.full(len(flagged), height)
        axes.plot(flagged, top, "x", ms=3, color=look["color"], transform=axes.get_xaxis_transform())


def _skeleton(arm: StudiedArm, q: Array) -> Array:
    """Return (N, k, 3) the origins of the links from the base to the tool, and the tool point."""
    origins = [arm.robot.link_pose(link.name, q, base=arm.study.base)[0] for link in arm.to_tool]
    return np.stack([*origins, arm.tool_point(q)], axis=1)


def _hull(points: Array, **look: Any) -> Polygon:
    # Joggling lets Qhull take points that all lie on one line.
    return Polygon(points[ConvexHull(points, qhull_options="QJ").vertices], **look)


def _frame(axes: Axes, points: Array) -> None:
    """Show a square about the points."""
    middle, half = (points.min(axis=0) + points.max(axis=0)) / 2, 0.65 * np.ptp(points, axis=0).max() or 1.0
    axes.set(
        xlim=middle[0] + half * np.array([-1, 1]),
        ylim=middle[1] + half * np.array([-1, 1]),
        aspect="equal",
    )


def svg_text(figure: Figure, keys: Sequence[Any], **spacing: float) -> str:
    """Return a figure, with a legend of these keys under it."""
    height, columns = figure.get_figheight(), min(len(keys), 7)
    legend = 0.2 * np.ceil(len(keys) / columns)
    figure.legend(
        handles=keys, loc="lower center", ncols=columns, fontsize=8, columnspacing=1.2, handlelength=1.8
    )
    figure.subplots_adjust(
        left=0.075, right=0.99, top=1 - 0.3 / height, bottom=(0.6 + legend) / height, **spacing
    )
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()


def odds_plot(study: StudyKeys, finding: Finding) -> str:
    """Return a column for distance and one for time: the tail of the odds, over the inputs that matter."""
    limits = {rule.name: rule.limit for rule in rules(study)}
    drawing = Figure(figsize=(WIDTH, 5.4))
    grid = drawing.subplots(2, len(PLOTTED), height_ratios=(3, 2))
    for name, (tail, bars) in zip(PLOTTED, grid.T, strict=True):
        odds = finding.odds[name]
        unit, size, _ = SHOWN[odds.unit]
        value, share = tail_of(odds)
        tail.plot(size * value, share, **SAMPLED)
        for mark, look in ((odds.worst, WORST), (limits.get(name), LIMIT)):
            if mark is not None:
                tail.axvline(size * mark, **look)
        tail.set(xlabel=f"{figure_title(name)} [{unit}]", title="Share of stops beyond", xlim=(0, None))
        tail.set(ylim=(min(0.5 / finding.samples, 0.05), 1.3), yscale="log")
        tail.yaxis.set_major_formatter(
            lambda share, _: f"{np.format_float_positional(100 * share, 7, trim='-')}%"
        )
        tail.minorticks_off()
        _bars(bars, odds.influence)
    named = {"sampled": SAMPLED, "worst found": WORST, "limit": LIMIT}
    keys = [Line2D([], [], label=label, **look) for label, look in named.items()]
    return svg_text(drawing, keys, hspace=0.4, wspace=0.3)


def _bars(axes: Axes, influence: Mapping[str, float]) -> None:
    shown = {key: 100 * share for key, share in list(influence.items())[:BARS] if share >= NEGLIGIBLE}
    axes.barh(range(len(shown)), list(shown.values()), color=COLORS[0], alpha=0.3)
    for k, key in enumerate(shown):
        axes.annotate(key, (0, k), (4, 0), textcoords="offset points", va="center")
    axes.set(xlabel="Variance explained [%]", yticks=[], ylim=(BARS - 0.5, -0.5))
    axes.set_xlim(0, 1.05 * max(shown.values(), default=100))
    axes.grid(False)
    if not shown:
        axes.text(0.5, 0.5, "No input stands out in this sample", ha="center", transform=axes.transAxes)
