"""`vtm-bullet check`: what a URDF, a scenario, a study or a rig file holds, and what looks wrong."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from .._bullet.view.parts import body_of
from .._common.errors import InputError, choices, listed
from .._common.values import Array
from .._formats.kinds import kind_of
from .._formats.yaml_file import read_yaml
from .._model.commands import Condition
from .._model.forest import spans
from .._model.holding import weak_brakes
from .._model.model import robot_of
from .._model.robot import Robot
from .._model.singular import generic_pose, singular_joints
from .._model.switches import Brake, Switch
from .._model.urdf.reader import bundled_models, read_urdf
from .._scenario.body import Body
from .._scenario.bundled import examples, is_robot
from .._scenario.scenario import Scenario, bodies_of, forest_of
from . import check_text
from .arguments import model_options
from .output import Exit, print_json, print_warning


class Inspection(NamedTuple):
    """What a file holds, as JSON and as a function that prints it, and what looks wrong."""

    facts: dict[str, Any]
    show: Callable[[], None]
    warnings: list[str]


def run(arguments: argparse.Namespace) -> Exit:
    """Read the file and report on it. Warnings do not change the exit status."""
    kind = _kind(arguments.file)
    check = {"robot": _robot, "scenario": _scenario, "study": _study, "rig": _rig}[kind]
    facts, show, warnings = check(arguments.file, model_options(arguments))
    if arguments.json:
        print_json({"kind": kind, **facts, "warnings": warnings})
    else:
        show()
        check_text.print_verdict(len(warnings))
    sys.stdout.flush()
    for warning in warnings:
        print_warning(warning)
    return Exit.DONE


def _kind(source: str) -> str:
    if is_robot(source):
        return "robot"
    if os.path.isfile(source) or Path(source).name != source:
        return kind_of(read_yaml(source)) or "scenario"
    if example := examples().get(source):
        return example.kind
    names = [*bundled_models(), *examples()]
    raise InputError(f'"{source}" is neither a file nor a bundled name. {choices(source, names, most=30)}')


def _robot(source: str, options: Mapping[str, Any]) -> Inspection:
    robot = read_urdf(source, **options)
    singular = [f"{robot.source}: {each}" for each in _singular(robot, generic_pose(robot))]
    warnings = [*robot.warnings, *singular, *_pybullet_warnings(robot)]
    return Inspection(_robot_facts(robot), lambda: check_text.print_robot(robot, robot), warnings)


def _scenario(source: str, options: Mapping[str, Any]) -> Inspection:
    scenario = Scenario.load(source, **options)
    own = _motion_warnings(scenario, scenario.switches) + _contact_warnings(scenario)
    if late := [command for command in scenario.commands if command.at > scenario.duration]:
        missed = f'"{late[0].switch}" is to {late[0].action} at {late[0].at:g} s'
        own.append(
            f"the run ends at {scenario.duration:g} s, before {missed}. Check the unit, or run longer."
        )
    robots = dict.fromkeys(robot_of(body.model) for body in bodies_of(scenario).values())
    warnings = [each for robot in robots for each in robot.warnings]
    warnings += [f"{scenario.source}: {each}" for each in own]
    warnings += [each for robot in robots for each in _pybullet_warnings(robot)]
    facts = _loaded_facts(scenario) | {"switches": list(scenario.switches), "duration": scenario.duration}
    if scenario.bodies:
        facts["bodies"] = {name: _loaded_facts(body) for name, body in scenario.bodies.items()}
    if springs := [joint for joint in forest_of(scenario).movable if joint.stiffness]:
        facts["springs"] = {x.name: {"stiffness": x.stiffness, "rest": x.rest} for x in springs}
    if balancers := {x.name: x.balancer for x in forest_of(scenario).movable if x.balancer}:
        facts["balancers"] = balancers
    return Inspection(facts, lambda: check_text.print_scenario(scenario), warnings)


def _study(source: str, options: Mapping[str, Any]) -> Inspection:
    from .._estop.doubts.gather import about_doubts, doubts
    from .._estop.notes import notes
    from .._estop.study.arm import StudiedArm
    from .._estop.study.study import Study

    study = Study.load(source, **options)
    arm = StudiedArm(study)
    own = _motion_warnings(arm.at_rest, arm.brakes)
    own += about_doubts(study, doubts(arm))
    own += [note for note in notes(arm) if note not in study.model.warnings]
    warnings = [*study.model.warnings, *(f"{study.source}: {each}" for each in own)]
    return Inspection(_loaded_facts(arm.at_rest), lambda: check_text.print_study(arm), warnings)


def _rig(source: str, options: Mapping[str, Any]) -> Inspection:
    from .._rig.rig_file import read_rig

    if any(options.values()):
        raise InputError(
            f"{source} is a rig file, which names no robot. Leave out --package-path and --xacro-arg."
        )
    rig, warnings = read_rig(source), []
    if rig.modbus and rig.modbus.watchdog == "none":
        warnings.append(f"{source}: with no watchdog, the brakes stay released if this computer stops.")
    return Inspection({"switches": list(rig.switches or ())}, lambda: check_text.print_rig(rig), warnings)


def _robot_facts(robot: Robot) -> dict[str, Any]:
    return {"name": robot.name, "joints": robot.joint_names, "links": robot.link_names, "mass": robot.mass}


def _loaded_facts(scenario: Scenario | Body) -> dict[str, Any]:
    payload = scenario.payload.mass if scenario.payload else 0.0
    return _robot_facts(robot_of(scenario.model)) | {"payload": payload}


def _motion_warnings(scenario: Scenario, switches: Mapping[str, Switch]) -> list[str]:
    forest, warnings = forest_of(scenario), []
    for span, body in zip(spans(forest, scenario.base.floating), bodies_of(scenario).values(), strict=True):
        robot = replace(body_of(forest, span), defects=robot_of(body.model).defects)
        own = {
            name: x for name, x in switches.items() if isinstance(x, Brake) and x.joint in robot.joint_names
        }
        found = weak_brakes(robot, own, body.q, body.base, scenario.gravity)
        found += _singular(robot, body.q, floating=body.base.floating)
        warnings += [f'in body "{span.name}", {each}' if span.name else each for each in found]
    return warnings


def _contact_warnings(scenario: Scenario) -> list[str]:
    """Return what keeps a condition from ever seeing a contact."""
    conditions = [each.when for each in scenario.commands if isinstance(each.when, Condition)]
    watched = {link for when in conditions for link in (when.touching, when.not_touching) if link}
    if watched and scenario.ground is None and not scenario.contacts:
        return ["a condition waits for a contact, but nothing collides. Give a ground, or `contacts: true`."]
    watched |= {when.against for when in conditions if when.against}
    return [
        f'a condition watches the contacts of link "{link.name}", which has no collision shape. Give it one.'
        for link in forest_of(scenario).links
        if link.name in watched and not link.collisions
    ]


def _singular(robot: Robot, q: Array, *, floating: bool = False) -> list[str]:
    if not (joints := singular_joints(robot, q, floating=floating)):
        return []
    return [
        f"the mass matrix is singular, which forbids a run: no mass resists some motion of {listed(joints)}. "
        "Give the links a mass and an inertia, or the joints a rotor_inertia."
    ]


def _pybullet_warnings(robot: Robot) -> list[str]:
    from .._bullet.bodies import size_warnings
    from .._bullet.loading.meshes import loadable_meshes, mesh_warnings

    with tempfile.TemporaryDirectory(prefix="vtm-bullet-") as folder:
        return size_warnings(robot) + mesh_warnings(loadable_meshes(robot, Path(folder)))
