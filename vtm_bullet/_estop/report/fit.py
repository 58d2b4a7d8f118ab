"""A fit's files: the study, the figures as JSON, and a picture of each recorded stop beside the model's."""

from __future__ import annotations

import json
import math
from pathlib import Path

from matplotlib.figure import SubFigure

from ..._common.figures import COLORS, INK, MUTED, drawing
from ..._common.files import PathLike, write_text, writing_together
from ..calibration.fit import Fit
from ..calibration.judging import Comparison, curves_of
from .summary import FIGURES, PICTURE, STUDY, fit_summary
from .words import SHOWN, travel_unit


def write_fit(fit: Fit, folder: Path) -> list[Path]:
    """Write the files, all or none, and return their paths. A fit that has failed writes no study."""
    with writing_together():
        draw_fit(fit, folder / PICTURE)
        write_text(folder / FIGURES, json.dumps(fit_summary(fit), indent=1, allow_nan=False) + "\n")
        if fit.passed:
            fit.study.save(folder / STUDY)
    return [folder / name for name in (STUDY, FIGURES, PICTURE) if fit.passed or name != STUDY]


def draw_fit(fit: Fit, path: PathLike) -> None:
    """Draw each stop's leading joint as logged and as modelled, and their difference."""
    columns = min(len(fit.stops), max(3, math.isqrt(len(fit.stops))))
    rows = math.ceil(len(fit.stops) / columns)
    with drawing(path, (max(3.4 * columns, 6), 2.6 * rows + 0.3)) as figure:
        figure.suptitle(
            "Dots: the log. Line: the model, blue if fitted to it and orange if not. Below: model − log.",
            fontsize=10,
        )
        for panel, stop in zip(figure.subfigures(rows, columns, squeeze=False).flat, fit.stops, strict=False):
            _draw_stop(panel, stop, *SHOWN[travel_unit(fit.study, stop.joint)][:2])


def _draw_stop(panel: SubFigure, stop: Comparison, unit: str, scale: float) -> None:
    above, below = panel.subplots(2, sharex=True, height_ratios=(5, 2))
    (times, logged, predicted), color = curves_of(stop), COLORS[not stop.used]
    time = 1e3 * times
    above.plot(time, scale * predicted, color=color)
    above.plot(time, scale * logged, ".", color=INK, markersize=2.5)
    below.plot(time, scale * (predicted - logged), color=color, linewidth=1)
    for axes in (above, below):
        axes.axvline(0, color=MUTED, linewidth=0.8)
    verdict = "" if stop.passed else ", MISSED"
    place = f"{Path(stop.file).name[-28:]}:{stop.line}"
    above.set_title(
        f"{place}\n{'fitted' if stop.used else 'predicted'}: {stop.error:+z.1%}{verdict}", fontsize=9
    )
    above.set_ylabel(f"{stop.joint[-20:]} [{unit}]")
    below.set_ylabel("error")
    below.set_xlabel(f"time from the {'' if stop.signal else 'assumed '}signal [ms]")
