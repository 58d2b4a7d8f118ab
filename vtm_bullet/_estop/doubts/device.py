"""Inputs that promise more than a protective device gives."""

from __future__ import annotations

from collections.abc import Iterator

from ..cell.devices import DEVICES, FINEST, HIGHEST, WALKING_SPEED, least_intrusion, lowest_field
from ..cell.standoff import own_intrusion
from ..study.safeguards import Safeguard
from ..study.sections import Separation
from .doubt import Doubt

QUICKEST_DEVICE = 0.002  # s; assumed
# Below the intrusion of this light curtain [m], the study must name its device.
UNNAMED = 0.02


def device_doubts(given: Separation) -> Iterator[Doubt]:
    """Yield the doubts about a study's `separation`."""
    if given.approach_speed < WALKING_SPEED:
        message = f"separation.approach_speed is {given.approach_speed:g} m/s, slower than a person walks."
        yield Doubt(
            "device", "separation.approach_speed", f"{message} Give {WALKING_SPEED} m/s, or leave it out."
        )
    if given.detection_time < QUICKEST_DEVICE:
        message = f"separation.detection_time is {1e3 * given.detection_time:g} ms, quicker than any device."
        advice = "Add up the response times of the device and the safety controller, from their data sheets."
        yield Doubt("device", "separation.detection_time", f"{message} {advice}")
    if given.resolution and given.resolution < FINEST / 2:
        message = (
            f"separation.resolution is {1e3 * given.resolution:g} mm, finer than a safety light curtain's."
        )
        yield Doubt("device", "separation.resolution", f"{message} Check its unit.")
    least = least_intrusion(given.device or "light_curtain", given.resolution or UNNAMED)
    if given.intrusion < least - 1e-9:
        message = f"separation.intrusion is {1e3 * given.intrusion:g} mm"
        if given.device:
            message += f", but this {DEVICES[given.device]} needs {1e3 * least:.0f} mm. Give at least that."
        else:
            message += (
                f", which only the finest light curtains allow: 0 mm needs a resolution of {1e3 * FINEST:g} mm. "
                "Name separation.device, with its resolution, and give the intrusion that it needs."
            )
        yield Doubt("device", "separation.intrusion", message)


def safeguard_doubts(name: str, guard: Safeguard) -> Iterator[Doubt]:
    """Yield the doubts about one of a study's `safeguards`."""

    def doubt(part: str, size: float, unit: str, problem: str) -> Doubt:
        key = f"safeguards.{name}.{part}"
        return Doubt("device", key, f"{key} is {1e3 * size:g} {unit}, {problem}")

    if guard.response < QUICKEST_DEVICE:
        advice = "Add up the response times of the device and the safety controller, from their data sheets."
        yield doubt("response", guard.response, "ms", f"quicker than any device. {advice}")
    if guard.resolution and guard.resolution < FINEST / 2:
        yield doubt("resolution", guard.resolution, "mm", "finer than a safety device's. Check its unit.")
    if guard.intrusion is not None and guard.intrusion < (least := own_intrusion(guard)) - 1e-9:
        problem = (
            f"but this {DEVICES[guard.type]} needs {1e3 * least:.0f} mm. Give at least that, or leave it out."
        )
        yield doubt("intrusion", guard.intrusion, "mm", problem)
    if guard.height is not None and guard.height > HIGHEST:
        yield doubt(
            "height", guard.height, "mm", f"and a level field may lie no higher than {1e3 * HIGHEST:g} mm."
        )
    elif guard.height is not None and guard.height < (lowest := lowest_field(guard.resolution or 0.0)) - 1e-9:
        problem = f"too low for its resolution. Raise it to {1e3 * lowest:.0f} mm, or choose a finer one."
        yield doubt("height", guard.height, "mm", problem)
