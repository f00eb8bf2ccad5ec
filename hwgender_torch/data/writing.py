"""Measuring the writing on an evenly lit page: its size, its extent and its threshold."""

import cv2
import numpy as np

from hwgender_torch.data.lighting import histogram
from hwgender_torch.errors import UnusablePageError
from hwgender_torch.ops.cleaning import Taps, gaussian_taps

SPACING = 22.0
ZOOMS = (1 / 8, 4.0)
BLUR = 1.1
MARGIN = 32
MIN_STROKES = 2


def otsu(counts: np.ndarray) -> int:
    """The last level of the lower class, from a histogram."""
    below, mass = counts.cumsum(), (counts * np.arange(256)).cumsum()
    pairs = below * (below[-1] - below)
    return int(np.argmax((mass * below[-1] - mass[-1] * below) ** 2 / np.maximum(pairs, 1)))


def stroke_spacing(ink: np.ndarray, row_step: float) -> float:
    starts = np.flatnonzero(ink[:, 1:] > ink[:, :-1])
    gaps = np.diff(starts)[np.diff(starts // max(1, ink.shape[1] - 1)) == 0]
    if len(gaps) < 4:
        raise UnusablePageError("too little ink")
    gaps.sort()
    spacing = float(gaps[len(gaps) // 4 : 3 * len(gaps) // 4].mean())
    if len(gaps) * row_step < MIN_STROKES * spacing:
        raise UnusablePageError("too little ink")
    return spacing


def extent(ink: np.ndarray, axis: int) -> tuple[float, float]:
    below = cv2.reduce(ink, 1 - axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel().cumsum()
    tail = np.linspace(0.001, 0.01, 10) * below[-1]
    return np.searchsorted(below, tail).mean(), np.searchsorted(below, below[-1] - tail).mean()


def zoom_taps(length: int, span: tuple[float, float], zoom: float) -> Taps:
    count = round((span[1] - span[0]) * zoom) + 2 * MARGIN
    centres = sum(span) / 2 + (np.arange(count) - (count - 1) / 2) / zoom
    return gaussian_taps(length, centres, max((BLUR / zoom) ** 2 - 0.16, 0.25) ** 0.5)


def find_ink(dark: np.ndarray) -> np.ndarray:
    return cv2.threshold(dark, otsu(histogram(dark[::4])), 1, cv2.THRESH_BINARY)[1]
