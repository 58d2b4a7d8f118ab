"""A program gives the same trajectory whatever wrote it, or a message that names the cause."""

import random
import re
import sqlite3
import sys
import warnings
from contextlib import closing

import numpy as np
import pytest
from motion import writers as w

import vtm_bullet as vtm
from vtm_bullet._estop.motion.program_reader import JointRoles, read_trajectory
from vtm_bullet._estop.motion.reading.waits import waits
from vtm_bullet._estop.motion.trajectory import origin_of
from vtm_bullet._model.model import robot_of

NAMES = [f"joint{k}" for k in range(1, 7)]
T, Q, V = w.move()
STATES = w.states(NAMES, T, Q, V)
MIXED = w.with_gripper(STATES)
MASS = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'


@pytest.fixture
def read(tmp_path):
    """Read text or a path for a chain of joints, which are continuous unless `kinds` says otherwise."""

    def read(source, names=NAMES, *, kinds=(), rigid=(), name="move.csv", **options):
        links = "".join(
            f'<link name="l{k + 1}">{MASS}</link><joint name="{joint}" type="{dict(kinds).get(joint, "continuous")}">'
            f'<parent link="l{k}"/><child link="l{k + 1}"/>'
            '<limit lower="-3" upper="3" effort="9" velocity="10"/></joint>'
            for k, joint in enumerate(names)
        )
        (tmp_path / "arm.urdf").write_text(f'<robot name="arm"><link name="l0"/>{links}</robot>')
        if isinstance(source, str):
            (tmp_path / name).write_bytes(source.encode())
            source = tmp_path / name
        robot = robot_of(vtm.Model.from_urdf(tmp_path / "arm.urdf"))
        needed = [joint for joint in names if joint not in rigid]
        return read_trajectory(vtm.TrajectoryFile(file=source, **options), robot, JointRoles(needed, {}, ()))

    return read


def notes(trajectory):
    return " ".join(origin_of(trajectory).notes)


def assert_move(trajectory, t=T, q=Q, v=V):
    # Stamps are whole nanoseconds, which only a long double holds since 1970.
    assert trajectory.times == pytest.approx(t, abs=max(1e-9, 4e9 * np.finfo(np.longdouble).eps))
    assert trajectory.positions == pytest.approx(q, abs=1e-12)
    assert (
        trajectory.velocities is None if v is None else trajectory.velocities == pytest.approx(v, abs=1e-12)
    )


SPLIT = [(at, n[part], q[part], v[part]) for at, n, q, v in STATES for part in (slice(2), slice(2, 6))]
LOST = "A message was lost!!!\n\ttotal count change:1\n\ttotal count: 1---\n"
TEXTS = {
    "plain": w.plain(NAMES, T, Q, V),
    "plain, in degrees": w.lines(
        [
            ["t [ms]", *(f"{n} [deg]" for n in NAMES), *(f"{n} velocity [deg/s]" for n in NAMES)],
            *np.column_stack([1e3 * T, np.degrees(Q), np.degrees(V)]),
        ]
    ),
    "plain, timed twice": "".join(
        f"{cell},{line}"
        for cell, line in zip(["time_nsec", *1e9 * T], w.plain(NAMES, T, Q, V).splitlines(True), strict=True)
    ).replace(",time,", ",time_sec,"),
    "rtde": w.rtde(T, Q, V),
    "rtde, cut off": w.rtde(T, Q, V) + "5120.48 0.31 0.2",
    "rostopic": w.rostopic(STATES),
    "rostopic, headed by a gripper": w.rostopic(MIXED),
    "rostopic, split": w.rostopic(SPLIT),
    "rostopic, repeated": w.rostopic([each for each in STATES for _ in range(2)]),
    "rostopic, overtaken": w.rostopic([*STATES[:9], STATES[10], STATES[9], *STATES[11:]]),
    "rostopic, a trajectory": w.rostopic_trajectory(STATES),
    "ros 2": w.ros_2_csv(STATES),
    "ros 2, with others": "WARNING: not published yet\n"
    + w.ros_2_csv(MIXED[:9])
    + LOST
    + w.ros_2_csv(MIXED[9:]),
    "ros 2, under a wrong header": w.lines([["sec", "nanosec", "frame", *"abcdef", *NAMES, *"ghijklm"]])
    + w.ros_2_csv(STATES),
    "plotjuggler": w.plotjuggler(MIXED),
    "plotjuggler, split": w.plotjuggler(SPLIT),
    "yaml 1": w.echo(w.trajectory(STATES, 1), ros=1),
    "yaml 2": LOST + w.echo(w.trajectory(STATES)),
    "yaml, latched twice": w.echo(*[{"joint_trajectory": w.trajectory(STATES)}] * 2),
    "yaml, in two plans": w.echo(
        w.displayed(
            w.trajectory(STATES[:21]), w.trajectory([(at - T[20], *rest) for at, *rest in STATES[20:]])
        )
    ),
    "yaml, states": w.echo(*w.state_documents(MIXED)),
}


