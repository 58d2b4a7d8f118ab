"""What a file holds, before it is put in order."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...._common.values import Array
from ...._formats.table_rows import Indices

Mask = NDArray[np.bool_]
# A float64 holds the time since 1970 only to 0.24 µs, which shows in accelerations at 1 kHz.
Stamps = NDArray[np.longdouble]


@dataclass(frozen=True, eq=False)
class Series:
    """Something that keeps each value (K,) from its time (K,) [s] until the next, such as a stop signal."""

    time: Stamps
    value: Array

    @classmethod
    def of(cls, time: Stamps, value: Array) -> Series | None:
        """Return the readings that are not NaN, in order of time; None if there are none."""
        if (lacking := np.isnan(time) | np.isnan(value)).any():
            time, value = time[~lacking], value[~lacking]
        order = np.argsort(time, kind="stable") if (time[1:] < time[:-1]).any() else slice(None)
        return cls(time[order], value[order]) if time.size else None


@dataclass(frozen=True, eq=False)
class Samples:
    """K rows or messages with the n joints of a request, in SI. NaN is what one of them does not give.

    Attributes:
        header: The line for errors about the whole file, if there is one.
        lines: (K,): each row's line, or the number of its message in a bag.
        position: (K, n), and `velocity` likewise, or None.
        streamed: Whether these are messages, which may arrive out of order and from several publishers.
        signal: The stop signal, as 0 and 1; `codes` are the controller's safety states.
        files: All that were read, where they are not just the one that was named.
    """

    header: int | None
    lines: Indices
    time: Stamps
    position: Array
    velocity: Array | None
    streamed: bool = False
    signal: Series | None = None
    codes: Series | None = None
    files: tuple[Path, ...] = ()
