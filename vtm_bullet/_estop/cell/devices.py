"""The kinds of protective device, and how far from the hazard each must stand.

The figures are after ISO 13855, as device makers' manuals give it.
"""

from __future__ import annotations

import numpy as np

from ..._common.values import Array

DEVICES = {"light_curtain": "light curtain", "beams": "row of separate beams", "scanner": "scanner"}
EDITIONS = (2024, 2010)
# A curtain between these resolutions [m] detects a hand.
FINEST, COARSEST = 0.014, 0.04
ARM, STEP = 0.85, 1.2
# The speeds of a hand and of a walk [m/s], the distance that parts them, and the least one [m].
HAND_SPEED, WALKING_SPEED, NEAR, LEAST = 2.0, 1.6, 0.5, 0.1
# A level field lies no higher than this [m]. By edition, a person may get under one above the second.
HIGHEST, CRAWLING = 1.0, {2024: 0.2, 2010: 0.3}


def least_intrusion(device: str, resolution: float) -> float:
    """Return C [m]:  8 (d − 14 mm) behind a curtain that detects a hand, and otherwise an arm's length.

    That is also the least that the 2010 edition allows a scanner; the 2024 edition asks for a `STEP`.
    """
    return (
        max(8 * (resolution - FINEST), 0.0) if device == "light_curtain" and resolution <= COARSEST else ARM
    )


def level_intrusion(height: float, edition: int) -> float:
    """Return C [m] for a field that a person walks along, at this height."""
    return max(STEP - 0.4 * height, ARM) if edition == 2010 else STEP


def lowest_field(resolution: float) -> float:
    """Return the least height [m] at which a level field of this resolution finds a leg."""
    return max(15 * (resolution - 0.05), 0.0)


def hand_distance(time: float | Array, intrusion: float, speed: float = WALKING_SPEED) -> tuple[Array, Array]:
    """Return K and  K T + C  where a hand is detected, for one or many times T. K is at least `speed`."""
    far = max(HAND_SPEED, speed) * time + intrusion > NEAR
    K = np.maximum(np.where(far, WALKING_SPEED, HAND_SPEED), speed)
    return K, np.maximum(K * time + intrusion, np.where(far, NEAR, LEAST))
