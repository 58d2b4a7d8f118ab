"""Compiles the kernels with numba, once for each machine and version of the source."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np

from .._common.progress import waiting
from .contacts import solve_contacts, take_out_contacts
from .drift import correct_drift, displace
from .integrator import REACHED, advance, refresh
from .kernel import KERNELS
from .loads import find_loads
from .recovery import place_like, recover
from .steppers import NOW
from .sticking import begin_choice, change_first_wrong, end_choice, load_choice, load_stops, note_saturation
from .striding import may_stride, note_step
from .watches import watch_axes

Call = Callable[[int, Any, Any, float], int]
ADVANCE, REFRESH, RECOVER, PLACE_OTHER, CORRECT_DRIFT, DISPLACE, TAKE_OUT, SOLVE_CONTACTS, LOADS = range(9)
STRIDE, LOAD_STOPS, BEGIN_CHOICE, TRY_CHOICE, CHANGE_CHOICE, END_CHOICE = range(9, 15)

# No reference counts, no checks on division, and fused multiply-adds. No sum is reordered.
OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}

_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def announcing(message: str) -> Iterator[None]:
    """Show `message` while the block runs, but only if numba finds that it has to compile."""
    from numba.core import event

    with ExitStack() as stack:

        class Announcer(event.Listener):  # type: ignore[misc]
            started = False

            def on_start(self, _: object) -> None:
                if not self.started:
                    self.started = True
                    stack.enter_context(waiting(message))

            def on_end(self, _: object) -> None:
                pass

        stack.enter_context(event.install_listener("numba:compile", Announcer()))
        yield


def compiled(record: Any) -> Call:
    """Return `call(operation, data, other, x)` for workspaces of the dtype `record`.

    All operations share one entry point, since numba optimises every callee again for each.
    """
    with _ONE_AT_A_TIME:
        return _compile(record)


@cache
def _compile(record: Any) -> Call:
    import numba
    from numba.extending import register_jitable

    from .._common.jit import CachedFunction

    for function in KERNELS:
        register_jitable(**OPTIONS, no_cfunc_wrapper=True)(function)
    workspace = numba.from_dtype(record)[::1]
    signature = numba.int64(numba.int64, workspace, workspace, numba.float64)
    with announcing("Compiling the integrator; this happens once and takes about half a minute."):
        # The bare entry point, since the dispatcher would look up the types of the arguments at every step.
        call: Call = CachedFunction(_operate, {"nogil": True, **OPTIONS}).compile(signature)
    return call


def _operate(operation: int, data: Any, other: Any, x: float) -> int:
    s = data[0]
    if operation in (ADVANCE, STRIDE):
        # The loop is here, since a kernel of its own would have numba optimise `advance` once more.
        striding, s.kept, s.tries = operation == STRIDE, 0, 0
        while not striding or may_stride(s, x):
            status = advance(s, (s.steps + 1) * s.step if striding else x)
            if not striding or status != REACHED:
                return status
            note_step(s)
            if s.until_rest and x == np.inf and s.rest_since >= 0.0:
                break
        return REACHED
    if operation in (LOAD_STOPS, BEGIN_CHOICE):
        touching = load_stops(s)
        return int(touching) if operation == LOAD_STOPS else begin_choice(s)
    if operation == CHANGE_CHOICE:
        return change_first_wrong(s, x)
    if operation == END_CHOICE:
        watch_axes(s)
        s.evaluated = False
        return end_choice(s)
    if operation == RECOVER:
        return int(recover(other[0], s, x))
    if operation == PLACE_OTHER:
        place_like(other[0], s)
    elif operation == DISPLACE:
        displace(s, s.Y[NOW], s.outcome[:], x)
    elif operation == TAKE_OUT:
        take_out_contacts(s, x)
    elif operation == SOLVE_CONTACTS:
        solve_contacts(s, x)
    else:
        if operation == TRY_CHOICE:
            load_choice(s)
        refresh(s)
        if operation == TRY_CHOICE:
            note_saturation(s)
        if operation == LOADS:
            find_loads(s)
        if operation == CORRECT_DRIFT:
            correct_drift(s, s.Y[NOW])
    return 0
