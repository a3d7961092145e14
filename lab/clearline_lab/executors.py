"""Running independent tasks here, on this machine's cores, or on a Dask cluster, behind one interface."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from itertools import chain, islice

from pydantic import BaseModel, ConfigDict, Field

from clearline.errors import ClearlineError
from clearline_lab.extras import require

CONNECT_SECONDS = 10


class Workers(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    jobs: int | None = Field(None, ge=1, le=1024, description="Processes to use; all cores if not given")
    cluster: str | None = Field(None, description="Run on this Dask scheduler, such as tcp://10.0.0.1:8786")

    def map[Task, Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Results in the tasks' order. Tasks are drawn only as workers need them, so memory stays flat.

        The function, tasks and results must pickle. On a cluster, a dead worker's tasks are run again.
        """
        tasks, jobs = iter(tasks), self.jobs or cores()
        first = list(islice(tasks, min(jobs, 2)))
        tasks = chain(first, tasks)
        if self.cluster is None and len(first) < 2:
            yield from map(function, tasks)
            return
        with _processes(jobs) if self.cluster is None else _dask(self.cluster) as (executor, slots):
            running: deque[Future[Result]] = deque()
            for task in tasks:
                running.append(executor.submit(function, task))
                if len(running) > 4 * slots:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _processes(jobs: int) -> Iterator[tuple[Executor, int]]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # Spawned, since forking beside a progress bar's thread can deadlock.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), initializer=_prepare_process)
    try:
        yield pool, jobs
    except BrokenProcessPool:
        raise ClearlineError(
            "worker-died", "a worker process died; if memory ran out, lower --jobs"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_process() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    _one_blas_thread()


def _one_blas_thread() -> None:
    import numpy  # noqa: F401  (only a loaded BLAS can be limited)
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")


@contextmanager
def _dask(address: str) -> Iterator[tuple[Executor, int]]:
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClearlineError("no-cluster", f"no Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise ClearlineError("no-cluster", f"the Dask scheduler at {address} has no workers") from None
        client.run(_one_blas_thread, on_error="ignore")
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except distributed.KilledWorker:
            raise ClearlineError("worker-died", "one task killed every Dask worker that tried it") from None
