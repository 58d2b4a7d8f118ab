"""The steps of choosing which resting joints stay at rest. `_mechanism/friction.py` puts them in order."""

from __future__ import annotations

import numpy as np

from .dynamics import BASE_V
from .guards import FORCE_SLACK
from .integrator import REST_SPEED
from .joint_laws import friction_capacity
from .kernel import Number, kernel
from .layout import Work
from .steppers import NOW

# A joint this near a limit [rad, or m] is on it.
TOUCH = 1e-10

# What `begin_choice` returns.
NONE_RESTS, JOINT_RESTS, CLUTCH_RESTS = range(3)
# What `change_first_wrong` returns.
RIGHT, CHANGED, BREAKING = range(3)


@kernel
def axis_speed(s: Work, i: int) -> Number:
    """Return a column's present speed, or a clutch's slip."""
    v = s.Y[NOW, s.positions :]
    return v[i] if i < s.columns else v[s.clutch_joint[i]] - s.clutch_ratio[i] * v[s.clutch_leader[i]]


@kernel
def load_stops(s: Work) -> bool:
    """Fill `stop_below` and `stop_above`, and return whether any joint touches a limit or has a ratchet."""
    touching = False
    for i in range(BASE_V, s.joints_end):
        low = s.Y[NOW, i + 1] <= s.lower[i] + TOUCH or s.forward[i] != 0
        high = s.Y[NOW, i + 1] >= s.upper[i] - TOUCH or s.backward[i] != 0
        s.stop_below[i], s.stop_above[i] = np.inf if low else 0.0, np.inf if high else 0.0
        touching = touching or low or high
    return touching


@kernel
def brake_acts(s: Work, b: int) -> bool:
    return bool(s.brake_level[b] > 0.0 or s.brake_rate[b] > 0.0)


@kernel
def begin_choice(s: Work) -> int:
    """Find the axes that rub and those that rest, and hold the latter, after `load_stops`.

    Their speeds become 0, unless a clutch is among them: no one speed stands for its slip.
    """
    for i in range(BASE_V, s.axes_end):
        s.rubbing[i] = friction_capacity(s, i) > 0.0 or s.forward[i] != 0 or s.backward[i] != 0
    for b in range(s.brakes):
        if brake_acts(s, b) and s.brake_holding[b] > 0.0:
            s.rubbing[s.brake_column[b]] = True
    found = NONE_RESTS
    for i in range(BASE_V, s.axes_end):
        if s.locked[i]:
            s.rubbing[i] = False
        resisted = s.rubbing[i] != 0 or (s.stop_below[i] + s.stop_above[i] > 0.0 and not s.locked[i])
        speed = axis_speed(s, i)
        rests = resisted and abs(speed) <= REST_SPEED
        s.resting[i] = s.held[i] = s.stuck[i] = rests
        s.carried_along[i] = s.tracked[i]
        s.direction[i] = np.sign(speed) if resisted and not rests else 0.0
        if rests:
            found = JOINT_RESTS if i < s.columns else CLUTCH_RESTS
    for i in range(BASE_V, s.joints_end):
        if found == JOINT_RESTS and s.resting[i]:
            s.Y[NOW, s.positions + i] = 0.0
    return found


@kernel
def load_choice(s: Work) -> None:
    """Give a row to each axis that is held or tracked, in the groups of `forces.py`."""
    r = s.ideal_end
    for group in range(3):
        for i in range(BASE_V, s.axes_end):
            late = s.carried_along[i] != 0
            if s.tracked[i] != 0 if group == 1 else s.held[i] != 0 and late == (group == 2):
                s.row_column[r], s.row_leader[r] = i, 0
                r += 1
        if group == 0:
            s.tracking_start = r
        elif group == 1:
            s.tracking_end = r
    s.rows = r


@kernel
def note_saturation(s: Work) -> None:
    for i in range(BASE_V, s.axes_end):
        s.unsaturated[i] = 1.0 if abs(s.wanted[i]) <= s.torque_limit[i] else -1.0


@kernel
def change_first_wrong(s: Work, slack: float) -> int:
    """Hold or free the first resting axis that needs it, after an evaluation. `slack` is an acceleration."""
    found = RIGHT
    for i in range(BASE_V, s.axes_end):
        if not s.resting[i]:
            continue
        a = s.a[i]
        if not s.held[i]:
            if s.direction[i] * a >= -slack:
                found = BREAKING if s.stuck[i] else found
                continue
            s.held[i] = s.stuck[i] = True
            s.direction[i] = 0.0
            return CHANGED
        # Half the guard's slack, so that a guard which has fired always finds its joint wrong here.
        bound = s.capacity[i] + FORCE_SLACK * (1 + s.capacity[i]) / 2
        # A held joint accelerates only if a closed loop leaves its row no say.
        falls = (s.reaction[i] > bound or a < -slack) and s.stop_below[i] == 0.0
        rises = (s.reaction[i] < -bound or a > slack) and s.stop_above[i] == 0.0
        if falls or rises:
            s.held[i], s.direction[i] = False, 1.0 if rises else -1.0
            return CHANGED
    return found


@kernel
def end_choice(s: Work) -> int:
    """List in `turned` the axes that have stuck or begun to slip since the last choice, and return how many."""
    count = 0
    for i in range(BASE_V, s.axes_end):
        rubs, stuck = s.rubbing[i] != 0, s.stuck[i] != 0
        if rubs and stuck != (s.was_stuck[i] != 0):
            s.turned[count] = i - BASE_V
            count += 1
        s.was_stuck[i] = (stuck and rubs) or s.locked[i] != 0
    return count
