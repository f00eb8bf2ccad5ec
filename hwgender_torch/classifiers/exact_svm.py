"""scikit-learn's SVC at many kernel widths, from one distance matrix for each block."""

from collections.abc import Sequence

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from hwgender_torch.classifiers.calibration import Calibration, calibrate
from hwgender_torch.classifiers.decision import Arrays, block_slices, gaussian, squared_distances
from hwgender_torch.classifiers.inner_folds import Fold


class ExactSVM:
    def __init__(
        self, z: np.ndarray, y: np.ndarray, folds: list[Fold], blocks: Sequence[int], C: float
    ) -> None:
        self.z, self.y, self.folds, self.C = z, y, folds, C
        self.classes = int(y.max()) + 1
        self.distances = [squared_distances(z[:, at], z[:, at]) for at in block_slices(blocks)]
        self._calibrations: dict[float, Calibration] = {}

    @property
    def usual_sigma(self) -> float:
        """The width at which rows the mean squared distance apart have a kernel of 1/e."""
        return float(np.sqrt(np.mean([block.mean() for block in self.distances]) / 2))

    def calibration(self, sigma: float) -> Calibration:
        """Fitted to the scores of each fold's held-out rows."""
        if sigma not in self._calibrations:
            kernel = self._kernel(sigma)
            scores = np.empty((len(self.y), self.classes))
            for train, held_out in self.folds:
                to_train = kernel.compress(train, axis=1)
                dual, intercept = self._solve(to_train[train], self.y[train])
                scores[held_out] = to_train[held_out] @ dual + intercept
            self._calibrations[sigma] = calibrate(scores, self.y)
        return self._calibrations[sigma]

    def fit(self, sigma: float) -> Arrays:
        """The arrays of an `rbf` Decision, from all the rows."""
        dual, intercept = self._solve(self._kernel(sigma), self.y)
        support, blocks = dual.any(axis=1), len(self.distances)
        return {
            "support": self.z[support],
            "dual": np.stack([dual[support] / blocks] * blocks),
            "intercept": intercept,
            **self.calibration(sigma).arrays,
        }

    def _kernel(self, sigma: float) -> np.ndarray:
        kernel = gaussian(self.distances[0], sigma)
        for block in self.distances[1:]:
            kernel += gaussian(block, sigma)
        kernel /= len(self.distances)
        return kernel

    def _solve(self, kernel: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Dual coefficients (rows, classes) and intercepts, each class against the rest."""
        dual, intercept = np.zeros((len(y), self.classes)), np.zeros(self.classes)
        # Of two classes, one machine is the other's negative, and only their difference counts.
        for label in [1] if self.classes == 2 else range(self.classes):
            with config_context(assume_finite=True, skip_parameter_validation=True):
                machine = SVC(C=self.C, kernel="precomputed", random_state=0)
                machine.fit(kernel, y == label)
            dual[machine.support_, label] = machine.dual_coef_[0]
            intercept[label] = machine.intercept_[0]
        return dual, intercept
