"""The emergency-stop report's tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..cell.separation import Distances
from ..checks import FINER, broken, rules
from ..stops.rows import FLAGS, Row, stop_of
from ..study.inputs import Input, inputs
from ..study.keys import StudyKeys
from ..study.sections import Program
from ..validation import Validation, evidence_of
from .summary import worst_instants
from .words import NONE, SHOWN, amount, check_cells, number, percent, stated_unit, travel_unit

PROTECTIVE = (
    ("Tr", "Detection and reaction", "s"),
    ("Ts", "Stopping, after the reaction", "s"),
    ("Sh", "The person's approach, vh · (Tr + Ts)", "m"),
    ("Sr", "The tool's path during Tr", "m"),
    ("Ss", "The tool's path during Ts", "m"),
    ("C", "Intrusion", "m"),
    ("Zd", "Uncertainty of the person's position", "m"),
    ("Zr", "Uncertainty of the robot's position", "m"),
    ("Sp", "Protective separation distance", "m"),
)
MINIMUM = (
    ("K", "Approach speed", "m/s"),
    ("T", "Detection, reaction and stopping", "s"),
    ("C", "Intrusion", "m"),
    ("Z", "Uncertainties, Zd + Zr", "m"),
    ("S", "Distance from the edge of the hazard zone", "m"),
)


class Cell(NamedTuple):
    """A table's cell, of the CSS class `kind`."""

    text: str
    kind: str = ""
    span: int | None = None


class Grid(NamedTuple):
    """A table. Its titles, and the cells that are plain text, are aligned by `align`: `<` or `>` for each column."""

    header: Sequence[str]
    rows: Iterable[Sequence[str | Cell]]
    align: str
    kind: str = ""

    def titles(self) -> list[tuple[str, str]]:
        """Return each column's title and CSS class."""
        return [
            (title, "text" if side == "<" else "")
            for title, side in zip(self.header, self.align, strict=True)
        ]

    def cells(self) -> Iterator[list[Cell]]:
        """Yield each row's cells."""
        for row in self.rows:
            pairs = zip(row, self.titles(), strict=False)
            yield [each if isinstance(each, Cell) else Cell(each, kind) for each, (_, kind) in pairs]


def checks_table(validation: Validation) -> Grid:
    """Return each check, with its worst stop."""
    rows: list[list[str | Cell]] = []
    for check in validation.checks:
        *cells, outcome = check_cells(check)
        rows.append([*cells, Cell(outcome, "pass" if check.passed else "fail")])
    return Grid(["Check", "Limit", "Worst", "In stop", "Result"], rows, align="<>><>")


def worst_table(study: StudyKeys, row: Row) -> Grid:
    """Return what each joint does in one stop that has figures."""
    assert row.joint_travel is not None and row.brake_energy is not None and row.peak_torque is not None
    lines = [
        [
            joint,
            amount(travel, travel_unit(study, joint)),
            amount(row.brake_energy.get(joint), "J"),
            _torque(study, joint, row.peak_torque[joint]),
        ]
        for joint, travel in row.joint_travel.items()
    ]
    return Grid(["Joint", "Travel", "Brake energy", "Peak torque"], lines, align="<>>>")


def stops_table(validation: Validation, rows: Sequence[Row]) -> Grid:
    """Return the rows of one category and axis."""
    study, by_id = validation.study, evidence_of(validation).rows
    unit, limits = travel_unit(study, rows[0].joint), rules(study)
    case = ["Exten-\nsion", "Load", "Speed", "Way"]
    stopping = [f"Axis\n{SHOWN[unit][0]}", "Axis\nms", "All at rest\nms", "Tool\nmm", "Slip of another axis"]
    header = [*case, *stopping, "Most brake\nenergy", "Axis's peak\ntorque", "Holding\nmargin"]
    lines: list[list[str | Cell]] = []
    for row in rows:
        way, back = "+−" if row.direction == 1 else "−+"
        line: list[str | Cell] = [percent(row.extension), percent(row.load), percent(row.speed), way]
        other = by_id.get(f"{row.id}-back", row)
        if set(broken(other, limits)) - set(broken(row, limits)) and row.status == "rest":
            line[-1] = Cell(f"{way} (✗ {back})", "fail")
        if row.status != "rest":
            lines.append([*line, Cell(f"FAIL: the stop {FLAGS[row.status]}", "fail text", span=8)])
            continue
        assert row.joint and row.brake_energy is not None and row.peak_torque is not None
        fails = {name.partition(".")[0] for name in broken(row, limits)}
        hottest = max(row.brake_energy, key=row.brake_energy.__getitem__, default="")
        energy = row.brake_energy.get(hottest, 0.0)
        slip = f"{row.slip_joint}: {amount(row.slip, travel_unit(study, row.slip_joint))}"
        figures = (
            (_both_ways(row.angle, other.angle, unit), ""),
            (_both_ways(row.time, other.time, "s"), ""),
            (_both_ways(row.rest_time, other.rest_time, "s"), "time"),
            (_both_ways(row.tool_travel, other.tool_travel, "m"), "distance"),
            (slip if row.slip_joint else NONE, ""),
            (f"{hottest}: {amount(energy, 'J')}" if energy > 1e-6 else NONE, "brake_energy"),
            (_torque(study, row.joint, row.peak_torque[row.joint]), ""),
            (number(row.holding_margin, "", down=True), "holding_margin"),
        )
        lines.append(line + [Cell(f"✗ {text}", "fail") if name in fails else text for text, name in figures])
    return Grid(header, lines, align=">" * len(header), kind="stops")


