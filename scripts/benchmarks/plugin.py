"""The controller's cost at 240 Hz: a UR10 holds three joints while its wrist swings, or is reset, and an A1 stands."""

import itertools
import time
import tracemalloc
import weakref
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pybullet as p
import pybullet_data
from oracle.robots import UR10

import vtm_bullet as vtm

from . import ur10
from .measuring import in_turns, report

START = {"q": (0.3, -1.0, 1.2, 0.4, 0.5, 0.0), "v": (0.0, 0.0, 0.0, 1.0, 0.0, 0.0)}
LOCKED = ("shoulder_pan_joint", "shoulder_lift_joint", "elbow_joint")
# Without limits on the wrist, no event is part of a step's cost or of the record's growth.
FREE = dict.fromkeys(("wrist_1_joint", "wrist_2_joint", "wrist_3_joint"), (-float("inf"), float("inf")))
DATA = Path(pybullet_data.getDataPath())
# Each other body makes the bare step dearer, so the floor alone is the hardest of these to meet the target in.
SCENES = {"alone": (), "floor": ("floor",), "floor, 3 boxes": ("floor", "boxes")}


def run(options):
    steps, rounds = (200, 1) if options.quick else (500, 150)
    with _bare() as bare, _controlled(1) as recorded, _controlled(0) as unrecorded:
        calls = [partial(_repeat, step, steps) for step in (bare, recorded, unrecorded)]
        motors, ours, lean = in_turns(calls, rounds, time.process_time) / steps * 1e6
    report("Bare PyBullet step, three joints held by motors", np.median(motors), "µs")
    report("controller.step() with three locks", np.median(ours), "µs")
    report("The same with record_every=0", np.median(lean), "µs")
    settings = [*itertools.product(SCENES.items(), (False, True))]
    for (name, scene), torques in settings[-1:] if options.quick else settings:
        with _bare(scene, torques) as bare, _controlled(1, scene, torques) as controlled:
            calls = [partial(_repeat, step, steps) for step in (bare, controlled)]
            motors, ours = in_turns(calls, max(rounds // 3, 1), time.process_time)
        forces = "changing torques" if torques else "steady forces"
        report(f"Against the bare step: {name}, {forces}", np.median(ours / motors), "times", at_most=3)
    resets = in_turns([reset_and_step(steps // 10)], max(rounds // 3, 1), time.process_time) / (steps // 10)
    report("reset() and one step, with six brakes, rotors and a load", np.median(resets) * 1e6, "µs")
    with _standing(None) as bare, _standing(0.0) as plain, _standing(0.02) as geared:
        calls = [partial(_repeat, step, steps // 2) for step in (bare, plain, geared)]
        motors, ours, rotors = in_turns(calls, max(rounds // 3, 1), time.process_time) / (steps // 2) * 1e6
    report("Bare step of an A1 that stands on twelve motors", np.median(motors), "µs")
    report("The A1 on twelve locks against the bare step", np.median(ours / motors), "times", at_most=2.8)
    report("The same with rotors", np.median(rotors / motors), "times", at_most=4)
    span = 800 if options.quick else 20_000
    for every in (1, 10, 0):
        sizes = _growth(every, span)
        for half, size in zip(("first", "next"), sizes, strict=True):
            report(f"Memory for each of the {half} {span:,} steps, record_every={every}", size, "bytes")


def reset_and_step(count):
    """Return a function that resets the arm of `ur10.py` to `count` poses and speeds, and steps once from each."""
    scenario, starts = ur10.scenario(), list(zip(*ur10.starts(count), strict=True))
    client = p.connect(p.DIRECT)
    p.setGravity(*scenario.gravity, client)
    controller = vtm.SwitchingController(
        vtm.load_urdf(UR10, client=client),
        scenario.switches,
        client=client,
        payload=scenario.payload,
        rotor_inertia=scenario.rotor_inertia,
    )

    def episodes():
        for q, v in starts:
            controller.reset(q=q, v=v)
            controller.step()

    weakref.finalize(episodes, p.disconnect, client)
    return episodes


def _repeat(step, count):
    for _ in range(count):
        step()


@contextmanager
def _world(scene):
    client = p.connect(p.DIRECT)
    try:
        p.setGravity(0, 0, -9.81, client)
        if "floor" in scene:  # The arm stands on a pedestal, clear of it.
            p.loadURDF(str(DATA / "plane.urdf"), (0, 0, -0.5), physicsClientId=client)
        for k in range(3 * ("boxes" in scene)):
            p.loadURDF(str(DATA / "cube_small.urdf"), (2, k, -0.475), physicsClientId=client)
        body = vtm.load_urdf(UR10, **START, client=client)
        joints = {p.getJointInfo(body, k, client)[1].decode(): k for k in range(p.getNumJoints(body, client))}
        yield body, joints, client
    finally:
        p.disconnect(client)


def _with_torques(step, body, joints, client):
    """Return a step before which the user gives the wrist new torques [N·m], too small to spin it up."""
    wrist = [joints[name] for name in FREE]
    torques = itertools.cycle((np.cos(np.arange(24) * np.pi / 12)[:, None] * (0.2, 0.05, 0.005)).tolist())

    def driven():
        p.setJointMotorControlArray(
            body, wrist, p.TORQUE_CONTROL, forces=next(torques), physicsClientId=client
        )
        step()

    return driven


@contextmanager
def _bare(scene=(), torques=False):
    with _world(scene) as (body, joints, client):
        for name in LOCKED:
            p.setJointMotorControl2(body, joints[name], p.VELOCITY_CONTROL, force=1e6, physicsClientId=client)
        step = partial(p.stepSimulation, client)
        yield _with_torques(step, body, joints, client) if torques else step


@contextmanager
def _controlled(record_every, scene=(), torques=False):
    locks = {joint: vtm.Brake(joint, engaged=True) for joint in LOCKED}
    with (
        _world(scene) as (body, joints, client),
        vtm.SwitchingController(
            body, locks, client=client, limits=FREE, record_every=record_every
        ) as controller,
    ):
        controller.step()
        yield _with_torques(controller.step, body, joints, client) if torques else controller.step


@contextmanager
def _standing(rotor):
    """An A1 on a floor: on PyBullet's motors if `rotor` is None, or else on locks."""
    client = p.connect(p.DIRECT)
    try:
        p.setGravity(0, 0, -9.81, client)
        p.loadURDF(str(DATA / "plane.urdf"), physicsClientId=client)
        model = replace(vtm.Model.from_urdf(DATA / "a1" / "a1.urdf"), warnings=())
        body = vtm.load_urdf(
            model, fixed_base=False, position=(0, 0, 0.27), q=[0, 0.9, -1.8] * 4, client=client
        )
        if rotor is None:
            for joint in range(p.getNumJoints(body, client)):
                p.setJointMotorControl2(body, joint, p.VELOCITY_CONTROL, force=1e6, physicsClientId=client)
            step = partial(p.stepSimulation, client)
        else:
            locks = {name: vtm.Brake(name, engaged=True) for name in model.joints}
            rotors = dict.fromkeys(model.joints, rotor)
            step = vtm.SwitchingController(body, locks, client=client, rotor_inertia=rotors).step
        _repeat(step, 240)
        yield step
    finally:
        p.disconnect(client)


def _growth(record_every, steps):
    """Return the bytes that stay allocated for each step, in two spans of `steps` one after the other."""
    with _controlled(record_every) as step:
        tracemalloc.start()
        sizes = []
        for _ in range(2):
            _repeat(step, steps)
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    return round(sizes[0] / steps), round((sizes[1] - sizes[0]) / steps)
