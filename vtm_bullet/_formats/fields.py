"""The kinds of value that a key may hold. `checked.py` says how a class declares its keys with them.

A field reads its node of a file, checks a Python argument, and describes itself as JSON Schema.
A new kind is a subclass of `Field` with `read`, `convert` and `shape`.
"""

from __future__ import annotations

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from .._common import values
from .._common.errors import FieldError, InputError, choices
from .._common.files import PathLike
from .kinds import MARKS, how_to_use, kind_of
from .node import Node, refuse_decimal_commas, same_key
from .units import ANGLE, FRACTION, NUMBER, Dimension, at_joint, quantity, quoted, unit_of

Json = dict[str, Any]
MAX_LEVELS = 20

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LARGEST = 2**53  # Up to here a float holds every whole number.


@dataclass(frozen=True)
class Field(ABC):
    """One value. `about` is what an editor shows for it, and may be empty.

    `check(value, *path)`, if given, takes the place of `convert`. The functions of `values` are such checks.
    """

    about: str
    _: KW_ONLY
    check: Callable[..., Any] | None = None

    @abstractmethod
    def read(self, node: Node) -> Any:
        """Return the node's value, or raise `node.error(...)`."""

    def convert(self, value: Any, *path: str | int) -> Any:
        """Return a Python argument as it is stored, or raise a `FieldError`. By default, as it is given."""
        return value

    @abstractmethod
    def shape(self) -> Json:
        """Return the JSON Schema of the value, without its description."""

    def checked(self, value: Any, *path: str | int) -> Any:
        """Return a Python argument after `check`, or else `convert`."""
        return (self.check or self.convert)(value, *path)

    def schema(self) -> Json:
        """Return the JSON Schema of the value."""
        return {"description": self.about, **self.shape()} if self.about else self.shape()


class Text(Field):
    """A name or a sentence, exactly as written."""

    def read(self, node: Node) -> str:
        return node.text("Give a name or a line of text.")

    def shape(self) -> Json:
        return {"type": ["string", "number"]}


class FilePath(Field):
    """A path, relative to the file that names it, or with ~ to the home folder."""

    def read(self, node: Node) -> Path:
        return node.file.parent / os.path.expanduser(node.text("Give a file's path.").replace("\\", "/"))

    def shape(self) -> Json:
        return {"type": "string"}


@dataclass(frozen=True)
class Choice(Field):
    """One of `options`, in any letter case."""

    options: Sequence[str]

    def read(self, node: Node) -> str:
        text = node.text(f"Choose from {', '.join(self.options)}.")
        for option in self.options:
            if same_key(text, option):
                return option
        raise node.error(f"is {quoted(text)}. {choices(text, self.options)}")

    def convert(self, value: Any, *path: str | int) -> Any:
        if value not in self.options:
            raise FieldError(path, f"is {value!r}. {choices(value, self.options)}")
        return value

    def shape(self) -> Json:
        return {"enum": list(self.options)}


class Flag(Field):
    """True or false; also yes or no, on or off."""

    def read(self, node: Node) -> bool:
        if not isinstance(node.value, str) or node.value.casefold() not in _TRUTH:
            raise node.mismatch("Give true or false.")
        return _TRUTH[node.value.casefold()]

    def convert(self, value: Any, *path: str | int) -> bool:
        return values.flag(value, *path)

    def shape(self) -> Json:
        return {"type": "boolean"}


@dataclass(frozen=True)
class Integer(Field):
    """A whole number within bounds."""

    _: KW_ONLY
    least: int = 0
    most: int = _LARGEST

    def read(self, node: Node) -> int:
        wanted = f"Give a whole number from {self.least}" + (
            f" to {self.most}." if self.most < _LARGEST else "."
        )
        text = node.text(wanted).strip()
        plain = re.fullmatch(NUMBER, text) and not re.match("[-+]?0[0-9]", text)
        if not plain or not float(text).is_integer() or not self.least <= float(text) <= self.most:
            raise node.mismatch(wanted)
        return int(float(text))

    def convert(self, value: Any, *path: str | int) -> int:
        count = values.count(value, *path)
        if count < self.least or self.most < min(count, _LARGEST):
            raise FieldError(path, f"is {count}. Give {self.least} to {self.most:,}.")
        return count

    def shape(self) -> Json:
        return {"type": "integer", "minimum": self.least, "maximum": self.most}


