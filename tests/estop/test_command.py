"""The command, its report, the bundled studies and the guide."""

import base64
import csv
import hashlib
import json
import math
import re
import shutil
import xml.etree.ElementTree as ET
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from estop.cases import LEVER, LOCKED, ONE_ROW, failing, files_in, lever, run, swing, write_trajectory
from files.samples import command

import vtm_bullet as vtm

ROOT = Path(__file__).parents[2]


class Page(HTMLParser):
    """A report's text, elements and pictures."""

    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.addresses = "", Counter(), []
        self.feed(path.read_text(encoding="utf-8"))
        images = (each.partition(",")[2] for each in self.addresses if each.startswith("data:"))
        self.pictures = ["".join(ET.fromstring(base64.b64decode(each)).itertext()) for each in images]

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_bundled_table_its_report_and_its_exports(tmp_path, capfd):
    ids = ["c0-joint2-e100-l66-s100", "c1-joint3-e66-l100-s66", "c2-joint1-e33-l33-s33"]
    exports = [word for each in ids for word in ("--export", each)]
    status, out, _ = command(capfd, "estop", "arm_stopping_table", "--json", "--out", tmp_path, *exports)
    result = json.loads(out)
    assert (status, result["passed"]) == (0, True)
    assert result == json.loads((tmp_path / "results.json").read_text())
    rows = {row["id"]: row for row in result["stops"]}
    keys = ("category", "joint", "speed", "load", "extension")
    assert len({tuple(row[key] for key in keys) for row in rows.values()}) == len(result["stops"]) == 243
    assert all(0 < row["angle"] < 1 and 0 < row["time"] <= row["rest_time"] for row in rows.values())
    with (tmp_path / "stops.csv").open() as file:
        assert [float(row["angle"]) for row in csv.DictReader(file)] == [
            row["angle"] for row in rows.values()
        ]

    page = Page(tmp_path / "report.html")
    assert page.text.index("PASS") < page.text.index("Worst case") < page.text.index("Category 0, joint1\n")
    assert len(page.pictures) == 4
    # Folded, the shoulder turns farther one way, and the tool goes farther the other.
    back = {row["id"]: row for row in result["other_direction"]}["c0-joint2-e33-l100-s33-back"]
    paths = [math.ceil(1e3 * row["tool_travel"]) for row in (rows["c0-joint2-e33-l100-s33"], back)]
    assert "{} ({})".format(*paths) in page.text
    assert result["tool"] == "link6" and "The tool point is on the link link6" in page.text
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert hashlib.sha256((ROOT / "urdf/rx130l_like.urdf").read_bytes()).hexdigest() in page.text

    for name in ids:
        row, scenario = rows[name], vtm.Scenario.load(tmp_path / f"{name}.yaml")
        again = vtm.simulate(scenario, engine="pybullet")
        angle = again.position[:, again.joints.index(row["joint"])]
        assert (abs(angle[-1] - angle[0]), again.rest_time) == pytest.approx(
            (row["angle"], row["rest_time"]), abs=1e-8
        )
        assert again.absorbed == pytest.approx(row["brake_energy"], abs=1e-5)


def test_the_bundled_program_passes():
    study = vtm.Study.load("arm_program_stops")
    found = run(study.with_values({"program.failed_brakes": "skip"}))
    assert found.passed
    assert 1.0 < found.worst.trigger < 1.4  # The base is fastest at 1.2 s.