@pytest.mark.parametrize("form", TEXTS)
def test_every_writer_gives_the_same_move(read, form):
    assert_move(read(TEXTS[form]))


@pytest.mark.parametrize("form", ["plain", "rtde", "rostopic", "ros 2", "yaml 1"])
def test_nothing_is_left_out_of_a_clean_file(read, form):
    assert not [note for note in origin_of(read(TEXTS[form])).notes if note.startswith("move.csv:")]


@pytest.mark.parametrize("old", [False, True])
def test_libfranka_counts_milliseconds(read, old):
    t, q, v = w.move(7)
    assert_move(read(w.franka(t, q, v, old=old), [f"fr3_joint{k}" for k in range(1, 8)]), t, q, v)


def test_numbered_joints_skip_a_rail_and_count_rigid_ones(read):
    q, v = Q * [1, 1, 1, 1, 1, 0], V * [1, 1, 1, 1, 1, 0]
    options = {"kinds": {"rail": "prismatic"}, "rigid": ["joint6"]}
    with pytest.raises(vtm.InputError, match='no column for the joint "rail"'):
        read(w.rtde(T, q, v), ["rail", *NAMES], **options)
    found = read(w.rtde(T, q, v), ["rail", *NAMES], columns={"rail": "target_q_0"}, **options)
    assert found.positions[:, 1:] == pytest.approx(q)


def test_a_rigid_grippers_readings_may_scatter_about_its_limit(read):
    rows = zip(T, Q[:, 0], 3.0003 + 1e-4 * (np.arange(len(T)) % 2), strict=True)
    found = read(w.lines([["t", "a", "b"], *rows]), ["a", "b"], kinds={"b": "prismatic"}, rigid=["b"])
    assert set(found.positions[:, 1]) == {3}
    assert "beyond its limit" in notes(found)


def test_set_points_stand_in_for_a_program_with_a_note(read):
    found = read(TEXTS["rtde"].replace("actual_q", "other"))
    assert_move(found, q=Q + 0.01, v=None)
    assert "set points" in notes(found)


@pytest.mark.parametrize("storage", [".bag", ".db3", ".mcap"])
def test_bags_are_timed_by_their_stamps_and_their_topics_are_not_guessed(read, tmp_path, storage):
    topics = {
        "/joint_states": ("JointState", MIXED),
        "/arm/state": ("JointTrajectoryControllerState", STATES),
        "/arm/command": ("JointTrajectory", [(0.1, STATES)]),
    }
    path = w.bag(tmp_path / f"run{storage}", topics | {"/hand": ("JointState", MIXED[:1])})
    with pytest.raises(
        vtm.InputError, match="several topics give the joints: /arm/command, /arm/state, /joint_states"
    ):
        read(path)
    with pytest.raises(vtm.InputError, match='Did you mean "/joint_states"'):
        read(path, topic="/joint_state")
    for topic in topics:
        assert_move(found := read(path, topic=topic))
    assert set(origin_of(found).files) == ({*path.iterdir()} if path.is_dir() else {path})
    if path.is_dir():
        assert_move(read(next(path.glob(f"*{storage}")), topic="joint_states"))


