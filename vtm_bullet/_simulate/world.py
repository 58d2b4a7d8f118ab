"""A PyBullet world made for one scenario."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._bullet.loading.load import load_robot
from .._bullet.loading.readback import read_body
from .._bullet.plugin.coupling import Coupling
from .._bullet.quiet import own_client, p
from .._mechanism.mechanism import Mechanism
from .._scenario.scenario import Scenario, equipped_robot


@contextmanager
def own_world(scenario: Scenario, mechanism: Mechanism) -> Iterator[Callable[[float], None]]:
    """Yield a function that steps the world, and the mechanism with it, to a given time."""
    with own_client() as client:
        p.setGravity(*scenario.gravity, physicsClientId=client)
        p.setTimeStep(scenario.step, client)
        shapes = scenario.ground is not None
        body = load_robot(
            equipped_robot(scenario), scenario.base, scenario.q, scenario.v, client=client, shapes=shapes
        )
        if scenario.ground is not None:
            plane = p.createCollisionShape(p.GEOM_PLANE, physicsClientId=client)
            floor = p.createMultiBody(0, plane, basePosition=(0, 0, scenario.ground), physicsClientId=client)
            # PyBullet multiplies the two bodies' coefficients, so the link's own then counts as it stands.
            p.changeDynamics(floor, -1, lateralFriction=1.0, physicsClientId=client)
        reading = read_body(body, client)
        mechanism.advance(0.0)
        coupling = Coupling(reading, mechanism)
        coupling.publish()

        def step(until: float) -> None:
            if abs(until - mechanism.time - scenario.step) > 1e-6 * scenario.step:
                p.setTimeStep(until - mechanism.time, client)
            coupling.sync()
            coupling.before()
            p.stepSimulation(client)
            coupling.after(until)

        yield step
