import numpy as np
import pytest
import torch
from PIL import Image

from hwgender_torch.classifiers import ANN, SVM
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine.sources import as_sources
from hwgender_torch.errors import InputError
from hwgender_torch.features import base
from hwgender_torch.features.base import Descriptor, build_descriptor

LARGEST_PART = {"name": "lbp", "mapping": "none", "grid": [8, 8]}


@pytest.mark.parametrize("shape", [(1, 800_000), (65_536, 3), (13_000, 13_000)])
def test_pages_in_memory_have_the_limits_of_files(shape):
    page = np.broadcast_to(np.uint8(255), shape)
    with pytest.raises(InputError, match=f"too large.* a page is {shape[1]} x {shape[0]}"):
        Preprocessor()(page)
    for given in page, Image.new("1", shape[::-1]):
        with pytest.raises(InputError, match=f"too large.* page 0 is {shape[1]} x {shape[0]}"):
            as_sources([given])


@pytest.mark.parametrize(
    ("spec", "amount"),
    [
        ({"name": "lbp", "mapping": "none", "grid": [64, 64]}, 2**28),
        ({"name": "lcp", "points": 32, "grid": [64, 64]}, 33 * 33 * 4096),
        (
            {"name": "mlbp", "points": 16, "mapping": "none", "radii": [256], "layout": "paper"},
            2**24,
        ),
        ({"name": "patches", "count": 256, "size": 1024}, 2**28),
        ({"name": "fusion", "parts": {"a": LARGEST_PART, "b": "hinge"}}, 2**22 + 1024),
        ({"name": "gabor", "kernel_size": 99_999}, 99_999),
        ({"name": "gabor", "frequency": 0.001}, 9501),
        ({"name": "gabor", "scales": 12, "orientations": 36}, 12 * 36 * 609**2),
    ],
)
def test_settings_that_need_too_much_memory_are_refused(spec, amount):
    with pytest.raises(InputError, match=f"would be {amount:,}, and the limit is"):
        build_descriptor(spec)


def test_a_users_descriptor_has_the_same_limit():
    class Wide(Descriptor):
        def describe(self, pages):
            return torch.zeros(len(pages), 2**22 + 1)

    with pytest.raises(InputError, match="wide gives a page would be 4,194,305"):
        Wide()([torch.zeros(4, 4, dtype=torch.uint8)])


def test_a_stored_descriptor_opens_whatever_its_size(monkeypatch):
    monkeypatch.setattr(base, "MAX_VALUES", 100)
    assert len(build_descriptor("mlbp", state={}).feature_names) == 236


@pytest.mark.parametrize(
    "spec",
    [
        {"name": "mlbp", "layout": "paper", "grid": [2, 3], "whole": True},
        {"name": "clbp", "centre": "apart"},
        {"name": "patches", "count": 2, "size": 16},
        {"name": "fusion", "parts": {"a": "mlbp", "b": "ltp"}, "drop_blank": True},
    ],
)
def test_the_count_of_values_is_that_of_the_names(spec):
    descriptor = build_descriptor(spec)
    assert descriptor.value_count == len(descriptor.feature_names)


@pytest.mark.parametrize("value", [1e-300, 1e300, 10**400], ids=["tiny", "huge", "beyond floats"])
@pytest.mark.parametrize(("kind", "key"), [(SVM, "sigma"), (SVM, "C"), (ANN, "learning_rate")])
def test_extreme_settings_of_classifiers_are_refused(kind, key, value):
    with pytest.raises(InputError, match=f"classifier.{key} must be a number from"):
        kind(**{key: value}).fit([[0], [1], [8], [9]], list("aabb"))
