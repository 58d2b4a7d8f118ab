"""The process behind `window.py`. It reads a robot and then poses, and writes one byte once it shows them."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections import deque
from contextlib import suppress

import numpy as np

from ..quiet import p
from .posed import ENGAGED, PosedRobot

# A pose as in `_physics/dynamics.py`, and the links that are held.
Frame = tuple[list[float], set[int]]

PLAIN = (0.7, 0.7, 0.7, 1.0)
# How long the last pose stays on screen [s].
LINGER = 2.0


def main() -> None:
    """Show the newest pose until the input ends or the window is closed."""
    ready = os.dup(1)
    os.dup2(2, 1)  # PyBullet prints.
    robot, ground = pickle.load(sys.stdin.buffer)
    frame: Frame = pickle.load(sys.stdin.buffer)
    client = p.connect(
        p.GUI, options="--background_color_red=0.9 --background_color_green=0.92 --background_color_blue=0.95"
    )
    for part in (p.COV_ENABLE_GUI, p.COV_ENABLE_MOUSE_PICKING, p.COV_ENABLE_SHADOWS, p.COV_ENABLE_RENDERING):
        p.configureDebugVisualizer(part, 0, physicsClientId=client)
    posed = PosedRobot(robot, client)
    _show(posed, frame, set(range(len(robot.link_names))))
    _set_scene(posed, ground)
    p.configureDebugVisualizer(p.COV_ENABLE_RENDERING, 1, physicsClientId=client)

    newest: deque[Frame] = deque(maxlen=1)
    reader = threading.Thread(target=_read, args=(newest,), daemon=True)
    reader.start()
    os.write(ready, b"\n")
    with suppress(p.error):
        while (reader.is_alive() or newest) and p.isConnected(client):
            if newest:
                last, frame = frame, newest.pop()
                _show(posed, frame, last[1] ^ frame[1])
            time.sleep(0.002)
        time.sleep(LINGER * p.isConnected(client))
    os._exit(0)  # PyBullet's threads may crash when Python shuts down around them.


def _read(newest: deque[Frame]) -> None:
    with suppress(EOFError):
        while True:
            newest.append(pickle.load(sys.stdin.buffer))


def _show(posed: PosedRobot, frame: Frame, repaint: set[int]) -> None:
    q, held = frame
    posed.pose(q[:3], q[3:7], q[7:])
    for link in repaint:
        # The window gives a link one colour, and by itself takes its last shape's.
        own = next((shape.color for shape in posed.robot.links[link].visuals if shape.color), PLAIN)
        color = (*(part / 255 for part in ENGAGED), 1.0) if link in held else own
        p.changeVisualShape(posed.body, link - 1, rgbaColor=color, physicsClientId=posed.client)


def _set_scene(posed: PosedRobot, ground: float | None) -> None:
    corners = posed.corners().reshape(-1, 3)
    low, high = corners.min(axis=0), corners.max(axis=0)
    center, size = ((low + high) / 2).tolist(), float(np.linalg.norm(high - low))
    p.resetDebugVisualizerCamera(0.9 * size, 25, -25, center, physicsClientId=posed.client)
    if ground is not None:
        slab = p.createVisualShape(
            p.GEOM_BOX, halfExtents=(5 * size, 5 * size, 1e-3), rgbaColor=PLAIN, physicsClientId=posed.client
        )
        p.createMultiBody(0, -1, slab, (*center[:2], ground - 1e-3), physicsClientId=posed.client)