@dataclass(frozen=True)
class Version(Field):
    """The format's version. `read_file` checks it before all else, and leaves it out of the content."""

    about: str = "The version of this file format."
    newest: int = 1

    def read(self, node: Node) -> int:
        version = Integer("", least=1).read(node)
        if version > self.newest:
            raise node.error(
                f"is {version}, but this vtm-bullet reads up to {self.newest}. Upgrade vtm-bullet."
            )
        return version

    def shape(self) -> Json:
        return {"enum": list(range(1, self.newest + 1))}


@dataclass(frozen=True)
class Quantity(Field):
    """A finite number, bare in SI or with a unit of `dimension`. The bounds are SI."""

    dimension: Dimension
    _: KW_ONLY
    least: float = -math.inf
    most: float = math.inf
    positive: bool = False

    def read(self, node: Node) -> Any:
        return self.read_as(node, self.dimension)

    def read_as(self, node: Node, dimension: Dimension) -> float:
        """Return the value in SI."""
        text = node.text(dimension.wanted)
        with node.locating():
            value = quantity(text, dimension)
            if value > self.most and self.least > -math.inf and dimension.si:
                bounds = (
                    f"Give a number from {self.least:g} to {self.most:g} {dimension.si}; a bare one is SI."
                )
                raise FieldError((), f"is {value:g}. {bounds}")
            return self.convert(value)

    def convert(self, value: Any, *path: str | int) -> float:
        return values.number(value, *path, least=self.least, most=self.most, positive=self.positive)

    def shape(self) -> Json:
        bounds = {"minimum": self.least, "maximum": self.most, "exclusiveMinimum": self.positive and 0.0}
        return {
            "type": ["number", "string"],
            "pattern": r"^[-+]?\.?[0-9]",
            **{key: at for key, at in bounds.items() if at is not False and math.isfinite(at)},
            "examples": [self.dimension.example],
        }


class JointQuantity(Quantity):
    """A quantity of a joint, declared by its angular dimension. `read_at_joint` makes a float of it."""

    def read(self, node: Node) -> _Unread:
        return _Unread(self, node)


class _Unread(NamedTuple):
    """A `JointQuantity` whose joint is not known yet: degrees suit a revolute one, and not a prismatic one."""

    field: JointQuantity
    node: Node


@dataclass(frozen=True)
class ListOf(Field):
    """A list of `item`s, of any length or of exactly `length`."""

    item: Field
    _: KW_ONLY
    length: int | None = None

    def read(self, node: Node) -> list[Any]:
        if not isinstance(node.value, list | None):
            size = f" of {self.length} values" if self.length else ""
            raise node.mismatch(f"Give a list{size}: in square brackets, or each on a line after a dash.")
        items = node.value or []
        refuse_decimal_commas(items, length=self.length)
        if self.length not in (None, len(items)):
            raise node.error(f"has {len(items)} values. Give {self.length}, with commas between them.")
        return [self.item.read(item) for item in items]

    def convert(self, value: Any, *path: str | int) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple):
            raise FieldError(path, f"is {value!r}. Give a list.")
        if self.length not in (None, len(value)):
            raise FieldError(path, f"has {len(value)} values. Give {self.length}.")
        return tuple(self.item.checked(item, *path, k) for k, item in enumerate(value))

    def shape(self) -> Json:
        size = {} if self.length is None else {"minItems": self.length, "maxItems": self.length}
        return {"type": "array", "items": self.item.schema(), **size}


class Levels(ListOf):
    """A short list that is neither empty nor repeats itself."""

    def convert(self, value: object, *path: str | int) -> tuple[Any, ...]:
        items = super().convert(value, *path)
        if not 0 < len(items) <= MAX_LEVELS or any(items.count(item) > 1 for item in items):
            raise FieldError(path, f"is {list(items)}. Give 1 to {MAX_LEVELS} different values.")
        return items

    def shape(self) -> Json:
        return super().shape() | {"minItems": 1, "maxItems": MAX_LEVELS, "uniqueItems": True}


@dataclass(frozen=True)
class Pair(Field):
    """A list of two values of different kinds."""

    first: Field
    second: Field

    def read(self, node: Node) -> tuple[Any, Any]:
        if isinstance(node.value, list):
            refuse_decimal_commas(node.value, length=2)
        if not isinstance(node.value, list) or len(node.value) != 2:
            raise node.mismatch(f"Give two values in square brackets. {self.about}".strip())
        return self.first.read(node.value[0]), self.second.read(node.value[1])

    def shape(self) -> Json:
        items = [self.first.schema(), self.second.schema()]
        return {"type": "array", "items": items, "minItems": 2, "maxItems": 2}


