"""Strata, exponential map, closed forms, symmetries and Maxwell times against reference values."""

import numpy as np
import pytest
from planners.ball_cases import REFERENCE, extremal, quaternion
from scipy.spatial.transform import Rotation

import vtm_bullet as vtm
from vtm_bullet._planners.ball.extremal import BallExtremal

ENDS = REFERENCE["extremal_end_points"]


@pytest.mark.parametrize("method", ["exp", "closed_form"])
@pytest.mark.parametrize("case", ENDS, ids=lambda case: case["stratum"])
def test_end_points(case, method):
    assert extremal(case).stratum == case["stratum"]
    end = getattr(extremal(case), method)(case["t"])
    expected = [case["x"], case["y"], *quaternion(case), case["theta"], case["c"]]
    assert np.hstack(end) == pytest.approx(expected, abs=1e-9)
    assert pytest.approx(np.array(case["R"]), abs=1e-9) == Rotation.from_quat(end.orientation).as_matrix().T


@pytest.mark.parametrize("r", [0.3, 1.0, 2.5])
@pytest.mark.parametrize("energy", [0.6, 1.0, 1.5])
@pytest.mark.parametrize("sign", [-1, 1])
def test_closed_forms_follow_the_integration_over_many_periods(r, energy, sign):
    theta0 = 7.1  # beyond one turn
    curve = BallExtremal(theta0, sign * energy * 2 * np.sqrt(r) * np.cos(theta0 / 2), r, -0.8)
    assert curve.stratum == {0.6: "C1", 1.0: "C3", 1.5: "C2"}[energy]
    # The integration falls off the separatrix in the end.
    times = np.linspace(0, 4 if curve.stratum == "C3" else 20, 41)
    for closed, integrated in zip(curve.closed_form(times), curve.exp(times), strict=True):
        assert closed == pytest.approx(integrated, abs=1e-9)


@pytest.mark.parametrize("case", ENDS[:5], ids=lambda case: case["stratum"])
def test_symmetries_move_the_end_as_tabulated(case):
    t, (qx, qy, qz, qw) = case["t"], quaternion(case)
    x, y = case["x"], case["y"]
    images = {1: [-x, -y, -qx, -qy, -qz, qw], 2: [-x, y, qx, -qy, qz, qw], 3: [x, -y, -qx, qy, -qz, qw]}
    for which, expected in images.items():
        assert np.hstack(extremal(case).reflected(which, t).exp(t)[:2]) == pytest.approx(expected, abs=1e-9)
    turned = extremal(case).rotated(np.pi / 2).exp(t)
    assert np.hstack(turned[:2]) == pytest.approx([-y, x, -qy, qx, qz, qw], abs=1e-9)


@pytest.mark.parametrize("case", REFERENCE["maxwell_times"], ids=lambda case: case["stratum"])
def test_maxwell_times_and_their_twins(case):
    curve = extremal(case)
    times = curve.maxwell_times(until=12 if case["stratum"] == "C3" else 40)
    assert times == pytest.approx((case["first_time_eps1"], case["first_time_eps2"]), abs=1e-6)

    t = min(filter(None, times))
    twin, ours = extremal(case["twin_at_earlier_time"]), curve.reflected(times.index(t) + 1, t)
    assert twin.stratum == case["twin_at_earlier_time"]["stratum"]
    assert (ours.theta0, ours.c0) == pytest.approx((twin.theta0, twin.c0), abs=1e-6)
    assert np.hstack(twin.exp(t)[:2]) == pytest.approx(np.hstack(curve.exp(t)[:2]), abs=1e-6)
    assert np.abs(twin.exp(t / 3).position - curve.exp(t / 3).position).max() > 0.01


def test_a_line_has_no_maxwell_time():
    assert BallExtremal(np.pi, 0, 2, 0).maxwell_times() == (None, None)


def test_an_extremal_can_be_beaten_past_its_maxwell_time():
    curve = extremal(REFERENCE["maxwell_times"][0])
    t = 1.01 * min(curve.maxwell_times())
    assert vtm.plan_ball(*curve.exp(t)[:2]).length < t - 1e-3


def test_bad_arguments():
    for words, call in {
        "r is -1": lambda: BallExtremal(0, 0, -1, 0),
        "at least 0": lambda: BallExtremal(0, 1, 1, 0).exp([1, -1]),
        "1, 2 or 3": lambda: BallExtremal(0, 1, 1, 0).reflected(4, 1),
    }.items():
        with pytest.raises(vtm.InputError, match=words):
            call()
