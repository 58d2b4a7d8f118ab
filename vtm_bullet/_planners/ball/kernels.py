"""The compiled loops of the plate-ball planner: rolling a polygon, shortening it, and shooting.

The ball has radius 1 and starts at the origin with the identity attitude. A `goal` is
(x, y, qx, qy, qz, qw): the point of contact, and the attitude as PyBullet reports it.
"""

from __future__ import annotations

import math

import numpy as np

from ..._common.jit import cached_njit
from ..._common.values import Array, Quaternion, Vector

ROUNDING = 1e-14  # What a polygon may miss its goal by, per unit of its length.

compiled = cached_njit(error_model="numpy")


@compiled
def _product(a: Quaternion, b: Quaternion) -> Quaternion:
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
        a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@compiled
def _in_body(q: Quaternion, x: float, y: float, z: float) -> Vector:
    turned = _product((-q[0], -q[1], -q[2], q[3]), _product((x, y, z, 0.0), q))
    return turned[0], turned[1], turned[2]


@compiled
def _remainder(x: float, y: float, q: Quaternion, goal: Array) -> Array:
    """Return what is left to go (5,): the offset, and the rotation vector in body axes."""
    a, b, c, w = _product((-q[0], -q[1], -q[2], q[3]), (goal[2], goal[3], goal[4], goal[5]))
    sine = math.sqrt(a * a + b * b + c * c) + 1e-300
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w)
    left = np.empty(5)
    left[0], left[1], left[2], left[3], left[4] = goal[0] - x, goal[1] - y, a * scale, b * scale, c * scale
    return left


@compiled
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def linearise(sides: Array, goal: Array, multiplier: Array) -> tuple[Array, Array, Array]:
    """Roll along `sides` (N, 2) exactly, and expand the end pose to second order.

    The variables move each side's end along the side, then across it. With aᵢ the turn that the
    move of side i adds to the end attitude, in body axes, the whole turn is

        Σ aᵢ + ½ Σ_{i>j} aᵢ × aⱼ + (each side's own second-order term)

    Returns:
        The remainder (5,); the end pose's Jacobian (5, 2N); and for each side (N, 2) the
        (along, across) and (across, across) second derivatives of its own term, times `multiplier`.
    """
    J, own = np.empty((5, 2 * len(sides))), np.empty((len(sides), 2))
    x, y, q = 0.0, 0.0, (0.0, 0.0, 0.0, 1.0)
    for i in range(len(sides)):
        dx = sides[i, 0] + 1e-100  # A side of no length still needs a direction.
        h = math.sqrt(dx * dx + sides[i, 1] ** 2)
        tx, ty = dx / h, sides[i, 1] / h
        sine, cosine = math.sin(h / 2), math.cos(h / 2)
        sinc, versine = 2 * sine * cosine / h, 2 * sine * sine / h
        lag = (1 - sinc) / h
        along = _in_body(q, -ty, tx, 0.0)
        across = _in_body(q, -sinc * tx, -sinc * ty, -versine)
        mixed = _in_body(q, (versine - 2 * lag) * tx, (versine - 2 * lag) * ty, 2 * versine / h - sinc)
        J[0, 2 * i], J[1, 2 * i], J[0, 2 * i + 1], J[1, 2 * i + 1] = tx, ty, -ty, tx
        own[i, 0] = own[i, 1] = 0.0
        for k in range(3):
            J[2 + k, 2 * i], J[2 + k, 2 * i + 1] = along[k], across[k]
            own[i, 0] += multiplier[2 + k] * mixed[k] / 2
            own[i, 1] += multiplier[2 + k] * along[k] * lag
        x, y, q = x + dx, y + sides[i, 1], _product((-sine * ty, sine * tx, 0.0, cosine), q)
    return _remainder(x, y, q, goal), J, own


