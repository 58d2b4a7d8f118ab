"""Two fourth-order steps, each from `Y[NOW]` to `Y[TRIAL]` with an estimate of its error."""

from __future__ import annotations

from .balancer import balancer_bend
from .drift import forbidden_part
from .dynamics import BASE_V
from .forces import evaluate
from .kernel import kernel
from .layout import Work
from .loads import find_loads
from .solver import inner, require_factor, whiten

# Rows of `Y`.
NOW, NOW_RATE, TRIAL, TRIAL_RATE, STAGE, STAGE_RATE, ERROR = range(7)
STATE_ROWS = 7

# Weights that extrapolate Euler's method with 1, 2, 3 and 4 steps to fourth order, and without the first to third.
FOURTH = (-1 / 6, 4.0, -27 / 2, 32 / 3)
THIRD = (0.0, 2.0, -9.0, 8.0)
# Runge–Kutta's estimate is far above its true error. In a stiff transient the other one is not.
STIFF_CAUTION = 10.0
# The error allowed in a velocity that a loop forbids, which `correct_drift` takes out again.
FORBIDDEN_ERROR = 1e-4


@kernel
def mix(s: Work, target: int, source: int, weight: float, rate: int) -> None:
    """Y[target] = Y[source] + weight · Y[rate]."""
    Y = s.Y
    for i in range(s.positions + s.columns + s.brakes):
        Y[target, i] = Y[source, i] + weight * Y[rate, i]


@kernel
def copy(s: Work, target: int, source: int) -> None:
    mix(s, target, source, 0.0, source)


@kernel
def _runge_kutta(s: Work, h: float) -> None:
    """The classic method. The rate at its end, which the next step needs anyway, gives a third-order rival."""
    mix(s, TRIAL, NOW, h / 6.0, NOW_RATE)
    copy(s, STAGE_RATE, NOW_RATE)
    for stage in range(3):
        reach = h if stage == 2 else 0.5 * h
        mix(s, STAGE, NOW, reach, STAGE_RATE)
        evaluate(s, s.time + reach, STAGE, STAGE_RATE, False, 0.0)
        mix(s, TRIAL, TRIAL, h / 6.0 if stage == 2 else h / 3.0, STAGE_RATE)


@kernel
def _extrapolated_euler(s: Work, h: float) -> None:
    """Euler's method with implicit damping, extrapolated (Hairer and Wanner, Solving ODEs II, §IV.9)."""
    copy(s, TRIAL, NOW)
    mix(s, ERROR, NOW, -1.0, NOW)
    for k in range(4):
        short = h / (k + 1)
        copy(s, STAGE, NOW)
        for m in range(k + 1):
            evaluate(s, s.time + m * short, STAGE, STAGE_RATE, False, short)
            mix(s, STAGE, STAGE, short, STAGE_RATE)
        mix(s, STAGE, STAGE, -1.0, NOW)
        mix(s, TRIAL, TRIAL, FOURTH[k], STAGE)
        mix(s, ERROR, ERROR, FOURTH[k] - THIRD[k], STAGE)


@kernel
def _forgive_forbidden(s: Work) -> None:
    """Scale down the part of the error that a loop forbids.

    It grows without bound near a pose where rows lose rank, as when a parallelogram lies flat. Shorter steps
    would only home in on that pose, where rounding decides the motion.
    """
    error = s.scratch[:]
    for i in range(s.first, s.columns):
        error[i] = s.Y[ERROR, s.positions + i]
    forbidden_part(s, error)
    for i in range(s.first, s.columns):
        s.Y[ERROR, s.positions + i] -= s.correction[i] * (1.0 - s.tolerance / FORBIDDEN_ERROR)


@kernel
def _corner_error(s: Work, h: float) -> float:
    """Return the error in v from the corners of balancers' curves that the trial step has crossed.

    The steppers' own estimates hold for smooth forces, and would step over a corner or a whole peak unawares.
    """
    require_factor(s)
    worst = 0.0
    for i in range(BASE_V, s.joints_end):
        if s.balancer_points[i]:
            impulse = 0.5 * h * balancer_bend(s, i, s.Y[NOW, i + 1], s.Y[TRIAL, i + 1])
            worst = max(worst, impulse * s.L[i, i] * s.L[i, i] / (1.0 + abs(s.v[i])))
    return worst


@kernel
def try_step(s: Work, h: float, stiff: bool) -> float:
    """Step by `h`, evaluate the end, and return the error: absolute in q, and relative to 1 + |v| in v."""
    if stiff:
        _extrapolated_euler(s, h)
    else:
        _runge_kutta(s, h)
    evaluate(s, s.time + h, TRIAL, TRIAL_RATE, False, 0.0)
    if s.breakable:
        find_loads(s)
    weight = STIFF_CAUTION
    if not stiff:
        mix(s, ERROR, TRIAL_RATE, -1.0, STAGE_RATE)
        weight = h / 6.0
    if s.loops:
        _forgive_forbidden(s)
    worst = 0.0
    for i in range(s.positions + s.columns):
        error = weight * abs(s.Y[ERROR, i]) / (1.0 + (abs(s.Y[TRIAL, i]) if i >= s.positions else 0.0))
        if not error <= worst:
            worst = error if error < 1e300 else 1e300  # NaN counts as a huge error.
    return max(worst, _corner_error(s, h)) if s.balanced and worst < 1e300 else worst


@kernel
def damping_rate(s: Work) -> float:
    """Return a bound [1/s] on how fast damping acts: the trace of M⁻¹ D, after `evaluate`."""
    unit, total = s.scratch[:], 0.0
    for i in range(s.first, s.columns):
        if s.damping[i] > 0.0 and s.a[i] != 0.0:
            for k in range(s.first, s.columns):
                unit[k] = 1.0 * (k == i)
            require_factor(s)
            whiten(s, unit)
            total += s.damping[i] * inner(s, unit, unit)
    return total
