"""Independent fits side by side. Each releases the GIL, so threads suffice and no data is copied."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from bettertrees import _core

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_limit() -> int | None:
    """``OMP_NUM_THREADS`` as the core reads it, in which 0 is one thread."""
    limit = os.environ.get("OMP_NUM_THREADS", "").strip()
    return max(1, int(limit)) if limit.isdecimal() else None


def in_threads(task: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> Iterator[Result]:
    """The results in order. ``items`` is read on the calling thread, and only a little ahead."""
    from joblib import cpu_count, effective_n_jobs

    threads = min(effective_n_jobs(n_jobs or thread_limit() or -1), cpu_count())
    if threads == 1:
        yield from map(task, items)
        return
    interrupt = _core.Interrupt()
    pool, pending = ThreadPoolExecutor(threads, initializer=interrupt.follow), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(task, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # After an error or Ctrl-C, the fits that are under way would keep the interpreter from exiting.
        interrupt.send()
        pool.shutdown(wait=False, cancel_futures=True)
