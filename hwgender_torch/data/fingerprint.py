"""A thumbnail of where a page's ink lies, for finding duplicates.

Model files store it, so it must never be legible: a letter gets a pixel or two of its width.
"""

import hashlib

import cv2
import numpy as np
import xxhash

from hwgender_torch.data.preprocess.lighting import cell_means, paper_level, profile
from hwgender_torch.ops.cleaning import Taps, resample, resampling_taps
from hwgender_torch.ops.ink_counts import count_strokes

VERSION = 1
SIDE = 64
SIZE = SIDE * SIDE

CELLS_ACROSS = 320
# Cells no darker than this, in 255ths of their paper, are grain.
GRAIN = 8
# With fewer pen strokes along its lines, a thumbnail could be read.
MIN_STROKES = 18


def fingerprint(grey: np.ndarray) -> bytes:
    """SIDE x SIDE bytes, framed on the ink so that size, shifts and margins do not matter."""
    grey = np.ascontiguousarray(grey)
    cells = cell_means(grey, max(1, round(grey.size**0.5 / CELLS_ACROSS)))
    paper = paper_level(cells)
    ink = np.maximum(cv2.divide(cv2.subtract(paper, cells), paper, scale=255), GRAIN) - GRAIN
    if count_strokes(ink[::2] > 0).most_in_a_row < MIN_STROKES:
        # Noise drawn from the pixels: it matches exact copies only.
        return hashlib.shake_128(xxhash.xxh3_128_digest(grey.data)).digest(SIZE)
    thumbnail = resample(_stretched(ink), _frame(profile(ink, 0)), _frame(profile(ink, 1)))
    return _stretched(thumbnail).tobytes()


def _stretched(image: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=255 / max(1, int(image.max())))


def _frame(amounts: np.ndarray) -> Taps:
    positions, shares = np.arange(len(amounts)), amounts / amounts.sum()
    centre = positions @ shares
    # Evenly spread ink spans four mean deviations.
    step = 5 * (abs(positions - centre) @ shares) / SIDE
    centres = centre + (np.arange(SIDE) - (SIDE - 1) / 2) * step
    return resampling_taps(len(amounts), centres, max(0.6 * step, 0.6))
