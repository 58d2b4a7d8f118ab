"""A PyBullet world made for one scenario."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._bullet.loading.load import load_robot
from .._bullet.loading.readback import read_body
from .._bullet.plugin.members import Member
from .._bullet.plugin.mounted import couple
from .._bullet.quiet import own_client, p
from .._mechanism.mechanism import Mechanism
from .._model.equipment import Equipment, equip
from .._model.model import robot_of
from .._scenario.scenario import Scenario, bodies_of


@contextmanager
def own_world(scenario: Scenario, mechanism: Mechanism) -> Iterator[Callable[[float], None]]:
    """Yield a function that steps the world, and the mechanism with it, to a given time."""
    with own_client() as client:
        p.setGravity(*scenario.gravity, physicsClientId=client)
        p.setTimeStep(scenario.step, client)
        shapes, members = scenario.ground is not None or scenario.contacts, []
        for name, each in bodies_of(scenario).items():
            # The payload goes into its link, so PyBullet knows of it.
            robot = equip(robot_of(each.model), each)
            body = load_robot(robot, each.base, each.q, each.v, client=client, shapes=shapes)
            members.append(member := Member(name, read_body(body, client), Equipment()))
            member.takeover.take(member.reading)
        if scenario.ground is not None:
            plane = p.createCollisionShape(p.GEOM_PLANE, physicsClientId=client)
            floor = p.createMultiBody(0, plane, basePosition=(0, 0, scenario.ground), physicsClientId=client)
            # PyBullet multiplies the two bodies' coefficients, so the link's own then counts as it stands.
            p.changeDynamics(floor, -1, lateralFriction=1.0, physicsClientId=client)
        coupling = couple(members, mechanism)
        coupling.publish()
        mechanism.advance(0.0)
        coupling.publish()

        def step(until: float) -> None:
            if abs(until - mechanism.time - scenario.step) > 1e-6 * scenario.step:
                p.setTimeStep(until - mechanism.time, client)
            coupling.sync()
            coupling.before()
            p.stepSimulation(client)
            coupling.after(until)

        yield step
