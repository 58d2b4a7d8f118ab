"""Stops that a log marks as made by the drives. They say nothing about a brake."""

from __future__ import annotations

from collections.abc import Sequence

from ..._common.errors import InputError
from ..motion.reading.safety_codes import described
from .recorded import Recorded

ADVICE = "Only a stop of category 0 shows a brake; a UR marks one with code 8 or 9."


def driven_notes(stops: Sequence[Recorded]) -> list[str]:
    """Return a note for each kind of driven stop among `stops`."""
    return [f"Left out: {what} {ADVICE}" for what in _kinds(stops)]


def braked(stops: Sequence[Recorded]) -> list[Recorded]:
    """Return the stops that are not marked as driven, refusing logs that have no other."""
    if found := [stop for stop in stops if stop.driven is None]:
        return found
    raise InputError(
        f"{stops[0].log.file}: no stop can calibrate a brake. There is only {' Also '.join(_kinds(stops))} {ADVICE}"
    )


def _kinds(stops: Sequence[Recorded]) -> list[str]:
    kinds = []
    for code in sorted({stop.driven for stop in stops if stop.driven is not None}):
        alike = [stop for stop in stops if stop.driven == code]
        first, ramp = alike[0], max(stop.log.time[stop.rest] - stop.slowing for stop in alike)
        more = f" and {len(alike) - 1} more like it" if len(alike) > 1 else ""
        kinds.append(
            f"the stop at {first.log.file.name}:{first.log.lines[first.start]}{more} ({described(code)}), which the "
            f"drives made, in category 1 or 2. They slowed the arm for up to {1e3 * ramp:.0f} ms, a hint for ramp_time."
        )
    return kinds
