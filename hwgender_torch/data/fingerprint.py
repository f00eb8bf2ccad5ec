"""A thumbnail of where a page's ink lies, for finding duplicates. Far too coarse to read."""

import cv2
import numpy as np

VERSION = 0
SIDE = 64
SIZE = SIDE * SIDE


def fingerprint(grey: np.ndarray) -> bytes:
    return cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).tobytes()
