"""Ramps and settling times that cover the published rows, in closed form.

An even ramp of length T from the speed v, after the reaction time t, gives

    travel = v (t + T/2),    time = t + T + settling,    T = max(ramp_time, v / deceleration)

A drive that lacks the torque lengthens T. That is not counted on, since a lighter load would take it away.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...stops.ramp import needed_torques
from ...study.arm import StudiedArm
from ...study.keys import CATEGORIES
from .grid import MARGIN, NOTABLE, Cases, Modelled
from .marks import rounded
from .paper import PaperRow

# Time grows with speed if both ramp and published time are this much longer at the top speed than at the lowest.
GROWS = 1.1
SCATTER = 1.02  # The most by which a ramp is lengthened because its rows scatter.
# A URDF's effort is often the rated torque, and a drive's peak is at most this many times that; assumed.
STRONGEST = 3.0

# New values by dotted key, and the keys among them that the rows fix.
Changes = tuple[dict[str, object], set[str]]


def ramps(arm: StudiedArm, rows: Sequence[PaperRow], known: Mapping[str, float]) -> Changes:
    """Return each axis's ramp from its driven rows, and the longest of them for the axes that have none."""
    changes, fitted, longest = dict[str, object](), set(), {}
    for joint in dict.fromkeys(row.joint for row in rows if row.category):
        own, key = [row for row in rows if row.category and row.joint == joint], f"joints.{joint}"
        ramp, deceleration = _ramp(arm, own)
        axis, speeds = arm.axes[joint], {row.speed for row in own}
        ramp = max(ramp, known.get("ramp_time" if axis.given.ramp_time is None else f"{key}.ramp_time", 0.0))
        fitted |= {f"{key}.ramp_time"} | ({f"{key}.deceleration"} if deceleration < math.inf else set())
        if ramp and len(speeds) == 1 and max(speeds) < 1:
            # One speed cannot tell a fixed time from a fixed deceleration, so take the longer at every speed.
            deceleration = rounded(max(speeds) * axis.speed / ramp, up=False)
        guessed = axis.given.deceleration and f"{key}.deceleration" not in known
        changes[f"{key}.ramp_time"] = ramp
        if guessed or deceleration < axis.deceleration:
            changes[f"{key}.deceleration"] = deceleration if deceleration < math.inf else None
        longest[joint] = max(ramp, rounded(axis.speed / deceleration, up=True))
    if longest:
        changes["ramp_time"] = most = max(*longest.values(), known.get("ramp_time", 0.0))
        for joint in (joint for joint in arm.driven if joint not in longest):
            # What carries the arm has a controller of its own, so it keeps the study's ramp if that is longer.
            if arm.axes[joint].given.ramp_time is not None or joint in arm.carriers:
                changes[f"joints.{joint}.ramp_time"] = max(arm.axes[joint].ramp_time or 0.0, most)
    return changes, fitted


def _ramp(arm: StudiedArm, rows: Sequence[PaperRow]) -> tuple[float, float]:
    """Return the ramp time and the deceleration, or infinity, that cover one axis's rows most closely."""
    v = np.array([row.speed for row in rows]) * arm.axes[rows[0].joint].speed
    needed = np.maximum(2 * (MARGIN * np.array([row.angle for row in rows]) / v - arm.study.reaction_time), 0)
    levels, times = np.unique(v), np.array([row.time for row in rows])
    ramp, time = (np.array([each[v == level].max() for level in levels]) for each in (needed, times))
    # One more row would lie beyond n scattered ones by about their range over n.
    best = (float(min(ramp.max() + np.ptp(needed) / len(rows), SCATTER * ramp.max())), math.inf)
    if ramp[-1] > GROWS * ramp[0] and time[-1] > GROWS * time[0]:
        # The speeds between the rows are covered too, as a straight line between them has it.
        between = np.union1d(levels, np.linspace(levels[0], levels[-1], 200))
        line = np.interp(between, levels, ramp)
        pairs = [(each, 1 / (line / between)[line >= each].max()) for each in line[line >= ramp[0]].tolist()]
        best = min(pairs, key=lambda pair: np.sum(np.maximum(pair[0], v / pair[1]) / v))
    return rounded(best[0], up=True), rounded(best[1], up=False) if best[1] < math.inf else math.inf


def _even_ramp(arm: StudiedArm, row: PaperRow) -> float:
    """Return T [s] for a row's stop."""
    axis = arm.axes[row.joint]
    return max(axis.ramp_time or 0.0, row.speed * axis.speed / axis.deceleration)


def drives(
    arm: StudiedArm, cases: Cases, stops: Mapping[PaperRow, Modelled], known: Mapping[str, float]
) -> dict[str, object]:
    """Return stronger drives where the rows show that the real ones hold a ramp which the model's cannot."""
    stated = np.array([arm.axes[joint].drive_torque for joint in arm.driven])
    needed = stated
    for row, stop in stops.items():
        ramp = _even_ramp(arm, row)
        if row.category and ramp and stop.row.status != "overload" and stop.angle > NOTABLE * row.angle:
            needed = np.max(
                [needed, *(needed_torques(arm, each.load, each.motion, ramp) for each in cases[row])], axis=0
            )
    keys = [f"joints.{joint}.drive_torque" for joint in arm.driven]
    raised = zip(keys, np.minimum(MARGIN * needed, STRONGEST * stated).tolist(), needed > stated, strict=True)
    return {key: rounded(torque, up=True) for key, torque, more in raised if more and key not in known}


def settling(arm: StudiedArm, stops: Mapping[PaperRow, Modelled], known: Mapping[str, float]) -> Changes:
    """Return the settling times. Each is the robot's longest in its category, since an axis's own is erratic."""
    longest: dict[int, float] = {}
    for row, stop in stops.items():
        axis = arm.axes[row.joint]
        moving = stop.time - axis.settling_times[row.category]
        if row.category:
            moving = min(moving, arm.study.reaction_time + _even_ramp(arm, row))
        needed = math.ceil(1e3 * max(MARGIN * row.time - moving, 0.0)) / 1e3
        longest[row.category] = max(longest.get(row.category, 0.0), needed)
    published = {(row.joint, row.category) for row in stops}

    def times(key: str, given: float | Mapping[int, float] | None, *, guess: bool) -> dict[int, float]:
        """Return `given` by category, without the guesses that the rows replace."""
        stated = (
            given if isinstance(given, Mapping) else {} if given is None else dict.fromkeys(CATEGORIES, given)
        )
        return {
            c: t for c, t in stated.items() if not guess or c not in longest or {key, f"{key}.{c}"} & {*known}
        }

    kept = times("settling_time", arm.study.settling_time, guess=True)
    overall = {
        c: max(longest.get(c, max(longest.values(), default=0.0)), kept.get(c, 0.0)) for c in CATEGORIES
    }
    changes: dict[str, object] = {"settling_time": overall}
    for joint in arm.driven:
        key, own = f"joints.{joint}.settling_time", {c for c in CATEGORIES if (joint, c) in published}
        kept = times(key, arm.axes[joint].given.settling_time, guess=bool(own))
        if joint in arm.carriers and not own:
            kept = dict(enumerate(arm.axes[joint].settling_times))
        if own or kept:
            changes[key] = {c: max(overall[c], kept.get(c, 0.0)) for c in sorted({*own, *kept})}
    return changes, {f"joints.{joint}.settling_time.{c}" for joint, c in published}
