"""A bank of Gabor filters, as the kernels apply it."""

import math
from collections.abc import Callable

import numpy as np
from torch import Tensor

# Envelopes beyond this many standard deviations are under float32's resolution.
_LAST_SIGMA = 5.5
# Rows sampled within one standard deviation of the envelope, at least.
_SIGMA_STRIDES = 1.9


class GaborBank:
    """`filters()` gives the dense filters that `features.Gabor` defines.

    A bank with round envelopes is separable, and angles t and pi - t share their 1-D passes.
    `passes` is (groups, reach + 1, 4): for offsets from 0 up, the cosine and sine weights along a
    row, then along a column. The weights at 0 are halved, since kernels add the pixels on both
    sides. A group gives two responses, and `members` picks each filter's among them. `groups` has
    a row for each scale.
    """

    def __init__(
        self,
        filters: Callable[[], Tensor],
        frequencies: np.ndarray,
        orientations: int,
        size: int,
        envelope: float | np.ndarray,
        separable: bool,
        sampled: bool = False,
    ) -> None:
        self.frequencies, self.sigmas = frequencies, envelope / frequencies
        self.angles = np.pi * np.arange(orientations) / orientations
        self.filters, self.reach, self.separable = filters, size // 2, separable
        self.count = len(frequencies) * orientations

        shared = orientations // 2 + 1
        scale, angle = np.divmod(np.arange(self.count), orientations)
        group = scale * shared + np.minimum(angle, orientations - angle)
        self.groups = np.arange(len(frequencies) * shared).reshape(-1, shared)
        self.members = 2 * group + (angle >= shared)
        self.reaches = np.repeat(
            np.minimum(self.reach, np.ceil(_LAST_SIGMA * self.sigmas)), shared
        ).astype(np.int64)
        # A magnitude varies no faster than its envelope, so large pages need not all their rows.
        samples = np.log2((np.minimum(self.sigmas, self.reach) / _SIGMA_STRIDES).clip(1, 16))
        self.strides = np.repeat(2 ** (sampled * samples.astype(np.int64)), shared)
        self.passes = self._passes(self.angles[:shared])

    def _passes(self, angles: np.ndarray) -> np.ndarray:
        offsets = np.arange(self.reach + 1)
        sigmas, frequencies = self.sigmas[:, None, None], self.frequencies[:, None, None]
        envelopes = np.exp(-0.5 * (offsets / sigmas) ** 2) / (math.sqrt(2 * math.pi) * sigmas)
        envelopes[..., 0] /= 2
        weights = [
            # Rounded, since the residue of a sine that should be 0 ends as slow denormal numbers.
            envelopes * wave(2 * np.pi * frequencies * along(angles)[:, None] * offsets).round(12)
            for along in (np.sin, np.cos)
            for wave in (np.cos, np.sin)
        ]
        return np.stack(weights, axis=-1).reshape(-1, len(offsets), 4).astype(np.float32)
