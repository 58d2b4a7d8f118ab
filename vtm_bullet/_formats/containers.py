"""Fields that hold other fields: lists, mappings and alternatives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from .._common.errors import choices
from .field import Field, Json, entries_of, mismatch
from .scalars import Choice
from .yaml_file import Node, refuse_decimal_commas, same_key


@dataclass(frozen=True)
class ListOf(Field):
    """A list of `item`s, of any length or of exactly `length`."""

    item: Field
    _: KW_ONLY
    length: int | None = None

    def read(self, node: Node) -> list[Any]:
        if not isinstance(node.value, list | None):
            size = f" of {self.length} values" if self.length else ""
            raise mismatch(node, f"Give a list{size}: in square brackets, or each on a line after a dash.")
        items = node.value or []
        refuse_decimal_commas(items, length=self.length)
        if self.length not in (None, len(items)):
            raise node.error(f"has {len(items)} values. Give {self.length}, with commas between them.")
        return [self.item.read(item) for item in items]

    def shape(self) -> Json:
        size = {} if self.length is None else {"minItems": self.length, "maxItems": self.length}
        return {"type": "array", "items": self.item.schema(), **size}


@dataclass(frozen=True)
class Pair(Field):
    """A list of two values of different kinds."""

    first: Field
    second: Field

    def read(self, node: Node) -> tuple[Any, Any]:
        if isinstance(node.value, list):
            refuse_decimal_commas(node.value, length=2)
        if not isinstance(node.value, list) or len(node.value) != 2:
            raise mismatch(node, f"Give two values in square brackets. {self.about}".strip())
        return self.first.read(node.value[0]), self.second.read(node.value[1])

    def shape(self) -> Json:
        items = [self.first.schema(), self.second.schema()]
        return {"type": "array", "items": items, "minItems": 2, "maxItems": 2}


@dataclass(frozen=True)
class Named(Field):
    """A mapping from the user's own names, whose case matters, to `item`s."""

    item: Field

    def read(self, node: Node) -> dict[str, Any]:
        entries = entries_of(node, 'Give a mapping, with one "name: ..." a line.')
        return {name: self.item.read(entry) for name, entry in entries.items()}

    def shape(self) -> Json:
        return {"type": "object", "additionalProperties": self.item.schema()}


@dataclass(frozen=True)
class Record(Field):
    """A mapping with known keys, in any letter case. It reads as a dict of the keys that were given.

    With `build`, it reads as `build(**that)`, and a `FieldError` from there is given its line.
    """

    fields: Mapping[str, Field]
    _: KW_ONLY
    required: Sequence[str] = ()
    build: Callable[..., Any] = dict

    def read(self, node: Node) -> Any:
        given: dict[str, Node] = {}
        entries = entries_of(node, f"Give a mapping with the keys {', '.join(self.fields)}.")
        for name, entry in entries.items():
            key = name if name in self.fields else next((k for k in self.fields if same_key(name, k)), None)
            if key is None:
                advice = (
                    "Put a space after the colon." if ":" in name else choices(name, self.fields, most=30)
                )
                raise entry.error(f"is not a known key. {advice}", at_key=True)
            if key in given:
                raise entry.error(f"is already on line {given[key].key_place[0]}. Keep one.", at_key=True)
            given[key] = entry
        for key in self.required:
            if key not in given:
                raise node.at(key).error(f"is missing. Add it. {self.fields[key].about}".strip())
        content = {key: self.fields[key].read(entry) for key, entry in given.items()}
        with node.locating():
            return self.build(**content)

    def shape(self) -> Json:
        return {
            "type": "object",
            "properties": {key: field.schema() for key, field in self.fields.items()},
            **({"required": list(self.required)} if self.required else {}),
            "additionalProperties": False,
        }


@dataclass(frozen=True)
class Tagged(Field):
    """One of several records, chosen by the key `tag`. It reads as (that key's value, the record)."""

    records: Mapping[str, Record]
    _: KW_ONLY
    tag: str = "type"

    def read(self, node: Node) -> tuple[str, Any]:
        entries = entries_of(node, f'Give a mapping with the key "{self.tag}".')
        if (tag := node.child(self.tag)) is None:
            raise node.at(self.tag).error(f"is missing. Add it. Choose from {', '.join(self.records)}.")
        kind = Choice("", list(self.records)).read(tag)
        rest = {name: entry for name, entry in entries.items() if entry is not tag}
        return kind, self.records[kind].read(replace(node, value=rest))

    def shape(self) -> Json:
        return {
            "oneOf": [
                replace(
                    record,
                    fields={self.tag: Choice(record.about, [kind]), **record.fields},
                    required=[self.tag, *record.required],
                ).schema()
                for kind, record in self.records.items()
            ]
        }


@dataclass(frozen=True)
class Either(Field):
    """A value that is read by its shape, such as one quantity or a list that gives its range."""

    _: KW_ONLY
    single: Field | None = None
    listed: Field | None = None
    mapping: Field | None = None

    def read(self, node: Node) -> Any:
        by_shape: dict[type, Field | None] = {str: self.single, list: self.listed, dict: self.mapping}
        field = by_shape.get(type(node.value))
        if field is None:
            shapes = {"one value": self.single, "a list": self.listed, "a mapping": self.mapping}
            raise mismatch(node, f"Give {' or '.join(name for name, each in shapes.items() if each)}.")
        return field.read(node)

    def shape(self) -> Json:
        return {"anyOf": [each.schema() for each in (self.single, self.listed, self.mapping) if each]}
