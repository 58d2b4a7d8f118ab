"""The flat step of a body on a fixed base gives what the general one gives, to the last bit."""

import warnings
from functools import partial

import numpy as np
import pybullet as p
import pytest
from core.arms import DATA, attach, numbers, three_joints

import vtm_bullet as vtm
from vtm_bullet._bullet.plugin import attachment
from vtm_bullet._bullet.plugin.coupling import Coupling
from vtm_bullet._bullet.plugin.mounted import MountedCoupling
from vtm_bullet._bullet.quiet import own_client

# What the user does in the middle of a run, as functions of the body.
DEEDS = {
    "nothing": lambda body, **world: None,
    "mass": partial(p.changeDynamics, linkIndex=2, mass=4),
    "base's mass": partial(p.changeDynamics, linkIndex=-1, mass=4),
    "damping": partial(p.changeDynamics, linkIndex=2, jointDamping=0.3),
    "limits": partial(p.changeDynamics, linkIndex=0, jointLowerLimit=-2.9, jointUpperLimit=2.9),
    "turned base": partial(p.resetBasePositionAndOrientation, posObj=(0, 0, 1), ornObj=(1, 0, 0, 0)),
    "state": partial(p.resetJointState, jointIndex=2, targetValue=0.1, targetVelocity=2),
    "motor": partial(p.setJointMotorControl2, jointIndex=2, controlMode=p.VELOCITY_CONTROL, force=3),
    "sensor": partial(p.enableJointForceTorqueSensor, jointIndex=0),
    "gravity": lambda body, **world: p.setGravity(3, 0, -1, **world),
    "sub-steps": lambda body, **world: p.setPhysicsEngineParameter(numSubSteps=2, **world),
    "constraint": lambda body, **world: p.createConstraint(
        body, 2, -1, -1, p.JOINT_POINT2POINT, [0] * 3, [0] * 3, p.getLinkState(body, 2, **world)[0], **world
    ),
    "falling box": lambda body, **world: p.loadURDF(
        str(DATA / "cube_small.urdf"), np.add(p.getLinkState(body, 0, **world)[0], (0, 0, 0.2)), **world
    ),
    "second step": lambda body, **world: p.stepSimulation(**world),
}


def outcome(arm, case, deed, torque):
    with own_client() as client, warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        body, controller = attach(arm, client, case)
        controller.engage("elbow", at=0.03)
        controller.engage("shoulder", at=0.1)
        controller.release("elbow", when=vtm.Condition(touching="a"))
        error = None
        try:
            for k in range(560):  # Past a review.
                if k == 50:
                    DEEDS[deed](body, physicsClientId=client)
                force = torque * np.sin(k / 9)
                p.setJointMotorControl2(body, 2, p.TORQUE_CONTROL, force=force, physicsClientId=client)
                controller.step()
        except vtm.SimulationError as refusal:
            error = str(refusal)
        kind, states = type(controller._attachment._coupling), p.getJointStates(body, range(3), client)
        return kind, numbers(controller.result()), states, error, [str(each.message) for each in said]


@pytest.mark.parametrize("torque", [0, 1])
@pytest.mark.parametrize("case", ["equipped", "floor", "foreign"])
@pytest.mark.parametrize("deed", DEEDS)
def test_whatever_the_user_does(tmp_path, monkeypatch, case, deed, torque):
    arm = three_joints(tmp_path)
    kind, *flat = outcome(arm, case, deed, torque)
    assert kind is MountedCoupling
    monkeypatch.setattr(attachment, "couple", Coupling)
    assert [Coupling, *flat] == list(outcome(arm, case, deed, torque))


def test_a_base_that_is_set_free_under_changing_torques_is_refused_at_once(tmp_path):
    _, result, _, error, _ = outcome(three_joints(tmp_path), "brakes", "base's mass", 1)
    assert "set free" in error and len(result["time"]) == 51


def test_a_subclass_sees_both_halves_of_a_step(client):
    calls = []

    class Counting(vtm.SwitchingController):
        def before_step(self):
            calls.append("before")
            super().before_step()

        def after_step(self):
            super().after_step()
            calls.append("after")

    Counting(vtm.load_urdf("pendulum_3r", client=client), {}, client=client).step()
    assert calls == ["before", "after"]
