"""The first pass of a separable Gabor bank on the CPU: along the rows of one narrow strip.

A row of a binary page changes its grey level at only a few places. Its response is then the sum of
one tabulated response for each such step, which costs less than the taps do.
"""

from typing import Any

import numpy as np

from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.batch import HEIGHT, TOP, WIDTH
from hwgender_torch.ops.runtime.cpu_bands import WHITE, flat_page
from hwgender_torch.ops.runtime.jit import inlined, step

# The columns of a strip.
LANES = 16
# A filtered row is its cosine response, then its sine response.
ROW_PITCH = 2 * LANES
_RUN = 32


def step_responses(passes: np.ndarray) -> np.ndarray:
    """(groups, 2, length): a row's cosine and sine responses to ink from some column onward.

    Those of a strip begin at `2 * margin + LANES - 1 - column`, counted from its left margin.
    """
    weights = passes[..., :2].transpose(0, 2, 1).astype(np.float64)
    ahead = np.pad(weights[..., ::-1], [(0, 0), (0, 0), (LANES - 1, weights.shape[2] + LANES - 2)])
    behind = ahead[..., ::-1] * [[1], [-1]]
    return (ahead + behind).cumsum(axis=-1).astype(np.float32)


@inlined
def zeros() -> Any:
    return simd.full(np.float32(0), LANES)


@step()
def new_strip(rows: int, margin: int) -> Any:
    """For each row: `counts` of its steps, their `places`, and in `values` their heights; or, if
    `places` has no room for them, the ink itself. `gaps` is each row's distance to ink.
    """
    counts, gaps = np.empty(rows, np.int64), np.empty(rows, np.int64)
    # A step costs as much as two taps.
    places = np.empty((rows, margin // 2 + 1), np.int32)
    return counts, places, np.empty((rows, 2 * (LANES + margin)), np.float32), gaps


@step()
def read_strip(tile: np.ndarray, left: int, margin: int, strip: Any) -> bool:
    """Fill `strip` from the columns at `left` and their margins. False if they are all white."""
    counts, places, values, gaps = strip
    page, width, pitch = flat_page(tile), tile[WIDTH], LANES + 2 * margin
    start, stop = max(0, left - margin), min(width, left + LANES + margin)
    gap, any_ink, too_many = margin + 1, False, places.shape[1]
    line = np.full(1 + pitch + _RUN, WHITE, np.uint8)
    for index in range(len(gaps)):
        row, count = tile[TOP] - margin + index, 0
        if 0 <= row < tile[HEIGHT]:
            simd.copy(page, row * width + start, line, 1 + start - (left - margin), stop - start)
            for run in range(0, pitch, _RUN):
                steps = simd.bits(simd.load(line, run + 1, _RUN) != simd.load(line, run, _RUN))
                if count + simd.count_bits(steps) >= too_many:
                    count = too_many
                    break
                while steps:
                    at = np.uint64(run) + simd.lowest_bit(steps)
                    places[index, np.uint64(count)] = max(0, pitch - 1 - np.int64(at))
                    values[index, np.uint64(count)] = np.int32(line[at]) - line[at + np.uint64(1)]
                    count += int(np.int64(at) < pitch)
                    steps &= steps - 1
            for k in range(0, pitch if count == too_many else 0, LANES):
                ink = simd.cast(simd.load(line, k + 1, LANES) ^ WHITE, np.int32)
                simd.store(values, index * values.shape[1] + k, simd.cast(ink, np.float32))
        gap = 0 if count else gap + 1
        counts[index], gaps[index] = count, gap
        any_ink |= count > 0
    for index in range(len(gaps) - 2, -1, -1):
        gaps[index] = min(gaps[index], gaps[index + 1] + 1)
    return any_ink


@step(_nrt=False)
def filter_rows(strip: Any, bank: Any, one: int, two: int, planes: np.ndarray) -> None:
    """Fill the two `planes` with two groups' responses."""
    (counts, places, values, _), (passes, responses) = strip, bank
    margin = passes.shape[1] - 1
    first, second, length = passes[one], passes[two], responses.shape[2]
    for index in range(len(counts)):
        cosine_one = sine_one = cosine_two = sine_two = zeros()
        if counts[index] < places.shape[1]:
            for k in range(counts[index]):
                simd.keep_rolled()
                at, height = places[index, np.uint64(k)], values[index, np.uint64(k)]
                cosine_one += simd.load(responses, 2 * one * length + at, LANES) * height
                sine_one += simd.load(responses, (2 * one + 1) * length + at, LANES) * height
                cosine_two += simd.load(responses, 2 * two * length + at, LANES) * height
                sine_two += simd.load(responses, (2 * two + 1) * length + at, LANES) * height
        else:
            centre = index * values.shape[1] + margin
            for k in range(margin + 1):
                simd.keep_rolled()
                after = simd.load(values, centre + k, LANES)
                before = simd.load(values, centre - k, LANES)
                cosine_one += (after + before) * first[k, 0]
                cosine_two += (after + before) * second[k, 0]
                sine_one += (after - before) * first[k, 1]
                sine_two += (after - before) * second[k, 1]
        at = index * ROW_PITCH
        simd.store(planes, at, cosine_one)
        simd.store(planes, at + LANES, sine_one)
        simd.store(planes, at + planes.shape[1], cosine_two)
        simd.store(planes, at + planes.shape[1] + LANES, sine_two)
