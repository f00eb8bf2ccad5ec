import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import auc

from hwgender_torch.report import sweep_figures
from hwgender_torch.report.canvas import paper_style
from hwgender_torch.report.names import naming_keys
from hwgender_torch.report.summary import of_sweep
from hwgender_torch.report.sweep_report import write_sweep_report
from hwgender_torch.report.sweep_tables import Sweep
from tests.report.examples import AWKWARD, Report, figure_names, make_results, make_run, pdf_text

pytestmark = pytest.mark.filterwarnings("error")

RUNS = {"0": [make_run()]}
CROSSED = {"features.scales": [4, 4, 4, 10, 10, 10], "features.orientations": [8, 2, 4] * 2}


def write(folder, results, keys, runs=RUNS):
    write_sweep_report(folder, Sweep(results, keys), runs, ["A note."], "A <b>sweep</b>")
    return Report(folder)


def axes_of(draw, columns, keys):
    results = make_results(columns)
    with paper_style():
        return results, draw(Sweep(results, keys)).axes[0]


@pytest.mark.parametrize(
    ("columns", "figures"),
    [
        ({"seed": [1]}, {"accuracy"}),
        ({"classifier": ["svm", "ann"]}, {"accuracy", "differences"}),
        ({"features.radii": [[1, 2], [2, 4]]}, {"accuracy", "differences", "speed"}),
        (CROSSED, {"accuracy", "heat_map", "differences", "speed"}),
        (
            {"a": [1, 2, 2], "b": [True, True, False], "c": [None, 1, 2]},
            {"accuracy", "differences"},
        ),
        ({"seed": [1, 1, 2]}, {"accuracy", "differences"}),
    ],
    ids=["one job", "categories", "lists", "two keys", "three keys", "equal keys"],
)
def test_figures_suit_the_keys(tmp_path, columns, figures):
    results = make_results(columns)
    report = write(tmp_path, results, list(columns))
    assert figure_names(tmp_path) == figures
    assert len(report.drawings) == len(figures)
    assert all(address.startswith("data:") for address in report.addresses)
    assert "A note." in report.text and "unfit for decisions about a person" in report.text
    assert "ynthetic" not in report.text
    table = pd.read_csv(tmp_path / "tables/results.csv")
    np.testing.assert_allclose(table["accuracy_low"], results["accuracy_low"])


def test_a_line_follows_a_numeric_key_in_order():
    columns = {"radius": ["16", "1", "4", "2"], "paper_accuracy": [0.5, 0.6, np.nan, 0.9]}
    results, axes = axes_of(sweep_figures.accuracy_lines, columns, ["radius"])
    ordered = 100 * results.loc[[1, 3, 2, 0]].select_dtypes(float)
    ours, paper = axes.lines[:2]
    np.testing.assert_allclose(ours.get_data(), [[1, 2, 4, 16], ordered["accuracy"]])
    np.testing.assert_allclose(paper.get_ydata(), [60, 90, np.nan, 50])
    bars = np.array(axes.collections[0].get_segments())[..., 1]
    np.testing.assert_allclose(bars, ordered[["accuracy_low", "accuracy_high"]])
    assert axes.get_xscale() == "log"
    low, high = axes.get_ylim()
    assert low < 50 and high > 90


def test_crowded_values_are_not_all_ticked():
    _, axes = axes_of(sweep_figures.accuracy_lines, {"c": [0, 1, 50, 51, 100]}, ["c"])
    assert axes.get_xticks().tolist() == [0, 50, 100]


def test_the_last_value_is_ticked_however_crowded():
    _, axes = axes_of(sweep_figures.accuracy_lines, {"c": [0, 50, 99, 100]}, ["c"])
    assert axes.get_xticks().tolist() == [0, 50, 100]


def test_the_heat_map_puts_each_job_in_its_cell():
    results, axes = axes_of(sweep_figures.accuracy_map, CROSSED, list(CROSSED))
    assert [label.get_text() for label in axes.get_yticklabels()] == ["4", "10"]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "4", "8"]
    written = {text.get_position(): text.get_text() for text in axes.texts}
    cells = [(x, y) for y in (0.5, 1.5) for x in (2.5, 0.5, 1.5)]
    assert [written[cell] for cell in cells] == [f"{value:.1%}" for value in results["accuracy"]]


def test_dots_keep_the_most_accurate_of_many_jobs():
    columns = {"job": [f"job{n}" for n in range(50)], "accuracy": np.linspace(0.5, 0.8, 50)}
    results, axes = axes_of(sweep_figures.accuracy_dots, columns, ["job"])
    assert [label.get_text() for label in axes.get_yticklabels()] == columns["job"][20:]
    np.testing.assert_allclose(axes.lines[0].get_xdata(), 100 * results["accuracy"][20:])


