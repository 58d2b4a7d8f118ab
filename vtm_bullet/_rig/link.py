"""What a run needs of a rig, whichever protocol it speaks.

Masks are of powered channels. Times are the run's [s]: the host's clock less `origin`.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .fault import RigFault
from .line import Durations, Line
from .protocol import EdgeKind, Fault
from .settings import Settings, Wire, channel_names

LOOKAHEAD = 0.05  # How early a planned change is given to the device.

CAUSES = {
    Fault.NONE: "none",
    Fault.LEASE_EXPIRED: "the lease ran out, since no simulation step reached the rig in time",
    Fault.ESTOP: "the emergency button was pressed, or its wire is open",
    Fault.STOPPED: "a host told it to stop",
    Fault.STUCK_APPLIED: "{} did not answer its power coming on within its deadline",
    Fault.STUCK_RELEASED: "{} did not answer its power going off within its deadline, and may not hold",
    Fault.UNCOMMANDED: "{} moved without a command",
}

Changes = Sequence[tuple[float, int]]  # From each time on, this mask. In time order.


class SeenEdge(NamedTuple):
    """An edge of outputs or of feedback switches."""

    time: float
    kind: EdgeKind
    channels: int


class Trip(NamedTuple):
    """Why and when the rig made itself safe."""

    time: float
    cause: Fault
    message: str


class RigLink(ABC):
    """An open rig. Losing it raises `RigFault`; a rig that trips but still answers sets `trip`.

    Attributes:
        drives: Whether drive enable is on while the rig is armed.
        driven: The outputs, as last reported.
        sensed: The feedback switches that show power.
        done_until: The changes up to this time have been handed over for good.
        lag: How long after an edge the host usually knows of it.
        missed_edges: Whether the device had more edges than the line could carry.
    """

    lag = 0.0

    def __init__(self, line: Line, settings: Settings) -> None:
        self.line, self.settings = line, settings
        self.wires: Mapping[str, Wire] = {}
        self.feedback = self.driven = self.sensed = 0
        self.armed = self.missed_edges = False
        self.drives = True
        self.trip: Trip | None = None
        self.round_trips = Durations()
        self.origin, self.done_until = line.now(), -math.inf
        self._maintained_at = -math.inf
        self._seen_until = -math.inf  # On the host's clock, as are the edges until they are taken.
        self._seen: list[SeenEdge] = []

    @property
    def now(self) -> float:
        """The run's time on the rig."""
        return self.line.now() - self.origin

    @property
    def holds_lease(self) -> bool:
        """Whether the rig is armed, and its lease was renewed recently enough to be running."""
        return self.armed and self.line.now() - self._maintained_at < self.settings.lease

    def reached(self, time: float) -> bool:
        """Return whether the run's time has come to `time`."""
        return self.line.now() >= self.origin + time

    def knows(self, time: float) -> bool:
        """Return whether every edge up to `time` has been seen."""
        return self._seen_until >= self.origin + time

    def set_time(self, time: float) -> None:
        """Make the run's time read `time` now."""
        self.origin = self.line.now() - time

    def take_edges(self) -> list[SeenEdge]:
        """Return the edges seen since the last call."""
        taken, self._seen = self._seen, []
        return [each._replace(time=each.time - self.origin) for each in taken]

    def use(self, wires: Mapping[str, Wire]) -> None:
        """Say which channels are wired, before arming."""
        self.wires = wires
        self.feedback = sum(wire.bit for wire in wires.values() if wire.feedback)

    def maintain(self, powered: int, changes: Changes, until: float, done: Callable[[], bool]) -> None:
        """Keep the rig at `powered` and its `changes` until `done()`, or until it trips.

        This alone renews the lease. `until` is a time at which `done` must be asked again.
        """
        tripped = self.trip
        while True:
            self._exchange(powered, changes)
            self._maintained_at = self.line.now()
            if self.trip is not tripped or done():
                return
            self._wait(math.inf if self.reached(until) else self.origin + until)

    def bring_to(self, powered: int, *, unsensed: int) -> None:
        """Bring the rig to `powered`, and wait for its feedback, and out the deadlines of `unsensed`."""

        def shown() -> bool:
            return self.driven == powered and not (self.sensed ^ powered) & self.feedback

        if not self.trip:
            self.maintain(powered, (), math.inf, shown)
        blind = [wire for wire in self.wires.values() if wire.bit & unsensed & ~self.feedback]
        self.hold(powered, max((wire.deadlines[bool(wire.bit & powered)] for wire in blind), default=0.0))

    def hold(self, powered: int, seconds: float) -> None:
        """Keep the rig at `powered` for a time, unless it trips."""
        end = self.now + seconds
        if not self.trip:
            self.maintain(powered, (), end, lambda: self.reached(end))

    def raise_if_tripped(self) -> None:
        """Raise the trip, if there is one, as a `RigFault`."""
        if self.trip:
            raise RigFault(self.trip.message)

    def _not_at_rest(self) -> RigFault:
        return RigFault(
            f"The rig cannot be armed: the feedback of {channel_names(self.sensed & self.feedback, self.wires)} "
            "shows power while it is off. Check the switch and its wire. With none wired, use mirror mode, "
            "or give `feedback: false` in a rig file."
        )

    @property
    def _longest_closing(self) -> float:
        return max((wire.deadlines[0] for wire in self.wires.values()), default=0.0)

    @abstractmethod
    def connect(self) -> None:
        """Find the device. No output changes."""

    @abstractmethod
    def status(self) -> dict[str, Any]:
        """Return what the device says of itself, ready for JSON. No output changes."""

    @abstractmethod
    def check_timeout(self, wire: Wire) -> None:
        """While armed, try a timeout that depends on how the user set the board up; raise if it fails."""

    @abstractmethod
    def arm(self) -> None:
        """Start the lease with every output off, or raise `RigFault`."""

    @abstractmethod
    def disarm(self) -> None:
        """Switch every output off, and wait briefly for the device to agree."""

    @abstractmethod
    def stop(self) -> None:
        """As `disarm`, but latch a fault."""

    @abstractmethod
    def _exchange(self, powered: int, changes: Changes) -> None:
        """Read what has come and send what is due, without waiting."""

    @abstractmethod
    def _wait(self, until: float) -> None:
        """Wait for the next thing to do, but not past `until` on the host's clock."""