def test_a_bag_without_definitions_or_the_extra_or_its_end(read, tmp_path, monkeypatch):
    (file,) = w.bag(
        tmp_path / "run.db3", {"/a": ("JointState", STATES), "/b": ("JointState", MIXED[:1])}
    ).glob("*.db3")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE schema SET schema_version = 3")  # Humble's
    assert_move(read(file))
    cut = w.bag(tmp_path / "cut.bag", {"/a": ("JointState", STATES)})
    cut.write_bytes(cut.read_bytes()[:9000])
    with pytest.raises(vtm.InputError, match=r"cut\.bag: the bag cannot be read.*reindex"):
        read(cut)
    monkeypatch.setitem(sys.modules, "rosbags.highlevel", None)
    with pytest.raises(vtm.InputError, match='pip install "rosbags'):
        read(file)


@pytest.mark.parametrize("form", ["rostopic", "ros 2", "plotjuggler", "yaml 2"])
def test_columns_rename_the_joints_of_messages(read, form):
    found = read(TEXTS[form].replace("joint2", "A2"), columns={"joint2": "A2 [deg]"})
    size = [1, np.pi / 180, 1, 1, 1, 1]
    assert found.positions == pytest.approx(Q * size)
    # A velocity in a column of its own has no unit yet.
    assert found.velocities[:, 1] == pytest.approx(
        V[:, 1] * (np.nan if form == "plotjuggler" else size[1]), nan_ok=True
    )


def test_a_joint_from_a_slower_publisher_is_interpolated(read):
    t, q, v = w.move(rows=21, step=0.025)
    slow = [(at - 0.002, n[:1], [a[0] - 0.002 * b[0]], b[:1]) for at, n, a, b in w.states(NAMES, t, q, v)]
    found = read(w.ros_2_csv(sorted([*slow, *((at, n[1:], a[1:], b[1:]) for at, n, a, b in STATES)])))
    # The curve's error is under a·h²/8, with a = 2.5 rad/s² and h = 25 ms.
    assert found.positions == pytest.approx(Q, abs=2e-4)
    assert "interpolated joint5" in notes(found)


def edited(change):
    rows = [line.split(",") for line in TEXTS["plain"].splitlines()]
    change(rows)
    return w.lines(rows)


@pytest.mark.parametrize(
    ("change", "gone", "note"),
    [
        (lambda rows: rows[10].__setitem__(2, ""), [9], "1 row without all the joints, from line 11"),
        (lambda rows: rows[10].__setitem__(2, "NaN"), [9], "1 row without all the joints"),
        (lambda rows: rows.insert(10, rows[10]), [], "1 repeated row"),
        (
            lambda rows: rows[11].__setitem__(0, rows[10][0]),
            [9, 10],
            "2 rows with other positions at the same time",
        ),
        (lambda rows: rows.insert(11, ["0.076", *rows[10][1:]]), [], "last reading is only repeated"),
    ],
)
def test_rows_that_say_nothing_are_left_out_with_a_note(read, change, gone, note):
    found = read(edited(change))
    assert_move(found, *(np.delete(each, gone, axis=0) for each in (T, Q, V)))
    assert note in notes(found)


@pytest.mark.parametrize(
    "text",
    [
        edited(lambda rows: rows[10].__setitem__(7, "")),
        edited(lambda rows: rows[10].__setitem__(7, "fast")),
        edited(lambda rows: rows[0].__setitem__(7, "joint1_vel [Nm]")),
        edited(lambda rows: rows[0].__setitem__(1, "joint1 [mrad]")),
    ],
    ids=range(4),
)
def test_a_doubtful_velocity_is_not_used(read, text):
    found = read(text)
    assert np.isnan(found.velocities[:, 0]).all()
    assert found.velocities[:, 1:] == pytest.approx(V[:, 1:])
    assert "velocity of joint1 is not used" in notes(found)


