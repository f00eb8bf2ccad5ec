"""Finding pages that are copies of one another: re-saved, rescaled, shifted or scanned again.

Short codes shortlist pairs by matrix products. A pair is then aligned, and must agree wherever
there is ink: two people's copies of one printed form agree only on the print.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from hwgender_torch.data.fingerprint import SIDE
from hwgender_torch.sharing import IN_SWEEP

CODE_SIDE = 16
MIN_LIKENESS = 0.6
SHARED_DIRECTIONS = 16
MAX_DISAGREEMENT = 0.2
# Candidates are verified best first, until this many have failed or passed.
MAX_MISSES = 2
MAX_COPIES = 16
BLOCK_ROWS = 256


@IN_SWEEP.by_content
def find_duplicates(
    fingerprints: Sequence[bytes], others: Sequence[bytes] | None = None
) -> list[tuple[int, int]]:
    """Sorted pairs (i, j): i < j within `fingerprints`, or j an index into `others`.

    A page is paired with at most MAX_COPIES others.
    """
    targets = fingerprints if others is None else others
    pairs = []
    for i, candidates in _shortlists(fingerprints, others):
        misses = 0
        for j in candidates:
            if _disagreement(fingerprints[i], targets[j]) <= MAX_DISAGREEMENT:
                pairs.append((i, j))
            elif (misses := misses + 1) == MAX_MISSES:
                break
    return sorted(pairs)


def _image(fingerprint: bytes) -> np.ndarray:
    # The root keeps faint handwriting from being outweighed by black print.
    return np.sqrt(np.frombuffer(fingerprint, np.uint8).reshape(SIDE, SIDE) + np.float32(8))


def _detail(image: np.ndarray, width: int) -> np.ndarray:
    """What varies along the lines. The lines themselves, written or ruled, are on every page."""
    return image - cv2.blur(image, (width, 1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)


def _codes(fingerprints: Sequence[bytes]) -> np.ndarray:
    codes = np.empty((len(fingerprints), CODE_SIDE**2), np.float32)
    for code, fingerprint in zip(codes, fingerprints, strict=True):
        small = cv2.resize(_image(fingerprint), (CODE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
        code[:] = _detail(small, 3).ravel()
    return codes


def _own_parts(codes: np.ndarray) -> np.ndarray:
    """The codes less their principal directions, which hold a shared form and its slight turns."""
    _, directions = np.linalg.eigh(codes.T @ codes)
    return _unit(codes @ directions[:, : CODE_SIDE**2 - min(SHARED_DIRECTIONS, len(codes) // 4)])


def _shortlists(
    fingerprints: Sequence[bytes], others: Sequence[bytes] | None
) -> Iterator[tuple[int, list[int]]]:
    """Each page that has look-alikes, with their indices, the likeliest copy first."""
    count = len(fingerprints)
    codes = _unit(_codes([*fingerprints, *(() if others is None else others)]))
    own = _own_parts(codes)
    for top in range(0, count, BLOCK_ROWS):
        first, offset = (top, top) if others is None else (count, 0)
        alike = codes[top : min(top + BLOCK_ROWS, count)] @ codes[first:].T >= MIN_LIKENESS
        if others is None:
            alike[np.tril_indices(len(alike))] = False
        rows = np.flatnonzero(alike.any(axis=1))
        for row, ranks in zip(rows, -own[top + rows] @ own[first:].T, strict=True):
            found = np.flatnonzero(alike[row])
            if len(found) > MAX_COPIES:
                found = found[np.argpartition(ranks[found], MAX_COPIES)[:MAX_COPIES]]
            yield top + int(row), (offset + found[np.argsort(ranks[found])]).tolist()


def _disagreement(first: bytes, second: bytes) -> float:
    """One minus the local correlation of two aligned thumbnails, where it is nearly worst."""
    if first == second:
        return 0.0
    fixed, moving = _image(first), _image(second)
    try:
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-3
        unmoved = np.eye(2, 3, dtype=np.float32)
        _, warp = cv2.findTransformECC(fixed, moving, unmoved, cv2.MOTION_AFFINE, stop)
    except cv2.error:  # OpenCV's way to say that they do not align.
        return 1.0
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(moving, warp, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    a, b = (_unit(_detail(image, 7).ravel()).reshape(SIDE, SIDE) for image in (fixed, moved))
    energy, error = cv2.blur(a * a + b * b, (9, 9)), cv2.blur((a - b) ** 2, (9, 9))
    # The added energy keeps bare paper from counting.
    return float(np.quantile(error / (energy + 0.1 * energy.mean() + 1e-12), 0.98))
