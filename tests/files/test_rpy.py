"""A base's attitude as roll, pitch and yaw, against SciPy."""

import copy
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from files.samples import HEAD, write
from scipy.spatial.transform import Rotation

import vtm_bullet as vtm
from vtm_bullet._estop.study.hashes import hashes

ANGLES, OTHER = (0.3, -1.1, 2.5), (0.0, 0.6, 0.0, 0.8)
STUDY = "model: pendulum_3r\nreaction_time: 0\njoints:\n" + "".join(
    f"  joint{k}: {{speed: 1, drive_torque: 9000, brake: {{torque: 9000, delay: 0}}}}\n" for k in (1, 2, 3)
)


def turns_by(base, angles):
    return (
        Rotation.from_quat(base.orientation).inv() * Rotation.from_euler("xyz", angles)
    ).magnitude() < 1e-14


def test_the_angles_are_about_the_fixed_axes():
    for angles in [
        *np.random.default_rng(0).uniform(-math.tau, math.tau, (50, 3)),
        (math.tau, math.pi / 2, 0),
    ]:
        assert turns_by(vtm.Base(rpy=angles), angles)


@pytest.mark.parametrize("again", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_replace_keeps_nothing_stale(again):
    base = again(vtm.Base(rpy=ANGLES))
    assert base == vtm.Base(orientation=base.orientation) and base.rpy is None
    assert replace(base, position=(1, 2, 3)).orientation == base.orientation
    assert replace(base, orientation=OTHER) == vtm.Base(orientation=OTHER)
    assert replace(base, orientation=(0, 0, 0, 1)) == replace(base, rpy=(0, 0, 0)) == vtm.Base()
    assert replace(replace(base, orientation=OTHER), rpy=ANGLES) == base


def test_both_together_are_refused(tmp_path):
    base, message = vtm.Base(rpy=ANGLES), "rpy is given beside an orientation"
    for orientation in (OTHER, (0.0, 0.0, 0.0, 1.0), base.orientation, vtm.Base().orientation):
        with pytest.raises(vtm.InputError, match=message):
            vtm.Base(rpy=ANGLES, orientation=orientation)
    with pytest.raises(vtm.InputError, match=message):
        replace(base, rpy=ANGLES, orientation=OTHER)
    with pytest.raises(vtm.InputError, match=f":3:.*{message}"):
        vtm.Scenario.load(write(tmp_path, HEAD + "base: {rpy: [0, 0, 0], orientation: [0, 0, 0, 1]}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[0, -90, 0]", "-90 rad.*degrees"),
        ("[361 deg, 0, 0]", "full turn"),
        ("[0, 0]", "2 values"),
        ("[1 m, 0, 0]", "an angle"),
    ],
)
def test_bad_angles_are_refused_at_their_line(tmp_path, text, message):
    with pytest.raises(vtm.InputError, match=f":3:.*base.rpy.*{message}"):
        vtm.Scenario.load(write(tmp_path, f"{HEAD}base: {{rpy: {text}}}"))


def test_a_study_takes_them_in_each_way(tmp_path):
    plain = vtm.Study.load(write(tmp_path, STUDY, "plain.yaml"))
    read = vtm.Study.load(write(tmp_path, f"{STUDY}base: {{rpy: {list(ANGLES)}}}"))
    assert turns_by(read.base, ANGLES)
    assert (
        replace(plain, base={"rpy": ANGLES}).base == plain.with_values({"base.rpy": ANGLES}).base == read.base
    )
    assert turns_by(read.with_values({"base.rpy": (0, 1, 0)}).base, (0, 1, 0))
    assert read.with_values({"base.orientation": OTHER}).base.orientation == OTHER
    assert turns_by(read.with_values({"base.position": (0, 0, 1)}).base, ANGLES)
    assert hashes(read)["values as run"] != hashes(plain)["values as run"]
    read.save(tmp_path / "again.yaml")
    assert vtm.Study.load(tmp_path / "again.yaml").base == read.base
    with pytest.raises(vtm.InputError, match=r"base\.rpy.*degrees"):
        plain.with_values({"base.rpy": (0, 180, 0)})
