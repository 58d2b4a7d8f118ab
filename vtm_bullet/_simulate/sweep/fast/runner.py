"""The rows that go in and out of the fast path's code."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._common.values import Array
from ...._lanes.assembly import LANES, assemble, blank_memory, size
from ...._lanes.machine_code import machine_code
from ...._model.drives import TorqueTable
from ...._model.model import robot_of
from ...._model.start import SLACK
from ...._model.switches import Brake
from ...._physics.joint_laws import LAW_PARAMETERS, curve_lines
from ...._physics.vectors import quaternion_axes
from ...._scenario.scenario import Scenario, equipped_robot, tool_link
from ..job import JOINT_FIGURES, Job
from ..stops import Stops, set_apart
from . import stepping
from .arm import END, SLOPE, START, CompiledArm
from .braking import BOUNDLESS
from .coverage import drive_ramps, used_switches

# The error allowed in one step [rad/s] at a scenario's `step` of 1 ms or more. Below that it falls with
# the fourth power, as the general path's error does.
TOLERANCE, FINEST_TOLERANCE, USUAL_STEP = 1e-7, 1e-12, 1e-3
FADED = 1e-6  # rad/s, or m/s


def _fill_ramp(ramp: Array, start: Any, end: Any) -> None:
    ramp[..., START], ramp[..., END] = start, end
    span = ramp[..., END] - ramp[..., START]
    ramp[..., SLOPE] = np.divide(1.0, span, out=np.zeros_like(span), where=span > np.finfo(float).tiny)


def fill_arm(table: Any, scenario: Scenario) -> None:
    """Fill those of `CompiledArm.masses` that are the scenario's own."""
    robot = equipped_robot(scenario)
    table["gravity"] = np.array(quaternion_axes(*scenario.base.orientation)) @ scenario.gravity
    for figure in ("rotor_inertia", *LAW_PARAMETERS):
        table[figure] = [getattr(joint, figure) for joint in robot.movable]
    for j, (positions, torques) in robot.balancers.items():
        table[f"balancer{j}"] = positions, np.append(torques[0], np.diff(torques) / np.diff(positions))


def fill_varied(table: Any, job: Job, rows: slice) -> None:
    """Fill the others, which may differ from one of a job's stops to the next."""
    for key, column in job.varied.items():
        if key[0] in JOINT_FIGURES:
            table[key[0]][:, job.scenario.model.joints.index(key[1])] = column[rows]
    if job.scenario.payload:
        payload = job.payload(rows)
        table["payload_mass"], table["payload_center"] = payload["mass"], payload["center"]
        if table["payload_moments"].size:
            table["payload_moments"] = payload["inertia"][..., (0, 1, 2), (0, 1, 2)]
            table["payload_products"] = payload["inertia"][..., (1, 0, 0), (2, 2, 1)]


