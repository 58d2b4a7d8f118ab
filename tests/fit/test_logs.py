"""Logs as people save them, stops within them, and refusals."""

import random
import re
import warnings

import numpy as np
import pytest
from fit.bench import LIFTS, ROOT, TURNS, coverage, record, robot, simulated

import vtm_bullet as vtm
from vtm_bullet._estop.calibration.logs import read_log
from vtm_bullet._estop.calibration.recorded import find_stops

LOGS = ROOT / "tests" / "compat" / "logs"
LAYOUTS = ("plain", "rtde", "ros", "topics")
ARM = vtm.Study.load("arm_stopping_table")


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "log.csv").write_bytes(text.encode(encoding))
    return tmp_path / "log.csv"


def edited(tmp_path, name, change):
    """Return a copy of a layout's log, whose rows of cells `change` has changed."""
    delimiter = " " if name == "rtde" else ","
    rows = [line.split(delimiter) for line in (LOGS / f"{name}.csv").read_text().splitlines()]
    return saved(tmp_path, "\n".join(delimiter.join(row) for row in change(rows)) + "\n")


def column(k, change):
    return lambda rows: [
        rows[0],
        *([*row[:k], str(change(row[k], n)), *row[k + 1 :]] for n, row in enumerate(rows[1:])),
    ]


def european(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", re.sub("[, ]", ";", text))


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: re.sub("[, ]", "\t", text), "utf-16"),
        (lambda text: "Prüfung\n\n" + text.replace("\n", "\n\n", 5), "cp1252"),
        (lambda text: text[: text.index("\n")].upper() + text[text.index("\n") :], "utf-8"),
        (european, "utf-8"),
    ],
)
def test_variants_give_the_clean_result(tmp_path, name, change, encoding):
    clean = read_log(LOGS / f"{name}.csv", ARM, {})
    log = read_log(saved(tmp_path, change(clean.file.read_text()), encoding), ARM, {})
    for part in ("time", "position", "signal"):
        assert np.array_equal(getattr(log, part), getattr(clean, part))


def test_ros_rows_are_matched_by_their_own_names(tmp_path):
    def mixed(rows):
        for row in rows[1::2]:
            row[4], row[5], row[10], row[11] = row[5], row[4], row[11], row[10]
        gripper = [*rows[9][:4], *["finger"] * 6, *["9"] * 6]
        return [*rows[:10], gripper, *rows[10:]]

    log = read_log(edited(tmp_path, "ros", mixed), ARM, {})
    assert np.array_equal(log.position, read_log(LOGS / "ros.csv", ARM, {}).position)


def test_ros_without_stamps_uses_the_time_of_arrival(tmp_path):
    log = read_log(edited(tmp_path, "ros", column(2, lambda *_: 0)), ARM, {})
    assert log.time == pytest.approx(0.008 * np.arange(len(log.time)), abs=0.003)


@pytest.mark.parametrize(
    "change",
    [
        lambda cell, _: 1 - int(cell),
        lambda cell, _: ("FALSE", "TRUE")[int(cell)],
        lambda cell, n: 0 if n in (20, 22) or n > 45 else cell,  # It bounces, and is reset at rest.
    ],
)
def test_the_signal_may_be_wired_either_way_and_bounce(tmp_path, change):
    (stop,) = find_stops(read_log(edited(tmp_path, "plain", column(7, change)), ARM, {}))
    assert stop.signal == pytest.approx((0.128, 0.136))


def test_every_stop_of_a_log_is_found(study, tmp_path):
    stops = find_stops(read_log(record(tmp_path / "a.csv", robot(study), TURNS + LIFTS), study, {}))
    assert [stop.signal[1] for stop in stops] == pytest.approx(10 * np.arange(6) + 0.248)


