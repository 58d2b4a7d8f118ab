"""A drive's table in a scenario file: written inline, or taken from a CSV file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._common.errors import FieldError
from .._formats.node import Node
from .._formats.table_file import Column, CsvTable, read_table
from .._formats.units import TIME, at_joint, quoted
from .._model.drives import TorqueTable, Track
from .keys import TORQUE_COLUMNS, TRACK_COLUMNS

COLUMNS = {TorqueTable: TORQUE_COLUMNS, Track: TRACK_COLUMNS}
_SYNONYMS = {"time": ("t",), "torque": ("force", "effort"), "position": ("angle",), "velocity": ("speed",)}
_OPTIONAL = ("velocities", "accelerations")


def read_drive(
    kind: type[TorqueTable | Track], content: dict[str, Any], node: Node, joint: str, *, prismatic: bool
) -> TorqueTable | Track:
    """Return the drive that `node` describes; `content` is what its fields read."""
    lists = COLUMNS[kind]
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
        table = read_table(content["file"])
        columns = _columns(table, kind, content.get("columns", {}), joint)
        for key, column in columns.items():
            size = lists[key][1]
            options[key] = table.numbers(
                column, size if size is TIME else at_joint(size, prismatic=prismatic)
            )
    try:
        return kind(**options)
    except FieldError as error:
        key, row = str(error.path[0]), error.path[1:]
        if key not in columns:
            raise node.at(*error.path).error(error.problem) from None
        with node.at("file").opening():
            title = quoted(columns[key].title)
            raise table.error(int(row[0]) if row else None, f"{title} {error.problem}") from None


def _columns(
    table: CsvTable, kind: type[TorqueTable | Track], headers: Mapping[str, str], joint: str
) -> dict[str, Column]:
    """Return the column of each list. One that names the joint wins, so that joints can share a file."""
    found: dict[str, Column | None] = {}
    for key, (name, _) in COLUMNS[kind].items():
        plain = (name, *_SYNONYMS.get(name, ()))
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
