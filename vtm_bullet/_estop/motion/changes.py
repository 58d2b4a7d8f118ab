"""The notes on what was made of a program's rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..._common.errors import listed
from ..._common.values import Array
from ..._model.parts import Joint
from .joint_motion import JointMotion
from .noise import divided


def amount(value: float, *, prismatic: bool, per: str = "") -> str:
    """Return a position [rad, or m] in degrees or millimetres, or with `per` a rate of it."""
    size = float(f"{1e3 * value if prismatic else math.degrees(value):.3g}")
    return f"{size:g}{' mm' if prismatic else '°'}{per}"


def about_velocities(motions: Sequence[JointMotion], joints: Sequence[Joint]) -> list[str]:
    """Return why logged velocities are not used, if any are not."""
    unused: dict[str, list[str]] = {}
    for j, each in enumerate(motions):
        if each.unused:
            unused.setdefault(each.unused, []).append(joints[j].name)
    reasons = "; ".join(f"those of {listed(names)} {why}" for why, names in unused.items())
    note = f"Logged velocities are not used, and the speed is taken from the positions: {reasons}."
    return [note] if unused else []


def about_smoothing(
    times: Array, clock: Array, positions: Array, motions: Sequence[JointMotion], joints: Sequence[Joint]
) -> list[str]:
    """Return what `smooth: auto` changed in the rows `times` (N,) and `positions` (N, n)."""
    notes, changes = [], []
    if clock is not times:
        moved = 1e3 * np.abs(clock - times).max()
        notes.append(
            f"smooth: auto took the jitter out of the time stamps, and moved none by over {moved:.2g} ms."
        )
    for j, (q, each) in enumerate(zip(positions.T, motions, strict=True)):
        if (change := np.abs(each.positions - q).max()) or (clock is not times and np.ptp(q)):
            slides = joints[j].kind == "prismatic"
            peaks = np.abs(divided(times, q, 1)).max(), each.knots.peaks().max()
            old, new = (amount(peak, prismatic=slides, per="/s") for peak in peaks)
            changes.append(f"{joints[j].name} by {amount(change, prismatic=slides)}, from {old} to {new}")
    if not changes:
        return ["smooth: auto found no noise or rounding to take out, and changed nothing."]
    what = "smooth: auto took out noise and rounding. The greatest change of position, and that of peak speed, is"
    return [*notes, f"{what}: {'; '.join(changes)}."]
