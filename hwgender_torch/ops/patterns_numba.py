"""The pattern modes on the CPU: one kernel that takes 32 pixels at a time and pools as it goes."""

from typing import Any

import numpy as np
from torch import Tensor

from hwgender_torch.ops import simd
from hwgender_torch.ops.bands_numba import LANES, all_equal, flat_page, spread, sum_bands
from hwgender_torch.ops.batch import (
    BOTTOM,
    LEFT,
    PAGE,
    RIGHT,
    TOP,
    WIDTH,
    PageBatch,
    cut_into_bands,
)
from hwgender_torch.ops.jit import kernel
from hwgender_torch.ops.mappings import TABLE_BITS
from hwgender_torch.ops.moments_numba import add_queued, enqueue, new_queues
from hwgender_torch.ops.patterns import LEVEL, THRESHOLD, Mode, Pooling

_ALL_LANES = (1 << LANES) - 1
_BAND_PIXELS = 1 << 18
_NO_LEVEL = 256
_LANE_BITS = (1 << np.arange(LANES)).astype(np.uint32)


@kernel(inline="always")
def _lanes(bits: int) -> Any:
    return simd.load(_LANE_BITS, 0, LANES) & bits != 0


@kernel(inline="always")
def _pixels(page: np.ndarray, at: int) -> Any:
    return simd.cast(simd.load(page, at, LANES), np.int32)


@kernel(inline="always")
def _difference(page: np.ndarray, at: int, width: int, ring: Any, p: int, centre: Any) -> Any:
    taps, unit, _ = ring
    at += taps[p, 0] * width + taps[p, 1]
    if taps[p, 2] == unit:
        return _pixels(page, at) * taps[p, 2] - centre
    upper = _pixels(page, at) * taps[p, 2] + _pixels(page, at + 1) * taps[p, 3]
    lower = _pixels(page, at + width) * taps[p, 4] + _pixels(page, at + width + 1) * taps[p, 5]
    return upper + lower - centre


@kernel(inline="always")
def _absolute(vector: Any) -> Any:
    return simd.where(vector < 0, vector * -1, vector)


@kernel(inline="always")
def _with_bit(code: Any, mask: Any, p: int) -> Any:
    return code | simd.where(mask, simd.full(np.uint32(1 << p), LANES), 0)


@kernel(inline="always")
def _bin(code: int, table: np.ndarray, multiplier: int, bins: int) -> int:
    if multiplier == 0:
        return table[0, code]
    slot = np.uint32(code * multiplier) >> (32 - TABLE_BITS)
    return table[0, slot] if np.uint32(table[1, slot]) == code else bins - 1


@kernel(inline="always")
def _count(
    counts: np.ndarray, start: int, code: Any, live: int, flat: int, lookup: Any, codes: np.ndarray
) -> None:
    """Count the live lanes' codes. Most have blank paper's, `flat`: those are counted at once."""
    table, multiplier, bins = lookup
    others = simd.bits(code != flat) & live
    counts[np.uint64(start + _bin(np.uint32(flat), table, multiplier, bins))] += simd.count_bits(
        live ^ others
    )
    simd.store(codes, 0, code)
    while others:
        counts[
            np.uint64(start + _bin(codes[simd.lowest_bit(others)], table, multiplier, bins))
        ] += 1
        others &= others - 1


