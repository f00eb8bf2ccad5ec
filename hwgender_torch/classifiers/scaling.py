"""Fits the z-scores that `decision.standardise` applies."""

from collections.abc import Sequence

import numpy as np

from hwgender_torch.classifiers.decision import Arrays, block_slices

# Descriptors give float32, so a smaller spread, relative to the mean, is rounding.
ROUNDING = 4 * float(np.finfo(np.float32).eps)


def fit_scaling(X: np.ndarray, blocks: Sequence[int]) -> Arrays:
    """Constant features weigh nothing, and every block gets the same total variance."""
    mean, deviation = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
    varies = deviation > ROUNDING * np.abs(mean)
    sizes = np.array([max(1, varies[block].sum()) for block in block_slices(blocks)])
    return {
        "mean": mean,
        "deviation": np.where(varies, deviation, 1.0),
        "weight": varies * np.repeat(np.sqrt(sizes.mean() / sizes), blocks),
    }
