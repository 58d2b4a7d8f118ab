"""Links stand where Pinocchio puts them, for one pose and for many."""

from pathlib import Path

import numpy as np
import pinocchio as pin
import pybullet_data
import pytest
from urdf.samples import TRAPS

import vtm_bullet as vtm

# The Panda's hand branches into two slides.
FILES = [*sorted(TRAPS.glob("*.urdf")), Path(pybullet_data.getDataPath()) / "franka_panda/panda.urdf"]
BASE = vtm.Base(position=(1, -2, 3), orientation=(0.1, -0.7, 0.5, 0.5))


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_link_on_a_tilted_base(path):
    model, oracle = vtm.Model.from_urdf(path), pin.buildModelFromUrdf(str(path))
    data, root = oracle.createData(), pin.XYZQUATToSE3(np.array([*BASE.position, *BASE.orientation]))
    # Three poses would hide a mix-up of the batch's axis with a rotation's.
    poses = np.random.default_rng(0).uniform(-3, 3, (4, len(model.joints)))
    for k, q in enumerate(poses):
        motion = np.zeros(oracle.nv)
        motion[[oracle.idx_vs[oracle.getJointId(name)] for name in model.joints]] = q
        pin.framesForwardKinematics(oracle, data, pin.integrate(oracle, pin.neutral(oracle), motion))
        for link in model.links:
            expected = root * data.oMf[oracle.getFrameId(link, pin.FrameType.BODY)]
            among_many = [part[k] for part in model.link_pose(link, poses, base=BASE)]
            for origin, rotation in (model.link_pose(link, q, base=BASE), among_many):
                assert origin == pytest.approx(expected.translation, abs=1e-12)
                assert rotation == pytest.approx(expected.rotation, abs=1e-12)
