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
_RUN_FILES, _RUN_FILES_WITH_PIXELS = 32, 4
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
        rest = range(len(self.files))
        is_ours_alone = all(is_ours(type(step)) for step in self.reader.preprocessor.chain)
        may_fork = torch.get_num_threads() > 1 and is_ours_alone and can_fork()
        if may_fork and is_first_run():
            self._compile_side_by_side()
        if may_fork:
            rest = yield from self._warm_up(rest)
        # The caller has run meanwhile, and may have begun another stream.
        count = self.threads if may_fork and len(rest) >= MIN_FORKED_FILES and can_fork() else 0
        with forked(self._work, count) as workers:
            yield from self._on_workers(rest, workers) if workers else self._on_threads(rest)

    def _warm_up(self, rest: range) -> Generator[list[Page], None, range]:
        """Threads go first, until some page is not cached: the forks then inherit its kernels."""
        count, is_warm = 2 * self.threads, False
        while len(rest) >= MIN_FORKED_FILES and not is_warm:
            with closing(self._on_threads(rest[:count])) as batches:
                for batch in batches:
                    is_warm |= any(page.computing_seconds for page in batch)
                    yield batch
            rest, count = rest[count:], min(2 * count, _MAX_BATCH_PAGES)
        return rest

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

        def pages_of(own: range) -> Iterator[Page]:
            worker = idle.get()
            files = (load(self.files[index], index, self.caches) for index in own)
            for request in _grouped(files, lambda file: file.size, _REQUEST_BYTES):
                yield from self._pages_from(worker, request)
            idle.put(worker)

        left = [runner for runner in self.runners if not runner.suits_workers]
        longest = _RUN_FILES_WITH_PIXELS if left else _RUN_FILES
        if any(getattr(file, "needs_order", False) for file in self.files):
            longest = 1
        return _through(left, map(pages_of, _runs(indices, longest, len(workers))), len(workers))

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
                    runner.describe(batch, workers=self.threads)
            yield batch


def _through(
    runners: list[BatchRunner], streams: Iterable[Iterator[Page]], threads: int
) -> Batches:
    """The streams' pages in order, described by the runners."""
    batch_pixels = max((runner.batch_pixels for runner in runners), default=_WORKER_PIXELS)
    if not runners:
        room = 4 * threads * batch_pixels
    elif any(runner.device.type == "cuda" for runner in runners):
        room = 3 * batch_pixels
    else:  # Reading then waits, so that descriptors are timed with the cores to themselves.
        room = batch_pixels

    def weigh(page: Page) -> int:
        rows = sum(getattr(record.features, "size", 0) for record in page.records)
        return max(page.size + rows, batch_pixels // _MAX_BATCH_PAGES)

    ahead = ReadAhead(streams, weigh, batch_pixels if runners else batch_pixels // 8, room, threads)
    with closing(iter(ahead)) as read:
        batches: Iterable[list[Page]] = read
        for runner in runners:
            batches = runner.run(batches)
        yield from batches


def _runs(indices: range, longest: int, workers: int) -> Iterator[range]:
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
