"""Small robots and studies for these tests. Brake and rotor figures are assumed."""

import errno
import math
import os
from contextlib import contextmanager

import numpy as np
import pytest
from oracle.robots import UR10

import vtm_bullet as vtm

# A point mass of 5 kg at 0.8 m, with a ball of radius 0.1 m about it, on one joint.
MASS, LENGTH, BALL, GRAVITY = 5.0, 0.8, 0.1, 9.81
LEVER = """<robot name="lever"><link name="base"/>
<link name="arm">
  <inertial><origin xyz="0.8 0 0"/><mass value="5"/>
    <inertia ixx="0.06" iyy="0.08" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial>
  <collision><origin xyz="0.8 0 0"/><geometry><sphere radius="0.1"/></geometry></collision>
</link>
<joint name="axis" type="revolute"><parent link="base"/><child link="arm"/><axis xyz="0 0 1"/>
  <limit lower="-3" upper="3" effort="90" velocity="2"/></joint></robot>"""
ROTOR, PAYLOAD = 1.2, 2.0
# Turns the lever's axis level: at 0 the arm is then level too, and a positive angle lowers it.
LEVEL_AXIS = {"orientation": (-math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5))}
ONE_ROW = {"speeds": [1.0], "loads": [1.0], "extensions": [1.0], "poses": [{"position": {}}]}
# What replacing a file gives while a spreadsheet has it open.
LOCKED = PermissionError(errno.EACCES, "Permission denied")


def inertia(load=1.0):
    """The lever's moment of inertia about its joint."""
    return 0.1 + (MASS + load * PAYLOAD) * LENGTH**2 + ROTOR


def lever(folder, *, urdf=LEVER, axis=None, **settings):
    """Return a study of the lever, which turns about the vertical unless `base` says otherwise."""
    (folder / "lever.urdf").write_text(urdf)
    brake = {"torque": 70.0, "delay": 0.0313, "rise": 0.0207}
    defaults = {
        "payload": vtm.Payload("arm", mass=PAYLOAD, center=(LENGTH, 0, 0)),
        "tool_point": (LENGTH, 0, 0),
        "reaction_time": 0.0171,
        "joints": {"axis": {"rotor_inertia": ROTOR, "brake": brake} | (axis or {})},
        "table": ONE_ROW,
        "duration": 1.5,
    }
    return vtm.Study(vtm.Model.from_urdf(folder / "lever.urdf"), **defaults | settings)


def write_trajectory(path, times, columns):
    """Write positions by joint name, to the last digit."""
    table = np.column_stack([times, *columns.values()])
    np.savetxt(path, table, delimiter=",", header=",".join(["time", *columns]), comments="", fmt="%.17g")
    return path


def swing(folder):
    """The lever's program: from -1 to 1 rad in a second, fastest at 0.5 s, with 3 rad/s."""
    t = np.linspace(0, 1, 21)
    return write_trajectory(folder / "swing.csv", t, {"axis": -1 + 6 * t**2 - 4 * t**3})


def ur10(*, rotors, **settings):
    """A UR10 held out level with 10 kg, whose brakes give the URDF's efforts."""
    model = vtm.Model.from_urdf(UR10)
    figures = zip(
        model.joints,
        (330, 330, 150, 54, 54, 54),
        (6, 6, 2, 0.2, 0.2, 0.2),
        (120, 120, 180, 180, 180, 180),
        strict=True,
    )
    joints = {
        joint: {
            "brake": {"torque": torque, "delay": 0.03, "rise": 0.02},
            "rotor_inertia": rotor * rotors,
            "speed": math.radians(speed),
        }
        for joint, torque, rotor, speed in figures
    }
    defaults = {
        "payload": vtm.Payload("tool0", mass=10.0),
        "reaction_time": 0.0,
        "categories": [0],
        "table": {"loads": [1.0], "extensions": [1.0], "poses": [{"position": {}, "direction": "positive"}]},
    }
    return vtm.Study(model, joints=joints, **defaults | settings)


def run(study):
    return vtm.estop(study, progress=False)


@contextmanager
def failing(name, error):
    """Raise `error`, once, as a file of this name is put in place."""
    replace, errors = os.replace, [error]

    def once(source, target):
        if os.path.basename(target) == name and errors:
            raise errors.pop()
        replace(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", once)
        yield
    assert not errors


def files_in(folder):
    """Return the content of all that a folder holds, hidden files too."""
    return {file.name: file.is_file() and file.read_bytes() for file in folder.rglob("*")}
