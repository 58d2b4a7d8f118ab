"""A study as the package works with it: its arm, and the sums on that which need no simulation."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._common.errors import FieldError
from ..._common.values import Array
from ..._formats.fields import Json
from ..._model.model import robot_of
from ..._model.mounting import Payload
from ..._model.parts import Joint
from ..._model.switches import Brake, holding_torque
from ..._scenario.scenario import Scenario, equipped_robot, tool_link
from .forms import payload_keys
from .grippers import held_positions, outermost_link
from .keys import CATEGORIES, StudyKeys, changed, searched_categories
from .sections import STUDIED_LAWS, THIRDS, Axis, BrakeData


@dataclass(frozen=True)
class StudiedAxis:
    """One joint as the study and the URDF give it together. All but `given` is seen at the joint."""

    given: Axis
    prismatic: bool
    speed: float  # 100%; infinite if neither says
    drive_torque: float  # likewise
    deceleration: float  # likewise
    jerk: float  # the URDF's, or infinite
    ramp_time: float | None  # its own, or else the study's
    settling_times: tuple[float, ...]  # likewise, by category
    rotor_inertia: float
    brake: Brake | None
    brake_key: str  # the dotted key under which the brake is given

    @classmethod
    def of(cls, joint: Joint, study: StudyKeys) -> StudiedAxis:
        """Return the axis of one of the URDF's joints."""
        given = study.joints.get(joint.name, _PLAIN)
        ratio, data = given.gear_ratio or 1.0, given.brake or given.motor_brake
        return cls(
            given,
            prismatic=joint.kind == "prismatic",
            speed=given.speed or joint.speed or math.inf,
            drive_torque=given.drive_torque or joint.effort or math.inf,
            deceleration=given.deceleration or joint.deceleration,
            jerk=joint.jerk,
            ramp_time=study.ramp_time if given.ramp_time is None else given.ramp_time,
            settling_times=tuple(_settling(k, given.settling_time, study.settling_time) for k in CATEGORIES),
            rotor_inertia=given.rotor_inertia or (given.motor_inertia or 0.0) * ratio**2,
            brake=geared(data, joint.name, ratio if given.motor_brake else 1.0) if data else None,
            brake_key=f"joints.{joint.name}.{'motor_brake' if given.motor_brake else 'brake'}",
        )


