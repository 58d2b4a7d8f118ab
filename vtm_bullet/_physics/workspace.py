"""The memory in which compiled kernels work.

It is one NumPy record of a fixed size. So the code compiles once for all robots, takes one pointer, and
counts no references. Pages that a small robot never touches cost nothing.
"""

from __future__ import annotations

import numpy as np

from .._common.errors import InputError
from .._common.values import Array
from . import compiler
from .dynamics import BASE_V
from .forces import DEGREE
from .layout import Work, layout
from .steppers import NOW, STATE_ROWS
from .tree import Tree, full_matrix, load_tree

MAX_JOINTS = 128
MAX_IDEAL_ROWS = 256
MAX_BRAKES = 256
MAX_CURVE_POINTS = 16
MAX_WATCHES = 2048

_COLUMNS = BASE_V + MAX_JOINTS
_FIELDS = layout(
    Work,
    bodies=MAX_JOINTS + 1,
    columns=_COLUMNS,
    positions=_COLUMNS + 1,
    rows=MAX_IDEAL_ROWS + 2 * MAX_JOINTS,
    states=STATE_ROWS,
    state=2 * _COLUMNS + 1 + MAX_BRAKES,
    sample=4 + 2 * _COLUMNS + 3 * MAX_JOINTS,
    coefficients=DEGREE + 1,
    brakes=MAX_BRAKES,
    lines=MAX_CURVE_POINTS + 1,
    watches=MAX_WATCHES,
    guards=MAX_WATCHES + 2 * MAX_JOINTS,
)
_SCALARS = [name for name, (_, shape) in _FIELDS.items() if not shape]
RECORD = np.dtype([(name, kind, shape) for name, (kind, shape) in _FIELDS.items()], align=True)


class Workspace(Work):
    """The record's fields as attributes, and the compiled operations on them."""

    def __init__(self, tree: Tree) -> None:
        if (joints := len(tree.parent) - 1) > MAX_JOINTS:
            raise InputError(f"The robot has {joints} movable joints; the limit is {MAX_JOINTS}.")
        data = np.zeros(1, RECORD)
        vars(self).update({name: data[name][0] for name, (_, shape) in _FIELDS.items() if shape})
        self.scalars = {name: data[name] for name in _SCALARS}
        self.data, self._call = data, compiler.compiled(RECORD)
        load_tree(self, tree)
        n = self.columns
        self.position, self.velocity = self.Y[NOW, : n + 1], self.Y[NOW, n + 1 : 2 * n + 1]

    def advance(self, until: float) -> int:
        """See `integrator.advance`."""
        return self._call(compiler.ADVANCE, self.data, self.data, until)

    def refresh(self) -> None:
        """Evaluate the present state."""
        self._call(compiler.REFRESH, self.data, self.data, 0.0)

    def correct_drift(self) -> None:
        """Move the present state towards its rows' anchors by one Newton step."""
        self._call(compiler.CORRECT_DRIFT, self.data, self.data, 0.0)

    def displace(self, velocity: Array, h: float) -> None:
        """q ← q ⊕ h · velocity."""
        self.outcome[: len(velocity)] = velocity
        self._call(compiler.DISPLACE, self.data, self.data, h)

    def recover(self, other: Workspace, h: float) -> bool:
        """See `recovery.recover`."""
        return self._call(compiler.RECOVER, self.data, other.data, h) == 1

    def place_other(self, other: Workspace) -> None:
        """Run the dynamics of another tree at the present state."""
        self._call(compiler.PLACE_OTHER, self.data, other.data, 0.0)

    def mass_matrix(self) -> Array:
        """Return M at the last evaluation, without a fixed base's columns."""
        free = slice(self.first, self.columns)
        return full_matrix(self.M[free, free])

    def axes(self, body: int) -> Array:
        """Return a body's rotation at the last evaluation."""
        return np.column_stack([self.x_axis[body], self.y_axis[body], self.z_axis[body]])


def _scalar(name: str) -> property:
    return property(lambda s: s.scalars[name].item(), lambda s, value: s.scalars[name].fill(value))


for _name in _SCALARS:
    setattr(Workspace, _name, _scalar(_name))
