"""Tables whose rows name their joints: `rostopic echo -p` and `ros2 topic echo --csv`.

Both write each message's lists one after another, so another publisher's rows have other columns than the header.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ...._formats.table_file import Column, CsvTable
from ...._formats.table_rows import Indices, TableRows
from ...._formats.units import FRACTION, quoted
from .clock import clock_columns, on_one_clock
from .request import Request, position_dimension
from .samples import Samples
from .stop_signal import with_signal
from .titles import velocity_column

ROS_1 = ("%time", "field.header.seq", "field.header.stamp", "field.header.frame_id")
ROS_2 = ("sec", "nanosec", "frame_id")

_NAME = re.compile(r"(field\.)?(?:joint_)?names?([._]?\d+|\[\d+\])?", re.IGNORECASE)
_POSITIONS = ("position", "positions", "feedback.positions", "actual.positions")

# Rows of one shape: their places among all, their table, and the names that they all give, if that is known.
Part = tuple[Indices, CsvTable, Sequence[str]]
Shape = tuple[
    tuple[str, ...], int, bool
]  # the names, the number of cells, and whether one follows the positions


def slots(table: CsvTable) -> list[tuple[Column, Column]]:
    """Return the pairs of columns that hold a joint's name and its position."""
    titles = {each.title.lower(): each for each in table.columns} | {
        each.name.lower(): each for each in table.columns
    }
    pairs = []
    for column in table.columns:
        if match := _NAME.fullmatch(column.title):
            wanted = (f"{match[1] or ''}{word}{match[2] or ''}".lower() for word in _POSITIONS)
            pairs += [(column, titles[title]) for title in wanted if title in titles][:1]
    return pairs


def read_named_rows(table: CsvTable, request: Request, *, ros_2: bool = False) -> Samples:
    """Return the rows of such a table. Those of `ros_2` need no header."""
    request.refuse_topic()
    rows, ragged = table.ragged_rows, ros_2 or _is_as_rostopic_wrote(table)
    if ragged:
        request.refuse_column("signal", "this file holds nothing but joint states")
    if ros_2:
        request.refuse_column("time", "each row is timed by its stamp")
    position = np.full((len(rows), len(request.joints)), np.nan)
    velocity = None if request.measured else position.copy()
    stamp, arrival = np.full((2, len(rows)), np.nan, np.longdouble)
    seen: set[str] = set()
    for places, part, known in (
        _parts(table, request, ros_2) if ragged else [(np.arange(len(rows)), table, ())]
    ):
        pairs, clock = slots(part), clock_columns(part, request)
        speeds = [None if velocity is None else velocity_column(part, column) for _, column in pairs]
        part.load([*(column for _, column in pairs), *filter(None, speeds), *clock.stamp, *clock.arrival])
        stamp[places], arrival[places] = clock.read(part)
        for k, ((name, column), speed) in enumerate(zip(pairs, speeds, strict=True)):
            names = np.array([known[k]] * len(places) if known else part.texts(name), object)
            seen.update(here := set(names))
            for j, joint in enumerate(request.joints):
                if (called := request.name_of(joint)) in here:
                    own, size = names == called, request.size_of(joint)
                    if not np.isnan(twice := position[places[own], j]).all():
                        line = part.rows.lines[own][np.isnan(twice).argmin()]
                        raise request.error(line, f'the row names "{called}" twice. Keep one.')
                    position[places[own], j] = (
                        size * part.numbers(column, position_dimension(joint), gaps=True)[own]
                    )
                    if velocity is not None and speed and not (column.unit or speed.unit):
                        velocity[places[own], j] = size * part.numbers(speed, FRACTION, gaps=True)[own]
    request.require_named(seen, table.header_line, "row")
    time = on_one_clock(stamp, arrival, ~np.isnan(position).all(axis=1), request)
    samples = Samples(table.header_line, rows.lines, time, position, velocity, streamed=True)
    return samples if ragged else with_signal(samples, table, request)


def _is_as_rostopic_wrote(table: CsvTable) -> bool:
    titles = [column.title.lower() for column in table.columns]
    lists = [word for word in ("name", "position", "velocity", "effort") if f"field.{word}0" in titles]
    return titles == [*ROS_1, *(f"field.{word}{k}" for word in lists for k in range(len(slots(table))))]


def _parts(table: CsvTable, request: Request, ros_2: bool) -> Iterator[Part]:
    """Yield the rows of each shape under titles that fit them."""
    rows, lead = table.ragged_rows, ROS_2 if ros_2 else ROS_1
    shapes = _shapes(rows, len(lead), gaps=ros_2)
    for (names, width, moving), found in shapes.items():
        places, count = np.array(found), len(names)
        alike, numbers = rows.only(places), width - len(lead) - count
        # ROS 2 writes an empty cell for an empty list. ROS 1 writes nothing, so a second list may be efforts.
        lists = (1, 2, 3) if moving else (1,)
        fits = numbers in [k * count for k in lists] or (not moving and numbers == 2 * count + 1)
        speeds = moving and numbers >= (2 if ros_2 else 3) * count
        if count > 1 and any(shape[:2] == (names[:-1], width) for shape in shapes):
            raise request.error(alike.lines[0], f"the first position is {quoted(names[-1])}. Give a number.")
        if not ros_2 and width == len(table.columns) and count in (0, len(slots(table))):
            yield places, table.part(alike), names
        elif count and fits:
            words = ("name", "position", "velocity")[: 2 + speeds]
            titles = [*lead, *(f"field.{word}{k}" for word in words for k in range(count))]
            yield places, table.part(alike, [*titles, *[""] * (width - len(titles))]), names
        elif numbers and (named := [k for k in range(len(alike)) if request.needed_among(alike.cells(k))]):
            problem = (
                f"the row has {count} names and {numbers} more cells, so it is not a JointState. "
                "Echo a topic of joint states; or give a bag, or what is echoed as YAML."
            )
            raise request.error(alike.lines[named[0]], problem)


def _shapes(rows: TableRows, lead: int, *, gaps: bool) -> dict[Shape, list[int]]:
    """Return the rows of each shape. Only with `gaps` may an empty cell stand for the velocities."""
    gap, d = rows.delimiter, re.escape(rows.delimiter)
    pattern = re.compile(rf"(?:[^{d}]*{d}){{{lead}}}((?: *(?![Nn]a[Nn]\b|inf\b)[^\W\d][^{d}]*(?:{d}|$))*)")
    named = cache(lambda run: tuple(name.strip() for name in run.split(gap) if name))
    shapes = defaultdict(list)
    for k, text in enumerate(rows.texts):
        text = text.rstrip(f"{gap} ")
        names = named(match[1] if (match := pattern.match(text)) else "")
        width, after = text.count(gap) + 1, lead + 2 * len(names)
        shapes[names, width, width > after and not (gaps and not text.split(gap)[after].strip())].append(k)
    return shapes
