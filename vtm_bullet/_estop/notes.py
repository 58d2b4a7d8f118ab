"""What a reader must know before trusting a study's figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._common.errors import listed
from .._model.model import robot_of
from .._simulate.run import simulate
from .cell.devices import ARM, COARSEST, FINEST, STEP
from .cell.notes import cell_notes
from .motion.cycle import ProgramCycle
from .motion.trajectory import origin_of
from .search.batches import sweepable
from .search.further import covers_zones
from .search.space import Space
from .stops.ramp import weakest_drive
from .stops.rows import FLAGS, Row, origin, stop_of
from .stops.stop import scenario_of
from .study.arm import StudiedArm
from .study.keys import searched_categories, searched_faults, zones_of
from .study.program import Program
from .study.sections import STUDIED_LAWS, Limits, Separation, extensions

if TYPE_CHECKING:
    from .search.findings import Finding

IDEAL = (
    "THESE DISTANCES ARE NOT SAFE ONES. The brakes of {} are ideal locks, which stop a joint in an instant. "
    "A real brake lets the tool travel several times as far."
)
SPEED_SLACK = 1.02


def notes(arm: StudiedArm) -> list[str]:
    """Return the cautions that apply to this study, the gravest first."""
    study, urdf = arm.study, robot_of(arm.study.model)
    driven = {name: arm.axes[name].given for name in arm.driven}
    about_joints = {
        IDEAL: arm.ideal_locks,
        "No rotor inertia is given for {}. Without it a geared joint can seem to stop far too soon.": [
            name for name, axis in driven.items() if axis.rotor_inertia is None and axis.motor_inertia is None
        ],
        "The brakes of {} have no delay. Data sheets give it as t11.": [
            name for name, brake in arm.brakes.items() if not brake.delay
        ],
        "There is no brake on {}.": [name for name in driven if name not in arm.brakes],
        "The URDF's friction and damping of {} are left out, since they would shorten the stops. "
        "Give them in the study to count them.": [
            name
            for name, axis in driven.items()
            if any(getattr(urdf.joint(name), law) and not getattr(axis, law) for law in STUDIED_LAWS)
        ],
    }
    found = [text.format(", ".join(names)) for text, names in about_joints.items() if names]
    if study.payload is None:
        found.append("The arm carries no payload.")
    if study.limits == Limits() and not study.safeguards:
        found.append("The study states no limits on time or distance, so a pass says little.")
    return [
        *found,
        *_about_times(arm),
        *_about_tool(arm),
        *_about_program(arm),
        *cell_notes(arm),
        *_about_device(study.separation),
        *study.model.warnings,
    ]


def about_table(arm: StudiedArm, rows: Sequence[Row]) -> list[str]:
    """Return which extensions the table had to leave out, and which stops it had to start earlier."""
    shown = {(row.joint, row.extension) for row in rows}
    tried = extensions(arm.study.table) if arm.study.table else ()
    left = [f"{e:.0%}" for e in tried if any((joint, e) not in shown for joint in arm.table_joints)]
    found = []
    if left:
        found.append(
            f"The table leaves out {' and '.join(left)} extension, since the main axes do not fold the arm so far. "
            "table.poses can give such a pose."
        )
    for how, which in {
        "it starts earlier and passes through that pose": [row.id for row in rows if stop_of(row).backed],
        "it runs on past the limit, which an earlier start would flatter,": [
            row.id for row in rows if stop_of(row).changes
        ],
    }.items():
        if which:
            found.append(
                f"From the table's pose the axis would meet its limit, so {how} in {listed(which, most=3)}. "
                "Check that your program leaves such room."
            )
    return found


def about_flagged(arm: StudiedArm, rows: Sequence[Row]) -> list[str]:
    """Return, for the first stop with each flag, which joints cause it and what to look at."""
    found = []
    for status in FLAGS:
        if (row := next((row for row in rows if row.status == status), None)) is None:
            continue
        if status == "overload":
            found.append(
                f"In {row.id}, no ramp within the duration keeps every drive within its drive_torque and "
                f"deceleration. {weakest_drive(arm, stop_of(row))} falls shortest."
            )
            continue
        result = simulate(
            scenario_of(arm, stop_of(row)), engine="standalone", record_every=0, until_rest=True
        )
        if hit := next((event for event in result.events if event.kind == "limit"), None):
            cause = f"{hit.joint} meets its limit after {hit.time:.3g} s"
            room = {"table": "table.poses", "search": f"position.{hit.joint} in search.vary"}.get(origin(row))
            advice = "Check its brake" + (f", or leave it more room with {room}" if room else "")
        else:
            fastest = result.joints[int(np.abs(result.velocity[-1]).argmax())]
            cause, advice = f"{fastest} still moves after {arm.study.duration:g} s", "Check its brake"
        if row.failed_brake:
            advice = f'With "{origin(row)}.failed_brakes: report", such stops do not count for the verdict'
        found.append(f"In {row.id}, {cause}. {advice}.")
    return found


def about_search(space: Space, findings: Sequence[Finding]) -> list[str]:
    """Return what a reader must know about the search."""
    study, found = space.arm.study, []
    if left := [str(each) for each in study.categories if each not in searched_categories(study)]:
        found.append(f"The search leaves out category {' and '.join(left)}.")
    speeds = {x.key.removeprefix("velocity."): max(-x.low, x.high) for x in space.variables}
    share = max(speeds[name] / space.arm.axes[name].speed for name in space.arm.driven)
    if 0 < share < 0.9:
        hint = "" if "%" in repr(space.search.vary) else " A bare number is SI, not a share."
        found.append(f"The search tries no joint above {share:.0%} of its full speed.{hint}")
    if unbounded := space.unbounded:
        found.append(
            f"The search starts {', '.join(unbounded)} anywhere within the limits, and lets a stop run on past "
            "them. To have the limits judged, give the working range as position.JOINT in search.vary."
        )
    if zones_of(study) and not covers_zones(space):
        found.append(
            "The search's own poses are not checked against the keep-out zones, since they may lie anywhere. "
            "To have them checked, give every joint's working range as position.JOINT in search.vary."
        )
    if covers_zones(space) or (searched_faults(study) != "skip" and space.arm.brakes):
        found.append(
            "The search tries failed brakes and zones with a few samples and a short climb, so worse stops may "
            "exist. Its odds and its highest speed are with all brakes working, and without the zones."
        )
    if any(not each.compiled for each in findings):
        unswept = [each.key for each in space.variables if not sweepable(space.arm, each.key)]
        cause = f"varying {', '.join(unswept)}" if unswept else "this arm's joints or locks"
        found.append(f"The search ran its stops one by one: compiled code cannot model {cause}.")
    found += [
        f"Category {each.category} was searched with only {each.samples} samples and a short climb, "
        "so worse stops may well exist."
        for each in findings
        if not each.compiled
    ]
    return found


def _about_times(arm: StudiedArm) -> list[str]:
    """Say what a fit left open, and where the study's ramp or settling time has no effect."""
    study, found = arm.study, []
    if fit := study.published:
        found.append(f"The study was fitted to {fit.table}. Only extrapolated: {' '.join(fit.extrapolated)}")
    axes = [arm.axes[name] for name in arm.stopped((1, 2))]
    if (
        axes
        and (study.ramp_time or 0.0) > max(axis.ramp_time or 0.0 for axis in axes)
        and not study.published
    ):
        found.append(
            "The study's ramp_time is not used, since every joint that is stopped has a shorter one."
        )
    if fit and axes and (study.ramp_time or 0.0) > fit.figures.get("ramp_time", 0.0):
        own = [name for name in arm.stopped((1, 2)) if arm.axes[name].ramp_time != study.ramp_time]
        if own:
            found.append(f"The study's ramp_time does not apply to {listed(own)}, which have their own.")
    settling = [max(arm.axes[name].settling_times) for name in arm.stopped(study.categories)]
    if settling and isinstance(study.settling_time, float) and study.settling_time > min(settling):
        found.append("The study's settling_time does not apply to the joints that have a shorter one.")
    if isinstance(study.settling_time, Mapping):
        unnamed = (c for c in study.categories if c not in study.settling_time)
        if bare := [str(c) for c in unnamed if not any(axis.settling_times[c] for axis in arm.axes.values())]:
            found.append(
                f"The settling_time leaves out category {' and '.join(bare)}, so nothing is added there."
            )
    return found


