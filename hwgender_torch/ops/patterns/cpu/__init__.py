"""The pattern modes on the CPU: one kernel that takes 32 pixels at a time and pools as it goes.

A `ring` is the neighbourhood's (taps, units), a `lookup` the mapping's (table, multiplier, bins),
and `scratch` is room for a chunk's (codes, terms) and the queues of `moments`.
"""

from typing import Any

import numpy as np
from torch import Tensor

from hwgender_torch.ops.patterns import LEVEL, THRESHOLD, Mode, Pooling
from hwgender_torch.ops.patterns.cpu.chunks import (
    TALLIES,
    bin_of,
    count,
    lanes_from,
    scaled_pixels,
)
from hwgender_torch.ops.patterns.cpu.modes import add_moments, add_variances, codes_of, contrast_of
from hwgender_torch.ops.patterns.cpu.moments import finish, new_queues
from hwgender_torch.ops.patterns.cpu.signs import MAX_POINTS, count_signs
from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.batch import (
    BOTTOM,
    LEFT,
    PAGE,
    RIGHT,
    TOP,
    WIDTH,
    PageBatch,
    cut_into_bands,
)
from hwgender_torch.ops.runtime.cpu_bands import (
    LANES,
    WHITE,
    bands_for_threads,
    busy_chunks_of_row,
    padded_page,
    spread,
    sum_bands,
)
from hwgender_torch.ops.runtime.jit import inlined, kernel, step

_BAND_PIXELS = 1 << 18
_NO_LEVEL = 256


@inlined
def _blank_codes(mode: Mode, points: int, threshold: int) -> tuple[int, int]:
    all_ones = (1 << points) - 1
    second = all_ones if threshold <= 0 else 0
    return second if mode == Mode.TERNARY else all_ones, second


@inlined
def _pool_row(
    mode: Mode,
    row: Any,
    busy: np.ndarray,
    ring: Any,
    lookup: Any,
    limits: Any,
    scratch: Any,
    totals: Any,
) -> int:
    """Pool a row's busy chunks. If split by level, return how many pixels are under it."""
    page, width, start, columns, last = row
    (taps, units), (threshold, level), (tallies, counts, sums) = ring, limits, totals
    points, sides, dark = len(taps), 1 if level == _NO_LEVEL else 2, 0
    first_blank, second_blank = _blank_codes(mode, points, threshold)
    for column in busy:
        skipped, pixels = max(0, start + column - last), min(LANES, columns - column)
        at = start + column - skipped
        chunk, centre = (page, at, width, taps, units), scaled_pixels(page, at, units)
        if mode == Mode.VARIANCE:
            add_variances(chunk, points, centre, lanes_from(skipped, pixels), lookup, scratch, sums)
        elif mode == Mode.MOMENTS:
            add_moments(chunk, points, centre, lanes_from(skipped, pixels), lookup, scratch, sums)
        elif mode == Mode.CONTRAST:
            counts[0] += contrast_of(chunk, points, centre, lanes_from(skipped, pixels))
        else:
            codes = codes_of(mode, chunk, points, centre, threshold)
            for side in range(sides):
                first, second = codes
                if pixels < LANES or sides > 1:
                    # Lanes that do not belong count as blank paper, which is made up at the end.
                    live = lanes_from(skipped, pixels)
                    live &= (centre >= level * units[0]) if side else (centre < level * units[0])
                    first = simd.where(live, first, first_blank)
                    second = simd.where(live, second, second_blank)
                    dark += 0 if side else simd.count_bits(simd.bits(live))
                count(tallies, side, first, lookup, scratch[0])
                if mode == Mode.TERNARY or mode == Mode.MAGNITUDE:
                    count(tallies, sides + side, second, lookup, scratch[0])
    return dark


@step()
def _pool_band(
    mode: Mode,
    band: np.ndarray,
    ring: Any,
    reach: int,
    lookup: Any,
    limits: Any,
    scratch: Any,
    counts: np.ndarray,
) -> None:
    page, last = padded_page(band, reach)
    width, columns, bins = band[WIDTH], band[RIGHT] - band[LEFT], lookup[2]
    histograms = len(counts) // bins if mode <= Mode.ROTATED else 0
    tallies, sums = np.zeros(histograms * bins * TALLIES, np.int32), counts.view(np.float64)
    white_rows = np.zeros((columns + LANES - 1) // LANES, np.int64)
    busy, dark, totals = np.empty_like(white_rows), 0, (tallies, counts, sums)
    for y in range(band[TOP] - 2 * reach, band[BOTTOM]):
        row = (page, width, y * width + band[LEFT], columns, last)
        found = busy_chunks_of_row(row, reach, white_rows, busy)
        if found and y >= band[TOP]:
            dark += _pool_row(mode, row, busy[:found], ring, lookup, limits, scratch, totals)

    # What has not been counted is blank paper.
    area, blank = columns * (band[BOTTOM] - band[TOP]), _blank_codes(mode, len(ring[0]), limits[0])
    sides = 1 if limits[1] == _NO_LEVEL else 2
    if mode == Mode.MOMENTS:
        finish(scratch[2], np.int64(bin_of(blank[0], lookup)), area, WHITE * ring[1][0], sums)
    for index in range(histograms):
        histogram = counts[index * bins : (index + 1) * bins]
        for k in range(bins):
            histogram[k] = simd.total(simd.load(tallies, (index * bins + k) * TALLIES, TALLIES))
        members = area if sides == 1 else area - dark if index % 2 else dark
        histogram[bin_of(blank[index // sides], lookup)] += members - histogram.sum()


@kernel
def _pool_bands(
    mode: Mode,
    bands: np.ndarray,
    ring: Any,
    reach: int,
    lookup: Any,
    limits: np.ndarray,
    split_by_level: bool,
    counts: np.ndarray,
) -> None:
    terms = len(ring[0]) + 1
    queues = new_queues(lookup[2] if mode == Mode.MOMENTS else 0, terms)
    scratch = np.empty(LANES, np.uint32), np.empty((terms, LANES)), queues
    for index, band in enumerate(bands):
        own = limits[band[PAGE]]
        level = own[LEVEL] if split_by_level else _NO_LEVEL
        _pool_band(mode, band, ring, reach, lookup, (own[THRESHOLD], level), scratch, counts[index])


def execute(batch: PageBatch, pooling: Pooling, areas: np.ndarray, limits: Tensor) -> Tensor:
    neighbourhood, mapping = pooling.neighbourhood, pooling.mapping
    # Sums of floats must be cut alike for any number of threads.
    cut = cut_into_bands if pooling.dtype.is_floating_point else bands_for_threads
    bands, owners = cut(areas, _BAND_PIXELS, min_rows=4 * neighbourhood.reach)
    pooled = pooling.zeros(bands, batch.device).numpy()
    counts = pooled.view(np.int64)
    ring = neighbourhood.taps.cpu().numpy(), np.array([1, 0, 1], np.int16) * neighbourhood.unit
    reach, table = neighbourhood.reach, mapping.table.cpu().numpy()
    lookup = table, mapping.multiplier, mapping.bins
    mode, split = pooling.mode, pooling.split_by_level

    def work(run: slice) -> None:
        if mode is Mode.SIGN and neighbourhood.points <= MAX_POINTS and not split:
            count_signs(bands[run], ring, reach, table[0], counts[run])
        else:
            _pool_bands(mode, bands[run], ring, reach, lookup, limits.numpy(), split, counts[run])

    spread(work, bands, _BAND_PIXELS)
    return sum_bands(pooled, owners)
