"""Telling by its directions that ink is no writing, or is not upright.

Pages here are darkness: 0 on paper, higher on ink.
"""

import math

import cv2
import numpy as np

from hwgender_torch.data.preprocess.lighting import cell_means
from hwgender_torch.ops.ink_counts import count_strokes

# The share of the edges that run over 22.5 degrees off both axes. Writing has 0.26 or more.
MIN_OBLIQUE_SHARE = 0.23
# The side of the part that is looked at first.
GLANCE = 256
# With fewer pen strokes along it, a line cannot be told from a tall letter.
MIN_LINE_STROKES = 18
SAMPLED_LINES = 32
# Lines are looked for in a thumbnail of this side, over this many of its cells.
THUMBNAIL_SIDE = 128
LINE_LENGTH = 48
# Lines down the page must be this many times as marked as lines across it.
SIDEWAYS_RATIO = 3


def is_only_straight(dark: np.ndarray, threshold: float) -> bool:
    """Whether nearly all the ink runs level or upright, as what is left of ruling does."""
    top, left = (max(0, side - GLANCE) // 2 for side in dark.shape)
    middle = dark[top : top + GLANCE, left : left + GLANCE]  # Most pages need no more.
    return _is_straight(middle, threshold) and _is_straight(dark, threshold)


def _is_straight(dark: np.ndarray, threshold: float) -> bool:
    inked = np.flatnonzero(dark > threshold / 4)
    gradients = cv2.spatialGradient(cv2.GaussianBlur(dark, (5, 5), 1.2))
    dx, dy = (np.square(gradient.take(inked), dtype=np.float32) for gradient in gradients)
    oblique = np.minimum(dx, dy) > math.tan(math.pi / 8) ** 2 * np.maximum(dx, dy)
    return bool((dx + dy) @ oblique <= MIN_OBLIQUE_SHARE * (dx + dy).sum())


def is_sideways(dark: np.ndarray, threshold: float) -> bool:
    """Whether the lines of writing, which fill `dark`, run down the page."""
    rows, columns = (slice(None, None, 1 + side // SAMPLED_LINES) for side in dark.shape)
    across, down = (
        count_strokes(lines > int(threshold)).most_in_a_row
        for lines in (dark[rows], cv2.transpose(dark[:, columns]))
    )
    if down < max(across, MIN_LINE_STROKES):
        return False
    cell = max(1, round(dark.size**0.5 / THUMBNAIL_SIDE))
    thumbnail = np.sqrt(cell_means(np.ascontiguousarray(dark), cell), dtype=np.float32)
    return _lines_across(cv2.transpose(thumbnail)) > SIDEWAYS_RATIO * _lines_across(thumbnail)


def _lines_across(thumbnail: np.ndarray) -> float:
    """Smearing along a line keeps the gaps above and below it. Smearing across it fills them."""
    smeared = cv2.blur(thumbnail, (LINE_LENGTH, 3))
    return cv2.norm(smeared, cv2.blur(smeared, (1, LINE_LENGTH // 2)), cv2.NORM_L2SQR)
