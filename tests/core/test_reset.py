"""A run after `reset` is that of a new controller, to the last bit, whatever came before."""

import warnings

import numpy as np
import pybullet as p
import pytest
from core.arms import CASES, attach, numbers, three_joints
from core.robots import joint, lift, link, robot
from core.worlds import load_as_users_do, movable, run

import vtm_bullet as vtm
from vtm_bullet._bullet.quiet import own_client

STARTS = [
    ([0.1, -0.4, 0.3], [1, -2, 3]),
    ([0.3, 0.2, -0.1], None),
    ([-0.2, 0.5, 1.0], [0, 1, 2]),  # Into a limit.
]


@pytest.fixture
def arm(tmp_path):
    return three_joints(tmp_path)


def episode(controller, body, client, steps=120):
    """Leave as much behind as a run can: switches that act, a servo, a motor's state, and commands to come."""
    names = list(controller.result().reaction)
    controller.engage(names, at=0.1)
    controller.release(names[-1], when=vtm.Condition("j1", speed_above=50))
    controller.release(names[0], at=9)
    for k in range(steps):
        p.setJointMotorControl2(body, 1, p.TORQUE_CONTROL, force=np.sin(k / 9), physicsClientId=client)
        if k == 80:
            controller.servo("j3", velocity=1, torque_limit=2)
        controller.step()
    return numbers(controller.result())


def place(body, client, q, v):
    for k, position, speed in zip(movable(body, client), q, v or [0] * len(q), strict=True):
        p.resetJointState(body, k, position, speed, physicsClientId=client)


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
@pytest.mark.parametrize("case", CASES)
def test_episodes_are_those_of_new_controllers(arm, client, case):
    switches, arguments, _ = CASES[case]
    body, reused = attach(arm, client, case)
    episode(reused, body, client)
    with own_client() as twin:  # PyBullet remembers contacts, so this world has the same past.
        _, new = attach(arm, twin, case)
        episode(new, body, twin)
        for q, v in STARTS:
            mechanism = reused._attachment.mechanism
            reused.reset(q=q, v=v)
            assert reused._attachment.mechanism is mechanism
            new.close()
            place(body, twin, q, v)
            new = vtm.SwitchingController(body, switches, client=twin, bodies=new.bodies, **arguments)
            assert (reused.time, reused.engaged) == (0, new.engaged)
            assert numbers(reused.result()) == numbers(new.result())
            assert episode(reused, body, client) == episode(new, body, twin)


CHANGES = {
    "mass": lambda body, client, x: p.changeDynamics(body, 2, mass=5 * x, physicsClientId=client),
    "inertia": lambda body, client, x: p.changeDynamics(
        body, 1, localInertiaDiagonal=[x, x, x], physicsClientId=client
    ),
    "damping": lambda body, client, x: p.changeDynamics(body, 0, jointDamping=x, physicsClientId=client),
    "limits": lambda body, client, x: p.changeDynamics(
        body, 2, jointLowerLimit=-0.5 * x, jointUpperLimit=1 + x / 10, physicsClientId=client
    ),
    "gravity": lambda body, client, x: p.setGravity(x, 0, -3, client),
    "step": lambda body, client, x: p.setTimeStep(0.002 * x, client),
    "base": lambda body, client, x: p.resetBasePositionAndOrientation(body, (0, 0, x), (1, 0, 0, 0), client),
}


@pytest.mark.parametrize("case", ["equipped", "laws", "engaged"])
@pytest.mark.parametrize("change", CHANGES)
def test_what_is_changed_between_episodes_is_picked_up(arm, client, change, case):
    body, reused = attach(arm, client, case)
    episode(reused, body, client, 40)
    for x, (q, v) in enumerate(STARTS, 1):
        CHANGES[change](body, client, x)
        reused.reset(q=q, v=v)
        with own_client() as twin:

            def prepare(body, x=x, q=q, v=v, twin=twin):
                CHANGES[change](body, twin, x)
                place(body, twin, q, v)

            _, new = attach(arm, twin, case, prepare)
            assert episode(reused, body, client, 60) == episode(new, body, twin, 60)


