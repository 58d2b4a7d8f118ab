"""From a study to its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from tqdm import tqdm

from .._common import values
from .._common.errors import FieldError, InputError, choices, warn
from .._common.files import PathLike
from .._common.progress import progress_bar
from .._model.model import robot_of
from .._model.singular import generic_pose, singular_joints
from .._scenario.scenario import Scenario
from .cell.bodies import carried_solids
from .cell.gauge import Gauge
from .cell.separation import Distances
from .cell.standoff import Standoff, ZoneClearance, zone_clearances
from .checks import Check, Rerun, broken, reruns, rules, step_check
from .doubts.doubt import Doubt
from .doubts.gather import about_doubts, doubts, still_open
from .doubts.grippers import gripper_doubts
from .doubts.untried import override_doubts, reach_doubts
from .judging import counted, judgement
from .notes import about_flagged, about_search, about_table, notes
from .search.checkpoint import Checkpoint
from .search.findings import Finding, search, with_search, worst_rows
from .search.further import further_rows, varied_inputs
from .search.running import Runner, connected
from .search.space import Space
from .speed import SpeedLimit, highest_speed
from .spread import Sharing
from .stops.program import ProgramStops
from .stops.room import with_room
from .stops.rows import Row, farthest_travel, run_stops, stop_of
from .stops.stop import scenario_of
from .stops.table import by_direction, table_stops
from .study.arm import StudiedArm
from .study.hashes import hashes
from .study.keys import locating
from .study.study import Study

# An exported stop runs on for this long [s] once all is at rest and the brakes have closed.
AFTERWARDS = 0.2


@dataclass(frozen=True)
class Evidence:
    """What a report needs besides the public figures."""

    arm: StudiedArm
    gauge: Gauge
    along: ProgramStops | None  # the program's stops
    rows: Mapping[str, Row]  # all, by id
    judged: Sequence[Row]  # those that count for the verdict
    other_direction: Sequence[Row]  # of the table's stops
    reruns: Sequence[Rerun]
    accepted: Sequence[Doubt]  # those that the study closes
    hashes: Mapping[str, str]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """What `estop` found.

    Attributes:
        study: The study that was run.
        stops: The table's rows.
        program: The rows along the program.
        search: What the search found in each category.
        further_stops: The worst that it found with each brake failed, and the nearest to a zone.
        checks: That every stop ends, each limit, and the rerun with a finer step.
        separation: The separation distances of each category, if the study asks for them.
        safeguards: Each one's required and actual distance, by name.
        zones: Each keep-out zone's clearance, by name.
        cycle_time: How long the program takes at its `speed` [s].
        speed_limit: The program's highest speed, if the study asks for it.
        notes: What a reader must know before trusting the figures.
        doubts: The reasons not to trust them that the study does not accept. Each message is a note too.
    """

    study: Study
    stops: Sequence[Row]
    program: Sequence[Row]
    search: Sequence[Finding]
    further_stops: Sequence[Row]
    checks: Sequence[Check]
    separation: Sequence[Distances]
    safeguards: Mapping[str, Standoff]
    zones: Mapping[str, ZoneClearance]
    cycle_time: float | None
    speed_limit: SpeedLimit | None
    notes: Sequence[str]
    doubts: Sequence[Doubt]
    _evidence: Evidence

    def __repr__(self) -> str:
        state = {"pass": "passed", "fail": "failed"}.get(self.verdict, self.verdict)
        return f"<Validation: {state}, {len(shown_rows(self))} rows>"

    @property
    def passed(self) -> bool:
        """Whether every check is met; and, in a strict study, no doubt is open."""
        return self.verdict == "pass" or (self.verdict == "inconclusive" and not self.study.strict)

    @property
    def verdict(self) -> str:
        """One of "pass", "fail" and "inconclusive": every check is met, but a doubt is open."""
        if not all(check.passed for check in self.checks):
            return "fail"
        return "inconclusive" if self.doubts else "pass"

    @property
    def worst(self) -> Row:
        """Of the stops that count, a flagged one, or else the one in which a part goes farthest."""
        # Rounding keeps a mirror image from outranking the table's own row.
        return max(self._evidence.judged, key=lambda row: round(farthest_travel(row), 9))

    def scenario(self, stop: str) -> Scenario:
        """Return a row's scenario, in which the stop signal comes at time 0.

        Args:
            stop: The row's id, or "worst".
        """
        rows = self._evidence.rows
        if stop != "worst" and stop not in rows:
            problem = f'is "{stop}", which is not a row. {choices(stop, ["worst", *rows], most=4)}'
            raise FieldError(("stop",), problem)
        row = self.worst if stop == "worst" else rows[stop]
        arm = self._evidence.arm.with_values(stop_of(row).changes)
        scenario = scenario_of(arm, replace(stop_of(row), id=row.id, changes={}))
        if row.rest_time is None:
            return scenario
        closed = arm.study.reaction_time + stop_of(row).lead + stop_of(row).ramp + arm.closing_time
        return replace(scenario, duration=round(max(row.rest_time, closed) + AFTERWARDS, 2))


def evidence_of(validation: Validation) -> Evidence:
    """Return what lies behind a validation."""
    return validation._evidence  # noqa: SLF001


def shown_rows(validation: Validation) -> list[Row]:
    """Return every row but the table's other direction."""
    return [*validation.stops, *validation.program, *worst_rows(validation.search), *validation.further_stops]


