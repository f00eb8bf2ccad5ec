"""oBIFs from their definition, in float64, with SciPy's filters and real angles."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import correlate1d


def labels(page, sigma, epsilon=0.01):
    x = np.arange(-np.ceil(4 * sigma), np.ceil(4 * sigma) + 1)
    gaussian = np.exp(-(x**2) / (2 * sigma**2))
    gaussian /= gaussian.sum()
    second = (x**2 / sigma**4 - 1 / sigma**2) * gaussian
    kernels = [gaussian, x / sigma**2 * gaussian, second - second.sum() * gaussian]

    def s(across, down):
        image = correlate1d(page / 255, kernels[down], axis=0, mode="nearest")
        image = correlate1d(image, kernels[across], axis=1, mode="nearest")
        return sigma ** (across + down) * image

    s00, s10, s01, s20, s11, s02 = s(0, 0), s(1, 0), s(0, 1), s(2, 0), s(1, 1), s(0, 2)
    lam, gamma = s20 + s02, np.sqrt((s20 - s02) ** 2 + 4 * s11**2)
    scores = [
        np.maximum(epsilon * s00, 1e-5),
        2 * np.sqrt(s10**2 + s01**2),
        lam,
        -lam,
        (gamma + lam) / np.sqrt(2),
        (gamma - lam) / np.sqrt(2),
        gamma,
    ]
    direction = np.rint(np.arctan2(s01, s10) / (np.pi / 4)).astype(int) % 8
    turn = np.rint(np.arctan2(2 * s11, s20 - s02) / 2 / (np.pi / 4)).astype(int) % 4
    kind = np.argmax(scores, axis=0)
    return np.choose(kind, [0, 1 + direction, 9, 10, 11 + turn, 15 + turn, 19 + turn])


def obif(page, sigmas=(2, 4), epsilon=0.01, columns=True, row_step=1):
    images = [labels(page, sigma, epsilon)[::row_step].ravel() for sigma in sigmas]
    if columns:
        edges = np.arange(0.5, 23)
        counts = [np.histogram2d(*pair, bins=edges)[0].ravel() for pair in pairwise(images)]
    else:
        counts = [np.bincount(image, minlength=23) for image in images]
    return np.concatenate([count / max(count.sum(), 1) for count in counts])
