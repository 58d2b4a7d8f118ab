"""A boom on one upright axis, whose stops and outline have closed forms. Its figures are assumed."""

import math

import vtm_bullet as vtm

# A beam from the axis to LENGTH, WIDTH wide and as high, one metre above the floor.
LENGTH, WIDTH = 1.5, 0.1
CORNER = math.hypot(LENGTH, WIDTH / 2)
INERTIA, TORQUE, DELAY, REACTION = 30.0, 300.0, 0.03, 0.02
SPEED, DECELERATION, ACCELERATION = 1.5, 4.0, 3.0
BEAM = f'<origin xyz="{LENGTH / 2} 0 0"/><geometry><box size="{LENGTH} {WIDTH} {WIDTH}"/></geometry>'
BOOM = f"""<robot name="boom"><link name="post"/>
<link name="boom">
  <inertial><origin xyz="0.75 0 0"/><mass value="40"/>
    <inertia ixx="0.1" iyy="7.5" izz="7.5" ixy="0" ixz="0" iyz="0"/></inertial>
  <collision>{BEAM}</collision>
</link>
<joint name="slew" type="revolute"><parent link="post"/><child link="boom"/>
  <origin xyz="0 0 1"/><axis xyz="0 0 1"/><limit lower="-2.4" upper="2.4" effort="2000" velocity="2"/></joint>
</robot>"""
# From -1 rad to 0.5 rad, with half a second at its full speed between -0.625 and 0.125 rad.
SWING = [{"to": [-1.0], "speed": f"{SPEED} rad/s", "acceleration": ACCELERATION}, {"to": [0.5]}]
SWING_TIME = 1.5


def curtain(x=3.0, **settings):
    edge = [(x, -4.0), (x, 4.0)]
    return {"type": "light_curtain", "edge": edge, "resolution": 0.03, "response": 0.015} | settings


def boom(folder, *, urdf=BOOM, axis=None, program=None, **settings):
    """Return a study of the boom; with `program`, of its swing with these keys too."""
    (folder / "boom.urdf").write_text(urdf, encoding="utf-8")
    slew = {"deceleration": DECELERATION, "rotor_inertia": 0.0, "brake": {"torque": TORQUE, "delay": DELAY}}
    defaults = {
        "tool_point": (LENGTH, 0, 0),
        "reaction_time": REACTION,
        "joints": {"slew": slew | (axis or {})},
        "categories": [1],
        "duration": 1.5,
        "step": 0.002,
        "table": {"speeds": [1.0], "extensions": [1.0], "poses": [{"position": {}}]},
    }
    if program is not None:
        motion = {} if "trajectory" in program else {"moves": SWING}
        defaults |= {"table": False, "program": motion | {"failed_brakes": "skip", "every": 0.25} | program}
    return vtm.Study(vtm.Model.from_urdf(folder / "boom.urdf"), **defaults | settings)


def run(study):
    return vtm.estop(study, progress=False)


def braked(speed, torque=TORQUE, inertia=INERTIA):
    """Return the angle and the time of a category 0 stop."""
    free, slowing = REACTION + DELAY, speed * inertia / torque
    return speed * (free + slowing / 2), free + slowing


def farthest_y(angle):
    """Return how far along y the boom reaches at this angle."""
    return LENGTH * math.sin(angle) + WIDTH / 2 * math.cos(angle)
