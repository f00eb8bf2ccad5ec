"""From a decoded page to the page that descriptors see."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from hwgender_torch.data import writing
from hwgender_torch.data.lighting import find_lighting, histogram
from hwgender_torch.data.rules import check_preprocess
from hwgender_torch.ops import cleaning
from hwgender_torch.ops.cleaning import Lighting, Taps
from hwgender_torch.rules import Spec

# Raise it whenever the pixels change: it retires cached features.
VERSION = 0


@dataclass(frozen=True)
class Survey:
    shape: tuple[int, int]
    tones: np.ndarray | None = None
    lighting: Lighting | None = None
    taps: tuple[Taps, Taps] | None = None


class Preprocessor:
    def __init__(self, name: str = "auto", binarise: bool = True) -> None:
        self.spec: Spec = {"name": name, "binarise": binarise}
        check_preprocess(self.spec)

    @property
    def identity(self) -> Spec:
        return {**self.spec, "version": VERSION}

    def survey(self, grey: np.ndarray) -> Survey:
        grey = np.ascontiguousarray(grey)
        lighting = find_lighting(grey)
        dark = cleaning.darkness(grey, lighting)
        ink = writing.find_ink(dark)
        spacing = writing.stroke_spacing(ink[::2], 2)
        if self.spec["name"] == "none":
            return Survey(grey.shape)
        if self.spec["name"] == "paper":
            return Survey(grey.shape, self._tones(histogram(grey)[::-1])[::-1].copy())
        zoom = float(np.clip(writing.SPACING / spacing, *writing.ZOOMS))
        rows, columns = (
            writing.zoom_taps(grey.shape[axis], writing.extent(ink, axis), zoom) for axis in (0, 1)
        )
        sample = cleaning.resample(dark, Taps(*(a[::4].copy() for a in rows)), columns)
        shape = len(rows.lines), len(columns.lines)
        return Survey(shape, self._tones(histogram(sample)), lighting, (rows, columns))

    def _tones(self, counts: np.ndarray) -> np.ndarray:
        levels, threshold = np.arange(256), writing.otsu(counts)
        if self.spec["binarise"]:
            return np.where(levels > threshold, 0, 255).astype(np.uint8)
        knots = [0, threshold + 0.5, 2 * threshold + 1]
        return np.rint(np.interp(levels, knots, [255, 127.5, 0])).astype(np.uint8)

    def apply(self, page: Tensor, survey: Survey) -> Tensor:
        if page.device.type == "cpu":
            return torch.from_numpy(self._clean(page.contiguous().numpy(), survey))
        if survey.lighting and survey.taps:
            page = cleaning.darkness_torch(page, survey.lighting)
            page = cleaning.resample_torch(page, *survey.taps)
        return page if survey.tones is None else cleaning.look_up_torch(page, survey.tones)

    def _clean(self, grey: np.ndarray, survey: Survey) -> np.ndarray:
        if survey.lighting and survey.taps:
            grey = cleaning.resample(cleaning.darkness(grey, survey.lighting), *survey.taps)
        return grey if survey.tones is None else cv2.LUT(grey, survey.tones)

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        grey = np.ascontiguousarray(grey)
        return self._clean(grey, self.survey(grey))
