"""ROS 1 and ROS 2 bags, through `rosbags`. A row's line is the number of its message among those that are read."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...._common.errors import Error, choices, missing_extra
from .messages import Messages
from .request import Request
from .samples import Samples, Series
from .stop_signal import two_levels
from .topics import asked_topics, same_topic, several_topics

STATES = ("JointState", "JointTrajectoryControllerState", "FollowJointTrajectoryFeedback")
PLANS = ("JointTrajectory", "RobotTrajectory", "DisplayTrajectory", "FollowJointTrajectoryActionGoal")
# UR's safety states, and the one field that each has.
SAFETY = {"ur_dashboard_msgs/msg/SafetyMode": "mode", "ur_dashboard_msgs/msg/SafetyStatus": "status"}


def is_bag(file: Path) -> bool:
    """Whether a path is a bag, a bag's folder, or the list of its contents."""
    return file.suffix in (".bag", ".db3", ".mcap") or (_folder(file) / "metadata.yaml").is_file()


def read_bag(request: Request) -> Samples:
    """Return the motion in a bag."""
    path = _folder(request.file)
    if not path.exists():
        raise request.error(None, "it does not exist. Check the path.")
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    except ImportError:
        raise missing_extra("ros", f"{request.file} is a ROS bag, which needs rosbags") from None
    request.refuse_column("time", "a bag's messages have their own")
    # Up to Humble, a bag does not define its messages.
    known = get_typestore(Stores.ROS2_HUMBLE)
    for kind, field in SAFETY.items():
        known.register(get_types_from_msg(f"uint8 {field}", kind))
    try:
        with AnyReader([path], default_typestore=known) as bag:
            samples = _read(bag, request)
    except (Error, MemoryError):
        raise
    except Exception as error:  # A damaged bag raises whatever its storage or its compression does.
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        advice = "If the recording was cut off, mend it with `rosbag reindex`, `ros2 bag reindex` or `mcap recover`."
        raise request.error(None, f"the bag cannot be read: {reason}. {advice}") from None
    stored = [each for each in sorted(path.glob("*")) if {".db3", ".mcap"} & {*each.suffixes}]
    stored = [each for each in stored if each.suffix in (".db3", ".mcap", ".zstd")]
    return replace(samples, files=(path / "metadata.yaml", *stored) if path.is_dir() else (path,))


def _folder(file: Path) -> Path:
    return file.parent if file.name == "metadata.yaml" else file


def _read(bag: Any, request: Request) -> Samples:
    kinds = STATES if request.measured else STATES + PLANS
    fitting = [each for each in bag.connections if each.msgtype.rpartition("/")[2] in kinds and each.msgcount]
    if not fitting:
        valid = choices("", sorted({each.topic for each in bag.connections})).replace(
            "Choose from", "Its topics are"
        )
        raise request.error(
            None, f"the bag has no messages of {' or '.join(kinds[:2])}. Record them. {valid}"
        )
    topics = asked_topics({each.topic for each in fitting}, request)
    asked = [each for each in fitting if each.topic in topics]
    if not (defined := [each for each in asked if each.msgtype in bag.typestore.fielddefs]):
        problem = f"the bag does not define {asked[0].msgtype}. Record joint states, or record as MCAP."
        raise request.error(None, problem)
    messages, owners = Messages(request), defaultdict[str, set[str]](set)
    checked = set()
    for number, (connection, arrival, raw) in enumerate(bag.messages(defined), 1):
        names = tuple(messages.add(bag.deserialize(raw, connection.msgtype), number, arrival))
        if (connection.topic, names) not in checked:
            checked.add((connection.topic, names))
            for name in request.needed_among(names):
                owners[name].add(connection.topic)
                if len(owners[name]) > 1:
                    raise several_topics(_offering(bag, defined, request) | owners[name], request)
    if len(topics) > 1:
        request.note(f"the joints are read from {' and '.join(sorted(set().union(*owners.values())))}.")
    samples = messages.samples()
    return _with_signal(bag, samples, messages.lag(samples), request) if request.measured else samples


def _offering(bag: Any, connections: list[Any], request: Request) -> set[str]:
    """Return the topics whose first message from some publisher names a needed joint."""
    firsts = [next(bag.messages([each])) for each in connections]
    return {
        each.topic
        for each, _, raw in firsts
        if request.needed_among(Messages(request).add(bag.deserialize(raw, each.msgtype), 0))
    }


def _with_signal(bag: Any, samples: Samples, lag: np.longdouble, request: Request) -> Samples:
    """Add UR's safety states, and the signal that "/TOPIC" or "/TOPIC/FIELD" names."""

    def series(connections: list[Any], field: str) -> tuple[Any, Any]:
        times, values = [], []
        for connection, arrival, raw in bag.messages(connections):
            value = bag.deserialize(raw, connection.msgtype)
            for key in (
                (field or SAFETY.get(connection.msgtype, "data"))
                .replace("[", "/")
                .replace("]", "")
                .split("/")
            ):
                value = value[int(key)] if key.isdigit() else getattr(value, key)
            times.append(arrival)
            values.append(float(value))
        # They have no stamps, and are taken to have been as long on their way as the joints.
        return np.array(times, np.longdouble) / 10**9 - lag, np.array(values)

    safety = [each for each in bag.connections if each.msgtype in SAFETY]
    if title := request.columns.get("signal"):
        path = f"/{title.strip().strip('/')}/"
        topics = {each.topic for each in bag.connections}
        topic = max(
            (each for each in topics if path.startswith(f"/{each.strip('/')}/")), key=len, default=None
        )
        if topic is None:
            raise request.error(None, f'the bag has no topic "{title}". {choices(title, sorted(topics))}')
        named = [each for each in bag.connections if same_topic(each.topic, topic)]
        if named[0].msgtype in SAFETY:
            safety = named
        else:
            try:
                time, level = series(named, path[len(topic.strip("/")) + 1 :].strip("/"))
            except (AttributeError, IndexError, KeyError, TypeError, ValueError):
                problem = (
                    f'"{title}" is not a number or a truth value. Name a field that is, as in {topic}/data.'
                )
                raise request.error(None, problem) from None
            level = two_levels(level, np.arange(len(level)) + 1, title, request)
            samples = replace(samples, signal=Series.of(time, level))
    if len({each.topic.rpartition("/")[0] for each in safety}) > 1:
        names = ", ".join(sorted({each.topic for each in safety}))
        raise request.error(
            None, f"several topics give a safety state: {names}. Name one with --column signal=TOPIC."
        )
    return replace(samples, codes=Series.of(*series(safety, ""))) if safety else samples
