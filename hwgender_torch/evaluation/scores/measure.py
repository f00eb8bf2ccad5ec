"""From a plan and the probabilities that came of it, to a run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hwgender_torch.evaluation.leaks import checks as leaks
from hwgender_torch.evaluation.pairing import pairing
from hwgender_torch.evaluation.run import (
    FORMAT,
    Run,
    distinct,
    prediction_columns,
    probability_columns,
    scored_rows,
)
from hwgender_torch.evaluation.scores.balance import balance_notes
from hwgender_torch.evaluation.scores.confounds import column_notes, score_columns
from hwgender_torch.evaluation.scores.contests import contest_notes, contest_of
from hwgender_torch.evaluation.scores.metrics import score_pages, score_writers
from hwgender_torch.evaluation.scores.shortcuts import score_shortcuts, shortcut_notes
from hwgender_torch.evaluation.splits.plan import Plan
from hwgender_torch.evaluation.splits.units import FOUND_HANDS, hand_names
from hwgender_torch.parts.base import plain
from hwgender_torch.status import OK, SEEN_PAGE, SEEN_WRITER, UNLABELLED
from hwgender_torch.storage.file_names import HANDS_FILE
from hwgender_torch.wording import counted, listed

FEW_UNITS = 10
_SEEN = [SEEN_PAGE, SEEN_WRITER]
_SET_ASIDE = [UNLABELLED, *leaks.DROPPED, *_SEEN]


def measure(
    plan: Plan,
    probabilities: np.ndarray,
    *,
    synthetic: bool,
    columns: Mapping[str, Mapping[str, str]] | None = None,
    decides_balanced: bool = False,
    **facts: Any,
) -> Run:
    """`probabilities` is (repeats, pages, classes), NaN where none. `facts` join the metrics.

    `columns` are the label table's further ones, each by path.
    """
    rows = _prediction_rows(plan, probabilities)
    scored = scored_rows(rows)
    scores = score_pages(scored, plan.classes)
    shortcuts = {} if plan.method == "evaluate" else score_shortcuts(plan)
    by_column = score_columns(plan, scored, columns or {}, facts.get("target"))
    contest = contest_of(plan, synthetic)
    notes = [
        *shortcut_notes(shortcuts, scores),
        *column_notes(by_column, scores),
        *plan.notes,
        *contest_notes(plan.protocol.name, contest),
        *balance_notes(scores, decides_balanced),
        *_score_notes(plan, scored, scores),
    ]
    metrics = {
        **scores,
        "classes": plan.classes,
        "per_writer": score_writers(scored, plan.classes),
        "blind_rules": shortcuts,
        "by_column": by_column,
        "pages": _count_pages(plan, scores["count"]),
        "protocol": {
            **plain(vars(plan.protocol)),
            "folds": int(plan.folds.max()),
            "repeats": len(plan.folds),
            "method": plan.method,
            "kept_together": plan.kept_together,
            "description": _description(plan),
            "contest": contest,
            "comparable_with_paper": contest is not None
            and plan.protocol.name in (contest, "auto", "holdout"),
        },
        "pairing": pairing(rows),
        "synthetic": synthetic,
        **facts,
        "notes": notes,
        "format": FORMAT,
    }
    return Run(metrics, rows[prediction_columns(plan.classes)])


def _prediction_rows(plan: Plan, probabilities: np.ndarray) -> pd.DataFrame:
    # Two tables of the same pages have other values, so their rows pair by their places.
    digests = plan.pages.get("place", plan.pages["digest"])
    pages, columns = (
        plan.pages.assign(hand=hand_names(plan.pages), digest=digests),
        probability_columns(plan.classes),
    )

    def rows_of(repeat: int) -> pd.DataFrame:
        values = probabilities[repeat]
        answers = pd.Series(np.array(plan.classes)[values.argmax(axis=1)], pages.index)
        return pages.assign(
            **dict(zip(columns, values.T, strict=True)),
            predicted=answers.mask(np.isnan(values[:, 0])),
            repeat=repeat + 1,
            fold=plan.folds[repeat],
        )

    tested = [rows_of(n)[pages["test"] & (folds > 0)] for n, folds in enumerate(plan.folds)]
    left_out = rows_of(0)[~pages["test"] & (pages["status"] != OK)]
    rows = pd.concat([*tested, left_out], ignore_index=True)
    places = ["repeat", "fold", "unit"]
    rows[places] = rows[places].astype("Int64").where(rows["test"], axis=0)
    return rows


def _count_pages(plan: Plan, scored: int) -> dict[str, int]:
    status, broken = plan.pages["status"], plan.pages["broken"]
    counts = {
        "total": len(status),
        "scored": scored,
        "trained": plan.pages["train"].sum(),
        "broken": broken.sum(),
        "unusable": (~status.isin([OK, *_SET_ASIDE]) & ~broken).sum(),
        "unlabelled": (status == UNLABELLED).sum(),
        "duplicates": plan.duplicates,
        "seen": status.isin(_SEEN).sum(),
    }
    return {kind: int(count) for kind, count in counts.items()}


def _description(plan: Plan) -> str:
    protocol = plan.protocol
    repeats = f" x {protocol.repeats}" if protocol.repeats > 1 else ""
    folds = f"{protocol.folds}-fold cross-validation{repeats}"
    if protocol.splitter:
        folds = f"{len(plan.trained or ())} splits by {type(protocol.splitter).__name__}"
    method = {
        "cv": f"{folds}, keeping {plan.kept_together} together",
        "holdout": "holdout on the marked test pages",
        "evaluate": "a saved model on labelled pages",
    }[plan.method]
    return ", ".join([method, *protocol.restrictions()])


def _score_notes(plan: Plan, scored: pd.DataFrame, scores: dict[str, Any]) -> list[str]:
    notes = []
    if FOUND_HANDS in plan.kept_together:
        hands = distinct(scored)["hand"].dropna()
        notes.append(
            f"By their writing, the {counted(len(hands), 'scored page')} without a writer id are "
            f"by {counted(hands.nunique(), 'hand')}, which stand in for writers. {HANDS_FILE} "
            "lists them, to correct and give back as data.labels."
        )
    if plan.method == "cv" and scored.groupby(["repeat", "fold"])["label"].nunique().median() < 2:
        notes.append(
            "Most folds hold one class, which their training pages then have less of. That lowers "
            "the scores, above all the AUC: prefer stratified folds."
        )
    if scores["units"] < FEW_UNITS:
        notes.append(
            f"The intervals are wide: keeping {plan.kept_together} together leaves only "
            f"{counted(scores['units'], 'independent set')} of pages."
        )
    if absent := [name for name, score in scores["per_class"].items() if not score["count"]]:
        notes.append(
            f"No scored page is of class {listed(absent)}: balanced accuracy covers the classes "
            "present, and AUC needs two."
        )
    return notes
