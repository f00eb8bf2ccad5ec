"""The label table's further columns, such as pen or age: accuracy by their values, and whether
one of them alone gives the label away."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hwgender_torch.evaluation.run import distinct
from hwgender_torch.evaluation.scores.balance import BALANCED, chance
from hwgender_torch.evaluation.scores.metrics import score_answers
from hwgender_torch.evaluation.scores.shortcuts import Splits, is_clear_lead, score_rule
from hwgender_torch.evaluation.splits.plan import Plan
from hwgender_torch.status import OK

EMPTY, OTHERS = "(empty)", "(others)"
MOST_VALUES = 12
RANGES = 5
_PARTS = 5


def score_columns(
    plan: Plan, scored: pd.DataFrame, columns: Mapping[str, Mapping[str, str]], target: str | None
) -> dict[str, Any]:
    """`columns` holds each column's cells by path. One with a single value says nothing."""
    pages, found = plan.pages, {}
    own = {name: pages[name] for name in ("script", "text") if name != str(target).lower()}
    owners = pages["writer"].fillna(pages["path"])
    cells = {name: pages["path"].map(by_path) for name, by_path in columns.items()}
    splits = list(_splits(plan))
    for name, column in (own | cells).items():
        if column[pages["train"] | pages["test"]].nunique(dropna=False) < 2:
            continue
        values = _values(column, owners)
        shown = _commonest(values, owners).groupby(pages["path"]).first()
        groups = scored.groupby(scored["path"].map(shown), observed=True)
        found[name] = {
            "alone": _score_alone(plan, splits, values.cat.codes.to_numpy()),
            "values": {
                value: _score_value(rows, plan.classes) for value, rows in groups if len(groups) > 1
            },
        }
    return found


def column_notes(columns: Mapping[str, Any], scores: Mapping[str, Any]) -> list[str]:
    guessing = chance(scores, BALANCED)
    return [
        f"The label table's column {name} alone predicts the label of held-out pages: balanced "
        f"accuracy {own['alone'][BALANCED]:.1%}, where guessing gets {guessing:.1%}. If it shows "
        "on the page, the model may have learnt it instead of the label. Check that the model "
        "still tells the classes apart within each of its values."
        for name, own in columns.items()
        if is_clear_lead(own["alone"], BALANCED, guessing)
    ]


def _splits(plan: Plan) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if plan.method != "evaluate":
        yield from ((train, test) for *_, train, test in plan.splits())
        return
    # A saved model has no training pages here, so the scored ones are cross-validated.
    scored = (plan.pages["test"] & (plan.pages["status"] == OK)).to_numpy()
    parts = plan.pages["unit"].to_numpy() % _PARTS
    for part in np.unique(parts[scored]):
        yield scored & (parts != part), scored & (parts == part)


def _values(cells: pd.Series, owners: pd.Series) -> pd.Series:
    """Categories in order. Many numbers become ranges of equal size, found without the labels."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float).where(np.isfinite)
    is_numeric = numbers.count() > 0.9 * cells.count()
    # Serial numbers often run class by class, which tells nothing about the pages.
    is_id = (numbers.dropna() % 1 == 0).all() and owners.groupby(numbers).nunique().max() == 1
    if is_numeric and not is_id and numbers.nunique() > MOST_VALUES:
        edges = numbers.quantile(np.arange(1, RANGES) / RANGES).unique()
        ranges = numbers.groupby(pd.cut(numbers, [-np.inf, *edges, np.inf]), observed=True)
        low, high = (ranges.transform(end).map(_as_text) for end in ("min", "max"))
        cells = low.where(low == high, low + " to " + high).where(numbers.notna(), cells)
    order = pd.DataFrame({"number": numbers, "text": cells}).sort_values(["number", "text"])
    names = order["text"].fillna(EMPTY)
    return names.astype(pd.CategoricalDtype(names.unique())).sort_index()


def _as_text(number: float) -> str:
    """Large numbers in full: rounded, dates such as 20240301 would all get one name."""
    return f"{number:.0f}" if abs(number) >= 1e5 else f"{number:g}"


def _commonest(values: pd.Series, owners: pd.Series) -> pd.Series:
    """Rare values are pooled, and with them anything that names one writer."""
    writers = owners.groupby(values, observed=True).nunique()
    rare = values.cat.categories.difference(writers[writers > 1].nlargest(MOST_VALUES).index)
    kept = values.cat.remove_categories(rare)
    return kept.cat.set_categories(kept.cat.categories.union([OTHERS], sort=False)).fillna(OTHERS)


def _score_alone(plan: Plan, splits: Splits, values: np.ndarray) -> dict[str, Any]:
    """Answer the class in which the value is commonest. An unseen value gets the first class."""

    def answer(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
        counts = np.zeros((values.max() + 1, len(plan.classes)))
        np.add.at(counts, (values[train], labels), 1)
        return (counts / np.maximum(counts.sum(axis=0), 1)).argmax(axis=1)[values[test]]

    return score_rule(plan, splits, answer)


def _score_value(rows: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    labels = distinct(rows)["label"]
    truth, answers = (pd.Index(classes).get_indexer(rows[key]) for key in ("label", "predicted"))
    scores = score_answers(truth, answers, rows["unit"].to_numpy(int), len(rows) / len(labels))
    if labels.nunique() < 2:
        scores |= {BALANCED: None, f"{BALANCED}_interval": None}
    return scores | {"counts": {name: int((labels == name).sum()) for name in classes}}
