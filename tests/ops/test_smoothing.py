import numpy as np
import pytest
import torch

from hwgender_torch.ops.runtime.batch import PageBatch
from hwgender_torch.ops.smoothing import smooth, smoothing_weights


@pytest.mark.parametrize("sigma", [0.34, 0.4, 0.45, 0.5])
@pytest.mark.parametrize(
    "levels", [range(256), [0, 255], [0, 254, 255, 255, 255], [0] + [255] * 99]
)
def test_four_taps_in_integers_equal_the_convolution(sigma, levels):
    rng = np.random.default_rng(0)
    pages = [rng.choice(np.uint8(levels), shape) for shape in [(1, 32), (2, 33), (300, 611)]]
    pages[2][:4, :4] = 255 * np.equal.outer([0, 1, 1, 0], [0, 1, 1, 0])  # The extremes of a².
    pages[2][4:8, :4] = ~pages[2][:4, :4]
    batch = PageBatch.of([*map(torch.from_numpy, pages)])
    fused, defined = (smooth(batch, smoothing_weights(sigma), own) for own in ("fused", "conv"))
    assert all(torch.equal(fused.page(index), defined.page(index)) for index in range(len(pages)))
