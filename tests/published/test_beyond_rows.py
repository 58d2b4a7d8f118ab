"""A fitted study knows where it goes beyond the maker's rows. The rows here are made up."""

import numpy as np
import pytest
from estop.cases import lever, run, write_trajectory
from estop.test_carriers import carried

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

BRAKED, DRIVEN = "STOP 0,A1,30,500", "1,J1,25,500"


def fitted(folder, study, *rows):
    (folder / "maker.csv").write_text("\n".join(["category,joint,angle [deg],time [ms]", *rows]))
    study.save(folder / "study.yaml")
    assert (
        main(
            [
                "fit",
                str(folder / "study.yaml"),
                "--published",
                str(folder / "maker.csv"),
                "--out",
                str(folder),
            ]
        )
        == 0
    )
    return vtm.Study.load(folder / "fitted.yaml")


def bare(folder, **settings):
    return lever(folder, **{"joints": {}, "categories": [0, 1]} | settings)


def doubted(study, changes=None):
    found = run(study.with_values(changes or {})).doubts
    assert {doubt.kind for doubt in found} <= {"extrapolated"}
    return " ".join(doubt.message for doubt in found)


def test_the_report_says_what_is_only_extrapolated(tmp_path):
    result = run(fitted(tmp_path, bare(tmp_path), BRAKED, DRIVEN))
    assert result.verdict == "pass"
    assert any("fitted to maker.csv" in note and "Category 2: every stop." in note for note in result.notes)


def test_a_brake_that_no_row_fixes_is_doubted_until_it_is_given(tmp_path):
    study = fitted(tmp_path, bare(tmp_path), DRIVEN)
    assert "no row for the brake of axis" in doubted(study)
    assert not doubted(study, {"categories": [1]}) and not doubted(study, {"joints.axis.brake.torque": 70})


def test_one_braked_row_does_not_vouch_for_lighter_or_slower_stops(tmp_path):
    t = np.arange(51) / 100
    program = {"trajectory": write_trajectory(tmp_path / "p.csv", t, {"axis": t}), "failed_brakes": "skip"}
    sparse, known = (
        fitted(tmp_path, bare(tmp_path), BRAKED, DRIVEN),
        fitted(tmp_path, lever(tmp_path), BRAKED, DRIVEN),
    )
    for changes in ({"payload.mass": 0.5}, {"table.speeds": [0.3]}, {"program": program}):
        assert "cannot tell a brake from its delay or its rotor" in doubted(sparse, changes)
        assert not doubted(known, changes)


@pytest.mark.parametrize(
    ("key", "shorter", "longer"),
    [
        ("joints.axis.friction", 5, 0),
        ("reaction_time", 0, 0.03),
        ("joints.axis.ramp_time", 0.2, 0.6),
        ("joints.axis.brake.torque", 200, 10),
        ("joints.axis.settling_time", 0, 0.9),
    ],
)
def test_an_edit_that_shortens_the_stops_is_doubted_unless_measured(tmp_path, key, shorter, longer):
    study = fitted(tmp_path, bare(tmp_path), BRAKED, DRIVEN)
    unmarked = {"sources": {}}
    assert key in doubted(study, {key: shorter} | unmarked) and not doubted(study, {key: longer} | unmarked)
    if "settling" not in key:
        assert not doubted(study, {key: shorter, "sources": {key: "measured"}})


def test_a_rail_keeps_its_longer_ramp_and_is_doubted(tmp_path):
    study = carried(tmp_path, bare(tmp_path, ramp_time=1.2, duration=3, categories=[1]), "base", ["0 1 0"])
    study = fitted(tmp_path, study.with_values({"table.poses": []}), DRIVEN)
    assert study.joints["slide0"].ramp_time == 1.2
    assert "no row for the ramp of slide0" in doubted(study)


def test_a_drive_is_raised_to_what_the_rows_show_unless_it_is_marked(tmp_path):
    weak = bare(tmp_path, joints={"axis": {"drive_torque": 12}}, categories=[1])
    study = fitted(tmp_path, weak, DRIVEN)
    assert run(study).worst.angle == pytest.approx(np.radians(25), rel=0.01)
    assert study.sources["joints.axis.drive_torque"] == "assumed"
    marked = fitted(
        tmp_path, weak.with_values({"sources": {"joints.axis.drive_torque": "data sheet"}}), DRIVEN
    )
    assert marked.joints["axis"].drive_torque == 12
