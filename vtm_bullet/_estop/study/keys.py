"""What a study file may hold."""

from __future__ import annotations

from dataclasses import replace

from ..._formats import units
from ..._formats.fields import (
    Choice,
    Either,
    FilePath,
    Flag,
    Integer,
    ListOf,
    Named,
    Pair,
    Quantity,
    Record,
    Text,
    Version,
)
from ..._scenario.joint_fields import JointQuantity
from ..._scenario.keys import GRAVITY, MODEL, PACKAGE_PATH, PAYLOAD, vector
from .search import SEARCH
from .sections import DIRECTIONS, FAILED_BRAKES, MARKS, ZONE_KEYS


def _time(about: str) -> Quantity:
    return Quantity(about, units.TIME)


def _length(about: str) -> Quantity:
    return Quantity(about, units.LENGTH)


def _share(about: str = "") -> Quantity:
    return Quantity(about, units.FRACTION)


def _point(about: str) -> ListOf:
    return vector(about, units.LENGTH)


def _brake(about: str, kind: type[Quantity]) -> Record:
    return Record(
        about,
        {
            "torque": kind("Sliding torque: the data sheet's dynamic torque, at its lowest.", units.TORQUE),
            "holding_torque": kind("Static torque. By default it is the sliding torque.", units.TORQUE),
            "delay": _time("From the cut of its supply until the torque starts to rise: t11."),
            "rise": _time("From then until full torque: t12."),
            "speed_curve": ListOf(
                "How the sliding torque depends on speed.",
                Pair("A speed, and the share of the torque there.", kind("", units.ANGULAR_SPEED), _share()),
            ),
        },
    )


_ORIENTATION = ListOf("A quaternion [x, y, z, w].", _share(), length=4)

_AXIS = Record(
    "A joint's drive and brake.",
    {
        "speed": JointQuantity("100% speed. By default it is the URDF's velocity.", units.ANGULAR_SPEED),
        "drive_torque": JointQuantity(
            "The most that the drive gives in categories 1 and 2. By default it is the URDF's effort.",
            units.TORQUE,
        ),
        "deceleration": JointQuantity(
            "The most that the controller asks for in categories 1 and 2.", units.ANGULAR_ACCELERATION
        ),
        "rotor_inertia": JointQuantity("The rotor's inertia, seen at the joint.", units.INERTIA),
        "brake": _brake("The brake, seen at the joint.", JointQuantity),
        "gear_ratio": _share("Motor turns for each turn of the joint; rad/m on a prismatic joint."),
        "motor_inertia": Quantity("Rotor, brake disc and gear input, at the motor.", units.INERTIA),
        "motor_brake": _brake("The brake, at the motor's shaft.", Quantity),
        "friction": JointQuantity("Coulomb friction. By default 0, whatever the URDF says.", units.TORQUE),
        "damping": JointQuantity(
            "Viscous friction. By default 0, whatever the URDF says.", units.ANGULAR_DAMPING
        ),
        "limits": ListOf("Lower and upper limit.", JointQuantity("", units.ANGLE), length=2),
        "rigid": Flag("The joint never moves, like a self-locking gripper."),
    },
)

_POSE = Record(
    "Replaces a pose or a direction of the table. A later one overrides an earlier one.",
    {
        "joint": Text("The stopping axis that this is for. By default, all."),
        "extension": _share("The extension that this is for. By default, all."),
        "position": Named(
            "The pose at the stop signal. Joints left out are 0.", JointQuantity("", units.ANGLE)
        ),
        "direction": Choice("Which way the axis moves. By default, the worse.", DIRECTIONS),
    },
)

_TABLE = Record(
    "",
    {
        "joints": ListOf("The axes to stop. By default the first three, or four of seven.", Text("")),
        "speeds": ListOf("Shares of each axis's speed.", _share()),
        "loads": ListOf("Shares of the payload.", _share()),
        "extensions": ListOf(
            "Shares of the tool's greatest distance from the first axis. By default, thirds in reach.",
            _share(),
        ),
        "poses": ListOf("Poses and directions in place of those from the geometry.", _POSE),
    },
)

