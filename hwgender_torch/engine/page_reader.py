"""Decoding and cleaning a file's pages."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import lt
from threading import Lock
from time import perf_counter

import numpy as np

from hwgender_torch.data.decode import decode_pages
from hwgender_torch.data.fingerprint import fingerprint
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine.page import Loaded, Page
from hwgender_torch.errors import BrokenFileError, UnusablePageError
from hwgender_torch.storage.records import PageRecord

# Cleaning a small page is hundreds of tiny calls. In parallel, threads only wait for the GIL.
_SMALL_PIXELS = 100_000
_ONE_SMALL_PAGE = Lock()


@dataclass(frozen=True)
class PageReader:
    preprocessor: Preprocessor
    # For each descriptor.
    min_sizes: list[tuple[int, int]]
    fingerprints: bool

    def pages(self, file: Loaded) -> Iterator[Page]:
        """One or more pages for any file: a fault becomes a status."""
        number, reading, start = 1, file.seconds, perf_counter()
        try:
            for grey in _greys(file):
                page = self._page(file, number, grey)
                del grey  # Or it would stay in memory while the caller works.
                page.reading_seconds, page.decoding_seconds = reading, perf_counter() - start
                yield page
                number, reading, start = number + 1, 0.0, perf_counter()
            if number == 1:
                raise BrokenFileError("holds no pages")
        except BrokenFileError as error:
            record = PageRecord(file.name, number, str(error), digest=file.digest, stamp=file.stamp)
            yield Page([replace(record, broken=True) for _ in self.min_sizes])
        except Exception as error:
            error.add_note(f"while reading page {number} of {file.name}")
            raise

    def _page(self, file: Loaded, number: int, grey: np.ndarray | None) -> Page:
        record, page = PageRecord(file.name, number, digest=file.digest), Page([])
        pixels = None if grey is None else self._cleaned(grey, record)
        for index, min_size in enumerate(self.min_sizes):
            own = file.cached[index][number - 1] if index in file.cached else record
            page.records.append(replace(own, path=file.name, stamp=file.stamp))
            if own is not record or pixels is None:
                continue
            if any(map(lt, pixels.shape, min_size)):
                page.records[index].status = "too small"
            else:
                page.wanted.add(index)
                page.pixels = pixels
        return page

    def _cleaned(self, grey: np.ndarray, record: PageRecord) -> np.ndarray | None:
        record.height, record.width = grey.shape
        with _ONE_SMALL_PAGE if grey.size < _SMALL_PIXELS else nullcontext():
            if self.fingerprints:
                record.fingerprint = fingerprint(grey)
            try:
                return self.preprocessor(grey)
            except UnusablePageError as error:
                record.status = str(error)
                return None


def _greys(file: Loaded) -> Iterable[np.ndarray | None]:
    """None for each page of a file that is cached."""
    if file.fault:
        raise BrokenFileError(file.fault)
    if isinstance(file.content, bytes):
        return decode_pages(file.content, file.name)
    return [None] * len(file.cached[0]) if file.content is None else [file.content]