def _about_tool(arm: StudiedArm) -> list[str]:
    """Say so if the point whose travel is reported is plainly not the arm's outermost."""
    study, model, tool, payload = arm.study, arm.robot, arm.tool, arm.study.payload
    body, parents = model.frame(tool).body, model.tree().parent
    found = []
    # Joint j carries body j + 1.
    beyond = [
        name for j, name in enumerate(model.joint_names) if parents[j + 1] == body and name in arm.driven
    ]
    if beyond:
        found.append(
            f"The tool point is on {tool}, and the arm goes on through {', '.join(beyond)}. What lies beyond may "
            "travel farther: name the last link as tool."
        )
    # A body's z is its joint's axis.
    last, (x, y, _) = model.movable[body - 1], model.frame(tool).point(study.tool_point)
    if last.name in arm.main_axes and last.kind != "prismatic" and np.hypot(x, y) < 1e-9:
        found.append(
            f"The tool point lies on the axis of {last.name}, so the swing of {tool} is not in the tool's travel. "
            "Give its outermost point as tool_point."
        )
    elif payload and payload.link == tool and any(payload.center) and not any(study.tool_point):
        found.append(
            f"Tool travel is that of the origin of {tool}, but the payload reaches farther out. "
            "Give its outermost point as tool_point."
        )
    return found


