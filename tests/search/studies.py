"""Studies of the lever whose stops have closed forms."""

import numpy as np
from estop.cases import LENGTH, MASS, ROTOR, lever

import vtm_bullet as vtm
from vtm_bullet._estop.report.summary import summary
from vtm_bullet._scenario.scenario import tool_link

REACTION, DELAY, RISE = 0.0171, 0.0313, 0.0207
TOLERANCES = {
    "position.axis": [-1, 1],
    "velocity.axis": [0.8, 2.0],
    "payload.mass": [0, 2],
    "reaction_time": [0.01, 0.02],
    "joints.axis.brake.torque": [50, 80],
    "joints.axis.brake.delay": [0.02, 0.04],
}


def searched(folder, vary=TOLERANCES, *, search=None, **settings):
    """Return a study of the lever with nothing but a search, by default in category 0."""
    defaults = {"table": False, "categories": [0], "search": {"vary": vary, "samples": 2048} | (search or {})}
    return lever(folder, **defaults | settings)


def level_stop(v, *, torque=70.0, mass=2.0, reaction=REACTION, delay=DELAY):
    """Return the tool's travel and the time of a stop about the vertical, which outlasts the brake's rise."""
    a = torque / (0.1 + (MASS + mass) * LENGTH**2 + ROTOR)
    angle = v * (reaction + delay + RISE / 2) + v**2 / (2 * a) - a * RISE**2 / 24
    return LENGTH * angle, reaction + delay + RISE / 2 + v / a


def found(study, **options):
    (finding,) = vtm.estop(study, progress=False, **options).search
    return finding


def result(study, **options):
    return summary(vtm.estop(study, progress=False, **options))


def path_of(scenario):
    """Return the tool's travel in an ordinary run."""
    run = vtm.simulate(scenario, engine="standalone")
    origin, R = scenario.model.link_pose(tool_link(scenario), run.position)
    return np.linalg.norm(np.diff(origin + R @ scenario.tool_point, axis=0), axis=1).sum()
