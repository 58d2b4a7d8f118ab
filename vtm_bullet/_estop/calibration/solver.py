"""Least squares over several stops, which share the brakes and have their own start.

Each stop touches few of the unknowns, and its slopes cost some twenty simulations. So the normal equations are
summed stop by stop, and the same sums later give the uncertainties.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from ..._common.values import Array
from .plant import Plant, Trial
from .recorded import Recorded

Tick = Callable[[], object]

# The first pass trusts every joint's readings to this share of the longest stop, so that it finds the valley.
ROUGH = 0.01
# A delay or a rise starts at no less than this [s]: at 0, its slope cannot be told from the cut's.
LEAST_START = 0.01
# To be placed in time, an unused stop is followed until this long [s] after its brake has closed.
ONSET = 0.02
# Loose priors, so that what the logs say nothing about stays where it started. These are their deviations.
BRAKE_SPREAD = (1.0, 0.1, 0.1)  # log(torque), delay, rise
CUT_SPREAD = 0.1
PARABOLA_SPREAD = (1.0, 10.0, 100.0)
# The most that one step changes a log(torque), or a time [s].
BRAKE_STRIDE, CUT_STRIDE = (0.7, 0.06, 0.06), 0.06
MOST_STEPS, MOST_TRIES = 30, 7
# The fit has converged once a step gains less than this in χ², or than this share of it.
CONVERGED, CONVERGED_SHARE = 0.5, 1e-3


@dataclass(frozen=True, eq=False)
class Block:
    """One stop's share of the normal equations H δ = g, in the unknowns numbered `index`."""

    index: NDArray[np.int64]
    H: Array
    g: Array


@dataclass(frozen=True, eq=False)
class Candidate:
    """A candidate: θ, each stop's own unknowns, and the curves that they give. x is θ, then each `own`."""

    plant: Plant
    theta: Array
    trials: Sequence[Trial]
    curves: Sequence[Array]

    @classmethod
    def of(cls, plant: Plant, theta: Array, trials: Sequence[Trial]) -> Candidate:
        """Simulate a candidate."""
        return cls(plant, theta, trials, [trial.curve(plant, theta) for trial in trials])

    @property
    def x(self) -> Array:
        """All unknowns."""
        return np.concatenate([self.theta, *(trial.own for trial in self.trials)])

    @property
    def cuts(self) -> NDArray[np.int64]:
        """The place in x of each stop's cut."""
        return len(self.theta) + len(self.trials[0].own) * np.arange(len(self.trials))

    @property
    def residuals(self) -> list[Array]:
        """For each stop (K, m): the log less the model."""
        return [trial.position - curve for trial, curve in zip(self.trials, self.curves, strict=True)]

    def moved_to(self, x: Array) -> Candidate:
        """Return the candidate with other unknowns."""
        theta, *owns = np.split(x, self.cuts)
        return Candidate.of(
            self.plant, theta, [replace(t, own=own) for t, own in zip(self.trials, owns, strict=True)]
        )

    def per_unknown(
        self, brake: Sequence[float], inertia: float, cut: float, parabola: Sequence[float]
    ) -> Array:
        """Return an array like x, from a number for each kind of unknown."""
        own = np.append(cut, np.repeat(parabola, len(self.plant.arm.columns)))
        inertias = np.full(len(self.theta) - self.plant.brakes, inertia)
        return np.concatenate(
            [np.tile(brake, len(self.plant.joints)), inertias, np.tile(own, len(self.trials))]
        )

    def prior(self) -> tuple[Array, Array]:
        """Return the mean and the deviation that each unknown has without the logs."""
        mean = self.x
        mean[: len(self.theta)] = self.plant.stated
        mean[self.cuts] = [trial.origin for trial in self.trials]
        return mean, self.per_unknown(BRAKE_SPREAD, 1.0, CUT_SPREAD, PARABOLA_SPREAD)

    def scatter(self) -> Array:
        """Return (m,) each joint's root-mean-square residual, and at least its sensor's noise."""
        noise = np.mean([trial.stop.noise for trial in self.trials], axis=0)
        return np.asarray(np.maximum(np.sqrt(np.mean(np.vstack(self.residuals) ** 2, axis=0)), noise))

    def blocks(self, free: Sequence[int], sigma: Array) -> list[Block]:
        """Return each stop's normal equations, with the `free` ones of θ, for joints with the errors `sigma` (m,)."""
        blocks = []
        for trial, curve, cut in zip(self.trials, self.curves, self.cuts, strict=True):
            slopes = trial.slopes(self.plant, self.theta, curve, free) / sigma[:, None]
            J, r = slopes.reshape(curve.size, -1), ((trial.position - curve) / sigma).ravel()
            index = np.append(np.arange(len(self.theta)), cut + np.arange(len(trial.own)))
            blocks.append(Block(index, J.T @ J, J.T @ r))
        return blocks


