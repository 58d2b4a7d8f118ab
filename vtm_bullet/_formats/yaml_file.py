"""A YAML file as a tree of text that knows its lines. Nothing is constructed, so no file can run code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from .._common.errors import FieldError, InputError
from .._common.files import MEGABYTE, PathLike, read_text
from .units import quoted

MAX_BYTES = MEGABYTE
MAX_DEPTH = 20
MAX_VALUES = 50_000  # with aliases expanded

KeyPath = tuple[str | int, ...]

_BAD_ESCAPE = "what follows a backslash here is not a character. Use single quotes."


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
        if (problem := _split_number(left.value, right.value)) and not (fits and right.value == "0"):
            raise InputError(f"{left.file}:{left.place[0]}:{left.place[1]}: {problem}")


def read_yaml(path: PathLike) -> Node:
    """Read a YAML file within the limits above, refusing keys given twice."""
    file = Path(path)
    text = _with_plain_spaces(read_text(file, limit=MAX_BYTES))
    try:
        root = yaml.compose(text, _Loader)
        if root is None:
            raise InputError(f"{file} is empty. `vtm-bullet examples` lists files to start from.")
        return _Builder(file).node(root, (), root)
    except _Refusal as refusal:
        raise InputError(f"{_where(file, refusal.problem_mark)}: {refusal.problem}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(file, text, error)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(
            f"{file}:{line}: has the control character {error.character:#04x}. Delete it."
        ) from None


def _with_plain_spaces(text: str) -> str:
    """Replace the no-break spaces of pasted text, and the tabs that YAML allows but PyYAML does not.

    A tab that indents stays, since its width decides the meaning; in JSON it does not.
    """
    text = text.replace("\xa0", " ")
    if text.lstrip().startswith("{"):
        return text.replace("\t", " ")
    return re.sub(r"(?m)^[ \t]*(?:#.*)?$|\S.*", lambda match: match[0].replace("\t", " "), text)


class _Refusal(yaml.MarkedYAMLError):
    """Valid YAML that we do not take."""

    def __init__(self, mark: Any, problem: str) -> None:
        super().__init__(problem=problem, problem_mark=mark)


class _Loader(yaml.BaseLoader):
    """Counts while it composes, so that a file beyond the limits is refused before it is all read."""

    depth = count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise _Refusal(event.start_mark, "tags, which start with !, are not read. Delete the tag.")
        if re.search("[\0\ud800-\udfff]", getattr(event, "value", "")):
            raise _Refusal(event.start_mark, _BAD_ESCAPE)
        self.depth, self.count = self.depth + 1, self.count + 1
        _require_within_limits(event.start_mark, self.depth, self.count)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def fetch_more_tokens(self) -> None:
        _require_within_limits(self.get_mark(), self.flow_level, 0)
        try:
            super().fetch_more_tokens()
        except (ValueError, OverflowError):  # PyYAML lets these out for "\UFFFFFFFF".
            raise _Refusal(self.get_mark(), _BAD_ESCAPE) from None


class _Builder:
    """Expands aliases and merge keys into `Node`s."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.count = 0

    def node(self, source: yaml.Node, path: KeyPath, key: yaml.Node, depth: int = 1) -> Node:
        self.count += 1
        _require_within_limits(source.start_mark, depth, self.count)
        value: str | list[Node] | dict[str, Node] | None
        if isinstance(source, yaml.ScalarNode):
            blank = source.style is None and source.value in ("", "~", "null", "Null", "NULL")
            value = None if blank else source.value
        elif isinstance(source, yaml.SequenceNode):
            value = [self.node(item, (*path, k), item, depth + 1) for k, item in enumerate(source.value)]
        else:
            value = self._mapping(source, path, depth)
        return Node(self.file, path, value, _place(source), _place(key))

    def _mapping(self, source: yaml.Node, path: KeyPath, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for (_, before), (key, _) in pairwise(source.value):
            touching = key.start_mark.index == before.end_mark.index + 1
            if touching and (problem := _split_number(before.value, key.value)):
                raise _Refusal(before.start_mark, problem)
        for key, value in source.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _Refusal(key.start_mark, "a list or a mapping stands where a key belongs. Give a name.")
            if key.value == "<<" and key.style is None:
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    shared = self.node(part, path, key, depth + 1).value
                    if not isinstance(shared, dict):
                        raise _Refusal(key.start_mark, "<< merges mappings only. Give one, such as *brake.")
                    merged = shared | merged
            elif key.value in own:
                first = own[key.value].key_place[0]
                raise _Refusal(key.start_mark, f"{quoted(key.value)} is already on line {first}. Keep one.")
            else:
                own[key.value] = self.node(value, (*path, key.value), key, depth + 1)
        return merged | own


def _require_within_limits(mark: Any, depth: int, count: int) -> None:
    if depth > MAX_DEPTH:
        raise _Refusal(mark, f"the nesting, with aliases expanded, is deeper than the limit of {MAX_DEPTH}.")
    if count > MAX_VALUES:
        problem = f"the file, with aliases expanded, has more than the limit of {MAX_VALUES:,} values."
        raise _Refusal(mark, f"{problem} Move long tables into CSV files.")


def _touching(left: Node, right: Node) -> bool:
    return isinstance(left.value, str) and right.place[1] == left.place[1] + len(left.value) + 1


def _split_number(left: object, right: object) -> str | None:
    """Return the problem, if two values with a comma between them could be one number, such as 0,5."""
    found = f"{left},{right}" if isinstance(left, str) and isinstance(right, str) else ""
    if not re.match(r"[-+−]?[0-9]+,[0-9]+(?![0-9.])", found):
        return None
    advice = "Write decimals with a point, and put a space after a comma that parts two values."
    return f"{quoted(found)} may be one number or two values. {advice}"


def _place(node: yaml.Node) -> tuple[int, int]:
    return node.start_mark.line + 1, node.start_mark.column + 1


def _where(file: Path, mark: Any) -> str:
    return f"{file}:{mark.line + 1}:{mark.column + 1}"


def _syntax_message(file: Path, text: str, error: yaml.MarkedYAMLError) -> str:
    mark: Any = error.problem_mark
    if text[mark.index : mark.index + 1] == "\t":
        return f"{_where(file, mark)}: YAML takes no tab here. Use spaces."
    context = ""
    if error.context and error.context_mark:
        context = f"{error.context} on line {error.context_mark.line + 1}, "
    advice = "Check the indentation, the brackets and the quotes, and put a space after each colon."
    return f"{_where(file, mark)}: this is not valid YAML: {context}{error.problem}. {advice}"