@pytest.mark.parametrize("change", CHANGES)
def test_so_is_what_is_changed_after_the_reset(arm, client, change):
    q, v = STARTS[0]
    body, reused = attach(arm, client, "equipped")
    reused.step()
    reused.reset(q=q, v=v)
    CHANGES[change](body, client, 2)
    with own_client() as twin:
        _, new = attach(
            arm, twin, "equipped", lambda body: (CHANGES[change](body, twin, 2), place(body, twin, q, v))
        )
        assert episode(reused, body, client) == episode(new, body, twin)


def test_new_limits_show_in_the_model_at_once_and_outlast_the_controller(tmp_path, client):
    body = vtm.load_urdf(lift(tmp_path), q=[1], client=client)
    controller = vtm.SwitchingController(body, {}, client=client)
    controller.step()
    p.changeDynamics(body, 0, jointLowerLimit=0.5, jointUpperLimit=3, physicsClientId=client)
    controller.reset()
    assert controller.model.limits.tolist() == [[0.5, 3]]

    p.changeDynamics(body, 0, jointLowerLimit=0.25, jointUpperLimit=4, physicsClientId=client)
    controller.close()
    assert p.getJointInfo(body, 0, client)[8:10] == (0.25, 4)


def test_damping_can_be_set_to_zero(arm, client):
    def coasted(damping):
        p.changeDynamics(body, 0, jointDamping=damping, physicsClientId=client)
        controller.reset(q=STARTS[0][0], v=STARTS[0][1])
        return run(controller, 0.2).position.tolist()

    body, controller = attach(arm, client, "brakes")
    free = coasted(0.0)
    assert coasted(5.0) != free and coasted(0.0) == free
    coasted(5.0)
    p.changeDynamics(body, 0, jointDamping=0.0, physicsClientId=client)
    controller.close()
    assert p.getJointInfo(body, 0, client)[6] == 0


def test_a_new_time_step_is_not_taken_for_a_motor(arm, client):
    _, controller = attach(arm, client, "floor")
    controller.engage("elbow")
    run(controller, 0.1)
    controller.reset(q=STARTS[0][0], v=STARTS[0][1])
    p.setTimeStep(0.002, client)
    controller.step()
    assert not controller._attachment._coupling._informed


def test_a_reset_voids_saved_states_and_leaves_results_alone(arm, client):
    body, controller = attach(arm, client, "brakes")
    before = episode(controller, body, client)
    result, saved = controller.result(), controller.save_state()
    controller.reset(q=[0, 0, 0])
    run(controller, 0.1)
    assert numbers(result) == before
    with pytest.raises(vtm.InputError, match="before a reset"):
        controller.restore_state(saved)


def test_a_switch_that_was_added_stays(arm, client):
    _, controller = attach(arm, client, "brakes")
    controller.add_switch("wrist", vtm.Brake("j3", engaged=True))
    for _ in range(2):
        controller.reset(q=[0, 0, 0.5])
        assert run(controller, 0.2).position[-1, 2] == 0.5


def test_a_pose_without_inertia_is_refused(tmp_path, client):
    """A point mass at the end of a boom has none about the mast once the boom is upright."""
    none = (0, 0, 0)
    crane = robot(
        tmp_path,
        link("base", 1),
        link("mast", 1, moments=none),
        link("boom", 1, (0, 0, 1), moments=none),
        joint("turn", "base", "mast", (0, 0, 1)),
        joint("tilt", "mast", "boom", (0, 1, 0)),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", vtm.ModelWarning)
        controller = vtm.SwitchingController(
            load_as_users_do(crane.source, client, q=[0, 1]), {}, client=client
        )
    controller.reset(q=[0, 0.5])
    with pytest.raises(vtm.InputError, match="singular"):
        controller.reset(q=[0, 0])
