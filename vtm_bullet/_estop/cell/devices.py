"""The kinds of protective device, and how far a person reaches into each before it trips."""

from __future__ import annotations

DEVICES = {"light_curtain": "light curtain", "beams": "row of separate beams", "scanner": "scanner"}
# After ISO 13855, as device makers' manuals give it [m]. A curtain between these resolutions detects a hand.
FINEST, COARSEST = 0.014, 0.04
ARM, STEP = 0.85, 1.2


def least_intrusion(device: str, resolution: float) -> float:
    """Return C [m]:  8 (d − 14 mm) behind a curtain that detects a hand, and otherwise an arm's length.

    That is also the least that the 2010 edition allows a scanner; the 2024 edition asks for a `STEP`.
    """
    return (
        max(8 * (resolution - FINEST), 0.0) if device == "light_curtain" and resolution <= COARSEST else ARM
    )
