"""Finding decoupling fields: those that can be followed from rest to rest at any pace.

V = Σ h_a Y_a decouples exactly where  Σ h_a h_b <Y_a : Y_b>  has no part outside the inputs' span.
That is a set of quadratic equations in h, which is solved in full for one or two inputs.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import casadi as ca
import numpy as np

from .._common.values import Array
from .geometry import ConstrainedSystem, solve
from .vector_fields import SampledField, Span, TooLarge


def find_decoupling(
    regime: ConstrainedSystem, candidates: Sequence[SampledField]
) -> tuple[list[SampledField], bool]:
    """Return the inputs, candidates and roots that decouple, and whether they span every field that does."""
    inputs, nothing = regime.driven.fields, Span(regime.points)
    if regime.driven.rank == regime.freedom:  # Fully actuated: no product can leave the span.
        return [*inputs, *filter(regime.driven.holds, candidates)], True
    found: list[SampledField] = []
    try:
        found += [V for V in (*inputs, *candidates) if not nothing.holds(V) and regime.decouples(V)]
        products = [regime.product(X, Y) for k, X in enumerate(inputs) for Y in inputs[k:]]
        outside = Span(regime.points, inputs)
        outside.extend(products)
        equations = outside.near - regime.driven.near
        clear = not outside.doubtful and not regime.driven.doubtful
        if equations == 0 or len(inputs) == 1:
            return found, clear and (equations > 0 or set(inputs) <= set(found))
        roots = _roots(regime, [X for X in outside.fields if X not in inputs][:equations])
        for V in roots:
            if not any(Span(regime.points, [W]).holds(V) for W in found) and regime.decouples(V):
                V.name = f"{regime.name}.V{sum(W not in inputs for W in found) + 1}"
                found.append(V)
    except TooLarge:
        return found, False
    # One equation in two inputs has at most two roots, two have at most one, and three have none.
    return found, clear and len(inputs) == 2 and Span(regime.points, found).near == 3 - equations


def _roots(regime: ConstrainedSystem, escaping: Sequence[SampledField]) -> list[SampledField]:
    """Return fields that solve one of the equations on planes of inputs; the caller checks the others."""
    if not escaping:
        return []
    points, inputs = regime.points, regime.driven.fields
    m, rests = len(inputs), regime.driven.rest(escaping[0])[:, 0]
    # Constants are chosen at the pose, unless the equation degenerates there.
    at = 0 if np.linalg.norm(rests[0]) > 1e-3 * np.linalg.norm(rests[1]) else 1
    Y = ca.horzcat(*(X.expression / X.size for X in inputs))
    scaled, direction = ca.diag(1 / points.unit) @ Y, rests[at] / np.linalg.norm(rests[at])
    covector = (ca.SX(direction) - scaled @ solve(scaled.T @ scaled, scaled.T @ direction)) / points.unit
    form = ca.SX(m, m)
    for a, b in zip(*np.triu_indices(m), strict=True):
        entry = ca.dot(covector, regime.product(inputs[a], inputs[b]).expression)
        form[a, b] = form[b, a] = entry / (inputs[a].size * inputs[b].size)
    there = points.evaluate(form)[at, 0]
    if not np.isfinite(there).all():
        return []
    sizes, axes = np.linalg.eigh(there)
    order = np.argsort(-np.abs(sizes))
    planes = [
        (axes[:, i], axes[:, j], abs(sizes[j]) < 1e-9 * abs(sizes[i]))
        for i, j in combinations(order, 2)
        if sizes[i] * sizes[j] < 1e-9 * sizes[i] ** 2
    ]
    # With many inputs the roots form a cone; m planes through it are enough to span it.
    roots = [h for u, w, flat in planes[:m] for h in _on_plane(form, u, w, flat)]
    return [regime.field("V", Y @ h) for h in roots]


def _on_plane(form: ca.SX, u: Array, w: Array, flat: bool) -> list[ca.SX]:
    """Return the h = t u + w with hᵀ form h = 0. A `flat` form has one double root."""
    a, b, c = (ca.bilin(form, ca.SX(x), ca.SX(y)) for x, y in ((u, u), (u, w), (w, w)))
    spreads = [0] if flat else [sign * ca.sqrt(b * b - a * c) for sign in (1, -1)]
    return [(spread - b) / a * ca.SX(u) + w for spread in spreads]
