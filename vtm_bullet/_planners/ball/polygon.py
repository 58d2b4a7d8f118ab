"""The polygon method: shorten many coarse tracks, then split the sides of the best where they bend.

A polygon is rolled exactly, so it always reaches the goal and its length is an upper bound.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..._common.values import Array
from . import kernels

SEARCHED_SIDES = 4000  # Shared among the starts, so a distant goal gets fewer and longer ones.
LOOPS_WITHIN = 12.0  # Over more radii than this, waves mend any attitude more cheaply than a loop.
SHORTLISTED = 24
# Each round refines its polygons until splitting could gain only this share of their length.
ROUNDS = (3e-3, 3e-4, 3e-5)
MOST_SIDES = 4000

Sides = NDArray[np.complex128]


@dataclass(frozen=True, eq=False)
class Polygon:
    """Sides (N, 2) that reach the goal, and the multiplier (5,) of that condition."""

    sides: Array
    multiplier: Array

    @cached_property
    def lengths(self) -> Array:
        return np.hypot(self.sides[:, 0], self.sides[:, 1])

    @cached_property
    def length(self) -> float:
        return float(self.lengths.sum())

    @cached_property
    def turns(self) -> Array:
        """The change of heading at each corner (N − 1,)."""
        z = self.sides @ [1, 1j]
        return np.angle(z[1:] * z[:-1].conj())

    @cached_property
    def slack(self) -> Array:
        """About how much length each side (N,) loses to a smooth curve: length × turn² / 24."""
        bend = np.pad(self.turns**2, 1, mode="edge")
        return self.lengths * (bend[1:] + bend[:-1]) / 48


def detour(goal: Array) -> float:
    """Return the rough length that it takes to mend the attitude after rolling straight to the goal.

    A loop of size s twists the ball by s² and tilts it by s³.
    """
    left = kernels.linearise(goal[None, :2].copy(), goal, np.zeros(5))[0]
    return min(7.0, 5 * abs(left[4]) ** 0.5 + 7 * np.hypot(left[2], left[3]) ** (1 / 3))


def _waves(chord: complex, count: int, extra: float, random: np.random.Generator) -> tuple[Sides, Array]:
    """Return a random smooth track along `chord`, and equal wanted lengths for its sides."""
    # Waves as long as the ball's girth steer it the most.
    waves = np.arange(-3, 4) + round(abs(chord) / (2 * np.pi)) * np.array([[-1], [1]])
    sizes = random.normal(size=(14, 2)) @ [1, 1j] * random.random(14) ** 2
    velocity = np.exp(2j * np.pi * np.outer(np.arange(count) / count, waves.ravel())) @ sizes
    velocity *= extra * random.uniform(0.2, 1.5) / velocity.std()
    sides = (velocity + chord - velocity.mean()) / count
    return sides, np.full(count, np.abs(sides).mean())


def _loop(chord: complex, count: int, extra: float, random: np.random.Generator) -> tuple[Sides, Array]:
    """Return a straight track with one small loop, often at an end: the shape near a straight roll."""
    corners, straight = count // 2, count - count // 2
    turn = random.choice([-2j, 2j]) * np.pi * (np.arange(corners) + 0.5) / corners
    loop = np.exp(turn) * chord / abs(chord) * extra * 10 ** random.uniform(-1, 0.2) / corners
    before = round(np.clip(random.uniform(-0.5, 1.5), 0, 1) * straight)
    sides = np.insert(np.full(straight, chord / straight), before, loop)
    return sides, np.abs(sides)


def _coarse(goal: Array, count: int, extra: float, random: np.random.Generator) -> Polygon | None:
    """Return a locally shortest polygon from one random start, if that reaches the goal."""
    chord = complex(*goal[:2])
    looped = extra / 4 < abs(chord) < LOOPS_WITHIN and random.random() < 0.5
    z, wanted = (_loop if looped else _waves)(chord, count, extra, random)
    sides, mesh = np.column_stack([z.real, z.imag]), np.column_stack([wanted, np.ones(count)])
    multiplier = np.zeros(5)
    if np.isinf(kernels.close(sides, mesh, goal, multiplier, 0.0, 40)):
        return None
    return Polygon(*kernels.shorten(sides, mesh, goal, multiplier, 35))


def refine(polygon: Polygon, goal: Array, slack: float) -> Polygon:
    """Halve the worst sides and shorten again, until a share `slack` of the length is left to gain."""
    while polygon.slack.sum() > slack * polygon.length and len(polygon.sides) < MOST_SIDES:
        parts = 1 + (polygon.slack > 0.7 * polygon.slack.mean())
        sides = np.repeat(polygon.sides / parts[:, None], parts, axis=0)
        # A side that bends must be held, or it would shrink to nothing; a straight one may stretch.
        firmness = np.clip(50 * polygon.slack / polygon.lengths, 0.005, 1)
        mesh = np.repeat(np.column_stack([polygon.lengths / parts, firmness]), parts, axis=0)
        polygon = Polygon(*kernels.shorten(sides, mesh, goal, polygon.multiplier, 40))
    return polygon


def _shortlist(polygons: list[Polygon]) -> list[Polygon]:
    """Return the distinct polygons that refining might yet make the shortest, best first."""
    kept: list[Polygon] = []
    for polygon in sorted(polygons, key=lambda each: each.length):
        if not kept or (
            polygon.length > kept[-1].length * (1 + 1e-7)
            and polygon.length - 5 * polygon.slack.sum() < kept[0].length * 1.002
        ):
            kept.append(polygon)
    return kept[:SHORTLISTED]


def shortest_polygons(goal: Array, random: np.random.Generator) -> list[Polygon]:
    """Return the shortest polygons found, best first."""
    extra = detour(goal)
    count = 24 + int(1.5 * np.hypot(*goal[:2]))
    found = (_coarse(goal, count, extra, random) for _ in range(max(12, SEARCHED_SIDES // count)))
    polygons = _shortlist([polygon for polygon in found if polygon])
    for slack in ROUNDS:
        polygons = _shortlist([refine(polygon, goal, slack) for polygon in polygons])
    return polygons
