from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from hwgender_torch.config import Config, DataConfig
from hwgender_torch.data.files import find_files
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine import batch_runner
from hwgender_torch.engine.batch_runner import pack
from hwgender_torch.engine.describe import Timings, describe_files
from hwgender_torch.engine.devices import resolve_device
from hwgender_torch.errors import InputError
from hwgender_torch.features import LBP
from hwgender_torch.workflows.feature_table import load_features
from tests.workflows.small_pages import BLANK, FEATURES, expected, lbp, page, save

CPU = torch.device("cpu")


class Cramped(LBP):
    """Runs out of memory on more than `room` pages."""

    def __init__(self, room):
        super().__init__(points=8, radius=2)
        self.room, self.calls = room, []
        self.feature_names = lbp().feature_names

    def describe(self, pages):
        self.calls.append(len(pages))
        if len(pages) > self.room:
            raise torch.OutOfMemoryError
        return super().describe(pages)


def test_every_page_gets_its_own_features_or_its_status(tmp_path, device):
    save(tmp_path / "1.png", page(1))
    save(tmp_path / "2.tif", page(2), BLANK, page(3))
    (tmp_path / "3.jpg").write_text("not an image")
    save(tmp_path / "4.png", page(4))
    save(tmp_path / "5.png", page(5))
    files, timings = find_files(tmp_path), Timings()
    (tmp_path / "4.png").unlink()
    records = list(
        describe_files(files, Preprocessor(), lbp(), device, fingerprints=True, timings=timings)
    )
    assert [(r.path, r.page, r.status == "ok", r.broken) for r in records] == [
        ("1.png", 1, True, False),
        ("2.tif", 1, True, False),
        ("2.tif", 2, False, False),
        ("2.tif", 3, True, False),
        ("3.jpg", 1, False, True),
        ("4.png", 1, False, True),
        ("5.png", 1, True, False),
    ]
    found = [record.features for record in records if record.status == "ok"]
    np.testing.assert_allclose(found, [expected(seed) for seed in (1, 2, 3, 5)], atol=1e-6)
    assert (records[2].height, records[2].width) == BLANK.shape
    assert records[2].fingerprint
    assert timings.pages == 7
    assert f"The slowest step was {timings.limit}" in str(timings)


def test_a_page_too_small_for_the_descriptor_does_not_stop_the_rest(device):
    pages = [page(1), np.tile(page(1), (2, 1))]
    records = describe_files(pages, Preprocessor("paper"), LBP(points=8, radius=120), device)
    assert [record.status for record in records] == ["too small", "ok"]


@pytest.mark.parametrize("name", ["auto", "paper", "none"])
def test_odd_pages_get_features_or_a_status(name):
    rng = np.random.default_rng(0)
    shapes = [(1, 1), (1, 3000), (3000, 2), (5, 5), (9, 700), (64, 64)]
    pages = [rng.integers(0, top, shape, np.uint8) for shape in shapes for top in (1, 256)]
    records = list(describe_files(pages, Preprocessor(name), lbp(), CPU, fingerprints=True))
    assert [(record.height, record.width) for record in records] == [p.shape for p in pages]
    for record in records:
        assert np.isfinite(record.features).all() if record.status == "ok" else not record.features


def test_batches_shrink_until_they_fit_and_stay_small(device):
    descriptor, seeds = Cramped(room=3), list(range(4)) * 6
    records = list(describe_files(list(map(page, seeds)), Preprocessor(), descriptor, device))
    found = [record.features for record in records]
    np.testing.assert_allclose(found, [expected(seed) for seed in seeds], atol=1e-6)
    assert descriptor.calls[0] == 24
    assert sum(size > 3 for size in descriptor.calls) <= 4


def test_a_page_that_cannot_fit_alone_is_named():
    with pytest.raises(InputError, match=r"array 0 .* does not fit"):
        list(describe_files([page(0), page(1)], Preprocessor(), Cramped(room=0), CPU))


def test_packed_pages_are_aligned_and_intact():
    pages = [torch.from_numpy(page(seed)) for seed in range(3)]
    buffer, starts = pack(pages, pinned=False)
    for original, start in zip(pages, starts, strict=True):
        assert start % 256 == 0
        assert torch.equal(buffer[start : start + original.numel()].view_as(original), original)


def test_uploaded_pages_are_intact(monkeypatch):
    """Pack and slice, with CUDA's streams mocked and the tensors on the CPU."""
    monkeypatch.setattr(batch_runner, "pack", lambda pages, pinned: pack(pages, False))
    monkeypatch.setattr(torch.Tensor, "record_stream", MagicMock())
    for name in ("stream", "current_stream"):
        monkeypatch.setattr(torch.cuda, name, MagicMock())
    runner = batch_runner.BatchRunner({0: lbp()}, CPU)
    runner._copy_stream = None
    for seed, uploaded in enumerate(runner._upload([torch.from_numpy(page(n)) for n in range(3)])):
        np.testing.assert_array_equal(uploaded, page(seed))


@pytest.mark.cuda
def test_many_batches_on_a_gpu_equal_the_cpu():
    pages = [page(seed % 7) for seed in range(1500)]
    records = describe_files(pages, Preprocessor(), lbp(), torch.device("cuda"))
    rows = [expected(seed) for seed in range(7)]
    for index, record in enumerate(records):
        np.testing.assert_allclose(record.features, rows[index % 7], atol=1e-6)


def test_shards_take_the_visible_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("hwgender_torch.engine.devices._fault", lambda device: None)
    assert [resolve_device("auto", shard).index for shard in range(3)] == [0, 1, 0]
    assert resolve_device("cuda:1", 0).index == 1
    for wrong in ("cuda:2", "gpu"):
        with pytest.raises(InputError, match=wrong):
            resolve_device(wrong)


def test_the_cache_follows_content_and_settings_not_names(tmp_path, monkeypatch, decoded):
    root = tmp_path / "pages"

    def load(**changes):
        decoded.clear()
        settings = {"features": FEATURES, "cache_dir": str(tmp_path / "cache"), **changes}
        return load_features(Config("unused", DataConfig(str(root)), **settings))

    save(root / "female/1.tif", page(1), BLANK)
    save(root / "male/2.png", page(2))
    cold, warm = load(), load()
    assert decoded == []
    assert warm.pages.equals(cold.pages)
    assert warm.pages["label"].tolist() == ["female", "female", "male"]
    np.testing.assert_array_equal(warm.features, [expected(1), np.zeros(59), expected(2)])
    assert warm.seconds_per_page == cold.seconds_per_page > 0

    (root / "male/2.png").rename(root / "male/3.png")
    save(root / "male/2.png", page(3))
    np.testing.assert_array_equal(load().features[2:], [expected(3), expected(2)])
    assert decoded == ["male/2.png"]
    for change in {"features": {**FEATURES, "radius": 3}}, {"preprocess": {"name": "paper"}}:
        load(**change)
        assert len(decoded) == 3
    monkeypatch.setattr(LBP, "version", LBP.version + 1)
    load()
    assert len(decoded) == 3
