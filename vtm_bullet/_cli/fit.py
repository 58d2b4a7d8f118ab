"""`vtm-bullet fit`: from recorded stops, or the maker's stopping table, to a calibrated study."""

from __future__ import annotations

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any

from .._common.errors import FieldError, InputError
from .._common.files import require_writable
from .._estop.calibration.estimates import Estimate
from .._estop.calibration.fit import Fit, fit
from .._estop.report.summary import FIGURES, PICTURE, STUDY, fit_summary
from .._estop.report.words import SHOWN, travel_unit
from .._estop.study.study import Study
from .._formats.units import FRACTION, quantity
from .arguments import model_options
from .fit_published import run_published
from .output import Exit, print_json, print_table, print_warning

# The option behind each argument of `fit`, for its errors.
OPTIONS = {"columns": "--column", "load": "--load", "topic": "--topic"}
LOG_OPTIONS = {"LOG": "logs", "--check": "check", "--column": "column", "--topic": "topic", "--load": "load"}
MEANINGS = {
    "tied": "the logs fix it only together with the inputs named. The fitted value is written, as assumed. "
    "If an inertia is known, mark it under `sources` and fit again.",
    "undetermined": "the logs say too little. A rough fit is written, as assumed; with less, the study's value stays.",
    "unchecked": "no unused stop bears it out, so it is written as assumed. Record two or more stops of each axis.",
}


def run(arguments: argparse.Namespace) -> Exit:
    """Fit to logs or to a published table, judge, and write the study."""
    for option, name in LOG_OPTIONS.items():
        if arguments.published is not None and getattr(arguments, name) not in (None, []):
            raise InputError(
                f"{option} is for recorded stops, and means nothing with --published. Give one of them."
            )
    study = Study.load(arguments.study, **model_options(arguments))
    if arguments.out:
        if study.source and (arguments.out / STUDY).resolve() == study.source.resolve():
            raise InputError(
                f"{arguments.study} would be replaced by its own fit. Give another folder to --out."
            )
        require_writable(arguments.out, STUDY, FIGURES, PICTURE)
    passed, written = (_run_logs if arguments.published is None else run_published)(study, arguments)
    if arguments.out and not passed and (arguments.out / STUDY).exists():
        evidence = "These logs do" if arguments.published is None else "This table does"
        print_warning(f"{arguments.out / STUDY} is left from an earlier fit. {evidence} not bear it out.")
    if not arguments.json:
        _print_written(written, passed=passed)
    return Exit.DONE if passed else Exit.LIMIT_NOT_MET


def _run_logs(study: Study, arguments: argparse.Namespace) -> tuple[bool, list[Path]]:
    try:
        columns, load = _pairs(arguments.column), _loads(arguments)
        result = fit(
            study,
            arguments.logs,
            check=arguments.check,
            columns=columns,
            load=load,
            topic=arguments.topic,
            progress=True,
        )
    except FieldError as error:
        if not error.path or error.path[0] not in OPTIONS:
            raise
        raise InputError(
            " ".join([OPTIONS[str(error.path[0])], *map(str, error.path[1:]), error.problem])
        ) from None
    written = []
    if arguments.out:
        from .._estop.report.fit import write_fit  # matplotlib is slow to import.

        written = write_fit(result, arguments.out)
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    if arguments.json:
        print_json(fit_summary(result))
    else:
        _print_estimates(result)
        _print_stops(result)
        _print_outcome(result)
    return result.passed, written


def _pairs(given: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in given:
        key, equals, title = (part.strip() for part in pair.partition("="))
        if not equals or key in columns:
            raise FieldError(
                ("columns",), f'is "{pair}". Give KEY=TITLE, such as time=Clock, once for each key.'
            )
        columns[key] = title
    return columns


def _loads(arguments: argparse.Namespace) -> dict[Any, float]:
    shares: dict[str, float] = {}
    for pair in arguments.load:
        log, _, share = pair.rpartition("=")
        if log in shares:
            raise FieldError(("load",), f"is given twice for {log or 'all logs'}. Keep one.")
        try:
            shares[log] = quantity(share, FRACTION)
        except FieldError as error:
            raise error.under("load") from None
    return dict.fromkeys([*arguments.logs, *(arguments.check or ())], shares.pop("", 1.0)) | shares


def _estimate_cells(estimate: Estimate) -> list[str]:
    scale, unit, digits = (1e3, "ms", ".1f") if estimate.unit == "s" else (1, estimate.unit, ".4g")
    stated, value, low, high = (
        "" if each is None else f"{scale * each:{digits}}"
        for each in (estimate.stated, estimate.value, estimate.low, estimate.high)
    )
    partners = ", ".join(key.removeprefix("joints.") for key in estimate.confused_with)
    status = f"{estimate.status} ({partners})" if partners else estimate.status
    return [estimate.key.removeprefix("joints."), stated, value, low and f"{low} to {high}", unit, status]


def _print_estimates(result: Fit) -> None:
    header = ["input", "was", "now", "95% interval", "", ""]
    print_table(header, map(_estimate_cells, result.estimates), align="<>>><<")
    for status, meaning in MEANINGS.items():
        if any(each.status == status for each in result.estimates):
            print(f"{status.capitalize()}: {meaning}")


def _print_stops(result: Fit) -> None:
    rows = []
    for stop in result.stops:
        unit, scale, _ = SHOWN[travel_unit(result.study, stop.joint)]
        rows.append(
            [
                f"{Path(stop.file).name}:{stop.line}",
                stop.joint,
                f"{scale * stop.speed:.0f} {unit}/s",
                *(f"{scale * angle:.2f} {unit}" for angle in (stop.angle, stop.predicted_angle)),
                f"{stop.error:+z.1%}",
                f"{stop.tool_error:.1%}",
                ("fitted" if stop.used else "predicted") + ("" if stop.passed else ", MISSED"),
            ]
        )
    print()
    print_table(["stop", "joint", "speed", "logged", "model", "error", "at tool", ""], rows, align="<<>>>>><")
    print()


def _print_outcome(result: Fit) -> None:
    unused = sum(not stop.used for stop in result.stops)
    if result.passed:
        print(f"PASS: the model is within 5% of every stop. It was not fitted to {unused} of them.")
    else:
        print("FAIL: the model misses a stop by more than 5%, so no study is written.")


def _print_written(written: list[Path], *, passed: bool) -> None:
    if not written:
        print("Add --out DIR for the picture" + (" and the fitted study." if passed else "."))
        return
    print(f"Wrote {', '.join(map(str, written))}")
    if passed:
        print(f"Next: vtm-bullet estop {shlex.quote(str(written[0]))} --out report")
