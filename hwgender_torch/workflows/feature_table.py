"""A whole corpus with its features, in memory, for train and evaluate."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from hwgender_torch.config import Config, DataConfig
from hwgender_torch.data.corpus import FOLDERS, Corpus, load_corpus, table_path
from hwgender_torch.data.feature_rows import load_feature_rows
from hwgender_torch.data.files.page_file import natural_key
from hwgender_torch.data.preprocess import Preprocessor, build_preprocessor
from hwgender_torch.engine.provenance import provenance
from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.familiarity import Familiarity
from hwgender_torch.features import build_descriptor
from hwgender_torch.features.base import Descriptor
from hwgender_torch.features.columns import Columns
from hwgender_torch.parts.differences import incompatibilities
from hwgender_torch.parts.specs import kind_of
from hwgender_torch.status import OK, UNLABELLED
from hwgender_torch.storage.extract_folder import ExtractFolder
from hwgender_torch.storage.manifest import read_manifest
from hwgender_torch.storage.records import PageRecord
from hwgender_torch.workflows.corpus_records import CorpusRecords
from hwgender_torch.workflows.page_traits import (
    add_traits,
    add_traits_of_extracted,
    add_traits_of_rows,
    trait_descriptors,
)
from hwgender_torch.workflows.settings import with_extracted_parts

logger = logging.getLogger(__name__)

_PAGE_COLUMNS = ("page", "status", "broken", "digest", "height", "width", "fingerprint")
# Equal rows with fewer different values may be equal by chance, and do not count as copies.
_VALUES_OF_A_COPY = 8
_OF_A_TABLE = (
    "Each row of the table counts as a page. The model serves only tables with the same columns, "
    "computed the same way: it cannot read or explain images."
)
_NO_WRITERS = (
    "Some rows have no writer, so hands were found from the features. Those may miss a writer's "
    "other rows, which makes the score optimistic: give a `writer` column if you can."
)


@dataclass
class FeatureTable:
    # A row a page: the corpus's columns, then what is known of the page.
    pages: pd.DataFrame
    # A row for each row of `pages`; zeros where the status is not "ok".
    features: np.ndarray
    corpus: Corpus
    preprocessor: Preprocessor
    descriptor: Descriptor
    # The descriptor's median time for a page, when the features were computed.
    seconds_per_page: float | None
    notes: list[str] = field(default_factory=list)

    def familiarity(self, chosen: np.ndarray, writers: np.ndarray) -> Familiarity:
        """What the chosen pages look like."""
        known = chosen & self.pages["look"].notna().to_numpy()
        if known.any():
            return Familiarity.of(np.stack(self.pages["look"][known].tolist()), writers[known])
        # Pixels have no mean worth comparing with, and a table's columns may hold anything.
        if self.features.dtype == np.uint8 or isinstance(self.descriptor, Columns):
            return Familiarity()
        return Familiarity.of(self.features[chosen], writers[chosen], are_looks=False)

    def unfamiliar_share(self, chosen: np.ndarray, familiarity: Familiarity) -> float | None:
        """Of the chosen pages, those that predict would give no class. None if it is not known."""
        looks = self.pages["look"][chosen].dropna().tolist()
        rows = np.array(looks) if familiarity.reads_looks else self.features[chosen]
        is_known = familiarity.arrays and len(rows)
        return float(np.mean(familiarity.statuses(rows) != OK)) if is_known else None


def load_features(
    config: Config,
    preprocessor: Preprocessor | None = None,
    descriptor: Descriptor | None = None,
    check: Callable[[Corpus], object] | None = None,
) -> FeatureTable:
    """From pages, through the cache, or from a folder that extract wrote, with its settings.

    `check(corpus)` may raise, before any page is described.
    """
    if config.data.features:
        return _of_ready_made(config.data, descriptor, check)
    manifest = read_manifest(config.data.root)
    records: Iterable[PageRecord] = []
    if manifest:
        corpus, records = _read_extracted(config, manifest)
    else:
        corpus = load_corpus(config.data)
    if check:
        check(corpus)
    if preprocessor is None or descriptor is None:
        parts = with_extracted_parts(config)
        preprocessor = build_preprocessor(parts.preprocess)
        descriptor = build_descriptor(parts.features, seed=config.seed)
    origin = provenance(preprocessor, descriptor)
    if not manifest:
        described = CorpusRecords.of(corpus, config)
        described.describe(preprocessor, [descriptor, *trait_descriptors(preprocessor)])
        records = described.take(preprocessor, descriptor)
    elif different := incompatibilities(manifest["identity"], origin["identity"]):
        raise InputError(
            f"{config.data.root} holds other features than are needed: {'; '.join(different)}. "
            "Ask for no others, or pass the very descriptor that made them if it has weights of "
            "its own. Or give the pages as data.root"
        )
    table = _tabulate(_in_order(records, corpus), origin, corpus, preprocessor, descriptor)
    pages = table.pages
    pages["is_folder_group"] = corpus.sources.get("group") == FOLDERS
    if manifest:
        root = manifest["data"]["root"]
        add_traits_of_extracted(pages, table.features, root, preprocessor, config)
    else:
        add_traits(pages, described, preprocessor)
    return table


def _of_ready_made(
    data: DataConfig, descriptor: Descriptor | None, check: Callable[[Corpus], object] | None
) -> FeatureTable:
    rows = load_feature_rows(data, descriptor.feature_names if descriptor else None)
    if check:
        check(rows.corpus)
    paths, writers = rows.corpus.table["path"], rows.corpus.table["writer"].fillna("").astype(str)
    places = writers + "/" + writers.groupby(writers).cumcount().astype(str)
    pages = rows.corpus.table.assign(
        page=paths.groupby(paths).cumcount() + 1,
        status=OK,
        broken=False,
        digest=[*map(_row_digest, paths, rows.values)],
        place=[xxhash.xxh3_128_hexdigest(place.encode()) for place in places],
        height=0,
        width=0,
        fingerprint=None,
        is_folder_group=False,
    )
    add_traits_of_rows(pages, rows.values)
    notes = [_OF_A_TABLE, *rows.notes, *[_NO_WRITERS] * bool(pages["signature"].notna().any())]
    no_cleaning = Preprocessor("none", steps=[])
    return FeatureTable(
        pages, rows.values, rows.corpus, no_cleaning, Columns(rows.names), None, notes
    )


def _row_digest(name: str, row: np.ndarray) -> str:
    is_telling = len(np.unique(row)) >= _VALUES_OF_A_COPY
    return xxhash.xxh3_128_hexdigest(row.tobytes() + (b"" if is_telling else name.encode()))


def _read_extracted(config: Config, manifest: dict[str, Any]) -> tuple[Corpus, list[PageRecord]]:
    records = ExtractFolder(str(config.data.root)).read()
    logger.info("Using the %s features in %s", kind_of(manifest["features"]), config.data.root)
    names = list({record.path for record in records})
    corpus = load_corpus(_with_labels(config.data, manifest), names=sorted(names, key=natural_key))
    return replace(corpus, synthetic=corpus.synthetic or manifest["synthetic"]), records


def _in_order(records: Iterable[PageRecord], corpus: Corpus) -> list[PageRecord]:
    """In the order of the corpus's files. Those that its table leaves out get a bare record."""
    position = {name: index for index, name in enumerate(corpus.table["path"])}
    kept = [r for r in records if r.path in position and r.path not in corpus.left_out]
    kept += [PageRecord(name, status=UNLABELLED) for name in corpus.left_out]
    return sorted(kept, key=lambda record: (position[record.path], record.page))


