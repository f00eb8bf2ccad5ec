"""Sweeps, presets and compare, end to end."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from hwgender_torch.parts.differences import differing
from hwgender_torch.storage.output_folder import KILLED, NOT_STARTED
from hwgender_torch.workflows.compare import Comparison
from hwgender_torch.workflows.job_results import JobResult
from hwgender_torch.workflows.train import train
from tests.data.quwi import write_quwi
from tests.evaluation.pages import plan_of, quwi_table, run_of

pytestmark = pytest.mark.usefixtures("no_run_reports")
QUICK = ["features=lbp", "features.points=8", "protocol.folds=2"]


@pytest.fixture
def no_sweep_report(monkeypatch):
    monkeypatch.setattr("hwgender_torch.workflows.compare.write_sweep_report", lambda *_: None)


def results(folder):
    return pd.read_csv(Path(folder, "results.csv"), index_col="job")


def times(folder):
    return {p.parent.name: p.stat().st_mtime_ns for p in Path(folder).glob("*/metrics.json")}


def test_a_failed_job_is_a_row_and_compare_gives_the_same_table(hwgender, demo_root):
    code, out, _ = hwgender(
        "train",
        "-m",
        f"data.root={demo_root}",
        *QUICK,
        "features.radius=1,2,256,-1",
        "output_dir=s",
    )
    table = results("s")
    assert code == 1 and list(table["features.radius"]) == [1, 2, 256, -1]
    assert list(table["status"] == "ok") == [True, True, False, False]
    assert "features.radius must be" in table["status"].iloc[3]
    for job in table.index[:2]:
        metrics = json.loads(Path("s", job, "metrics.json").read_text())
        assert table.loc[job, "accuracy"] == pytest.approx(metrics["accuracy"])
    gaps = table["accuracy"] - table["accuracy"].max()
    assert list(table["difference"][:2]) == pytest.approx(list(gaps[:2]))
    assert "optimistic" in out and "optimistic" in Path("s/report.html").read_text()

    assert hwgender("compare", "s", "output_dir=c")[0] == 0
    pd.testing.assert_frame_equal(results("c")[:2], table[:2], check_dtype=False)
    assert list(results("c")["status"]) == list(table["status"][:3])

    shaped = ["baseline=features.radius-2", "rename={features.radius:R in px}", "show=[auc]"]
    before, sweep = times("s"), ["train", "-m", f"data.root={demo_root}", *QUICK, *shaped]
    out = hwgender(*sweep, "features.radius=1,2", "output_dir=s")[1]
    assert times("s") == before and "R in px AUC 1 " in " ".join(out.split())
    assert set(results("s")["compared_with"]) == {"features.radius-2"}
    assert metrics["environment"]["command"].endswith("features.radius=1,2,256,-1 output_dir=s")


def test_a_sweep_decodes_each_page_once(hwgender, demo_root, no_sweep_report, decoded):
    job = ["train", f"data.root={demo_root}", *QUICK, "cache_dir=null"]
    assert hwgender(*job, "-m", "features.radius=1,2,3", "output_dir=s")[0] == 0
    assert len(decoded) == len(set(decoded)) == 64
    assert hwgender(*job, "features.radius=3", "output_dir=alone")[0] == 0
    swept = Path("s/features.radius-3/predictions.csv").read_text()
    assert swept == Path("alone/predictions.csv").read_text()


def test_a_sweep_does_only_what_is_missing(hwgender, demo_root, no_sweep_report):
    shutil.copytree(demo_root, "pages")
    sweep = ["train", "-m", "data.root=pages", *QUICK, "output_dir=s"]
    assert hwgender(*sweep, "features.radius=1,2")[0] == 0
    before = times("s")
    Path("s/features.radius-2/metrics.json").unlink()
    assert hwgender(*sweep, "features.radius=3,2,1")[0] == 0
    after = times("s")
    assert len(after) == len(results("s")) == 3
    assert after["features.radius-1"] == before["features.radius-1"]

    def is_refused(*arguments):
        code, _, err = hwgender(*sweep, *arguments)
        return code == 2 and "overwrite=true" in err and times("s") == after

    assert is_refused("features.radius=1,2,3", "seed=1")
    assert is_refused("features.radius=1,2")
    labels = Path("pages/labels.csv").read_text()
    Path("pages/labels.csv").write_text(labels.replace("round", "curly"))
    assert is_refused("features.radius=1,2,3")
    Path("pages/labels.csv").write_text(labels)
    assert hwgender(*sweep, "features.radius=1,2,3")[0] == 0 and times("s") == after
    page = Path("pages", pd.read_csv("pages/labels.csv")["path"][0])
    page.write_bytes(page.read_bytes() + b"\0")
    assert is_refused("features.radius=1,2,3")

    shutil.rmtree("s/features.radius-1")
    refusal = hwgender(*sweep, "features.radius=1,2")[2]
    assert "radius-1" not in refusal and "radius-2: made with other" in refusal
    assert "radius-3: not in this sweep" in refusal

    assert hwgender(*sweep, "features.radius=1,2", "overwrite=true")[0] == 0
    assert len(results("s")) == 2 and not Path("s/features.radius-3").exists()


def test_ctrl_c_leaves_a_table_of_the_finished_jobs(
    hwgender, demo_root, no_sweep_report, monkeypatch
):
    def until_radius_2(config):
        if config.features["radius"] == 2:
            raise KeyboardInterrupt
        return train(config)

    sweep = ["train", "-m", f"data.root={demo_root}", *QUICK, "features.radius=1,2,3"]
    with monkeypatch.context() as patch:
        patch.setattr("hwgender_torch.workflows.train.train", until_radius_2)
        assert hwgender(*sweep, "output_dir=s")[0] == 130
    assert list(results("s")["status"]) == ["ok", KILLED, NOT_STARTED]
    finished = times("s")
    assert hwgender(*sweep, "output_dir=s")[0] == 0
    assert list(results("s")["status"]) == ["ok"] * 3
    assert len(finished) == 1 and finished.items() < times("s").items()


def test_a_warning_about_one_run_reaches_the_table():
    plan = plan_of(quwi_table())
    runs = {job: run_of(plan) for job in "abc"}
    for run in runs.values():
        run.metrics.update(dimensions=59, pages_per_second=None)
    runs["b"].metrics["notes"].append("The split leaks.")
    text = str(Comparison([JobResult(job, {}, None, run) for job, run in runs.items()], ""))
    blind = runs["a"].metrics["blind_rules"]["nearest_name"]["accuracy"]
    assert "Note: b: The split leaks." in text
    assert text.count(f"commonest class 50.0%, nearest file name {blind:.1%}") == 1


def test_compare_refuses_to_pair_other_folds(hwgender, demo_root, no_sweep_report):
    for folds in (2, 3):
        run = [f"protocol.folds={folds}", f"output_dir=k={folds}"]
        hwgender("train", f"data.root={demo_root}", *QUICK, *run)
    code, _, err = hwgender("compare", "k=2", "k=3", "output_dir=c")
    assert code == 1 and "cannot be paired" in err
    assert list(results("c")["protocol.folds"]) == [2, 3]
    assert results("c")["difference"].isna().all()


def test_only_keys_that_tell_runs_apart_are_columns():
    lbp = {"name": "lbp", "points": 16, "radius": 4}
    specs = [lbp, {**lbp, "radius": 2}, {"name": "mlbp", "points": 8, "radii": [2]}]
    assert differing([{"features": spec, "seed": 0} for spec in specs]) == [
        {"features": "lbp", "features.radius": 4},
        {"features": "lbp", "features.radius": 2},
        {"features": "mlbp"},
    ]


TABLE5 = [
    "train",
    "experiment=abbas_table5",
    "~jobs.arabic_to_english_grid",
    "~jobs.english_to_arabic_grid",
    "output_dir=t",
]


def test_the_papers_figure_stands_beside_its_own_protocol(hwgender, no_sweep_report, monkeypatch):
    small_contest = {"train": range(1, 13), "test": range(283, 291)}
    monkeypatch.setattr(
        "hwgender_torch.evaluation.scores.contests.ICDAR2013_WRITERS", small_contest
    )
    write_quwi("quwi")
    assert hwgender(*TABLE5, "data.root=quwi")[0] == 0
    assert list(results("t")["paper_accuracy"]) == [0.728, 0.6865]
    hwgender("compare", "t", "output_dir=c")
    assert list(results("c")["paper_accuracy"]) == [0.728, 0.6865]


def test_without_test_labels_the_papers_figure_is_only_quoted(hwgender, hhd, no_sweep_report):
    answers = hhd / "icdar2013" / "train_answers.csv"
    write_quwi("quwi", answers, writers=[*range(1, 25), 283, 284])
    labels = pd.read_csv(answers)[:24]
    labels.to_csv("quwi/train_answers.csv", index=False)
    code, out, err = hwgender(*TABLE5, "data.root=quwi", "protocol.folds=2")
    assert err.count("files have no label") == 1
    assert code == 0 and "paper_accuracy" not in results("t")
    assert "not comparable" in out and "72.80%" in out
    assert list(pd.read_csv("t/arabic_to_english/submission.csv")["writer"]) == [283, 284]


def test_a_preset_names_the_column_that_it_lacks(hwgender, demo_root):
    pd.read_csv(demo_root / "labels.csv")[["path", "style"]].to_csv("few.csv", index=False)
    code, _, _ = hwgender(*TABLE5, f"data.root={demo_root}", "data.labels=few.csv")
    assert code == 1 and results("t")["status"].str.contains("script").all()
    assert Path("t/report.html").exists()
