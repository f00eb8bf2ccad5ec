"""Training on a table of features. The tables are generated, in the form of ICDAR 2013's."""

import numpy as np
import pandas as pd
import pytest

import hwgender_torch as hw
from hwgender_torch.cli.main import main
from hwgender_torch.config import DataConfig
from hwgender_torch.data.feature_rows import load_feature_rows
from tests.workflows.small_pages import page

NAMES = [f"{kind}[{index}]" for kind in ("curve", "slant", "chain") for index in range(20)]


def rows_of(writers, cue=2.0):
    """Odd writers are male, which shows only in `slant`."""
    rng, writer = np.random.default_rng(writers[0]), np.repeat(writers, 4)
    values = rng.normal(10, 1, (len(writers), 60)).repeat(4, axis=0)
    values += rng.normal(0, 0.2, values.shape)
    values[:, 20:40] += cue * (writer[:, None] % 2)
    number = np.tile([1, 2, 3, 4], len(writers))
    first = {
        "writer": writer,
        "page_id": number,
        "language": np.where(number < 3, "Arabic", "English"),
    }
    return pd.DataFrame(
        first | {"same_text": 1 - number % 2} | dict(zip(NAMES, values.T, strict=True))
    )


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contest")
    rows_of(range(1, 41)).to_csv(folder / "train.csv", index=False)
    rows_of(range(283, 293)).to_csv(folder / "test.csv", index=False)
    answers = pd.DataFrame({"writer": range(1, 41), "male": np.arange(1, 41) % 2})
    answers.to_csv(folder / "train_answers.csv", index=False)
    given = [f"data.features={folder / 'train.csv'}", "protocol=icdar2013", "classifier=ridge"]
    assert main(["train", *given, f"output_dir={folder / 'run'}"]) == 0
    return folder


def test_the_contests_files_give_a_report_and_a_submission(contest):
    submission = pd.read_csv(contest / "run/submission.csv")
    assert submission["writer"].tolist() == [*range(283, 293)]
    assert (submission["male"].round() == submission["writer"] % 2).all()
    scored = pd.read_csv(contest / "run/predictions.csv").dropna(subset="fold")
    assert len(scored) == 160 and scored.groupby("writer")["fold"].nunique().max() == 1
    importance = pd.read_csv(contest / "run/tables/importance.csv")
    assert importance["group"][0] == "slant" and importance["features"].sum() == 60
    assert importance["drop_low"][0] > importance["drop_high"][1]
    assert "cannot read or explain images" in (contest / "run/report.html").read_text()


def test_languages_and_texts_feed_the_protocols(contest):
    protocol = {"name": "cv", "train_script": "arabic", "test_script": "english", "text": "fixed"}
    result = hw.train(features=contest / "train.csv", protocol=protocol, classifier="ridge")
    assert result.scored["path"].tolist() == [f"train row {row}" for row in range(5, 162, 4)]
    assert result.metrics["pages"]["trained"] == 40


def test_the_model_serves_tables_by_column_name_and_refuses_pages(contest, tmp_path, capsys):
    path, given = contest / "run/model.safetensors", f"data.features={contest / 'test.csv'}"
    assert main(["predict", f"model={path}", given, f"output_dir={tmp_path / 'a'}"]) == 0
    verdicts = pd.read_csv(tmp_path / "a/writer_predictions.csv")
    submission = pd.read_csv(contest / "run/submission.csv")
    assert verdicts["p_male"].tolist() == pytest.approx(submission["male"], abs=1e-6)

    model, new = hw.load_model(path), rows_of(range(31, 51)).iloc[:, ::-1]
    scored = hw.evaluate(model, features=new.assign(male=new["writer"] % 2)).metrics
    assert (scored["accuracy"], scored["pages"]["seen"]) == (1, 40)
    assert [row.predicted for row in model.predict(new)[2:6]] == ["male"] * 2 + ["female"] * 2
    with pytest.raises(hw.InputError, match=r"lacks 1 column of the training table: slant\[3\]"):
        model.predict(new.drop(columns="slant[3]"))
    with pytest.raises(hw.InputError, match="cannot read pages"):
        model.predict(page(0))
    assert main(["explain", f"model={path}", f"data.root={contest}", f"output_dir={tmp_path}"]) == 2
    assert "cannot read pages" in capsys.readouterr().err


