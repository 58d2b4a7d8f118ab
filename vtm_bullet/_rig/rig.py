"""`Rig`: which rig a run drives and how, and what the rig last reported."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._common import values
from .._common.errors import FieldError, InputError, choices
from .._common.files import PathLike
from .._scenario.result import Result
from .firmware.link import FirmwareLink
from .firmware.session import Session
from .line import Line, MockLine, SerialLine
from .link import Link
from .mock.device import MockDevice
from .rig_file import LONGEST_LEASE, SHORTEST_LEASE, read_rig
from .settings import MOCK, MODES, Settings
from .timing import Spans


class Rig:
    """A bench rig, to pass as `rig=`. Nothing is opened until a run starts.

    In `requested`, `driven` and `confirmed`, True means engaged.

    Args:
        source: "mock", a serial port, or a rig file. Or, to replay it with no rig, the `Result` of a
            follow run or the folder it was saved in.
        mode: "mirror": the rig follows the simulation. "follow": a simulated switch changes when its
            feedback does, and the emergency button stops the simulated robot. The default is the rig
            file's, or else "mirror".
        lease: How long a release outlives the last step [s], in place of the rig file's or of 0.1.

    Attributes:
        fault: What ended the last run, or None.
    """

    def __init__(
        self, source: PathLike | Result, *, mode: str | None = None, lease: float | None = None
    ) -> None:
        given: dict[str, Any] = {}
        if mode is not None:
            if mode not in MODES:
                raise FieldError(("mode",), f"is {mode!r}. {choices(mode, MODES)}")
            given["mode"] = mode
        if lease is not None:
            given["lease"] = values.number(lease, "lease", least=SHORTEST_LEASE, most=LONGEST_LEASE)
        self._recording = _recording_in(source)
        if self._recording is not None and (lease is not None or mode == "mirror"):
            raise InputError("A replay takes no lease, and always follows. Leave out the lease and the mode.")
        self._settings = replace(Settings() if self._recording is not None else _settings_of(source), **given)
        if self._settings.modbus and lease is not None:
            raise FieldError(("lease",), "must match a Modbus board's timeout. Give it in the rig file.")
        self._mock = MockDevice() if self._settings.port == MOCK else None
        self._link: Link | None = None
        self._requested: Mapping[str, bool] = {}
        self._lateness = Spans()
        self._in_use = False
        self.fault: str | None = None

    @property
    def mode(self) -> str:
        """One of "mirror", "follow" and "replay"."""
        return self._settings.mode if self._recording is None else "replay"

    @property
    def state(self) -> str:
        """One of "disarmed", "armed" and "fault"."""
        return "fault" if self.fault else "armed" if self._link and self._link.armed else "disarmed"

    @property
    def requested(self) -> dict[str, bool]:
        """What the simulation last asked of each switch."""
        return dict(self._requested)

    @property
    def driven(self) -> dict[str, bool]:
        """What the rig last said that its outputs do to each wired switch."""
        link = self._link
        return {name: wire.engaged(link.driven) for name, wire in link.wires.items()} if link else {}

    @property
    def confirmed(self) -> dict[str, bool | None]:
        """What each wired switch's feedback last showed; None, for unconfirmed, where it has none."""
        if not (link := self._link):
            return {}
        return {
            name: wire.engaged(link.sensed) if wire.feedback else None for name, wire in link.wires.items()
        }

    @property
    def lateness(self) -> dict[str, float]:
        """How far behind the clock the steps ended [s]: `median`, `p99` and `worst`."""
        return self._lateness.summary()

    @property
    def round_trip(self) -> dict[str, float]:
        """From sending a request until its reply was read [s]: `median`, `p99` and `worst`."""
        return (self._link.round_trips if self._link else Spans()).summary()

    def clear(self) -> None:
        """Clear the rig's latched fault, once its cause is gone. This arms nothing."""
        if self._in_use:
            raise InputError("A run still has this rig. Close it first.")
        if self._settings.modbus:
            raise InputError("A Modbus board latches no fault of ours, so there is none to clear.")
        with closing(self._line()) as line:
            session = Session(line, self._settings)
            session.identify()
            session.clear()
        self.fault = None

    def _line(self) -> Line:
        if self._recording is not None:
            raise InputError("That is a saved run, not a rig. Give a port or a rig file.")
        return MockLine(self._mock) if self._mock else SerialLine(self._settings)

    def _connect(self) -> Link:
        """Open the port and find the device. The caller closes `link.line`."""
        kind: type[Link] = FirmwareLink
        if self._settings.modbus:
            from .modbus.link import ModbusLink

            kind = ModbusLink
        link = kind(self._line(), self._settings)
        try:
            link.connect()
        except BaseException:
            link.line.close()
            raise
        self._link = link
        return link

    def _report(self) -> dict[str, Any]:
        """Return the last run's figures, ready for JSON."""
        return {
            "mode": self.mode,
            "fault": self.fault,
            "lateness": self.lateness,
            "round_trip": self.round_trip,
        }

    def _summary(self) -> str:
        """Return the last run's figures as one line."""
        if self._link is None:
            return "rig: replayed from a saved run" if self.mode == "replay" else "rig: not reached"
        head = f"rig: {self.mode} on {self._link.line.name}"
        if self._mock:
            return f"{head}, in simulated time"
        late = ", ".join(f"{name} {span * 1e3:.1f} ms" for name, span in self.lateness.items())
        return f"{head}; lateness {late}; round trip {self.round_trip['median'] * 1e3:.1f} ms"


def _recording_in(source: Any) -> Sequence[Mapping[str, Any]] | None:
    if isinstance(source, Result):
        return source.link_log
    if not isinstance(source, str | os.PathLike) or source == "" or "\0" in str(source):
        raise FieldError(("rig",), f'is {source!r}. Give "mock", a port, a rig file or a Rig.')
    return Result.load(source).link_log if source != MOCK and os.path.isdir(source) else None


def _settings_of(source: Any) -> Settings:
    if source != MOCK and (Path(source).suffix.lower() in (".yaml", ".yml") or os.path.isfile(source)):
        return read_rig(source)
    return Settings(port=os.fspath(source))
