"""A run as a GIF, drawn by PyBullet's software renderer, with the parts that a switch holds coloured."""

from __future__ import annotations

from itertools import product
from textwrap import shorten

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .._bullet.quiet import own_client, p
from .._bullet.view.posed import ENGAGED, PosedRobot, held_link
from .._common.files import PathLike, replacing
from .._common.progress import progress_bar
from .._common.values import Array
from .._model.model import robot_of
from .._model.switches import Switch
from .._scenario.result import Result
from .._scenario.scenario import Scenario
from .playback import base_at, engaged_spans, tool_at

SIZE = (560, 420)
FRAME_TIME = 0.05  # GIF counts in hundredths of a second.
SHORTEST, LONGEST = 2.0, 8.0  # A run outside these [s] is slowed down or sped up to fit.
FOCAL = 4.0  # The distance at which the picture is two units high: a mild perspective.
FILL = 0.84  # The share of the picture that the motion may take, leaving room for captions.
LAMP = np.array([-0.4, 0.6, 1.0])  # Its direction in the camera's axes: above the viewer's left shoulder.

# Where the camera stands for a motion that is flat along x, y or z.
_FACING = ((1.0, 0.15, 0.1), (0.15, -1.0, 0.1), (0.0, -0.35, 1.0))


def animate(scenario: Scenario, result: Result, path: PathLike, *, progress: bool = False) -> None:
    """Write the GIF, with the tool's trail and a caption of the time and the engaged switches."""
    length = float(result.time[-1] - result.time[0])
    shown = min(max(length, SHORTEST), LONGEST)
    times = np.linspace(result.time[0], result.time[-1], round(shown / FRAME_TIME) + 1)
    samples = np.searchsorted(result.time, times - 1e-9).tolist()
    spans = engaged_spans(scenario, result)
    pace = "" if shown == length else f"   (speed x {length / shown:.2g})"
    frames = []
    with own_client() as client, progress_bar(len(samples), "Drawing", unit=" frames", show=progress) as bar:
        robot = PosedRobot(robot_of(scenario.model), client)

        def posed_at(sample: int) -> PosedRobot:
            base = base_at(scenario, result, sample)
            robot.pose(base.position, base.orientation, result.position[sample].tolist())
            return robot

        boxes = np.array([posed_at(sample).corners() for sample in samples])
        camera = Camera(boxes)
        backdrop = _backdrop(camera, boxes, scenario.ground)
        trail = camera.pixels(np.array([tool_at(scenario, result, sample) for sample in samples]))
        for k, sample in enumerate(samples):
            now = result.time[sample]
            engaged = [name for name, own in spans.items() if any(a <= now + 1e-9 < b for a, b in own)]
            picture = _render(posed_at(sample), camera, [scenario.switches[name] for name in engaged])
            frame = Image.alpha_composite(backdrop, picture).convert("RGB")
            _annotate(frame, trail[: k + 1], f"{now:.2f} s{pace}", ", ".join(engaged))
            frames.append(frame.quantize(128, method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE))
            bar.update()
    durations = [1000 * FRAME_TIME] * (len(frames) - 1) + [1000]
    with replacing(path) as scratch:
        frames[0].save(scratch, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _render(posed: PosedRobot, camera: Camera, engaged: list[Switch]) -> Image.Image:
    """Render the robot on a clear background. Tinting by the mask of links keeps their shading."""
    _, _, rgba, _, mask = p.getCameraImage(
        *SIZE,
        camera.view.T.ravel().tolist(),
        camera.projection.T.ravel().tolist(),
        lightDirection=(LAMP @ camera.view[:3, :3]).tolist(),
        renderer=p.ER_TINY_RENDERER,
        flags=p.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX,
        physicsClientId=posed.client,
    )
    pixels = np.array(rgba, dtype=np.uint8).reshape(SIZE[1], SIZE[0], 4)[..., :3]
    light = pixels.max(axis=2, keepdims=True).astype(float)
    # The top byte counts links from the root, as `Model.links` does; the background is -1.
    links = np.array(mask).reshape(SIZE[::-1]) >> 24
    held = np.isin(links, [held_link(posed.robot, switch) for switch in engaged])
    # Many robots are orange already, so the free parts lose nearly all their colour.
    tinted, faded = np.minimum(0.3 + light / 255, 1) * ENGAGED, 0.85 * light + 0.15 * pixels
    colors = np.where(held[..., None], tinted, faded)
    return Image.fromarray(np.dstack([colors, 255 * (links >= 0)]).astype(np.uint8))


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


def _broadside(points: Array) -> Array:
    """Return a direction a little above the level one from which points (N, 3) spread widest."""
    x, y = np.linalg.eigh(np.cov(points[:, :2].T))[1][:, 0]
    return np.array([x, y, 0.35] if y < 0 else [-x, -y, 0.35])


class Camera:
    """A fixed camera that keeps boxes (frames, links, 2, 3) in view. It faces the plane of a planar motion.

    `view` and `projection` are OpenGL's matrices (4, 4).
    """

    def __init__(self, boxes: Array) -> None:
        travel = np.ptp(boxes.mean(axis=2), axis=0).max(axis=0)
        flat = np.flatnonzero(travel < 1e-3 * travel.max())
        back = np.array(_FACING[flat[0]]) if len(flat) else _broadside(boxes.mean(axis=2).reshape(-1, 3))
        right = np.cross((0.0, 0.0, 1.0), back)
        axes = np.array([right, np.cross(back, right), back])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)

        corners = np.concatenate([boxes[..., sides, (0, 1, 2)] for sides in product((0, 1), repeat=3)])
        points = corners.reshape(-1, 3) @ axes.T
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        x, y, z = (points - middle).T
        zoom = FOCAL * np.array([SIZE[1] / SIZE[0], 1.0])
        distance = max((z + np.maximum(abs(x) * zoom[0], abs(y) * zoom[1]) / FILL).max(), 1e-3)

        self.view = np.eye(4)
        self.view[:3, :3], self.view[:3, 3] = axes, -middle - (0.0, 0.0, distance)
        near, far = (distance - z.max()) / 2, 2 * (distance - z.min())
        self.projection = np.diag([*zoom, (near + far) / (near - far), 0.0])
        self.projection[2, 3], self.projection[3, 2] = 2 * near * far / (near - far), -1.0

    def pixels(self, points: Array) -> Array:
        """Return where points (N, 3) appear (N, 2), from the top left corner."""
        clip = np.column_stack([points, np.ones(len(points))]) @ (self.projection @ self.view).T
        return np.asarray((1 + clip[:, :2] / clip[:, 3:] * (1, -1)) / 2 * SIZE)
