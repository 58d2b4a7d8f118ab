"""Figures, stops and a search's findings in words, alike in the report and on the command line."""

from __future__ import annotations

import math
from collections.abc import Mapping

from ..._model.model import robot_of
from ..checks import Check
from ..search.findings import Finding
from ..search.statistics import Share
from ..stops.rows import FLAGS, Row, origin, severity, stop_of
from ..study.inputs import Input, inputs
from ..study.keys import StudyKeys
from ..validation import Validation, evidence_of

NONE = "–"
# The unit in which a reader expects each SI one, its size, and the decimals shown.
SHOWN = {
    "s": ("ms", 1e3, 0),
    "m": ("mm", 1e3, 0),
    "rad": ("deg", 180 / math.pi, 1),
    "J": ("J", 1.0, 0),
    "Nm": ("Nm", 1.0, 0),
    "share": ("%", 100.0, 3),
    "stops": ("", 1.0, 0),
    "": ("", 1.0, 2),
}
TITLES = {
    "ends": "Stops without a proper end",
    "time": "Time until all is at rest",
    "distance": "Travel",
    "clearance": "Clearance from keep-out zones",
    "brake_energy": "Energy in one brake",
    "holding_margin": "Holding margin",
    "separation": "Separation distance",
    "search": "Searched stops that fail",
    "finer_step": "Change with a finer step",
}
NAMED_TITLES = {
    "brake_energy": "Energy in the brake of",
    "clearance": "Clearance from",
    "safeguard": "Distance to spare at",
}
# An input that explains less than this share is not named.
NEGLIGIBLE = 0.01
NAMED = 3


def number(value: float | None, unit: str, *, down: bool = False) -> str:
    """Return an SI value in its usual unit, rounded to the safe side: up, or `down` for a margin."""
    if value is None:
        return NONE
    _, size, decimals = SHOWN[unit]
    digits = round(value * size * 10**decimals, 4)
    return f"{(math.floor(digits) if down else math.ceil(digits)) / 10**decimals:.{decimals}f}"


def amount(value: float | None, unit: str, *, down: bool = False) -> str:
    """Return `number` with its unit."""
    return NONE if value is None else f"{number(value, unit, down=down)} {SHOWN[unit][0]}".strip()


def percent(share: float | None) -> str:
    """Return a share of 1 in percent."""
    return NONE if share is None else f"{100 * share:g}%"


def travel_unit(study: StudyKeys, joint: str | None) -> str:
    """Return the SI unit of a joint's position."""
    return "m" if joint and robot_of(study.model).joint(joint).kind == "prismatic" else "rad"


def stated_unit(unit: str) -> tuple[str, float]:
    """Return the unit in which a reader expects an input, and how many of it make the SI one."""
    if unit.startswith("rad"):
        return unit.replace("rad", "deg").replace("^2", "²"), 180 / math.pi
    return SHOWN[unit][:2] if unit in ("s", "m") else (unit.replace("^2", "²"), 1.0)


def stated(given: Input) -> str:
    """Return an input's value in the unit that a reader expects."""
    unit, size = stated_unit(given.unit)

    def text(value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(text, value))}]"
        return f"{value * size:.6g}" if isinstance(value, float) else str(value)

    if given.key.endswith(".balancer"):
        return ", ".join(
            f"{y:.6g} {'N' if given.unit == 'm' else 'Nm'} at {text(x)} {unit}" for x, y in given.value
        )
    if given.key.endswith(".speed_curve"):
        return ", ".join(f"{percent(share)} at {text(speed)} {unit}" for speed, share in given.value)
    return f"{text(given.value)} {unit}".strip()


def both_ways(shown: float | None, other: float | None, unit: str) -> str:
    """Return a row's figure, and in brackets the other direction's if that is greater."""
    first, second = number(shown, unit), number(other or 0.0, unit)
    return f"{first} ({second})" if float(second) > float(first) else first


def peak_torque(study: StudyKeys, row: Row, joint: str) -> str:
    """Return a joint's peak torque, or force, in a stop."""
    torque = row.peak_torque[joint] if row.peak_torque else None
    return f"{number(torque, 'Nm')} {'N' if travel_unit(study, joint) == 'm' else 'Nm'}"


def check_title(name: str) -> str:
    """Return a check's name for a reader."""
    kind, _, own = name.partition(".")
    return f"{NAMED_TITLES[kind]} {own}" if kind != name else TITLES[kind]


