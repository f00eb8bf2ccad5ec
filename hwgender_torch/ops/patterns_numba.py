"""The pattern modes on the CPU: one kernel that takes 32 pixels at a time and pools as it goes."""

from typing import Any

import numpy as np
from torch import Tensor

from hwgender_torch.ops import simd
from hwgender_torch.ops.bands_numba import (
    LANES,
    WHITE,
    find_busy_chunks,
    flat_page,
    spread,
    sum_bands,
)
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
from hwgender_torch.ops.chunks_numba import (
    TALLIES,
    absolute,
    bin_of,
    count,
    lanes_between,
    neighbour,
    scaled_pixels,
    with_bit,
)
from hwgender_torch.ops.jit import kernel
from hwgender_torch.ops.moments_numba import enqueue, finish, new_queues
from hwgender_torch.ops.patterns import LEVEL, THRESHOLD, Mode, Pooling

_BAND_PIXELS = 1 << 18
_NO_LEVEL = 256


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
    page, width, points, bins = flat_page(band), band[WIDTH], len(taps), lookup[2]
    units = np.array([unit, 0, unit], np.int16)
    sums = counts.view(np.float64)
    two_codes = mode == Mode.TERNARY or mode == Mode.MAGNITUDE
    sides = len(counts) // bins // (1 + two_codes)
    all_ones = (1 << points) - 1
    second_flat = all_ones if threshold <= 0 else 0
    first_flat = second_flat if mode == Mode.TERNARY else all_ones

    # No chunk may start after `last`, or its loads would leave the page.
    margin = reach * width + reach
    if len(page) < 2 * margin + LANES:
        page = np.concatenate((page, np.zeros(LANES, np.uint8)))
    last = len(page) - margin - LANES

    columns = band[RIGHT] - band[LEFT]
    white_rows = np.zeros((columns + LANES - 1) // LANES, np.int64)
    busy, dark = np.empty_like(white_rows), 0
    codes, variances = np.empty(LANES, np.uint32), np.empty(LANES, np.float32)
    terms = np.empty((points + 1, LANES))
    tallies = np.zeros(
        (len(counts) // bins if mode <= Mode.ROTATED else 0, bins, TALLIES), np.int32
    )

    for row in range(band[TOP] - 2 * reach, band[BOTTOM]):
        start = row * width + band[LEFT]
        safe = (last - start) // LANES + 1
        found = find_busy_chunks(
            page, start + margin - 2 * reach, safe, 2 * reach + 1, white_rows, busy
        )
        for chunk in range(found if row >= band[TOP] else 0):
            at, pixels = start + busy[chunk], min(LANES, columns - busy[chunk])
            skipped = max(0, at - last)
            at -= skipped
            centre = scaled_pixels(page, at, units)
            first = second = simd.full(np.uint32(0), LANES)
            gathered = simd.full(np.int32(0), LANES)

            if mode == Mode.SIGN:
                for p in range(points - 1, -1, -1):
                    first = with_bit(first, neighbour(page, at, width, taps, units, p) > centre - 1)
            elif mode == Mode.TERNARY:
                for p in range(points - 1, -1, -1):
                    d = neighbour(page, at, width, taps, units, p) - centre
                    first = with_bit(first, d > threshold - 1)
                    second = with_bit(second, d < 1 - threshold)
            elif mode == Mode.MAGNITUDE:
                for p in range(points - 1, -1, -1):
                    d = neighbour(page, at, width, taps, units, p) - centre
                    first = with_bit(first, d > -1)
                    second = with_bit(second, absolute(d) > threshold - 1)
            elif mode == Mode.ROTATED:
                for p in range(points - 1, -1, -1):
                    d = neighbour(page, at, width, taps, units, p) - centre
                    first = with_bit(first, d > -1)
                    # The low bits break ties toward the first neighbour, and say which it was.
                    rank = (absolute(d) << 5) | (points - 1 - p)
                    gathered = simd.where(rank > gathered, rank, gathered)
                after = simd.cast(gathered, np.uint32) & 31
                turn = simd.full(np.uint32(points - 1), LANES) - after
                first = ((first >> turn) | (first << 1 << after)) & all_ones
            elif mode == Mode.VARIANCE:
                # Measured from one neighbour, so that float32 loses nothing to cancellation.
                origin = neighbour(page, at, width, taps, units, 0)
                squares = simd.full(np.float32(0), LANES)
                for p in range(points - 1, -1, -1):
                    value = neighbour(page, at, width, taps, units, p)
                    first = with_bit(first, value > centre - 1)
                    gathered += value - origin
                    apart = simd.cast(value - origin, np.float32)
                    squares += apart * apart
                mean = simd.cast(gathered, np.float32) * (1 / points)
                variance = squares * (1 / points) - mean * mean
                others = simd.bits(lanes_between(skipped, skipped + pixels) & (variance > 0))
                simd.store(codes, 0, first)
                simd.store(variances, 0, variance)
                while others:
                    lane = simd.lowest_bit(others)
                    sums[bin_of(codes[lane], lookup)] += variances[lane]
                    others &= others - 1
                continue
            elif mode == Mode.MOMENTS:
                for p in range(points - 1, -1, -1):
                    d = neighbour(page, at, width, taps, units, p) - centre
                    first = with_bit(first, d > -1)
                    gathered |= d
                    simd.store(terms, p * LANES, simd.cast(d, np.float64))
                simd.store(terms, points * LANES, simd.cast(centre, np.float64))
                simd.store(codes, 0, first)
                not_blank = (gathered | (centre - WHITE * unit)) != 0
                others = simd.bits(lanes_between(skipped, skipped + pixels) & not_blank)
                for lane in range(LANES):
                    codes[lane] = bin_of(codes[lane], lookup)
                in_last_bin = others & simd.bits(simd.load(codes, 0, LANES) == bins - 1)
                sums[-1] += simd.count_bits(in_last_bin)
                enqueue(queues, others ^ in_last_bin, codes, terms, sums)
                continue
            else:
                for p in range(points):
                    gathered += absolute(neighbour(page, at, width, taps, units, p) - centre)
                live = lanes_between(skipped, skipped + pixels)
                counts[0] += simd.total(simd.cast(simd.where(live, gathered, 0), np.int64))
                continue

            for side in range(sides):
                one, two = first, second
                if pixels < LANES or sides > 1:
                    # Lanes that do not belong count as blank paper, which is made up at the end.
                    live = lanes_between(skipped, skipped + pixels)
                    live &= (centre >= level * unit) if side else (centre < level * unit)
                    one, two = simd.where(live, one, first_flat), simd.where(live, two, second_flat)
                    dark += 0 if side else simd.count_bits(simd.bits(live))
                count(tallies, side, one, lookup, codes)
                if two_codes:
                    count(tallies, sides + side, two, lookup, codes)

    # What has not been counted is blank paper.
    area = columns * (band[BOTTOM] - band[TOP])
    if mode == Mode.MOMENTS:
        finish(queues, np.int64(bin_of(first_flat, lookup)), area, WHITE * unit, sums)
    for stream in range(len(tallies)):
        histogram = counts[stream * bins : (stream + 1) * bins]
        for index in range(bins):
            histogram[index] = simd.total(simd.load(tallies[stream], index * TALLIES, TALLIES))
        members = area if sides == 1 else area - dark if stream % 2 else dark
        histogram[bin_of(first_flat if stream < sides else second_flat, lookup)] += (
            members - histogram.sum()
        )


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
