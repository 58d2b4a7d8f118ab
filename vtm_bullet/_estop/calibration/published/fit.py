"""From a maker's stopping table to a study that is nowhere shorter than it."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ...._common import values
from ...._common.errors import FieldError
from ...._common.files import PathLike, digest
from ...._common.progress import progress_bar
from ...._model.model import robot_of
from ...study.arm import StudiedArm
from ...study.keys import locating
from ...study.study import Study
from ...validation import require_inertia
from .brakes import brakes
from .grid import Modelled, cases_for, modelled, with_rows
from .marks import FittedInput, changed_inputs, known_inputs, record, with_marks
from .paper import Paper, PaperRow, read_paper
from .remarks import about_brakes, about_excess, about_uncovered, extrapolated
from .timing import drives, ramps, settling

# The keys that a fit may change.
CHANGED = ("joints", "ramp_time", "settling_time", "duration", "categories", "table")


@dataclass(frozen=True, kw_only=True)
class PublishedStop:
    """A row of the maker's table beside the model's stop.

    Attributes:
        line: Its line in the table's file.
        category: The stop category.
        joint: The axis that moves.
        load: The share of the payload.
        extension: The share of the tool's greatest reach.
        speed: The share of the axis's speed in the fitted study.
        direction: 1 or -1, if the table states it.
        angle: The published travel [rad, or m].
        time: The published time [s].
        id: The stop's name in the report of `estop`; None if the arm has no such pose.
        status: As in `Row`, or "no pose".
        model_angle: The model's travel; None unless the status is "rest".
        model_time: The model's time, likewise.
    """

    line: int
    category: int
    joint: str
    load: float
    extension: float
    speed: float
    direction: int | None
    angle: float
    time: float
    id: str | None = None
    status: str = "no pose"
    model_angle: float | None = None
    model_time: float | None = None

    @property
    def covered(self) -> bool:
        """Whether the model's stop ends, and is no shorter than the published one in travel or in time."""
        return (self.model_angle or 0.0) >= self.angle and (self.model_time or 0.0) >= self.time


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PublishedFit:
    """What `fit_published` found.

    Attributes:
        study: The study with the fitted values and their marks. If the fit has not `passed`, it is unchanged.
        table: The table's file.
        sha256: That file's hash.
        inputs: The inputs that were set, or only tried if the fit has not passed.
        stops: Each published row beside the model's.
        extrapolated: The stops for which the table has no row, in words.
        notes: What a reader must know before trusting the figures.
    """

    study: Study
    table: Path
    sha256: str
    inputs: Sequence[FittedInput]
    stops: Sequence[PublishedStop]
    extrapolated: Sequence[str]
    notes: Sequence[str]

    def __repr__(self) -> str:
        return f"<PublishedFit: {sum(stop.covered for stop in self.stops)} of {len(self.stops)} rows covered>"

    @property
    def passed(self) -> bool:
        """Whether every row is covered."""
        return all(stop.covered for stop in self.stops)


def fit_published(study: Study | PathLike, table: PathLike, *, progress: bool = False) -> PublishedFit:
    """Fit brakes, ramps and settling times so that no row of a maker's stopping table is shorter in the model.

    Args:
        study: The robot with the maker's rated payload: a `Study`, a file or a bundled name. Brakes may be left out.
        table: A CSV file with the category, joint, load, extension, speed, angle and time of each stop.
        progress: Show the steps on standard error if the fit takes over a second.
    """
    if not isinstance(study, Study | str | os.PathLike):
        raise FieldError(("study",), f"is {study!r}. Give a Study, or its file.")
    if not isinstance(table, str | os.PathLike):
        raise FieldError(("table",), f"is {table!r}. Give a file's path.")
    study, show = study if isinstance(study, Study) else Study.load(study), values.flag(progress, "progress")
    robot_of(study.model).require_sound()
    known = known_inputs(study)
    with locating(study), progress_bar(None, "Fitting", unit=" steps", show=show) as bar:
        stated = StudiedArm(study)
        require_inertia(stated)
        paper = read_paper(table, stated)
        trial = with_rows(study.with_values({"sources": {}}), paper)
        changes, fitted = ramps(StudiedArm(trial), paper.rows, known)
        trial = trial.with_values(changes | {"duration": _duration(trial, paper, changes)})
        found = brakes(trial, paper.rows, known, bar.update)
        trial = trial.with_values(found.changes[0])
        arm = StudiedArm(trial)
        cases = cases_for(arm, paper.rows)
        stops = modelled(arm, cases)
        if stronger := drives(arm, cases, stops, known):
            trial = trial.with_values(stronger)
            arm = StudiedArm(trial)
            cases = cases_for(arm, paper.rows)
            stops = modelled(arm, cases)
        changes, settled = settling(arm, stops, known)
        trial = trial.with_values(changes)
        # The verdict comes from a fresh run of what will be written.
        arm = StudiedArm(trial)
        stops = modelled(arm, cases)
        kept = {key: getattr(trial, key) for key in CHANGED if key != "table" or study.table}
        result = study.with_values(kept | {"sources": {}, "source": None})
    fitted |= {*found.changes[1], *settled}
    fitted |= {f"joints.{j}.speed" for j, speed in paper.speeds.items() if speed != stated.axes[j].speed}
    changed = changed_inputs(study, result, fitted)
    compared = [_compared(row, stops.get(row)) for row in paper.rows]
    notes = [
        *about_uncovered(arm, paper.rows, stops),
        *paper.notes,
        *about_brakes(arm, paper.rows, found, changed),
        *about_excess(stops),
    ]
    if (result.categories, result.table) != (study.categories, study.table):
        notes.append("The study's categories and table have gained what the published rows need.")
    if not study.table:
        notes.append('The study has "table: false", so estop does not run the published rows.')
    unseen = extrapolated(arm, paper.rows)
    if all(each.covered for each in compared):
        published = record(result, paper, changed, unseen, Path(table).name)
        study = with_marks(result, study, changed).with_values({"published": published})
    return PublishedFit(
        study=study,
        table=Path(table),
        sha256=digest(Path(table)),
        inputs=changed,
        stops=compared,
        extrapolated=unseen,
        notes=notes,
    )


def _duration(study: Study, paper: Paper, ramping: Mapping[str, object]) -> float:
    """Return a duration [s] in which the slowest published stop, and the longest ramp, end with time to spare."""
    times = [each for key, each in ramping.items() if key.endswith("ramp_time") and isinstance(each, float)]
    for row in paper.rows:
        times += [row.time, 2 * row.angle / (row.speed * paper.speeds[row.joint])]
    return max(
        study.duration, math.ceil(2 * (max(times) + study.reaction_time + StudiedArm(study).closing_time))
    )


def _compared(row: PaperRow, stop: Modelled | None) -> PublishedStop:
    if stop is None:
        return PublishedStop(**asdict(row))
    ends = stop.row.status == "rest"
    angle, time = (stop.angle, stop.time) if ends else (None, None)
    return PublishedStop(
        **asdict(row), id=stop.row.id, status=stop.row.status, model_angle=angle, model_time=time
    )
