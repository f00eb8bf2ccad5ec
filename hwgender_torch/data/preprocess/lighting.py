"""Telling writing from what it lies on: paper, shadows, the table and the sheet's edges.

Everything here works on a thumbnail of cell means.
"""

from functools import cache

import cv2
import numpy as np

from hwgender_torch.errors import UnusablePageError
from hwgender_torch.ops.cleaning import ONE, Lighting, box_taps, resample
from hwgender_torch.ops.marks import Marks
from hwgender_torch.status import BLANK

# In cells. Anything dark that is wider than a stroke is shade.
WIDEST_STROKE = 9
DOT = 2
LONG_STROKE = 20
NEIGHBOURHOOD = 25
# A cell is marked when it is darker than its paper by a multiple of the grain, within these levels.
GRAIN_MULTIPLE = 9
MARK_DEPTHS = (7, 24)
# Weakest over strongest direction of the edges nearby. Ruling and the sheet's edges have only one.
MIN_ISOTROPY = 0.1
# About three words on an A4 page. A dog-eared corner is less.
SPARSE_SHARE = 0.0015
# A letter or two on a small crop.
SPARSE_CELLS = 64
# Dust and dotted paper: the share of marks that are no longer than a dot.
MAX_DOT_SHARE = 0.9
# An island of marks this much smaller than the largest is dirt, a hole or a page number.
MIN_ISLAND_SHARE = 0.04
# Ruled paper has this many long lines. Fewer are the writer's own.
MIN_RULED_LINES = 4
# Shares of the sheet's brightness.
TABLE_BRIGHTNESS = 0.75
DEEPEST_SHADE = 0.25


def find_lighting(grey: np.ndarray) -> tuple[Lighting, bool]:
    """The paper's level under the writing, with no gain elsewhere so that the rest turns white.

    The flag says that the marks are so few or so long that only their pixels can tell.
    """
    # A larger page has either finer pixels or more paper: 5 pixels at 1.5 MP, 12 at 35 MP.
    cell = max(3, round(grey.size**0.25 / 6.5))
    cells = cell_means(grey, cell)

    ground = cv2.medianBlur(cells, 5)
    grain = quantile(cv2.absdiff(cells[::2], ground[::2]), 0.5)
    darker, lighter = cv2.subtract(ground, cells), cv2.subtract(cells, ground)
    inverted = cv2.norm(lighter) > 1.25 * cv2.norm(darker)
    if inverted:
        cells = cell_means(~grey, cell)

    paper = paper_level(cells)
    depth = cv2.subtract(paper, cells)
    sheet = quantile(paper[::4], 0.9)
    if (is_dark := paper < int(TABLE_BRIGHTNESS * sheet)).any():
        depth *= ~(is_dark & _is_rough(paper, depth))
    writing, doubtful = _writing(depth, faintest=int(np.clip(GRAIN_MULTIPLE * grain, *MARK_DEPTHS)))

    gains = 255 * ONE // np.maximum(np.arange(256), max(1, DEEPEST_SHADE * sheet))
    gain = cv2.LUT(paper, gains.astype(np.uint16)) * _grow(writing.view(np.uint8), 5)
    return Lighting(paper, gain, cell, inverted), doubtful


def cell_means(image: np.ndarray, cell: int) -> np.ndarray:
    height, width = image.shape
    return resample(image, box_taps(height, cell), box_taps(width, cell))


def paper_level(cells: np.ndarray) -> np.ndarray:
    """A closing, eroded one cell further so that a sharp edge belongs to its darker side."""
    return cv2.erode(_grow(cells, WIDEST_STROKE), _square(WIDEST_STROKE + 2))


def histogram(image: np.ndarray) -> np.ndarray:
    return cv2.calcHist([image], [0], None, [256], [0, 256]).ravel().astype(np.float64)


