"""The cache of numba's code, tried with a kernel that compiles in a moment."""

import importlib.util
import logging
import os
import pwd

import pytest

import vtm_bullet as vtm
from vtm_bullet._common.cache import source_hash

KERNEL = """
from vtm_bullet._common.jit import cached_njit

@cached_njit(error_model="numpy")
def scaled(x):
    return 3 * x
"""


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("VTM_BULLET_CACHE", str(tmp_path / "user"))
    (tmp_path / "install").mkdir()
    (tmp_path / "install/tiny.py").write_text(KERNEL)
    return tmp_path / "install/tiny.py"


def run(source, x=2.0):
    """Call the kernel as a new process would; return its answer, and whether it had to be compiled."""
    source_hash.cache_clear()
    spec = importlib.util.spec_from_file_location("tiny", source)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.scaled(x), bool(module.scaled.stats.cache_misses)


def block(source):
    """A file in the folder's place stops root too."""
    (source.parent / "__pycache__").write_text("")


def test_a_kernel_compiles_once_for_each_type_and_says_where_it_is(source, caplog):
    with caplog.at_level(logging.INFO, "vtm_bullet"):
        assert [run(source), run(source)] == [(6.0, True), (6.0, False)]
    assert [line.split()[:2] for line in caplog.messages] == [
        ["Cache", "miss:"],
        ["Compiled,", "and"],
        ["Cache", "hit:"],
    ]
    assert all(str(source.parent / "__pycache__") in line for line in caplog.messages)
    assert run(source, 2j) == (6j, True)


def test_an_edit_beside_the_kernel_compiles_again_into_the_same_file(source):
    run(source)
    source.with_name("callee.py").write_text("GAIN = 4")
    assert run(source) == (6.0, True)
    assert len(list(source.parent.rglob("*.numba"))) == 1


DAMAGE = {
    "cut": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "garbage": lambda data: bytes(range(256)) * 9,
    # This still unpickles and links. It makes the 3.0 a 5.0.
    "one number": lambda data: data.replace(bytes(6) + b"\x08\x40", bytes(6) + b"\x14\x40"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_made_again(source, damage):
    run(source)
    (file,) = source.parent.rglob("*.numba")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(source), run(source)] == [(6.0, True), (6.0, False)]


def test_numbas_own_setting_is_honoured(source, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "chosen"))
    run(source)
    assert [file.parent.name for file in tmp_path.rglob("*.numba")] == ["chosen"]


def test_a_read_only_install_uses_the_users_folder(source, tmp_path):
    block(source)
    assert [run(source), run(source)] == [(6.0, True), (6.0, False)]
    assert [file.parent.name for file in tmp_path.rglob("*.numba")] == ["user"]


def test_with_no_folder_at_all_it_runs_and_says_once_what_to_set(source, tmp_path, monkeypatch):
    block(source)
    for name in ("VTM_BULLET_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    unknown = max(user.pw_uid for user in pwd.getpwall()) + 1
    monkeypatch.setattr(os, "getuid", lambda: unknown)
    monkeypatch.chdir(tmp_path)
    with pytest.warns(vtm.ModelWarning, match="Set VTM_BULLET_CACHE") as said:
        assert [run(source), run(source)] == [(6.0, True), (6.0, True)]
    assert len(said) == 1 and os.listdir(tmp_path) == ["install"]
