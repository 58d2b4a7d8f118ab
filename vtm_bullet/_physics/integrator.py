"""Advances the state to a given time, or to the first instant at which a guard fires."""

from __future__ import annotations

import numpy as np

from .balancer import balancer_energy
from .drift import correct_drift
from .dynamics import BASE_Q, BASE_V, mass_times, potential_energy
from .forces import accelerate, evaluate
from .guards import first_dip, measure
from .joint_laws import stored_energy
from .kernel import kernel
from .layout import Work
from .loads import find_loads
from .steppers import NOW, NOW_RATE, TRIAL, TRIAL_RATE, copy, damping_rate, try_step

# What `advance` returns.
REACHED, FIRED, UNFINISHED, DIVERGED, SINGULAR = range(5)
# Rows of `G`.
BEFORE, AFTER, PROBE = range(3)

REST_SPEED = 1e-9
REST_ACCELERATION = 1e-6
SHORTEST_STEP = 1e-14
# Damping that acts this many times within a step is cheaper to treat implicitly than to resolve.
STIFF = 8.0
# A step that ends this far off a loop's motion, relative to 1 + |v|, has lost it.
LOST = 1e-2
# Python gets control back after this many tries, so that Ctrl-C works.
TRIES = 5000


def tolerance_for(step: float) -> float:
    """Return the error allowed in a step: that which a motion at 30 rad/s has.

    Faster motion is subdivided to meet it. As it shrinks with the fourth power, so does a run's error.
    """
    return min(max((30.0 * step) ** 4 / 72.0, 1e-13), 1e-5)


@kernel
def _note_rest(s: Work) -> None:
    """Keep `rest_since`: when everything came to rest, or -1 while something moves."""
    for i in range(s.first, s.columns):
        if abs(s.v[i]) > s.rest_speed or abs(s.a[i]) > s.rest_acceleration:
            s.rest_since = -1.0
            return
    if s.rest_since < 0.0:
        s.rest_since = s.time


@kernel
def _note_peaks(s: Work) -> None:
    """Keep each joint's greatest torque. It often comes just before an event, between two samples."""
    for i in range(BASE_V, s.joints_end):
        s.peak[i] = max(s.peak[i], abs(s.drive[i] + s.external_force[i] + s.reaction[i]))


@kernel
def refresh(s: Work) -> None:
    """Evaluate the present state, choosing the independent rows anew."""
    evaluate(s, s.time, NOW, NOW_RATE, True, 0.0)


@kernel
def _sample(s: Work) -> None:
    """Fill `sample`.

    It has the time and both energies; the joints' q, v, momentum, drive and reaction; each floating root's pose
    and twist; and each switch's load.
    """
    joints, sample, y = s.joints_end - BASE_V, s.sample, s.Y[NOW]
    kinetic, potential = 0.0, potential_energy(s, s.q)
    for i in range(s.first, s.columns):
        momentum = mass_times(s, s.v, i)
        kinetic += 0.5 * momentum * s.v[i]
        if BASE_V <= i < s.joints_end:
            k = 3 + i - BASE_V
            potential += stored_energy(s, i, y[i + 1])
            if s.balanced and s.balancer_points[i]:
                potential += balancer_energy(s, i, y[i + 1])
            sample[k], sample[k + joints], sample[k + 2 * joints] = y[i + 1], y[s.positions + i], momentum
            sample[k + 3 * joints], sample[k + 4 * joints] = s.drive[i] + s.external_force[i], s.reaction[i]
    sample[0], sample[1], sample[2] = s.time, kinetic, potential
    k = 3 + 5 * joints
    for root in range(s.roots):
        pose, twist = s.root_q[root], s.root_v[root]
        for i in range(BASE_Q + BASE_V if twist >= 0 else 0):
            sample[k] = y[pose + i if i < BASE_Q else s.positions + twist + i - BASE_Q]
            k += 1
    find_loads(s)
    for switch in range(s.switches):
        for i in range(6):
            sample[k + 6 * switch + i] = s.load[switch, i]


@kernel
def _keep_guards(s: Work, row: int) -> None:
    for k in range(s.guards):
        s.G[row, k] = s.G[PROBE, k]


