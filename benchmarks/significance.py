"""Simulations behind docs/accuracy.md: the intervals' coverage and the p-values' false positives.

python -m benchmarks.significance
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

from hwgender_torch.evaluation.comparison import Paired
from hwgender_torch.evaluation.scores.balance import ACCURACY, BALANCED, UNEQUAL
from hwgender_torch.evaluation.scores.intervals import LEVEL, estimate_accuracy, estimate_auc

TRIALS = 1000
# The distance between the classes' mean scores, in deviations: AUC 0.80.
SEPARATION = 1.2
FOLDS, FEATURES = 5, 10


class Corpus(NamedTuple):
    large_class: int
    small_class: int
    most_pages: int

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each page's class and writer."""
        count = self.large_class + self.small_class
        writers = np.repeat(np.arange(count), rng.integers(1, self.most_pages + 1, count))
        return (writers >= self.large_class).astype(int), writers


CORPORA = (Corpus(10, 10, 8), Corpus(100, 100, 8), Corpus(126, 39, 1), Corpus(91, 9, 4))
Method = Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]


def _noise(rng: np.random.Generator, writers: np.ndarray, columns: int) -> np.ndarray:
    """Of variance 1, most of which a writer's pages share."""
    own = rng.normal(size=(writers.max() + 1, columns))[writers]
    return 0.8 * own + 0.6 * rng.normal(size=own.shape)


def fixed_model(rng: np.random.Generator, truth: np.ndarray, writers: np.ndarray) -> np.ndarray:
    """Scores that favour the large class, as a model's do. Above 0 answers the small one."""
    return _noise(rng, writers, 1)[:, 0] + SEPARATION * truth - _threshold(truth, writers)


def _threshold(truth: np.ndarray, writers: np.ndarray) -> float:
    large, small = (len(set(writers[truth == code])) for code in (0, 1))
    return SEPARATION / 2 + np.log(large / small) / SEPARATION


def trained_model(rng: np.random.Generator, truth: np.ndarray, writers: np.ndarray) -> np.ndarray:
    """The nearest class mean under cross-validation, whose folds share training pages."""
    X = _noise(rng, writers, FEATURES) + SEPARATION / FEATURES**0.5 * truth[:, None]
    scores = np.empty(len(X))
    for fold in range(FOLDS):
        test = writers % FOLDS == fold
        first, second = (X[~test & (truth == code)].mean(axis=0) for code in (0, 1))
        scores[test] = (X[test] - (first + second) / 2) @ (second - first)
    return scores


def coverage(corpus: Corpus, trials: int) -> np.ndarray:
    """The share of intervals that hold the true balanced accuracy, and the true AUC."""
    rng, hits = np.random.default_rng(0), []
    for _ in range(trials):
        truth, writers = corpus.draw(rng)
        scores, cut = fixed_model(rng, truth, writers), _threshold(truth, writers)
        balanced = estimate_accuracy((scores > 0) == truth, writers, classes=truth)
        auc = estimate_auc(truth, np.c_[-scores, scores], writers)
        true = np.mean(norm.cdf([cut, SEPARATION - cut])), norm.cdf(SEPARATION / 2**0.5)
        found = zip((balanced, auc), true, strict=True)
        hits.append([bool(own and own.low <= value <= own.high) for own, value in found])
    return np.mean(hits, axis=0)


def false_positives(corpus: Corpus, trials: int, methods: int, model: Method) -> np.ndarray:
    """How often any of some equally good methods differs from the first, and from the best."""
    rng, alarms = np.random.default_rng(0), []
    score = BALANCED if corpus.large_class >= UNEQUAL * corpus.small_class else ACCURACY
    for _ in range(trials):
        truth, writers = corpus.draw(rng)
        rows = pd.DataFrame({"label": truth, "writer": writers, "unit": writers, "status": "ok"})
        folds = writers % FOLDS + 1 if model is trained_model else 1
        rows = rows.assign(path=rows.index, page=1, fold=folds)
        tables = {
            str(n): rows.assign(predicted=model(rng, truth, writers) > 0) for n in range(methods)
        }
        paired = Paired(tables, score)
        to_first = paired.against("0", is_chosen=False)
        leads = {"0": 0.0} | {name: found.value for name, (found, _) in to_first.items()}
        to_best = paired.against(max(leads, key=leads.__getitem__), is_chosen=True)
        alarms.append([any(p < LEVEL for _, p in own.values()) for own in (to_first, to_best)])
    return np.mean(alarms, axis=0)


def main() -> None:
    measures: dict[str, Callable[[Corpus, int], np.ndarray]] = {
        "Coverage: balanced accuracy, AUC": coverage,
        "2 methods": partial(false_positives, methods=2, model=fixed_model),
        "8 methods": partial(false_positives, methods=8, model=fixed_model),
        "2 methods, cross-validated": partial(false_positives, methods=2, model=trained_model),
        "8 methods, cross-validated": partial(false_positives, methods=8, model=trained_model),
    }
    print(f"SYNTHETIC scores, {TRIALS} trials. False positives: against a baseline, the best.")
    print("| | " + " | ".join(map(str, CORPORA)) + " |")
    for name, measure in measures.items():
        cells = (", ".join(f"{share:.1%}" for share in measure(own, TRIALS)) for own in CORPORA)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
