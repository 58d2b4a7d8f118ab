"""Search for the linkage plan with the fewest segments, and among those the least joint travel.

The unknowns are the joint angles at the switches. Many random starts are closed on the goal at once by
Gauss-Newton within the joint limit; the best of them are then polished by SLSQP. Lengths are in l.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import LinearConstraint, minimize

from ..._common.errors import InputError
from ..._common.progress import progress_bar
from ..._common.values import Array
from .flows import CLAMP, REGIMES, Indices, Segment, moves

REACHED = 1e-11  # Per unit of distance to the goal.
ANGLES_AT_ONCE = 3000  # Shared among the starts, so a long plan gets fewer.
SHORT, MOST_SEGMENTS = 12, 5000
GAITS = 8
POLISHED, LONGEST_POLISHED = 8, 40


class Candidates(NamedTuple):
    """Plans of n segments: regimes as indices (..., n), and joint angles (..., n + 1) with fixed ends."""

    regimes: Indices
    angles: Array

    @property
    def travel(self) -> Array:
        return np.asarray(np.abs(np.diff(self.angles)).sum(axis=-1))

    def pick(self, which: int | Indices | NDArray[np.bool_] | None) -> Candidates:
        return Candidates(self.regimes[which], self.angles[which])


@dataclass(frozen=True)
class Task:
    """Move by `offset` (x + iy, seen along φ = θ₁ + θ₂/2) and φ by `turn`, between two joint `angles`."""

    offset: complex
    turn: float
    angles: tuple[float, float]
    regimes: tuple[int, ...]
    limit: float

    @property
    def tolerance(self) -> float:
        return REACHED * max(1, abs(self.offset))

    @property
    def segments_to_turn(self) -> float:
        """About how many segments it takes to turn round."""
        return 2 + 10 / self.limit

    @cached_property
    def gaits(self) -> tuple[Candidates, float]:
        """The fastest cycles of four segments that keep the heading, and the most that a segment gains."""
        regimes, angles = _random_plans(self, 4000, 4, np.random.default_rng(0))
        turning = (regimes == CLAMP) / 2
        by_angle = np.roll(turning, 1, axis=1) - turning
        share = (by_angle * angles[:, :4]).sum(axis=1) / np.maximum((by_angle**2).sum(axis=1), 0.1)
        angles[:, :4] -= share[:, None] * by_angle
        angles[:, 4] = angles[:, 0]
        cycles = Candidates(regimes, angles).pick(np.abs(angles).max(axis=1) <= self.limit)
        speed = np.abs(moves(*cycles, 0.0).shift.sum(axis=1)) / 4
        return cycles.pick(np.argsort(-speed)[:GAITS]), float(speed.max())

    def miss(self, plans: Candidates) -> tuple[Array, Array]:
        """Return the end's error (..., 3) in x, y and φ, and its Jacobian (..., 3, n − 1)."""
        made = moves(plans.regimes, plans.angles, 0.0)
        to_go = np.cumsum(made.shift[..., ::-1], axis=-1)[..., ::-1]
        # A clamped segment turns all that follows it.
        turning = (plans.regimes == CLAMP) / 2
        swung = 1j * turning * (to_go - made.shift)
        by_angle = (made.by_end + swung)[..., :-1] + (made.by_start - swung)[..., 1:]
        offset = to_go[..., 0] - self.offset
        turn = (made.axis[..., -1] - self.turn + np.pi) % (2 * np.pi) - np.pi
        J = np.stack([by_angle.real, by_angle.imag, -np.diff(turning)], axis=-2)
        return np.stack([offset.real, offset.imag, turn], axis=-1), J

    def reached(self, plans: Candidates) -> NDArray[np.bool_]:
        return np.asarray(np.abs(self.miss(plans)[0]).max(axis=-1) < self.tolerance)


