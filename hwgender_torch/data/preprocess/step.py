"""A step of cleaning, and the page that passes from one step to the next."""

from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

from hwgender_torch.data.decode.limits import check_size
from hwgender_torch.data.preprocess.lighting import find_lighting, quantile
from hwgender_torch.errors import InputError, UnusablePageError
from hwgender_torch.ops import cleaning
from hwgender_torch.ops.ink_counts import ink_threshold
from hwgender_torch.ops.marks import Marks
from hwgender_torch.ops.probe_page import probe_page, summary
from hwgender_torch.ops.runtime.lazy import computed_once
from hwgender_torch.parts.base import FixedPart

LEVELS = np.arange(256)
# The tones of a survey whose pixels are darkness: 0 on paper, higher on ink.
FROM_DARKNESS = LEVELS[::-1].astype(np.uint8)
# Marks begin below the ink's threshold, to keep faint rules and dots whole, but above the grain.
MARK_SHARES, GRAIN_MULTIPLE = (0.7, 1.2), 5


@dataclass(eq=False)
class Survey:
    """A page between steps: what they have measured, and the per-pixel work that remains."""

    pixels: np.ndarray
    # The grey that each level becomes, last of all.
    tones: np.ndarray | None = None
    taps: tuple[cleaning.Taps, cleaning.Taps] | None = None
    # Its marks were once in doubt, so what is left of them must prove to be writing.
    was_doubtful: bool = False
    # Its lines are known to be level.
    is_level: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the cleaned page."""
        return tuple(len(taps.lines) for taps in self.taps) if self.taps else self.pixels.shape

    @computed_once
    def lighting(self) -> tuple[cleaning.Lighting, bool]:
        """`find_lighting`, kept for the next step if this one leaves the page as it is."""
        return find_lighting(self.finish())

    @computed_once
    def darkness(self) -> np.ndarray:
        """0 on paper and away from the writing, higher on ink."""
        return cleaning.darkness(self.finish(), self.lighting[0])

    @computed_once
    def grey(self) -> np.ndarray:
        """With dark ink on a light ground, whichever way the page has it."""
        return ~self.finish() if self.lighting[0].inverted else self.finish()

    @computed_once
    def threshold(self) -> float:
        return ink_threshold(self.darkness[:: 1 + len(self.darkness) // 64])

    @computed_once
    def marks(self) -> Marks:
        """All of them, also those away from the writing. A clean scan's steps share one look."""
        lighting = self.lighting[0]
        rows = self.grey[:: 1 + len(self.grey) // 8]
        grain = quantile(cv2.absdiff(rows, np.roll(rows, 2, axis=1)), 0.5)
        share = np.clip(GRAIN_MULTIPLE * grain / max(1, self.threshold), *MARK_SHARES)
        limits = cv2.convertScaleAbs(lighting.paper, alpha=1 - share * self.threshold / 255)
        return Marks(self.grey, limits, lighting.cell)

    def without(self, chosen: np.ndarray) -> "Survey":
        """With paper in place of the chosen marks and their soft edges."""
        lighting, (height, width) = self.lighting[0], self.shape
        rim = np.ones((3 + 2 * round(lighting.cell / 4),) * 2, np.uint8)
        hidden = cv2.dilate(self.marks.mask(chosen), rim) > self.marks.mask(~chosen)
        ground = cv2.medianBlur(lighting.paper, 3)
        paper = cv2.resize(ground, None, fx=lighting.cell, fy=lighting.cell)[:height, :width]
        return Survey(np.where(hidden, paper, self.grey), was_doubtful=True)

    def finish(self) -> np.ndarray:
        page = cleaning.resample(self.pixels, *self.taps) if self.taps else self.pixels
        if self.tones is None:
            return page
        return cleaning.look_up(page, self.tones, in_place=page is not self.pixels)

    def finish_tensor(self, pixels: Tensor) -> Tensor:
        """The same, on a device's copy of `pixels`, without waiting for that device."""
        page = cleaning.resample_torch(pixels, *self.taps) if self.taps else pixels
        return page if self.tones is None else cleaning.look_up_torch(page, self.tones)


class Step(FixedPart):
    """One step of cleaning. A subclass needs only `apply`, which many threads may call at once.

    Raise `UnusablePageError("why")` to give a page that status.

    >>> class Mirror(Step):
    ...     def apply(self, page):
    ...         return page[:, ::-1]
    >>> Mirror().survey(Survey(np.array([[0, 255]], np.uint8))).finish().tolist()
    [[255, 0]]
    """

    group, package = "preprocess", "hwgender_torch.data.preprocess"

    def __init__(self) -> None:
        pass

    def apply(self, page: np.ndarray) -> np.ndarray:
        """2-D uint8 -> 2-D uint8, ink dark."""
        raise InputError(f"{type(self).__name__} must define apply(self, page)")

    def survey(self, page: Survey) -> Survey:
        """Built-in steps override this instead, to share what they measure of a page."""
        return Survey(checked_page(self.apply(page.finish().copy()), f"what {self.name} returns"))

    def probe(self) -> list[float]:
        try:
            return summary(self.survey(Survey(probe_page())).finish())
        except UnusablePageError:
            return []


def checked_page(page: np.ndarray, what: str = "a page") -> np.ndarray:
    page = np.asarray(page)
    if page.ndim != 2 or page.dtype != np.uint8 or page.size == 0:
        raise InputError(f"{what} must be 2-D uint8 and not empty, not {page.dtype} {page.shape}")
    check_size(page.shape[1], page.shape[0], what)
    return np.ascontiguousarray(page)


def tones_around(darkness: np.ndarray, threshold: float) -> np.ndarray:
    """Paper 255, and ink below 128. The faintest darkness is the paper's grain."""
    return np.interp(darkness / threshold, [0.25, 1, 3], [255, 128, 0]).astype(np.uint8)