def test_init_writes_a_study_that_is_refused_until_it_is_filled_in(tmp_path, capfd):
    robot, file = tmp_path / "my lever.urdf", tmp_path / "new" / "study.yaml"
    robot.write_text(LEVER.replace('"axis"', '"axis: #1"'))
    assert command(capfd, "estop", "--init", robot, file)[0] == 0
    text = file.read_text()
    status, _, error = command(capfd, "estop", file)
    assert status == 2
    assert re.search(r'study.yaml:\d+:\d+: payload.mass is "\?"', error)
    assert command(capfd, "estop", "--init", robot, file)[0] == 2
    assert file.read_text() == text

    # Every optional line is valid once its # is taken away.
    write_trajectory(file.with_name("program.csv"), np.arange(4.0), {"axis: #1": np.zeros(4)})
    file.write_text(re.sub(r"(?m)^( *)# (?=[a-z_]+:| )", r"\1", text.replace('"?"', "0.1")))
    study = vtm.Study.load(file)
    assert study.joints["axis: #1"].speed == pytest.approx(2.0, rel=1e-5)
    assert study.joints["axis: #1"].motor_brake.speed_curve
    assert study.program.keep_out and study.separation and study.limits.time and study.table.poses


def test_exit_statuses_and_a_failed_run_keeps_the_report(tmp_path, capfd):
    file, out = tmp_path / "study.yaml", tmp_path / "out"
    lever(tmp_path, categories=[0], limits={"distance": 0.1}).save(file)
    status, text, _ = command(capfd, "estop", file, "--out", out)
    assert (status, "FAIL" in text) == (1, True)
    before = (out / "report.html").read_text()
    assert "✗" in before
    status, _, error = command(capfd, "estop", file, "--export", "c0-axis-e100-l100-s10")
    assert (status, 'Did you mean "c0-axis-e100-l100-s100"' in error) == (2, True)
    file.write_text("joints: [")
    assert command(capfd, "estop", file, "--out", out)[0] == command(capfd, "estop")[0] == 2
    assert (out / "report.html").read_text() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--out file/report", "file is not a folder"),
        ("--out taken", "stops.csv cannot be written"),
        ("--export worst", "worst.yaml cannot be written"),
        (f"--out report --export {'x' * 300}", "xx.yaml cannot be written"),
        ("--checkpoint file/chunks", "file is not a folder"),
    ],
)
def test_an_unusable_output_is_found_before_the_stops(tmp_path, monkeypatch, capfd, words, message):
    monkeypatch.chdir(tmp_path)
    # Were the stops begun, they would be refused for this extension.
    lever(tmp_path, table={"extensions": [0.5]}, search={}).save("study.yaml")
    Path("file").touch()
    Path("taken/stops.csv").mkdir(parents=True)
    Path("worst.yaml").mkdir()
    before = files_in(tmp_path)
    assert "fold the arm" in command(capfd, "estop", "study.yaml", "--out", "report")[2]
    status, _, error = command(capfd, "estop", "study.yaml", *words.split())
    assert (status, message in error) == (2, True), error
    assert files_in(tmp_path) == before


def test_a_failed_write_leaves_the_earlier_report_whole(tmp_path, capfd):
    file, out = tmp_path / "study.yaml", tmp_path / "out"
    words = ("estop", file, "--out", out, "--export", "worst")
    lever(tmp_path, categories=[0]).save(file)
    assert command(capfd, *words)[0] == 0
    before = files_in(out)
    lever(tmp_path, categories=[0], reaction_time=0.05).save(file)
    for name, error in (("stops.csv", LOCKED), ("worst.yaml", LOCKED), ("results.json", KeyboardInterrupt())):
        with failing(name, error):
            assert command(capfd, *words)[0] not in (0, 1)
        assert files_in(out) == before
    # A mistyped id does not cost the report.
    assert command(capfd, *words, "--export", "wurst")[0] == 2
    assert files_in(out).keys() == before.keys() and not files_in(out).items() & before.items()


def test_an_error_in_a_run_names_the_study_and_the_stop():
    table = ONE_ROW | {"joints": ["joint2"], "speeds": [1e-9, 1], "poses": [{"position": {"joint3": 1}}]}
    model, joints = vtm.Model.from_urdf("pendulum_3r"), {"joint2": {"speed": 1e9}}
    study = vtm.Study(model, reaction_time=0, joints=joints, categories=[0], table=table)
    with pytest.raises(vtm.SimulationError, match=r"^The study: stop c0-joint2-e100-l100-s100: At "):
        run(study)


