"""`vtm-bullet fit --published`: from the maker's stopping table to a study that covers it."""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path

from .._estop.calibration.published.fit import PublishedFit, PublishedStop, fit_published
from .._estop.calibration.published.marks import FittedInput
from .._estop.report.summary import published_summary
from .._estop.report.words import NONE, SHOWN, percent, travel_unit
from .._estop.stops.rows import FLAGS
from .._estop.study.study import Study
from .output import print_json, print_table

# The usual unit of an input, and its size, where that is not SI.
USUAL = {"s": ("ms", 1e3), "rad/s": ("deg/s", 180 / math.pi), "rad/s^2": ("deg/s^2", 180 / math.pi)}


def run_published(study: Study, arguments: argparse.Namespace) -> tuple[bool, list[Path]]:
    """Fit, and show paper and model side by side. Return whether it passed, and the files written."""
    result = fit_published(study, arguments.published, progress=True)
    written = []
    if arguments.out:
        from .._estop.report.published import write_published  # matplotlib is slow to import.

        written = write_published(result, arguments.out)
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    if arguments.json:
        print_json(published_summary(result))
    else:
        print_table(["input", "was", "now", "", ""], map(_input_cells, result.inputs), align="<>><<")
        print()
        header = ["line", "category", "joint", "load", "extension", "speed", *("paper", "model", "") * 2, ""]
        print_table(header, (_stop_cells(result, stop) for stop in result.stops), align=">><>>>>>>>>><")
        print("\nOnly extrapolated:", *result.extrapolated, sep="\n  ", end="\n\n")
        _print_outcome(result)
    return result.passed, written


def _input_cells(each: FittedInput) -> list[str]:
    unit, scale = USUAL.get(each.unit, (each.unit, 1.0))
    stated, value = (NONE if x is None else f"{scale * x:.5g}" for x in (each.stated, each.value))
    return [
        each.key.removeprefix("joints."),
        stated,
        value,
        unit,
        "assumed" if each.source == "assumed" else "fitted",
    ]


def _stop_cells(result: PublishedFit, stop: PublishedStop) -> list[str]:
    cells = [
        str(stop.line),
        str(stop.category),
        stop.joint,
        *map(percent, (stop.load, stop.extension, stop.speed)),
    ]
    figures = (
        (stop.angle, stop.model_angle, travel_unit(result.study, stop.joint), 2),
        (stop.time, stop.model_time, "s", 0),
    )
    for paper, model, si, decimals in figures:
        unit, scale, _ = SHOWN[si]
        cells += [NONE if x is None else f"{scale * x:.{decimals}f} {unit}" for x in (paper, model)]
        cells.append("" if model is None else f"{model / paper - 1:+.1%}")
    why = (FLAGS | {"rest": "is shorter", "no pose": "has no such pose"})[stop.status]
    return [*cells, "" if stop.covered else f"NOT COVERED: the model {why}"]


def _print_outcome(result: PublishedFit) -> None:
    count = len(result.stops)
    if result.passed:
        print(f"COVERED: none of the {count} rows is shorter in the model than on paper.")
    else:
        missed = sum(not stop.covered for stop in result.stops)
        print(f"FAIL: the model does not cover {missed} of the {count} rows, so no study is written.")
