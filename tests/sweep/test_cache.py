"""Code compiled for a robot: when it is made, kept, shared and distrusted."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sweep.robots import WHEEL, braked, wheel

import vtm_bullet as vtm
from vtm_bullet._lanes import machine_code as machine

COMPILING = "Compiling the sweep"
SPEEDS = np.ones((20, 1))
SCRIPT = """
import sys, vtm_bullet as vtm
model, brake = vtm.Model.from_urdf(sys.argv[1]), vtm.Brake("axle", torque=10, engaged=True)
print(vtm.sweep(vtm.Scenario(model, duration=1, switches={"b": brake}), velocities=[[1]] * 20).stop_time[0])
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache folder, in a process that has loaded nothing."""
    monkeypatch.setenv("VTM_BULLET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(machine, "_loaded", {})
    return tmp_path / "cache"


def test_a_small_job_compiles_nothing(tmp_path, folder):
    vtm.sweep(wheel(tmp_path), velocities=SPEEDS[:3])
    assert not folder.exists()


def test_only_another_robot_compiles_again(tmp_path, folder, capsys):
    scenario = wheel(tmp_path)
    first = vtm.sweep(scenario, velocities=SPEEDS)
    assert COMPILING in capsys.readouterr().err

    machine._loaded.clear()
    vtm.sweep(replace(wheel(tmp_path, delay=0.1), gravity=(1, 0, 0), friction={"axle": 1}), velocities=SPEEDS)
    assert COMPILING not in capsys.readouterr().err

    (tmp_path / "wheel.urdf").write_text(WHEEL.replace('izz="2"', 'izz="1.5"'))
    lighter = braked(vtm.Model.from_urdf(tmp_path / "wheel.urdf"), [10.0])
    second = vtm.sweep(lighter, velocities=SPEEDS, progress=False)
    assert first.stop_time - second.stop_time == pytest.approx(0.5 / 10)
    assert len(list(folder.iterdir())) == 2
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b""], ids=["cut", "empty"])
def test_a_damaged_file_is_made_again(tmp_path, folder, damage):
    first = vtm.sweep(wheel(tmp_path), velocities=SPEEDS)
    (file,) = folder.iterdir()
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    machine._loaded.clear()

    assert (vtm.sweep(wheel(tmp_path), velocities=SPEEDS).position == first.position).all()
    assert file.read_bytes() == whole


def test_a_folder_that_cannot_be_written_costs_only_a_warning(tmp_path, folder):
    folder.write_text("a file is in the way")
    with pytest.warns(vtm.ModelWarning, match="VTM_BULLET_CACHE"):
        assert set(vtm.sweep(wheel(tmp_path), velocities=SPEEDS).status) == {"rest"}


def test_two_processes_may_compile_at_once(tmp_path, folder):
    command = [sys.executable, "-c", SCRIPT, os.fspath(wheel(tmp_path).model.source)]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert [float(each.communicate()[0]) for each in processes] == pytest.approx([0.2, 0.2])
    assert len(list(folder.iterdir())) == 1
