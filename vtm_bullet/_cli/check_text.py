"""What `vtm-bullet check` prints for a person."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from .._bullet.view.parts import body_of
from .._model.commands import TESTS, TOUCHES, Command, Condition
from .._model.forest import spans
from .._model.model import robot_of
from .._model.parts import Joint
from .._model.robot import Robot
from .._model.switches import SWITCHES, Switch
from .._physics.joint_laws import LAW_PARAMETERS
from .._scenario.body import Body
from .._scenario.scenario import Scenario, equipped_robot, forest_of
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
    """Print a scenario's bodies, timing, payload, switches and conditions."""
    print_robot(robot_of(scenario.model), equipped_robot(scenario))
    forest = forest_of(scenario)
    for span in spans(forest, scenario.base.floating)[1:]:
        body = scenario.bodies[span.name]
        print(f'\nbody "{span.name}", {"floating" if body.base.floating else "fixed"}, is ', end="")
        print_robot(robot_of(body.model), body_of(forest, span))
        _print_payload(body)
    timing = f"{scenario.duration:g} s in steps of {scenario.step * 1e3:g} ms"
    base = "floating" if scenario.base.floating else "fixed"
    print(f"\n{timing}, {base} base, {_counted(len(scenario.commands), 'command')}")
    _print_payload(scenario)
    if scenario.ground is not None:
        print(f"ground at {scenario.ground:g} m")
    if scenario.bodies:
        collide = scenario.contacts or scenario.ground is not None
        print(f"the bodies {'collide with' if collide else 'pass through'} each other")
    if scenario.switches:
        print(f"switches: {', '.join(scenario.switches)}\n")
        rows = [_switch_row(name, switch) for name, switch in scenario.switches.items()]
        print_table(("switch", "type", "acts on", "also"), rows, align="<<<<")
    if watched := [
        _condition(each, each.when) for each in scenario.commands if isinstance(each.when, Condition)
    ]:
        print("", *watched, sep="\n")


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


def _print_payload(scenario: Scenario | Body) -> None:
    if scenario.payload:
        print(f"payload: {scenario.payload.mass:g} kg on {scenario.payload.link}")


def _row(joint: Joint) -> tuple[str, str, str, str]:
    scale, unit = (1.0, "m") if joint.kind == "prismatic" else (math.degrees(1), "deg")
    limits = f"{joint.lower * scale:.5g} to {joint.upper * scale:.5g} {unit}" if joint.limited else "none"
    settings = ("rotor_inertia", *LAW_PARAMETERS, "restitution")
    notes = [f"{name} {getattr(joint, name):g}" for name in settings if getattr(joint, name)]
    if joint.balancer:
        (first, _), *_, (last, _) = joint.balancer
        notes.append(f"balancer from {first * scale:.5g} to {last * scale:.5g} {unit}")
    if joint.mimic:
        notes.append(f"mimics {joint.mimic.joint} times {joint.mimic.multiplier:g}")
    return joint.name, joint.kind, limits, ", ".join(notes)


def _switch_row(name: str, switch: Switch) -> tuple[str, str, str, str]:
    given = vars(switch)
    kind = next(kind for kind, each in SWITCHES.items() if isinstance(switch, each))
    parts = " to ".join(given[key] for key in ("joint", "link", "to") if given.get(key))
    settings = ("torque", "ratio", "direction", "break_force", "break_torque")
    notes = [f"{key} {given[key]:g}" for key in settings if given.get(key) is not None]
    return name, kind, parts, ", ".join(notes + ["engaged"] * switch.engaged)


def _condition(command: Command, when: Condition) -> str:
    words = [when.joint] if when.joint else []
    for key in (*TESTS, *TOUCHES, "against"):
        if (value := getattr(when, key)) is not None:
            words.append(f"{key} {value:g}" if key in TESTS else f"{key} {value}")
    start = f", from {command.at:g} s" if command.at else ""
    return f"{command.action} {command.switch} {'whenever' if command.repeat else 'when'} {' '.join(words)}{start}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
