"""Commands that wait on conditions, kept so that an event costs no more for there being many."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator

from .._model.commands import TESTS, Command, Condition

# A joint's name, and which of `TESTS` is made on it.
Gauge = tuple[str, str]


class Waiting:
    """Commands in the order in which they came. Each has a number, which rises in that order.

    Attributes:
        levels: For the conditions on joints: (threshold, number), sorted. No list is empty.
        others: The functions and contacts, by number.
    """

    def __init__(self) -> None:
        self._commands: dict[int, Command] = {}
        self._count = 0
        self.levels: dict[Gauge, list[tuple[float, int]]] = {}
        self.others: dict[int, Command] = {}

    def __iter__(self) -> Iterator[Command]:
        return iter(self._commands.values())

    def __len__(self) -> int:
        return len(self._commands)

    def append(self, command: Command) -> None:
        self._count = number = self._count + 1
        self._commands[number] = command
        if found := _threshold(command):
            insort(self.levels.setdefault(found[0], []), (found[1], number))
        else:
            self.others[number] = command

    def pop(self, number: int) -> Command:
        command = self._commands.pop(number)
        if found := _threshold(command):
            levels = self.levels[found[0]]
            del levels[bisect_left(levels, (found[1], number))]
            if not levels:
                del self.levels[found[0]]
        else:
            del self.others[number]
        return command

    def replace(self, commands: Iterable[Command]) -> None:
        """Have just these."""
        kept = list(commands)
        self._commands, self.levels, self.others = {}, {}, {}
        for command in kept:
            self.append(command)

    def numbers(self, gauge: Gauge, value: float, *, holding: bool) -> list[int]:
        """Return those on a gauge whose conditions hold at this value, or else those whose conditions do not."""
        if math.isnan(value):
            return [] if holding else [number for _, number in self.levels[gauge]]
        levels, above = self.levels[gauge], gauge[1].endswith("above")
        cut = bisect_right(levels, (value, math.inf)) if above else bisect_left(levels, (value, 0))
        return [number for _, number in (levels[:cut] if above == holding else levels[cut:])]


def _threshold(command: Command) -> tuple[Gauge, float] | None:
    if not isinstance(when := command.when, Condition) or when.joint is None:
        return None
    test = next(test for test in TESTS if getattr(when, test) is not None)
    return (when.joint, test), getattr(when, test)
