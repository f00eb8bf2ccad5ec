"""The LBP family in plain float64 NumPy, straight from the definitions."""

import math

import numpy as np
from scipy import ndimage

# Float interpolation misses exact ties by about 1e-13.
TIE = 1e-7
SQUARE = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


def sample(page, points, radius):
    """(P, h, w) neighbours and (h, w) centres of the pixels that count."""
    margin = math.ceil(radius or 1)
    rows, columns = np.mgrid[margin : page.shape[0] - margin, margin : page.shape[1] - margin]
    angles = 2 * np.pi * np.arange(points) / points
    offsets = (
        zip(-radius * np.sin(angles), radius * np.cos(angles), strict=True) if radius else SQUARE
    )
    page = page.astype(float)
    neighbours = [
        ndimage.map_coordinates(page, [rows + down, columns + right], order=1, mode="nearest")
        for down, right in offsets
    ]
    return np.array(neighbours), page[rows, columns]


def pack(bits):
    return sum(plane.astype(np.int64) << place for place, plane in enumerate(bits))


def _turns(code, points):
    text = f"{code:0{points}b}"
    return [int(text[shift:] + text[:shift], 2) for shift in range(points)]


def to_bins(codes, points, mapping):
    """The bin of each code, and the number of bins."""
    if mapping == "none":
        return codes, 2**points
    if mapping == "ri":
        smallest = [min(_turns(code, points)) for code in range(2**points)]
        distinct = sorted(set(smallest))
        return np.searchsorted(distinct, np.array(smallest)[codes]), len(distinct)
    uniform = sorted({turn for ones in range(points + 1) for turn in _turns(2**ones - 1, points)})
    size = len(uniform) + 1 if mapping == "u2" else points + 2
    table = {
        code: index if mapping == "u2" else code.bit_count() for index, code in enumerate(uniform)
    }
    return np.vectorize(lambda code: table.get(code, size - 1))(codes), size


def cells(shape, grid, whole):
    areas = [np.s_[:, :]] if grid is None or whole else []
    if grid is not None:
        height, width = shape[0] // grid[0], shape[1] // grid[1]
        for row, column in np.ndindex(*grid):
            areas.append(
                np.s_[row * height : (row + 1) * height, column * width : (column + 1) * width]
            )
    return areas


def histograms(bins, size, grid, whole, weights=None):
    """(cells, size)."""
    weights = np.ones(bins.shape) if weights is None else weights
    sums = np.array(
        [
            np.bincount(bins[a].ravel(), weights[a].ravel(), size)
            for a in cells(bins.shape, grid, whole)
        ]
    )
    mass = sums.sum(1, keepdims=True)
    return np.divide(sums, mass, out=np.zeros_like(sums), where=mass > TIE)


def lbp(page, points=16, radius=4, mapping="u2", grid=None, whole=False):
    neighbours, centre = sample(page, points, radius)
    return histograms(*to_bins(pack(neighbours - centre >= -TIE), points, mapping), grid, whole)


def clbp(page, points=8, radius=2, mapping="u2", centre=None, grid=None, whole=False):
    neighbours, centres = sample(page, points, radius)
    d, light = neighbours - centres, (centres >= page.mean()).astype(int)
    parts = [to_bins(pack(b), points, mapping) for b in (d >= -TIE, abs(d) >= abs(d).mean() - TIE)]
    if centre == "joint":
        parts = [(bins + size * light, 2 * size) for bins, size in parts]
    if centre == "apart":
        parts.append((light, 2))
    return np.hstack([histograms(*part, grid, whole) for part in parts])


def ltp(page, points=8, radius=None, threshold=0.5, mapping="none", grid=None, whole=False):
    neighbours, centre = sample(page, points, radius)
    d = neighbours - centre
    planes = (d >= threshold - TIE, d <= TIE - threshold)
    return np.hstack([histograms(*to_bins(pack(b), points, mapping), grid, whole) for b in planes])


def rlbp(page, points=8, radius=4, mapping="u2", grid=None, whole=False):
    neighbours, centre = sample(page, points, radius)
    d = neighbours - centre
    dominant = (abs(d) >= abs(d).max(0) - TIE).argmax(0)
    codes = sum((d[p] >= -TIE).astype(np.int64) << ((p - dominant) % points) for p in range(points))
    return histograms(*to_bins(codes, points, mapping), grid, whole)


def lbpv(page, points=16, radius=4, mapping="u2", grid=None, whole=False):
    neighbours, centre = sample(page, points, radius)
    bins, size = to_bins(pack(neighbours - centre >= -TIE), points, mapping)
    return histograms(bins, size, grid, whole, neighbours.var(0))


def lcp(page, points=8, radius=2, grid=None, whole=False):
    neighbours, centre = sample(page, points, radius)
    classes, _ = to_bins(pack(neighbours - centre >= -TIE), points, "riu2")
    rows = []
    for area in cells(centre.shape, grid, whole):
        for ones in range(points + 1):
            members = classes[area] == ones
            design = np.stack([plane[area][members] for plane in neighbours], axis=1)
            weights = np.zeros(points)
            if members.sum() >= points and abs(design).max() > TIE:
                weights = np.linalg.lstsq(design, centre[area][members], rcond=1e-10)[0]
            rows.append([*abs(np.fft.fft(weights)), members.mean()])
    return np.reshape(rows, (-1, (points + 1) ** 2))


def smooth(page, sigma):
    size = math.ceil(6 * sigma + 1)
    x = np.arange(size) - (size - 1) / 2
    gaussian = np.exp(-(x[:, None] ** 2 + x**2) / (2 * sigma**2))
    padded = np.pad(page.astype(float), ((size - 1) // 2, size // 2), mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size))
    return np.floor((windows * gaussian).sum((2, 3)) / gaussian.sum() + 0.5 + TIE).astype(np.uint8)


def mlbp(page, points=8, radii=(2, 4, 8, 16), sigma=0.5, mapping="u2", grid=None, whole=False):
    parts = []
    for radius in radii:
        page = smooth(page, sigma) if sigma else page
        parts.append(lbp(page, points, radius, mapping, grid, whole))
    return np.hstack(parts)