class StudiedArm:
    """The arm of one study, with n joints of which m are driven. `step` replaces the study's.

    Attributes:
        axes: Every joint's, by name.
        brakes: By joint name, seen at the joint. `ideal_locks` names those without a torque.
        closing_time: From the command until every brake is fully closed [s].
        at_rest: The fully loaded arm with its brakes open: what every stop is derived from.
        robot: With rotors, limits and the full payload.
        limits: (2, n) its joints' lower and upper limits.
        tool: The link whose travel is reported.
        driven: The joints that have a drive: all that are neither rigid nor follow another.
        columns: Their places (m,) among all joints.
        coupling: G (n, m), such that v = G · (the driven joints' speeds).
        to_tool: The links from the root to the tool, and `chain` the driven joints among them.
        carriers: The chain's first joints, where slides carry the arm, and `own_axes` the rest.
        main_axes: The carriers, and the first three of its own. With seven, a roll makes the elbow the fourth.
        table_joints: The axes that the table stops, and `table_loads` its shares of the payload.
        kept: What later layers make of it once, by class. It is not sent to another process.
    """

    def __init__(self, study: StudyKeys, *, step: float | None = None) -> None:
        self.study, joints = study, robot_of(study.model).movable
        self.axes = {j.name: StudiedAxis.of(j, study) for j in joints}
        self.brakes = {name: axis.brake for name, axis in self.axes.items() if axis.brake}
        self.ideal_locks = [name for name, brake in self.brakes.items() if brake.torque is None]
        self.closing_time = max((brake.delay + brake.rise for brake in self.brakes.values()), default=0.0)
        self.at_rest = _at_rest(study, self.axes, step or study.step)
        self.robot, self.tool = equipped_robot(self.at_rest), tool_link(self.at_rest)
        self.limits = self.robot.limits.T
        self.driven = tuple(j.name for j in joints if not j.mimic and not self.axes[j.name].given.rigid)
        self.columns = [self.robot.joint_index(name) for name in self.driven]
        leaders, matrix, _ = self.robot.coupling
        self.coupling = matrix[:, [leaders.index(j) for j in self.columns]]
        self.to_tool = [self.robot.links[self.robot.link_index(self.tool)]]
        while self.to_tool[0].joint:
            self.to_tool.insert(0, self.robot.links[self.to_tool[0].parent])
        self.chain = tuple(k.joint.name for k in self.to_tool if k.joint and k.joint.name in self.driven)
        self.carriers = self.chain[: _carriers([self.axes[name].prismatic for name in self.chain])]
        self.own_axes = self.chain[len(self.carriers) :]
        self.main_axes = self.carriers + self.own_axes[: 4 if len(self.own_axes) > 6 else 3]
        # A safeguard's distance counts the time of whichever joint is the last to rest.
        whole = any(guard.hazard == "reach" for guard in study.safeguards.values())
        self.table_joints = (study.table and study.table.joints) or (self.driven if whole else self.main_axes)
        self.table_loads = (study.table and study.table.loads) or (THIRDS if study.payload else (1.0,))
        self._loaded, self._changed = {1.0: self.at_rest}, ("", self)
        self.kept: dict[type, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"kept": {}, "_changed": ("", self)}

    def with_values(self, changes: Mapping[str, object]) -> StudiedArm:
        """Return the arm with other inputs, by dotted key, without the parts that only choose the stops."""
        if not changes:
            return self
        key, (last_key, last) = repr(changes), self._changed
        if key == last_key:  # The stops that share their changes come together.
            return last
        bare: dict[str, object] = {"table": False, "program": None, "search": {}, "limits": {}, "sources": {}}
        bare["safeguards"] = {}
        arm = StudiedArm(changed(self.study, {**bare, **changes, "step": self.at_rest.step}))
        self._changed = key, arm
        return arm

    def loaded(self, load: float) -> Scenario:
        """Return `at_rest` with this share of the payload."""
        if load not in self._loaded and (full := self.at_rest.payload):
            payload = replace(full, mass=load * full.mass, inertia=load * np.array(full.inertia))
            self._loaded[load] = replace(self.at_rest, payload=payload)
        return self._loaded[load]

    def coupled(self, q: Array) -> Array:
        """Return poses (..., n) in which each mimic joint is where its leader puts it."""
        return (
            np.array(q)
            if len(self.robot.coupling.leaders) == q.shape[-1]
            else self.robot.coupling.positions(q)
        )

    def moved(self, v: Array) -> Array:
        """Return speeds or accelerations (..., n) in which only the driven joints and their followers move."""
        return v if len(self.columns) == v.shape[-1] else v[..., self.columns] @ self.coupling.T

    def poses(self, q: Array) -> Array:
        """Return (..., n) the poses of all joints, from (..., m) those of the driven ones."""
        full = np.tile(self.at_rest.q, (*q.shape[:-1], 1))
        full[..., self.columns] = q
        return self.coupled(full)

    def tool_point(self, q: Array) -> Array:
        """Return the tool point (N, 3) in the world, for poses (N, n)."""
        origin, R = self.robot.link_pose(self.tool, q, base=self.study.base)
        return origin + R @ self.study.tool_point

    def drive_torque(self, load: float, q: Array, v: Array, a: Array, sliding: Array) -> Array:
        """Return `Robot.drive_torque` (N, n) with this share of the payload."""
        robot = equipped_robot(self.loaded(load))
        return robot.drive_torque(q, v, a, sliding, gravity=self.study.gravity, base=self.study.base)

    def stopped(self, categories: Collection[int]) -> list[str]:
        """Return the driven joints that move in some stop of these categories."""
        study, moved = self.study, set[str]()
        if study.search and set(searched_categories(study)) & {*categories}:
            return list(self.driven)
        if set(study.categories) & {*categories}:
            moved |= set(self.table_joints if study.table else ())
            if study.program:
                travel = np.ptp(study.program.trajectory.positions[:, self.columns], axis=0)
                moved |= {name for name, each in zip(self.driven, travel, strict=True) if each > 1e-3}
        return [name for name in self.driven if name in moved]

    def settling_time(self, category: int, v: Array) -> Array:
        """Return (...) the longest settling time among the joints that move at the speeds (..., n), or among all."""
        moving = v[..., self.columns] != 0
        times = [self.axes[name].settling_times[category] for name in self.driven]
        return np.asarray(np.where(moving | ~moving.any(axis=-1, keepdims=True), times, 0.0).max(axis=-1))

    def holding_capacity(self, torques: Mapping[str, float | Array]) -> Array:
        """Return (..., m) what these holding `torques`, by joint, hold at each drive; infinity where none acts."""
        shares, joints = np.abs(self.coupling), self.robot.joint_names
        braked = [name in torques for name in joints] @ shares > 0
        each = np.broadcast_arrays(*(torques.get(name, 0.0) for name in joints))
        return np.where(braked, np.stack(each, axis=-1) @ shares, np.inf)

    def holding_margin(self, capacity: Array, load: Array) -> Array:
        """Return (N,) the least ratio of a `holding_capacity` to the static `load` (N, n), or infinity."""
        weight = np.abs(load @ self.coupling)
        ratios = np.divide(
            capacity, weight, out=np.full(weight.shape, np.inf), where=weight > 1e-9 * capacity
        )
        return np.asarray(ratios.min(axis=1))

    def holding_torques(self, failed: str | None = None) -> dict[str, float]:
        """Return what each working brake holds. An ideal lock has no margin to run out of."""
        return {j: holding_torque(b) for j, b in self.brakes.items() if j != failed and b.torque is not None}


