"""Several descriptors from one pass, on threads and on forked workers."""

import os
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import astuple, replace

import numpy as np
import pytest
import torch

import hwgender_torch as hw
from hwgender_torch import sharing
from hwgender_torch.config import Config, DataConfig
from hwgender_torch.data.files import archives, find_files
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine import page_reader, routes
from hwgender_torch.engine.describe import Output, describe_files, describe_together
from hwgender_torch.engine.provenance import provenance
from hwgender_torch.errors import InputError
from hwgender_torch.features import LBP, MLBP, Fusion, Gabor, Hinge, mlbp
from hwgender_torch.ops.patterns import conv
from hwgender_torch.storage.cache import FeatureCache
from hwgender_torch.workflows.feature_table import load_features
from tests.workflows.small_pages import BLANK, FEATURES, expected, lbp, page, save

CPU = torch.device("cpu")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


class Process(hw.Descriptor):
    def describe(self, pages):
        return torch.tensor([[os.getpid(), float(own.sum())] for own in pages])


@pytest.fixture
def forks(monkeypatch):
    """Two workers for any number of files. Gives the ids of those that have been started."""
    started, fork, threads = [], os.fork, torch.get_num_threads()
    monkeypatch.setattr(routes, "MIN_FORKED_FILES", 1)
    monkeypatch.setattr(routes, "is_first_run", lambda: False)
    monkeypatch.setattr(os, "fork", lambda: started.append(fork()) or started[-1])
    torch.set_num_threads(2)
    yield started
    torch.set_num_threads(threads)
    for process in started:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


@pytest.fixture
def files(tmp_path):
    root = tmp_path / "pages"
    for seed in range(8):
        save(root / f"{seed}.png", page(seed))
    save(root / "8.tif", page(8), BLANK, np.tile(page(2), (3, 3)))
    (root / "9.png").write_text("not an image")
    with zipfile.ZipFile(root / "more.zip", "w") as archive:
        for seed in range(10, 16):
            archive.write(save(tmp_path / "inner.png", page(seed)), f"{seed}.png")
    return find_files(root)


def facts(records):
    return [
        (*astuple(replace(r, features=None, seconds=0)), np.array(r.features).tolist())
        for r in records
    ]


def alone(files, descriptors, device=CPU):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "can_fork", lambda: False)
        return [
            facts(describe_files(files, Preprocessor(), own, device, fingerprints=True))
            for own in descriptors
        ]


def together(files, outputs):
    pages = describe_together(files, Preprocessor(), outputs, fingerprints=True)
    return [*map(facts, zip(*pages, strict=True))]


def overlapping():
    # The first is too large for most pages, which the others must still get.
    return [
        LBP(8, 200),
        *(MLBP(radii=radii) for radii in [(2,), (2, 4), (4,), (4, 2)]),
        *(MLBP(radii=(2,), **own) for own in [{"sigma": 1}, {"sigma": 0}, {"grid": (1, 2)}]),
        *(Gabor(scales=scales, orientations=2) for scales in (1, 2, 5)),
        Hinge(),
    ]


def test_one_pass_gives_what_each_descriptor_gives_alone(files, decoded, device):
    plain = alone(files, overlapping(), device)
    assert [row[2] for row in plain[0][8:11]] == ["too small", "blank", "ok"]
    decoded.clear()
    assert together(files, [Output(own, device) for own in overlapping()]) == plain
    assert sorted(decoded) == sorted(file.name for file in files)


def test_shared_work_is_done_once_and_timed_for_each(monkeypatch):
    calls, smooth = [], mlbp.smooth
    monkeypatch.setattr(mlbp, "smooth", lambda *own: calls.append(own) or smooth(*own))
    outputs = [Output(MLBP(radii=radii), CPU) for radii in [(2, 4, 8), (2, 4, 8), (1, 2)]]
    ((first, second, _),) = describe_together([page(0)], Preprocessor(), outputs)
    assert len(calls) == 3
    assert second.seconds > 0
    np.testing.assert_array_equal(first.features, second.features)


@on_linux
def test_workers_give_what_threads_give(files, forks):
    assert together(files, [Output(own, CPU) for own in overlapping()]) == alone(
        files, overlapping()
    )
    assert len(forks) == 2


@on_linux
def test_a_users_descriptor_stays_in_the_users_process(files, forks):
    descriptors = [Process(), lbp()]
    assert together(files, [Output(own, CPU) for own in descriptors]) == alone(files, descriptors)
    assert len(forks) == 2


@on_linux
def test_only_what_is_not_cached_is_computed(files, forks, tmp_path):
    descriptors, good = [lbp(), Hinge()], [file for file in files if file.name != "9.png"]

    def outputs():
        origins = (provenance(Preprocessor(), own) for own in descriptors)
        caches = (FeatureCache(tmp_path / "cache", origin, 1) for origin in origins)
        return [*map(Output, descriptors, [CPU] * 2, caches)]

    together(good[:5] + good[7:9], outputs()[:1])
    assert together(good, outputs()) == alone(good, descriptors)
    before = len(forks)
    assert together(good, outputs()) == alone(good, descriptors)
    assert len(forks) == before > 0


