"""The strongest brakes with which no published category-0 stop is shorter in the model."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from scipy.optimize import brentq

from ...._common.values import Array
from ...._model.switches import creeping_torque, following_holding_torque
from ...stops.stop import StopCase
from ...study.arm import StudiedArm, geared, static_load
from ...study.sections import BrakeData
from ...study.study import Study
from .grid import MARGIN, Cases, Modelled, cases_for, modelled
from .marks import rounded
from .paper import PaperRow
from .rigid import RigidStops
from .timing import Changes

# Braking takes at least this share of a stop's travel. With less, the stop says nothing about the torque.
LEAST_BRAKING = 0.1
# A real brake holds the arm; one that is assumed gets this much more than gravity's greatest load.
HOLDS, ASSUMED_HOLDS = 1.05, 1.5
# With neither rows nor a drive torque, a brake is assumed to stop its joint in this time [s].
ASSUMED_TIME = 0.25
# Where the model is this much longer than an axis's rows on average, its delay and rotor are fitted too.
LOOSE = 1.1
POSES, ROUNDS = 2000, 10
# The ratio of model to paper that stands for a stop without an end.
ENDLESS = 10.0


@dataclass(frozen=True)
class FittedBrakes:
    """The changes to the study; and the joints whose brake is `assumed`, or `weak` against gravity in some pose."""

    changes: Changes = field(default_factory=lambda: ({}, set()))
    assumed: Sequence[str] = ()
    weak: Sequence[str] = ()


def brakes(
    study: Study, rows: Sequence[PaperRow], known: Mapping[str, float], tick: Callable[[], object]
) -> FittedBrakes:
    """Fit the brakes of the axes with category-0 rows, and assume those that are missing or cannot hold the arm."""
    arm = StudiedArm(study)
    # Rows of any category become category 0, for the axes whose brakes must be assumed.
    cutting = study.with_values({"categories": [0]})
    everything = cases_for(StudiedArm(cutting), (replace(row, category=0) for row in rows))
    lines = {row.line for row in rows if row.category == 0}
    cases = {row: stops for row, stops in everything.items() if row.line in lines}
    published = {row.joint for row in cases}
    stops = [stop for each in everything.values() for stop in each]
    if not stops:
        return FittedBrakes()
    weights = _weights(arm, stops)
    assumed = [j for j in arm.driven if j not in published and _unusable(arm, j, stops, known)]
    start: dict[str, object] = {}
    for joint in assumed:
        if own := [row for row in everything if row.joint == joint]:
            # No better than the hardest driven stop is the cautious guess.
            hardest = max(own, key=lambda row: (row.speed, row.load, row.extension, row.angle))
            cases[hardest] = everything[hardest]
        else:
            start |= _setting(arm, joint, _assumed_torque(arm, joint, weights[joint], stops), 0.0, known)
    fit = _TorqueFit(cutting, start, cases, weights, known, tick)
    poor = [
        j
        for j in fit.cases
        if j in published - fit.capped and (fit.looseness(j) > LOOSE or fit.lacks_rotor(j))
    ]
    if shapes := {key: value for joint in poor for key, value in fit.shape(joint).items()}:
        other = _TorqueFit(cutting, start | shapes, cases, weights, known, tick)
        fit = min(fit, other, key=lambda each: each.score)
    given = {joint: arm.axes[joint].given for joint in fit.cases}
    bare = [
        joint for joint, axis in given.items() if axis.rotor_inertia is None and axis.motor_inertia is None
    ]
    if fit.score[0] and bare and published:
        # Without rotors, one axis's stop may drag another to its limit. Geared ones are about as heavy as the arm.
        rotors = {
            f"joints.{j}.rotor_inertia": rounded(
                fit.rigid[j].M.max() - fit.arm.axes[j].rotor_inertia, up=True
            )
            for j in bare
        }
        other = _TorqueFit(cutting, start | rotors, cases, weights, known, tick)
        fit = fit if other.score[0] else other
    fitted = {f"{arm.axes[joint].brake_key}.torque" for joint in published - fit.capped}
    weak = [joint for joint, torque in fit.torques.items() if torque < weights[joint]]
    return FittedBrakes((fit.changes, fitted), assumed, weak)


def _weights(arm: StudiedArm, stops: Sequence[StopCase]) -> dict[str, float]:
    """Return gravity's greatest load on each joint, in the stops' poses and in random ones."""
    lower, upper = arm.robot.limits.T
    lower = np.maximum(lower, np.minimum(upper, math.pi) - 2 * math.pi)
    spread = np.random.default_rng(0).uniform(
        lower, np.minimum(upper, lower + 2 * math.pi), (POSES, len(lower))
    )
    return _greatest_loads(arm, np.vstack([_poses(stops), arm.poses(spread[:, arm.columns])]))


def _poses(stops: Sequence[StopCase]) -> Array:
    return np.vstack([stop.motion.at(np.zeros(1))[0] for stop in stops])


def _greatest_loads(arm: StudiedArm, q: Array) -> dict[str, float]:
    loads = np.abs(static_load(arm.at_rest, q) @ arm.coupling).max(axis=0)
    return dict(zip(arm.driven, loads.tolist(), strict=True))


def _unusable(arm: StudiedArm, joint: str, stops: Sequence[StopCase], known: Mapping[str, float]) -> bool:
    """Whether a joint has no brake, or a guessed one that lets the arm fall where the maker's stops."""
    brake, key = arm.brakes.get(joint), arm.axes[joint].brake_key
    if brake is None or brake.torque is None or {f"{key}.torque", f"{key}.holding_torque"} & {*known}:
        return brake is None
    return creeping_torque(brake, brake.torque) < HOLDS * _greatest_loads(arm, _poses(stops))[joint]


