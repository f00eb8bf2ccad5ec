"""The per-pixel steps of cleaning, on arrays (Numba) and on tensors (torch, any device).

The arithmetic is integer, so both give the same pixels.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.batch import upload
from hwgender_torch.ops.runtime.jit import kernel

# Weights and gains are in 256ths, so that sums fit 16-bit lanes.
BITS = 8
ONE = 1 << BITS
# Rows resampled at a time, to stay in the cache.
STRIP = 256
# Pixels taken at a time.
_RUN, _SPILL = 64, 16


class Taps(NamedTuple):
    """Output line i is the sum of input lines `lines[i]`, weighted by `weights[i]`."""

    lines: np.ndarray
    weights: np.ndarray


class Lighting(NamedTuple):
    """The paper's grey level, and the gain that evens it out, in square cells of `cell` pixels."""

    paper: np.ndarray
    gain: np.ndarray
    cell: int
    inverted: bool


def _whole_taps(firsts: np.ndarray, shares: np.ndarray, length: int) -> Taps:
    taps = Taps(np.empty(shares.shape, np.int32), np.empty(shares.shape, np.uint16))
    _fill_taps(firsts, shares, length, *taps)
    return taps


# Kernels here are handed their arrays: allocating or slicing one takes long to compile.
@kernel
def _fill_taps(
    firsts: np.ndarray, shares: np.ndarray, length: int, lines: np.ndarray, weights: np.ndarray
) -> None:
    for i in range(len(firsts)):
        total, running, given = 0.0, 0.0, 0
        for tap in range(shares.shape[1]):
            total += shares[i, tap]
        for tap in range(shares.shape[1]):
            # Rounding the running sum makes each line's weights add up to exactly ONE.
            running += shares[i, tap]
            weight, line = round(running * (ONE / total)) - given, firsts[i] + tap
            given += weight
            lines[i, tap] = min(max(line, 0), length - 1)
            weights[i, tap] = weight if 0 <= line < length else 0


@lru_cache(maxsize=256)
def box_taps(length: int, cell: int) -> Taps:
    """Means of `cell` lines each. The last cell may have fewer."""
    firsts = np.arange(0, length, cell)
    inside = firsts[:, None] + np.arange(cell) < length
    return _whole_taps(firsts, inside.astype(np.float64), length)


def resampling_taps(length: int, centres: np.ndarray, sigma: float) -> Taps:
    """Gaussian means around fractional `centres`. Lines beyond 0..length count as zero."""
    reach = math.ceil(2.5 * sigma)
    firsts = np.floor(centres).astype(np.int64) + (1 - reach)
    distances = (firsts - centres)[:, None] + np.arange(2 * reach)
    return _whole_taps(firsts, np.exp(-0.5 * (distances / sigma) ** 2), length)


def mix_rows(image: np.ndarray, lines: np.ndarray, weights: np.ndarray) -> np.ndarray:
    width = image.shape[1]
    wide = image
    if width < _RUN:
        wide = cv2.copyMakeBorder(image, 0, 0, 0, _RUN - width, cv2.BORDER_CONSTANT)
    mixed = np.empty((len(lines), wide.shape[1]), np.uint8)
    _mix_rows(np.ascontiguousarray(wide), lines, weights, mixed)
    return mixed if wide is image else mixed[:, :width].copy()


@kernel
def _mix_rows(
    pixels: np.ndarray, lines: np.ndarray, weights: np.ndarray, mixed: np.ndarray
) -> None:
    pitch = pixels.shape[1]
    for y in range(len(lines)):
        for start in range(0, pitch, _RUN):
            x, total = min(start, pitch - _RUN), simd.full(np.uint16(ONE // 2), _RUN)
            for tap in range(lines.shape[1]):
                simd.keep_rolled()
                row = simd.load(pixels, lines[y, tap] * pitch + x, _RUN)
                total += simd.cast(row, np.uint16) * weights[y, tap]
            simd.store(mixed, y * pitch + x, simd.cast(total >> BITS, np.uint8))


def resample(image: np.ndarray, rows: Taps, columns: Taps) -> np.ndarray:
    result = np.empty((len(rows.lines), len(columns.lines)), np.uint8)
    for top in range(0, len(result), STRIP):
        strip = slice(top, top + STRIP)
        # Mixing whole rows vectorises, and mixing columns does not: transposing twice is cheaper.
        turned = cv2.transpose(mix_rows(image, rows.lines[strip], rows.weights[strip]))
        cv2.transpose(mix_rows(turned, *columns), result[strip])
    return result


@kernel
def _darkness(
    page: np.ndarray, levels: np.ndarray, gains: np.ndarray, cell: int, flip: int, dark: np.ndarray
) -> None:
    for y in range(len(page)):
        row = y // cell
        for x in range(page.shape[1]):
            level = levels[row, x]
            depth = np.uint8(level - min(level, np.uint8(page[y, x] ^ flip)))
            dark[y, x] = np.uint16(depth * gains[row, x]) >> BITS


def widened(cells: np.ndarray, cell: int) -> np.ndarray:
    """With a column for each pixel, and still a row for each cell."""
    wide = np.empty(cells.size * cell + _SPILL, cells.dtype)
    _repeat(cells.ravel(), cell, wide)
    return wide[:-_SPILL].reshape(len(cells), -1)


@kernel
def _repeat(values: np.ndarray, times: int, repeated: np.ndarray) -> None:
    """Each store spills over into the next value's place, which is written after it."""
    for index in range(len(values)):
        copies = simd.full(values[index], _SPILL)
        simd.store(repeated, index * times, copies)
        for start in range(_SPILL, times, _SPILL):
            simd.keep_rolled()
            simd.store(repeated, index * times + start, copies)


def darkness(page: np.ndarray, lighting: Lighting) -> np.ndarray:
    """How much darker each pixel is than the paper around it: 0 on paper, up to 255."""
    dark, cell = np.empty(page.shape, np.uint8), lighting.cell
    levels, gains = widened(lighting.paper, cell), widened(lighting.gain, cell)
    _darkness(page, levels, gains, cell, 255 * lighting.inverted, dark)
    return dark


def look_up(image: np.ndarray, table: np.ndarray, in_place: bool = False) -> np.ndarray:
    steps, result = np.flatnonzero(table[1:] != table[:-1]), image if in_place else None
    if len(steps) == 1 and {table[0], table[-1]} == {0, 255}:  # Faster than a table.
        kind = cv2.THRESH_BINARY_INV if table[0] else cv2.THRESH_BINARY
        return cv2.threshold(image, int(steps[0]), 255, kind, result)[1]
    return cv2.LUT(image, table, result)


def resample_torch(image: Tensor, rows: Taps, columns: Taps) -> Tensor:
    for taps in (rows, columns):
        lines, weights = (upload(array.astype(np.int32), image.device) for array in taps)
        total = image.new_full((len(lines), image.shape[1]), ONE // 2, dtype=torch.int32)
        for line, weight in zip(lines.T, weights.T, strict=True):
            total += image.index_select(0, line) * weight[:, None]
        image = total.bitwise_right_shift_(BITS).to(torch.uint8).T.contiguous()
    return image


def look_up_torch(image: Tensor, table: np.ndarray) -> Tensor:
    levels = upload(table, image.device)
    return levels.index_select(0, image.flatten().int()).view(image.shape)
