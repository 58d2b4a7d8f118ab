"""How far away people must stay, laid out after ISO/TS 15066 and ISO 13855."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._common.values import Array
from ..stops.rows import Row, stop_of
from ..study.arm import StudiedArm
from ..study.sections import Separation
from .devices import hand_distance
from .gauge import Gauge
from .travel import Farthest

CHORDS = 16


@dataclass(frozen=True, kw_only=True)
class Protective:
    """ISO/TS 15066:  Sp = Sh + Sr + Ss + C + Zd + Zr,  Sh = vh (Tr + Ts),  for the worst `stop`.

    Tr is detection and reaction, and Ts the stopping after that [s]. In those the farthest part goes Sr and Ss [m].
    A person walks at vh [m/s] and reaches in by C. Zd and Zr are the uncertainties of person and robot [m].
    """

    stop: str
    Tr: float
    Ts: float
    vh: float
    Sh: float
    Sr: float
    Ss: float
    C: float
    Zd: float
    Zr: float
    Sp: float


@dataclass(frozen=True, kw_only=True)
class Minimum:
    """ISO 13855:  S = K T + C + Z,  from the edge of all that the arm can reach, for the slowest `stop`.

    K is the approach speed [m/s], T the time from detection until rest [s], C the intrusion and Z = Zd + Zr [m].
    """

    stop: str
    K: float
    T: float
    C: float
    Z: float
    S: float


@dataclass(frozen=True)
class Distances:
    """How far away people must stay. Both distances are None if a stop of the category is flagged.

    Attributes:
        category: The stop category.
        iso_ts_15066: The protective separation distance, from the moving arm.
        iso_13855: The minimum distance, from the edge of the arm's reach.
    """

    category: int
    iso_ts_15066: Protective | None
    iso_13855: Minimum | None


def distances(gauge: Gauge, given: Separation, rows: Sequence[Row]) -> list[Distances]:
    """Return the distances for each category, over these rows."""
    arm, found = gauge.arm, []
    for category in arm.study.categories:
        alike = [row for row in rows if row.category == category]
        if any(row.status != "rest" for row in alike):
            found.append(Distances(category, None, None))
        else:
            found.append(Distances(category, protective(gauge, alike), _minimum(arm, given, alike)))
    return found


def protective(gauge: Gauge, rows: Sequence[Row]) -> Protective:
    """Return the greatest protective distance among rows that have figures."""
    return max((_protective(gauge, row) for row in rows), key=lambda each: each.Sp)


def minimum_distance(given: Separation, stopping: float | Array) -> tuple[Array, Array]:
    """Return ISO 13855's K and S for one or many times from the signal until rest."""
    K, S = hand_distance(given.detection_time + stopping, given.intrusion, given.approach_speed)
    return K, S + given.person_uncertainty + given.robot_uncertainty


def protective_distances(given: Separation, stopping: Array, before: Array, travel: Array) -> Array:
    """Return Sp for many stops, from their times after the signal, and the arm's travel before and after it."""
    walk = given.approach_speed * (given.detection_time + stopping)
    return walk + before + travel + (given.intrusion + given.person_uncertainty + given.robot_uncertainty)


def _protective(gauge: Gauge, row: Row) -> Protective:
    arm = gauge.arm.with_values(stop_of(row).changes)
    given, reaction = arm.study.separation, arm.study.reaction_time
    assert given is not None and row.rest_time is not None and row.travel is not None
    # The longest path from the person's entry to the signal, and from there to the drives' reaction.
    farthest = (
        Farthest(arm, gauge.forms(row))
        if "tool_point" in stop_of(row).changes
        else gauge.farthest(gauge.forms(row))
    )
    before, after = (
        farthest.along(arm.coupled(stop_of(row).motion.at(np.linspace(0, end, CHORDS + 1))[0]))[0]
        for end in (-given.detection_time, reaction)
    )
    Tr, Ts = given.detection_time + reaction, max(row.rest_time - reaction, 0.0)
    terms = {
        "Sh": given.approach_speed * (Tr + Ts),
        "Sr": before + after,
        "Ss": max(row.travel - after, 0.0),
        "C": given.intrusion,
        "Zd": given.person_uncertainty,
        "Zr": given.robot_uncertainty,
    }
    return Protective(stop=row.id, Tr=Tr, Ts=Ts, vh=given.approach_speed, Sp=sum(terms.values()), **terms)


def _minimum(arm: StudiedArm, given: Separation, rows: Sequence[Row]) -> Minimum:
    slowest = max(rows, key=lambda row: row.rest_time or 0.0)
    stopping = max(slowest.rest_time or 0.0, arm.study.reaction_time)
    K, S = map(float, minimum_distance(given, stopping))
    Z = given.person_uncertainty + given.robot_uncertainty
    return Minimum(stop=slowest.id, K=K, T=given.detection_time + stopping, C=given.intrusion, Z=Z, S=S)
