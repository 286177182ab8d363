"""Spreading a batch over threads, for work that spends its time outside Python."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator


def in_order[T](tasks: Iterable[Callable[[], T]], threads: int) -> Iterator[T]:
    """Each task's result. Only a few tasks are taken ahead, so a batch may be of any length."""
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    running: deque[Future[T]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(task))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
