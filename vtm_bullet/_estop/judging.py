"""From the stops that count to every check of the verdict."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .cell.gauge import Gauge
from .cell.separation import Distances, distances
from .cell.standoff import Standoff, standoffs
from .checks import Check, row_checks, separation_check
from .stops.rows import Row, origin
from .study.keys import StudyKeys, searched_faults


class Judgement(NamedTuple):
    """The checks on some stops, and the distances behind them."""

    checks: list[Check]
    separation: list[Distances]
    safeguards: dict[str, Standoff]


def counted(study: StudyKeys, rows: Iterable[Row]) -> list[Row]:
    """Return the rows that count for the verdict."""
    faults = {"search": searched_faults(study), "program": study.program and study.program.failed_brakes}
    return [row for row in rows if row.failed_brake is None or faults[origin(row)] == "judge"]


def judgement(gauge: Gauge, rows: Sequence[Row], others: Sequence[Row] = ()) -> Judgement:
    """Judge `rows`. The `others` count only for a safeguard that stands against all that the arm can do."""
    study = gauge.arm.study
    checks = row_checks(study, rows)
    separation = distances(gauge, study.separation, rows) if study.separation else []
    if study.limits.separation is not None:
        checks.append(separation_check(study.limits.separation, separation))
    safeguards = standoffs(gauge, [*rows, *others])
    checks += [_safeguard_check(name, each) for name, each in safeguards.items()]
    return Judgement(checks, separation, safeguards)


def _safeguard_check(name: str, found: Standoff) -> Check:
    """Return the check that a safeguard has room to spare."""
    spare = None if found.actual is None or found.required is None else found.actual - found.required
    return Check(
        name=f"safeguard.{name}",
        limit=0.0,
        unit="m",
        bound="at least",
        worst=spare,
        stop=found.nearest_stop if found.actual is None else found.stop,
        failures=int(not found.passed),
    )
