"""The files of a fit to a published table: the study, the figures as JSON, and a picture of paper and model."""

from __future__ import annotations

import json
import textwrap
from pathlib import Path

import yaml
from matplotlib.axes import Axes

from ..._common.figures import COLORS, INK, drawing
from ..._common.files import PathLike, write_text, writing_together
from ..calibration.published.fit import PublishedFit, PublishedStop
from ..study.keys import content
from ..study.study import study_text
from .summary import FIGURES, PICTURE, STUDY, published_summary
from .words import SHOWN, travel_unit

# A panel with more rows than this has no room for their labels.
LABELLED = 30


def write_published(fit: PublishedFit, folder: Path) -> list[Path]:
    """Write the files, all or none, and return their paths. A fit that has failed writes no study."""
    study = _header(fit) + _study_text(fit, folder) if fit.passed else ""
    with writing_together():
        draw_published(fit, folder / PICTURE)
        write_text(folder / FIGURES, json.dumps(published_summary(fit), indent=1, allow_nan=False) + "\n")
        if study:
            write_text(folder / STUDY, study)
    return [folder / name for name in (STUDY, FIGURES, PICTURE) if study or name != STUDY]


def _study_text(fit: PublishedFit, folder: Path) -> str:
    text = study_text(fit.study.with_values({"sources": {}, "published": None}), folder / STUDY)
    # So many entries read better one to a line.
    rest = {"sources": dict(fit.study.sources), "published": content(fit.study.published, defaults=False)}
    return text + yaml.safe_dump(rest, sort_keys=False, allow_unicode=True)


def _header(fit: PublishedFit) -> str:
    """Return the comments that keep with the study what its figures rest on."""
    fitted = [each.key for each in fit.inputs if each.source != "assumed"]
    assumed = [each.key for each in fit.inputs if each.source == "assumed" and each.value is not None]
    parts = {
        f"Fitted to the {len(fit.stops)} rows of {fit.table.name}, none of which is shorter in this model.": [
            f"SHA-256 {fit.sha256}"
        ],
        "Fitted, and marked as data sheet:": fitted and [", ".join(fitted)],
        "Set without a row to go by, and marked as assumed:": assumed and [", ".join(assumed)],
        "Only extrapolated:": fit.extrapolated,
        "Notes:": [*fit.notes, "Bare numbers below are SI. Units may be written."],
    }
    lines = []
    for title, items in parts.items():
        for text, start in [(title, "# "), *((item, "# - ") for item in items)] if items else ():
            plain = "".join(letter if letter.isprintable() else " " for letter in text)
            lines += textwrap.wrap(plain, 110, initial_indent=start, subsequent_indent="#   ")
    return "\n".join(lines) + "\n"


def draw_published(fit: PublishedFit, path: PathLike) -> None:
    """Draw each axis's published and modelled stops: travel above, and time below."""
    joints = list(dict.fromkeys(stop.joint for stop in fit.stops))
    by_joint = {joint: [stop for stop in fit.stops if stop.joint == joint] for joint in joints}
    widths = [min(len(stops), LABELLED) + 4 for stops in by_joint.values()]
    with drawing(path, (max(0.22 * sum(widths) + 1, 8), 6)) as figure:
        figure.suptitle("Dashes: the maker's table. Bars: the model. A cross: not covered.", fontsize=10)
        panels = figure.subplots(2, len(joints), sharex="col", squeeze=False, width_ratios=widths)
        for (above, below), (joint, stops) in zip(panels.T, by_joint.items(), strict=True):
            stops.sort(key=lambda stop: (stop.category, stop.speed, stop.load, stop.extension))
            _draw_figure(above, stops, "angle", travel_unit(fit.study, joint))
            _draw_figure(below, stops, "time", "s")
            above.set_title(joint[-24:])
            if len(stops) <= LABELLED:
                below.set_xticks(range(len(stops)), map(_label, stops), rotation=90, fontsize=7)
        figure.supxlabel("Rows by category (c), then speed (s), load (l) and extension (e) in %", fontsize=9)


def _label(stop: PublishedStop) -> str:
    return f"c{stop.category} s{100 * stop.speed:.0f} l{100 * stop.load:.0f} e{100 * stop.extension:.0f}"


def _draw_figure(axes: Axes, stops: list[PublishedStop], name: str, si: str) -> None:
    unit, scale, _ = SHOWN[si]
    places, paper = range(len(stops)), [scale * getattr(stop, name) for stop in stops]
    axes.bar(
        places, [scale * (getattr(stop, f"model_{name}") or 0.0) for stop in stops], 0.7, color=COLORS[5]
    )
    axes.hlines(paper, [k - 0.45 for k in places], [k + 0.45 for k in places], color=INK, linewidth=2)
    missed = [k for k in places if not stops[k].covered]
    axes.plot(missed, [paper[k] for k in missed], "x", color=COLORS[1], markersize=10, markeredgewidth=2)
    axes.set_ylabel(f"{'travel' if name == 'angle' else name} [{unit}]")
    axes.grid(axis="x", visible=False)
