"""From recorded stops to a study with measured brakes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..._common import values
from ..._common.errors import FieldError, InputError, choices
from ..._common.files import PathLike
from ..._common.progress import progress_bar
from ..study.arm import StudiedArm
from ..study.keys import locating
from ..study.study import Study
from .driven import braked, driven_notes
from .estimates import Estimate, assess, fitted_study
from .judging import TOLERANCE, Comparison, compare, held_out
from .logs import checked_columns, read_log
from .plant import Plant
from .recorded import Recorded, find_stops
from .solver import best, placed
from .uncertainty import uncertainty_of

MAX_STOPS = 60
# A model that falls short of a stop by more than this share gets a note.
NOTABLE = 0.01

Logs = PathLike | Sequence[PathLike]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """What `fit` found.

    Attributes:
        study: The study with the fitted values and their marks. If the fit has not `passed`, it is unchanged.
        estimates: The reaction time, then torque, delay and rise of each brake that slips in the logs.
        stops: Each recorded stop beside the model's.
        notes: What a reader must know before trusting the figures.
    """

    study: Study
    estimates: Sequence[Estimate]
    stops: Sequence[Comparison]
    notes: Sequence[str]

    def __repr__(self) -> str:
        measured = sum(each.status == "measured" for each in self.estimates)
        return f"<Fit: {'passed' if self.passed else 'failed'}, {len(self.stops)} stops, {measured} inputs measured>"

    @property
    def passed(self) -> bool:
        """Whether the model is within 5% of every stop, used or not."""
        return all(stop.passed for stop in self.stops)


def fit(
    study: Study | PathLike,
    logs: Logs,
    *,
    check: Logs | None = None,
    columns: Mapping[str, str] | None = None,
    load: float | Mapping[PathLike, float] = 1.0,
    topic: str | None = None,
    progress: bool = False,
) -> Fit:
    """Fit the reaction time and each brake's torque, delay and rise to recorded category-0 stops.

    Args:
        study: The robot, its inertias, and first guesses for its brakes: a `Study`, a file or a bundled name.
        logs: UR RTDE or libfranka recordings, ROS bags or their exports, or CSV files.
        check: Logs on which the fit is only judged. By default a third of the stops in `logs` is set aside.
        columns: The column for "time", "signal" or a joint, with any unit: {"joint1": "A1 [deg]"}.
        load: The share of the study's payload that was carried: in all logs, or by log, where the rest have 1.
        topic: The topic to read, where a log has several.
        progress: Show the steps on standard error if the fit takes over a second.
    """
    if not isinstance(study, Study | str | os.PathLike):
        raise FieldError(("study",), f"is {study!r}. Give a Study, or its file.")
    study = study if isinstance(study, Study) else Study.load(study)
    arm = StudiedArm(study)
    fitted, checked = _paths(logs, "logs"), [] if check is None else _paths(check, "check")
    if not fitted:
        raise FieldError(("logs",), "is empty. Give at least one log.")
    shares, titles = _loads(load, study, [*fitted, *checked]), checked_columns(columns, arm)
    if topic is not None and not isinstance(topic, str):
        raise FieldError(("topic",), f'is {topic!r}. Give a topic\'s name, such as "/joint_states".')
    found = {path: find_stops(read_log(path, study, titles, topic)) for path in shares}
    read = [note for stops in found.values() for note in stops[0].log.notes]
    read += driven_notes([stop for stops in found.values() for stop in stops])
    kept = [
        stop for paths in (fitted, checked) if paths for stop in braked([s for p in paths for s in found[p]])
    ]
    found = {path: [stop for stop in stops if stop in kept] for path, stops in found.items()}
    loads = {stop: shares[path] for path, stops in found.items() for stop in stops}
    _check_stops(list(loads))
    unused = held_out(list(loads)) if check is None else [stop for path in checked for stop in found[path]]
    used = {stop: share for stop, share in loads.items() if stop not in unused}
    slipping = _slipping(arm, list(used))
    with progress_bar(None, "Fitting", unit=" steps", show=values.flag(progress, "progress")) as bar:
        plant = Plant(arm)
        candidate = best(plant, used, bar.update)
        others = [placed(candidate, stop, loads[stop], bar.update) for stop in unused]
        assessed = assess(candidate, uncertainty_of(candidate, others), slipping)
    trials = {
        trial.stop: trial.with_cut(trial.cut + assessed.moved) for trial in (*candidate.trials, *others)
    }
    stops = [compare(plant, assessed, trials[stop], used=stop in used) for stop in loads]
    judged = {name for stop in unused for name, slips in zip(arm.driven, stop.slipping, strict=True) if slips}
    estimates = [
        each if _is_judged(each, judged) else replace(each, status="unchecked") for each in assessed.estimates
    ]
    notes = [*assessed.notes, *_notes(arm, slipping, stops), *read]
    if all(stop.passed for stop in stops):
        study = fitted_study(study, estimates)
    else:
        estimates = [replace(e, value=e.stated, status="rejected", confused_with=()) for e in estimates]
    return Fit(study=study, estimates=estimates, stops=stops, notes=notes)


def _paths(given: Logs, name: str) -> list[PathLike]:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    paths = [path for path in listed if isinstance(path, str | os.PathLike)]
    if len(paths) < len(listed):
        raise FieldError((name,), f"is {given!r}. Give a file's path, or a list of them.")
    return paths


def _loads(
    given: float | Mapping[PathLike, float], study: Study, paths: Sequence[PathLike]
) -> dict[PathLike, float]:
    """Return the share of the payload in each log."""
    files = [os.path.realpath(path) for path in paths]
    for path, file in zip(paths, files, strict=True):
        if files.count(file) > 1:
            raise InputError(f"{path} is given twice. Give each log once.")
    shares = dict.fromkeys(paths, 1.0)
    for path, share in (given if isinstance(given, Mapping) else dict.fromkeys(paths, given)).items():
        if not isinstance(path, str | os.PathLike) or os.path.realpath(path) not in files:
            raise FieldError(
                ("load",), f'names "{path}", which is not a log. {choices(path, map(str, paths))}'
            )
        shares[paths[files.index(os.path.realpath(path))]] = values.number(share, "load", least=0, most=1)
        if share != 1 and study.payload is None:
            raise FieldError(("load",), "is a share of the payload, but the study has none. Give one.")
    return shares


def _check_stops(stops: Sequence[Recorded]) -> None:
    if len(stops) > MAX_STOPS:
        raise InputError(f"The logs hold {len(stops)} stops; the limit is {MAX_STOPS}. Give fewer.")
    # A copy would count as fresh evidence, and as a check that cannot fail.
    seen: dict[bytes, Recorded] = {}
    for stop in stops:
        first = seen.setdefault(stop.log.position[stop.start : stop.rest + 1].tobytes(), stop)
        if first is not stop:
            raise InputError(f"{stop.place}: this stop is a copy of the one at {first.place}. Give it once.")


def _slipping(arm: StudiedArm, stops: Sequence[Recorded]) -> list[str]:
    """Return the joints with a brake that visibly move in a stop."""
    visible = np.any([stop.slipping for stop in stops], axis=0)
    joints = [name for name, moves in zip(arm.driven, visible, strict=True) if moves and name in arm.brakes]
    if not joints:
        raise InputError(f"{stops[0].place}: no joint that moves here has a brake in the study. Give it one.")
    with locating(arm.study):
        for name in joints:
            if not arm.brakes[name].torque:
                path = ("joints", name, "brake" if arm.axes[name].given.brake else "motor_brake")
                raise FieldError(path, "has no torque. Give a rough one for the fit to start from.")
    return joints


def _is_judged(estimate: Estimate, joints: set[str]) -> bool:
    """Whether an estimate claims no more than the unused stops, in which `joints` move, bear out."""
    joint = estimate.key.removeprefix("joints.").rsplit(".", 2)[0]
    return estimate.status != "measured" or (
        bool(joints) if estimate.key == "reaction_time" else joint in joints
    )


def _notes(arm: StudiedArm, slipping: Sequence[str], stops: Sequence[Comparison]) -> list[str]:
    notes = []
    if missed := [stop for stop in stops if not stop.passed]:
        notes.append(
            f"The model misses {len(missed)} of {len(stops)} stops by more than {TOLERANCE:.0%}, first the one at "
            f"{Path(missed[0].file).name}:{missed[0].line}. Check the payload, the rotor inertias and each joint's "
            "zero and sign; that the reaction time is steady; and that the stops are of category 0."
        )
    elif (shortfall := -min(stop.error for stop in stops)) > NOTABLE:
        notes.append(
            f"The model is {shortfall:.1%} short of one recorded stop. Allow for that in the limits."
        )
    if not any(stop.signal for stop in stops if stop.used):
        notes.append(
            "Without a stop signal the logs cannot give the time from it. The reaction time is kept, and no "
            "brake closes sooner than the study said. Record the signal, and name it with --column signal=TITLE."
        )
    if idle := [name for name in arm.brakes if name not in slipping]:
        notes.append(
            f"The brakes of {', '.join(idle)} do not visibly slip in the fitted stops, and are unchanged."
        )
    return [*notes, *arm.robot.warnings]
