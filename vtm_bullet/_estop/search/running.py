"""Runs a search's tasks, here or on a Dask cluster, and takes finished ones from the checkpoint."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ..._common.errors import FieldError, InputError, SimulationError, missing_extra
from ..._common.progress import waiting
from ..._simulate.sweep.workers import core_count, in_order, process_pool
from .checkpoint import Checkpoint, software
from .sampling import SAMPLES, Arrays, sample_count
from .trials import Trials

T = TypeVar("T")
Task = Callable[[], Arrays]
CONNECT_TIMEOUT = 10  # s

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner:
    """Where tasks run: on the cluster of the Dask `client`, or else on this machine's cores."""

    client: Any
    checkpoint: Checkpoint | None
    show: bool

    def results(self, trials: Trials, tasks: Mapping[str, Task]) -> Iterator[Arrays]:
        """Yield each task's result, in order. Its name must tell it from every other task of the search."""
        tasks = {
            f"c{trials.category}-s{round(100 * trials.speed)}-{name}": task for name, task in tasks.items()
        }
        saved = self.checkpoint.names() if self.checkpoint else set()
        missing = [task for name, task in tasks.items() if name not in saved]
        with self._pool(trials) as (pool, workers):
            _log.info("Running %d tasks on a %s of %d", len(missing), type(pool).__name__, workers)
            fresh = in_order(pool, partial(on_same_software, software()), missing, workers)
            for name, task in tasks.items():
                result = self.checkpoint.load(name) if self.checkpoint and name in saved else None
                if result is None:
                    result = task() if name in saved else next(fresh)
                    if self.checkpoint:
                        self.checkpoint.save(name, result)
                yield result

    @contextmanager
    def _pool(self, trials: Trials) -> Iterator[tuple[Executor, int]]:
        cores = worker_count(self.client)
        if self.client:
            yield self.client.get_executor(pure=False), cores
        elif trials.compiled or cores == 1 or sample_count(trials) < SAMPLES[False]:
            pool = ThreadPoolExecutor(threads := cores if trials.compiled else 1)
            try:
                yield pool, threads
            finally:
                pool.shutdown(cancel_futures=True)
        else:
            # Stops that run one by one spend their time in Python, where threads take turns.
            with process_pool(cores) as processes:
                yield processes, cores


def worker_count(client: Any) -> int:
    """Return how many tasks can run at once on a Dask client's cluster, or else on this machine."""
    return max(1, sum(client.nthreads().values())) if client else core_count(None)


def on_same_software(expected: str, task: Callable[[], T]) -> T:
    """Run a task on a worker, unless its `software` is another."""
    if software() != expected:
        raise InputError(
            "A worker has another vtm-bullet or SciPy than this machine. Install the same on all."
        )
    return task()


@contextmanager
def connected(scheduler: str | None, *, show: bool) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at this address, once it has a worker; or None without one."""
    if scheduler is None:
        yield None
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise FieldError(("scheduler",), f'is {scheduler!r}. Give an address, such as "tcp://HOST:8786".')
    try:
        import distributed
        from distributed.client import FutureCancelledError
    except ImportError:
        raise missing_extra("cluster", "A scheduler needs Dask") from None
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}. Check the address.") from None
    try:
        if not client.nthreads():
            with waiting(f"Waiting for a worker to join {scheduler}.") if show else nullcontext():
                client.wait_for_workers(1)
        yield client
    except ImportError as error:
        raise InputError(f"A worker lacks a package ({error}). Install vtm-bullet on every worker.") from None
    except (distributed.KilledWorker, FutureCancelledError, CancelledError, OSError) as error:
        problem = f"The cluster at {scheduler} was lost ({type(error).__name__})."
        raise SimulationError(
            f"{problem} Run the same command again; with a checkpoint, a search resumes."
        ) from None
    finally:
        # Closing a client that is trying to reconnect logs a traceback.
        with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
            client.close()
