"""The pages that descriptors are timed on."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.measure import CORES
from hwgender_torch.data.decode import read_page
from hwgender_torch.data.demo import draw_page
from hwgender_torch.data.files import find_files

A4_300_DPI = (3508, 2480)
CROP = (64, 256)


def source_files(root: Path | None, scratch: Path, count: int) -> list[Path]:
    """`count` image files, spread evenly over a folder of real pages, or else synthetic."""
    if root is not None:
        files = find_files(root)
        return [root / file.name for file in files[:: max(1, len(files) // count)][:count]]
    paths = [scratch / f"{seed}.jpg" for seed in range(count)]
    drawn = [draw_page(seed, 1000, 1500) for seed in range(min(count, 16))]
    for seed, path in enumerate(paths):
        cv2.imwrite(str(path), np.roll(drawn[seed % len(drawn)], seed, axis=1))
    return paths


def binarise(page: np.ndarray) -> np.ndarray:
    return cv2.threshold(page, 0, 255, cv2.THRESH_OTSU)[1]


def a4(page: np.ndarray, zoom: int) -> np.ndarray:
    """A sheet covered with copies of a page, at 300 dpi times `zoom`."""
    height, width = A4_300_DPI
    sheet = np.tile(page, (height // page.shape[0] + 1, width // page.shape[1] + 1))
    return binarise(cv2.resize(sheet[:height, :width], None, fx=zoom, fy=zoom))


def word_crops(pages: list[np.ndarray]) -> list[np.ndarray]:
    height, width = CROP
    crops = [
        page[top : top + height, left : left + width].copy()
        for page in pages
        for top in range(0, page.shape[0] - height, height)
        for left in range(0, page.shape[1] - width, width)
    ]
    return [crop for crop in crops if (crop < 128).mean() > 0.03]


def grainy(page: np.ndarray) -> np.ndarray:
    """Grey paper with sensor noise: no stretch of it can be skipped."""
    noise = np.random.default_rng(0).normal(0, 2, page.shape)
    return (0.85 * page + 10 + noise).clip(0, 255).astype(np.uint8)


def ruled(page: np.ndarray) -> np.ndarray:
    page = page.copy()
    page[::64] = page[1::64] = 0
    return page


def workloads(files: list[Path]) -> dict[str, list[np.ndarray]]:
    grey = [read_page(file) for file in files]
    binary = [binarise(page) for page in grey]
    return {
        "binarised": binary,
        "grey": grey,
        "grainy": [grainy(page) for page in grey],
        "ruled": [ruled(page) for page in binary],
        "8.7 MP": [a4(page, 1) for page in grey[:CORES]],
        "35 MP": [a4(page, 2) for page in grey[:CORES]],
        "word crops": word_crops(binary),
    }
