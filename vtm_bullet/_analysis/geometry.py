"""The geometry of a mechanism under constraints (Bullo and Žefran 2002).

    M(q) (q̈ + Γ(q̇, q̇)) = F(q) u + Aᵀ λ,    A(q) q̇ = 0

Each regime has its own rows A. All derivatives are exact, from CasADi.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np
from scipy.linalg import qr

from .._common.errors import FieldError, InputError
from .._common.values import Array
from .vector_fields import PRESENT, SampledField, SamplePoints, Span, apply, numpy_on_symbols

Function = Callable[[Any], Any]  # A user's function of the coordinates.

NEAR_POSES = 4
NEAR = 0.25  # How far they lie from the pose in each coordinate, in its unit.


@dataclass(frozen=True)
class System:
    """A mechanism on symbols: coordinates `q` (n, 1), metric `M` (n, n), and covectors as rows."""

    coordinates: tuple[str, ...]
    q: ca.SX
    pose: Array
    unit: Array
    M: ca.SX
    forces: Mapping[str, ca.SX]  # by input: (1, n)
    constraints: Mapping[str, ca.SX]  # by regime: (rows, n), which may be redundant


@numpy_on_symbols()
def traced(function: Function, q: ca.SX, *path: str | int) -> ca.SX:
    """Return a user's function of the coordinates as a symbolic matrix with n columns."""
    n = q.numel()
    if not callable(function):
        raise FieldError(path, f"is {function!r}. Give a function of q.")
    symbols = np.fromiter(ca.vertsplit(q), dtype=object)
    try:
        result = function(symbols)
        if not isinstance(result, ca.SX | ca.DM):
            rows = [ca.horzcat(*row) if isinstance(row, list | tuple | np.ndarray) else row for row in result]
            result = ca.vertcat(*rows)
        matrix = ca.SX(result)
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        reason = str(error).strip().splitlines()[-1:]
        problem = (
            f"fails on {n} symbols ({''.join(reason)}). Use arithmetic and NumPy's functions, with no `if`."
        )
        raise FieldError(path, problem) from error
    if matrix.shape == (n, 1) or matrix.is_empty():
        matrix = ca.reshape(matrix, matrix.numel() // n, n)
    if matrix.shape[1] != n:
        raise FieldError(path, f"returns rows of {matrix.shape[1]} values. Give {n}, one for each of q.")
    return matrix


def solve(matrix: ca.SX, right: ca.SX) -> ca.SX:
    """Return matrix⁻¹ right for a symmetric positive definite matrix, which needs no pivoting."""
    symmetric = ca.tril2symm(ca.tril(ca.densify(matrix)))
    return ca.ldl_solve(ca.densify(right), *ca.ldl(symmetric, False))


class Geometry:
    """What all regimes share: the points, the metric and its Christoffel symbols.

    Attributes:
        singular: The regimes whose rows lose rank at the system's pose. Their projectors jump there, so
            the first of `points` is then a pose nearby.
    """

    def __init__(self, system: System) -> None:
        self.system, n = system, len(system.pose)
        poses = _poses(system)
        points = SamplePoints(system.q, system.unit, poses)
        self.singular = [name for name, A in system.constraints.items() if _loses_rank(points, A)]
        self.points = SamplePoints(system.q, system.unit, poses[1:] if self.singular else poses[:-1])
        self.inverse = solve(system.M, ca.SX.eye(n))
        slopes = ca.jacobian(ca.vec(system.M), system.q)
        # Γ_ijk = (∂_j M_ik + ∂_k M_ij − ∂_i M_jk) / 2, with j and k joined into one index.
        dM = [ca.reshape(slopes[:, k], n, n) for k in range(n)]
        by_row = [ca.horzcat(*(dM[k][:, i] for k in range(n))) for i in range(n)]
        self.first_kind = ca.vertcat(*(ca.vec(B + B.T - dM[i]).T for i, B in enumerate(by_row))) / 2
        second_kind = self.points.evaluate(self.inverse) @ self.points.evaluate(self.first_kind)
        self.christoffel = second_kind.reshape(-1, 2, n, n, n)


def _poses(system: System) -> Array:
    """Return the system's pose, then poses near it at which everything is finite and M is definite."""
    outputs = [system.M, ca.vertcat(*system.forces.values(), *system.constraints.values())]
    function = ca.Function("f", [system.q], outputs)

    def fault(pose: Array) -> str:
        M, rows = (each.full() for each in function(pose))
        if not (np.isfinite(M).all() and np.isfinite(rows).all()):
            return "A function is not finite at q. Check q, and use NumPy's sin and cos, not those of math."
        M = M * np.outer(system.unit, system.unit)
        if np.abs(M - M.T).max() > 1e-9 * np.abs(M).max():
            return "The metric is not symmetric at q. Give the mass matrix."
        sizes, directions = np.linalg.eigh(M)
        if sizes[0] <= 1e-13 * sizes[-1]:
            name = system.coordinates[np.abs(directions[:, 0]).argmax()]
            return f"The mass matrix is not positive definite along {name}. Give that motion an inertia."
        return ""

    if problem := fault(system.pose):
        raise InputError(problem)
    random, poses = np.random.default_rng(1), [system.pose]
    for attempt in range(200):
        step = random.uniform(0.3, 1, len(system.pose)) * random.choice([-1, 1], len(system.pose))
        pose = system.pose + NEAR * 0.95**attempt * system.unit * step
        if not fault(pose):
            poses.append(pose)
        if len(poses) == NEAR_POSES + 2:  # One is spare, to stand in for a singular pose.
            return np.array(poses)
    raise InputError("The functions are not defined around q. Choose a q inside their domain.")


def _scaled_rows(points: SamplePoints, A: ca.SX) -> Array:
    """Return the rows at each point (points, rows, n), those that do not vanish scaled to about 1."""
    rows = points.evaluate(A)[:, 0] * points.unit
    sizes = np.linalg.norm(rows, axis=-1).max(axis=0)
    return rows / np.where(sizes > 1e-12 * sizes.max(initial=0), sizes, np.inf)[:, None]


def _loses_rank(points: SamplePoints, A: ca.SX) -> bool:
    if A.is_empty():
        return False
    # The projector's error grows with the square of the rows' condition, hence the wider tolerance.
    rows = _scaled_rows(points, A)
    return bool(np.linalg.matrix_rank(rows[0], tol=1e-6) < np.linalg.matrix_rank(rows[1:], tol=1e-6).max())


def _independent(points: SamplePoints, A: ca.SX) -> ca.SX:
    """Return rows of A that forbid the same motions, with none redundant."""
    if A.is_empty():
        return A
    rows = _scaled_rows(points, A)
    rank = np.linalg.matrix_rank(rows, tol=PRESENT).max()
    return A[sorted(qr(rows[0].T, pivoting=True)[2][:rank].tolist()), :] if rank else A[:0, :]


class ConstrainedSystem:
    """The mechanism with one regime's constraints. Users hold it as a `Regime`, which gives the equations."""

    def __init__(self, name: str, geometry: Geometry) -> None:
        self.name, self._geometry, self.points = name, geometry, geometry.points
        system = geometry.system
        A, n = _independent(self.points, system.constraints[name]), len(system.pose)
        self.freedom: int = n - A.shape[0]
        self.P = ca.SX.eye(n)
        if A.shape[0]:
            reactions = geometry.inverse @ A.T
            self.P = self.P - reactions @ solve(A @ reactions, A)
        self.projectors = self.points.evaluate(self.P)
        self._products: dict[frozenset[SampledField], SampledField] = {}
        self.inputs = tuple(
            self.project(self.field(each, geometry.inverse @ force.T), f"{name}.{each}")
            for each, force in system.forces.items()
        )
        self.driven = Span(self.points, self.inputs)

    def traced_field(self, name: str, function: Function) -> SampledField:
        matrix = traced(function, self.points.q, name)
        if matrix.shape[0] != 1:
            raise FieldError((name,), f"returns {matrix.shape[0]} rows. Give one value for each of q.")
        return self.field(name, matrix.T)

    def covariant(self, X: SampledField, Y: SampledField) -> SampledField:
        return self._connect(f"cov({X.name}, {Y.name})", [(X, Y)])

    def product(self, X: SampledField, Y: SampledField) -> SampledField:
        pair = frozenset((X, Y))
        if pair not in self._products:
            self._products[pair] = self._connect(f"<{X.name} : {Y.name}>", [(X, Y), (Y, X)])
        return self._products[pair]

    def decouples(self, V: SampledField) -> bool:
        return self.driven.holds(V) and self.driven.holds(self.product(V, V))

    def acceleration(self, v: Array, u: Array) -> Array:
        P = self.projectors[0, 0]
        velocity, driven = P @ v, u @ [Y.values[0, 0] for Y in self.inputs]
        turning = ca.jtimes(self.P @ velocity, self.points.q, ca.SX(velocity))
        bias = P @ (self._geometry.christoffel[0, 0] @ velocity @ velocity)
        return np.asarray(driven + self.points.evaluate(turning)[0, 0, :, 0] - bias)

    @cached_property
    def allowed(self) -> list[SampledField]:
        """Fields that span every velocity the regime allows."""
        axes = ca.SX(np.diag(self.points.unit))
        columns = [self.project(self.field("axis", axes[:, i]), "axis") for i in range(axes.shape[1])]
        return Span(self.points, columns).fields

    def field(self, name: str, expression: ca.SX) -> SampledField:
        return SampledField(name, self.points, lambda: expression)

    def project(self, X: SampledField, name: str) -> SampledField:
        projected = apply(self.projectors, X.values)
        return SampledField(name, self.points, lambda: self.P @ X.expression, values=projected, parents=(X,))

    def _connect(self, name: str, pairs: Sequence[tuple[SampledField, SampledField]]) -> SampledField:
        """Return the sum of ∇_X Y over pairs of the same two fields."""
        geometry, (A, B) = self._geometry, pairs[0]

        def build() -> ca.SX:
            turning = geometry.inverse @ (geometry.first_kind @ ca.kron(A.expression, B.expression))
            return self.P @ (sum(Y.derivative(X) for X, Y in pairs) + len(pairs) * turning)

        turning = np.einsum("...ijk,...j,...k->...i", geometry.christoffel, A.values, B.values)
        total = sum(Y.rate(X) for X, Y in pairs) + len(pairs) * turning
        return SampledField(name, self.points, build, values=apply(self.projectors, total), parents=(A, B))
