"""Marks the functions that run both as Python and compiled.

A kernel is scalar-style code: it allocates nothing and uses only arithmetic, `np.sin`, `np.cos` and
`np.sqrt` on its numbers. As Python it therefore also runs on arrays and on symbols.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

# A float, an array of them (a batch) or a symbol.
Number = Any
# An array or list of floats, of arrays (a batch) or of symbols.
Numbers = Any

KERNELS: list[Callable[..., Any]] = []


def kernel(function: F) -> F:
    """List `function` for `compiler.py`, so that importing it does not import numba."""
    KERNELS.append(function)
    return function
