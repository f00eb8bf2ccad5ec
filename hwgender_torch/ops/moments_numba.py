"""Sums of outer products for each bin, on the CPU.

Pixels queue by bin, so that the products run down whole vectors instead of one pixel at a time.
"""

from typing import Any

import numpy as np

from hwgender_torch.ops import simd
from hwgender_torch.ops.jit import kernel

_LANES = 16
# Not a power of two, which would put a queue's rows in the same cache sets.
_QUEUE_LENGTH = 9 * _LANES


@kernel
def new_queues(bins: int, terms: int) -> Any:
    return np.empty((bins, terms, _QUEUE_LENGTH)), np.zeros(bins, np.uint64)


@kernel(_nrt=False)
def add_queued(queues: Any, index: int, sums: np.ndarray) -> None:
    """Empty one bin's queue into its row of `sums`: the products, then the count."""
    waiting, lengths = queues
    terms, length = waiting.shape[1], np.int64(lengths[index])
    queue, row = index * terms * _QUEUE_LENGTH, index * (terms * terms + 1)
    for i in range(terms if length else 0):
        for place in range(length, -(-length // _LANES) * _LANES):
            waiting[index, i, place] = 0
        for j in range(i + 1):
            products = simd.full(np.float64(0), _LANES)
            for at in range(queue, queue + length, _LANES):
                first = simd.load(waiting, at + i * _QUEUE_LENGTH, _LANES)
                products += first * simd.load(waiting, at + j * _QUEUE_LENGTH, _LANES)
            sums[row + i * terms + j] += simd.total(products)
            sums[row + j * terms + i] = sums[row + i * terms + j]
    sums[row + terms * terms] += length
    lengths[index] = 0


@kernel(inline="always")
def enqueue(queues: Any, index: int, terms: np.ndarray, lane: int, sums: np.ndarray) -> None:
    waiting, lengths = queues
    place = lengths[np.uint64(index)]
    for i in range(len(terms)):
        waiting[np.uint64(index), i, place] = terms[i, lane]
    lengths[np.uint64(index)] += np.uint64(1)
    if place == _QUEUE_LENGTH - 1:
        add_queued(queues, np.int64(index), sums)
