"""The manual: its guides run and print what they show, its figures are true, and it builds as a site."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from html import unescape
from itertools import pairwise
from pathlib import Path

import pybullet as p
import pytest
import yaml
from host.terminals import served

import vtm_bullet as vtm
from vtm_bullet._cli.main import COMMANDS, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("hw/*.md"))]
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?")

# The most that each row of scripts/accuracy.py may be, in its order: twice the error that was measured when
# these were set, and 1e-10 for rounding, which differs from one processor to the next.
ACCURACY = {
    "Six stored scenarios": 9e-10,
    "The same: energy": 1.41e-8,
    "UR10": 1.06e-10,
    "Panda": 5e-10,
    "ANYmal": 1.01e-10,
    "Talos": 1.6e-10,
    "Pendulum in a user's world": 6.1e-9,
    "A1 standing": 1e-10,
    "The same: sinking": 2e-4,
    "A 1 g link": 1e-10,
    "A clamp": 1e-10,
}


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.S)


def blocks(page):
    """Return the language and the text of each block of code."""
    return re.findall(r"```(\w+)\n(.*?)```", read(page), flags=re.S)


def agrees(shown, printed, share):
    """Whether two lines have the same words, and numbers that differ by at most the last digit or this share."""
    if NUMBER.sub("#", shown).split() != NUMBER.sub("#", printed).split():
        return False
    return all(
        float(b) == pytest.approx(float(a), rel=share, abs=1.01 / 10 ** len(a.partition(".")[2]) * ("." in a))
        for a, b in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True)
    )


def assert_shows(shown, printed, share=0.0):
    """The lines on a page were printed, in this order. The page marks those that it leaves out with dots."""
    lines = iter(printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            assert any(agrees(line, each, share) for each in lines), f"{line!r} is not in\n{printed}"


def commands(block):
    """Return the arguments of each command in a console block, with the output that is shown for it."""
    found = re.findall(r"^\$ vtm-bullet (.*)\n((?:(?!\$ ).*\n)*)", block, flags=re.M)
    assert len(found) == block.count("$ ")
    return [(shlex.split(line), shown) for line, shown in found]


def follow(steps, capsys, share=0.0):
    """Do as a reader does: save each YAML or CSV block under the name in its first line, and type each command."""
    for language, block in steps:
        if language in ("yaml", "csv"):
            Path(re.match(rf"# (\S+\.{language})\n", block)[1]).write_text(block, encoding="utf-8")
            continue
        assert language == "console"
        for words, shown in commands(block):
            assert main(words) == 0, words
            assert_shows(shown, capsys.readouterr().out, share)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def first_client():
    """The pages' programs connect for themselves, and use PyBullet's default client."""
    if p.isConnected(0):
        p.disconnect(0)
    yield
    if p.isConnected(0):
        p.disconnect(0)


@pytest.mark.usefixtures("first_client")
@pytest.mark.parametrize(
    "page", ["README.md", "docs/sandbox-guide.md", "docs/plugin.md", "docs/physics.md", "docs/sweep.md"]
)
def test_the_python_on_a_page_prints_what_is_shown(page, capsys):
    names = {}
    for (language, program), (following, shown) in pairwise([*blocks(page), ("", "")]):
        if language == "python":
            exec(program, names)
            assert following == "text"
            assert_shows(shown, capsys.readouterr().out)
    assert "vtm" in names


def test_the_stopping_guide(capsys):
    shutil.copy(ROOT / "urdf/rx130l_like.urdf", "arm.urdf")
    follow(blocks("docs/estop-guide.md"), capsys)
    assert "PASS" in Path("report/report.html").read_text(encoding="utf-8")


@pytest.mark.realtime
@pytest.mark.parametrize("kind", ["mock", "emulated"])
def test_the_bench_guide(kind, capsys):
    scenario, on_the_mock, (_, serving), (_, wiring), *on_a_port = blocks("docs/bench-guide.md")
    follow([scenario, on_the_mock], capsys)

    ((words, shown),) = commands(serving)
    assert words[:2] == ["rig", "serve"]
    with served(kind, *words[2:]) as rig:
        wiring = wiring.replace(shown.splitlines()[0], rig.port)
        assert yaml.safe_load(wiring)["port"] == rig.port
        # A busy machine must not trip the rig. It may still shift a time, but by far less than the 40 ms that the
        # guide is about, which change the final angle by 22%.
        follow([("yaml", wiring + "lease: 1 s\nmax_lateness: 60 s\n"), *on_a_port], capsys, share=0.1)
        assert main(["rig", "status", "bench.yaml"]) == main(["rig", "clear", "bench.yaml"]) == 0


def test_the_scenario_page_shows_what_its_first_run_prints(capsys):
    first = dict(reversed(blocks("docs/scenarios.md")))
    Path("stop.yaml").write_text(first["yaml"], encoding="utf-8")
    assert main(["run", "stop.yaml"]) == 0
    assert_shows(first["text"], capsys.readouterr().out)


@pytest.mark.usefixtures("first_client")
def test_the_engines_are_accurate_and_the_page_says_how_much(capsys):
    runpy.run_path(str(ROOT / "scripts/accuracy.py"), run_name="__main__")
    row = re.compile(r"^\| (.*) \| (\S+) (?:rad|m|J) \|$", flags=re.M)
    rows = row.findall(capsys.readouterr().out)
    for (label, measured), (start, most) in zip(rows, ACCURACY.items(), strict=True):
        assert label.startswith(start) and float(measured) <= most, label

    stated = row.findall(prose("docs/validation.md").split("## The integrator")[1].split("\n## ")[0])
    assert [label for label, _ in stated] == [label for label, _ in rows]
    for (label, measured), (_, claimed) in zip(rows, stated, strict=True):
        # The page gives one digit, and must be right within a factor of two either way.
        assert float(claimed) / 2 - 1e-10 <= float(measured) <= 2 * float(claimed) + 1e-10, label


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_on_a_git_host(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", prose(file), flags=re.M)
            assert anchor in [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    assert [
        page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in prose(PAGES[0])
    ] == []


def test_the_site_builds_with_every_public_name_and_needs_no_network(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    reference = (tmp_path / "docs/reference.html").read_text(encoding="utf-8")
    entries = dict(re.findall(r'<h2 id="vtm_bullet\.(\w+)"(.*?)(?=<h2 |</article>)', reference, flags=re.S))
    assert sorted(entries) == sorted(vtm.__all__)
    assert 'id="vtm_bullet.Model.link_pose"' in entries["Model"]
    assert "<code>delay</code>" in entries["Brake"]  # It is inherited.
    text = unescape(re.sub(r"<[^>]*>", "", reference))
    assert re.search(r"Brake\(\s*joint: str,\s*\*,[^)]*delay: float = 0.0", text)
    assert not re.findall(r"vtm_bullet\._\w+|Annotated|Takes\w*\[", text)

    usage = (tmp_path / "docs/commands.html").read_text(encoding="utf-8")
    assert [name for name in (*COMMANDS, "rig test") if f"usage: vtm-bullet {name} " not in usage] == []

    pages = list(tmp_path.rglob("*.html"))
    assert len(pages) > len(PAGES)
    for page in pages:
        loaded = re.findall(r'<(?:link|script|img)\b[^>]*?\b(?:href|src)="([^"]*)"', page.read_text("utf-8"))
        assert loaded and not [each for each in loaded if "//" in each], page
