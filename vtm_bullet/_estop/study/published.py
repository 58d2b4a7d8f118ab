"""What `fit --published` leaves in a study, so that its result can say where no row of the maker bears it out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from ..._formats.checked import Checked
from ..._formats.fields import ListOf, Named, Quantity, Text
from ..._formats.units import FRACTION

# By the end of an input's key: 1 if more of it shortens a stop, and -1 if less does.
SHORTENS = {
    **dict.fromkeys(("reaction_time", "ramp_time", "settling_time", ".delay", ".rise", "_inertia"), -1),
    **dict.fromkeys((".deceleration", "brake.torque", ".friction", ".damping", ".drive_torque"), 1),
}


def shortens(key: str) -> int:
    """Return 1 if more of this input shortens a stop, -1 if less does, and otherwise 0."""
    plain = key[:-2] if key[:-2].endswith("settling_time") else key
    return next((sign for end, sign in SHORTENS.items() if plain.endswith(end)), 0)


@dataclass(frozen=True, kw_only=True)
class Published(Checked):
    """The record of a fit to the maker's stopping table. The fit writes it; leave it as it is."""

    table: Annotated[str, Text("The name of the table's file.")]
    extrapolated: Annotated[Sequence[str], ListOf("The stops that have no row, in words.", Text(""))] = ()
    made_up: Annotated[
        Sequence[str], ListOf("The keys of brakes and ramps that were set with no row to go by.", Text(""))
    ] = ()
    sparse: Annotated[
        Sequence[str],
        ListOf("The joints whose category-0 rows cannot tell a brake from its delay or its rotor.", Text("")),
    ] = ()
    figures: Annotated[
        Mapping[str, float],
        Named("The inputs with which the rows were covered, in SI, unless 0.", Quantity("", FRACTION)),
    ] = field(default_factory=dict)
