"""From a study to its verdict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from .._common import values
from .._common.errors import FieldError, InputError, choices, warn
from .._common.files import PathLike
from .._common.progress import progress_bar
from .._model.model import robot_of
from .._model.singular import generic_pose, singular_joints
from .._scenario.scenario import Scenario
from .cell.separation import Distances, distances
from .checks import Check, Rerun, reruns, row_checks, separation_check, step_check
from .doubts.doubt import Doubt
from .doubts.gather import about_doubts, doubts, still_open
from .notes import about_flagged, about_search, about_table, notes
from .search.checkpoint import Checkpoint
from .search.findings import Finding, search, with_search, worst_rows
from .search.space import Space
from .stops.program import program_rows
from .stops.room import with_room
from .stops.rows import Row, run_stops, severity, stop_of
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
        checks: That every stop ends, each limit, and the rerun with a finer step.
        separation: The separation distances of each category, if the study asks for them.
        notes: What a reader must know before trusting the figures.
        doubts: The reasons not to trust them that the study does not accept. Each message is a note too.
    """

    study: Study
    stops: Sequence[Row]
    program: Sequence[Row]
    search: Sequence[Finding]
    checks: Sequence[Check]
    separation: Sequence[Distances]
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
        """Of the stops that count, a flagged one, or else the one with the longest tool path."""
        # Rounding keeps a mirror image from outranking the table's own row.
        return max(self._evidence.judged, key=lambda row: round(severity(row), 9))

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
    return [*validation.stops, *validation.program, *worst_rows(validation.search)]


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
        scheduler: The address of a Dask scheduler, on whose workers the study's search then runs.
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
    for name, given in (("scheduler", scheduler), ("checkpoint", checkpoint)):
        if given is not None and not study.search:
            raise InputError(f'A {name} serves only a search, and this study has none. Add "search:" to it.')
    arm, show = StudiedArm(study), values.flag(progress, "progress")
    for message in study.model.warnings:
        warn(message, depth=3)
    digests = hashes(study)  # Now, since a file may be edited during the run.
    robot_of(study.model).require_sound()
    saved = None if checkpoint is None else Checkpoint(checkpoint, study)
    with locating(study):
        require_inertia(arm)
        in_table = table_stops(arm, study.table) if study.table else []
        with progress_bar(len(in_table), "Stops", unit="run", show=show) as bar:
            # The program goes first, since its zones may yet be refused.
            program = program_rows(arm, study.program, bar) if study.program else []
            stops, others = by_direction(with_room(arm, run_stops(arm, in_table, bar)))
        space = Space(arm, study.search) if study.search else None
        found = search(space, scheduler=scheduler, checkpoint=saved, show=show) if space else []
    rows = _judged(study, [*stops, *others, *program, *worst_rows(found)])
    checks = row_checks(study, rows)
    if found:
        checks = with_search(checks, found)
    separation = distances(arm, study.separation, rows) if study.separation else []
    if study.limits.separation is not None:
        checks.append(separation_check(study.limits.separation, separation))
    again = reruns(study, rows, checks)
    by_id = {row.id: row for row in (*stops, *program, *worst_rows(found), *others)}
    doubted = doubts(arm)
    accepted = [each for each in doubted if each.kind in study.accept]
    yield Validation(
        study=study,
        stops=tuple(stops),
        program=tuple(program),
        search=tuple(found),
        checks=(*checks, step_check(again)),
        separation=tuple(separation),
        notes=(
            *about_doubts(study, doubted),
            *notes(arm),
            *about_table(arm, [*stops, *others]),
            *about_flagged(arm, rows),
            *(about_search(space, found) if space else ()),
        ),
        doubts=tuple(still_open(study, doubted)),
        _evidence=Evidence(arm, by_id, _judged(study, by_id.values()), others, again, accepted, digests),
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


def _judged(study: Study, rows: Iterable[Row]) -> list[Row]:
    """Return the rows that count for the verdict."""
    faults_count = study.program and study.program.failed_brakes == "judge"
    return [row for row in rows if row.failed_brake is None or faults_count]
