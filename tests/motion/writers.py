"""One known move, laid out as each real writer does it."""

from types import SimpleNamespace

import numpy as np
import yaml
from rosbags.rosbag1 import Writer as Writer1
from rosbags.rosbag2 import StoragePlugin
from rosbags.rosbag2 import Writer as Writer2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH = 1_700_000_000 * 10**9 + 987_654_321  # ns
DEFINITIONS = {
    "control_msgs/msg/JointTrajectoryControllerState": "std_msgs/Header header\nstring[] joint_names\n"
    "trajectory_msgs/JointTrajectoryPoint reference\ntrajectory_msgs/JointTrajectoryPoint feedback",
    "ur_dashboard_msgs/msg/SafetyMode": "uint8 mode",
}


def move(joints=6, rows=60, step=0.008):
    """Return times, and positions and velocities in which every joint differs."""
    t, k = step * np.arange(rows), np.arange(1, joints + 1)
    phase = np.outer(t, 1 + k / 4) + k / 10
    return t, 0.5 * np.sin(phase), 0.5 * (1 + k / 4) * np.cos(phase)


def ns(time):
    return EPOCH + round(time * 1e9)


def late(k):
    """Return how long message k is on its way [ns]."""
    return 1_000_000 + 700_000 * (k * k % 5)


def lines(rows, gap=","):
    return "".join(gap.join(map(str, row)) + "\n" for row in rows)


def states(names, t, q, v):
    """Return (time, names, positions, velocities) for each message, in an order of the driver's own."""
    order = np.roll(np.arange(len(names)), 2)
    return [
        (at, [names[j] for j in order], a[order].tolist(), b[order].tolist())
        for at, a, b in zip(t, q, v, strict=True)
    ]


def with_gripper(messages):
    """Put another node's messages among them, and first."""
    gripper = [(at - 0.001, ["finger"], [0.01], []) for at, *_ in messages[::7]]
    return sorted(messages + gripper, key=lambda message: message[0])


def plain(names, t, q, v):
    titles = ["time", *names, *(f"{name}_vel" for name in names)]
    return lines([titles, *np.column_stack([t, q, v]).tolist()])


def rtde(t, q, v, codes=1):
    titles = [f"{field}_{k}" for field in ("target_q", "actual_q", "actual_qd") for k in range(6)]
    rows = np.column_stack([t + 5120, q + 0.01, q, v, codes + 0 * t]).tolist()
    return lines([["timestamp", *titles, "safety_status"], *rows], " ").replace("\n", "\r\n")


def franka(t, q, v, *, old=False):
    def seven(*fields):
        return [f"{field}[{k}]" for field in fields for k in range(7)]

    if old:  # It has an empty column, and q_d twice.
        titles = ["duration", " success rate", *seven(" q", "q_d", "dq"), "sent commands", *seven("q_d")]
    else:
        titles = ["time", "success_rate", *seven("state.q", "state.q_d", "state.dq", "cmd.q_d")]
    rows = [
        [81234 + round(1e3 * at), 1, *a, *(a + 0.01), *b, *[""] * old, *(0 * a)]
        for at, a, b in zip(t, q, v, strict=True)
    ]
    return lines([titles, *rows])


def rostopic(messages):
    _, names, _, speeds = messages[0]
    lists = ("name", "position", "velocity", "effort")[: 4 if speeds else 2]
    titles = [f"field.{word}{k}" for word in lists for k in range(len(names))]
    rows = [
        [ns(at) + late(k), k, ns(at), "", *n, *q, *v, *[0.0] * len(v)]
        for k, (at, n, q, v) in enumerate(messages)
    ]
    return lines(
        [["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id", *titles], *rows]
    )


def ros_2_csv(messages):
    return lines([*divmod(ns(at), 10**9), "", *n, *q, *(v or [""]), ""] for at, n, q, v in messages)


def plotjuggler(messages, topic="/joint_states"):
    rows = []
    for k, (at, names, q, v) in enumerate(messages):
        row = {"__time": f"{(ns(at) + late(k)) / 1e9:.6f}"}
        row[f"{topic}/header/stamp/sec"], row[f"{topic}/header/stamp/nanosec"] = divmod(ns(at), 10**9)
        for word, values in (("position", q), ("velocity", v)):
            row |= {f"{topic}/{name}/{word}": value for name, value in zip(names, values, strict=False)}
        rows.append(row)
    titles = ["__time", *sorted({key for row in rows for key in row} - {"__time"})]
    return lines([titles, *([row.get(key, "") for key in titles] for row in rows)])


