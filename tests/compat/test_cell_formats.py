"""The keys of a cell, and the results that they give. Add files; never edit these."""

import json
from pathlib import Path

import pytest
from compat.test_estop_formats import assert_holds

import vtm_bullet as vtm
from vtm_bullet._estop.report.summary import summary
from vtm_bullet._estop.study.keys import content

FOLDER = Path(__file__).with_name("cell")


def test_a_cell_with_every_key():
    new = json.loads(json.dumps(summary(vtm.estop(FOLDER / "every_key.yaml", progress=False))))
    assert_holds(new, json.loads((FOLDER / "results.json").read_text()))


@pytest.mark.parametrize("name", ["every_key.yaml", "loads.yaml", "stated.yaml"])
def test_a_cell_is_saved_whole(tmp_path, name):
    study = vtm.Study.load(FOLDER / name)
    study.save(tmp_path / name)
    again = vtm.Study.load(tmp_path / name)
    texts = (
        json.dumps(content(x, defaults=True), default=lambda path: str(path.resolve()))
        for x in (study, again)
    )
    assert next(texts) == next(texts)


def test_a_rigid_position_and_an_up_axis():
    study = vtm.Study.load(FOLDER / "stated.yaml")
    found = study.joints["latch"].position, study.program.keep_out["ramp"].up, [*study.accept]
    assert found == ((0, 0.01), "y", ["untried"])


def test_loads_by_the_clock():
    study = vtm.Study.load(FOLDER / "loads.yaml")
    (change,) = study.program.loads
    assert (change.at, change.load, change.shape[0].radius, study.search.failed_brakes) == (
        0.4,
        0.25,
        0.06,
        "report",
    )
