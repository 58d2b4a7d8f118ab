"""A file's content as a tree of text that knows its lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from .._common.errors import FieldError, InputError
from .units import quoted

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Node:
    """A value of a file: text, a list, a mapping, or None where nothing was written.

    YAML's own types are not applied: `no`, `010` and `1:30` stay text until a field reads them.
    """

    file: Path
    path: KeyPath
    value: str | list[Node] | dict[str, Node] | None
    place: tuple[int, int]  # line and column, from 1
    key_place: tuple[int, int]

    def error(self, problem: str, *, at_key: bool = False) -> InputError:
        """Return the error "file:line:column: key.path problem"."""
        line, column = self.key_place if at_key else self.place
        return InputError(f"{self.file}:{line}:{column}: {FieldError(self.path or ('the file',), problem)}")

    def mismatch(self, wanted: str) -> InputError:
        """Return the error for a value of the wrong shape. `wanted` is a sentence: "Give a list."."""
        if isinstance(self.value, str):
            hint = " Put a space after each colon." if re.match(r"[^\W\d]\w*:\S", self.value) else ""
            return self.error(f"is {quoted(self.value)}. {wanted}{hint}")
        if self.value is None:
            return self.error(f"has no value. {wanted}")
        return self.error(f"is a {'list' if isinstance(self.value, list) else 'mapping'}. {wanted}")

    def text(self, wanted: str) -> str:
        """Return the text, refusing lists, mappings and blanks."""
        if not isinstance(self.value, str):
            raise self.mismatch(wanted)
        return self.value

    def entries(self, wanted: str) -> dict[str, Node]:
        """Return a mapping's nodes. A key with nothing under it holds an empty mapping."""
        if not isinstance(self.value, dict | None):
            raise self.mismatch(wanted)
        return self.value or {}

    def key(self) -> Node:
        """Return this node placed at its key, for a fault in the name and not in the value."""
        return replace(self, place=self.key_place)

    def child(self, key: str | int) -> Node | None:
        """Return an item, or the value of a key, which may be spelled in another case."""
        if isinstance(self.value, list):
            return self.value[key] if isinstance(key, int) and key < len(self.value) else None
        if isinstance(self.value, dict) and isinstance(key, str):
            alike = (node for name, node in self.value.items() if same_key(name, key))
            return self.value.get(key) or next(alike, None)
        return None

    def at(self, *path: str | int) -> Node:
        """Return the node under `path`. One that the file leaves out is placed at its nearest parent."""
        node = self
        for key in path:
            node = node.child(key) or replace(node, path=(*node.path, key), value=None, place=node.key_place)
        return node

    @contextmanager
    def locating(self, rename: Callable[[KeyPath], KeyPath] = tuple) -> Iterator[None]:
        """Give a `FieldError` its line. `rename` turns the error's path into the keys under this node."""
        try:
            yield
        except FieldError as error:
            raise self.at(*rename(error.path)).error(error.problem) from None

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Say, of an error in another file, that this node named that file."""
        try:
            yield
        except InputError as error:
            raise self.error(f"cannot be used: {error}") from None


def folded(key: str) -> str:
    """Return one spelling for "Rotor Inertia", "rotor-inertia" and "rotor_inertia"."""
    return re.sub(r"[\s_-]+", "_", key.strip().casefold())


def same_key(written: str, key: str) -> bool:
    """Whether `written` spells one of our keys or options, as "KnifeEdge" spells "knife_edge"."""
    return folded(written).replace("_", "") == folded(key).replace("_", "")


def refuse_decimal_commas(items: list[Node], *, length: int | None) -> None:
    """Refuse a list with a comma that may be a decimal one: [0,0,1] is three numbers, but [0,5, 1] may be two.

    With the `length` that it should have, [0,5, 1.5] and [0,0, 1] leave no doubt either.
    """
    fits = len(items) == length
    if fits and any("." in item.value for item in items if isinstance(item.value, str)):
        return
    on_one_line = [(a, b) for a, b in pairwise(items) if a.place[0] == b.place[0]]
    touching = [(a, b) for a, b in on_one_line if _touching(a, b)]
    for left, right in touching if len(touching) < len(on_one_line) else ():
        if (problem := split_number(left.value, right.value)) and not (fits and right.value == "0"):
            raise InputError(f"{left.file}:{left.place[0]}:{left.place[1]}: {problem}")


def _touching(left: Node, right: Node) -> bool:
    return isinstance(left.value, str) and right.place[1] == left.place[1] + len(left.value) + 1


def split_number(left: object, right: object) -> str | None:
    """Return the problem, if two values with a comma between them could be one number, such as 0,5."""
    found = f"{left},{right}" if isinstance(left, str) and isinstance(right, str) else ""
    if not re.match(r"[-+−]?[0-9]+,[0-9]+(?![0-9.])", found):
        return None
    advice = "Write decimals with a point, and put a space after a comma that parts two values."
    return f"{quoted(found)} may be one number or two values. {advice}"
