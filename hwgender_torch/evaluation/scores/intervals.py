"""95% intervals and paired tests. What varies is whole units, such as writers, never single rows.

Every score here is a mean of rows. With `classes` it is the mean of each class's mean, which makes
accuracy balanced. Its variance comes from leaving out one unit at a time: the jackknife.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit
from scipy.stats import rankdata

LEVEL = 0.05
# Under cross-validation two units each train the model that scores the other, so luck that they
# share counts twice, and the jackknife sees it once. Near chance that can double the variance.
_CROSS_VALIDATED_VARIANCE = 2


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    note: str = ""


class _Sample:
    """How the scored rows fall into units and classes."""

    def __init__(self, units: np.ndarray, classes: np.ndarray | None, repeats: float) -> None:
        self.unit = np.unique(units, return_inverse=True)[1]
        self.kind = np.unique(0 * units if classes is None else classes, return_inverse=True)[1]
        self.sizes = self._sums(np.ones(len(units)))
        self.totals = self.sizes.sum(axis=0)
        self.weights = 1 / (len(self.totals) * self.totals[self.kind])
        self.is_measurable = bool((self.sizes < self.totals).all())
        # As many independent pages, or units, of equal weight would tell as much.
        self.pages = 1 / (repeats * np.sum(self.weights**2))
        self.units = 1 / np.sum(np.bincount(self.unit, self.weights) ** 2)
        # Welch's degrees of freedom, which the class with the fewest units dominates.
        self.shares = shares = np.sum((self.sizes / self.totals) ** 2, axis=0)
        welch = shares.sum() ** 2 / np.sum(shares**2 / np.maximum(1 / shares - 1, 1))
        self.freedom = max(min(welch, self.units - 1), 1)
        self.t = float(stdtrit(self.freedom, 1 - LEVEL / 2))

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """(units, classes)."""
        units, kinds = self.unit.max() + 1, self.kind.max() + 1
        return np.bincount(self.unit * kinds + self.kind, values, units * kinds).reshape(-1, kinds)

    def mean(self, values: np.ndarray) -> float:
        return float(np.mean(np.bincount(self.kind, values) / self.totals))

    def shifts(self, values: np.ndarray) -> np.ndarray:
        """How far the mean falls without each unit."""
        sums = self._sums(values)
        excess = sums - self.sizes * sums.sum(axis=0) / self.totals
        return np.mean(excess / np.maximum(self.totals - self.sizes, 1), axis=1)

    def least_variance(self, correct: np.ndarray, repeats: float) -> float:
        """That of independent pages. A small class can be all wrong by luck, so each class is
        given one more unit right and one more wrong."""
        rates = np.bincount(self.kind, correct) / self.totals
        rates = (rates + self.shares) / (1 + 2 * self.shares)
        return float(repeats * np.mean(rates * (1 - rates) / self.totals) / len(rates))

    def wilson(self, value: float, shifts: np.ndarray, least: float = math.inf) -> Estimate:
        """Wilson's interval for as many independent pages as would give the same variance."""
        if not self.is_measurable:
            return Estimate(value, 0.0, 1.0)
        spread, t = value * (1 - value), self.t
        variance = max(_variance(shifts), min(least, spread / self.pages))
        # All right or all wrong shows no variance: assume then that a unit's pages go together.
        size = spread / variance if spread > 0 else self.units
        shrink = 1 + t**2 / size
        centre = (value + t**2 / (2 * size)) / shrink
        half = t * math.sqrt(spread / size + (t / (2 * size)) ** 2) / shrink
        low, high = np.clip([centre - half, centre + half], [0, value], [value, 1]).tolist()
        return Estimate(value, low, high)


def _variance(shifts: np.ndarray) -> float:
    return float(np.var(shifts) * (len(shifts) - 1))


def estimate_accuracy(
    correct: np.ndarray, units: np.ndarray, repeats: float = 1, classes: np.ndarray | None = None
) -> Estimate:
    sample = _Sample(units, classes, repeats)
    least = sample.least_variance(correct, repeats)
    return sample.wilson(sample.mean(correct), sample.shifts(correct), least)


def estimate_auc(
    truth: np.ndarray, probabilities: np.ndarray, units: np.ndarray, repeats: float = 1
) -> Estimate | None:
    """The mean AUC of each class against the rest. None with only one class present."""
    present = np.unique(truth)
    if len(present) < 2:
        return None
    areas, shifts, samples = [], [], []
    # With two classes one is enough, and 1 - p would round the other's small values into ties.
    for code in present[1:] if probabilities.shape[1] == 2 else present:
        samples.append(sample := _Sample(units, truth == code, repeats))
        placements = _placements(truth == code, probabilities[:, code])
        areas.append(sample.mean(placements))
        # Each side's mean is the whole AUC, so a unit's effects on the two add up.
        shifts.append(2 * sample.shifts(placements))
    smallest = min(samples, key=lambda sample: (sample.is_measurable, sample.units))
    return smallest.wilson(float(np.mean(areas)), np.mean(shifts, axis=0))


def _placements(is_member: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row, the share of the other side that it is rightly ordered with (DeLong)."""
    below = rankdata(scores)
    for side in (is_member, ~is_member):
        below[side] = (below[side] - rankdata(scores[side])) / np.sum(~side)
    return np.where(is_member, below, 1 - below)


def estimate_difference(
    gains: np.ndarray,
    units: np.ndarray,
    repeats: float = 1,
    classes: np.ndarray | None = None,
    has_folds: bool = False,
) -> tuple[Estimate, float]:
    """The difference and its two-sided p-value, not corrected for other comparisons.

    `gains` is 1 on rows that only the first run got right, -1 for the second, else 0.
    """
    sample = _Sample(units, classes, repeats)
    difference = sample.mean(gains)
    if not sample.is_measurable:
        return Estimate(difference, -1.0, 1.0), 1.0
    of_pages = repeats * np.sum((sample.weights * (gains - difference)) ** 2)
    variance = max(_variance(sample.shifts(gains)), of_pages)
    factor = _CROSS_VALIDATED_VARIANCE if has_folds else 1
    half = sample.t * math.sqrt(factor * variance)
    # McNemar's variance, by unit. A few units that all agree show no spread, yet prove little.
    if_equal = np.sum(np.bincount(sample.unit, sample.weights * gains) ** 2)
    distance = abs(difference) / math.sqrt(factor * max(variance, if_equal)) if difference else 0
    estimate = Estimate(difference, max(difference - half, -1.0), min(difference + half, 1.0))
    return estimate, float(2 * stdtr(sample.freedom, -distance))


def holm(p_values: np.ndarray, tests: int) -> np.ndarray:
    """Holm's correction for some of `tests` p-values. The rest count as 1, which is safe."""
    order = np.argsort(p_values)
    rising = np.maximum.accumulate(p_values[order] * (tests - np.arange(len(order))))
    return np.minimum(rising, 1)[np.argsort(order)]