class FastPath:
    """Runs the stops of a job in whose scenario nothing is `unmodelled`. Threads may share it."""

    def __init__(self, job: Job, *, announce: bool, lanes: int = LANES) -> None:
        scenario, self.lanes = job.scenario, lanes
        ramps = max((len(drive_ramps(drive)) for drive in scenario.drives.values()), default=0)
        self.brakes = {
            name: each for name, each in used_switches(scenario).items() if isinstance(each, Brake)
        }
        corners = max(
            (len(each.speed_curve) + 1 for each in self.brakes.values() if each.speed_curve), default=0
        )
        arm = CompiledArm.of(scenario, drive_ramps=ramps, curve_corners=corners)
        row, scratch = stepping.row_fields(arm), stepping.scratch_fields(arm.n)
        self.job, self.arm, self.width = job, arm, size(row) + size(scratch)
        self.code = machine_code(
            f"{lanes} {arm.key}",
            lambda: assemble(stepping.schedule(arm), row, scratch, lanes),
            announce=announce,
        )
        self.template = np.zeros(1, [(name, float, shape) for name, shape in row.items()])
        self._fill_shared(self.template)

    def run(self, stops: Stops, rows: slice) -> list[int]:
        """Fill these rows of `stops`, and return the numbers of the stops that need the general path."""
        table = self.table(self.job, rows)
        speeds = table["v"].copy()
        self.execute(table)
        self._collect(table, rows, stops)
        return [rows.start + int(k) for k in np.flatnonzero(self.unanswered(table, speeds))]

    def table(self, job: Job, rows: slice = slice(None)) -> Any:
        """Return a row for each of these stops, ready to run. The job has this path's scenario."""
        table = np.tile(self.template.view(float), len(range(job.count)[rows])).view(self.template.dtype)
        self._fill_own(table, job, rows)
        return table

    def start(self, table: Any, q: Array, v: Array) -> None:
        """Set where the rows start."""
        table["q"] = table["start"] = q
        table["v"], table["direction"] = v, np.sign(v)

    def hold(self, table: Any, closed: Array | float | None) -> None:
        """Let drives keep the joints at rest, each until its own brake is full and grips, or else until `closed`.

        That is 0 for a row without drives, infinite for one whose drives never let go, and by default the time at
        which all its brakes are full.
        """
        full = table["brake_ramp"][..., END]
        last = np.reshape(full.max(axis=1) if closed is None else closed, (-1, 1))
        until = np.where(table["holding_torque"] > 0, np.minimum(full, last), last)
        table["held_until"] = np.where(np.isinf(last), BOUNDLESS, until)

    def execute(self, table: Any, room: Array | None = None) -> None:
        """Run the rows to their ends. Each one's row of `room` gets as many of its pieces as fit."""
        if room is not None:
            table["room"], table["first_piece"] = room.shape[1], room.shape[1] * np.arange(len(table))
        memory = blank_memory(self.width, self.lanes)
        self.code(table.ctypes.data, len(table), memory.ctypes.data, 0 if room is None else room.ctypes.data)

    def unanswered(self, table: Any, speeds: Array) -> Any:
        """Return which rows, run from these `speeds`, met something that only the general path models."""
        # A limit may carry a joint that starts on it, and a lock may catch one that starts with a speed.
        on_limit = np.minimum(table["start"] - table["lower"], table["upper"] - table["start"]) <= SLACK
        jolted = (table["holding_torque"] == BOUNDLESS) & (speeds != 0)
        found = (table["outcome"] == stepping.HANDED_OVER) | (on_limit | jolted).any(axis=1)
        if table["damping"].any():
            # Motion that damping alone ends has no last instant; it is over at the general path's threshold.
            viscous = (table["damping"] > 0) & (table["friction"] + table["absorbed"] == 0)
            found |= (viscous & (table["joint_travel"] > 0)).any(axis=1) & (np.abs(table["v"]) < FADED).all(
                axis=1
            )
        return found

    def _fill_shared(self, table: Any) -> None:
        scenario = self.job.scenario
        robot = equipped_robot(scenario)
        table["duration"] = scenario.duration
        table["tolerance"] = max(TOLERANCE * min(scenario.step / USUAL_STEP, 1.0) ** 4, FINEST_TOLERANCE)
        fill_arm(table, scenario)
        table["tool_point"] = robot_of(scenario.model).frame(tool_link(scenario)).point(scenario.tool_point)
        table["lower"], table["upper"] = robot.limits.T
        for joint, drive in scenario.drives.items():
            i = robot.joint_names.index(joint)
            table["first_drive"][:, i] = drive.torques[0] if isinstance(drive, TorqueTable) else drive
            for k, (start, end, change) in enumerate(drive_ramps(drive)):
                _fill_ramp(table["drive_ramp"][:, i, k], start, end)
                table["drive_change"][:, i, k] = change
        table["curve_corner"] = BOUNDLESS
        for brake in self.brakes.values():
            i = robot.joint_names.index(brake.joint)
            if brake.torque is None:
                table["holding_torque"][:, i] = BOUNDLESS
            if brake.speed_curve:
                used = slice(len(brake.speed_curve) + 1)
                table["curve_corner"][:, i, used], table["curve_line"][:, i, used] = curve_lines(
                    brake.speed_curve
                )

    def _fill_own(self, table: Any, job: Job, rows: slice) -> None:
        scenario = job.scenario
        joints = scenario.model.joints
        self.start(
            table, job.value(("positions",), rows, scenario.q), job.value(("velocities",), rows, scenario.v)
        )
        fill_varied(table, job, rows)
        asked = {command.switch: command.at for command in scenario.commands}
        for name, brake in self.brakes.items():
            if brake.torque is None:
                continue
            i, figures = joints.index(brake.joint), job.brake(name, rows)
            table["torque"][:, i], table["holding_torque"][:, i] = (
                figures["torque"],
                figures["holding_torque"],
            )
            if not brake.engaged:
                start = asked[name] + figures["delay"]
                _fill_ramp(table["brake_ramp"][:, i], start, start + figures["rise"])

    def _collect(self, table: Any, rows: slice, stops: Stops) -> None:
        stops.status[rows], stops.position[rows] = "rest", table["q"]
        stops.stop_time[rows] = table["joint_stop_time"].max(axis=1)
        for name in ("joint_stop_time", "joint_travel", "tool_travel", "tool_displacement", "peak_torque"):
            getattr(stops, name)[rows] = table[name]
        for name, energy in stops.absorbed.items():
            brake = self.brakes.get(name)
            energy[rows] = table["absorbed"][:, stops.joints.index(brake.joint)] if brake else 0.0
        for outcome, status in ((stepping.MOVING, "moving"), (stepping.LIMIT, "limit")):
            set_apart(stops, rows.start + np.flatnonzero(table["outcome"] == outcome), status)
