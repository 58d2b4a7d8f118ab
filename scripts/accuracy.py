"""How far are both engines from an independent answer? Prints the first table of docs/validation.md.

Needs the `test` extra.
"""

import json
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet as p
import pybullet_data

import vtm_bullet as vtm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from core.robots import CASES, ENGINES, TRAPS, clamp_drift, moving
from core.worlds import run
from oracle import robots
from oracle.run import solve

Row = tuple[str, float, str]


def stored_cases() -> Iterator[Row]:
    angles, energies = [], []
    for name, expected in json.loads((CASES / "expected.json").read_text()).items():
        for engine in ENGINES:
            result = vtm.simulate(vtm.Scenario.load(CASES / f"{name}.yaml"), engine=engine)
            angles += [
                result.final["position"][joint] - q for joint, q in expected["final"]["position"].items()
            ]
            lost = [event.energy_lost for event in result.events if event.energy_lost]
            energies += [
                ours - theirs["energy_lost"] for ours, theirs in zip(lost, expected["events"], strict=True)
            ]
    yield "Six stored scenarios of 0.4 to 3 s at 1 ms: final angle", np.abs(angles).max(), "rad"
    yield "The same: energy lost in a jump", np.abs(energies).max(), "J"


def public_robots() -> Iterator[Row]:
    for label, path, floating in [
        ("UR10", robots.UR10, False),
        ("Panda, with mimic fingers", robots.PANDA, False),
        ("ANYmal, floating", robots.ANYMAL, True),
        ("Talos, floating, 32 joints with friction and limits", robots.TALOS, True),
    ]:
        scenario = moving(path, floating, vtm.Brake)
        exact = solve(scenario).position
        error = max(
            np.abs(vtm.simulate(scenario, engine=engine).position[-1] - exact).max() for engine in ENGINES
        )
        yield f"{label}: three locks in 0.5 s at 1 ms", error, "rad"


def users_world(client: int) -> Iterator[Row]:
    scenario = replace(
        vtm.Scenario.load(CASES / "pendulum_driven.yaml"),
        duration=2,
        commands=[(0.8013, "engage", "brake_joint2")],
    )
    body = vtm.load_urdf(scenario.model, q=scenario.q, client=client)
    with vtm.SwitchingController(
        body, scenario.switches, client=client, rotor_inertia=scenario.rotor_inertia
    ) as controller:
        controller.engage("brake_joint2", at=0.8013)
        while controller.time < 2:
            p.setJointMotorControlArray(
                body, [0, 1, 2], p.TORQUE_CONTROL, forces=list(scenario.drives.values())
            )
            controller.step()
    error = np.abs(controller.result().position[-1] - solve(scenario).position).max()
    yield "Pendulum in a user's world at 240 Hz, torques through PyBullet, after 2 s", error, "rad"

    data, stance = pybullet_data.getDataPath(), [0, 0.9, -1.8] * 4
    p.loadURDF(os.path.join(data, "plane.urdf"))
    model = vtm.Model.from_urdf(os.path.join(data, "a1", "a1.urdf"))
    body = vtm.load_urdf(model, fixed_base=False, position=(0, 0, 0.27), q=stance, client=client)
    locks = {name: vtm.Brake(name, engaged=True) for name in model.joints}
    result = run(vtm.SwitchingController(body, locks, client=client), 5)
    yield "A1 standing on twelve locks for 5 s: drift", np.abs(result.position - stance).max(), "rad"
    yield "The same: sinking", 0.4 * np.cos(0.9) + 0.02 - result.base[120:, 2].min(), "m"


def holding() -> Iterator[Row]:
    model = vtm.Model.from_urdf(TRAPS / "light_next_to_heavy.urdf")
    locks = {name: vtm.Brake(name, engaged=True) for name in model.joints}
    scenario = vtm.Scenario(model, duration=5, gravity=(0, -9.81, 0), switches=locks)
    slip = max(np.abs(vtm.simulate(scenario, engine=engine).position).max() for engine in ENGINES)
    yield "A 1 g link holding 100 kg for 5 s: slip", slip, "rad"
    yield "A clamp on a swinging body for 60 s at 240 Hz: drift", max(map(clamp_drift, ENGINES)), "m"


if __name__ == "__main__":
    warnings.simplefilter("ignore", vtm.ModelWarning)
    client = p.connect(p.DIRECT)
    p.setGravity(0, 0, -9.81)
    print("| Case | Error |\n|---|---|")
    for label, error, unit in (*stored_cases(), *public_robots(), *users_world(client), *holding()):
        print(f"| {label} | {f'{error:.0e}'.replace('e-0', 'e-') if error else 0} {unit} |")
