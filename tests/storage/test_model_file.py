import os
import pickle

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from safetensors.torch import save_file as save_tensors

from hwgender_torch.errors import InputError
from hwgender_torch.storage import model_file
from hwgender_torch.storage.model_file import read_model_file, write_model_file

SPEC = {"classes": ["אישה", "b"], "sigma": 6.3, "grid": None}
PARTS = {
    "classifier": {"transposed": np.arange(6.0).reshape(2, 3).T, "strided": np.arange(9)[::-2]},
    "other": {"a/b.c": np.array(7), "empty": np.zeros((0, 4), np.uint8)},
}


@pytest.fixture
def path(tmp_path):
    write_model_file(tmp_path / "model.safetensors", SPEC, PARTS)
    return tmp_path / "model.safetensors"


def assert_intact(path):
    spec, parts = read_model_file(path)
    assert spec == SPEC and parts.keys() == PARTS.keys()
    for part, arrays in PARTS.items():
        for name, array in arrays.items():
            np.testing.assert_array_equal(parts[part][name], array, strict=True)


def test_round_trip_with_the_same_bytes_and_ordinary_permissions(path, tmp_path):
    assert_intact(path)
    write_model_file(tmp_path / "again", *read_model_file(path))
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    (tmp_path / "ordinary").touch()
    assert path.stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_model_file(path, {}, {})
    assert_intact(path)
    assert list(path.parent.iterdir()) == [path]


def test_a_flipped_bit_anywhere_is_refused_or_harmless(path):
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for index in range(len(content)):
        damaged = bytearray(content)
        damaged[index] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            assert_intact(path)
        except InputError as error:
            assert str(error).startswith(f"{path}: ")
            refused += 1
    assert refused > 0.98 * len(content)


@pytest.mark.parametrize("length", [0, 5, 100, -1])
def test_a_truncated_file_is_refused(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"model\.safetensors: damaged, cut short"):
        read_model_file(path)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no such model file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.write_bytes(pickle.dumps(SPEC)), "not a model file"),
        (lambda path: save_file({"a": np.ones(2)}, path), "not a hwgender model"),
        (lambda path: save_tensors({"a": torch.ones(2).bfloat16()}, path), "not a hwgender model"),
    ],
)
def test_foreign_files_are_refused_by_name(tmp_path, write, cause):
    write(tmp_path / "theirs")
    with pytest.raises(InputError, match=f"theirs: .*{cause}"):
        read_model_file(tmp_path / "theirs")


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        write_model_file(path, SPEC, PARTS)
    with pytest.raises(InputError, match=r"model\.safetensors: written by a newer release"):
        read_model_file(path)