def test_without_a_signal_the_last_slowing_counts_and_not_an_earlier_one(study, tmp_path):
    t = np.arange(0, 3, 0.008)
    speed = np.interp(t, [0.1, 0.4, 0.6, 0.9, 2, 2.15], [0, 2.5, 2.5, 1, 1, 0])
    q = np.column_stack([0.008 * np.cumsum(speed) - 1.5, 0 * t])
    log = saved(tmp_path, simulated.csv_text([(t, q, t > 9)], coverage.JOINTS, signal=False))
    (stop,) = find_stops(read_log(log, study, {}))
    assert stop.slowing == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "plain",
            column(2, lambda cell, _: np.degrees(float(cell))),
            r":2: joint2 is at .* \"joint2 \[deg\]\"",
        ),
        (
            "plain",
            column(0, lambda cell, _: 1e3 * float(cell)),
            r':1: the samples are 8 s apart.*"time \[ms\]"',
        ),
        ("plain", column(4, lambda cell, n: 3 if n == 9 else cell), ":11: joint4 moves at"),
        ("plain", column(3, lambda cell, n: "?" if n == 9 else cell), ':11: "joint3" is "\\?"'),
        ("plain", column(2, lambda cell, n: "" if 8 < n < 30 else cell), ":11: joint2 is empty here"),
        ("plain", column(7, lambda _, n: n // 20), ':22: "signal" has more than two levels'),
        ("plain", column(7, lambda *_: 0), "no stop was found"),
        ("plain", column(0, lambda cell, n: float(cell) + (n > 20)), ":23: 1.008 s of a stop are missing"),
        ("plain", lambda rows: rows[:30], ":30: the log ends before the arm is at rest"),
        ("plain", lambda rows: rows[:1] + rows[15:], ":5: the stop comes 3 samples into the log"),
        ("plain", lambda rows: rows[:5], "only 4 rows"),
        ("plain", lambda rows: [row[1:] for row in rows], "--column time=TITLE"),
        ("rtde", lambda rows: [row[:3] + row[4:] for row in rows], "--column joint3=TITLE"),
        ("ros", column(2, lambda *_: "1.7E+18"), ":3: the time is not later"),
        ("ros", column(4, lambda *_: "arm_joint3"), 'no row names the joint "joint3".*Did you mean'),
    ],
)
def test_faulty_logs_are_refused_at_their_line(tmp_path, name, change, message):
    with pytest.raises(vtm.InputError, match=message):
        vtm.fit(ARM, edited(tmp_path, name, change))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"logs": []}, "logs is empty"),
        ({"logs": 3}, "logs is 3"),
        ({"study": None}, "study is None"),
        ({"check": LOGS / "plain.csv"}, "given twice"),
        ({"check": LOGS / "rtde.csv"}, "a copy of the one at"),
        ({"columns": {"jiont1": "A1"}}, 'Did you mean "joint1"'),
        ({"columns": {"joint1": "A1"}}, 'no column "A1"'),
        ({"columns": {"joint1": "joint2"}}, "joint1 and joint2 are both"),
        ({"columns": {"joint1": "joint1 [mm]"}}, "a length"),
        ({"load": 2}, "from 0 to 1"),
        ({"load": {"other.csv": 0.5}}, "not a log"),
        ({"study": ARM.with_values({"payload": None}), "load": 0.5}, "the study has none"),
        ({"study": ARM.with_values({"joints.joint2.motor_brake.torque": 0})}, "Give a rough one"),
    ],
)
def test_faulty_arguments_are_refused(options, message):
    with pytest.raises(vtm.InputError, match=message):
        vtm.fit(**{"study": ARM, "logs": LOGS / "plain.csv"} | options)


def mutated(text, dice):
    pieces = re.split(r"([, \n])", text)
    words = (
        "",
        "nan",
        "1e308",
        "-1e308",
        "0",
        "1",
        "-1",
        "0.5",
        "1e-320",
        '"',
        "\n",
        ",",
        "joint1",
        "time",
        "[deg]",
    )
    for _ in range(dice.randint(1, 3)):
        k = dice.randrange(40 if dice.random() < 0.2 else len(pieces)) % len(pieces)
        span = dice.choice((1, 1, 1, 16, 160))
        pieces[k : k + span] = dice.choice(
            ([dice.choice(words)], pieces[k : k + span] * 2, [dice.choice(pieces)])
        )
    return "".join(pieces)


def outcomes(text, count, tmp_path, use):
    dice, refused = random.Random(7), 0
    for _ in range(count):
        path = saved(tmp_path, mutated(text, dice))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", vtm.ModelWarning)
            try:
                use(path)
            except vtm.InputError as error:
                assert path.name in str(error)
                refused += 1
    return refused


@pytest.mark.parametrize("name", LAYOUTS)
def test_mutated_logs_are_read_or_refused(tmp_path, name):
    text = (LOGS / f"{name}.csv").read_text()
    assert 0 < outcomes(text, 100, tmp_path, lambda path: find_stops(read_log(path, ARM, {}))) < 100


def test_mutated_logs_are_fitted_or_refused(study, tmp_path):
    text = record(tmp_path / "a.csv", robot(study), LIFTS[:1]).read_text()
    assert 0 < outcomes(text, 15, tmp_path, lambda path: vtm.fit(study, path)) < 15
