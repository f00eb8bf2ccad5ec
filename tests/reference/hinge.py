"""The Hinge from its definition, on contours traced in plain Python."""

import math

import numpy as np


def contours(page):
    """Lists of (x, y): walk the cracks between ink and paper, with the ink on the left."""
    ink = np.pad(page < 128, 1)
    walked, found = set(), []
    for y, crack in np.argwhere(ink[:, 1:] != ink[:, :-1]).tolist():
        # Down the ink's west side, or up its east side.
        state = (crack + 1, y, 0, 1) if ink[y, crack + 1] else (crack, y, 0, -1)
        points = []
        while state not in walked:
            walked.add(state)
            x, y, dx, dy = state
            if points[-1:] != [(x - 1, y - 1)]:
                points.append((x - 1, y - 1))
            if ink[y + dy + dx, x + dx - dy]:
                state = (x + dx - dy, y + dy + dx, -dy, dx)
            elif ink[y + dy, x + dx]:
                state = (x + dx, y + dy, dx, dy)
            else:
                state = (x, y, dy, -dx)
        if points:
            found.append(points[:-1] if len(points) > 1 and points[0] == points[-1] else points)
    return found


def direction(start, end, directions):
    degrees = math.degrees(math.atan2(start[1] - end[1], end[0] - start[0]))
    return math.floor(round(degrees * directions / 360 + 0.5, 6)) % directions


def hinge(page, legs=(3, 6, 12, 24), directions=16):
    counts = np.zeros((len(legs), directions, directions))
    for points in contours(page):
        for count, leg in zip(counts, legs, strict=True):
            for index, point in enumerate(points if len(points) > 2 * leg else []):
                ends = points[(index + leg) % len(points)], points[index - leg]
                if point not in ends:
                    count[tuple(direction(point, end, directions) for end in ends)] += 1
    return np.concatenate([count.ravel() / max(count.sum(), 1) for count in counts])
