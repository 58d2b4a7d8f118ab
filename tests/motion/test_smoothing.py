"""`smooth: auto`, against the programs from which the noisy rows were made."""

import math
import re

import numpy as np
import pytest
from estop.cases import lever, run, write_trajectory
from motion.moves import KINDS, curve, notes, program, rows, through

STEP = math.radians(0.01)
SPOILT = {
    "noise": lambda t, q, rng: (t, q + rng.normal(0, 5e-5, len(t))),
    "rounding": lambda t, q, rng: (t, (q / STEP).round() * STEP),
    "jitter": lambda t, q, rng: (t + rng.uniform(-0.4, 0.4, len(t)) * (t[1] - t[0]), q.round(6)),
}


def two_moves(kind):
    return program((kind, 2, 1.2, 0.3, 1.0), (kind, -2, 1.2, 0.4, 0.5), lead=0.5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", SPOILT)
@pytest.mark.parametrize("period", [0.002, 0.008])
def test_peak_speeds_and_waits_are_kept(kind, fault, period):
    motion = two_moves(kind)
    t = rows(motion, period, 0.3)
    trajectory = through(*SPOILT[fault](t, motion(t), np.random.default_rng(1)), smooth="auto")
    times, position, speed, acceleration = curve(trajectory)
    times += t[0]
    # A triangle's peak is a corner, which any smoother rounds.
    assert [speed.max(), -speed.min()] == pytest.approx([2, 2], rel=0.015 if kind == "triangle" else 0.01)
    assert position == pytest.approx(motion(times), abs=1e-3)
    assert not speed[(times > 1.73) & (times < 2.67)].any()
    assert np.abs(acceleration).max() < 1.6 * np.abs(motion(times, 2)).max()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("period", [0.001, 0.02, 0.1])
def test_a_clean_program_is_left_alone(kind, period):
    t = rows(two_moves(kind), period, 0.3)
    q = two_moves(kind)(t).round(6)
    trajectory = through(t, q, smooth="auto")
    assert (trajectory.positions[:, 0] == q).all() and (trajectory.times == t - t[0]).all()
    assert "changed nothing" in notes(trajectory)


def test_the_note_says_what_changed():
    motion = two_moves("minimum jerk")
    t = rows(motion, 0.002)
    q = motion(t) + np.random.default_rng(0).normal(0, 1e-4, len(t))
    trajectory = through(t, q, smooth="auto")
    said = re.search(r"by (\S+)°, from (\S+)°/s to (\S+)°/s", notes(trajectory)).groups()
    right = np.abs(trajectory.positions[:, 0] - q).max(), np.abs(np.diff(q)).max() / 0.002, 2
    assert [float(each) for each in said] == pytest.approx(np.degrees(right), rel=0.005)


def test_jitter_with_lost_rows_and_a_gap_in_a_noisy_wait():
    motion, rng = two_moves("s-curve"), np.random.default_rng(2)
    t = rows(motion, 0.004)
    t = t[(rng.random(len(t)) > 0.03) & ((t < 2) | (t > 2.4))]
    stamps = t + rng.uniform(-4e-4, 4e-4, len(t)) + 300 * (t > 2.2)
    trajectory = through(stamps, motion(t) + rng.normal(0, 2e-5, len(t)), smooth="auto")
    times, _, speed, _ = curve(trajectory, step=0.005)
    assert np.abs(speed).max() == pytest.approx(2, rel=0.01)
    assert not speed[(times > 1.8) & (times < 302.6)].any()


def test_a_driven_stop_from_rounded_rows(tmp_path):
    motion = program(("minimum jerk", 1.8, 1.5, 0, 0.1), lead=0.1)
    t = rows(motion, 0.002)

    def study(q, smooth):
        named = {"file": write_trajectory(tmp_path / "p.csv", t, {"axis": q}), "smooth": smooth}
        settings = {"trajectory": named, "every": 0.8, "failed_brakes": "skip"}
        return run(lever(tmp_path, table=False, categories=[1], ramp_time=0.01, program=settings))

    rounded = (motion(t) / STEP).round() * STEP
    right, smoothed = study(motion(t), "none"), study(rounded, "auto")
    assert smoothed.worst.tool_travel == pytest.approx(right.worst.tool_travel, rel=0.01)
    assert not [doubt for doubt in smoothed.doubts if doubt.kind == "sampling"]
    assert any(note.startswith("smooth: auto took out") for note in smoothed.notes)
