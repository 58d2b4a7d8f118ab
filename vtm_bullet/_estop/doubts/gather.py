"""The one place that decides which doubts a study has, and which of them are open."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..._common.errors import listed
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys
from .doubt import Doubt


def doubts(arm: StudiedArm) -> list[Doubt]:
    """Return every doubt, accepted or not. None of them needs a stop to be run."""
    return [*_ramp_doubts(arm)]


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


def _ramp_doubts(arm: StudiedArm) -> Iterator[Doubt]:
    study = arm.study
    moved = set(arm.table_joints if study.table else ())
    if study.search and max(study.search.categories or study.categories):
        moved |= set(arm.driven)
    if study.program:
        positions = study.program.trajectory.positions
        moved |= {
            name for name, q in zip(arm.robot.joint_names, positions.T, strict=True) if q.min() < q.max()
        }
    axes = {name: arm.axes[name] for name in arm.driven if name in moved}
    bare = [name for name, axis in axes.items() if not axis.ramp_time and axis.deceleration == math.inf]
    if bare and max(study.categories) > 0:
        yield Doubt(
            "ramp",
            "ramp_time",
            f"No ramp_time or deceleration is given for {listed(bare)}, so a driven stop is as hard as the drives "
            "can make it. Real controllers stop far more gently. Give ramp_time, or each joint's deceleration, "
            "or fit them to the maker's stopping table with: vtm-bullet fit STUDY --published TABLE",
        )
