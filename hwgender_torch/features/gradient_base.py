"""What HOG and GLBP share: each pixel votes for one bin of its cell, with its gradient's size.

On the smoothed page, the gradient is (east - west, south - north) of a pixel's neighbours.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated

import torch
from torch import Tensor

from hwgender_torch.features.base import Descriptor, Pages
from hwgender_torch.ops.histograms import normalise
from hwgender_torch.ops.patterns.grids import Grid
from hwgender_torch.ops.runtime.batch import TOP, PageBatch, cut_into_bands
from hwgender_torch.ops.runtime.stacks import map_stacks, piece_pixels
from hwgender_torch.ops.smoothing import smooth, smoothing_weights
from hwgender_torch.parts.constraints import list_of, number, optional, whole

# Votes are whole multiples of 1 / this, so that their sum is the same in any order.
_UNIT = 2**20


def neighbours(window: Tensor, down: int, right: int) -> Tensor:
    """(B, h + 2, w + 2) -> (B, h, w): each inner pixel's neighbour at that offset."""
    _, height, width = window.shape
    return window[:, 1 + down : height - 1 + down, 1 + right : width - 1 + right]


class GradientDescriptor(Descriptor):
    """Histograms weighted by the gradient's magnitude. The page's outermost pixels do not vote."""

    needs_float64 = True

    _: KW_ONLY
    sigma: Annotated[float, number(0, 8), "of the smoothing, in pixels; 0 turns it off"] = 1.0
    grid: Annotated[
        Sequence[int] | None, optional(list_of(whole(1, 16), 2)), "[rows, columns] of cells"
    ] = (3, 3)

    @property
    def labels(self) -> list[str]:
        """The names of a cell's bins."""
        raise NotImplementedError

    def vote(self, window: Tensor, voters: Tensor, gradients: Tensor) -> Tensor:
        """The bin of each voter, or len(labels) for none.

        `voters` are flat indices of the window's inner pixels, and `gradients` are (N, 2).
        """
        raise NotImplementedError

    def setup(self) -> None:
        self.cells, self.bins = Grid(self.grid, whole=False), len(self.labels)
        self.min_size = (2 + self.cells.rows, 2 + self.cells.columns)

    def describe(self, pages: Pages) -> Tensor:
        return normalise(torch.stack(map_stacks(self._tally_cells, list(pages)))).flatten(1)

    def _tally_cells(self, pages: Tensor) -> Tensor:
        if self.sigma:
            smoothed = smooth(PageBatch.of(pages), smoothing_weights(self.sigma), "auto")
            pages = torch.stack([*map(smoothed.page, range(len(pages)))])
        cells = self.cells.cut(PageBatch.of(pages[:1]).areas(margin=1))
        bands, owners = cut_into_bands(cells, piece_pixels(pages))
        sums = pages.new_zeros(len(pages), len(cells), self.bins, dtype=torch.long)
        for cell, (top, bottom, left, right) in zip(owners, bands[:, TOP:].tolist(), strict=True):
            sums[:, cell] += self._tally(pages[:, top - 1 : bottom + 1, left - 1 : right + 1])
        return sums

    def _tally(self, window: Tensor) -> Tensor:
        levels = window.short()
        across = (neighbours(levels, 0, 1) - neighbours(levels, 0, -1)).flatten()
        down = (neighbours(levels, 1, 0) - neighbours(levels, -1, 0)).flatten()
        voters = (across | down).nonzero()[:, 0]  # Most of a page is flat.
        x, y = (part.index_select(0, voters).double() for part in (across, down))
        votes = ((x * x + y * y).sqrt() * _UNIT).long()
        bins = self.vote(window, voters, torch.stack([x, y]).T)
        if len(window) > 1:
            bins = bins + voters // (len(across) // len(window)) * (self.bins + 1)
        sums = votes.new_zeros(len(window) * (self.bins + 1)).scatter_add_(0, bins, votes)
        return sums.view(len(window), -1)[:, :-1]

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}_{cell}{own}" for cell in self.cells.prefixes for own in self.labels]
