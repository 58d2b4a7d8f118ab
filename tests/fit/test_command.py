"""`vtm-bullet fit`, and the commands and figures that the manual gives for it."""

import json
import re
import shlex

import numpy as np
import pytest
from estop.cases import LOCKED, failing, files_in
from fit.bench import LIFTS, ROOT, record, robot, simulated, ur_stops
from PIL import Image

import vtm_bullet as vtm
from vtm_bullet._cli.main import main
from vtm_bullet._estop.study.inputs import inputs

PAGE = (ROOT / "docs" / "calibration.md").read_text(encoding="utf-8")


def test_the_bundled_example_recovers_torque_and_predicts_unused_stops(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(re.search(r"^vtm-bullet (fit arm_.*)", PAGE, re.MULTILINE)[1])) == 0
    assert "PASS" in capsys.readouterr().out
    report, study = (
        json.loads((tmp_path / "fitted/fit.json").read_text()),
        vtm.Study.load("fitted/fitted.yaml"),
    )

    torques = [100 * study.joints[f"joint{k}"].motor_brake.torque for k in (1, 2, 3)]
    assert torques == pytest.approx(simulated.ARM.torque[:3], rel=0.03)
    unused = [stop for stop in report["stops"] if not stop["used"]]
    assert [stop["joint"] for stop in unused] == ["joint1", "joint2", "joint3"]
    assert max(abs(stop["error"]) for stop in unused) < 0.05
    marked = {each.key for each in inputs(study) if each.source == "measured"}
    assert (
        marked
        == {each["key"] for each in report["estimates"] if each["status"] == "measured"}
        > {"reaction_time"}
    )

    # The written study through `estop`, against fresh MuJoCo stops in a pose that no log has.
    pose = np.radians([0, 60, 20, 0, 0, 0])
    poses = [{"position": dict(zip(study.model.joints, pose, strict=True)), "direction": "positive"}]
    table = {"speeds": [0.5, 1], "loads": [1], "extensions": [1], "poses": poses}
    rows = vtm.estop(study.with_values({"categories": [0], "table": table}), progress=False).stops
    assert len(rows) == 6
    for row in rows:
        j = study.model.joints.index(row.joint)
        _, q = simulated.stop(simulated.ARM, pose, row.speed * np.radians([150, 120, 170])[j] * np.eye(6)[j])
        assert row.angle == pytest.approx(np.abs(q[1:, j] - pose[j]).max(), rel=0.05)
    with Image.open("fitted/fit.png") as picture:
        assert picture.width > 1000


def test_a_failed_fit_exits_with_1_and_keeps_an_earlier_study(study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study.save("study.yaml")
    (tmp_path / "fitted.yaml").write_text("earlier")
    record(tmp_path / "a.csv", robot(study), LIFTS[:1])
    record(tmp_path / "$b^$.csv", robot(study), LIFTS[:1], seed=1)
    words = [
        "fit",
        "study.yaml",
        "a.csv",
        "--check",
        "$b^$.csv",
        "--load",
        "$b^$.csv=10 %",
        "--out",
        ".",
        "--json",
    ]
    assert main(words) == 1
    out, error = capsys.readouterr()
    assert "fitted.yaml is left from an earlier fit" in error
    printed = json.loads(out)
    assert printed == json.loads((tmp_path / "fit.json").read_text())
    assert [(stop["load"], stop["passed"]) for stop in printed["stops"]] == [(1, True), (0.1, False)]
    assert (tmp_path / "fitted.yaml").read_text() == "earlier" and (tmp_path / "fit.png").is_file()


def test_a_failed_write_leaves_the_earlier_fit_whole(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study.save("study.yaml")
    record(tmp_path / "a.csv", robot(study), LIFTS[:1])
    for name in ("fitted.yaml", "fit.json", "fit.png"):
        (tmp_path / name).write_text("earlier")
    before = files_in(tmp_path)
    with failing("fitted.yaml", LOCKED):
        assert main(["fit", "study.yaml", "a.csv", "--out", "."]) == 2
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.csv --column time", '--column is "time". Give KEY=TITLE'),
        ("a.csv --column lfit=A2", 'Did you mean "lift"'),
        ("a.csv --load 5kg", '--load is "5kg", a mass'),
        ("a.csv --load 1 --load 0.5", "--load is given twice"),
        ("a.csv --out .", "would be replaced by its own fit"),
        ("a.csv", "a.csv does not exist"),
        ("a.csv --out fitted.yaml/fit", "fitted.yaml is not a folder"),  # Before the log is even looked for.
    ],
)
def test_bad_options_exit_with_2(study, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    study.save("fitted.yaml")
    assert main(["fit", "fitted.yaml", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_page_holds_the_ur_comparison_as_measured():
    def figures(line):
        return [float(each) for each in re.findall(r"[-+]?[0-9]+", line.replace(".", ""))]

    page = (ROOT / "docs" / "validation.md").read_text(encoding="utf-8")
    for line in filter(figures, ur_stops.table()):
        start = re.match(r"\| UR\d \w+|\D+", line)[0]
        (stated,) = (each for each in page.splitlines() if each.startswith(start))
        assert figures(stated) == pytest.approx(figures(line), abs=1)  # A last digit may round either way.


def test_the_bundled_log_is_what_its_script_makes():
    bundled = np.loadtxt(ROOT / "vtm_bullet/examples/arm_recorded_stops.csv", delimiter=",", skiprows=2)
    _, q, _ = simulated.sampled(
        simulated.stop(simulated.ARM, *simulated.arm_starts()[0]), np.random.default_rng(0)
    )
    # Another build of MuJoCo may tip a reading over to the next encoder step.
    assert bundled[: len(q), 1:7] == pytest.approx(q, abs=1.1 * simulated.ENCODER_STEP)