@kernel
def _locate(s: Work, h: float, stiff: bool) -> float:
    """Shorten a step at whose end a guard has fired, until it ends just past the first zero (Illinois method)."""
    low, high, low_weight, high_weight, last_side = 0.0, h, 1.0, 1.0, 0
    _keep_guards(s, AFTER)
    for _ in range(200):
        share, deepest = 1.0, 0.0
        for k in range(s.guards):
            before, after = s.G[BEFORE, k] + 0.5, s.G[AFTER, k] + 0.5
            deepest = min(deepest, s.G[AFTER, k])
            if after < -0.5:
                # A guard that starts at zero may rise before it falls, which a secant cannot see.
                secant = low_weight * before / (low_weight * before - high_weight * after)
                share = min(share, 0.5 if low == 0.0 and before < 4.0 else secant)
        if deepest >= -1.0 or high - low < 1e-15 * h:
            break
        middle = low + share * (high - low)
        try_step(s, middle, stiff)
        if measure(s, TRIAL, PROBE) < 0.0:
            _keep_guards(s, AFTER)
            low_weight *= 0.5 if last_side > 0 else 1.0
            high, high_weight, last_side = middle, 1.0, 1
        else:
            _keep_guards(s, BEFORE)
            high_weight *= 0.5 if last_side < 0 else 1.0
            low, low_weight, last_side = middle, 1.0, -1
    if last_side < 0:
        try_step(s, high, stiff)
    return high


@kernel
def _accept(s: Work, time: float) -> bool:
    """Take the trial step, and return whether it stayed near the motions that the loops allow."""
    s.time = time
    copy(s, NOW, TRIAL)
    copy(s, NOW_RATE, TRIAL_RATE)
    y = s.Y[NOW]
    for root in range(s.roots):
        i = s.root_q[root] + 3
        if s.root_v[root] >= 0:
            length = np.sqrt(y[i] * y[i] + y[i + 1] * y[i + 1] + y[i + 2] * y[i + 2] + y[i + 3] * y[i + 3])
            for k in range(i, i + 4):
                y[k] /= length
    if s.loops:
        correct_drift(s, y)
        s.evaluated = False
        for i in range(s.first, s.columns):
            if not abs(s.correction[i]) <= LOST * (1.0 + abs(s.v[i])):
                return False
    return True


@kernel
def advance(s: Work, until: float) -> int:
    """Integrate up to `until`, and fill `sample` there. The workspace is left evaluated at the state reached."""
    cut = np.inf
    for _ in range(TRIES):
        if s.force_changed or not s.evaluated:
            if s.evaluated:
                accelerate(s, s.time, NOW_RATE, True)
            else:
                refresh(s)
            s.evaluated, s.force_changed = True, False
            if s.breakable:
                find_loads(s)
            if measure(s, NOW, BEFORE) < 0.0:
                return FIRED
        left = until - s.time
        if cut == np.inf:
            _note_rest(s)
            _note_peaks(s)
            s.stiff = s.damped and left > 0.0 and damping_rate(s) * s.step > STIFF
        if left < SHORTEST_STEP:
            s.time = until
            _sample(s)
            return REACHED

        h = min(left / np.ceil(left / s.substep), cut)
        stiff = s.stiff
        s.tries += 1
        error = try_step(s, h, stiff) / s.tolerance
        growth = min(max(0.9 / np.sqrt(np.sqrt(error + 1e-30)), 0.1), 4.0)
        s.substep = h * growth if growth < 1.0 else max(s.substep, h * growth)
        if error > 1.0:
            if s.substep < SHORTEST_STEP:
                return DIVERGED
            cut = h
            continue
        # A stiff joint's acceleration is too rough to interpolate its speed with.
        dip = first_dip(s, NOW, NOW_RATE, TRIAL, TRIAL_RATE, h, s.positions + (0 if stiff else s.columns))
        if SHORTEST_STEP < dip * h < 0.99 * h:
            cut = dip * h
            continue
        cut = np.inf
        if measure(s, TRIAL, PROBE) < 0.0:
            h = _locate(s, h, stiff)
            _note_peaks(s)
            followed = _accept(s, min(s.time + h, until))
            s.evaluated = False
            return FIRED if followed else SINGULAR
        _keep_guards(s, BEFORE)
        if not _accept(s, until if h == left else s.time + h):
            return SINGULAR
    s.evaluated = False
    return UNFINISHED