def test_names_stay_text_and_flagged_stops_get_no_number(tmp_path):
    name = "=1+1 <b>$x^$</b> 軸"
    urdf = LEVER.replace('"axis"', f'"{name.replace("<", "&lt;")}"').replace("lever", "&lt;script>")
    times = np.linspace(0, 1, 5)
    program = {
        "trajectory": write_trajectory(tmp_path / "move.csv", times, {"q": times}),
        "every": 1.0,
        "keep_out": {"<i>wall": {"type": "plane", "point": (1, 0, 0), "normal": (-1, 0, 0)}},
    }
    program["trajectory"].write_text(program["trajectory"].read_text().replace("q", name), encoding="utf-8")
    joints = {name: {"brake": {"torque": 70.0}}}
    study = lever(
        tmp_path, urdf=urdf, joints=joints, categories=[0], program=program, description="<img src=x>"
    )
    page = Page(vtm.write_estop_report(run(study), tmp_path))
    assert all(
        each in page.text for each in (name, "<script>", "<i>wall", "<img src=x>", "never ends", "FAIL")
    )
    assert (page.tags["script"], page.tags["i"], page.tags["img"]) == (0, 0, 5)
    assert name in page.pictures[1]
    with (tmp_path / "stops.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["joint"] == f"'{name}"
    assert {row["tool_travel"] for row in rows if row["status"] != "rest"} == {""}


def test_the_report_says_that_ideal_locks_are_not_safe(tmp_path, capfd):
    program = {"trajectory": swing(tmp_path), "every": 1.0, "failed_brakes": "skip"}
    axis = {"brake": {"delay": 0.03}}
    study = lever(tmp_path, axis=axis, ideal_locks=True, categories=[0], table=ONE_ROW, program=program)
    found = run(study)
    assert found.stops[0].angle == pytest.approx(2 * (0.0171 + 0.03), abs=1e-8)
    text = Page(vtm.write_estop_report(found, tmp_path)).text
    assert text.index("these distances are not safe ones") < text.index("Worst case")
    assert json.loads((tmp_path / "results.json").read_text())["ideal_locks"]
    study.with_values({"program": None}).save(tmp_path / "study.yaml")
    assert "PASS with ideal locks" in command(capfd, "estop", tmp_path / "study.yaml")[1]


def test_the_reference_pages_examples(tmp_path, monkeypatch):
    page = (ROOT / "docs/estop.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    names = {}
    # One speed and load is enough to show that the calls are right.
    exec(
        blocks["python"].replace('"categories"', '"table": {"speeds": [1], "loads": [1]}, "categories"'),
        names,
    )
    assert names["result"].passed
    assert Path("report/report.html").exists()

    examples = ROOT / "vtm_bullet/examples"
    shutil.copy(examples / "arm_program.csv", "program.csv")
    Path("study.yaml").write_text((examples / "arm_stopping_table.study.yaml").read_text() + blocks["yaml"])
    assert vtm.Study.load("study.yaml").program.trajectory.source.name == "program.csv"


def test_an_export_left_from_another_run_is_pointed_out(tmp_path, capfd):
    lever(tmp_path).save(tmp_path / "study.yaml")
    words = ("estop", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert "earlier run" not in command(capfd, *words, "--export", "worst")[2]
    assert "worst.yaml is left from an earlier run" in command(capfd, *words)[2]


def test_init_for_the_makers_table_asks_for_no_brake(capfd, tmp_path):
    study = tmp_path / "study.yaml"
    assert command(capfd, "estop", "--init", "rx130l_like", study, "--for-published")[0] == 0
    text = study.read_text()
    for blank, value in (('mass: "?"', "10 kg"), ('reaction_time: "?"', "20 ms"), ('["?"]', "1")):
        text = text.replace(blank, blank.replace('"?"', value))
    study.write_text(text)
    assert vtm.Study.load(study).strict and not any(
        axis.motor_brake for axis in vtm.Study.load(study).joints.values()
    )
    status, _, message = command(capfd, "estop", study, "--for-published")
    assert status == 2 and "only goes with --init" in message
