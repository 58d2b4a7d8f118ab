"""The lower speed at which a program's driven stops take longest.

A stop ends at the program's next rest, and that comes later when the program is slowed. So a short move can
take longer to stop at a low speed than at a high one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from .program import NEGLIGIBLE, Case, ProgramStops, by_case, wanted_of
from .ramp import with_ramps
from .rows import stop_of
from .stop import StopCase

FULL = 100  # percent
# So many speeds are tried in a round, each with at most twice so many triggers.
SPEEDS, TRIGGERS = 8, 24


def slowest_percent(stops: ProgramStops) -> int | None:
    """Return the lower speed with the longest ramp, or None if none is longer than in these `stops`."""
    below = math.ceil(round(FULL * stops.cycle.speed, 6)) - 1
    # Categories 1 and 2 share their ramps, and so do the failed brakes.
    driven = {
        case.varied: (case, [stop_of(row) for row in rows])
        for case, rows in by_case(stops.rows).items()
        if case.category and not case.failed_brake and all(row.status == "rest" for row in rows)
    }
    found = [_slowest(stops, case, ran, below) for case, ran in driven.values() if below]
    return max(filter(None, found), default=(0.0, None))[1]


def _slowest(
    stops: ProgramStops, case: Case, ran: Sequence[StopCase], below: int
) -> tuple[float, int] | None:
    """Return the longest ramp at any whole percent up to `below`, and the highest that has it."""
    arm, longest = stops.arm.with_values(ran[0].changes), max(map(_length, ran)) + NEGLIGIBLE
    cut = [stop for stop in ran if stop.lead]
    # No speed makes a stop longer than its whole ramp.
    whole = {stop.id: stop.ramp for stop in with_ramps(arm, cut, past_rests=True) if stop.ramp > longest}
    cut = sorted((stop for stop in cut if stop.id in whole), key=_length)
    chosen = [*cut[-TRIGGERS:], *sorted(cut, key=lambda stop: whole[stop.id])[-TRIGGERS:]]
    reaction = arm.study.reaction_time
    places = np.array([stops.cycle.as_written(wanted_of(stop)[1] + reaction) for stop in chosen])

    @cache
    def length(percent: int) -> float:
        slower = stops.at(percent / FULL)
        triggers = (slower.cycle.on_the_wall(places) - reaction).clip(0)
        return max(map(_length, with_ramps(arm, slower.stops((case, time) for time in triggers))))

    low, high = 1, below
    while chosen:
        percents = sorted({*np.linspace(low, high, SPEEDS).round().astype(int).tolist()})
        most = max(map(length, percents))
        k = max(k for k, percent in enumerate(percents) if length(percent) >= most - NEGLIGIBLE / 10)
        if high - low < SPEEDS:
            return (most, percents[k]) if most > longest else None
        low, high = percents[max(k - 1, 0)], percents[min(k + 1, len(percents) - 1)]
    return None


def _length(stop: StopCase) -> float:
    return stop.lead + stop.ramp
