"""Multi-scale local binary patterns, as in Abbas, Gattal and Menassel (2023).

For each radius in turn: page ← round(Gaussian * page), then code = Σ 2^p [d[p] ≥ 0].
"""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import Annotated

from torch import Tensor

from hwgender_torch.errors import InputError
from hwgender_torch.features.pattern_base import RADIUS, MappingName, Points, binary
from hwgender_torch.features.soft_patterns import Softness, SoftPatterns
from hwgender_torch.ops.patterns.neighbourhood import Neighbourhood
from hwgender_torch.ops.runtime.batch import PageBatch
from hwgender_torch.ops.smoothing import smooth, smoothing_weights
from hwgender_torch.ops.smoothing.soft import smooth_softly
from hwgender_torch.parts.base import Spec
from hwgender_torch.parts.constraints import list_of, number, one_of


class MLBP(SoftPatterns):
    """LBP histograms at several radii, the page being smoothed once more before each.

    >>> len(MLBP(radii=(1, 2)).feature_names)
    118
    """

    points: Points = 8
    radii: Annotated[Sequence[float], list_of(RADIUS), "of the circles, in pixels"] = (2, 4, 8, 16)
    sigma: Annotated[float, number(0, 16), "of the smoothing before each radius; 0 is none"] = 0.5
    mapping: MappingName = "u2"
    layout: Annotated[
        str, one_of("compact", "paper"), "paper puts radius r in block r, and zeros in the rest"
    ] = "compact"
    _: KW_ONLY
    softness: Softness = 0

    @classmethod
    def check_together(cls, settings: Spec, prefix: str) -> None:
        super().check_together(settings, prefix)
        radii = settings["radii"]
        if settings["layout"] == "paper" and len({r for r in radii if r == int(r)}) < len(radii):
            raise InputError(f"{prefix}layout=paper needs distinct whole radii, not {radii}")

    def setup(self) -> None:
        self.look_at(self.points, self.radii, self.mapping)
        self.gaussian = smoothing_weights(self.sigma) if self.sigma else None
        self.soft_gaussian = [] if self.gaussian is None else self.gaussian.tolist()
        self.histograms = tuple(f"r{radius:g}_" for radius in self.radii)

    def encode(self, d: Tensor, threshold: Tensor) -> list[Tensor]:
        return [binary(d >= 0)]

    def _paper_blocks(self) -> range:
        return range(1, int(max(self.radii)) + 1)

    def cell_size(self) -> int:
        blocks = self.radii if self.layout == "compact" else self._paper_blocks()
        return len(blocks) * self.binning.bins

    def cell_names(self) -> list[str]:
        if self.layout == "compact":
            return super().cell_names()
        return [
            f"r{block}_{label}" for block in self._paper_blocks() for label in self.binning.labels
        ]

    def stages(self, batch: PageBatch) -> Iterator[tuple[PageBatch, Neighbourhood]]:
        for neighbourhood in self.neighbourhoods:
            if self.gaussian is not None:
                smoothing = partial(smooth, batch, self.gaussian, self.chosen_backend)
                batch = batch.once(("smooth", self.sigma, self.chosen_backend), smoothing)
            yield batch, neighbourhood

    def pool(self, batch: PageBatch, neighbourhood: Neighbourhood) -> Tensor:
        """A sweep over radii wants many a histogram more than once."""
        key = repr([neighbourhood.blocks, self.mapping, self.grid, self.whole, self.backend])
        return batch.once(key, partial(super().pool, batch, neighbourhood))

    def soft_stages(self, levels: Tensor) -> Iterator[tuple[Tensor, Neighbourhood]]:
        for neighbourhood in self.neighbourhoods:
            if self.soft_gaussian:
                levels = smooth_softly(levels, self.soft_gaussian, self.softness)
            yield levels, neighbourhood

    def arrange(self, compact: Tensor) -> Tensor:
        if self.layout == "compact":
            return compact
        padded = compact.new_zeros(*compact.shape[:2], len(self._paper_blocks()), self.binning.bins)
        for radius, block in zip(self.radii, compact.split(self.binning.bins, -1), strict=True):
            padded[:, :, int(radius) - 1] = block
        return padded.flatten(2)
