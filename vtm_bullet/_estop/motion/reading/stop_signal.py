"""The stop signal of a log, and the safety states beside it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...._common.values import Array
from ...._formats.table_cells import looks_numeric
from ...._formats.table_file import Column, CsvTable
from ...._formats.table_rows import Indices
from ...._formats.units import FRACTION, quoted
from .request import Request
from .safety_codes import code_column, codes_in
from .samples import Samples, Series
from .titles import mapped

TRUTH = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "yes": 1.0, "no": 0.0, "": np.nan}


def signal_columns(table: CsvTable, request: Request) -> tuple[Column | None, Column | None]:
    """Return the columns of a two-level signal and of the safety state, where they are wanted and there."""
    if not request.measured:
        return None, None
    title, codes = request.columns.get("signal"), code_column(table)
    signal = mapped(table, title) if title else table.find("signal")
    if signal and code_column(replace(table, columns=(signal,))):
        return None, signal
    return signal, codes


def with_signal(samples: Samples, table: CsvTable, request: Request) -> Samples:
    """Return the samples of a table's rows with its signal and its safety states."""
    signal, codes = signal_columns(table, request)
    if signal:
        words = [] if looks_numeric(table.rows.cells(0)[signal.index]) else table.texts(signal)
        if words and {word.casefold() for word in set(words)} <= TRUTH.keys():
            level = np.array([TRUTH[word.casefold()] for word in words])
        else:
            level = table.numbers(replace(signal, unit=""), FRACTION, gaps=True)
        level = two_levels(level, samples.lines, signal.title, request)
        samples = replace(samples, signal=Series.of(samples.time, level))
    return replace(samples, codes=Series.of(samples.time, codes_in(table, codes))) if codes else samples


def two_levels(level: Array, lines: Indices, title: str, request: Request) -> Array:
    """Return (K,) 1 where a signal is high, 0 where it is low, and NaN where it is not given."""
    if not (given := np.flatnonzero(~np.isnan(level))).size:
        raise request.error(None, f"{quoted(title)} is empty. Record the stop signal, or leave it out.")
    low, high = np.nanmin(level) / 2, np.nanmax(level) / 2  # Halved, so that no sum overflows.
    between = np.abs(level[given] - (low + high)) < (high - low) / 2
    # A voltage may be caught on its way, but a third level that lasts is a code that we do not know.
    if (lasting := np.flatnonzero(np.convolve(between, np.ones(5), "valid") == 5)).size:
        problem = f"{quoted(title)} has more than two levels. Give a signal that is either on or off."
        raise request.error(lines[given[lasting[0]]], problem)
    return np.where(np.isnan(level), np.nan, level > low + high)
