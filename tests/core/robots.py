"""Small robots written out as URDF files, so that the oracle reads them for itself."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vtm_bullet as vtm

CASES = Path(__file__).parent / "cases"
TRAPS = Path(__file__).parents[1] / "urdf" / "traps"
ENGINES = ("standalone", "pybullet")


def text(numbers):
    return " ".join(repr(float(number)) for number in numbers)


def link(name, mass, center=(0, 0, 0), moments=(0.1, 0.1, 0.1), rpy=(0, 0, 0), shape=""):
    xx, yy, zz = map(float, moments)
    return f"""<link name="{name}"><inertial><origin xyz="{text(center)}" rpy="{text(rpy)}"/><mass value="{mass}"/>
        <inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>{shape}</link>"""


def box(size, center=(0, 0, 0)):
    return f'<collision><origin xyz="{text(center)}"/><geometry><box size="{text(size)}"/></geometry></collision>'


def joint(name, parent, child, axis, xyz=(0, 0, 0), rpy=(0, 0, 0), kind="continuous", limits=(-1e3, 1e3)):
    limit = f'<limit lower="{limits[0]}" upper="{limits[1]}" effort="100" velocity="100"/>'
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{text(xyz)}" rpy="{text(rpy)}"/><axis xyz="{text(axis)}"/>
        {limit * (kind != "continuous")}</joint>"""


def robot(folder, *parts):
    path = Path(folder, f"robot{len(list(Path(folder).iterdir()))}.urdf")
    path.write_text(f'<robot name="test">{"".join(parts)}</robot>')
    return replace(vtm.Model.from_urdf(path), warnings=())  # Round numbers look like placeholders.


def flywheel(folder, inertia=2.0):
    """One joint, "spin", about the vertical."""
    wheel = link("wheel", 1, moments=(inertia,) * 3)
    return robot(folder, link("base", 1), wheel, joint("spin", "base", "wheel", (0, 0, 1)))


def lift(folder, mass=2.0, limits=(0, 10)):
    """One joint, "lift", along the vertical."""
    rail = joint("lift", "base", "car", (0, 0, 1), kind="prismatic", limits=limits)
    return robot(folder, link("base", 1), link("car", mass), rail)


def random_tree(folder, rng, joints):
    """A branching tree with tilted axes and inertias, and some sliding and fixed joints among `joints` moving ones."""
    kinds = [*rng.choice(["continuous", "continuous", "prismatic"], joints), "fixed"]
    rng.shuffle(kinds)
    parts = []
    for k in range(len(kinds) + 1):
        spread = rng.uniform(0.02, 0.1, 3)
        parts.append(
            link(
                f"l{k}", rng.uniform(0.5, 3), rng.normal(0, 0.1, 3), spread.sum() - spread, rng.normal(size=3)
            )
        )
    for k, kind in enumerate(kinds, start=1):
        axis = rng.normal(size=3)
        place = rng.normal(0, 0.2, 3), rng.normal(size=3)
        parts.append(
            joint(
                f"j{k}",
                f"l{rng.integers(max(0, k - 2), k)}",
                f"l{k}",
                axis / np.linalg.norm(axis),
                *place,
                kind,
            )
        )
    return robot(folder, *parts)


def assert_matches(result, answer, tolerance):
    """Compare a run's end with the oracle's. Speeds get a hundred times the room of positions."""
    assert result.position[-1] == pytest.approx(answer.position, abs=tolerance)
    assert result.velocity[-1] == pytest.approx(answer.velocity, abs=100 * tolerance)
    if answer.base is not None:
        assert result.base[-1, :7] == pytest.approx(answer.base[:7], abs=tolerance)
    lost = sum(event.energy_lost for event in result.events)
    assert lost == pytest.approx(sum(jump[2] for jump in answer.jumps), abs=1e-6)


def moving(path, floating, brake, duration=0.5):
    """A robot thrown into motion mid-range, with three brakes that close between steps and one that opens."""
    model, rng = vtm.Model.from_urdf(path), np.random.default_rng(1)
    lower, upper = np.clip(model.limits, -2, 2).T
    q = lower + (upper - lower) * rng.uniform(0.3, 0.7, len(lower))
    v = rng.normal(size=len(lower)) * np.minimum(1, upper - lower)
    leaders = [joint.name for joint in model._robot.movable if not joint.mimic]
    switches = {f"b{k}": brake(name) for k, name in enumerate(rng.choice(leaders, 3, replace=False).tolist())}
    twist = {"velocity": (0.3, 0, 1), "angular_velocity": (1, -1, 0.5)} if floating else {}
    return vtm.Scenario(
        model,
        duration=duration,
        q={name: q[model.joints.index(name)] for name in leaders},
        v={name: v[model.joints.index(name)] for name in leaders},
        base=vtm.Base(floating=floating, orientation=(0.1, 0.2, 0.1, 0.97), **twist),
        switches=switches,
        commands=[
            *((0.0503 + 0.1 * k, "engage", name) for k, name in enumerate(switches)),
            (0.3507, "release", "b0"),
        ],
    )


def clamp_drift(engine):
    """Return how far a clamped link moves in a minute, while the rest of the body swings from it."""
    scenario = replace(
        vtm.Scenario.load(CASES / "tumbler_pinned.yaml"),
        duration=60.2,
        step=1 / 240,
        switches={"clamp": vtm.Clamp("lower")},
        commands=[(0.2, "engage", "clamp")],
    )
    result = vtm.simulate(scenario, engine=engine, record_every=600)

    def pose(state):
        base = vtm.Base(floating=True, position=state[:3], orientation=state[3:7])
        return np.column_stack(scenario.model.link_pose("lower", state[7:], base=base))

    held = pose(result.events[0].position)
    states = np.hstack([result.base[1:, :7], result.position[1:]])
    assert result.kinetic_energy[1:].mean() > 0.1
    return max(np.abs(pose(state) - held).max() for state in states)