def _with_labels(data: DataConfig, manifest: dict[str, Any]) -> DataConfig:
    """Unless given another, use the label table that the pages had: it may name their writers."""
    table = manifest["label_table"]
    if table is None or table_path(data, Path(str(data.root)).expanduser()):
        return data
    if not Path(table).is_file():
        raise InputError(f"the pages' label table, {table}, is gone: give one as data.labels")
    if table == manifest["data"]["root"]:
        return replace(data, root=table)
    return replace(data, labels=table)


def _tabulate(
    records: list[PageRecord],
    origin: dict[str, Any],
    corpus: Corpus,
    preprocessor: Preprocessor,
    descriptor: Descriptor,
) -> FeatureTable:
    """`records` are in the order of the corpus's files."""
    file_of_page = np.cumsum([record.page == 1 for record in records]) - 1
    pages = corpus.table.iloc[file_of_page].reset_index(drop=True)
    pages = pages.assign(
        **{name: [getattr(record, name) for record in records] for name in _PAGE_COLUMNS}
    )
    features = np.zeros((len(records), origin["size"]), origin["dtype"])
    seconds = []
    for row, record in zip(features, records, strict=True):
        if record.features is not None:
            row[:], record.features = record.features, None
            seconds.append(record.seconds)
    seconds_per_page = median(seconds) if seconds else None
    return FeatureTable(pages, features, corpus, preprocessor, descriptor, seconds_per_page)
