"""A search's findings as plain data, and the cautions that go with them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..study.study import Study
from .batches import sweepable
from .findings import Finding
from .space import Space
from .variables import searched_categories, variables


def search_summary(study: Study, findings: Sequence[Finding]) -> dict[str, Any]:
    """Return the search's inputs and each category's findings, in SI. Stops are named by their ids."""
    return {
        "seed": study.search.seed,
        "confidence": study.search.confidence,
        "variables": [asdict(each) for each in variables(study)],
        "categories": [_plain(each) for each in findings],
    }


def search_notes(study: Study, findings: Sequence[Finding]) -> list[str]:
    """Return what a reader must know about the search."""
    found: list[str] = []
    if not findings:
        return found
    if left := [str(each) for each in study.categories if each not in searched_categories(study)]:
        found.append(f"The search leaves out category {' and '.join(left)}.")
    if unbounded := Space(study).unbounded:
        found.append(
            f"The search starts {', '.join(unbounded)} anywhere within the limits, and lets a stop run on past "
            "them. To have the limits judged, give the working range as position.JOINT in search.vary."
        )
    if study.program and study.program.keep_out:
        found.append("Keep-out zones are checked along the program only, not in the search.")
    if any(each.category == 0 and not each.compiled for each in findings):
        awkward = [each.key for each in variables(study) if not sweepable(study, each.key)]
        cause = f"varying {', '.join(awkward)}" if awkward else "this arm's joints or locks"
        found.append(f"The search ran its stops one by one: compiled code cannot model {cause}.")
    found += [
        f"Category {each.category} was searched with only {each.samples} samples and a short climb, "
        "so worse stops may well exist."
        for each in findings
        if not each.compiled
    ]
    return found


def _plain(finding: Finding) -> dict[str, Any]:
    return vars(finding) | {
        "worst": {name: row.id for name, row in finding.worst.items()},
        "flagged": asdict(finding.flagged),
        "failing": asdict(finding.failing),
        "odds": {
            name: {key: value for key, value in asdict(each).items() if not key.startswith("_")}
            for name, each in finding.odds.items()
        },
    }