@compiled
def _factor(J: Array, own: Array, multiplier: Array, stiffness: Array) -> tuple[Array, Array, Array]:
    """Factor the Lagrangian's Hessian as L D Lᵀ in O(N), and return U, W (2N, 4) and D (2N,).

    Below its diagonal the Hessian is Uₐ · Vᵦ, so L is Uₐ · Wᵦ there. Three columns carry the cross
    products of `linearise`; the fourth joins a side's two variables, and is forgotten after each side.
    """
    size = J.shape[1]
    U, W, D, earlier = np.zeros((size, 4)), np.zeros((size, 4)), np.empty(size), np.zeros((4, 4))
    for a in range(size):
        D[a] = stiffness[a]
        for k in range(3):
            m, n = 2 + (k + 1) % 3, 2 + (k + 2) % 3
            U[a, k], W[a, k] = (multiplier[m] * J[n, a] - multiplier[n] * J[m, a]) / 2, J[2 + k, a]
        if a % 2:
            D[a] += own[a // 2, 1]
            U[a, 3] = own[a // 2, 0] - U[a, 0] * J[2, a - 1] - U[a, 1] * J[3, a - 1] - U[a, 2] * J[4, a - 1]
        else:
            W[a, 3] = 1.0
            for k in range(4):
                earlier[k, 3] = earlier[3, k] = 0.0
        for k in range(4):
            known = 0.0
            for m in range(4):
                known += earlier[k, m] * U[a, m]
            W[a, k] -= known
            D[a] -= known * U[a, k]
        inverse = 1 / D[a]
        for k in range(4):
            for m in range(4):
                earlier[k, m] += W[a, k] * W[a, m] * inverse
        for k in range(4):
            W[a, k] *= inverse
    return U, W, D


@compiled
def _substitute(U: Array, W: Array, b: Array, backward: np.bool_) -> None:
    """Overwrite `b` (2N,) with L⁻¹ b, or with L⁻ᵀ b."""
    read, write = (W, U) if backward else (U, W)
    x = y = z = pair = 0.0
    for count in range(len(b)):
        a = len(b) - 1 - count if backward else count
        b[a] -= read[a, 0] * x + read[a, 1] * y + read[a, 2] * z + read[a, 3] * pair
        x, y, z = x + write[a, 0] * b[a], y + write[a, 1] * b[a], z + write[a, 2] * b[a]
        pair = 0.0 if count % 2 else write[a, 3] * b[a]


@compiled
def _newton(
    sides: Array, mesh: Array, goal: Array, multiplier: Array, damping: float, descend: np.bool_
) -> tuple[Array, Array, float]:
    """Return the sides and multiplier after a Newton step on `_cost`, and the miss before.

    Without `descend` the step only closes the miss. The miss is NaN where the step leads to a saddle.
    """
    left, J, own = linearise(sides, goal, multiplier)
    miss = math.sqrt(_dot(left, left))
    size, stiffness, Z = J.shape[1], np.empty(J.shape[1]), np.zeros((6, J.shape[1]))
    for i in range(len(sides)):
        h, wanted, firmness = math.sqrt(sides[i, 0] ** 2 + sides[i, 1] ** 2), mesh[i, 0], mesh[i, 1]
        stiffness[2 * i] = (firmness + damping) / wanted
        stiffness[2 * i + 1] = (firmness + damping) / wanted + (1 - firmness) / h
        Z[5, 2 * i] = descend * (1 + firmness * (h / wanted - 1))
        for k in range(5):
            Z[k, 2 * i], Z[k, 2 * i + 1] = J[k, 2 * i], J[k, 2 * i + 1]
    U, W, D = _factor(J, own, multiplier, stiffness)
    for k in range(6):
        _substitute(U, W, Z[k], np.bool_(False))
    # Gram-Schmidt, not the normal equations: near a straight roll the Jacobian all but loses a rank.
    T, scaled, negative = np.empty((5, 6)), np.empty(size), 0
    for k in range(5):
        for a in range(size):
            scaled[a] = Z[k, a] / D[a]
        pivot = _dot(scaled, Z[k])
        negative += pivot < 0
        for m in range(k + 1, 6):
            T[k, m] = _dot(scaled, Z[m]) / pivot
            for a in range(size):
                Z[m, a] -= T[k, m] * Z[k, a]
            if m < 5:
                left[m] -= T[k, m] * left[k]
        left[k] /= pivot
    step, estimate = scaled, np.empty(5)
    for a in range(size):
        negative -= D[a] < 0
        step[a] = -Z[5, a] / D[a]
        for k in range(5):
            step[a] += left[k] * Z[k, a] / D[a]
    _substitute(U, W, step, np.bool_(True))
    for k in range(4, -1, -1):
        estimate[k] = -left[k] - T[k, 5]
        for m in range(k + 1, 5):
            estimate[k] -= T[k, m] * estimate[m]
    moved = np.empty((len(sides), 2))
    for i in range(len(sides)):
        for k in range(2):
            moved[i, k] = sides[i, k] + J[k, 2 * i] * step[2 * i] + J[k, 2 * i + 1] * step[2 * i + 1]
    return moved, estimate, math.nan if descend and negative != 0 else miss


@compiled
def _cost(sides: Array, mesh: Array) -> float:
    """Return Σ h + κ (h − w)²/2w over the sides' lengths h, where `mesh` (N, 2) holds w and κ.

    The second term keeps the sides near their wanted lengths w. With κ = 1 and equal w, the whole is the
    sum of squared sides; with a small κ a side gives way, so that a loop can travel along the track.
    """
    total = 0.0
    for i in range(len(sides)):
        h = math.sqrt(sides[i, 0] ** 2 + sides[i, 1] ** 2)
        total += h + mesh[i, 1] * (h - mesh[i, 0]) ** 2 / (2 * mesh[i, 0])
    return total


@compiled
def close(
    sides: Array, mesh: Array, goal: Array, multiplier: Array, damping: float, tries: int | np.int64
) -> float:
    """Move `sides` in place until they reach the goal; return their cost, or infinity on failure."""
    for _ in range(tries):
        moved, _, miss = _newton(sides, mesh, goal, multiplier, damping, np.bool_(False))
        size, move = _cost(sides, mesh), 0.0
        for i in range(len(sides)):
            move += ((moved[i, 0] - sides[i, 0]) ** 2 + (moved[i, 1] - sides[i, 1]) ** 2) / mesh[i, 0]
        # Trust the linear model for a part of the track's size, and for a few radii at most.
        share = min(1.0, 0.3 * math.sqrt(min(size, 100 / size) / move))
        for i in range(len(sides)):
            for k in range(2):
                sides[i, k] += share * (moved[i, k] - sides[i, k])
        if miss <= ROUNDING * size and move < 1e-8 * size:
            return _cost(sides, mesh)
    return math.inf


@compiled
def shorten(
    sides: Array, mesh: Array, goal: Array, multiplier: Array, iterations: int
) -> tuple[Array, Array]:
    """Lower the cost of `sides` (N, 2), which reach the goal, and return them with their multiplier (5,).

    Every iterate reaches the goal too, so stopping early is safe.
    """
    cost, damping = _cost(sides, mesh), 0.1
    for _ in range(iterations):
        moved, estimate, miss = _newton(sides, mesh, goal, multiplier, damping, np.bool_(True))
        lower = math.inf if math.isnan(miss) else close(moved, mesh, goal, multiplier, damping, np.int64(7))
        if lower < cost * (1 + 1e-13):
            settled = cost - lower < 1e-9 * cost and damping < 0.1
            sides, multiplier, cost, damping = moved, estimate, lower, damping / 4
            if settled:
                break
        else:
            damping = max(4 * damping, 1e-4)
            if damping > 1e9:
                break
    return sides, multiplier


@compiled
def shoot(unknowns: Array, goal: Array, steps: int) -> tuple[Array, Array]:
    """Roll along an extremal by RK4; return the remainder (5,) and the track (steps + 1, 2).

    `unknowns` are (heading, c₀, r cos α, r sin α, length), and the curvature is
    c = c₀ + r (x sin α − y cos α).
    """
    h, track = unknowns[4] / steps, np.zeros((steps + 1, 2))
    state, trial, rate, total = np.zeros(8), np.empty(8), np.zeros(8), np.zeros(8)
    state[2], state[3], state[7] = math.cos(unknowns[0]), math.sin(unknowns[0]), 1.0
    for i in range(steps):
        for ahead, share in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
            for k in range(8):
                trial[k] = state[k] + ahead * h * rate[k]
            c = unknowns[1] + unknowns[3] * trial[0] - unknowns[2] * trial[1]
            rate[0], rate[1], rate[2], rate[3] = trial[2], trial[3], -c * trial[3], c * trial[2]
            q = trial[4], trial[5], trial[6], trial[7]
            rate[4], rate[5], rate[6], rate[7] = _product((-trial[3] / 2, trial[2] / 2, 0.0, 0.0), q)
            for k in range(8):
                total[k] += share * rate[k]
        for k in range(8):
            state[k] += h / 6 * total[k]
            total[k] = 0.0
        track[i + 1, 0], track[i + 1, 1] = state[0], state[1]
    return _remainder(state[0], state[1], (state[4], state[5], state[6], state[7]), goal), track