def _about_device(given: Separation | None) -> list[str]:
    """Say which devices the stated intrusion suits, where it does not suit all."""
    if given is None or given.intrusion >= STEP or given.device in ("light_curtain", "beams"):
        return []
    stated = f"An intrusion of {1e3 * given.intrusion:g} mm"
    if given.device or given.intrusion >= ARM:
        return [
            f"{stated} is less than the {1e3 * STEP:g} mm that the 2024 edition of ISO 13855 asks for a scanner."
        ]
    resolution = min(FINEST + given.intrusion / 8, COARSEST)
    return [
        f"{stated} suits only a light curtain with a resolution of {int(1e3 * resolution + 1e-6)} mm or finer. "
        "Name separation.device to have it checked."
    ]


def _beyond_drives(arm: StudiedArm, program: Program) -> list[str]:
    """Return the joints whose drives cannot follow the program."""
    cycle, peaks = ProgramCycle(arm, program), np.zeros(len(arm.driven))
    for phase in cycle.phases:
        path = cycle.path(phase)[:-1]
        if len(path):
            q, v, a = cycle.trajectory.at(path[:: 1 + len(path) // 2000])
            torque = arm.drive_torque(phase.load, q, v, a, np.sign(v)) @ arm.coupling
            peaks = np.maximum(peaks, np.abs(torque).max(axis=0))
    return [name for name, peak in zip(arm.driven, peaks, strict=True) if peak > arm.axes[name].drive_torque]


def _about_program(arm: StudiedArm) -> list[str]:
    study = arm.study
    if not study.program:
        alone = "The table moves one axis at a time. Several axes together can carry the tool much farther."
        return [] if study.search else [alone]
    trajectory = study.program.trajectory
    v = trajectory.at(trajectory.times)[1] * (study.program.speed or 1.0)
    speeds = dict(zip(study.model.joints, np.abs(v).T, strict=True))
    found = list(origin_of(trajectory).notes)
    if fast := [name for name in arm.driven if speeds[name].max() > SPEED_SLACK * arm.axes[name].speed]:
        advice = "Check its units" + ("" if study.program.moves else ", and give noise smooth: auto")
        found.append(f"The program exceeds the speed of {', '.join(fast)}. {advice}.")
    if study.program.moves and (beyond := _beyond_drives(arm, study.program)):
        found.append(
            f"The moves ask more than the drive_torque of {listed(beyond)}, so the arm cannot run them as written."
        )
    if np.abs(v[-1]).max() > 0.05 * np.abs(v).max():
        found.append("The program ends in motion, and is taken to go on at its last speed.")
    if study.program.failed_brakes != "judge":
        how = "reported, but do not count" if study.program.failed_brakes == "report" else "not tried"
        found.append(f"Stops with a failed brake are {how} for the verdict.")
    return found
