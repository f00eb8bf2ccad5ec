import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from hwgender_torch.errors import InputError
from hwgender_torch.features import LBP
from hwgender_torch.workflows.transformer import PageFeatures
from tests.workflows.small_pages import BLANK, FEATURES, expected, lbp, page, save


@pytest.mark.parametrize("features", [FEATURES, lbp()], ids=["spec", "instance"])
def test_paths_and_arrays_give_the_descriptors_rows(tmp_path, features):
    path = save(tmp_path / "a.png", page(0))
    step = pickle.loads(pickle.dumps(clone(PageFeatures(features)).fit([])))
    found = step.transform([path, page(1), str(path)])
    np.testing.assert_array_equal(found, [expected(0), expected(1), expected(0)])
    np.testing.assert_array_equal(step.transform(np.stack([page(0), page(3)]))[1], expected(3))
    frame = step.set_output(transform="pandas").transform(pd.DataFrame({"path": [path]}))
    assert frame.columns.tolist() == lbp().feature_names


def test_a_pillow_image_is_read_as_its_file_would_be():
    palette = Image.fromarray(~page(0))
    palette.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
    turned = Image.fromarray(np.rot90(page(0))).convert("RGB")
    turned.getexif()[0x0112] = 6
    step = PageFeatures(FEATURES, "none").fit([])
    np.testing.assert_array_equal(step.transform([palette, turned]), step.transform([page(0)] * 2))


def test_a_grid_varies_a_setting_by_its_nested_name(tmp_path):
    paths = [save(tmp_path / f"{seed}.png", page(seed)) for seed in range(8)]
    step = PageFeatures(FEATURES, cache_dir=tmp_path / "cache")
    pipeline = Pipeline([("pages", step), ("svm", SVC())])
    search = GridSearchCV(pipeline, {"pages__features__radius": [1, 3]}, cv=2, error_score="raise")
    best = search.fit(paths, [0, 1] * 4).best_estimator_["pages"]
    radius = search.best_params_["pages__features__radius"]
    assert best.get_params()["features__radius"] == radius
    reference = expected(0, LBP(points=8, radius=radius))
    np.testing.assert_array_equal(best.transform(paths[:1])[0], reference)
    assert FEATURES["radius"] == 2


def test_a_mistyped_setting_is_refused():
    with pytest.raises(InputError, match=r"features.radios is not a setting"):
        PageFeatures("lbp").set_params(features__radios=2).fit([])


def test_unusable_pages_are_named(tmp_path):
    step = PageFeatures(FEATURES).fit([])
    pages = [page(0), BLANK, save(tmp_path / "two.tif", page(0), page(1))]
    with pytest.raises(InputError, match=r"array 1: blank; .*two.tif: has several pages"):
        step.transform(pages)
    with pytest.raises(InputError, match="page 0 must be a path or a 2-D uint8 array"):
        step.transform([page(0) / 255])
