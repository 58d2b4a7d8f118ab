"""A study's search and its result, of version 1, must keep their meaning. Never edit these files."""

import json
from math import pi
from pathlib import Path

import pytest
from compat.test_estop_formats import assert_holds

import vtm_bullet as vtm
from vtm_bullet._estop.report.summary import summary
from vtm_bullet._estop.search.variables import variables

FOLDER = Path(__file__).with_name("search")


def test_search_with_every_key(tmp_path):
    study = vtm.Study.load(FOLDER / "every_key.yaml")
    found = {each.key: (each.low, each.high, *each.parameters.values()) for each in variables(study)}
    expected = {
        "position.slew": (0, 0),
        "velocity.slew": (-pi / 2, pi / 2),
        "payload.mass": (1, 5, 3, 1),
        "payload.center.x": (0, 0.05),
        "reaction_time": (0.015, 0.015),
        "joints.slew.motor_brake.torque": (1.6, 2.4, 2, 0.1),
        "joints.slew.motor_inertia": (2e-4, 8e-4, 4e-4),
        "joints.lift.brake.torque": (320, 480, 400, 20),
    }
    for key, figures in expected.items():
        assert found[key] == pytest.approx(figures), key
    study.save(tmp_path / "again.yaml")
    assert vtm.Study.load(tmp_path / "again.yaml").search == study.search


def keys(content):
    """Return the paths of all keys, which must stay even where another SciPy draws other samples."""
    if isinstance(content, list):
        return {path for each in content for path in keys(each)}
    items = content.items() if isinstance(content, dict) else ()
    return {(key, *below) for key, each in items for below in keys(each) or [()]}


def test_result():
    quick = {"categories": [0], "search.categories": [0], "search.driven_samples": None}
    study = vtm.Study.load(FOLDER / "every_key.yaml").with_values(quick)
    new = json.loads(json.dumps(summary(vtm.estop(study, progress=False))["search"]))
    old = json.loads((FOLDER / "search.json").read_text())
    assert keys(new) >= keys(old)
    assert_holds(new["variables"], old["variables"])
    for name, odds in old["categories"][0]["odds"].items():
        assert_holds(new["categories"][0]["odds"][name]["worst"], odds["worst"], name)
