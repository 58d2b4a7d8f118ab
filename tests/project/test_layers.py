"""The package's layers: each imports only from those before it."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import vtm_bullet as vtm

PACKAGE = Path(vtm.__file__).parent
LAYERS = [
    "_common",
    "_formats",
    "_physics",
    "_lanes",
    "_model",
    "_scenario",
    "_mechanism",
    "_rig",
    "_bullet",
    "_simulate",
    "_estop",
    "_analysis",
    "_planners",
    "_plots",
    "_cli",
]


def imports(file):
    package = ".".join(file.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_no_package_imports_from_a_later_one():
    files = [file for file in PACKAGE.rglob("*.py") if file.parent != PACKAGE]
    assert {file.relative_to(PACKAGE).parts[0] for file in files} == set(LAYERS)
    for file in files:
        allowed = LAYERS[: LAYERS.index(file.relative_to(PACKAGE).parts[0]) + 1]
        for name in imports(file):
            top, *rest = name.split(".")
            assert top != "vtm_bullet" or (rest and rest[0] in allowed), f"{file.name} imports {name}"
            assert top != "pybullet" or file.name == "quiet.py", f"{file.name} would print PyBullet's banner"


def test_every_public_name_loads_and_is_documented():
    assert sorted(name for names in vtm._HOMES.values() for name in names) == vtm.__all__
    assert all(getattr(vtm, name).__doc__ for name in vtm.__all__)


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from vtm_bullet._cli.main import COMMANDS, build_parser\n"
        "for command in COMMANDS: build_parser(command).format_help()\n"
        "print(*{'numpy', 'numba', 'scipy', 'pybullet', 'matplotlib'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
        == "\n"
    )
