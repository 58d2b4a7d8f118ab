"""Tables of numbers, as people and spreadsheets save them.

table = read_table("stop.csv")
time = table.numbers(table.column("time", "t"), TIME)      # (N,), SI; table.lines[k] is row k's line
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from .._common.errors import FieldError, InputError, choices
from .._common.files import MEGABYTE, PathLike, csv_text, read_text
from .._common.values import MAX_MAGNITUDE, Array
from .node import folded
from .units import NUMBER, Dimension, dimension_of, factor, quoted, scaled

MAX_BYTES = 128 * MEGABYTE
MAX_TITLE_ROWS = 200
MAX_LINE = 100_000  # characters

# Rarest first: a table with semicolons may well have commas and spaces in its cells.
_DELIMITERS = "\t;|, "
_TITLE = re.compile(r"(.*?)\s?(?:\[([^\[\]]*)\]|\(([^()]*)\))", re.DOTALL)
_WORD = re.compile(r'"([^"]*)"|(\S+(?: +\[[^\[\]]*\]| +\([^()]*\))?)')
# Where a title states units: "in ms", "[ms]", "(ms)", or all that follows "units".
_STATED = re.compile(r"(?:(?<=\bin )[^\s,;)]+|(?<=[\[(])[^\d\])]+(?=[\])])|(?<=\bunit)s?\b.*)", re.IGNORECASE)

# A cell is a number with a decimal point or comma, and perhaps with its thousands grouped.
_PLAIN = re.compile(NUMBER)
_NUMERIC = re.compile(r"[-+−]?[.,]?[0-9][0-9.,'’\xa0\u202f]*(?<!,)(?:[eE][-+]?[0-9]+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’ \xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_NAMES = {".": "point", ",": "comma"}

Row = tuple[int, list[str]]  # the line, from 1, and the cells


@dataclass(frozen=True)
class Column:
    """A column whose header reads `title`, such as "angle [deg]". `unit` is empty where it states none."""

    index: int
    title: str
    name: str
    unit: str


@dataclass(frozen=True)
class CsvTable:
    """A header and its rows. A column is parsed when it is asked for, so the others may hold text."""

    file: Path
    header_line: int
    columns: tuple[Column, ...]
    _delimiter: str
    _start: int  # lines before the rows
    _text: Sequence[str]

    @cached_property
    def lines(self) -> list[int]:
        """The line of each row, from 1."""
        return [line for line, _ in self._rows]

    def error(self, row: int | None, problem: str) -> InputError:
        """Return the error "file:line: problem" for a row, counted from 0, or for the header."""
        return InputError(f"{self.file}:{self.header_line if row is None else self.lines[row]}: {problem}")

    def find(self, *names: str) -> Column | None:
        """Return the one column with one of these names, in any case; "time_ms" is "time", in ms."""
        exact = [column for column in self.columns if column.name in names]
        alike = [found for column in self.columns for name in names if (found := _as_named(column, name))]
        matches = exact if len(names) == len(exact) == 1 else list({c.index: c for c in alike}.values())
        if len(matches) > 1:
            both = " and ".join(quoted(column.title) for column in matches[:2])
            raise self.error(None, f'the columns {both} could both be "{names[0]}". Keep one.')
        return matches[0] if matches else None

    def column(self, *names: str) -> Column:
        """Return what `find` does, refusing a table without that column."""
        if found := self.find(*names):
            return found
        valid = choices(names[0], (column.name for column in self.columns if column.name))
        raise self.error(None, f'the header has no column "{names[0]}". {valid}')

    def numbers(self, column: Column, dimension: Dimension) -> Array:
        """Return a column (N,) in SI. Every cell must hold a finite number."""
        try:
            unit = column.unit or _unit_in_name(column.name, dimension)
            size = factor(unit, dimension, found=unit)
        except FieldError as error:
            raise self.error(None, f"the unit of {quoted(column.name)} {error.problem}") from None
        if not unit:
            self._refuse_unit_in_title(column, dimension)
        if self._plain is not None:
            bare = self._plain[:, column.index]
        else:
            bare = np.array([self._number(k, column) for k in range(len(self._rows))])
        with np.errstate(over="ignore"):
            result = scaled(bare, size)
        if (wrong := np.flatnonzero(np.abs(result) > MAX_MAGNITUDE)).size:
            raise self.error(int(wrong[0]), f"{quoted(column.title)} is too large. Check the number.")
        return result

    def texts(self, column: Column) -> list[str]:
        """Return a column's cells as they are written."""
        return [cells[column.index] for _, cells in self._rows]

    def _refuse_unit_in_title(self, column: Column, dimension: Dimension) -> None:
        """Above the header, "time in ms" may mean this column or another, and SI would be a guess."""
        for line, text in enumerate(self._text[: self.header_line - 1], 1):
            for word in (
                word for phrase in _STATED.findall(text) for word in re.findall(r"[^\s,;:=]+", phrase)
            ):
                if word.lower() != "in" and dimension.size_of(word.rstrip(".")) not in (None, 1.0):
                    raise InputError(
                        f"{self.file}:{line}: this line speaks of {quoted(word)}, but {quoted(column.title)} has no "
                        f'unit. Put it in the header: "{column.name} [{word.rstrip(".")}]", or [{dimension.si}].'
                    )

    def _number(self, row: int, column: Column) -> float:
        try:
            return _number_in(self._rows[row][1][column.index], self._decimal_mark)
        except FieldError as error:
            raise self.error(row, f"{quoted(column.title)} {error.problem}") from None

    @cached_property
    def _decimal_mark(self) -> str | None:
        mark = _decimal_mark(cell for _, cells in self._rows for cell in cells)
        return mark or (None if self._delimiter == ";" else ".")

    @cached_property
    def _plain(self) -> Array | None:
        """All cells, if all are plain numbers: long logs then take a tenth of the time and memory."""
        if self._delimiter == ";":
            return None
        try:
            cells = np.loadtxt(
                self._text[self._start :],
                delimiter=self._delimiter.strip(" ") or None,
                comments=None,
                ndmin=2,
            )
        except ValueError:
            return None
        return cells if cells.shape[1] == len(self.columns) and np.isfinite(cells).all() else None

    @cached_property
    def _rows(self) -> list[Row]:
        rows, width = [], len(self.columns)
        try:
            for line, cells in _split(self._text[self._start :], self._delimiter, self._start):
                if _is_comment(cells):
                    continue
                if len(cells) < width or any(cells[width:]):
                    found = f"{len(cells)} cells" if len(cells) > 1 else "one cell"
                    raise InputError(
                        f"{self.file}:{line}: the row has {found}, but the header on line "
                        f"{self.header_line} has {width}. Fill each; decimal commas need semicolons."
                    )
                rows.append((line, cells))
        except csv.Error:
            line = rows[-1][0] + 1 if rows else self._start + 1
            raise InputError(f"{self.file}:{line}: a quote is not closed. Delete or close it.") from None
        return rows


