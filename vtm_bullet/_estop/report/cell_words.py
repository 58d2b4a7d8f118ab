"""The cell in words, alike in the report and on the command line."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..._common.errors import listed
from ..cell.standoff import Standoff, ZoneClearance
from ..checks import broken, rules
from ..stops.rows import FLAGS, origin
from ..study.keys import StudyKeys
from ..study.safeguards import Safeguard
from ..validation import Validation, evidence_of
from .words import NONE, amount, check_title, part, percent

if TYPE_CHECKING:
    from .layout import Layout


def heading(study: StudyKeys) -> dict[str, str]:
    """Return what the study says about whose cell it is, by title."""
    given = vars(study.report) if study.report else {}
    return {key.replace("_", " ").capitalize(): text for key, text in given.items() if text}


def seconds(time: float | None) -> str:
    """Return a cycle time, rounded up."""
    return NONE if time is None else f"{math.ceil(round(100 * time, 4)) / 100:.2f} s"


def device(guard: Safeguard) -> str:
    """Return a safeguard's kind, with the figures that set its D."""
    found = [guard.type.replace("_", " ")]
    found += [] if guard.resolution is None else [f"d\xa0{1e3 * guard.resolution:g}\xa0mm"]
    found += [] if guard.height is None else [f"H\xa0{1e3 * guard.height:g}\xa0mm"]
    return ", ".join(found)


def standoff_cells(validation: Validation, name: str) -> list[str]:
    """Return a safeguard's K, T, D and Z, its required and its actual distance, and the outcome."""
    found, key = validation.safeguards[name], f"safeguards.{name}"
    doubted = any(key in (doubt.key, doubt.key.rpartition(".")[0]) for doubt in validation.doubts)
    return [
        NONE if found.K is None else f"{found.K:g} m/s",
        amount(found.T, "s"),
        amount(found.D, "m"),
        amount(found.Z, "m"),
        "unbounded" if found.required is None else amount(found.required, "m"),
        "unknown" if found.actual is None else amount(found.actual, "m", down=True),
        ("inconclusive" if doubted else "pass") if found.passed else "FAIL",
    ]


def standoff_origin(found: Standoff) -> str:
    """Return where a safeguard's time and its actual distance come from."""
    if found.stopping is None or found.actual is None:
        return f"the stop {found.stop if found.stopping is None else found.nearest_stop} has no proper end."
    time = (
        f"T is {amount(found.response, 's')} of response and {amount(found.stopping, 's')} until rest, "
        f"in the category {found.category} stop {found.stop}."
    )
    if found.hazard == "reach":
        return f"{time} The distance counts from all that the arm can reach within its joint limits."
    return f"{time} The distance counts from {part(found.nearest_link)} in {found.nearest_stop}."


def zone_cells(found: ZoneClearance) -> list[str]:
    """Return the link that comes nearest to a zone, its stop, the limit, the clearance and the outcome."""
    clearance = "unknown" if found.clearance is None else amount(found.clearance, "m", down=True)
    return [
        found.link or NONE,
        found.stop,
        amount(found.limit, "m"),
        clearance,
        "pass" if found.passed else "FAIL",
    ]


def speed_limit(validation: Validation) -> str:
    """Return the highest speed, its cycle time, and what limits it where."""
    limit = validation.speed_limit
    assert limit is not None
    own, others = limit.limited_by, _others(validation)
    if not own:
        return f"The program may run at its full speed, and takes {seconds(limit.cycle_time)}.{others}"
    titles = (check_title(name) for name in own)
    names = " and ".join(title[0].lower() + title[1:] for title in titles)
    where = ""
    if limit.trigger is not None:
        who = f", by {part(limit.link)}" if limit.link else ""
        zone = f" at {limit.zone}" if limit.zone else ""
        where = f"{who}{zone}, in a category {limit.category} stop {limit.trigger:.3g} s into the program at full speed"
    ran = evidence_of(validation).along
    above = bool(ran and ran.cycle.speed > (limit.highest_speed or 0.0) + 0.00999)
    if above and validation.verdict != "fail":
        where += ". The study's own speed passes only because the program's rests cut its stops short"
    if limit.highest_speed is None:
        return f"No speed will do. Even at 1%, this is not met: {names}{where}."
    return (
        f"The program may run at {percent(limit.highest_speed)} of its speed, and then takes "
        f"{seconds(limit.cycle_time)}. Any faster, this is not met: {names}{where}.{others}"
    )


def _others(validation: Validation) -> str:
    """Warn if stops that do not depend on the program's speed fail too."""
    limits = rules(validation.study)
    failing = any(broken(row, limits) for row in evidence_of(validation).judged if origin(row) != "program")
    return " Stops of the table or the search fail whatever the program's speed." * failing


def envelope_gaps(layout: Layout) -> str:
    """Return what the envelope does not hold, if anything."""
    found = []
    if row := layout.flagged:
        found.append(
            f"THE ENVELOPE IS INCOMPLETE: it leaves out {row.id}, which {FLAGS[row.status]}, and its like."
        )
    if layout.lacking and layout.along:
        found.append(f"It leaves out {listed(layout.lacking)}, with no shape that can be used.")
    if layout.study.program and layout.study.program.failed_brakes != "judge":
        found.append("It assumes that every brake works.")
    return " ".join(found)
