"""Shares stops out among the cores: threads for compiled code, processes for the general path."""

from __future__ import annotations

import math
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from multiprocessing import resource_tracker
from numbers import Integral
from typing import Any, TypeVar

import loky

from ..._common.errors import FieldError
from ..._common.progress import progress_bar
from .fast.runner import FastPath
from .general import run_stops
from .job import Job
from .stops import Stops, copy_stops

# Stops in one call of the compiled code: enough to keep its lanes full, few enough to stay in cache.
LEAST_CHUNK, MOST_CHUNK = 64, 2048
# On the general path, a process takes as long to start as this many stops take to run.
STOPS_PER_PROCESS = 150
GENERAL_CHUNK = 16

T = TypeVar("T")


def core_count(workers: int | None) -> int:
    """Return `workers`, or else how many cores this process may use."""
    if workers is None:
        return int(loky.cpu_count())
    if isinstance(workers, bool) or not isinstance(workers, Integral) or workers < 1:
        problem = f"is {workers!r}. Give a whole number of at least 1, or None for all cores."
        raise FieldError(("workers",), problem)
    return int(workers)


def run_fast(job: Job, stops: Stops, cores: int, show: bool) -> list[int]:
    """Fill `stops`, and return the numbers of those that need the general path."""
    run = partial(FastPath(job, announce=show).run, stops)
    # As many chunks for each thread, so that they end together.
    wanted = cores * max(1, math.ceil(job.count / (cores * MOST_CHUNK)))
    size = max(LEAST_CHUNK, math.ceil(job.count / wanted))
    chunks = [slice(start, min(start + size, job.count)) for start in range(0, job.count, size)]
    left: list[int] = []
    with progress_bar(job.count, "Stops", unit=" stops", show=show) as bar, ThreadPoolExecutor(cores) as pool:
        results = in_order(pool, run, chunks, cores) if cores > 1 else map(run, chunks)
        for rows, handed_over in zip(chunks, results, strict=True):
            left += handed_over
            bar.update(rows.stop - rows.start)
    return left


def run_general(
    alone: Callable[[int], Job], rows: Sequence[int], stops: Stops, cores: int, show: bool
) -> None:
    """Fill these rows of `stops`. `alone(k)` is the job that holds stop k and no other."""
    chunks = [rows[start : start + GENERAL_CHUNK] for start in range(0, len(rows), GENERAL_CHUNK)]
    tasks = ({k: alone(k) for k in chunk} for chunk in chunks)
    results: Iterator[Stops] = map(run_stops, tasks)
    with ExitStack() as stack:
        if (processes := min(cores, len(rows) // STOPS_PER_PROCESS)) > 1:
            first = next(results)  # It runs here, so that only one process compiles the integrator.
            pool = stack.enter_context(process_pool(processes))
            results = chain([first], in_order(pool, run_stops, tasks, processes))
        bar = stack.enter_context(progress_bar(len(rows), "Stops, one by one", unit=" stops", show=show))
        for chunk, part in zip(chunks, results, strict=True):
            copy_stops(stops, chunk, part)
            bar.update(len(chunk))


@contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    """Yield processes that stay for the next caller. Ctrl-C does not reach them; it and any error end them here.

    Unlike the standard library's, loky's processes do not run the user's script again.
    """
    pool = loky.get_reusable_executor(count)
    try:
        with ExitStack() as stack:
            if hasattr(signal, "pthread_sigmask"):  # The first task starts them, and they inherit the mask.
                resource_tracker.ensure_running()  # Started later, it would lift the mask.
                before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
                stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
            pool.submit(int)
        yield pool
    except (Exception, KeyboardInterrupt):
        pool.shutdown(kill_workers=True)
        raise


def in_order(pool: Executor, run: Callable[[Any], T], tasks: Iterable[Any], workers: int) -> Iterator[T]:
    """Yield each task's result. Few tasks wait at a time, so an error or Ctrl-C soon ends the work."""
    waiting: deque[Future[T]] = deque()
    for task in tasks:
        waiting.append(pool.submit(run, task))
        if len(waiting) > 2 * workers:
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)
