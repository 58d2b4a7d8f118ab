"""What a user's type checker sees of the package."""

import json
import re
import subprocess
import sys
from pathlib import Path

from compat.surface import STORED

import vtm_bullet as vtm

ROOT = Path(__file__).parents[2]
PROGRAM = """\
import vtm_bullet as vtm

study = vtm.Study.load("study.yaml")
limits: vtm.Limits = study.limits
worst: vtm.Row = vtm.estop(study).worst
vtm.simulte(3)  # wrong
study.limits.distanse  # wrong
program: str = study.program  # wrong
q: str = vtm.Scenario.load("run.yaml").q  # wrong
run: vtm.Result | None = vtm.RigFault().result
vtm.RigFault().result.events  # wrong
"""


def test_a_type_checker_flags_each_slip_and_nothing_else(tmp_path):
    (file := tmp_path / "user.py").write_text(PROGRAM)
    done = subprocess.run([sys.executable, "-m", "mypy", file], cwd=ROOT, capture_output=True, text=True)
    flagged = {int(line) for line in re.findall(r"user\.py:(\d+): error", done.stdout)}
    assert flagged == {k for k, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line}, done.stdout


def test_every_class_that_users_are_handed_is_exported():
    reached = {name for name in json.loads(STORED.read_text()) if name.isidentifier()}
    assert reached == set(vtm.__all__)
