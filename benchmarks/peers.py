"""What a careful user would write with scikit-image and OpenCV, on a process for each core."""

import multiprocessing
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np
from PIL import Image
from scipy.special import softmax
from skimage.feature import local_binary_pattern

from benchmarks.measure import CORES
from benchmarks.workloads import binarise
from tests.reference.gabor import kernels
from tests.reference.lbp_family import to_bins

# Seconds after which a peer is not run again.
_PATIENCE = 6
_inherited: dict[str, Any] = {}


def _work_on(index: int) -> np.ndarray:
    return _inherited["function"](_inherited["items"][index])


def on_every_core(
    function: Callable[[Any], np.ndarray], items: Sequence[Any]
) -> tuple[np.ndarray, float]:
    """Results and the best of up to three times. Workers inherit the pages, so no copy counts."""
    _inherited.update(function=function, items=items)
    cv2.setNumThreads(1)
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        times: list[float] = []
        while len(times) < 3 and sum(times) < _PATIENCE:
            start = perf_counter()
            results = pool.map(_work_on, range(len(items)), 1 + len(items) // (32 * CORES))
            times.append(perf_counter() - start)
    return np.array(results), min(times)


@cache
def _uniform_bins(points: int) -> tuple[np.ndarray, int]:
    return to_bins(np.arange(2**points), points, "u2")


def lbp(page: np.ndarray, points: int = 16, radius: int = 4) -> np.ndarray:
    # The plain codes are scikit-image's fastest method; their counts are mapped afterwards.
    codes = local_binary_pattern(page, points, radius)[radius:-radius, radius:-radius]
    counts = np.bincount(codes.astype(np.intp).ravel(), minlength=2**points)
    bins, size = _uniform_bins(points)
    return np.bincount(bins, counts, size) / codes.size


def mlbp(page: np.ndarray) -> np.ndarray:
    gaussian, histograms = softmax(-2 * (np.arange(4) - 1.5) ** 2), []
    for radius in (2, 4, 8, 16):
        page = cv2.sepFilter2D(
            page, -1, gaussian, gaussian, anchor=(1, 1), delta=1e-4, borderType=cv2.BORDER_REPLICATE
        )
        histograms.append(lbp(page, 8, radius))
    return np.concatenate(histograms)


def mlbp_of_file(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        image.draft("L", image.size)
        return mlbp(binarise(np.asarray(image.convert("L"))))


_GABOR_KERNELS = np.array(list(kernels()), np.float32)
_uniform_bins(8), _uniform_bins(16)


def gabor(page: np.ndarray) -> np.ndarray:
    ink, statistics = (255 - page) / np.float32(255), []
    for pair in _GABOR_KERNELS:
        real, imaginary = (cv2.filter2D(ink, -1, k, borderType=cv2.BORDER_CONSTANT) for k in pair)
        mean, deviation = cv2.meanStdDev(cv2.magnitude(real, imaginary))
        statistics.append((mean.item(), deviation.item() ** 2))
    return np.transpose(statistics).ravel()
