"""Messages as text: the YAML of `rostopic echo` and `ros2 topic echo`, and a trajectory of `rostopic echo -p`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import yaml

from ...._common.files import MEGABYTE
from ...._formats.node import folded
from ...._formats.table_file import CsvTable
from ...._formats.units import FRACTION, quoted
from .messages import Messages
from .request import Request
from .samples import Samples

MAX_YAML = 32 * MEGABYTE
# What the echo commands print among the messages.
_CHATTER = re.compile(r"A message was lost!!!|\s+total count( change)?:|WARNING: ")
_KEY = re.compile(r"""[\s{-]*["']?(joint_names|frame_id|positions?|joint_trajectory)["']?:(\s|\[|$)""")
_POINT = re.compile(r"(.*)points(\d+)\.(positions|velocities|time_from_start)\d*")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def is_yaml(request: Request, text: Sequence[str]) -> bool:
    """Whether a file holds messages in YAML, whatever it is called."""
    if request.file.suffix.lower() in (".yaml", ".yml", ".json"):
        return any(":" in line for line in text[:200])
    return len({match[1] for line in text[:200] if (match := _KEY.match(line))}) > 1


def read_yaml_messages(text: Sequence[str], request: Request) -> Samples:
    """Return the motion in the messages of a YAML file."""
    if sum(map(len, text)) > MAX_YAML:
        raise request.error(
            None, f"it is over the limit of {MAX_YAML // MEGABYTE} MB for YAML. Record a bag."
        )
    clean = "\n".join("" if _CHATTER.match(line) else line.replace("\xa0", " ") for line in text)
    try:
        documents = (node for node in yaml.compose_all(clean, _LOADER) if node.value)
        return _gathered(
            ((_built(node, request, {}), node.start_mark.line + 1) for node in documents), request
        )
    except yaml.YAMLError as error:
        mark, problem = (
            getattr(error, "problem_mark", None),
            getattr(error, "problem", "it has a control character"),
        )
        advice = "Check the indentation and the brackets, and indent with spaces."
        raise request.error(mark and mark.line + 1, f"this is not valid YAML: {problem}. {advice}") from None
    except RecursionError:
        raise request.error(
            None, "it is nested too deeply to be a message. Give a JointTrajectory."
        ) from None


def has_points(table: CsvTable) -> bool:
    """Whether each row of a table is a whole trajectory."""
    return any(column.title.lower().endswith("points0.positions0") for column in table.columns)


def read_point_rows(table: CsvTable, request: Request) -> Samples:
    """Return the motion in such a table."""
    return _gathered(_row_trajectories(table), request)


def _gathered(messages: Iterable[tuple[Any, int]], request: Request) -> Samples:
    request.refuse_topic()
    request.refuse_column("time", "the messages have their own")
    request.refuse_column("signal", "this file holds nothing but the joints")
    gathered = Messages(request)
    for message, line in messages:
        gathered.add(message, line)
    return gathered.samples()


def _built(node: yaml.Node, request: Request, done: dict[int, Any]) -> Any:
    """Return text, a list, or an object with a mapping's keys and its `line`. An alias is built once."""
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if id(node) in done:
        return done[id(node)]
    if isinstance(node, yaml.SequenceNode):
        return done.setdefault(id(node), [_built(item, request, done) for item in node.value])
    fields: dict[str, Any] = {}
    for key, value in node.value:
        if (name := folded(str(key.value))) in fields:
            problem = f"{quoted(name)} is given twice. Keep one, and put a line of --- between messages."
            raise request.error(key.start_mark.line + 1, problem)
        fields[name] = _built(value, request, done)
    return done.setdefault(id(node), SimpleNamespace(**fields | {"line": node.start_mark.line + 1}))


def _row_trajectories(table: CsvTable) -> Iterator[tuple[Any, int]]:
    titles = [(column, column.title.lower()) for column in table.columns]
    titles.sort(key=lambda each: [int(number) for number in re.findall(r"\d+", each[1])])
    fields = [(column, match) for column, title in titles if (match := _POINT.fullmatch(title))]
    table.load(column for column, _ in fields)
    numbers = [table.numbers(column, FRACTION) for column, _ in fields]
    for row, line in enumerate(table.lines):
        cells, plans = table.rows.cells(row), dict[str, Any]()
        for (_, match), values in zip(fields, numbers, strict=True):
            if match[1] not in plans:
                names = [
                    cells[each.index] for each, title in titles if title.startswith(f"{match[1]}joint_names")
                ]
                plans[match[1]] = SimpleNamespace(joint_names=names, points=[])
            points = plans[match[1]].points
            if int(match[2]) >= len(points):
                points.append(SimpleNamespace(positions=[], velocities=[]))
            if match[3] == "time_from_start":
                points[-1].time_from_start = SimpleNamespace(sec=0, nanosec=values[row])
            else:
                getattr(points[-1], match[3]).append(values[row])
        yield list(plans.values()), line
