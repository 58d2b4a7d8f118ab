"""Closures of vector fields under the Lie bracket and the symmetric product.

Where a span has the same rank at the pose as near it, every field in it is a combination of its basis
with smooth coefficients, and products of the others add nothing. Only at a singular pose are they kept.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, count

from .geometry import ConstrainedSystem
from .vector_fields import SampledField, SamplePoints, Span, TooLarge

# At a singular pose nothing says when to stop, so the search ends at these sizes.
SINGULAR_LENGTH = 6
SINGULAR_DEGREE = 4
SINGULAR_FIELDS = 12
# Operations to differentiate there: more when the rank is full nearby, since a verdict then hangs on it.
SINGULAR_OPERATIONS, DECISIVE_OPERATIONS = 20_000, 300_000

# Products of one degree, each with one bit for each input that occurs in it an odd number of times.
Level = list[tuple[SampledField, int]]


@dataclass
class LieClosure:
    """`growth` is the rank at the pose with brackets up to length 1, 2, ...

    If `closed`, no longer bracket can raise `span.near`.
    """

    span: Span
    growth: list[int] = field(default_factory=list)
    closed: bool = False


def lie_closure(points: SamplePoints, fields: Sequence[SampledField], *, at_pose: bool = True) -> LieClosure:
    """Return the span of the fields and their brackets. Without `at_pose` only the rank nearby is sought."""
    span, nothing = Span(points, fields), Span(points)
    result = LieClosure(span, [span.rank], closed=span.near in (0, points.n))

    def needed(level: Sequence[SampledField]) -> list[SampledField]:
        if span.rank == span.near:
            return [X for X in level if X in span.basis]
        spare = [X for X in level if at_pose and X not in span.fields and not nothing.holds(X)]
        return [X for X in level if X in span.fields] + spare[:SINGULAR_FIELDS]

    generators = needed(fields)
    pairs, spent = list(combinations(generators, 2)), 0
    with suppress(TooLarge):
        for length in count(2):
            # Fields that all vanish at the pose have brackets that vanish there.
            settled = not at_pose or span.rank in (0, span.near) or length > SINGULAR_LENGTH
            if result.closed and settled:
                break
            if result.closed and length > 2:
                budget = DECISIVE_OPERATIONS if span.near == points.n else SINGULAR_OPERATIONS
                affordable, spent = _within_budget([Y for _, Y in pairs], spent, budget)
                pairs = [(X, Y) for X, Y in pairs if Y in affordable]
            level, before = [X.bracket(Y) for X, Y in pairs], span.near
            span.extend(level)
            result.growth.append(span.rank)
            result.closed |= span.near in (before, points.n)
            pairs = [(X, Y) for Y in needed(level) for X in generators]
    while len(result.growth) > 1 and result.growth[-1] == result.growth[-2]:
        result.growth.pop()
    return result


def _within_budget(fields: Sequence[SampledField], spent: int, budget: int) -> tuple[set[SampledField], int]:
    """Return the first fields that use up a budget of operations, and how much is then spent."""
    chosen: set[SampledField] = set()
    for X in dict.fromkeys(fields):
        if spent < budget:
            chosen.add(X)
            spent += X.operations
    return chosen, spent


@dataclass
class SymmetricClosure:
    """The span of a regime's inputs and their symmetric products.

    A product is bad if each input occurs in it an even number of times. `bad` lists those found that are
    not combinations of products of lower degree. If `closed`, no higher product can raise `span.near`.
    """

    span: Span
    bad: list[SampledField] = field(default_factory=list)
    closed: bool = False

    @property
    def good(self) -> bool:
        """Whether every bad product, of any degree, is a combination of good ones of lower degree."""
        return self.closed and not self.bad and self.span.rank == self.span.near


def symmetric_closure(regime: ConstrainedSystem, inputs: Sequence[SampledField]) -> SymmetricClosure:
    """Return the closure of a regime's inputs, in the given basis, degree by degree."""
    points = regime.points
    result = SymmetricClosure(Span(points, inputs))
    span = result.span
    levels = {1: _distinct(points, [], [(Y, 1 << k) for k, Y in enumerate(inputs)])}
    highest = 1  # The last degree that raised the rank near the pose.
    with suppress(TooLarge):
        for degree in count(2):
            result.closed |= span.near == regime.freedom or degree > 2 * highest
            if result.closed and (span.rank in (0, span.near) or degree > SINGULAR_DEGREE):
                break
            level = [
                (regime.product(X, Y), odd ^ other)
                for low in range(1, degree // 2 + 1)
                for k, (X, odd) in enumerate(levels[low])
                for Y, other in levels[degree - low][k if 2 * low == degree else 0 :]
            ]
            result.bad += [X for X, odd in level if not odd and not span.holds(X)]
            lower, before = list(span.fields), span.near
            span.extend(X for X, _ in level)
            highest = degree if span.near > before else highest
            # Once the test has failed, parity no longer matters, and a basis is enough.
            level = [(X, odd) for X, odd in level if not result.bad or X in span.fields]
            levels[degree] = _distinct(points, lower, level)
    return result


def _distinct(points: SamplePoints, lower: list[SampledField], level: Level) -> Level:
    """Drop each product that is a smooth combination of lower ones and of others with the same parity."""
    kept, nothing = [], Span(points)
    for parity in dict.fromkeys(odd for _, odd in level):
        alike, span = [X for X, odd in level if odd == parity], Span(points, lower)
        span.extend(alike)
        regular = span.rank == span.near
        kept += [(X, parity) for X in alike if (X in span.basis if regular else not nothing.holds(X))]
    return kept


def confined(regimes: Sequence[ConstrainedSystem]) -> bool:
    """Return whether the mechanism provably stays in a set of lower dimension, even if it switches in motion.

    Give each regime a distribution that holds its inputs, its own symmetric products, and the projection of
    every other regime's. Starting from rest the velocity never leaves these, so the pose stays on one leaf
    of their Lie closure.
    """
    points = regimes[0].points

    def short(fields: list[SampledField]) -> bool:
        closure = lie_closure(points, fields, at_pose=False)
        return closure.closed and not closure.span.doubtful and closure.span.near < points.n

    if short([X for regime in regimes for X in regime.allowed]):
        return True
    spans, union = {regime: Span(points) for regime in regimes}, Span(points)
    waiting = [(regime, Y) for regime in regimes for Y in regime.inputs]
    try:
        for regime, X in waiting:
            span = spans[regime]
            if span.near == regime.freedom or not span.add(X):
                continue
            union.add(X)
            if union.near == points.n:
                return False
            waiting += [(other, other.project(X, X.name)) for other in regimes if other is not regime]
            if span.near < regime.freedom:
                waiting += [(regime, regime.product(X, Y)) for Y in span.fields]
    except TooLarge:
        return False
    return not any(span.doubtful for span in (union, *spans.values())) and short(union.fields)
