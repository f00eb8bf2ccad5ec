"""Parquet parts: the one format under both the feature cache and extracted folders.

A part holds whole files. Pages with features are its rows; the files' other pages are in its
footer, so one rename commits everything that is known about a file.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from statistics import median
from time import monotonic
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from hwgender_torch.atomic import atomic_path
from hwgender_torch.errors import InputError
from hwgender_torch.status import OK
from hwgender_torch.storage.manifest import FORMAT_VERSION
from hwgender_torch.storage.records import PageRecord

_COLUMNS = {
    "path": pa.string(),
    "page": pa.int32(),
    "height": pa.int32(),
    "width": pa.int32(),
    "digest": pa.string(),
    "stamp": pa.string(),
    "fingerprint": pa.binary(),
}
_PART_PAGES = 2048
_PART_BYTES = 2**25


class DamagedPartError(InputError):
    """A part that cannot be read, or fails its checksums."""


def _to_json(record: PageRecord) -> dict[str, Any]:
    return {**asdict(record), "fingerprint": b64encode(record.fingerprint or b"").decode()}


def _from_json(fields: dict[str, Any]) -> PageRecord:
    return PageRecord(**{**fields, "fingerprint": b64decode(fields["fingerprint"]) or None})


def write_part(
    path: Path, records: Sequence[PageRecord], header: dict[str, Any], staging: Path | None = None
) -> None:
    """Write atomically. `header` is stored as it is, and gives the features' dtype and size."""
    rows = [record for record in records if record.status == OK]
    values = np.array([row.features for row in rows], dtype=header["dtype"]).reshape(-1)
    columns = {
        name: pa.array([getattr(row, name) for row in rows], kind)
        for name, kind in _COLUMNS.items()
    }
    features = pa.FixedSizeListArray.from_arrays(pa.array(values), header["size"])
    table = pa.table(
        {"path": columns.pop("path"), "features": features, **columns},
        metadata={"hwgender": json.dumps({"format": FORMAT_VERSION, **header})},
    )
    footer = json.dumps(
        {
            "rows": len(rows),
            "dtype": header["dtype"],
            "size": header["size"],
            "seconds_per_page": median(row.seconds for row in rows) if rows else 0.0,
            "unusable": [_to_json(record) for record in records if record.status != OK],
        }
    )
    with (
        atomic_path(path, staging) as temporary,
        temporary.open("wb") as file,
        pq.ParquetWriter(
            file,
            table.schema,
            use_dictionary=values.dtype == np.uint8,
            write_statistics=["path"],
            write_page_checksum=True,
        ) as writer,
    ):
        writer.write_table(table)
        writer.add_key_value_metadata(
            {
                "hwgender.part": footer,
                "hwgender.checksum": xxhash.xxh3_64_hexdigest(footer.encode()),
            }
        )


def _read(path: Path, columns: list[str]) -> tuple[pa.Table, dict[str, Any]]:
    with path.open("rb") as file:
        try:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            metadata = parquet.metadata.metadata or {}
            text = metadata[b"hwgender.part"]
            if xxhash.xxh3_64_hexdigest(text).encode() != metadata[b"hwgender.checksum"]:
                raise ValueError("wrong checksum")
            table, footer = parquet.read(columns, use_threads=False), json.loads(text)
            # Parquet's own checksums cover the values, but not their count or types.
            kinds = {
                **_COLUMNS,
                "features": pa.list_(pa.type_for_alias(footer["dtype"]), footer["size"]),
            }
            expected = [kinds[name] for name in columns]
            if len(table) != footer["rows"] or table.schema.types != expected:
                raise ValueError("wrong rows or columns")
        except (pa.ArrowException, OSError, ValueError, KeyError) as error:
            raise DamagedPartError(f"{path} is damaged, or is not a feature part") from error
    return table, footer


def read_index(path: Path, *columns: str) -> tuple[list[tuple], list[PageRecord]]:
    """Some columns of a part's rows, and its unusable pages. No features are read."""
    table, footer = _read(path, list(columns))
    rows = list(zip(*(table[name].to_pylist() for name in columns), strict=True))
    return rows, [_from_json({**fields, "fingerprint": ""}) for fields in footer["unusable"]]


def read_part(path: Path) -> list[PageRecord]:
    """The rows, then the unusable pages."""
    table, footer = _read(path, [*_COLUMNS, "features"])
    matrix = table["features"].combine_chunks().flatten().to_numpy().reshape(-1, footer["size"])
    rows = table.select(list(_COLUMNS)).to_pylist()
    return [
        PageRecord(**row, features=values, seconds=footer["seconds_per_page"])
        for row, values in zip(rows, matrix, strict=True)
    ] + [_from_json(fields) for fields in footer["unusable"]]


@contextmanager
def saving_in_parts(
    save: Callable[[list[list[PageRecord]]], None],
) -> Iterator[Callable[[PageRecord], None]]:
    """Gives a function that takes records in order. `save` gets a part's worth of whole files.

    What is whole is saved on an error or Ctrl-C too.
    """
    files: list[list[PageRecord]] = []
    # Its file is known to be whole only once the next begins, or the records end.
    newest: list[PageRecord] = []
    pages = size = 0
    started = saved = monotonic()

    def add(record: PageRecord) -> None:
        nonlocal files, newest, pages, size, saved
        if record.page == 1 and newest:
            whole, newest = newest, []
            files.append(whole)
            # A kill loses at most a tenth of the work so far, and a long run still makes few parts.
            patience = min(max(2.0, (saved - started) / 10), 300.0)
            if pages >= _PART_PAGES or size >= _PART_BYTES or monotonic() - saved > patience:
                # Emptied first: if saving is interrupted, `finally` must not save them again.
                full, files, pages, size = files, [], 0, 0
                save(full)
                saved = monotonic()
        newest.append(replace(record))  # The caller may change its own.
        pages, size = pages + 1, size + getattr(record.features, "nbytes", 0)

    try:
        yield add
        if newest:
            files.append(newest)
    finally:
        if files:
            save(files)
