"""Separable Gabor banks on the CPU, in narrow strips that skip blank paper.

A bank may ask that a large page be sampled at a stride down each strip. Neighbouring strips
take different rows, or a stride would alias on ruled paper.
"""

from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hwgender_torch.ops.gabor.bank import GaborBank
from hwgender_torch.ops.gabor.cpu.rows import (
    LANES,
    ROW_PITCH,
    filter_rows,
    new_strip,
    read_strip,
    step_responses,
    zeros,
)
from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.batch import (
    BOTTOM,
    HEIGHT,
    LEFT,
    PAGE,
    RIGHT,
    TOP,
    WIDTH,
    PageBatch,
    cut_into_tiles,
)
from hwgender_torch.ops.runtime.cpu_bands import aligned, spread, sum_bands
from hwgender_torch.ops.runtime.jit import kernel, step

_LANE_INDEX = np.arange(LANES, dtype=np.int32)
_TILE_ROWS, _TILE_COLUMNS = 512, 256
_TASK_PIXELS = 1 << 13
_SAMPLED_PIXELS = 400_000
# In 16ths of a stride: the bits of 0 to 15 reversed, so that any run of strips is evenly spread.
_PHASES = np.array([int(f"{strip:04b}"[::-1], 2) for strip in range(16)])


@step(_nrt=False)
def _filter_columns(
    rows: np.ndarray,
    gaps: np.ndarray,
    weights: np.ndarray,
    width: int,
    first: int,
    stride: int,
    sums: np.ndarray,
) -> None:
    """Add a group's two responses' magnitudes, and their squares, to `sums`."""
    reach = len(weights) - 1
    waves_along_rows = weights[:, 1].any()
    has_mirror = waves_along_rows and weights[:, 3].any()
    magnitudes = squares = mirror_magnitudes = mirror_squares = zeros()
    for index in range(reach + first, len(gaps) - reach, stride):
        if gaps[index] > reach:
            continue
        cos_cos = cos_sin = sin_cos = sin_sin = zeros()
        for k in range(gaps[index], reach + 1):
            below, above = (index + k) * ROW_PITCH, (index - k) * ROW_PITCH
            cosine, sine = weights[np.uint64(k), 2], weights[np.uint64(k), 3]
            after, before = simd.load(rows, below, LANES), simd.load(rows, above, LANES)
            cos_cos += (after + before) * cosine
            cos_sin += (after - before) * sine
            simd.keep_rolled()
            if waves_along_rows:
                after = simd.load(rows, below + LANES, LANES)
                before = simd.load(rows, above + LANES, LANES)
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
    if not has_mirror:
        mirror_magnitudes, mirror_squares = magnitudes, squares
    inside = simd.load(_LANE_INDEX, 0, LANES) < width
    sums[0] += stride * simd.total(simd.where(inside, magnitudes, 0))
    sums[1] += stride * simd.total(simd.where(inside, squares, 0))
    sums[2] += stride * simd.total(simd.where(inside, mirror_magnitudes, 0))
    sums[3] += stride * simd.total(simd.where(inside, mirror_squares, 0))


@kernel
def _filter_tiles(
    tiles: np.ndarray, bank: Any, strides: np.ndarray, planes: np.ndarray, sums: np.ndarray
) -> None:
    passes = bank[0]
    margin, groups = passes.shape[1] - 1, len(passes)
    for index, tile in enumerate(tiles):
        rows = tile[BOTTOM] - tile[TOP] + 2 * margin
        strip = new_strip(rows, margin)
        for left in range(tile[LEFT], tile[RIGHT], LANES):
            if not read_strip(tile, left, margin, strip):
                continue
            for one in range(0, groups, 2):
                two = min(one + 1, groups - 1)
                filter_rows(strip, bank, one, two, planes)
                for group in range(one, two + 1):
                    stride = strides[group] if tile[HEIGHT] * tile[WIDTH] >= _SAMPLED_PIXELS else 1
                    _filter_columns(
                        planes[group - one],
                        strip[3],
                        passes[group],
                        tile[RIGHT] - left,
                        (_PHASES[left // LANES % 16] * stride // 16 - tile[TOP]) % stride,
                        stride,
                        sums[index, group],
                    )


def _scale_sums(
    batch: PageBatch, bank: GaborBank, scales: np.ndarray, chosen: list[int]
) -> tuple[Tensor, ...]:
    """For the chosen rows of `scales`, which list their groups: (B, groups, 4) each."""
    groups = scales[chosen].ravel()
    passes, strides = bank.passes[groups, : bank.reaches[groups[0]] + 1], bank.strides[groups]
    tiles = cut_into_tiles(batch.areas(), _TILE_ROWS, _TILE_COLUMNS)
    sums, tables = np.zeros((len(tiles), len(groups), 4)), (passes, step_responses(passes))

    def work(run: slice) -> None:
        planes = aligned(2 * (_TILE_ROWS + 2 * passes.shape[1]) * ROW_PITCH, np.float32)
        _filter_tiles(tiles[run], tables, strides, planes.reshape(2, -1), sums[run])

    spread(work, tiles, _TASK_PIXELS)
    return sum_bands(sums, tiles[:, PAGE]).chunk(len(chosen), dim=1)


def execute(batch: PageBatch, bank: GaborBank) -> Tensor:
    """Scale by scale, since the banks of a sweep have some in common."""
    reaches, sums = bank.reaches[bank.groups[:, 0]], []
    # Scales of one reach share the reading of the page.
    for reach, alike in groupby(range(len(reaches)), reaches.__getitem__):
        groups = bank.groups[list(alike)]
        keys = [
            (reach, bank.strides[own[0]], bank.passes[own, : reach + 1].tobytes()) for own in groups
        ]
        sums += batch.each_once(keys, partial(_scale_sums, batch, bank, groups))
    return torch.cat(sums, dim=1).view(len(batch), -1, 2)[:, bank.members]
