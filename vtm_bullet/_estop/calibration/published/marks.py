"""Which of a study's figures are only guesses, and the marks of those that a fit has changed."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...study.arm import StudiedArm
from ...study.inputs import covers, inputs
from ...study.published import Published, shortens
from ...study.study import Study
from .paper import Paper


@dataclass(frozen=True, kw_only=True)
class FittedInput:
    """An input that `fit_published` has set.

    Attributes:
        key: Its dotted key in the study.
        stated: Its value before, in `unit`; None if it had none.
        value: Its value now; None if it was a guess that the table does not bear out.
        unit: An SI unit.
        source: Its mark: "data sheet" if the table's rows fix it, or else "assumed".
    """

    key: str
    stated: float | None
    value: float | None
    unit: str
    source: str


def known_inputs(study: Study) -> dict[str, float]:
    """Return by key the figures marked as measured or from a data sheet. No fit makes those more hopeful."""
    return {each.key: each.value for each in inputs(study) if each.source != "assumed"}


def changed_inputs(before: Study, after: Study, fitted: Collection[str]) -> list[FittedInput]:
    """Return the inputs that differ, and those among the `fitted` keys whose guess was right."""
    old, new = ({each.key: each for each in inputs(study)} for study in (before, after))
    found = []
    for key, each in (new | old).items():
        stated, value = (side[key].value if key in side else None for side in (old, new))
        # A new brake's zeros are defaults, and one settling time gives way to one for each category.
        if (stated or 0) == (value or 0) and not (key in fitted and each.source == "assumed"):
            continue
        if value is not None or not any(covers(key, other) for other in new):
            source = "data sheet" if key in fitted else "assumed"
            found.append(FittedInput(key=key, stated=stated, value=value, unit=each.unit, source=source))
    return found


def with_marks(study: Study, before: Study, changed: Sequence[FittedInput]) -> Study:
    """Return the study with the marks that it had `before`, and those of the changed and the new inputs."""
    keys, earlier = [each.key for each in inputs(study)], {each.key for each in inputs(before)}
    marks = {
        pattern: mark for pattern, mark in before.sources.items() if any(covers(pattern, k) for k in keys)
    }
    # A pattern such as joints.* must not vouch for what the fit has added.
    marks |= {key: "assumed" for key in keys if key not in earlier and any(covers(p, key) for p in marks)}
    return study.with_values({"sources": marks | {e.key: e.source for e in changed if e.value is not None}})


def rounded(value: float, *, up: bool) -> float:
    """Return four digits of a figure that is not negative, rounded to its safe side."""
    if not value:
        return 0.0
    size = 10.0 ** (math.floor(math.log10(value)) - 3)
    return float(f"{(math.ceil if up else math.floor)(round(value / size, 6)) * size:.4g}")


def record(
    study: Study, paper: Paper, changed: Sequence[FittedInput], extrapolated: Sequence[str], name: str
) -> Published:
    """Return what the fitted study must know of its fit, to tell where it goes beyond the rows."""
    arm, guessed = StudiedArm(study), {each.key for each in changed if each.source == "assumed"}
    made_up, sparse = [], []
    for joint, axis in arm.axes.items():
        braked = [row for row in paper.rows if row.joint == joint and not row.category]
        if not braked:
            made_up.append(f"{axis.brake_key}.torque")
        if joint in arm.carriers:
            made_up.append(f"joints.{joint}.ramp_time")
        rotor = axis.rotor_inertia and not any(
            f"joints.{joint}.{k}_inertia" in guessed for k in ("rotor", "motor")
        )
        one_speed = len({r.speed for r in braked}) == 1
        one_load = len({(r.load, r.extension) for r in braked}) == 1
        if (one_speed and not (axis.brake and axis.brake.delay)) or (one_load and not rotor):
            sparse.append(joint)
    speeds = {f"joints.{joint}.speed" for joint in sparse}
    kept = (e for e in inputs(study) if shortens(e.key) or e.key in {"payload.mass", *speeds})
    return Published(
        table=name,
        extrapolated=extrapolated,
        made_up=[key for key in made_up if key in guessed],
        sparse=sparse,
        figures={each.key: each.value for each in kept if each.value and isinstance(each.value, float)},
    )
