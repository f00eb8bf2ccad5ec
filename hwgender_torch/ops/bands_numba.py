"""What the CPU kernels share: their view of a page, and how bands are spread over threads."""

from collections.abc import Callable

import numba
import numpy as np
import torch

from hwgender_torch.ops import simd
from hwgender_torch.ops.batch import ADDRESS, HEIGHT, WIDTH, area_pixels, runs
from hwgender_torch.ops.jit import kernel
from hwgender_torch.ops.threads import parallel_map

# Pixels that a kernel takes at a time: a chunk.
LANES = 32
_TASKS_PER_THREAD = 2


@kernel
def flat_page(area: np.ndarray) -> np.ndarray:
    return numba.carray(simd.byte_pointer(area[ADDRESS]), area[HEIGHT] * area[WIDTH])


@kernel(inline="always")
def all_equal(pixels: np.ndarray, start: int, extra: int) -> bool:
    """Whether the LANES + `extra` pixels from `start` are one grey."""
    grey = pixels[np.uint64(start)]
    uneven = simd.load(pixels, start + extra, LANES) ^ grey
    for at in range(start, start + extra, LANES):
        uneven |= simd.load(pixels, at, LANES) ^ grey
    return simd.bits(uneven != 0) == 0


def spread(work: Callable[[slice], None], bands: np.ndarray, min_pixels: int) -> None:
    """Call `work` on runs of bands, in parallel where a run has at least `min_pixels` to do."""
    pixels = area_pixels(bands)
    share = pixels.sum() / (_TASKS_PER_THREAD * torch.get_num_threads())
    parallel_map(work, runs(pixels, max(min_pixels, share)))


def sum_bands(values: np.ndarray, owners: np.ndarray) -> torch.Tensor:
    """Add up the rows of `values` that `cut_into_bands` made from one area."""
    if owners[-1] + 1 < len(owners):
        values = np.add.reduceat(values, np.flatnonzero(np.diff(owners, prepend=-1)))
    return torch.from_numpy(values)
