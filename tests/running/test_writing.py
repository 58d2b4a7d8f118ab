"""Files are written as whole sets, and a failure leaves things as they were."""

import itertools
import os

import pytest

import vtm_bullet as vtm
from vtm_bullet._common.files import require_writable, write_text, writing_together

EARLIER = {"a": "old", "b": "old", "figure": "old", "notes": "the user's"}


def held(folder):
    return {str(each.relative_to(folder)): each.is_file() and each.read_text() for each in folder.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def write_set(folder):
    with writing_together(folder / "b"):
        write_text(folder / "a", "new")
        with writing_together(folder / "figure"):
            write_text(folder / "b", "new")
        write_text(folder / "deep/c", "new")


def test_a_set_replaces_all_of_ours_and_nothing_else(folder):
    write_set(folder)
    assert held(folder) == {"a": "new", "b": "new", "deep": False, "deep/c": "new", "notes": "the user's"}


def test_one_file_may_be_spelt_in_two_ways(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with writing_together("a"):
        write_text(folder / "a", "new")
    assert held(folder) == EARLIER | {"a": "new"}


def test_a_failure_in_the_block_leaves_the_earlier_set(folder):
    with pytest.raises(KeyboardInterrupt), writing_together():
        write_set(folder)
        write_text(folder / "much/deeper/d", "new")
        raise KeyboardInterrupt
    assert held(folder) == EARLIER


def test_a_file_that_cannot_be_replaced_leaves_the_earlier_set(folder):
    (folder / "deep/c").mkdir(parents=True)
    before = held(folder)
    with pytest.raises(vtm.InputError, match=r"deep.c cannot be written"):
        write_set(folder)
    assert held(folder) == before


@pytest.mark.parametrize("move", range(6))
def test_ctrl_c_after_any_move_leaves_the_earlier_set(folder, monkeypatch, move):
    count, replace = itertools.count(), os.replace

    def interrupted(*paths):
        replace(*paths)
        assert not {"old", "new"} <= {text for name, text in held(folder).items() if "." not in name}
        if next(count) == move:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_set(folder)
    assert held(folder) == EARLIER


def test_the_early_check_leaves_nothing(folder):
    require_writable(folder, "a", "new")
    require_writable(folder / "much/../deeper/down", "a")
    assert held(folder) == EARLIER


@pytest.mark.parametrize(
    ("place", "names", "message"),
    [
        ("a", [], "a is not a folder"),
        ("a/b/c", [], "a is not a folder"),
        (".", ["taken"], "taken cannot be written"),
        ("new", ["x" * 300], "x cannot be written"),
        ("x" * 300 + "/new", [], "cannot be written: File name too long"),
    ],
    ids=["file", "under a file", "folder for a file", "long name", "long folder"],
)
def test_the_early_check_refuses(folder, place, names, message):
    (folder / "taken").mkdir()
    with pytest.raises(vtm.InputError, match=message):
        require_writable(folder / place, *names)
    assert held(folder) == EARLIER | {"taken": False}
