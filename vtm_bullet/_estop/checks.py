"""Judging rows by a study's limits, and by a rerun with a finer step."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .cell.separation import Distances
from .stops.rows import Row, origin, run_stops, severity, stop_of
from .study.arm import StudiedArm
from .study.keys import StudyKeys, zones_of

FINER = 4
# A rerun may differ by this share; or, on a very short stop, by this length [m] and time [s].
STEP_SHARE, STEP_LENGTH, STEP_TIME = 0.005, 1e-4, 1e-3


@dataclass(frozen=True, kw_only=True)
class Check:
    """One condition of the verdict.

    Attributes:
        name: The limit's key; or "ends", "search", "finer_step", "clearance.ZONE" or "safeguard.NAME".
        limit: Its value, in `unit`.
        unit: An SI unit, "stops" or "share".
        bound: "at most" or "at least".
        worst: The worst figure; None if there is none, or a flagged stop leaves it unknown.
        stop: The id of the row that has it.
        failures: How many rows are beyond the limit.
    """

    name: str
    limit: float
    unit: str
    bound: str
    worst: float | None
    stop: str | None
    failures: int

    @property
    def passed(self) -> bool:
        """Whether the condition is met."""
        return self.failures == 0


@dataclass(frozen=True)
class Rule:
    """A limit on one figure of a row. One that is `implied` is not the study's, and shows only when broken."""

    name: str
    limit: float
    unit: str
    bound: str = "at most"
    implied: bool = False
    zones: tuple[str, ...] = ()  # those that a limit on clearance is for

    def figure(self, row: Row) -> float | None:
        """Return what it judges of a row, or None if the row has no such figure."""
        if self.zones:
            return min(row.clearances[name] for name in self.zones) if row.clearances else None
        return row_figure(row, self.name)

    def excess(self, row: Row) -> float:
        """Return by how much a row is beyond the limit; minus infinity if it has no such figure."""
        value = self.figure(row)
        if value is None:
            return -math.inf
        return value - self.limit if self.bound == "at most" else self.limit - value


@dataclass(frozen=True)
class Rerun:
    """A stop's figures at the study's step and at a finer one; None where the finer run is flagged."""

    stop: str
    tool_travel: tuple[float, float | None]
    rest_time: tuple[float, float | None]

    @property
    def change(self) -> float:
        """The larger of the two changes, as a share."""
        pairs = ((self.tool_travel, STEP_LENGTH), (self.rest_time, STEP_TIME))
        return max(1.0 if b is None else abs(a - b) / max(b, least / STEP_SHARE) for (a, b), least in pairs)


def row_figure(row: Row, name: str) -> float | None:
    """Return the figure that the limit of this name judges, or None if the row has none."""
    kind, _, joint = name.partition(".")
    if kind == "brake_energy":
        return max((e for each, e in (row.brake_energy or {}).items() if joint in ("", each)), default=None)
    figures = {"time": row.rest_time, "distance": row.travel}
    return row.holding_margin if name == "holding_margin" else figures[name]


def rules(study: StudyKeys) -> list[Rule]:
    """Return the study's limits on single rows."""
    limits, energy = study.limits, study.limits.brake_energy
    by_joint = {f".{j}": most for j, most in energy.items()} if isinstance(energy, Mapping) else {"": energy}
    found = [Rule("time", limits.time, "s")] if limits.time else []
    found += [Rule("distance", limits.distance, "m")] if limits.distance else []
    # Entering a zone fails even where no clearance is asked for.
    own = {name: zone.clearance for name, zone in zones_of(study).items()}
    if common := tuple(name for name, least in own.items() if least is None):
        found.append(Rule("clearance", limits.clearance or 0.0, "m", "at least", zones=common))
    for name, least in own.items():
        found += [] if least is None else [Rule(f"clearance.{name}", least, "m", "at least", zones=(name,))]
    found += [Rule(f"brake_energy{joint}", most, "J") for joint, most in by_joint.items() if most]
    # So does a brake that cannot hold the arm.
    margin = limits.holding_margin
    return [*found, Rule("holding_margin", margin or 1.0, "", "at least", implied=margin is None)]


def broken(row: Row, among: Sequence[Rule]) -> list[str]:
    """Return the names of the checks that a row fails."""
    return [rule.name for rule in among if rule.excess(row) > 0] if row.status == "rest" else ["ends"]


def row_checks(study: StudyKeys, rows: Sequence[Row]) -> list[Check]:
    """Return the check that every stop ends, then one for each limit."""
    flagged = [row for row in rows if row.status != "rest"]
    stop = flagged[0].id if flagged else None
    count = len(flagged)
    checks = [
        Check(name="ends", limit=0, unit="stops", bound="at most", worst=count, stop=stop, failures=count)
    ]
    for rule in rules(study):
        if rule.implied and not any(rule.excess(row) > 0 for row in rows):
            continue
        # Rounding keeps a mirror image from outranking the table's own row.
        worst = max(rows, key=lambda row: round(rule.excess(row), 9))
        value = rule.figure(worst)
        # A flagged stop has no figure, so it cannot be said to meet the limit.
        subject = [
            row
            for row in flagged
            if not rule.zones or row.trigger is not None or row.id.endswith("-clearance")
        ]
        checks.append(
            Check(
                name=rule.name,
                limit=rule.limit,
                unit=rule.unit,
                bound=rule.bound,
                worst=None if subject else value,
                stop=subject[0].id if subject else None if value is None else worst.id,
                failures=len(subject) + sum(rule.excess(row) > 0 for row in rows),
            )
        )
    return checks


def separation_check(limit: float, found: Sequence[Distances]) -> Check:
    """Return the check that both distances of every category fit within `limit`."""
    sizes = [(d.iso_ts_15066.Sp, d.iso_ts_15066.stop) for d in found if d.iso_ts_15066]
    sizes += [(d.iso_13855.S, d.iso_13855.stop) for d in found if d.iso_13855]
    unknown = 2 * len(found) - len(sizes)
    worst, stop = (None, None) if unknown else max(sizes)
    failures = unknown + sum(size > limit for size, _ in sizes)
    return Check(
        name="separation", limit=limit, unit="m", bound="at most", worst=worst, stop=stop, failures=failures
    )


def reruns(study: StudyKeys, rows: Sequence[Row], checks: Sequence[Check]) -> list[Rerun]:
    """Run the longest and the deciding stops again, on the general path and with a finer step."""
    ended = [row for row in rows if row.status == "rest"]
    ids = {check.stop for check in checks}
    for kind in {(row.category, origin(row)) for row in ended}:
        alike = (row for row in ended if (row.category, origin(row)) == kind)
        ids.add(max(alike, key=severity).id)
    chosen = [row for row in ended if row.id in ids]
    arm = StudiedArm(study, step=study.step / FINER)
    again = run_stops(arm, [stop_of(row) for row in chosen], general=True)
    return [
        Rerun(a.id, (severity(a), b.tool_travel), (a.rest_time or 0.0, b.rest_time))
        for a, b in zip(chosen, again, strict=True)
    ]


def step_check(done: Sequence[Rerun]) -> Check:
    """Return the check that no rerun differs by more than `STEP_SHARE`."""
    worst = max(done, key=lambda each: each.change, default=None)
    return Check(
        name="finer_step",
        limit=STEP_SHARE,
        unit="share",
        bound="at most",
        worst=worst.change if worst else None,
        stop=worst.stop if worst else None,
        failures=sum(each.change > STEP_SHARE for each in done),
    )
