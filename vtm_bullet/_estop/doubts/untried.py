"""Stops that the arm can make and the study does not try, for which a safeguard would be too near."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache

from ..cell.standoff import Standoff, required_distance
from ..search.slowest import slowest_time
from ..search.variables import variables
from ..speed import slower_trial
from ..stops.program import ProgramStops
from ..stops.rows import Row
from ..study.arm import StudiedArm
from ..study.keys import searched_categories
from .doubt import Doubt

# A search that comes within this share of every joint's speed has tried them.
NEARLY = 0.95


def reach_doubts(arm: StudiedArm, found: Mapping[str, Standoff]) -> tuple[list[Doubt], list[str]]:
    """Return doubts where a safeguard against the reach passes, but not for a stop from full speed; else notes."""
    study, doubts, notes, together = arm.study, list[Doubt](), list[str](), list[str]()
    time_in = cache(lambda category: slowest_time(arm, category))
    for name, guard in study.safeguards.items():
        key, own = f"safeguards.{name}", found[name]
        if guard.hazard != "reach" or own.stopping is None or own.actual is None:
            continue
        left = [c for c in study.categories if guard.category in (None, c) and not _searched(arm, c)]
        if left and (unknown := [j for j in arm.driven if arm.axes[j].speed == math.inf]):
            message = (
                f"{name} stands against all that the arm can do, but {unknown[0]} has no speed. Give it."
            )
            doubts.append(Doubt("untried", f"joints.{unknown[0]}.speed", message))
            continue
        time, category = max(((time_in(c), c) for c in left), default=(0.0, 0))
        if len(arm.driven) > 1 and any(left):
            together.append(name)
        if time <= own.stopping + study.step:
            continue
        required = required_distance(guard, time)[2]
        moving = "one joint" if category else "all joints"
        stop = f"With {moving} at full speed, a category {category} stop that the study does not try"
        text = (
            f"{stop} has not ended after {study.duration:g} s, so no distance will do for {name}."
            if time == math.inf
            else f"{stop} takes {math.ceil(1e3 * time)} ms. {_needs(name, required, own.actual)}"
        )
        if own.passed and required > own.actual:
            advice = "If safety-rated limits keep the joints slower, give those as their speed."
            doubts.append(Doubt("untried", key, f"{text} Add a search, so that such stops count. {advice}"))
        else:
            notes.append(f"{text} A search may find slower stops still.")
    if together:
        notes.append(
            "Where a drive lacks torque, a driven stop of several axes together can take longer than the T of "
            f"{', '.join(together)}. A search would count those."
        )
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


def _searched(arm: StudiedArm, category: int) -> bool:
    """Return whether the study's own search stops every joint from full speed in this category."""
    if not arm.study.search or category not in searched_categories(arm.study):
        return False
    fastest = {each.key: max(-each.low, each.high) for each in variables(arm.study)}
    return all(fastest[f"velocity.{name}"] >= NEARLY * arm.axes[name].speed for name in arm.driven)


def _needs(name: str, required: float, actual: float) -> str:
    return f"For that, {name} needs {math.ceil(round(1e3 * required, 6))} mm, and has {math.floor(1e3 * actual)} mm."
