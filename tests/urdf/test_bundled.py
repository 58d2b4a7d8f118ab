"""The bundled models have the numbers that they claim."""

import numpy as np
import pytest
from analysis.mechanisms import REFERENCE

import vtm_bullet as vtm


@pytest.mark.parametrize("name", ["pendulum_3r", "planar_linkage", "rx130l_like"])
def test_each_is_clean_and_has_shapes(name):
    model = vtm.Model.from_urdf(name)
    assert not model.warnings
    assert all(link.visuals for link in model._robot.links)


def test_the_pendulum_is_three_aluminium_bars():
    model = vtm.Model.from_urdf("pendulum_3r")
    mass = 2700 * 0.2 * 0.2 * 1.0
    straight = sum(mass * (1 + 0.2**2) / 12 + mass * depth**2 for depth in (0.5, 1.5, 2.5))
    assert model.joints == ("joint1", "joint2", "joint3")
    assert model.mass_matrix([0, 0, 0])[0, 0] == pytest.approx(straight, rel=1e-14)


@pytest.mark.parametrize("point", [each for each in REFERENCE["points"] if each["l"] == 1])
def test_the_linkage_has_the_mass_matrix_of_two_thin_rods(point):
    *_, heading, angle = point["q"]
    base = vtm.Base(floating=True, orientation=(0, 0, np.sin(heading / 2), np.cos(heading / 2)))
    M = vtm.Model.from_urdf("planar_linkage").mass_matrix([angle], base=base)
    # In coordinates (centre of mass, heading, joint), link1's centre is p - (e(heading) + e(heading + angle)) / 2.
    first, second = (np.array([-np.sin(a), np.cos(a)]) for a in (heading, heading + angle))
    T = np.zeros((7, 4))
    T[:2] = np.column_stack([np.eye(2), -(first + second) / 2, -second / 2])
    T[5, 2] = T[6, 3] = 1
    # The reference has 15 digits.
    assert pytest.approx(np.array(point["mass_matrix"]), abs=1e-13) == T.T @ M @ T


def test_the_arm_has_its_reach_and_a_spherical_wrist():
    model = vtm.Model.from_urdf("rx130l_like")
    assert model.link_pose("link6", [0, np.pi / 2, 0, 0, 0, 0])[0] == pytest.approx([1.66, 0, 0.55])
    for wrist in np.random.default_rng(0).uniform(-2, 2, (5, 3)):
        flange, turn = model.link_pose("link6", [0, np.pi / 2, 0, *wrist])
        assert flange - 0.11 * turn[:, 2] == pytest.approx([1.55, 0, 0.55])