def estop(
    study: Study | PathLike,
    *,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool = True,
) -> Validation:
    """Run every stop of a study, and judge them by its limits.

    Args:
        study: A `Study`, a study file, or a bundled study's name.
        scheduler: The address of a Dask scheduler, on whose workers the study's search and program then run.
        checkpoint: A folder for the search's finished chunks. An interrupted search goes on from them.
        progress: Whether to show a progress bar on standard error.
    """
    study = study if isinstance(study, Study) else Study.load(study)
    with validating(study, scheduler=scheduler, checkpoint=checkpoint, progress=progress) as validation:
        return validation


@contextmanager
def validating(
    study: Study, *, scheduler: str | None, checkpoint: PathLike | None, progress: bool = True
) -> Iterator[Validation]:
    """Yield what `estop` returns. The checkpoint is emptied only if the block, which may write it out, succeeds."""
    if checkpoint is not None and not study.search:
        raise InputError('A checkpoint serves only a search, and this study has none. Add "search:" to it.')
    if scheduler is not None and not (study.search or study.program):
        raise InputError("A scheduler serves only a search or a program, and this study has neither.")
    arm, show = StudiedArm(study), values.flag(progress, "progress")
    for message in study.model.warnings:
        warn(message, depth=3)
    digests = hashes(study)  # Now, since a file may be edited during the run.
    robot_of(study.model).require_sound()
    saved = None if checkpoint is None else Checkpoint(checkpoint, study)
    gauge, space = Gauge(arm), Space(arm, study.search) if study.search else None
    with locating(study):
        require_inertia(arm)
        if study.safeguards or gauge.has_targets:
            # A shape that cannot be read is refused before the long work.
            _ = carried_solids(arm), gauge.targets
        in_table = table_stops(arm, study.table) if study.table else []
    with connected(scheduler, show=show) as client, locating(study):
        with progress_bar(len(in_table), "Stops", unit="run", show=show) as bar:
            along = ProgramStops.of(gauge, study.program) if study.program else None
            program = _along_program(along, space, Sharing(client), bar) if along else []
            table = run_stops(arm, in_table, bar, gauge.with_travel)
            stops, others = by_direction(with_room(arm, table, gauge.with_travel))
        found = search(space, Runner(client, saved, show)) if space else []
        with progress_bar(0, "Searching zones and failed brakes", unit="run", show=show) as bar:
            further = further_rows(gauge, space, found, bar) if space else []
        searched = [*worst_rows(found), *further]
        rows = counted(study, [*stops, *others, *program, *searched])
        checks, separation, safeguards = judgement(gauge, rows)
        fastest, (untried, slower_stops) = None, reach_doubts(arm, safeguards)
        if along:
            elsewhere = counted(study, [*stops, *others, *searched])
            untried += override_doubts(along, elsewhere, safeguards)
            fastest = (
                highest_speed(along, elsewhere, show=show) if along.cycle.program.highest_speed else None
            )
    if along:
        along.spread = Sharing(None)  # A picture may add stops later, when the cluster is gone.
    if found:
        checks = with_search(
            checks, found, sum(bool(broken(row, rules(study))) for row in counted(study, further))
        )
    again = reruns(study, rows, checks)
    by_id = {row.id: row for row in (*stops, *program, *searched, *others)}
    zones = zone_clearances(study, rows)
    unplaced, rigid_joints = gripper_doubts(arm, zones, safeguards)
    doubted = [*doubts(arm), *untried, *unplaced]
    accepted = [each for each in doubted if each.kind in study.accept]
    judged = counted(study, by_id.values())
    yield Validation(
        study=study,
        stops=tuple(stops),
        program=tuple(program),
        search=tuple(found),
        further_stops=tuple(further),
        checks=(*checks, step_check(again)),
        separation=tuple(separation),
        safeguards=safeguards,
        zones=zones,
        cycle_time=along.cycle.duration if along else None,
        speed_limit=fastest,
        notes=(
            *about_doubts(study, doubted),
            *slower_stops,
            *rigid_joints,
            *notes(arm),
            *about_table(arm, [*stops, *others]),
            *about_flagged(arm, rows),
            *(about_search(space, found) if space else ()),
        ),
        doubts=tuple(still_open(study, doubted)),
        _evidence=Evidence(arm, gauge, along, by_id, judged, others, again, accepted, digests),
    )
    if saved:
        saved.clear()


def require_inertia(arm: StudiedArm) -> None:
    """Refuse a joint that moves no mass, at the study's key that would mend it."""
    if joints := singular_joints(arm.robot, generic_pose(arm.robot)):
        problem = (
            "has no inertia of its own, so the mass matrix is singular. Check the payload, give the joint a "
            f"rotor_inertia, or give the links that it moves a mass in {arm.robot.source or arm.robot.name}."
        )
        raise FieldError(("joints", joints[-1]), problem)


def _along_program(along: ProgramStops, space: Space | None, spread: Sharing, bar: tqdm[Any]) -> list[Row]:
    """Return the program's rows: with the study's inputs, and with the worst that its search allows."""
    along.bar, along.spread = bar, spread
    along.cover(along.cases())
    if space:
        along.varied = varied_inputs(space, along)
        along.cover([case for case in along.cases() if case.varied])
    along.bar = None
    return along.in_order()
