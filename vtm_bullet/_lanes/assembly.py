"""Turns traced functions into LLVM's assembly language, with several stops in each vector.

The result exports `run(rows, count, memory, trails)`. Each of its lanes takes a row, goes through the schedule
until the row's first number is no longer zero, writes the row back, and takes the next. All lanes run the
same instructions, so a stop's numbers do not depend on its lane or its neighbours.

The scratch fields begin with a place and a record. A round may leave that record at that place in a list
of them, the `trails`. A negative place leaves nothing.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from .tracing import Symbol, Trace

LANES = 8  # unless fewer rows are run at a time, for which a narrower vector is quicker
# In the templates below, V is a vector of numbers and MASK one of conditions.

# Reads and assigns the fields of its argument. If it returns a condition, it is repeated until that is
# false in every lane, and so it must leave alone the lanes in which it is false already.
Block = Callable[[Any], Symbol | None]
Fields = Mapping[str, tuple[int, ...]]

INSTRUCTIONS = {
    **{name: "f" + name + " contract {V} {}, {}" for name in ("add", "sub", "mul", "div")},
    "neg": "fneg contract {V} {}",
    "abs": "call {V} @llvm.fabs.v{LANES}f64({V} {})",
    "sqrt": "call {V} @llvm.sqrt.v{LANES}f64({V} {})",
    "less": "fcmp olt {V} {}, {}",
    "at_most": "fcmp ole {V} {}, {}",
    "and": "and {MASK} {}, {}",
    "or": "or {MASK} {}, {}",
    "not": "xor {MASK} {}, <{TRUE}>",
    "select": "select {MASK} {}, {V} {}, {V} {}",
}

DRIVER = """
declare {V} @llvm.fabs.v{LANES}f64({V})
declare {V} @llvm.sqrt.v{LANES}f64({V})

define internal void @copy(ptr %to, i64 %to_stride, ptr %from, i64 %from_stride, i64 %width) nounwind {{
start:
  br label %loop
loop:
  %k = phi i64 [0, %start], [%next, %loop]
  %read = mul i64 %k, %from_stride
  %write = mul i64 %k, %to_stride
  %source = getelementptr double, ptr %from, i64 %read
  %target = getelementptr double, ptr %to, i64 %write
  %number = load double, ptr %source
  store double %number, ptr %target
  %next = add i64 %k, 1
  %more = icmp ult i64 %next, %width
  br i1 %more, label %loop, label %end
end:
  ret void
}}

; `held` is the row that each lane works on, or null. `memory` starts as zeros, aligned for a vector.
define void @run(ptr %rows, i64 %count, ptr %memory, ptr %trails) nounwind {{
start:
  %held = alloca <{LANES} x ptr>
  store <{LANES} x ptr> zeroinitializer, ptr %held
  br label %lanes
lanes:
  %lane = phi i64 [0, %start], [%next_lane, %onward], [0, %round]
  %taken = phi i64 [0, %start], [%now_taken, %onward], [%now_taken, %round]
  %busy = phi i1 [false, %start], [%any_busy, %onward], [false, %round]
  %place = getelementptr ptr, ptr %held, i64 %lane
  %column = getelementptr double, ptr %memory, i64 %lane
  %row = load ptr, ptr %place
  %empty = icmp eq ptr %row, null
  br i1 %empty, label %free, label %note
note:
  %wish = getelementptr {V}, ptr %column, i64 {width}
  %wanted = load double, ptr %wish
  %kept = fcmp oge double %wanted, 0.0
  br i1 %kept, label %keep, label %check
keep:
  %number = fptosi double %wanted to i64
  %entry = getelementptr [{record} x double], ptr %trails, i64 %number
  %record = getelementptr {V}, ptr %wish, i64 1
  call void @copy(ptr %entry, i64 1, ptr %record, i64 {LANES}, i64 {record})
  br label %check
check:
  %outcome = load double, ptr %column
  %ended = fcmp une double %outcome, 0.0
  br i1 %ended, label %unload, label %onward
unload:
  call void @copy(ptr %row, i64 1, ptr %column, i64 {LANES}, i64 {width})
  store ptr null, ptr %place
  br label %free
free:
  %waiting = icmp ult i64 %taken, %count
  br i1 %waiting, label %refill, label %onward
refill:
  %new_row = getelementptr [{width} x double], ptr %rows, i64 %taken
  call void @copy(ptr %column, i64 {LANES}, ptr %new_row, i64 1, i64 {width})
  store ptr %new_row, ptr %place
  %one_more = add i64 %taken, 1
  br label %onward
onward:
  %now_taken = phi i64 [%taken, %check], [%taken, %free], [%one_more, %refill]
  %working = phi i1 [true, %check], [false, %free], [true, %refill]
  %any_busy = or i1 %busy, %working
  %next_lane = add i64 %lane, 1
  %last = icmp eq i64 %next_lane, {LANES}
  br i1 %last, label %all_seen, label %lanes
all_seen:
  br i1 %any_busy, label %round, label %end
round:
{calls}
  br label %lanes
end:
  ret void
}}
"""


def size(fields: Fields) -> int:
    """Return how many numbers these fields hold."""
    return sum(map(math.prod, fields.values()))


def blank_memory(width: int, lanes: int = LANES) -> Any:
    """Return zeros for so many numbers in every lane, aligned for a vector."""
    spare = np.zeros((width + 1) * lanes)
    return spare[-(spare.ctypes.data // spare.itemsize) % lanes :]


def assemble(schedule: Sequence[Block], row: Fields, scratch: Fields, lanes: int = LANES) -> str:
    """Return the module that runs `schedule` on rows of the fields `row`. `scratch` lasts for one round."""
    names = {block: f"@block{k}" for k, block in enumerate(dict.fromkeys(schedule))}
    calls = "\n".join(f"  call void {names[block]}(ptr %memory)" for block in schedule)
    functions = [
        "\n".join(_function(name, block, {**row, **scratch}, lanes)) for block, name in names.items()
    ]
    record = math.prod([*scratch.values()][1])
    return "\n".join(
        [*functions, DRIVER.format(**_words(lanes), width=size(row), record=record, calls=calls)]
    )


def _words(lanes: int) -> dict[str, object]:
    true = ", ".join(["i1 true"] * lanes)
    return {"LANES": lanes, "V": f"<{lanes} x double>", "MASK": f"<{lanes} x i1>", "TRUE": true}


def _traced(block: Block, fields: Fields) -> tuple[Trace, list[Symbol], dict[int, Any], Symbol | None]:
    """Return a block's trace, the old content of each slot, the new content by slot, and its condition."""
    trace = Trace()
    old = [trace.record("load", slot) for slot in range(size(fields))]
    slots = iter(old)
    memory = SimpleNamespace()
    for name, shape in fields.items():
        table = np.fromiter(slots, dtype=object, count=math.prod(shape)).reshape(shape)
        setattr(memory, name, table if shape else table[()])
    again = block(memory)
    new = [value for name in fields for value in np.array(getattr(memory, name), dtype=object).flat]
    changed = {k: value for k, (was, value) in enumerate(zip(old, new, strict=True)) if value is not was}
    return trace, old, changed, again


