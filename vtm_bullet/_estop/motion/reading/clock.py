"""The time of each row: by the message's stamp where it has one, since its arrival is late and uneven."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from ...._common.errors import choices
from ...._formats.table_file import Column, CsvTable
from ...._formats.units import TIME, quoted
from .request import Request
from .samples import Mask, Stamps
from .titles import mapped

# A clock beyond this [s] counts from 1970, or for so long that a float64 loses its last digits.
LONG_RUNNING = 1e6
NEVER_SECONDS = 1e11  # 3000 years

_SECONDS = re.compile(r"(.*?)(?:secs?|seconds)")
_NANOSECONDS = "(?:nanosecs?|nsecs?|nanoseconds)"
_CLOCK = re.compile(r"((.*(stamp|time|time_from_start)|t)[._/ ]?)?")
_ROS_1 = ("%time", "field.header.stamp")  # in ns


@dataclass(frozen=True)
class ClockColumns:
    """The columns that add up to a row's stamp, and to the time at which it was written. Either may be empty."""

    stamp: tuple[Column, ...]
    arrival: tuple[Column, ...]

    def read(self, table: CsvTable) -> tuple[Stamps, Stamps]:
        """Return the stamps and the arrivals (N,) [s], with NaN where a row has none."""
        return _sum(table, self.stamp), _sum(table, self.arrival)


def clock_columns(table: CsvTable, request: Request, topic: str = "") -> ClockColumns:
    """Return the columns that give the time, for the joints of a `topic` if the table has several."""
    if title := request.columns.get("time"):
        return ClockColumns((), _with_nanoseconds(table, mapped(table, title)))
    own = [each for each in table.columns if each.name.startswith(f"{topic}/") or not topic]
    pairs = [
        pair
        for column in own
        if (match := _SECONDS.fullmatch(column.name.lower())) and _CLOCK.fullmatch(match[1])
        if len(pair := _with_nanoseconds(table, column)) == 2
    ]
    pairs = [pair for pair in pairs if "time_from_start" in pair[0].name.lower()] or pairs
    whole = table.find(f"{topic}/header/stamp" if topic else "field.header.stamp")
    stamp = pairs[0] if len(pairs) == 1 else _with_nanoseconds(table, whole) if whole else ()
    # "time_sec" is no clock of its own beside "time_nanosec".
    rest = replace(table, columns=tuple(each for each in table.columns if each not in stamp))
    arrival = (
        rest.find("%time") or rest.find("time", "t", "timestamp", "__time") or rest.find("time_from_start")
    )
    if not stamp and not arrival:
        valid = choices("time", (each.name for each in table.columns))
        advice = f"Name one with {request.option('time', 'TITLE')}."
        raise table.error(None, f'the header has no column "time". {advice} {valid}')
    return ClockColumns(stamp, _with_nanoseconds(table, arrival) if arrival else ())


def on_one_clock(stamp: Stamps, arrival: Stamps, joints: Mask, request: Request) -> Stamps:
    """Return (K,) each row's time on the clock that stamps the rows with `joints`."""
    known = stamp[joints & ~np.isnan(stamp)]
    if np.isnan(arrival).all():
        return stamp
    if not known.any():
        if known.size:
            request.note(
                "the messages have no stamps, so they are timed by their arrival, which is less even."
            )
        return arrival
    # Some publishers leave the stamp 0; only a simulator's clock is ever really there.
    stamped = joints & ~np.isnan(stamp) & ((stamp != 0) | (known.max() < LONG_RUNNING))
    if (stamped & np.isnan(arrival))[stamped].all():
        return stamp
    # Whatever has no stamp is taken to have been as long on its way as the joints are.
    return np.where(stamped, stamp, arrival - np.nanmedian((arrival - stamp)[stamped]))


def is_rounded(stamp: Stamps) -> bool:
    """Whether stamps were cut to 12 digits, as PlotJuggler does, which leaves uneven steps of 10 ms."""
    known = stamp[stamp > LONG_RUNNING]
    steps = np.diff(known).astype(float) * 100
    return steps.size > 0 and bool(np.abs(steps - steps.round()).max() < 1e-3 and np.ptp(steps) > 0.5)


def _with_nanoseconds(table: CsvTable, column: Column) -> tuple[Column, ...]:
    """Return a clock's column in its unit, and the column of its nanoseconds if it is split."""
    if column.name.lower() in _ROS_1:
        return (replace(column, unit=column.unit or "ns"),)
    if match := _SECONDS.fullmatch(table.columns[column.index].name.lower()):
        for other in table.columns:
            if re.fullmatch(re.escape(match[1]) + _NANOSECONDS, other.name.lower()):
                return table.columns[column.index], other
    return (column,)


def _sum(table: CsvTable, columns: tuple[Column, ...]) -> Stamps:
    if len(columns) < 2:
        return (
            _exact(table, columns[0]) if columns else np.broadcast_to(np.longdouble("nan"), len(table.rows))
        )
    seconds, nanoseconds = (table.numbers(replace(each, unit="s"), TIME, gaps=True) for each in columns)
    if (seconds % 1 > 0).any():  # The two say the same in two units.
        return _exact(table, replace(columns[0], unit="s"))
    if (wrong := np.flatnonzero((seconds > NEVER_SECONDS) | (nanoseconds >= 1e9))).size:
        both = " and ".join(quoted(each.title) for each in columns)
        raise table.error(int(wrong[0]), f"{both} are not a stamp's seconds and nanoseconds. Keep one time.")
    return seconds.astype(np.longdouble) + nanoseconds.astype(np.longdouble) / 10**9


def _exact(table: CsvTable, column: Column) -> Stamps:
    rough, size = table.numbers(column, TIME, gaps=True), table.size(column, TIME)
    if not (rough > LONG_RUNNING).any():
        return rough.astype(np.longdouble)
    if not column.unit and size == 1 and np.nanmin(rough) > 1e18:  # Only nanoseconds since 1970 are so many.
        rough, size = rough / 1e9, 1e-9
    elif not column.unit and np.nanmin(rough) > NEVER_SECONDS:
        problem = (
            f'{quoted(column.title)} is too large for seconds. Name its unit, as in "{column.name} [ms]".'
        )
        raise table.error(None, problem)
    try:
        cells = (cell.replace(",", ".") or "nan" for cell in table.texts(column))
        exact = np.fromiter(map(np.longdouble, cells), np.longdouble, len(rough))
    except ValueError:  # Thousands are grouped, so a spreadsheet has dropped the last digits anyway.
        return rough.astype(np.longdouble)
    return exact / round(1 / size) if size < 1 else exact * size
