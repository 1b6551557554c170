"""Threads for work that releases the GIL: decoding, networks, OpenCV and GEOS."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
CHUNK = 1000


def usable_cores() -> int:
    """The cores that this process may use, under its affinity and a container's quota."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    quota, period = CPU_QUOTA.read_text().split() if CPU_QUOTA.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None
) -> Iterator[Result]:
    """Like `map`, on threads, and never more than two items a worker ahead of the caller."""
    workers = workers or usable_cores()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_chunks(
    work: Callable[[np.ndarray], np.ndarray], array: np.ndarray, workers: int | None
) -> np.ndarray:
    """Apply a vectorised function to an array, on threads."""
    chunks = np.split(array, range(CHUNK, len(array), CHUNK))
    return np.concatenate(list(in_order(work, chunks, workers)))