def summed(blocks: Sequence[Block], pull: Array, spread: Array) -> tuple[Array, Array]:
    """Return H and g of these stops and of a prior that lies `pull` away, with the deviations `spread`."""
    H, g = np.diag(spread**-2.0), pull / spread**2
    for block in blocks:
        H[np.ix_(block.index, block.index)] += block.H
        g[block.index] += block.g
    return H, g


def solved(H: Array, right: Array) -> Array:
    """Return H⁻¹ right. The ridge is a few roundings, and keeps H positive where the logs are nearly exact."""
    return np.asarray(cho_solve(cho_factor(H + np.diag(1e-13 * np.diag(H))), right))


def descend(state: Candidate, free: Sequence[int], sigma: Array, tick: Tick) -> Candidate:
    """Return the best candidate near `state`, by Levenberg–Marquardt steps that keep delays and rises above 0."""
    mean, spread = state.prior()
    fixed = [k for k in range(len(state.theta)) if k not in free]
    mean[fixed] = state.theta[fixed]  # Or else the prior would draw them back to the study's values.
    lowest = state.per_unknown((-np.inf, 0, 0), -np.inf, -np.inf, [-np.inf] * 3)
    stride = state.per_unknown(BRAKE_STRIDE, np.inf, CUT_STRIDE, [np.inf] * 3)

    def cost(candidate: Candidate) -> float:
        misfit = sum(np.sum((r / sigma) ** 2) for r in candidate.residuals)
        return float(misfit + np.sum(((candidate.x - mean) / spread) ** 2))

    now, damping = cost(state), 1e-3
    for _ in range(MOST_STEPS):
        tick()
        H, g = summed(state.blocks(free, sigma), mean - state.x, spread)
        for _ in range(MOST_TRIES):
            # Damping in units of the stride holds back just those unknowns that the logs leave loose.
            step = _bounded_step(H + np.diag(damping * now / stride**2), g, lowest - state.x)
            candidate = state.moved_to(
                np.maximum(state.x + step / max(1, np.abs(step / stride).max()), lowest)
            )
            if (new := cost(candidate)) < now:
                break
            damping = max(8 * damping, 1e-3)
        else:
            break
        state, gain, now, damping = candidate, now - new, new, damping / 8
        if gain < max(CONVERGED, CONVERGED_SHARE * now):
            break
    return state


def _bounded_step(H: Array, g: Array, least: Array) -> Array:
    """Return the Newton step, with each unknown that it would take below `least` held there."""
    step, held = np.zeros(len(g)), np.zeros(len(g), dtype=bool)
    while True:
        step[held] = least[held]
        step[~held] = solved(H[np.ix_(~held, ~held)], (g - H[:, held] @ step[held])[~held])
        if not (below := step < least).any():
            return step
        held |= below


