"""The search in study files, on the command line and in the report."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from estop.cases import LEVER
from search.studies import searched

import vtm_bullet as vtm
from vtm_bullet._cli.main import main
from vtm_bullet._estop.search.variables import variables

HEAD = """model: lever.urdf
reaction_time: 20 ms
categories: [0]
table: false
joints: {axis: {brake: {torque: 70 Nm, delay: 30 ms}}}
search:
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "vary: {position.axes: [0, 1]}",
            'not an input that a search can vary. Did you mean "position.axis"',
        ),
        ("vary: {payload.mass: [0, 1]}", "not an input that a search can vary"),
        ("vary: {joints.axis.drive_torque: [1, 2]}", "not an input that a search can vary"),
        ("vary: {position.axis: [0, 1 m]}", "a length. Give an angle"),
        ("vary: {position.*: [0, 4]}", "goes too far: position.axis is 4 rad, outside the joint's limits"),
        ("vary: {joints.*.delay: [-1 ms, 1 ms]}", "goes too far: joints.axis.brake.delay is -0.001"),
        ("vary: {reaction_time: [0, 2 s]}", "goes too far: duration"),
        ("vary: {joints.*.friction: [80%, 120%]}", "has no width"),
        ("vary: {position.axis: 0, velocity.axis: 1}", "nothing to search"),
        ("vary: {position.axis: [0, 1, 2]}", "has 3 values"),
        ("vary: {position.axis: [0, .nan]}", "not a finite number"),
        ("vary: {reaction_time: {range: [0, 1 ms], mean: 0}}", "means nothing for a uniform"),
        ("vary: {reaction_time: {range: [0, 1 ms], distribution: normal, mean: 0}}", "deviation is missing"),
        ("vary: {reaction_time: {range: [0, 1 ms], distribution: triangular, mode: 1}}", "within 0 to 0.001"),
        ("vary: {reaction_time: {distribution: normal, mean: 0, deviation: 1}}", "range is missing"),
        ("samples: 0", "from 1 to"),
        ("driven_samples: 10", "not searched"),
        ("categories: [1]", "not among the study's categories"),
        ("confidence: 95", "from 0.5 to"),
    ],
)
def test_a_bad_search_is_refused_at_its_line(tmp_path, capsys, text, message):
    (tmp_path / "lever.urdf").write_text(LEVER)
    (tmp_path / "study.yaml").write_text(f"{HEAD}  {text}\n")
    assert main(["estop", str(tmp_path / "study.yaml")]) == 2
    error = capsys.readouterr().err
    assert message in error and "study.yaml:7:" in error


def test_what_is_not_named_takes_every_pose_and_speed(tmp_path):
    ranges = [(each.key, each.low, each.high) for each in variables(searched(tmp_path, {}))]
    assert ranges == [("position.axis", -3, 3), ("velocity.axis", -2, 2)]


def test_printing_and_report(tmp_path, capsys):
    name = "<b>$x$"
    vary = {"position.*": [-1, 1], "joints.*.brake.torque": ["80 %", "120 %"]}
    joints = {name: {"brake": {"torque": 70.0}}}
    urdf = LEVER.replace('"axis"', '"&lt;b>$x$"')
    searched(tmp_path, vary, urdf=urdf, joints=joints, limits={"distance": 0.1}).save(tmp_path / "study.yaml")
    out = tmp_path / "out"
    assert main(["estop", str(tmp_path / "study.yaml"), "--out", str(out), "--export", "worst"]) == 1
    assert {file.name for file in out.iterdir()} == {"report.html", "results.json", "stops.csv", "worst.yaml"}

    results = json.loads((out / "results.json").read_text())
    (finding,) = results["search"]["categories"]
    failed = {check["name"]: check["failures"] for check in results["checks"] if not check["passed"]}
    assert failed["search"] == finding["failing"]["count"] > 0 and "distance" in failed
    printed, page = capsys.readouterr().out, (out / "report.html").read_text()
    for text in (printed, page):
        assert f"highest speed that meets the limits is {finding['highest_speed']:.0%}" in text
        assert f"{int(1e3 * finding['odds']['distance']['worst']) + 1} mm" in text and "FAIL" in text
    assert f"Failing depends most on velocity.{name}" in printed
    assert f"variance: velocity.{name}" in printed
    assert name not in page and "velocity.&lt;b&gt;$x$" in page
    rows = csv.DictReader((out / "stops.csv").read_text().splitlines())
    assert [row["id"] for row in rows] == list(finding["worst"].values())


def test_the_manuals_commands(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "worst-case.md").read_text()
    monkeypatch.chdir(tmp_path)
    first, printed = re.findall(r"```(?:sh|text)\n(.*?)```", manual, re.DOTALL)[:2]
    for line in first.splitlines():
        assert main(shlex.split(line)[1:]) == 0
    shown = capsys.readouterr().out
    # Another processor may take another way up the same hill.
    travel = [int(re.search(r"Travel .* (\d+) mm +c0-search", text)[1]) for text in (shown, printed)]
    assert travel[0] == pytest.approx(travel[1], rel=0.01)
    section = re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]
    assert section in vtm.Study.load("arm_worst_case").source.read_text()