def search(task: Task, spare: int) -> list[Segment]:
    """Return the plan with the fewest segments found, or up to `spare` more if they cut the travel."""
    if max(abs(task.offset), abs(task.turn), abs(task.angles[1] - task.angles[0])) < task.tolerance:
        return []
    if len(task.regimes) == 1:
        name = REGIMES[task.regimes[0]]
        if not task.reached(Candidates(np.array(task.regimes), np.array(task.angles))):
            raise InputError(
                f"The goal cannot be reached with {name} alone: from rest, one regime keeps the mechanism "
                "on one curve, and the goal is not on it. Allow clamp together with slide or roll."
            )
        return [Segment(name, task.angles[1] - task.angles[0])]
    if CLAMP not in task.regimes and max(abs(task.turn), abs(task.offset.real)) > task.tolerance:
        raise InputError(
            "The goal cannot be reached with slide and roll alone. Both treat the two links alike, so the "
            "direction halfway between the links never turns, and the centre of mass never moves along it. "
            f"This goal needs {task.turn:.4g} rad and {task.offset.real:.4g} half-lengths. Allow clamp too."
        )
    random = np.random.default_rng(0)  # The same goal always gets the same plan.
    with progress_bar(None, "Searching for a plan", unit=" segments") as bar:
        for count in _counts(task):
            bar.update(count - bar.n)
            if best := _best(task, count, random):
                break
        else:
            raise InputError(
                f"No plan of up to {MOST_SEGMENTS} segments reaches this goal. "
                "Widen the joint limit, or plan to a nearer goal first."
            )
        for more in range(count + 1, count + spare + 1):
            bar.update()
            if (other := _best(task, more, random)) and other.travel < best.travel - 1e-7:
                best = other
    return _segments(best)


def _counts(task: Task) -> Iterator[int]:
    """Yield the numbers of segments to try: each one at first, then in steps of a few percent."""
    # A far goal needs nearly as many as the fastest gait takes.
    cruising = min(abs(task.offset) / max(task.gaits[1], REACHED), 2 * MOST_SEGMENTS)
    count = int(0.8 * cruising) if cruising > 2 * SHORT else 1
    while count <= MOST_SEGMENTS:
        yield count
        count += 1 + count // 16


def _best(task: Task, count: int, random: np.random.Generator) -> Candidates | None:
    """Return the plan of `count` segments with the least travel found, if any reaches the goal."""
    plans = _close(task, _starts(task, count, random), 30 if count <= SHORT else 60)
    plans = _close(task, plans.pick(np.abs(task.miss(plans)[0]).max(axis=-1) < 0.02), 40)
    plans = plans.pick(task.reached(plans))
    if not len(plans.angles):
        return None
    if count > 2:
        eased = _close(task, _close(task, plans, 40, ease=0.2 * min(task.limit, 2)), 10)
        regimes, angles = eased.pick(task.reached(eased))
        plans = Candidates(np.vstack([plans.regimes, regimes]), np.vstack([plans.angles, angles]))
    order = np.argsort(plans.travel)
    if not 2 < count <= LONGEST_POLISHED:
        return plans.pick(order[0])
    # Plans that differ in regimes or in the joint's directions are different branches.
    branches = np.hstack([plans.regimes, np.diff(plans.angles) > 0])[order]
    firsts = np.sort(np.unique(branches, axis=0, return_index=True)[1])[:POLISHED]
    return min((_polish(task, plans.pick(order[k])) for k in firsts), key=lambda plan: float(plan.travel))


def _random_plans(task: Task, size: int, count: int, random: np.random.Generator) -> Candidates:
    kinds = len(task.regimes)
    jumps = random.integers(1, kinds, (size, count))
    jumps[:, 0] = random.integers(kinds, size=size)
    # Good plans press against the limit, so some angles start there.
    angles = np.clip(random.uniform(-1.2, 1.2, (size, count + 1)), -1, 1) * min(task.limit, 2 * np.pi)
    return Candidates(np.array(task.regimes)[np.cumsum(jumps, axis=1) % kinds], angles)


