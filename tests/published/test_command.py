"""`vtm-bullet fit --published`, and its page in the manual."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from estop.cases import LOCKED, failing, files_in, lever
from PIL import Image
from project.test_manual import assert_shows, blocks, commands
from published.levers import braked, ramped, table

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

FIT = ["fit", "study.yaml", "--published", "table.csv", "--out", "out"]


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lever(tmp_path).save("study.yaml")
    table(tmp_path, braked(40), ramped(0.3))


def test_the_page_shows_what_is_printed(capsys):
    for language, block in blocks("docs/published.md"):
        if language in ("yaml", "csv"):
            Path(re.match(r"# (\S+\.\w+)", block)[1]).write_text(block, encoding="utf-8")
        for words, shown in commands(block) if language == "console" else ():
            assert main(words) == 0
            assert_shows(shown, capsys.readouterr().out)
    assert vtm.Study.load("fitted/fitted.yaml").ramp_time


def test_a_fit_that_writes_nothing_does_not_import_matplotlib():
    call = f"assert main({FIT[:-2]}) == 0"
    code = f"import sys; from vtm_bullet._cli.main import main; {call}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "numba" in done.stdout.split() and "matplotlib" not in done.stdout.split()


def test_the_files_say_what_was_fitted_and_what_is_extrapolated(capsys):
    name = "a\nramp_time: 0 $x^$.csv"
    shutil.move("table.csv", name)
    assert main(["fit", "--published", name, "study.yaml", "--out", "a/b", "--json"]) == 0
    report = json.loads(Path("a/b/fit.json").read_text())
    assert json.loads(capsys.readouterr().out) == report and report["passed"]
    assert sorted(files_in(Path("a/b"))) == ["fit.json", "fit.png", "fitted.yaml"]
    text, study = Path("a/b/fitted.yaml").read_text(), vtm.Study.load("a/b/fitted.yaml")
    assert "# Only extrapolated:" in text and "# - Category 2: every stop." in text
    assert report["published"]["sha256"] in text
    assert {each["key"]: each["source"] for each in report["inputs"]} == dict(study.sources)
    rows = {row.id: row for row in vtm.estop(study, progress=False).stops}
    assert [rows[stop["id"]].angle for stop in report["stops"]] == [s["model_angle"] for s in report["stops"]]
    with Image.open("a/b/fit.png") as picture:
        assert picture.width > 800


def test_an_uncovered_row_exits_with_1_and_warns_of_an_earlier_study(tmp_path, capsys):
    assert main(FIT) == 0
    earlier = Path("out/fitted.yaml").read_bytes()
    table(tmp_path, ramped(7))
    assert main(FIT) == 1
    printed = capsys.readouterr()
    assert "NOT COVERED: the model hits a joint limit" in printed.out
    assert "fitted.yaml is left from an earlier fit" in printed.err
    assert Path("out/fitted.yaml").read_bytes() == earlier
    assert main([*FIT[:-1], "new"]) == 1 and not Path("new/fitted.yaml").exists()


def test_a_file_that_cannot_be_replaced_loses_nothing(tmp_path):
    assert main(FIT) == 0
    earlier = files_in(Path("out"))
    table(tmp_path, braked(30))
    with failing("fitted.yaml", LOCKED):
        assert main(FIT) == 2
    assert files_in(Path("out")) == earlier


@pytest.mark.parametrize(
    "words", ["--check a.csv", "--column time=t", "--topic /a", "--load 0.5", "--published b.csv", "a.csv"]
)
def test_options_that_mean_nothing_are_refused(words, capsys):
    assert main([*FIT[:2], *shlex.split(words), *FIT[2:]]) == 2
    assert re.search("means nothing with --published|is given twice", capsys.readouterr().err)


def test_without_a_table_logs_are_still_required(capsys):
    with pytest.raises(SystemExit):
        main(FIT[:2])
    assert "required: LOG" in capsys.readouterr().err