def test_efforts_are_not_taken_for_velocities(read):
    assert (
        read(w.lines([*divmod(w.ns(at), 10**9), "", *n, *q, "", *v] for at, n, q, v in STATES)).velocities
        is None
    )


def test_two_rows_do_only_with_velocities(read):
    assert len(read("t,a,a_vel\n0,0,0\n1,1,0\n", ["a"]).times) == 2
    with pytest.raises(vtm.InputError, match="has 2 rows"):
        read("t,a\n0,0\n1,1\n", ["a"])


@pytest.mark.parametrize(("step", "low"), [(0.01, -np.pi), (0.01, 0), (0.25, -np.pi)])
def test_wrapped_angles_are_unwrapped(read, step, low):
    t = np.arange(0, 9, step)
    found = read(w.lines([["t", "a"], *zip(t, (0.5 + 2 * t - low) % (2 * np.pi) + low, strict=True)]), ["a"])
    assert found.positions[:, 0] == pytest.approx(0.5 + 2 * t)
    assert "unwrapped" in notes(found)


def test_unwrapping_keeps_within_the_limits(read):
    found = read(
        w.lines([["t", "a"], *zip(T, (T - 0.2) % (2 * np.pi), strict=True)]), ["a"], kinds={"a": "revolute"}
    )
    assert found.positions[:, 0] == pytest.approx(T - 0.2)


@pytest.mark.parametrize("step", [0.3, 1])
def test_a_fast_move_between_waypoints_is_no_wrap(read, step):
    q = [-3, -3, 3, 3]
    found = read(w.lines([["t", "a"], *zip(step * np.arange(4), q, strict=True)]), ["a"])
    assert found.positions[:, 0].tolist() == q
    assert "read as a real move" in notes(found)


@pytest.mark.parametrize("noise", [0, 3e-5])
def test_idle_minutes_keep_their_clock_and_few_rows(read, noise):
    t = np.arange(0, 602, 0.02)
    true = sum(0.5 - 0.5 * np.cos(np.pi * np.clip(t - start, 0, 1)) for start in (200, 401))
    q = true + noise * np.random.default_rng(0).normal(size=len(t))
    found = read(w.lines([["t", "a"], *zip(t.round(2), q, strict=True)]), ["a"])
    assert len(found.times) < 600
    assert found.times[-1] == pytest.approx(t[-1])
    assert found.at(t)[0][:, 0] == pytest.approx(true, abs=1e-9 + 8 * noise)
    assert np.ravel(waits(found.times, found.positions)) == pytest.approx(
        [0, 200, 201, 401, 402, 602], abs=0.3
    )


@pytest.mark.parametrize(
    "name", ["base_yaw", "base_turn", "shoulder_rev", "arm_deg", "wristDeg", "arm(deg)", "turn"]
)
def test_a_joints_name_is_never_a_unit(read, name):
    rows = list(zip(T, Q[:, 0], strict=True))
    for title, size in ((name, 1), (f"{name} [deg]", np.pi / 180), (f"{name}_deg", np.pi / 180)):
        found = read(w.lines([["Cell 4", "line 2"], ["time_ms", title], *rows]), [name])
        assert found.positions[:, 0] == pytest.approx(size * Q[:, 0])
        assert found.times == pytest.approx(T / 1000)


def test_nor_is_it_in_a_drives_table(tmp_path, read):
    read("t,base_turn,base_turn_vel\n0,0,0\n1,1,0\n", ["base_turn"])
    (tmp_path / "run.yaml").write_text(
        "model: arm.urdf\nduration: 1 s\njoints: {base_turn: {track: {file: move.csv}}}\n"
    )
    assert list(vtm.Scenario.load(tmp_path / "run.yaml").drives["base_turn"].positions) == [0, 1]


TWO_TOPICS = w.lines(
    [f"{a},{b.partition(',')[2]}"]
    for a, b in zip(
        w.plotjuggler(STATES).splitlines(), w.plotjuggler(STATES, "/sim").splitlines(), strict=True
    )
)
RIVAL = sorted(STATES + [(at + 0.001, n, [0.0] * 6, v) for at, n, _, v in STATES[::5]])


