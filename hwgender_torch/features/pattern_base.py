"""What the LBP family shares: its neighbours, grids, normalisation, names and code images.

Neighbour p of P lies at the offset (-R sin 2πp/P, R cos 2πp/P), and d[p] is that neighbour less the
centre: a fixed convolution. A variant defines its codes from d, and how they are tallied.
"""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, cast

import torch
from torch import Tensor, nn

from hwgender_torch.errors import InputError
from hwgender_torch.features.base import FusedDescriptor
from hwgender_torch.features.pages import Images, Pages, map_images
from hwgender_torch.ops.histograms import normalise
from hwgender_torch.ops.patterns import THRESHOLD, Mode, Pooling, constant_limits, pool_patterns
from hwgender_torch.ops.patterns.conv import differences
from hwgender_torch.ops.patterns.grids import Grid
from hwgender_torch.ops.patterns.mappings import SYNONYMS, TABLE_BITS, Mapping
from hwgender_torch.ops.patterns.neighbourhood import Neighbourhood
from hwgender_torch.ops.runtime.batch import PageBatch
from hwgender_torch.ops.runtime.capture import refuse_capture
from hwgender_torch.ops.runtime.threads import free_threads, parallel_map
from hwgender_torch.parts.base import Spec
from hwgender_torch.parts.constraints import FLAG, list_of, number, one_of, optional, whole

RADIUS = number(0.5, 256)
Points = Annotated[int, whole(4, 32), "neighbours on the circle"]
Radius = Annotated[float, RADIUS, "of the circle, in pixels"]
MappingName = Annotated[str, one_of(*SYNONYMS.values(), *SYNONYMS), "which codes share a bin"]

# Bytes of pages and sums worked on at once. On the CPU they then stay in the cache.
_WORKING_BYTES = {"cpu": 3 << 20, "cuda": 1 << 30}


def binary(bits: Tensor, first: Tensor | int = 0) -> Tensor:
    """(P, h, w) -> (h, w): the number in which bit p is worth 2^((p - first) mod P)."""
    places = torch.arange(len(bits), device=bits.device).view(-1, 1, 1)
    return (bits.long() << (places - first) % len(bits)).sum(0)


