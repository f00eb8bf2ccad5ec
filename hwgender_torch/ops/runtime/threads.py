"""The thread pool that CPU kernels run on.

Kernels release the GIL, so plain threads scale. Numba's own pools either clash with torch's OpenMP
or abort when two threads call at once.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from threading import current_thread
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

_NAME = "hwgender-kernel"


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child, such as a DataLoader worker, has none of these threads.
    return ThreadPoolExecutor(threads, thread_name_prefix=_NAME)


def free_threads() -> int:
    """torch's number of threads, or 1 for work that is already on the pool."""
    return 1 if current_thread().name.startswith(_NAME) else torch.get_num_threads()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map over `free_threads()` threads."""
    threads = free_threads()
    if threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    context = copy_context()  # So that the threads see what is being shared.
    pool = _pool(os.getpid(), threads)
    return list(pool.map(lambda item: context.copy().run(function, item), items))
