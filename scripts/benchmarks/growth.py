"""How the cost of one run grows with its joints and with its conditions. Times are CPU time."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import vtm_bullet as vtm

from .measuring import fastest, report

LINK = """
<link name="link{k}"><inertial><origin xyz="0.05 0 0"/><mass value="0.5"/>
<inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="joint{k}" type="continuous"><parent link="link{parent}"/><child link="link{k}"/>
<origin xyz="0.1 0 0"/><axis xyz="{axis}"/></joint>"""


def run(options):
    joints, conditions, rounds = (3, 5, 1) if options.quick else (30, 100, 5)
    for what, scenario, few, many, target in (
        ("A braked chain of {:,} joints", chain, joints, 4 * joints, 40),
        ("A run with {:,} conditions", watched, conditions, 10 * conditions, 12),
    ):
        runs = [
            partial(vtm.simulate, scenario(count), engine="standalone", until_rest=True)
            for count in (few, many)
        ]
        runs[0]()  # Compiles, or loads what was compiled.
        small, large = fastest(runs, rounds, time.process_time)
        report(what.format(few), small * 1e3, "ms")
        report(f"{what.format(many)}, against {few:,}", large / small, "times", at_most=target)


def chain(joints):
    """Return the stop of a chain whose joints all move, and whose brakes close one after another."""
    model = _model(joints)
    brakes = {
        joint: vtm.Brake(
            joint, torque=2.0 * (joints - k) ** 2 + 5.0, delay=0.01 + 0.02 * k / joints, rise=0.02
        )
        for k, joint in enumerate(model.joints)
    }
    q, v = np.random.default_rng(0).uniform(-0.5, 0.5, (2, joints))
    return vtm.Scenario(
        model,
        duration=3.0,
        q=q,
        v=v,
        rotor_inertia=dict.fromkeys(model.joints, 0.1),
        switches=brakes,
        commands=[(0.0, "engage", name) for name in brakes],
    )


def watched(conditions):
    """Return a wheel that coasts past so many angles. At each, its weak brake is told to close or to open."""
    commands = [
        vtm.Command(
            0.0, ("engage", "release")[k % 2], "brake", when=vtm.Condition("joint1", position_above=q)
        )
        for k, q in enumerate(np.linspace(0.01, 0.9, conditions).tolist())
    ]
    switches = {"brake": vtm.Brake("joint1", torque=1e-5)}
    return vtm.Scenario(_model(1), duration=1.0, v=[1.0], switches=switches, commands=commands)


def _model(joints):
    links = (LINK.format(k=k + 1, parent=k, axis=("0 0 1", "0 1 0")[k % 2]) for k in range(joints))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.urdf")
        path.write_text(f'<robot name="chain"><link name="link0"/>{"".join(links)}</robot>')
        return vtm.Model.from_urdf(path)
