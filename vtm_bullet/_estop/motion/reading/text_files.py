"""Telling the kinds of text file apart by what they hold."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...._common.errors import InputError
from ...._common.files import read_text
from ...._formats.table_file import MAX_BYTES, MAX_TITLE_ROWS, CsvTable, table_in
from .echoed import has_points, is_yaml, read_point_rows, read_yaml_messages
from .joint_columns import read_joint_columns
from .named_rows import read_named_rows, slots
from .request import Request
from .samples import Samples

# Seconds and nanoseconds, and then a frame and a joint's name.
_STAMP = re.compile(r'"?\d+(?:\.0+)?"?([,;\t]) ?"?\d+(?:\.0+)?"?\1')
_ROS_2_ROW = re.compile(_STAMP.pattern + r'(?:(?!\1).)*\1 ?"?(?!nan\b)[^\W\d]')


def read_text_file(request: Request) -> Samples:
    """Return the rows or messages of a table or a YAML file."""
    if request.file.is_dir():
        raise request.error(None, "it is a folder without a bag's metadata.yaml. Name a file in it.")
    text = read_text(request.file, limit=MAX_BYTES).split("\n")
    if is_yaml(request, text):
        return read_yaml_messages(text, request)
    if _is_cut_off(text):
        request.note(f"left out line {len(text)}, which is cut off.")
        text.pop()
    echo = _ros_2_echo(text, request)
    try:
        table = table_in(request.file, text, request.robot.joint_names)
    except InputError:
        if echo is None:
            raise
        return read_named_rows(echo, request, ros_2=True)
    if echo and not _says_more(table, echo, request):
        return read_named_rows(echo, request, ros_2=True)
    if has_points(table):
        return read_point_rows(table, request)
    return read_named_rows(table, request) if slots(table) else read_joint_columns(table, request)


def _is_cut_off(text: Sequence[str]) -> bool:
    """Whether the recorder of a long file was ended within its last line."""
    if len(text) < 20 or not text[-1].strip():
        return False
    for delimiter in "\t;,":
        if delimiter in text[-2]:
            return text[-1].count(delimiter) < min(line.count(delimiter) for line in text[-10:-1])
    return len(text[-1].split()) < min(len(line.split()) for line in text[-10:-1])


def _ros_2_echo(text: Sequence[str], request: Request) -> CsvTable | None:
    """Return the rows without any header, if they look like those of `ros2 topic echo --csv`."""
    if not (match := next(filter(None, map(_ROS_2_ROW.match, text[:MAX_TITLE_ROWS])), None)):
        return None
    start = next(k for k, line in enumerate(text) if _STAMP.match(line))
    return CsvTable(request.file, 0, (), match[1], start, text)


def _says_more(table: CsvTable, echo: CsvTable, request: Request) -> bool:
    """Whether to go by a header. If it was only typed above an echo, the rows know better which joint is which."""
    if (
        table.find("signal")
        or table.find("time", "t", "timestamp")
        or {"time", "signal"} & request.columns.keys()
    ):
        return True
    rows = echo.ragged_rows
    return not any(request.needed_among(rows.cells(k)) for k in range(min(len(rows), MAX_TITLE_ROWS)))
