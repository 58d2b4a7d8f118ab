"""Progress on standard error, for work that takes long enough to wonder about."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tqdm import tqdm


class _Log:
    """Standard error when it is a pipe or a file: each state of a bar is a whole line."""

    def write(self, text: str) -> None:
        if line := text.strip():
            with suppress(OSError):  # Ctrl-C also ends a `tee` that reads this, which must not cost the run.
                print(line, file=sys.stderr, flush=True)


def progress_bar(total: float | None, description: str, *, unit: str, show: bool = True) -> tqdm[Any]:
    """Return a bar that appears after a second, and writes a line now and then to a log."""
    live = sys.stderr.isatty()
    stream: Any = sys.stderr if live else _Log()
    return tqdm(
        total=total,
        file=stream,
        position=None if live else 0,  # A bar inside another would move the cursor.
        desc=description,
        unit=unit,
        disable=not show,
        delay=1.0,
        leave=not live,
        mininterval=0.2 if live else 2.0,
    )


@contextmanager
def waiting(message: str) -> Iterator[None]:
    """Say what a single long call is doing; a terminal also sees the seconds pass."""
    if not sys.stderr.isatty():
        print(message, file=sys.stderr, flush=True)
        yield
        return
    done = threading.Event()
    with tqdm(desc=message, bar_format="{desc} {elapsed}", leave=False) as bar:

        def tick() -> None:
            while not done.wait(0.5):
                bar.refresh()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
