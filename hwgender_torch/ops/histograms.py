"""From counts to features."""

import numpy as np
import torch
from torch import Tensor


def normalised(counts: np.ndarray) -> Tensor:
    """(pages, histograms, bins) -> (pages, D). Each sums to one, or to zero if it has no mass."""
    return torch.from_numpy(counts / np.maximum(counts.sum(-1, keepdims=True), 1)).flatten(1)
