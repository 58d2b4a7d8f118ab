"""The wheel, built from the sdist and installed away from the checkout."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import yaml

from vtm_bullet._common.cache import PACKAGE
from vtm_bullet._common.errors import EXTRAS, missing_extra

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

# Runs an installed script with the machine code that the checkout has compiled, which saves most of a minute.
# That code is still checked against the hash of the installed source, so it serves only if the two are the same.
WITH_THE_CHECKOUTS_CODE = """
import runpy, sys
from pathlib import Path
from vtm_bullet._common import cache, jit

def init(self, function, init=jit._Overloads.__init__):
    init(self, function)
    self._source = checkout / self._source.relative_to(cache.PACKAGE)

checkout, sys.argv, jit._Overloads.__init__ = Path(sys.argv[1]), sys.argv[2:], init
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def for_conda(requirement):
    names = {"dask[distributed]": "distributed", "matplotlib": "matplotlib-base"}
    name, bound = requirement.replace(">=", " >=").replace("==", " ==").split()
    return names.get(name, name) + (bound.replace("3.2.", "3.2") if name == "pybullet" else bound)


def test_the_conda_environment_has_the_same_bounds():
    *packages, from_pypi = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    wanted = {for_conda(each) for each in PROJECT["dependencies"] if not each.startswith("cobs")}
    wanted |= {conda for _, conda in EXTRAS.values() if conda}
    assert set(packages) == wanted | {"python=3.13", "pip"}
    assert from_pypi == {"pip": [f".[{','.join(name for name, (_, conda) in EXTRAS.items() if not conda)}]"]}


def test_the_advice_about_an_extra_names_its_real_requirement():
    extras = PROJECT["optional-dependencies"]
    assert set(EXTRAS) == set(extras) - {"docs", "modbus", "test"} and extras["modbus"] == []
    for extra, (_, conda) in EXTRAS.items():
        (requirement,) = extras[extra]
        assert f'pip install "{requirement}"' in str(missing_extra(extra, "It is needed"))
        assert conda in (None, for_conda(requirement))


def test_an_installed_wheel_runs_the_examples(tmp_path):
    def python(*arguments, **options):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    python("-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {"vtm_bullet"}
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", "site", wheel)
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}

    source = python(
        "-c", "import vtm_bullet as v; print(v.Model.from_urdf('pendulum_3r').source)", **installed
    )
    assert Path(source.strip()).is_relative_to(tmp_path.resolve() / "site")
    command = "-c", WITH_THE_CHECKOUTS_CODE, PACKAGE, tmp_path / "site/bin/vtm-bullet"
    for example in (["pendulum_locks"], ["linkage_gait"], ["arm_estop", "--rig", "mock"]):
        report = json.loads(python(*command, "run", *example, "--json", **installed))
        assert "engage" in {event["kind"] for event in report["events"]}
