"""Statistics of a network's channels, gathered a few tiles at a time."""

import torch
from torch import Tensor

# A channel with less than this share of the mean variance is constant, but for rounding.
_CONSTANT = 1e-8


class ChannelMoments:
    """Means and variances of the rows given to `add`; with `pairs`, covariances too."""

    def __init__(self, pairs: bool) -> None:
        self.pairs = pairs
        self.count = 0

    def add(self, rows: Tensor) -> None:
        """(positions, channels)."""
        if self.count == 0:
            # Sums about a point near the mean keep their precision in float32.
            self.origin = rows.mean(0)
            self.sums = torch.zeros_like(self.origin)
            self.products = torch.diag(self.sums) if self.pairs else self.sums.clone()
        rows = rows - self.origin
        self.count += len(rows)
        self.sums += rows.sum(0)
        self.products += rows.T @ rows if self.pairs else rows.square().sum(0)

    def mean(self) -> Tensor:
        return self.origin + self.sums / self.count

    def std(self) -> Tensor:
        squares = self.products.diagonal() if self.pairs else self.products
        return (squares / self.count - (self.sums / self.count).square()).clamp(min=0).sqrt()

    def correlation(self) -> Tensor:
        """Of each two channels, row by row above the diagonal. A constant channel gives zeros."""
        shift, std = self.sums / self.count, self.std()
        covariance = self.products / self.count - shift.outer(shift)
        inverse = torch.where(std.square() > _CONSTANT * std.square().mean(), 1 / std, 0)
        first, second = torch.triu_indices(len(std), len(std), 1, device=std.device)
        return (covariance * inverse.outer(inverse))[first, second]
