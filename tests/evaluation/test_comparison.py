import numpy as np
import pandas as pd
import pytest
import xxhash

from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.comparison import Paired, paired_difference, selection_estimate
from hwgender_torch.evaluation.pairing import pairing
from hwgender_torch.evaluation.run import Run, load_run
from tests.evaluation.pages import plan_of, quwi_table, run_of


def test_difference_of_saved_runs(tmp_path):
    plan = plan_of(quwi_table(), repeats=2)
    good, poor = run_of(plan, skill=2), run_of(plan, skill=0, seed=1)
    good.write(tmp_path)
    found = paired_difference(load_run(tmp_path), poor)
    assert found.value == pytest.approx(good.metrics["accuracy"] - poor.metrics["accuracy"])
    assert 0 < found.low < found.value < found.high
    assert paired_difference(poor, good)[:3] == pytest.approx(
        (-found.value, -found.high, -found.low), abs=0.005
    )
    assert paired_difference(good, good) == (0, 0, 0, "")


def test_other_pages_labels_or_folds_are_refused():
    pages = quwi_table()
    run = run_of(plan_of(pages))
    for other in (
        plan_of(pages, seed=1),
        plan_of(pages[4:]),
        plan_of(quwi_table(seed=1)),
        plan_of(pages.assign(digest=pages["digest"] + "!")),
        plan_of(pages, test_script="arabic"),
    ):
        with pytest.raises(InputError, match="different pages"):
            paired_difference(run, run_of(other))


def test_a_page_too_small_for_one_run_is_left_out_of_the_pair():
    pages = quwi_table()
    small = pages.assign(
        status=np.where(pages.index < 3, "too small", "ok"), path="a/" + pages["path"]
    )
    found = paired_difference(run_of(plan_of(pages)), run_of(plan_of(small)))
    assert found.value == 0
    assert "157 pages" in found.note


@pytest.mark.parametrize("first_test", [11, 283], ids=["holdout", "cv"])
def test_choosing_among_guesses_is_chance_although_the_best_is_not(first_test):
    plan = plan_of(quwi_table(first_test=first_test))
    guesses = [run_of(plan, skill=0, seed=seed) for seed in range(20)]
    best = max(run.metrics["accuracy"] for run in guesses)
    found = selection_estimate(guesses)
    assert found.low < 0.5 < found.high and found.value < best
    assert ("small bias" in found.note) == (plan.method == "cv")

    good = run_of(plan, skill=3)
    assert selection_estimate([*guesses, good]).value == pytest.approx(good.metrics["accuracy"])


def test_cross_validated_methods_that_read_noise_rarely_differ():
    rng, writers = np.random.default_rng(0), np.arange(100)
    sign, fold = writers % 2 * 2 - 1, writers % 5 + 1
    rows = pd.DataFrame({"label": sign, "fold": fold, "unit": writers, "writer": writers})

    def nearest_mean():
        X = rng.normal(size=(100, 10))
        answers = np.sign((X @ X.T * (fold[:, None] != fold)) @ sign)
        return rows.assign(predicted=answers, status="ok")

    pairs = (Paired({"a": nearest_mean(), "b": nearest_mean()}, "accuracy") for _ in range(200))
    p_values = [paired.against("a", is_chosen=False)["b"][1] for paired in pairs]
    assert 0.01 <= np.mean(np.less(p_values, 0.05)) <= 0.06


def in_class_folders(pages):
    return pages.assign(path=pages["label"] + "/" + pages["path"])


def test_files_in_another_order_are_paired_page_by_page():
    pages = quwi_table()
    flat, sorted_by_class = run_of(plan_of(pages)), run_of(plan_of(in_class_folders(pages)))
    assert paired_difference(flat, sorted_by_class) == (0, 0, 0, "")
    renumbered = flat.predictions.assign(fold=6 - flat.predictions["fold"])
    assert pairing(renumbered) == flat.metrics["pairing"]


def test_a_run_of_release_020_is_paired_with_a_later_one():
    pages = quwi_table()
    run = run_of(plan_of(pages))
    rows = run.predictions.sort_values("path")[["digest", "page", "label", "repeat", "fold"]]
    by_name = xxhash.xxh3_128_hexdigest(rows.to_csv(index=False).encode())
    old = Run(run.metrics | {"pairing": by_name}, run.predictions.assign(digest=None))
    assert paired_difference(old, run) == paired_difference(old, old) == (0, 0, 0, "")
    with pytest.raises(InputError, match="different pages"):
        paired_difference(old, run_of(plan_of(pages, seed=1)))
