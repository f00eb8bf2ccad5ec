"""Measuring the writing on an evenly lit page, to bring it to one size, sharpness and frame.

Pages here are darkness: 0 on paper, higher on ink.
"""

import math

import cv2
import numpy as np

from hwgender_torch.data.preprocess.directions import is_only_straight, is_sideways
from hwgender_torch.data.preprocess.ink import ink_above, is_speckle, stroke_spacing
from hwgender_torch.data.preprocess.lighting import profile
from hwgender_torch.data.preprocess.step import FROM_DARKNESS, LEVELS, Step, Survey, tones_around
from hwgender_torch.errors import UnusablePageError
from hwgender_torch.ops.cleaning import Taps, mix_rows, resampling_taps
from hwgender_torch.ops.ink_counts import ink_threshold
from hwgender_torch.status import BLANK, SIDEWAYS, TOO_LITTLE_INK

# In pixels of a cleaned page. SPACING is that of ordinary writing scanned at 300 dpi.
SPACING = 24.0
BLUR = 1.2
MARGIN = 48
# The shares of the ink that may fall outside the frame, on each side.
TAIL = np.linspace(0.001, 0.01, 32)
# The blur that any decoded image has already, in its own pixels.
OWN_BLUR = 0.4
# Zooms come in steps, so that near-copies of a page are sampled on the very same grid.
ZOOM_STEP = 2 ** (1 / 24)
MAX_ZOOM = 4
MAX_ENLARGED_PIXELS = 24_000_000
# Under this threshold, ink may be ruling that was too faint to be found and painted out.
FAINT_DARKNESS = 44
# A smaller page is a crop, whose few letters may well be straight.
MIN_SHEET_PIXELS = 300_000


class NormaliseSize(Step):
    """Crops an evenly lit page to its writing, and brings that to one size and sharpness."""

    name = "normalise_size"

    def survey(self, page: Survey) -> Survey:
        dark = page.pixels if page.tones is FROM_DARKNESS else ~page.finish()
        taps, threshold = _measure(dark)
        return Survey(dark, tones_around(LEVELS, threshold), taps)


def _rough_spacing(dark: np.ndarray) -> float:
    """A quick look at the size of the writing, which also refuses pages with too little of it."""
    row_step = min(6, 1 + len(dark) // 128)
    threshold = ink_threshold(dark[:: 2 * row_step])
    ink = ink_above(dark[::row_step], threshold)
    if len(dark) < 2 or is_speckle(ink, ink_above(dark[1::row_step], threshold)):
        raise UnusablePageError(BLANK)
    return stroke_spacing(ink, row_step)


def _measure(dark: np.ndarray) -> tuple[tuple[Taps, Taps], float]:
    """The taps that crop, zoom and blur a page, and the darkness above which it is then ink."""
    # Sampling hangs on the darkest row and column, so it moves with the writing, not the margins.
    anchors = [int(np.argmax(profile(dark, axis))) for axis in (0, 1)]

    # Measure at the cleaned page's sharpness: thin strokes and narrow gaps vanish with blur.
    zoom = SPACING / _rough_spacing(dark)
    sigma, row_step = _missing_blur(zoom, least=0.1), max(1, round(2 / zoom))
    sampled = np.arange(anchors[0] % row_step, len(dark), row_step)
    smooth = mix_rows(dark, *resampling_taps(len(dark), sampled, sigma))
    smooth = cv2.GaussianBlur(smooth, (0, 1), sigma, borderType=cv2.BORDER_CONSTANT)
    threshold = ink_threshold(smooth)
    ink = ink_above(smooth, threshold)

    spacing = stroke_spacing(ink, row_step)
    spans = sampled[0] + row_step * _span(profile(ink, 0)), _span(profile(ink, 1))
    written = dark[tuple(slice(int(start), int(end) + 1) for start, end in spans)]
    is_faint_sheet = threshold < FAINT_DARKNESS and dark.size >= MIN_SHEET_PIXELS
    if is_faint_sheet and is_only_straight(written, threshold):
        raise UnusablePageError(TOO_LITTLE_INK)
    if is_sideways(written, threshold):
        raise UnusablePageError(SIDEWAYS)
    zoom = _zoom(spacing, area=math.prod(end - start + 1 for start, end in spans))
    rows, columns = (_zoom_taps(dark.shape[i], spans[i], anchors[i], zoom) for i in (0, 1))
    return (rows, columns), threshold


def _zoom(spacing: float, area: float) -> float:
    if spacing * MAX_ZOOM < SPACING:
        raise UnusablePageError("resolution too low")
    zoom = min(SPACING / spacing, max(1, math.sqrt(MAX_ENLARGED_PIXELS / area)))
    return ZOOM_STEP ** round(math.log(zoom, ZOOM_STEP))


def _span(amounts: np.ndarray) -> np.ndarray:
    """Where the ink starts and ends, averaged over its outer 1% so that no speck decides."""
    below = amounts.cumsum()
    tail = TAIL * below[-1]
    return below.searchsorted([tail, below[-1] - tail]).sum(axis=1) / len(TAIL)


def _missing_blur(zoom: float, least: float) -> float:
    return math.sqrt(max((BLUR / zoom) ** 2 - OWN_BLUR**2, least**2))


def _zoom_taps(length: int, span: np.ndarray, anchor: int, zoom: float) -> Taps:
    first, last = (round((end - anchor) * zoom) for end in span)
    centres = anchor + np.arange(first - MARGIN, last + MARGIN + 1) / zoom
    # A narrower Gaussian than this would interpolate in steps.
    return resampling_taps(length, centres, _missing_blur(zoom, least=0.5))
