"""MLBP's low-pass filter."""

import math
from collections.abc import Callable, Sized

import numpy as np
import torch
from torch import Tensor

from hwgender_torch.ops.runtime.backends import choose, probe_pages
from hwgender_torch.ops.runtime.batch import PageBatch

# Two passes of 22-bit weights over 8-bit pixels are exact in float64, in any order.
SMOOTHING_BITS = 22
# Just over a half, so that exact halves round up even under the error of cuDNN's transforms.
ROUNDING = 0.5 + 2**-32


def smoothing_weights(sigma: float) -> np.ndarray:
    """ceil(6 sigma + 1) symmetric int32 weights that sum to 2^SMOOTHING_BITS."""
    size = math.ceil(6 * sigma + 1)
    exponents = (np.arange(size) - (size - 1) / 2) ** 2 / (2 * sigma**2)
    curve = np.exp(exponents.min() - exponents)
    weights = np.rint(curve / curve.sum() * 2**SMOOTHING_BITS).astype(np.int32)
    middle = weights[(size - 1) // 2 : size // 2 + 1]
    middle += (2**SMOOTHING_BITS - weights.sum()) // len(middle)
    return weights


def first_tap(weights: Sized) -> int:
    """The first tap's offset: an even filter reaches further forward than back."""
    return -((len(weights) - 1) // 2)


def smooth(batch: PageBatch, weights: np.ndarray, backend: str) -> PageBatch:
    def probe(execute: Callable[..., None]) -> Tensor:
        pages = probe_pages(batch.device, 1)
        result = pages.empty_like()
        execute(pages, weights, result)
        return torch.cat([result.page(index).flatten() for index in range(len(result))])

    smoothed = batch.empty_like()
    choose("smoothing", backend, batch.device, len(weights), probe)(batch, weights, smoothed)
    return smoothed
