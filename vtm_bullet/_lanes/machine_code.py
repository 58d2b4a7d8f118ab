"""Compiles assembly for this processor, and keeps the machine code in the user's cache folder."""

from __future__ import annotations

import ctypes
import hashlib
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from .._common.cache import CacheFile, source_hash
from .._common.progress import waiting

Run = Callable[[int, int, int, int], None]
# ctypes lets other threads run during a call.
SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)

_lock = threading.Lock()
# By file name: the function, and the engine that owns its memory.
_loaded: dict[str, tuple[Run, object]] = {}


def machine_code(key: str, assembly: Callable[[], str], *, announce: bool) -> Run:
    """Return the function `run` of `assembly()`. `key` holds all that it depends on but our own source."""
    with _lock:
        name = hashlib.sha256(f"{_build()} {key}".encode()).hexdigest()[:32] + ".sweep"
        if name not in _loaded:
            file = CacheFile(name, key)
            code = file.read()
            if code is None:
                message = "Compiling the sweep for this robot; this happens once."
                with waiting(message) if announce else nullcontext():
                    code = _compile(assembly())
                file.write(code)
            _loaded[name] = _link(code)
        return _loaded[name][0]


@cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _build() -> str:
    """Return a key for the source, the compiler and the processor; a cluster may share one home folder."""
    return " ".join([source_hash(), llvmlite.__version__, llvm.get_process_triple(), *_processor()])


def _target() -> Any:
    cpu, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)


def _module(assembly: str) -> Any:
    module = llvm.parse_assembly(assembly, context=llvm.create_context())
    module.triple = llvm.get_process_triple()
    return module


def _compile(assembly: str) -> bytes:
    module = _module(assembly)
    module.verify()
    return bytes(_target().emit_object(module))


def _link(code: bytes) -> tuple[Run, object]:
    engine = llvm.create_mcjit_compiler(_module(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return SIGNATURE(engine.get_function_address("run")), engine
