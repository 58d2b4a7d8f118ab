"""The manual's pages on scenarios and experiments say what the product does."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from files.samples import command

import vtm_bullet as vtm
from vtm_bullet._cli.main import build_parser
from vtm_bullet._formats import units
from vtm_bullet._scenario import keys as scenario_fields

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "scenarios.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_pages_files_and_commands_work(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("stop.yaml").write_text(blocks("yaml")[0], encoding="utf-8")
    Path("torque.csv").write_text(blocks("csv")[0], encoding="utf-8")
    Path("drives.yaml").write_text("model: pendulum_3r\nduration: 1\n" + blocks("yaml")[1], encoding="utf-8")
    assert vtm.Scenario.load("drives.yaml").drives["joint2"].times == (0, 0.25, 0.5)
    for line in "".join(blocks("sh")).splitlines():
        status, _, err = command(capfd, *shlex.split(line.partition(" > ")[0], comments=True)[1:])
        assert status == 0, err
    exec(blocks("python")[0], {})
    assert vtm.Result.load("slow").rest_time > vtm.Result.load("stop").rest_time


def test_the_page_names_every_key_unit_and_option(capfd):
    keys = set(re.findall(r"'(\w+)': \{'description'", str(scenario_fields.SCHEMA.schema())))
    keys -= {"items", "additionalProperties"}
    spellings = {unit for dimension in units.DIMENSIONS for unit in dimension.units if unit}
    with pytest.raises(SystemExit):
        build_parser("run").parse_args(["run", "--help"])
    options = set(re.findall(r"--[a-z-]{2,}[a-z]", capfd.readouterr().out)) - {"--help"}
    assert len(keys) > 50 and len(options) > 10
    assert not {word for word in keys | spellings | options if not re.search(f"`{re.escape(word)}[` ]", PAGE)}


def test_mullers_experiments(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["muller.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "scripts" / "muller.py"), run_name="__main__")
    out = capsys.readouterr().out
    jumps = [float(each) for each in re.findall(r"jumps by (\S+)", out)]
    # Momenta are of the order of 1000 N·m·s and energies of 1000 J, so the small bounds are near rounding.
    assert len(jumps) == 4 and max(jumps[::2]) < 1e-9 and min(jumps[1::2]) > 100
    assert max(float(each) for each in re.findall(r"drifts by (\S+)", out)) < 1e-7
    assert "the rules end 0.152 rad apart" in out  # As an integrator built on Pinocchio finds.
    page = (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    for figure in re.findall(r"take (.*? J)|end (\S+ rad)|tool (\d+ mm)", out):
        assert "".join(figure) in page
    for name in ("muller_pendulum.png", "muller_arm.png"):
        assert (tmp_path / name).stat().st_size > 20_000 and f"images/{name}" in page
