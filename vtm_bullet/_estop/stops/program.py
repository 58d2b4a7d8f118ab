"""Stops all along a program, with all brakes working and with each one failed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ..._common.values import Array
from ..._simulate.run import simulate
from ..cell.gauge import Gauge
from ..motion.cycle import DIGITS, Phase, ProgramCycle
from ..motion.idle import even_times
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys
from ..study.program import Program
from .between import Gaps, hidden_peaks, with_poses
from .ramp import departures, with_ramps
from .rows import Row, nearest_of, nearest_row, run_stops, stop_of, strays
from .stop import Along, StopCase, scenario_of

# How often the time between triggers is halved about the worst instants.
REFINEMENTS = 3
# In a cell it is halved up to so many times more, while a figure might be worse by this much [m, or s].
POLISHINGS, NEGLIGIBLE = 8, 1e-4
# A peak of speed gets a trigger of its own unless another comes within this share of it. The second is for
# a study with safeguards, whose distances grow with the time that any joint takes.
CAUGHT = (0.98, 0.999)

Changes = Mapping[str, object]
# For each zone and safeguard, the program's own least distance, and when it has that at full speed.
Approaches = dict[Any, tuple[float, float]]


class Case(NamedTuple):
    """The category, the joint whose brake has failed, and the number of the varied inputs; 0 is the study's."""

    category: int
    failed_brake: str | None = None
    varied: int = 0


