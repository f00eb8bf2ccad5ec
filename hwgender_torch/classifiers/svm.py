"""The RBF support vector machine of Abbas et al., with calibrated probabilities."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hwgender_torch.classifiers.base import Classifier, TrainingSet
from hwgender_torch.classifiers.decision import Arrays, Decision, standardise
from hwgender_torch.classifiers.exact_svm import ExactSVM
from hwgender_torch.classifiers.inner_folds import inner_folds
from hwgender_torch.classifiers.nystroem import fit_nystroem
from hwgender_torch.classifiers.scaling import fit_scaling
from hwgender_torch.errors import InputError

logger = logging.getLogger(__name__)

SIGMAS = (1.0, 1.6, 2.5, 4.0, 6.3, 10.0, 16.0, 25.0, 40.0, 63.0, 100.0)
# Each rows x rows matrix then takes 200 MB, and time grows faster than the square of the rows.
MAX_EXACT_ROWS = 5000
# Past that, sigma is searched on a sample of about this many rows.
SAMPLE_ROWS = 2000


class SVM(Classifier):
    """z-scores, the kernel exp(-d² / 2 sigma²), and one machine for each class against the rest.

    `sigma=None` searches 1..100 by cross-validation inside the training rows, those marked for
    validation included. `blocks` gives the sizes of consecutive parts of the features, whose
    kernels are averaged.
    """

    name = "svm"

    def __init__(
        self,
        C: float = 10.0,
        sigma: float | None = None,
        blocks: Sequence[int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.sigma = sigma
        self.blocks = blocks
        self.random_state = random_state

    def _fit(self, data: TrainingSet) -> tuple[Decision, dict[str, Any]]:
        rows, width = data.X.shape
        blocks = [width] if self.blocks is None else [int(size) for size in self.blocks]
        if sum(blocks) != width:
            raise InputError(f"blocks {blocks} do not add up to the {width} features")
        scaling = fit_scaling(data.X, blocks)
        if rows <= MAX_EXACT_ROWS:
            machine = self._exact_machine(data, np.arange(rows), scaling, blocks)
            method, sigma = "exact", self._choose_sigma(machine)
            arrays = machine.fit(sigma)
        else:
            logger.info(
                f"{rows:,} training rows are more than the exact SVM's {MAX_EXACT_ROWS:,}: "
                "using the Nystroem approximation of its kernel."
            )
            machine = self._exact_machine(data, _sample(data), scaling, blocks)
            method, sigma = "nystroem", self._choose_sigma(machine)
            arrays = fit_nystroem(data, scaling, blocks, sigma, self.C)
        decision = self._decision("rbf", scaling | arrays, sigma=sigma, blocks=blocks)
        return decision, {"method": method, "sigma": sigma}

    def _exact_machine(
        self, data: TrainingSet, rows: np.ndarray, scaling: Arrays, blocks: list[int]
    ) -> ExactSVM:
        folds = inner_folds(data.y[rows], data.groups[rows], np.random.default_rng(data.seed))
        return ExactSVM(standardise(data.X[rows], scaling), data.y[rows], folds, blocks, self.C)

    def _choose_sigma(self, machine: ExactSVM) -> float:
        if self.sigma is not None:
            return float(self.sigma)
        # The loss can have two valleys, so all the wider kernels are tried. A narrow one tends to
        # the identity matrix: once that starts to hurt, a narrower one cannot help.
        losses: dict[float, float] = {}
        previous, narrow = math.inf, machine.usual_sigma / 3
        for sigma in reversed(SIGMAS):
            losses[sigma] = machine.calibration(sigma).loss
            if sigma < narrow and losses[sigma] >= previous:
                break
            previous = losses[sigma]
        return min(losses, key=losses.__getitem__)


def _sample(data: TrainingSet) -> np.ndarray:
    """Rows in the classes' proportions, with at least one of each class."""
    rng, share = np.random.default_rng(data.seed), SAMPLE_ROWS / len(data.y)
    members = (rng.permutation(np.flatnonzero(data.y == label)) for label in range(data.classes))
    return np.concatenate([rows[: int(np.ceil(share * len(rows)))] for rows in members])
