"""A table's rows. They stay lines of text, from which NumPy parses only the columns that are wanted."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._common.errors import InputError
from .._common.values import Array

Row = tuple[int, list[str]]  # the line, from 1, and the cells
Indices = NDArray[np.int64]

_WORD = re.compile(r'"([^"]*)"|(\S+(?: +\[[^\[\]]*\]| +\([^()]*\))?)')
_NO_TEXT = "\x01"  # parts cells that may hold the file's own delimiter
_CHUNK = 2048  # rows, so that one odd cell slows only its neighbours


@dataclass(frozen=True, eq=False)
class TableRows:
    """N rows without quotes, comments or blank lines. Each `delimiter` in a text parts two cells."""

    lines: Indices
    texts: list[str]
    delimiter: str

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def widths(self) -> Indices:
        """(N,): the number of cells, with the empty ones."""
        return np.fromiter((text.count(self.delimiter) + 1 for text in self.texts), np.int64, len(self))

    def only(self, rows: Indices) -> TableRows:
        """Return some of the rows."""
        return replace(self, lines=self.lines[rows], texts=[self.texts[k] for k in rows])

    def cells(self, row: int) -> list[str]:
        """Return one row's cells."""
        return [cell.strip() for cell in self.texts[row].split(self.delimiter)]

    def column(self, index: int) -> list[str]:
        """Return one column's cells. Equal ones share their memory."""
        return [sys.intern(text.split(self.delimiter, index + 1)[index].strip()) for text in self.texts]

    def plain_numbers(self, columns: Sequence[int], mark: str) -> list[Array]:
        """Return each column (N,): NaN for an empty cell, and infinity for any that needs a closer look."""
        numbers = [np.empty(len(self)) for _ in columns]
        for start in range(0, len(self), _CHUNK):
            texts = self.texts[start : start + _CHUNK]
            if mark == ",":
                texts = [text.replace(".", "?").replace(",", ".") for text in texts]
            if (found := self._parsed(texts, columns)) is None:
                texts = [self._filled(text) for text in texts]
                found = self._parsed(texts, columns)
            for k, index in enumerate(columns):
                alone = self._parsed(texts, [index]) if found is None else found[k]
                numbers[k][start : start + _CHUNK] = np.inf if alone is None else alone.ravel()
        return numbers

    def _parsed(self, texts: list[str], columns: Sequence[int]) -> Array | None:
        try:
            return np.loadtxt(texts, delimiter=self.delimiter, comments=None, usecols=columns, ndmin=2).T
        except ValueError:
            return None

    def _filled(self, text: str) -> str:
        d = self.delimiter
        return f"{d}{text}{d}".replace(d + d, f"{d}nan{d}").replace(d + d, f"{d}nan{d}")[1:-1]


def rows_of(file: Path, text: Sequence[str], start: int, delimiter: str) -> TableRows:
    """Return the rows in the lines of `text` that follow the first `start`."""
    body, blank = text[start:], f"{delimiter} \t\xa0"
    if any('"' in line for line in body) or (delimiter == " " and any("[" in k or "(" in k for k in body)):
        return _unquoted(file, body, start, delimiter)
    lines, texts = np.empty(len(body), np.int64), list[str]()
    for k, line in enumerate(body, start + 1):
        if delimiter == " " and ("  " in line or "\t" in line or "\xa0" in line or line != line.strip()):
            line = " ".join(line.split())
        if line.lstrip(blank) and not ("#" in line and is_comment([line.split(delimiter, 1)[0].strip()])):
            lines[len(texts)] = k
            texts.append(line)
    return TableRows(lines[: len(texts)], texts, delimiter)


def split(lines: Iterable[str], delimiter: str, before: int) -> Iterator[Row]:
    """Yield the rows that hold something."""
    if delimiter == " ":
        rows = ((k, [a or b for a, b in _WORD.findall(line)]) for k, line in enumerate(lines, 1))
    else:
        ended = (f"{line}\n" for line in lines)
        reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return ((before + line, cells) for line, cells in rows if any(cells))


def is_comment(cells: list[str]) -> bool:
    """Whether a row starts with "# ". A spreadsheet's "#N/A" is a missing number, not a comment."""
    return cells[0] == "#" or cells[0].startswith("# ")


def _unquoted(file: Path, body: Sequence[str], start: int, delimiter: str) -> TableRows:
    lines, texts = [], []
    try:
        for line, cells in split(body, delimiter, start):
            if not is_comment(cells):
                lines.append(line)
                texts.append(_NO_TEXT.join(cells).replace("\n", " "))
    except csv.Error:
        line = (lines[-1] if lines else start) + 1
        raise InputError(f"{file}:{line}: a quote is not closed. Delete or close it.") from None
    return TableRows(np.array(lines, np.int64), texts, _NO_TEXT)