def _assumed_torque(arm: StudiedArm, joint: str, weight: float, stops: Sequence[StopCase]) -> float:
    """Return the drive's torque, or else one that gives a usual stop; and always enough to hold the arm."""
    torque, speed = arm.axes[joint].drive_torque, arm.axes[joint].speed
    if torque == math.inf:
        inertia = float(RigidStops.of(arm, joint, stops).M.max())
        torque = weight + inertia * (speed if speed < math.inf else 1.0) / ASSUMED_TIME
    return max(torque, ASSUMED_HOLDS * weight)


def _setting(
    arm: StudiedArm, joint: str, torque: float, weight: float, known: Mapping[str, float]
) -> dict[str, object]:
    """Return the changes that give a joint this sliding torque, with a brake that holds `weight` at rest."""
    axis = arm.axes[joint]
    data, key = axis.given.brake or axis.given.motor_brake or BrakeData(), axis.brake_key
    ratio = (axis.given.motor_brake and axis.given.gear_ratio) or 1.0
    sliding, given = rounded(torque / ratio, up=False), geared(data, joint)
    least, stated = creeping_torque(given, sliding), data.holding_torque
    if stated is not None and f"{key}.holding_torque" in known:
        holding = max(stated, least)
    else:
        following = float(following_holding_torque(given, sliding)) if stated and data.torque else least
        holding = max(following, HOLDS * weight / ratio)
        holding = holding if holding == least else rounded(holding, up=True)
    unstated = stated is None and holding == least
    return {f"{key}.torque": sliding, f"{key}.holding_torque": None if unstated else holding}


