"""The keys of a scenario file. The reader, the writer and the JSON Schema all follow these."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from .._formats import units
from .._formats.checked import section
from .._formats.fields import (
    Choice,
    Either,
    Field,
    FilePath,
    Flag,
    Integer,
    JointQuantity,
    Json,
    ListOf,
    Named,
    Pair,
    Quantity,
    Record,
    Tagged,
    Text,
    Version,
    vector,
)
from .._formats.node import Node
from .._formats.units import ANGLE, ANGULAR_SPEED, FRACTION, LENGTH, TIME, TORQUE
from .._model.drives import INTERPOLATIONS
from .._model.mounting import Base, Payload
from .._model.switches import Brake, Clamp, KnifeEdge, Pin, RollingBall, Switch
from .model_reference import MODEL, PACKAGE_PATH
from .scenario import PLANES

NO_LIMIT = "none"


@dataclass(frozen=True)
class _Limit(Field):
    """A joint limit, or "none", which reads as `infinity`."""

    infinity: float

    def read(self, node: Node) -> Any:
        return (
            self.infinity if str(node.value).casefold() == NO_LIMIT else JointQuantity("", ANGLE).read(node)
        )

    def shape(self) -> Json:
        return {"anyOf": [JointQuantity("", ANGLE).schema(), {"const": NO_LIMIT}]}


GRAVITY = vector("In world axes; [0, 0, -9.81] by default.", units.ACCELERATION)

BASE = section("Pose and motion of the root link's frame, in world axes.", Base, build=Base)
PAYLOAD = section("A load fixed to a link.", Payload, build=Payload)

# A table's keys when it is written inline, each with its column in a CSV file and its dimension.
TORQUE_COLUMNS = {"times": ("time", TIME), "torques": ("torque", TORQUE)}
TRACK_COLUMNS = {
    "times": ("time", TIME),
    "positions": ("position", ANGLE),
    "velocities": ("velocity", ANGULAR_SPEED),
    "accelerations": ("acceleration", units.ANGULAR_ACCELERATION),
}


def _table(columns: dict[str, tuple[str, units.Dimension]]) -> dict[str, Field]:
    lists = {
        key: ListOf(f"The {name} at each point.", (Quantity if size is TIME else JointQuantity)("", size))
        for key, (name, size) in columns.items()
    }
    headers = {name: Text(f"The header of the column that holds the {name}.") for name, _ in columns.values()}
    return {
        **lists,
        "file": FilePath("A CSV file in place of the lists, relative to this file."),
        "columns": Record("Headers in that file, where they are not the usual ones.", headers),
    }


TORQUE_TABLE = Record(
    "A torque over time. A time given twice makes a step.",
    {**_table(TORQUE_COLUMNS), "interpolation": Choice("Linear by default.", INTERPOLATIONS)},
)

TRACK = Record(
    "A reference to follow, with feed-forward from inverse dynamics.",
    {
        **_table(TRACK_COLUMNS),
        "bandwidth": Quantity("How fast an error dies away; 30 rad/s by default.", units.BANDWIDTH),
        "torque_limit": JointQuantity("The most that the drive gives.", TORQUE),
        "until": Quantity("When the drive's power is cut.", TIME),
    },
)

JOINT = Record(
    "A joint's start, equipment and drive, all as seen at the joint.",
    {
        "position": JointQuantity("At the start; 0 by default.", ANGLE),
        "velocity": JointQuantity("At the start; 0 by default.", ANGULAR_SPEED),
        "rotor_inertia": JointQuantity("The motor's inertia times the gear ratio squared.", units.INERTIA),
        "damping": JointQuantity("Viscous friction, in place of the URDF's.", units.ANGULAR_DAMPING),
        "friction": JointQuantity("Coulomb friction, in place of the URDF's.", TORQUE),
        "restitution": Quantity("At the limits, from 0 (the default) to 1.", FRACTION),
        "limits": Either(
            "In place of the URDF's.",
            single=Choice("No limits.", [NO_LIMIT]),
            listed=Pair("The lower and the upper limit.", _Limit("", -math.inf), _Limit("", math.inf)),
        ),
        "torque": Either(
            "A drive: constant, or a table.", single=JointQuantity("", TORQUE), mapping=TORQUE_TABLE
        ),
        "track": TRACK,
    },
)


def _switch(about: str, required: list[str], **own: Field) -> Record:
    shared = {
        "delay": Quantity("From the command to engage until it acts.", TIME),
        "release_time": Quantity("From the command to release until it lets go.", TIME),
        "engaged": Flag("Whether it already acts at the start."),
        "channel": Integer("Its channel on a rig, from 0. By default channels go in the order listed."),
    }
    return Record(about, {**own, **shared}, required=required)


_LINK = Text("The link that it acts on.")
_POINT = vector("In the link's frame; its origin by default.", LENGTH)
_TO = Text("Another link to hold on to, in place of the world.")

BRAKE = _switch(
    "A brake on a joint.",
    ["joint"],
    joint=Text("The joint that it acts on."),
    torque=JointQuantity("The sliding torque. Without it the brake is an ideal lock.", TORQUE),
    holding_torque=JointQuantity("The static torque; the sliding one by default.", TORQUE),
    rise=Quantity("From first contact to full torque.", TIME),
    speed_curve=ListOf(
        "How the torque depends on the joint's speed.",
        Pair(
            "A speed, and the share of the torque.", JointQuantity("", ANGULAR_SPEED), Quantity("", FRACTION)
        ),
    ),
)

SWITCHES: dict[str, tuple[type[Switch], Record]] = {
    "brake": (Brake, BRAKE),
    "clamp": (Clamp, _switch("Fixes a link where it is.", ["link"], link=_LINK, to=_TO)),
    "pin": (Pin, _switch("Fixes one point of a link.", ["link"], link=_LINK, point=_POINT, to=_TO)),
    "knife_edge": (
        KnifeEdge,
        _switch(
            "A wheel or a skate: a point cannot move along the normal.",
            ["link"],
            link=_LINK,
            point=_POINT,
            normal=vector("In the link's frame; [0, 1, 0] by default.", FRACTION),
        ),
    ),
    "rolling_ball": (
        RollingBall,
        _switch(
            "The link rolls without slip on the plane under it.",
            ["link", "radius"],
            link=_LINK,
            radius=Quantity("The ball's radius.", LENGTH),
            center=_POINT,
            up=vector("The plane's normal, in world axes; [0, 0, 1] by default.", FRACTION),
            twist=Flag("Whether the ball may spin about that normal; true by default."),
        ),
    ),
}

_TARGET = Either("A switch, or a list of them.", single=Text(""), listed=ListOf("", Text("")))

COMMAND = Record(
    "Engage or release, at a time or on a condition.",
    {
        "at": Quantity("When; with a condition, from when it is watched.", TIME),
        "engage": _TARGET,
        "release": _TARGET,
        "when": Record(
            "A joint and one threshold. The command is given once, as soon as this holds.",
            {
                "joint": Text("The joint that is watched."),
                "position_above": JointQuantity("A position, with its sign.", ANGLE),
                "position_below": JointQuantity("A position, with its sign.", ANGLE),
                "speed_above": JointQuantity("A speed, in either direction.", ANGULAR_SPEED),
                "speed_below": JointQuantity("A speed, in either direction.", ANGULAR_SPEED),
            },
            required=["joint"],
        ),
    },
)

SCHEMA = Record(
    "A robot, its start, its switches and drives, and the commands that it gets. A bare number is SI.",
    {
        "version": Version(),
        "description": Text("One line on what the scenario shows."),
        "model": MODEL,
        "package_path": PACKAGE_PATH,
        "duration": Quantity("How long the run lasts.", TIME),
        "step": Quantity("The time between samples; 1 ms by default.", TIME),
        "gravity": GRAVITY,
        "ground": Quantity("The height of a level floor. Only the PyBullet engine has contacts.", LENGTH),
        "base": BASE,
        "payload": PAYLOAD,
        "tool": Text("The link whose travel is reported; by default the payload's, or else the last."),
        "tool_point": _POINT,
        "joints": Named("By joint name.", JOINT),
        "switches": Named(
            "By a name of your choice.", Tagged("", {kind: record for kind, (_, record) in SWITCHES.items()})
        ),
        "commands": ListOf("Those at one instant act in the order listed.", COMMAND),
        "plane": Choice("For analysis: the plane in which a floating base moves.", PLANES),
        "actuated": ListOf("For analysis: the joints that have a motor.", Text("")),
        "regimes": Named("For analysis: sets of switches that are engaged together.", ListOf("", Text(""))),
    },
    required=["model", "duration"],
)
