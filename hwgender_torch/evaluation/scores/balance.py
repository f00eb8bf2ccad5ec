"""Unequal classes: which score leads, what guessing gets, and what to tell the user."""

from collections.abc import Mapping
from typing import Any

from hwgender_torch.wording import listed

Scores = Mapping[str, Any]

ACCURACY, BALANCED = "accuracy", "balanced_accuracy"
IN_WORDS = {ACCURACY: "accuracy", BALANCED: "balanced accuracy"}
# Of the largest class to the smallest: 60 to 40.
UNEQUAL = 1.5


def _counts(scores: Scores) -> dict[str, int]:
    return {name: own["count"] for name, own in scores["per_class"].items() if own["count"]}


def leading_score(*runs: Scores) -> str:
    """Plain accuracy rewards ignoring a small class, so it leads only if no run has one."""
    sizes = [_counts(scores).values() for scores in runs]
    return BALANCED if any(max(own) >= UNEQUAL * min(own) for own in sizes) else ACCURACY


def chance(scores: Scores, score: str) -> float:
    """What always answering the commonest class gets."""
    return scores["majority"] if score == ACCURACY else 1 / len(_counts(scores))


def beats_chance(scores: Scores, score: str) -> bool:
    return scores[f"{score}_interval"][0] > chance(scores, score)


def balance_notes(scores: Scores, decides_balanced: bool) -> list[str]:
    """They quote no figure of the model's, so that a sweep can say each once for many jobs."""
    counts, notes = _counts(scores), []
    commonest, is_unequal = max(counts, key=counts.__getitem__), leading_score(scores) == BALANCED
    if is_unequal:
        sizes = listed(f"{name} {count:,}" for name, count in counts.items())
        notes.append(
            f"The classes are unequal ({sizes}), so balanced accuracy comes first. It is the mean "
            f"of the share found of each class, and guessing gets {chance(scores, BALANCED):.1%}."
        )
    if len(counts) > 1 and not beats_chance(scores, ACCURACY):
        notes.append(
            f"The model's accuracy does not clearly beat the {scores['majority']:.1%} of always "
            f"answering the commonest class, {commonest}."
            + " Its balanced accuracy does beat guessing, and is the fairer test."
            * (is_unequal and beats_chance(scores, BALANCED))
        )
    if is_unequal and not beats_chance(scores, BALANCED):
        notes.append("The model's balanced accuracy is not clearly above guessing.")
    missed = [
        name
        for name, count in counts.items()
        if scores["per_class"][name]["rate"] < 0.5 and counts[commonest] >= UNEQUAL * count
    ]
    if missed:
        advice = " Train with classifier.balanced=true to decide as if classes were equally common."
        notes.append(
            f"Most pages of class {listed(missed)} are missed." + advice * (not decides_balanced)
        )
    return notes
