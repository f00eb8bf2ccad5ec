"""Comparing runs that were measured on the same pages and folds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.pairing import lined_up
from hwgender_torch.evaluation.run import Run, distinct
from hwgender_torch.evaluation.scores.balance import BALANCED, IN_WORDS, leading_score
from hwgender_torch.evaluation.scores.intervals import (
    Estimate,
    estimate_accuracy,
    estimate_difference,
    holm,
)
from hwgender_torch.status import OK

# A holdout has no folds, so its units are dealt into this many parts.
HOLDOUT_PARTS = 5


def paired_sets(methods: Mapping[str, Sequence[Run]]) -> list[dict[str, pd.DataFrame]]:
    """The test rows of methods that can be paired. A method's seeds count as repeats."""
    every = [run for runs in methods.values() for run in runs]
    most_seeds = max(map(len, methods.values()), default=0)
    sets: dict[tuple[str, ...], dict[str, pd.DataFrame]] = {}
    for name, runs in methods.items():
        # A holdout's pages are the same under any seed, so one run can face several seeds.
        lined = [lined_up(run, every) for run in runs] * (most_seeds // len(runs))
        keys, tables = zip(*sorted(lined, key=lambda own: own[0]), strict=True)
        sets.setdefault(keys, {})[name] = pd.concat(
            rows.assign(repeat=rows["repeat"] * len(tables) + number)
            for number, rows in enumerate(tables)
        )
    return list(sets.values())


class Paired:
    """Methods' answers on the rows that all of them scored. `score` is what they are judged by."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], score: str) -> None:
        if len(set(map(len, tables.values()))) != 1:
            raise InputError("a run's predictions.csv has lost or gained rows: cannot pair them")
        scored = np.array([table["status"] == OK for table in tables.values()])
        shared = scored.all(axis=0)
        if not shared.any():
            raise InputError("the runs scored no page in common: cannot pair them")
        # A holdout can be run with and without ids. The coarser units give the safer interval.
        self.rows = rows = min(tables.values(), key=lambda table: table["unit"].nunique())[shared]
        self.correct = {
            name: (table["predicted"] == table["label"]).to_numpy(float)[shared]
            for name, table in tables.items()
        }
        self.score, pages = score, len(distinct(rows))
        self.units, self.repeats = rows["unit"].to_numpy(int), len(rows) / pages
        self.classes = pd.factorize(rows["label"])[0] * (score == BALANCED)
        self.has_folds = "fold" in rows and bool(rows["fold"].max() > 1)
        caveat = f"Only the {pages} pages that every run could describe are compared."
        self.note = caveat * bool((scored != shared).any())

    def against(self, reference: str, is_chosen: bool) -> dict[str, tuple[Estimate, float]]:
        """Each other method less the reference, with a p-value corrected for their number.

        A reference that `is_chosen` by these very results might have been any method, so then
        every pair counts as a comparison.
        """
        design = self.units, self.repeats, self.classes, self.has_folds
        found = {
            name: estimate_difference(correct - self.correct[reference], *design)
            for name, correct in self.correct.items()
            if name != reference
        }
        tests = len(found) * len(self.correct) // 2 if is_chosen else len(found)
        corrected = holm(np.array([p for _, p in found.values()]), tests).tolist()
        return {name: (found[name][0], p) for name, p in zip(found, corrected, strict=True)}

    def selection_estimate(self) -> Estimate:
        """The score of picking the best: each fold is scored by the winner on the others."""
        units, correct = self.units, np.array([*self.correct.values()])
        repeats, folds = (self.rows[column].to_numpy(int) for column in ("repeat", "fold"))
        dealt = np.unique(units, return_inverse=True)[1] % HOLDOUT_PARTS
        parts = folds if self.has_folds else dealt
        sizes = np.bincount(self.classes)
        weighted = correct / (len(sizes) * sizes[self.classes])

        picked = np.empty(len(units))
        for repeat, part in set(zip(repeats.tolist(), parts.tolist(), strict=True)):
            held_out = (repeats == repeat) & (parts == part)
            # The held-out units' rows in other repeats are left out of the choice too.
            hits = weighted[:, ~np.isin(units, units[held_out])].sum(axis=1)
            picked[held_out] = correct[hits > hits.max() - 1e-12][:, held_out].mean(axis=0)

        estimate = estimate_accuracy(picked, units, self.repeats, self.classes)
        sentences = [
            f"The best {IN_WORDS[self.score]} of these {len(correct)} methods, "
            f"{weighted.sum(axis=1).max():.1%}, is optimistic. Choosing the winner without the "
            "pages that it is scored on gives "
            f"{estimate.value:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%}).",
            "The folds are not nested, so a small bias can remain." * self.has_folds,
            self.note,
        ]
        return estimate._replace(note=" ".join(filter(None, sentences)))


def paired_difference(a: Run, b: Run) -> Estimate:
    """The accuracy of `a` less that of `b`, balanced if the classes are unequal."""
    paired = _pair([a, b])
    return paired.against("1", is_chosen=False)["0"][0]._replace(note=paired.note)


def selection_estimate(runs: Sequence[Run]) -> Estimate:
    return _pair(runs).selection_estimate()


def _pair(runs: Sequence[Run]) -> Paired:
    tables, *others = paired_sets({str(number): [run] for number, run in enumerate(runs)})
    if others:
        raise InputError("the runs were made on different pages, labels or folds: cannot pair them")
    return Paired(tables, leading_score(*(run.metrics for run in runs)))
