import os
from dataclasses import asdict

import numpy as np
import pytest

from hwgender_torch.storage.cache import FeatureCache, clear_cache
from hwgender_torch.storage.feature_parts import (
    DamagedPartError,
    read_part,
    saving_in_parts,
    write_part,
)
from hwgender_torch.storage.records import PageRecord

HEADER = {"dtype": "float32", "size": 3}


def record(digest, page=1, size=3, dtype="float32"):
    features = np.random.default_rng(page).uniform(0, 255, size).astype(dtype)
    return PageRecord("a.tif", page, features=features, digest=digest, fingerprint=b"\0\1")


def blank(digest, page):
    return PageRecord("a.tif", page, "blank", digest=digest, height=4, fingerprint=b"\xff")


def store(folder, records, header=HEADER, gigabytes=1):
    with FeatureCache(folder, header, gigabytes).saving() as add:
        for own in records:
            add(own)


def fields(records):
    return [{**asdict(r), "features": np.array(r.features).tolist()} for r in records]


@pytest.mark.parametrize(("dtype", "size"), [("float32", 3), ("uint8", 300_000)])
def test_a_part_returns_what_was_written(tmp_path, dtype, size):
    records = [record("d", 1, size, dtype), record("d", 3, size, dtype), blank("d", 2)]
    write_part(tmp_path / "p", records, {"dtype": dtype, "size": size})
    found = read_part(tmp_path / "p")
    assert fields(found) == fields(records)
    assert found[0].features.dtype == dtype


def test_a_flipped_bit_is_refused_or_harmless(tmp_path):
    path, records = tmp_path / "p", [record("d", 1), record("d", 3), blank("d", 2)]
    write_part(path, records, HEADER)
    content = path.read_bytes()
    refused = 0
    for position in range(0, len(content), 7):
        damaged = bytearray(content)
        damaged[position] ^= 1 << position % 8
        path.write_bytes(damaged)
        try:
            assert fields(read_part(path)) == fields(records), position
        except DamagedPartError:
            refused += 1
    assert refused > 50


def test_an_interruption_saves_whole_files_only():
    def interrupted():
        yield from [record("a", 1), record("a", 2), record("b", 1)]
        raise KeyboardInterrupt

    saved = []
    with pytest.raises(KeyboardInterrupt), saving_in_parts(saved.extend) as add:
        for own in interrupted():
            add(own)
    assert [[page.digest for page in file] for file in saved] == [["a", "a"]]


def test_the_cache_serves_whole_files_in_page_order_and_copies_once(tmp_path):
    pages = [record("d", 1), blank("d", 2), record("d", 3)]
    store(tmp_path, pages + pages)
    found = FeatureCache(tmp_path, HEADER, 1).get("d")
    assert [(page.page, page.status) for page in found] == [(1, "ok"), (2, "blank"), (3, "ok")]
    assert FeatureCache(tmp_path, {**HEADER, "version": 2}, 1).get("d") == []


def test_a_file_that_broke_midway_is_not_cached(tmp_path):
    store(tmp_path, [record("d"), PageRecord("a.tif", 2, "truncated", True, digest="d")])
    assert FeatureCache(tmp_path, HEADER, 1).get("d") == []


def test_a_damaged_or_vanished_part_is_a_miss_and_is_replaced(tmp_path):
    store(tmp_path, [record("d")])
    (part,) = tmp_path.rglob("*.parquet")
    opened_before = FeatureCache(tmp_path, HEADER, 1)
    part.write_bytes(part.read_bytes()[:-20])
    assert FeatureCache(tmp_path, HEADER, 1).get("d") == []
    assert opened_before.get("d") == []
    with opened_before.saving() as add:
        add(record("d"))
    assert len(FeatureCache(tmp_path, HEADER, 1).get("d")) == 1


def test_the_least_recently_used_part_goes_first(tmp_path):
    for digest in "ab":
        store(tmp_path, [record(digest)])
    parts = list(tmp_path.rglob("*.parquet"))
    for part in parts:
        os.utime(part, (1, 1))
    assert FeatureCache(tmp_path, HEADER, 1).get("a")
    store(tmp_path, [record("c")], gigabytes=2.5 * parts[0].stat().st_size / 1e9)
    cache = FeatureCache(tmp_path, HEADER, 1)
    assert [digest for digest in "abc" if cache.get(digest)] == ["a", "c"]


def test_clearing_deletes_only_the_caches_own_files(tmp_path):
    store(tmp_path, [record("d")])
    (part,) = tmp_path.rglob("*.parquet")
    size = part.stat().st_size
    mine = {tmp_path / part.name, part.with_name("mine.parquet")}
    for path in mine:
        path.write_text("keep me")
    assert clear_cache(tmp_path) == size
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == mine


def test_an_unwritable_cache_is_a_warning(tmp_path, caplog):
    (tmp_path / "file").touch()
    store(tmp_path / "file", [record("d")])
    assert "not being cached" in caplog.text
