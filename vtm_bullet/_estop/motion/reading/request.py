"""What is wanted from a motion file, and how to tell its owner what was found."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...._common.errors import FieldError, InputError, choices
from ...._common.values import by_name
from ...._formats.units import ANGLE, ANGULAR_SPEED, Dimension, at_joint, factor
from ...._model.parts import Joint
from ...._model.robot import Robot


@dataclass(frozen=True, eq=False)
class Request:
    """One reading of one file.

    Attributes:
        joints: Those to read. Only the `needed` ones must be in the file.
        columns: What the file calls "time", "signal" or a joint, with any unit.
        measured: Whether only what the arm did will do, with its stop signal, and no plan or set point.
        notes: What was left out or changed so far.
        unitless: The joints whose column has no unit, though that of a like joint is not in SI.
    """

    file: Path
    robot: Robot
    joints: Sequence[Joint]
    needed: Sequence[str]
    columns: Mapping[str, str]
    topic: str | None
    measured: bool
    notes: list[str] = field(default_factory=list)
    unitless: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Say, once, what was left out or changed."""
        if (note := f"{self.file.name}: {text}") not in self.notes:
            self.notes.append(note)

    def error(self, line: object, problem: str) -> InputError:
        """Return the error at a line, at a bag's message, or with None for the whole file."""
        return InputError(f"{self.file}{f':{line}' if line else ''}: {problem}")

    def option(self, key: str, value: str) -> str:
        """Return how to say what the file calls `key`."""
        return f"--column {key}={value}" if self.measured else f"columns: {{{key}: {value}}}"

    def name_of(self, joint: Joint) -> str:
        """Return what messages call a joint."""
        return with_unit(self.columns[joint.name])[0] if joint.name in self.columns else joint.name

    def size_of(self, joint: Joint) -> float:
        """Return the size in SI of the unit in which messages give a joint."""
        unit = with_unit(self.columns.get(joint.name, ""))[1]
        try:
            return factor(unit, position_dimension(joint), found=unit)
        except FieldError as error:
            raise self.error(None, f"the unit given for {joint.name} {error.problem}") from None

    def must_find(self, joint: Joint) -> bool:
        """Whether the file must have this joint."""
        return joint.name in self.needed or joint.name in self.columns

    def needed_among(self, names: Iterable[str]) -> set[str]:
        """Return those of a message's names that are needed."""
        return {self.name_of(joint) for joint in self.joints if joint.name in self.needed}.intersection(names)

    def require_named(self, seen: Iterable[str], line: int | None, what: str) -> None:
        """Refuse a file whose rows or messages never name a joint that it must have."""
        names = sorted(set(seen) - {""})
        for joint in self.joints:
            if self.must_find(joint) and (name := self.name_of(joint)) not in names:
                advice = f"Give its name in the file with {self.option(joint.name, 'NAME')}."
                raise self.error(line, f'no {what} names the joint "{name}". {advice} {choices(name, names)}')

    def refuse_topic(self) -> None:
        """Refuse a topic for a file that has none."""
        if self.topic is not None:
            raise self.error(
                None, f'the topic "{self.topic}" is given, but this file has no topics. Leave it out.'
            )

    def refuse_column(self, key: str, reason: str) -> None:
        """Refuse an entry of `columns` that could have no effect."""
        if key in self.columns:
            raise self.error(None, f'a column is given for "{key}", but {reason}. Leave it out.')


def position_dimension(joint: Joint) -> Dimension:
    """Return what a joint's position measures."""
    return at_joint(ANGLE, prismatic=joint.kind == "prismatic")


def speed_dimension(joint: Joint) -> Dimension:
    """Return what a joint's velocity measures."""
    return at_joint(ANGULAR_SPEED, prismatic=joint.kind == "prismatic")


def with_unit(title: str) -> tuple[str, str]:
    """Return the name and the unit in "A1 [deg]". The 3 of "q[3]" is no unit."""
    match = re.fullmatch(r"(.*?)\s*\[(?!\d+\])([^\[\]]+)\]", title.strip())
    return (match[1], match[2]) if match else (title.strip(), "")


def checked_map(given: Mapping[str, str] | None, keys: Sequence[str]) -> dict[str, str]:
    """Return a column map, refusing a key that is not among `keys`."""
    columns = by_name({} if given is None else given, "columns")
    for key, title in columns.items():
        if key not in keys:
            raise FieldError(("columns", key), f"is not something that a log gives. {choices(key, keys)}")
        if not isinstance(title, str) or not title.strip():
            raise FieldError(("columns", key), f'is {title!r}. Give a column\'s name, such as "A1 [deg]".')
    # A joint that the map leaves out keeps the column of its own name.
    names = {key: with_unit(columns.get(key, key))[0] for key in keys}
    for key in columns:
        if twins := [other for other in keys if other != key and names[other] == names[key]]:
            problem = f'says that {key} and {twins[0]} are both "{names[key]}". Give each its own.'
            raise FieldError(("columns",), problem)
    return columns


def counted(count: int, thing: str = "row") -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {thing}{'s' * (count != 1)}"