def stamp(nanoseconds, ros):
    return dict(
        zip(("secs", "nsecs") if ros == 1 else ("sec", "nanosec"), divmod(nanoseconds, 10**9), strict=True)
    )


def trajectory(messages, ros=2):
    points = [
        {
            "positions": q,
            "velocities": v,
            "accelerations": [],
            "effort": [],
            "time_from_start": stamp(round(1e9 * at), ros),
        }
        for at, _, q, v in messages
    ]
    return {
        "header": {"stamp": stamp(0, ros), "frame_id": "world"},
        "joint_names": messages[0][1],
        "points": points,
    }


def displayed(*trajectories):
    empty = {"joint_names": [], "points": []}
    planned = [{"joint_trajectory": each, "multi_dof_joint_trajectory": empty} for each in trajectories]
    return {
        "model_id": "arm",
        "trajectory": planned,
        "trajectory_start": {"joint_state": {"name": [], "position": []}},
    }


def echo(*documents, ros=2):
    style = None if ros == 1 else False
    return "".join(
        yaml.safe_dump(each, sort_keys=False, default_flow_style=style) + "---\n" for each in documents
    )


def state_documents(messages):
    return [
        {"header": {"stamp": stamp(ns(at), 2), "frame_id": ""}, "name": n, "position": q, "velocity": v}
        for at, n, q, v in messages
    ]


def rostopic_trajectory(messages):
    cells = {"%time": EPOCH, "field.header.seq": 0, "field.header.stamp": 0, "field.header.frame_id": ""}
    cells |= {f"field.joint_names{j}": name for j, name in enumerate(messages[0][1])}
    for k, (at, _, q, v) in enumerate(messages):
        for word, values in (("positions", q), ("velocities", v)):
            cells |= {f"field.points{k}.{word}{j}": value for j, value in enumerate(values)}
        cells[f"field.points{k}.time_from_start"] = round(1e9 * at)
    return lines([cells, cells.values()])


def bag(path, topics):
    """Write {topic: (kind, messages)}. The suffix chooses the storage; return what ROS calls the bag."""
    ros_1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros_1 else Stores.ROS2_HUMBLE)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    kinds = sorted(
        store.types.items(), reverse=True
    )  # So that Time is builtin_interfaces', and not std_msgs'.
    new = SimpleNamespace(**{name.rpartition("/")[2]: kind for name, kind in kinds})

    def header(at):
        return new.Header(*[0] * ros_1, new.Time(*divmod(ns(at), 10**9)), "")

    def point(q, v, at=0):
        return new.JointTrajectoryPoint(
            np.array(q), np.array(v), *np.zeros((2, 0)), new.Duration(*divmod(round(1e9 * at), 10**9))
        )

    makers = {
        "JointState": lambda at, n, q, v: new.JointState(
            header(at), n, np.array(q), np.array(v), np.zeros(0)
        ),
        "JointTrajectoryControllerState": lambda at, n, q, v: new.JointTrajectoryControllerState(
            header(at), n, point(np.add(q, 0.01), v), point(q, v)
        ),
        "JointTrajectory": lambda _, plan: new.JointTrajectory(
            header(0), plan[0][1], [point(q, v, at) for at, _, q, v in plan]
        ),
        "Bool": lambda _, on: new.Bool(on),
        "SafetyMode": lambda _, code: new.SafetyMode(code),
    }
    plugin = StoragePlugin.MCAP if path.suffix == ".mcap" else StoragePlugin.SQLITE3
    path = path if ros_1 else path.with_suffix("")
    serialize = store.serialize_ros1 if ros_1 else store.serialize_cdr
    with Writer1(path) if ros_1 else Writer2(path, version=8, storage_plugin=plugin) as writer:
        written = []
        for topic, (kind, messages) in topics.items():
            connection = writer.add_connection(topic, getattr(new, kind).__msgtype__, typestore=store)
            for k, message in enumerate(messages):
                written.append(
                    (
                        connection,
                        ns(message[0]) + late(k),
                        serialize(makers[kind](*message), connection.msgtype),
                    )
                )
        for each in sorted(written, key=lambda each: each[1]):
            writer.write(*each)
    return path
