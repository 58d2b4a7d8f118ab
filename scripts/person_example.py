"""An arm in PyBullet slows as a person walks up, and stops that are triggered all along the way end in time.

This is a research example and no safety function. Every figure in it is assumed.

    python scripts/person_example.py [FILE.gif]
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pybullet as p
from PIL import Image, ImageDraw

import vtm_bullet as vtm

STEP, DURATION = 0.001, 8.0
REACTION, DETECTION, INTRUSION = 0.02, 0.03, 0.13
STROLL, WALK = 0.8, 1.6  # How fast the person goes, and how fast they are assumed to go on in a stop [m/s].
RADIUS, FARTHEST, NEAREST = 0.2, 4.0, 1.75  # Their size, and their places along x.
PAYLOAD = vtm.Payload("link6", mass=10.0, center=(0, 0, 0.1))
TORQUES, ROTORS = (1500, 2000, 900, 150, 120, 50), (14, 14, 5, 0.5, 0.4, 0.1)
MIDDLE, SWING = np.array([0.0, 0.9, 0.6, 0.0, 0.5, 0.0]), np.array([0.7, 0.0, 0.0, 0.0, 0.0, 0.0])
# How fast the swing's phase runs at full speed, and how fast the share of that speed may rise [1/s].
RATE, SPEEDING_UP = 3.2, 1.5


class Sample(NamedTuple):
    """The gap [m] and the share of full speed at an instant, and the least gap in a stop that is triggered then."""

    time: float
    gap: float
    share: float
    left: float | None


class Cell:
    """The arm on its servos, and the person."""

    def __init__(self) -> None:
        self.client = client = p.connect(p.DIRECT)
        p.setGravity(0, 0, -9.81, client)
        p.setTimeStep(STEP, client)
        model = vtm.Model.from_urdf("rx130l_like")
        brakes = {
            j: {"torque": c, "delay": 0.03, "rise": 0.02} for j, c in zip(model.joints, TORQUES, strict=True)
        }
        rotors = dict(zip(model.joints, ROTORS, strict=True))
        self.study = vtm.Study(
            model,
            payload=PAYLOAD,
            reaction_time=REACTION,
            categories=[0],
            joints={j: {"brake": brakes[j], "rotor_inertia": rotors[j]} for j in model.joints},
            separation={"detection_time": DETECTION, "intrusion": INTRUSION, "approach_speed": WALK},
        )
        self.joints, self.arm = model.joints, vtm.load_urdf(model, q=MIDDLE, v=RATE * SWING, client=client)
        switches = {j: vtm.Brake(j, **brakes[j]) for j in model.joints}
        self.controller = vtm.SwitchingController(
            self.arm, switches, client=client, payload=PAYLOAD, rotor_inertia=rotors, record_every=0
        )
        infos = (p.getJointInfo(self.arm, k, client) for k in range(p.getNumJoints(self.arm, client)))
        self.indices = [info[0] for info in infos if info[2] != p.JOINT_FIXED]
        # The person is only a shape to measure from, so that nothing but the brakes can stop the arm.
        self.person = p.createCollisionShape(
            p.GEOM_CAPSULE, radius=RADIUS, height=1.4, physicsClientId=client
        )

    def state(self) -> tuple[np.ndarray, np.ndarray]:
        q, v, _, _ = zip(*p.getJointStates(self.arm, self.indices, self.client), strict=True)
        return np.array(q), np.array(v)

    def gap(self, x: float) -> float:
        """Return the distance from the arm's links to a person who stands at x."""
        shape = {"collisionShapeB": self.person, "collisionShapePositionB": (x, 0, 0.9)}
        return min(
            each[8] for each in p.getClosestPoints(self.arm, -1, 10, **shape, physicsClientId=self.client)
        )

    def drive(self, q: np.ndarray, v: np.ndarray) -> None:
        for joint, position, velocity in zip(self.joints, q, v, strict=True):
            self.controller.servo(joint, position=position, velocity=velocity, bandwidth=300.0)

    def gap_left_by_a_stop(self, x: float) -> float:
        """Return the least gap until the arm rests, if the person walks straight on from x. Then undo that stop."""
        controller, start, least = self.controller, self.controller.time, self.gap(x)
        saved, braking = controller.save_state(), False
        while len(controller.engaged) < len(self.joints) or self.state()[1].any():
            if not braking and (braking := controller.time > start + DETECTION + REACTION - STEP / 2):
                for joint in self.joints:
                    controller.servo(joint)
                controller.engage(self.joints)
            controller.step()
            least = min(least, self.gap(x - WALK * (controller.time - start)))
        controller.restore_state(saved)
        return least


