"""The number in a table's cell, as people of any country write it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._common.errors import FieldError
from .units import NUMBER, quoted

# A cell is a number with a decimal point or comma, and perhaps with its thousands grouped.
_PLAIN = re.compile(NUMBER)
_NUMERIC = re.compile(r"[-+−]?[.,]?[0-9][0-9.,'’\xa0\u202f]*(?<!,)(?:[eE][-+]?[0-9]+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’ \xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_NAMES = {".": "point", ",": "comma"}


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in some country."""
    return bool(_NUMERIC.fullmatch(cell) or _GROUPED.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of the first number that leaves no doubt of it."""
    for cell in (cell for cell in cells if "." in cell or "," in cell):
        text = _ungrouped(cell.replace("−", "-"))
        marks = [mark for mark in _NAMES if mark in text]
        if marks and _PLAIN.fullmatch(text.replace(",", ".")) and not _EITHER_WAY.fullmatch(text):
            return marks[0]
    return None


def number_in(cell: str, mark: str | None) -> float:
    """Return a cell's number, in a table whose decimal mark is `mark`, or is not known."""
    text = cell.replace("−", "-")
    if _EITHER_WAY.fullmatch(text) and text[-4] != mark:
        readings = f"{text[:-4]}.{text[-3:]} or {text[:-4]}{text[-3:]}"
        advice = "Save the table with commas between cells, decimal points and no grouping of thousands."
        raise FieldError((), f"is {quoted(cell)}, which could be {readings}. {advice}")
    text = _ungrouped(text)
    if not _PLAIN.fullmatch(text.replace(",", ".")):
        found = quoted(cell) if cell else "empty"
        raise FieldError(
            (), f"is {found}. Give a finite number, with any unit in the header, or delete the row."
        )
    if mark and any(other in text for other in _NAMES if other != mark):
        raise FieldError((), f"is {quoted(cell)}, but the table has decimal {_NAMES[mark]}s. Use one kind.")
    return float(text.replace(",", "."))


def _ungrouped(text: str) -> str:
    match = None if _EITHER_WAY.fullmatch(text) else _GROUPED.fullmatch(text)
    return text.replace(match[1], "") if match else text
