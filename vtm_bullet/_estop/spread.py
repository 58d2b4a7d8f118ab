"""Shares a program's stops among this machine's cores, or a Dask cluster's."""

from __future__ import annotations

import logging
import math
import pickle
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._simulate.sweep.workers import in_order, process_pool
from .search.checkpoint import software
from .search.running import on_same_software, worker_count
from .stops.program import Case, ProgramStops, wanted_of
from .stops.rows import CHUNK, Row, amended, stop_of
from .stops.stop import Steady, StopCase

# With fewer stops, two processes take longer to start than they save.
WORTH_STARTING = 6000
# Each task carries the whole study, so a worker gets few, unless the progress bar would stand still.
TASKS_PER_WORKER, LARGEST_TASK = 8, 8 * CHUNK

_NOWHERE = Steady(np.zeros(0), np.zeros(0))
_log = logging.getLogger(__name__)


class Sharing:
    """Runs large batches of stops on the cluster of the Dask `client`, or else in processes of this machine."""

    def __init__(self, client: Any) -> None:
        self._client, self._started = client, False

    def __call__(self, own: ProgramStops, stops: Sequence[StopCase]) -> list[Row]:
        """Return what `own.tried(stops)` does."""
        client = self._client
        least = 2 * CHUNK if client or self._started else WORTH_STARTING
        if len(stops) < least or ((workers := worker_count(client)) == 1 and not client):
            return own.tried(stops)
        # The first run here, so that only one process of this machine compiles.
        rows, rest = own.tried(stops[:CHUNK]), stops[CHUNK:]
        if own.bar is not None:
            own.bar.total = (own.bar.total or 0) + len(rest)
        size = min(CHUNK * math.ceil(len(rest) / (CHUNK * TASKS_PER_WORKER * workers)), LARGEST_TASK)
        parts = [rest[start : start + size] for start in range(0, len(rest), size)]
        self._started, packed = True, _packed(own)
        tasks = (partial(_rows, packed, [*map(wanted_of, part)]) for part in parts)
        with nullcontext(client.get_executor(pure=False)) if client else process_pool(workers) as pool:
            _log.info("Running %d stops on a %s of %d", len(rest), type(pool).__name__, workers)
            results = in_order(pool, partial(on_same_software, software()), tasks, workers)
            for part, found in zip(parts, results, strict=True):
                for stop, row in zip(part, found, strict=True):
                    rows.append(
                        amended(row, _stop=replace(stop_of(row), motion=stop.motion, forms=stop.forms))
                    )
                if own.bar is not None:
                    own.bar.update(len(part))
        return rows


def _packed(own: ProgramStops) -> bytes:
    """Return the program and its cell, with every shape read, since a worker may have none of the files."""
    for phase in own.cycle.phases:
        own.gauge.prepare(phase.forms)
    return pickle.dumps(own)


def _rows(packed: bytes, wanted: Sequence[tuple[Case, float]]) -> list[Row]:
    """Return rows without their motions, each of which would bring the whole program back."""
    own: ProgramStops = pickle.loads(packed)
    rows = own.tried(own.stops(wanted))
    return [amended(row, _stop=replace(stop_of(row), motion=_NOWHERE, forms=())) for row in rows]
