"""What the CPU kernels share: their view of a page, and how bands are spread over threads."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch

from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.batch import (
    ADDRESS,
    HEIGHT,
    WIDTH,
    area_pixels,
    cut_into_bands,
    runs,
)
from hwgender_torch.ops.runtime.jit import inlined, step
from hwgender_torch.ops.runtime.threads import free_threads, parallel_map

# Pixels that a kernel takes at a time: a chunk.
LANES = 32
WHITE = 255
_TASKS_PER_THREAD = 4
_LINE_BYTES = 64


@step()
def flat_page(area: np.ndarray) -> np.ndarray:
    return numba.carray(simd.byte_pointer(area[ADDRESS]), area[HEIGHT] * area[WIDTH])


@inlined
def find_busy_chunks(
    pixels: np.ndarray, start: int, safe: int, side: int, white_rows: np.ndarray, busy: np.ndarray
) -> int:
    """List in `busy` the chunks whose windows, `side` pixels square, are not all white; count them.

    Call it for each row in turn, with the `start` of the windows' newest row. `white_rows` keeps
    each chunk's run of white rows. Only the first `safe` chunks are read.
    """
    found = 0
    for chunk in range(len(white_rows)):
        white = chunk < safe
        if white:
            at = start + chunk * LANES
            common = simd.load(pixels, at, LANES) & simd.load(pixels, at + side - 1, LANES)
            for middle in range(LANES, side - 1, LANES):
                simd.keep_rolled()
                common &= simd.load(pixels, at + middle, LANES)
            white = simd.bits(common != WHITE) == 0
        rows = (white_rows[chunk] + 1) * white
        white_rows[chunk], busy[np.uint64(found)] = rows, chunk * LANES
        found += rows < side
    return found


@step()
def padded_page(band: np.ndarray, reach: int) -> tuple[np.ndarray, int]:
    """A band's page, and the last place where a chunk may start without its loads leaving it."""
    page, margin = flat_page(band), reach * band[WIDTH] + reach
    if len(page) < 2 * margin + LANES:
        short, page = page, np.zeros(len(page) + LANES, np.uint8)
        simd.copy(short, 0, page, 0, len(short))
    return page, len(page) - margin - LANES


@inlined
def busy_chunks_of_row(row: Any, reach: int, white_rows: np.ndarray, busy: np.ndarray) -> int:
    """`find_busy_chunks` for a neighbourhood. Start 2 * reach rows above the first that counts.

    A `row` is (page, width, start, columns, last).
    """
    page, width, start, _, last = row
    newest, safe = start + reach * width - reach, (last - start) // LANES + 1
    return find_busy_chunks(page, newest, safe, 2 * reach + 1, white_rows, busy)


def aligned(size: int, dtype: type[np.number]) -> np.ndarray:
    """An empty array that starts a cache line. A vector that straddles two costs double."""
    spare = np.empty(size + _LINE_BYTES, dtype)
    return spare[-spare.ctypes.data % _LINE_BYTES // spare.itemsize :][:size]


def bands_for_threads(
    areas: np.ndarray, pixels: int, min_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """`cut_into_bands`, for exact work that one thread does sooner in one piece."""
    if free_threads() == 1:
        return areas, np.arange(len(areas))
    return cut_into_bands(areas, pixels, min_rows)


def spread(work: Callable[[slice], None], bands: np.ndarray, min_pixels: int) -> None:
    """Call `work` on runs of bands, in parallel where a run has at least `min_pixels` to do."""
    if free_threads() == 1:
        return work(slice(None))
    pixels = area_pixels(bands)
    share = pixels.sum() / (_TASKS_PER_THREAD * free_threads())
    parallel_map(work, runs(pixels, max(min_pixels, share)))


def sum_bands(values: np.ndarray, owners: np.ndarray) -> torch.Tensor:
    """Add up the rows of `values` that `cut_into_bands` made from one area."""
    if owners[-1] + 1 < len(owners):
        values = np.add.reduceat(values, np.flatnonzero(np.diff(owners, prepend=-1)))
    return torch.from_numpy(values)