_PLAIN = Axis()


def _carriers(sliding: Sequence[bool]) -> int:
    """Return how many joints carry the arm: up to a slide before its first turn, or before more than a wrist."""
    carrying = (
        k + 1
        for k, slides in enumerate(sliding)
        if slides and not all(sliding[k:]) and (all(sliding[:k]) or len(sliding) - k > 4)
    )
    return max(carrying, default=0)


def _settling(category: int, *given: float | Mapping[int, float] | None) -> float:
    """Return the first of the settling times that says something about this category."""
    times = (each.get(category) if isinstance(each, Mapping) else each for each in given)
    return next((time for time in times if time is not None), 0.0)


def static_load(scenario: Scenario, q: Array) -> Array:
    """Return (N, n) what must be held in the poses (N, n)."""
    return equipped_robot(scenario).static_load(q, gravity=scenario.gravity, base=scenario.base)


def geared(data: BrakeData, joint: str, ratio: float = 1.0) -> Brake:
    """Return a brake as `joint` feels it through a lossless gear: torque · ratio, at speed / ratio."""
    return Brake(
        joint,
        torque=None if data.torque is None else data.torque * ratio,
        holding_torque=None if data.holding_torque is None else data.holding_torque * ratio,
        delay=data.delay,
        rise=data.rise,
        speed_curve=tuple((speed / ratio, share) for speed, share in data.speed_curve),
    )


def _at_rest(study: StudyKeys, axes: Mapping[str, StudiedAxis], step: float) -> Scenario:
    robot = robot_of(study.model)
    limits = {name: axis.given.limits for name, axis in axes.items() if axis.given.limits is not None}
    ranges = {j.name: limits.get(j.name, (j.lower, j.upper)) for j in robot.movable if not j.mimic}
    held = held_positions(study)
    laws: Json = {
        k: {name: x for name, axis in axes.items() if (x := getattr(axis.given, k)) is not None}
        for k in STUDIED_LAWS
    }
    try:
        return Scenario(
            study.model,
            duration=study.duration,
            step=step,
            gravity=study.gravity,
            base=study.base,
            payload=study.payload and Payload(**payload_keys(study.payload)),
            tool=study.tool or (None if study.payload else outermost_link(robot)),
            tool_point=study.tool_point,
            q={name: min(max(0.0, lower), upper) for name, (lower, upper) in ranges.items()} | held,
            rotor_inertia={name: axis.rotor_inertia for name, axis in axes.items()},
            balancer={name: axis.given.balancer for name, axis in axes.items() if axis.given.balancer},
            limits=limits,
            **laws,
        )
    except FieldError as error:
        start = "position" if error.path[-1] in held else "limits"
        key = {"limits": "limits", "q": start, "rest": "rest"}.get(str(error.path[0]))
        path = ("joints", error.path[1], key) if key else error.path
        raise FieldError(path, error.problem) from None