class ProgramStops:
    """Runs the stops of one cycle.

    Attributes:
        rows: Those that have been run, in that order.
        varied: Other inputs, by their number in a `Case`, each with the category that it is for.
        spread: What does as `tried`, perhaps elsewhere.
    """

    def __init__(self, gauge: Gauge, cycle: ProgramCycle, approaches: Approaches) -> None:
        self.gauge, self.arm, self.cycle, self._approaches = gauge, gauge.arm, cycle, approaches
        self.bar: tqdm[Any] | None = None
        self._within: dict[Any, float] | None = None
        self.rows: list[Row] = []
        self.varied: dict[int, tuple[int, Changes]] = {}
        self.spread: Callable[[ProgramStops, Sequence[StopCase]], list[Row]] = ProgramStops.tried

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"bar": None, "rows": [], "spread": ProgramStops.tried}

    @classmethod
    def of(cls, gauge: Gauge, program: Program) -> ProgramStops:
        """Return those of a study's own speed, with none run yet."""
        own = ProgramCycle(gauge.arm, program)
        full = own if own.speed == 1 else ProgramCycle(gauge.arm, program, 1.0)
        return cls(gauge, own, _approaches(gauge, full))

    def at(self, speed: float) -> ProgramStops:
        """Return those of the same program and inputs at another speed, with none run yet.

        They are only to be judged, so a stop that stays farther off than the program itself is not measured.
        """
        other = ProgramStops(self.gauge, ProgramCycle(self.arm, self.cycle.program, speed), self._approaches)
        other.varied, other.spread = self.varied, self.spread
        other._within = {
            target: max(distance, 0.0) + 0.001 for target, (distance, _) in self._approaches.items()
        }
        return other

    def cases(self, *, judged_only: bool = False) -> list[Case]:
        """Return what is tried at each trigger. Category 2 does not use the brakes."""
        how = self.cycle.program.failed_brakes
        faults = list(self.arm.brakes) if how == "judge" or (how == "report" and not judged_only) else []
        found = [
            Case(c, failed)
            for c in self.arm.study.categories
            for failed in [None, *(faults if c < 2 else [])]
        ]
        counted = [case for case in found if self.counts(case)]
        return found + [
            x._replace(varied=k) for k, (c, _) in self.varied.items() for x in counted if x.category == c
        ]

    def counts(self, case: Case) -> bool:
        """Return whether a case's stops count for the verdict."""
        return case.failed_brake is None or self.cycle.program.failed_brakes == "judge"

    def cover(self, cases: Sequence[Case]) -> None:
        """Run these cases at even times, where the load changes, and about their worst instants."""
        changes = [each.start - early for each in self.cycle.phases[1:] for early in (10.0**-DIGITS, 0.0)]
        triggers = [*even_times(self.cycle.spans, self.cycle.every).tolist(), *changes]
        # No even trigger need catch the program's own nearest approach.
        nearest = self.cycle.on_the_wall(
            np.array([time for _, time in sorted(self._approaches.values())])
        ).tolist()
        # For the others, a stop that passes the place during its reaction time will do.
        early = self.arm.study.reaction_time
        nearest[1:] = [max(time - early, self.cycle.phase_at(time).start) for time in nearest[1:]]
        wanted = [(case, time) for case in cases for time in (nearest if self.counts(case) else nearest[:1])]
        self.run([*product(cases, triggers), *wanted, *self._after_rests(cases)])
        self.refine(cases)
        filled = self.gauge.has_targets and self.fill_gaps(cases)
        if self.run(self._missed_peaks(cases)) or filled:
            self.refine(cases)
        for _ in range(POLISHINGS):
            ended = self._ended(cases).items()
            if not self.run(
                (case, time) for case, rows in ended if self.counts(case) for time in self._peaks(rows)
            ):
                break

    def fill_gaps(self, cases: Sequence[Case]) -> bool:
        """Add triggers until the stops between any two lie between theirs. Return whether any were needed."""
        before = len(self.rows)
        while self.run(
            (case, trigger)
            for case, rows in self._ended(cases).items()
            if self.counts(case)
            for alike in self.by_phase(rows)
            if any(map(strays, alike))
            for trigger in self._gaps.triggers(alike, self.cycle.speed)
        ):
            pass
        return len(self.rows) > before

    def run(self, wanted: Iterable[tuple[Case, float]]) -> list[Row]:
        """Run the stops of these cases and triggers that have not been run, and return their rows."""
        known = {row.id for row in self.rows}
        new = self.spread(self, [stop for stop in self.stops(wanted) if stop.id not in known])
        self.rows += new
        return new

    def stops(self, wanted: Iterable[tuple[Case, float]]) -> list[StopCase]:
        """Return the stops of these cases and triggers, without their ramps."""
        motions: dict[float, Along] = {}
        stops = {}
        for (category, failed, varied), instant in wanted:
            trigger = round(float(instant), DIGITS)
            name = (
                f"c{category}-t{trigger:.12g}"
                + f"-without-{failed}" * bool(failed)
                + f"-varied{varied}" * bool(varied)
            )
            _, load, forms = self.cycle.phase_at(trigger)
            stops[name] = StopCase(
                id=name,
                category=category,
                motion=motions.setdefault(trigger, Along(self.cycle.trajectory, trigger)),
                load=load,
                forms=forms,
                failed_brake=failed,
                varied=varied,
                changes=self.varied[varied][1] if varied else {},
            )
        return list(stops.values())

    def tried(self, stops: Sequence[StopCase]) -> list[Row]:
        """Return the rows of these stops, without keeping them."""
        if self.bar is not None:
            self.bar.total = (self.bar.total or 0) + len(stops)
        rows = []
        for _, group in groupby(stops, key=lambda stop: stop.changes):
            alike = list(group)
            ramped = with_ramps(self.arm.with_values(alike[0].changes), alike)
            rows += run_stops(self.arm, ramped, self.bar, self._measured)
        return rows

    def in_order(self) -> list[Row]:
        """Return the rows by case and time."""
        return [row for alike in by_case(self.rows).values() for row in alike]

    def by_phase(self, rows: Sequence[Row]) -> list[list[Row]]:
        """Return rows that are in order of time, apart for each load."""
        return [
            list(each) for _, each in groupby(rows, key=lambda row: self.cycle.phase_at(row.trigger or 0.0))
        ]

    @cached_property
    def _gaps(self) -> Gaps:
        return Gaps(self.arm)

    def _measured(self, row: Row, poses: Array) -> Row:
        entered = any(distance < 0 for distance, _ in self._approaches.values())
        row = self.gauge.with_clearances(row, poses, may_start_inside=entered, within=self._within)
        return with_poses(self.arm, row, poses) if self.counts(case_of(row)) else row

    def _ended(self, cases: Sequence[Case]) -> dict[Case, list[Row]]:
        """Return the rows of those cases that have no flagged stop. Nothing is worse than one of those."""
        found = by_case(self.rows).items()
        return {case: rows for case, rows in found if case in cases and all(x.status == "rest" for x in rows)}

    def refine(self, cases: Sequence[Case]) -> None:
        """Add triggers about each case's worst instants."""
        for level in range(1, REFINEMENTS + 1):
            self.run(
                (case, min(max(0.0, worst + side * self.cycle.every / 2**level), self.cycle.duration))
                for case, rows in self._ended(cases).items()
                for worst in sorted({row.trigger or 0.0 for row in deciding(rows)})
                for side in (-1, 1)
            )

    def _after_rests(self, cases: Sequence[Case]) -> Iterator[tuple[Case, float]]:
        """Yield triggers for the driven stops that start as a move does, where their time is judged."""
        if max(self.arm.study.categories) and judges_time(self.arm.study):
            path = np.unique(np.concatenate([self.cycle.path(phase) for phase in self.cycle.phases]))
            times = departures(self.arm, self.cycle.trajectory, path)
            for case in (case for case in cases if case.category and self.counts(case)):
                reaction = self.arm.with_values(
                    self.varied[case.varied][1] if case.varied else {}
                ).study.reaction_time
                yield from ((case, time - reaction) for time in times if time >= reaction)

    def _peaks(self, rows: Sequence[Row]) -> Iterator[float]:
        """Yield triggers at which one case's stops might be nearer, slower or longer than all so far."""
        study, figures = self.arm.study, []
        if study.safeguards or (self.cycle.program.highest_speed and study.limits.time):
            figures.append({row: row.rest_time or 0.0 for row in rows})
        if self.cycle.program.highest_speed and (study.limits.distance or study.limits.separation):
            figures.append({row: row.travel or 0.0 for row in rows})
        nearness = [{row: -nearest_of(row)[target][0] for row in rows} for target in nearest_of(rows[0])]
        for (k, figure), alike in product(enumerate([*figures, *nearness]), self.by_phase(rows)):
            times, heights = np.array([(row.trigger, figure[row]) for row in alike]).T
            # Stops that keep to the path come no nearer than it does.
            tried = np.array([k < len(figures) or strays(a) or strays(b) for a, b in pairwise(alike)])
            yield from hidden_peaks(times, heights, max(figure.values()) + NEGLIGIBLE, tried)

    def _missed_peaks(self, cases: Sequence[Case]) -> list[tuple[Case, float]]:
        """Return triggers for the top speed of the tool and of each main axis, where none is near."""
        arm, guarded = self.arm, bool(self.arm.study.safeguards)

        def speeds(times: Array) -> Array:
            q, v, _ = self.cycle.trajectory.at(times + arm.study.reaction_time)
            tool = arm.tool_point(arm.coupled(q + 1e-6 * v)) - arm.tool_point(arm.coupled(q))
            axes = v[:, [arm.robot.joint_index(name) for name in (arm.driven if guarded else arm.main_axes)]]
            return np.column_stack([np.linalg.norm(tool, axis=1), np.abs(axes)])

        found, tried = [], dict[tuple[Case, Phase], list[float]]()
        for row in self.rows:
            tried.setdefault((case_of(row), self.cycle.phase_at(row.trigger or 0.0)), []).append(
                row.trigger or 0.0
            )
        for phase in self.cycle.phases:
            path = self.cycle.path(phase)
            coarse = path[:: 1 + len(path) // 20_000]
            along = speeds(coarse)
            for case in cases:
                times = tried.get((case, phase))
                missed = speeds(np.array(times or path[:1])).max(axis=0) < CAUGHT[guarded] * along.max(axis=0)
                found += [(case, float(time)) for time in coarse[along.argmax(axis=0)[missed]]]
        return found


def _approaches(gauge: Gauge, cycle: ProgramCycle) -> Approaches:
    found: Approaches = {}
    for phase in cycle.phases if gauge.has_targets else ():
        path = cycle.path(phase)
        nearest = gauge.keep_out(phase.forms).least(gauge.arm.coupled(cycle.trajectory.at(path)[0]))
        for target, (distance, _, pose) in nearest.items():
            own = distance, float(path[pose])
            found[target] = min(found.get(target, own), own)
    return found


def judges_time(study: StudyKeys) -> bool:
    """Return whether a check depends on how long a stop takes."""
    return bool(study.safeguards or study.limits.time or study.limits.separation)


def case_of(row: Row) -> Case:
    """Return which case a program's row is of."""
    return Case(row.category, row.failed_brake, stop_of(row).varied)


def wanted_of(stop: StopCase) -> tuple[Case, float]:
    """Return the case and the trigger from which `ProgramStops.stops` makes a stop."""
    assert isinstance(stop.motion, Along)
    return Case(stop.category, stop.failed_brake, stop.varied), stop.motion.trigger


def by_case(rows: Iterable[Row]) -> dict[Case, list[Row]]:
    """Return a program's rows by case, each in order of time."""
    cases: dict[Case, list[Row]] = {}
    for row in rows:
        cases.setdefault(case_of(row), []).append(row)
    return {case: sorted(alike, key=lambda row: row.trigger or 0.0) for case, alike in cases.items()}


def motion_of(arm: StudiedArm, stop: StopCase) -> Array:
    """Return the poses (N, n) of a stop, one for each step."""
    return simulate(scenario_of(arm, stop), engine="standalone", until_rest=True).position


def worst_by_figure(rows: Sequence[Row]) -> dict[str, Row]:
    """Return those with the longest paths, the longest time and, if known, the least clearance."""
    signs = {"tool_travel": 1, "travel": 1, "rest_time": 1, "clearance": -1}
    known = (name for name in signs if getattr(rows[0], name) is not None)
    return {name: max(rows, key=lambda row: signs[name] * getattr(row, name)) for name in known}


def deciding(rows: Sequence[Row]) -> list[Row]:
    """Return `worst_by_figure`, and the nearest stop to each zone and safeguard if that leaves the path.

    One that keeps to the path comes no nearer than the path, whose nearest approach has its own trigger.
    """
    nearest = (nearest_row(rows, target) for target in nearest_of(rows[0]))
    return [*worst_by_figure(rows).values(), *filter(strays, nearest)]
