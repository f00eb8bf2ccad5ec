"""Telling writing from what it lies on: paper, shadows, the table and the sheet's edges.

Everything here works on a thumbnail of cell means.
"""

import cv2
import numpy as np

from hwgender_torch.errors import UnusablePageError
from hwgender_torch.ops.cleaning import ONE, Lighting, box_taps, resample

# In cells. Anything dark that is wider than a stroke is shade.
WIDEST_STROKE = 9
LONG_STROKE = 20
NEIGHBOURHOOD = 25
# A cell is marked when it is darker than its paper by a multiple of the grain, within these levels.
GRAIN_MULTIPLE = 9
MARK_DEPTHS = (7, 24)
# Weakest over strongest direction of the edges nearby. Rules and the sheet's edges have only one.
MIN_ISOTROPY = 0.1
# About three words on an A4 page. A dog-eared corner is less.
MIN_MARKED_SHARE = 0.0015
# An island of marks this much smaller than the largest is dirt, a hole or a page number.
MIN_ISLAND_SHARE = 0.04
# Shares of the sheet's brightness.
TABLE_BRIGHTNESS = 0.75
DEEPEST_SHADE = 0.25


def find_lighting(grey: np.ndarray) -> Lighting:
    """The paper's level under the writing, with no gain elsewhere so that the rest turns white."""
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
    depth *= ~_table(paper, depth, sheet)
    writing = _writing(depth, faintest=int(np.clip(GRAIN_MULTIPLE * grain, *MARK_DEPTHS)))

    gains = 255 * ONE // np.maximum(np.arange(256), max(1, DEEPEST_SHADE * sheet))
    gain = cv2.LUT(paper, gains.astype(np.uint16)) * _grow(writing.view(np.uint8), 5)
    return Lighting(paper, gain, cell, inverted)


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


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _grow(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(image, _square(side))


def _nearby_mean(image: np.ndarray) -> np.ndarray:
    return cv2.blur(image, (NEIGHBOURHOOD, NEIGHBOURHOOD))


def _table(paper: np.ndarray, depth: np.ndarray, sheet: float) -> np.ndarray:
    """Ground that is both darker than the sheet and rough. A shadow is dark but smooth."""
    uneven = (depth > paper // 32 + 2).view(np.uint8) * np.uint8(255)
    rough = _grow(_nearby_mean(uneven), 2 * NEIGHBOURHOOD + 1) > 0.7 * 255
    return rough & (paper < int(TABLE_BRIGHTNESS * sheet))


def _writing(depth: np.ndarray, faintest: int) -> np.ndarray:
    marks = np.maximum(depth, faintest) - faintest
    marks *= ~_straight_lines(marks)
    # Grain and creases pass for faint marks, but have no firm one nearby.
    firm = _grow(marks, NEIGHBOURHOOD) > 3 * faintest // 4
    marked = firm & (marks > 0)
    if not marked.any():
        raise UnusablePageError("blank")
    if np.count_nonzero(marked) < MIN_MARKED_SHARE * marked.size:
        raise UnusablePageError("too little ink")
    return _without_islands(marked)


def _straight_lines(marks: np.ndarray) -> np.ndarray:
    """Rules and the sheet's edges, where they touch no writing or have none nearby."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(marks)
    width, length = np.sort(boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]], axis=1).T
    bare = ((length > 2 * LONG_STROKE) & (width <= 3 + length / 60)).take(labels)
    return bare | ((length > LONG_STROKE).take(labels) & ~_turns(marks * ~bare))


def _turns(marks: np.ndarray) -> np.ndarray:
    """Where the marks nearby run in more than one direction, by their structure tensor."""
    # Capped, or a black rule would outweigh the pencil on it.
    capped = cv2.GaussianBlur(np.minimum(marks, MARK_DEPTHS[1]) * np.uint8(8), (3, 3), 0)
    dx, dy = cv2.Scharr(capped, cv2.CV_32F, 1, 0), cv2.Scharr(capped, cv2.CV_32F, 0, 1)
    xx, yy, xy = _nearby_mean(dx * dx), _nearby_mean(dy * dy), _nearby_mean(dx * dy)
    return xx * yy - xy * xy > MIN_ISOTROPY / (1 + MIN_ISOTROPY) ** 2 * (xx + yy) ** 2


def _without_islands(marked: np.ndarray) -> np.ndarray:
    _, islands = cv2.connectedComponents(_grow(marked.view(np.uint8), 2 * NEIGHBOURHOOD + 1))
    owners = islands[marked]
    sizes = np.bincount(owners)
    kept = np.zeros_like(marked)
    kept[marked] = (sizes >= MIN_ISLAND_SHARE * sizes.max())[owners]
    return kept
