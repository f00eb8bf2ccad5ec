"""Small seeded pages for descriptor tests."""

import numpy as np
import torch
from scipy import ndimage


def binary_page(seed, height=90, width=150):
    """Curved strokes, with blank paper beside and below them."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 4)
    ink = abs(field) < 0.2 * field.std()
    ink[3 * height // 5 :, width // 4 :] = False
    return np.where(ink, 0, 255).astype(np.uint8)


def grey_page(seed, height=90, width=150):
    """Soft strokes on grainy paper that saturates to white in one corner."""
    soft = ndimage.gaussian_filter(binary_page(seed, height, width).astype(float), 0.8)
    page = 0.8 * soft + 20 + np.random.default_rng(seed).normal(0, 3, soft.shape)
    page[3 * height // 4 :, width // 2 :] = 255
    return page.clip(0, 255).astype(np.uint8)


def awkward_pages(seed, smallest, count=6):
    """Odd sizes from `smallest` up: noise, strokes, one grey, and a few flat greys."""
    generator = np.random.default_rng(seed)
    pages = []
    for index in range(count):
        extra = generator.integers(0, (40, 100)) if index else (0, 0)
        height, width = smallest[0] + extra[0], smallest[1] + extra[1]
        blocks = generator.choice([0, 90, 255], (height // 25 + 1, width // 45 + 1))
        pages.append(
            [
                generator.integers(0, 256, (height, width)),
                grey_page(seed, height, width),
                binary_page(seed, height, width),
                np.kron(blocks, np.ones((25, 45)))[:height, :width],
                np.full((height, width), generator.integers(256)),
            ][index % 5]
        )
    return [torch.from_numpy(page.astype(np.uint8)) for page in pages]
