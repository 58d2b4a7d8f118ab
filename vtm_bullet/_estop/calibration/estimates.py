"""From a fit to the figures that go into the study: what is measured, what is only tied down, what is kept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._common.values import Array
from ..._formats.units import TORQUE, at_joint
from ..._model.switches import holding_torque
from ..study.arm import StudiedArm, geared
from ..study.study import Study
from .plant import KINDS, refitted
from .solver import Candidate
from .uncertainty import Uncertainty, inertia_keys

# A figure is determined if its interval reaches no farther than this each way: a share of a torque, or a time [s].
TORQUE_REACH, TIME_REACH = 0.05, 0.005
REACH = {"torque": TORQUE_REACH, "delay": TIME_REACH, "rise": TIME_REACH}
# Within this many times that reach, the fitted value is still better than the study's.
INFORMATIVE = 6
CONFUSED = 0.7
# Reaction times that differ by less than this [s] are one.
JITTER = 0.001


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """What the logs say about one input of the study. Numbers are SI, at the shaft that `key` names.

    Attributes:
        key: Such as "joints.joint1.brake.torque".
        unit: Its SI unit.
        stated: The value in the study that was given.
        value: The value in the fitted study.
        low: The lower end of the 95% interval; None where the logs give none.
        high: Its upper end.
        status: "measured"; "tied" if the logs fix it only together with `confused_with`; "undetermined";
            "unchecked" if no unused stop bears it out; "no signal" for a time that needs the stop signal;
            or "rejected" if the fit fails its check.
        confused_with: The keys of the inputs whose errors go together with this one's.
    """

    key: str
    unit: str
    stated: float
    value: float
    low: float | None
    high: float | None
    status: str
    confused_with: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Assessment:
    """The estimates, and the model that is judged.

    Attributes:
        reaction: The shortest and the longest reaction time [s], if the logs give them.
        moved: How much later than fitted the power is cut [s], and so how much shorter each delay is.
    """

    estimates: Sequence[Estimate]
    theta: Array
    reaction: tuple[float, float] | None
    moved: float
    notes: Sequence[str]


def assess(candidate: Candidate, uncertainty: Uncertainty, slipping: Sequence[str]) -> Assessment:
    """Decide what each fitted figure is worth. Only the `slipping` joints' brakes are changed."""
    plant = candidate.plant
    keys = [f"{plant.arm.axes[joint].brake_key}.{kind}" for joint in plant.joints for kind in KINDS]
    keys += [*inertia_keys(candidate), "reaction_time"]
    reaction, window, moved, notes = _reaction(candidate, uncertainty, keys)
    theta, estimates = candidate.theta.copy(), [reaction]
    for k in range(plant.brakes):
        if plant.joints[k // 3] not in slipping:
            theta[k] = plant.stated[k]
            continue
        kind = KINDS[k % 3]
        # A time counts as tied down once the time at which its brake is half closed is.
        together = k if kind == "torque" else len(theta) + 1 + k // 3
        alone = uncertainty.total[k] + abs(uncertainty.shift[k]) / 2 <= REACH[kind]
        status = (
            "measured" if alone else "tied" if uncertainty.noise[together] <= REACH[kind] else "undetermined"
        )
        informative = min(uncertainty.plain[k], uncertainty.plain[together]) <= INFORMATIVE * REACH[kind]
        fitted = theta[k] - moved * (kind == "delay")
        low = min(fitted, theta[k] + min(uncertainty.shift[k], 0) - uncertainty.total[k])
        high = max(fitted, theta[k] + max(uncertainty.shift[k], 0) + uncertainty.total[k])
        theta[k] = fitted if informative else _cautious(plant.stated[k], fitted, low, high, k)
        if kind != "torque":
            theta[k], low = max(theta[k], 0.0), max(low, 0.0)
        partners = (
            () if status == "measured" else _partners(candidate, uncertainty, keys, k, tied=status == "tied")
        )
        estimates.append(_estimate(candidate, k, theta[k], low, high, status, partners))
    if window is None:
        estimates = _without_signal(estimates)
    return Assessment(estimates, theta, window, moved, [*notes, *_inertia_notes(uncertainty)])


def fitted_study(study: Study, estimates: Sequence[Estimate]) -> Study:
    """Return the study with these values. One that changed without being measured is marked as assumed."""
    changes = {each.key: each.value for each in estimates if each.value != each.stated}
    for joint, axis in StudiedArm(study).axes.items():
        data, key = axis.given.brake or axis.given.motor_brake, f"{axis.brake_key}.torque"
        if data and data.holding_torque is not None and key in changes:
            holding = holding_torque(refitted(geared(data, joint), changes[key], 0.0, 0.0))
            if holding != data.holding_torque:
                changes[f"{axis.brake_key}.holding_torque"] = holding
    marks = dict.fromkeys(changes, "assumed")
    marks |= {each.key: "measured" for each in estimates if each.status == "measured"}
    # Slower brakes need a longer run; the study's own rule, with room to spare.
    timing = [each.value for each in estimates if each.unit == "s"]
    duration = max(study.duration, 6 * max(timing) + 20 * study.step)
    return study.with_values(
        {**changes, "sources": {**study.sources, **marks}, "duration": duration, "source": None}
    )


def _cautious(stated: float, fitted: float, low: float, high: float, k: int) -> float:
    """Keep the study's value unless the logs rule it out, and then move it no farther than is safe."""
    too_hopeful = stated > high if KINDS[k % 3] == "torque" else stated < low
    return fitted if too_hopeful else float(np.clip(stated, low, high))


def _partners(
    candidate: Candidate, uncertainty: Uncertainty, keys: Sequence[str], k: int, *, tied: bool
) -> tuple[str, ...]:
    """Return the inputs whose errors go together with those of unknown k."""
    strength = np.abs(uncertainty.correlation[k, : len(keys)])
    strength[k] = 0.0
    if tied and k < candidate.plant.brakes and KINDS[k % 3] == "torque":
        # Only the inertias make such a torque doubtful.
        strength[: candidate.plant.brakes] = strength[-1] = 0.0
    least = min(CONFUSED, 0.8 * strength.max()) if tied else CONFUSED
    return tuple(keys[j] for j in np.argsort(-strength)[:3] if strength[j] >= least)


def _estimate(
    candidate: Candidate,
    k: int,
    value: float,
    low: float,
    high: float,
    status: str,
    partners: tuple[str, ...],
) -> Estimate:
    """Return unknown k as the study writes it: torques not as logarithms, and perhaps at the motor."""
    axis, kind = candidate.plant.arm.axes[candidate.plant.joints[k // 3]], KINDS[k % 3]
    unit, numbers = "s", np.array([value, low, high])
    stated = getattr(axis.given.brake or axis.given.motor_brake, kind)
    if kind == "torque":
        unit = at_joint(TORQUE, prismatic=axis.prismatic and axis.given.brake is not None).si
        numbers = stated * np.exp(np.minimum(numbers - candidate.plant.stated[k], 50))
    kept, (value, low, high) = value == candidate.plant.stated[k], map(_rounded, numbers)
    return Estimate(
        key=f"{axis.brake_key}.{kind}",
        unit=unit,
        stated=stated,
        value=stated if kept else value,
        low=low,
        high=high,
        status=status,
        confused_with=partners,
    )


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _reaction(
    candidate: Candidate, uncertainty: Uncertainty, keys: Sequence[str]
) -> tuple[Estimate, tuple[float, float] | None, float, list[str]]:
    """Return the reaction time, its range from stop to stop, the time that it takes over from the delays, and notes.

    The signal came somewhere between two samples, so each stop bounds the reaction time from both sides. We take
    the longest that all stops allow: no average, since a signal may keep step with the samples.
    """
    stated, k = candidate.plant.study.reaction_time, len(candidate.theta)
    unknown = Estimate(
        key="reaction_time", unit="s", stated=stated, value=stated, low=None, high=None, status="no signal"
    )
    bounds = np.array(
        [trial.cut - np.array(trial.stop.signal) for trial in candidate.trials if trial.stop.signal]
    )
    if not bounds.size:
        return unknown, None, 0.0, []
    error, notes = float(uncertainty.total[k] + abs(uncertainty.shift[k])), []
    longest, least = float(bounds[:, 0].min()), float(bounds[:, 1].max())
    if longest + error < -JITTER:
        late = (
            f"The log shows the stop signal {-1e3 * longest:.0f} ms after the arm reacts, so it is not used."
        )
        return unknown, None, 0.0, [late]
    low, high = sorted((least, longest))
    shortest = high
    if least - longest > JITTER + 2 * min(error, TIME_REACH):
        low, high = float(bounds[:, 1].min()), float(bounds[:, 0].max())
        shortest = low
        notes.append(
            f"The reaction time varies by {1e3 * (least - longest):.0f} ms or more. The longest is taken."
        )
    # If the cut does not show in the motion, only the sum with each delay is known. Then the delays take the change.
    moved, hidden = 0.0, uncertainty.plain[k] > TIME_REACH
    if hidden:
        closing = uncertainty.plain[k + 1 :] <= INFORMATIVE * TIME_REACH
        moved = min([stated - high, *candidate.theta[1 : candidate.plant.brakes : 3][closing]])
    measured = error + (high - low) / 2 <= TIME_REACH
    estimate = replace(
        unknown,
        value=stated if moved == stated - high else _rounded(max(high + moved, 0.0)),
        low=_rounded(max(low + min(moved, -error), 0.0)),
        high=_rounded(max(high + max(moved, error), 0.0)),
        status="measured" if measured else "tied" if hidden else "undetermined",
        confused_with=_partners(candidate, uncertainty, keys, k, tied=True) if hidden else (),
    )
    return estimate, (shortest + moved, high + moved), moved, notes


def _without_signal(estimates: Sequence[Estimate]) -> list[Estimate]:
    """Let no brake close sooner after the signal than the study said, since the logs cannot show that it does."""
    changed = list(estimates)
    for k in range(2, len(estimates), 3):
        delay, rise = estimates[k : k + 2]
        least = delay.stated + max(0.0, rise.stated - rise.value) / 2
        kept = delay.status == "undetermined" and (delay.low or 0) <= least
        value = least if kept else max(delay.value, least)
        changed[k] = replace(delay, value=value, low=None, high=None, status="no signal", confused_with=())
    return changed


def _inertia_notes(uncertainty: Uncertainty) -> list[str]:
    """Say so if other inertias would explain the logs much better."""
    if uncertainty.suspect is None:
        return []
    key, larger = uncertainty.suspect
    return [
        f"Other inertias would explain the logs much better, above all a {'larger' if larger else 'smaller'} {key}. "
        "Check the payload and the rotors, since they bias the torques. Brakes that vary can look the same."
    ]
