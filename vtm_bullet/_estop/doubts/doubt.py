"""A doubt, and its kinds."""

from __future__ import annotations

from dataclasses import dataclass

# The names under `accept`, and what each closes.
KINDS = {
    "ramp": "A driven stop with no ramp time or deceleration.",
    "implausible": "A figure that is implausible for this robot.",
    "sampling": "A program too coarse or too noisy to fix its speed.",
    "mass": "Missing or placeholder masses.",
    "shape": "A collision shape that cannot be its link's, or a load outside the tool's sphere.",
    "extrapolated": "A stop that the maker's table, to which the study was fitted, does not bear out.",
    "device": "An input of a safeguard or of the separation that the device does not allow.",
    "untried": "A stop that the study does not try, for which a safeguard would be too near.",
}


@dataclass(frozen=True)
class Doubt:
    """A reason not to trust a study's figures.

    Attributes:
        kind: "ramp", "implausible", "sampling", "mass", "shape", "extrapolated", "device" or "untried".
            The study's `accept` closes it by this name.
        key: The study's dotted key that it is about.
        message: What is doubtful, and what to do.
    """

    kind: str
    key: str
    message: str