def place(time: float) -> float:
    """Return where the person is. They walk up, stand for a while, and walk away."""
    return float(np.clip(NEAREST + STROLL * (abs(time - DURATION / 2) - 0.75), NEAREST, FARTHEST))


def run(
    *, slowing: bool = True, every: float = 0.05, look: Callable[[Cell, list[Sample]], object] | None = None
) -> list[Sample]:
    """Return a `Sample` for each `every` seconds. Unless `slowing`, the arm ignores the person."""
    cell, phase, share, samples = Cell(), 0.0, 1.0, []
    predictor = vtm.StopPredictor(cell.study, category=0)
    for k in range(round(DURATION / STEP)):
        x = place(k * STEP)
        gap, wanted = cell.gap(x), RATE * math.cos(phase) * SWING
        if slowing:
            # Near a turn the swing is slow anyway, so the limit is asked for its top speed in this direction.
            top = math.copysign(RATE, math.cos(phase)) * SWING
            share = min(
                predictor.speed_limit(cell.state()[0], top, separation=gap), share + SPEEDING_UP * STEP
            )
        cell.drive(MIDDLE + math.sin(phase) * SWING, share * wanted)
        if k % round(every / STEP) == 0:
            samples.append(Sample(k * STEP, gap, share, cell.gap_left_by_a_stop(x) if share else None))
            if look:
                look(cell, samples)
        cell.controller.step()
        phase += share * RATE * STEP
    cell.controller.close()
    p.disconnect(cell.client)
    return samples


def picture(cell: Cell, samples: list[Sample]) -> Image.Image:
    """Return a view of the cell, with the latest figures."""
    client, now, width, height = cell.client, samples[-1], 640, 320
    x, blue = place(now.time), (0.2, 0.45, 0.8, 1)
    props = [
        p.createMultiBody(
            0, -1, p.createVisualShape(kind, **shape, physicsClientId=client), at, physicsClientId=client
        )
        for kind, at, shape in (
            (p.GEOM_BOX, (0, 0, -0.01), {"halfExtents": (20, 20, 0.01), "rgbaColor": (1, 1, 1, 1)}),
            (p.GEOM_CYLINDER, (x, 0, 0.75), {"radius": RADIUS, "length": 1.5, "rgbaColor": blue}),
            (p.GEOM_SPHERE, (x, 0, 1.65), {"radius": 0.14, "rgbaColor": blue}),
        )
    ]
    view = p.computeViewMatrix((1.9, -8.0, 3.6), (1.9, 0, 0.7), (0, 0, 1))
    lens = p.computeProjectionMatrixFOV(19, width / height, 0.1, 40)
    pixels = p.getCameraImage(width, height, view, lens, lightDirection=(-1, -3, 4), physicsClientId=client)[
        2
    ]
    for prop in props:
        p.removeBody(prop, client)
    image = Image.fromarray(np.reshape(pixels, (height, width, 4)).astype(np.uint8)).convert("RGB")
    draw = ImageDraw.Draw(image)
    stop = "The arm stands still" if now.left is None else f"A stop now leaves {now.left:.2f} m"
    for left, text in ((12, f"Gap {now.gap:.2f} m"), (150, f"Speed {now.share:.0%}"), (400, stop)):
        draw.text((left, height - 28), text, "black", font_size=17)
    draw.rectangle([260, height - 24, 260 + 120 * now.share, height - 12], (50, 110, 200))
    draw.rectangle([260, height - 24, 380, height - 12], outline="black")
    return image


def main(gif: str | None = None) -> None:
    frames = []
    look = (lambda cell, samples: frames.append(picture(cell, samples))) if gif else None
    for name, samples in (("Slowing", run(look=look)), ("At full speed", run(slowing=False))):
        left = [each.left for each in samples if each.left is not None]
        late = sum(each < INTRUSION for each in left)
        print(
            f"{name}: {late} of {len(left)} stops end too late. The least gap is {1000 * min(left):.0f} mm."
        )
    if gif:
        colours = frames[len(frames) // 2].quantize(48)  # One palette keeps the file small.
        frames = [each.quantize(palette=colours, dither=Image.Dither.NONE) for each in frames]
        frames[0].save(gif, save_all=True, append_images=frames[1:], duration=50, loop=0, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