_ZONE = Record(
    "A keep-out zone, in world axes.",
    {
        "type": Choice("Its shape.", tuple(ZONE_KEYS)),
        "point": _point("A point of the plane."),
        "normal": ListOf("Points from the plane to the side on which the robot may be.", _share(), length=3),
        "center": _point("The centre of the box or the sphere."),
        "size": _point("The box's three sides."),
        "orientation": _ORIENTATION,
        "radius": _length("The sphere's radius."),
        "ignore": ListOf("Links that may enter this zone.", Text("")),
    },
    required=["type"],
)

_PROGRAM = Record(
    "Stops all along a joint trajectory.",
    {
        "trajectory": FilePath("A CSV file with a time column, and one column of positions for each joint."),
        "every": _time("The time between triggers."),
        "load": _share("The share of the payload that is carried."),
        "failed_brakes": Choice(
            "Stops with each brake failed in turn: judge them by the limits, only report them, or skip them.",
            FAILED_BRAKES,
        ),
        "keep_out": Named("Zones that no link may enter, by name.", _ZONE),
        "tool_radius": _length("A sphere about the tool point that stands for tool and payload."),
    },
    required=["trajectory"],
)

_SEPARATION = Record(
    "Asks for the separation distance.",
    {
        "detection_time": _time("From a person's entry until the stop signal."),
        "intrusion": _length("C: how far a hand reaches into the field before it is detected."),
        "approach_speed": Quantity("The person's speed.", units.SPEED),
        "person_uncertainty": _length("Zd: the uncertainty of the person's position."),
        "robot_uncertainty": _length("Zr: the uncertainty of the robot's position."),
    },
    required=["detection_time", "intrusion"],
)

_ENERGY = Quantity("", units.ENERGY)
_LIMITS = Record(
    "What every stop must meet.",
    {
        "time": _time("The longest time from the signal until all is at rest."),
        "distance": _length("The longest path of the tool."),
        "clearance": _length("The least distance from a keep-out zone."),
        "brake_energy": Either(
            "The most energy in one stop: for every brake, or by joint name.",
            single=_ENERGY,
            mapping=Named("", _ENERGY),
        ),
        "holding_margin": _share(
            "The least ratio of holding torque to gravity's torque, at the signal and at rest."
        ),
        "separation": _length("The greatest separation distance that the cell has room for."),
    },
)

SCHEMA = Record(
    "An emergency-stop study.",
    {
        "version": Version(),
        "description": Text("One line on what is studied."),
        "model": MODEL,
        "package_path": PACKAGE_PATH,
        "gravity": GRAVITY,
        "base": Record(
            "How the robot is mounted.",
            {"position": _point("The root link's origin."), "orientation": _ORIENTATION},
        ),
        "payload": replace(PAYLOAD, about="The 100% load, with the tool."),
        "tool": Text("The link whose travel is reported. By default the payload's, or else the outermost."),
        "tool_point": _point("The point on that link."),
        "reaction_time": _time("From the stop signal until the drives react."),
        "categories": ListOf("The stop categories. By default all three.", Integer("", most=2)),
        "joints": Named("Drives and brakes, by joint name.", _AXIS),
        "ideal_locks": Flag("Allows brakes without a torque. Their distances are not safe ones."),
        "table": Either("The table of one-axis stops, or false for none.", single=Flag(""), mapping=_TABLE),
        "program": _PROGRAM,
        "search": SEARCH,
        "separation": _SEPARATION,
        "limits": _LIMITS,
        "sources": Named(
            "Where inputs come from, by key, such as joints.*.brake. The rest count as assumed.",
            Choice("", MARKS),
        ),
        "duration": _time("A stop that has not ended by then never ends."),
        "step": _time("The integrator's step."),
    },
    required=["model", "reaction_time", "joints"],
)
