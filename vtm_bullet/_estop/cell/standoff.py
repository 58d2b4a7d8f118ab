"""Each safeguard and each zone where it stands: how far it is from the arm, and how far it must be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..stops.between import BETWEEN
from ..stops.rows import Row, nearest_of, nearest_row, origin, strays
from ..study.keys import StudyKeys, zones_of
from ..study.safeguards import Safeguard, is_level
from .devices import COARSEST, WALKING_SPEED, hand_distance, least_intrusion, level_intrusion
from .gauge import Gauge


@dataclass(frozen=True, kw_only=True)
class Standoff:
    """One safeguard, after ISO 13855:  S = K T + D + Z.  What a flagged stop leaves unknown is None.

    Attributes:
        required: S [m].
        actual: The least distance along the floor from its edge to the hazard; 0 if they meet [m].
        passed: Whether that is at least S.
        type: "light_curtain", "beams" or "scanner".
        edition: Of ISO 13855.
        hazard: "reach" or "program".
        category: That of `stop`.
        K: The person's speed [m/s].
        T: `response` and `stopping` together [s].
        response: The device's [s].
        stopping: From the stop signal until the whole arm is at rest [s].
        D: How far a person reaches in before being detected [m].
        Z: The margin [m].
        stop: The id of the slowest stop, or of a flagged one.
        nearest_stop: Where the hazard is the program, the id of the stop that comes nearest.
        nearest_link: The link that does.
    """

    required: float | None
    actual: float | None
    passed: bool
    type: str
    edition: int
    hazard: str
    category: int
    K: float | None
    T: float | None
    response: float
    stopping: float | None
    D: float
    Z: float
    stop: str
    nearest_stop: str | None
    nearest_link: str | None


@dataclass(frozen=True, kw_only=True)
class ZoneClearance:
    """How near the stops that count come to one zone.

    Attributes:
        clearance: The least distance, negative inside [m]; None if a flagged stop leaves it unknown.
        limit: What it must be at least [m].
        passed: Whether it is.
        link: The link that comes so near, or "tool" or "payload".
        stop: The id of the stop in which it does, or of a flagged one.
    """

    clearance: float | None
    limit: float
    passed: bool
    link: str | None
    stop: str


def own_intrusion(guard: Safeguard) -> float:
    """Return the D [m] that a device needs by its kind, its resolution and its height."""
    if is_level(guard):
        return level_intrusion(guard.height or 0.0, guard.edition)
    return least_intrusion(guard.type, guard.resolution or 0.0)


def required_distance(guard: Safeguard, stopping: float) -> tuple[float, float, float]:
    """Return K, D and S for a time from the stop signal until rest."""
    T, D = guard.response + stopping, own_intrusion(guard) if guard.intrusion is None else guard.intrusion
    hand = not is_level(guard) and guard.resolution is not None and guard.resolution <= COARSEST
    K, S = map(float, hand_distance(T, D)) if hand else (WALKING_SPEED, WALKING_SPEED * T + D)
    return K, D, S + guard.margin


def standoffs(gauge: Gauge, rows: Sequence[Row]) -> dict[str, Standoff]:
    """Return each safeguard's distances, over the rows that count."""
    return {name: _standoff(gauge, name, guard, rows) for name, guard in gauge.arm.study.safeguards.items()}


def zone_clearances(study: StudyKeys, rows: Sequence[Row]) -> dict[str, ZoneClearance]:
    """Return each zone's clearance, over the rows that count."""
    flagged = next((row for row in rows if row.status != "rest" and origin(row) == "program"), None)
    found = {}
    for name, zone in zones_of(study).items():
        limit = (study.limits.clearance or 0.0) if zone.clearance is None else zone.clearance
        row = flagged or nearest_row([row for row in rows if row.clearances], (name, False))
        distance, link = (None, None) if flagged else nearest_of(row)[name, False]
        passed = distance is not None and distance >= limit
        found[name] = ZoneClearance(clearance=distance, limit=limit, passed=passed, link=link, stop=row.id)
    return found


def _standoff(gauge: Gauge, name: str, guard: Safeguard, rows: Sequence[Row]) -> Standoff:
    actual: float | None
    nearest = link = None
    if guard.hazard == "reach":
        import shapely

        actual = float(gauge.reach.distance(shapely.LineString(guard.edge)))
    else:
        rows = [row for row in rows if origin(row) == "program"]
        if flagged := next((row for row in rows if row.status != "rest"), None):
            actual, nearest = None, flagged
        else:
            nearest = nearest_row(rows, (name, True))
            distance, link = nearest_of(nearest)[name, True]
            # A stop between two triggers may come a little nearer.
            actual = max(distance - BETWEEN * any(map(strays, rows)), 0.0)
    own = [row for row in rows if guard.category in (None, row.category)]
    slowest = max(own, key=lambda row: (row.status != "rest", row.rest_time or 0.0))
    stopping = None if slowest.rest_time is None else max(slowest.rest_time, gauge.arm.study.reaction_time)
    K, D, S = required_distance(guard, stopping or 0.0)
    return Standoff(
        required=None if stopping is None else S,
        actual=actual,
        passed=stopping is not None and actual is not None and actual >= S and actual > 0,
        type=guard.type,
        edition=guard.edition,
        hazard=guard.hazard,
        category=slowest.category,
        K=None if stopping is None else K,
        T=None if stopping is None else guard.response + stopping,
        response=guard.response,
        stopping=stopping,
        D=D,
        Z=guard.margin,
        stop=slowest.id,
        nearest_stop=nearest.id if nearest else None,
        nearest_link=link,
    )
