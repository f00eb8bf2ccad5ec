"""The connected marks of ink on a page, as runs along its rows."""

from typing import NamedTuple

import cv2
import numpy as np

from hwgender_torch.ops.cleaning import widened
from hwgender_torch.ops.runtime import simd
from hwgender_torch.ops.runtime.jit import inlined, kernel
from hwgender_torch.ops.runtime.lazy import computed_once

_LANES = 64
# The flags of a run that no other touches from above, or from below.
TOP, BOTTOM = 1, 2


class Runs(NamedTuple):
    """In reading order. A run covers the columns from `start` to before `end`."""

    row: np.ndarray
    start: np.ndarray
    end: np.ndarray
    mark: np.ndarray
    flags: np.ndarray


@kernel
def _find_runs(
    page: np.ndarray, limits: np.ndarray, cell: int, line: np.ndarray, runs: np.ndarray
) -> int:
    """Returns their number, or -1 if `runs` has no room. `line` is white, with room to spare."""
    (height, width), count = page.shape, 0
    for y in range(height):
        if count + width // 2 + 1 > runs.shape[1]:
            return -1
        simd.copy(page, y * width, line, 0, width)
        row = y // cell * limits.shape[1]
        inside = np.uint64(0)
        for x in range(0, width + 1, _LANES):
            ink = np.uint64(
                simd.bits(simd.load(line, x, _LANES) < simd.load(limits, row + x, _LANES))
            )
            changes = ink ^ (ink << np.uint64(1) | inside)
            while changes:
                runs[0, count] = y
                runs[1 + np.int64(inside), count] = x + np.int64(simd.lowest_bit(changes))
                count += int(np.int64(inside))
                inside ^= np.uint64(1)
                changes &= changes - np.uint64(1)
    return count


@inlined
def root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inlined
def join(parents: np.ndarray, first: int, second: int) -> None:
    first, second = root(parents, first), root(parents, second)
    parents[max(first, second)] = min(first, second)


@inlined
def number(parents: np.ndarray, items: int) -> int:
    """Replace each parent by the number of its set, counted in order. Returns how many."""
    count = 0
    for item in range(items):
        is_first = parents[item] == item
        parents[item] = count if is_first else parents[parents[item]]
        count += is_first
    return count


@kernel
def _connect(runs: np.ndarray, count: int, boxes: np.ndarray) -> int:
    """Fills in `mark`, `flags` and `boxes`, and returns the number of marks."""
    row, start, end, mark, flags = runs[0], runs[1], runs[2], runs[3], runs[4]
    above = 0
    for i in range(count):
        mark[i], flags[i] = i, TOP | BOTTOM
        while row[above] < row[i] - 1 or (row[above] < row[i] and end[above] < start[i]):
            above += 1
        j = above
        while row[j] < row[i] and start[j] <= end[i]:
            join(mark, i, j)
            flags[i] &= ~TOP
            flags[j] &= ~BOTTOM
            j += 1
    marks = number(mark, count)
    for i in range(count):
        own = mark[i]
        if boxes[4, own] == 0:
            boxes[0, own], boxes[1, own] = start[i], row[i]
        boxes[0, own], boxes[2, own] = min(boxes[0, own], start[i]), max(boxes[2, own], end[i])
        boxes[3, own] = row[i] + 1
        boxes[4, own] += end[i] - start[i]
        boxes[5, own] += 1
    return marks


@kernel
def _paint(
    image: np.ndarray,
    row: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    mark: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for i in range(len(row)):
        for x in range(start[i], end[i] * chosen[mark[i]]):
            simd.keep_rolled()
            image[row[i], x] = 1


class Marks:
    """What is darker than `limits`, which holds a level for each square of `cell` pixels."""

    def __init__(self, page: np.ndarray, limits: np.ndarray, cell: int) -> None:
        room, count = page.size // 256 + 2 * page.shape[1], -1
        line = np.full(page.shape[1] + _LANES, 255, np.uint8)
        limits = widened(
            cv2.copyMakeBorder(limits, 0, 0, 0, -(-_LANES // cell), cv2.BORDER_REPLICATE), cell
        )
        while count < 0:
            runs = np.empty((5, room := 8 * room), np.int32)
            count = _find_runs(page, limits, cell, line, runs)
        self.shape = page.shape
        boxes = np.zeros((6, count), np.int32)
        # Left, top, right, bottom, area and number of runs.
        self.boxes = boxes[:, : _connect(runs, count, boxes)].copy()
        self.left, self.top, self.right, self.bottom, self.area, _ = self.boxes
        self.width, self.height = self.right - self.left, self.bottom - self.top
        self.runs = Runs(*(column[:count] for column in runs))

    @classmethod
    def of(cls, image: np.ndarray) -> "Marks":
        """What is not 0."""
        return cls(~image, np.full((1, 1), 255, np.uint8), max(image.shape))

    def __len__(self) -> int:
        return len(self.area)

    @property
    def centres(self) -> np.ndarray:
        """(marks, 2): x and y."""
        return (self.boxes[:2] + self.boxes[2:4] - 1).T / 2

    @computed_once
    def crossings(self) -> np.ndarray:
        """How often a row crosses each mark, on average."""
        return self.boxes[5] / self.height

    @computed_once
    def letter(self) -> float:
        """The usual shorter side of a mark, about a small letter's height. Dots count little."""
        if not len(self):
            return 1.0
        sides = np.minimum(self.width, self.height)
        order = np.argsort(sides)
        # Capped, or one frame would outweigh the writing inside it.
        weights = np.minimum(self.area, np.sort(self.area)[-1 - len(self) // 20])[order].cumsum()
        return float(sides[order[np.searchsorted(weights, weights[-1] / 2)]])

    def mask(self, chosen: np.ndarray) -> np.ndarray:
        """1 on the chosen marks."""
        image = np.zeros(self.shape, np.uint8)
        _paint(image, *self.runs[:4], chosen)
        return image
