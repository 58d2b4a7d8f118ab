"""Shows a run at real speed in PyBullet's window.

The window is another process, which is sent poses and drops those it has no time for. In this one, each call
to PyBullet would wait for a frame, a slow screen would trip a rig, and a missing one would end the program.
"""

from __future__ import annotations

import pickle
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Self

from ..._common.cache import PACKAGE
from ..._common.errors import InputError
from ..._mechanism.mechanism import Mechanism
from .posed import held_link

FRAME_TIME = 1 / 60


class Window:
    """Open it with `with`, and call `show` after each step."""

    def __init__(self, mechanism: Mechanism, ground: float | None) -> None:
        self._mechanism, self._ground = mechanism, ground
        self._links = {name: held_link(mechanism.robot, each) for name, each in mechanism.switches.items()}
        self._frames: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._start: float | None = None
        self._shown = 0.0

    def __enter__(self) -> Self:
        program = f"import sys; sys.path.append(sys.argv[1]); from {__package__}.viewer import main; main()"
        self._viewer = viewer = subprocess.Popen(
            [sys.executable, "-P", "-c", program, PACKAGE.parent],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert viewer.stdout
        self._frames.put((self._mechanism.robot, self._ground))
        self._send()
        threading.Thread(target=self._feed, daemon=True).start()
        if not viewer.stdout.read(1):
            self.__exit__(InputError)
            raise InputError(
                "No window can be opened: there is no display with OpenGL. Use --animate for a GIF."
            )
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._send()
        self._frames.put(None)
        if kind is not None:
            self._viewer.kill()
        self._viewer.wait()
        assert self._viewer.stdout
        self._viewer.stdout.close()

    def show(self) -> None:
        """If a frame is due, wait for the wall clock and send the pose. A closed window is a Ctrl-C."""
        now = self._mechanism.time
        if self._start is None:
            self._start = time.monotonic() - now
        if now - self._shown < FRAME_TIME:
            return
        if self._viewer.poll() is not None:
            raise KeyboardInterrupt
        time.sleep(max(0.0, self._start + now - time.monotonic()))
        self._shown = now
        self._send()

    def _send(self) -> None:
        held = {link for name, link in self._links.items() if self._mechanism.acting[name]}
        self._frames.put((self._mechanism.s.position.tolist(), held))

    def _feed(self) -> None:
        assert self._viewer.stdin
        with suppress(OSError), self._viewer.stdin as pipe:
            while (message := self._frames.get()) is not None:
                pickle.dump(message, pipe)
                pipe.flush()
