"""What a reader must know before trusting a study's figures."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._model.model import robot_of
from .._scenario.scenario import tool_link
from .._simulate.run import simulate
from .stops.ramp import weakest_drive
from .stops.rows import FLAGS, Row
from .stops.stop import scenario_of
from .study.arm import Arm
from .study.study import Study

IDEAL = (
    "THESE DISTANCES ARE NOT SAFE ONES. The brakes of {} are ideal locks, which stop a joint in an instant. "
    "A real brake lets the tool travel several times as far."
)
SPEED_SLACK = 1.02


def notes(study: Study) -> list[str]:
    """Return the cautions that apply to this study, the gravest first."""
    joints = {joint.name: joint for joint in robot_of(study.model).movable}
    driven = {name: study._axis(name) for name in study._driven}
    about_joints = {
        IDEAL: ideal_locks(study),
        "No rotor inertia is given for {}. Without it a geared joint can seem to stop far too soon.": [
            name for name, axis in driven.items() if axis.rotor_inertia is None and axis.motor_inertia is None
        ],
        "The brakes of {} have no delay. Data sheets give it as t11.": [
            name for name, brake in study._brakes.items() if not brake.delay
        ],
        "There is no brake on {}.": [name for name in driven if name not in study._brakes],
        "The URDF's friction and damping of {} are left out, since they would shorten the stops. "
        "Give them in the study to count them.": [
            name
            for name, axis in driven.items()
            if (joints[name].friction and not axis.friction) or (joints[name].damping and not axis.damping)
        ],
    }
    found = [text.format(", ".join(names)) for text, names in about_joints.items() if names]
    if study.payload is None:
        found.append("The arm carries no payload.")
    if not any(each is not None for each in vars(study.limits).values()):
        found.append("The study states no limits on time or distance, so a pass says little.")
    return [*found, *_about_tool(study), *_about_program(study), *_about_zones(study), *study.model.warnings]


def about_table(study: Study, rows: Sequence[Row]) -> list[str]:
    """Return which extensions the table had to leave out."""
    shown = {(row.joint, row.extension) for row in rows}
    tried = study.table.tried if study.table else ()
    left = [f"{e:.0%}" for e in tried if any((joint, e) not in shown for joint in study._table_joints)]
    if not left:
        return []
    return [
        f"The table leaves out {' and '.join(left)} extension, since the main axes do not fold the arm so far. "
        "table.poses can give such a pose."
    ]


def about_flagged(arm: Arm, rows: Sequence[Row]) -> list[str]:
    """Return, for the first stop with each flag, which joints cause it and what to look at."""
    found = []
    for status in FLAGS:
        if (row := next((row for row in rows if row.status == status), None)) is None:
            continue
        if status == "overload":
            found.append(
                f"In {row.id}, no ramp within the duration keeps every drive within its drive_torque and "
                f"deceleration. {weakest_drive(arm, row._stop)} falls shortest."
            )
            continue
        result = simulate(scenario_of(arm, row._stop), engine="standalone", record_every=0, until_rest=True)
        if hit := next((event for event in result.events if event.kind == "limit"), None):
            cause = f"{hit.joint} meets its limit after {hit.time:.3g} s"
            room = {"table": "table.poses", "search": f"position.{hit.joint} in search.vary"}.get(row._kind)
            advice = "Check its brake" + (f", or leave it more room with {room}" if room else "")
        else:
            fastest = result.joints[int(np.abs(result.velocity[-1]).argmax())]
            cause, advice = f"{fastest} still moves after {arm.study.duration:g} s", "Check its brake"
        if row.failed_brake:
            advice = 'With "program.failed_brakes: report", such stops do not count for the verdict'
        found.append(f"In {row.id}, {cause}. {advice}.")
    return found


def ideal_locks(study: Study) -> list[str]:
    """Return the joints whose brakes are ideal locks."""
    return [name for name, brake in study._brakes.items() if brake.torque is None]


def _about_tool(study: Study) -> list[str]:
    """Say so if the point whose travel is reported is plainly not the arm's outermost."""
    model, tool, payload = robot_of(study.model), tool_link(study._standing), study.payload
    body, parents = model.frame(tool).body, model.tree().parent
    found = []
    # Joint j carries body j + 1.
    beyond = [
        name for j, name in enumerate(model.joint_names) if parents[j + 1] == body and name in study._driven
    ]
    if beyond:
        found.append(
            f"The tool point is on {tool}, and the arm goes on through {', '.join(beyond)}. What lies beyond may "
            "travel farther: name the last link as tool."
        )
    # A body's z is its joint's axis.
    last, (x, y, _) = model.movable[body - 1], model.frame(tool).point(study.tool_point)
    if last.name in study._main_axes and last.kind != "prismatic" and np.hypot(x, y) < 1e-9:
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


def _about_zones(study: Study) -> list[str]:
    """Say what could enter a keep-out zone unseen."""
    zones = study.program.keep_out if study.program else {}
    found = [
        f"The zone {name} is not checked against {', '.join(zone.ignore)}"
        + (", nor against the tool." if tool_link(study._standing) in zone.ignore else ".")
        for name, zone in zones.items()
        if zone.ignore
    ]
    if zones and study.payload and not study.program.tool_radius:
        found.append("The payload has no shape in the check of zones. Give its size as program.tool_radius.")
    return found


def _about_program(study: Study) -> list[str]:
    if not study.program:
        alone = "The table moves one axis at a time. Several axes together can carry the tool much farther."
        return [] if study.search else [alone]
    trajectory = study.program.trajectory
    _, v, _ = trajectory.at(trajectory.times)
    speeds = dict(zip(study.model.joints, np.abs(v).T, strict=True))
    found = []
    if fast := [name for name in study._driven if speeds[name].max() > SPEED_SLACK * study._speed(name)]:
        found.append(
            f"The program exceeds the speed of {', '.join(fast)}. Check its units, and smooth any noise."
        )
    if np.abs(v[-1]).max() > 0.05 * np.abs(v).max():
        found.append("The program ends in motion, and is taken to go on at its last speed.")
    if study.program.failed_brakes != "judge":
        how = "reported, but do not count" if study.program.failed_brakes == "report" else "not tried"
        found.append(f"Stops with a failed brake are {how} for the verdict.")
    return found
