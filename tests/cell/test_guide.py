"""The bundled cell, as its guide goes through it."""

import json
import re
from pathlib import Path

from project.test_manual import assert_shows, blocks, commands, read

from vtm_bullet._cli.main import main


def test_the_guide_goes_from_a_fail_to_a_pass_in_both_ways(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first, edge, moved, speed, slowed = (text for _, text in blocks("docs/cell-guide.md"))

    def statuses(block):
        for words, shown in commands(block):
            yield main(words)
            assert_shows(shown, capsys.readouterr().out)

    assert list(statuses(first)) == [0, 1]
    limit = json.loads(Path("report/results.json").read_text())["program"]["speed_limit"]
    said = f"may run at {limit['highest_speed']:.0%} of its speed, and then takes {limit['cycle_time']:.2f} s"
    assert said in read("docs/cell-guide.md")
    study = Path("arm_cell.yaml")
    original = study.read_text()
    study.write_text(re.sub(r" +edge: .*\n", edge, original, count=1))
    assert list(statuses(moved)) == [0]
    study.write_text(original.replace("  highest_speed: true\n", speed))
    assert list(statuses(slowed)) == [0]
