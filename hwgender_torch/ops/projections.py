"""How strongly ink falls into parallel bands, as lines of writing do."""

import numpy as np

from hwgender_torch.ops.runtime.jit import kernel


def ink_points(row: np.ndarray, start: np.ndarray, end: np.ndarray, count: int) -> np.ndarray:
    """x and y of `count` pixels, evenly spread over the ink of these runs."""
    passed = (end - start).cumsum()
    wanted = np.arange(count) * passed[-1] // count
    runs = passed.searchsorted(wanted, "right")
    return np.array([end[runs] + wanted - passed[runs], row[runs]], np.float32)


def banding(x: np.ndarray, y: np.ndarray, degrees: np.ndarray, band: float) -> np.ndarray:
    """For each direction, how much the numbers of points in nearby bands along it differ."""
    counts = np.zeros((len(degrees), 2 * int((x + y).max() / band) + 8), np.int32)
    angles = np.radians(degrees)
    across, down = -np.sin(angles) / band, np.cos(angles) / band
    _count_bands(x.copy(), y.copy(), across, down, np.empty(len(x), np.int32), counts)
    return np.square(counts[:, 2:] - counts[:, :-2]).sum(axis=1)


@kernel
def _count_bands(
    x: np.ndarray,
    y: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    bands: np.ndarray,
    counts: np.ndarray,
) -> None:
    middle, quarter = counts.shape[1] // 2, len(x) // 4
    for k in range(len(counts)):
        for i in range(len(x)):
            bands[i] = np.int32(x[i] * across[k] + y[i] * down[k] + middle)
        # Neighbouring points share a band, and one after the other they would wait for its count.
        for i in range(quarter):
            for part in range(4):
                counts[k, np.uint32(bands[np.uint64(part * quarter + i)])] += 1
        for i in range(4 * quarter, len(x)):
            counts[k, bands[i]] += 1