@on_linux
@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (lambda: os._exit(1), InputError, "worker process died.*7.png"),
        (lambda: 1 // 0, ZeroDivisionError, "while reading page 1 of 7.png"),
    ],
)
def test_a_workers_failure_names_the_file(files, forks, monkeypatch, fault, error, message):
    decode, parent = page_reader.decode_pages, os.getpid()

    def failing(content, name):
        return fault() if name == "7.png" and os.getpid() != parent else decode(content, name)

    monkeypatch.setattr(page_reader, "decode_pages", failing)
    with pytest.raises(error, match=message):
        list(describe_files(files, Preprocessor(), lbp(), CPU))


@on_linux
def test_a_first_run_compiles_in_a_worker_too(forks, monkeypatch):
    monkeypatch.setattr(routes, "is_first_run", lambda: True)
    (record,) = describe_files([page(0)], Preprocessor(), lbp(), CPU)
    np.testing.assert_array_equal(record.features, expected(0))
    assert len(forks) == 1


@on_linux
def test_leaving_early_ends_the_workers(forks):
    records = describe_files([page(0)] * 300, Preprocessor(), lbp(), CPU)
    for _ in range(10):
        np.testing.assert_array_equal(next(records).features, expected(0))
    records.close()
    assert len(forks) == 2


@on_linux
def test_a_busy_worker_does_not_hold_its_killed_parents_lock(tmp_path):
    script = """
import fcntl, os, signal, time
from hwgender_torch.engine.forked import Worker
def work(request):
    yield os.getpid()
    time.sleep(60)
fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX)
with open("worker", "w") as file:
    file.write(str(next(Worker(work)(1))))
os.kill(os.getpid(), signal.SIGKILL)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    try:
        fcntl = pytest.importorskip("fcntl")
        with (tmp_path / "lock").open() as lock:
            assert fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
    finally:
        os.kill(int((tmp_path / "worker").read_text()), 9)


def table_of(root, features, cache):
    settings = {"features": features, "cache_dir": str(cache)}
    return load_features(Config("unused", DataConfig(str(root)), **settings))


def test_a_fusion_reuses_its_parts_cached_rows(files, tmp_path, decoded):
    root = tmp_path / "pages"
    (root / "9.png").unlink()
    inner = Fusion({"x": lbp(), "y": LBP(8, 1)}, sqrt=True)
    fusion = Fusion({"a": inner, "b": Hinge()}, drop_blank=True, renormalise=["a"])
    for part in Fusion({"alone": inner}), Hinge():
        table_of(root, part, tmp_path / "cache")
    decoded.clear()
    table = table_of(root, fusion, tmp_path / "cache")
    assert not decoded
    np.testing.assert_array_equal(table.features[:3], [expected(n, fusion) for n in range(3)])


def test_a_sweep_runs_each_back_end(demo_root, monkeypatch):
    ran, execute = [], conv.execute
    monkeypatch.setattr(conv, "execute", lambda *own: ran.append(1) or execute(*own))
    quick = {"features": FEATURES, "protocol__folds": 2, "preprocess__crop": (0, 0, 0.5, 1)}
    hw.sweep(demo_root, features__backend=["auto", "conv"], cache_dir=None, **quick)
    assert ran


def test_a_sweeps_descriptor_may_come_from_a_function(demo_root):
    factory = {"_target_": "tests.workflows.small_pages.lbp"}
    table = hw.sweep(demo_root, features=factory, seed=[0, 1], protocol__folds=2).table
    assert set(table["status"]) == {"ok"}


def test_values_computed_together_share_their_cost(monkeypatch):
    clock = iter([0, 12, 20, 22])
    monkeypatch.setattr(sharing, "perf_counter", clock.__next__)
    with sharing.IN_BATCH.scope() as held:
        assert sharing.IN_BATCH.each_once("abc", lambda missing: missing, cores=0.5) == [0, 1, 2]
        assert sharing.IN_BATCH.each_once("cdb", lambda missing: "!") == [2, "!", 1]
    assert held.spared_seconds == [2, 2]


@on_linux
def test_compressed_archives_are_unpacked_once(tmp_path, forks, monkeypatch):
    for number in range(8):
        with tarfile.open(tmp_path / f"{number}.tar.gz", "w:gz") as archive:
            for name in "abcdef":
                archive.add(save(tmp_path / ".page.png", page(0)), f"{name}.png")
    opened, inflate = [], archives._InflatedTar
    monkeypatch.setattr(archives, "_InflatedTar", lambda path: opened.append(1) or inflate(path))
    assert len(list(describe_files(find_files(tmp_path), Preprocessor(), lbp(), CPU))) == 48
    assert len(opened) == 8
