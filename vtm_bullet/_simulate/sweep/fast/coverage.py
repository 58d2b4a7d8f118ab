"""What the fast path models. A scenario with anything else takes the general path.

Every field of the classes below is on one of the two lists, and a test holds that. One on neither counts as
not modelled, so a new effect is slow until it is listed, and never ignored.
"""

from __future__ import annotations

from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from ...._model.commands import Command
from ...._model.drives import Drive, TorqueTable
from ...._model.mounting import Base, Payload
from ...._model.parts import Joint, Link
from ...._model.switches import Brake, Switch
from ...._scenario.scenario import Scenario, equipped_robot

# The code grows with the cube of the joints' number.
MAX_JOINTS = 16
MAX_DRIVE_RAMPS = 4

# Modelled, or of no effect on a stop. A stop that meets a limit has no figures, whatever its restitution.
MODELLED: dict[type, str] = {
    Scenario: "model duration step gravity base q v switches commands drives tool tool_point payload "
    "rotor_inertia damping friction stiffness rest balancer restitution limits regimes actuated plane "
    "description source",
    Base: "position orientation rpy",
    Payload: "link mass center inertia",
    Link: "name parent joint mass center inertia visuals collisions contact unread",
    Joint: "name kind position rotation axis lower upper effort speed deceleration jerk damping friction "
    "rotor_inertia restitution stiffness rest balancer",
    Brake: "joint torque holding_torque delay rise speed_curve engaged release_time channel",
    Command: "at action switch",
    TorqueTable: "times torques",
}
# Modelled only while they keep their defaults.
GENERAL_ONLY: dict[type, str] = {
    Scenario: "ground bodies contacts",
    Base: "floating velocity angular_velocity",
    Joint: "mimic",
    Brake: "break_force break_torque",
    Command: "when repeat",
    TorqueTable: "interpolation",
}


def unmodelled(scenario: Scenario) -> list[str]:
    """Return what in a scenario needs the general path."""
    robot, switches, commands = equipped_robot(scenario), used_switches(scenario).values(), scenario.commands
    parts: list[object] = [scenario, scenario.base, scenario.payload, *robot.links, *robot.movable]
    parts += [*switches, *commands]
    parts += [drive for drive in scenario.drives.values() if not isinstance(drive, float)]
    brakes = [each for each in switches if isinstance(each, Brake)]
    combinations = {
        "a defect in the URDF": bool(robot.defects),
        f"no joint, or over {MAX_JOINTS}": not 0 < len(robot.movable) <= MAX_JOINTS,
        "an ideal lock that closes": any(each.torque is None and not each.engaged for each in brakes),
        "two brakes on a joint": len({brake.joint for brake in brakes}) < len(brakes),
        "a release": any(command.action != "engage" for command in commands),
        "two commands to a switch": len({command.switch for command in commands}) < len(commands),
        "a long torque table": any(
            len(drive_ramps(each)) > MAX_DRIVE_RAMPS for each in scenario.drives.values()
        ),
    }
    found = [name for part in parts if part is not None for name in _unlisted(part)]
    return [*dict.fromkeys(found), *(name for name, present in combinations.items() if present)]


def used_switches(scenario: Scenario) -> dict[str, Switch]:
    """Return the switches that act at the start or get a command."""
    asked = {command.switch for command in scenario.commands}
    return {name: switch for name, switch in scenario.switches.items() if switch.engaged or name in asked}


def drive_ramps(drive: Drive) -> list[tuple[float, float, float]]:
    """Return the start, end and size of each change in a drive's torque."""
    if not isinstance(drive, TorqueTable):
        return []
    changes = zip(drive.times, drive.times[1:], np.diff(drive.torques), strict=False)
    return [change for change in changes if change[2]]


def _unlisted(part: Any) -> list[str]:
    """Return a part's fields that are not listed as modelled and differ from their defaults."""
    kind = next((kind for kind in MODELLED if isinstance(part, kind)), None)
    if kind is None:
        return [type(part).__name__]
    listed = MODELLED[kind].split()
    return [
        f"{kind.__name__}.{each.name}"
        for each in fields(part)
        if each.name not in listed
        and getattr(part, each.name)
        != (each.default if each.default_factory is MISSING else each.default_factory())
    ]
