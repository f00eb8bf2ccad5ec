"""Where on a page a model finds its evidence: each square is erased in turn.

That asks only for the model's answers, so it serves any descriptor and classifier.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine.describe import describe_files
from hwgender_torch.storage.records import PageRecord
from hwgender_torch.workflows.model import Model

# Each square costs one description of the whole page, so a larger page gets fewer.
_PIXELS_DESCRIBED = 2**26
_FEWEST_SQUARES, _MOST_SQUARES = 36, 96
# A square is erased with a margin, to this share of the page. Less hardly moves the answer.
_ERASED_SHARE = 1 / 24
_PAGES_AT_ONCE = 8
# In grey levels. Nearer than this to the paper, a square holds nothing to erase.
_FAINTEST_INK = 32
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Evidence:
    # Where the squares begin and end, in pixels: one more than there are rows, or columns.
    row_edges: np.ndarray
    column_edges: np.ndarray
    # (rows, columns, classes): how far the log-odds of a class fall when the square is erased.
    values: np.ndarray

    def box(self, row: int, column: int) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        top, bottom = self.row_edges[row : row + 2].tolist()
        left, right = self.column_edges[column : column + 2].tolist()
        return left, top, right, bottom


def find_evidence(model: Model, cleaned: np.ndarray) -> Evidence:
    count = np.clip(_PIXELS_DESCRIBED // cleaned.size, _FEWEST_SQUARES, _MOST_SQUARES)
    height, width = cleaned.shape
    rows = int(np.clip(round(math.sqrt(count * height / width)), 1, min(count, height)))
    columns = min(count // rows, width)
    found = Evidence(
        np.linspace(0, height, rows + 1, dtype=int),
        np.linspace(0, width, columns + 1, dtype=int),
        np.zeros((rows, columns, len(model.classes))),
    )
    paper, margin = int(np.median(cleaned)), (math.sqrt(count * _ERASED_SHARE) - 1) / 2

    def has_ink(square: tuple[int, ...]) -> bool:
        left, top, right, bottom = found.box(*square)
        return abs(cleaned[top:bottom, left:right].astype(int) - paper).max() > _FAINTEST_INK

    def without(square: tuple[int, ...]) -> np.ndarray:
        left, top, right, bottom = found.box(*square)
        across, down = round(margin * (right - left)), round(margin * (bottom - top))
        page = cleaned.copy()
        page[max(top - down, 0) : bottom + down, max(left - across, 0) : right + across] = paper
        return page

    squares = list(filter(has_ink, np.ndindex(rows, columns)))
    whole, *erased = _log_odds(model, chain([cleaned], map(without, squares)))
    for square, odds in zip(squares, erased, strict=True):
        found.values[square] = whole - odds
    return found


def _log_odds(model: Model, pages: Iterator[np.ndarray]) -> np.ndarray:
    """(pages, classes). One that cannot be described gets the odds of the first, the whole."""
    as_they_are, records = Preprocessor("none", steps=[]), list[PageRecord]()
    while batch := list(islice(pages, _PAGES_AT_ONCE)):
        records += describe_files(batch, as_they_are, model.descriptor, model.device)
    rows = [records[0].features if own.features is None else own.features for own in records]
    shares = model.decision.probabilities(np.array(rows))
    others = shares @ (1 - np.eye(len(model.classes)))  # 1 - p would round a small rest to 0.
    return np.log(shares + _LEAST_PROBABILITY) - np.log(others + _LEAST_PROBABILITY)