class _TorqueFit:
    """Sets each axis's torque by its shortest row, in turns, since one brake's slip changes another's stop."""

    def __init__(
        self,
        study: Study,
        start: Mapping[str, object],
        cases: Cases,
        weights: Mapping[str, float],
        known: Mapping[str, float],
        tick: Callable[[], object],
    ) -> None:
        self.study, self.start, self.weights, self.known, self.tick = study, start, weights, known, tick
        self.arm = StudiedArm(study.with_values(start))
        self.cases = {j: {r: s for r, s in cases.items() if r.joint == j} for j in self.arm.driven}
        self.cases = {joint: own for joint, own in self.cases.items() if own}
        self.rigid = {
            j: RigidStops.of(self.arm, j, [s[0] for s in own.values()]) for j, own in self.cases.items()
        }
        self.angles = {j: MARGIN * np.array([row.angle for row in own]) for j, own in self.cases.items()}
        self.most = {j: self._most(j, self.rigid[j]) for j in self.cases}
        self.torques = {j: self._first(j, self.rigid[j], self._dead(j)) for j in self.cases}
        self.ratios: dict[str, dict[PaperRow, float]] = {}
        settled: set[str] = set()
        for turn, joint in product(range(ROUNDS), self.cases):
            if joint not in settled:
                # Later turns only weaken, and so come to an end.
                moved = self._adjust(joint, strengthen=turn < ROUNDS // 2)
                settled = set() if moved else settled | {joint}

    @property
    def changes(self) -> dict[str, object]:
        settings = (_setting(self.arm, j, t, self.weights[j], self.known) for j, t in self.torques.items())
        return {**self.start, **{key: value for each in settings for key, value in each.items()}}

    @property
    def capped(self) -> set[str]:
        """The joints whose rows would allow any stronger brake."""
        return {joint for joint, torque in self.torques.items() if torque >= self.most[joint]}

    @property
    def score(self) -> tuple[int, int, float]:
        """Lower is better: the rows not covered, then the axes that lack a rotor, then the excess."""
        missed = sum(not 1 <= ratio < ENDLESS for own in self.ratios.values() for ratio in own.values())
        return missed, sum(map(self.lacks_rotor, self.cases)), math.prod(map(self.looseness, self.cases))

    def lacks_rotor(self, joint: str) -> bool:
        """Whether the links alone are so light that the rows ask for a brake which gravity would overcome."""
        return not self.arm.axes[joint].rotor_inertia and self.torques[joint] < self.weights[joint]

    def looseness(self, joint: str) -> float:
        """Return the geometric mean of the model's travel over the paper's."""
        return float(np.exp(np.abs(np.log([*self.ratios[joint].values()])).mean()))

    def shape(self, joint: str) -> dict[str, object]:
        """Return the delay and the rotor with which one torque suits all rows best, as far as the rows tell."""
        axis, rigid, rows = self.arm.axes[joint], self.rigid[joint], self.cases[joint]
        delay, rise = (axis.brake.delay, axis.brake.rise) if axis.brake else (0.0, 0.0)
        motor = axis.given.motor_inertia is not None
        keys = f"{axis.brake_key}.delay", f"joints.{joint}.{'motor' if motor else 'rotor'}_inertia"
        delays, rotors = [delay], [axis.rotor_inertia]
        if len({row.speed for row in rows}) > 1 and keys[0] not in self.known:
            delays += np.linspace(0, (self.angles[joint] / rigid.v).min(), 40).round(4).tolist()
        varied, light = len({(row.load, row.extension) for row in rows}) > 1, self.lacks_rotor(joint)
        if (varied or light) and keys[1] not in self.known:
            rotors += ((rigid.M.max() - axis.rotor_inertia) * np.geomspace(0.01, 300, 100)).tolist()

        def excess(pair: tuple[float, float]) -> tuple[bool, float]:
            other, dead = replace(rigid, M=rigid.M - axis.rotor_inertia + pair[1]), pair[0] + rise / 2
            torque = self._first(joint, other, dead)
            # Rounding leaves the first of those that the rows cannot tell apart: the study's, or else the least.
            mean = np.log(other.travel(torque, dead) / self.angles[joint]).mean().round(2)
            return light and torque < ASSUMED_HOLDS * self.weights[joint], float(mean)

        best = min(product(delays, rotors), key=excess)
        ratio = (motor and axis.given.gear_ratio) or 1.0
        changes: dict[str, object] = {keys[0]: best[0]} if best[0] != delay else {}
        if best[1] != axis.rotor_inertia:
            changes[keys[1]] = rounded(best[1] / ratio**2, up=True)
        return changes and _setting(self.arm, joint, self.torques[joint], 0.0, self.known) | changes

    def _dead(self, joint: str) -> float:
        brake = self.arm.brakes.get(joint)
        return brake.delay + brake.rise / 2 if brake else 0.0

    def _most(self, joint: str, rigid: RigidStops) -> float:
        """Return the greatest torque to try, and no more than the study knows the brake to have."""
        most, brake = (
            float(rigid.torque(LEAST_BRAKING * self.angles[joint]).max()),
            self.arm.brakes.get(joint),
        )
        if brake and brake.torque and f"{self.arm.axes[joint].brake_key}.torque" in self.known:
            return min(most, brake.torque)
        return most

    def _first(self, joint: str, rigid: RigidStops, dead: float) -> float:
        """Return the torque that would cover the rows of a rigid arm."""
        braking = np.maximum(self.angles[joint] - rigid.coasting(dead), 1e-9)
        return min(float(rigid.torque(braking, dead).min()), self._most(joint, rigid))

    def _run(self, cases: Cases) -> dict[PaperRow, float]:
        self.tick()
        stops: Mapping[PaperRow, Modelled] = modelled(StudiedArm(self.study.with_values(self.changes)), cases)
        return {row: min(stop.angle / row.angle, ENDLESS) for row, stop in stops.items()}

    def _adjust(self, joint: str, *, strengthen: bool) -> bool:
        """Bring the joint's shortest row to the paper's travel, and return whether that changed its torque."""
        ratios = self.ratios[joint] = self._run(self.cases[joint])
        row, before = min(ratios, key=ratios.__getitem__), self.torques[joint]
        miss = ratios[row] - MARGIN
        if miss > (1 - MARGIN) / 2 and (miss < MARGIN - 1 or not strengthen or joint in self.capped):
            return False
        misses = {before: miss}

        def missed(torque: float) -> float:
            if torque not in misses:
                self.torques[joint] = torque
                misses[torque] = self._run({row: self.cases[joint][row]})[row] - MARGIN
            return misses[torque]

        near = far = before
        for step in np.geomspace(1.03, 4, 10) ** np.sign(miss):
            near, far = far, min(far * step, self.most[joint])
            if missed(far) * miss < 0:
                brentq(missed, near, far, rtol=1e-3)
                break
        self.torques[joint] = max(
            (t for t, each in misses.items() if each > (1 - MARGIN) / 2), default=before
        )
        return self.torques[joint] != before
