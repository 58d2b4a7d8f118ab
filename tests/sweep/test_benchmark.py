"""The benchmark and the manual's example run. Their times are not judged here."""

import re
import subprocess
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


def test_every_part_runs_and_the_peers_make_the_same_stop(tmp_path):
    figure = tmp_path / "figure.png"
    command = [sys.executable, ROOT / "scripts/benchmark", "--quick", "--figure", figure]

    output = subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    parts = ["logs", "scaling", "stops", "paths", "growth", "plugin", "startup"]
    assert re.findall(r"^== (\w+)", output, re.MULTILINE) == parts
    assert re.search(r"against the oracle.* met", output)
    for peer in ("MuJoCo rollout, stiff friction", "PyBullet motors"):
        (line,) = (line for line in output.splitlines() if line.startswith(peer))
        # First order at 1 ms: about a step's worth of motion.
        assert float(line.split()[-1]) < 1e-2
    assert Image.open(figure).width > 500


def test_the_manuals_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sweep.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec(example, names)
    assert (names["stops"].status == "rest").any()
