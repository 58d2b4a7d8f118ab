"""A drive's table in a scenario file: written inline, or taken from a CSV file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._common.errors import FieldError
from .._formats.checked import declared, section
from .._formats.fields import FilePath, JointQuantity, ListOf, Quantity, Record, Text
from .._formats.node import Node
from .._formats.table_file import Column, CsvTable, read_table
from .._formats.units import at_joint, quoted
from .._model.drives import TorqueTable, Track
from .._model.parts import Joint

# What each of a drive's lists is called as a column of a CSV file, and what else it may be called.
HEADERS = {
    "times": ("time", "t"),
    "torques": ("torque", "force", "effort"),
    "positions": ("position", "angle"),
    "velocities": ("velocity", "speed"),
    "accelerations": ("acceleration",),
}
_OPTIONAL = ("velocities", "accelerations")


def drive_table(about: str, kind: type[TorqueTable | Track]) -> Record:
    """Return the field for a drive, whose lists may be in a file."""
    names = [HEADERS[key][0] for key in _lists(kind)]
    headers = {name: Text(f"The header of the column that holds the {name}.") for name in names}
    others = {
        "file": FilePath("A CSV file in place of the lists, relative to this file."),
        "columns": Record("Headers in that file, where they are not the usual ones.", headers),
    }
    return section(about, kind, others=others, order=" ".join([*_lists(kind), *others]), required=())


def read_drive(
    kind: type[TorqueTable | Track], content: dict[str, Any], node: Node, joint: Joint, joints: Sequence[str]
) -> TorqueTable | Track:
    """Return the drive that `node` describes; `content` is what its fields read, and `joints` all the robot's."""
    lists = _lists(kind)
    if "file" not in content:
        if "columns" in content:
            raise node.at("columns").error("means nothing without a file. Give one.", at_key=True)
        if missing := [key for key in lists if key not in content and key not in _OPTIONAL]:
            raise node.at(missing[0]).error(
                "is missing. Add that list, or name a CSV file with the key file."
            )
        with node.locating():
            return kind(**content)
    if both := [key for key in lists if key in content]:
        raise node.at(both[0]).error("is given beside a file. Keep one of the two.", at_key=True)
    options = {key: value for key, value in content.items() if key not in ("file", "columns")}
    with node.at("file").opening():
        table = read_table(content["file"], joints=joints)
        columns = _columns(table, kind, content.get("columns", {}), joint.name)
        for key, column in columns.items():
            prismatic = joint.kind == "prismatic" and isinstance(lists[key], JointQuantity)
            options[key] = table.numbers(column, at_joint(lists[key].dimension, prismatic=prismatic))
    try:
        return kind(**options)
    except FieldError as error:
        key, row = str(error.path[0]), error.path[1:]
        if key not in columns:
            raise node.at(*error.path).error(error.problem) from None
        with node.at("file").opening():
            title = quoted(columns[key].title)
            raise table.error(int(row[0]) if row else None, f"{title} {error.problem}") from None


def _lists(kind: type) -> dict[str, Quantity]:
    """Return the quantity in each of a drive's lists."""
    items = {key: field.item for key, field in declared(kind).items() if isinstance(field, ListOf)}
    return {key: item for key, item in items.items() if isinstance(item, Quantity)}


def _columns(
    table: CsvTable, kind: type[TorqueTable | Track], headers: Mapping[str, str], joint: str
) -> dict[str, Column]:
    """Return the column of each list. One that names the joint wins, so that joints can share a file."""
    found: dict[str, Column | None] = {}
    for key in _lists(kind):
        name, plain = HEADERS[key][0], HEADERS[key]
        own = [f"{joint}{gap}{each}" for each in plain for gap in "._"]
        if name in headers:
            found[key] = table.column(headers[name])
        elif key in _OPTIONAL:
            found[key] = table.find(*own) or table.find(*plain)
        elif key == "times":
            found[key] = table.column(*plain)
        else:
            found[key] = table.find(*own) or table.find(*plain) or table.find(joint) or table.column(name)
    return {key: column for key, column in found.items() if column}
