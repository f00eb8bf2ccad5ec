"""MLBP's smoothing on the CPU. White paper stays white without being computed."""

from typing import Any

import numpy as np

from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.batch import (
    BOTTOM,
    HEIGHT,
    PAGE,
    TOP,
    WIDTH,
    PageBatch,
)
from hwgender_torch.ops.runtime.cpu_bands import (
    LANES,
    WHITE,
    bands_for_threads,
    find_busy_chunks,
    flat_page,
    spread,
)
from hwgender_torch.ops.runtime.jit import inlined, kernel, step
from hwgender_torch.ops.smoothing import ROUNDING, SMOOTHING_BITS, first_tap, four_taps

_BAND_PIXELS = 1 << 18
_SCALE = 2.0 ** (-2 * SMOOTHING_BITS)


@inlined
def _column_sums(rows: np.ndarray, starts: np.ndarray, column: int, weights: np.ndarray) -> Any:
    sums = simd.full(np.int32(0), LANES)
    for tap in range(len(weights)):
        simd.keep_rolled()
        sums += simd.cast(simd.load(rows, starts[tap] + column, LANES), np.int32) * weights[tap]
    return simd.cast(sums, np.float64)


@step()
def _smooth_band(band: np.ndarray, weights: np.ndarray, first: int, result: np.ndarray) -> None:
    page, height, width, size = flat_page(band), band[HEIGHT], band[WIDTH], len(weights)
    chunks = (width + LANES - 1) // LANES
    span = (size + 2 * LANES - 2) // LANES  # Chunks of padded input under one of output.
    pitch = (chunks + span) * LANES
    # The latest rows, edges replicated, in a ring; `starts` lists them from the oldest.
    rows, starts = np.empty(size * pitch, np.uint8), np.arange(size) * pitch
    white_rows, busy = np.zeros(chunks, np.int64), np.empty(chunks, np.int64)
    vertical, line, scaled = np.empty(pitch), np.empty(pitch, np.uint8), weights * _SCALE

    for row in range(band[TOP] - size + 1, band[BOTTOM]):
        newest = starts[0]
        for tap in range(size - 1):
            starts[tap] = starts[tap + 1]
        starts[-1] = newest
        source = min(max(row + first + size - 1, 0), height - 1) * width
        rows[newest : newest - first] = page[source]
        simd.copy(page, source, rows, newest - first, width)
        rows[newest - first + width : newest + pitch] = page[source + width - 1]
        busy_chunks = find_busy_chunks(rows, newest, chunks, size, white_rows, busy)
        if row < band[TOP]:
            continue

        summed = 0
        for index in range(busy_chunks):
            for column in range(max(busy[index], summed), busy[index] + span * LANES, LANES):
                simd.store(vertical, column, _column_sums(rows, starts, column, weights))
            summed = busy[index] + span * LANES
        line[:] = WHITE
        for index in range(busy_chunks):
            column = busy[index]
            blurred = simd.full(np.float64(ROUNDING), LANES)
            for tap in range(size):
                simd.keep_rolled()
                blurred += simd.load(vertical, column + tap, LANES) * scaled[tap]
            simd.store(line, column, simd.cast(simd.cast(blurred, np.int32), np.uint8))
        simd.copy(line, 0, result, row * width, width)


@kernel
def _smooth_bands(bands: np.ndarray, weights: np.ndarray, first: int, results: np.ndarray) -> None:
    for band in bands:
        _smooth_band(band, weights, first, flat_page(results[band[PAGE]]))


def execute(batch: PageBatch, weights: np.ndarray, smoothed: PageBatch) -> None:
    bands, _ = bands_for_threads(batch.areas(), _BAND_PIXELS, min_rows=4 * len(weights))
    widths = bands[:, WIDTH]

    def work(run: slice) -> None:
        if len(weights) == 4 and widths.min() >= LANES:
            scratch = four_taps.new_scratch(widths.max())
            four_taps.smooth_bands(bands[run], four_taps.factors(weights), smoothed.layout, scratch)
        else:
            _smooth_bands(bands[run], weights, first_tap(weights), smoothed.layout)

    spread(work, bands, _BAND_PIXELS)
