"""Guesses from file names and page sizes. A split under which they do well flatters any model."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from hwgender_torch.evaluation.scores.balance import (
    BALANCED,
    IN_WORDS,
    Scores,
    chance,
    leading_score,
)
from hwgender_torch.evaluation.scores.metrics import score_answers
from hwgender_torch.evaluation.splits.plan import Plan

# Masks of the pages to train on and to score.
Splits = Sequence[tuple[np.ndarray, np.ndarray]]
# From the training mask, its labels and the test mask, to the test pages' classes.
Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# A shortcut must beat the commonest class by this much, and beyond doubt, to earn a warning.
CLEAR_LEAD = 0.1
_WARNINGS = {
    "nearest_name": (
        "Copying the label of the nearest file name scores {} without reading any handwriting. "
        "Either the names spell out the class, or the same hands are on both sides of the split "
        "and the result is optimistic."
    ),
    "page_size": (
        "Page size alone scores {} without reading any handwriting. The classes may have been "
        "scanned or cropped differently, and the model may have learnt that."
    ),
}


def score_shortcuts(plan: Plan) -> dict[str, Any]:
    """Each shortcut copies the commonest label among the nearest training pages."""
    places = {
        "nearest_name": pd.factorize(plan.pages["name_key"], sort=True)[0][:, None],
        "page_size": plan.pages[["height", "width"]].fillna(0).to_numpy(float),
    }
    splits = [(train, test) for *_, train, test in plan.splits()]
    return {
        name: score_rule(plan, splits, partial(_nearest_label, place))
        for name, place in places.items()
    }


def score_rule(plan: Plan, splits: Splits, rule: Rule) -> dict[str, Any]:
    labels = pd.Index(plan.classes).get_indexer(plan.pages["label"])
    answers = np.concatenate([rule(train, labels[train], test) for train, test in splits])
    rows = np.concatenate([np.flatnonzero(test) for _, test in splits])
    units, repeats = plan.pages["unit"].to_numpy()[rows], len(rows) / len(np.unique(rows))
    return score_answers(labels[rows], answers, units, repeats)


def is_clear_lead(rule: Scores, score: str, guessing: float) -> bool:
    return rule[f"{score}_interval"][0] > guessing and rule[score] >= guessing + CLEAR_LEAD


def shortcut_notes(shortcuts: dict[str, Any], scores: Scores) -> list[str]:
    score = leading_score(scores)
    kind = f" in {IN_WORDS[score]}" * (score == BALANCED)
    return [
        _WARNINGS[name].format(f"{own[score]:.1%}{kind}")
        for name, own in shortcuts.items()
        if is_clear_lead(own, score, chance(scores, score))
    ]


def _nearest_label(
    places: np.ndarray, train: np.ndarray, labels: np.ndarray, test: np.ndarray
) -> np.ndarray:
    votes = pd.DataFrame(np.eye(labels.max() + 1)[labels]).groupby(list(places[train].T)).sum()
    nearest = KDTree(votes.index.to_frame().to_numpy()).query(places[test])[1]
    return votes.to_numpy().argmax(axis=1)[nearest]