class PatternDescriptor(FusedDescriptor):
    """Histograms of binary patterns. `mode` is the kernels' name for a variant's definition."""

    needs_float64 = True
    definition = ("encode", "tally")
    mode: ClassVar[Mode] = Mode.SIGN
    # What the names of each histogram's bins begin with.
    histograms = cast(tuple[str, ...], ("",))
    split_by_level = False

    _: KW_ONLY
    grid: Annotated[
        Sequence[int] | None, optional(list_of(whole(1, 64), 2)), "[rows, columns] of cells"
    ] = None
    whole: Annotated[bool, FLAG, "with a grid, put the whole page first"] = False

    def encode(self, d: Tensor, threshold: Tensor) -> list[Tensor]:
        """(P, h, w) differences -> an (h, w) code image for each histogram."""
        raise NotImplementedError

    def tally(self, bins: list[Tensor], d: Tensor, centre: Tensor, limits: Tensor) -> Tensor:
        """The sums over some pixels, given each code's bin: here, the histograms."""
        return torch.cat([image.flatten().bincount(minlength=self.binning.bins) for image in bins])

    @classmethod
    def check_together(cls, settings: Spec, prefix: str) -> None:
        mapping, points = settings.get("mapping", ""), settings.get("points", 0)
        if SYNONYMS.get(mapping, mapping) in ("none", "ri") and points > TABLE_BITS:
            raise InputError(
                f"{prefix}mapping={mapping} has too many bins for points={points}: "
                f"use u2 or riu2, or at most {TABLE_BITS} points"
            )

    def look_at(self, points: int, radii: Sequence[float | None], mapping: str) -> None:
        """For `setup`. A radius of None is the 3x3 square."""
        self.binning, self.cells = Mapping(mapping, points), Grid(self.grid, self.whole)
        self.all_ones = self.binning.label_of((1 << points) - 1)
        rings = [Neighbourhood.circle(points, r) if r else Neighbourhood.square() for r in radii]
        self.neighbourhoods: Any = nn.ModuleList(rings)
        margins = 2 * max(ring.reach for ring in rings)
        self.min_size = (margins + self.cells.rows, margins + self.cells.columns)

    @property
    def feature_names(self) -> list[str]:
        names = self.cell_names()
        return [f"{self.name}_{cell}{name}" for cell in self.cells.prefixes for name in names]

    @property
    def value_count(self) -> int:
        return len(self.cells.prefixes) * self.cell_size()

    def cell_size(self) -> int:
        return len(self.cell_names())

    @property
    def blank_features(self) -> list[int]:
        blank, names = self.blank_names(), self.cell_names() * len(self.cells.prefixes)
        return [index for index, name in enumerate(names) if name in blank]

    def cell_names(self) -> list[str]:
        return [f"{kind}{label}" for kind in self.histograms for label in self.binning.labels]

    def blank_names(self) -> set[str]:
        return {f"{kind}{self.all_ones}" for kind in self.histograms}

    def describe(self, pages: Pages) -> Tensor:
        batch = PageBatch.of(pages)
        sums = 8 * len(self.cells.prefixes) * self.pooling(self.neighbourhoods[0]).size
        parts = list(batch.split(batch.pixels + sums, _WORKING_BYTES[batch.device.type]))

        def describe_part(part: PageBatch) -> Tensor:
            return self.describe_cells(part).flatten(1).to(self.dtype)

        # Given enough parts, each thread takes its own through every pass, and never waits.
        on_threads = batch.device.type == "cpu" and self.chosen_backend != "conv"
        if on_threads and len(parts) >= 2 * free_threads():
            return torch.cat(parallel_map(describe_part, parts))
        return torch.cat([describe_part(part) for part in parts])

    def describe_cells(self, batch: PageBatch) -> Tensor:
        """(B, cells, values)."""
        pooled = torch.cat([self.pool(*stage) for stage in self.stages(batch)], dim=-1)
        return self.arrange(normalise(pooled.unflatten(-1, (len(self.histograms), -1))).flatten(2))

    def arrange(self, shares: Tensor) -> Tensor:
        """(B, cells, the histograms side by side) -> (B, cells, values)."""
        return shares

    def stages(self, batch: PageBatch) -> Iterator[tuple[PageBatch, Neighbourhood]]:
        """Each neighbourhood, with the pages that it looks at."""
        yield batch, self.neighbourhoods[0]

    def limits(self, batch: PageBatch) -> Tensor:
        """The thresholds that the mode compares with, a row a page."""
        return constant_limits(len(batch), 0, batch.device)

    def pooling(self, neighbourhood: Neighbourhood) -> Pooling:
        def define(d: Tensor, centre: Tensor, limits: Tensor) -> Tensor:
            bins = [*map(self.binning, self.encode(d, limits[THRESHOLD]))]
            return self.tally(bins, d, centre, limits)

        codes = len(self.histograms) // len(self.neighbourhoods)
        return Pooling(self.mode, define, neighbourhood, self.binning, codes, self.split_by_level)

    def pool(self, batch: PageBatch, neighbourhood: Neighbourhood) -> Tensor:
        areas = self.cells.cut(batch.areas(neighbourhood.reach))
        pooling = self.pooling(neighbourhood)
        pooled = pool_patterns(batch, pooling, areas, self.limits(batch), self.chosen_backend)
        return self.cells.gather(pooled, len(batch))

    def codes(self, pages: Images) -> list[Any]:
        """int64 code images, one for each histogram, less the margin that does not count.

        They are (h, w) for a 2-D page and (B, h, w) for a batch. A list of pages gives a list of
        such lists. `self.binning(image)` gives the bins.
        """

        def code_batch(batch: Tensor) -> list[Tensor]:
            refuse_capture(batch)
            return self.on_a_capable_device(self._code_pages, self.checked_bytes(batch))

        return map_images(pages, code_batch, lambda images: [image[0] for image in images])

    def _code_pages(self, pages: Pages) -> list[Tensor]:
        return [torch.stack(kind) for kind in zip(*map(self._code_page, pages), strict=True)]

    def _code_page(self, page: Tensor) -> list[Tensor]:
        images: list[Tensor] = []
        for batch, neighbourhood in self.stages(PageBatch.of([page])):
            reach, threshold = neighbourhood.reach, self.limits(batch)[0, THRESHOLD]
            codes = page.new_empty(self.pooling(neighbourhood).codes, *page.shape, dtype=torch.long)
            inner = (range(reach, size - reach) for size in page.shape)
            for (rows, columns), d in differences(batch.page(0), neighbourhood, *inner):
                codes[:, rows, columns] = torch.stack(self.encode(d, threshold))
            images += codes[:, reach:-reach, reach:-reach]
        return images

    def pictures(self, page: Tensor) -> dict[str, Tensor]:
        titles = (
            f"{self.name.upper()} codes {kind.strip('_')}".strip() for kind in self.histograms
        )
        return dict(zip(titles, self.codes(page), strict=True))
