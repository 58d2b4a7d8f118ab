"""`vtm-bullet plan`, the examples in its two pages, and its scripts."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

ROOT = Path(__file__).parents[2]


def planned(words, capfd):
    assert main(["plan", *words.split(), "--json"]) == 0
    return json.loads(capfd.readouterr().out)


def test_negative_goals_units_and_a_saved_scenario_of_another_size(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    plan = planned("linkage -25cm -2.5e-1 -45deg --start 0 0 -0 --half-length .5 --run --out plan", capfd)
    assert plan["poses"][-1] == pytest.approx([-0.25, -0.25, -np.pi / 4, 0], abs=1e-9)
    assert plan["miss"] < 1e-6
    assert json.loads(Path("plan/plan.json").read_text()) == {"version": 1, **plan}
    assert imread("plan/plan.png").std() > 0

    Path("plan").rename("moved")
    end = vtm.simulate(vtm.Scenario.load("moved/scenario.yaml")).final["base"]
    assert end["position"][:2] == pytest.approx([-0.25 - 0.125**0.5, -0.25 + 0.125**0.5], abs=1e-6)


def test_ball_with_a_quaternion_and_its_track(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    plan = planned("ball -1e-1 0 --orientation 0 0 0 -1 --radius 10cm --out .", capfd)
    assert plan["length"] == pytest.approx(0.613122325515, abs=1e-9)
    assert plan["extremal"]["stratum"] == "C1"
    assert np.loadtxt("track.csv", delimiter=",", skiprows=1)[-1] == pytest.approx([-0.1, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("linkage 1 0 0 --regimes slide,roll", "cannot be reached"),
        ("linkage 1 0 3kg", "HEADING is"),
        ("linkage nan 0 0", "X is"),
        ("linkage 0 0 0 3", "The goal bends"),
        ("linkage 0 0 0 --start 1 2", "--start has 2 values"),
        ("linkage 0 0 0 --torque-limit -1", "--torque-limit is -1"),
        ("linkage 0 0 -0.5 1 --torque-limit 1e-12", "more torque"),
        ("ball 0 0 --orientation 1 1 1 1", "--orientation has length 2"),
        ("ball 0 0 --radius 0", "--radius is 0"),
    ],
)
def test_bad_input_gets_one_line(words, message, capfd):
    assert main(["plan", *words.split()]) == 2
    out, err = capfd.readouterr()
    assert not out
    assert message in err
    assert err.count("\n") == 1


def held(folder):
    return {each.relative_to(folder): each.is_file() and each.read_bytes() for each in folder.rglob("*")}


# Each goal is refused too, but only by the planner, so the message tells which came first.
@pytest.mark.parametrize("words", ["linkage 1e5 0 0", "ball 1e9 0"])
@pytest.mark.parametrize(
    ("out", "message"), [("file/plan", "file is not a folder"), (".", "plan.png cannot be written")]
)
def test_an_unusable_out_is_refused_before_planning(words, out, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    Path("plan.png").mkdir()
    before = held(tmp_path)
    assert main(["plan", *words.split(), "--out", out]) == 2
    assert message in capfd.readouterr().err
    assert held(tmp_path) == before


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("linkage 0 0 -0.5 1", "linkage 0 0 0.5 -1"),
        ("linkage 0 0 -0.5 1 --half-length 2", "linkage 0 0 0.5 -1 --half-length 3"),
        ("ball 0 0", "ball 1 0 --rotation 0 1 0"),
    ],
)
@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "Disk full"), 2)])
def test_a_failed_write_leaves_the_earlier_plan(first, second, failure, status, tmp_path, monkeypatch):
    def half_written(_, path):
        path.write_bytes(b"half a picture")
        raise failure

    assert main(["plan", *first.split(), "--out", str(tmp_path)]) == 0
    before = held(tmp_path)
    monkeypatch.setattr(Figure, "savefig", half_written)
    for out in (tmp_path, tmp_path / "new"):
        assert main(["plan", *second.split(), "--out", str(out)]) == status
    assert held(tmp_path) == before


def test_a_scenario_that_cannot_be_saved_leaves_no_urdf(tmp_path):
    (tmp_path / "gait.yaml").mkdir()
    with pytest.raises(vtm.InputError, match=r"gait\.yaml cannot be written"):
        vtm.plan_linkage((0, 0, -0.5, 1), half_length=2).save(tmp_path / "gait.yaml")
    assert held(tmp_path) == {Path("gait.yaml"): False}


def test_the_balls_kernels_survive_a_damaged_cache(tmp_path):
    program = "from vtm_bullet._planners.ball import polygon; import numpy; print(polygon.detour(numpy.ones(6) / 2))"

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=ROOT)

    expected, files = run(), list(tmp_path.rglob("*linearise*"))
    assert files
    for file in files:
        file.write_bytes(b"damaged")
    assert run() == expected
    assert b"damaged" not in held(tmp_path).values()


@pytest.mark.parametrize("page", ["linkage.md", "plate-ball.md"])
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    commands = re.findall(r"^vtm-bullet (.*)", text, flags=re.MULTILINE)
    assert commands
    for command in commands:
        assert main(shlex.split(command, comments=True)) == 0
    exec("".join(re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL)), {})


def run_script(words, monkeypatch):
    monkeypatch.setattr(sys, "argv", words.split())
    runpy.run_path(str(ROOT / "scripts" / sys.argv[0]), run_name="__main__")


def test_the_gallery_is_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_script("elastica_gallery.py", monkeypatch)
    assert imread("elasticae.png").std() > 0


def test_the_benchmark_runs_and_ipopt_finds_nothing_shorter(monkeypatch, capfd):
    run_script("benchmark_planners.py --linkage-goals 1 --ball-goals 1 --starts 1 --runs 0", monkeypatch)
    excess = re.findall(r",\s*([-+]\de[-+]\d+)", capfd.readouterr().out)
    assert len(excess) == 5
    assert max(map(float, excess)) < 1e-3
