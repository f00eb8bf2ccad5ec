"""Counts over a page of darkness or of ink, most of which is 0."""

from typing import NamedTuple

import numpy as np

from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.jit import kernel

_LANES = 64
# Most pixels that are not 0 are fainter than this, and matter only if the ink is nearly as faint.
_GRAIN = 15


class Strokes(NamedTuple):
    # From one stroke to the next along a row: their number, and their interquartile mean.
    gaps: int
    spacing: float
    most_in_a_row: int


def ink_threshold(dark: np.ndarray) -> float:
    """Half the mean darkness of the ink. Unlike Otsu's, it ignores how much paper there is."""
    pixels = dark.ravel()
    found = _half_mean(pixels, _GRAIN, np.zeros(256, np.int64))
    return found if found >= 0 else _half_mean(pixels, 0, np.zeros(256, np.int64))


@kernel
def _half_mean(pixels: np.ndarray, floor: int, counts: np.ndarray) -> float:
    """Of all that is as dark as the darkest level under it. -1 if that is not above `floor`."""
    whole = len(pixels) - len(pixels) % _LANES
    for start in range(0, whole, _LANES):
        darker = simd.bits(simd.load(pixels, start, _LANES) > floor)
        while darker:
            counts[pixels[start + np.int64(simd.lowest_bit(darker))]] += 1
            darker &= darker - 1
    for at in range(whole, len(pixels)):
        counts[pixels[at]] += 1
    total = count = 0
    for level in range(255, floor, -1):
        total, count = total + level * counts[level], count + counts[level]
        if 0 < 2 * level * count <= total:
            return total / count / 2
    return -1.0 if floor else total / max(1, len(pixels)) / 2


def count_strokes(ink: np.ndarray) -> Strokes:
    """`ink` is 0 or 1. A stroke begins wherever ink follows paper."""
    counts = np.zeros(ink.shape[1], np.int64)
    return Strokes(*_count_strokes(np.ascontiguousarray(ink).view(np.uint8), counts))


@kernel
def _count_strokes(ink: np.ndarray, counts: np.ndarray) -> tuple[int, float, int]:
    """`counts` gets the number of gaps of each length."""
    width, gaps, most = ink.shape[1], 0, 0
    for y in range(len(ink)):
        last = strokes = 0
        for x in range(1, width, _LANES):
            at, starts = y * width + x, 0
            if x + _LANES <= width:
                starts = simd.bits(simd.load(ink, at, _LANES) > simd.load(ink, at - 1, _LANES))
            else:
                for k in range(width - x):
                    starts |= (ink[y, x + k] > ink[y, x + k - 1]) << k
            while starts:
                start = x + int(np.int64(simd.lowest_bit(starts)))
                counts[start - last] += strokes > 0
                last, strokes = start, strokes + 1
                starts &= starts - 1
        gaps, most = gaps + max(0, strokes - 1), max(most, strokes)
    first, stop, passed, total = gaps // 4, gaps * 3 // 4, 0, 0
    for length in range(width):
        total += length * max(0, min(stop, passed + counts[length]) - max(first, passed))
        passed += counts[length]
    return gaps, total / max(1, stop - first), most
