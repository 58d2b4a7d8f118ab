"""What a fit to a published table leaves open, in words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...._common.errors import listed
from ...notes import about_flagged
from ...study.arm import StudiedArm
from ...study.keys import CATEGORIES
from ...study.sections import THIRDS, extensions
from .brakes import FittedBrakes
from .grid import NOTABLE, Modelled
from .marks import FittedInput
from .paper import PaperRow


def extrapolated(arm: StudiedArm, rows: Sequence[PaperRow]) -> list[str]:
    """Return the categories, axes, speeds, loads and extensions that have no row."""
    table, found = arm.study.table, []
    assert table
    levels = {
        "speed": {*table.speeds, *THIRDS},
        "load": {*arm.table_loads, *(THIRDS if arm.study.payload else ())},
        "extension": {*extensions(table), *THIRDS},
    }
    for category in CATEGORIES:
        given = [row for row in rows if row.category == category]
        if not given:
            found.append(f"Category {category}: every stop.")
            continue
        gaps: dict[str, list[str]] = {}
        for joint in arm.driven:
            own = [row for row in given if row.joint == joint]
            seen = {name: {getattr(row, name) for row in own} for name in levels}
            parts = [
                f"{name} {', '.join(f'{100 * each:g}%' for each in sorted(left))}"
                for name, every in levels.items()
                if (left := every - seen[name])
            ]
            speeds, loads, reaches = map(len, seen.values())
            if len({(row.speed, row.load, row.extension) for row in own}) < speeds * loads * reaches:
                parts.append("the combinations of speed, load and extension that have no row")
            gaps.setdefault("; ".join(parts) if own else "every stop", []).append(joint)
        found += [f"Category {category}, {', '.join(joints)}: {gap}." for gap, joints in gaps.items() if gap]
    return [*found, "Stops in other poses than the table's, and with several axes moving."]


def about_uncovered(
    arm: StudiedArm, rows: Sequence[PaperRow], stops: Mapping[PaperRow, Modelled]
) -> list[str]:
    """Return why rows have no figures in the model."""
    found = []
    if beyond := sorted({row.extension for row in rows if row not in stops}):
        found.append(
            f"The main axes do not fold the arm to {' or '.join(f'{each:.0%}' for each in beyond)} extension. "
            "Give that pose under table.poses, or delete those rows."
        )
    if short := [str(row.line) for row, stop in stops.items() if stop.angle < row.angle]:
        found.append(
            f"No brake is weak enough for line {listed(short)}. Check the row, the joint's friction and its rotor "
            "inertia, or give the maker's pose under table.poses."
        )
    return [*found, *about_flagged(arm, [stop.row for stop in stops.values()])]


def about_brakes(
    arm: StudiedArm, rows: Sequence[PaperRow], found: FittedBrakes, changed: Sequence[FittedInput]
) -> list[str]:
    """Return what had to be assumed about the brakes, and where they cannot be trusted."""
    published = list(dict.fromkeys(row.joint for row in rows if row.category == 0))
    notes = {
        "The brakes of {} are assumed: the table has no category-0 row for them, and the study gave none that "
        "holds the arm. One axis does not predict another's brake.": found.assumed,
        "The rows do not fix the torque of {}: any stronger brake would cover them too, or the study marks a weaker "
        "one. Trust no holding margin, and check the reaction time and the brake's delay and rise.": [
            joint for joint in published if f"{arm.axes[joint].brake_key}.torque" not in found.changes[1]
        ],
        "The sliding torque of {} is below gravity's load in some poses, where a stop may never end. Check the "
        "rotor inertia and the payload.": found.weak,
        "No rotor inertia is given for {}, so category-0 stops with less load or extension than the rows have may "
        "be too short in the model. Give it.": [j for j in published if not arm.axes[j].rotor_inertia],
        "A stopping table gives no holding torque, so a holding margin rests on the assumed {}.": [
            each.key for each in changed if each.key.endswith(".holding_torque")
        ],
        "The rows show that the drives stop harder than their torques allow, so the fit has raised {}. That is "
        "assumed, and rests on the payload being the maker's.": [
            each.key for each in changed if each.key.endswith(".drive_torque")
        ],
        "No torque alone suits the rows, so the fit has also set {}. These are assumed, and need not be the real "
        "ones.": [each.key for each in changed if each.key.endswith((".delay", "_inertia"))],
    }
    return [text.format(listed(list(names))) for text, names in notes.items() if names]


def about_excess(stops: Mapping[PaperRow, Modelled]) -> Iterator[str]:
    """Yield where the model is far longer than the paper, and why that may be."""
    for driven, causes in {
        False: "The reaction time, the brake's delay and rise, or a marked torque may be too cautious; or one "
        "constant torque cannot follow these rows",
        True: "The reaction time, a marked ramp or too low a drive_torque lengthens them; or one ramp cannot follow "
        "these rows",
    }.items():
        long = [
            str(row.line)
            for row, stop in stops.items()
            if bool(row.category) == driven and stop.row.angle and stop.angle > NOTABLE * row.angle
        ]
        if long:
            yield f"The model goes over {NOTABLE - 1:.0%} farther than the paper on line {listed(long)}. {causes}."
