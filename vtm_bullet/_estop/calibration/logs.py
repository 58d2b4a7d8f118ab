"""Reading a robot's log: UR RTDE, a ROS joint-state export, or plain CSV with a column map."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..._common.errors import FieldError, choices
from ..._common.files import PathLike
from ..._common.values import Array, by_name
from ..._formats.table_file import Column, CsvTable, read_table
from ..._formats.units import ANGLE, FRACTION, TIME, Dimension, at_joint, quoted
from ..._scenario.bundled import FOLDER
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys

EXAMPLE = "arm_recorded_stops"
MIN_ROWS = 20
LONGEST_INTERVAL = 0.05
# How far a log may be beyond a limit [rad, or m], and how many times the joint's speed, before we doubt its unit.
LIMIT_SLACK, SPEED_SLACK = 0.02, 3.0
# UR's safety codes 1 and 2 are normal and reduced mode. All from 3 up are stops.
UR_FIRST_STOP_CODE = 3
TRUTH = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "yes": 1.0, "no": 0.0}

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Log:
    """K samples of a study's m driven joints.

    Attributes:
        lines: (K,): each sample's line in the file.
        time: (K,) [s], from the first sample.
        position: (K, m).
        signal: (K,): the level of the stop signal, whichever way it is wired; None if the log has none.
    """

    file: Path
    lines: NDArray[np.int64]
    time: Array
    position: Array
    signal: Mask | None


def checked_columns(given: Mapping[str, str] | None, arm: StudiedArm) -> dict[str, str]:
    """Return a column map, refusing a key that is not "time", "signal" or a driven joint."""
    columns, keys = by_name({} if given is None else given, "columns"), ("time", "signal", *arm.driven)
    for key, title in columns.items():
        if key not in keys:
            raise FieldError(("columns", key), f"is not something that a log gives. {choices(key, keys)}")
        if not isinstance(title, str) or not title.strip():
            raise FieldError(("columns", key), f'is {title!r}. Give a column\'s name, such as "A1 [deg]".')
    for key, title in columns.items():
        # A joint that the map leaves out keeps the column of its own name.
        if twins := [other for other in keys if other != key and columns.get(other, other) == title]:
            raise FieldError(
                ("columns",), f'says that {key} and {twins[0]} are both "{title}". Give each its own.'
            )
    return columns


def read_log(source: PathLike, study: StudyKeys, columns: Mapping[str, str], topic: str | None = None) -> Log:
    """Read a log of any known layout, or the bundled one. `columns` names a column for "time", "signal" or a joint."""
    bundled = source == EXAMPLE and not Path(source).is_file()
    table, arm = read_table(FOLDER / f"{EXAMPLE}.csv" if bundled else Path(source)), StudiedArm(study)
    read = _named_positions if table.find("field.name0") else _column_positions
    position = np.column_stack([read(table, arm, name, columns.get(name)) for name in arm.driven])
    # Another node may publish other joints on the same topic.
    rows = np.flatnonzero(~np.isnan(position).any(axis=1))
    if len(rows) < MIN_ROWS:
        raise table.error(None, f"only {len(rows)} rows give all the joints. Record at least {MIN_ROWS}.")
    time, signal = _time(table, columns.get("time"))[rows], _signal(table, columns.get("signal"))
    if (wrong := np.flatnonzero(np.diff(time) <= 0)).size:
        problem = "the time is not later than in the row before. Give rising times, with all their digits."
        raise table.error(int(rows[wrong[0] + 1]), problem)
    if (interval := np.median(np.diff(time))) > LONGEST_INTERVAL:
        problem = (
            f"the samples are {interval:g} s apart. Record at {1 / LONGEST_INTERVAL:g} Hz or more, "
            'or name the unit of the time column: "time [ms]".'
        )
        raise table.error(None, problem)
    lines = np.array(table.lines)[rows]
    log = Log(table.file, lines, time - time[0], position[rows], None if signal is None else signal[rows])
    _check_motion(table, rows, log, arm)
    return log


def _mapped(table: CsvTable, title: str) -> Column:
    """Return the column that a map names. The map may add the unit that the header lacks: "A1 [deg]"."""
    match = re.fullmatch(r"(.*?)\s*\[([^\[\]]+)\]", title.strip())
    if not match or any(column.title == title for column in table.columns):
        return table.column(title.strip())
    column = table.column(match[1])
    if column.unit not in ("", match[2]):
        problem = f"{quoted(column.title)} states its unit, but the map says {quoted(match[2])}. Drop either."
        raise table.error(None, problem)
    return replace(column, unit=match[2])


def _dimension(arm: StudiedArm, joint: str) -> Dimension:
    return at_joint(ANGLE, prismatic=arm.axes[joint].prismatic)


def _column_positions(table: CsvTable, arm: StudiedArm, joint: str, title: str | None) -> Array:
    """Return (K,) a joint's positions from a layout that has one column for it."""
    names = [
        joint,
        *(each.name for each in table.columns if each.name.lower().endswith(f"/{joint.lower()}/position")),
    ]
    if len(arm.chain) == 6 and joint in arm.chain:
        names.append(f"actual_q_{arm.chain.index(joint)}")
    column = _mapped(table, title) if title else table.find(*names)
    if column is None:
        problem = (
            f'the header has no column for the joint "{joint}". Name one with --column {joint}=TITLE, or '
            f"call the joint rigid in the study. {choices(joint, (each.name for each in table.columns))}"
        )
        raise table.error(None, problem)
    return table.numbers(column, _dimension(arm, joint))


