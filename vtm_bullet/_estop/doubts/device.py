"""Separation inputs that promise more than a protective device gives."""

from __future__ import annotations

from collections.abc import Iterator

from ..cell.devices import DEVICES, FINEST, least_intrusion
from ..cell.separation import WALKING_SPEED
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
