"""Compiles the cell's geometry without the integrator, so that `scripts/test` can do both at once."""

import numpy as np

import vtm_bullet as vtm
from vtm_bullet._estop.cell.envelope import Envelope
from vtm_bullet._estop.cell.gauge import Gauge
from vtm_bullet._estop.study.arm import StudiedArm

if __name__ == "__main__":
    gauge, poses = Gauge(StudiedArm(vtm.Study.load("arm_cell"))), np.zeros((2, 6))
    gauge.keep_out(()).least(poses)
    gauge.farthest(()).along(poses)
    assert gauge.reach.contains(Envelope(gauge.arm, {(): [poses[None]]}, 0.0).shadow([0, 1], 0.05))