def test_an_export_of_two_topics_is_read_by_topic(read):
    assert_move(read(TWO_TOPICS, topic="/sim"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TWO_TOPICS, {}, "several topics give the joints: /joint_states, /sim"),
        *((TEXTS[form], {"topic": "/a"}, "has no topics") for form in ("plain", "ros 2", "yaml 1")),
        *((TEXTS[form], {"columns": {"time": "t"}}, 'given for "time"') for form in ("ros 2", "yaml 1")),
        (TEXTS["plain"], {"columns": {"signal": "a"}}, "columns.signal is not"),
        (TEXTS["rtde"], {"columns": {"joint1": "actual_q_1"}}, "joint1 and joint2 are both"),
        (
            TEXTS["plain"].replace("joint1", "base_turn"),
            {"columns": {"joint1": "base_turn"}},
            "may be part of the name",
        ),
        (
            TEXTS["plain"].replace("joint2", "joint1_turn"),
            {"names": ["joint1_turn", "joint1", "joint2"]},
            'joint "joint2"',
        ),
        (TEXTS["ros 2"].replace(f",{STATES[3][2][0]},", ",n/a,"), {}, ':4: the first position is "n/a"'),
        (w.lines([["t", *NAMES], *np.column_stack([1.7e12 + 1e3 * T, Q])]), {}, "too large for seconds"),
        (w.rostopic(RIVAL), {}, ":9: .*two nodes publish it"),
        (w.ros_2_csv(STATES[30:] + STATES[:30]), {}, ":31: the time .* follows"),
        (w.ros_2_csv([(at, n, q, 3 * v) for at, n, q, v in STATES]), {}, ":1: .*not a JointState"),
        (edited(lambda rows: [row.__setitem__(1, "") for row in rows[30:]]), {}, ":31: joint1 is empty here"),
        (edited(lambda rows: [row.__setitem__(3, "") for row in rows[5:40]]), {}, ":6: joint3 is empty here"),
        (edited(lambda rows: rows[5].__setitem__(0, "")), {}, ":6: the time is empty"),
        (edited(lambda rows: [row.__setitem__(0, row[0][:4]) for row in rows[1:]]), {}, "all their digits"),
        (TEXTS["yaml 2"].replace("\n---\n", "\n- '...'\n---\n"), {}, "--full-length"),
        (
            w.echo(w.trajectory(STATES), w.trajectory(STATES[5:])),
            {},
            "does not start where the last one ends",
        ),
        (TEXTS["yaml 1"].replace("---\n", "") * 2, {}, '"header" is given twice'),
        (TEXTS["yaml 1"].replace("nsecs: 8", "nsec: 8", 1), {}, r':\d+: "nsecs" is missing'),
        (TEXTS["yaml 1"].replace("joint6, ", ""), {}, "6 positions for 5 joints"),
    ],
    ids=lambda each: "" if len(str(each)) > 60 else None,
)
def test_what_would_be_a_guess_is_refused(read, text, options, message):
    with pytest.raises(vtm.InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    "form",
    [
        "plain",
        "rostopic, headed by a gripper",
        "rostopic, a trajectory",
        "ros 2",
        "plotjuggler",
        "yaml 1",
        "yaml, states",
    ],
)
def test_mutated_files_are_read_or_refused(read, form):
    dice, refused = random.Random(3), 0
    for _ in range(30):
        pieces = re.split(r"([, \n])", TEXTS[form])
        for _ in range(dice.randint(1, 3)):
            k = dice.randrange(min(len(pieces), dice.choice((60, len(pieces)))))
            pieces[k : k + dice.choice((1, 1, 9))] = [
                dice.choice(("", "nan", "1e308", "-1", '"', "\n", ",", "joint1", "[]", "a: b"))
            ]
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            try:
                assert np.isfinite(read("".join(pieces)).positions).all()
            except vtm.InputError as error:
                assert "move.csv" in str(error)
                refused += 1
    assert refused
