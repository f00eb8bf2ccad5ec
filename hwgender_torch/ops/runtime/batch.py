"""Pages of any sizes, addressed in place so that one kernel call serves them all."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from hwgender_torch.ops.runtime.capture import refuse_capture
from hwgender_torch.ops.runtime.threads import free_threads
from hwgender_torch.sharing import IN_BATCH, Value

# Columns of an area table. An area is the rows TOP..BOTTOM and columns LEFT..RIGHT, ends excluded,
# of the page at ADDRESS; PAGE is that page's index in its batch.
ADDRESS, HEIGHT, WIDTH, PAGE, TOP, BOTTOM, LEFT, RIGHT = range(8)


def runs(sizes: np.ndarray, limit: float) -> list[slice]:
    """Consecutive runs of items whose sizes add up to about `limit` each."""
    starts = (np.cumsum(sizes) - sizes) // limit
    edges = [0, *(np.flatnonzero(np.diff(starts)) + 1).tolist(), len(sizes)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def area_pixels(areas: np.ndarray) -> np.ndarray:
    return (areas[:, BOTTOM] - areas[:, TOP]) * (areas[:, RIGHT] - areas[:, LEFT])


def cut_into_bands(
    areas: np.ndarray, pixels: int, min_rows: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Bands of about `pixels` pixels, and the index of each one's area. Every area has a band."""
    heights = areas[:, BOTTOM] - areas[:, TOP]
    counts = np.maximum(1, np.minimum(area_pixels(areas) // pixels, heights // min_rows))
    owners = np.repeat(np.arange(len(areas)), counts)
    if len(owners) == len(areas):
        return areas, owners
    place = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    bands, heights, counts = areas[owners], heights[owners], counts[owners]
    bands[:, BOTTOM] = bands[:, TOP] + heights * (place + 1) // counts
    bands[:, TOP] += heights * place // counts
    return bands, owners


def cut_into_tiles(pages: np.ndarray, height: int, width: int) -> np.ndarray:
    """Tiles of whole pages' areas, in reading order. Those at the far edges are smaller."""
    across = -(-pages[:, RIGHT] // width)
    counts = -(-pages[:, BOTTOM] // height) * across
    tiles = np.repeat(pages, counts, axis=0)
    place = np.arange(len(tiles)) - (np.cumsum(counts) - counts)[tiles[:, PAGE]]
    row, column = np.divmod(place, across[tiles[:, PAGE]])
    tiles[:, TOP], tiles[:, LEFT] = row * height, column * width
    tiles[:, BOTTOM] = np.minimum(tiles[:, BOTTOM], tiles[:, TOP] + height)
    tiles[:, RIGHT] = np.minimum(tiles[:, RIGHT], tiles[:, LEFT] + width)
    return tiles


def upload(table: np.ndarray, device: torch.device) -> Tensor:
    """Copy a small table to a device without waiting for it."""
    host = torch.from_numpy(np.ascontiguousarray(table))
    return (host.pin_memory() if device.type == "cuda" else host).to(device, non_blocking=True)


class PageBatch:
    """`layout` is (B, 3): ADDRESS, HEIGHT, WIDTH. The batch keeps that memory alive."""

    def __init__(
        self, layout: np.ndarray, page: Callable[[int], Tensor], device: torch.device
    ) -> None:
        self.layout, self.page, self.device = layout, page, device

    @classmethod
    def of(cls, pages: Tensor | Sequence[Tensor]) -> "PageBatch":
        refuse_capture(pages if isinstance(pages, Tensor) else pages[0])
        if isinstance(pages, Tensor):
            stack = pages.contiguous()
            return cls._packed(stack.view(-1), np.tile(stack.shape[1:], (len(stack), 1)))
        kept = [page.contiguous() for page in pages]
        layout = np.array([(page.data_ptr(), *page.shape) for page in kept], np.int64)
        return cls(layout, kept.__getitem__, kept[0].device)

    @classmethod
    def _packed(cls, buffer: Tensor, shapes: np.ndarray) -> "PageBatch":
        sizes = shapes[:, 0] * shapes[:, 1]
        starts = np.cumsum(sizes) - sizes

        def page(index: int) -> Tensor:
            return buffer.narrow(0, starts[index], sizes[index]).view(*shapes[index])

        return cls(np.column_stack([buffer.data_ptr() + starts, shapes]), page, buffer.device)

    def __len__(self) -> int:
        return len(self.layout)

    @property
    def pixels(self) -> np.ndarray:
        return self.layout[:, HEIGHT] * self.layout[:, WIDTH]

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, unless another descriptor has asked the same of these pages."""
        return self.each_once([key], lambda _: [compute()])[0]

    def each_once(
        self, keys: Sequence[Hashable], compute: Callable[[list[int]], Iterable[Value]]
    ) -> list[Value]:
        """The same for several keys. `compute` gets the indices of those that are missing."""
        held = IN_BATCH.each_once(
            [(self.layout.tobytes(), key) for key in keys],
            # The batch is held too, or other pages could come to lie at its addresses.
            lambda missing: [(self, value) for value in compute(missing)],
            cores=free_threads() / torch.get_num_threads(),
        )
        return [value for _, value in held]

    def empty_like(self) -> "PageBatch":
        size = int(self.pixels.sum())
        if self.device.type == "cpu":  # NumPy asks for huge pages, which are far cheaper to touch.
            buffer = torch.from_numpy(np.empty(size, np.uint8))
        else:
            buffer = torch.empty(size, dtype=torch.uint8, device=self.device)
        return self._packed(buffer, self.layout[:, HEIGHT:])

    def split(self, costs: np.ndarray, limit: int) -> Iterator["PageBatch"]:
        """Smaller batches whose pages' costs add up to about `limit`."""
        for run in runs(costs, limit):
            yield PageBatch(self.layout[run], _shifted(self.page, run.start), self.device)

    def areas(self, margin: int = 0) -> np.ndarray:
        """An area table with one row a page: all but its margin."""
        areas = np.full((len(self), 8), margin, np.int64)
        areas[:, :PAGE], areas[:, PAGE] = self.layout, np.arange(len(self))
        areas[:, BOTTOM] = self.layout[:, HEIGHT] - margin
        areas[:, RIGHT] = self.layout[:, WIDTH] - margin
        return areas


def _shifted(page: Callable[[int], Tensor], start: int) -> Callable[[int], Tensor]:
    return lambda index: page(start + index)
