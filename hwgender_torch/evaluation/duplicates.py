"""Finding pages that are copies of one another."""

from collections.abc import Sequence

import cv2
import numpy as np

from hwgender_torch.data.fingerprint import SIDE


def _codes(fingerprints: Sequence[bytes]) -> np.ndarray:
    codes = np.zeros((len(fingerprints), SIDE * SIDE), np.float32)
    for code, content in zip(codes, fingerprints, strict=True):
        image = np.frombuffer(content, np.uint8).reshape(SIDE, SIDE).astype(np.float32)
        code[:] = (image - cv2.blur(image, (9, 1))).ravel()
    return codes / np.maximum(np.linalg.norm(codes, axis=1, keepdims=True), 1e-6)


def find_duplicates(
    fingerprints: Sequence[bytes], others: Sequence[bytes] | None = None
) -> list[tuple[int, int]]:
    codes = _codes(fingerprints)
    alike = codes @ (codes if others is None else _codes(others)).T > 0.6
    return [(i, j) for i, j in np.argwhere(alike).tolist() if others is not None or i < j]
