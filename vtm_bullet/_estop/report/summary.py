"""A validation or a fit as plain data: the JSON object, and the CSV tables."""

from __future__ import annotations

import csv
import io
import platform
from collections.abc import Sequence
from dataclasses import asdict, fields
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ..._common.files import csv_text
from ..._common.version import __version__
from ..checks import FINER, broken, rules
from ..doubts.doubt import Doubt
from ..search.findings import Finding, worst_rows
from ..search.variables import variables
from ..stops.program import ProgramStops, by_case, worst_by_figure
from ..stops.rows import Row, origin
from ..study.arm import StudiedArm
from ..study.inputs import inputs
from ..study.keys import StudyKeys, zones_of
from ..study.sections import Search
from ..validation import Validation, evidence_of
from .paths import path_remover

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from ..calibration.fit import Fit
    from ..calibration.published.fit import PublishedFit

TABLE_ONLY = ("joint", "speed", "extension", "direction", "angle", "time", "slip", "slip_joint")
PROGRAM_ONLY = ("trigger", "failed_brake", "clearance", "clearance_link", "clearance_zone", "clearances")
LEFT_OUT = {"table": PROGRAM_ONLY, "program": TABLE_ONLY, "search": (*TABLE_ONLY, "trigger")}
BY_JOINT = ("joint_travel", "brake_energy", "peak_torque")
LIBRARIES = ("numpy", "scipy", "numba", "pybullet")
STUDY, FIGURES, PICTURE = "fitted.yaml", "fit.json", "fit.png"  # A fit's files.


def summary(validation: Validation) -> dict[str, Any]:
    """Return everything that a validation found, in SI."""
    study, evidence = validation.study, evidence_of(validation)
    pathless = path_remover(study)

    def doubt(each: Doubt) -> dict[str, Any]:
        return asdict(each) | {"message": pathless(each.message)}

    return {
        "version": 1,
        "passed": validation.passed,
        "verdict": validation.verdict,
        "strict": study.strict,
        "doubts": [doubt(each) for each in validation.doubts],
        "accepted": [doubt(each) | {"reason": study.accept[each.kind]} for each in evidence.accepted],
        "ideal_locks": bool(evidence.arm.ideal_locks),
        "tool": evidence.arm.tool,
        "worst": validation.worst.id,
        "checks": [{**asdict(check), "passed": check.passed} for check in validation.checks],
        "notes": [pathless(note) for note in validation.notes],
        "stops": records(study, validation.stops),
        "other_direction": records(study, evidence.other_direction),
        "program": _program(validation, evidence.along) if evidence.along else None,
        "search": _search(validation, study.search) if study.search else None,
        "separation": [asdict(each) for each in validation.separation],
        "safeguards": {name: asdict(each) for name, each in validation.safeguards.items()},
        "report": asdict(study.report) if study.report else None,
        "finer_step": {
            "steps": [study.step, study.step / FINER],
            "stops": [asdict(each) for each in evidence.reruns],
        },
        "inputs": [asdict(each) for each in inputs(study)],
        "hashes": dict(evidence.hashes),
        "versions": versions(),
    }


def fit_summary(fit: Fit) -> dict[str, Any]:
    """Return the content of fit.json."""
    return {
        "version": 1,
        "vtm_bullet": __version__,
        "passed": fit.passed,
        "estimates": [asdict(each) for each in fit.estimates],
        "stops": [public_fields(stop) | {"passed": stop.passed} for stop in fit.stops],
        "notes": list(fit.notes),
    }


def published_summary(fit: PublishedFit) -> dict[str, Any]:
    """Return the content of fit.json."""
    return {
        "version": 1,
        "vtm_bullet": __version__,
        "passed": fit.passed,
        "published": {"file": fit.table.name, "sha256": fit.sha256},
        "inputs": [asdict(each) for each in fit.inputs],
        "stops": [asdict(stop) | {"covered": stop.covered} for stop in fit.stops],
        "extrapolated": list(fit.extrapolated),
        "notes": list(fit.notes),
    }


def versions() -> dict[str, str]:
    """Return the versions of the software that made the figures."""
    ours = {"vtm-bullet": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in LIBRARIES}


def _program(validation: Validation, along: ProgramStops) -> dict[str, Any]:
    limit = validation.speed_limit
    return {
        "stops": records(validation.study, validation.program),
        "worst": worst_instants(validation.program),
        "speed": along.cycle.speed,
        "cycle_time": validation.cycle_time,
        "highest_speed": limit and limit.highest_speed,
        "speed_limit": limit and asdict(limit),
        "zones": {name: asdict(each) for name, each in validation.zones.items()},
        "varied": [
            {"category": category, "inputs": dict(changes)} for category, changes in along.varied.values()
        ],
    }


def _search(validation: Validation, search: Search) -> dict[str, Any]:
    study, findings = validation.study, validation.search
    return {
        "seed": search.seed,
        "confidence": search.confidence,
        "variables": [asdict(each) for each in variables(study)],
        "categories": [_finding(each) for each in findings],
        "stops": records(study, [*worst_rows(findings), *validation.further_stops]),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    """Return what was found in one category, with its stops named by their ids."""
    return public_fields(finding) | {
        "worst": {name: row.id for name, row in finding.worst.items()},
        "flagged": asdict(finding.flagged),
        "failing": asdict(finding.failing),
        "odds": {
            name: public_fields(each) | {"quantiles": list(map(asdict, each.quantiles))}
            for name, each in finding.odds.items()
        },
    }


def public_fields(result: DataclassInstance, *left_out: str) -> dict[str, Any]:
    """Return the fields of a dataclass that users may read."""
    names = (each.name for each in fields(result) if each.name not in left_out)
    return {name: getattr(result, name) for name in names if not name.startswith("_")}


def records(study: StudyKeys, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Return rows as dicts, each with the names of the checks that it `fails`."""
    limits = rules(study)
    return [public_fields(row, *LEFT_OUT[origin(row)]) | {"fails": broken(row, limits)} for row in rows]


def worst_instants(rows: Sequence[Row], *more: str) -> list[dict[str, Any]]:
    """Return, for each category and failed brake, how many stops are flagged and the ids of the worst.

    `more` names further figures. A case with varied inputs has their number too.
    """
    found = []
    for case, alike in by_case(rows).items():
        flagged = [row for row in alike if row.status != "rest"]
        names = ("tool_travel", "rest_time", "clearance", *more)
        # No figure is the worst while a stop has none.
        worst = dict.fromkeys(names, flagged[0]) if flagged else worst_by_figure(alike)
        named = {key: each for key, each in case._asdict().items() if each or key != "varied"}
        counts = {**named, "stops": len(alike), "flagged": len(flagged)}
        found.append(counts | {name: worst[name].id if name in worst else None for name in names})
    return found


def csv_table(arm: StudiedArm, rows: Sequence[Row]) -> str:
    """Return rows as CSV in SI, with a column for each joint's figures. None is an empty cell."""
    flat = []
    for record in records(arm.study, rows):
        for name in BY_JOINT:
            figures = record.pop(name) or {}
            joints = arm.brakes if name == "brake_energy" else arm.axes
            record |= {f"{name}.{joint}": figures.get(joint) for joint in joints}
        clearances = record.pop("clearances", None) or {}
        record |= {f"clearance.{zone}": clearances.get(zone) for zone in zones_of(arm.study)}
        record["fails"] = " ".join(record["fails"])
        flat.append({key: csv_text(cell) if isinstance(cell, str) else cell for key, cell in record.items()})
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys(key for record in flat for key in record)), lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()
