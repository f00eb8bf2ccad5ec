import csv

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import auc

from hwgender_torch.report import run_figures, run_tables
from hwgender_torch.report.run_report import write_run_report
from hwgender_torch.report.summary import of_run
from tests.report.examples import AWKWARD, Report, figure_names, make_run, pdf_text

pytestmark = pytest.mark.filterwarnings("error")

RUN = make_run(synthetic=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    pictures = {
        "Page": np.random.default_rng(0).integers(0, 256, (3000, 2000), np.uint8),
        "Codes": np.arange(0, 1024, 4).reshape(16, 16),
        "Labels": np.array([[0, 1, 3]], np.uint8),
        "Flat response": np.zeros((5, 5), np.float32),
    }
    settings = {"data": {"root": "my <pages>", "labels": None}, "features": {"radii": [2, 4]}}
    # A user's own settings neither reach the figures nor get lost.
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        write_run_report(folder, RUN, settings, {"views": pictures})
        assert matplotlib.rcParams["text.usetex"]
    return folder


def test_page_is_self_contained_and_small(folder):
    report = Report(folder)
    assert "script" not in report.tags
    assert all(address.startswith("data:") for address in report.addresses)
    assert len(report.drawings) == 3
    assert (folder / "report.html").stat().st_size < 500_000


def test_page_gives_the_result_and_its_context(folder):
    text = Report(folder).text
    low, high = RUN.metrics["accuracy_interval"]
    assert f"{RUN.metrics['accuracy']:.1%} of pages right" in text
    assert f"95% interval {100 * low:.1f} to {100 * high:.1f}" in text
    assert "Nearest file name62.5 [50.0, 75.0]" in text
    assert "123 in all, 120 scored, 3 unlabelled" in text
    assert "3 pages have no label." in text
    assert "data.rootmy <pages>" in text
    assert "features.radii[2, 4]" in text
    assert "commandhwgender train <x>" in text and "versions.torch2.9" in text
    assert "unfit for decisions about a person" in text


def test_figures_are_column_wide_vectors_with_truetype_fonts(folder):
    assert figure_names(folder) == {"roc", "calibration", "confusion"}
    for path in folder.glob("figures/*.pdf"):
        pdf = path.read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf
        assert b"/MediaBox [ 0 0 244.8 " in pdf
    assert f"AUC {RUN.metrics['auc']:.3f}" in pdf_text(folder / "figures/roc.pdf")


def test_pictures_are_shrunk_and_stretched(folder):
    page, codes, labels, flat = (
        np.asarray(Image.open(path)) for path in sorted(folder.glob("figures/*.png"))
    )
    assert page.shape == (820, 547)
    assert codes.ravel().tolist() == list(range(256))
    assert labels.tolist() == [[0, 85, 255]]
    assert not flat.any()


def test_csv_tables_hold_the_unrounded_metrics(folder):
    page, writer = pd.read_csv(folder / "tables/scores.csv").itertuples()
    assert page.log_loss == pytest.approx(RUN.metrics["log_loss"], abs=1e-12)
    assert [writer.accuracy_low, writer.accuracy_high] == pytest.approx(
        RUN.metrics["per_writer"]["accuracy_interval"], abs=1e-12
    )
    confusion = pd.read_csv(folder / "tables/confusion.csv").filter(like="predicted_")
    assert confusion.to_numpy().tolist() == [
        *RUN.metrics["confusion"],
        *RUN.metrics["per_writer"]["confusion"],
    ]


def test_synthetic_results_are_marked_everywhere(folder):
    texts = [
        Report(folder).text,
        of_run(RUN).text(),
        *Report(folder).drawings,
        *map(pdf_text, folder.glob("figures/*.pdf")),
        *(path.read_text() for path in folder.glob("tables/*.tex")),
    ]
    assert all("Synthetic data" in text for text in texts)
    assert all(pd.read_csv(path)["synthetic"].all() for path in folder.glob("tables/*.csv"))


def test_users_text_stays_text(tmp_path):
    run = make_run(AWKWARD, target="<i>$x\x01", notes=["<b>bad \udcff name</b>"])
    write_run_report(tmp_path, run, {}, {})
    report = Report(tmp_path)
    assert not {"script", "i", "b"} & report.tags
    assert all(name in report.text for name in AWKWARD)
    roc, _, confusion = report.drawings
    assert all(name in confusion and name in " ".join(roc) for name in AWKWARD)
    assert "$a_b$ & 5%" in pdf_text(tmp_path / "figures/confusion.pdf")
    with (tmp_path / "tables/classes.csv").open(encoding="utf-8") as file:
        names = [row["class"] for row in csv.DictReader(file)]
    assert names == [name.replace("=", "'=") for name in AWKWARD]
    assert "synthetic" not in (report.text + of_run(run).text()).lower()


def test_one_class_has_no_roc_even_over_an_earlier_report(tmp_path):
    (tmp_path / "figures").mkdir()
    for name in ("roc.pdf", "picture_1.png", "mine.png"):
        (tmp_path / "figures" / name).touch()
    run = make_run(present=1, per_writer=None, blind_rules={}, chosen={})
    write_run_report(tmp_path, run, {}, {})
    left = {path.name for path in (tmp_path / "figures").iterdir()}
    assert left == {"calibration.pdf", "confusion.pdf", "mine.png"}
    for text in (Report(tmp_path).text, of_run(run).text()):
        assert not {"AUC", "None", "nan", "Writers"} & set(text.split())


def test_many_classes_get_one_curve_and_a_table(tmp_path):
    write_run_report(tmp_path, make_run([f"hand {n}" for n in range(20)]), {}, {})
    assert figure_names(tmp_path) == {"roc", "calibration"}
    assert "Mean of 20 classes" in pdf_text(tmp_path / "figures/roc.pdf")
    assert "As hand 19" in Report(tmp_path).text


def test_a_long_curve_is_thinned_without_changing_its_area():
    run = make_run(pages=100_000)
    x, y = run_figures.roc(run).axes[0].lines[-1].get_data()
    assert len(x) <= 1002
    assert auc(x, y) == pytest.approx(run.metrics["auc"], abs=1e-4)


def test_summary_gives_scores_baselines_and_notes():
    lines = [" ".join(line.split()) for line in of_run(RUN).text().splitlines()]
    assert any(line.startswith(f"page 120 {100 * RUN.metrics['accuracy']:.1f} [") for line in lines)
    assert "Protocol: 5-fold cross-validation over writers" in lines
    assert "Commonest class 50.0 50.0" in lines
    assert "Page size 62.5 [50.0, 75.0] 60.0 [40.0, 70.0]" in lines
    assert "Note: 3 pages have no label." in lines


def test_one_page_a_writer_is_not_reported_twice():
    run = make_run(per_writer=RUN.metrics)
    assert "Writers right" in of_run(RUN).text()
    assert not {"writer", "Writers"} & set(of_run(run).text().split())


def test_the_classifiers_choices_are_rounded():
    table = run_tables.chosen_table({"chosen": {"sigma": [37.8434042], "C": 1 / 3, "width": 12345}})
    assert [row["value"] for row in table.rows] == ["[37.84]", "0.3333", "12345"]


def test_unequal_classes_and_further_columns_on_the_page(tmp_path):
    run = make_run(["a", "b", "c"], pages=8)
    scores = run.metrics["blind_rules"]["page_size"]
    values = {"<b>gel": scores | {"counts": {"a": 3, "b": 1, "c": 0}}}
    run.metrics["by_column"]["<i>pen"] = {"alone": scores, "values": values}
    write_run_report(tmp_path, run, {}, {})
    text = Report(tmp_path).text
    assert f"{run.metrics['balanced_accuracy']:.1%} balanced accuracy (95%" in text
    assert "Column <i>pen60.0 [" in text and "<i>pen<b>gel31060.0 [" in text
