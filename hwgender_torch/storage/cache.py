"""The feature cache: immutable parts, found by the content of a page's file."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import PIL
import xxhash

from hwgender_torch import __version__
from hwgender_torch.storage.feature_parts import (
    DamagedPartError,
    read_index,
    read_part,
    saving_in_parts,
    write_part,
)
from hwgender_torch.storage.records import PageRecord

logger = logging.getLogger(__name__)

_SUBFOLDER = "hwgender-features"
_HEX = "[0-9a-f]" * 32


def _own_files(folder: Path) -> list[Path]:
    """Only what the cache wrote: its folder may be shared with anything."""
    names = (f"{_HEX}.parquet", f".{_HEX}.tmp")
    return [path for name in names for path in folder.glob(f"{_SUBFOLDER}/{_HEX}/{name}")]


def _shrink(folder: Path, limit: float) -> int:
    """Delete the least recently used files until `limit` bytes remain. Returns the bytes freed."""
    files = []
    for path in _own_files(folder):
        with suppress(FileNotFoundError):  # Other jobs shrink it too.
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    kept = freed = 0
    for _, size, path in sorted(files, reverse=True):
        if kept + size < limit:
            kept += size
            continue
        path.unlink(missing_ok=True)
        freed += size
        with suppress(OSError):
            path.parent.rmdir()
    return freed


def clear_cache(folder: str | Path) -> int:
    """Delete the cached features, and nothing else. Returns the bytes freed."""
    return _shrink(Path(folder).expanduser(), 0)


@contextmanager
def _miss_on_fault(path: Path) -> Iterator[None]:
    with suppress(OSError):
        try:
            yield
        except DamagedPartError:
            logger.warning("Dropping a damaged part of the feature cache: %s", path)
            path.unlink()


class FeatureCache:
    """The rows of one `header`: everything but the file's bytes that they depend on.

    Any number of jobs may share a folder. A part that is damaged or gone is a miss.
    """

    def __init__(
        self, folder: str | os.PathLike[str], header: dict[str, Any], gigabytes: float
    ) -> None:
        self._root = Path(folder).expanduser()
        self._header = header
        self._limit = gigabytes * 1e9
        # Our releases differ in which pages they refuse, Pillow's by a grey level in JPEGs.
        key = json.dumps([__version__, PIL.__version__, header], sort_keys=True)
        self._folder = self._root / _SUBFOLDER / xxhash.xxh3_128_hexdigest(key.encode())
        self._writable = True
        self._lock = Lock()
        self._part_of: dict[str, Path] = {}
        self._loaded: dict[Path, dict[str, list[PageRecord]]] = {}
        self._stored: set[str] = set()
        with suppress(OSError):
            for path in self._folder.glob(f"{_HEX}.parquet"):
                with _miss_on_fault(path):
                    rows, unusable = read_index(path, "digest")
                    self._part_of.update((digest, path) for (digest,) in rows)
                    self._part_of.update((record.digest, path) for record in unusable)

    def get(self, digest: str) -> list[PageRecord]:
        """The pages of the file with this digest; none on a miss. Thread-safe."""
        if (path := self._part_of.get(digest)) is None:
            return []
        with self._lock:
            if path not in self._loaded:
                self._loaded[path] = self._load(path)
        return self._loaded[path].get(digest, [])

    def _load(self, path: Path) -> dict[str, list[PageRecord]]:
        files = defaultdict(list)
        with _miss_on_fault(path):
            for record in sorted(read_part(path), key=lambda record: record.page):
                files[record.digest].append(record)
            self._stored.update(files)
            os.utime(path)
        return files

    def saving(self) -> AbstractContextManager[Callable[[PageRecord], None]]:
        """Gives a function that takes records in order, and stores those that are new."""
        return saving_in_parts(self._save)

    def _save(self, files: list[list[PageRecord]]) -> None:
        new = {
            file[0].digest: file
            for file in files
            if file[0].digest not in self._stored and not file[-1].broken
        }
        if not new or not self._writable:
            return
        self._stored.update(new)
        records = [replace(record, path="", stamp="") for file in new.values() for record in file]
        try:
            write_part(self._folder / f"{uuid4().hex}.parquet", records, self._header)
            _shrink(self._root, self._limit)
        except OSError as error:
            self._writable = False
            logger.warning("Features are not being cached in %s: %s", self._root, error)
