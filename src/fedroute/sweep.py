"""Runs many jobs on Dask, and keeps each result so that an interrupted sweep resumes where it stopped."""

import json
import logging
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median_low
from typing import Any, Protocol, Self

from .model.errors import FedrouteError
from .model.storage import replacing

Row = dict[str, Any]

CONNECTING_S = 10
WORTH_WORKERS_S = 12.0
"""Less work than this is done before local workers would have paid for their start."""
_LOCAL_SETTINGS = {
    # A long simulation keeps a worker from answering, which is no sign of its death.
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.tick.limit": "1 day",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "10 s",
}


class Job(Protocol):
    @property
    def key(self) -> str:
        """A file name that is the same only for jobs with the same result."""
        ...

    def run(self) -> Row: ...


class Workers:
    """Local processes or a Dask cluster. One local worker is this process itself.

    By default jobs run here until they prove long enough to be worth a process for each core.
    """

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if count is not None and scheduler is not None:
            raise FedrouteError("A cluster brings its own workers: give --workers or --scheduler, not both.")
        if count is not None and count < 1:
            raise FedrouteError(f"There must be at least one worker, not {count}.")
        self._count, self._scheduler = count, scheduler
        self._client: Any = None
        self._open = ExitStack()
        self._spent_s: list[float] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @contextmanager
    def working_here(self) -> Iterator[None]:
        """Notes how long one job takes in this process."""
        started_s = time.thread_time()
        yield
        self._spent_s.append(time.thread_time() - started_s)

    def _stays_here(self, waiting: int) -> bool:
        if self._count or self._scheduler or self._client:
            return self._count == 1
        spent_s = sum(self._spent_s)
        if waiting == 1 or spent_s < WORTH_WORKERS_S / 6:  # the first jobs also load the compiled code
            return True
        return spent_s + median_low(self._spent_s) * waiting < WORTH_WORKERS_S

    def results(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Row]]:
        """Each job once, as it finishes. Dask gives a lost worker's jobs to the others."""
        waiting = deque(jobs)
        while waiting and self._stays_here(len(waiting)):
            job = waiting.popleft()
            with self.working_here():
                row = job.run()
            yield job, row
        if waiting:
            yield from self._from_cluster(list(waiting))

    def _from_cluster(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Row]]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker, as_completed
        from distributed.client import FutureCancelledError
        from distributed.comm import CommClosedError

        self._client = self._client or self._connect()
        pending = dict(zip(self._client.map(_run, jobs, pure=False), jobs, strict=True))
        finished: Any = as_completed(pending, loop=self._client.loop)
        try:
            for future in finished:
                yield pending.pop(future), future.result()
                future.release()
        except KilledWorker:
            raise FedrouteError(
                "One run killed every worker that tried it, probably for lack of memory: "
                "run the command again with fewer workers, and it will resume."
            ) from None
        except (CancelledError, FutureCancelledError, CommClosedError):
            raise FedrouteError(
                "The scheduler was lost: run the command again, and it will resume."
            ) from None

    def _connect(self) -> Any:
        import dask.config
        from dask.system import CPU_COUNT
        from distributed import Client, LocalCluster

        address: Any = self._scheduler
        if address is None:
            self._open.enter_context(dask.config.set(_LOCAL_SETTINGS))
            cluster = LocalCluster(
                n_workers=self._count or CPU_COUNT,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                preload=[__name__],
                silence_logs=logging.CRITICAL,
            )
            address = self._open.enter_context(cluster)
        try:
            return self._open.enter_context(Client(address, timeout=CONNECTING_S, set_as_default=False))
        except (OSError, ValueError):
            raise FedrouteError(
                f"No Dask scheduler answers at {address}: start one with `dask scheduler`, "
                "and give its address as tcp://HOST:PORT."
            ) from None


def dask_setup(_worker: object) -> None:
    """Runs in each local worker. Ctrl-C reaches them all, but only the command should answer it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(job: Job) -> Row:
    return job.run()


def sweep(
    jobs: Sequence[Job],
    workers: Workers,
    folder: Path | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> list[Row]:
    """Each job's result, in order. Only jobs with no result in ``folder`` run, and equal jobs run once."""
    distinct = {job.key: job for job in jobs}
    share = len(jobs) / max(len(distinct), 1)
    rows = {key: row for key in distinct if folder and (row := _recall(folder / f"{key}.json")) is not None}
    advance(share * len(rows))
    for job, row in workers.results([job for key, job in distinct.items() if key not in rows]):
        text = json.dumps(row)
        if folder:
            with replacing(folder / f"{job.key}.json") as scratch:
                scratch.write_text(text)
        rows[job.key] = json.loads(text)  # so that a fresh result equals a recalled one
        advance(share)
    return [rows[job.key] for job in jobs]


def _recall(path: Path) -> Row | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # a power cut can empty even a file that was renamed into place
        return None
