"""The bundled cell, as its guide goes through it."""

import json
import re
import shutil
from pathlib import Path

import yaml
from project.test_manual import assert_shows, blocks, commands, read

from vtm_bullet._cli.main import main
from vtm_bullet._estop.report.cell_words import seconds
from vtm_bullet._scenario.bundled import FOLDER


def test_the_guide_goes_from_a_fail_to_a_pass_in_both_ways(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first, edge, moved, speed, slowed = (text for _, text in blocks("docs/cell-guide.md"))

    def statuses(block):
        for words, shown in commands(block):
            yield main(words)
            assert_shows(shown, capsys.readouterr().out)

    assert list(statuses(first)) == [0, 1]
    limit = json.loads(Path("report/results.json").read_text())["program"]["speed_limit"]
    said = (
        f"may run at {limit['highest_speed']:.0%} of its speed, and then takes {seconds(limit['cycle_time'])}"
    )
    assert said in read("docs/cell-guide.md")
    study = Path("arm_cell.yaml")
    original = study.read_text()
    study.write_text(re.sub(r" +edge: .*\n", edge, original, count=1))
    assert list(statuses(moved)) == [0]
    study.write_text(original.replace("  highest_speed: true\n", speed))
    assert list(statuses(slowed)) == [0]


def test_the_reference_pages_examples_are_read(tmp_path):
    for file in ("arm_program.csv", "cell_press.stl"):
        shutil.copy(FOLDER / file, tmp_path / file.partition("_")[2])
    plain = yaml.safe_load((FOLDER / "arm_stopping_table.study.yaml").read_text())
    parts = [yaml.safe_load(text) for language, text in blocks("docs/cell.md") if language == "yaml"]
    assert len(parts) == 4
    for part in parts:
        program = part.get("program", {})
        program |= {} if "moves" in program else {"trajectory": "program.csv"}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(plain | part | {"program": program}))
        assert main(["check", str(tmp_path / "study.yaml")]) == 0