def read_table(path: PathLike, *, limit: int = MAX_BYTES) -> CsvTable:
    """Read a table with a header and two or more columns, parted by commas, semicolons, tabs or spaces."""
    text = io.StringIO(read_text(path, limit=limit)).readlines()
    if long := next((k for k, line in enumerate(text, 1) if len(line) > MAX_LINE), None):
        raise InputError(
            f"{path}:{long}: the line is over the limit of {MAX_LINE:,} characters. Give a row a line."
        )
    for delimiter in _DELIMITERS:
        try:
            top = list(islice(_split(islice(text, 5 * MAX_TITLE_ROWS), delimiter, 0), MAX_TITLE_ROWS + 3))
        except csv.Error:
            top = list(_split((line.replace('"', "") for line in text[:MAX_TITLE_ROWS]), delimiter, 0))
        if header := _header(top):
            line, start, columns = header
            return CsvTable(Path(path), line, columns, delimiter, start, text)
    raise InputError(
        f"{path}:1: no header with rows of two or more plain numbers under it was found. "
        'Name the columns in a row above the numbers, such as "time [s], torque [Nm]".'
    )


def table_text(titles: Sequence[str], rows: Array) -> str:
    """Return a header and its rows (N, columns) as CSV, to the last digit."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(csv_text, titles))
    writer.writerows(row.tolist() for row in rows)
    return text.getvalue()


def _split(lines: Iterable[str], delimiter: str, before: int) -> Iterator[Row]:
    """Yield the rows that hold something."""
    if delimiter == " ":
        rows = ((k, [a or b for a, b in _WORD.findall(line)]) for k, line in enumerate(lines, 1))
    else:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return ((before + line, cells) for line, cells in rows if any(cells))


def _is_comment(cells: list[str]) -> bool:
    """Whether a row starts with "# ". A spreadsheet's "#N/A" is a missing number, not a comment."""
    return cells[0] == "#" or cells[0].startswith("# ")


