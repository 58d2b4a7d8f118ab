"""Judging a fit: which stops are kept out of it, and how far its predictions are from each stop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..._common.values import Array
from ..motion.reading.waits import wander
from .estimates import Assessment
from .plant import Plant, Trial
from .recorded import Recorded

# A prediction may miss by this share of the stop's travel.
TOLERANCE = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """A recorded stop beside the fitted model's. All counts from the stop signal.

    Attributes:
        file: The log.
        line: Where in it the stop begins.
        used: Whether the brakes were fitted to this stop. If not, it is a check.
        signal: Whether the log has the stop signal. If not, that is put one reaction time before the cut.
        joint: The joint that travels farthest.
        speed: Its speed when the signal comes.
        load: The share of the payload that was carried.
        angle: The farthest that it gets [rad, or m].
        predicted_angle: The same in the model.
        time: Until the whole arm is at rest, as far as the log resolves it [s].
        predicted_time: The same in the model.
        error: predicted_angle / angle − 1. Below 0, the model is too hopeful.
        tool_error: The largest distance between the two tool points, over the farthest that the tool gets.
    """

    file: str
    line: int
    used: bool
    signal: bool
    joint: str
    speed: float
    load: float
    angle: float
    predicted_angle: float
    time: float
    predicted_time: float
    error: float
    tool_error: float
    _curves: Array = field(repr=False)

    @property
    def passed(self) -> bool:
        """Whether both errors are within 5%."""
        return max(abs(self.error), self.tool_error) <= TOLERANCE


def curves_of(stop: Comparison) -> Array:
    """Return (3, K) the times of a stop's samples, and its joint's travel as logged and as predicted."""
    return stop._curves  # noqa: SLF001


def held_out(stops: Sequence[Recorded]) -> list[Recorded]:
    """Return every third of each joint's stops, from the fastest down; of two stops, the faster.

    The fastest stop matters most, and predicting it from slower ones is the hardest test.
    """
    groups: dict[int, list[Recorded]] = {}
    for stop in sorted(stops, key=lambda stop: -stop.speed):
        groups.setdefault(int(stop.travel.argmax()), []).append(stop)
    if chosen := [stop for group in groups.values() if len(group) > 1 for stop in group[::3]]:
        return chosen
    # Stops of several axes at once may each have another leader. Then one is enough, if the others move that too.
    return [
        stop
        for j, (stop,) in groups.items()
        if any(other is not stop and other.travel[j] > stop.travel[j] / 4 for other in stops)
    ][:1]


def compare(plant: Plant, assessed: Assessment, trial: Trial, *, used: bool) -> Comparison:
    """Simulate a stop from its start, and set it beside the log."""
    stop, signalled = trial.stop, bool(trial.stop.signal and assessed.reaction)
    signal = trial.cut - plant.study.reaction_time
    if stop.signal and assessed.reaction:
        # The model gets no more freedom than the sampling leaves: the signal came between these two times.
        trial = trial.with_cut(float(np.clip(trial.cut, *np.add(stop.signal, assessed.reaction))))
        signal = float(np.clip(trial.cut - assessed.reaction[1], *stop.signal))
    start, speed = trial.driven(signal)
    logged, predicted = trial.position - start, trial.curve(plant, assessed.theta) - start
    times = trial.time - signal
    after = times >= min(0.0, times[-1])
    j = int(np.abs(logged[after]).max(axis=0).argmax())
    angle, predicted_angle = (float(np.abs(q[after, j]).max()) for q in (logged, predicted))
    tool, predicted_tool = (
        plant.arm.tool_point(plant.arm.poses(start + q[after])) for q in (logged, predicted)
    )
    reach = np.linalg.norm(tool - plant.arm.tool_point(plant.arm.poses(start[None])), axis=1).max()
    # A wrist may turn about the tool point and hardly move it.
    reach = max(reach, 0.1 * angle * np.linalg.norm(tool[0] - plant.study.base.position), 1e-3)

    def rest_time(q: Array) -> float:
        away = (np.abs(q - q[-1]) > wander(stop.noise)).any(axis=1)
        return float(times[np.flatnonzero(away).max(initial=-1) + 1])

    return Comparison(
        file=str(stop.log.file),
        line=int(stop.log.lines[stop.start]),
        used=used,
        signal=signalled,
        joint=plant.arm.driven[j],
        speed=float(speed[j]),
        load=trial.load,
        angle=angle,
        predicted_angle=predicted_angle,
        time=rest_time(logged),
        predicted_time=rest_time(predicted),
        error=predicted_angle / angle - 1,
        tool_error=float(np.linalg.norm(predicted_tool - tool, axis=1).max() / reach),
        _curves=np.array([times, logged[:, j], predicted[:, j]]),
    )
