"""Each command, end to end."""

import errno
import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

from hwgender_torch.data.demo import write_demo

QUICK = ["features=lbp", "features.points=8", "protocol.folds=2"]


def test_train_evaluate_predict_and_rerun(hwgender, demo_root, no_run_reports):
    out = Path("run (1), a=b")
    model = f"model={out}/model.safetensors"
    code, table, _ = hwgender("train", f"data.root={demo_root}", *QUICK, f"output_dir={out}")
    assert code == 0 and "Accuracy" in table
    assert hwgender("train", *QUICK, f"output_dir={out}")[0] == 2

    assert hwgender("train", "--config-path", out, "output_dir=again")[0] == 0
    assert Path("again/predictions.csv").read_text() == (out / "predictions.csv").read_text()

    write_demo("new", writers=4, seed=1)
    evaluate = ["evaluate", model, "data.root=new", "protocol.exclude_seen=copies"]
    assert hwgender(*evaluate, f"output_dir={out}", "overwrite=true")[0] == 2
    assert hwgender(*evaluate, "output_dir=scored")[0] == 0
    assert json.loads(Path("scored/metrics.json").read_text())["count"] == 16
    assert "features" not in yaml.safe_load(Path("scored/config.yaml").read_text())

    assert hwgender("predict", model, "data.root=new")[0] == 0
    (predictions,) = Path().glob("outputs/*/predictions.csv")
    assert len(pd.read_csv(predictions)) == 16
    assert {p.name for p in Path().iterdir()} == {out.name, "again", "new", "scored", "outputs"}


def test_train_on_an_extract_folder_keeps_its_settings(hwgender, demo_root, no_run_reports):
    extract = ["extract", f"data.root={demo_root}", "features=[lbp,ltp]", "output_dir=table"]
    assert hwgender(*extract, "shards=2")[0] == 0
    assert {len(row) for row in pd.read_parquet("table/features")["features"]} == {243 + 512}
    saved = Path("table/config.yaml").read_text()
    assert hwgender(*extract, "shards=2", "preprocess=paper")[0] == 2
    assert Path("table/config.yaml").read_text() == saved

    train = ["train", "data.root=table", f"data.labels={demo_root}/labels.csv", "output_dir=run"]
    assert "features is fusion there, not mlbp" in hwgender(*train, "features=mlbp")[2]
    assert hwgender(*train, "data.target=style", "protocol.folds=2")[0] == 0
    assert yaml.safe_load(Path("run/config.yaml").read_text())["features"]["name"] == "fusion"


def test_clear_cache(hwgender, demo_root, no_run_reports):
    hwgender("train", f"data.root={demo_root}", *QUICK, "cache_dir=cache")
    assert list(Path("cache").rglob("*.parquet"))
    assert hwgender("clear-cache", "cache_dir=cache")[0] == 0
    assert not list(Path("cache").rglob("*.parquet"))


@pytest.mark.parametrize(
    "error, code, message",
    [
        (KeyboardInterrupt(), 130, "error: interrupted\n"),
        (OSError(errno.ENOSPC, "No space left", "x"), 1, "error: x: No space left\n"),
    ],
)
def test_interruptions_end_with_one_line(hwgender, monkeypatch, error, code, message):
    def fail(config):
        raise error

    monkeypatch.setattr("hwgender_torch.workflows.train.train", fail)
    assert hwgender("train") == (code, "", message)
