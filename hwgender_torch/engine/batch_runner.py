"""Taking batches of pages through descriptors, on the CPU or a GPU."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import accumulate
from time import perf_counter

import numpy as np
import torch
from torch import Tensor

from hwgender_torch.engine.devices import has_network
from hwgender_torch.engine.page import Page
from hwgender_torch.errors import InputError
from hwgender_torch.features.base import Descriptor
from hwgender_torch.parts.outside_code import is_ours
from hwgender_torch.sharing import IN_BATCH

logger = logging.getLogger(__name__)

_CPU_PIXELS_PER_THREAD = 2**22
_MAX_PIXELS = 2**27
# A first guess at a pixel's cost in GPU memory; running out corrects it.
_GPU_BYTES_PER_PIXEL = 64
# Pages start on this boundary in a batch's buffer, so that kernels can use wide loads.
_ALIGNMENT = 256


@dataclass
class _Launch:
    """One call of a descriptor. On a GPU its features may still be on their way."""

    number: int
    pages: list[Page]
    features: Tensor
    arrived: "torch.cuda.Event | None"
    seconds: float
    # What it took from the descriptors before it.
    spared_seconds: float


def _is_all_ours(descriptor: Descriptor) -> bool:
    return all(is_ours(type(part)) for part in descriptor.modules() if isinstance(part, Descriptor))


def suits_workers(descriptor: Descriptor, device: torch.device) -> bool:
    """Whether it runs well on one core, and is known to be safe in a forked process."""
    return device.type == "cpu" and _is_all_ours(descriptor) and not has_network(descriptor)


class BatchRunner:
    """Descriptors on one device, by their numbers. They share one copy of each page."""

    def __init__(self, descriptors: dict[int, Descriptor], device: torch.device) -> None:
        self.descriptors = {number: own.to(device).eval() for number, own in descriptors.items()}
        self.device = device
        self.suits_workers = all(suits_workers(own, device) for own in descriptors.values())
        # Pages are known by their addresses, and a user's code may write to its own copy between
        # two calls. On a GPU, the time that sharing spares could not be measured.
        self._shares = len(descriptors) > 1 and self.suits_workers
        if device.type == "cuda":
            pixels = torch.cuda.mem_get_info(device)[0] // _GPU_BYTES_PER_PIXEL
            self._copy_stream = torch.cuda.Stream(device)
        else:
            pixels = _CPU_PIXELS_PER_THREAD * torch.get_num_threads()
        self.batch_pixels = min(max(pixels, _CPU_PIXELS_PER_THREAD), _MAX_PIXELS)
        self._pixel_limit: int | None = None

    def run(self, batches: Iterable[list[Page]]) -> Iterator[list[Page]]:
        """Yield each batch with its records' features set.

        It is one batch behind, so that a GPU has the next to work on while the host collects.
        """
        previous: list[Page] = []
        pending: list[_Launch] = []
        for batch in batches:
            launches = self._start(batch)
            _collect(pending)
            yield previous
            previous, pending = batch, launches
        _collect(pending)
        yield previous

    def describe(self, batch: list[Page], workers: int) -> None:
        """For one of several workers. Times are as if all of them had shared the batch."""
        _collect(self._start(batch), 1 / workers)

    def _start(self, batch: list[Page]) -> list[_Launch]:
        pages = [page for page in batch if not page.wanted.isdisjoint(self.descriptors)]
        launches = self._launch_within_memory(pages)
        for page in pages:
            page.wanted.difference_update(self.descriptors)
            if not page.wanted:
                page.pixels = None
        return launches

    def _launch_within_memory(self, pages: list[Page]) -> list[_Launch]:
        if not pages:
            return []
        pixels = sum(page.size for page in pages)
        if len(pages) == 1 or self._pixel_limit is None or pixels <= self._pixel_limit:
            try:
                return self._launch(pages)
            except torch.OutOfMemoryError:
                if len(pages) == 1:
                    record = pages[0].records[0]
                    raise InputError(
                        f"{record.path} ({record.height} x {record.width}) does not fit in the "
                        f"free memory of {self.device}; free some, or use device=cpu"
                    ) from None
            # Outside the handler, whose traceback still holds the failed call's tensors.
            self._pixel_limit = (pixels + 1) // 2
            torch.cuda.empty_cache()
            logger.info("Out of memory: batches now hold %.1f megapixels", pixels / 2e6)
        half = len(pages) // 2
        return self._launch_within_memory(pages[:half]) + self._launch_within_memory(pages[half:])

    @torch.no_grad()
    def _launch(self, pages: list[Page]) -> list[_Launch]:
        on_gpu, start, launches = self.device.type == "cuda", perf_counter(), []
        tensors = [torch.from_numpy(page.pixels) for page in pages]
        with (
            torch.cuda.device(self.device) if on_gpu else nullcontext(),
            IN_BATCH.scope(self._shares) as shared,
        ):
            tensors = self._upload(tensors) if on_gpu else tensors
            uploading = perf_counter() - start
            for number, descriptor in self.descriptors.items():
                if not (at := [i for i, page in enumerate(pages) if number in page.wanted]):
                    continue
                features = descriptor([tensors[i] for i in at]).to("cpu", non_blocking=on_gpu)
                arrived = torch.cuda.current_stream().record_event() if on_gpu else None
                times = perf_counter() - start, sum(shared.spared_seconds)
                launches.append(_Launch(number, [pages[i] for i in at], features, arrived, *times))
                shared.spared_seconds = [uploading]
                start = perf_counter()
        return launches

    def _upload(self, pages: list[Tensor]) -> list[Tensor]:
        """One pinned buffer and one copy a batch, beside the previous batch's kernels."""
        host, starts = pack(pages, pinned=True)
        with torch.cuda.stream(self._copy_stream):
            buffer = host.to(self.device, non_blocking=True)
        stream = torch.cuda.current_stream()
        stream.wait_stream(self._copy_stream)
        buffer.record_stream(stream)
        return [
            buffer[start : start + page.numel()].view(page.shape)
            for page, start in zip(pages, starts, strict=True)
        ]


def pack(pages: list[Tensor], pinned: bool) -> tuple[Tensor, list[int]]:
    """The pages in one flat buffer, and where each starts."""
    sizes = (page.numel() + -page.numel() % _ALIGNMENT for page in pages)
    *starts, total = accumulate(sizes, initial=0)
    buffer = torch.empty(total, dtype=torch.uint8, pin_memory=pinned)
    for page, start in zip(pages, starts, strict=True):
        buffer[start : start + page.numel()] = page.view(-1)
    return buffer, starts


def _collect(launches: list[_Launch], share: float = 1.0) -> None:
    for launch in launches:
        start = perf_counter()
        if launch.arrived is not None:
            launch.arrived.synchronize()
        seconds, rows = launch.seconds + perf_counter() - start, launch.features.numpy()
        each, are_finite = share / len(rows), np.isfinite(rows).all(axis=1)
        for page, row, is_finite in zip(launch.pages, rows, are_finite, strict=True):
            record = page.records[launch.number]
            page.computing_seconds += seconds * each
            if is_finite:
                # Copied, so that a record that is kept holds neither its batch nor pinned memory.
                record.features = row.copy()
                record.seconds = (seconds + launch.spared_seconds) * each
            else:
                record.status = "features are not finite"
