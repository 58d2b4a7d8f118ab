"""The memory in which compiled kernels work.

It is one NumPy record of a fixed size. So the code compiles once for all robots, takes one pointer, and
counts no references. Pages that a small robot never touches cost nothing.
"""

from __future__ import annotations

from collections import deque
from functools import cache

import numpy as np

from .._common.errors import InputError
from .._common.values import Array
from . import compiler
from .contacts import PARTNER, TOUCH
from .dynamics import BASE_Q, BASE_V
from .forces import DEGREE
from .integrator import REST_ACCELERATION, REST_SPEED
from .layout import Flags, Indices, Mask, Work, layout
from .steppers import NOW, STATE_ROWS
from .tree import Tree, load_tree, sizes_of

MAX_JOINTS = 128
MAX_IDEAL_ROWS = 256
MAX_BRAKES = 256
MAX_CURVE_POINTS = 16
MAX_BALANCER_POINTS = 128
MAX_WATCHES = 2048
MAX_SWITCHES = 2048
MAX_ROOTS = 32
MAX_TOUCHES = 192
MAX_PARTNERS = 24
# For the joints, six for each further floating body, and one for each clutch that can slip.
MAX_AXES = 176

_COLUMNS = BASE_V + MAX_AXES
_POSITIONS = BASE_Q * MAX_ROOTS + MAX_JOINTS
_FIELDS = layout(
    Work,
    bodies=MAX_JOINTS + MAX_ROOTS,
    roots=MAX_ROOTS,
    columns=_COLUMNS,
    positions=_POSITIONS,
    ideal=MAX_IDEAL_ROWS,
    rows=MAX_IDEAL_ROWS + 2 * MAX_AXES,
    states=STATE_ROWS,
    state=_POSITIONS + _COLUMNS + MAX_BRAKES,
    sample=3 + 5 * MAX_JOINTS + (BASE_Q + BASE_V) * MAX_ROOTS + 6 * MAX_SWITCHES,
    samples=2**14,  # Room for the widest sample.
    coefficients=DEGREE + 1,
    brakes=MAX_BRAKES,
    lines=MAX_CURVE_POINTS + 1,
    points=MAX_BALANCER_POINTS,
    watches=MAX_WATCHES,
    guards=MAX_WATCHES + 2 * MAX_AXES + MAX_SWITCHES,
    switches=MAX_SWITCHES,
    touches=MAX_TOUCHES,
    touch=TOUCH,
    partners=MAX_PARTNERS,
    partner=PARTNER,
    pushes=3 * MAX_TOUCHES + 2 * MAX_AXES,
    width=_COLUMNS + BASE_V * MAX_PARTNERS,
)
_SCALARS = [name for name, (_, shape) in _FIELDS.items() if not shape]
# The large tables, in which no entry is read before it is written, except for the zeros outside the bands of M.
TABLES = ["M", "F", "L", "J", "B", "C", "samples", "idle", "push_row"]
TABLES += ["balancer_position", "balancer_torque", "balancer_energy"]
_ORDER = [*(name for name in _FIELDS if name not in TABLES), *TABLES]
RECORD = np.dtype([(name, *_FIELDS[name]) for name in _ORDER], align=True)
assert RECORD.fields
_BEFORE_TABLES = RECORD.fields[TABLES[0]][1]

# Fresh memory of this size costs as much as a short run does.
_spare: deque[Workspace] = deque(maxlen=1)


