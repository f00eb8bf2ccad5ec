"""Further columns of the label table, and unequal classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

from hwgender_torch.evaluation.leaks.seen import Seen
from hwgender_torch.evaluation.splits.protocol import Protocol
from hwgender_torch.evaluation.splits.saved_model import plan_evaluation
from hwgender_torch.report.summary import of_run
from tests.evaluation.pages import plan_of, quwi_table, run_of

PAGES = quwi_table(range(1, 101))
IS_MALE = (PAGES["label"] == "male").to_numpy()[::4]
RNG = np.random.default_rng(0)
OF_WRITERS = {
    "pen": np.where(IS_MALE ^ (np.arange(100) < 5), "gel", "biro"),
    "age": RNG.integers(18, 45, 100) + 20 * IS_MALE,
    "day": 20240301 + np.arange(100) % 14 + 14 * IS_MALE,
    "remark": np.where(IS_MALE, "late", None),
    "height": [None, "n/a", "inf", *RNG.normal(170, 9, 97).round(1)],
    "name": [f"person {n}" for n in range(100)],
    "serial": pd.Series(IS_MALE).rank(method="first").astype(int),
    "town": ["Doha"] * 100,
}
COLUMNS = {
    name: {path: str(v) for path, v in zip(PAGES["path"], np.repeat(own, 4), strict=True) if v}
    for name, own in OF_WRITERS.items()
}


def evaluation():
    others = plan_of(quwi_table(range(200, 220))).pages
    return plan_evaluation(PAGES, Protocol(), ["female", "male"], Seen.of(others))


@pytest.mark.parametrize("plan", [lambda: plan_of(PAGES, repeats=2), evaluation])
def test_only_columns_that_predict_other_writers_labels_are_warned_of(plan):
    run = run_of(plan(), columns=COLUMNS)
    found, notes = run.metrics["by_column"], " ".join(run.metrics["notes"])
    warned = {name for name in found if f"column {name} alone" in notes}
    assert warned == {"pen", "age", "day", "remark"}
    assert next(iter(found["day"]["values"])).startswith("20240301 to 202403")
    assert found["pen"]["alone"]["accuracy"] == pytest.approx(0.95)
    assert "town" not in found and not found["name"]["values"] and not found["serial"]["values"]
    assert list(found["script"]["values"]) == ["arabic", "english"]
    assert list(found["remark"]["values"]) == ["late", "(empty)"]

    ages = run.scored["path"].map(COLUMNS["age"]).astype(int)
    assert len(found["age"]["values"]) == 5
    for span, scores in found["age"]["values"].items():
        rows = run.scored[ages.between(*map(int, span.split(" to ")))]
        assert scores["accuracy"] == pytest.approx(accuracy_score(rows["label"], rows["predicted"]))
        assert sum(scores["counts"].values()) == rows["path"].nunique()


def test_a_small_class_that_is_never_found_is_not_hidden():
    plan = plan_of(PAGES.assign(label=np.where(PAGES.index // 4 % 11 == 5, "male", "female")))
    facts = {"target": "gender"}
    text = " ".join(of_run(run_of(plan, lean=20, **facts)).text().split())
    assert "Count Balanced accuracy, % Accuracy, %" in text and "page 400 50.0 [" in text
    assert "does not clearly beat the 91.0%" in text and "not clearly above guessing" in text
    assert "class male are missed. Train with classifier.balanced=true" in text
    assert "balanced=true" not in str(run_of(plan, lean=20, decides_balanced=True).metrics["notes"])
    (note,) = run_of(plan, skill=9).metrics["notes"]
    assert "unequal (female 364, male 36)" in note
