"""Measures of the ink that several steps take, on pages of darkness: 0 on paper, higher on ink."""

from typing import Any

import cv2
import numpy as np

from hwgender_torch.errors import UnusablePageError
from hwgender_torch.ops.ink_counts import count_strokes
from hwgender_torch.status import TOO_LITTLE_INK

# The fewest gaps between strokes: in all, and in rows one spacing high. Less is a blot or dirt.
MIN_GAPS = 16
MIN_STROKES = 1.5
# The correlation of ink between touching pixels. Strokes have more; speckle has none.
MIN_CONTINUITY = 0.2


def ranked(values: np.ndarray, share: float) -> Any:
    """A quantile that is one of the values. On a few hundred, NumPy's own takes far longer."""
    return np.sort(values, axis=None)[int(share * (values.size - 1))]


def ink_above(dark: np.ndarray, threshold: float) -> np.ndarray:
    return cv2.threshold(dark, threshold, 1, cv2.THRESH_BINARY)[1]


def stroke_spacing(ink: np.ndarray, row_step: int, min_strokes: float = MIN_STROKES) -> float:
    """The interquartile mean distance from one pen stroke to the next along a row.

    It needs no second line and no joined or separate letters, and ruled lines do not move it.
    """
    gaps, spacing, _ = count_strokes(ink)
    if gaps * row_step < max(MIN_GAPS, min_strokes * spacing):
        raise UnusablePageError(TOO_LITTLE_INK)
    return spacing


def is_speckle(ink: np.ndarray, rows_below: np.ndarray) -> bool:
    """Whether ink lies beside or below ink hardly more often than by chance."""
    inked = np.count_nonzero(ink)
    downward = np.count_nonzero(ink[: len(rows_below)] & rows_below)
    sideways = np.count_nonzero(ink[:, 1:] & ink[:, :-1])
    by_chance = inked**2 / ink.size
    return bool(max(downward, sideways) - by_chance < MIN_CONTINUITY * (inked - by_chance))
