"""How well the logs determine each fitted figure.

The plain least-squares interval assumes independent noise and a perfect model. It is widened three times: for
residuals that run together, for stops that disagree with each other, and for doubt about the inertias.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, stdtrit

from ..._common.values import Array
from ..study.inputs import inputs
from .plant import Trial
from .solver import Block, Candidate, solved, summed

NORMAL_95 = 1.96
# The deviation of a payload's mass or a rotor's inertia, as a share of it, by its mark in the study.
DOUBT = {"measured": 0.01, "data sheet": 0.025, "assumed": 0.25}
# One that the study leaves out has this deviation: a share of the robot's mass, or of the inertia at that joint.
MISSING_PAYLOAD, MISSING_ROTOR = 0.01, 0.5
# The logs contradict the inertias if others would remove this share of χ², and more than chance does this often.
EXPLAINED, CHANCE = 0.25, 1e-4


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The 95% intervals of θ, then of the mean time of the cut, then of each brake's half-closed time.

    Attributes:
        plain: Their half-widths from the fitted stops' noise alone. They decide which values are written.
        noise: Their half-widths if the study's inertias are right.
        total: Their half-widths with the inertias in doubt.
        shift: How far each would move if the inertias were fitted too.
        correlation: Between them, with the inertias in doubt.
        suspect: If the logs contradict the inertias: the key that they point to most, and whether to a larger
            value. The inertias' marks then count for nothing.
    """

    plain: Array
    noise: Array
    total: Array
    shift: Array
    correlation: Array
    suspect: tuple[str, bool] | None


def inertia_keys(state: Candidate) -> list[str]:
    """Return the study's keys for the inertias in θ."""
    arm = state.plant.arm
    rotors = (
        f"joints.{name}.{'rotor' if arm.axes[name].given.motor_inertia is None else 'motor'}_inertia"
        for name in arm.driven
    )
    return ["payload.mass", *rotors]


def uncertainty_of(fitted: Candidate, unused: Sequence[Trial]) -> Uncertainty:
    """Return the uncertainties of a finished fit. The `unused` stops can widen them, but never narrow them."""
    plant, size, used = fitted.plant, len(fitted.theta), len(fitted.trials)
    state, sigma = Candidate.of(plant, fitted.theta, [*fitted.trials, *unused]), _effective_noise(fitted)
    blocks, rows = state.blocks(range(size), sigma), _functionals(fitted)
    rows = np.pad(rows, ((0, 0), (0, len(state.x) - len(fitted.x))))
    mean, spread = state.prior()
    pull = mean - state.x

    def doubting(doubt: Array) -> Array:
        return np.concatenate([spread[: plant.brakes], doubt, spread[size:]])

    def refit(doubt: Array) -> tuple[float, Array]:
        """Return χ² and the inertias' changes, were all stops fitted and the inertias too."""
        H, g = summed(blocks, pull, doubting(doubt))
        step = solved(H, g)
        now = sum(np.sum((r / sigma) ** 2) for r in state.residuals) + np.sum((pull / spread) ** 2)
        return float(now - g @ step), step[plant.brakes : size]

    marked, loose = _doubt(state)
    (misfit, _), (least, change) = refit(1e-6 * marked), refit(loose)
    suspect = None
    if misfit - least > max(EXPLAINED * misfit, chdtri(len(loose), CHANCE)):
        k = np.abs(change / loose).argmax()
        suspect = inertia_keys(state)[k], bool(change[k] > 0)
    held, noise, tight = _intervals(blocks, used, pull, doubting(1e-6 * marked), rows)
    freed, total, covariance = _intervals(blocks, used, pull, doubting(loose if suspect else marked), rows)
    deviation = np.sqrt(np.diag(covariance))
    plain, correlation = NORMAL_95 * np.sqrt(np.diag(tight)), covariance / np.outer(deviation, deviation)
    return Uncertainty(plain, noise, np.maximum(total, noise), freed - held, correlation, suspect)


def _functionals(state: Candidate) -> Array:
    """Return the rows that take x to what `Uncertainty` describes."""
    signalled = np.array([trial.stop.signal is not None for trial in state.trials])
    counted = state.cuts[signalled] if signalled.any() else state.cuts
    theta, cut = np.eye(len(state.theta), len(state.x)), np.zeros(len(state.x))
    cut[counted] = 1 / len(counted)
    brakes = state.plant.brakes
    return np.vstack([theta, cut, cut + theta[1:brakes:3] + theta[2:brakes:3] / 2])


def _effective_noise(state: Candidate) -> Array:
    """Return (m,) σ √((1 + ρ) / (1 − ρ)), where ρ is the correlation of a residual with the next one."""
    sigma, residuals = state.scatter(), state.residuals
    following = np.vstack([r[1:] * r[:-1] for r in residuals]).mean(axis=0)
    rho = np.clip(following / sigma**2, 0.0, 0.98)
    return np.asarray(sigma * np.sqrt((1 + rho) / (1 - rho)))


def _doubt(state: Candidate) -> tuple[Array, Array]:
    """Return (1 + m,) the deviation of each inertia before the logs are seen: by its mark, and were it assumed."""
    plant = state.plant
    marks = {each.key: each.source for each in inputs(plant.study)}
    pose = plant.arm.poses(state.trials[0].position[0])
    at_joints = np.diag(plant.arm.robot.mass_matrix(pose))[plant.arm.columns]
    scales = np.append(MISSING_PAYLOAD * plant.study.model.mass, MISSING_ROTOR * at_joints)
    stated, keys = plant.stated[plant.brakes :], inertia_keys(state)
    loose = np.where(stated > 0, DOUBT["assumed"] * stated, scales)
    return loose * [DOUBT[marks.get(key, "assumed")] for key in keys] / DOUBT["assumed"], loose


def _intervals(
    blocks: Sequence[Block], used: int, pull: Array, spread: Array, rows: Array
) -> tuple[Array, Array, Array]:
    """Return the Newton step, the 95% half-widths and the covariance of `rows` · x, from the first `used` stops.

    Leaving stop s out of all stops moves an estimate by d, whose variance would be σ₋ₛ² − σ² if they obeyed one
    model. The mean of d² over that, weighted by each stop's share of the information, says how much more they differ.
    """

    def estimate(some: Sequence[Block]) -> tuple[Array, Array]:
        H, g = summed(some, pull, spread)
        columns = solved(H, rows.T)
        return g @ columns, rows @ columns

    overall, narrowest = estimate(blocks)
    without = [estimate([other for other in blocks if other is not block]) for block in blocks]
    moved = np.array([each - overall for each, _ in without])
    wider = np.array([np.diag(each) for _, each in without])
    share = np.maximum(1 - np.diag(narrowest) / wider, 1e-9)
    excess = np.sum(moved**2 / wider, axis=0) / share.sum(axis=0)
    stops = share.sum(axis=0) ** 2 / np.sum(share**2, axis=0)
    factor = np.maximum(NORMAL_95, stdtrit(np.maximum(stops - 1, 2), 0.975) * np.sqrt(excess))
    step, covariance = estimate(blocks[:used])
    return step, factor * np.sqrt(np.diag(covariance)), covariance
