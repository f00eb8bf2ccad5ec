"""Refusing pages whose ink is ruled or squared paper, the sheet's edges or a few stray marks."""

import cv2
import numpy as np

from hwgender_torch.data.preprocess.erase_ruling import level_runs
from hwgender_torch.data.preprocess.ink import ink_above, stroke_spacing
from hwgender_torch.data.preprocess.step import Step, Survey
from hwgender_torch.errors import UnusablePageError
from hwgender_torch.ops.ink_counts import ink_threshold
from hwgender_torch.status import BLANK, TOO_LITTLE_INK

# Where the marks are in doubt: more strokes, and the least shares of the ink that lie off ruling.
MIN_DOUBTFUL_STROKES = 4
BLANK_SHARE = 0.02
MIN_UNRULED_SHARE = 0.25
# A lower threshold has found only the grain.
MIN_DOUBTFUL_DARKNESS = 8
# Ink that covers more of a page is a texture, in which every row has a long run.
MAX_RULED_COVER = 0.5


class RequireWriting(Step):
    """Gives a page with no writing a status, and changes no pixel."""

    name = "require_writing"

    def survey(self, page: Survey) -> Survey:
        lighting, is_doubtful = page.lighting
        if is_doubtful:
            require_writing(page.darkness, lighting.cell)
        return page


def require_writing(dark: np.ndarray, cell: int) -> None:
    threshold = ink_threshold(dark[::2])
    if threshold < MIN_DOUBTFUL_DARKNESS:
        raise UnusablePageError(BLANK)
    ink, faint = ink_above(dark, threshold), ink_above(dark, threshold / 2)
    if np.count_nonzero(faint) > MAX_RULED_COVER * faint.size:
        return
    inked = np.count_nonzero(ink)
    runs = level_runs(faint, cell) | cv2.transpose(level_runs(cv2.transpose(faint), cell))
    ink = cv2.subtract(ink, cv2.dilate(runs, np.ones((cell | 1,) * 2, np.uint8)))
    unruled = np.count_nonzero(ink)
    if unruled <= BLANK_SHARE * inked:
        raise UnusablePageError(BLANK)
    if unruled < MIN_UNRULED_SHARE * inked:
        raise UnusablePageError(TOO_LITTLE_INK)
    stroke_spacing(ink, 1, MIN_DOUBTFUL_STROKES)
