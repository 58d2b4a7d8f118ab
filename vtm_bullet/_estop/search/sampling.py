"""Samples a search's space in chunks, each a Sobol' set with a scrambling of its own, and adds them up."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ..._common.values import Array
from .trials import STATUSES, Trials

Arrays = dict[str, NDArray[Any]]

# Stops in a chunk, and in a search that does not say: in compiled code, and one by one.
CHUNK = {True: 8192, False: 16}
SAMPLES = {True: 65_536, False: 128}
# How many of the worst points are kept for each figure.
KEPT = 192
BINS = 16


@dataclass(frozen=True)
class Sample:
    """N sampled stops, with F figures, of which the first R are reported, and d free inputs.

    Attributes:
        figures: (R, N), infinite for a flagged stop.
        statuses: How many stops have each of `STATUSES`.
        failures: How many are flagged, or beyond a limit.
        worst: (F, at most `KEPT`, d): the worst points for each figure, the very worst first.
        examples: By status, a point that has it; and under "fails", one that fails.
        counts: (2, d, `BINS`): in each slice of each input, the stops that end, and all stops.
        sums: (R + 1, d, `BINS`): there, the sums of the figures of those that end, and the failures.
    """

    figures: NDArray[np.float32]
    statuses: NDArray[np.int_]
    failures: int
    worst: Array
    examples: dict[str, Array]
    counts: Array
    sums: Array


def sample_count(trials: Trials) -> int:
    """Return how many stops the study wants sampled."""
    search = trials.space.search
    return (search.driven_samples if trials.category else search.samples) or SAMPLES[trials.compiled]


def chunk_sizes(trials: Trials, count: int) -> list[int]:
    """Return the sizes of the chunks that hold `count` stops."""
    size = CHUNK[trials.compiled]
    return [min(size, count - start) for start in range(0, count, size)]


def run_chunk(trials: Trials, number: int, size: int) -> Arrays:
    """Return one chunk's share of a `Sample`. It depends on nothing but the arguments."""
    free = trials.space.free
    sobol = scipy.stats.qmc.Sobol(len(free), rng=np.random.default_rng([trials.space.search.seed, number]))
    u = sobol.random_base2((size - 1).bit_length())[:size]
    points = np.column_stack([each.place(column) for each, column in zip(free, u.T, strict=True)])
    outcomes = trials.run(points)
    ended, reported = outcomes.status == 0, outcomes.figures.T[: len(trials.reported)]
    weights = [ended, np.ones(size), *np.where(ended, reported, 0.0), outcomes.fails]
    slices = np.ascontiguousarray((u.T * BINS).astype(np.intp))
    binned = np.array([[np.bincount(each, weight, BINS) for each in slices] for weight in weights])
    order = np.argsort(-outcomes.figures.T, axis=1, kind="stable")[:, :KEPT]
    examples = {name: outcomes.status == k for k, name in enumerate(STATUSES)} | {"fails": outcomes.fails}
    return {
        "figures": reported.astype(np.float32),
        "statuses": np.bincount(outcomes.status, minlength=len(STATUSES)),
        "failures": np.array(outcomes.fails.sum()),
        "worst": points[order],
        "heights": np.take_along_axis(outcomes.figures.T, order, axis=1),
        "binned": binned,
        **{f"example {name}": points[which.argmax()] for name, which in examples.items() if which.any()},
    }


def gathered(trials: Trials, count: int, chunks: Iterable[Arrays]) -> Sample:
    """Return the sample of `count` stops from its chunks, in order. Only one chunk is held at a time."""
    R, F, d = len(trials.reported), len(trials.figures), len(trials.space.free)
    figures, filled, failures = np.empty((R, count), np.float32), 0, 0
    worst, heights = np.empty((F, 0, d)), np.empty((F, 0))
    statuses, binned = np.zeros(len(STATUSES), int), np.zeros((R + 3, d, BINS))
    examples: dict[str, Array] = {}
    for chunk in chunks:
        size = chunk["figures"].shape[1]
        figures[:, filled : filled + size] = chunk["figures"]
        filled, failures = filled + size, failures + int(chunk["failures"])
        statuses += chunk["statuses"]
        binned += chunk["binned"]
        worst, heights = np.hstack([worst, chunk["worst"]]), np.hstack([heights, chunk["heights"]])
        order = np.argsort(-heights, axis=1, kind="stable")[:, :KEPT]
        worst, heights = np.take_along_axis(worst, order[..., None], 1), np.take_along_axis(heights, order, 1)
        own = {key.split()[1]: point for key, point in chunk.items() if key.startswith("example")}
        examples = own | examples
    return Sample(figures, statuses, failures, worst, examples, binned[:2], binned[2:])
