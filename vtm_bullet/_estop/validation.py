"""From a study to its verdict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .._common import values
from .._common.errors import FieldError, InputError, choices, warn
from .._common.files import PathLike
from .._common.progress import progress_bar
from .._model.model import robot_of
from .._model.singular import generic_pose, singular_joints
from .._scenario.scenario import Scenario
from .cell.separation import Distances, distances
from .checks import Check, Rerun, reruns, row_checks, separation_check, step_check
from .notes import about_flagged, about_table, notes
from .report.provenance import hashes
from .search.findings import Finding, search, with_search, worst_rows
from .search.summary import search_notes
from .stops.program import program_rows
from .stops.rows import Row, run_stops
from .stops.stop import scenario_of
from .stops.table import by_direction, table_stops
from .study.arm import Arm
from .study.study import Study

# An exported stop runs on for this long [s] once all is at rest and the brakes have closed.
AFTERWARDS = 0.2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """What `estop` found.

    Attributes:
        stops: The table's rows.
        program: The rows along the program.
        search: What the search found in each category.
        checks: That every stop ends, each limit, and the rerun with a finer step.
        separation: The separation distances of each category, if the study asks for them.
        notes: What a reader must know before trusting the figures.
    """

    study: Study
    stops: Sequence[Row]
    program: Sequence[Row]
    search: Sequence[Finding]
    checks: Sequence[Check]
    separation: Sequence[Distances]
    notes: Sequence[str]
    _others: Sequence[Row]  # the table's stops in the other direction, which count too
    _reruns: Sequence[Rerun]
    _hashes: Mapping[str, str]

    def __repr__(self) -> str:
        return f"<Validation: {'passed' if self.passed else 'failed'}, {len(self._shown)} rows>"

    @property
    def passed(self) -> bool:
        """Whether every check is met."""
        return all(check.passed for check in self.checks)

    @property
    def worst(self) -> Row:
        """Of the stops that count, a flagged one, or else the one with the longest tool path."""
        # Rounding keeps a mirror image from outranking the table's own row.
        return max(judged(self.study, list(self._rows.values())), key=lambda row: round(row._severity, 9))

    def scenario(self, stop: str) -> Scenario:
        """Return a row's scenario, by the row's id or as "worst". The stop signal comes at its time 0."""
        if stop != "worst" and stop not in self._rows:
            problem = f'is "{stop}", which is not a row. {choices(stop, ["worst", *self._rows], most=4)}'
            raise FieldError(("stop",), problem)
        row = self.worst if stop == "worst" else self._rows[stop]
        scenario = scenario_of(self._arm, replace(row._stop, id=row.id))
        if row.rest_time is None:
            return scenario
        study = self._arm.with_values(row._stop.changes).study
        closed = study.reaction_time + row._stop.ramp + study._closing_time
        return replace(scenario, duration=round(max(row.rest_time, closed) + AFTERWARDS, 2))

    @property
    def _shown(self) -> list[Row]:
        """Every row but the table's other direction."""
        return [*self.stops, *self.program, *worst_rows(self.search)]

    @cached_property
    def _rows(self) -> dict[str, Row]:
        return {row.id: row for row in (*self._shown, *self._others)}

    @cached_property
    def _arm(self) -> Arm:
        return Arm(self.study)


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
    if not isinstance(study, Study):
        study = Study.load(study)
    for name, given in (("scheduler", scheduler), ("checkpoint", checkpoint)):
        if given is not None and not study.search:
            raise InputError(f'A {name} serves only a search, and this study has none. Add "search:" to it.')
    arm, show = Arm(study), values.flag(progress, "progress")
    for message in study.model.warnings:
        warn(message)
    digests = hashes(study)  # Now, since a file may be edited during the run.
    robot_of(study.model).require_sound()
    with study._locating():
        _require_inertia(arm)
        in_table = table_stops(arm) if study.table else []
        with progress_bar(len(in_table), "Stops", unit="run", show=show) as bar:
            # The program goes first, since its zones may yet be refused.
            program = program_rows(arm, bar) if study.program else []
            stops, others = by_direction(run_stops(arm, in_table, bar))
        found = search(study, scheduler=scheduler, checkpoint=checkpoint, show=show) if study.search else []
    rows = judged(study, [*stops, *others, *program, *worst_rows(found)])
    checks = row_checks(study, rows)
    if found:
        checks = with_search(checks, found)
    separation = distances(arm, rows) if study.separation else []
    if study.limits.separation is not None:
        checks.append(separation_check(study.limits.separation, separation))
    again = reruns(study, rows, checks)
    return Validation(
        study=study,
        stops=tuple(stops),
        program=tuple(program),
        search=tuple(found),
        checks=(*checks, step_check(again)),
        separation=tuple(separation),
        notes=(
            *notes(study),
            *about_table(study, stops),
            *about_flagged(arm, rows),
            *search_notes(study, found),
        ),
        _others=tuple(others),
        _reruns=tuple(again),
        _hashes=digests,
    )


def _require_inertia(arm: Arm) -> None:
    """Refuse a joint that moves no mass, at the study's key that would mend it."""
    if joints := singular_joints(arm.model, generic_pose(arm.model)):
        problem = (
            "has no inertia of its own, so the mass matrix is singular. Check the payload, give the joint a "
            f"rotor_inertia, or give the links that it moves a mass in {arm.model.source or arm.model.name}."
        )
        raise FieldError(("joints", joints[-1]), problem)


def judged(study: Study, rows: Sequence[Row]) -> list[Row]:
    """Return the rows that count for the verdict."""
    return [row for row in rows if row.failed_brake is None or study.program.failed_brakes == "judge"]
