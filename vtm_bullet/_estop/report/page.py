"""The emergency-stop report: one HTML file, with its figures as JSON and CSV beside it."""

from __future__ import annotations

import base64
import json
from pathlib import Path

import jinja2
import numpy as np

from ..._common.errors import FieldError
from ..._common.files import PathLike, write_text, writing_together
from ..checks import FINER
from ..search.findings import worst_rows
from ..stops.program import by_case
from ..stops.rows import Row, severity
from ..study.inputs import inputs
from ..study.keys import MARKS
from ..validation import Validation, evidence_of, shown_rows
from . import plots, search, tables, words
from .summary import csv_table, summary, versions

FILES = ("report.html", "results.json", "stops.csv")
# How many stops of each category the program's envelope shows, besides the worst.
ENVELOPE_STOPS = 12

# Everything is escaped, so users' names stay text; and a misspelt name is an error, not a blank.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.globals.update(
    plots=plots, search=search, tables=tables, words=words, Grid=tables.Grid, finer=FINER
)
_TEMPLATES.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()


def write_estop_report(validation: Validation, folder: PathLike) -> Path:
    """Write report.html, results.json and stops.csv, all or none, and return the report's path.

    Args:
        validation: What `estop` returned.
        folder: Where they go. It is made if need be.
    """
    if not isinstance(validation, Validation):
        raise FieldError(("validation",), f"is {validation!r}. Give what `estop` returned.")
    report, results, stops = (Path(folder, name) for name in FILES)
    with writing_together(), plots.styled():
        write_text(report, _page(validation))
        write_text(results, json.dumps(summary(validation), indent=1, allow_nan=False) + "\n")
        write_text(stops, csv_table(evidence_of(validation).arm, shown_rows(validation)))
    return report


def _page(validation: Validation) -> str:
    evidence = evidence_of(validation)
    sources = [each.source for each in inputs(validation.study)]
    unlisted = sum(each.samples + each.refined - len(each.worst) for each in validation.search)
    return _TEMPLATES.get_template("report.html").render(
        validation=validation,
        study=validation.study,
        evidence=evidence,
        arm=evidence.arm,
        stop_count=len(evidence.judged) + unlisted,
        marks={mark: sources.count(mark) for mark in MARKS},
        drawn={
            "search": worst_rows(validation.search),
            "program": _spread(validation),
            "table": _hardest(validation),
        },
        versions=versions(),
    )


def _spread(validation: Validation) -> list[Row]:
    """Return the program's deciding stops, and others spread along it."""
    deciding = {check.stop for check in validation.checks} | {validation.worst.id}
    shown = [row for row in validation.program if row.id in deciding]
    for (_, failed), alike in by_case(validation.program).items():
        if failed is None:
            spread = np.linspace(0, len(alike) - 1, ENVELOPE_STOPS).round().astype(int)
            shown += [max(alike, key=severity), *(alike[k] for k in spread)]
    return list(dict.fromkeys(shown))


def _hardest(validation: Validation) -> list[Row]:
    """Return the table's stops at the highest speed and load, both ways, and the worst."""
    rows, worst = [*validation.stops, *evidence_of(validation).other_direction], validation.worst
    hardest = max(((row.speed, row.load) for row in rows), default=None)
    return [row for row in rows if (row.speed, row.load) == hardest or row is worst]
