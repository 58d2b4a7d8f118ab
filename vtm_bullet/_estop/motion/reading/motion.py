"""The motion in a file of any kind: the one way in, for programs and for recorded stops."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...._common.values import Array
from ...._formats.table_rows import Indices
from .bags import is_bag, read_bag
from .clock import LONG_RUNNING
from .merging import merged
from .request import Request
from .samples import Series
from .text_files import read_text_file


@dataclass(frozen=True, eq=False)
class LoggedMotion:
    """K rows with rising times that give the n joints of a request, in SI.

    Attributes:
        header: The line for errors about the whole file, if there is one.
        lines: (K,): each row's line, or the number of its message in a bag.
        time: (K,) [s], from 0. `signal` and `codes` are on the same clock.
        position: (K, n), with NaN for a joint that the file lacks; `velocity` likewise, or None.
        files: All that were read.
        start: The first row's time in the file; 0 for a long-running clock.
    """

    header: int | None
    lines: Indices
    time: Array
    position: Array
    velocity: Array | None
    signal: Series | None
    codes: Series | None
    files: tuple[Path, ...]
    start: float = 0.0


def read_motion(request: Request) -> LoggedMotion:
    """Read a table, YAML or a bag. What is left out or changed goes into the request's notes."""
    samples = read_bag(request) if is_bag(request.file) else read_text_file(request)
    stamps = samples.time[~np.isnan(samples.time)]
    # A clock that is short enough to be read stays as written, for messages.
    origin = stamps[0] if stamps.size and abs(stamps[0]) > LONG_RUNNING else np.longdouble(0)
    time = (samples.time - origin).astype(float)
    rows, position, velocity = merged(samples, time, request)
    start = time[rows[0]]
    signal, codes = (
        each and Series(((each.time - origin).astype(float) - start).astype(np.longdouble), each.value)
        for each in (samples.signal, samples.codes)
    )
    files = samples.files or (request.file,)
    return LoggedMotion(
        samples.header,
        samples.lines[rows],
        time[rows] - start,
        position,
        velocity,
        signal,
        codes,
        files,
        float(start),
    )