def test_labelled_jobs_beside_the_paper_marked_synthetic(tmp_path):
    results = make_results({"job": AWKWARD, "paper_accuracy": 0.7603, "dimensions": range(6)})
    report = write(tmp_path, results, [], {"0": [make_run(synthetic=True)]})
    assert not {"script", "b"} & report.tags
    assert "76.03" in report.text and "quoted" in report.text and "Synthetic data" in report.text
    assert len(report.drawings) == 3
    for texts in report.drawings:
        assert all(name in " ".join(texts) for name in [*AWKWARD, "Synthetic data"])
    assert "Paper" in pdf_text(tmp_path / "figures/accuracy.pdf")
    assert "Synthetic data" in (tmp_path / "tables/results.tex").read_text(encoding="utf-8")
    assert of_sweep(Sweep(results, []), [], synthetic=True).text().startswith("Synthetic data")


@pytest.mark.parametrize(
    ("jobs", "names"),
    [
        (["features-lbp", "features-fusion"], ["features"]),
        (["old/features-lbp", "2030-01-02_10-00-00_ab12cd"], ["features"]),
        (["plain", "best"], ["job"]),
    ],
)
def test_jobs_go_by_chosen_names_or_else_by_their_keys(jobs, names):
    results = make_results({"job": jobs, "features": ["lbp", "fusion"], "seed": 0})
    assert naming_keys(results, ["features", "seed"]) == names


def test_failed_jobs_are_listed_until_they_succeed(tmp_path):
    failed = pd.DataFrame({"job": ["0", "1"], "seed": [1, 2], "status": "no folder <x>"})
    report = write(tmp_path, failed, ["seed"], {})
    assert "2 of 2 jobs did not finish" in report.text and "no folder <x>" in report.text
    assert not report.drawings

    half = pd.concat([make_results({"seed": [1]}), failed[1:]])
    assert "1 of 2 jobs did not finish" in write(tmp_path, half, ["seed"]).text
    assert pd.read_csv(tmp_path / "tables/failures.csv")["seed"].tolist() == [2]
    text = of_sweep(Sweep(half, ["seed"]), [], synthetic=False).text()
    assert f"{100 * half['accuracy'].max():.1f} [" in text and "no folder <x>" in text

    report = write(tmp_path, make_results({"seed": [1, 2]}), ["seed"])
    assert "did not finish" not in report.text
    assert not list(tmp_path.glob("tables/failures.*"))


def test_the_chosen_names_columns_and_score_reach_tables_and_figures(tmp_path):
    columns = {"job": ["features-lbp", "features-mlbp"], "features": ["lbp", "mlbp"]}
    results = make_results(columns | {"balanced_accuracy": [0.7, 0.6], "paper_accuracy": 0.76})
    rename = {"lbp": "Plain & old", "features": "Descriptor", "balanced_accuracy": "BA"}
    sweep = Sweep(results, ["features"], "balanced_accuracy", rename, ["balanced_accuracy"])
    write_sweep_report(tmp_path, sweep, dict.fromkeys(columns["job"], RUNS["0"]), [], "")
    tex = (tmp_path / "tables/results.tex").read_text().splitlines()
    assert tex[3:7:2] == [r"Descriptor & BA \\", r"Plain \& old & \textbf{70.0} \\"]
    assert "<strong>70.0</strong>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    scores, _, roc, _ = Report(tmp_path).drawings
    assert {"BA", "Plain & old", "Chance"} <= {*scores} and "Paper" not in scores
    assert f"AUC {RUNS['0'][0].metrics['auc']:.3f}: Plain & old" in roc


def test_overlaid_curves_average_seeds_and_classes():
    runs = [make_run(list("abc"), pages=pages) for pages in (60, 90)]
    figure = sweep_figures.roc(
        Sweep(make_results({"k": [1, 2]}), ["k"]), {"0": runs, "1": runs[:1]}
    )
    areas = [auc(*line.get_data()) for line in figure.axes[0].lines[1:]]
    each = [run.metrics["auc"] for run in runs]
    assert areas == pytest.approx([np.mean(each), each[0]], abs=1e-4)


def test_paths_are_short_and_headings_are_words():
    columns = {"data.root": ["/a/b/flat", "/a/b/sorted"], "data.labels": ["/a/b/l.csv", "null"]}
    text = Sweep(make_results(columns), list(columns)).settings_table().text()
    assert " ".join(text.split()) == "Method Pages Label table 0 flat l.csv 1 sorted none"


def test_the_colour_bar_spans_the_scores():
    results, axes = axes_of(sweep_figures.accuracy_map, CROSSED, list(CROSSED))
    expected = 100 * results["accuracy"].agg(["min", "max"])
    assert axes.child_axes[0].get_ylim() == pytest.approx([*expected])


def test_chosen_columns_say_which_score_the_difference_is_in():
    results, show = make_results({"radius": [1, 2]}), ["auc", "difference"]
    table = Sweep(results, ["radius"], show=show).results_table()
    assert "Difference in accuracy, points" in table.text()
    renamed = Sweep(results, ["radius"], rename={"difference": "Gain"}, show=show)
    assert renamed.results_table().columns[-1].heading == "Gain"
