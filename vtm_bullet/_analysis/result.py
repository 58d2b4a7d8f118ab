"""What `analyze` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.values import Array

if TYPE_CHECKING:  # These need CasADi, which is an extra.
    from .geometry import ConstrainedSystem, Function
    from .vector_fields import SampledField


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
        regimes: Their names.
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


@dataclass(frozen=True)
class VectorField:
    """A vector field on the mechanism's coordinates, from a `Regime`.

    Attributes:
        name: How it was made, such as "[slide.joint2, clamp.joint2]".
    """

    name: str
    _field: SampledField = field(repr=False)

    @property
    def value(self) -> Array:
        """The field at the pose (n,)."""
        return np.array(self._field.values[0, 0])

    def bracket(self, other: VectorField) -> VectorField:
        """Return the Lie bracket  [X, Y] = DY X − DX Y,  where X is this field and Y is `other`."""
        return _public(self._field.bracket(_sampled(other)))


def _public(X: SampledField) -> VectorField:
    return VectorField(X.name, X)


def _sampled(X: VectorField) -> SampledField:
    return X._field  # noqa: SLF001


@dataclass(frozen=True)
class Regime:
    """The mechanism with one set of constraints  A(q) q̇ = 0,  at the pose under study.

    Attributes:
        name: The regime's name.
        freedom: How many independent velocities it allows.
    """

    name: str
    freedom: int
    _system: ConstrainedSystem = field(repr=False)

    @property
    def inputs(self) -> tuple[VectorField, ...]:
        """The fields  Y = P M⁻¹ F,  one for each motor or force."""
        return tuple(map(_public, self._system.inputs))

    @property
    def projector(self) -> Array:
        """P = I − M⁻¹Aᵀ (A M⁻¹Aᵀ)⁻¹ A  (n, n). A switch into the regime takes the velocity v to P v."""
        return np.array(self._system.projectors[0, 0])

    def field(self, function: Function, *, name: str = "V") -> VectorField:
        """Return the vector field `name`, whose n components are `function(q)`."""
        return _public(self._system.traced_field(name, function))

    def covariant(self, X: VectorField, Y: VectorField) -> VectorField:
        """Return  ∇_X Y = P (DY X + Γ(X, Y)),  for fields that obey the constraints."""
        return _public(self._system.covariant(_sampled(X), _sampled(Y)))

    def product(self, X: VectorField, Y: VectorField) -> VectorField:
        """Return the symmetric product  <X : Y> = ∇_X Y + ∇_Y X."""
        return _public(self._system.product(_sampled(X), _sampled(Y)))

    def decouples(self, V: VectorField) -> bool:
        """Return whether V and ∇_V V lie in the inputs' span, so that V can be followed at any pace."""
        return self._system.decouples(_sampled(V))

    def acceleration(self, v: ArrayLike, u: ArrayLike) -> Array:
        """Return  q̈ = Y u + Ṗ v − P Γ(v, v)  (n,) just after a switch into the regime.

        Args:
            v: The velocity before the switch (n,).
            u: One value for each of `inputs`.
        """
        n, m = self._system.points.n, len(self.inputs)
        return self._system.acceleration(values.array(v, (n,), "v"), values.array(u, (m,), "u"))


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
