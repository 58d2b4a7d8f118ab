"""The one place that decides which doubts a study has, and which of them are open."""

from __future__ import annotations

from collections.abc import Sequence

from ..study.arm import StudiedArm
from ..study.keys import StudyKeys, zones_of
from .device import device_doubts, safeguard_doubts
from .doubt import Doubt
from .extrapolated import extrapolation_doubts
from .implausible import implausible_doubts
from .masses import mass_doubts
from .pace import pace_doubts
from .ramp import ramp_doubts
from .sampling import sampling_doubts
from .scale import Scale
from .shapes import shape_doubts


def doubts(arm: StudiedArm) -> list[Doubt]:
    """Return every doubt that needs no stop to be run, accepted or not."""
    program, separation = arm.study.program, arm.study.separation
    scale = Scale(arm)
    pace = list(pace_doubts(arm, program)) if program and not program.moves else []
    return [
        *implausible_doubts(arm, scale),
        *mass_doubts(arm, scale),
        *(shape_doubts(arm, scale) if zones_of(arm.study) or arm.study.safeguards else ()),
        *ramp_doubts(arm),
        *(extrapolation_doubts(arm, arm.study.published) if arm.study.published else ()),
        # Rows in a wrong unit seem too coarse too, and the advice for that would mislead.
        *(pace if pace and "implausible" not in arm.study.accept else [*pace, *sampling_doubts(arm)]),
        *(device_doubts(separation) if separation else ()),
        *(each for name, guard in arm.study.safeguards.items() for each in safeguard_doubts(name, guard)),
    ]


def still_open(study: StudyKeys, found: Sequence[Doubt]) -> list[Doubt]:
    """Return the doubts that the study does not accept."""
    return [each for each in found if each.kind not in study.accept]


def about_doubts(study: StudyKeys, found: Sequence[Doubt]) -> list[str]:
    """Return the notes: each open doubt's message, then what was accepted, and why."""
    notes = [each.message for each in still_open(study, found)]
    for kind, reason in study.accept.items():
        closed = [f'{each.message} The study accepts this: "{reason}"' for each in found if each.kind == kind]
        notes += closed or [f'accept.{kind} ("{reason}") closes nothing, since there is no such doubt.']
    return notes