def _named_positions(table: CsvTable, arm: StudiedArm, joint: str, title: str | None) -> Array:
    """Return (K,) a joint's positions from a ROS export, whose rows name their joints; NaN where one does not."""
    wanted, seen = title or joint, set()
    position = np.full(len(table.lines), np.nan)
    for k in range(len(table.columns)):
        if (names := table.find(f"field.name{k}")) is None:
            break
        texts = table.texts(names)
        seen.update(texts)
        if (here := np.array(texts) == wanted).any():
            position[here] = table.numbers(table.column(f"field.position{k}"), _dimension(arm, joint))[here]
    if wanted not in seen:
        problem = (
            f'no row names the joint "{wanted}". Give its name in the log with --column {joint}=NAME. '
            f"{choices(wanted, sorted(seen))}"
        )
        raise table.error(None, problem)
    return position


def _time(table: CsvTable, title: str | None) -> Array:
    def in_nanoseconds(column: Column) -> Array:
        return table.numbers(replace(column, unit=column.unit or "ns"), TIME)

    if title:
        column = _mapped(table, title)
        from_ros = column.name in ("%time", "field.header.stamp")
        return in_nanoseconds(column) if from_ros else table.numbers(column, TIME)
    # The stamp says when the joints were read, and %time only when the message arrived. Some drivers leave it 0.
    for name in ("field.header.stamp", "%time"):
        if (found := table.find(name)) and (time := in_nanoseconds(found)).any():
            return time
    if (found := table.find("time", "t", "timestamp", "__time")) is None:
        valid = choices("time", (each.name for each in table.columns))
        raise table.error(
            None, f'the header has no column "time". Name one with --column time=TITLE. {valid}'
        )
    return table.numbers(found, TIME)


def _signal(table: CsvTable, title: str | None) -> Mask | None:
    safety = [column for name in ("safety_status", "safety_mode") if (column := table.find(name))]
    column = _mapped(table, title) if title else table.find("signal") or next(iter(safety), None)
    if column is None:
        return None
    words = [text.casefold() for text in table.texts(column)]
    if set(words) <= TRUTH.keys():
        level = np.array([TRUTH[word] for word in words])
    else:
        level = table.numbers(replace(column, unit=""), FRACTION)
    if column in safety:
        return level >= UR_FIRST_STOP_CODE
    low, high = level.min() / 2, level.max() / 2  # Halved, so that no sum overflows.
    between = np.abs(level - (low + high)) < (high - low) / 2
    # A voltage may be caught on its way, but a third level that lasts is a code that we do not know.
    if (lasting := np.flatnonzero(np.convolve(between, np.ones(5), "valid") == 5)).size:
        problem = f"{quoted(column.title)} has more than two levels. Give a signal that is either on or off."
        raise table.error(int(lasting[0]), problem)
    return np.asarray(level > low + high)


def _check_motion(table: CsvTable, rows: NDArray[np.int64], log: Log, arm: StudiedArm) -> None:
    """Refuse positions and speeds that the robot cannot have: a wrong unit, nearly always."""
    for name, q in zip(arm.driven, log.position.T, strict=True):
        (lower, upper), unit = arm.robot.limits[arm.robot.joint_index(name)], _dimension(arm, name).si
        advice = (
            f'If its column is not in {unit}, name the unit: "{name} [{"deg" if unit == "rad" else "mm"}]".'
        )
        if (wrong := np.flatnonzero((q < lower - LIMIT_SLACK) | (q > upper + LIMIT_SLACK))).size:
            problem = f"{name} is at {q[wrong[0]]:g} {unit}, beyond its limits of {lower:g} to {upper:g}."
            raise table.error(int(rows[wrong[0]]), f"{problem} {advice}")
        # Over a whole interval at least, since messages may be stamped in bursts.
        speed = np.abs(np.diff(q)) / np.maximum(np.diff(log.time), LONGEST_INTERVAL / 2)
        if (wrong := np.flatnonzero(speed > min(SPEED_SLACK * arm.axes[name].speed, 1e4))).size:
            problem = f"{name} moves at {speed[wrong[0]]:.3g} {unit}/s or more, far beyond its full speed."
            raise table.error(int(rows[wrong[0] + 1]), f"{problem} {advice}")
