"""Vector fields on CasADi symbols, and the numerical rank of a set of them.

A field is known exactly as an expression, and numerically at a few points: the pose under study, then
random poses near it. An analytic system has its generic rank at almost every point, so those tell what
holds almost everywhere. Each point has a twin a few roundings away; what differs between them is noise.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from .._common.values import Array

# Shares of a field's natural size: above the first a direction is new, below the second it is absent.
PRESENT, ABSENT = 1e-8, 1e-11
# Rounded constants of the model, such as cos(π/2), leave a smooth residue below this share.
ROUNDING = 1e-13
# A value counts only if it is this many times its own rounding noise.
SIGNAL = 1e3
# Each order of derivative about triples an expression. One of this size takes about a second to derive.
MAX_OPERATIONS = 400_000


class TooLarge(Exception):
    """A field's expression is too large to differentiate in good time."""


@contextmanager
def numpy_on_symbols() -> Iterator[None]:
    """Let NumPy's functions take symbols without CasADi's notice, and with its global options untouched."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*casadi: a numpy function", FutureWarning)
        yield


def apply(matrices: Array, vectors: Array) -> Array:
    """Return each point's matrix (..., n, n) times its vector (..., n)."""
    return np.asarray(np.einsum("...ij,...j->...i", matrices, vectors))


class SamplePoints:
    """Where fields are evaluated.

    Attributes:
        q: The coordinates, as symbols (n, 1).
        unit: A typical change of each coordinate (n,), which makes metres and radians comparable.
        table: The points (points, 2, n): the pose first, and each beside its twin.
    """

    def __init__(self, q: ca.SX, unit: Array, poses: Array) -> None:
        self.q, self.unit, self.n = q, unit, len(unit)
        shift = 4e-15 * (unit + np.abs(poses)) * np.random.default_rng(0).uniform(0.5, 1, poses.shape)
        self.table = np.stack([poses, poses + shift], axis=1)

    def evaluate(self, matrix: ca.SX) -> Array:
        """Return a symbolic matrix at every point: (points, 2, rows, columns)."""
        function = ca.Function("f", [self.q], [ca.densify(matrix)])
        values = [function(q).full() for q in self.table.reshape(-1, self.n)]
        return np.reshape(values, (*self.table.shape[:2], *matrix.shape))


