"""Stops that the arm can make and the study does not try, for which a safeguard would be too near."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache

from ..cell.standoff import Standoff, required_distance
from ..search.slowest import slowest_stop
from ..speed import slower_trial
from ..stops.program import ProgramStops
from ..stops.rows import Row
from ..study.arm import StudiedArm
from .doubt import Doubt


def reach_doubts(arm: StudiedArm, found: Mapping[str, Standoff]) -> tuple[list[Doubt], list[str]]:
    """Return doubts where a safeguard against the reach passes, but not for a stop from full speed; else notes."""
    study, doubts, notes = arm.study, list[Doubt](), list[str]()
    slowest_in = cache(lambda category: slowest_stop(arm, category))
    for name, guard in study.safeguards.items():
        own = found[name]
        if guard.hazard != "reach" or own.stopping is None or own.actual is None:
            continue
        if unknown := [joint for joint in arm.driven if arm.axes[joint].speed == math.inf]:
            message = (
                f"{name} stands against all that the arm can do, but {unknown[0]} has no speed. Give it."
            )
            doubts.append(Doubt("untried", f"joints.{unknown[0]}.speed", message))
            continue
        slow = max(
            (slowest_in(c) for c in study.categories if guard.category in (None, c)), key=lambda x: x.time
        )
        if slow.time <= own.stopping + study.step:
            continue
        required = required_distance(guard, slow.time)[2]
        how = f" with the brake of {slow.failed_brake} failed" * bool(slow.failed_brake)
        how += " with the search's worst inputs" * slow.varied
        stop = f"At full speed{how}, a category {slow.category} stop that the study does not try"
        if slow.time == math.inf:
            text, advice = f"{stop} never ends, so no distance will do for {name}.", "Check the brakes."
        else:
            text = f"{stop} takes {math.ceil(1e3 * slow.time)} ms. {_needs(name, required, own.actual)}"
            advice = "Move it, or if safety-rated limits keep the joints slower, give those as their speed."
        if own.passed and required > own.actual:
            doubts.append(Doubt("untried", f"safeguards.{name}", f"{text} {advice}"))
        else:
            notes.append(f"{text} Slower stops still may exist.")
    return doubts, notes


def override_doubts(along: ProgramStops, others: Sequence[Row], found: Mapping[str, Standoff]) -> list[Doubt]:
    """Return doubts where a safeguard is too near once the program is slowed. The `others` are not its stops."""
    if not (found and (trial := slower_trial(along, others))):
        return []
    start = (
        f"At {trial.cycle.speed:.0%} of its speed the program takes longer to stop, "
        "since its next rest no longer cuts the ramp short."
    )
    advice = "Move it, unless the program can never be slowed."
    return [
        Doubt("untried", f"safeguards.{name}", f"{start} {_needs(name, x.required, x.actual)} {advice}")
        for name, x in trial.found.safeguards.items()
        if not x.passed and x.required and x.actual and x.required > (found[name].required or math.inf)
    ]


def _needs(name: str, required: float, actual: float) -> str:
    return f"For that, {name} needs {math.ceil(round(1e3 * required, 6))} mm, and has {math.floor(1e3 * actual)} mm."
