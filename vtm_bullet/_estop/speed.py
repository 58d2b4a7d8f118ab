"""The highest speed of a program up to which every limit, zone and safeguard holds."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._common.progress import progress_bar
from .checks import rules
from .judging import Judgement, counted, judgement
from .motion.cycle import ProgramCycle
from .stops.program import Case, ProgramStops, case_of, judges_time
from .stops.rows import Row, nearest_of
from .stops.slower import FULL, slowest_percent


@dataclass(frozen=True, kw_only=True)
class SpeedLimit:
    """How fast a program may run, and what keeps it from running faster.

    Attributes:
        highest_speed: A share of its speed as written, in whole percent; None if even 1% is too fast.
        cycle_time: How long it then takes [s].
        limited_by: The names of the checks that fail one percent above that; none at full speed.
        trigger: Where the first of them does: when the signal comes, in the program at its full speed [s].
            For a safeguard, that is in its slowest stop.
        category: That stop's.
        link: The link that decides it, if one does.
        zone: The zone that does.
    """

    highest_speed: float | None
    cycle_time: float | None
    limited_by: Sequence[str] = ()
    trigger: float | None = None
    category: int | None = None
    link: str | None = None
    zone: str | None = None


class SpeedTrial:
    """Some of the program's stops at one speed, judged."""

    def __init__(self, stops: ProgramStops, others: Sequence[Row]) -> None:
        self.cycle, rows = stops.cycle, counted(stops.arm.study, stops.rows)
        self.found: Judgement = judgement(stops.gauge, rows, others)
        self.failed = [check for check in self.found.checks if not check.passed]
        self._study, self._rows = stops.arm.study, {row.id: row for row in rows}

    def deciding(self) -> set[tuple[Case, float]]:
        """Return the stops that suffice to fail again, each with its trigger in the program as written."""
        ids = {check.stop for check in self.failed}
        ids |= {each.nearest_stop for each in self.found.safeguards.values() if not each.passed}
        rows = [self._rows[each] for each in ids if each in self._rows]
        return {(case_of(row), self.cycle.as_written(row.trigger or 0.0)) for row in rows}

    def limit(self, highest: ProgramCycle | None) -> SpeedLimit:
        """Return the result, where this is the lowest speed that fails."""
        first = self.failed[0]
        kind, row = first.name.partition(".")[0], self._rows.get(first.stop or "")
        zone = link = None
        if row and kind == "distance":
            link = row.travel_link
        elif row and kind == "clearance" and row.clearances:
            zones = next(rule.zones for rule in rules(self._study) if rule.name == first.name)
            zone = min(zones, key=row.clearances.__getitem__)
            link = nearest_of(row)[zone, False][1]
        return SpeedLimit(
            highest_speed=highest.speed if highest else None,
            cycle_time=highest.duration if highest else None,
            limited_by=tuple(check.name for check in self.failed),
            trigger=self.cycle.as_written(row.trigger or 0.0) if row else None,
            category=row.category if row else None,
            link=link,
            zone=zone,
        )


def slower_trial(stops: ProgramStops, others: Sequence[Row]) -> SpeedTrial | None:
    """Return the whole program at the lower speed at which it takes longest to stop, if that is longer."""
    if not (judges_time(stops.arm.study) and (percent := slowest_percent(stops))):
        return None
    slower = stops.at(percent / FULL)
    slower.cover(slower.cases(judged_only=True))
    return SpeedTrial(slower, others)


def highest_speed(own: ProgramStops, others: Sequence[Row], *, show: bool) -> SpeedLimit:
    """Return the highest speed, from the stops at the study's `own`, and the `others` that do not depend on it.

    A few stops that failed are cheap to try again, and bound the answer from above. Then the whole program is
    stopped at that speed, just as a study at that speed would; if that fails, its stops join the few.
    So do those of a lower speed at which it takes longer to stop.
    """
    failing: dict[int, SpeedTrial] = {}
    # Each category needs a stop, so that its distances exist.
    few = {(Case(category), 0.0) for category in own.arm.study.categories}

    def fails(percent: int, stops: ProgramStops) -> bool:
        if (trial := SpeedTrial(stops, others)).failed:
            failing[percent] = trial
        return bool(trial.failed)

    def some(percent: int) -> ProgramStops:
        stops = own.at(percent / FULL)
        stops.run(
            (case, float(stops.cycle.on_the_wall(np.array(time)))) for case, time in sorted(few, key=repr)
        )
        return stops

    def failure_up_to(percent: int) -> int | None:
        stops = own
        if percent / FULL != own.cycle.speed:
            # The worst instants move a little with the speed.
            stops = some(percent)
            stops.refine(stops.cases(judged_only=True))
            if fails(percent, stops):
                return percent
            stops = own.at(percent / FULL)
            with progress_bar(0, f"Stops at {percent}% speed", unit="run", show=show) as stops.bar:
                stops.cover(stops.cases(judged_only=True))
        if fails(percent, stops):
            return percent
        if (trial := slower_trial(stops, others)) and trial.failed:
            failing[lower := round(FULL * trial.cycle.speed)] = trial
            return lower
        return None

    percent = FULL
    while percent and (bad := failure_up_to(percent)):
        few |= failing[bad].deciding()
        # After the first round, the next lower speed is usually the answer.
        below = 1 < bad < FULL and not fails(bad - 1, some(bad - 1))
        percent = bad - 1 if below else bisect_left(range(1, bad), True, key=lambda k: fails(k, some(k)))
    highest = own.at(percent / FULL).cycle if percent else None
    if highest and percent == FULL:
        return SpeedLimit(highest_speed=1.0, cycle_time=highest.duration)
    return failing[percent + 1].limit(highest)
