"""From counts to shares."""

from torch import Tensor


def normalise(histograms: Tensor) -> Tensor:
    """L1-normalise the last dimension, in float64; a histogram with no mass stays zeros."""
    histograms = histograms.double()
    return histograms / histograms.abs().sum(-1, keepdim=True).clamp_(min=1e-300)
