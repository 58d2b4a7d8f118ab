"""Which of a run's switches is on which channel, and which channels its commands power."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from operator import attrgetter

from ..._common.errors import InputError, choices, warn
from ..._mechanism.mechanism import Mechanism
from ..._model.commands import Command
from ..._model.switches import Switch
from ..link import Changes
from ..protocol import MAX_CHANNELS
from ..settings import MOCK, Settings, Wire
from .link_log import LoggedMechanism


def wire_up(settings: Settings, mechanism: Mechanism) -> dict[str, Wire]:
    """Return the rig's wires by name, with nothing left open. A file may list more than the run uses."""
    switches, brakes = mechanism.switches, brakes_of(mechanism)
    if settings.switches is None:  # A misspelt name would put its switch on a channel.
        for name in settings.simulated_only:
            if name not in switches:
                problem = f'names "{name}", which is not a switch. {choices(name, switches)}'
                raise InputError(f"{settings.source}: simulated_only {problem}")
    wired = {name: switch for name, switch in switches.items() if name not in settings.simulated_only}
    wires = (_in_order if settings.switches is None else _from_file)(settings, wired, brakes)
    usual = settings.mode == "follow" or settings.port == MOCK
    return {
        name: replace(wire, feedback=usual and name in wired and wire.unpowered != "unchanged")
        if wire.feedback is None
        else wire
        for name, wire in wires.items()
    }


def brakes_of(mechanism: Mechanism) -> set[str]:
    """Return the names of the brakes, which always engage without power."""
    return {name for name, restraint in mechanism.restraints.items() if restraint.joint is not None}


def _in_order(settings: Settings, switches: Mapping[str, Switch], brakes: set[str]) -> dict[str, Wire]:
    named: dict[int, str] = {}
    for name, switch in switches.items():
        if switch.channel is not None and named.setdefault(switch.channel, name) != name:
            raise InputError(
                f'"{named[switch.channel]}" and "{name}" both name channel {switch.channel}. Change one.'
            )
    free = (channel for channel in count() if channel not in named)
    wires = {}
    for name, switch in switches.items():
        wires[name] = Wire(channel=next(free) if switch.channel is None else switch.channel)
        if wires[name].channel >= MAX_CHANNELS:
            raise InputError(
                f'"{name}" would be on channel {wires[name].channel}, but a rig has channels 0 to '
                f"{MAX_CHANNELS - 1}. List those that are not wired under simulated_only in a rig file."
            )
    others = [name for name in switches if name not in brakes]
    if others and settings.port != MOCK:
        warn(f"Assuming that {', '.join(others)} engage when unpowered. State that in a rig file.")
    return wires


def _from_file(settings: Settings, switches: Mapping[str, Switch], brakes: set[str]) -> Mapping[str, Wire]:
    wires = settings.switches or {}
    for name, switch in switches.items():
        where = f"{settings.source}: switches.{name}"
        if name not in wires:
            raise InputError(
                f"{where} is missing. Add it, or put it in simulated_only. {choices(name, wires)}"
            )
        wire = wires[name]
        if switch.channel not in (None, wire.channel):
            raise InputError(
                f"{where}.channel is {wire.channel}, but the run names channel {switch.channel}. Keep one."
            )
        if name in brakes:
            if wire.unpowered not in (None, "engaged"):
                raise InputError(
                    f"{where}.unpowered is {wire.unpowered}, but a brake must engage without power. "
                    "Use a spring-applied brake."
                )
        elif wire.unpowered is None:
            raise InputError(
                f"{where}.unpowered is missing. Give its state without power: engaged, released or unchanged."
            )
    return wires


class Requests:
    """Follows a mechanism's commands. `powered` is the mask after those that the rig has for good."""

    def __init__(self, simulation: LoggedMechanism, wires: Mapping[str, Wire]) -> None:
        self._simulation, self._mechanism, self._wires = simulation, simulation.mechanism, wires
        self._engaged = {name: switch.engaged for name, switch in self._mechanism.switches.items()}
        self.powered = _powered_mask(wires, self._engaged)
        self._handed_over = self._logged = 0  # Counts of issued commands.

    @property
    def all_logged(self) -> bool:
        """Whether no command has been issued since the last `log`, which each step calls."""
        return self._logged == len(self._mechanism.issued)

    def changes(self, done_until: float, until: float) -> Changes:
        """Bring `powered` up to `done_until`, and return a mask for each later instant up to `until`."""
        issued = self._mechanism.issued
        while self._handed_over < len(issued) and issued[self._handed_over].at <= done_until:
            command = issued[self._handed_over]
            self._engaged[command.switch] = _engages(command)
            self.powered = _powered_mask(self._wires, self._engaged)
            self._handed_over += 1
        coming = [*issued[self._handed_over :], *self._mechanism.planned(max(until, done_until))]
        engaged, masks = dict(self._engaged), {}
        for command in sorted(coming, key=attrgetter("at")):
            engaged[command.switch] = _engages(command)
            masks[command.at] = _powered_mask(self._wires, engaged)
        return list(masks.items())

    def keep_unpowered(self) -> int:
        """Take as done the commands that have already brought a switch to its unpowered state.

        Returns:
            The channels of all switches that rest in that state.
        """
        acting, requested, channels = self._mechanism.acting, self._mechanism.requested, 0
        for name, wire in self._wires.items():
            if name in acting and acting[name] == requested[name] != wire.fails_open:
                self._engaged[name] = acting[name]
                channels |= wire.bit
        self.powered &= ~channels
        return channels

    def log(self) -> None:
        """Add the commands issued since the last call to the link log."""
        for command in self._mechanism.issued[self._logged :]:
            self._simulation.note("requested", command.at, switch=command.switch, engaged=_engages(command))
            self._logged += 1


def _engages(command: Command) -> bool:
    return command.action == "engage"


def _powered_mask(wires: Mapping[str, Wire], engaged: Mapping[str, bool]) -> int:
    """Return the channels to power so that the switches are as `engaged` says. Those it omits stay off."""
    return sum(wire.bit for name, wire in wires.items() if engaged.get(name) == wire.fails_open)
