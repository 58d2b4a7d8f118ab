"""What is due when: commands, and the moments at which switches answer them."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .._model.commands import Command
from .._model.switches import Switch
from .._physics.striding import tick as tick
from .waiting import Waiting


class Change(NamedTuple):
    """A switch starts to act, or lets go."""

    time: float
    order: int
    switch: str
    engage: bool
    commanded: float | None


SavedTimeline = tuple[dict[str, bool], list[list[Any]]]


class Timeline:
    """Turns commands into changes. A command that reverses one not yet carried out cancels it."""

    def __init__(self, switches: Mapping[str, Switch]) -> None:
        self.switches = switches
        self.requested = {name: switch.engaged for name, switch in switches.items()}
        self.issued: list[Command] = []
        self.watched = Waiting()
        self.spent = Waiting()  # Those that repeat, once their condition has ceased to hold.
        self.external: set[str] = set()
        self._commands: list[tuple[float, int, Command]] = []
        self._changes: list[Change] = []
        self._order = itertools.count()

    @property
    def next_time(self) -> float:
        """When something is next due."""
        commands, changes = self._commands, self._changes
        return min(commands[0][0] if commands else math.inf, changes[0][0] if changes else math.inf)

    def add(self, command: Command) -> None:
        heapq.heappush(self._commands, (command.at, next(self._order), command))

    def planned(self, until: float) -> list[Command]:
        """Return the timed commands that are still to be issued by `until`."""
        if not self._commands or self._commands[0][0] > until:
            return []
        due = sorted(entry for entry in self._commands if entry[0] <= until)
        return [command for _, _, command in due if command.when is None]

    @property
    def conditions_from(self) -> float:
        """From when a command may come from a condition."""
        waiting = (at for at, _, command in self._commands if command.when is not None)
        return -math.inf if self.watched or self.spent else min(waiting, default=math.inf)

    def cancel_commands(self, switch: str | None = None) -> None:
        """Withdraw the commands that are still to be issued: all, or those of one switch."""
        self._commands[:] = sorted(each for each in self._commands if switch not in (None, each[2].switch))
        for waiting in (self.watched, self.spent):
            waiting.replace(each for each in waiting if switch not in (None, each.switch))

    def waiting(self) -> list[Command]:
        """Return the commands that are still to be issued."""
        return [*(command for _, _, command in self._commands), *self.watched, *self.spent]

    def saved(self) -> SavedTimeline:
        """Return what `restore` takes."""
        return dict(self.requested), [list(each) for each in self._lists]

    def restore(self, saved: SavedTimeline) -> None:
        """Go back to an earlier or a later state. What it has for switches that are gone is left out."""
        (requested, lists), names = saved, {None, *self.switches}
        self.requested.clear()
        self.requested.update(
            {name: requested.get(name, each.engaged) for name, each in self.switches.items()}
        )
        for ours, theirs in zip(self._lists, lists, strict=True):
            kept = [each for each in theirs if getattr(each, "switch", None) in names]
            if isinstance(ours, Waiting):
                ours.replace(kept)
            else:
                ours[:] = kept
        self._commands[:] = sorted(each for each in self._commands if each[2].switch in names)
        heapq.heapify(self._changes)

    @property
    def _lists(self) -> list[list[Any] | Waiting]:
        return [self.issued, self.watched, self.spent, self._commands, self._changes]

    def fire(self, number: int, time: float) -> None:
        """Issue a watched command, whose condition has come true."""
        command = self.watched.pop(number)
        self.add(replace(command, at=time, when=None, repeat=False))
        if command.repeat:
            self.spent.append(command)

    def rearm(self, number: int) -> None:
        """Watch a spent command again."""
        self.watched.append(self.spent.pop(number))

    def force(self, name: str, engage: bool, time: float) -> None:
        """Make a switch change at `time`, whatever its delay. This overrides what was due for it later."""
        self._drop(name, after=time)
        asked = next((each for each in reversed(self.issued) if each.switch == name), None)
        commanded = asked.at if asked and (asked.action == "engage") == engage else None
        heapq.heappush(self._changes, Change(time, next(self._order), name, engage, commanded))

    def due(self, now: float) -> Iterator[Change]:
        """Issue the commands that are due, and yield the changes, in order."""
        moment = now + tick(now)
        while self.next_time <= moment:
            if self._changes and (not self._commands or self._changes[0][:2] <= self._commands[0][:2]):
                yield heapq.heappop(self._changes)
            else:
                _, order, command = heapq.heappop(self._commands)
                self._issue(command, order)

    def _issue(self, command: Command, order: int) -> None:
        if command.when is not None:
            self.watched.append(command)
            return
        name, engage = command.switch, command.action == "engage"
        self.issued.append(command)
        repeated, self.requested[name] = self.requested[name] == engage, engage
        if name not in self.external and not repeated:
            self._drop(name, after=-math.inf)
            lag = self.switches[name].delay if engage else self.switches[name].release_time
            heapq.heappush(self._changes, Change(command.at + lag, order, name, engage, command.at))

    def _drop(self, name: str, *, after: float) -> None:
        self._changes = [each for each in self._changes if each.switch != name or each.time <= after]
        heapq.heapify(self._changes)
