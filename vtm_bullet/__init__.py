"""Brakes, clamps and wheels that obey the momentum balance, in PyBullet and on a bench rig."""

import importlib
from typing import TYPE_CHECKING, Any

from ._common.version import __version__ as __version__

if TYPE_CHECKING:
    from ._analysis.analysis import analyze
    from ._bullet.loading.load import load_urdf
    from ._bullet.plugin.controller import SwitchingController
    from ._common.errors import Error, InputError, ModelWarning, RigFault, SimulationError
    from ._estop.calibration.fit import fit
    from ._estop.report.page import write_estop_report
    from ._estop.study.study import Study
    from ._estop.validation import Validation, estop
    from ._model.commands import Command, Condition
    from ._model.drives import TorqueTable, Track
    from ._model.model import Model
    from ._model.mounting import Base, Payload
    from ._model.switches import Brake, Clamp, KnifeEdge, Pin, RollingBall
    from ._physics.jump import Jump, velocity_jump
    from ._planners.ball.extremal import BallExtremal
    from ._planners.ball.plan import plan_ball
    from ._planners.linkage.plan import plan_linkage
    from ._rig.rig import Rig
    from ._scenario.result import Event, Result
    from ._scenario.scenario import Scenario
    from ._simulate.run import simulate
    from ._simulate.sweep.sweep import Stops, sweep

__all__ = [
    "BallExtremal",
    "Base",
    "Brake",
    "Clamp",
    "Command",
    "Condition",
    "Error",
    "Event",
    "InputError",
    "Jump",
    "KnifeEdge",
    "Model",
    "ModelWarning",
    "Payload",
    "Pin",
    "Result",
    "Rig",
    "RigFault",
    "RollingBall",
    "Scenario",
    "SimulationError",
    "Stops",
    "Study",
    "SwitchingController",
    "TorqueTable",
    "Track",
    "Validation",
    "analyze",
    "estop",
    "fit",
    "load_urdf",
    "plan_ball",
    "plan_linkage",
    "simulate",
    "sweep",
    "velocity_jump",
    "write_estop_report",
]

# Names load on first use: PyBullet, numba and SciPy together take a second to import.
_HOMES = {
    "_analysis.analysis": ("analyze",),
    "_bullet.loading.load": ("load_urdf",),
    "_bullet.plugin.controller": ("SwitchingController",),
    "_common.errors": ("Error", "InputError", "ModelWarning", "RigFault", "SimulationError"),
    "_estop.calibration.fit": ("fit",),
    "_estop.report.page": ("write_estop_report",),
    "_estop.study.study": ("Study",),
    "_estop.validation": ("Validation", "estop"),
    "_model.commands": ("Command", "Condition"),
    "_model.drives": ("TorqueTable", "Track"),
    "_model.model": ("Model",),
    "_model.mounting": ("Base", "Payload"),
    "_model.switches": ("Brake", "Clamp", "KnifeEdge", "Pin", "RollingBall"),
    "_physics.jump": ("Jump", "velocity_jump"),
    "_planners.ball.extremal": ("BallExtremal",),
    "_planners.ball.plan": ("plan_ball",),
    "_planners.linkage.plan": ("plan_linkage",),
    "_rig.rig": ("Rig",),
    "_scenario.result": ("Event", "Result"),
    "_scenario.scenario": ("Scenario",),
    "_simulate.run": ("simulate",),
    "_simulate.sweep.sweep": ("Stops", "sweep"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