def _both_ways(shown: float | None, other: float | None, unit: str) -> str:
    """Return a row's figure, and in brackets the other direction's if that is greater."""
    first, second = number(shown, unit), number(other or 0.0, unit)
    return f"{first} ({second})" if float(second) > float(first) else first


def poses_table(validation: Validation) -> Grid:
    """Return the table's poses at the signal."""
    study = validation.study
    poses: dict[tuple[str, ...], dict[str, None]] = {}
    for row in validation.stops:
        (q,), _, _ = stop_of(row).motion.at(np.zeros(1))
        units = [SHOWN[travel_unit(study, joint)] for joint in study.model.joints]
        pose = ", ".join(f"{x * size:.1f} {name}" for x, (name, size, _) in zip(q, units, strict=True))
        poses.setdefault((percent(row.extension), pose), {})[row.joint or ""] = None
    lines = [[extension, ", ".join(joints), pose] for (extension, pose), joints in poses.items()]
    return Grid(["Extension", "For stops of", f"Pose: {', '.join(study.model.joints)}"], lines, align="<<<")


def program_table(validation: Validation, program: Program) -> Grid:
    """Return the worst instants of each category and failed brake."""
    by_id, limits = evidence_of(validation).rows, rules(validation.study)
    lines: list[list[str | Cell]] = []
    columns = [("tool_travel", "m", "distance"), ("rest_time", "s", "time")]
    columns += [("clearance", "m", "clearance")] if program.keep_out else []
    for case in worst_instants(validation.program):
        line: list[str | Cell] = [str(case["category"]), case["failed_brake"] or "none", str(case["stops"])]
        if case["flagged"]:
            row = by_id[case["tool_travel"]]
            text = f"{case['flagged']} flagged; the first, at {row.trigger:g} s, {FLAGS[row.status]}"
            lines.append([*line, Cell(text, "fail text", span=len(columns))])
            continue
        for name, unit, check in columns:
            row, least = by_id[case[name]], name == "clearance"
            text = f"{amount(getattr(row, name), unit, down=least)} at {row.trigger:g} s"
            text += f", {row.clearance_link} to {row.clearance_zone}" if least else ""
            line.append(Cell(f"✗ {text}", "fail text") if check in broken(row, limits) else text)
        lines.append(line)
    header = ["Category", "Failed brake", "Stops", "Longest tool travel", "Longest time", "Least clearance"]
    return Grid(header[: 3 + len(columns)], lines, align="<<>" + "<" * len(columns))


def separation_table(found: Sequence[Distances], standard: str) -> Grid:
    """Return each term of one standard's distance, with a column for each category."""
    terms = PROTECTIVE if standard == "iso_ts_15066" else MINIMUM
    columns = [getattr(each, standard) for each in found]
    lines: list[list[str | Cell]] = []
    for symbol, title, unit in terms:
        values = [each and getattr(each, symbol) for each in columns]
        texts = [f"{x:g} m/s" if x and unit == "m/s" else amount(x, unit) for x in values]
        totals = (Cell("unbounded", "fail") if text == NONE else Cell(text, "total") for text in texts)
        lines.append([symbol, title, *(totals if symbol == terms[-1][0] else texts)])
    lines.append(["", "From stop", *(each.stop if each else NONE for each in columns)])
    return Grid(
        ["Term", "", *(f"Category {each.category}" for each in found)], lines, align="<<" + ">" * len(found)
    )


def inputs_tables(study: StudyKeys) -> list[Grid]:
    """Return every input with its source: the general ones, then each joint's."""
    groups: dict[str, list[list[str | Cell]]] = {}
    for each in inputs(study):
        owners = (joint for joint in study.model.joints if each.key.startswith(f"joints.{joint}."))
        joint = max(owners, key=len, default="")
        key = each.key.removeprefix(f"joints.{joint}.")
        mark = Cell(each.source, "caution" if each.source == "assumed" else "")
        groups.setdefault(joint, []).append([key, _stated(each), mark])
    return [
        Grid([joint or "Input", "Value", "Source"], lines, align="<<>", kind="stops" if joint else "")
        for joint, lines in groups.items()
    ]


def reruns_table(validation: Validation) -> Grid:
    """Return the stops that were run again with a finer step."""
    steps = [f"{1e3 * validation.study.step / share:g} ms" for share in (1, FINER)]
    header = [
        "Stop",
        *(f"{what}\nstep {step}" for what in ("Tool travel, mm", "Until rest, ms") for step in steps),
    ]
    lines = [
        [
            each.stop,
            *("flagged" if x is None else f"{1e3 * x:.3f}" for x in (*each.tool_travel, *each.rest_time)),
        ]
        for each in evidence_of(validation).reruns
    ]
    return Grid(header, lines, align="<>>>>")


def _torque(study: StudyKeys, joint: str, value: float) -> str:
    return f"{number(value, 'Nm')} {'N' if travel_unit(study, joint) == 'm' else 'Nm'}"


def _stated(given: Input) -> str:
    """Return an input's value in the unit that a reader expects."""
    unit, size = stated_unit(given.unit)

    def text(value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(text, value))}]"
        return f"{value * size:.6g}" if isinstance(value, float) else str(value)

    if given.key.endswith(".speed_curve"):
        return ", ".join(f"{percent(share)} at {text(speed)} {unit}" for speed, share in given.value)
    return f"{text(given.value)} {unit}".strip()
