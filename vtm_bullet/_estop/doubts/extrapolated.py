"""Where a study that was fitted to the maker's table goes beyond what the rows bear out."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..._common.errors import listed
from ..study.arm import StudiedArm
from ..study.inputs import Input, inputs
from ..study.published import Published, shortens
from .doubt import Doubt


def extrapolation_doubts(arm: StudiedArm, fit: Published) -> Iterator[Doubt]:
    """Yield the doubts about a fitted study. A figure that the user has measured since raises none."""
    now = {each.key: each for each in inputs(arm.study) if isinstance(each.value, float)}
    kept = {key for key in fit.made_up if key in now and now[key].source == "assumed"}
    kept = {key for key in kept if now[key].value == fit.figures.get(key)}
    for part, categories, mend in (
        ("brake", (0,), "Give their brakes, fit them to recorded stops, or leave out category 0."),
        ("ramp", (1, 2), "Give their own ramp_time, since the arm's says nothing about it."),
    ):
        keys = {
            name: f"{arm.axes[name].brake_key}.torque" if part == "brake" else f"joints.{name}.ramp_time"
            for name in arm.stopped(categories)
            if name in arm.main_axes
        }
        if made_up := [name for name, key in keys.items() if key in kept]:
            message = (
                f"{fit.table} has no row for the {part} of {listed(made_up)}, so the fit made it up. {mend}"
            )
            yield Doubt("extrapolated", keys[made_up[0]], message)
    if sparse := _beyond_sparse_rows(arm, fit):
        yield Doubt(
            "extrapolated",
            f"joints.{sparse[0]}",
            f"The category-0 rows of {listed(sparse)} in {fit.table} cannot tell a brake from its delay or its "
            "rotor, so stops with less speed, load or extension than theirs can be a quarter too short. Give "
            "rotor_inertia and the brake's delay, or rows at other speeds and loads, and fit again.",
        )
    if hopeful := _more_hopeful(arm, fit, now):
        yield Doubt(
            "extrapolated",
            hopeful[0],
            f"Since the fit to {fit.table}, {listed(hopeful, most=4)} changed so as to shorten the stops, which "
            "may now be shorter than the maker's. Fit again, or mark what you have measured under sources.",
        )


def _beyond_sparse_rows(arm: StudiedArm, fit: Published) -> list[str]:
    """Return the sparse joints, unless the longest stops are those of the maker's table."""
    study, table = arm.study, arm.study.table
    mass = (study.payload.mass if study.payload else 0.0) * max(arm.table_loads)
    stopped = [name for name in arm.stopped((0,)) if name in fit.sparse]
    if study.program or study.search or not table or mass < 0.95 * fit.figures.get("payload.mass", 0.0):
        return stopped
    if max(table.extensions or (1.0,)) < 0.95:
        return stopped
    fastest = {name: arm.axes[name].speed * max(table.speeds) for name in stopped}
    return [name for name in stopped if fastest[name] < 0.95 * fit.figures.get(f"joints.{name}.speed", 0.0)]


def _more_hopeful(arm: StudiedArm, fit: Published, now: dict[str, Input]) -> list[str]:
    """Return the keys whose value, or lack of one, now gives shorter stops than in the fit."""
    found = []
    for key in (key for key in {**fit.figures, **now} if shortens(key) and key not in fit.made_up):
        absent = math.inf if key.endswith((".deceleration", ".drive_torque")) else 0.0
        value, before = (
            now[key].value if key in now else _in_effect(arm, key, absent),
            fit.figures.get(key, absent),
        )
        changed = not math.isclose(value, before, rel_tol=1e-3)
        if (
            changed
            and shortens(key) * (value - before) > 0
            and not (key in now and now[key].source == "measured")
        ):
            found.append(key)
    return found


def _in_effect(arm: StudiedArm, key: str, absent: float) -> float:
    """Return what counts for a key that the study no longer has, since a time may be given in several places."""
    axes = [axis for name, axis in arm.axes.items() if key.startswith(f"joints.{name}.")] or arm.axes.values()
    if key.endswith("ramp_time"):
        return min(axis.ramp_time or 0.0 for axis in axes)
    if key[:-2].endswith("settling_time"):
        return min(axis.settling_times[int(key[-1])] for axis in axes)
    return absent
