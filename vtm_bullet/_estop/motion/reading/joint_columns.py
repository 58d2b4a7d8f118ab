"""Tables with a column for each joint: plain CSV, RTDE, libfranka and PlotJuggler."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...._common.errors import InputError, choices
from ...._common.values import Array
from ...._formats.table_file import Column, CsvTable
from ...._formats.units import quoted
from ...._model.parts import Joint
from .clock import clock_columns, is_rounded, on_one_clock
from .numbered import franka_clock, numbered_columns
from .request import Request, position_dimension, speed_dimension
from .samples import Samples
from .stop_signal import signal_columns, with_signal
from .titles import mapped, position_column, velocity_column
from .topics import asked_topics, topics_to_read


def read_joint_columns(table: CsvTable, request: Request) -> Samples:
    """Return the rows of such a table."""
    by_topic = _topic_columns(table, request)
    positions = _position_columns(table, request, by_topic)
    topics = [topic for topic, columns in by_topic.items() if set(columns.values()) & set(positions.values())]
    if not topics:
        request.refuse_topic()
    clock = franka_clock(table, request) or clock_columns(
        table, request, topics[0] if len(topics) == 1 else ""
    )
    if len(topics) > 1 and clock.arrival:
        clock = replace(clock, stamp=())
    velocities = {} if request.measured else _velocity_columns(table, request, positions)
    signals = filter(None, signal_columns(table, request))
    table.load([*positions.values(), *velocities.values(), *clock.stamp, *clock.arrival, *signals])

    position = np.empty((len(table.rows), len(request.joints)), order="F")
    velocity = np.full_like(position, np.nan) if velocities else None
    for j, joint in enumerate(request.joints):
        position[:, j] = np.nan
        if column := positions.get(joint.name):
            position[:, j] = table.numbers(column, position_dimension(joint), gaps=True)
            table.unload(column)
            if velocity is not None and joint.name in velocities:
                velocity[:, j] = _velocity(table, request, joint, column, velocities[joint.name])
    request.unitless.extend(_unitless(table, request, positions))
    stamp, arrival = clock.read(table)
    if topics and len(clock.stamp) == 1 and clock.arrival and is_rounded(stamp):
        request.note(
            f"the stamps have too few digits, so the rows are timed by {quoted(clock.arrival[0].title)}."
        )
        stamp = stamp * np.nan
    time = on_one_clock(stamp, arrival, np.asarray(~np.isnan(position).all(axis=1)), request)
    samples = Samples(
        table.header_line, table.rows.lines, time, position, velocity, bool(topics or clock.stamp)
    )
    return with_signal(samples, table, request)


def _unitless(table: CsvTable, request: Request, positions: Mapping[str, Column]) -> list[str]:
    """Return the joints that are read as SI for want of a unit, beside like joints in another one."""
    joints = [joint for joint in request.joints if joint.name in positions]
    sizes = {joint: table.size(positions[joint.name], position_dimension(joint)) for joint in joints}
    scaled = {joint.kind for joint, size in sizes.items() if size != 1}
    bare = (joint for joint, size in sizes.items() if size == 1 and not positions[joint.name].unit)
    return [joint.name for joint in bare if joint.kind in scaled]


def _topic_columns(table: CsvTable, request: Request) -> dict[str, dict[str, Column]]:
    """Return the columns "/TOPIC/JOINT/position" of the topics to read, by topic and joint."""
    found: dict[str, dict[str, Column]] = defaultdict(dict)
    for joint in request.joints:
        title = re.compile(rf"(.+)/{re.escape(request.name_of(joint))}/pos(ition)?", re.IGNORECASE)
        for column in table.columns:
            if match := title.fullmatch(column.name):
                if joint.name in found[match[1]]:
                    raise table.error(None, f"the header has {quoted(column.title)} twice. Keep one.")
                found[match[1]][joint.name] = column
    asked = asked_topics(found, request) if found else []
    topics = topics_to_read({topic: found[topic].keys() & request.needed for topic in asked}, request)
    return {topic: found[topic] for topic in topics}


def _position_columns(
    table: CsvTable, request: Request, by_topic: Mapping[str, Mapping[str, Column]]
) -> dict[str, Column]:
    published = {name: column for columns in by_topic.values() for name, column in columns.items()}
    found: dict[str, Column | None] = {}
    for joint in request.joints:
        title, column = request.columns.get(joint.name), published.get(joint.name)
        if title and column:  # The map gave the joint's name in the messages, and perhaps a unit.
            title = title.replace(request.name_of(joint), column.name, 1)
        found[joint.name] = mapped(table, title) if title else column or position_column(table, joint.name)
    if not all(found[name] for name in request.needed):
        numbered = {name: each for name, each in numbered_columns(table, request).items() if name in found}
        if any(each.name.lower().startswith("target") and not found[name] for name, each in numbered.items()):
            request.note("it has no actual_q, so the set points target_q are read.")
        found |= {name: each for name, each in numbered.items() if not found[name]}
    for name in request.needed:
        if not found[name]:
            raise table.error(
                None,
                f'the header has no column for the joint "{name}". Name one with {request.option(name, "TITLE")}, '
                f"or call the joint rigid in the study. {choices(name, (each.name for each in table.columns))}",
            )
    columns = {name: column for name, column in found.items() if column}
    owners: dict[int, str] = {}
    for name, column in columns.items():
        if (other := owners.setdefault(column.index, name)) != name:
            raise table.error(
                None, f"{other} and {name} are both {quoted(column.title)}. Give each its own column."
            )
    return columns


def _velocity_columns(
    table: CsvTable, request: Request, positions: Mapping[str, Column]
) -> dict[str, Column]:
    found = {}
    for name, position in positions.items():
        try:
            column = velocity_column(table, position)
        except InputError as error:
            request.note(f"the velocity of {name} is not used. {error}")
        else:
            if column and all(column.index != each.index for each in positions.values()):
                found[name] = column
    return found


def _velocity(
    table: CsvTable, request: Request, joint: Joint, position: Column, column: Column
) -> Array | float:
    """Return (N,) a joint's velocities, or NaN if they are in doubt: the positions do without them."""
    dimension = speed_dimension(joint)
    try:
        bare = not column.unit and table.size(column, dimension) == 1
        if not bare or table.size(position, position_dimension(joint)) == 1:
            return table.numbers(column, dimension, gaps=True)
        reason = (
            f"{quoted(column.title)} has no unit, and the position is not in SI. Put the unit in its title."
        )
    except InputError as error:
        reason = str(error)
    request.note(f"the velocity of {joint.name} is not used. {reason}")
    return np.nan
