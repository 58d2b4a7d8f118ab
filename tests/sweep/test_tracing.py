"""The tracer's own arithmetic, compiled and set beside NumPy's."""

import numpy as np
import pytest

from vtm_bullet._lanes.assembly import assemble, blank_memory, size
from vtm_bullet._lanes.machine_code import machine_code
from vtm_bullet._lanes.tracing import Trace, where

ROW = {"done": (), "x": (), "y": (), "results": (10,)}
SCRATCH = {"place": (), "record": (1,)}


def formulas(x, y):
    signs = [(-x) + (-y), -x - y, 2.0 - x, (-x) * (-3.0 * y), x - (-y) + 0.0 * y - (x - x), -x / y]
    return [np.sin(x), np.cos(x), np.sqrt(abs(y)), 1.0 * x / 4, *signs]


def block(m):
    m.results, m.done = formulas(m.x, m.y), 1.0
    m.x, m.y = m.y, where(m.x < m.y, m.x, 7.0)


def test_traced_code_gives_numpys_numbers():
    x, y = np.random.default_rng(0).normal(size=(2, 1001)) * np.logspace(-3, 6, 1001)
    rows = np.zeros(len(x), [(name, float, shape) for name, shape in ROW.items()])
    rows["x"], rows["y"], memory = x, y, blank_memory(size(ROW | SCRATCH))
    trail = np.zeros(1)
    assembly = assemble([block], ROW, SCRATCH)

    machine_code(assembly, lambda: assembly, announce=False)(
        rows.ctypes.data, len(rows), memory.ctypes.data, trail.ctypes.data
    )

    np.testing.assert_allclose(rows["results"].T, formulas(x, y), rtol=1e-15, atol=1e-15)
    assert (rows["x"] == y).all()
    assert (rows["y"] == np.where(x < y, x, 7)).all()


def test_a_branch_on_a_number_cannot_be_traced_by_mistake():
    with pytest.raises(TypeError, match="cannot branch"):
        max(Trace().record("load", 0), 1.0)
