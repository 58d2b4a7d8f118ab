"""What all commands print in the same way, and their exit statuses."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any


class Exit(IntEnum):
    """Exit statuses."""

    DONE = 0
    LIMIT_NOT_MET = 1
    BAD_INPUT = 2
    RIG_FAULT = 3
    UNEXPECTED = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def fresh_line() -> str:
    """Return how a line on standard error starts. On a terminal it wipes a progress bar, which redraws."""
    return "\r\x1b[K" if sys.stderr.isatty() else ""


def print_warning(message: object) -> None:
    """Print a warning on a line of its own."""
    print(f"{fresh_line()}warning: {message}", file=sys.stderr)


def print_json(content: Mapping[str, Any]) -> None:
    """Print strict JSON; NumPy arrays and numbers become plain ones."""
    print(json.dumps(content, indent=1, allow_nan=False, default=lambda value: value.tolist()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, align: str) -> None:
    """Print columns, each aligned by its character in `align`: `<` or `>`."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(line, align, widths, strict=True))
        print("  ".join(cells).rstrip())
