"""The keys for ramps, doubts and motion files, and the results that they give. Add files; never edit these."""

import json
from pathlib import Path

import pytest
from compat.test_estop_formats import assert_holds

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

FOLDER = Path(__file__).with_name("verdict")


def without_words(result):
    """Messages may be put better, so only their presence counts."""
    if isinstance(result, list):
        return [without_words(each) for each in result]
    if not isinstance(result, dict):
        return result
    loose = ("message", "notes", "extrapolated", "vtm_bullet", "table")
    return {key: type(each) if key in loose else without_words(each) for key, each in result.items()}


def test_study_with_every_key():
    result = vtm.estop(FOLDER / "every_key.yaml", progress=False)
    # 2 kg m² at 2 rad/s: 20 Nm stop it in 0.2 s, and the drive takes its joint's ramp.
    assert [row.time for row in result.stops] == pytest.approx([0.02 + 0.2 + 0.05, 0.02 + 0.3 + 0.1])
    assert result.study.program.trajectory.positions[-1] == pytest.approx([0.5])


def test_verdict_in_the_results(capsys):
    assert main(["estop", str(FOLDER / "every_key.yaml"), "--json"]) == 1
    old = json.loads((FOLDER / "verdict.json").read_text())
    assert_holds(without_words(json.loads(capsys.readouterr().out)), without_words(old))


def test_fit_to_a_published_table(capsys):
    assert (
        main(["fit", str(FOLDER / "every_key.yaml"), "--published", str(FOLDER / "maker.csv"), "--json"]) == 0
    )
    old = json.loads((FOLDER / "fit.json").read_text())
    assert_holds(without_words(json.loads(capsys.readouterr().out)), without_words(old))


def test_a_fitted_study_keeps_the_record_of_its_fit():
    study = vtm.Study.load(FOLDER / "fitted.yaml")
    assert (study.published.table, study.published.sparse) == ("maker.csv", ("swing",))
    edited = study.with_values({"program": None, "limits": {}, "joints.swing.friction": 5})
    assert [doubt.key for doubt in vtm.estop(edited, progress=False).doubts] == ["joints.swing.friction"]


def test_scenario_with_every_key():
    result = vtm.simulate(vtm.Scenario.load(FOLDER / "scenario.yaml"), engine="standalone")
    assert result.position[-1] == pytest.approx([1.0])
