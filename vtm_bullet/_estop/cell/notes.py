"""What a reader must know about a study's shapes, zones and safeguards."""

from __future__ import annotations

import numpy as np

from ..._common.errors import FieldError, listed
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys, zones_of
from ..study.safeguards import is_level
from .bodies import all_forms, has_size, link_solids, sphere_zones, tool_radius
from .devices import CRAWLING


def cell_notes(arm: StudiedArm) -> list[str]:
    """Return the cautions about the cell."""
    return [*_about_safeguards(arm.study), *_about_shapes(arm)]


def _about_shapes(arm: StudiedArm) -> list[str]:
    """Say what could go farther, or enter a zone, unseen."""
    study, radius = arm.study, tool_radius(arm.study)
    found = [
        f"The zone {name} is not checked against {', '.join(zone.ignore)}"
        + (", nor against the tool." if name not in sphere_zones(arm) else ".")
        for name, zone in zones_of(study).items()
        if zone.ignore
    ]
    try:
        lacking = link_solids(arm)[1]
    except FieldError:  # A run has refused this already, but `check` goes on.
        lacking = []
    if lacking and (study.limits.distance or study.separation or study.program):
        found.append(
            f"There is no collision shape that can be used for {listed(lacking)}. Travel counts only the origin and "
            "the centre of mass there, and no envelope holds them."
        )
    if not (zones_of(study) or study.safeguards):
        return found
    if study.payload and not has_size(study):
        found.append("The payload has no shape in the cell. Give payload.shape, or a program.tool_radius.")
    bare = not arm.robot.links[arm.robot.link_index(arm.tool)].collisions
    if bare and not all_forms(study) and (gap := np.linalg.norm(study.tool_point) - radius) > 0.05:
        found.append(
            f"The {1e3 * gap:.0f} mm between {arm.tool} and the tool's sphere are not checked against the zones. "
            "Give that link a collision shape, or a sphere that reaches it."
        )
    return found


def _about_safeguards(study: StudyKeys) -> list[str]:
    """Say what each distance rests on."""
    guards = study.safeguards.items()
    cautions = {
        "The distance of {} counts from the program's own sweep. That holds only if safety-rated limits keep the "
        "arm to this program's space and speed; without them the hazard is all that it can reach.": [
            name for name, guard in guards if guard.hazard == "program"
        ],
        "Reaching over, under or around {} is not checked. If that needs a greater D, give it as intrusion.": [
            name for name, guard in guards if not is_level(guard) and guard.intrusion is None
        ],
        "The D of {} is the study's own figure, and was not checked against reaching over, under or around.": [
            name for name, guard in guards if guard.intrusion is not None
        ],
        "The field of {} lies so high that a person may get under it.": [
            name for name, guard in guards if (guard.height or 0.0) > CRAWLING[guard.edition] + 1e-9
        ],
        "Without both height and resolution, it is not checked that {} finds a leg.": [
            name for name, guard in guards if is_level(guard) and None in (guard.height, guard.resolution)
        ],
        "There is no margin for {}. A scanner's maker asks for one, often 100 mm.": [
            name for name, guard in guards if guard.type == "scanner" and not guard.margin
        ],
    }
    found = [text.format(", ".join(names)) for text, names in cautions.items() if names]
    if guards:
        found.append(
            "It is not checked that fences close the ways around the safeguards, or that nobody stays inside."
        )
    return found
