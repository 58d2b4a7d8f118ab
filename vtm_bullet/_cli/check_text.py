"""What `vtm-bullet check` prints for a person."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from .._model.model import robot_of
from .._model.parts import Joint
from .._model.robot import Robot
from .._physics.joint_laws import LAW_PARAMETERS
from .._scenario.scenario import Scenario, equipped_robot
from .output import print_table

if TYPE_CHECKING:
    from .._estop.study.arm import StudiedArm
    from .._rig.settings import Settings


def print_robot(robot: Robot, equipped: Robot) -> None:
    """Print a robot's size, and its joints as `equipped` has them: with a file's rotors and overrides."""
    sizes = f"{_counted(len(robot.joint_names), 'movable joint')}, {_counted(len(robot.link_names), 'link')}"
    print(f'{robot.name}: {sizes}, {robot.mass:.6g} kg, root link "{robot.link_names[0]}"')
    if robot.joint_names:
        print()
        print_table(("joint", "type", "limits", "also"), map(_row, equipped.movable), align="<<<<")


def print_scenario(scenario: Scenario) -> None:
    """Print a scenario's robot, timing, payload and switches."""
    print_robot(robot_of(scenario.model), equipped_robot(scenario))
    timing = f"{scenario.duration:g} s in steps of {scenario.step * 1e3:g} ms"
    base = "floating" if scenario.base.floating else "fixed"
    print(f"\n{timing}, {base} base, {_counted(len(scenario.commands), 'command')}")
    _print_payload(scenario)
    if scenario.switches:
        print(f"switches: {', '.join(scenario.switches)}")


def print_study(arm: StudiedArm) -> None:
    """Print a study's robot, stops, payload and brakes."""
    study = arm.study
    print_robot(robot_of(study.model), arm.robot)
    stops = ", ".join(part for part in ("table", "program", "search") if getattr(study, part))
    categories = ", ".join(map(str, study.categories))
    print(f"\nstudy ({stops}): categories {categories}, reaction time {study.reaction_time * 1e3:g} ms")
    _print_payload(arm.at_rest)
    print(f"brakes: {', '.join(arm.brakes) or 'none'}")


def print_rig(rig: Settings) -> None:
    """Print where a rig is, and its wiring."""
    place = rig.port or f"USB serial number {rig.usb_serial}"
    protocol = "Modbus" if rig.modbus else "vtm-bullet firmware"
    print(f"rig on {place} (not opened): {protocol}, {rig.mode} mode, lease {rig.lease * 1e3:g} ms\n")
    if rig.switches is None:
        print("Switches take channels in the order of the scenario.")
    else:
        rows = [(name, str(wire.channel), wire.unpowered or "") for name, wire in rig.switches.items()]
        print_table(("switch", "channel", "unpowered"), rows, align="<><")
    if rig.simulated_only:
        print(f"simulated only: {', '.join(rig.simulated_only)}")


def print_verdict(warnings: int) -> None:
    """Print the last line."""
    print(f"\n{_counted(warnings, 'warning')}" if warnings else "\nNothing looks wrong.")


def _print_payload(scenario: Scenario) -> None:
    if scenario.payload:
        print(f"payload: {scenario.payload.mass:g} kg on {scenario.payload.link}")


def _row(joint: Joint) -> tuple[str, str, str, str]:
    scale, unit = (1.0, "m") if joint.kind == "prismatic" else (math.degrees(1), "deg")
    limits = f"{joint.lower * scale:.5g} to {joint.upper * scale:.5g} {unit}" if joint.limited else "none"
    settings = ("rotor_inertia", *LAW_PARAMETERS, "restitution")
    notes = [f"{name} {getattr(joint, name):g}" for name in settings if getattr(joint, name)]
    if joint.mimic:
        notes.append(f"mimics {joint.mimic.joint} times {joint.mimic.multiplier:g}")
    return joint.name, joint.kind, limits, ", ".join(notes)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
