"""The kinds of number that several parts of a study share."""

from __future__ import annotations

from ..._common import values
from ..._formats.fields import Quantity
from ..._formats.units import FRACTION, Dimension

HUGE = 1e9  # Far above any real figure in SI, and far below overflow.

# SI, or text with a unit. Which unit is right depends on the input, so text is read later.
Amount = float | str


def bounded(about: str, dimension: Dimension, *, least: float = 0, positive: bool = False) -> Quantity:
    """Return the field for a figure that is not negative."""
    return Quantity(about, dimension, least=least, most=HUGE, positive=positive)


def portion(about: str = "", *, positive: bool = False) -> Quantity:
    """Return the field for a share of 1."""
    return Quantity(about, FRACTION, least=0, most=1, positive=positive)


def unread_amount(given: object, *path: str | int) -> Amount:
    """Return text as it is, and check a number."""
    return given if isinstance(given, str) else values.number(given, *path)