def check_cells(check: Check) -> list[str]:
    """Return a check's title, limit, worst value, stop and outcome."""
    least = check.bound == "at least"
    unit, size, _ = SHOWN[check.unit]
    unknown = NONE if check.passed else "unbounded"
    return [
        check_title(check.name),
        f"{check.bound} {check.limit * size:g} {unit}".strip(),
        unknown if check.worst is None else amount(check.worst, check.unit, down=least),
        check.stop or NONE,
        "pass" if check.passed else "FAIL",
    ]


def longest_cells(validation: Validation) -> list[list[str]]:
    """Return the stop with the longest tool path for each category, and each axis or failed brake."""
    groups: dict[tuple[int, str], list[Row]] = {}
    for row in (row for row in evidence_of(validation).rows.values() if origin(row) != "search"):
        program = f"program without {row.failed_brake}" if row.failed_brake else "program"
        groups.setdefault((row.category, row.joint or program), []).append(row)
    lines = []
    for (category, name), rows in groups.items():
        row = max(rows, key=lambda each: round(severity(each), 9))
        angle = amount(row.angle, travel_unit(validation.study, row.joint))
        tool = FLAGS.get(row.status) or amount(row.tool_travel, "m")
        lines.append([str(category), name, row.id, angle, tool, amount(row.rest_time, "s")])
    return lines


def verdict(validation: Validation) -> str:
    """Return the headline. A pass is never without the caution that ideal locks or assumed figures call for."""
    word = validation.verdict.upper()
    if evidence_of(validation).arm.ideal_locks:
        return f"{word} with ideal locks: these distances are not safe ones"
    if validation.verdict == "inconclusive":
        count = len(validation.doubts)
        return f"{word}: the limits are met, but {'a doubt is' if count == 1 else f'{count} doubts are'} open"
    cautions = []
    if any(each.source == "assumed" for each in inputs(validation.study)):
        cautions.append("on assumed figures")
    if evidence_of(validation).accepted:
        cautions.append("with accepted doubts")
    return f"{word} {', '.join(cautions)}" if validation.verdict == "pass" and cautions else word


def describe(row: Row) -> str:
    """Return a sentence on which stop this is, and what came of it."""
    failed = f", with the brake of {row.failed_brake} failed" if row.failed_brake else ""
    if origin(row) == "search":
        which = f"found by the search{failed}"
    elif origin(row) == "table":
        which = (
            f"{row.joint} at {percent(row.speed)} speed, {percent(row.load)} load "
            f"and {percent(row.extension)} extension"
        )
    else:
        which = (
            f"{row.trigger:g} s into the program{failed}{', with varied inputs' * bool(stop_of(row).varied)}"
        )
    if row.status != "rest":
        return f"Category {row.category}, {which}: the stop {FLAGS[row.status]}."
    tool, farthest = amount(row.tool_travel, "m"), amount(row.travel, "m")
    other = "" if tool == farthest else f" and {part(row.travel_link)} {farthest}"
    figures = f"travels {tool}{other}, and all is at rest after {amount(row.rest_time, 's')}"
    return f"Category {row.category}, {which}: the tool {figures}."


def part(link: str | None) -> str:
    """Return a link's name within a sentence."""
    return f"the {link}" if link in ("tool", "payload") else str(link)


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


def sentences(validation: Validation, finding: Finding) -> list[str]:
    """Return what was tried, how many stops fail, and the highest speed."""
    search, more = validation.study.search, validation.further_stops or validation.safeguards
    assert search is not None
    confidence = f"{percent(search.confidence)} confidence"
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
    if search.highest_speed:
        found.append(
            _speed(finding.highest_speed, "; zones, safeguards and failed brakes aside." if more else ".")
        )
    return found


def _share(share: Share) -> str:
    return f"{share.count:,} samples ({100 * share.share:.3g}%)" if share.count else "No samples"


def _bound(share: Share) -> str:
    """Return a share's upper bound in percent, rounded up to three digits."""
    decimals = max(0, 2 - math.floor(math.log10(100 * share.upper)))
    return f"{math.ceil(share.upper * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"


def _speed(speed: float | None, aside: str) -> str:
    if speed is None:
        return "No speed meets the limits: a stop fails even from standstill."
    if speed == 1:
        return "The limits are met at the full searched speeds" + aside
    return f"The highest speed that meets the limits is {speed:.0%} of the searched speeds{aside}"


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