@kernel
def _pool_band(
    mode: Mode,
    band: np.ndarray,
    ring: Any,
    lookup: Any,
    threshold: int,
    level: int,
    counts: np.ndarray,
    queues: Any,
) -> None:
    taps, unit, reach = ring
    table, multiplier, bins = lookup
    page, width, points = flat_page(band), band[WIDTH], len(taps)
    sums = counts.view(np.float64)
    second_half = len(counts) // 2
    all_ones = (1 << points) - 1
    second_flat = all_ones if threshold <= 0 else 0
    first_flat = second_flat if mode == Mode.TERNARY else all_ones
    flat_bin = _bin(np.uint32(first_flat), table, multiplier, bins)

    # No chunk may start after `last`, or its loads would leave the page.
    margin = reach * width + reach
    if len(page) < 2 * margin + LANES:
        page = np.concatenate((page, np.zeros(LANES, np.uint8)))
    last = len(page) - margin - LANES

    # For each column of chunks: the grey of its latest rows, and how many in a row were all that.
    chunks = (band[RIGHT] - band[LEFT] + LANES - 1) // LANES
    greys, level_rows = np.zeros(chunks, np.uint8), np.zeros(chunks, np.int64)
    blank = blank_light = blank_squares = 0
    codes, variances = np.empty(LANES, np.uint32), np.empty(LANES, np.float32)
    terms = np.empty((points + 1, LANES), np.int32)

    for row in range(band[TOP] - 2 * reach, band[BOTTOM]):
        for chunk in range(chunks):
            column = band[LEFT] + chunk * LANES
            at, pixels = row * width + column, min(LANES, band[RIGHT] - column)
            newest = at + reach * width - reach
            if at <= last and all_equal(page, newest, 2 * reach):
                grey = page[np.uint64(newest)]
                level_rows[chunk] = level_rows[chunk] + 1 if grey == greys[chunk] else 1
                greys[chunk] = grey
                if level_rows[chunk] > 2 * reach:
                    blank += pixels
                    blank_light += pixels * (grey >= level)
                    blank_squares += pixels * np.int64(grey) * np.int64(grey)
                    continue
            else:
                level_rows[chunk] = 0
            if row < band[TOP]:
                continue

            live = (_ALL_LANES >> (LANES - pixels)) << max(0, at - last)
            at = min(at, last)
            centre = _pixels(page, at) * np.int16(unit)
            first = second = simd.full(np.uint32(0), LANES)
            gathered = simd.full(np.int32(0), LANES)

            if mode == Mode.SIGN:
                for p in range(points):
                    first = _with_bit(first, _difference(page, at, width, ring, p, centre) >= 0, p)
            elif mode == Mode.TERNARY:
                for p in range(points):
                    d = _difference(page, at, width, ring, p, centre)
                    first = _with_bit(first, d >= threshold, p)
                    second = _with_bit(second, d <= -threshold, p)
            elif mode == Mode.MAGNITUDE:
                for p in range(points):
                    d = _difference(page, at, width, ring, p, centre)
                    first = _with_bit(first, d >= 0, p)
                    second = _with_bit(second, _absolute(d) >= threshold, p)
            elif mode == Mode.ROTATED:
                for p in range(points):
                    d = _difference(page, at, width, ring, p, centre)
                    first = _with_bit(first, d >= 0, p)
                    # The low bits break ties toward the first neighbour, and say which it was.
                    rank = (_absolute(d) << 5) | (points - 1 - p)
                    gathered = simd.where(rank > gathered, rank, gathered)
                after = simd.cast(gathered, np.uint32) & 31
                turn = simd.full(np.uint32(points - 1), LANES) - after
                first = ((first >> turn) | (first << 1 << after)) & all_ones
            elif mode == Mode.VARIANCE:
                # Measured from the first neighbour, so that float32 loses nothing to cancellation.
                origin = _difference(page, at, width, ring, 0, centre)
                first = _with_bit(first, origin >= 0, 0)
                squares = simd.full(np.float32(0), LANES)
                for p in range(1, points):
                    d = _difference(page, at, width, ring, p, centre)
                    first = _with_bit(first, d >= 0, p)
                    gathered += d - origin
                    apart = simd.cast(d - origin, np.float32)
                    squares += apart * apart
                mean = simd.cast(gathered, np.float32) * (1 / points)
                variance = squares * (1 / points) - mean * mean
                live &= simd.bits(variance > 0)
                simd.store(codes, 0, first)
                simd.store(variances, 0, variance)
                while live:
                    lane = simd.lowest_bit(live)
                    sums[np.uint64(_bin(codes[lane], table, multiplier, bins))] += variances[lane]
                    live &= live - 1
                continue
            elif mode == Mode.MOMENTS:
                for p in range(points):
                    d = _difference(page, at, width, ring, p, centre)
                    first = _with_bit(first, d >= 0, p)
                    gathered |= d
                    simd.store(terms, p * LANES, d)
                simd.store(terms, points * LANES, centre)
                simd.store(codes, 0, first)
                others = simd.bits(gathered != 0) & live
                greys_here = simd.where(_lanes(live ^ others), _pixels(page, at), 0)
                blank += simd.count_bits(live ^ others)
                blank_squares += simd.total(greys_here * greys_here)
                while others:
                    lane = simd.lowest_bit(others)
                    enqueue(queues, _bin(codes[lane], table, multiplier, bins), terms, lane, sums)
                    others &= others - 1
                continue
            else:
                for p in range(points):
                    gathered += _absolute(_difference(page, at, width, ring, p, centre))
                counts[0] += simd.total(simd.cast(simd.where(_lanes(live), gathered, 0), np.int64))
                continue

            light = 0 if level == _NO_LEVEL else simd.bits(centre >= level * unit) & live
            for side in range(2 if light else 1):
                members = light if side else live ^ light
                _count(counts, side * bins, first, members, first_flat, lookup, codes)
                if mode == Mode.TERNARY or mode == Mode.MAGNITUDE:
                    start = second_half + side * bins
                    _count(counts, start, second, members, second_flat, lookup, codes)

    if mode == Mode.MOMENTS:
        for index in range(bins):
            add_queued(queues, index, sums)
        end = (flat_bin + 1) * (len(sums) // bins)
        sums[end - 2] += float(blank_squares) * unit * unit
        sums[end - 1] += blank
    elif mode != Mode.VARIANCE and mode != Mode.CONTRAST:
        for side in range(2 if blank_light else 1):
            members = blank_light if side else blank - blank_light
            counts[side * bins + flat_bin] += members
            if mode == Mode.TERNARY or mode == Mode.MAGNITUDE:
                second_bin = _bin(np.uint32(second_flat), table, multiplier, bins)
                counts[second_half + side * bins + second_bin] += members


@kernel
def _pool_bands(
    mode: Mode,
    bands: np.ndarray,
    ring: Any,
    lookup: Any,
    limits: np.ndarray,
    split_by_level: bool,
    counts: np.ndarray,
) -> None:
    queues = new_queues(lookup[2] if mode == Mode.MOMENTS else 0, len(ring[0]) + 1)
    for index, band in enumerate(bands):
        threshold = limits[band[PAGE], THRESHOLD]
        level = limits[band[PAGE], LEVEL] if split_by_level else _NO_LEVEL
        _pool_band(mode, band, ring, lookup, threshold, level, counts[index], queues)


def execute(batch: PageBatch, pooling: Pooling, areas: np.ndarray, limits: Tensor) -> Tensor:
    neighbourhood, mapping = pooling.neighbourhood, pooling.mapping
    bands, owners = cut_into_bands(areas, _BAND_PIXELS, min_rows=4 * neighbourhood.reach)
    pooled = pooling.zeros(bands, batch.device).numpy()
    counts = pooled.view(np.int64)
    shared = (
        (neighbourhood.taps.cpu().numpy(), neighbourhood.unit, neighbourhood.reach),
        (mapping.table.cpu().numpy(), mapping.multiplier, mapping.bins),
        limits.numpy(),
        pooling.split_by_level,
    )

    def work(run: slice) -> None:
        _pool_bands(pooling.mode, bands[run], *shared, counts[run])

    spread(work, bands, _BAND_PIXELS)
    return sum_bands(pooled, owners)
