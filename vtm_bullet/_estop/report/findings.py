"""A search's findings in words, alike in the report and on the command line."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..stops.rows import FLAGS
from ..study.study import Study
from .words import NONE, amount, check_title, percent

if TYPE_CHECKING:
    from ..search.findings import Finding
    from ..search.odds import Share

# An input that explains less than this share is not named.
NEGLIGIBLE = 0.01
NAMED = 3


def figure_title(name: str) -> str:
    """Return a figure's name for a reader."""
    return "Separation Sp" if name == "separation" else check_title(name)


def figure_amount(finding: Finding, name: str, value: float | None) -> str:
    """Return a value of a figure, rounded to the safe side."""
    if value is None:
        return "unknown" if name == "holding_margin" else "unbounded"
    return amount(value, finding.odds[name].unit, down=name == "holding_margin")


def most_influential(influence: Mapping[str, float]) -> str:
    """Return the inputs that matter most, each with its share."""
    named = [f"{key} {share:.0%}" for key, share in list(influence.items())[:NAMED] if share >= NEGLIGIBLE]
    return ", ".join(named) or NONE


def sentences(study: Study, finding: Finding) -> list[str]:
    """Return what was tried, how many stops fail, and the highest speed."""
    confidence = f"{percent(study.search.confidence)} confidence"
    refined = f", and {finding.refined:,} more run to refine the worst" if finding.refined else ""
    found = [
        f"{finding.samples:,} stops were sampled{refined}.",
        f"{_share(finding.failing)} fail: at most {_bound(finding.failing)} of all stops, with {confidence}.",
    ]
    if flags := [FLAGS[row.status] for row in finding.worst.values() if row.status != "rest"]:
        which = (
            f"In {_share(finding.flagged)} the stop"
            if finding.flagged.count
            else "But refining found a stop that"
        )
        found.append(f"{which} {' or '.join(flags)}, so the worst case is unbounded.")
    elif not finding.passed and not finding.failing.count:
        found.append("But refining found a stop that fails.")
    # No one input explains much of a rare failure, so only their order is given.
    if causes := [key for key, share in finding.failure_influence.items() if share][:NAMED]:
        found.append(f"Failing depends most on {', '.join(causes)}.")
    if study.search.highest_speed:
        found.append(_speed(finding.highest_speed))
    return found


def _share(share: Share) -> str:
    return f"{share.count:,} samples ({100 * share.share:.3g}%)" if share.count else "No samples"


def _bound(share: Share) -> str:
    """Return a share's upper bound in percent, rounded up to three digits."""
    decimals = max(0, 2 - math.floor(math.log10(100 * share.upper)))
    return f"{math.ceil(share.upper * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"


def _speed(speed: float | None) -> str:
    if speed is None:
        return "No speed meets the limits: a stop fails even from standstill."
    if speed == 1:
        return "The limits are met at the full searched speeds."
    return f"The highest speed that meets the limits is {speed:.0%} of the searched speeds."


def worst_cells(finding: Finding) -> list[list[str]]:
    """Return for each figure its title, median, 99% quantile's bound, worst value, and that stop's id."""
    lines = []
    for name, odds in finding.odds.items():
        by_level = {each.level: each for each in odds.quantiles}
        median = figure_amount(finding, name, by_level[0.5].value) if 0.5 in by_level else NONE
        bound = figure_amount(finding, name, by_level[0.99].bound) if 0.99 in by_level else NONE
        row = finding.worst.get(name) or next(iter(finding.worst.values()))
        lines.append([figure_title(name), median, bound, figure_amount(finding, name, odds.worst), row.id])
    return lines
