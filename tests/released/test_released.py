"""Files that a release wrote, from the synthetic demo. They are never regenerated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hwgender_torch import load_model
from hwgender_torch.config import Config, DataConfig
from hwgender_torch.workflows.feature_table import load_features
from hwgender_torch.workflows.transformer import PageFeatures

FORMAT_1 = Path(__file__).parent / "format1"


@pytest.mark.parametrize("name", ["svm", "ann"])
def test_a_released_model_gives_its_recorded_answers(name):
    recorded = pd.read_csv(FORMAT_1 / f"{name}.csv")
    predictions = load_model(FORMAT_1 / f"{name}.safetensors").predict(FORMAT_1 / "pages")
    assert [prediction.predicted for prediction in predictions] == recorded["predicted"].tolist()
    probabilities = [prediction.probabilities["round"] for prediction in predictions]
    np.testing.assert_allclose(probabilities, recorded["p_round"], atol=1e-3)


def test_released_features_open_and_equal_todays(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("path,style\n0001_1.jpg,angular\n0002_3.jpg,round\n")
    data = DataConfig(str(FORMAT_1 / "extracted"), str(labels), "style")
    table = load_features(Config(str(tmp_path), data))
    assert table.pages["path"].tolist() == ["0001_1.jpg", "0002_3.jpg"]
    today = PageFeatures("mlbp").fit_transform(
        [FORMAT_1 / "pages" / p for p in table.pages["path"]]
    )
    np.testing.assert_allclose(table.features, today, atol=1e-4)
