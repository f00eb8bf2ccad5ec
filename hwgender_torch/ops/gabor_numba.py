"""Separable Gabor banks on the CPU, at every pixel, in narrow strips that skip blank paper.

Sampling the responses at a stride would be faster, but it aliases on ruled paper.
"""

from typing import Any

import numpy as np
from torch import Tensor

from hwgender_torch.ops import simd
from hwgender_torch.ops.bands_numba import flat_page, spread, sum_bands
from hwgender_torch.ops.batch import BOTTOM, HEIGHT, TOP, WIDTH, PageBatch, cut_into_bands
from hwgender_torch.ops.gabor_bank import GaborBank
from hwgender_torch.ops.jit import kernel

_LANES = 16
_LANE_INDEX = np.arange(_LANES, dtype=np.int32)
_BAND_PIXELS = 1 << 18
_TASK_PIXELS = 1 << 13
# Row passes are stored two groups at a time: cosine and sine of the first, then of the second.
_ROW_PITCH = 4 * _LANES


@kernel(inline="always")
def _zeros() -> Any:
    return simd.full(np.float32(0), _LANES)


@kernel
def _aligned(size: int) -> np.ndarray:
    spare = np.zeros(size + _LANES, np.float32)
    return spare[-(np.int64(spare.ctypes.data) // 4) % _LANES :]


@kernel
def _read_strip(band: np.ndarray, left: int, reach: int, ink: np.ndarray, gaps: np.ndarray) -> bool:
    """Fill `ink` with a strip and its margins, and `gaps` with each row's distance to ink."""
    page, width, pitch = flat_page(band), band[WIDTH], _LANES + 2 * reach
    start, stop = max(0, left - reach), min(width, left + _LANES + reach)
    before, gap, any_ink = start - (left - reach), reach + 1, False
    for index in range(len(gaps)):
        row, at, inked = band[TOP] - reach + index, index * pitch, False
        if 0 <= row < band[HEIGHT]:
            source = row * width + start
            if stop - start < _LANES:
                for k in range(stop - start):
                    ink[at + before + k] = 255 - page[source + k]
                    inked |= page[source + k] != 255
            else:
                for step in range(0, stop - start, _LANES):
                    k = min(step, stop - start - _LANES)
                    darkness = simd.load(page, source + k, _LANES) ^ 255
                    inked |= simd.bits(darkness != 0) != 0
                    simd.store(
                        ink, at + before + k, simd.cast(simd.cast(darkness, np.int32), np.float32)
                    )
            for k in range(before):
                ink[at + k] = 0
            for k in range(before + stop - start, pitch):
                ink[at + k] = 0
        gap = 0 if inked else gap + 1
        gaps[index] = gap
        any_ink |= inked
    for index in range(len(gaps) - 2, -1, -1):
        gaps[index] = min(gaps[index], gaps[index + 1] + 1)
    return any_ink


@kernel
def _filter_rows(
    ink: np.ndarray,
    gaps: np.ndarray,
    one: np.ndarray,
    two: np.ndarray,
    reach: int,
    rows: np.ndarray,
) -> None:
    margin = len(one) - 1
    for index in range(margin - reach, len(gaps) - margin + reach):
        cosine_one = sine_one = cosine_two = sine_two = _zeros()
        centre = index * (_LANES + 2 * margin) + margin
        for k in range(reach + 1 if gaps[index] == 0 else 0):
            simd.keep_rolled()
            after, before = simd.load(ink, centre + k, _LANES), simd.load(ink, centre - k, _LANES)
            cosine_one += (after + before) * one[k, 0]
            cosine_two += (after + before) * two[k, 0]
            sine_one += (after - before) * one[k, 1]
            sine_two += (after - before) * two[k, 1]
        simd.store(rows, index * _ROW_PITCH, cosine_one)
        simd.store(rows, index * _ROW_PITCH + _LANES, sine_one)
        simd.store(rows, index * _ROW_PITCH + 2 * _LANES, cosine_two)
        simd.store(rows, index * _ROW_PITCH + 3 * _LANES, sine_two)


@kernel
def _filter_columns(
    rows: np.ndarray,
    gaps: np.ndarray,
    weights: np.ndarray,
    reach: int,
    width: int,
    sums: np.ndarray,
) -> None:
    """Add a group's two responses' magnitudes, and their squares, to `sums`."""
    margin = len(weights) - 1
    waves_along_rows = weights[:, 1].any()
    has_mirror = waves_along_rows and weights[:, 3].any()
    magnitudes = squares = mirror_magnitudes = mirror_squares = _zeros()
    for index in range(margin, len(gaps) - margin):
        if gaps[index] > reach:
            continue
        cos_cos = cos_sin = sin_cos = sin_sin = _zeros()
        for k in range(gaps[index], reach + 1):
            below, above = (index + k) * _ROW_PITCH, (index - k) * _ROW_PITCH
            cosine, sine = weights[np.uint64(k), 2], weights[np.uint64(k), 3]
            after, before = simd.load(rows, below, _LANES), simd.load(rows, above, _LANES)
            cos_cos += (after + before) * cosine
            cos_sin += (after - before) * sine
            simd.keep_rolled()
            if waves_along_rows:
                after = simd.load(rows, below + _LANES, _LANES)
                before = simd.load(rows, above + _LANES, _LANES)
                sin_cos += (after + before) * cosine
                sin_sin += (after - before) * sine
        real, imaginary = cos_cos - sin_sin, sin_cos + cos_sin
        square = real * real + imaginary * imaginary
        magnitudes += simd.sqrt(square)
        squares += square
        if not has_mirror:
            continue
        real, imaginary = cos_cos + sin_sin, sin_cos - cos_sin
        square = real * real + imaginary * imaginary
        mirror_magnitudes += simd.sqrt(square)
        mirror_squares += square
    inside = simd.load(_LANE_INDEX, 0, _LANES) < width
    sums[0] += simd.total(simd.where(inside, magnitudes, 0))
    sums[1] += simd.total(simd.where(inside, squares, 0))
    sums[2] += simd.total(simd.where(inside, mirror_magnitudes, 0))
    sums[3] += simd.total(simd.where(inside, mirror_squares, 0))


@kernel
def _filter_bands(
    bands: np.ndarray, passes: np.ndarray, reaches: np.ndarray, sums: np.ndarray
) -> None:
    margin, groups = passes.shape[1] - 1, len(passes)
    for index, band in enumerate(bands):
        gaps = np.empty(band[BOTTOM] - band[TOP] + 2 * margin, np.int64)
        ink, rows = _aligned(len(gaps) * (_LANES + 2 * margin)), _aligned(len(gaps) * _ROW_PITCH)
        for left in range(0, band[WIDTH], _LANES):
            if not _read_strip(band, left, margin, ink, gaps):
                continue
            for one in range(0, groups, 2):
                two = min(one + 1, groups - 1)
                reach = max(reaches[one], reaches[two])
                _filter_rows(ink, gaps, passes[one], passes[two], reach, rows)
                for group in range(one, two + 1):
                    own = rows[(group - one) * 2 * _LANES :]
                    width = band[WIDTH] - left
                    _filter_columns(
                        own, gaps, passes[group], reaches[group], width, sums[index, group]
                    )


def execute(batch: PageBatch, bank: GaborBank) -> Tensor:
    bands, owners = cut_into_bands(batch.areas(), _BAND_PIXELS, min_rows=16 * bank.reach + 1)
    sums = np.zeros((len(bands), len(bank.passes), 4))
    spread(
        lambda run: _filter_bands(bands[run], bank.passes, bank.reaches, sums[run]),
        bands,
        _TASK_PIXELS,
    )
    return sum_bands(sums, owners).view(len(batch), -1, 2)[:, bank.members]
