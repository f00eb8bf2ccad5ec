"""The thread pool that CPU kernels run on.

Kernels release the GIL, so plain threads scale. Numba's own pools either clash with torch's OpenMP
or abort when two threads call at once.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child, such as a DataLoader worker, has none of these threads.
    return ThreadPoolExecutor(threads, thread_name_prefix="hwgender")


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map over `torch.get_num_threads()` threads. `function` must not call this again."""
    threads = torch.get_num_threads()
    if threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    return list(_pool(os.getpid(), threads).map(function, items))
