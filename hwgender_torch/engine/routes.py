"""The two ways from files to described pages: on threads, or on forked processes."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TYPE_CHECKING, TypeVar

import torch

from hwgender_torch.engine.batch_runner import BatchRunner
from hwgender_torch.engine.forked import Worker, WorkerDiedError, can_fork, forked
from hwgender_torch.engine.page import Loaded, Page
from hwgender_torch.engine.page_reader import PageReader
from hwgender_torch.engine.read_ahead import ReadAhead
from hwgender_torch.engine.sources import Source, load
from hwgender_torch.errors import InputError
from hwgender_torch.ops.probe_page import probe_page
from hwgender_torch.ops.runtime.jit import is_first_run
from hwgender_torch.parts.outside_code import is_ours
from hwgender_torch.wording import listed

if TYPE_CHECKING:
    from hwgender_torch.storage.cache import FeatureCache

Item = TypeVar("Item")
Batches = Generator[list[Page], None, None]

_MAX_THREADS = 32
# Fewer files are not worth forking for.
MIN_FORKED_FILES = 100
# Bounds a batch of tiny or cached pages, whose features may outweigh their pixels.
_MAX_BATCH_PAGES = 256
# A worker takes this many files in a row, or fewer if their pixels must wait for another runner.
_LANE_FILES, _LANE_FILES_WITH_PIXELS = 32, 4
# It is sent about this many bytes at once, and describes as many pixels as stay in its cache.
_REQUEST_BYTES, _WORKER_PIXELS = 2**20, 2**21


@dataclass
class Routes:
    files: Sequence[Source]
    caches: Sequence["FeatureCache | None"]
    reader: PageReader
    runners: list[BatchRunner]

    def __post_init__(self) -> None:
        self.threads = max(1, min(torch.get_num_threads(), _MAX_THREADS, len(self.files)))

    def batches(self) -> Batches:
        """Threads go first, until some page is not cached: the forks then inherit its kernels."""
        rest, first, is_warm = range(len(self.files)), 2 * self.threads, False
        is_ours_alone = all(is_ours(type(step)) for step in self.reader.preprocessor.chain)
        may_fork = torch.get_num_threads() > 1 and is_ours_alone and can_fork()
        if may_fork and is_first_run():
            self._compile_side_by_side()
        while may_fork and len(rest) >= MIN_FORKED_FILES and can_fork():
            if is_warm:
                with forked(self._work, self.threads) as workers:
                    if workers:
                        return (yield from self._on_workers(rest, workers))
                break
            with closing(self._on_threads(rest[:first])) as batches:
                for batch in batches:
                    is_warm |= any(page.computing_seconds for page in batch)
                    yield batch
            rest, first = rest[first:], min(2 * first, _MAX_BATCH_PAGES)
        yield from self._on_threads(rest)

    def _compile_side_by_side(self) -> None:
        """A worker compiles the descriptors' kernels to disk, and this process the cleaning's."""

        def work(_: object) -> Iterator[bool]:
            yield True
            for runner in (own for own in self.runners if own.suits_workers):
                for descriptor in runner.descriptors.values():
                    descriptor([probe_page(min_size=descriptor.min_size)])

        with forked(work, 1) as workers, suppress(WorkerDiedError):
            for worker in workers:
                for _ in worker("begin"):
                    list(self.reader.pages(Loaded("probe", probe_page())))

    def _on_threads(self, indices: range) -> Batches:
        streams = (self._pages_here(index) for index in indices)
        return _through(self.runners, streams, self.threads)

    def _pages_here(self, index: int) -> Iterator[Page]:
        yield from self.reader.pages(load(self.files[index], index, self.caches))

    def _on_workers(self, indices: range, workers: list[Worker]) -> Batches:
        idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def lane(own: range) -> Iterator[Page]:
            worker = idle.get()
            files = (load(self.files[index], index, self.caches) for index in own)
            for request in _grouped(files, lambda file: file.size, _REQUEST_BYTES):
                yield from self._pages_from(worker, request)
            idle.put(worker)

        left = [runner for runner in self.runners if not runner.suits_workers]
        longest = _LANE_FILES_WITH_PIXELS if left else _LANE_FILES
        return _through(left, map(lane, _lanes(indices, longest, len(workers))), len(workers))

    def _pages_from(self, worker: Worker, request: list[Loaded]) -> Iterator[Page]:
        if all(file.content is None for file in request):
            yield from (page for file in request for page in self.reader.pages(file))
            return
        try:
            for batch in worker(request):
                yield from batch
        except WorkerDiedError:
            names = listed(file.name for file in request)
            raise InputError(
                f"a worker process died, perhaps for want of memory, on one of: {names}. "
                "OMP_NUM_THREADS sets how many there are"
            ) from None

    def _work(self, request: list[Loaded]) -> Iterator[list[Page]]:
        """What a worker does."""
        pages = (page for file in request for page in self.reader.pages(file))
        for batch in _grouped(pages, lambda page: page.size, _WORKER_PIXELS):
            for runner in self.runners:
                if runner.suits_workers:
                    runner.describe(batch, beside=self.threads)
            yield batch


def _through(
    runners: list[BatchRunner], streams: Iterable[Iterator[Page]], threads: int
) -> Batches:
    """The streams' pages in order, described by the runners."""
    if runners:
        weight = max(runner.batch_pixels for runner in runners)
        # On the CPU, reading waits, so that descriptors are timed with the cores to themselves.
        room = weight * (3 if any(runner.device.type == "cuda" for runner in runners) else 1)
        least = weight // _MAX_BATCH_PAGES
    else:
        weight, room, least = _LANE_FILES, 4 * threads * _LANE_FILES, 1
    ahead = ReadAhead(streams, lambda page: max(page.size, least), weight, room, threads)
    with closing(iter(ahead)) as read:
        batches: Iterable[list[Page]] = read
        for runner in runners:
            batches = runner.run(batches)
        yield from batches


def _lanes(indices: range, longest: int, workers: int) -> Iterator[range]:
    """Shorter toward the end, so that the workers finish together."""
    while indices:
        length = max(1, min(longest, len(indices) // (2 * workers)))
        yield indices[:length]
        indices = indices[length:]


def _grouped(
    items: Iterable[Item], size: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    group, total = [], 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= limit or len(group) == _MAX_BATCH_PAGES:
            yield group
            group, total = [], 0
    if group:
        yield group
