"""A run as a GIF, drawn by PyBullet's software renderer, with the parts that a switch holds coloured."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import shorten

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .._bullet.quiet import p, silenced
from .._bullet.view.posed import ENGAGED, PosedRobot, held_link
from .._common.files import PathLike, replacing
from .._common.progress import progress_bar
from .._common.values import Array
from .._model.model import robot_of
from .._model.switches import Switch
from .._scenario.result import Result
from .._scenario.scenario import Scenario
from .camera import Camera
from .playback import base_at, engaged_spans, tool_at

SIZE = (560, 420)
FRAME_TIME = 0.05  # GIF counts in hundredths of a second.
SHORTEST, LONGEST = 2.0, 8.0  # A run outside these [s] is slowed down or sped up to fit.


def animate(scenario: Scenario, result: Result, path: PathLike, *, progress: bool = False) -> None:
    """Write the GIF, with the tool's trail and a caption of the time and the engaged switches."""
    length = float(result.time[-1] - result.time[0])
    shown = min(max(length, SHORTEST), LONGEST)
    times = np.linspace(result.time[0], result.time[-1], round(shown / FRAME_TIME) + 1)
    samples = np.searchsorted(result.time, times - 1e-9).tolist()
    spans = engaged_spans(scenario, result)
    pace = "" if shown == length else f"   (speed x {length / shown:.2g})"
    frames = []
    with (
        _stage(scenario, result) as stage,
        progress_bar(len(samples), "Drawing", unit=" frames", show=progress) as bar,
    ):
        boxes = np.array([stage.corners(sample) for sample in samples])
        camera = Camera.framing(boxes, SIZE)
        backdrop = _backdrop(camera, boxes, scenario.ground)
        trail = camera.pixels(np.array([tool_at(scenario, result, sample) for sample in samples]))
        for k, sample in enumerate(samples):
            now = result.time[sample]
            engaged = [name for name, own in spans.items() if any(a <= now + 1e-9 < b for a, b in own)]
            robot = stage.picture(sample, camera, [scenario.switches[name] for name in engaged])
            frame = Image.alpha_composite(backdrop, robot).convert("RGB")
            _annotate(frame, trail[: k + 1], f"{now:.2f} s{pace}", ", ".join(engaged))
            frames.append(frame.quantize(128, method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE))
            bar.update()
    durations = [1000 * FRAME_TIME] * (len(frames) - 1) + [1000]
    with replacing(path) as scratch:
        frames[0].save(scratch, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


@dataclass(frozen=True)
class _Stage:
    """The robot in a world of its own, posed and never stepped."""

    scenario: Scenario
    result: Result
    posed: PosedRobot

    def corners(self, sample: int) -> Array:
        """Return opposite corners (links, 2, 3) of a box around each link."""
        self._pose(sample)
        return self.posed.corners()

    def picture(self, sample: int, camera: Camera, engaged: list[Switch]) -> Image.Image:
        """Render a sample on a clear background. Tinting by the mask of links keeps their shading."""
        self._pose(sample)
        _, _, rgba, _, mask = p.getCameraImage(
            *SIZE,
            camera.view.T.ravel().tolist(),
            camera.projection.T.ravel().tolist(),
            lightDirection=camera.light.tolist(),
            renderer=p.ER_TINY_RENDERER,
            flags=p.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX,
            physicsClientId=self.posed.client,
        )
        pixels = np.array(rgba, dtype=np.uint8).reshape(SIZE[1], SIZE[0], 4)[..., :3]
        light = pixels.max(axis=2, keepdims=True).astype(float)
        # The top byte counts links from the root, as `Model.links` does; the background is -1.
        links = np.array(mask).reshape(SIZE[::-1]) >> 24
        held = np.isin(links, [held_link(robot_of(self.scenario.model), switch) for switch in engaged])
        # Many robots are orange already, so the free parts lose nearly all their colour.
        colors = np.where(
            held[..., None], np.minimum(0.3 + light / 255, 1) * ENGAGED, 0.85 * light + 0.15 * pixels
        )
        return Image.fromarray(np.dstack([colors, 255 * (links >= 0)]).astype(np.uint8))

    def _pose(self, sample: int) -> None:
        base = base_at(self.scenario, self.result, sample)
        self.posed.pose(base.position, base.orientation, self.result.position[sample].tolist())


@contextmanager
def _stage(scenario: Scenario, result: Result) -> Iterator[_Stage]:
    with silenced():
        client = p.connect(p.DIRECT)
    try:
        yield _Stage(scenario, result, PosedRobot(robot_of(scenario.model), client))
    finally:
        p.disconnect(physicsClientId=client)


def _backdrop(camera: Camera, boxes: Array, ground: float | None) -> Image.Image:
    """Return a white picture, with a grid on the ground under the motion."""
    backdrop = Image.new("RGBA", SIZE, "white")
    if ground is not None:
        (west, south, _), (east, north, _) = boxes.min(axis=(0, 1, 2)), boxes.max(axis=(0, 1, 2))
        lines = [[(x, south, ground), (x, north, ground)] for x in np.linspace(west, east, 7)]
        lines += [[(west, y, ground), (east, y, ground)] for y in np.linspace(south, north, 7)]
        for ends in lines:
            ImageDraw.Draw(backdrop).line(camera.pixels(np.array(ends)).ravel().tolist(), fill="lightgray")
    return backdrop


def _annotate(frame: Image.Image, trail: Array, clock: str, engaged: str) -> None:
    pen, font = ImageDraw.Draw(frame), ImageFont.load_default(15)
    pen.line(trail.ravel().tolist(), fill=(90, 90, 90))
    pen.text((10, 8), clock, fill=(30, 30, 30), font=font)
    if engaged:
        pen.text((10, SIZE[1] - 24), shorten(f"engaged: {engaged}", 75), fill=ENGAGED, font=font)
