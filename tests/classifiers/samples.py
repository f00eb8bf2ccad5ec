import numpy as np


def blobs(rows, features=4, classes=2, gap=2.0, seed=0):
    """Unit Gaussians: class 0 at the origin, class k moved by `gap` along axis k - 1."""
    y = np.arange(rows) % classes
    centres = gap * np.eye(classes, features, k=-1)
    return centres[y] + np.random.default_rng(seed).normal(size=(rows, features)), y
