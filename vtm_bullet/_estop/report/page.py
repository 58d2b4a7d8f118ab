"""The emergency-stop report: one HTML file, with its figures as JSON and CSV beside it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..._common.errors import FieldError
from ..._common.files import PathLike, write_text, writing_together
from ..checks import FINER
from ..search.findings import worst_rows
from ..stops.program import by_case
from ..stops.rows import Row, severity
from ..study.inputs import inputs
from ..study.keys import MARKS
from ..study.sections import Zone
from ..validation import Validation, evidence_of, shown_rows
from . import plots, tables
from .markup import Html, cell, figure, page, table, tag
from .search import search_section
from .summary import csv_table, summary, versions
from .words import describe, verdict

FILES = ("report.html", "results.json", "stops.csv")
# How many stops of each category the program's envelope shows, besides the worst.
ENVELOPE_STOPS = 12

CATEGORIES = {
    0: "After the reaction time the drives lose power. The arm falls freely until the brakes close.",
    1: "After the reaction time the drives stop the arm along its path. Then the brakes close, and power is cut.",
    2: "After the reaction time the drives stop the arm along its path, and hold it. This is no emergency stop.",
}
METHOD = (
    "Distances and times count from the stop signal, reaction time included, and are rounded up.",
    "Tool travel is the length of the tool point's path, not the straight distance. Other parts of the arm may "
    "travel farther.",
    "The table shows each axis's worse direction. The other counts too, as ID-back in results.json; "
    "where only that one fails, the way is marked.",
    "Extension is the tool's distance from the first axis, as a share of the greatest.",
    "A driven stop is the steepest even ramp along the path that keeps every drive within its limits.",
    "The holding margin is the least ratio of a brake's holding torque to gravity's torque, at the signal and at rest.",
    "Links, gears and base are rigid, and nothing is touched. Backlash, ringing and brake wear are not modelled.",
)
DISCLAIMER = (
    "These figures are simulated from the inputs listed here, and are no better than those. The report is laid "
    "out after ISO 10218-1, IEC 60204-1, ISO 13855 and ISO/TS 15066. It is no certificate and claims no "
    "compliance. Confirm the worst stops by measurement on the robot."
)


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
    study = validation.study
    title = f"Emergency-stop validation: {study.model.name}"
    parts = {
        "Worst case and odds": _search(validation),
        "Stops along the program": _program(validation),
        "Separation distance": _separation(validation),
        "Stopping table": _table(validation),
        "Inputs": _inputs(validation),
        "Method and record": _record(validation),
    }
    sections = {name: body for name, each in parts.items() if (body := list(each))}
    body = [
        tag("h1", title),
        tag("p", study.description),
        tag("nav", *(tag("a", name, href=f"#part{k}") for k, name in enumerate(sections))),
        *_verdict(validation),
        *(
            tag("section", tag("h2", name), *each, id=f"part{k}")
            for k, (name, each) in enumerate(sections.items())
        ),
    ]
    return page(title, Path(__file__).with_suffix(".css").read_text(encoding="utf-8"), body)


def _verdict(validation: Validation) -> Iterator[Html]:
    evidence, worst = evidence_of(validation), validation.worst
    marks = Counter(each.source for each in inputs(validation.study))
    met = sum(check.passed for check in validation.checks)
    count = len(evidence.judged)
    count += sum(each.samples + each.refined - len(each.worst) for each in validation.search)
    kind = "fail" if not validation.passed else "caution" if evidence.arm.ideal_locks else "pass"
    yield tag(
        "div",
        tag("strong", verdict(validation)),
        tag("p", f"{met} of {len(validation.checks)} checks are met, over {count:,} simulated stops."),
        tag("p", tag("b", "Worst case. "), f"{describe(worst)} ({worst.id})"),
        tag("p", f"Inputs: {', '.join(f'{marks[mark]} {mark}' for mark in MARKS)}."),
        class_=f"verdict {kind}",
    )
    yield tables.checks_table(validation)
    if worst.status == "rest":
        yield tag("h3", "The worst case, joint by joint")
        yield tables.worst_table(validation.study, worst)
    if validation.notes:
        yield tag("h3", "Read this first")
        yield tag("ul", *(tag("li", note) for note in validation.notes))
    yield tag("p", DISCLAIMER, class_="aside")


def _search(validation: Validation) -> Iterator[Html]:
    yield from search_section(validation)
    which = "the search's worst stops alone; other stops lie outside it"
    yield from _envelope(validation, worst_rows(validation.search), which, {})


def _program(validation: Validation) -> Iterator[Html]:
    study, rows = validation.study, validation.program
    if not (program := study.program):
        return
    yield tag(
        "p",
        f"The {program.trajectory.times[-1]:g} s of {program.trajectory.source.name} are stopped every "
        f"{1e3 * program.every:g} ms, and more densely about the worst instants. stops.csv holds every stop.",
    )
    if program.failed_brakes == "report":
        yield tag("p", "Stops with a failed brake are shown, but do not count for the verdict.")
    yield tables.program_table(validation, program)
    caption = "Stops against the time of the signal. A cross marks a flagged stop, which has no figure."
    yield figure(plots.program_plot(study, rows), caption)
    deciding = {check.stop for check in validation.checks} | {validation.worst.id}
    shown = [row for row in rows if row.id in deciding]
    for (_, failed), alike in by_case(rows).items():
        if failed is None:
            spread = np.linspace(0, len(alike) - 1, ENVELOPE_STOPS).round().astype(int)
            shown += [max(alike, key=severity), *(alike[k] for k in spread)]
    which = "the worst stops and others spread along the program"
    yield from _envelope(validation, list(dict.fromkeys(shown)), which, program.keep_out)


def _envelope(
    validation: Validation, rows: Sequence[Row], which: str, zones: Mapping[str, Zone]
) -> Iterator[Html]:
    if ended := [row for row in rows if row.status == "rest"]:
        caption = f"Stopping envelope of {which}. It encloses the arm's centre lines, not the links' shapes."
        caption += " Flagged stops are not drawn, and go beyond it." if len(ended) < len(rows) else ""
        yield figure(plots.envelope_plot(evidence_of(validation).arm, ended, zones), caption)


def _separation(validation: Validation) -> Iterator[Html]:
    if not validation.study.separation:
        return
    speed = validation.study.separation.approach_speed
    yield tag("h3", "After ISO/TS 15066: Sp = Sh + Sr + Ss + C + Zd + Zr")
    yield tag(
        "p", f"From the moving tool, for a person who walks at vh = {speed:g} m/s; the stop that needs most."
    )
    yield tables.separation_table(validation.separation, "iso_ts_15066")
    yield tag("h3", "After ISO 13855: S = K · T + C + Z")
    yield tag(
        "p",
        "From the edge of all that the arm can reach, its stops included. K is 2 m/s up to 500 mm, and 1.6 m/s "
        "beyond; K · T + C is then at least 100 mm or 500 mm.",
    )
    yield tables.separation_table(validation.separation, "iso_13855")


def _table(validation: Validation) -> Iterator[Html]:
    study, rows, evidence = validation.study, validation.stops, evidence_of(validation)
    if not (study.table and rows):
        return
    yield tag(
        "p",
        "One axis moves at a time. A row's id is c(category)-(axis)-e(extension)-l(load)-s(speed). stops.csv adds "
        "every joint's travel, brake energy and peak torque. Where the other way gives a greater figure, that "
        "follows in brackets.",
    )
    yield tables.poses_table(validation)
    hardest = (max(study.table.speeds), max(evidence.arm.table_loads))
    both_ways = [*rows, *evidence.other_direction]
    shown = [row for row in both_ways if (row.speed, row.load) == hardest or row is validation.worst]
    yield from _envelope(validation, shown, "the stops at the highest speed and load", {})
    for category in study.categories:
        alike = [row for row in rows if row.category == category]
        yield tag("h3", f"Category {category}")
        yield tag("p", CATEGORIES[category])
        yield figure(
            plots.table_plot(evidence.arm, study.table, alike),
            f"Category {category} against speed, load and extension.",
        )
        for joint in dict.fromkeys(row.joint for row in alike):
            yield tag("h3", f"Category {category}, {joint}")
            yield tables.stops_table(validation, [row for row in alike if row.joint == joint])


def _inputs(validation: Validation) -> Iterator[Html]:
    yield tag(
        "p",
        "An input counts as assumed unless the study names its source. Defaults are listed too. ",
        f"The tool point is on the link {evidence_of(validation).arm.tool}.",
    )
    yield tables.inputs_tables(validation.study)


def _record(validation: Validation) -> Iterator[Html]:
    study, evidence = validation.study, evidence_of(validation)
    ending = (
        f"A stop is flagged if it has not ended after {study.duration:g} s, or if a joint meets its limit."
    )
    yield tag("ul", *(tag("li", line) for line in (*METHOD, ending)))
    if evidence.reruns:
        yield tag("h3", f"The deciding stops again, with a step {FINER} times finer")
        yield tables.reruns_table(validation)
    yield tag("h3", "Versions and input hashes")
    yield tag("p", ", ".join(f"{name} {number}" for name, number in versions().items()))
    yield table(
        ["Input", "SHA-256"],
        ([name, cell(sha, "hash")] for name, sha in evidence.hashes.items()),
        align="<<",
    )
    yield tag("h3", "Sign-off")
    lines = ([role, "", "", ""] for role in ("Prepared", "Checked", "Confirmed by measurement"))
    yield table(["", "Name", "Date", "Signature"], lines, align="<<<<", kind="signatures")
