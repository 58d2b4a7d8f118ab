"""From a body in the user's world to a mechanism in the same state. Nothing here touches the body."""

from __future__ import annotations

from collections.abc import Mapping

from ..._common.errors import InputError
from ..._mechanism.mechanism import Mechanism, Rule
from ..._model.equipment import Equipment, equip
from ..._model.singular import generic_pose, singular_joints
from ..._model.switches import Switch, checked_switches
from ..loading.readback import Reading
from ..quiet import p
from .changes import gravity_of
from .state import BodyState
from .takeover import Takeover


def mechanism_for(
    body: int, client: int, reading: Reading, equipment: Equipment, switches: Mapping[str, Switch], rule: Rule
) -> Mechanism:
    """Return the mechanism at time 0, or refuse the body or what the user has added to it."""
    robot = equip(Takeover(body, client).robot(reading), equipment)
    state = BodyState(body, client, reading)
    position, velocity = state.convert(state.read())
    if massless := singular_joints(reading.seen, generic_pose(robot), floating=reading.floating):
        mend = " ".join(reading.concerns) or "Give its links an inertia, or load the robot with load_urdf."
        raise InputError(
            f"In PyBullet, {massless[-1]} of {robot.name} moves no mass, so the forces on it cannot be found. {mend}"
        )
    parameters = p.getPhysicsEngineParameters(client)
    mechanism = Mechanism(
        robot,
        checked_switches(switches, robot),
        floating=reading.floating,
        position=position,
        velocity=velocity,
        gravity=gravity_of(parameters),
        step=parameters["fixedTimeStep"],
        drives={},
        rule=rule,
    )
    mechanism.advance(0.0)
    return mechanism


def concerns_about(reading: Reading) -> tuple[str, ...]:
    """Return what will spoil the result on a body that the user loaded."""
    if reading.ours:
        return ()
    return (
        f"{reading.seen.name} was not loaded with load_urdf. Unless you have switched them off, PyBullet's default "
        "motors brake its joints and its link damping slows it, and both act in the result. "
        "Call setJointMotorControl2(body, joint, VELOCITY_CONTROL, force=0) and "
        "changeDynamics(body, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e30).",
        *reading.concerns,
    )
