"""From a decoded page to the page that descriptors see."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from hwgender_torch.data.lighting import find_lighting, quantile
from hwgender_torch.data.retouching import is_speckle, without_dither, without_rules
from hwgender_torch.data.rules import check_preprocess
from hwgender_torch.data.writing import normalise, require_writing
from hwgender_torch.errors import InputError, UnusablePageError
from hwgender_torch.ops import cleaning
from hwgender_torch.ops.cleaning import Lighting, Taps
from hwgender_torch.rules import Spec

# Raise it whenever the pixels change: it retires cached features.
VERSION = 3

_LEVELS = np.arange(256)


@dataclass(frozen=True, eq=False)
class Survey:
    """What is to be done to each pixel of one page, and the (height, width) that results."""

    shape: tuple[int, int]
    # The grey that each level becomes, last of all.
    tones: np.ndarray | None = None
    lighting: Lighting | None = None
    taps: tuple[Taps, Taps] | None = None
    # Stands in for the page, where rules or dither were painted out.
    retouched: np.ndarray | None = None

    def clean_array(self, page: np.ndarray) -> np.ndarray:
        if self.retouched is not None:
            page = self.retouched
        if self.lighting and self.taps:
            page = cleaning.resample(cleaning.darkness(page, self.lighting), *self.taps)
        return page if self.tones is None else cv2.LUT(page, self.tones)

    def clean_tensor(self, page: Tensor) -> Tensor:
        if self.retouched is not None:
            page = cleaning.upload(self.retouched, page.device, np.uint8)
        if self.lighting and self.taps:
            page = cleaning.resample_torch(cleaning.darkness_torch(page, self.lighting), *self.taps)
        return page if self.tones is None else cleaning.look_up_torch(page, self.tones)


class Preprocessor:
    """Cleans pages, each by itself: nothing is learned from a corpus.

    `auto` evens out the light, crops to the writing and brings it to one size. `paper` is a global
    Otsu threshold. `none` changes nothing. All raise UnusablePageError for a page with no writing.
    With `binarise=False`, `auto` and `paper` leave grey: paper 255, ink below 128.
    """

    def __init__(self, name: str = "auto", binarise: bool = True) -> None:
        self.spec: Spec = {"name": name, "binarise": binarise}
        check_preprocess(self.spec)

    @property
    def identity(self) -> Spec:
        """Everything that the pixels depend on, for cache keys and stored features."""
        return {**self.spec, "version": VERSION}

    def survey(self, grey: np.ndarray) -> Survey:
        """Measure a page, on the CPU. Safe to call from many threads."""
        grey = _checked(grey)
        if self.spec["name"] == "auto":
            return self._survey_writing(grey)
        lighting, doubtful = find_lighting(grey)
        if doubtful:
            require_writing(cleaning.darkness(grey, lighting), lighting.cell)
        if self.spec["name"] == "none":
            return Survey(grey.shape)
        lightest_ink, _ = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
        if is_speckle(grey[::6] <= lightest_ink, grey[1::6] <= lightest_ink):
            raise UnusablePageError("blank")
        paper = max(round(quantile(lighting.paper, 0.5)), lightest_ink + 1)
        return Survey(grey.shape, self._tones(paper - _LEVELS, paper - lightest_ink - 0.5))

    def apply(self, page: Tensor, survey: Survey) -> Tensor:
        """Clean the surveyed page on its own device, without waiting for that device."""
        if page.device.type != "cpu":
            return survey.clean_tensor(page)
        return torch.from_numpy(survey.clean_array(page.contiguous().numpy()))

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        """2-D uint8 -> 2-D uint8."""
        grey = _checked(grey)
        return self.survey(grey).clean_array(grey)

    def __repr__(self) -> str:
        return f"Preprocessor({self.spec['name']!r}, binarise={self.spec['binarise']})"

    def _survey_writing(self, given: np.ndarray) -> Survey:
        grey = without_dither(given)
        lighting, doubtful = find_lighting(grey)
        if (
            doubtful
            and (plain := without_rules(grey, lighting.cell, lighting.inverted)) is not grey
        ):
            grey, (lighting, _) = plain, find_lighting(plain)
        dark = cleaning.darkness(grey, lighting)
        if doubtful:
            require_writing(dark, lighting.cell)
        (rows, columns), threshold = normalise(dark)
        shape, tones = (len(rows.lines), len(columns.lines)), self._tones(_LEVELS, threshold)
        return Survey(shape, tones, lighting, (rows, columns), None if grey is given else grey)

    def _tones(self, darkness: np.ndarray, threshold: float) -> np.ndarray:
        ink = darkness > threshold
        if self.spec["binarise"]:
            return np.where(ink, 0, 255).astype(np.uint8)
        # The faintest darkness is the paper's grain.
        greys = np.interp(darkness / threshold, [0.25, 1, 3], [255, 128, 0])
        return greys.astype(np.uint8)


def _checked(grey: np.ndarray) -> np.ndarray:
    grey = np.ascontiguousarray(grey)
    if grey.ndim != 2 or grey.dtype != np.uint8 or grey.size == 0:
        raise InputError(f"a page must be 2-D uint8 and not empty, not {grey.dtype} {grey.shape}")
    return grey
