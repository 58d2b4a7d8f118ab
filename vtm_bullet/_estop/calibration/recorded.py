"""Finding the stops in a log."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..._common.errors import InputError, warn
from ..._common.values import Array
from ..motion.reading.safety_codes import BRAKED, is_stop
from ..motion.reading.waits import noise_of, wander
from .logs import LONGEST_GAP, Log, Mask

# The arm is at rest when it stays put for this long [s].
STILL = 0.08
# How much of the motion before a stop is used [s], and the fewest samples that it takes.
LEAD, LEAD_SAMPLES = 0.12, 6
MOST_SAMPLES = 300
# A stop must be this many times longer than the sensor's wander, and a joint's slip this many.
SHORTEST_STOP, VISIBLE = 10, 2.5


@dataclass(frozen=True, eq=False)
class Recorded:
    """One stop in a log.

    Attributes:
        noise: (m,): the scatter of each joint's readings.
        signal: The last time without the stop signal and the first with it [s]; None if the log has none.
        slowing: Roughly when the arm begins to slow down [s].
        start: The sample of the signal, or else of `slowing`.
        rest: The first sample at rest.
    """

    log: Log
    noise: Array
    signal: tuple[float, float] | None
    slowing: float
    start: int
    rest: int

    @property
    def place(self) -> str:
        """The file and line of the stop, for messages."""
        return f"{self.log.file}:{self.log.lines[self.start]}"

    @property
    def driven(self) -> int | None:
        """The safety code by which the log marks this stop as the drives', or None."""
        return _driven(self.log, self.start, self.rest)

    @property
    def travel(self) -> Array:
        """(m,): roughly how far each joint moves during the stop."""
        return np.asarray(np.ptp(self.log.position[self.start : self.rest + 1], axis=0))

    @property
    def slipping(self) -> Mask:
        """(m,): which joints visibly move during the stop."""
        return self.travel > VISIBLE * wander(self.noise)

    @property
    def speed(self) -> float:
        """Roughly the fastest joint's speed before the stop."""
        q, t, k = self.log.position, self.log.time, self.start
        return float(np.abs(q[k] - q[k - 3]).max() / (t[k] - t[k - 3]))

    def samples(self, cut: float, until: float = np.inf) -> tuple[Array, Array]:
        """Return the times (K,) and positions (K, m) from shortly before `cut` until rest, or `until`."""
        time = self.log.time
        first = min(int(np.searchsorted(time, cut - LEAD)), int(np.searchsorted(time, cut)) - LEAD_SAMPLES)
        first = int(np.clip(first, 0, self.start - LEAD_SAMPLES))
        end = min(until, time[self.rest] + STILL)
        last = max(int(np.searchsorted(time, end, "right")), first + LEAD_SAMPLES + 3)
        kept = slice(first, last, 1 + (last - first) // MOST_SAMPLES)
        return time[kept], self.log.position[kept]


def find_stops(log: Log) -> list[Recorded]:
    """Return a stop for each edge of the signal that finds the arm moving; or, without a signal, the last one."""
    noise = noise_of(log.time, log.position)
    span = max(3, round(STILL / log.interval))
    still = _still(log.position, wander(noise), span)
    if log.signal is None:
        stops = _last_stop(log, noise, still)
    else:
        stops, resting = [], 0
        for edge, signal in log.edges.items():
            # An edge during a stop is the contact bouncing, and one at rest is the reset.
            if edge > resting and not still[max(0, edge - span - 1)]:
                resting = _rest_after(log, still, edge)
                slowing = _slowing(log, edge, resting)
                stops.append(Recorded(log, noise, signal, float(log.time[slowing]), edge, resting))
    long = [stop for stop in stops if (stop.travel > SHORTEST_STOP * wander(noise)).any()]
    if not long:
        reason = "does not move" if log.signal is None else "is not moving at any change of the stop signal"
        raise InputError(f"{log.file}: no stop was found, as the arm {reason}. Record from before the stop.")
    for stop in stops:
        if stop not in long:
            warn(f"{stop.place}: this stop is too short to tell from the sensors' noise, and is left out.")
        elif stop.driven is None:
            _check_samples(stop)
    return long


def _driven(log: Log, start: int, rest: int) -> int | None:
    """Return the first safety code of a stop that is not known to have cut the power, if there is one."""
    if log.codes is None:
        return None
    first, last = np.searchsorted(log.codes.time, [log.time[start], log.time[rest] + STILL], "right")
    codes = log.codes.value[max(0, first - 1) : last]
    stops = codes[is_stop(codes)]
    return int(stops[0]) if stops.size and stops[0] not in BRAKED else None


def _still(q: Array, tolerance: Array, span: int) -> Mask:
    """Return (K,) whether every joint stays within its tolerance over the next `span` samples."""
    window = {"size": span + 1, "axis": 0, "origin": -((span + 1) // 2)}
    still = (maximum_filter1d(q, **window) - minimum_filter1d(q, **window) <= tolerance).all(axis=1)
    still[-span:] = False
    return np.asarray(still)


def _rest_after(log: Log, still: Mask, start: int) -> int:
    if not still[start:].any():
        problem = f"the log ends before the arm is at rest. Record at least {2 * STILL:g} s beyond the stop."
        raise InputError(f"{log.file}:{log.lines[-1]}: {problem}")
    return start + int(still[start:].argmax())


def _last_stop(log: Log, noise: Array, still: Mask) -> list[Recorded]:
    far = (np.abs(log.position - log.position[-1]) > SHORTEST_STOP * wander(noise)).any(axis=1)
    if not far.any():
        return []
    moving = int(np.flatnonzero(far)[-1])
    rest = _rest_after(log, still, moving)
    began = np.flatnonzero(still[:moving] | (np.diff(log.time[: moving + 1]) > LONGEST_GAP))
    slowing = _slowing(log, int(began[-1]) + 1 if began.size else 0, rest)
    return [Recorded(log, noise, None, float(log.time[slowing]), slowing, rest)]


def _slowing(log: Log, first: int, rest: int) -> int:
    """Return the last sample before `rest` at which the arm has nearly all the speed that it then loses."""
    reach = max(1, round(0.012 / log.interval))
    k = np.arange(first, rest + 1)
    before, after = np.maximum(k - reach, 0), np.minimum(k + reach, len(log.time) - 1)
    speed = np.linalg.norm(log.position[after] - log.position[before], axis=1)
    speed /= log.time[after] - log.time[before]
    # Going back from rest, the climb ends where a fifth more of the time gains next to no speed.
    peak = len(k) - 1
    for j in range(peak, -1, -1):
        if speed[j] > 1.02 * speed[peak]:
            peak = j
        elif peak - j > max(4 * reach, (len(k) - peak) / 5) and speed[peak] > 0.2 * speed.max():
            break
    return int(k[peak])


def _check_samples(stop: Recorded) -> None:
    if stop.start < LEAD_SAMPLES:
        problem = (
            f"the stop comes {stop.start} samples into the log. Record at least {2 * LEAD:g} s before it."
        )
        raise InputError(f"{stop.place}: {problem}")
    first = stop.start - LEAD_SAMPLES
    gaps = np.diff(stop.log.time[first : stop.rest + 1])
    if gaps.max() > LONGEST_GAP:
        line = stop.log.lines[first + gaps.argmax() + 1]
        raise InputError(
            f"{stop.log.file}:{line}: {gaps.max():g} s of a stop are missing here. Record it again."
        )