def profile(image: np.ndarray, axis: int) -> np.ndarray:
    """The sum of each row (axis 0) or column (axis 1)."""
    return cv2.reduce(image, 1 - axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()


def quantile(image: np.ndarray, share: float) -> float:
    """Interpolated between grey levels."""
    below = histogram(image).cumsum()
    return float(np.interp(share * below[-1], below, np.arange(256) + 0.5))


@cache
def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _grow(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(image, _square(side))


def _nearby_mean(image: np.ndarray) -> np.ndarray:
    return cv2.blur(image, (NEIGHBOURHOOD, NEIGHBOURHOOD))


def _is_rough(paper: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """A table is both darker than the sheet and rough. A shadow is dark but smooth."""
    uneven = (depth > paper // 32 + 2).view(np.uint8) * np.uint8(255)
    return _grow(_nearby_mean(uneven), 2 * NEIGHBOURHOOD + 1) > 0.7 * 255


def _writing(depth: np.ndarray, faintest: int) -> tuple[np.ndarray, bool]:
    """The cells that hold writing, and whether they could be ruling or dirt after all."""
    marks = np.maximum(depth, faintest) - faintest
    found = Marks.of(marks)
    width, length = np.minimum(found.width, found.height), np.maximum(found.width, found.height)
    marked = _firm(_without_straight_lines(marks, found, width, length), faintest)
    only_lines = not marked.any()
    if only_lines:  # At this size, a line of small writing looks like a ruled line.
        marked = _firm(marks, faintest)
    count = np.count_nonzero(marked)
    if count == 0:
        raise UnusablePageError(BLANK)
    if np.count_nonzero(found.mask(length <= DOT) & marked) / count > MAX_DOT_SHARE:
        raise UnusablePageError("too little ink")
    sparse = count < max(SPARSE_CELLS, SPARSE_SHARE * marked.size)
    far = max(2 * LONG_STROKE, max(marks.shape) / 6)
    # A grid or a frame reaches far both ways.
    ruled = width.max() > far or (
        np.count_nonzero(length > far) >= MIN_RULED_LINES and _even_cells(depth, faintest) > far
    )
    return _without_islands(marked), bool(only_lines or sparse or ruled)


def _even_cells(depth: np.ndarray, faintest: int) -> int:
    """How many lie in a level run of one depth. Joined-up words are as long, but uneven."""
    band, run = cv2.blur(depth, (1, 3)), np.ones((1, WIDEST_STROKE), np.uint8)
    least, most = cv2.erode(band, run), cv2.dilate(band, run)
    return int(np.count_nonzero((least > faintest // 3) & (most - least <= most // 6)))


def _firm(marks: np.ndarray, faintest: int) -> np.ndarray:
    """Grain and creases pass for faint marks, but have no firm one nearby."""
    return (_grow(marks, NEIGHBOURHOOD) > 3 * faintest // 4) & (marks > 0)


def _without_straight_lines(
    marks: np.ndarray, found: Marks, width: np.ndarray, length: np.ndarray
) -> np.ndarray:
    """Ruling and the sheet's edges go where they touch no writing or have none nearby."""
    is_bare = (length > 2 * LONG_STROKE) & (width <= 3 + length / 60)
    if is_bare.any():
        marks = marks * found.mask(~is_bare)
    if (is_long := (length > LONG_STROKE) & ~is_bare).any():
        marks = marks * (found.mask(is_long) <= _turns(marks))
    return marks


def _turns(marks: np.ndarray) -> np.ndarray:
    """Where the marks nearby run in more than one direction, by their structure tensor."""
    # Capped, or a black line would outweigh the pencil on it.
    capped = cv2.GaussianBlur(np.minimum(marks, MARK_DEPTHS[1]) * np.uint8(8), (3, 3), 0)
    dx, dy = cv2.Scharr(capped, cv2.CV_32F, 1, 0), cv2.Scharr(capped, cv2.CV_32F, 0, 1)
    xx, yy, xy = _nearby_mean(dx * dx), _nearby_mean(dy * dy), _nearby_mean(dx * dy)
    return xx * yy - xy * xy > MIN_ISOTROPY / (1 + MIN_ISOTROPY) ** 2 * (xx + yy) ** 2


def _without_islands(marked: np.ndarray) -> np.ndarray:
    near = _grow(marked.view(np.uint8), 2 * NEIGHBOURHOOD + 1)
    if len(Marks.of(near)) == 1:  # Far sooner than labelling every cell.
        return marked
    owners = cv2.connectedComponents(near)[1][marked]
    sizes = np.bincount(owners)
    kept = np.zeros_like(marked)
    kept[marked] = (sizes >= MIN_ISLAND_SHARE * sizes.max())[owners]
    return kept
