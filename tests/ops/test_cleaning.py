import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from skimage.measure import block_reduce

from hwgender_torch.ops import cleaning
from hwgender_torch.ops.ink_counts import count_strokes, ink_threshold


def noise(rng, largest=300):
    return rng.integers(0, 256, rng.integers(1, largest, 2), np.uint8)


@pytest.mark.parametrize("cell", [1, 3, 8])
def test_box_taps_give_block_means(cell):
    image = noise(np.random.default_rng(cell), 900)
    means = cleaning.resample(image, *(cleaning.box_taps(side, cell) for side in image.shape))
    expected = block_reduce(image.astype(float), cell, np.nanmean, cval=np.nan)
    np.testing.assert_allclose(means, expected, atol=2)


def test_resampling_taps_agree_with_scipy():
    image = noise(np.random.default_rng(0))
    taps = (cleaning.resampling_taps(side, np.arange(side), 1.5) for side in image.shape)
    expected = gaussian_filter(image.astype(float), 1.5, mode="constant")
    np.testing.assert_allclose(cleaning.resample(image, *taps), expected, atol=3)


@pytest.mark.parametrize("seed", range(10))
def test_numba_and_torch_resample_alike(seed, device):
    rng = np.random.default_rng(seed)
    image = noise(rng)
    taps = [
        cleaning.resampling_taps(
            side, np.arange(-9, side + 9, rng.uniform(0.3, 4)), rng.uniform(0.5, 5)
        )
        for side in image.shape
    ]
    result = cleaning.resample_torch(torch.from_numpy(image).to(device), *taps)
    np.testing.assert_array_equal(result.cpu().numpy(), cleaning.resample(image, *taps))


@pytest.mark.parametrize("seed", range(10))
def test_darkness_is_the_share_of_the_papers_light_that_is_missing(seed):
    rng = np.random.default_rng(seed)
    page, cell, inverted = noise(rng), int(rng.integers(1, 40)), seed % 2 == 1
    paper = rng.integers(1, 256, [-(-side // cell) for side in page.shape], np.uint8)
    gain = (255 * cleaning.ONE // paper.astype(int)).astype(np.uint16)
    lighting = cleaning.Lighting(paper, gain, cell, inverted)

    level = np.kron(paper, np.ones((cell, cell)))[: page.shape[0], : page.shape[1]]
    expected = 255 * np.maximum(1 - (~page if inverted else page) / level, 0)
    dark = cleaning.darkness(page, lighting)
    np.testing.assert_allclose(dark, expected, atol=2)


@pytest.mark.parametrize("seed", range(40))
def test_the_inks_threshold_is_half_the_mean_of_what_reaches_it(seed):
    rng = np.random.default_rng(seed)
    page = noise(rng, 60)
    dark = (page // rng.choice([1, 4, 9, 60, 255])) * (rng.random(page.shape) < rng.random() ** 3)
    means = [dark[dark >= level].sum() / max(1, np.sum(dark >= level)) for level in range(256)]
    darkest = max(level for level in range(256) if 2 * level <= means[level])
    assert ink_threshold(dark.astype(np.uint8)) == means[darkest] / 2


@pytest.mark.parametrize("seed", range(10))
def test_strokes_are_counted_along_rows(seed):
    ink = noise(np.random.default_rng(seed)) < 10 + 20 * seed
    starts = [np.flatnonzero(row[1:] > row[:-1]) for row in ink]
    gaps = np.sort(np.concatenate([np.diff(row) for row in starts]))
    spacing = gaps[len(gaps) // 4 : len(gaps) * 3 // 4].mean()
    assert count_strokes(ink) == (len(gaps), spacing, max(map(len, starts)))
