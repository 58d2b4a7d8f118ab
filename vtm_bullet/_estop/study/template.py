"""The commented study that `estop --init` writes for a robot."""

from __future__ import annotations

import json
import math
from pathlib import Path

from ..._model.model import model_of
from ..._model.parts import Joint
from ..._model.robot import Robot
from ..._scenario.model_reference import model_keys
from .arm import fingers, outermost_link

BLANK = "?"

_HEAD = """\
# An emergency-stop study. Replace each "?", then run:  vtm-bullet estop {file} --out report
# A bare number is SI; units may be written. Lines that start with # are optional.
version: 1
{robot}
# base: {{position: [0, 0, 0], orientation: [0, 0, 0, 1]}}   # for a pedestal, a wall or a ceiling

payload:                      # the 100% load, with the tool
  link: {tool}
  mass: "?"                   # such as 10 kg
  center: [0, 0, 0]           # its centre of mass, in that link's frame
tool_point: [0, 0, 0]         # the point whose travel is reported, in the same frame

reaction_time: "?"            # from the stop signal until the drives react, such as 20 ms
categories: [0, 1, 2]         # 0: power cut, then brakes; 1: driven stop, then brakes; 2: driven stop

# Data sheets give figures at the motor. For figures at the joint, write `brake` and `rotor_inertia`
# in place of `motor_brake`, `motor_inertia` and `gear_ratio`.
joints:
"""

_JOINT = """\
  {name}:
    {speed}
    {drive_torque}
    gear_ratio: "?"           # {ratio}
    motor_inertia: "?"        # rotor and brake disc, such as 1.4 kg cm^2
    motor_brake:
      torque: "?"             # dynamic torque, at its lowest, such as 4 Nm
      delay: "?"              # t11, such as 15 ms; much longer if switched on the AC side
      rise: "?"               # t12, such as 13 ms
"""

_FIRST_JOINT = """\
      # holding_torque: 5 Nm                              # static torque
      # speed_curve: [[100 rpm, 100%], [3000 rpm, 80%]]   # the share of the torque at each speed
    # For a joint that never moves, such as a gripper's, write only:  rigid: true
"""

_FINGER = """\
  {name}:
    rigid: true               # a gripper's finger, taken to keep its grip
"""

_TAIL = """
# sources:                    # measured, data sheet or assumed; what is not named counts as assumed
#   joints.*.motor_brake: data sheet
#   reaction_time: measured

# limits:                     # one that is not met gives exit status 1
#   time: 500 ms
#   distance: 1 m
#   brake_energy: 1 kJ
#   holding_margin: 1.5

# separation: {{detection_time: 15 ms, intrusion: 130 mm}}

# table:
#   speeds: [33%, 66%, 100%]  # likewise loads and extensions
#   poses:
#     - {{extension: 100%, position: {{{first}: 0}}}}

# search:                     # all joints at once, over ranges; a % is a share of the value above
#   vary:
#     position.*: [-60%, 60%] # of each joint's range, about its middle
#     joints.*.brake.torque: [80%, 120%]

# program:
#   trajectory: program.csv   # a time column, and one column of positions for each joint
#   every: 50 ms
#   failed_brakes: report     # or judge, or skip
#   keep_out:
#     fence: {{type: plane, point: [2 m, 0, 0], normal: [-1, 0, 0]}}
"""


def template(robot: Robot, file: Path) -> str:
    """Return a study to be saved as `file`. It is refused until every blank is filled: nothing is guessed."""
    keys = "\n".join(f"{key}: {_quoted(value)}" for key, value in model_keys(model_of(robot), file).items())
    joints = [joint for joint in robot.movable if not joint.mimic]
    blocks = [
        _FINGER.format(name=_quoted(joint.name))
        if joint.name in fingers(robot)
        else _joint(joint) + _FIRST_JOINT * (joint is joints[0])
        for joint in joints
    ]
    head = _HEAD.format(file=" ".join(file.name.split()), robot=keys, tool=_quoted(outermost_link(robot)))
    return head + "".join(blocks) + _TAIL.format(first=_quoted(joints[0].name))


def _joint(joint: Joint) -> str:
    sliding = joint.kind == "prismatic"
    speed = f"{joint.speed:g} m/s" if sliding else f"{math.degrees(joint.speed):.6g} deg/s"
    torque = f"{joint.effort:g} {'N' if sliding else 'Nm'}"
    return _JOINT.format(
        name=_quoted(joint.name),
        speed=_line("speed", speed, joint.speed, "100% speed"),
        drive_torque=_line("drive_torque", torque, joint.effort, "at the joint, in categories 1 and 2"),
        ratio="motor radians for each metre" if sliding else "motor turns for each turn of the joint",
    )


def _line(key: str, text: str, value: float, about: str) -> str:
    known = 0 < value < math.inf
    return f"{key}: {text if known else _quoted(BLANK)}".ljust(25) + f" # {about}" + "; from the URDF" * known


def _quoted(value: object) -> str:
    """Return a name as YAML reads it back; JSON's quoting is also YAML's."""
    plain = isinstance(value, str) and value.isidentifier() and value.casefold() != "null"
    return str(value) if plain else json.dumps(value, ensure_ascii=False)