@dataclass(frozen=True)
class Named(Field):
    """A mapping from the user's own names, whose case matters, to `item`s."""

    item: Field

    def read(self, node: Node) -> dict[str, Any]:
        entries = node.entries('Give a mapping, with one "name: ..." a line.')
        return {name: self.item.read(entry) for name, entry in entries.items()}

    def convert(self, value: Any, *path: str | int) -> dict[str, Any]:
        entries = values.by_name(value, *path)
        return {name: self.item.checked(entry, *path, name) for name, entry in entries.items()}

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
        entries = node.entries(f"Give a mapping with the keys {', '.join(self.fields)}.")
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
    """One of several records, chosen by the key "type". It reads as (that key's value, the record)."""

    records: Mapping[str, Record]

    def read(self, node: Node) -> tuple[str, Any]:
        entries = node.entries('Give a mapping with the key "type".')
        if (tag := node.child("type")) is None:
            raise node.at("type").error(f"is missing. Add it. Choose from {', '.join(self.records)}.")
        kind = Choice("", list(self.records)).read(tag)
        rest = {name: entry for name, entry in entries.items() if entry is not tag}
        return kind, self.records[kind].read(replace(node, value=rest))

    def shape(self) -> Json:
        return {
            "oneOf": [
                replace(
                    record,
                    fields={"type": Choice(record.about, [kind]), **record.fields},
                    required=["type", *record.required],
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
            raise node.mismatch(f"Give {' or '.join(name for name, each in shapes.items() if each)}.")
        return field.read(node)

    def convert(self, value: Any, *path: str | int) -> Any:
        shaped = self.listed if isinstance(value, list | tuple) else None
        shaped = self.mapping if isinstance(value, Mapping) or is_dataclass(value) else shaped
        return next(filter(None, (shaped, self.single, self.listed, self.mapping))).checked(value, *path)

    def shape(self) -> Json:
        return {"anyOf": [each.schema() for each in (self.single, self.listed, self.mapping) if each]}


def vector(about: str, dimension: Dimension) -> ListOf:
    """Return the field for x, y and z."""
    return ListOf(about, Quantity("", dimension), length=3, check=values.vector)


def direction(about: str) -> ListOf:
    """Return the field for a vector that is scaled to unit length."""
    return ListOf(about, Quantity("", FRACTION), length=3, check=values.direction)


def quaternion(about: str) -> ListOf:
    """Return the field for a unit quaternion [x, y, z, w]."""
    return ListOf(about, Quantity("", FRACTION), length=4, check=values.quaternion)


def rpy(about: str) -> ListOf:
    """Return the field for roll, pitch and yaw, each within a turn. See `values.quaternion_from_rpy`."""
    return ListOf(about, Quantity("", ANGLE), length=3, check=values.rpy)


def read_at_joint(content: Any, joint: str, *, prismatic: bool) -> Any:
    """Return `content` with each `JointQuantity` in it, however deep, read for this joint."""
    if isinstance(content, _Unread):
        field, node = content
        right, wrong = (at_joint(field.dimension, prismatic=kind) for kind in (prismatic, not prismatic))
        if isinstance(node.value, str) and wrong.size_of(unit_of(node.value)) is not None:
            kind = "prismatic" if prismatic else "revolute"
            raise node.error(
                f'is {quoted(node.value)}, {wrong.name}, but "{joint}" is {kind}. {right.wanted}'
            )
        return field.read_as(node, right)
    if isinstance(content, dict):
        return {key: read_at_joint(each, joint, prismatic=prismatic) for key, each in content.items()}
    if type(content) in (list, tuple):
        return type(content)(read_at_joint(each, joint, prismatic=prismatic) for each in content)
    return content


def read_file(path: PathLike, schema: Record) -> tuple[Json, Node]:
    """Return a file's content without its version, and its root node, which places later errors."""
    from .yaml_file import read_yaml  # Objects that are built in Python do not wait for PyYAML.

    root = read_yaml(path)
    if (kind := kind_of(root)) and MARKS[kind][0] not in schema.fields:
        raise InputError(f"{path} is a {kind} file, going by its keys. {how_to_use(path, kind)}")
    if version := root.child("version"):  # First, since a newer file may have keys that we do not know.
        schema.fields["version"].read(version)
    return {key: value for key, value in schema.read(root).items() if key != "version"}, root


def json_schema(schema: Record, title: str) -> Json:
    """Return the JSON Schema document of a kind of file."""
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **schema.schema()}