def _header(rows: list[Row]) -> tuple[int, int, tuple[Column, ...]] | None:
    """Return the header's line, the last line before the numbers, and the columns."""
    numeric = [sum(_looks_numeric(cell) or cell.lower() == "nan" for cell in cells) for _, cells in rows]
    for k, (line, cells) in enumerate(rows):
        if numeric[k] or sum(map(bool, cells)) < 2:
            continue
        # NumPy writes its header as a comment.
        titles = cells[1:] if cells[0] == "#" else [cells[0].removeprefix("#").strip(), *cells[1:]]
        while not titles[-1]:
            titles.pop()
        below = [j for j in range(k + 1, len(rows)) if _is_comment(cells) or not _is_comment(rows[j][1])][:2]
        end, units = line, [""] * len(titles)
        if below and _are_units(rows[below[0]][1]):
            end, stated = rows[below.pop(0)]
            units = stated + units
        elif k and len(rows[k - 1][1]) == len(cells) and _are_only_units(rows[k - 1][1]):
            units = [cell if _is_unit(cell) else "" for cell in rows[k - 1][1]]
        # The first row may itself be faulty, and is then refused like any other.
        if below and numeric[below[0]] and max(numeric[j] for j in below) >= 2:
            return line, end, tuple(_column(j, title, units[j]) for j, title in enumerate(titles))
    return None


def _is_unit(cell: str) -> bool:
    return bool(cell.strip("[]()") and dimension_of(cell.strip("[]()")))


def _are_only_units(cells: list[str]) -> bool:
    """Whether a row above the header gives units, and is not a title such as "Load, kg"."""
    return all(_is_unit(cell) or folded(cell) in ("", "_", "unit", "units") for cell in cells)


def _are_units(cells: list[str]) -> bool:
    """Whether a row under the header gives units. One known unit is enough, so a misspelt one is refused."""
    known = filter(_is_unit, cells)
    if {*cells} <= {"", "-"}:
        return True
    # "t" and "h" are also names of columns.
    return any(cell not in "tTgGhHN" for cell in known) and not any(map(_looks_numeric, cells))


def _column(index: int, title: str, unit_below: str) -> Column:
    match = _TITLE.fullmatch(title)
    name, unit = (match[1], match[2] or match[3] or "") if match else (title, "")
    # Two units that disagree make one that is not known, which is refused if the column is used.
    stated = dict.fromkeys(
        each for each in (unit.strip(), unit_below.strip("[]() ")) if each not in ("", "-", "1")
    )
    return Column(index, title, name.strip(), " or ".join(stated))


def _unit_in_name(name: str, dimension: Dimension) -> str:
    """Return the unit in a name such as "q_deg", "qDeg", "q°" or "q [deg] raw".

    Degrees and rpm count even where they do not fit.
    """
    for unit in re.findall(r"[\[({<]([^\[\](){}<>]+)[\])}>]", name):
        if dimension_of(unit):
            return str(unit)
    for gap in re.finditer("[ _/:]|(?=°)|(?<=[a-z0-9])(?=[A-Z][a-z]|DEG|RPM)", name[-20:]):
        unit = re.sub("_(per_)?", "/", name[-20:][gap.end() :]).strip()
        fits = unit and unit.lower() != "in" and dimension.size_of(unit)
        if fits or re.match("(deg|rpm)(/|$)", unit, re.IGNORECASE):
            return unit
    return ""


def _as_named(column: Column, name: str) -> Column | None:
    """Return the column if it bears `name`, alone or before a unit: "time_ms", "time / ms", "time in ms"."""
    if folded(name) in (folded(column.name), folded(column.title)):
        return column
    match = re.fullmatch(rf"{re.escape(name)}(?: in | ?/ ?|[ _])(.+)", column.name, re.IGNORECASE)
    if not match or column.unit:
        return None
    unit = re.sub("_(per_)?", "/", match[1])
    return replace(column, name=name, unit=unit) if dimension_of(unit) else None


def _looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in some country."""
    return bool(_NUMERIC.fullmatch(cell) or _GROUPED.fullmatch(cell))


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of the first number that leaves no doubt of it."""
    for cell in cells:
        text = _ungrouped(cell.replace("−", "-"))
        marks = [mark for mark in _NAMES if mark in text]
        if marks and _PLAIN.fullmatch(text.replace(",", ".")) and not _EITHER_WAY.fullmatch(text):
            return marks[0]
    return None


def _number_in(cell: str, mark: str | None) -> float:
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
