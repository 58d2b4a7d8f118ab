"""What a file may hold, said once: each field reads its node, and describes itself as JSON Schema.

    SCHEMA = Record("A study.", {"version": Version(), "delay": Quantity("Dead time.", TIME)})
    content, root = read_file(path, SCHEMA)     # content == {"delay": 0.04}: SI, and only the keys given
    with root.locating():                       # a FieldError raised here gets its file, line and column
        study = Study(**content)

The fields are imported from here. A new kind is a subclass of `Field` with `read` and `shape`.
"""

from __future__ import annotations

from .._common.errors import InputError
from .._common.files import PathLike
from .containers import Either, ListOf, Named, Pair, Record, Tagged
from .field import Field, Json
from .kinds import MARKS, how_to_use, kind_of
from .scalars import Choice, FilePath, Flag, Integer, Quantity, Text, Version
from .yaml_file import Node, read_yaml

__all__ = [
    "Choice",
    "Either",
    "Field",
    "FilePath",
    "Flag",
    "Integer",
    "Json",
    "ListOf",
    "Named",
    "Pair",
    "Quantity",
    "Record",
    "Tagged",
    "Text",
    "Version",
    "json_schema",
    "read_file",
]


def read_file(path: PathLike, schema: Record) -> tuple[Json, Node]:
    """Return a file's content without its version, and its root node, which places later errors."""
    root = read_yaml(path)
    if (kind := kind_of(root)) and MARKS[kind][0] not in schema.fields:
        raise InputError(f"{path} is a {kind} file, going by its keys. {how_to_use(path, kind)}")
    if version := root.child("version"):  # First, since a newer file may have keys that we do not know.
        schema.fields["version"].read(version)
    return {key: value for key, value in schema.read(root).items() if key != "version"}, root


def json_schema(schema: Record, title: str) -> Json:
    """Return the JSON Schema document of a kind of file."""
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **schema.schema()}
