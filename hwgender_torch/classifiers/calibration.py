"""Platt scaling for any number of classes: softmax(slope * scores + offset)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from hwgender_torch.classifiers.decision import Arrays, log_softmax

# Scores that are no better than chance are flattened, never reversed.
MIN_SLOPE = 0.01


@dataclass(frozen=True)
class Calibration:
    arrays: Arrays
    loss: float


def calibrate(scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Calibration:
    """Fit to the (rows, classes) scores of rows that the scorer was not trained on."""
    rows, classes = scores.shape
    weights = np.ones(rows) if weights is None else weights
    shares = weights[:, None] / weights.sum()
    # Platt's targets: n rows of a class justify a probability of (n + 1) / (n + 2) at most.
    doubt = 1 / (np.bincount(y, weights)[y] + 2)
    targets = np.repeat(doubt[:, None] / (classes - 1), classes, axis=1)
    targets[np.arange(rows), y] = 1 - doubt
    # NumPy sums over a few classes far sooner if each is contiguous.
    scores, targets = np.asfortranarray(scores), np.asfortranarray(targets)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(parameters[0] * scores + parameters[1:])
        errors = (np.exp(log_probabilities) - targets) * shares
        gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
        return -(shares * targets * log_probabilities).sum(), gradient

    best = minimize(
        loss_and_gradient,
        np.append(1.0, np.zeros(classes)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(MIN_SLOPE, None)] + [(None, None)] * classes,
    )
    return Calibration({"slope": best.x[:1], "offset": best.x[1:]}, float(best.fun))
