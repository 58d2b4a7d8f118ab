"""The rig file: which port, which switch on which channel, and how long each may take."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._common.errors import FieldError
from .._common.files import PathLike
from .._formats.fields import Choice, Flag, Integer, ListOf, Named, Quantity, Record, Text, Version, read_file
from .._formats.units import TIME
from .protocol import LEASE_RANGE_MS, MAX_CHANNELS
from .settings import MOCK, MODES, UNPOWERED, WATCHDOGS, Modbus, Settings, Wire

SHORTEST_LEASE, LONGEST_LEASE = 0.03, LEASE_RANGE_MS[1] / 1000  # The host renews every 10 ms.
MODBUS_DEFAULTS: dict[str, Any] = {"baud": 9600, "lease": 0.3}
_LAST_ADDRESS = 0xFFFF - MAX_CHANNELS


def _wire(**given: Any) -> Wire:
    wire = Wire(**given)
    if wire.handover and wire.unpowered not in (None, "engaged"):
        raise FieldError(("handover",), "is only for a switch that engages when unpowered. Delete it.")
    if wire.feedback and wire.unpowered == "unchanged":
        raise FieldError(("feedback",), "cannot be supervised on a bistable switch. Delete it.")
    return wire


def _modbus(**given: Any) -> Modbus:
    if "watchdog" not in given:
        problem = (
            "is missing. A board with no timeout of its own leaves the brakes released if this computer "
            'stops. Give "flash" or "register", or "none" to accept that.'
        )
        raise FieldError(("watchdog",), problem)
    if (given["watchdog"] == "register") != ("register" in given):
        raise FieldError(("register",), 'goes with "watchdog: register". Give both or neither.')
    return Modbus(**given)


def _deadline(motion: str) -> Quantity:
    return Quantity(f"The longest that it may take to {motion}. Default 500 ms.", TIME, least=0.001, most=60)


def _channel(about: str) -> Integer:
    return Integer(about, most=MAX_CHANNELS - 1)


_WIRE = Record(
    "How one switch is wired.",
    {
        "channel": _channel("Its output and its feedback input, counted from 0."),
        "unpowered": Choice("What it does without power. Required for all but brakes.", UNPOWERED),
        "feedback": Flag("Whether a switch shows its position. Default: true in follow mode, else false."),
        "closing_deadline": _deadline("engage"),
        "opening_deadline": _deadline("release"),
        "handover": Flag("Keep holding while another switch with handover is still closing."),
    },
    required=["channel"],
    build=_wire,
)

_MODBUS = Record(
    "Drive a Modbus RTU relay board or PLC instead of the vtm-bullet firmware.",
    {
        "watchdog": Choice("What switches the coils off when the computer stops.", WATCHDOGS),
        "register": Integer("The holding register that feeds the PLC's watchdog.", most=0xFFFF),
        "address": Integer("The board's address on the bus. Default 1.", least=1, most=247),
        "parity": Choice("Default none.", ("none", "even", "odd")),
        "first_coil": Integer("The coil of channel 0. Default 0.", most=_LAST_ADDRESS - 0x200),
        "first_input": Integer("The discrete input of channel 0. Default 0.", most=_LAST_ADDRESS),
        "estop_input": _channel("The input, counted from first_input, that is on while the button is out."),
        "drive_channel": _channel("The channel of the drive-enable relay."),
    },
    build=_modbus,
)

SCHEMA = Record(
    "A bench rig.",
    {
        "version": Version(),
        "port": Text("The serial port, such as /dev/ttyACM0 or COM10, or mock."),
        "usb_serial": Text("Instead of port: the USB serial number that `vtm-bullet rig list` shows."),
        "baud": Integer("Default 115200, or 9600 for Modbus.", least=1200, most=4_000_000),
        "rig_id": Integer("Refuse a board whose firmware was built with another id.", most=2**32 - 1),
        "mode": Choice("mirror: the rig follows the simulation. follow: the reverse.", MODES),
        "lease": Quantity(
            "How long a release outlives the last step. Default 100 ms, or 300 ms for Modbus.",
            TIME,
            least=SHORTEST_LEASE,
            most=LONGEST_LEASE,
        ),
        "max_lateness": Quantity(
            "How far the run may fall behind the clock. Default 250 ms.", TIME, positive=True
        ),
        "debounce": Quantity("How long feedback switches bounce. Default 8 ms.", TIME, least=0, most=0.255),
        "switches": Named("By the names that scenarios use.", _WIRE),
        "simulated_only": ListOf("Switches of a scenario that the rig does not have.", Text("")),
        "modbus": _MODBUS,
    },
)


def read_rig(path: PathLike) -> Settings:
    """Read and check a rig file."""
    content, root = read_file(path, SCHEMA)
    defaults = MODBUS_DEFAULTS if "modbus" in content else {}
    settings = Settings(**(defaults | content), source=Path(path))
    with root.locating():
        if ("port" in content) == ("usb_serial" in content):
            raise FieldError(("port",), "or usb_serial is needed, but not both. See `vtm-bullet rig list`.")
        _check_channels(settings)
        if settings.modbus:
            _check_modbus(settings, content)
    return settings


def _check_channels(settings: Settings) -> None:
    users: dict[int, str] = {}
    for name, wire in (settings.switches or {}).items():
        if users.setdefault(wire.channel, name) != name:
            problem = f'is {wire.channel}, which "{users[wire.channel]}" has too. Give each its own.'
            raise FieldError(("switches", name, "channel"), problem)
        if name in settings.simulated_only:
            raise FieldError(("switches", name), "is in simulated_only too. Keep one.")


def _check_modbus(settings: Settings, content: dict[str, Any]) -> None:
    only_ours = "needs the vtm-bullet firmware, and means nothing with modbus. Delete it."
    for key in ("rig_id", "debounce"):
        if key in content:
            raise FieldError((key,), only_ours)
    for name, wire in (settings.switches or {}).items():
        if wire.handover:
            raise FieldError(("switches", name, "handover"), only_ours)
    if settings.modbus and settings.modbus.watchdog == "flash" and round(settings.lease * 1000) % 100:
        raise FieldError(("lease",), "must be a whole number of 100 ms, which is how a relay is flashed.")
    if settings.port == MOCK:
        raise FieldError(("port",), "is the mock, which does not speak Modbus. Give the board's port.")
