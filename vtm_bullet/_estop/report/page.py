"""The emergency-stop report: one HTML file, with its figures as JSON and CSV, and its cell in 3D, beside it."""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import numpy as np

from ..._common.errors import FieldError
from ..._common.files import PathLike, write_text, writing_together
from ..checks import FINER, broken, rules
from ..search.findings import worst_rows
from ..search.variables import variables
from ..stops.program import by_case
from ..stops.rows import FLAGS, Row, severity, stop_of
from ..study.inputs import Input, inputs
from ..study.keys import MARKS, StudyKeys
from ..validation import Validation, evidence_of, shown_rows
from . import cell_words, plots, words
from .paths import path_remover
from .summary import csv_table, summary, versions, worst_instants

if TYPE_CHECKING:
    from .layout import Layout

FILES = ("report.html", "results.json", "stops.csv")
CELL = "cell.html"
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
    plots=plots, words=words, cell_words=cell_words, broken=broken, FINER=FINER, FLAGS=FLAGS
)
_TEMPLATES.filters.update(amount=words.amount, percent=words.percent, figure_title=words.figure_title)
_TEMPLATES.filters["category"] = "Category {}".format
_TEMPLATES.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.tests["starting"] = str.startswith


def write_estop_report(validation: Validation, folder: PathLike) -> Path:
    """Write report.html, results.json and stops.csv, all or none, and return the report's path.

    A study with a program or safeguards gets cell.html too.

    Args:
        validation: What `estop` returned.
        folder: Where they go. It is made if need be.
    """
    if not isinstance(validation, Validation):
        raise FieldError(("validation",), f"is {validation!r}. Give what `estop` returned.")
    report, results, stops = (Path(folder, name) for name in FILES)
    layout = _layout(validation)
    # An earlier study's cell must not stay beside this report.
    with writing_together(Path(folder, CELL)), plots.styled():
        write_text(report, _page(validation, layout))
        if layout:
            write_text(Path(folder, CELL), _cell_page(validation, layout))
        write_text(results, json.dumps(summary(validation), indent=1, allow_nan=False) + "\n")
        write_text(stops, csv_table(evidence_of(validation).arm, shown_rows(validation)))
    return report


def _layout(validation: Validation) -> Layout | None:
    if not (validation.study.program or validation.safeguards):
        return None
    from .layout import layout_of  # Slow to import, like the viewer.

    return layout if (layout := layout_of(validation)).is_drawn else None


def _cell_page(validation: Validation, layout: Layout) -> str:
    from .viewer import plotly_script, scene

    return _TEMPLATES.get_template(CELL).render(
        validation=validation,
        study=validation.study,
        layout=layout,
        scene=scene(validation, layout),
        plotly=plotly_script(),
    )


def _page(validation: Validation, layout: Layout | None) -> str:
    from . import plan

    study, evidence = validation.study, evidence_of(validation)
    sources = [each.source for each in inputs(study)]
    unlisted = sum(each.samples + each.refined - len(each.worst) for each in validation.search)
    tabled = tuple(doubt.message for doubt in (*validation.doubts, *evidence.accepted))
    return _TEMPLATES.get_template("report.html").render(
        validation=validation,
        study=study,
        evidence=evidence,
        arm=evidence.arm,
        layout=layout,
        plan=plan,
        pathless=path_remover(study),
        stop_count=len(evidence.judged) + unlisted,
        marks={mark: sources.count(mark) for mark in MARKS},
        drawn={
            "search": worst_rows(validation.search),
            "program": _spread(validation),
            "table": _hardest(validation),
        },
        notes=[note for note in validation.notes if not note.startswith(tabled)],
        rules=rules(study),
        variables=variables(study) if study.search else [],
        worst_instants=worst_instants(validation.program, "travel"),
        poses=_poses(validation),
        inputs=_by_joint(study),
        versions=versions(),
    )


def _spread(validation: Validation) -> list[Row]:
    """Return the program's deciding stops, and others spread along it."""
    deciding = {check.stop for check in validation.checks} | {validation.worst.id}
    shown = [row for row in validation.program if row.id in deciding]
    for (_, failed, _), alike in by_case(validation.program).items():
        if failed is None:
            spread = np.linspace(0, len(alike) - 1, ENVELOPE_STOPS).round().astype(int)
            shown += [max(alike, key=severity), *(alike[k] for k in spread)]
    return list(dict.fromkeys(shown))


def _hardest(validation: Validation) -> list[Row]:
    """Return the table's stops at the highest speed and load, both ways, and the worst."""
    rows, worst = [*validation.stops, *evidence_of(validation).other_direction], validation.worst
    hardest = max(((row.speed, row.load) for row in rows), default=None)
    return [row for row in rows if (row.speed, row.load) == hardest or row is worst]


def _poses(validation: Validation) -> dict[tuple[float | None, str], list[str | None]]:
    """Return the joints that the table stops, by the extension and the pose at the signal."""
    units = [words.SHOWN[words.travel_unit(validation.study, j)] for j in validation.study.model.joints]
    # The last row of each counts, and a stop that had to start earlier is not in the pose.
    rows = sorted(validation.stops, key=lambda row: not stop_of(row).backed)
    poses: dict[tuple[float | None, str], list[str | None]] = {}
    for row in {(row.joint, row.extension): row for row in rows}.values():
        (q,), _, _ = stop_of(row).motion.at(np.zeros(1))
        pose = ", ".join(f"{x * size:.1f} {name}" for x, (name, size, _) in zip(q, units, strict=True))
        poses.setdefault((row.extension, pose), []).append(row.joint)
    return poses


def _by_joint(study: StudyKeys) -> dict[str, list[Input]]:
    """Return each joint's inputs, and the others under the empty name."""
    groups: dict[str, list[Input]] = {}
    for each in inputs(study):
        owners = (joint for joint in study.model.joints if each.key.startswith(f"joints.{joint}."))
        groups.setdefault(max(owners, key=len, default=""), []).append(each)
    return groups
