"""Whether a page is like those that a model was trained on.

Its `distance` is the log of a Mahalanobis distance from them. Its `uprightness` is how much that
grows if the page is turned upside down: much for the training script, and nothing for another.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hwgender_torch.classifiers.decision import Arrays, signed_roots
from hwgender_torch.evaluation.look import turned
from hwgender_torch.sharing import IN_SWEEP
from hwgender_torch.status import OK, TOO_LITTLE_TEXT, UNFAMILIAR, UPSIDE_DOWN

# The share of held-out writers' pages that each of the two limits may refuse, at most.
REFUSED_SHARE = 0.02
# Those are a few odd hands, so where uprightness tells scripts apart, the limits are never nearer
# than these multiples of the usual uprightness and distance.
LEAST_UPRIGHT, FURTHEST = 0.3, 2.0
# Few writers show less than the whole range: a limit lies further out by this over their number.
FEW_WRITERS = 12
# A page needs this share of the text on the shortest training pages.
MIN_TEXT_SHARE, SHORTEST = 0.5, 0.02
# A corpus tells which way is up if it has this many pages, and they are usually this upright.
MIN_PAGES, MIN_UPRIGHTNESS = 20, 0.15
_FOLDS, _SHRINKAGE, _MAX_AXES, _MAX_FITTED_PAGES = 5, 0.1, 128, 2000


@dataclass(frozen=True, eq=False)
class Familiarity:
    """With no arrays, as from release 0.2.0, every page is familiar."""

    arrays: Arrays = field(default_factory=dict)

    @classmethod
    def of(cls, rows: np.ndarray, writers: np.ndarray, are_looks: bool = True) -> "Familiarity":
        """From the training pages' looks or, where the pages are gone, from their features."""
        step = -(-len(rows) // _MAX_FITTED_PAGES) or 1
        rows, writers = rows[::step], np.unique(writers[::step], return_inverse=True)[1]
        if len(rows) == 0 or writers.max() < 2:
            return cls()
        values = _roots(rows, are_looks)
        distance, uprightness = _held_out(values, writers % _FOLDS, are_looks)
        count = writers.max() + 1
        limits = {"max_distance": _limit(distance, count)}
        if are_looks:
            usual = limits["usual_uprightness"] = float(np.median(uprightness))
            limits["min_uprightness"] = min(-_limit(-uprightness, count), LEAST_UPRIGHT * usual)
            if limits["min_uprightness"] > 0:
                far = np.median(distance) + np.log(FURTHEST)
                limits["max_distance"] = max(limits["max_distance"], far)
            limits["min_strokes"] = MIN_TEXT_SHARE * float(np.quantile(rows[:, -1], SHORTEST))
        return cls(_fit(values) | {name: np.array([value]) for name, value in limits.items()})

    @property
    def reads_looks(self) -> bool:
        return "min_strokes" in self.arrays

    def statuses(self, rows: np.ndarray, any_script: bool = False) -> np.ndarray:
        """`ok`, or why the page should get no class. `any_script` asks only for enough text."""
        found, limits = np.full(len(rows), OK, object), self.arrays
        if limits and not any_script:
            values = _roots(rows, self.reads_looks)
            distance, uprightness = _scores(values, limits, self.reads_looks)
            found[distance > limits["max_distance"]] = UNFAMILIAR
            if self.reads_looks:
                found[uprightness < limits["min_uprightness"]] = UNFAMILIAR
                found[_is_turned(distance, uprightness, limits)] = UPSIDE_DOWN
        if self.reads_looks:
            found[rows[:, -1] < limits["min_strokes"]] = TOO_LITTLE_TEXT
        return found


def upside_down(looks: np.ndarray) -> np.ndarray:
    """Which pages are the other way up from the rest of their corpus. No label is used."""
    if len(looks) < MIN_PAGES:
        return np.zeros(len(looks), bool)
    # In runs, since neighbouring files often share a writer.
    folds = np.arange(len(looks)) * _FOLDS // len(looks)
    distance, uprightness = _held_out(_roots(looks, True), folds, True)
    limits = {
        "max_distance": np.median(distance) + np.log(FURTHEST),
        "usual_uprightness": np.median(uprightness),
    }
    return _is_turned(distance, uprightness, limits)


def _limit(scores: np.ndarray, writers: int) -> Any:
    usual, rare = np.quantile(scores, [0.5, 1 - REFUSED_SHARE])
    return usual + (1 + FEW_WRITERS / writers) * (rare - usual)


def _is_turned(distance: np.ndarray, uprightness: np.ndarray, limits: Arrays) -> np.ndarray:
    usual, fits_turned = (
        limits["usual_uprightness"],
        distance + uprightness <= limits["max_distance"],
    )
    return (usual > MIN_UPRIGHTNESS) & (uprightness < -usual / 2) & fits_turned


def _roots(rows: np.ndarray, are_looks: bool) -> np.ndarray:
    values = rows[:, :-1] if are_looks else rows
    return signed_roots(values.astype(float))


@IN_SWEEP.by_content
def _held_out(values: np.ndarray, folds: np.ndarray, are_looks: bool) -> np.ndarray:
    scores = np.empty((2, len(values)))
    for fold in np.unique(folds):
        others = values[folds != fold]
        fitted = _fit(others[:: -(-len(others) // _MAX_FITTED_PAGES)])
        scores[:, folds == fold] = _scores(values[folds == fold], fitted, are_looks)
    return scores


def _fit(values: np.ndarray) -> Arrays:
    """Along each of the `axes`, a distance counts less by the square of that axis's length."""
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    deviation += 0.1 * deviation.mean() + 1e-9
    _, spreads, axes = np.linalg.svd((values - mean) / deviation, full_matrices=False)
    variances = (1 - _SHRINKAGE) * spreads[:_MAX_AXES] ** 2 / len(values)
    axes = axes[:_MAX_AXES].T * np.sqrt(variances / (variances + _SHRINKAGE))
    return {"mean": mean, "deviation": deviation, "axes": axes}


def _scores(values: np.ndarray, fitted: Arrays, are_looks: bool) -> tuple[np.ndarray, np.ndarray]:
    def distance(rows: np.ndarray) -> np.ndarray:
        z = (rows - fitted["mean"]) / fitted["deviation"]
        return np.log((z**2).sum(axis=1) - ((z @ fitted["axes"]) ** 2).sum(axis=1) + 1e-9) / 2

    own = distance(values)
    return own, (distance(turned(values)) if are_looks else own) - own