def test_ids_labels_and_row_numbers_are_no_features(tmp_path):
    table = rows_of(range(1, 21))
    male, order = table["writer"] % 2, np.random.default_rng(0).permutation(80)
    table = table.assign(male=male, y=3 - male, serial=order, pid=order * 7, scanID=order / 2)
    table = table.assign(who=table["writer"] * 7 % 23, pen="blue", strokes=order % 9, centroid=0.5)
    table.assign(sheet=[f"{number}_1" for number in order]).to_csv(tmp_path / "table.csv")
    found = load_feature_rows(DataConfig(features=str(tmp_path / "table.csv")))
    assert found.names == [*NAMES, "strokes", "centroid"]
    assert found.values == pytest.approx(table[found.names].to_numpy())


def test_further_columns_of_either_table_are_checked_for_giving_the_label_away(tmp_path):
    table, writer = rows_of(range(1, 31)), np.arange(1, 31)
    table["scanner"] = np.where(table["writer"] % 2, "flatbed", "feeder")
    pens = np.where(writer % 2, "gel", "biro")
    labels = tmp_path / "writers.csv"
    pd.DataFrame({"writer": writer, "male": writer % 2, "pen": pens}).to_csv(labels, index=False)
    metrics = hw.train(features=table, labels=labels, classifier="ridge").metrics
    assert list(metrics["by_column"]["pen"]["values"]) == ["biro", "gel"]
    warned = [name for name in metrics["by_column"] if f"column {name} alone" in str(metrics)]
    assert warned == ["scanner", "pen"]


def test_without_a_writer_column_no_writer_is_on_both_sides(tmp_path):
    table = rows_of(range(1, 61), cue=0).sample(frac=1, random_state=0)
    writer = table.pop("writer").to_numpy()
    result = hw.train(features=table.assign(male=writer % 2), classifier="ridge")
    assert result.scored.groupby(writer)["fold"].nunique().max() == 1
    assert result.metrics["accuracy"] < 0.7
    result.hands.to_csv(hands := tmp_path / "hands.csv", index=False)
    again = hw.train(features=table, labels=hands, classifier="ridge")
    assert again.hands is None and again.scored.groupby(writer)["fold"].nunique().max() == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("3,male,,2.5", "row 4, column a: there is no value"),
        ("3,male,1.5", "row 4 has too few cells: it ends before column b"),
        ("3,male,1.5,NaN", "row 4, column b: 'NaN' is not a finite number"),
        ("3,male,big,1", "row 4, column a: 'big' is not a finite number"),
        ("3,male,1e99,1", "row 4, column a: '1e99' is not a finite number"),
        ("3,male,1,2,3", "row 4 has more cells than the header"),
        ("2,female,1,2", "row 4: writer 2 has the gender female, but male in row 3"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, row, message):
    (tmp_path / "t.csv").write_text(f"writer,gender,a,b\n1,female,0.5,1\n2,male,0.1,3\n{row}\n")
    with pytest.raises(hw.InputError, match=f"t.csv, {message}"):
        hw.train(features=tmp_path / "t.csv")


def test_a_spreadsheets_table_is_read(tmp_path):
    text = "Features\n\nWriter;Sex;a;b;\n1;F;0,5;1,250;\n;;;;\n2;M;-1,5E-1;3;\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-8-sig")
    found = load_feature_rows(DataConfig(features=str(tmp_path / "t.csv")))
    assert found.values == pytest.approx(np.array([[0.5, 1.25], [-0.15, 3]]))
    assert found.corpus.table["label"].tolist() == ["female", "male"]


@pytest.mark.parametrize("setting", [{"preprocess": "paper"}, {"root": "."}, {"features": "lbp"}])
def test_settings_for_pages_are_refused(contest, setting):
    with pytest.raises(hw.InputError, match=r"has no effect beside data\.features"):
        hw.train(data__features=contest / "train.csv", **setting)


def test_two_tables_of_the_same_pages_are_paired(contest):
    weak = rows_of(range(1, 41), cue=0.0)
    given = {"labels": contest / "train_answers.csv", "classifier": "ridge"}
    runs = [hw.train(features=table, **given) for table in (rows_of(range(1, 41)), weak)]
    assert runs[0].metrics["pairing"] == runs[1].metrics["pairing"]
    assert hw.compare(*runs).are_all_paired
