"""The makers' own tables, through the script behind the validation page."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from estop.cases import run
from oracle.robots import UR5
from published.levers import TABLES

import vtm_bullet as vtm
from vtm_bullet import fit_published

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts/validate-published"))


@pytest.mark.parametrize("robot", ["UR5", "UR3"])
def test_the_ur_rows_are_covered_closely_from_the_urdf_and_the_payload_alone(robot, tmp_path):
    fit = fit_published(SCRIPT["study_of"](robot, SCRIPT["UR"]), TABLES / f"{robot.lower()}.csv")
    fit.study.with_values({"table.loads": [1], "table.extensions": [1]}).save(tmp_path / "fitted.yaml")
    validation = run(tmp_path / "fitted.yaml")
    rows = {row.id: row for row in validation.stops}
    assert validation.passed and len(fit.stops) == 3
    for stop in fit.stops:
        assert stop.angle <= rows[stop.id].angle <= 1.01 * stop.angle and stop.time <= rows[stop.id].time
    assert fit.study.joints["elbow_joint"].speed == pytest.approx(np.radians(183))
    assert fit.study.sources["joints.wrist_1_joint.brake.torque"] == "assumed"


@pytest.fixture(scope="module")
def techman():
    """The UR5 stands in for the TM5-700. Its drives are strong and it has one pose, since only the ramps count."""
    model = vtm.Model.from_urdf(UR5)
    joints = {name: {"speed": np.pi, "drive_torque": 300, "brake": {"torque": 150}} for name in model.joints}
    settings = {"reaction_time": 0, "categories": [1], "table": {"poses": [{"position": {}}]}, "step": 0.004}
    study = vtm.Study(model, joints=joints, payload=vtm.Payload("tool0", mass=6), **settings)
    return study, fit_published(study, TABLES / "tm5_700.csv")


def test_techmans_rows_are_covered_and_the_other_axes_get_the_longest_figures(techman):
    _, fit = techman
    assert fit.passed and len(fit.stops) == 27
    assert fit.study.ramp_time == max(axis.ramp_time or 0 for axis in fit.study.joints.values())
    ramps = [
        2 * stop.angle / (stop.speed * np.pi) for stop in fit.stops if stop.joint == "shoulder_lift_joint"
    ]
    assert max(ramps) == pytest.approx(2 * 31.10 / 180)
    # Four digits are written.
    assert fit.study.ramp_time == pytest.approx(1.005 * (max(ramps) + np.ptp(ramps) / 9), rel=1e-3)
    assert {fit.study.sources[key] for key in ("ramp_time", "settling_time.1")} == {"assumed"}
    assert not any(axis.deceleration for axis in fit.study.joints.values())
    assert "Category 1, wrist_1_joint, wrist_2_joint, wrist_3_joint: every stop." in fit.extrapolated
    assert any(each.endswith("elbow_joint: load 33%, 66%.") for each in fit.extrapolated)


def test_techmans_rows_at_two_extensions_predict_those_at_the_third(techman):
    study, whole = techman
    shares = np.vstack(
        [
            SCRIPT["predicted"](study, whole, k)
            for k in SCRIPT["splits"]("TM5-700", whole.stops)["two extensions"]
        ]
    )
    assert len(shares) == 27 and np.median(np.abs(shares[:, 0])) < 0.15
    assert shares[:, 1].min() > -0.05
    # The one miss: at full speed and reach the elbow goes 28.80°, where its other rows give at most 9.28° / 33%.
    worst, second = np.sort(shares[:, 0])[:2]
    seen = [
        np.degrees(s.angle) / s.speed for s in whole.stops if s.joint == "elbow_joint" and s.extension < 1
    ]
    assert max(seen) == pytest.approx(9.28 / 0.33)
    assert (
        worst == pytest.approx(1.005 * (max(seen) + np.ptp(seen) / 6) / 28.80 - 1, abs=1e-3)
        and second > -0.01
    )
