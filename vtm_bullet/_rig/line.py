"""Bytes and time: a serial port on the wall clock, or the mock on a clock of its own."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Protocol

import serial
from serial.tools.list_ports import comports

from .fault import RigFault
from .mock.device import MockDevice
from .settings import MOCK, Settings

_POLL_INTERVAL = 0.00025  # Between two looks for a reply [s]. A port's own timeout cannot be changed cheaply.
_BIN = 1e-5

# A hung-up port raises any of these, depending on the call; termios.error is not an OSError.
if sys.platform == "win32":
    _PORT_ERRORS = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)


class Durations:
    """Durations [s], counted to the nearest 10 µs, so that they take little memory however long a run lasts."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, span: float) -> None:
        """Count one duration; a negative one counts as 0."""
        self._counts[max(round(span / _BIN), 0)] += 1

    def quantile(self, share: float) -> float:
        """Return the shortest duration that `share` of them do not exceed, or 0 if there are none."""
        bins, needed = sorted(self._counts), share * self._counts.total()
        totals = accumulate(self._counts[each] for each in bins)
        return next((round(each * _BIN, 5) for each, n in zip(bins, totals, strict=True) if n >= needed), 0.0)

    def summary(self) -> dict[str, float]:
        """Return the median, the 99th percentile and the worst."""
        return {"median": self.quantile(0.5), "p99": self.quantile(0.99), "worst": self.quantile(1.0)}


class Line(Protocol):
    """A byte stream to a device. `byte_time` is how long one byte is on the wire [s]."""

    name: str
    byte_time: float

    def now(self) -> float:
        """Return the host's time [s]."""

    def wait(self, until: float, *, expecting: bool) -> None:
        """Let time pass, to `until` at most; if `expecting` a reply, only briefly."""

    def write(self, data: bytes) -> None:
        """Send bytes, or raise `RigFault`."""

    def read(self) -> bytes:
        """Return bytes that have come, without waiting, or raise `RigFault`."""

    def close(self) -> None:
        """Let go of the port."""


class MockLine:
    """The mock device, for which time passes only while the host waits."""

    name = "the mock"
    byte_time = 0.0

    def __init__(self, device: MockDevice) -> None:
        self._device = device
        self._replies = b""

    def now(self) -> float:
        return self._device.time

    def wait(self, until: float, *, expecting: bool) -> None:
        self._device.advance(until)

    def write(self, data: bytes) -> None:
        self._replies += self._device.exchange(data, self.now())

    def read(self) -> bytes:
        self.write(b"")
        replies, self._replies = self._replies, b""
        return replies

    def close(self) -> None:
        pass


class SerialLine:
    """A serial port that never blocks for long, and whose failures are `RigFault`s that say what to do."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.port or _port_with(settings.usb_serial)
        parity = settings.modbus.parity if settings.modbus else "none"
        self.byte_time = (10 if parity == "none" else 11) / settings.baud
        try:
            # A write timeout of 0 would spin for ever on a full buffer.
            self._port = serial.Serial(
                self.name,
                settings.baud,
                parity=parity[0].upper(),
                timeout=0,
                write_timeout=settings.lease,
                exclusive=True,
            )
        except (*_PORT_ERRORS, ValueError) as error:
            raise RigFault(_why_not_open(self.name, error)) from None
        # This takes 10 ms off an FTDI adapter's round trip. Other drivers and systems do not have it.
        with contextlib.suppress(ValueError, NotImplementedError, AttributeError):
            self._port.set_low_latency_mode(True)

    def now(self) -> float:
        return time.perf_counter()

    def wait(self, until: float, *, expecting: bool) -> None:
        if (left := until - self.now()) > 0:
            time.sleep(min(left, _POLL_INTERVAL) if expecting else left)

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except serial.SerialTimeoutException:
            self._abandon()
            raise RigFault(
                f"{self.name} takes no more bytes. Reset the board, or plug it in again."
            ) from None
        except _PORT_ERRORS:
            raise self._gone() from None

    def read(self) -> bytes:
        try:
            return self._port.read(4096)
        except _PORT_ERRORS:
            raise self._gone() from None

    def close(self) -> None:
        with contextlib.suppress(*_PORT_ERRORS):
            self._port.close()

    def _abandon(self) -> None:
        """Close at once: unsent bytes would delay that, and a held port comes back under a new name."""
        with contextlib.suppress(*_PORT_ERRORS):
            self._port.reset_output_buffer()
        self.close()

    def _gone(self) -> RigFault:
        self._abandon()
        return RigFault(
            f"{self.name} has gone, or another program is reading it. Check the cable. If it happens when a "
            "coil switches, give the coils their own supply and a suppressor."
        )


def list_ports() -> list[dict[str, str | None]]:
    """Return the serial ports that the system knows of. None is opened."""
    stable = {str(link.resolve()): str(link) for link in Path("/dev/serial/by-id").glob("*")}
    return [
        {
            "port": port.device,
            "description": port.description,
            "usb_serial": port.serial_number,
            "stable_path": stable.get(port.device),
        }
        for port in sorted(comports())
    ]


def _port_with(usb_serial: str | None) -> str:
    found = [port.device for port in comports() if port.serial_number == usb_serial]
    if len(found) != 1:
        raise RigFault(
            f'{len(found)} ports have the USB serial number "{usb_serial}". Check the cable, and see '
            "`vtm-bullet rig list`."
        )
    return found[0]


def _why_not_open(name: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    # Windows gives no number, and says "access is denied" of a port that is in use.
    if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
        return f"{name} is in use. Close the other run, or the serial monitor, that has it open."
    if code == errno.EACCES:
        return f"{name} cannot be opened: permission denied. {_how_to_get_access(name)}"
    if code == errno.ENOENT or "FileNotFoundError" in str(error):
        return f"There is no port {name}. Check the cable, see `vtm-bullet rig list`, or try {MOCK}."
    reason = os.strerror(code) if code else str(error)
    return f"{name} cannot be used as a serial port: {reason}. Check its name, the baud rate and the parity."


def _how_to_get_access(name: str) -> str:
    try:
        group = Path(name).group()
    except (OSError, KeyError):
        return "Ask for the right to read and write it."
    return f"It belongs to the group {group}: run `sudo usermod -aG {group} $USER`, then log in again."
