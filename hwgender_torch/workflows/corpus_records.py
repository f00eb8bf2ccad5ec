"""A corpus's records under several descriptors, from as few passes over its files as can be."""

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from hwgender_torch.config import Config
from hwgender_torch.data.corpus import Corpus
from hwgender_torch.data.files import PageFile
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine.describe import Output, describe_together
from hwgender_torch.engine.devices import resolve_device
from hwgender_torch.engine.provenance import provenance
from hwgender_torch.features.base import Descriptor
from hwgender_torch.features.fusion import Fusion
from hwgender_torch.sharing import IN_SWEEP
from hwgender_torch.status import OK
from hwgender_torch.storage.cache import FeatureCache
from hwgender_torch.storage.records import PageRecord


@dataclass
class CorpusRecords:
    files: tuple[PageFile, ...]
    config: Config
    _known: dict[Hashable, list[PageRecord]] = field(default_factory=dict)

    @classmethod
    def of(cls, corpus: Corpus, config: Config) -> "CorpusRecords":
        return cls(tuple(file for file in corpus.files if file.name not in corpus.left_out), config)

    def describe(self, cleaning: Preprocessor, descriptors: Sequence[Descriptor]) -> None:
        """One pass for those that neither this nor its sweep holds already."""
        missing = {}
        for piece in pieces_of(descriptors):
            key = key_of(cleaning, piece)
            if held := self._known.get(key) or IN_SWEEP.get(self._in_sweep(key)):
                self._known[key] = held
            else:
                missing[key] = piece
        if missing:
            pages = list(self.stream(cleaning, [*missing.values()]))
            self._known |= {key: [page[n] for page in pages] for n, key in enumerate(missing)}

    def share(self) -> None:
        """Let the other jobs of the sweep have the records that this holds."""
        for key, records in self._known.items():
            IN_SWEEP.once(self._in_sweep(key), records.copy)

    def take(self, cleaning: Preprocessor, descriptor: Descriptor) -> list[PageRecord]:
        """Records that the caller may change, and which this then forgets."""
        self.describe(cleaning, [descriptor])
        keys = [key_of(cleaning, piece) for piece in pieces_of([descriptor])]
        pages = zip(*map(self._known.__getitem__, keys), strict=True)
        self._known = {key: own for key, own in self._known.items() if key not in keys}
        if type(descriptor) is Fusion:
            return [_fused(descriptor, parts) for parts in pages]
        return [replace(record) for (record,) in pages]

    def some(
        self, names: set[str], cleaning: Preprocessor, descriptor: Descriptor
    ) -> Iterator[PageRecord]:
        """The records of the named files. Any that this lacks are streamed, and not kept."""
        if known := self._known.get(key_of(cleaning, descriptor)):
            yield from (record for record in known if record.path in names)
        elif files := tuple(file for file in self.files if file.name in names):
            pages = CorpusRecords(files, self.config).stream(cleaning, [descriptor])
            yield from (record for (record,) in pages)

    def stream(
        self, cleaning: Preprocessor, pieces: Sequence[Descriptor]
    ) -> Iterator[list[PageRecord]]:
        """For each page, a record for each piece: from the cache, or computed and put there."""
        device = resolve_device(self.config.device)
        outputs = [Output(own, device, self._cache(cleaning, own)) for own in pieces]
        return describe_together(self.files, cleaning, outputs, fingerprints=True)

    def _in_sweep(self, key: Hashable) -> Hashable:
        return key, self.config.device, self.files

    def _cache(self, cleaning: Preprocessor, descriptor: Descriptor) -> FeatureCache | None:
        folder, limit = self.config.cache_dir, self.config.cache_gigabytes
        return FeatureCache(folder, provenance(cleaning, descriptor), limit) if folder else None


def pieces_of(descriptors: Sequence[Descriptor]) -> list[Descriptor]:
    """A fusion's parts are computed and cached apart, so that other runs' rows serve."""
    return [
        piece for own in descriptors for piece in (own.pieces() if type(own) is Fusion else [own])
    ]


def key_of(cleaning: Preprocessor, descriptor: Descriptor) -> str:
    """Back ends give the same rows, but a sweep over them is there to time each."""
    backends = [getattr(part, "backend", None) for part in descriptor.modules()]
    return json.dumps([cleaning.identity, descriptor.identity, repr(backends)], sort_keys=True)


def _fused(fusion: Fusion, parts: Sequence[PageRecord]) -> PageRecord:
    for part in parts:
        if part.status != OK:
            return replace(part)
    row = fusion.join([torch.tensor(np.array([part.features])) for part in parts])[0].numpy()
    return replace(parts[0], features=row, seconds=sum(part.seconds for part in parts))