def _starts(task: Task, count: int, random: np.random.Generator) -> Candidates:
    """Return random plans. The middle of a long one repeats a gait, which is how it covers a distance."""
    size = max(16, ANGLES_AT_ONCE // max(count, 5)) * (2 if len(task.regimes) > 2 and count <= SHORT else 1)
    regimes, angles = _random_plans(task, size, count, random)
    if count > SHORT:
        gaits = task.gaits[0].pick(random.integers(GAITS, size=size))
        places = np.arange(count)
        head, tail = random.uniform(1, task.segments_to_turn, (2, size, 1))
        middle = (places >= head) & (places < count - tail)
        np.copyto(regimes, gaits.regimes[:, places % 4], where=middle)
        np.copyto(angles[:, :-1], gaits.angles[:, places % 4], where=middle)
    angles[:, 0], angles[:, -1] = task.angles
    return Candidates(regimes, angles)


def _close(task: Task, plans: Candidates, iterations: int, *, ease: float = 0.0) -> Candidates:
    """Take Gauss-Newton steps towards the goal; with `ease` [rad], also fading steps against the travel."""
    plans = Candidates(plans.regimes, plans.angles.copy())
    free = plans.angles[:, 1:-1]
    # A long plan is steered at its ends: bending the gait between them would slow it.
    inside = np.minimum(*(np.arange(free.shape[1])[::way] for way in (1, -1)))
    mobility = np.where(
        inside < task.segments_to_turn, 1, min(1, task.segments_to_turn / (1 + free.shape[1]))
    )
    for k in range(iterations if free.size else 0):
        miss, J = task.miss(plans)
        if not ease and np.abs(miss).max() < task.tolerance / 100:
            break
        preferred = ease * 0.9**k * np.diff(np.tanh(np.diff(plans.angles) / (0.1 * task.limit))) / 2
        step = _least_step(miss, J * mobility, preferred)
        movable = mobility * (np.abs(free + 1e-9 * np.sign(step)) < task.limit)
        step = movable * _least_step(miss, J * movable[:, None], preferred * (movable > 0))
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / (0.3 * min(task.limit, 3)))
        np.clip(free + step, -task.limit, task.limit, out=free)
    return plans


def _least_step(miss: Array, J: Array, preferred: Array) -> Array:
    """Return the step nearest to `preferred` that cancels the miss, damped where that miss is large."""
    gram = J @ J.swapaxes(1, 2)
    damping = 0.05 * np.minimum((miss**2).sum(axis=1), 1) + 1e-14 * (1 + np.trace(gram, axis1=1, axis2=2))
    multiplier = np.linalg.solve(
        gram + damping[:, None, None] * np.eye(3), miss[..., None] + J @ preferred[..., None]
    )
    return np.asarray(preferred - (J * multiplier).sum(axis=1))


def _polish(task: Task, plan: Candidates) -> Candidates:
    """Minimise the travel of one plan. While each segment keeps its direction, travel is linear."""
    forwards = np.copysign(1, np.diff(plan.angles))[:, None] * np.diff(np.eye(len(plan.angles)), axis=0)
    fixed, slope = forwards[:, [0, -1]] @ task.angles, forwards[:, 1:-1].sum(axis=0)

    def with_free(free: Array) -> Candidates:
        return Candidates(plan.regimes, np.concatenate([task.angles[:1], free, task.angles[1:]]))

    # Without a clamp only the move across the axis is a condition; SLSQP fails on the idle ones.
    rows = [0, 1, 2] if CLAMP in plan.regimes else [1]
    if len(slope) <= len(rows):
        return plan
    at_goal = {
        "type": "eq",
        "fun": lambda free: task.miss(with_free(free))[0][rows],
        "jac": lambda free: task.miss(with_free(free))[1][rows],
    }
    found = minimize(
        lambda free: (slope @ free, slope),
        plan.angles[1:-1],
        jac=True,
        method="SLSQP",
        bounds=[(-task.limit, task.limit)] * len(slope),
        constraints=[at_goal, LinearConstraint(forwards[:, 1:-1], lb=-fixed)],
        options={"ftol": 1e-12, "maxiter": 60},
    )
    better = with_free(np.clip(found.x, -task.limit, task.limit))
    better = _close(task, better.pick(np.newaxis), 5).pick(0)
    return better if task.reached(better) and better.travel < plan.travel else plan


def _segments(plan: Candidates) -> list[Segment]:
    """Return a plan's segments, without those that have shrunk to nothing."""
    segments: list[Segment] = []
    for regime, change in zip(plan.regimes, np.diff(plan.angles).tolist(), strict=True):
        if segments and segments[-1].regime == REGIMES[regime]:
            change += segments.pop().joint_change
        if not math.isclose(change, 0, abs_tol=REACHED):
            segments.append(Segment(REGIMES[regime], change))
    return segments
