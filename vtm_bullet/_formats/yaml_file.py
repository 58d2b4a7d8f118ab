"""Reading a YAML file into `Node`s. Nothing is constructed, so no file can run code."""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from .._common.errors import InputError
from .._common.files import MEGABYTE, PathLike, read_text
from .node import KeyPath, Node, split_number
from .units import quoted

MAX_BYTES = MEGABYTE
MAX_DEPTH = 20
MAX_VALUES = 50_000  # with aliases expanded

_BAD_ESCAPE = "what follows a backslash here is not a character. Use single quotes."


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
        event = self.peek_event()  # type: ignore[no-untyped-call, unused-ignore]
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
            if touching and (problem := split_number(before.value, key.value)):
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
