"""From files to features, as a stream: the engine under train, predict and extract."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import torch

from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine.batch_runner import BatchRunner, suits_workers
from hwgender_torch.engine.devices import device_for
from hwgender_torch.engine.page_reader import PageReader
from hwgender_torch.engine.routes import Routes
from hwgender_torch.engine.sources import Source
from hwgender_torch.features.base import Descriptor
from hwgender_torch.storage.records import PageRecord
from hwgender_torch.wording import progress_bar

if TYPE_CHECKING:
    from hwgender_torch.storage.cache import FeatureCache


class Output(NamedTuple):
    """A descriptor, where it is to run, and where its rows are kept."""

    descriptor: Descriptor
    device: torch.device
    cache: "FeatureCache | None" = None


@dataclass
class Timings:
    """Where a stream's time went. Reading and decoding are in seconds a thread."""

    pages: int = 0
    elapsed: float = 0.0
    reading: float = 0.0
    decoding: float = 0.0
    computing: float = 0.0

    @property
    def limit(self) -> str:
        return max(("reading", "decoding", "computing"), key=lambda stage: getattr(self, stage))

    def __str__(self) -> str:
        return (
            f"{self.pages:,} pages in {self.elapsed:.1f} s, {self.pages / self.elapsed:,.1f} a "
            f"second. The slowest step was {self.limit} (reading files {self.reading:.1f} s, "
            f"decoding and cleaning images {self.decoding:.1f} s, computing features "
            f"{self.computing:.1f} s)"
        )


def describe_files(
    files: Sequence[Source],
    preprocessor: Preprocessor,
    descriptor: Descriptor,
    device: torch.device,
    *,
    cache: "FeatureCache | None" = None,
    fingerprints: bool = False,
    timings: Timings | None = None,
) -> Generator[PageRecord, None, None]:
    """`describe_together` for one descriptor."""
    outputs = [Output(descriptor, device, cache)]
    with closing(describe_together(files, preprocessor, outputs, fingerprints, timings)) as pages:
        yield from (record for (record,) in pages)


def describe_together(
    files: Sequence[Source],
    preprocessor: Preprocessor,
    outputs: Sequence[Output],
    fingerprints: bool = False,
    timings: Timings | None = None,
) -> Generator[list[PageRecord], None, None]:
    """For every page of every file, a record for each output. In order, and in bounded memory.

    A 2-D uint8 array may stand in for a file; its path is "array <index>". `timings` is filled in.
    """
    caches, sizes = [own.cache for own in outputs], [own.descriptor.min_size for own in outputs]
    reader = PageReader(preprocessor, sizes, fingerprints or any(caches))
    routes = Routes(files, caches, reader, _runners(outputs))
    with ExitStack() as stack:
        saves = {n: stack.enter_context(own.saving()) for n, own in enumerate(caches) if own}
        for records in stack.enter_context(closing(_stream(routes, timings or Timings()))):
            for number, save in saves.items():
                save(records[number])
            yield records


def _runners(outputs: Sequence[Output]) -> list[BatchRunner]:
    groups: dict[tuple[torch.device, bool], dict[int, Descriptor]] = defaultdict(dict)
    for number, (descriptor, asked, _) in enumerate(outputs):
        device = device_for(descriptor, asked)
        groups[device, suits_workers(descriptor, device)][number] = descriptor
    return [BatchRunner(descriptors, device) for (device, _), descriptors in groups.items()]


def _stream(routes: Routes, timings: Timings) -> Generator[list[PageRecord], None, None]:
    start = perf_counter()
    with (
        closing(routes.batches()) as batches,
        progress_bar(None, "Describing", total=len(routes.files), unit=" pages", delay=1) as bar,
    ):
        for batch in batches:
            timings.pages += len(batch)
            timings.reading += sum(page.reading_seconds for page in batch) / routes.threads
            timings.decoding += sum(page.decoding_seconds for page in batch) / routes.threads
            timings.computing += sum(page.computing_seconds for page in batch)
            yield from (page.records for page in batch)
            bar.total += sum(page.records[0].page > 1 for page in batch)
            bar.update(len(batch))
    timings.elapsed = perf_counter() - start