class SampledField:
    """A vector field. Its expression is built only if a product of it is needed.

    Attributes:
        name: How it was made, such as "[slide.joint2, clamp.joint2]".
        values: At every point (points, 2, n); `scaled` is the same in units of `SamplePoints.unit`.
        size: Its typical length near the pose.
    """

    def __init__(
        self,
        name: str,
        points: SamplePoints,
        build: Callable[[], ca.SX],
        *,
        values: Array | None = None,
        parents: tuple[SampledField, ...] = (),
    ) -> None:
        self.name, self.points, self._build = name, points, build
        self.values = points.evaluate(self.expression)[..., 0] if values is None else values
        self.scaled = self.values / points.unit
        lengths = np.linalg.norm(self.scaled[1:, 0], axis=-1)
        finite = lengths[np.isfinite(lengths)]
        self.size = float(np.median(finite)) if len(finite) else 0.0
        # The size it would have if nothing cancelled: rounding errors are a share of this.
        self.natural_size = max(self.size, float(np.prod([p.size for p in parents])) if parents else 0.0)
        # The least share that survived cancellation, here or in a field that this is made of.
        share = self.size / self.natural_size if self.natural_size else 0.0
        self.strength: float = min([share, *(parent.strength for parent in parents)])
        self._brackets: dict[SampledField, SampledField] = {}

    def bracket(self, other: SampledField) -> SampledField:
        """Return the Lie bracket  [X, Y] = DY X − DX Y,  where X is this field."""
        if other not in self._brackets:
            self._brackets[other] = SampledField(
                f"[{self.name}, {other.name}]",
                self.points,
                lambda: other.derivative(self) - self.derivative(other),
                values=other.rate(self) - self.rate(other),
                parents=(self, other),
            )
        return self._brackets[other]

    @cached_property
    def expression(self) -> ca.SX:
        return self._build()

    @cached_property
    def operations(self) -> int:
        return int(ca.n_nodes(self.expression))

    @cached_property
    def jacobian(self) -> Array:
        """DX at every point (points, 2, n, n), from one directional derivative used n times."""
        if self.operations > MAX_OPERATIONS:
            raise TooLarge
        q, table, n = self.points.q, self.points.table, self.points.n
        direction = ca.SX.sym("direction", n)
        rate = ca.Function("rate", [q, direction], [ca.densify(ca.jtimes(self.expression, q, direction))])
        columns = rate(np.repeat(table.reshape(-1, n), n, axis=0).T, np.tile(np.eye(n), table.size // n))
        return np.asarray(columns.full()).T.reshape(*table.shape, n).swapaxes(-1, -2)

    def derivative(self, along: SampledField) -> ca.SX:
        return ca.jtimes(self.expression, self.points.q, along.expression)

    def rate(self, along: SampledField) -> Array:
        return apply(self.jacobian, along.values)


class Span:
    """The directions that some fields span, at each point.

    Attributes:
        ranks: The rank at each point; the pose is first.
        fields: Those that raised it at any point.
        basis: Those that raised it at the pose.
        margin: The least share of a basis field that is new, from 0 (the rank drops) to 1.
        doubtful: Whether a field was left out near the pose that may not be dependent.
    """

    def __init__(self, points: SamplePoints, fields: Iterable[SampledField] = ()) -> None:
        count, _, n = points.table.shape
        self._outside = np.tile(np.eye(n), (count, 2, 1, 1))  # projects onto what is not yet spanned
        self.ranks = np.zeros(count, dtype=int)
        self.fields: list[SampledField] = []
        self.basis: list[SampledField] = []
        self.margin, self.doubtful = 1.0, False
        self.extend(fields)

    @property
    def rank(self) -> int:
        """The rank at the pose."""
        return int(self.ranks[0])

    @property
    def near(self) -> int:
        """The rank at almost every pose near it."""
        return int(self.ranks.max())

    def rest(self, field: SampledField) -> Array:
        """Return the part of a field outside the span (points, 2, n), in units of `SamplePoints.unit`."""
        # The second pass removes what rounding left in the first.
        return apply(self._outside, apply(self._outside, field.scaled))

    def holds(self, field: SampledField) -> bool:
        """Return whether the field clearly lies in the span, at the pose and near it."""
        new, doubtful = self._judge(field)
        return not new.any() and not doubtful and bool(np.isfinite(field.values[0, 0]).all())

    def add(self, field: SampledField) -> bool:
        """Add a field, and return whether it raised the rank at any point."""
        new, doubtful = self._judge(field)
        self.doubtful |= doubtful
        if not new.any():
            return False
        if new[0]:
            self.basis.append(field)
            self.margin = min(self.margin, self._novelty(field))
        rest = self.rest(field)[new]
        rest /= np.linalg.norm(rest, axis=-1, keepdims=True)
        self._outside[new] -= rest[..., :, None] * rest[..., None, :]
        self.ranks += new
        self.fields.append(field)
        return True

    def extend(self, fields: Iterable[SampledField]) -> None:
        """Add fields, the most novel first, which keeps the basis well conditioned."""
        waiting = list(fields)
        while waiting:
            waiting.sort(key=lambda field: -round(self._novelty(field), 9))
            while waiting and not self.add(waiting.pop(0)):
                pass

    def _novelty(self, field: SampledField) -> float:
        size = max(field.size, float(np.linalg.norm(field.scaled[0, 0])))
        length = float(np.linalg.norm(self.rest(field)[0, 0]))
        return field.strength * length / size if length > 0 else 0.0

    @np.errstate(invalid="ignore", divide="ignore")
    def _judge(self, field: SampledField) -> tuple[NDArray[np.bool_], bool]:
        """Return at which points the field is new, and whether it is unclear if it is new near the pose."""
        rest = self.rest(field)
        length = np.linalg.norm(rest[:, 0], axis=-1)
        noise = np.linalg.norm(rest[:, 0] - rest[:, 1], axis=-1)
        size = np.maximum(field.size, np.linalg.norm(field.scaled[:, 0], axis=-1))
        natural_size = np.maximum(field.natural_size, size)
        # A small field may still point somewhere new, so its size and its direction are judged apart.
        share = np.where(length > SIGNAL * noise, np.minimum(size / natural_size, length / size), 0.0)
        new, faint = (share > PRESENT) & (length > ROUNDING * natural_size), share > ABSENT
        clear = length <= PRESENT * natural_size
        return new, bool(not new[1:].any() and (faint[1:].any() or not clear[1:].any()))
