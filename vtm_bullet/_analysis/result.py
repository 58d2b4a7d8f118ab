"""What `analyze` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._common.values import Array

if TYPE_CHECKING:
    from .geometry import Regime


@dataclass(frozen=True)
class Rank:
    """The Lie closure of some vector fields.

    Attributes:
        rank: Its rank at the pose.
        near: Its rank at almost every pose nearby.
        growth: The rank at the pose with brackets up to length 1, 2, ..., as far as it rises.
        brackets: The fields that give `rank`.
        margin: How far that rank is from dropping, from 0 to 1.
    """

    rank: int
    near: int
    growth: tuple[int, ...]
    brackets: tuple[str, ...]
    margin: float


@dataclass(frozen=True)
class Verdict:
    """What switching among `regimes` can do. A verdict of None means that the tests cannot tell.

    Attributes:
        equilibrium_controllable: Whether it can go from rest to rest at any pose nearby.
        kinematically_controllable: Whether it can do so along decoupling fields alone.
        reason: Why, in words.
        closure: Of the inputs and all their symmetric products.
        decoupling: Of the decoupling fields that were found.
        bad_products: Those found that are not combinations of products of lower degree.
    """

    regimes: tuple[str, ...]
    equilibrium_controllable: bool | None
    kinematically_controllable: bool | None
    reason: str
    closure: Rank
    decoupling: Rank
    bad_products: tuple[str, ...]

    @property
    def rank(self) -> int:
        """The rank of the full closure at the pose."""
        return self.closure.rank


@dataclass(frozen=True, eq=False)
class Analysis(Verdict):
    """The verdict for all the chosen regimes together, and what lies behind it.

    Attributes:
        coordinates: The names of the n coordinates; full rank is n.
        q: The pose at which everything was evaluated (n,).
        notes: What the verdicts leave out, and what is special about the pose.
        table: A verdict for each regime and each combination.
        mass_matrix: M (n, n).
        christoffel: Γ (n, n, n), the upper index first.
        geometry: By regime: its projector, input fields and products.
    """

    coordinates: tuple[str, ...]
    q: Array
    notes: tuple[str, ...]
    table: tuple[Verdict, ...] = field(repr=False)
    mass_matrix: Array = field(repr=False)
    christoffel: Array = field(repr=False)
    geometry: Mapping[str, Regime] = field(repr=False)
