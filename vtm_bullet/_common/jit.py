"""Compiling with numba, into our own cache. Importing this imports numba.

numba's cache fails on a damaged file or runs what is in it, refuses to work with no folder to write to,
and misses an edit to a callee in another file.
"""

from __future__ import annotations

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps

from .cache import CacheFile, source_hash

P = ParamSpec("P")
R = TypeVar("R")


def cached_njit(**options: object) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return a decorator to use in place of `numba.njit(cache=True, **options)`.

    The function compiles again after any change in its file's folder, so keep its callees and constants there.
    """
    return lambda function: function if numba.config.DISABLE_JIT else CachedFunction(function, options)


class CachedFunction(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit` returns, with our cache."""

    def __init__(self, function: Callable[..., object], options: dict[str, object]) -> None:
        super().__init__(function, targetoptions={"nopython": True, **options})
        self._cache = _Overloads(function)


class _Overloads(CompileResultCacheImpl, NullCache):  # type: ignore[misc]
    """One file for each signature of a function, where numba would keep it."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function, self._source = function.__qualname__, Path(inspect.getfile(function))
        # Now, since the source may change on disk before the first call.
        self._key = source_hash(self._source.parent)

    def load_overload(self, signature: object, context: Any) -> object:
        context.refresh()
        code = self._file(signature, context).read()
        return None if code is None else self.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: object, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Those are addresses in this process.
            self._file(signature, compiled.target_context).write(dumps(self.reduce(compiled)))

    def _file(self, signature: object, context: Any) -> CacheFile:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        build = repr((self._source, self._function, signature, context.codegen().magic_tuple(), versions))
        name = f"{self._function.rpartition('.')[2]}.{hashlib.sha256(build.encode()).hexdigest()[:32]}.numba"
        folder = os.environ.get("NUMBA_CACHE_DIR") or self._source.parent / "__pycache__"
        return CacheFile(name, self._key, Path(folder))
