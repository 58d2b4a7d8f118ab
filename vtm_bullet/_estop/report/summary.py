"""A validation as plain data: the JSON object, and the CSV tables."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from ..._common.files import csv_text
from ..._scenario.scenario import tool_link
from ..checks import FINER, broken, rules
from ..notes import ideal_locks
from ..search.findings import worst_rows
from ..search.summary import search_summary
from ..stops.program import by_case
from ..stops.rows import Row
from ..study.inputs import inputs
from ..study.study import Study
from ..validation import Validation
from .provenance import versions

TABLE_ONLY = ("joint", "speed", "extension", "direction", "angle", "time", "slip", "slip_joint")
PROGRAM_ONLY = ("trigger", "failed_brake", "clearance", "clearance_link", "clearance_zone")
LEFT_OUT = {"table": PROGRAM_ONLY, "program": TABLE_ONLY, "search": TABLE_ONLY + PROGRAM_ONLY}
BY_JOINT = ("joint_travel", "brake_energy", "peak_torque")


def summary(validation: Validation) -> dict[str, Any]:
    """Return everything that a validation found, in SI."""
    study = validation.study
    program = {"stops": records(study, validation.program), "worst": worst_instants(validation.program)}
    return {
        "version": 1,
        "passed": validation.passed,
        "ideal_locks": bool(ideal_locks(study)),
        "tool": tool_link(study._standing),
        "worst": validation.worst.id,
        "checks": [{**asdict(check), "passed": check.passed} for check in validation.checks],
        "notes": list(validation.notes),
        "stops": records(study, validation.stops),
        "other_direction": records(study, validation._others),
        "program": program if study.program else None,
        "search": _search(validation) if study.search else None,
        "separation": [asdict(each) for each in validation.separation],
        "finer_step": {
            "steps": [study.step, study.step / FINER],
            "stops": [asdict(each) for each in validation._reruns],
        },
        "inputs": [asdict(each) for each in inputs(study)],
        "hashes": dict(validation._hashes),
        "versions": versions(),
    }


def _search(validation: Validation) -> dict[str, Any]:
    study, found = validation.study, validation.search
    return {**search_summary(study, found), "stops": records(study, worst_rows(found))}


def records(study: Study, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Return rows as dicts, each with the names of the checks that it `fails`."""
    limits, found = rules(study), []
    for row in rows:
        left_out = ("_stop", *LEFT_OUT[row._kind])
        record = {each.name: getattr(row, each.name) for each in fields(row) if each.name not in left_out}
        found.append(record | {"fails": broken(row, limits)})
    return found


def worst_instants(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Return, for each category and failed brake, how many stops are flagged and the ids of the worst."""
    found = []
    for (category, failed), alike in by_case(rows).items():
        flagged = [row for row in alike if row.status != "rest"]
        worst: dict[str, Row | None] = dict.fromkeys(("tool_travel", "rest_time", "clearance"))
        for name, sign in (("tool_travel", 1), ("rest_time", 1), ("clearance", -1)):
            known = (row for row in alike if getattr(row, name) is not None)
            worst[name] = max(known, key=lambda row: sign * getattr(row, name), default=None)
        # No figure is the worst while a stop has none.
        ids = {name: flagged[0].id if flagged else row and row.id for name, row in worst.items()}
        found.append(
            {
                "category": category,
                "failed_brake": failed,
                "stops": len(alike),
                "flagged": len(flagged),
                **ids,
            }
        )
    return found


def csv_table(study: Study, rows: Sequence[Row]) -> str:
    """Return rows as CSV in SI, with a column for each joint's figures. None is an empty cell."""
    flat = []
    for record in records(study, rows):
        for name in BY_JOINT:
            figures = record.pop(name) or {}
            joints = study._brakes if name == "brake_energy" else study.model.joints
            record |= {f"{name}.{joint}": figures.get(joint) for joint in joints}
        record["fails"] = " ".join(record["fails"])
        flat.append({key: csv_text(cell) if isinstance(cell, str) else cell for key, cell in record.items()})
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys(key for record in flat for key in record)), lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()
