"""ROS messages, from a bag or from YAML: joint states, a controller's states, and planned trajectories."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...._common.values import MAX_MAGNITUDE, Array
from ...._formats.units import quoted
from .clock import on_one_clock
from .request import Request, counted
from .samples import Mask, Samples

# How far one trajectory may start from where the last one ended [rad, or m].
JOIN = 1e-3
# The fields under which MoveIt and the controllers' actions keep a JointTrajectory.
WRAPPERS = ("joint_trajectory", "trajectory", "planned_trajectory", "motion_plan_response", "goal", "result")


class Messages:
    """Gathers the joints of a request from messages. Those from YAML have a `line`, and text for numbers."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.seen: set[str] = set()
        self.others = 0  # messages of none of the joints
        self._numbers, self._clocks = array("d"), array("q")  # flat, as a bag may have millions
        self._plans: list[Samples] = []
        self._places: dict[tuple[str, ...], list[int]] = {}
        self._sizes = np.array([request.size_of(joint) for joint in request.joints])

    def add(self, message: Any, line: int, arrival: int = -1) -> Sequence[str]:
        """Take a message that arrived at a time [ns], if that is known. Return the joints that it names."""
        try:
            if plans := list(_trajectories(message)):
                return [name for plan in plans for name in self._add_plan(plan, line)]
            if hasattr(message, "name"):
                names, lists = message.name, (message.position, getattr(message, "velocity", ()))
            else:
                # Some releases have both fields, and fill only one.
                points = [getattr(message, key) for key in ("feedback", "actual") if hasattr(message, key)]
                point = max(points or [message.actual], key=lambda each: len(each.positions))
                names, lists = message.joint_names, (point.positions, getattr(point, "velocities", ()))
            if row := self._row(names, *lists, line):
                self._numbers.extend(row)
                self._clocks.extend((line, nanoseconds(message.header.stamp), arrival))
            self.others += not row
            return list(names)
        except (AttributeError, TypeError, ValueError, OverflowError) as error:
            raise self._unreadable(error, line) from None

    def samples(self) -> Samples:
        """Return all that was gathered."""
        request = self.request
        request.require_named(self.seen, None, "message")
        if self.others:
            request.note(f"left out {counted(self.others, 'message')} without positions of the arm's joints.")
        if self._plans and self._clocks:
            raise request.error(
                None, "it has both planned trajectories and states. Keep one kind, or name a topic."
            )
        if self._plans:
            return self._joined()
        position, velocity = self._split(self._numbers)
        stamp, arrival = self._times()
        time = on_one_clock(stamp, arrival, np.ones(len(stamp), bool), request)
        return Samples(None, np.array(self._clocks[::3], np.int64), time, position, velocity, streamed=True)

    def lag(self, samples: Samples) -> np.longdouble:
        """Return how much later than its time a message usually arrived [s]."""
        return np.longdouble(np.median(self._times()[1] - samples.time))

    def _times(self) -> tuple[Any, Any]:
        stamp, arrival = np.reshape(self._clocks, (-1, 3))[:, 1:].T.astype(np.longdouble) / 10**9
        return stamp, np.where(arrival < 0, np.nan, arrival)

    def _row(self, names: Sequence[str], position: Any, velocity: Any, line: int) -> list[float]:
        """Return the positions and then the velocities of the request's joints, or nothing if it has none."""
        if isinstance(names, str) or isinstance(position, str):
            raise TypeError
        if (places := self._places.get(key := tuple(names))) is None:
            self.seen.update(key)
            called = [self.request.name_of(joint) for joint in self.request.joints]
            if twice := [name for name in called if key.count(name) > 1]:
                raise self.request.error(line, f'the message names "{twice[0]}" twice. Keep one.')
            places = self._places[key] = [key.index(name) if name in key else -1 for name in called]
        if max(places, default=-1) < 0 or not len(position):
            return []
        if len(position) != len(key):
            problem = f"there are {len(position)} positions for {len(key)} joints. Give one for each."
            raise self.request.error(line, problem)
        lists = position, velocity if len(velocity) == len(key) else [np.nan] * len(key)
        row = [_number(each[k]) if k >= 0 else np.nan for each in lists for k in places]
        if any(abs(number) > MAX_MAGNITUDE for number in row):
            raise self.request.error(line, "a position or a velocity is too large. Check the number.")
        return row

    def _split(self, numbers: Sequence[float]) -> tuple[Array, Array]:
        rows = np.reshape(numbers, (-1, 2, len(self._sizes))) * self._sizes
        return rows[:, 0], rows[:, 1]

    def _add_plan(self, plan: Any, line: int) -> Sequence[str]:
        request, numbers, lines, times = self.request, [], [], []
        if request.measured:
            raise request.error(
                line, "this is a planned trajectory, and not a recorded stop. Give joint states."
            )
        for point in plan.points:
            if point == "...":
                problem = (
                    "`ros2 topic echo` has cut the list of points short. Echo it again with --full-length."
                )
                raise request.error(line, problem)
            at = getattr(point, "line", line)
            try:
                if not (
                    row := self._row(plan.joint_names, point.positions, getattr(point, "velocities", ()), at)
                ):
                    if request.needed_among(plan.joint_names):
                        raise request.error(at, "a point has no positions. Give them for every point.")
                    continue
                times.append(nanoseconds(point.time_from_start))
            except (AttributeError, TypeError, ValueError, OverflowError) as error:
                raise self._unreadable(error, at) from None
            numbers += row
            lines.append(at)
        if lines and request.needed_among(plan.joint_names):
            time = np.array(times, np.longdouble) / 10**9
            self._plans.append(Samples(None, np.array(lines), time, *self._split(numbers)))
        else:
            self.others += 1
        return list(plan.joint_names)

    def _joined(self) -> Samples:
        """Return the trajectories one after another. Each must start where the last one ended."""
        request, plans = self.request, self._plans[:1]
        for plan in self._plans[1:]:
            last = plans[-1]
            if np.array_equal(plan.time, last.time) and _near(plan.position, last.position, 0).all():
                request.note("a trajectory that is repeated is read once.")
            elif len(plan.time) > 1 and _near(plan.position[0], last.position[-1], JOIN).all():
                plans.append(plan)
            else:
                problem = "this trajectory does not start where the last one ends. Keep one, or record joint states."
                raise request.error(plan.lines[0], problem)
        if len(plans) > 1:
            request.note(f"its {len(plans)} trajectories are run one after another, without a pause.")
        if plans[0].time[0] > 0:
            request.note(
                f"the first point is at {plans[0].time[0]:.3g} s. The move to it is not known, and not checked."
            )
        starts = np.cumsum([0, *(plan.time[-1] - plan.time[0] for plan in plans)])
        parts = [
            (p.lines, p.time - p.time[0] + t, p.position, p.velocity)
            for p, t in zip(plans, starts, strict=False)
        ]
        lines, time, position, velocity = (
            np.concatenate([first, *(each[1:] for each in rest if each is not None)])
            for first, *rest in zip(*parts, strict=True)
        )
        return Samples(None, lines, time, position, velocity)

    def _unreadable(self, error: Exception, line: int) -> Exception:
        if type(error) not in (AttributeError, TypeError, ValueError, OverflowError):
            return error  # It is one of ours.
        if isinstance(error, AttributeError):
            problem = f'"{error.name}" is missing'
        else:
            problem = str(error) if isinstance(error, ValueError) else "a field has the wrong form"
        advice = "Give a JointTrajectory, a JointState or a controller's state, as ROS writes it."
        return self.request.error(line, f"{problem}. {advice}")


def nanoseconds(time: Any) -> int:
    """Return a Time or a Duration of ROS 1 or 2, or a number of seconds."""
    if isinstance(time, str):
        return round(_number(time) * 10**9)
    first, second = (
        ("secs", "nsecs") if hasattr(time, "secs") or hasattr(time, "nsecs") else ("sec", "nanosec")
    )
    return round(_number(getattr(time, first)) * 1000) * 10**6 + round(_number(getattr(time, second)))


def _number(value: Any) -> float:
    if not isinstance(value, str):
        return float(value)
    try:
        return float(value.lower().replace(".nan", "nan").replace("_", "?"))
    except ValueError:
        raise ValueError(f"{quoted(value)} is not a number") from None


def _near(one: Array, other: Array, distance: float) -> Mask:
    return np.asarray(np.isclose(one, other, rtol=0, atol=distance, equal_nan=True))


def _trajectories(message: Any) -> Iterator[Any]:
    if isinstance(message, list):
        for each in message:
            yield from _trajectories(each)
    elif hasattr(message, "points"):
        yield message
    else:
        for key in WRAPPERS:
            if hasattr(message, key):
                yield from _trajectories(getattr(message, key))
