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
from typing import Any

import casadi as ca
import numpy as np

from .._common.values import Array

Symbols = Any  # A casadi.SX matrix.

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


class Points:
    """Where fields are evaluated.

    Attributes:
        q: The coordinates, as symbols (n, 1).
        unit: A typical change of each coordinate (n,), which makes metres and radians comparable.
        table: The points (points, 2, n): the pose first, and each beside its twin.
    """

    def __init__(self, q: Symbols, unit: Array, poses: Array) -> None:
        self.q, self.unit = q, unit
        shift = 4e-15 * (unit + np.abs(poses)) * np.random.default_rng(0).uniform(0.5, 1, poses.shape)
        self.table = np.stack([poses, poses + shift], axis=1)

    def evaluate(self, matrix: Symbols) -> Array:
        """Return a symbolic matrix at every point: (points, 2, rows, columns)."""
        function = ca.Function("f", [self.q], [ca.densify(matrix)])
        values = [function(q).full() for q in self.table.reshape(-1, len(self.unit))]
        return np.reshape(values, (*self.table.shape[:2], *matrix.shape))


class Field:
    """A vector field. Its expression is built only if a product of it is needed.

    Attributes:
        name: How it was made, such as "[slide.joint2, clamp.joint2]".
    """

    def __init__(
        self,
        name: str,
        points: Points,
        build: Callable[[], Symbols],
        *,
        values: Array | None = None,
        parents: tuple[Field, ...] = (),
    ) -> None:
        self.name, self._points, self._build = name, points, build
        self._values = points.evaluate(self._expression)[..., 0] if values is None else values
        self._scaled = self._values / points.unit
        lengths = np.linalg.norm(self._scaled[1:, 0], axis=-1)
        finite = lengths[np.isfinite(lengths)]
        self._size = float(np.median(finite)) if len(finite) else 0.0
        # The size it would have if nothing cancelled: rounding errors are a share of this.
        self._natural = max(self._size, float(np.prod([p._size for p in parents])) if parents else 0.0)
        # The least share that survived cancellation, here or in a field that this is made of.
        share = self._size / self._natural if self._natural else 0.0
        self._strength: float = min([share, *(parent._strength for parent in parents)])
        self._brackets: dict[Field, Field] = {}

    def __repr__(self) -> str:
        return f"<Field {self.name}>"

    @property
    def value(self) -> Array:
        """The field at the pose (n,)."""
        return self._values[0, 0].copy()

    def bracket(self, other: Field) -> Field:
        """Return the Lie bracket  [X, Y] = DY X − DX Y,  where X is this field."""
        if other not in self._brackets:
            self._brackets[other] = Field(
                f"[{self.name}, {other.name}]",
                self._points,
                lambda: other._derivative(self) - self._derivative(other),
                values=other._rate(self) - self._rate(other),
                parents=(self, other),
            )
        return self._brackets[other]

    @cached_property
    def _expression(self) -> Symbols:
        return self._build()

    @cached_property
    def _operations(self) -> int:
        return int(ca.n_nodes(self._expression))

    @cached_property
    def _jacobian(self) -> Array:
        """DX at every point (points, 2, n, n), from one directional derivative used n times."""
        if self._operations > MAX_OPERATIONS:
            raise TooLarge
        q, table = self._points.q, self._points.table
        n = table.shape[-1]
        direction = ca.SX.sym("direction", n)
        rate = ca.Function("rate", [q, direction], [ca.densify(ca.jtimes(self._expression, q, direction))])
        columns = rate(np.repeat(table.reshape(-1, n), n, axis=0).T, np.tile(np.eye(n), table.size // n))
        return columns.full().T.reshape(*table.shape, n).swapaxes(-1, -2)

    def _derivative(self, along: Field) -> Symbols:
        return ca.jtimes(self._expression, self._points.q, along._expression)

    def _rate(self, along: Field) -> Array:
        return np.einsum("...ij,...j->...i", self._jacobian, along._values)


class Span:
    """The directions that some fields span, at each point.

    Attributes:
        ranks: The rank at each point; the pose is first.
        fields: Those that raised it at any point.
        basis: Those that raised it at the pose.
        margin: The least share of a basis field that is new, from 0 (the rank drops) to 1.
        doubtful: Whether a field was left out near the pose that may not be dependent.
    """

    def __init__(self, points: Points, fields: Iterable[Field] = ()) -> None:
        count, _, n = points.table.shape
        self._outside = np.tile(np.eye(n), (count, 2, 1, 1))  # projects onto what is not yet spanned
        self.ranks = np.zeros(count, dtype=int)
        self.fields: list[Field] = []
        self.basis: list[Field] = []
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

    def rest(self, field: Field) -> Array:
        """Return the part of a field outside the span (points, 2, n), in units of `Points.unit`."""
        rest = field._scaled
        for _ in range(2):  # The second pass removes what rounding left in the first.
            rest = np.einsum("...ij,...j->...i", self._outside, rest)
        return rest

    def holds(self, field: Field) -> bool:
        """Return whether the field clearly lies in the span, at the pose and near it."""
        new, doubtful = self._judge(field)
        return not new.any() and not doubtful and bool(np.isfinite(field.value).all())

    def add(self, field: Field) -> bool:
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

    def extend(self, fields: Iterable[Field]) -> None:
        """Add fields, the most novel first, which keeps the basis well conditioned."""
        waiting = list(fields)
        while waiting:
            waiting.sort(key=lambda field: -round(self._novelty(field), 9))
            while waiting and not self.add(waiting.pop(0)):
                pass

    def _novelty(self, field: Field) -> float:
        size = max(field._size, float(np.linalg.norm(field._scaled[0, 0])))
        length = float(np.linalg.norm(self.rest(field)[0, 0]))
        return field._strength * length / size if length > 0 else 0.0

    @np.errstate(invalid="ignore", divide="ignore")
    def _judge(self, field: Field) -> tuple[Any, bool]:
        """Return at which points the field is new, and whether it is unclear if it is new near the pose."""
        rest = self.rest(field)
        length = np.linalg.norm(rest[:, 0], axis=-1)
        noise = np.linalg.norm(rest[:, 0] - rest[:, 1], axis=-1)
        size = np.maximum(field._size, np.linalg.norm(field._scaled[:, 0], axis=-1))
        natural = np.maximum(field._natural, size)
        # A small field may still point somewhere new, so its size and its direction are judged apart.
        share = np.where(length > SIGNAL * noise, np.minimum(size / natural, length / size), 0.0)
        new, faint = (share > PRESENT) & (length > ROUNDING * natural), share > ABSENT
        clear = length <= PRESENT * natural
        return new, bool(not new[1:].any() and (faint[1:].any() or not clear[1:].any()))
