"""COLD from its definition. Only the polygon simplification is shared with the product."""

import math

import cv2
import numpy as np

from tests.reference.hinge import contours, direction


def cold(page, steps=(1, 2, 3, 4), tolerance=1.5, directions=12, rings=7, span=(5, 50)):
    counts = np.zeros((len(steps), rings, directions))
    for points in contours(page):
        vertices = cv2.approxPolyDP(np.array(points, np.int32), tolerance, True)[:, 0].tolist()
        for count, step in zip(counts, steps, strict=True):
            for index, start in enumerate(vertices if len(vertices) > step else []):
                end = vertices[(index + step) % len(vertices)]
                if start != end:
                    place = math.log(math.dist(start, end) / span[0], span[1] / span[0])
                    ring = min(max(1 + math.floor(round(place * (rings - 2), 9)), 0), rings - 1)
                    count[ring, direction(start, end, directions)] += 1
    return np.concatenate([count.ravel() / max(count.sum(), 1) for count in counts])
