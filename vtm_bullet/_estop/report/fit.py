"""A fit's files: the study, the figures as JSON, and a picture of each recorded stop beside the model's."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..._common.files import PathLike, write_text
from ..._common.version import __version__
from ..._model.model import Model, robot_of
from ..calibration.fit import Fit
from ..calibration.judging import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

STUDY, FIGURES, PICTURE = "fitted.yaml", "fit.json", "fit.png"


def summary(fit: Fit) -> dict[str, Any]:
    """Return the content of fit.json."""
    names = [each.name for each in fields(Comparison) if not each.name.startswith("_")]
    return {
        "version": 1,
        "vtm_bullet": __version__,
        "passed": fit.passed,
        "estimates": [asdict(each) for each in fit.estimates],
        "stops": [{name: getattr(stop, name) for name in (*names, "passed")} for stop in fit.stops],
        "notes": list(fit.notes),
    }


def write_fit(fit: Fit, folder: Path) -> list[Path]:
    """Write the files and return their paths. A fit that has failed writes no study."""
    draw_fit(fit, folder / PICTURE)
    write_text(folder / FIGURES, json.dumps(summary(fit), indent=1, allow_nan=False) + "\n")
    if fit.passed:
        fit.study.save(folder / STUDY)
    return [folder / name for name in (STUDY, FIGURES, PICTURE) if fit.passed or name != STUDY]


def travel_unit(model: Model, joint: str) -> tuple[float, str]:
    """Return the factor from SI to the unit in which people read a joint's travel, and its name."""
    sliding = robot_of(model).joint(joint).kind == "prismatic"
    return (1e3, "mm") if sliding else (180 / math.pi, "deg")


def draw_fit(fit: Fit, path: PathLike) -> None:
    """Draw each stop's leading joint as logged and as modelled, and their difference."""
    from ..._common.figures import drawing  # matplotlib is slow to import, and only --out needs it.

    columns = min(len(fit.stops), max(3, math.isqrt(len(fit.stops))))
    rows = math.ceil(len(fit.stops) / columns)
    with drawing(path, (max(3.4 * columns, 6), 2.6 * rows + 0.3)) as figure:
        figure.suptitle(
            "Dots: the log. Line: the model, blue if fitted to it and orange if not. Below: model − log.",
            fontsize=10,
        )
        for panel, stop in zip(figure.subfigures(rows, columns, squeeze=False).flat, fit.stops, strict=False):
            _draw_stop(panel, stop, *travel_unit(fit.study.model, stop.joint))


def _draw_stop(panel: SubFigure, stop: Comparison, scale: float, unit: str) -> None:
    from ..._common.figures import COLORS, INK, MUTED

    above, below = panel.subplots(2, sharex=True, height_ratios=(5, 2))
    time, color = 1e3 * stop._times, COLORS[not stop.used]
    above.plot(time, scale * stop._predicted, color=color)
    above.plot(time, scale * stop._logged, ".", color=INK, markersize=2.5)
    below.plot(time, scale * (stop._predicted - stop._logged), color=color, linewidth=1)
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
