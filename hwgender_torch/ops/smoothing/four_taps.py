"""The default smoothing, whose weights are (a, b, b, a), in 32-bit integers.

With b = 1/2 - a, and the sums of a window's centre, edges and corners, the mean is
centre / 4 + a (edges - 2 centre) / 2 + a² (corners - edges + centre). Only the last product needs
more than 32 bits, so a² comes in two parts. The result equals the general kernel's.
"""

from typing import Any

import numpy as np

from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.batch import BOTTOM, HEIGHT, PAGE, TOP, WIDTH
from hwgender_torch.ops.runtime.cpu_bands import LANES, WHITE, aligned, flat_page
from hwgender_torch.ops.runtime.jit import inlined, kernel
from hwgender_torch.ops.smoothing import ROUNDING, SMOOTHING_BITS

# Sums are in units of 2^-(SMOOTHING_BITS + 1), in which the centre's quarter is this shift.
_SHIFT = SMOOTHING_BITS - 1
_HALF, _NUDGE = 1 << SMOOTHING_BITS, round((ROUNDING - 0.5) * 4**SMOOTHING_BITS)


def factors(weights: np.ndarray) -> np.ndarray:
    a = int(weights[0])
    high = round(a * a / 2**_SHIFT)
    return np.array([a, high, a * a - (high << _SHIFT)], np.int32)


@inlined
def _add(one: Any, other: Any) -> Any:
    return simd.cast(one, np.int16) + simd.cast(other, np.int16)


@inlined
def _mean(outer: np.ndarray, inner: np.ndarray, x: int, factors: np.ndarray) -> Any:
    centre = simd.load(inner, x + 1, LANES) + simd.load(inner, x + 2, LANES)
    edges = simd.load(inner, x, LANES) + simd.load(inner, x + 3, LANES)
    edges += simd.load(outer, x + 1, LANES) + simd.load(outer, x + 2, LANES)
    corners = simd.load(outer, x, LANES) + simd.load(outer, x + 3, LANES)
    twist = simd.cast(corners - edges + centre, np.int32)
    total = simd.cast(edges - centre - centre, np.int32) * factors[0] + twist * factors[1]
    total += (twist * factors[2] + _NUDGE) >> _SHIFT
    total += (simd.cast(centre, np.int32) << _SHIFT) + _HALF
    return simd.cast(total >> (SMOOTHING_BITS + 1), np.uint8)


@inlined
def _sum_rows(page: np.ndarray, band: np.ndarray, y: int, scratch: Any) -> int:
    """Fill in the sums of a window's outer and inner rows, and list the chunks that see ink."""
    (outer, inner, busy, _), width, last = scratch, band[WIDTH], band[HEIGHT] - 1
    rows = max(y - 1, 0) * width, y * width, min(y + 1, last) * width, min(y + 2, last) * width
    # A chunk is listed once the next has shown whether ink lies just beyond it.
    found = before = spilled = inked = 0
    for start in range(0, width, LANES):
        simd.keep_rolled()
        x = min(start, width - LANES)
        first, second = simd.load(page, rows[0] + x, LANES), simd.load(page, rows[1] + x, LANES)
        third, fourth = simd.load(page, rows[2] + x, LANES), simd.load(page, rows[3] + x, LANES)
        simd.store(outer, LANES + x, _add(first, fourth))
        simd.store(inner, LANES + x, _add(second, third))
        ahead = simd.bits((first & second & third & fourth) != WHITE)
        busy[np.uint64(found)] = before
        found += (start > 0) & ((spilled | inked | (ahead >> (start - x) & 0b11)) != 0)
        before, spilled, inked = x, inked >> (LANES - 1), ahead
    busy[np.uint64(found)] = before
    for sums in (outer, inner):
        sums[LANES - 1] = sums[LANES]
        sums[LANES + width] = sums[LANES + width + 1] = sums[LANES + width - 1]
    return found + ((spilled | inked) != 0)


def new_scratch(width: int) -> Any:
    """Two rows of sums, room to list chunks, and a white row."""
    outer, inner = (aligned(width + 2 * LANES, np.int16) for _ in range(2))
    return outer, inner, np.empty(width // LANES + 2, np.int64), np.full(width, WHITE, np.uint8)


@kernel
def smooth_bands(bands: np.ndarray, factors: np.ndarray, results: np.ndarray, scratch: Any) -> None:
    """Pages are at least LANES wide."""
    outer, inner, busy, white = scratch
    for index in range(len(bands)):
        band = bands[index]
        page, result = flat_page(band), flat_page(results[band[PAGE]])
        for y in range(band[TOP], band[BOTTOM]):
            simd.copy(white, 0, result, y * band[WIDTH], band[WIDTH])
            for k in range(_sum_rows(page, band, y, scratch)):
                mean = _mean(outer, inner, LANES - 1 + busy[k], factors)
                simd.store(result, y * band[WIDTH] + busy[k], mean)
