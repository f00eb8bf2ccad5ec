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
    _count_bands(x.copy(), y.copy(), -np.sin(angles) / band, np.cos(angles) / band, counts)
    return np.square(counts[:, 2:] - counts[:, :-2]).sum(axis=1)


@kernel
def _count_bands(
    x: np.ndarray, y: np.ndarray, across: np.ndarray, down: np.ndarray, counts: np.ndarray
) -> None:
    middle = counts.shape[1] // 2
    # Neighbouring points share a band, so with the loops the other way round they would wait.
    for i in range(len(x)):
        for k in range(len(counts)):
            counts[k, np.uint32(x[i] * across[k] + y[i] * down[k] + middle)] += 1
