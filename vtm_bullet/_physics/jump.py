"""The velocity jump at a switch, in three forms that give the same answer."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._common import values
from .._common.errors import FieldError, SimulationError, choices
from .._common.values import Array

Form = Literal["general", "projected", "voronets"]

# Rows that differ by less than this share of their size are taken as one.
RANK_TOLERANCE = 1e-10


class Jump(NamedTuple):
    """The velocity (nv,) after a switch, the impulse (m,) on each row, and the kinetic energy lost [J]."""

    velocity: Array
    impulse: Array
    energy_lost: float


def velocity_jump(
    M: ArrayLike,
    J: ArrayLike,
    v: ArrayLike,
    *,
    form: Form = "general",
    held: int = 0,
    impulse: ArrayLike | None = None,
    restitution: float = 0.0,
) -> Jump:
    """Return what happens when the constraints `J` catch the motion `v`.

        M (v⁺ − v) = Jᵀ Λ + U,    J v⁺ = −e J v        (Müller; Bullo and Žefran 2002, §II-E)

    Momentum along each motion that stays free changes only by U. Without U, kinetic energy never rises.
    Where rows are redundant, v⁺ is still unique, and Λ is the one of least norm.

    Args:
        M: Mass matrix (nv, nv), in kg·m² between revolute joints.
        J: Every row active after the switch, old and new (m, nv).
        v: Velocity before the switch (nv,), in rad/s or m/s.
        form: "general" solves for all rows at once. "projected" solves only for the new rows, inside the
            motions that the old ones allow. "voronets" works in independent speeds and never inverts M.
        held: How many of the first rows of `J` were active already, so that `v` obeys them.
        impulse: U, applied from outside at the same instant (nv,), in N·m·s or N·s.
        restitution: e, from 0 (catch and hold) to 1 (elastic).
    """
    v = values.array(v, (None,), "v")
    M = values.array(M, (len(v), len(v)), "M")
    J = values.array(np.zeros((0, len(v))) if np.array(J, dtype=object).size == 0 else J, (None, len(v)), "J")
    U = np.zeros(len(v)) if impulse is None else values.array(impulse, v.shape, "impulse")
    e = values.number(restitution, "restitution", least=0, most=1)
    if not isinstance(form, str) or form not in _FORMS:
        raise FieldError(("form",), f"is {form!r}. {choices(form, _FORMS)}")
    if values.count(held, "held") > len(J):
        raise FieldError(("held",), f"is {held!r}. Give a number of rows from 0 to {len(J)}.")
    if (np.abs(J[:held] @ v) > 1e-8 * (1 + np.abs(J[:held]) @ np.abs(v))).any():
        raise FieldError(("held",), f"is {held}, but v does not obey those rows. Count only the old rows.")
    if not np.allclose(M, M.T, rtol=0, atol=1e-9 * np.abs(M).max(initial=0)):
        raise FieldError(("M",), "is not symmetric. Give both triangles of the mass matrix.")
    try:
        change = _FORMS[form](M, J[:held], J[held:], -(1 + e) * J[held:] @ v, U)
    except np.linalg.LinAlgError:
        raise FieldError(("M",), "is not positive definite. Give every motion some inertia.") from None
    return Jump(v + change, least_norm_impulse(J, M @ change - U), energy_lost(M, v, v + change))


def least_norm_impulse(J: Array, momentum: Array) -> Array:
    """Return the smallest Λ with Jᵀ Λ = momentum."""
    return np.asarray(np.linalg.lstsq(J.T, momentum, rcond=RANK_TOLERANCE)[0], dtype=float)


def energy_lost(M: Array, before: Array, after: Array) -> float:
    """Return the fall in kinetic energy, written so that two large energies are never subtracted."""
    return float((before - after) @ M @ (before + after) / 2)


def _split(J: Array, size: float | None = None) -> tuple[Array, Array, Array]:
    """Return (W, K, F): orthonormal rows K = W J that span those of J, and the free motions F, J F = 0.

    Rank is decided here, on geometry alone, so that it never depends on a ratio of masses.
    """
    left, singular, right = np.linalg.svd(J)
    scale = max(1.0, singular.max(initial=0)) if size is None else size
    rank = int((singular > RANK_TOLERANCE * scale).sum())
    return (left[:, :rank] / singular[:rank]).T, right[:rank], right[rank:].T


def _saddle(M: Array, J: Array, target: Array, U: Array, size: float | None = None) -> Array:
    """Return Δ from [[M, Jᵀ], [J, 0]] [Δ; −Λ] = [U; target]."""
    W, K, _ = _split(J, size)
    system = np.block([[M, K.T], [K, np.zeros((len(K), len(K)))]])
    return np.linalg.solve(system, np.concatenate([U, W @ target]))[: len(M)]


def _general(M: Array, old: Array, new: Array, target: Array, U: Array) -> Array:
    np.linalg.cholesky(M)
    J = np.vstack([old, new])
    return _saddle(M, J, np.concatenate([np.zeros(len(old)), target]), U, _size(J))


def _projected(M: Array, old: Array, new: Array, target: Array, U: Array) -> Array:
    """N = I − M⁻¹ J1ᵀ (J1 M⁻¹ J1ᵀ)⁻¹ J1;  (J2 N M⁻¹ J2ᵀ) Λ2 = target − J2 N M⁻¹ U;  Δ = N M⁻¹ (U + J2ᵀ Λ2)."""
    np.linalg.cholesky(M)
    size = _size(np.vstack([old, new]))
    _, J1, F = _split(old, size)
    W = _split(new @ F, size)[0]
    J2, inverse = W @ new, np.linalg.inv(M)
    N = np.eye(len(M)) - inverse @ J1.T @ np.linalg.solve(J1 @ inverse @ J1.T, J1)
    mobility = N @ inverse
    caught = np.linalg.solve(J2 @ mobility @ J2.T, W @ target - J2 @ mobility @ U)
    return np.asarray(mobility @ (U + J2.T @ caught))


def _voronets(M: Array, old: Array, new: Array, target: Array, U: Array) -> Array:
    """With v = F s and J1 F = 0, the general form in the independent speeds s."""
    size = _size(np.vstack([old, new]))
    F = _split(old, size)[2]
    reduced = F.T @ M @ F
    np.linalg.cholesky(reduced)
    return F @ _saddle(reduced, new @ F, target, F.T @ U, size)


def _size(J: Array) -> float:
    return float(np.abs(J).max(initial=0))


_FORMS = {"general": _general, "projected": _projected, "voronets": _voronets}


def free_motions(J: Array) -> Array:
    """Return an orthonormal basis (nv, k) of the motions that the rows of a mechanism allow."""
    return _split(J)[2]


def catch(M: Array, J: Array, stops: Array, v: Array) -> Array:
    """Return the velocity nearest to `v` in the metric M with  J v⁺ = 0  and  stops v⁺ ≥ 0.

    This is the plastic jump with one-sided rows too. Which of them push is found by Murty's method.
    """
    pushing = stops @ v <= 0
    slack = 1e-12 * np.abs(v).max(initial=0)
    for _ in range(100 + 20 * len(stops)):
        rows = np.vstack([J, stops[pushing]])
        change = _saddle(M, rows, -rows @ v, np.zeros(len(v)))
        momentum = M @ change
        wrong = ~pushing & (stops @ (v + change) < -slack)
        if pushing.any():
            wrong[pushing] = least_norm_impulse(rows, momentum)[len(J) :] < -1e-12 * np.abs(momentum).max()
        if not wrong.any():
            return v + change
        pushing[np.argmax(wrong)] ^= True
    raise SimulationError("No set of joint limits could be found that carries this impact.")
