"""All that a rig does to a simulation, logged as it is done, so that it can be done again."""

from __future__ import annotations

from typing import Any

from ..._mechanism.mechanism import Mechanism

LOG_VERSION = 1


class Steering:
    """A mechanism and its log. Each record has its kind under `record`, and the run's `time`."""

    def __init__(self, mechanism: Mechanism) -> None:
        self.mechanism = mechanism
        self.log: list[dict[str, Any]] = []

    def note(self, record: str, time: float | None = None, **fields: Any) -> None:
        """Add a record, dated now unless `time` is given."""
        self.log.append({"record": record, "time": self.mechanism.time if time is None else time, **fields})

    def force(self, switch: str, engaged: bool, at: float) -> None:
        """Take a switch away from the commands, and make it change at `at`, or now if that has passed."""
        at = max(at, self.mechanism.time)
        self.mechanism.external.add(switch)
        self.mechanism.force(switch, engaged, at=at)
        self.note("forced", switch=switch, engaged=engaged, at=at)

    def cut(self) -> None:
        """Cut the drives, and drop the commands still to come."""
        self.mechanism.cancel_commands()
        self.mechanism.cut_drives()
        self.note("cut")