def _needed(trace: Trace, results: Sequence[Any]) -> set[Symbol]:
    needed = {each for each in results if isinstance(each, Symbol)}
    for symbol in reversed(trace.symbols.values()):
        if symbol in needed:
            needed.update(each for each in symbol.operands if isinstance(each, Symbol))
    return needed


def _text(value: Any, lanes: int) -> str:
    if isinstance(value, Symbol):
        return value.name
    element = f"double 0x{struct.pack('>d', value).hex()}"
    return f"<{', '.join([element] * lanes)}>"


def _function(name: str, block: Block, fields: Fields, lanes: int) -> Iterator[str]:
    """Yield a block's lines. Loads come as late and stores as early as they can, to spare registers."""
    trace, old, changed, again = _traced(block, fields)
    words = _words(lanes)
    V, MASK = words["V"], words["MASK"]
    needed = _needed(trace, [*changed.values(), again])
    unread = needed.intersection(old)
    homes: dict[Any, list[int]] = {}
    for slot, value in changed.items():
        computed = isinstance(value, Symbol) and value.operation != "load"
        homes.setdefault(value if computed else None, []).append(slot)

    def read(*operands: Any) -> Iterator[str]:
        for each in operands:
            if each in unread:
                unread.remove(each)
                yield f"  {each.name} = load {V}, ptr %slot{each.operands[0]}"

    def write(slots: Sequence[int]) -> Iterator[str]:
        for slot in slots:
            yield from read(old[slot], changed[slot])
            yield f"  store {V} {_text(changed[slot], lanes)}, ptr %slot{slot}"

    yield f"define internal void {name}(ptr %memory) noinline nounwind {{\nstart:\n  br label %body\nbody:"
    for slot in sorted({*changed, *(each.operands[0] for each in unread)}):
        yield f"  %slot{slot} = getelementptr {V}, ptr %memory, i64 {slot}"
    yield from write(homes.get(None, ()))
    for symbol in trace.symbols.values():
        if symbol in needed and symbol.operation != "load":
            yield from read(*symbol.operands)
            operands = (_text(each, lanes) for each in symbol.operands)
            yield f"  {symbol.name} = {INSTRUCTIONS[symbol.operation].format(*operands, **words)}"
            yield from write(homes.get(symbol, ()))
    if again is not None:
        yield f"  %bits = bitcast {MASK} {again.name} to i{lanes}\n  %again = icmp ne i{lanes} %bits, 0"
        yield "  br i1 %again, label %body, label %end\nend:"
    yield "  ret void\n}"
