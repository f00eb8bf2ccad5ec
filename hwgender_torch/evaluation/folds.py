"""Dealing units into stratified folds."""

import numpy as np


def deal_folds(counts: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each unit, given its pages of each class as (units, classes).

    scikit-learn's StratifiedGroupKFold sorts the groups after shuffling them, so with groups of
    different sizes every repeat gets nearly the same folds.
    """
    shares = counts / counts.sum(axis=0)
    # Roughly the largest first, since small units even out the folds best at the end.
    order = np.argsort(-shares.max(axis=1) * rng.uniform(0.25, 1, len(shares)))
    # A unit joins the fold with the least of its classes; of equal folds, the smallest.
    weights = shares + 1e-6 * shares.sum(axis=1, keepdims=True)
    loads = np.zeros((folds, shares.shape[1]))
    dealt = np.empty(len(shares), int)
    for unit in order:
        dealt[unit] = fold = (loads @ weights[unit]).argmin()
        loads[fold] += shares[unit]
    return dealt
