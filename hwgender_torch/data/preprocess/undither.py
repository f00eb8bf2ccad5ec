"""A 1-bit scan may draw greys as dots. Blurring brings the greys back."""

import cv2
import numpy as np

from hwgender_torch.data.preprocess.ink import is_speckle
from hwgender_torch.data.preprocess.lighting import cell_means, histogram
from hwgender_torch.data.preprocess.step import Step, Survey

# The share of a two-tone page's ink pixels that touch no other.
MIN_DITHER_SHARE = 0.01
DITHER_BLUR = 1.0


class Undither(Step):
    """Blurs a dithered scan back to grey, and leaves any other page as it is."""

    def survey(self, page: Survey) -> Survey:
        grey = page.finish()
        rows = grey[::16]
        if len(set(rows[len(rows) // 2].tobytes())) > 2:  # Most pages need no more.
            return page
        counts = histogram(rows)
        if np.count_nonzero(counts) != 2:
            return page
        paper = np.uint8(np.argmax(counts))
        ink = (grey != paper).view(np.uint8)
        lone = cv2.boxFilter(ink, -1, (3, 3), normalize=False) * ink == 1
        if np.count_nonzero(lone) <= MIN_DITHER_SHARE * np.count_nonzero(ink):
            return page
        solid = cell_means(ink * np.uint8(255), 3) > 255 // 4
        if is_speckle(solid, solid[1:]):  # Blurred, it would pass for strokes.
            return page
        return Survey(cv2.GaussianBlur(np.where(lone, paper, grey), (0, 0), DITHER_BLUR))
