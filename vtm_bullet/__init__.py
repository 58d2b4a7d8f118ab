"""Brakes, clamps and wheels that obey the momentum balance, in PyBullet and on a bench rig."""

import importlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ._common.version import __version__ as __version__

# The public names. Type checkers read these imports; at run time each is carried out when its name is first
# used, since PyBullet, numba and SciPy together take a second to import.
if TYPE_CHECKING:
    from ._analysis.analysis import analyze as analyze
    from ._analysis.result import Analysis as Analysis
    from ._analysis.result import Rank as Rank
    from ._analysis.result import Regime as Regime
    from ._analysis.result import VectorField as VectorField
    from ._analysis.result import Verdict as Verdict
    from ._bullet.loading.load import load_urdf as load_urdf
    from ._bullet.plugin.controller import SwitchingController as SwitchingController
    from ._bullet.plugin.saving import SavedState as SavedState
    from ._common.errors import Error as Error
    from ._common.errors import InputError as InputError
    from ._common.errors import ModelWarning as ModelWarning
    from ._common.errors import SimulationError as SimulationError
    from ._estop.calibration.estimates import Estimate as Estimate
    from ._estop.calibration.fit import Fit as Fit
    from ._estop.calibration.fit import fit as fit
    from ._estop.calibration.judging import Comparison as Comparison
    from ._estop.calibration.published.fit import PublishedFit as PublishedFit
    from ._estop.calibration.published.fit import PublishedStop as PublishedStop
    from ._estop.calibration.published.fit import fit_published as fit_published
    from ._estop.calibration.published.marks import FittedInput as FittedInput
    from ._estop.cell.separation import Distances as Distances
    from ._estop.cell.separation import Minimum as Minimum
    from ._estop.cell.separation import Protective as Protective
    from ._estop.cell.standoff import Standoff as Standoff
    from ._estop.cell.standoff import ZoneClearance as ZoneClearance
    from ._estop.checks import Check as Check
    from ._estop.doubts.doubt import Doubt as Doubt
    from ._estop.motion.trajectory import Trajectory as Trajectory
    from ._estop.motion.trajectory_file import TrajectoryFile as TrajectoryFile
    from ._estop.predictor import Prediction as Prediction
    from ._estop.predictor import StopPredictor as StopPredictor
    from ._estop.report.exports import export_envelope as export_envelope
    from ._estop.report.page import write_estop_report as write_estop_report
    from ._estop.search.findings import Finding as Finding
    from ._estop.search.findings import Odds as Odds
    from ._estop.search.statistics import Quantile as Quantile
    from ._estop.search.statistics import Share as Share
    from ._estop.speed import SpeedLimit as SpeedLimit
    from ._estop.stops.rows import Row as Row
    from ._estop.study.forms import Form as Form
    from ._estop.study.forms import ShapedPayload as ShapedPayload
    from ._estop.study.forms import Zone as Zone
    from ._estop.study.program import LoadChange as LoadChange
    from ._estop.study.program import Move as Move
    from ._estop.study.program import Program as Program
    from ._estop.study.published import Published as Published
    from ._estop.study.safeguards import Heading as Heading
    from ._estop.study.safeguards import Safeguard as Safeguard
    from ._estop.study.sections import Axis as Axis
    from ._estop.study.sections import BrakeData as BrakeData
    from ._estop.study.sections import Limits as Limits
    from ._estop.study.sections import Pose as Pose
    from ._estop.study.sections import Search as Search
    from ._estop.study.sections import Separation as Separation
    from ._estop.study.sections import Spread as Spread
    from ._estop.study.sections import Table as Table
    from ._estop.study.study import Study as Study
    from ._estop.validation import Validation as Validation
    from ._estop.validation import estop as estop
    from ._mechanism.moment import Moment as Moment
    from ._model.commands import Command as Command
    from ._model.commands import Condition as Condition
    from ._model.drives import TorqueTable as TorqueTable
    from ._model.drives import Track as Track
    from ._model.model import Model as Model
    from ._model.mounting import Base as Base
    from ._model.mounting import Payload as Payload
    from ._model.switches import Brake as Brake
    from ._model.switches import Clamp as Clamp
    from ._model.switches import Clutch as Clutch
    from ._model.switches import KnifeEdge as KnifeEdge
    from ._model.switches import Pin as Pin
    from ._model.switches import Ratchet as Ratchet
    from ._model.switches import RollingBall as RollingBall
    from ._model.switches import Switch as Switch
    from ._physics.jump import Jump as Jump
    from ._physics.jump import velocity_jump as velocity_jump
    from ._planners.ball.extremal import BallExtremal as BallExtremal
    from ._planners.ball.extremal import BallState as BallState
    from ._planners.ball.plan import BallPath as BallPath
    from ._planners.ball.plan import plan_ball as plan_ball
    from ._planners.linkage.flows import Segment as Segment
    from ._planners.linkage.plan import LinkagePlan as LinkagePlan
    from ._planners.linkage.plan import plan_linkage as plan_linkage
    from ._rig.fault import RigFault as RigFault
    from ._rig.instrument.open_rig import OpenRig as OpenRig
    from ._rig.rig import Rig as Rig
    from ._rig.state import RigState as RigState
    from ._scenario.body import Body as Body
    from ._scenario.result import Event as Event
    from ._scenario.result import Result as Result
    from ._scenario.scenario import Scenario as Scenario
    from ._simulate.run import simulate as simulate
    from ._simulate.sweep.sweep import Stops as Stops
    from ._simulate.sweep.sweep import sweep as sweep
else:
    _IMPORTS = re.findall(r"    from (\S+) import (\w+) as", Path(__file__).read_text(encoding="utf-8"))
    _HOMES = {name: module for module, name in _IMPORTS}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