def best(plant: Plant, loads: Mapping[Recorded, float], tick: Tick) -> Candidate:
    """Fit roughly; then again, about the cuts that were found and with each joint weighted by its scatter."""
    theta, free = _first_guess(plant, loads), range(plant.brakes)
    trials = [
        Trial.around(stop, load, _first_cut(plant, theta, stop, plant.study.reaction_time))
        for stop, load in loads.items()
    ]
    rough = ROUGH * max(stop.travel.max() for stop in loads)
    state = descend(Candidate.of(plant, theta, trials), free, np.full(len(plant.arm.columns), rough), tick)
    for _ in range(4):
        sigma = state.scatter()
        trials = [Trial.around(trial.stop, trial.load, trial.cut) for trial in state.trials]
        state = descend(Candidate.of(plant, state.theta, trials), free, sigma, tick)
        if (state.scatter() > 0.7 * sigma).all():
            break
    return state


def placed(fitted: Candidate, stop: Recorded, load: float, tick: Tick) -> Trial:
    """Return an unused stop with its start and its cut, found from the samples until its brake has closed."""
    plant, theta = fitted.plant, fitted.theta
    reactions = [trial.cut - np.mean(trial.stop.signal) for trial in fitted.trials if trial.stop.signal]
    cut = _first_cut(plant, theta, stop, float(np.median(reactions)) if reactions else None)
    span = sum(_closing(plant, theta, stop)) + ONSET
    for _ in range(3):
        state = Candidate.of(plant, theta, [Trial.around(stop, load, cut, cut + span)])
        (onset,) = descend(state, (), stop.noise, tick).trials
        moved, cut = abs(onset.cut - cut), onset.cut
        if moved < ONSET / 2:
            break
    return Trial(stop, load, *stop.samples(cut), onset.origin, onset.own)


def _first_guess(plant: Plant, loads: Mapping[Recorded, float]) -> Array:
    """Return the study's θ, but for each joint that leads a stop, the torque which that stop shows."""
    theta = plant.stated.copy()
    for k, joint in enumerate(plant.joints):
        led = {stop: load for stop, load in loads.items() if plant.arm.driven[stop.travel.argmax()] == joint}
        if torques := list(_mean_torques(plant, led)):
            theta[3 * k] = np.log(np.median(torques))
            theta[3 * k + 1 : 3 * k + 3] = theta[3 * k + 1 : 3 * k + 3].clip(min=LEAST_START)
    return theta


def _mean_torques(plant: Plant, loads: Mapping[Recorded, float]) -> Iterable[float]:
    """Yield what it takes to stop the leading joint evenly, a = −v² / (2 Δq), from where it begins to slow."""
    for stop, load in loads.items():
        time, q, j = stop.log.time, stop.log.position, int(stop.travel.argmax())
        k = int(np.clip(np.searchsorted(time, stop.slowing), 2, len(time) - 3))
        v = (q[k + 2, j] - q[k - 2, j]) / (time[k + 2] - time[k - 2])
        if ahead := (np.sign(v) * (q[k : stop.rest + 1, j] - q[k, j])).max(initial=0.0):
            along = np.sign(v) * plant.arm.coupling[:, j]
            pose, a = plant.arm.poses(q[k]), -(v**2) / (2 * ahead) * along
            torque = -plant.arm.drive_torque(load, pose, 0 * pose, a, sliding=0 * pose) @ along
            if torque > 0:
                yield float(torque)


def _closing(plant: Plant, theta: Array, stop: Recorded) -> tuple[float, float]:
    """Return delay and rise [s] of the brake on the joint that travels farthest, or zeros if it has none."""
    joint = plant.arm.driven[stop.travel.argmax()]
    _, delay, rise = theta[3 * plant.joints.index(joint) :][:3] if joint in plant.joints else (0.0,) * 3
    return delay, rise


def _first_cut(plant: Plant, theta: Array, stop: Recorded, reaction: float | None) -> float:
    """Return a first guess of when the power was cut [s]."""
    if stop.signal and reaction is not None:
        return float(np.mean(stop.signal)) + reaction
    delay, rise = _closing(plant, theta, stop)
    return stop.slowing - delay - rise / 2
