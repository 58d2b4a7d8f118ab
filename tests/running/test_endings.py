"""How a command ends when something goes wrong, and what `--verbose` shows."""

import json
import os
import signal
import subprocess
import sys

import pytest
from files.samples import command

import vtm_bullet as vtm
from vtm_bullet._cli.main import COMMANDS, build_parser

SHORT = ("run", "arm_estop", "--engine", "standalone", "--duration", "50ms")


def program(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([sys.executable, "-m", "vtm_bullet", *map(str, words)], **options)


def with_module(folder, name, source):
    """Return an environment in which importing `name` runs `source`."""
    (folder / f"{name}.py").write_text(source)
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


@pytest.mark.parametrize("source", ["1 / 0", "raise SystemExit(1)", "raise MemoryError", "open('/no/such')"])
def test_an_unexpected_error_exits_with_4(tmp_path, source):
    broken = with_module(tmp_path, "yaml", source)
    plain, verbose = program("examples", env=broken), program("examples", "--verbose", env=broken)
    assert (plain.returncode, verbose.returncode, plain.stdout) == (4, 4, "")
    assert "--verbose" in plain.stderr and "Traceback" not in plain.stderr
    assert "yaml.py" in verbose.stderr


def test_so_does_one_while_a_command_is_imported(capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "vtm_bullet._cli.fit", None)
    status, _, err = command(capfd, "fit", "study", "log")
    assert status == 4 and err.startswith("unexpected error: ModuleNotFoundError")


def test_a_pybullet_that_cannot_be_imported_is_bad_input(tmp_path):
    """PyPI's 3.2.6 raises this with NumPy 2."""
    broken = with_module(tmp_path, "pybullet", "raise ImportError('numpy.core.multiarray failed to import')")
    done = program("run", "pendulum_locks", env=broken)
    assert done.returncode == 2 and 'pip install "pybullet>=3.2.7"' in done.stderr


@pytest.mark.parametrize(
    ("words", "stream", "status"),
    [
        (["examples"], "stdout", 141),
        (["--help"], "stdout", 0),
        (["examples", "none"], "stderr", 2),
        (["--version"], "stdout", 0),
        (["--no-such"], "stderr", 2),
    ],
)
def test_a_pipe_with_no_reader(words, stream, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = program(*words, **{stream: writer})
    os.close(writer)
    assert done.returncode == status and not done.stderr


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_stream_that_is_closed_from_the_start(descriptor):
    assert program("examples", preexec_fn=lambda: os.close(descriptor)).returncode == 0


def test_verbose_goes_before_or_after_the_command_and_only_to_standard_error(capfd):
    _, plain, quiet = command(capfd, *SHORT, "--json")
    for words in (("--verbose", *SHORT), (*SHORT, "--verbose")):
        status, out, err = command(capfd, *words, "--json")
        assert (status, json.loads(out)) == (0, json.loads(plain))
        assert err.count("on the standalone engine") == 1
    assert "engine" not in quiet + command(capfd, *SHORT)[2]


@pytest.mark.parametrize("words", [*COMMANDS, "rig status", "rig list", "plan ball", "plan linkage"])
def test_every_command_takes_verbose(words, capsys):
    with pytest.raises(SystemExit):
        build_parser(words.split()[0]).parse_args([*words.split(), "--help"])
    assert "[--verbose]" in capsys.readouterr().out


@pytest.mark.parametrize("word", ["--v", "--ve", "--ver", "--vers", "--version"])
def test_the_abbreviations_of_version_still_work(capfd, word):
    with pytest.raises(SystemExit, match="0"):
        command(capfd, word)
    assert capfd.readouterr().out == f"vtm-bullet {vtm.__version__}\n"


def test_no_home_folder_makes_no_noise(tmp_path):
    (tmp_path / "file").touch()  # Under a file, not even root can make a folder.
    homeless = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "MPL"))}
    done = program(*SHORT, "--out", tmp_path / "out", env=homeless | {"HOME": str(tmp_path / "file/home")})
    assert done.returncode == 0 and "matplotlib" not in done.stderr.lower()
    assert (tmp_path / "out/figure.png").exists()


def test_sigterm_during_a_write_leaves_nothing_and_still_kills(tmp_path):
    code = (
        "import signal\nfrom vtm_bullet._common.files import write_text, writing_together\n"
        "with writing_together():\n write_text('new/a', 'a')\n signal.raise_signal(signal.SIGTERM)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment).returncode
        == -signal.SIGTERM
    )
    assert not os.listdir(tmp_path)
