"""Makes runs on this machine's cores or on a Dask cluster, and yields each as it is finished."""

import itertools
import logging
import multiprocessing
import threading
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from functools import cache, partial
from typing import Any, TypeAlias

from rlrobot.comparison.runs import Job, Run, is_registered_here, source_digest
from rlrobot.errors import BadInput, RlrobotError
from rlrobot.monitor import Monitor, end_with_parent
from rlrobot.policy import Policy

MOST_THREADS = 4  # Beyond this, they queue for the interpreter between their compiled stretches.
BRIEF_STEPS = 50_000
WORTH_PROCESSES = 2_000  # Fewer brief runs are over about as soon as processes have started.
CONNECT_S = 10
MOST_SUBMITTED = 2_000

Finished: TypeAlias = tuple[int, Run, Policy | None]


def on_cores(
    jobs: Sequence[Job], cores: int | None, compiled: bool
) -> Generator[Finished, None, None]:
    """Compiled runs release the interpreter, so threads spare them the start of a process."""
    import joblib

    count = min(cores or joblib.cpu_count(), len(jobs))
    if is_registered_here(jobs[0].experiment.task):
        count = 1
    # Brief runs in a small world are mostly Python, which threads would only queue for.
    is_brief = all(
        each.task.is_small and each.effort.likely_steps < BRIEF_STEPS for _, each, _ in jobs
    )
    if compiled and is_brief and not cores and len(jobs) < WORTH_PROCESSES:
        count = 1
    threads = compiled and (not is_brief or len(jobs) < WORTH_PROCESSES) and count <= MOST_THREADS
    over = threading.Event()
    work = partial(_work, keep_going=lambda: not over.is_set()) if threads else _work
    parallel = joblib.Parallel(
        count,
        "threading" if threads else "loky",
        return_as="generator_unordered",
        max_nbytes=None,
        initializer=end_with_parent,
        initargs=_parent_pipe()[:1],
    )
    # On an interruption joblib would give advice that is meant for its caller, not for the user.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator", module="joblib")
    try:
        yield from parallel(joblib.delayed(work)(job) for job in jobs)
    except BrokenExecutor as error:
        raise RlrobotError(
            "A worker was killed, perhaps for want of memory. Go on with fewer --jobs."
        ) from error
    finally:
        over.set()


def on_cluster(
    jobs: Sequence[Job], address: str, monitor: Monitor
) -> Generator[Finished, None, None]:
    """The scheduler gives the runs of a lost worker to the others."""
    try:
        import distributed
    except ImportError as error:
        raise BadInput("--cluster needs Dask: pip install 'rlrobot[cluster]'") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(
            f"No Dask scheduler answers at '{address}' ({error}). "
            "Start one with `dask scheduler`, and give its address: tcp://HOST:8786."
        ) from error

    with distributed.utils.silence_logging_cmgr(logging.CRITICAL), client:
        if not client.nthreads():
            monitor.note(f"Waiting for a worker. Start one with: dask worker {address}")
        futures = (
            client.submit(partial(_work_as, source_digest(), job), key=f"run-{client.id}-{number}")
            for number, job in enumerate(jobs)
        )
        try:
            submitted = distributed.as_completed(
                list(itertools.islice(futures, MOST_SUBMITTED)), loop=client.loop
            )
            for future in submitted:
                yield future.result()
                future.release()
                submitted.update(list(itertools.islice(futures, 1)))
        except (CancelledError, OSError, distributed.KilledWorker) as error:
            raise RlrobotError(
                f"The cluster at {address} failed ({error}). "
                "Finished runs are kept: the same command goes on from them."
            ) from error


@cache
def _parent_pipe() -> tuple[Any, Any]:
    """A pipe that this process holds open for as long as it lives, however it ends."""
    return multiprocessing.Pipe(duplex=False)


def _work(job: Job, keep_going: Callable[[], bool] = lambda: True) -> Finished:
    return job.variant, *job.perform(keep_going)


def _work_as(digest: str, job: Job) -> Finished:
    if digest != source_digest():
        raise BadInput(
            "A worker has another rlrobot than this machine, and could give other results. "
            "Install the same one everywhere, and start the workers again."
        )
    return _work(job)