class Workspace(Work):
    """The record's fields as attributes, and the compiled operations on them."""

    def __init__(self, tree: Tree) -> None:
        data = np.zeros(1, RECORD)
        vars(self).update({name: data[name][0] for name, (_, shape) in _FIELDS.items() if shape})
        self.scalars = {name: data[name] for name in _SCALARS}
        self.data = data
        self._start(tree)

    @classmethod
    def recycled(cls, tree: Tree) -> Workspace:
        """Return a workspace that is as good as new, and is the one last given to `recycle` if there is one."""
        try:
            s = _spare.pop()
        except IndexError:
            return cls(tree)
        s.M[: s.columns] = 0.0
        s.data.view(np.uint8)[:_BEFORE_TABLES] = 0
        s._start(tree)  # noqa: SLF001
        return s

    def recycle(self) -> None:
        """Hand this workspace on. Nothing may use it, or a view of it, afterwards."""
        _spare.append(self)

    def _start(self, tree: Tree) -> None:
        sizes = sizes_of(tree)
        if (joints := sizes["bodies"] - sizes["roots"]) > MAX_JOINTS:
            raise InputError(f"The robot has {joints} movable joints; the limit is {MAX_JOINTS}.")
        if sizes["roots"] > MAX_ROOTS or sizes["columns"] > _COLUMNS:
            raise InputError(
                f"There may be {MAX_ROOTS} bodies, with {MAX_AXES} joints in all, of which each further floating "
                "body takes six. Leave out those that no switch will hold."
            )
        self._call = compiler.compiled(RECORD)
        load_tree(self, tree)
        self.axes_end, self.rest_speed, self.rest_acceleration = self.columns, REST_SPEED, REST_ACCELERATION
        self.position, self.velocity = (
            self.Y[NOW, : self.positions],
            self.Y[NOW, self.positions :][: self.columns],
        )
        self.joints = slice(BASE_V, self.joints_end)  # Their columns.
        self.joint_q, self.joint_v = self.position[BASE_Q:][:joints], self.velocity[self.joints]

    def advance(self, until: float) -> int:
        """See `integrator.advance`."""
        return self._call(compiler.ADVANCE, self.data, self.data, until)

    def stride(self, due: float) -> int:
        """Take whole steps that end before `due`: see `striding.py`. Return as `advance` did for the last one tried."""
        return self._call(compiler.STRIDE, self.data, self.data, due)

    def load_stops(self) -> bool:
        """See `sticking.load_stops`."""
        return self._call(compiler.LOAD_STOPS, self.data, self.data, 0.0) == 1

    def begin_choice(self) -> int:
        """See `sticking.begin_choice`."""
        return self._call(compiler.BEGIN_CHOICE, self.data, self.data, 0.0)

    def try_choice(self) -> None:
        """Evaluate the present state, with rows for the axes that are held or tracked."""
        self._call(compiler.TRY_CHOICE, self.data, self.data, 0.0)

    def change_first_wrong(self, slack: float) -> int:
        """See `sticking.change_first_wrong`."""
        return self._call(compiler.CHANGE_CHOICE, self.data, self.data, slack)

    def end_choice(self) -> list[int]:
        """Set the axes' watches, and return the axes that have stuck or begun to slip since the last choice."""
        count = self._call(compiler.END_CHOICE, self.data, self.data, 0.0)
        return self.turned[:count].tolist() if count else []

    def joint_mask(self, flags: Flags) -> Mask:
        """Return a view of a field by joint."""
        return flags[self.joints].view(bool)

    def axis_mask(self, flags: Flags) -> Mask:
        """Return a view of a field by axis: by column from the first joint's on, clutches included."""
        return flags[BASE_V : self.axes_end].view(bool)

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

    def find_loads(self) -> None:
        """Evaluate the present state, and what each switch carries in it."""
        self._call(compiler.LOADS, self.data, self.data, 0.0)

    def take_out_contacts(self, h: float) -> None:
        """See `contacts.take_out_contacts`."""
        self._call(compiler.TAKE_OUT, self.data, self.data, h)

    def solve_contacts(self, h: float) -> None:
        """See `contacts.solve_contacts`."""
        self._call(compiler.SOLVE_CONTACTS, self.data, self.data, h)

    def pose(self, body: int) -> tuple[Array, Array]:
        """Return a body's origin in the world and its rotation, at the last evaluation."""
        return self.root_origin[self.root[body]] + self.origin[body], self.axes(body)

    def mass_matrix(self) -> Array:
        """Return M at the last evaluation, without a fixed base's columns."""
        return self.M.take(_lower_entries(self.first, self.columns))

    def axes(self, body: int) -> Array:
        """Return a body's rotation at the last evaluation."""
        return np.column_stack([self.x_axis[body], self.y_axis[body], self.z_axis[body]])


@cache
def _lower_entries(first: int, end: int) -> Indices:
    """Return, for each entry of a symmetric matrix over these columns, where M's lower triangle has it."""
    k = np.arange(first, end)
    return np.asarray(np.maximum.outer(k, k) * _COLUMNS + np.minimum.outer(k, k))


def _scalar(name: str) -> property:
    return property(lambda s: s.scalars[name].item(), lambda s, value: s.scalars[name].fill(value))


for _name in _SCALARS:
    setattr(Workspace, _name, _scalar(_name))
