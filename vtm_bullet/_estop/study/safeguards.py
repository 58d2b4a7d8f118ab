"""A study's `safeguards`, and what its report is headed with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..._common import values
from ..._common.errors import FieldError
from ..._formats.checked import Checked
from ..._formats.fields import Choice, Integer, ListOf, Quantity, Text
from ..._formats.units import LENGTH, TIME
from ..cell.devices import DEVICES, EDITIONS
from .amounts import bounded

MAX_CORNERS = 500


def _edge(given: object, *path: str | int) -> tuple[tuple[float, float], ...]:
    points = values.array(given, (None, 2), *path)
    if not 2 <= len(points) <= MAX_CORNERS or not np.ptp(points, axis=0).any():
        problem = f"is no line. Give 2 to {MAX_CORNERS} different points, each as [x, y]."
        raise FieldError(path, problem)
    return tuple((x, y) for x, y in points.tolist())


def _edition(given: object, *path: str | int) -> int:
    if str(given) not in map(str, EDITIONS):
        raise FieldError(path, f"is {given!r}. Give {' or '.join(map(str, EDITIONS))}.")
    return int(str(given))


@dataclass(frozen=True, kw_only=True)
class Safeguard(Checked):
    """A device that stops the arm when it detects a person."""

    type: Annotated[str, Choice("What detects the person.", tuple(DEVICES))]
    edge: Annotated[
        Sequence[tuple[float, float]],
        ListOf(
            "The line on the floor at which a person is first detected: points in world x and y.",
            ListOf("", Quantity("", LENGTH), length=2),
            check=_edge,
        ),
    ]
    response: Annotated[float, bounded("Of the device and the safety controller together.", TIME)]
    resolution: Annotated[
        float | None, bounded("The smallest object that it detects.", LENGTH, positive=True)
    ] = None
    height: Annotated[
        float | None, bounded("Of a scanner's or a level curtain's field above the floor.", LENGTH)
    ] = None
    margin: Annotated[float, bounded("Z: the maker's supplement, and any other.", LENGTH)] = 0.0
    intrusion: Annotated[
        float | None, bounded("D, in place of the device's own, as for reaching over it.", LENGTH)
    ] = None
    category: Annotated[
        int | None, Integer("The stop that it triggers. By default the slowest of the study's.", most=2)
    ] = None
    hazard: Annotated[
        str, Choice("All that the arm can reach, or the program with its stops.", ("reach", "program"))
    ] = "reach"
    edition: Annotated[
        int, Integer("Of ISO 13855: 2024 or 2010.", least=min(EDITIONS), most=max(EDITIONS), check=_edition)
    ] = max(EDITIONS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.type == "light_curtain" and self.resolution is None:
            raise FieldError(("resolution",), "is missing. Give the light curtain's, such as 30 mm.")
        for name in ("resolution", "height") if self.type == "beams" else ():
            if getattr(self, name) is not None:
                raise FieldError((name,), "means nothing for separate beams. Leave it out.")


def is_level(guard: Safeguard) -> bool:
    """Return whether a person walks along the field, and not through it."""
    return guard.type == "scanner" or guard.height is not None


@dataclass(frozen=True, kw_only=True)
class Heading(Checked):
    """Whose cell a report is about."""

    customer: Annotated[str | None, Text("Whom the report is for.")] = None
    serial_number: Annotated[str | None, Text("The cell's or the robot's.")] = None
    revision: Annotated[str | None, Text("The report's or the layout's.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        values.store(self, **{key: str(text) for key, text in vars(self).items() if text is not None})
