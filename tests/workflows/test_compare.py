"""Baselines, seeds and unequal classes in a comparison, on runs made without images."""

import numpy as np
import pandas as pd
import pytest

import hwgender_torch as hw
from hwgender_torch.errors import InputError
from tests.evaluation.pages import plan_of, quwi_table, run_of

PAGES = quwi_table()
FACTS = {"dimensions": 59, "pages_per_second": None}


def saved(folder, run, settings):
    folder.mkdir(parents=True)
    run.write(folder)
    (folder / "config.yaml").write_text(settings)
    return run


def test_p_values_are_corrected_for_a_baseline_and_more_for_the_best():
    plan = plan_of(PAGES)
    skills = {"good": 1.8, "poor": 0.3, "fair": 1.2}
    runs = {name: run_of(plan, skill, len(name), **FACTS) for name, skill in skills.items()}
    runs["alike"] = run_of(plan, 1.0, 9, **FACTS)
    alone = hw.compare({name: runs[name] for name in ("good", "poor")}).table["p_value"][1]
    to_best = hw.compare(runs).table.set_index("job")
    to_good = hw.compare(runs, baseline="good").table.set_index("job")
    assert 0 < alone < 0.01 and np.isnan(to_best["p_value"]["good"])
    assert to_good["p_value"]["poor"] == pytest.approx(3 * alone)
    assert to_best["p_value"]["poor"] == pytest.approx(6 * alone)

    table = hw.compare(runs, baseline="poor").table.set_index("job")
    assert [*table["difference"]] == pytest.approx([*table["accuracy"] - table["accuracy"]["poor"]])
    assert table["p_value_to_best"].equals(to_best["p_value"])
    assert set(table["compared_with"]) == {"poor"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"baseline": "lbp"}, "baseline=lbp is not one of the jobs: a, b"),
        ({"show": ["f1"]}, "show has no column f1"),
        ({"rename": ["a"]}, "rename must be"),
    ],
)
def test_wrong_table_settings_are_named(settings, message):
    run = run_of(plan_of(PAGES), **FACTS)
    with pytest.raises(InputError, match=message):
        hw.compare({"a": run, "b": run}, **settings)


def test_a_wrong_baseline_stops_a_sweep_before_it_runs(demo_root, decoded):
    with pytest.raises(InputError, match="not one of the jobs: features-lbp, features-hinge"):
        hw.sweep(demo_root, features=["lbp", "hinge"], seed=[0, 1], baseline="lbp", show=["auc"])
    with pytest.raises(InputError, match="no effect on one run"):
        hw.train(demo_root, baseline="lbp")
    assert not decoded


def test_with_unequal_classes_the_best_is_the_best_balanced():
    plan = plan_of(PAGES.assign(label=np.where(PAGES.index // 4 % 8, "female", "male")))
    runs = {"lazy": run_of(plan, lean=20, **FACTS), "fair": run_of(plan, **FACTS)}
    lazy, fair = hw.compare(runs).table.itertuples()
    assert lazy.accuracy > fair.accuracy
    assert (lazy.compared_with, lazy.compared_on) == ("fair", "balanced_accuracy")
    assert lazy.difference == pytest.approx(0.5 - fair.balanced_accuracy)


def test_seeds_with_their_own_folds_become_one_row(tmp_path):
    for seed in range(3):
        plan = plan_of(PAGES, seed)
        for name, skill in (("a", 0.5), ("b", 2)):
            run = run_of(plan, skill, seed, **FACTS)
            saved(tmp_path / f"{name}__seed-{seed}", run, f"features: {name}\nseed: {seed}")
    found = hw.compare(tmp_path, baseline="a", rename={"b": "Ours", "c": "Other"})
    assert found.are_all_paired and len(found.table) == 6
    assert found.warnings == ["rename or show names what the table lacks: c"]
    expected = found.table.groupby("features")["accuracy"].agg(["mean", "std"])
    methods = found.methods.set_index("job")
    np.testing.assert_allclose(methods[["accuracy", "accuracy_sd"]], expected)
    assert methods["difference"]["b"] == pytest.approx(expected["mean"].diff()["b"])
    assert methods["p_value"]["b"] < 0.001
    assert "Ours 3 {:.1f} ± {:.1f} [".format(*100 * expected.loc["b"]) in " ".join(
        str(found).split()
    )


def test_seeds_that_change_nothing_add_no_evidence(tmp_path):
    plan = plan_of(quwi_table(first_test=11))
    runs = {"a": run_of(plan, 1, 0, **FACTS), "b": run_of(plan, 1.3, 1, **FACTS)}
    for name, run in runs.items():
        for seed in range(3):
            saved(tmp_path / f"{name}{seed}", run, f"features: {name}\nseed: {seed}")
    tests = ["difference_low", "p_value"]
    pd.testing.assert_frame_equal(
        hw.compare(tmp_path).methods[tests], hw.compare(runs).table[tests]
    )


def test_a_run_without_seeds_is_paired_with_seeds_on_the_same_test_pages(tmp_path):
    plan = plan_of(quwi_table(first_test=11))
    saved(tmp_path / "a", run_of(plan, 0, **FACTS), "features: a\nseed: 0")
    for seed in range(3):
        run = run_of(plan, 2, seed, **FACTS)
        saved(tmp_path / f"b__seed-{seed}", run, f"features: b\nseed: {seed}")
    a, b = hw.compare(tmp_path, baseline="a").methods.itertuples()
    assert b.difference == pytest.approx(b.accuracy - a.accuracy) and b.p_value < 0.001


def test_seeds_that_train_on_different_numbers_of_pages_become_one_row(tmp_path):
    pages = quwi_table(first_test=31).drop(range(0, 60, 3)).reset_index(drop=True)
    for seed in range(3):
        run = run_of(plan_of(pages, seed, train_writers=6), **FACTS)
        saved(tmp_path / f"seed-{seed}", run, f"seed: {seed}")
    found = hw.compare(tmp_path)
    assert len({run.metrics["pages"]["trained"] for run in found.runs.values()}) > 1
    assert len(found.methods) == 1
