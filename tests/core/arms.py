"""A small arm under many kinds of controller, for comparing runs to the last bit."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pybullet as p
import pybullet_data
from core.robots import box, joint, link, robot
from core.worlds import load_as_users_do

import vtm_bullet as vtm

DATA = Path(pybullet_data.getDataPath())
BRAKES = {
    "shoulder": vtm.Brake("j1", torque=30, holding_torque=40, delay=0.01, rise=0.02),
    "elbow": vtm.Brake("j2"),
}
# The switches, the controller's other arguments, and the world.
CASES = {
    "brakes": (BRAKES, {}, ()),
    "equipped": (BRAKES, {"rotor_inertia": {"j1": 2}, "payload": vtm.Payload("c", mass=3)}, ()),
    "laws": (BRAKES, {"friction": {"j1": 30, "j3": 0.1}, "damping": {"j2": 1}, "stiffness": {"j3": 5}}, ()),
    "engaged": (
        {"lock": vtm.Brake("j2", engaged=True), "rub": vtm.Brake("j1", torque=9, engaged=True)},
        {},
        (),
    ),
    "clutch": ({"clutch": vtm.Clutch("j2", to="j3", torque=2), "pawl": vtm.Ratchet("j1")}, {}, ()),
    "pin": ({"pin": vtm.Pin("c", point=(0.4, 0, 0), break_force=300)}, {}, ("floor",)),
    "bouncing": (BRAKES, {"restitution": {"j3": 0.5}, "record_every": 7}, ()),
    "timing": (BRAKES, {"timing": "pybullet"}, ("sub-steps",)),
    "floor": (BRAKES, {}, ("floor",)),
    "floating": (BRAKES, {"rotor_inertia": {"j1": 0.1}}, ("floating",)),
    "foreign": (BRAKES, {}, ("foreign",)),
    "further": ({"grip": vtm.Clamp("c", to="load.baseLink"), **BRAKES}, {}, ("further",)),
}


def three_joints(folder):
    parts = [link("base", 4)]
    for k, (parent, child) in enumerate((("base", "a"), ("a", "b"), ("b", "c"))):
        parts += [
            link(child, 3 - k, (0.2, 0, 0), shape=box((0.3, 0.05, 0.05), (0.2, 0, 0))),
            joint(f"j{k + 1}", parent, child, (0, 1, 0), (0.4, 0, 0), kind="revolute", limits=(k - 3, 3 - k)),
        ]
    return robot(folder, *parts)


def attach(arm, client, case, before=lambda body: None):
    switches, arguments, world = CASES[case]
    p.setGravity(0, 0, -9.81, client)
    p.setPhysicsEngineParameter(numSubSteps=3 * ("sub-steps" in world), physicsClientId=client)
    if "floor" in world:
        p.loadURDF(str(DATA / "plane.urdf"), (0, 0, -0.5), physicsClientId=client)
    if "further" in world:
        arguments = {
            "bodies": {"load": p.loadURDF(str(DATA / "cube.urdf"), (3, 0, 0), physicsClientId=client)}
        }
    if "foreign" in world:
        body = load_as_users_do(arm.source, client)
    else:
        body = vtm.load_urdf(arm, fixed_base="floating" not in world, client=client)
    before(body)
    return body, vtm.SwitchingController(body, switches, client=client, **arguments)


def numbers(result):
    events = [[np.asarray(getattr(each, x.name)).tolist() for x in fields(each)] for each in result.events]
    keys = "time position velocity drive_torque brake_torque peak_torque potential_energy base rest_time"
    return (
        {key: np.asarray(getattr(result, key)).tolist() for key in keys.split()}
        | {name: load.tolist() for name, load in result.reaction.items()}
        | {"events": events, "absorbed": dict(result.absorbed)}
    )
